"""Tile classes: tables of coefficient variances, how they are fitted, and how a tile picks one.

A variance is stored as an 8-bit level, largest variance first, so that two machines rank
coefficients alike.
"""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from vitmimo.codec.transform import COEFFS, DC, Tiling, tiling, to_planes
from vitmimo.errors import InputError

CLASS_BITS = (7, 5, 3, 0)
"""The sets of classes, by the bits that name a class; finest first."""
THUMBNAIL_TILES = 4
"""A picture of fewer tiles takes the thumbnail table: classes would cost it more than they give."""
TOP_VARIANCE_DB, LEVEL_DB = 25.0, 0.375
ABSENT = 255
"""The level of a coefficient that is never ranked."""
VARIANCE = (10 ** ((TOP_VARIANCE_DB - LEVEL_DB * np.arange(256)) / 10)).astype(np.float32)
ENERGY_FLOOR = 3e-5
"""Detail below about this variance is seldom sent, so it should not decide a tile's class."""


class ClassTables(nn.Module):
    """Every set of classes, and the thumbnail table."""

    def __init__(self) -> None:
        super().__init__()
        for name, count in [("thumbnail", 1), *((f"bits{b}", 2**b) for b in CLASS_BITS)]:
            self.register_buffer(name, torch.zeros(count, COEFFS, dtype=torch.uint8))

    def levels(self, class_bits: int, tiles: int) -> np.ndarray:
        """The (classes, 3072) levels that a picture of `tiles` tiles uses."""
        name = "thumbnail" if tiles < THUMBNAIL_TILES else f"bits{class_bits}"
        return self.get_buffer(name).cpu().numpy()

    def fit(self, batches: Iterable[Tensor]) -> None:
        """Fit every table to batches of pictures, each (batch, 3, height, width)."""
        small: list[Tensor] = []
        large: list[Tensor] = []
        for pictures in batches:
            grid = tiling(*pictures.shape[2:], pictures.device)
            energy = grid.analyse(to_planes(pictures)).square().flatten(1, 2).cpu()
            whole = torch.from_numpy(grid.exists().all(1))
            (small if grid.tiles < THUMBNAIL_TILES else large).extend(energy[:, whole])
        if not any(map(len, small + large)):
            raise InputError("the tile classes need training pictures of 32x32 pixels or more")
        self.get_buffer("thumbnail").copy_(_fit_levels(torch.cat(small or large), 1))
        energy = torch.cat(large or small)
        for bits in CLASS_BITS:
            self.get_buffer(f"bits{bits}").copy_(_fit_levels(energy, 2**bits))


def classify(energy: Tensor, variance: Tensor, exists: Tensor) -> Tensor:
    """The likeliest class of each tile, as independent Gaussian AC coefficients.

    energy: (tiles, 3072) squared coefficients. variance: (classes, 3072).
    exists: (tiles or 1, 3072), 1 for each coefficient that the tile has.
    """
    floored = variance + ENERGY_FLOOR
    precision = 1 / floored
    fixed = floored.log() + ENERGY_FLOOR * precision
    precision[:, DC] = fixed[:, DC] = 0
    return (energy @ precision.T + exists @ fixed.T).argmin(1)


def dc_variance(grid: Tiling) -> np.ndarray:
    """(tiles, 3): a power-law prior for the DCT across the tiles' DC terms."""
    down, across = np.arange(grid.rows) / grid.rows, np.arange(grid.cols) / grid.cols
    frequency = np.hypot(down[:, None], across).reshape(-1, 1)
    variance = np.empty((grid.tiles, 3), np.float32)
    variance[0] = grid.tiles * np.array([55, 5, 0.8])
    variance[1:] = frequency[1:] ** -2.4 * np.array([4, 0.25, 0.03])
    return variance


def _fit_levels(energy: Tensor, count: int, rounds: int = 12) -> Tensor:
    """Hard EM on (tiles, 3072) squared coefficients, started from quantiles of activity."""
    activity = (energy + ENERGY_FLOOR).log_().mean(1)
    label = activity.argsort().argsort() * count // len(energy)
    typical = energy.mean(0)
    for _ in range(rounds):
        total = torch.zeros(count, COEFFS).index_add_(0, label, energy) + 1e-3 * typical
        variance = total / (torch.bincount(label, minlength=count)[:, None] + 1e-3)
        label = classify(energy, variance, torch.ones(1, COEFFS))
    levels = (TOP_VARIANCE_DB - 10 * variance.log10()) / LEVEL_DB
    return levels.round().clamp(0, ABSENT - 1).to(torch.uint8)
