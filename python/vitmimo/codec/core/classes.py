"""Tile classes: tables of coefficient variances, how they are fitted, and how a tile picks one.

A table holds 8-bit variance indices, so that two machines rank coefficients alike.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from vitmimo.codec.core.transform import COEFFS, DC, Tiling, tiling, to_planes
from vitmimo.codec.core.waveform import ABSENT, Waveform
from vitmimo.errors import InputError

FIT_FLOOR = 2e-4
"""Detail below about this variance is seldom sent, so it should not shape the classes."""
FIT_ROUNDS = 12
DETAIL_POWER = 3
"""Chosen on held-out pictures too small for classes, which gain 0.2 to 1.0 dB over no weights."""
REFIT_WEIGHT = 8.0
"""In a refit, a class's old table counts as this many tiles, so that a few cannot wreck it."""
ENERGY_SAMPLES = 20_011
"""This many of a picture's coefficients show how far down its detail will be sent."""


class ClassSets:
    """The sets for one kind of picture, with what follows from them.

    tables: (classes, 3072) variance indices for each count of bits. order: a typical tile's
    coefficients, DC terms first and then by falling variance. typical: the deviations of a
    typical tile, sorted.
    """

    def __init__(self, tables: dict[int, np.ndarray], waveform: Waveform) -> None:
        self.tables, self._waveform = tables, waveform
        mean = tables[0][0].astype(int)
        mean[DC] = -1
        self.order = np.argsort(mean, kind="stable")
        fallback = tables[waveform.fallback_bits]
        self.typical = np.sqrt(waveform.variances[np.sort(fallback, None)[:: len(fallback)]])

    def classify(self, coeffs: Tensor, bits: int, noise: np.ndarray, grid: Tiling) -> np.ndarray:
        """Each tile's likeliest class, for one picture's coefficients on the CPU.

        noise: the planned variances of the real symbols that will carry them, best first.
        """
        if not bits:
            return np.zeros(grid.tiles, np.int64)
        energy = coeffs.reshape(-1, COEFFS).square()
        floor = 2 ** round(math.log2(_least_sent(energy.numpy().ravel(), noise)))
        variance = torch.from_numpy(self._waveform.variances.take(self.tables[bits]))
        precision, total = _cost_terms_(variance, floor)
        costs = torch.addmm(total, energy, precision.T)
        if grid.partial.size:
            absent = torch.from_numpy(grid.missing).float()
            costs[grid.partial] -= absent @ _fixed_costs(precision, floor).T
        if grid.tiles < self._waveform.thumbnail_tiles:
            costs = costs.sum(0).expand_as(costs)
        return costs.argmin(1).numpy()

    def variance_indices(self, bits: int, classes: np.ndarray, grid: Tiling) -> np.ndarray:
        """(tiles, 3072), for tiles of these classes."""
        return mark_missing_(self.tables[bits][classes], grid)


def mark_missing_(indices: np.ndarray, grid: Tiling) -> np.ndarray:
    """Set to `ABSENT` those of (tiles, 3072) variance indices that partial tiles lack."""
    indices[grid.partial] |= ABSENT * grid.missing.view(np.uint8)
    return indices


def _least_sent(energy: np.ndarray, noise: np.ndarray) -> float:
    """About the variance below which detail will not be sent, and so should not pick a class."""
    # A stride that shares no factor with 3072 meets every frequency alike.
    stride = len(energy) // ENERGY_SAMPLES // 6 * 6 + 1
    sent = np.sort(energy[1::stride])[-len(noise) // stride :]
    # Detail goes unsent for lack of symbols, or because it lies under the water line.
    water_line = (np.sqrt(sent.clip(max=1)).mean() * noise[0]) ** 2
    return float(1.5 * sent[0] + 4 * water_line + 1e-6)


class ClassTables(nn.Module):
    """Every set of classes, for photographs and for thumbnails, as a checkpoint stores them."""

    def __init__(self, waveform: Waveform) -> None:
        super().__init__()
        self._waveform = waveform
        for kind, bits in product(("photo", "thumbnail"), waveform.class_bits):
            self.register_buffer(f"{kind}{bits}", torch.zeros(2**bits, COEFFS, dtype=torch.uint8))

    def sets(self, kind: str) -> ClassSets:
        """A copy on the host of those for a `photo` or a `thumbnail`."""
        tables = {b: self.get_buffer(f"{kind}{b}").cpu().numpy() for b in self._waveform.class_bits}
        return ClassSets({bits: table.copy() for bits, table in tables.items()}, self._waveform)

    def fit(self, batches: Iterable[Tensor]) -> None:
        """Fit every table to batches of pictures. Tables that were fitted before are adapted."""
        waveform, refits = self._waveform, bool(self.get_buffer("photo0").any())
        small: list[Tensor] = []
        large: list[Tensor] = []
        for pictures in batches:
            grid = tiling(*pictures.shape[2:], waveform.lap, pictures.device)
            energy = grid.analyse(to_planes(pictures, waveform)).square().flatten(1, 2).cpu()
            whole = np.delete(np.arange(grid.tiles), grid.partial)
            (small if grid.tiles < waveform.thumbnail_tiles else large).extend(energy[:, whole])
        if not refits:
            if not any(map(len, small + large)):
                raise InputError("the tile classes need training pictures of 32x32 pixels or more")
            small, large = small or large, large or small
        for kind, tiles in (("thumbnail", small), ("photo", large)):
            if any(map(len, tiles)):
                energy, weights = torch.cat(tiles), _tile_weights(tiles)
                for table in (self.get_buffer(f"{kind}{bits}") for bits in waveform.class_bits):
                    old = waveform.variances[table.cpu().numpy()] if refits else None
                    variance = _fit_variances(energy, weights, len(table), old)
                    table.copy_(torch.from_numpy(waveform.variance_index(variance)))


def _cost_terms_(variance: Tensor, floor: float) -> tuple[Tensor, Tensor]:
    """A tile's cost in a class is energy @ precision + total. Returns precision and total.

    The precision takes the place of `variance`. It is not cached: at 1.5 MB for each floor, a
    transmitter's memory would creep up as new kinds of picture came.

    The cost is the sum over AC coefficients of (e + floor) / (v + floor) + ln(v + floor): twice
    the negative log-likelihood of Gaussians, with `floor` added to energies and variances.
    """
    precision = variance.add_(floor).reciprocal_()
    precision[:, DC] = 0
    return precision, _fixed_costs(precision, floor).sum(1)


def _fixed_costs(precision: Tensor, floor: float) -> Tensor:
    """Each coefficient's part in its class's total."""
    fixed = precision.log().neg_().add_(precision, alpha=floor)
    fixed[:, DC] = 0
    return fixed


@lru_cache(maxsize=16)
def dc_prior(rows: int, cols: int, waveform: Waveform) -> np.ndarray:
    """(tiles, 3), the variances of the DCT across the tiles' DC terms.

    At the frequency f, in half cycles a tile, they are dc_variance x f^-slope. The picture's mean
    has tiles x mean_variance.
    """
    frequency = np.hypot(np.arange(rows)[:, None] / rows, np.arange(cols) / cols).reshape(-1, 1)
    variance = np.empty((rows * cols, 3), np.float32)
    variance[0] = rows * cols * np.array(waveform.mean_variance)
    variance[1:] = frequency[1:] ** -waveform.dc_slope * np.array(waveform.dc_variance)
    return variance


def _tile_weights(pictures: list[Tensor]) -> Tensor:
    """(tiles,), of mean 1, for each picture's (tiles, 3072) squared coefficients.

    PSNR counts a picture's error relative to itself, and that grows with its detail. Unweighted,
    a few pictures of text would set the variances that all share.
    """
    detail = [(each + FIT_FLOOR).clamp(max=1).sqrt().mean().expand(len(each)) for each in pictures]
    weights = torch.cat(detail) ** -DETAIL_POWER
    return weights / weights.mean()


def _fit_variances(
    energy: Tensor, weights: Tensor, count: int, old: np.ndarray | None
) -> np.ndarray:
    """Hard EM on (tiles, 3072) squared coefficients, from `old` or from quantiles of activity."""

    def labels(variance: Tensor) -> Tensor:
        precision, costs = _cost_terms_(variance.clone(), FIT_FLOOR)
        return torch.addmm(costs, energy, precision.T).argmin(1)

    if old is None:
        activity = (energy + FIT_FLOOR).log_().mean(1)
        label = activity.argsort().argsort() * count // len(energy)
        prior, weight = energy.mean(0), 1e-3
    else:
        prior, weight = torch.from_numpy(old), REFIT_WEIGHT
        label = labels(prior)
    weighted = energy * weights[:, None]
    # One class has no labels to settle.
    for _ in range(FIT_ROUNDS if count > 1 else 1):
        total = torch.zeros(count, COEFFS).index_add_(0, label, weighted) + weight * prior
        variance = total / (torch.bincount(label, weights, count)[:, None] + weight)
        label = labels(variance)
    return variance.numpy()
