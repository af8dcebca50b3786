"""The host's part of the core: from a picture, or from received side information, to a `Scheme`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from vitmimo.codec.core.allocation import Allocation, Prior, Seating
from vitmimo.codec.core.books import Book
from vitmimo.codec.core.classes import ClassSets, dc_prior, mark_missing_
from vitmimo.codec.core.gain_word import gain_word
from vitmimo.codec.core.side import Field
from vitmimo.codec.core.summary import LENGTHS, Summary
from vitmimo.codec.core.transform import Tiling
from vitmimo.codec.core.tree_code import read_trees, write_trees
from vitmimo.codec.core.tree_search import Blocks, Forest, search, settle_prices
from vitmimo.codec.core.waveform import Waveform
from vitmimo.coding import accumulate

CPU = torch.device("cpu")
_TRIES = 6
"""Trees that are too long are chosen again at a dearer bit, this many times."""


@dataclass(frozen=True)
class Description:
    """What a frame says of its picture, beside the analog symbols and the gain.

    classes: (tiles,), from the set of `class_bits`; a frame with a `forest` ignores them.
    """

    classes: np.ndarray
    class_bits: int
    summary: Summary | None = None
    forest: Forest | None = None


@dataclass(frozen=True)
class Scheme:
    """How one frame is coded. side: the real symbols of its coded bits, with their slots."""

    seating: Seating
    description: Description
    prior: Prior
    allocation: Allocation
    side: Sequence[tuple[np.ndarray, np.ndarray]] = ()

    @property
    def label(self) -> int:
        """What the gain word carries: a thumbnail's class, or 0."""
        return 0 if self.seating.side.block.reals else int(self.description.classes[0])


@dataclass(frozen=True)
class Allocator:
    """sets: the tile classes of a `photo` and of a `thumbnail`. shelf: each book's two kinds."""

    waveform: Waveform
    sets: dict[str, ClassSets]
    shelf: Sequence[Sequence[Book]]

    def seat(self, planned: np.ndarray, grid: Tiling, is_crop: bool = False) -> Seating:
        """grid: on the CPU. is_crop: see `SideBudget.for_plan`."""
        kind = "thumbnail" if grid.tiles < self.waveform.thumbnail_tiles else "photo"
        return Seating(planned, grid, self.sets[kind], self.waveform, is_crop)

    def describe(self, coeffs: Tensor, seating: Seating) -> Scheme:
        """The transmitter's scheme for one picture's (rows, columns, 3072) coefficients."""
        side, grid = seating.side, seating.grid
        block_slots = seating.side_slots[side.gain.reals :]
        classes = seating.sets.classify(coeffs, side.class_bits, seating.noise, grid)
        if not side.trees:
            bits = (classes[:, None] >> np.arange(side.class_bits) & 1).astype(np.uint8).ravel()
            scheme = self._scheme(seating, Description(classes, side.class_bits))
            return replace(scheme, side=[(block_slots, side.write_block(bits))])

        summary, tiles = Summary.of(coeffs, grid, self.waveform)
        forest, bits = self._fitting_forest(tiles, seating, side.trees, 1 + summary.has_chroma)
        summary = replace(summary, book=forest.index if forest else 0, length=_length_code(bits))
        coded = [(block_slots, side.write_block(summary.to_bits()))]
        if forest and (trees := self.waveform.trees):
            padded = np.pad(bits, (0, LENGTHS[summary.length] - len(bits)))
            symbols = side.trees.amplitude * accumulate.encode(padded, trees.code_key).ravel()
            coded.append((seating.tree_slots(_tree_field(summary, seating)), symbols))
        return replace(self._scheme(seating, Description(classes, 0, summary, forest)), side=coded)

    def read(
        self, reals: np.ndarray, noise: np.ndarray, seating: Seating
    ) -> tuple[Scheme, float, bool]:
        """The receiver's scheme for one frame's real symbols and their variances; the frame's
        gain; and whether the side information was lost, so that only the base layer is read."""
        side, word = seating.side, gain_word(self.waveform, CPU)
        soft = reals[seating.side_slots] / noise[seating.side_slots]
        word_soft = torch.from_numpy(side.gain.amplitude * soft[None, : side.gain.reals]).float()
        typical, labels = torch.tensor([seating.typical_gain]), 1
        summary, description = None, None
        classes = np.zeros(seating.grid.tiles, np.int64)
        if not side.block.reals:
            labels = 2**side.class_bits
            label = word.read_label(word_soft, typical, labels) if side.class_bits else 0
            description = None if label is None else Description(classes + label, side.class_bits)
        elif (bits := side.read_block(soft)) is not None:
            if side.trees:
                summary = Summary.from_bits(bits)
                description = self._read_trees(summary, reals, noise, seating)
            else:
                classes = bits.reshape(len(classes), -1) @ (1 << np.arange(side.class_bits))
                description = Description(classes, side.class_bits)

        if description:
            scheme = self._scheme(seating, description)
            expected = torch.tensor([scheme.allocation.expected_gain])
            return (
                scheme,
                float(word.read(word_soft, expected, torch.tensor([[scheme.label]]))),
                False,
            )
        gain = float(word.read(word_soft, typical, torch.arange(labels)[None]))
        classes = seating.guess_classes(reals, noise, gain)
        description = Description(classes, self.waveform.fallback_bits, summary)
        prior = self._prior(seating, description)
        return Scheme(seating, description, prior, seating.allocate_base(prior, gain)), gain, True

    def _fitting_forest(
        self, tiles: Tensor, seating: Seating, room: Field, kinds: int
    ) -> tuple[Forest | None, np.ndarray]:
        """The best trees that fit their room, and their bits. If none do, the frame has none.

        kinds: 1 for the luma's tree alone, 2 for the chroma's too.
        """
        grid, trees = seating.grid, self.waveform.trees
        assert trees
        shelf = [books[:kinds] for books in self.shelf]
        blocks = Blocks(tiles)
        prices = settle_prices(shelf, blocks, seating.noise, room.amplitude**2, self.waveform)
        for _ in range(_TRIES):
            forest = search(shelf, blocks, grid.cols, grid.partial, prices)
            bits = write_trees(forest.books, forest.trees, grid.cols, trees.probability_bits)
            if _fits(int(LENGTHS[_length_code(bits)]), seating):
                return forest, bits
            prices = replace(prices, bit=3 * prices.bit)
        return None, np.empty(0, np.uint8)

    def _read_trees(
        self, summary: Summary, reals: np.ndarray, noise: np.ndarray, seating: Seating
    ) -> Description | None:
        grid, trees, field = seating.grid, self.waveform.trees, _tree_field(summary, seating)
        assert trees
        description = Description(np.zeros(grid.tiles, np.int64), 0, summary)
        if not summary.length:
            return description
        # One damaged summary in 2^15 passes its CRC.
        if summary.book >= len(self.shelf) or not _fits(int(LENGTHS[summary.length]), seating):
            return None
        slots = seating.tree_slots(field)
        ratios = 2 * field.amplitude * reals[slots] / noise[slots]
        if (bits := accumulate.decode(ratios.reshape(-1, 2), trees.code_key)) is None:
            return None
        books = self.shelf[summary.book][: 1 + summary.has_chroma]
        found = read_trees(books, bits, grid.tiles, grid.cols, trees.probability_bits)
        return replace(description, forest=Forest(summary.book, books, found))

    def _prior(self, seating: Seating, description: Description) -> Prior:
        grid, summary, forest = seating.grid, description.summary, description.forest
        indices = (
            mark_missing_(forest.variance_indices(), grid)
            if forest
            else seating.sets.variance_indices(description.class_bits, description.classes, grid)
        )
        if summary:
            return Prior(indices, summary.dc_prior(grid, self.waveform))
        return Prior(indices, dc_prior(grid.rows, grid.cols, self.waveform))

    def _scheme(self, seating: Seating, description: Description) -> Scheme:
        prior, trees = self._prior(seating, description), _tree_field(description.summary, seating)
        return Scheme(seating, description, prior, seating.allocate(prior, trees))


def _length_code(bits: np.ndarray) -> int:
    return int(LENGTHS.searchsorted(len(bits)))


def _fits(bits: int, seating: Seating) -> bool:
    """Whether trees of this length keep within their share, and leave the base layer whole."""
    assert seating.side.trees
    beyond_base = len(seating.slots) - len(seating.base)
    return 2 * accumulate.coded_pairs(bits) <= min(seating.side.trees.reals, beyond_base)


def _tree_field(summary: Summary | None, seating: Seating) -> Field:
    if not (summary and summary.length and seating.side.trees):
        return Field()
    pairs = accumulate.coded_pairs(int(LENGTHS[summary.length]))
    return Field(2 * pairs, seating.side.trees.amplitude)
