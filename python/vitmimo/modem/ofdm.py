"""The OFDM burst and its modulator. docs/frame-format.md describes the burst."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft

from vitmimo.errors import InputError
from vitmimo.link.burst_layout import burst_layout, pilot_count
from vitmimo.link.header import Frame, Header
from vitmimo.link.messages import Burst
from vitmimo.mimo.estimation import subcarrier_positions
from vitmimo.mimo.scrambling import scrambler
from vitmimo.modem.header_code import encode_header
from vitmimo.settings import SUBCARRIERS

FFT, PREFIX, CARRIERS = 64, 16, SUBCARRIERS["ofdm"]
SYMBOL = FFT + PREFIX
POSITIONS = subcarrier_positions(CARRIERS)
RMS = 0.2
"""Of each antenna, on average; full scale is 1."""
PEAK = RMS * 10 ** (9.8 / 20)

SEGMENT = 16
SIGNS = np.array([-1, -1, -1, -1, -1, 1, 1, 1, -1, 1, -1, 1, 1, -1, 1, 1], np.float32)
"""Each preamble segment is the one before times the next sign. They sum to 0, so a tone or a DC
offset, which repeats with no change of sign, does not look like a preamble."""
PREAMBLE = SEGMENT * (len(SIGNS) + 1)

TRAINING_STEP = 4
CLIPPING_SHARE, CLIPPING_RANGE = 0.02, (1e-5, 1e-3)
"""The limiter's distortion stays under this share of the least planned noise, and in this range.
Gaussian samples at the nominal RMS meet 3e-6."""
BACKOFF_STEP = 10 ** (-0.25 / 20)


@dataclass(frozen=True)
class Head:
    """What opens a burst: a preamble for each of `signs`, then `rows` symbols of header.

    A sign of -1 inverts all the `SIGNS` of its preamble. key: of the training rows' phases.
    """

    signs: tuple[int, ...]
    rows: int
    key: int

    @property
    def preamble(self) -> int:
        return PREAMBLE * len(self.signs)

    @property
    def length(self) -> int:
        """In samples."""
        return self.preamble + self.rows * SYMBOL

    @property
    def uses(self) -> int:
        """The cells that data would have in that time."""
        return round(self.length / SYMBOL * CARRIERS)

    @cached_property
    def is_training(self) -> np.ndarray:
        return np.arange(self.rows) % TRAINING_STEP == 0

    @cached_property
    def training(self) -> np.ndarray:
        return scrambler(self.key, int(self.is_training.sum()) * CARRIERS).reshape(-1, CARRIERS)


SHORT = Head((1,), 25, 103)
LONG = Head((1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1), 169, 105)
"""The signs are Barker's code, whose correlation has one peak."""


def head_of(frame: Frame) -> Head:
    return LONG if frame.robust else SHORT


def padding(sample_rate: float) -> tuple[int, int]:
    """Zeros before and after a burst: amplifiers settle in the first, filters empty in the last."""
    return max(100, round(100e-6 * sample_rate)), max(400, round(200e-6 * sample_rate))


def airtime_s(frame: Frame, pilots: int, sample_rate: float) -> float:
    """How long all the frame's bursts take, with their padding. pilots: 0 for the default."""
    first = Header(frame, pilot_count(frame.uses, frame.plan, pilots, frame.robust))
    rows = sum(
        burst_layout(frame.uses, frame.plan, first.pilots, i).rows for i in range(first.bursts)
    )
    return (
        first.bursts * (sum(padding(sample_rate)) + head_of(frame).length) + SYMBOL * rows
    ) / sample_rate


def _delays(antennas: int) -> np.ndarray:
    """Each antenna's cyclic delay in preamble and header, so that they cannot cancel everywhere."""
    return (np.arange(antennas) - (antennas - 1) / 2) * (2 if antennas == 2 else 1)


@lru_cache(maxsize=8)
def _header_beam(antennas: int) -> np.ndarray:
    """(antennas, 1, CARRIERS), the phases of those delays."""
    turns = np.outer(_delays(antennas), POSITIONS) / FFT
    return np.exp(-2j * np.pi * turns)[:, None].astype(np.complex64)


@lru_cache(maxsize=16)
def _preamble(antennas: int, head: Head) -> np.ndarray:
    """(antennas, head.preamble), of unit power and within the occupied band."""
    tones = np.zeros(SEGMENT, complex)
    index = np.r_[-6:0, 1:7]
    tones[index] = np.exp(1j * np.pi * np.arange(12) ** 2 / 12)
    samples = np.outer([np.cumprod(np.r_[1, sign * SIGNS]) for sign in head.signs], fft.ifft(tones))
    frequency = fft.fftfreq(head.preamble)
    spectrum = fft.fft(samples.ravel()) * (np.abs(frequency) * FFT < POSITIONS[-1] + 0.5)
    delayed = fft.ifft(spectrum * np.exp(-2j * np.pi * np.outer(_delays(antennas), frequency)))
    return (delayed / np.sqrt(np.mean(np.abs(delayed) ** 2))).astype(np.complex64)


def modulate(burst: Burst, sample_rate: float) -> np.ndarray:
    """(samples, tx), padded, with no sample above `PEAK`."""
    rows, subcarriers, tx = burst.grid.shape
    if subcarriers != CARRIERS:
        raise InputError("the OFDM PHY got a flat frame: set the encoder's PHY to ofdm")
    head = head_of(burst.header.frame)
    header = np.empty((head.rows, CARRIERS), np.complex64)
    coded = encode_header(burst.header, header.size - head.training.size)
    header[head.is_training], header[~head.is_training] = head.training, coded.reshape(-1, CARRIERS)
    # A frame sent below full power has a smaller precoder, and its header follows.
    amplitude = float(np.linalg.norm(burst.precoder)) / (CARRIERS * tx) ** 0.5

    spectrum = np.zeros((tx, head.rows + rows, FFT), np.complex64)
    half = CARRIERS // 2
    parts = (header * (amplitude * _header_beam(tx)), burst.grid.transpose(2, 0, 1))
    for cells, place in zip(parts, np.split(spectrum, [head.rows], axis=1), strict=True):
        place[..., -half:], place[..., 1 : half + 1] = cells[..., :half], cells[..., half:]
    spectrum.view(np.float32)[:] *= np.float32(RMS / CARRIERS**0.5)
    symbols = fft.ifft(spectrum, norm="forward", overwrite_x=True)
    least_noise = 10 ** (int(burst.header.frame.plan.noise_db.min()) / 10)
    tolerated = min(max(CLIPPING_SHARE * least_noise, CLIPPING_RANGE[0]), CLIPPING_RANGE[1])
    _limit_peaks(symbols, head.rows, tolerated * (RMS * amplitude) ** 2)

    before, after = padding(sample_rate)
    start, length = before + head.preamble, SYMBOL * symbols.shape[1]
    samples = np.zeros((tx, start + length + after), np.complex64)
    samples[:, before:start] = RMS * amplitude * _preamble(tx, head)
    for antenna in range(tx):
        body = samples[antenna, start : start + length].reshape(-1, SYMBOL)
        body[:, :PREFIX], body[:, PREFIX:] = symbols[antenna, :, -PREFIX:], symbols[antenna]
    return samples.T


def _limit_peaks(symbols: np.ndarray, header_rows: int, tolerated: float) -> None:
    """Clip the magnitudes of (tx, rows, FFT) in place, to a mean square error of `tolerated`.

    A picture with a few huge coefficients can pile its power on one antenna or a few rows. Then
    pilots and data are first turned down together, which the receiver takes for a weaker channel.
    """
    samples, body = symbols.reshape(-1), symbols[:, header_rows:]
    over = np.flatnonzero(np.abs(samples) > np.float32(PEAK))
    peaks = np.abs(samples[over[over // FFT % symbols.shape[1] >= header_rows]])
    scale = 1.0
    while np.sum((peaks - PEAK / scale).clip(0) ** 2) > tolerated * body.size:
        scale *= BACKOFF_STEP
    if scale < 1:
        body *= np.float32(scale)
    samples[over] *= PEAK / np.maximum(np.abs(samples[over]), np.float32(PEAK))


def to_cells(samples: np.ndarray, cycles_per_sample: float) -> np.ndarray:
    """Whole symbols, (rx, rows * SYMBOL), to (rows, CARRIERS, rx), less a carrier offset.

    Each FFT takes a symbol's first 64 samples. A cell's power is in units of full scale.
    """
    rx, rows = len(samples), samples.shape[1] // SYMBOL
    turn = -2j * np.pi * cycles_per_sample
    within = (np.exp(turn * np.arange(FFT)) * CARRIERS**0.5 / FFT).astype(np.complex64)
    across = np.exp(turn * SYMBOL * np.arange(rows)).astype(np.complex64)
    windows = samples[:, : rows * SYMBOL].reshape(rx, rows, SYMBOL)[..., :FFT]
    spectrum = fft.fft(windows * (across[:, None] * within), overwrite_x=True)
    half = CARRIERS // 2
    cells = np.concatenate([spectrum[..., -half:], spectrum[..., 1 : half + 1]], axis=2)
    return cells.transpose(1, 2, 0)
