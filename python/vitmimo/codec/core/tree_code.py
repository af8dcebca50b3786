"""Trees as bits: each node's symbol, entropy-coded in its context, depth first."""

from collections.abc import Callable, Sequence

import numpy as np

from vitmimo.codec.core.books import Book, Tree
from vitmimo.coding import rans

Visit = Callable[[int, int, tuple[int, ...]], int]
"""From a node's depth, its context and its place in a `Tree`'s array, to its symbol."""


def walk(book: Book, tiles: int, cols: int, visit: Visit) -> None:
    """Visit the nodes in the order in which they are sent."""
    activity, activities = book.activity.tolist(), list[int]()
    tile_leaves, half_leaves = book.tile_leaves, book.half_leaves
    for tile in range(tiles):
        symbol = visit(0, book.context(activities, cols), (tile,))
        activities.append(activity[symbol])
        for half in range(4 * (symbol >= tile_leaves)):
            child = visit(1, symbol - tile_leaves, (tile, half))
            for quarter in range(4 * (child >= half_leaves)):
                visit(2, child - half_leaves, (tile, half, quarter))


def nodes(book: Book, tree: Tree, cols: int) -> list[tuple[int, int, int]]:
    """The depth, the context and the symbol of every node that is sent, in order."""
    symbols, found = (tree.tiles, tree.halves, tree.quarters), []

    def visit(depth: int, context: int, place: tuple[int, ...]) -> int:
        found.append((depth, context, symbols[depth].item(place)))
        return found[-1][2]

    walk(book, len(tree.tiles), cols, visit)
    return found


def write_trees(
    books: Sequence[Book], trees: Sequence[Tree], cols: int, precision: int
) -> np.ndarray:
    starts, frequencies = [], []
    for book, tree in zip(books, trees, strict=True):
        for depth, context, symbol in nodes(book, tree, cols):
            start, end = book.bounds[depth][context][symbol : symbol + 2]
            starts.append(start)
            frequencies.append(end - start)
    return rans.encode(starts, frequencies, precision)


def read_trees(
    books: Sequence[Book], bits: np.ndarray, tiles: int, cols: int, precision: int
) -> list[Tree]:
    """The inverse of `write_trees`."""
    decoder = rans.Decoder(bits, precision)

    def read(book: Book) -> Tree:
        symbols, bounds = (
            [np.zeros((tiles, *[4] * depth), np.int64) for depth in range(3)],
            book.bounds,
        )

        def visit(depth: int, context: int, place: tuple[int, ...]) -> int:
            symbols[depth][place] = symbol = decoder.read(bounds[depth][context])
            return symbol

        walk(book, tiles, cols, visit)
        return Tree(*symbols)

    return list(map(read, books))
