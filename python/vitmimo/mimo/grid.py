"""Grids: arrays of (..., rows, subcarriers, antennas or streams).

In memory each antenna's cells lie together, so that NumPy's inner loops are long ones.
"""

import math

import numpy as np

from vitmimo._native import apply_matrices


def planar(shape: tuple[int, ...], dtype: type = np.complex64) -> np.ndarray:
    """A grid of zeros."""
    return _as_grid(np.zeros((shape[-1], *shape[:-1]), dtype))


def planes(grid: np.ndarray) -> np.ndarray:
    """A view with the antennas first. Rows are copied far faster by their indices in this one."""
    return grid.transpose(-1, *range(grid.ndim - 1))


def _as_grid(antennas_first: np.ndarray) -> np.ndarray:
    return antennas_first.transpose(*range(1, antennas_first.ndim), 0)


def apply_matrix(matrices: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """(..., subcarriers, m, n) matrices times the cells of a (..., rows, subcarriers, n) grid."""
    *outer, rows, subcarriers, inputs = grid.shape
    shape, batch = (subcarriers, *matrices.shape[-2:]), math.prod(outer)
    each = np.broadcast_to(matrices, (*outer, *shape)).reshape(batch, *shape)
    result = apply_matrices(each, planes(grid).reshape(inputs, batch, rows * subcarriers))
    return _as_grid(result.reshape(len(result), *outer, rows, subcarriers))
