"""Finding a burst: its preamble, then its timing, its carrier offset and its header."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from vitmimo._native import STRIDE, preamble_metric
from vitmimo.errors import InputError
from vitmimo.link.header import Header
from vitmimo.mimo.estimation import smooth
from vitmimo.modem import ofdm
from vitmimo.modem.header_code import decode_header
from vitmimo.modem.ofdm import CARRIERS, FFT, HEADER_ROWS, IS_TRAINING, PREFIX, SEGMENT, SYMBOL

THRESHOLD = 3.4
"""In standard deviations of the metric on noise. A false alarm costs only a look at the header."""
LEAST_COHERENCE = 0.24
"""Training rows that agree less than this are not ours. Noise gives 1/7; this is about -9 dB."""
SEARCH = 32
"""How far a burst's true start may lie from its preamble's peak."""

_DELAYS = np.arange(-SEARCH + PREFIX // 2, SEARCH + PREFIX // 2)
_TO_DELAYS = np.exp(2j * np.pi / FFT * np.outer(_DELAYS, ofdm.POSITIONS)).astype(np.complex64)
_ROOM = np.sin(np.pi * (np.arange(PREFIX + 1) + 1) / (PREFIX + 2)) ** 0.5


def find_preambles(samples: np.ndarray) -> list[tuple[int, float, bool]]:
    """Where preambles may start in (antennas, n), each with its offset in cycles a sample.

    The metric is a correlation over an energy, so it does not depend on the level. The last value
    says whether a peak would stand out even among signals that all antennas hear alike.
    """
    correlation, energy = preamble_metric(samples, ofdm.SIGNS, SEGMENT)
    strength = np.abs(correlation)
    alone = energy * np.float32(THRESHOLD / (SEGMENT * len(ofdm.SIGNS)) ** 0.5)
    above = strength * len(samples) ** 0.5 > alone
    if not above.any():
        return []
    # A peak is the first of the largest values within a preamble's length.
    above &= strength == maximum_filter1d(strength, 2 * ofdm.PREAMBLE // STRIDE + 1)
    steps = np.flatnonzero(above)
    steps = steps[np.diff(steps, prepend=-ofdm.PREAMBLE) > ofdm.PREAMBLE // STRIDE]
    offsets = np.angle(correlation[steps]) / (2 * np.pi * SEGMENT)
    is_strong = strength[steps] > 1.2 * alone[steps]
    return list(zip((steps * STRIDE).tolist(), offsets.tolist(), is_strong.tolist(), strict=True))


@dataclass(frozen=True)
class Lock:
    """window: where the header's first FFT window starts. offset: in cycles a sample.

    header: or the reason why there is none.
    """

    window: int
    offset: float
    header: Header | str


def acquire(samples: np.ndarray, offset: float) -> Lock | None:
    """None if this is not one of our bursts.

    samples: (antennas, HEAD + 2 * SEARCH) with no DC, from SEARCH before the preamble's peak.
    """
    window = SEARCH + ofdm.PREAMBLE + PREFIX // 2
    raw = _training(_header_cells(samples, window, offset))
    # Every subcarrier counts alike here, so that one strong tone decides nothing.
    raw /= np.sqrt(np.mean(np.abs(raw) ** 2, axis=(0, 2), keepdims=True)) + 1e-30
    step = 0.0
    for lag in (1, 4):
        step += np.angle(np.vdot(raw[:-lag], raw[lag:]) * np.exp(-1j * step * lag)) / lag
    channel = np.tensordot(np.exp(-1j * step * np.arange(len(raw))), raw, 1) / len(raw)
    if np.mean(np.abs(channel) ** 2) < LEAST_COHERENCE:
        return None

    # Move the window so that the paths lie in the middle of the prefix.
    profile = np.sum(np.abs(_TO_DELAYS @ channel) ** 2, axis=1)
    window += int(_DELAYS[np.correlate(profile, _ROOM).argmax()])
    # The training rows fix the offset only up to whole turns between them. In strong noise the
    # preamble may have picked the wrong one, so the CRC decides.
    turn = 1 / (ofdm.TRAINING_STEP * SYMBOL)
    offsets = offset + turn * (step / (2 * np.pi) + np.array([0, -np.sign(step)]))
    try:
        for candidate in offsets.tolist():
            if header := _read_header(_header_cells(samples, window, candidate)):
                return Lock(window, candidate, header)
    except InputError as error:
        return Lock(window, candidate, f"its header was refused: {error}")
    return Lock(window, float(offsets[0]), "its header failed the CRC")


def _header_cells(samples: np.ndarray, window: int, offset: float) -> np.ndarray:
    return ofdm.to_cells(samples[:, window : window + HEADER_ROWS * SYMBOL], offset)


def _training(rows: np.ndarray) -> np.ndarray:
    """Each training row's estimate of the channel."""
    return rows[IS_TRAINING] * ofdm.TRAINING.conj()[..., None]


def _read_header(rows: np.ndarray) -> Header | None:
    raw = _training(rows)
    noise = np.var(raw, axis=0, ddof=1).mean(1)
    # Only a subcarrier with far more noise than most is trusted less.
    noise = np.maximum(noise, 2 * np.median(noise) + 1e-30)
    channel, _ = smooth(raw.mean(0, keepdims=True), float(noise.mean()) / 2 / len(raw))
    matched = np.sum(rows[~IS_TRAINING] * channel.conj(), axis=2) / noise
    return decode_header(matched.ravel(), CARRIERS)
