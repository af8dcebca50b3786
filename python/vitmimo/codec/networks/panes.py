"""A large picture passes the networks pane by pane, so that their memory does not grow with it."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

import torch
from torch import Tensor

from vitmimo.codec.core.knowledge import Knowledge
from vitmimo.codec.core.transform import Tiling, tiling
from vitmimo.codec.core.waveform import TILE
from vitmimo.media.memory import check_room

PANE_TILES = 18
"""The longest side of a pane. It also sees one tile of each neighbour."""
GRADIENT_PANE_TILES = 9
"""The same for work that takes a gradient through a network, which holds all its feature maps."""
GRADIENT_BYTES_A_PIXEL = 7000
"""What the gradient through the decoder of `best` holds, in float32."""


class _Span(NamedTuple):
    """Along one axis: a pane's own tiles, those it sees, its own among those, and their pixels."""

    own: slice
    seen: slice
    inner: slice
    pixels: int


def by_panes(
    work: Callable[[Tensor, Knowledge, Tiling], Tensor],
    coeffs: Tensor,
    known: Knowledge,
    grid: Tiling,
    takes_gradient: bool = False,
) -> Tensor:
    """What `work` makes of the coefficients, if it is given each pane as a picture."""
    side = GRADIENT_PANE_TILES if takes_gradient else PANE_TILES
    if takes_gradient:
        check_room(gradient_bytes(len(coeffs), grid.tiles * TILE**2), "this model's rehearsal")
    if grid.tiles <= (side + 2) ** 2:
        return work(coeffs, known, grid)
    result = torch.empty_like(coeffs)
    for down, across in product(_spans(grid.height, side), _spans(grid.width, side)):
        seen = slice(None), down.seen, across.seen
        size = tiling(down.pixels, across.pixels, grid.lap, coeffs.device)
        worked = work(coeffs[seen].contiguous(), known.part(seen), size)
        result[:, down.own, across.own] = worked[:, down.inner, across.inner]
    return result


def gradient_bytes(pictures: int, pixels: int) -> int:
    """What work that takes a gradient holds, for the largest pane of each picture."""
    return GRADIENT_BYTES_A_PIXEL * pictures * min(pixels, ((GRADIENT_PANE_TILES + 2) * TILE) ** 2)


def _spans(length: int, side: int) -> Iterator[_Span]:
    tiles = -(-length // TILE)
    count = -(-tiles // side)
    for start, stop in pairwise(tiles * index // count for index in range(count + 1)):
        first = max(start - 1, 0)
        pixels = min(TILE * (stop + 1), length) - TILE * first
        inner = slice(start - first, stop - first)
        yield _Span(slice(start, stop), slice(first, stop + 1), inner, pixels)
