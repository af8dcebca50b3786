"""The waveform's specification: every number of the core on which the two ends must agree.

A checkpoint stores it whole, and a model's id covers it. So a changed number makes another model,
and never a wrong picture. docs/core.md has the equations in which these numbers stand.
"""

import json
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from vitmimo.errors import InputError
from vitmimo.settings import within

TILE = 32
"""The side of a tile, in pixels."""
ABSENT = 255
"""The variance index of a coefficient that is never sent."""


@dataclass(frozen=True)
class Trees:
    """How a frame describes its picture by quadtrees, and what that may cost."""

    books: int = 8
    """Sets of classes, each fitted to one price of a side bit."""
    luma_classes: tuple[int, ...] = (128, 32, 64, 4, 32)
    chroma_classes: tuple[int, ...] = (48, 8, 16, 2, 8)
    """The counts of classes of whole tiles, split tiles, 16x16 blocks, split ones, 8x8 blocks."""
    activities: int = 8
    """Steps of activity, by which a tile is its neighbours' context."""
    probability_bits: int = 13
    snr_db: tuple[int, ...] = (5, 12)
    """The least and the wanted Eb/N0 of the trees. Their code needs about 2 dB."""
    boost_db: int = 4
    """Between those two, a symbol of the trees has this much more than the mean power."""
    most_share: int = 3
    """The trees take at most one part in this many of the symbols, and of the energy."""
    least_bits_a_tile: int = 1
    """A frame that cannot afford this many has no trees."""
    summary_boost_db: int = 3
    """The summary's Eb/N0 over the trees': its short code needs more, and all depends on it."""
    summary_share_db: int = -10
    """A frame has trees only if the summary takes less than this of its energy, and symbols."""
    mean_step: float = 0.03
    """Of the picture's mean in each plane: 64 steps span all colours."""
    dc_top_db: float = 16.0
    dc_step_db: float = 4.0
    """The DC spectrum's scale, in 16 steps down from the top."""
    tilt_step_deg: float = 4.0
    """Of the luma axis, in 16 steps each way."""
    code_key: int = 1001
    """Seeds the graph of the trees' channel code."""

    def __post_init__(self) -> None:
        for counts in (self.luma_classes, self.chroma_classes):
            within("the count of kinds of class", len(counts), 5, 5)
            for count in counts:
                within("a count of classes", count, 1, 512)
        within("the count of books", self.books, 1, 8)
        within("the count of activities", self.activities, 1, 64)
        within("the bits of a probability", self.probability_bits, 11, 14)
        within("the trees' share", self.most_share, 2, 1000)
        within("the summary's share in dB", self.summary_share_db, -60, -8)


@dataclass(frozen=True)
class Waveform:
    """Variances are of coefficients of pictures in 0..1. Unless a field says where its value
    came from, it was chosen by the mean PSNR of held-out pictures."""

    tile: int
    mid_grey: float
    """The mean of the training photographs."""
    colour: tuple[tuple[int, ...], ...]
    """The directions in RGB of luma and the two chroma planes: a 3-point DCT."""
    lap: int
    """Pixels on each side of a tile's edge that the lapped transform mixes."""

    top_variance_db: float
    variance_step_db: float
    """Variance index i stands for top - i step: 8 bits span a white tile to below rounding."""
    class_bits: tuple[int, ...]
    """The sets of tile classes, by the bits that name a class; finest first."""
    fallback_bits: int
    """The set in which the decoder guesses classes that it did not receive."""
    thumbnail_tiles: int
    """A picture of fewer tiles takes one class for them all, from sets of its own."""
    mean_variance: tuple[float, ...]
    dc_variance: tuple[float, ...]
    dc_slope: float
    """The DC terms' prior for each plane, fitted to photographs: see `classes.dc_prior`."""

    base_share: int
    most_base: int
    """The base layer takes one real symbol in `base_share`, up to `most_base` for each tile."""
    power_floor: float
    """A coefficient at the water line still gets this share of the power at high SNR."""
    water_groups: int
    """Water-filling switches this many runs of neighbouring symbols on or off."""

    helix_pitch: float
    """The shortest turn, in standard deviations of the planned noise."""
    least_axis_share: float
    turn_growth: float
    """A helix's axis keeps this share of its power, and its turns lengthen by this power of the
    excess. That costs 0.1 to 0.2 dB on the planned channel, and keeps the fall under a dB for each
    dB of noise above the plan."""
    least_helix_snr: float
    displacement: float
    """A helix pays where 1 + SNR > least_helix_snr + displacement x the price of a symbol."""
    helix_share: int
    """At most one real symbol in this many is the axis of a helix."""
    helix_cost: float
    """About the power of a whole helix, over that of its axis."""

    gain_tones: tuple[int, ...]
    """Near gains get near words; these tones keep all other words far apart."""
    gain_steps: int
    unused_gain_steps: int
    """The words form a circle. The last go unused, so that its two ends are never confused."""
    least_gain_db: float
    gain_step_db: float
    gain_snr_db: int
    least_gain_share: float
    most_gain_share_db: int
    """The gain word gets `gain_snr_db`, within these shares of the frame's energy."""
    thumbnail_gain_share_db: int
    """The most for a thumbnail, whose word also carries its class."""
    turn_key: int
    """Seeds the quarter turns by which the gain word names a thumbnail's class."""
    thumbnail_snr_db: tuple[int, ...]
    """The SNR of the gain word that each set of `class_bits` needs for that."""

    class_snr_db: tuple[int, ...]
    """The least and the wanted Eb/N0 of tile classes. Their code needs 4 dB; the rest is margin."""
    class_share_db: int
    class_bandwidth: int
    """Tile classes take at most this share of the energy, and one symbol in this many."""
    least_side_power: float
    """A strong link can afford more margin: side symbols have at least this power."""
    trees: Trees | None

    def __post_init__(self) -> None:
        within("the side of a tile", self.tile, TILE, TILE)
        within("the lap", self.lap, 0, TILE // 2)
        within("the count of gain steps", self.gain_steps, self.unused_gain_steps + 1, 2**14)
        within("the count of gain tones", len(self.gain_tones), 1, 8)
        for bits in self.class_bits:
            within("a class's bits", bits, 0, 10)
        if not {0, self.fallback_bits} <= set(self.class_bits):
            raise InputError("the sets of classes must include 0 bits and the fallback's")
        for name in ("base_share", "water_groups", "helix_share", "helix_pitch", "gain_step_db"):
            within(f"the waveform's {name}", getattr(self, name), 1e-6, 1e6)

    @cached_property
    def variances(self) -> np.ndarray:
        """(256,) float32, what each variance index stands for."""
        decibels = self.top_variance_db - self.variance_step_db * np.arange(ABSENT + 1)
        return (10 ** (decibels / 10)).astype(np.float32)

    def variance_index(self, variance: np.ndarray) -> np.ndarray:
        """The nearest index that is not `ABSENT`, as uint8."""
        decibels = 10 * np.log10(np.maximum(variance, self.variances[-1]))
        steps = np.rint((self.top_variance_db - decibels) / self.variance_step_db)
        return steps.clip(0, ABSENT - 1).astype(np.uint8)

    def as_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))

    def changed(self, values: dict[str, Any]) -> "Waveform":
        """With some or all of the fields of `as_json` replaced."""
        return _changed(self, values)

    def fingerprint(self) -> bytes:
        """What a model's id hashes: the fields that differ from `FORMAT_1`. For that waveform
        it is empty, so its models keep the ids that stored recordings name."""
        first = FORMAT_1.as_json()
        changes = {name: v for name, v in self.as_json().items() if v != first[name]}
        return json.dumps(changes, sort_keys=True).encode() if changes else b""


def _changed(old: Any, values: Any) -> Any:
    """JSON values, in the types of those that they replace."""
    if isinstance(old, Waveform | Trees) and isinstance(values, dict):
        if unknown := values.keys() - {field.name for field in fields(old)}:
            raise InputError(f"the waveform has no {', '.join(sorted(unknown))}")
        return replace(old, **{name: _changed(getattr(old, name), v) for name, v in values.items()})
    if old is None or isinstance(old, Trees):
        if values is None or isinstance(values, dict):
            return None if values is None else _changed(Trees(), values)
    elif isinstance(old, tuple):
        if isinstance(values, list | tuple):
            return tuple(_changed(old[0], value) for value in values)
    elif isinstance(values, int | type(old)) and abs(values) < 1e9:
        return type(old)(values)
    raise InputError(f"the waveform cannot take {values!r} in place of {old!r}")


FORMAT_1 = Waveform(
    tile=32,
    mid_grey=0.47,
    colour=((1, 1, 1), (1, 0, -1), (1, -2, 1)),
    lap=0,
    top_variance_db=25.0,
    variance_step_db=0.375,
    class_bits=(7, 5, 3, 0),
    fallback_bits=3,
    thumbnail_tiles=4,
    mean_variance=(55.0, 5.0, 0.8),
    dc_variance=(8.0, 0.8, 0.13),
    dc_slope=2.4,
    base_share=32,
    most_base=24,
    power_floor=0.03,
    water_groups=256,
    helix_pitch=9.0,
    least_axis_share=0.44,
    turn_growth=0.5,
    least_helix_snr=9.0,
    displacement=2.2,
    helix_share=6,
    helix_cost=1.7,
    gain_tones=(5, 19, 35, 39, 50, 62, 68, 71),
    gain_steps=4096,
    unused_gain_steps=64,
    least_gain_db=-28.0,
    gain_step_db=0.0234375,
    gain_snr_db=25,
    least_gain_share=0.002,
    most_gain_share_db=-13,
    thumbnail_gain_share_db=-13,
    turn_key=1000,
    thumbnail_snr_db=(19, 16, 14),
    class_snr_db=(7, 14),
    class_share_db=-11,
    class_bandwidth=10,
    least_side_power=0.5,
    trees=None,
)
"""That of every format 1 checkpoint. Stored files depend on it, so it never changes."""

NEWEST = replace(
    FORMAT_1,
    lap=6,
    most_base=16,
    turn_growth=0.7,
    least_helix_snr=12.0,
    thumbnail_gain_share_db=-10,
    thumbnail_snr_db=(21, 19, 17),
    trees=Trees(),
)
"""What a run from scratch gets."""
