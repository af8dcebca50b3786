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

from vitmimo._native import from_line, to_line
from vitmimo.mimo.grid import planar
from vitmimo.mimo.plan import Plan
from vitmimo.mimo.scrambling import scrambler

LEAST_POWER = 0.01
SHORT_BLOCK = 1024
_SMOOTH = sorted(2**a * 3**b * 5**c for a in range(30) for b in range(19) for c in range(13))


def spread(symbols: np.ndarray, plan: Plan) -> np.ndarray:
    """(uses, streams) symbols to a (rows, subcarriers, streams) grid, padded with zeros."""
    line = _Line(plan, len(symbols))
    values = line.take(symbols, shuffled=True)
    for span, shape, phases in line.blocks:
        mixed = fft.fft2(values[span].reshape(shape), norm="ortho", overwrite_x=True)
        np.multiply(mixed.ravel(), phases, out=values[span])
    grid = planar((-(-len(symbols) // len(plan.noise_db)), *plan.noise_db.shape))
    line.put(values, grid.reshape(-1, plan.streams))
    return grid


def despread(
    grid: np.ndarray, variance: np.ndarray, plan: Plan, uses: int
) -> tuple[np.ndarray, np.ndarray]:
    """(uses, streams) symbols and their noise variances, from an equalised grid and its own.

    In a block of mean power P, cell j gets the weight w_j = P / (P + v_j), and every symbol the
    variance P (1 / mean(w) - 1). Losing a share e of the cells gives (v + P e) / (1 - e).
    """
    line = _Line(plan, uses)
    values, noise = line.take(grid), line.take(variance, np.float32)
    np.minimum(noise, 1e12, out=noise)
    for span, shape, phases in line.blocks:
        _despread_block(values[span], noise[span], shape, phases)
    symbols, heatmap = (np.empty((uses, plan.streams), each.dtype) for each in (values, noise))
    line.put(values, symbols, shuffled=True)
    line.put(noise, heatmap)
    return symbols, heatmap


def _despread_block(
    block: np.ndarray, noise: np.ndarray, shape: tuple[int, int], phases: np.ndarray
) -> None:
    """Cells and their variances become shuffled symbols and theirs, in place."""
    power = _signal_power(block, noise)
    weight = power / (power + noise)
    if not (kept := weight.sum() / len(weight)) > 1e-8:
        block[:], noise[:] = 0, np.inf
        return
    block *= phases.conj()
    block *= weight / kept
    block[:] = fft.ifft2(block.reshape(shape), norm="ortho", overwrite_x=True).ravel()
    noise[:] = (weight * noise).sum() / len(weight) / kept


class _Line:
    """A frame's cells in one line, block after block.

    blocks: each one's span of the line, the shape of its DFT, and the phases of its cells.
    """

    def __init__(self, plan: Plan, uses: int) -> None:
        self._streams, self._subcarriers = plan.streams, len(plan.noise_db)
        self.blocks: list[tuple[slice, tuple[int, int], np.ndarray]] = []
        rows: list[tuple[int, ...]] = []
        all_columns: list[int] = []
        self._length = 0
        for stream, columns, spans in spread_blocks(plan, uses):
            for span in spans:
                count, first = span.stop - span.start, self._length
                stride, side = _shuffle(count)
                rows.append((stream, len(all_columns), len(columns), span.start, count, stride))
                self._length += count
                phases = scrambler(stream, uses)[:count]
                self.blocks.append((slice(first, self._length), (side, count // side), phases))
            all_columns += columns.tolist()
        self._columns = np.array(all_columns, np.int64)
        self._shuffled = np.array(rows, np.int64).reshape(-1, 6)
        self._in_order = self._shuffled.copy()
        self._in_order[:, -1] = 1

    def take(
        self, cells: np.ndarray, dtype: type = np.complex64, shuffled: bool = False
    ) -> np.ndarray:
        """The line of (..., streams) cells."""
        values: np.ndarray = np.empty(self._length, dtype)
        flat: np.ndarray = np.asarray(cells, dtype).reshape(-1, self._streams)
        to_line(flat, values, *self._layout(shuffled))
        return values

    def put(self, values: np.ndarray, cells: np.ndarray, shuffled: bool = False) -> None:
        """The inverse of `take`, into (count, streams) cells."""
        from_line(cells, values, *self._layout(shuffled))

    def _layout(self, shuffled: bool) -> tuple[np.ndarray, np.ndarray, int]:
        return self._shuffled if shuffled else self._in_order, self._columns, self._subcarriers


def _signal_power(cells: np.ndarray, noise: np.ndarray) -> np.float32:
    """The mean power without the noise. A few thousand cells measure it well enough."""
    some = slice(None, None, len(cells) // 8192 | 1)
    trust = 1 / (1 + noise[some]) ** 2
    excess = cells.real[some] ** 2 + cells.imag[some] ** 2 - noise[some]
    return np.float32(max(trust @ excess / trust.sum(), LEAST_POWER))


def spread_blocks(plan: Plan, uses: int) -> Iterator[tuple[int, np.ndarray, list[slice]]]:
    """For each planned noise of each stream: the stream, its subcarriers, and their cells' blocks.

    These cells form one block, less the last few percent where that makes its FFT fast. Those hold
    a ranked codec's least important symbols, and form blocks of their own; but not under QAM,
    whose one constellation needs the power to be even in time.
    """
    rows, rest = divmod(uses, len(plan.noise_db))
    length = int if plan.qam else _fast_length
    for stream, noise_db in enumerate(plan.noise_db.T):
        for value in set(noise_db.tolist()):
            columns = np.flatnonzero(noise_db == value)
            total, start, blocks = rows * len(columns) + int(columns.searchsorted(rest)), 0, []
            while start < total:
                blocks.append(slice(start, start := start + length(total - start)))
            yield stream, columns, blocks


def _fast_length(most: int) -> int:
    """The largest product of 2s, 3s and 5s up to `most`; a short block is kept whole."""
    return most if most < SHORT_BLOCK else _SMOOTH[bisect.bisect_right(_SMOOTH, most) - 1]


@lru_cache(maxsize=1024)
def _shuffle(count: int) -> tuple[int, int]:
    """A golden-ratio stride, which parts the strong symbols and so keeps the power even in time.

    Also the rows of the squarest matrix, since a DFT along two axes takes half the time of one.
    """
    stride = count * 618 // 1000 or 1
    while math.gcd(stride, count) != 1:
        stride += 1
    return stride, next(side for side in range(math.isqrt(count), 0, -1) if count % side == 0)
