"""A block of bits with a CRC-16, under a rate-1/2 convolutional code of constraint length 9."""

import binascii

import numpy as np

from vitmimo._native import viterbi

GENERATORS = (0o561, 0o753)
MEMORY = 8
CRC_BITS = 16


def coded_pairs(bits: int) -> int:
    """Pairs of coded bits (QPSK symbols) that carry `bits` bits, with the CRC and the tail."""
    return bits + CRC_BITS + MEMORY


def encode(bits: np.ndarray) -> np.ndarray:
    """bits: (n,) of 0 and 1. Returns (coded_pairs(n), 2), +1 for a coded 0 and -1 for a 1."""
    message = np.concatenate([bits, _crc(bits)])
    taps = np.array(GENERATORS)[:, None] >> np.arange(MEMORY + 1) & 1
    coded = np.stack([np.convolve(message, row) & 1 for row in taps], axis=1)
    return (1 - 2 * coded).astype(np.float32)


def decode(soft: np.ndarray) -> np.ndarray | None:
    """The bits, or None if the CRC fails. soft: (pairs, 2), received value over noise variance."""
    message = viterbi(soft, *GENERATORS, MEMORY)[:-MEMORY]
    bits, crc = message[:-CRC_BITS], message[-CRC_BITS:]
    return bits if np.array_equal(crc, _crc(bits)) else None


def _crc(bits: np.ndarray) -> np.ndarray:
    # The lowest bit is forced to 1: silence decodes to all zeros, which must never pass.
    crc = binascii.crc_hqx(np.packbits(bits).tobytes(), 0xFFFF) | 1
    return np.unpackbits(np.frombuffer(crc.to_bytes(2, "big"), np.uint8))
