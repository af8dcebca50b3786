"""The linear core: scaled transform coefficients out, a Wiener estimate back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vitmimo.codec.base import Codec, Decoded
from vitmimo.codec.classes import VARIANCE, ClassTables, classify
from vitmimo.codec.layout import Allocation, Layout
from vitmimo.codec.transform import COEFFS, Tiling, tiling, to_pictures, to_planes

LEAST_NOISE = 1e-7
ROOT2 = 2**0.5


@dataclass(frozen=True)
class Mapping:
    """A batch of `Allocation`s as tensors, with the planned noise of each real symbol.

    source, gain, tunable, planned: (batch, reals). variance: shaped as coefficients.
    level: (batch, 1).
    """

    grid: Tiling
    source: Tensor
    gain: Tensor
    tunable: Tensor
    variance: Tensor
    level: Tensor
    planned: Tensor

    @classmethod
    def stack(cls, allocations: list[Allocation], grid: Tiling, planned: Tensor) -> "Mapping":
        """planned: (batch, n), for the complex symbols."""
        source, gain, tunable, variance = (
            torch.from_numpy(np.stack([getattr(a, name) for a in allocations])).to(planned.device)
            for name in ("source", "gain", "tunable", "variance")
        )
        level = planned.new_tensor([[a.level] for a in allocations])
        variance = variance.view(-1, grid.rows, grid.cols, COEFFS)
        return cls(grid, source, gain, tunable, variance, level, planned.repeat_interleave(2, 1))

    def planned_logs(self) -> tuple[Tensor, Tensor]:
        """Each coefficient's log(1 + SNR) and log error variance, if all goes as planned."""
        snr = self.pick(self.variance) * (self.level * self.gain).square() / self.planned
        log_snr = self.place(snr.log1p_())
        return log_snr, self.variance.log().sub_(log_snr)

    def pick(self, coeffs: Tensor) -> Tensor:
        """Coefficients to the real symbols that carry them."""
        return coeffs.flatten(1).gather(1, self.source)

    def place(self, reals: Tensor) -> Tensor:
        """Real symbols to the coefficients that they carry; 0 for those not sent."""
        flat = torch.zeros_like(self.variance).flatten(1)
        return flat.scatter_add_(1, self.source, reals).view_as(self.variance)


class LinearCodec(Codec):
    """The best linear code for Gaussian coefficients whose variances the tile classes give.

    A subclass improves it through `gains`, `analog` and `refine`.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.tables = ClassTables()

    def prepare(self, batches: Iterable[Tensor]) -> None:
        self.tables.fit(batches)

    def gains(self, mapping: Mapping) -> Tensor:
        """(batch, reals): each symbol's gain before the frame's. Both ends compute it."""
        return mapping.gain

    def analog(self, coeffs: Tensor, mapping: Mapping) -> Tensor:
        """(batch, reals): the symbols that carry the coefficients, before the frame's gain."""
        return self.gains(mapping) * mapping.pick(coeffs)

    def refine(self, estimate: Tensor, log_error: Tensor, log_snr: Tensor, grid: Tiling) -> Tensor:
        """The final coefficients, from the Wiener estimate, its log error and log(1 + SNR)."""
        return estimate

    def encode(self, pictures: Tensor, planned: Tensor) -> Tensor:
        grid = tiling(*pictures.shape[2:], pictures.device)
        coeffs = grid.analyse(to_planes(pictures))
        layouts = self._layouts(planned, grid)
        classes = [_classes(c, layout, grid) for c, layout in zip(coeffs, layouts, strict=True)]
        allocations = [layout.allocate(c) for layout, c in zip(layouts, classes, strict=True)]
        mapping = Mapping.stack(allocations, grid, planned)
        del allocations

        analog = self.analog(coeffs, mapping)
        energy = planned.new_tensor([layout.energy for layout in layouts])
        limits = (energy / (analog.square().sum(1) + 1e-12)).sqrt()
        side = np.zeros(analog.shape, np.float32)
        backoff = []
        for row, layout, labels, limit in zip(side, layouts, classes, limits.tolist(), strict=True):
            row[layout.side_slots], named = layout.side.encode(limit, labels)
            backoff.append(named / limit)
        gain = limits * limits.new_tensor(backoff)
        reals = gain[:, None] * analog + torch.from_numpy(side).to(analog.device)
        reals = reals.scatter_add(1, _gain_slots(layouts, reals), _gradient_of(gain.log()[:, None]))
        return torch.view_as_complex(reals.view(len(reals), -1, 2) / ROOT2)

    def decode(
        self, symbols: Tensor, planned: Tensor, actual: Tensor, size: tuple[int, int]
    ) -> Decoded:
        grid = tiling(*size, symbols.device)
        reals = ROOT2 * torch.view_as_real(symbols).flatten(1)
        noise = actual.clamp(min=LEAST_NOISE).repeat_interleave(2, 1)
        layouts = self._layouts(planned, grid)
        frames = zip(layouts, _array(reals), _array(noise), strict=True)
        allocations, gains, lost = zip(*(_read_side(*frame) for frame in frames), strict=True)
        mapping = Mapping.stack(list(allocations), grid, planned)

        carried = _gradient_of(reals.gather(1, _gain_slots(layouts, reals)))
        frame_gain = planned.new_tensor(gains)[:, None] * carried.exp()
        gain = frame_gain * self.gains(mapping)
        # A gain below the expected level shows a picture with more energy than its tables.
        boost = (mapping.level / frame_gain).square()
        prior = boost * mapping.pick(mapping.variance)
        snr = prior * gain.square() / noise
        estimate = mapping.place(prior / (1 + snr) * gain * reals / noise)
        log_snr = mapping.place(snr.log1p())
        log_error = mapping.variance.log().add_(boost.log()[..., None, None]).sub_(log_snr)
        del mapping, allocations, layouts
        planes = grid.synthesise(self.refine(estimate, log_error, log_snr, grid))
        return Decoded(to_pictures(planes), torch.tensor(lost))

    def _layouts(self, planned: Tensor, grid: Tiling) -> list[Layout]:
        return [Layout(heatmap, grid, self.tables) for heatmap in _array(planned)]


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _gradient_of(tensor: Tensor) -> Tensor:
    """Zeros that have the tensor's gradient.

    The gain word is digital, so it has no gradient, and power would seem free in training. Its
    first symbol therefore carries the gradient of the frame's log gain, and no value.
    """
    return tensor - tensor.detach()


def _gain_slots(layouts: list[Layout], reals: Tensor) -> Tensor:
    return torch.tensor([[layout.side_slots[0]] for layout in layouts], device=reals.device)


def _classes(coeffs: Tensor, layout: Layout, grid: Tiling) -> np.ndarray:
    if not layout.side.class_bits:
        return np.zeros(grid.tiles, np.int64)
    variance, exists = (
        torch.from_numpy(array).to(coeffs) for array in (VARIANCE[layout.levels], grid.exists())
    )
    return _array(classify(coeffs.flatten(0, 1).square(), variance, exists))


def _read_side(
    layout: Layout, reals: np.ndarray, noise: np.ndarray
) -> tuple[Allocation, float, bool]:
    """One frame's allocation, its gain, and whether its classes were lost."""
    soft = reals[layout.side_slots] / noise[layout.side_slots]
    classes = layout.side.decode_classes(soft)
    if classes is None:
        gain = layout.side.decode_gain(soft, layout.typical_level())
        return layout.base_only(reals, noise, gain), gain, True
    allocation = layout.allocate(classes)
    return allocation, layout.side.decode_gain(soft, allocation.level), False
