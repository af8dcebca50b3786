"""The fixed pseudo-random phases that both ends know."""

from functools import lru_cache

import numpy as np

_QUARTER_TURNS = np.array([1, 1j, -1, -1j], np.complex64)


@lru_cache(maxsize=64)
def scrambler(key: int, length: int) -> np.ndarray:
    """(length,) values from 1, j, -1 and -j. NumPy promises never to change PCG64's raw stream."""
    words = np.random.PCG64(key).random_raw(-(-length // 8)).astype("<u8")
    phases = _QUARTER_TURNS[words.view(np.uint8)[:length] & 3]
    phases.flags.writeable = False
    return phases
