"""Grids: arrays of (..., rows, subcarriers, antennas or streams).

In memory each antenna's cells lie together, so that NumPy's inner loops are long ones.
"""

import numpy as np


def planar(shape: tuple[int, ...], dtype: type = np.complex64) -> np.ndarray:
    """A grid of zeros."""
    return np.moveaxis(np.zeros((shape[-1], *shape[:-1]), dtype), 0, -1)


def apply_matrix(matrices: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """(..., subcarriers, m, n) matrices times the cells of a (..., rows, subcarriers, n) grid."""
    columns = np.ascontiguousarray(np.moveaxis(matrices, (-1, -2), (0, 1)))[..., None, :]
    result = np.multiply(columns[0], grid[..., 0], order="C")
    for index in range(1, len(columns)):
        result += columns[index] * grid[..., index]
    return np.moveaxis(result, 0, -1)
