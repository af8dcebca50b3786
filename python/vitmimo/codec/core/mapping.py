"""A batch of schemes as tensors: all that crosses from the host to the device."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vitmimo.codec.core.allocator import Scheme
from vitmimo.codec.core.helix import Helices
from vitmimo.codec.core.transform import COEFFS
from vitmimo.codec.core.waveform import Waveform


class Axes(NamedTuple):
    """The transform of frames with a summary; for any other frame it changes nothing.

    rotation: (batch, 3, 3), of the colours. mean: (batch, 3), taken out of the DC spectrum.
    splits: (batch, rows, columns, 3, 5), as `Splits` takes them.
    """

    rotation: Tensor
    mean: Tensor
    splits: Tensor


class Mapping(NamedTuple):
    """Real symbol j carries side[j] + frame gain x gain[j] x coefficient[source[j]].

    source, gain, variance, side: (batch, reals). indices: the variance indices, shaped as
    coefficients. dc_log_variance: (batch, 3), the mean log prior of the DC terms. word_slots:
    (batch, the gain word's reals). word_amplitude, label, energy, expected_gain: (batch,).
    """

    source: Tensor
    gain: Tensor
    variance: Tensor
    side: Tensor
    indices: Tensor
    dc_log_variance: Tensor
    word_slots: Tensor
    word_amplitude: Tensor
    label: Tensor
    energy: Tensor
    expected_gain: Tensor
    helices: Helices
    axes: Axes | None

    @classmethod
    def of(
        cls, schemes: Sequence[Scheme], waveform: Waveform, fixed_shapes: bool = False
    ) -> "Mapping":
        """On the CPU. fixed_shapes: pad the helices to the most that such frames can have."""
        first = schemes[0].seating
        reals, grid = len(first.side_slots) + len(first.slots), first.grid
        source = np.zeros((len(schemes), reals), np.int64)
        gain, variance, side = (np.zeros(source.shape, np.float32) for _ in range(3))
        for row, scheme in enumerate(schemes):
            allocation, slots = scheme.allocation, scheme.allocation.slots
            source[row, slots], gain[row, slots] = allocation.source, allocation.gain
            variance[row, slots] = allocation.variance
            for slots, symbols in scheme.side:
                side[row, slots] = symbols

        def each(value: Callable[[Scheme], Any], dtype: type = np.float32) -> Tensor:
            return torch.from_numpy(np.array([value(scheme) for scheme in schemes], dtype))

        has_axes = any(scheme.description.summary for scheme in schemes)
        axes = (
            zip(*(_axes(scheme, waveform) for scheme in schemes), strict=True) if has_axes else ()
        )
        return cls(
            torch.from_numpy(source),
            torch.from_numpy(gain),
            torch.from_numpy(variance),
            torch.from_numpy(side),
            each(lambda s: s.prior.indices, np.uint8).view(-1, grid.rows, grid.cols, COEFFS),
            each(lambda s: np.log(s.prior.dc).mean(0)),
            each(lambda s: s.seating.side_slots[: s.seating.side.gain.reals], np.int64),
            each(lambda s: s.seating.side.gain.amplitude),
            each(lambda s: s.label, np.int64),
            each(lambda s: s.allocation.energy),
            each(lambda s: s.allocation.expected_gain),
            _helices(schemes, reals // waveform.helix_share * fixed_shapes),
            Axes(*(torch.from_numpy(np.stack(part)) for part in axes)) if has_axes else None,
        )

    def place(self, values: Tensor) -> Tensor:
        """(batch, reals) values, 0 where no coefficient rides, to the shape of coefficients."""
        empty = values.new_zeros(self.indices.shape).flatten(1)
        return empty.scatter_add_(1, self.source, values).view(self.indices.shape)

    def analog_powers(self) -> Tensor:
        """(batch, reals), those of the coefficients, if the pictures follow their priors."""
        return (self.expected_gain[:, None] * self.gain).square() * self.variance

    def planned_snr(self, planned: Tensor) -> Tensor:
        """(batch, reals), of each coefficient on the planned channel, with its helix's help."""
        noise = planned.repeat_interleave(2, 1)
        _, noise = self.helices.unwind(self.helices.wind(torch.zeros_like(noise)), noise)
        return self.analog_powers() / noise

    def expected_powers(self) -> Tensor:
        """The same, with the side information and the helices' circles."""
        power = self.analog_powers() + self.side.square()
        word = self.word_amplitude[:, None].square().expand(self.word_slots.shape)
        power.scatter_add_(1, self.word_slots, word)
        for circle in (self.helices.cosine, self.helices.sine):
            power.scatter_add_(1, circle, self.helices.amplitude.square() / 2)
        return power


def moved(tensors: Any, device: torch.device | str) -> Any:
    """A tensor, or named tuples of them, on another device. Anything else stays as it is."""
    if isinstance(tensors, tuple):
        return type(tensors)(*(moved(each, device) for each in tensors))
    return tensors.to(device, non_blocking=True) if isinstance(tensors, Tensor) else tensors


def _axes(scheme: Scheme, waveform: Waveform) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    grid, summary, forest = (
        scheme.seating.grid,
        scheme.description.summary,
        scheme.description.forest,
    )
    splits = forest.splits() if forest else np.zeros((grid.tiles, 3, 5), bool)
    return (
        summary.rotation(waveform) if summary else np.eye(3, dtype=np.float32),
        summary.mean_terms(grid, waveform) if summary else np.zeros(3, np.float32),
        splits.reshape(grid.rows, grid.cols, 3, 5),
    )


def _helices(schemes: Sequence[Scheme], least: int) -> Helices:
    """The padding stands on the first symbol of the gain word."""
    count = max(least, *(len(scheme.allocation.helices.rate) for scheme in schemes))
    slots = np.empty((3, len(schemes), count), np.int64)
    rate, amplitude = np.ones(slots.shape[1:], np.float32), np.zeros(slots.shape[1:], np.float32)
    for row, scheme in enumerate(schemes):
        seats, own = scheme.allocation.helices, len(scheme.allocation.helices.rate)
        slots[:, row, :own], slots[:, row, own:] = seats.slots, scheme.seating.side_slots[0]
        rate[row, :own], amplitude[row, :own] = seats.rate, seats.amplitude
    return Helices(*map(torch.from_numpy, (*slots, rate, amplitude)))
