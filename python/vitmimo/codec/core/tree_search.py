"""Choosing each tile's splits and classes, at the least cost in error and priced side bits."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vitmimo.codec.core.books import PLANES, SIDES, Book, Tree, block_energies
from vitmimo.codec.core.prices import Prices
from vitmimo.codec.core.transform import COEFFS
from vitmimo.codec.core.waveform import ABSENT, TILE, Waveform

SAMPLE_TILES = 96
"""The prices are settled on about this many tiles."""
TILES_AT_ONCE = 256
"""Their blocks' energies then stay in the cache, and memory does not grow with the picture."""
CHEAPEST_BOOK_DB, BOOK_STEP_DB = -36.0, 6.0
"""The prices of a bit, as squared error, that the books are fitted to. They span the links of the
manual on photographs. Only the transmitter and the fit use them."""
_FEW_BITS = 1e-9
"""The least price of a bit, which keeps the costs of a blank picture apart in float32."""


@dataclass(frozen=True)
class Forest:
    """A picture's trees, and the index and the classes of their book.

    The luma's comes first. A picture with no detail in its chroma has no second.
    """

    index: int
    books: Sequence[Book]
    trees: Sequence[Tree]

    def variance_indices(self) -> np.ndarray:
        """(tiles, 3072)."""
        planes = [b.variance_indices(t) for b, t in zip(self.books, self.trees, strict=True)]
        if len(planes) == 1:
            planes += [np.full_like(planes[0], ABSENT - 1)] * 2
        return np.concatenate(planes, 1).reshape(-1, COEFFS)

    def splits(self) -> np.ndarray:
        """(tiles, 3, 5), as `Splits` takes them."""
        marks = [b.splits(t) for b, t in zip(self.books, self.trees, strict=True)]
        luma, chroma, *_ = *marks, np.zeros_like(marks[0])
        return np.stack([luma, chroma, chroma], 1)


class Blocks:
    """All the blocks into which a picture's (tiles, 3072) coefficients could split."""

    def __init__(self, tiles: Tensor) -> None:
        self.tiles = tiles
        self._kept: dict[str, list[dict[str, Tensor]]] = {}

    def sample(self) -> "Blocks":
        """Those of evenly spaced tiles."""
        if len(self.tiles) <= SAMPLE_TILES:
            return self
        return Blocks(self.tiles[torch.linspace(0, len(self.tiles) - 1, SAMPLE_TILES).long()])

    def energies(self, name: str) -> Iterable[dict[str, Tensor]]:
        """`block_energies` of the luma or the chroma, some tiles at a time. A picture that is its
        own sample keeps them for its second search."""
        planes = self.tiles.view(-1, 3, TILE, TILE)[:, PLANES[name]]
        found = map(block_energies, planes.split(TILES_AT_ONCE))
        if len(planes) <= SAMPLE_TILES and name not in self._kept:
            self._kept[name] = list(found)
        return self._kept.get(name, found)


def settle_prices(
    shelf: Sequence[Sequence[Book]],
    blocks: Blocks,
    noise: np.ndarray,
    bit_power: float,
    waveform: Waveform,
) -> Prices:
    """The prices for a picture: first as if each coefficient's variance were its energy,
    then for the classes that those prices choose."""
    tiles, sample = blocks.tiles, blocks.sample()
    # Every seventh coefficient is enough, and 7 shares no factor with a tile's side.
    energy = sample.tiles.numpy().ravel()[1::7] ** 2
    counts = np.bincount(waveform.variance_index(energy), minlength=256)
    prices = Prices.of(counts * tiles.numel() / len(energy), noise, bit_power, waveform)
    forest = search(shelf, sample, count := len(sample.tiles), np.empty(0, int), prices)
    used = [
        book.histograms[kind][classes].sum(0, float)
        for book, tree in zip(forest.books, forest.trees, strict=True)
        for kind, (_, classes) in book.leaves(tree).items()
    ]
    return Prices.of(np.sum(used, 0) * len(tiles) / count, noise, bit_power, waveform)


def search(
    shelf: Sequence[Sequence[Book]], blocks: Blocks, cols: int, partial: np.ndarray, prices: Prices
) -> Forest:
    """The best trees for a picture, from the book nearest to the price of a bit.

    shelf: each book, for luma and for chroma. partial: the tiles that may not be split.
    """
    steps = (10 * math.log10(prices.bit) - CHEAPEST_BOOK_DB) / BOOK_STEP_DB
    index = min(max(round(steps), 0), len(shelf) - 1)
    trees = [
        _best_tree(book, blocks.energies(name), cols, partial, prices)
        for book, name in zip(shelf[index], PLANES, strict=False)
    ]
    return Forest(index, shelf[index], trees)


def _best_tree(
    book: Book,
    stretches: Iterable[dict[str, Tensor]],
    cols: int,
    partial: np.ndarray,
    prices: Prices,
) -> Tree:
    """Each node's cost for every symbol from the bottom up; then the symbols from the top down.

    That is exact within a tile. A tile's effect on its neighbours' context is left out.
    """
    terms = {
        kind: (
            torch.from_numpy(book.histograms[kind] @ prices.offset),
            torch.from_numpy(prices.slope.take(table.reshape(len(table), -1))),
        )
        for kind, table in book.tables.items()
    }
    bits = [max(prices.bit, _FEW_BITS) * each for each in book.bits]

    def children(costs: Tensor, depth: int) -> Tensor:
        """(4 nodes, symbols) costs to (nodes, contexts): of the best four children."""
        best = (costs[:, None] + torch.from_numpy(bits[depth])).amin(2)
        return best.view(-1, 4, best.shape[1]).sum(1)

    parts = []
    for energies in stretches:
        leaf = {k: torch.addmm(terms[k][0], energies[k], terms[k][1].T) for k in SIDES}
        halves = torch.cat([leaf["half"], children(leaf["quarter"], 2)], 1)
        whole = torch.cat([leaf["tile"], leaf["low"] + children(halves, 1)], 1)
        parts.append(
            (whole, halves.view(len(whole), 4, -1), leaf["quarter"].view(len(whole), 4, 4, -1))
        )
    costs = [torch.cat(depth).numpy() for depth in zip(*parts, strict=True)]
    costs[0][partial, book.tile_leaves :] = np.inf

    activities: list[int] = []
    tiles = np.empty(len(costs[0]), np.int64)
    for tile, cost in enumerate(costs[0]):
        tiles[tile] = symbol = (cost + bits[0][book.context(activities, cols)]).argmin()
        activities.append(book.activity.item(symbol))

    def cheapest(depth: int, contexts: np.ndarray) -> np.ndarray:
        """The children's symbols. A leaf has a context under 0, and no children."""
        symbols, is_split = np.zeros((*contexts.shape, 4), np.int64), contexts >= 0
        symbols[is_split] = (costs[depth][is_split] + bits[depth][contexts[is_split], None]).argmin(
            2
        )
        return symbols

    second = cheapest(1, tiles - book.tile_leaves)
    return Tree(tiles, second, cheapest(2, second - book.half_leaves))
