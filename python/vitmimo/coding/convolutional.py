"""A block of bits with a CRC-16, under a rate-1/2 convolutional code of constraint length 9."""

import numpy as np

from vitmimo._native import viterbi
from vitmimo.coding.crc import CRC_BITS, checked, with_crc

GENERATORS = (0o561, 0o753)
MEMORY = 8
_TAPS = np.array(GENERATORS)[:, None] >> np.arange(MEMORY + 1) & 1


def coded_pairs(bits: int) -> int:
    """Pairs of coded bits (QPSK symbols) that carry `bits` bits, with the CRC and the tail."""
    return bits + CRC_BITS + MEMORY


def encode(bits: np.ndarray) -> np.ndarray:
    """bits: (n,) of 0 and 1. Returns (coded_pairs(n), 2), +1 for a coded 0 and -1 for a 1."""
    message = with_crc(bits)
    coded = np.stack([np.convolve(message, row) & 1 for row in _TAPS], axis=1)
    return (1 - 2 * coded).astype(np.float32)


def decode(soft: np.ndarray) -> np.ndarray | None:
    """The bits, or None if the CRC fails. soft: (pairs, 2), received value over noise variance."""
    return checked(viterbi(soft, *GENERATORS, MEMORY)[:-MEMORY])
