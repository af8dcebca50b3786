"""The classes of the quadtrees, with their probabilities, as a checkpoint stores them.

A tile's luma has one tree, and its two chroma planes share another. A node is a whole tile, a
16x16 block or an 8x8 one, and its symbol is a class: first those of leaves, then those of split
nodes. A leaf's class is a table of its variances. A split tile's is a table of its low band, and
every split node's class is the context in which its four children are coded.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from vitmimo.codec.core.splits import LOW_BAND, all_splits
from vitmimo.codec.core.waveform import TILE, Trees

PLANES = {"luma": slice(0, 1), "chroma": slice(1, 3)}
SIDES = {"tile": TILE, "low": LOW_BAND, "half": TILE // 2, "quarter": TILE // 4}
"""The kinds of table: of a whole tile, a split tile's low band, a 16x16 block, an 8x8 block."""
_CODED_ELSEWHERE = {"tile": 1, "low": 1, "half": LOW_BAND // 2, "quarter": 1}
"""The side of each kind's lowest corner, which belongs to the DC terms or to the low band."""
DEPTHS = 3


def block_energies(planes: Tensor) -> dict[str, Tensor]:
    """For (tiles, planes, 32, 32) DCTs, the squared coefficients of each kind of block, as
    (tiles x blocks, planes x side x side). Blocks go row by row, quadrant by quadrant."""
    tiles, count = planes.shape[:2]
    low, halves, quarters = all_splits(planes.flatten(0, 1))
    blocks = {
        "tile": planes,
        "low": low,
        "half": halves.view(tiles, count, 16, 2, 16, 2).permute(0, 3, 5, 1, 2, 4),
        "quarter": quarters.view(tiles, count, 8, 2, 2, 8, 2, 2).permute(0, 4, 7, 3, 6, 1, 2, 5),
    }
    energies = {}
    for kind, side in SIDES.items():
        energy, corner = (
            blocks[kind].reshape(-1, count, side, side).square(),
            _CODED_ELSEWHERE[kind],
        )
        energy[..., :corner, :corner] = 0
        energies[kind] = energy.flatten(1)
    return energies


@dataclass(frozen=True)
class Tree:
    """The symbols of every tile's nodes: (tiles,), (tiles, 4) and (tiles, 4, 4).

    Those under a leaf mean nothing.
    """

    tiles: np.ndarray
    halves: np.ndarray
    quarters: np.ndarray


@dataclass(frozen=True)
class Book:
    """The classes of one kind of tree, fitted to one price of a bit.

    tables: for each kind, (classes, planes, side, side) variance indices. frequencies: for each
    depth, (contexts, symbols) integers that sum to a power of 2. activity: of each tile's symbol;
    the sum of its left and upper neighbours' is a tile's context.
    """

    tables: dict[str, np.ndarray]
    frequencies: list[np.ndarray]
    activity: np.ndarray

    @property
    def tile_leaves(self) -> int:
        return len(self.tables["tile"])

    @property
    def half_leaves(self) -> int:
        return len(self.tables["half"])

    @cached_property
    def bits(self) -> list[np.ndarray]:
        """For each depth, what each symbol costs in each context."""
        return [np.log2(f.sum(1, keepdims=True) / f).astype(np.float32) for f in self.frequencies]

    @cached_property
    def bounds(self) -> list[list[list[int]]]:
        """For each depth and context, where each symbol's share starts, and the last one ends."""
        return [np.pad(f.cumsum(1), ((0, 0), (1, 0))).tolist() for f in self.frequencies]

    @cached_property
    def histograms(self) -> dict[str, np.ndarray]:
        """For each kind, (classes, 256): how many coefficients have each variance index."""
        found = {}
        for kind, table in self.tables.items():
            corner = _CODED_ELSEWHERE[kind]
            whole, elsewhere = (
                np.stack([np.bincount(row.ravel(), minlength=256) for row in part])
                for part in (table, table[..., :corner, :corner])
            )
            found[kind] = (whole - elsewhere).astype(np.float32)
        return found

    def context(self, activities: list[int], cols: int) -> int:
        """The next tile's, given those of the tiles before it. An edge repeats the other one."""
        count = len(activities)
        if not count:
            return 0
        left = activities[-1] if count % cols else activities[-cols]
        return left + (activities[-cols] if count >= cols else left)

    def splits(self, tree: Tree) -> np.ndarray:
        """(tiles, 5) bool: whether each tile is split, and then each of its quadrants."""
        is_split = (tree.tiles >= self.tile_leaves)[:, None]
        return np.hstack([is_split, is_split & (tree.halves >= self.half_leaves)])

    def leaves(self, tree: Tree) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each kind of table: which rows of `block_energies` use one, and their classes."""
        marks = self.splits(tree)
        users = {
            "tile": (~marks[:, 0], tree.tiles),
            "low": (marks[:, 0], tree.tiles - self.tile_leaves),
            "half": (marks[:, :1] & ~marks[:, 1:], tree.halves),
            "quarter": (marks[:, 1:].repeat(4, 1), tree.quarters),
        }
        rows = {kind: np.flatnonzero(uses) for kind, (uses, _) in users.items()}
        return {
            kind: (rows[kind], symbols.take(rows[kind])) for kind, (_, symbols) in users.items()
        }

    def variance_indices(self, tree: Tree) -> np.ndarray:
        """(tiles, planes, 32, 32), in the places that `Splits` gives the coefficients."""
        marks, tables = self.splits(tree), self.tables
        indices = tables["tile"].take(tree.tiles, 0, mode="clip")
        split, count = np.flatnonzero(marks[:, 0]), indices.shape[1]
        halves = tables["half"].take(tree.halves[split], 0, mode="clip")
        quarters = tables["quarter"][tree.quarters[split]].reshape(-1, 4, 2, 2, count, 8, 8)
        quarters = quarters.transpose(0, 1, 4, 5, 2, 6, 3).reshape(halves.shape)
        halves = np.where(marks[split, 1:, None, None, None], quarters, halves)
        interleaved = halves.reshape(-1, 2, 2, count, 16, 16).transpose(0, 3, 4, 1, 5, 2)
        indices[split] = interleaved.reshape(-1, count, TILE, TILE)
        indices[split, :, :LOW_BAND, :LOW_BAND] = tables["low"][
            tree.tiles[split] - self.tile_leaves
        ]
        return indices


class BookShelf(nn.Module):
    """Every book of one kind of tree. Each buffer's first axis is the book."""

    def __init__(self, planes: slice, classes: tuple[int, ...], trees: Trees) -> None:
        super().__init__()
        self.planes = planes
        tile, low, half, split_half, quarter = classes
        for (kind, side), count in zip(SIDES.items(), (tile, low, half, quarter), strict=True):
            shape = (trees.books, count, planes.stop - planes.start, side, side)
            self.register_buffer(f"{kind}_tables", torch.zeros(shape, dtype=torch.uint8))
        contexts, symbols = (
            (2 * trees.activities - 1, low, split_half),
            (tile + low, half + split_half, quarter),
        )
        for depth in range(DEPTHS):
            counts = np.ones((trees.books, contexts[depth], symbols[depth]))
            even = to_frequencies(counts, trees.probability_bits)
            self.register_buffer(f"frequencies{depth}", torch.from_numpy(even).short())
        self.register_buffer("activity", torch.zeros(trees.books, symbols[0], dtype=torch.uint8))

    def books(self) -> list[Book]:
        """Copies on the host."""
        held = {name: buffer.cpu().numpy().copy() for name, buffer in self.named_buffers()}
        return [
            Book(
                {kind: held[f"{kind}_tables"][index] for kind in SIDES},
                [held[f"frequencies{depth}"][index].astype(int) for depth in range(DEPTHS)],
                activity,
            )
            for index, activity in enumerate(held["activity"])
        ]

    def store(self, index: int, book: Book) -> None:
        arrays = {f"{kind}_tables": table for kind, table in book.tables.items()}
        arrays |= {f"frequencies{depth}": each for depth, each in enumerate(book.frequencies)}
        for name, array in (arrays | {"activity": book.activity}).items():
            self.get_buffer(name)[index] = torch.from_numpy(array)


def to_frequencies(counts: np.ndarray, bits: int) -> np.ndarray:
    """Integers of 1 or more, about in proportion along the last axis, which sum to 2^bits."""
    shares = counts.cumsum(-1) / counts.sum(-1, keepdims=True)
    return 1 + np.diff(np.rint(shares * (2**bits - counts.shape[-1])), prepend=0).astype(int)
