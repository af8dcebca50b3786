"""Following a burst through time from its pilot blocks: breaks, carrier phase and clock drift."""

import numpy as np

from vitmimo.mimo.estimation import subcarrier_positions

BREAK_NOISE, BREAK_SIGNAL = 3.0, 0.05
"""Two neighbouring estimates are parted by a break if they differ by this many times the least
difference in the burst, plus this share of the channel's power."""


def _directions(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values) + np.float32(1e-30))


def _evened(raw: np.ndarray) -> np.ndarray:
    """LS estimates as (blocks, subcarriers, entries), turned down where a tone disturbs them."""
    raw = raw.reshape(*raw.shape[:2], -1)
    turn = np.exp(1j * np.angle(_directions(raw[1:] * raw[:-1].conj()).sum((1, 2))))
    change = raw[1:] - raw[:-1] * turn[:, None, None]
    unrest = np.square(np.abs(change)).mean(0).sum(1)
    calm = 2 * np.median(unrest) + 1e-30
    return raw * (calm / np.maximum(unrest, calm))[:, None]


def steady_runs(estimates: np.ndarray) -> list[tuple[int, int]]:
    """The first and last block of each run with no break: no lost samples, no struck pilots.

    estimates: by least squares, (blocks, subcarriers, rx, streams).
    """
    if len(estimates) < 2:
        return []
    raw = _evened(estimates).reshape(len(estimates), -1)
    power = np.sum(np.abs(raw) ** 2, axis=1, dtype=np.float64)
    alike = np.abs(np.sum(raw[1:] * raw[:-1].conj(), axis=1))
    change = np.maximum(power[1:] + power[:-1] - 2 * alike, 0)
    # Noise alone correlates by chance, by 1 / sqrt(entries).
    present = alike > 2 * np.sqrt(power[1:] * power[:-1] / raw.shape[1])
    if not present.any():
        return []
    best = np.argmin(np.where(present, change / np.maximum(alike, 1e-300), np.inf))
    steady = present & (change <= BREAK_NOISE * change[best] + BREAK_SIGNAL * alike[best])
    edges = np.flatnonzero(np.diff(np.r_[False, steady, False]))
    return [(int(first), int(last)) for first, last in edges.reshape(-1, 2)]


def follow_phase(rows: np.ndarray, pilot_rows: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """Take out of (rows, subcarriers, rx) the phase that all antennas share.

    A carrier offset or phase noise turns all subcarriers alike. A clock offset turns each in
    proportion to its frequency and to time. pilot_rows: (blocks, length) indices, whose
    `estimates` are as `steady_runs` takes them.
    """
    raw = _evened(estimates)
    times, positions = pilot_rows.mean(1), subcarrier_positions(raw.shape[1])

    phase = np.r_[0, np.angle(np.sum(raw[1:] * raw[:-1].conj(), axis=(1, 2))).cumsum()]
    steady = raw * np.exp(-1j * phase)[:, None, None]
    lag = max(2 * len(raw) // 3, 1)
    turned = np.sum(steady[lag:] * steady[:-lag].conj(), axis=(0, 2))
    # The slope of `turned` over frequency: roughly from neighbours, then by weighted regression.
    slope = np.angle(np.vdot(turned[:-4], turned[4:])) / 4
    turned = turned * np.exp(-1j * slope * positions)
    rest = np.angle(turned * turned.sum().conj())
    weight = np.abs(turned) + 1e-60
    centred = positions - weight @ positions / weight.sum()
    slope += (weight * centred) @ rest / (weight @ centred**2 + 1e-300)
    drift = slope / (times[lag] - times[0]) * positions

    # Summed steps wander, so measure each block against the mean of those around it.
    steady *= phasor(np.outer(times, -drift).astype(np.float32))[..., None]
    near = np.abs(np.subtract.outer(*[np.arange(len(raw))] * 2)) <= 3
    phase += np.angle(np.sum(steady * np.tensordot(near, steady, 1).conj(), axis=(1, 2)))

    row = np.arange(len(rows))
    pace = (phase[-1] - phase[0]) / (times[-1] - times[0])
    common = pace * row + np.interp(row, times, phase - pace * times)
    angle = np.outer(row.astype(np.float32), -drift.astype(np.float32))
    angle -= np.remainder(common, 2 * np.pi).astype(np.float32)[:, None]
    return rows * phasor(angle)[..., None]


def phasor(angle: np.ndarray) -> np.ndarray:
    """exp(j angle) in complex64. NumPy vectorises sin and cos, but not the complex exp."""
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result
