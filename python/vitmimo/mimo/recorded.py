"""Recorded CSI: a NumPy .npy file of complex (packets, subcarriers, rx, tx) channels."""

from pathlib import Path

import numpy as np

from vitmimo.errors import InputError
from vitmimo.settings import Antennas


def read_csi(path: Path) -> np.ndarray:
    """The channels, scaled by one factor to a mean power of 1, as Rayleigh fading has."""
    try:
        with path.open("rb") as file:
            channels = np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, MemoryError) as error:
        raise InputError(f"{path}: cannot read it as a .npy file ({error})") from error
    if channels.ndim != 4 or channels.dtype.kind != "c" or not channels.size:
        raise InputError(
            f"{path}: CSI must be complex (packets, subcarriers, rx, tx), "
            f"not {channels.dtype} {channels.shape}"
        )
    power = np.mean(np.abs(channels) ** 2, dtype=np.float64)
    if not 0 < power < np.inf:
        raise InputError(f"{path}: the CSI is all zero, or holds NaN or infinity")
    return (channels / power**0.5).astype(np.complex64)


def draw_recorded(channels: np.ndarray, antennas: Antennas, rng: np.random.Generator) -> np.ndarray:
    """A random packet's (subcarriers, rx, tx) channel between the first antennas of each end."""
    recorded = Antennas(tx=channels.shape[3], rx=channels.shape[2])
    if antennas.tx > recorded.tx or antennas.rx > recorded.rx:
        raise InputError(f"the CSI was recorded on {recorded} antennas, too few for {antennas}")
    return channels[rng.integers(len(channels)), :, : antennas.rx, : antennas.tx]
