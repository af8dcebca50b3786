"""The simulated channel, Y = HX + W, with H fixed for one picture."""

import numpy as np

from vitmimo.settings import FADINGS, Antennas, one_of


def noise_power(snr_db: float, tx: int) -> float:
    """sigma^2 for an SNR of M / sigma^2 at each receive antenna, with M transmit antennas."""
    return tx / 10 ** (snr_db / 10)


def complex_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """CN(0, 1) samples. Drawing in pieces along the first axis gives the same values."""
    parts = rng.standard_normal((*shape, 2), np.float32) * np.float32(0.5**0.5)
    return parts.view(np.complex64)[..., 0]


def draw_channel(fading: str, antennas: Antennas, rng: np.random.Generator) -> np.ndarray:
    """One (rx, tx) channel: CN(0, 1) entries for `rayleigh`, sqrt(tx) I for `awgn`."""
    tx, rx = antennas
    if one_of("the channel", fading, FADINGS) == "awgn":
        return np.float32(tx**0.5) * np.eye(rx, tx, dtype=np.complex64)
    return complex_normal(rng, (rx, tx))
