"""What side information may cost. Both ends derive that from the plan's whole dB alone.

Values here are real symbols of unit nominal power; two of them make one complex symbol. One such
complex symbol carries one bit, so its SNR is the code's Eb/N0.
"""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from vitmimo.codec.core.summary import SUMMARY_BITS
from vitmimo.codec.core.waveform import Waveform
from vitmimo.coding import convolutional

_POWERS_OF_TEN = [10**k for k in range(120)]


def floor_db(numerator: int, denominator: int = 1) -> int:
    """floor(10 log10) of a ratio of 1 or more, exactly: the largest k with 10^k <= ratio^10."""
    return bisect_right(_POWERS_OF_TEN, numerator**10 // denominator**10) - 1


@dataclass(frozen=True)
class Field:
    """A stretch of side symbols."""

    reals: int = 0
    amplitude: float = 0.0

    @property
    def energy(self) -> float:
        return self.reals * self.amplitude**2


@dataclass(frozen=True)
class SideBudget:
    """The gain word rides the frame's best symbols, and one block of coded bits the next best.

    The block holds each tile's class in `class_bits`, or the summary of a frame that has `trees`.
    A thumbnail has no block: its class rides the gain word. trees: the most that they may take.
    """

    gain: Field
    block: Field = Field()
    class_bits: int = 0
    trees: Field | None = None

    @classmethod
    def for_plan(
        cls, noise_db: np.ndarray, tiles: int, waveform: Waveform, is_crop: bool = False
    ) -> "SideBudget":
        """noise_db: (n,) integers, the planned noise of the complex symbols, best first.

        is_crop: for training. The picture stands for part of a larger one, whose other parts
        would share the summary's cost, so it is left out.
        """
        if tiles < waveform.thumbnail_tiles:
            gain, word_snr_db = _gain_field(noise_db, waveform.thumbnail_gain_share_db, waveform)
            sets = zip(waveform.class_bits, waveform.thumbnail_snr_db, strict=False)
            return cls(gain, Field(), max((b for b, db in sets if word_snr_db >= db), default=0))
        gain, _ = _gain_field(noise_db, waveform.most_gain_share_db, waveform)
        if fields := _tree_fields(noise_db, tiles, waveform, is_crop):
            return cls(gain, fields[0], 0, fields[1])
        return cls(gain, *_class_field(noise_db, tiles, waveform))

    @property
    def reals(self) -> int:
        """Real symbols that the gain word and the block take."""
        return self.gain.reals + self.block.reals

    @property
    def energy(self) -> float:
        """Their summed power."""
        return self.gain.energy + self.block.energy

    def write_block(self, bits: np.ndarray) -> np.ndarray:
        """The block's real symbols."""
        if not self.block.reals:
            return np.empty(0, np.float32)
        return self.block.amplitude * convolutional.encode(bits).ravel()

    def read_block(self, soft: np.ndarray) -> np.ndarray | None:
        """The block's bits, or None if they were lost. soft: (reals,), value over variance."""
        return convolutional.decode(soft[self.gain.reals :].reshape(-1, 2))


def _amplitude(snr_db: int, noise_db: int, waveform: Waveform) -> float:
    return max(10 ** ((snr_db + noise_db) / 20), waveform.least_side_power**0.5)


def _gain_field(noise_db: np.ndarray, most_share_db: int, waveform: Waveform) -> tuple[Field, int]:
    """The gain word's field, and the SNR in dB that the whole word is sure of."""
    count, symbols = len(noise_db), len(waveform.gain_tones)
    worst_db = int(noise_db[symbols - 1])
    snr_db = min(floor_db(count) + most_share_db - worst_db, waveform.gain_snr_db)
    energy = max(10 ** ((snr_db + worst_db) / 10), waveform.least_gain_share * count)
    return Field(2 * symbols, (energy / symbols) ** 0.5), snr_db


def _class_field(noise_db: np.ndarray, tiles: int, waveform: Waveform) -> tuple[Field, int]:
    """The finest set of classes that gets its least Eb/N0 within its share: field and bits."""
    count, (least_db, wanted_db) = len(noise_db), waveform.class_snr_db
    for bits in filter(None, waveform.class_bits):
        symbols = convolutional.coded_pairs(bits * tiles)
        if waveform.class_bandwidth * symbols > count:
            continue
        worst_db = int(noise_db[len(waveform.gain_tones) + symbols - 1])
        snr_db = min(floor_db(count, symbols) + waveform.class_share_db - worst_db, wanted_db)
        if snr_db >= least_db:
            return Field(2 * symbols, _amplitude(snr_db, worst_db, waveform)), bits
    return Field(), 0


def _tree_fields(
    noise_db: np.ndarray, tiles: int, waveform: Waveform, is_crop: bool
) -> tuple[Field, Field] | None:
    """The summary's field and the most that the trees may take, if the frame can afford both."""
    if (trees := waveform.trees) is None:
        return None
    count, symbols = len(noise_db), convolutional.coded_pairs(SUMMARY_BITS)
    # With most of the trees on the best tenth of the symbols, the worst of those sets the power.
    worst_db = int(noise_db[count // 10])
    snr_db = min(max(trees.boost_db - worst_db, trees.snr_db[0]), trees.snr_db[-1])
    power_db = max(snr_db + worst_db, 0)
    most = count // trees.most_share
    # 10^(power_db / 10) <= 2^ceil(power_db / 3), so this many keep within the share of energy.
    most >>= -(-power_db // 3)
    if most < trees.least_bits_a_tile * tiles:
        return None
    room = Field(2 * most, _amplitude(snr_db, worst_db, waveform))
    if is_crop:
        return Field(), room
    snr_db += trees.summary_boost_db
    if floor_db(count, symbols) + trees.summary_share_db < max(snr_db + worst_db, 1):
        return None
    # Like the gain word, it takes a small share of a large frame even where it needs less.
    spare = (waveform.least_gain_share * count / symbols) ** 0.5
    return Field(2 * symbols, max(_amplitude(snr_db, worst_db, waveform), spare)), room
