"""Which coefficient rides which symbol, and at what gain.

From the best symbol to the worst: side information, DC terms, the base layer, then all other
coefficients by falling variance. Only that last part depends on the classes. Every order comes
from a stable sort of integers, so two machines agree.
"""

from dataclasses import dataclass

import numpy as np

from vitmimo.codec.classes import ABSENT, VARIANCE, ClassTables, dc_variance
from vitmimo.codec.side import SideBudget
from vitmimo.codec.transform import COEFFS, DC, Tiling

BASE_SHARE, MAX_BASE = 32, 24
"""The base layer takes one real symbol in 32, and at most 24 coefficients of a tile."""
FALLBACK_BITS = 3
"""The set in which the decoder guesses classes that it did not receive."""
POWER_FLOOR = 0.03


@dataclass(frozen=True)
class Allocation:
    """Real symbol j carries gain[j] * coefficient[source[j]], times the frame's gain.

    source, gain: (reals,); the gain is 0 where a symbol carries no coefficient.
    tunable: (reals,) bool, where a learned correction may change the gain: not in the base layer.
    variance: (tiles, 3072), the prior of every coefficient.
    level: the frame's gain that meets the power limit if the picture follows that prior.
    """

    source: np.ndarray
    gain: np.ndarray
    tunable: np.ndarray
    variance: np.ndarray
    level: float


class Layout:
    """All that follows from one frame's planned heatmap, (n,), and its picture's size."""

    def __init__(self, planned: np.ndarray, grid: Tiling, tables: ClassTables) -> None:
        levels_db = np.rint(10 * np.log10(planned)).clip(-128, 127).astype(np.int8)
        best_first = np.argsort(levels_db, kind="stable")
        self.side = SideBudget.for_plan(levels_db[best_first], grid.tiles)
        slots = np.stack([2 * best_first, 2 * best_first + 1], axis=1).ravel()
        self.side_slots, self._slots = np.split(slots, [self.side.reals])
        self._noise = planned[self._slots >> 1]
        self.reals = len(slots)
        self.energy = self.reals - self.side.energy
        self.levels = tables.levels(self.side.class_bits, grid.tiles)
        self._fallback_levels = tables.levels(FALLBACK_BITS, grid.tiles)
        self._grid, self._exists = grid, grid.exists()

        typical = tables.levels(0, grid.tiles)[0].copy()
        typical[DC] = ABSENT
        count = min(self.reals // (BASE_SHARE * grid.tiles), MAX_BASE)
        base = np.r_[np.arange(COEFFS)[DC], np.argsort(typical, kind="stable")[:count]]
        index = (base[:, None] + COEFFS * np.arange(grid.tiles)).ravel()
        self._base = index[self._exists.ravel()[index]][: len(self._slots)]

    def allocate(self, classes: np.ndarray) -> Allocation:
        """The least-MSE linear code for tiles of these (tiles,) classes."""
        levels = self.levels[classes]
        levels[~self._exists] = ABSENT
        variance = self._variance(levels)
        levels.ravel()[self._base] = ABSENT
        count = min(len(self._slots) - len(self._base), np.count_nonzero(levels != ABSENT))
        source = np.r_[self._base, np.argsort(levels.ravel(), kind="stable")[:count]]

        prior, noise = variance.ravel()[source], self._noise[: len(source)]
        root = np.sqrt(prior * noise)
        water = _water_level(root, noise, self.energy)
        # The power is water * root - noise. The base layer keeps the first term alone, so that
        # it can be read without the water level, which depends on every tile's class.
        depth = water * root / noise
        share = np.maximum(1 - 1 / depth, POWER_FLOOR * np.minimum(depth, 1) ** 2)
        share[: len(self._base)] = 1
        power = root * share
        level = np.sqrt(self.energy / power.sum(dtype=np.float64))
        return self._placed(source, np.sqrt(power / prior), variance, float(level))

    def typical_level(self) -> float:
        """The `level` of a picture whose tiles use all classes alike."""
        return self.allocate(np.arange(self._grid.tiles) % len(self.levels)).level

    def base_only(self, reals: np.ndarray, noise: np.ndarray, gain: float) -> Allocation:
        """What can be read without the classes; each tile's is guessed from its base layer.

        reals, noise: (reals,), the received symbols and their variances. gain: the frame's.
        """
        slots, planned = self._slots[: len(self._base)], self._noise[: len(self._base)]
        tile, frequency = np.divmod(self._base, COEFFS)
        is_ac = frequency % DC.step != 0
        power = gain**2 * np.sqrt(VARIANCE[self._fallback_levels[:, frequency]] * planned)
        spread = power + np.minimum(noise[slots], 1e6)
        costs = is_ac * (reals[slots] ** 2 / spread + np.log(spread))
        guess = np.argmin([np.bincount(tile, cost, self._grid.tiles) for cost in costs], axis=0)
        variance = self._variance(np.where(self._exists, self._fallback_levels[guess], ABSENT))
        gains = (planned / variance.ravel()[self._base]) ** 0.25
        return self._placed(self._base, gains, variance, gain)

    def _variance(self, levels: np.ndarray) -> np.ndarray:
        variance = VARIANCE.take(levels)
        variance[:, DC] = dc_variance(self._grid)
        return variance

    def _placed(
        self, source: np.ndarray, gain: np.ndarray, variance: np.ndarray, level: float
    ) -> Allocation:
        sources, gains = np.zeros(self.reals, np.int64), np.zeros(self.reals, np.float32)
        slots = self._slots[: len(source)]
        sources[slots], gains[slots] = source, gain
        tunable = np.zeros(self.reals, bool)
        tunable[slots[len(self._base) :]] = True
        return Allocation(sources, gains, tunable, variance, level)


def _water_level(root: np.ndarray, noise: np.ndarray, energy: float, rounds: int = 8) -> float:
    """The w for which the powers max(w * root - noise, 0) sum to `energy`."""
    active = np.ones_like(root)
    for _ in range(rounds):
        water = (energy + noise @ active) / (root @ active)
        active = (water * root >= noise * 0.999).astype(root.dtype)
    return float(water)
