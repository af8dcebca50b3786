"""The rounds in which the books are fitted, each picture on links drawn anew."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vitmimo.codec.core.allocator import CPU, Allocator
from vitmimo.codec.core.books import Book
from vitmimo.codec.core.summary import Summary
from vitmimo.codec.core.transform import Tiling, tiling, to_planes
from vitmimo.codec.core.tree_fit import FIRST_BLOCKS, Census, first_book, planes_of
from vitmimo.codec.core.tree_search import Blocks, search, settle_prices
from vitmimo.codec.core.waveform import TILE

ROUNDS, REGROUPING_ROUNDS, LINKS_A_ROUND = 8, 4, 2
SYMBOLS_A_TILE = (28, 1500)
NOISE_DB, SECOND_STREAM_DB = (-26, 6), 12
"""The links: a log-uniform count of symbols, and two streams of which one is up to this much
worse. They cover the ratios, arrays and SNRs of the manual."""


def fit_books(allocator: Allocator, batches: Sequence[Tensor]) -> Sequence[Sequence[Book]]:
    """Books for those pictures that have enough tiles for trees. Fitted books are adapted."""
    waveform, shelf, rng = allocator.waveform, allocator.shelf, np.random.default_rng(0)
    pictures: list[tuple[Tensor, Tiling]] = []
    for batch in batches:
        height, width = (side // TILE * TILE for side in batch.shape[2:])
        if height * width >= waveform.thumbnail_tiles * TILE**2:
            grid = tiling(height, width, waveform.lap, CPU)
            coeffs = grid.analyse(to_planes(batch[..., :height, :width], waveform))
            pictures += [(Summary.of(each, grid, waveform)[1], grid) for each in coeffs]

    is_new = not shelf[0][0].tables["tile"].any()
    if is_new:
        # With thumbnails alone, their tiles must serve.
        grid = tiling(TILE, TILE, 0, CPU)
        some = [tiles[::3] for tiles, _ in pictures] or [
            grid.analyse(to_planes(batch[:FIRST_BLOCKS, :, :TILE, :TILE], waveform)).flatten(0, 2)
            for batch in batches
            if min(batch.shape[2:]) >= TILE
        ]
        kinds = zip(shelf[0], planes_of(torch.cat(some)), strict=True)
        shelf = [[first_book(like, planes, waveform) for like, planes in kinds]] * len(shelf)

    for round_ in range(ROUNDS * bool(pictures)):
        censuses = [list(map(Census, books)) for books in shelf]
        for tiles, grid in pictures * LINKS_A_ROUND:
            seating = allocator.seat(_heatmap(rng, grid.tiles), grid, is_crop=True)
            if room := seating.side.trees:
                blocks = Blocks(tiles)
                prices = settle_prices(shelf, blocks, seating.noise, room.amplitude**2, waveform)
                forest = search(shelf, blocks, grid.cols, grid.partial, prices)
                kinds_ = zip(censuses[forest.index], planes_of(tiles), forest.trees, strict=True)
                for census, planes, tree in kinds_:
                    census.add(planes, tree, grid.cols, prices.bit)
        regroup = is_new and round_ < REGROUPING_ROUNDS
        shelf = [[census.refitted(waveform, regroup) for census in each] for each in censuses]
    return shelf


def _heatmap(rng: np.random.Generator, tiles: int) -> np.ndarray:
    symbols = int(tiles * np.exp(rng.uniform(*np.log(SYMBOLS_A_TILE))))
    noise_db = rng.uniform(*NOISE_DB) + np.array([0, rng.uniform(0, SECOND_STREAM_DB)])
    return np.resize(10 ** (noise_db / 10), symbols)
