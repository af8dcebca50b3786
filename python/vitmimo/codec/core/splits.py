"""Splitting a tile's DCT into those of its 16x16 and 8x8 blocks, on the coefficients.

The blocks' coefficients interleave, so that a place in a tile keeps about its frequency. Along
each axis, frequency u of half i stands at 2u + i, and that of its quarter k at 4u + 2k + i. The
4x4 lowest places then amount to an 8:1 thumbnail of the tile, and are turned into that
thumbnail's DCT. So this low band means nearly the same however the tile is split, and the base
layer can be read without the trees.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from vitmimo.codec.core.transform import COEFFS, constant, dct_matrix
from vitmimo.codec.core.waveform import TILE

LOW_BAND = 4
"""The side of the low band."""


def _block_dcts(side: int, order: tuple[int, ...]) -> np.ndarray:
    """The DCTs of equal blocks along an axis, with their rows interleaved in this order."""
    blocks = np.kron(np.eye(len(order))[list(order)], dct_matrix(side // len(order)))
    return blocks.reshape(len(order), -1, side).swapaxes(0, 1).reshape(side, side)


@lru_cache(maxsize=16)
def _steps(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The orthogonal matrices from an axis's DCT to its halves', and from those to quarters'."""
    whole, halves, quarters = (_block_dcts(side, order) for order in ((0,), (0, 1), (0, 2, 1, 3)))
    return constant(halves @ whole.T, device), constant(quarters @ halves.T, device)


def _both_axes(matrix: Tensor, planes: Tensor) -> Tensor:
    return matrix @ (planes @ matrix.T)


def _split(planes: Tensor, marks: Tensor) -> Tensor:
    """planes: (count, side, side), all to be split. marks: (count, 4), the quadrants that are."""
    to_halves, to_quarters = _steps(planes.shape[1], planes.device)
    return _in_quadrants(to_quarters, _both_axes(to_halves, planes), marks)


def _merge(planes: Tensor, marks: Tensor) -> Tensor:
    """The inverse of `_split`."""
    to_halves, to_quarters = _steps(planes.shape[1], planes.device)
    return _both_axes(to_halves.T, _in_quadrants(to_quarters.T, planes, marks))


def _in_quadrants(matrix: Tensor, planes: Tensor, marks: Tensor) -> Tensor:
    """`_both_axes`, for the marked quadrants' places alone."""
    count, side, _ = planes.shape
    chosen, pairs = (
        marks.view(count, 1, 2, 2).repeat(1, 1, 1, side // 2),
        (count, side // 2, 2, side),
    )
    return _both_axes(matrix, planes).view(pairs).where(chosen, planes.view(pairs)).view_as(planes)


def _low_band(planes: Tensor) -> Tensor:
    return planes[:, :LOW_BAND, :LOW_BAND].contiguous()


def _with_low_band(planes: Tensor, low_band: Tensor) -> Tensor:
    planes = planes.clone()
    planes[:, :LOW_BAND, :LOW_BAND] = low_band
    return planes


def all_splits(planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For (count, 32, 32) DCTs: the low band once split, the 16x16 blocks, and the 8x8 blocks."""
    to_halves, to_quarters = _steps(TILE, planes.device)
    halves = _both_axes(to_halves, planes)
    low_band = _both_axes(_steps(LOW_BAND, planes.device)[0].T, _low_band(halves))
    return low_band, halves, _both_axes(to_quarters, halves)


class Splits:
    """marks: (batch, rows, columns, 3, 5) bool, whether each plane of a tile is split, and then
    each of its quadrants; None if none is.

    fixed_shapes: transform every plane, and not only those that are split. That is slower, but
    the host need not learn which they are.
    """

    def __init__(self, marks: Tensor | None, fixed_shapes: bool = False) -> None:
        self.marks, self._fixed_shapes = marks, fixed_shapes

    def part(self, tiles: tuple[slice, ...]) -> "Splits":
        """Those of some tiles."""
        return Splits(None if self.marks is None else self.marks[tiles], self._fixed_shapes)

    def apply(self, coeffs: Tensor) -> Tensor:
        """The tiles' DCTs to the coefficients of their blocks. It is orthogonal.

        The last axis may hold several sets of coefficients.
        """
        return self._transform(coeffs, forward=True)

    def undo(self, coeffs: Tensor) -> Tensor:
        """The inverse of `apply`."""
        return self._transform(coeffs, forward=False)

    def _transform(self, coeffs: Tensor, forward: bool) -> Tensor:
        if self.marks is None:
            return coeffs
        every = coeffs.reshape(-1, TILE, TILE)
        marks = self.marks.repeat(1, 1, 1, coeffs.shape[3] // COEFFS, 1).view(-1, 5)
        chosen = None if self._fixed_shapes else marks[:, 0].nonzero()[:, 0]
        planes = every if chosen is None else every.index_select(0, chosen)
        quadrants = marks[:, 1:] if chosen is None else marks[chosen, 1:]
        if forward:
            planes = _split(planes, quadrants)
            planes = _with_low_band(planes, _merge(_low_band(planes), quadrants))
        else:
            planes = _with_low_band(planes, _split(_low_band(planes), quadrants))
            planes = _merge(planes, quadrants)
        if chosen is None:
            return planes.where(marks[:, :1, None], every).view(coeffs.shape)
        return every.index_copy(0, chosen, planes).view(coeffs.shape)

    def luma_block_means(self, values: Tensor) -> Tensor:
        """For (batch, rows, columns, 1024) values of the luma: their mean over the block that
        covers each 8x8 pixels, without the low band. Returns (batch, 4 rows, 4 columns)."""
        batch, rows, cols, _ = values.shape
        # The axes of a place are (frequency, quarter, half), down and then across.
        luma = values.reshape(batch, rows, cols, 8, 2, 2, 8, 2, 2)
        quarters = (luma.sum(3).sum(5) - luma[:, :, :, 0, :, :, 0]) / 63
        halves = quarters.mean((3, 5), keepdim=True)
        means = halves.mean((4, 6), keepdim=True).expand_as(quarters)
        if self.marks is not None:
            marks = self.marks[:, :, :, 0]
            means = halves.where(marks[..., 0, None, None, None, None], means)
            means = quarters.where(marks[..., 1:].reshape(batch, rows, cols, 1, 2, 1, 2), means)
        return means.permute(0, 1, 4, 3, 2, 6, 5).reshape(batch, 4 * rows, 4 * cols)
