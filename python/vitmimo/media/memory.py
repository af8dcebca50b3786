"""How much memory a frame needs, known before any of it is taken.

The constants are upper bounds on the peak resident memory that `scripts/memory` measures for
`simulate`, `evaluate`, `tx` and `rx` with the shipped models.
"""

import contextlib
import resource
from fractions import Fraction
from pathlib import Path

import psutil

from vitmimo.errors import InputError
from vitmimo.settings import channel_uses

PROGRAM_BYTES = 1200 * 10**6
"""Python, torch, GNU Radio and the models, and small frames that follow each other closely.
PyPI's CUDA build of torch takes 0.35 GB of this more than the CPU build."""
BYTES_A_PIXEL = 200
"""The codec's feature maps, copies of the picture, and the gaps between them in the heap."""
BYTES_A_SYMBOL = 270
"""For each channel use of each antenna: symbols, heatmaps, grids, samples and their copies."""
READING_BYTES_A_PIXEL = 24
"""Pillow holds 4 bytes a pixel, and turning, converting and flattening each make a copy."""
SMALL_BYTES = 150 * 10**6
"""A frame that needs more than this has the link to itself."""

_CGROUP_LIMITS = {"": "memory.max", "memory": "memory.limit_in_bytes"}
"""The file that holds a control group's limit, by controller: version 2, then version 1."""


def frame_bytes(size: tuple[int, int], uses: int, antennas: int) -> int:
    """What one frame adds to `PROGRAM_BYTES`. antennas: the larger of the two ends' counts."""
    return BYTES_A_PIXEL * size[0] * size[1] + BYTES_A_SYMBOL * uses * antennas


def check_memory(size: tuple[int, int], uses: int, antennas: int) -> None:
    """Refuse a frame of (height, width) pixels and `uses` channel uses that would not fit."""
    what = f"a picture of {size[1]}x{size[0]} in {uses} channel uses on {antennas} antennas"
    check_room(frame_bytes(size, uses, antennas), what)


def check_sending(ratio: Fraction, antennas: int, size: tuple[int, int]) -> None:
    """`check_memory` for a picture at a bandwidth ratio."""
    check_memory(size, channel_uses(size, ratio), antennas)


def check_room(needed: int, what: str) -> None:
    """Refuse work that needs this many bytes beside the program's own, if they are not there."""
    if needed > SMALL_BYTES and PROGRAM_BYTES + needed > (room := room_bytes()):
        raise InputError(
            f"{what} needs about {(PROGRAM_BYTES + needed) / 1e9:.1f} GB of memory, "
            f"and {room / 1e9:.1f} GB is available"
        )


def room_bytes() -> int:
    """The most that this process can hold in all, by the machine, its container and `ulimit`.

    What it holds now counts as room: those are earlier frames, which leave before a large one.
    """
    held = psutil.Process().memory_info()
    rooms = [psutil.virtual_memory().available + held.rss, *_cgroup_limits()]
    for kind, counted in ((resource.RLIMIT_AS, held.vms), (resource.RLIMIT_DATA, held.data)):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            # These limits also count address space that is reserved and never touched.
            rooms.append(limit - max(counted - held.rss, 0))
    return max(min(rooms), 0)


def _cgroup_limits(
    groups: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> list[int]:
    """The limits of this process's control groups and their parents: Docker's, or Slurm's."""
    limits = []
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controller, group = line.split(":", 2)
        if name := _CGROUP_LIMITS.get(controller):
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                # A group with no limit has no such file, or holds "max" in it.
                with contextlib.suppress(OSError, ValueError):
                    limits.append(int((root / controller / folder / name).read_text()))
    return limits
