"""How a codec's work shares the processor's threads.

The counts follow from the picture's size alone, so that the same seed gives the same pictures.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

TINY_PIXELS = 96 * 96
"""Up to here, a batch's time is that of calling torch, not of its arithmetic."""
VIDEO_PIXELS = 640 * 480
"""Up to here, frames follow each other so closely that both ends of a flowgraph work at once."""

_tiny_turn = threading.RLock()


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def _fewer_threads(divisor: float) -> Iterator[None]:
    """It holds for the calling thread alone."""
    with _openmp().limit(limits=max(int(torch.get_num_threads() / divisor), 1)):
        yield


@contextmanager
def threads_for(pixels: int) -> Iterator[None]:
    """A tiny batch runs on one thread, and by turns with others.

    Every call of torch gives up the GIL. Two threads of tiny calls hand it back and forth, and
    take longer together than one after the other.
    """
    if pixels > TINY_PIXELS:
        yield
        return
    with _tiny_turn, _fewer_threads(float("inf")):
        yield


def sharing_threads(size: tuple[int, ...]) -> AbstractContextManager[None]:
    """For a block: a small frame leaves half the threads to the others, since idle ones spin."""
    return _fewer_threads(2) if size[0] * size[1] <= VIDEO_PIXELS else nullcontext()
