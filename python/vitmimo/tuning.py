"""Process-wide settings that make the networks faster on a CPU."""

import ctypes
import platform
import sys
from functools import cache

from threadpoolctl import threadpool_limits

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -2, -4, -8


@cache
def tune_process() -> None:
    """For the commands and the blocks, which own their process; the library does not call it.

    NumPy's matrices here are tiny, and its idle BLAS threads spin on the cores that torch needs.
    glibc returns large freed arrays to the kernel at once, only to fault them in again, which
    doubles a large picture's time. Here it keeps them, in one pool for all threads, since a pool
    for each block would add up all their peaks. A block that wants the GIL gets it within
    1 ms, not 5.
    """
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)

    sys.setswitchinterval(0.001)
    threadpool_limits({"libopenblas": 1, "libscipy_openblas": 1})
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        for parameter, size in (
            (_M_TRIM_THRESHOLD, 2**31 - 1),
            (_M_TOP_PAD, 2**26),
            (_M_MMAP_MAX, 0),
            (_M_ARENA_MAX, 1),
        ):
            mallopt(parameter, size)
