"""A header as coded QPSK symbols."""

import numpy as np

from vitmimo.coding import convolutional
from vitmimo.link.header import Header
from vitmimo.mimo.scrambling import scrambler

HEADER_KEY = 101


def header_length(subcarriers: int) -> int:
    """Symbols in one copy of the coded header."""
    return convolutional.coded_pairs(8 * Header.packed_size(subcarriers))


def encode_header(header: Header, cells: int) -> np.ndarray:
    """(cells,) scrambled symbols of unit power: the coded header, repeated to fill them."""
    pairs = convolutional.encode(np.unpackbits(np.frombuffer(header.pack(), np.uint8)))
    symbols = np.ascontiguousarray(pairs).view(np.complex64).ravel() * np.float32(0.5**0.5)
    return np.resize(symbols, cells) * scrambler(HEADER_KEY, cells)


def decode_header(matched: np.ndarray, subcarriers: int) -> Header | None:
    """None if the CRC fails. matched: (cells,), each times its conjugate channel, over antennas."""
    length = header_length(subcarriers)
    copies = np.zeros(-(-len(matched) // length) * length, np.complex64)
    copies[: len(matched)] = matched * scrambler(HEADER_KEY, len(matched)).conj()
    soft = copies.reshape(-1, length).sum(0).view(np.float32)
    bits = convolutional.decode(soft.reshape(-1, 2) / max(np.abs(soft).max(), 1e-30))
    return None if bits is None else Header.unpack(np.packbits(bits).tobytes(), subcarriers)
