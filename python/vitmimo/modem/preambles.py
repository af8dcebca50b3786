"""Finding preambles in a stream: the short one, and the long one that is made of it."""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from vitmimo._native import STRIDE, preamble_metric
from vitmimo.modem.ofdm import LONG, PREAMBLE, SEGMENT, SHORT, SIGNS, Head

THRESHOLD, LONG_THRESHOLD = 3.4, 3.6
"""In standard deviations of the metric on noise. A false alarm costs only a look at the header."""
STRONG = 1.2
"""A peak this many times the threshold of one antenna stands out inside a burst too, where all
antennas hear the same signal."""
CONTEXT = 2 * PREAMBLE
"""A peak is judged against this many samples on each side."""
LONG_SEARCH_STEPS = 1536
"""The long search runs when it holds this many steps, so that it ends within a long head."""

_SPAN = PREAMBLE // STRIDE
_EDGE = np.zeros(_SPAN, np.float32)
_DEVIATION = (SEGMENT * len(SIGNS)) ** -0.5


class Peak(NamedTuple):
    """place: the sample at which a preamble may start. offset: in cycles a sample."""

    place: int
    offset: float
    is_strong: bool
    head: Head


class PreambleSearch:
    """The metric is a correlation over an energy, so it does not depend on the level."""

    def __init__(self, antennas: int) -> None:
        self._root = antennas**0.5
        self._recent = [np.zeros(_SPAN, np.complex64)]
        self._first, self._count = -_SPAN, _SPAN
        """Of the steps in `_recent`: each one's correlation over its energy."""

    def find(self, samples: np.ndarray, start: int) -> list[Peak]:
        """Peaks in the stream's next stretch, which begins at its sample `start`.

        samples: (antennas, n), that stretch with `CONTEXT` on each side, and with no DC. A long
        preamble may be reported by a later call.
        """
        correlation, energy = preamble_metric(samples, SIGNS, SEGMENT)
        own = slice(CONTEXT // STRIDE, (samples.shape[1] - CONTEXT) // STRIDE)
        self._recent.append(correlation[own] * (1 / (energy[own] + np.float32(1e-30))))
        self._count += own.stop - own.start
        alone = energy * np.float32(THRESHOLD * _DEVIATION)
        strength = np.abs(correlation)
        steps = _maxima(strength, strength * self._root > alone, own)
        is_strong = strength[steps] > STRONG * alone[steps]
        peaks = _peaks(start - CONTEXT, steps, correlation, is_strong, SHORT)
        return peaks + self._find_long() if self._count >= LONG_SEARCH_STEPS else peaks

    def _find_long(self) -> list[Peak]:
        """Sum the short metric over the long preamble's parts, each with its sign."""
        metric = np.concatenate(self._recent)
        count = len(metric) - (len(LONG.signs) - 1) * _SPAN
        origin, done = self._first * STRIDE, count - 2 * _SPAN
        self._recent, self._first, self._count = (
            [metric[done:]],
            self._first + done,
            len(metric) - done,
        )

        def summed(parts: np.ndarray) -> np.ndarray:
            total = np.zeros(count, np.complex64)
            for part, sign in enumerate(LONG.signs):
                (np.add if sign > 0 else np.subtract)(total, parts[part * _SPAN :][:count], total)
            return total

        # No part counts for more than the short threshold, or a loud short preamble would pass.
        most = np.float32(THRESHOLD * _DEVIATION)
        evidence = np.abs(summed(metric * (most / np.maximum(np.abs(metric), most))))
        alone = LONG_THRESHOLD * _DEVIATION * len(LONG.signs) ** 0.5
        if not (above := evidence * self._root > alone).any():
            return []
        correlation = summed(metric)
        steps = _maxima(np.abs(correlation), above, slice(_SPAN, count - _SPAN))
        return _peaks(origin, steps, correlation, evidence[steps] > STRONG * alone, LONG)


def _maxima(strength: np.ndarray, above: np.ndarray, own: slice) -> np.ndarray:
    """Those of the own steps above the threshold that are first among the largest in a preamble."""
    if not above.any():
        return np.empty(0, int)
    steps = np.flatnonzero(above & (strength == _largest_around(strength)))
    steps = steps[np.diff(steps, prepend=-PREAMBLE) > _SPAN]
    return steps[(steps >= own.start) & (steps < own.stop)]


def _largest_around(values: np.ndarray) -> np.ndarray:
    """The largest value within `_SPAN` steps of each, by windows that double. That is several
    times faster than SciPy's filter."""
    largest, width = np.concatenate([_EDGE, values, _EDGE]), 1
    while more := min(width, 2 * _SPAN + 1 - width):
        largest, width = np.maximum(largest[:-more], largest[more:]), width + more
    return largest


def _peaks(
    origin: int, steps: np.ndarray, correlation: np.ndarray, is_strong: np.ndarray, head: Head
) -> list[Peak]:
    offsets = np.angle(correlation[steps]).astype(float) / (2 * np.pi * SEGMENT)
    fields = ((origin + steps * STRIDE).tolist(), offsets.tolist(), is_strong.tolist())
    return list(map(Peak, *fields, repeat(head)))
