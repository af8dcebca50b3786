"""The core's transform: a colour rotation, a lapped DCT of each tile, a DCT of their DC terms.

Planes are (batch, 3, height, width). Coefficients are (batch, tile rows, tile columns, 3072),
and the last axis is (colour, vertical frequency, horizontal frequency). The lapped DCT also takes
several sets of three planes at once.
"""

import math
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from scipy.fft import dct
from torch import Tensor

from vitmimo.codec.core.waveform import TILE, Waveform

COEFFS = 3 * TILE * TILE
DC = slice(0, None, TILE * TILE)


def to_planes(pictures: Tensor, waveform: Waveform) -> Tensor:
    """RGB in 0..1 to zero-centred luma and two chroma planes, by an orthonormal rotation."""
    centred = (pictures - waveform.mid_grey).flatten(2)
    return (_colour_matrix(waveform.colour, pictures.device) @ centred).view(pictures.shape)


def to_pictures(planes: Tensor, waveform: Waveform) -> Tensor:
    """The inverse of `to_planes`."""
    centred = _colour_matrix(waveform.colour, planes.device).T @ planes.flatten(2)
    return centred.view(planes.shape).add_(waveform.mid_grey)


def rotate_colours(coeffs: Tensor, rotation: Tensor) -> Tensor:
    """Each picture's coefficients in its own colour axes, the rows of (batch, 3, 3) `rotation`."""
    planes = coeffs.view(len(coeffs), -1, 3, TILE * TILE)
    return (rotation[:, None] @ planes).view(coeffs.shape)


def constant(array: np.ndarray, device: torch.device) -> Tensor:
    """A tensor to cache. One made in inference mode could not serve a later training step."""
    with torch.inference_mode(False):
        return torch.tensor(array, dtype=torch.float32, device=device)


@lru_cache(maxsize=8)
def _colour_matrix(directions: tuple[tuple[int, ...], ...], device: torch.device) -> Tensor:
    return constant(directions / np.linalg.norm(directions, axis=1, keepdims=True), device)


def dct_matrix(size: int, kind: int = 2) -> np.ndarray:
    """The orthonormal DCT; row k is frequency k."""
    return dct(np.eye(size), kind, norm="ortho", axis=0)


def _axis_matrices(length: int) -> np.ndarray:
    """One (32, 32) DCT for each tile along an axis.

    A last tile of n < 32 pixels takes an n-point DCT. Its rows stand at the nearest frequencies
    of a whole tile, so the same variance tables apply, and no coefficient describes padding.
    """
    matrices = np.tile(dct_matrix(TILE), (math.ceil(length / TILE), 1, 1))
    if rest := length % TILE:
        matrices[-1] = 0
        matrices[-1, (np.arange(rest) * TILE + rest // 2) // rest, :rest] = dct_matrix(rest)
    return matrices


def _lap_matrix(lap: int) -> np.ndarray:
    """The orthogonal pre-filter P of a time-domain lapped transform, for the 2 `lap` pixels
    across an edge: P = B diag(I, V) B, with the butterfly B = [[I, J], [J, -I]] / sqrt(2), the
    reversal J, and V = J C2' C4 J from the DCTs of types 2 and 4. It leaves a constant as it is.
    """
    same = np.eye(lap)
    flip, none = same[::-1], 0 * same
    butterfly = np.block([[same, flip], [flip, -same]]) / 2**0.5
    on_differences = flip @ dct_matrix(lap).T @ dct_matrix(lap, 4) @ flip
    return butterfly @ np.block([[same, none], [none, on_differences]]) @ butterfly


class Tiling:
    """The transform for one picture size. Get it from `tiling`.

    partial: the indices of the tiles that are cut short. missing: (partial, 3072) bool, the
    frequencies that they lack.
    """

    def __init__(self, height: int, width: int, lap: int, device: torch.device) -> None:
        down, across = _axis_matrices(height), _axis_matrices(width)
        self.height, self.width, self.lap = height, width, lap
        self.rows, self.cols = len(down), len(across)
        self.tiles = self.rows * self.cols
        self._exists = down.any(2), across.any(2)
        area = np.outer(self._exists[0].sum(1), self._exists[1].sum(1))
        self.partial = np.flatnonzero(area < TILE**2)
        self.missing = ~self.exists(COEFFS * self.partial[:, None] + np.arange(COEFFS))

        self._down, self._across = constant(down, device), constant(across, device)
        self._dc_down = constant(dct_matrix(self.rows), device)
        self._dc_across = constant(dct_matrix(self.cols), device)
        # A partial tile's DC term is scaled to a whole tile's, which keeps the DC plane smooth.
        self._dc_scale = constant(TILE / np.sqrt(area), device)
        self._prefilter = constant(_lap_matrix(lap), device) if lap else None

    def exists(self, index: np.ndarray) -> np.ndarray:
        """For indices into a picture's coefficients: false at frequencies that their tile lacks."""
        row, col, _, down, across = np.unravel_index(index, (self.rows, self.cols, 3, TILE, TILE))
        return self._exists[0][row, down] & self._exists[1][col, across]

    def analyse(self, planes: Tensor) -> Tensor:
        """Planes to each tile's coefficients."""
        (batch, count, *_), rows, cols = planes.shape, self.rows, self.cols
        if self.partial.size or self.lap:
            planes = F.pad(planes, (0, -self.width % TILE, 0, -self.height % TILE))
        if self._prefilter is not None:
            self._filter_edges_(planes, self._prefilter)
        strips = self._down @ planes.reshape(batch, count, rows, TILE, cols * TILE)
        columns = strips.view(-1, cols, TILE).transpose(0, 1) @ self._across.mT
        coeffs = columns.view(cols, batch, count, rows, TILE, TILE).permute(1, 3, 0, 2, 4, 5)
        return coeffs.reshape(batch, rows, cols, -1)

    def synthesise(self, coeffs: Tensor) -> Tensor:
        """The inverse of `analyse`."""
        batch, rows, cols = len(coeffs), self.rows, self.cols
        columns = coeffs.view(batch, rows, cols, -1, TILE, TILE).permute(2, 0, 3, 1, 4, 5)
        strips = (columns.reshape(cols, -1, TILE) @ self._across).transpose(0, 1)
        strips = strips.reshape(batch, -1, rows, TILE, cols * TILE)
        planes = (self._down.mT @ strips).flatten(2, 3)
        if self._prefilter is not None:
            self._filter_edges_(planes, self._prefilter.T)
        return planes[..., : self.height, : self.width]

    def _filter_edges_(self, planes: Tensor, matrix: Tensor) -> None:
        """Apply `matrix` across every edge that has `lap` pixels on both sides, in place."""
        for axis, length in ((2, self.height), (3, self.width)):
            if (edges := (length - self.lap) // TILE) > 0:
                tiles = planes.narrow(axis, self.lap, edges * TILE).unflatten(axis, (edges, TILE))
                across = tiles.narrow(axis + 1, TILE - 2 * self.lap, 2 * self.lap)
                across.copy_(matrix @ across if axis == 2 else across.contiguous() @ matrix.T)

    def mix_dc_(self, coeffs: Tensor) -> Tensor:
        """Replace the tiles' DC terms by their DCT across the picture, in place."""
        coeffs[..., DC] = self.dc_spectrum(coeffs)
        return coeffs

    def dc_spectrum(self, coeffs: Tensor) -> Tensor:
        """(batch, rows, columns, 3), the DCT of the tiles' DC terms."""
        dc = coeffs[..., DC].permute(0, 3, 1, 2) * self._dc_scale
        return (self._dc_down @ dc @ self._dc_across.T).permute(0, 2, 3, 1)

    def unmix_dc_(self, coeffs: Tensor) -> Tensor:
        """The inverse of `mix_dc_`."""
        dc = self._dc_down.T @ coeffs[..., DC].permute(0, 3, 1, 2) @ self._dc_across
        coeffs[..., DC] = (dc / self._dc_scale).permute(0, 2, 3, 1)
        return coeffs


tiling = lru_cache(maxsize=16)(Tiling)
"""The transform for a picture size, cached."""
