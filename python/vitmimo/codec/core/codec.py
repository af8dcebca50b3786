"""The core as a codec: scaled transform coefficients and helices out, a Wiener estimate back.

`arrange` is the host's work. Given its `Mapping`, `send` and `receive` are tensor code alone.
"""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vitmimo.codec.base import Codec, Decoded
from vitmimo.codec.core.allocator import CPU, Allocator
from vitmimo.codec.core.books import PLANES, BookShelf
from vitmimo.codec.core.classes import ClassTables
from vitmimo.codec.core.fitting import fit_books
from vitmimo.codec.core.gain_word import gain_word
from vitmimo.codec.core.knowledge import Knowledge
from vitmimo.codec.core.mapping import Mapping, moved
from vitmimo.codec.core.splits import Splits
from vitmimo.codec.core.transform import DC, Tiling, rotate_colours, tiling, to_pictures, to_planes
from vitmimo.codec.core.waveform import NEWEST

LEAST_NOISE = 1e-7
ROOT2 = 2**0.5
"""A complex symbol of unit power is two real ones of unit power, over this."""

FAR_BETTER, MOST_SYMBOLS = 10**1.8, 0.75
"""A channel is far better than its plan when this share of its symbols have 18 dB less noise. On
validation pictures, `unshape` costs `best` 0.1 dB at 15 dB, and gains 0.5 at 25."""


class CoreCodec(Codec):
    """A code for Gaussian coefficients whose variances the side information gives.

    waveform: the fields in which it differs from the newest `Waveform`. A subclass improves the
    code through `analog`, `refine` and `unshape`.
    """

    adapts_streams = True

    def __init__(self, waveform: dict[str, Any] | None = None, **settings: Any) -> None:
        specified = NEWEST.changed(waveform or {})
        super().__init__(**settings, waveform=specified.as_json())
        self.waveform, self.tables = specified, ClassTables(specified)
        self.books = nn.ModuleDict()
        if trees := specified.trees:
            for name, planes in PLANES.items():
                self.books[name] = BookShelf(planes, getattr(trees, f"{name}_classes"), trees)
        self.register_load_state_dict_post_hook(CoreCodec._forget_tables)

    @cached_property
    def allocator(self) -> Allocator:
        """The host's copy of the tables."""
        sets = {kind: self.tables.sets(kind) for kind in ("photo", "thumbnail")}
        shelves = (shelf.books() for shelf in self._shelves())
        return Allocator(self.waveform, sets, list(zip(*shelves, strict=True)))

    def _shelves(self) -> list[BookShelf]:
        return [shelf for shelf in self.books.values() if isinstance(shelf, BookShelf)]

    def _forget_tables(self, *_: Any) -> None:
        vars(self).pop("allocator", None)

    def core(self) -> "CoreCodec":
        """The same waveform and tables, with no network."""
        core = CoreCodec(self.waveform.as_json())
        core.load_state_dict(self.state_dict(), strict=False)
        return core

    def prepare(self, batches: Iterable[Tensor]) -> None:
        held = [pictures.cpu() for pictures in batches]
        self.tables.fit(held)
        self._forget_tables()
        if self.waveform.trees:
            for index, books in enumerate(fit_books(self.allocator, held)):
                for shelf, book in zip(self._shelves(), books, strict=True):
                    shelf.store(index, book)
            self._forget_tables()

    def analog(self, coeffs: Tensor, planned: Callable[[], Knowledge], grid: Tiling) -> Tensor:
        """The blocks' coefficients as they are to be sent. planned: gives what the receiver is
        expected to know of them."""
        return coeffs

    def refine(self, estimate: Tensor, known: Knowledge, grid: Tiling) -> Tensor:
        """The blocks' final coefficients, from their Wiener estimate."""
        return estimate

    def unshape(
        self, estimate: Tensor, known: Knowledge, planned: Callable[[], Knowledge], grid: Tiling
    ) -> Tensor:
        """The Wiener estimate of a channel far better than its plan, without what `analog` did
        against noise that never came."""
        return estimate

    def encode(self, pictures: Tensor, planned: Tensor) -> Tensor:
        coeffs, grid = self.analyse(pictures)
        mapping = moved(self.arrange(coeffs, _array(planned), grid), pictures.device)
        return self.send(self.shape(coeffs, mapping, planned, grid), mapping)

    def decode(
        self, symbols: Tensor, planned: Tensor, actual: Tensor, size: tuple[int, int]
    ) -> Decoded:
        reals, noise = to_reals(symbols, actual)
        on_host = tiling(*size, self.waveform.lap, CPU)
        frames = zip(_array(reals), _array(noise), _array(planned), strict=True)
        schemes, gains, lost = zip(
            *(self.allocator.read(r, n, self.allocator.seat(p, on_host)) for r, n, p in frames),
            strict=True,
        )
        mapping = moved(Mapping.of(schemes, self.waveform), symbols.device)
        del schemes
        pictures = self.receive(reals, noise, mapping, size, planned.new_tensor(gains), planned)
        return Decoded(pictures, torch.tensor(lost))

    def analyse(self, pictures: Tensor) -> tuple[Tensor, Tiling]:
        """The tiles' DCTs, which depend on the picture alone."""
        grid = tiling(*pictures.shape[2:], self.waveform.lap, pictures.device)
        return grid.analyse(to_planes(pictures, self.waveform)), grid

    def arrange(
        self, coeffs: Tensor, planned: np.ndarray, grid: Tiling, crops: bool = False
    ) -> Mapping:
        """The transmitter's mapping, on the CPU. It has fixed shapes in training mode.

        crops: see `SideBudget.for_plan`.
        """
        allocator, on_host = self.allocator, tiling(grid.height, grid.width, grid.lap, CPU)
        schemes = [
            allocator.describe(picture, allocator.seat(heatmap, on_host, crops))
            for picture, heatmap in zip(coeffs.detach().cpu(), planned, strict=True)
        ]
        return Mapping.of(schemes, self.waveform, self.training)

    def shape(self, coeffs: Tensor, mapping: Mapping, planned: Tensor, grid: Tiling) -> Tensor:
        """The tiles' DCTs to the coefficient that each real symbol carries, (batch, reals)."""
        splits, axes = self._splits(mapping), mapping.axes
        knowledge = partial(self._as_planned, mapping, planned, splits)
        if axes:
            coeffs = splits.apply(rotate_colours(coeffs, axes.rotation))
        coeffs = grid.mix_dc_(self.analog(coeffs, knowledge, grid))
        if axes:
            coeffs[:, 0, 0, DC] -= axes.mean
        return coeffs.flatten(1).gather(1, mapping.source)

    def send(self, carried: Tensor, mapping: Mapping) -> Tensor:
        """The (batch, n) complex symbols, brought to full power by the frame's gain."""
        analog = mapping.gain * carried
        limit = (mapping.energy / (analog.square().sum(1) + 1e-12)).sqrt()
        word, named = gain_word(self.waveform, limit.device).write(limit.detach(), mapping.label)
        gain = limit * (named / limit.detach())
        reals = mapping.helices.wind(mapping.side.addcmul(gain[:, None], analog))
        reals.scatter_add_(1, mapping.word_slots, mapping.word_amplitude[:, None] * word)
        reals.scatter_add_(1, mapping.word_slots[:, :1], _gradient_of(gain.log()[:, None]))
        return torch.view_as_complex(reals.view(len(reals), -1, 2) / ROOT2)

    def receive(
        self,
        reals: Tensor,
        noise: Tensor,
        mapping: Mapping,
        size: tuple[int, int],
        frame_gain: Tensor | None = None,
        planned: Tensor | None = None,
    ) -> Tensor:
        """The pictures, from `to_reals`. With no `frame_gain`, the gain word is read here.

        planned: the heatmap, if frames far better than it are to pass through `unshape`.
        """
        grid, axes = tiling(*size, self.waveform.lap, reals.device), mapping.axes
        word = reals.gather(1, mapping.word_slots)
        if frame_gain is None:
            soft = mapping.word_amplitude[:, None] * word / noise.gather(1, mapping.word_slots)
            frame_gain = gain_word(self.waveform, reals.device).read(
                soft.detach(), mapping.expected_gain, mapping.label[:, None]
            )
        frame_gain = frame_gain * _gradient_of(word[:, 0]).exp()
        estimate, known = self._wiener(*mapping.helices.unwind(reals, noise), mapping, frame_gain)
        if axes:
            estimate[:, 0, 0, DC] += axes.mean
        estimate = grid.unmix_dc_(estimate)
        if planned is not None and (chosen := _is_far_better(noise, planned)).any():
            as_planned = partial(self._as_planned, mapping, planned, known.splits)
            chosen = chosen.view(-1, 1, 1, 1)
            estimate = self.unshape(estimate, known, as_planned, grid).where(chosen, estimate)
        estimate = self.refine(estimate, known, grid)
        return self.show(estimate, known, grid)

    def show(self, coeffs: Tensor, known: Knowledge, grid: Tiling) -> Tensor:
        """The blocks' coefficients to pictures."""
        coeffs = known.splits.undo(coeffs)
        if known.rotation is not None:
            coeffs = rotate_colours(coeffs, known.rotation.mT)
        return to_pictures(grid.synthesise(coeffs), self.waveform)

    def _as_planned(self, mapping: Mapping, planned: Tensor, splits: Splits) -> Knowledge:
        same, snr = torch.ones_like(mapping.energy), mapping.planned_snr(planned)
        return Knowledge.of(mapping, same, snr, splits, self.waveform)

    def _wiener(
        self, reals: Tensor, noise: Tensor, mapping: Mapping, frame_gain: Tensor
    ) -> tuple[Tensor, Knowledge]:
        """For y = g x + n with the prior variance v: SNR = g^2 v / noise, and the estimate is
        (g v / noise) y / (1 + SNR)."""
        # A gain below the expected one shows a picture with more energy than its prior.
        boost = (mapping.expected_gain / frame_gain).square()
        weight = (boost * frame_gain)[:, None] * mapping.variance * mapping.gain / noise
        snr = weight * frame_gain[:, None] * mapping.gain
        estimate = mapping.place(weight * reals / (1 + snr))
        del weight
        return estimate, Knowledge.of(mapping, boost, snr, self._splits(mapping), self.waveform)

    def _splits(self, mapping: Mapping) -> Splits:
        return Splits(mapping.axes.splits if mapping.axes else None, self.training)


def to_reals(symbols: Tensor, actual: Tensor) -> tuple[Tensor, Tensor]:
    """(batch, n) complex symbols and their noise variances, as (batch, 2 n) real ones."""
    noise = torch.stack([actual.clamp(min=LEAST_NOISE)] * 2, 2).flatten(1)
    return ROOT2 * torch.view_as_real(symbols).flatten(1), noise


def _is_far_better(noise: Tensor, planned: Tensor) -> Tensor:
    """For each frame, from the noise of its real symbols and the plan of its complex ones."""
    return (FAR_BETTER * noise[:, ::2] < planned).float().mean(1) > MOST_SYMBOLS


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _gradient_of(tensor: Tensor) -> Tensor:
    """Zeros that have the tensor's gradient.

    The gain word is digital, so it has no gradient, and power would seem free in training. Its
    first symbol therefore carries the gradient of the frame's log gain, and no value.
    """
    return tensor - tensor.detach()
