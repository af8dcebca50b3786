"""Side information: the frame's gain and the tiles' classes, and what they may cost.

Both ends derive the budget from the plan's integer noise levels alone. Values here are real
symbols of unit nominal power; two of them make one complex symbol.
"""

from dataclasses import dataclass

import numpy as np

from vitmimo.codec.classes import CLASS_BITS, THUMBNAIL_TILES
from vitmimo.coding import convolutional

GAIN_TONES = np.array([5, 19, 35, 39, 50, 62, 68, 71])
"""The gain word's symbol i is exp(2 pi j tone_i index / GAIN_STEPS). Near indices give near
words, so noise mostly causes small errors; these tones keep all other words far apart."""
GAIN_REALS = 2 * len(GAIN_TONES)
GAIN_STEPS = 4096
LEAST_GAIN_DB, GAIN_STEP_DB = -28.0, 0.0234375
GAIN_SNR_DB, GAIN_POWER_SHARES = 25.0, (0.002, 0.05)
GAIN_PRIOR_DB = 4.0

CLASS_SNR_DB = (7, 14)
"""The least and the wanted Eb/N0 for classes. The code needs about 4 dB; the rest is margin."""
CLASS_SHARE_DB = -11
"""Classes take at most this share of the frame's energy (8%)..."""
CLASS_BANDWIDTH = 10
"""...and at most one symbol in this many."""

# The words form a circle. The last ones go unused, so that its two ends are never confused.
_INDICES = np.arange(GAIN_STEPS - 64)
_GAINS_DB = LEAST_GAIN_DB + GAIN_STEP_DB * _INDICES
_GAINS = 10 ** (_GAINS_DB / 20)
_PHASES = 2 * np.pi / GAIN_STEPS * np.outer(_INDICES, GAIN_TONES)
_GAIN_WORDS = (np.sqrt(2) * np.exp(1j * _PHASES)).astype(np.complex64).view(np.float32)


@dataclass(frozen=True)
class SideBudget:
    """The gain word rides the frame's best real symbols, and the classes the next best."""

    tiles: int
    class_bits: int
    class_reals: int
    gain_amplitude: float
    class_amplitude: float

    @classmethod
    def for_plan(cls, levels_db: np.ndarray, tiles: int) -> "SideBudget":
        """levels_db: (n,) integers, the planned noise of the complex symbols, best first."""
        count = len(levels_db)
        wanted = 10 ** ((GAIN_SNR_DB + levels_db[len(GAIN_TONES) - 1]) / 10)
        gain_energy = count * np.clip(wanted / count, *GAIN_POWER_SHARES)
        gain_amplitude = float(np.sqrt(gain_energy / len(GAIN_TONES)))
        for bits in CLASS_BITS[:-1] if tiles >= THUMBNAIL_TILES else ():
            pairs = convolutional.coded_pairs(bits * tiles)
            if CLASS_BANDWIDTH * pairs > count:
                continue
            # Python's integers make this floor(10 log10(count / pairs)) exact on every machine.
            spare_db = len(str(count**10 // pairs**10)) - 1
            noise_db = int(levels_db[len(GAIN_TONES) + pairs - 1])
            snr_db = min(spare_db + CLASS_SHARE_DB - noise_db, CLASS_SNR_DB[1])
            if snr_db >= CLASS_SNR_DB[0]:
                # A strong link can afford more margin: half the mean power, at the least.
                amplitude = max(10 ** ((snr_db + noise_db) / 20), 0.5**0.5)
                return cls(tiles, bits, 2 * pairs, gain_amplitude, amplitude)
        return cls(tiles, 0, 0, gain_amplitude, 0.0)

    @property
    def reals(self) -> int:
        """Real symbols that the side information takes."""
        return GAIN_REALS + self.class_reals

    @property
    def energy(self) -> float:
        """Their summed power."""
        return GAIN_REALS * self.gain_amplitude**2 + self.class_reals * self.class_amplitude**2

    def encode(self, gain_limit: float, classes: np.ndarray) -> tuple[np.ndarray, float]:
        """The (reals,) side symbols, and the largest gain up to `gain_limit` that they can name."""
        index = max(int(np.searchsorted(_GAINS, gain_limit, side="right")) - 1, 0)
        words = [self.gain_amplitude * _GAIN_WORDS[index]]
        if self.class_bits:
            bits = (classes[:, None] >> np.arange(self.class_bits) & 1).astype(np.uint8)
            words.append(self.class_amplitude * convolutional.encode(bits.ravel()).ravel())
        return np.concatenate(words), min(_GAINS[index], gain_limit)

    def decode_classes(self, soft: np.ndarray) -> np.ndarray | None:
        """(tiles,) classes, or None if they were lost. soft: (reals,), value over variance."""
        if not self.class_bits:
            return np.zeros(self.tiles, np.int64)
        bits = convolutional.decode(soft[GAIN_REALS:].reshape(-1, 2))
        if bits is None:
            return None
        return bits.reshape(self.tiles, -1) @ (1 << np.arange(self.class_bits))

    def decode_gain(self, soft: np.ndarray, expected: float) -> float:
        """The gain's posterior mean in dB, as a factor. It tends to `expected` as noise grows."""
        surprise = (_GAINS_DB - 20 * np.log10(expected)) / GAIN_PRIOR_DB
        # A heavy-tailed prior, so that a clear word wins even for a very unusual picture.
        score = _GAIN_WORDS @ (self.gain_amplitude * soft[:GAIN_REALS]) - 3 * np.log1p(
            surprise**2 / 5
        )
        weight = np.exp(np.maximum(score - score.max(), -60))
        return float(10 ** (weight @ _GAINS_DB / weight.sum() / 20))
