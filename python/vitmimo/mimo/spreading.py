"""Spreading: every symbol rides all the cells of its stream that share its planned noise.

A few of a codec's symbols carry a thousand times the mean power. Unspread, they would clip the
amplifier and stake the picture on single cells. The transform is orthonormal, so on white noise
it changes nothing.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy import fft

from vitmimo.mimo.plan import Plan
from vitmimo.mimo.scrambling import scrambler

LEAST_POWER = 0.01


def spread(symbols: np.ndarray, plan: Plan) -> np.ndarray:
    """(uses, streams) symbols to cells of the same shape."""
    cells = np.empty_like(symbols)
    for stream, uses, count in _blocks(plan, len(symbols)):
        shuffled = symbols[uses, stream].take(_shuffle(count))
        cells[uses, stream] = fft.fft(shuffled, norm="ortho", overwrite_x=True) * scrambler(
            stream, count
        )
    return cells


def despread(cells: np.ndarray, variance: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """The symbols and their noise variances, from equalised cells and theirs; all (uses, streams).

    In a block of mean power P, cell j gets the weight w_j = P / (P + v_j), and every symbol the
    variance P (1 / mean(w) - 1). Losing a share e of the cells gives (v + P e) / (1 - e).
    """
    symbols, heatmap = np.zeros_like(cells), np.full(cells.shape, np.inf, np.float32)
    for stream, uses, count in _blocks(plan, len(cells)):
        block, noise = cells[uses, stream], variance[uses, stream].clip(max=1e12)
        trust = 1 / (1 + noise) ** 2
        power = max(trust @ (np.abs(block) ** 2 - noise) / trust.sum(), LEAST_POWER)
        weight = np.float32(power) / (np.float32(power) + noise)
        kept = float(weight.mean(dtype=np.float64))
        if kept > 1e-8:
            weighted = block * scrambler(stream, count).conj() * (weight / np.float32(kept))
            restored = np.empty_like(block)
            restored[_shuffle(count)] = fft.ifft(weighted, norm="ortho", overwrite_x=True)
            symbols[uses, stream] = restored
            heatmap[uses, stream] = (weight * noise).mean(dtype=np.float64) / kept
    return symbols, heatmap


def _blocks(plan: Plan, uses: int) -> Iterator[tuple[int, slice | np.ndarray, int]]:
    """Each block's stream, its channel uses, and their count."""
    for stream, levels in enumerate(plan.levels_db.T):
        distinct = np.unique(levels)
        if len(distinct) == 1:
            yield stream, slice(None), uses
            continue
        starts = np.arange(0, uses, len(levels))[:, None]
        for level in distinct:
            members = (starts + np.flatnonzero(levels == level)).ravel()
            if count := int(np.searchsorted(members, uses)):
                yield stream, members[:count], count


@lru_cache(maxsize=64)
def _shuffle(count: int) -> np.ndarray:
    """A golden-ratio stride. It parts the strong symbols, which keeps the power even in time."""
    stride = count * 618 // 1000 or 1
    while math.gcd(stride, count) != 1:
        stride += 1
    return np.arange(count) * stride % count
