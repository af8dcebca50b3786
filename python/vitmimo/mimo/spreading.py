"""Spreading: every symbol rides all the cells of its stream that share its planned noise.

A few of a codec's symbols carry a thousand times the mean power. Unspread, they would clip the
amplifier and stake the picture on single cells. The transform is orthonormal, so on white noise
it changes nothing.
"""

import bisect
import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy import fft

from vitmimo.mimo.plan import Plan
from vitmimo.mimo.scrambling import scrambler

LEAST_POWER = 0.01
SHORT_BLOCK = 1024
_SMOOTH = sorted(2**a * 3**b * 5**c for a in range(30) for b in range(19) for c in range(13))


def spread(symbols: np.ndarray, plan: Plan) -> np.ndarray:
    """(uses, streams) symbols to cells of the same shape."""
    flat, cells = symbols.reshape(-1), np.empty(symbols.size, np.complex64)
    for stream, places in _blocks(plan, len(symbols)):
        mixed = fft.fft(
            flat.take(places).take(_shuffle(len(places))), norm="ortho", overwrite_x=True
        )
        mixed *= scrambler(stream, len(places))
        cells[places] = mixed
    return cells.reshape(symbols.shape)


def despread(cells: np.ndarray, variance: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """The symbols and their noise variances, from equalised cells and theirs; all (uses, streams).

    In a block of mean power P, cell j gets the weight w_j = P / (P + v_j), and every symbol the
    variance P (1 / mean(w) - 1). Losing a share e of the cells gives (v + P e) / (1 - e).
    """
    symbols, heatmap = np.zeros(cells.size, np.complex64), np.full(cells.size, np.inf, np.float32)
    for stream, places in _blocks(plan, len(cells)):
        block, noise = cells.take(places), np.minimum(variance.take(places), 1e12)
        power = _signal_power(block, noise)
        weight = power / (power + noise)
        if (kept := weight.mean()) > 1e-8:
            block *= scrambler(stream, len(places)).conj()
            block *= weight / kept
            symbols[places.take(_shuffle(len(places)))] = fft.ifft(
                block, norm="ortho", overwrite_x=True
            )
            heatmap[places] = (weight * noise).mean() / kept
    return symbols.reshape(cells.shape), heatmap.reshape(cells.shape)


def _signal_power(cells: np.ndarray, noise: np.ndarray) -> np.float32:
    """The mean power without the noise. A few thousand cells measure it well enough."""
    some = slice(None, None, len(cells) // 8192 | 1)
    trust = 1 / (1 + noise[some]) ** 2
    excess = cells.real[some] ** 2 + cells.imag[some] ** 2 - noise[some]
    return np.float32(max(trust @ excess / trust.sum(), LEAST_POWER))


def _blocks(plan: Plan, uses: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each block's stream, and its places among the frame's symbols.

    A level's cells form one block, less the last few percent where that makes its FFT fast.
    Those hold a ranked codec's least important symbols, and form blocks of their own.
    """
    total = uses * plan.streams
    rows = np.arange(0, total, plan.levels_db.size)[:, None]
    for stream, levels in enumerate(plan.levels_db.T):
        for level in set(levels.tolist()):
            places = (rows + (plan.streams * np.flatnonzero(levels == level) + stream)).ravel()
            places = places[: places.searchsorted(total)]
            while len(places):
                count = _fast_length(len(places))
                yield stream, places[:count]
                places = places[count:]


def _fast_length(most: int) -> int:
    """The largest product of 2s, 3s and 5s up to `most`; a short block is kept whole."""
    return most if most < SHORT_BLOCK else _SMOOTH[bisect.bisect_right(_SMOOTH, most) - 1]


@lru_cache(maxsize=64)
def _shuffle(count: int) -> np.ndarray:
    """A golden-ratio stride. It parts the strong symbols, which keeps the power even in time."""
    stride = count * 618 // 1000 or 1
    while math.gcd(stride, count) != 1:
        stride += 1
    return np.arange(count) * stride % count
