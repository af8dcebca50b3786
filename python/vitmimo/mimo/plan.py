"""The plan: how many streams the transmitter sends, and the noise that it expects on each."""

import math
import struct
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from vitmimo.errors import InputError, check_array
from vitmimo.mimo.equalizer import hermitian, mmse
from vitmimo.settings import MAX_ANTENNAS, antenna_count, parse_qam, within

NOISE_RANGE_DB = (-60, 50)
TOP_RUNG, LARGEST_STEP_DB = 15, 4
TRIM_DB = 1 / 8
WIDEBAND_PULL = 0.1


@dataclass(frozen=True)
class Report:
    """Channel state: channel (subcarriers, rx, tx), and sigma^2 at one antenna.

    frame: the number of the sounding that it answers. clipped: the share of that sounding's
    samples at the converter's limit. backlog_s: the decoding that waits at the receiver.
    distortion: the variance of noise that enters with each input, before the channel. The noise
    power includes what that brings to an antenna.
    """

    channel: np.ndarray
    noise_power: float
    frame: int = 0
    clipped: float = 0.0
    backlog_s: float = 0.0
    distortion: float = 0.0

    def __post_init__(self) -> None:
        check_array("a report's channel", self.channel, np.complex64, (None, None, None))
        within("a report's noise power", self.noise_power, 0, 1e30)
        within("a report's backlog", self.backlog_s, 0, 1e9)
        within("a report's distortion", self.distortion, 0, 1e9)
        within("a report's subcarrier count", len(self.channel), 1, 4096)
        for count in self.channel.shape[1:]:
            antenna_count(count)

    def through(self, precoder: np.ndarray) -> "Report":
        """The state of the channel from a (subcarriers, tx, ports) precoder's ports."""
        distortion = self.distortion
        if distortion:
            distortion /= float(np.mean(np.abs(precoder) ** 2)) * precoder.shape[1]
        return Report(self.channel @ precoder, self.noise_power, distortion=distortion)

    def eigenmode_gains(self) -> np.ndarray:
        """s_i^2 as (subcarriers, min(rx, tx)), strongest mode first."""
        return np.linalg.svd(self.channel, compute_uv=False) ** 2

    def snr_db(self) -> float:
        """The SNR at one receive antenna, for unit power from every transmit antenna."""
        signal = float(np.mean(np.abs(self.channel) ** 2)) * self.channel.shape[2]
        return float(10 * np.log10(max(signal, 1e-30) / max(self.noise_power, 1e-30)))


@dataclass(frozen=True)
class Plan:
    """noise_db: (subcarriers, streams) int8, each a noise variance in dB.

    Neighbouring subcarriers share a value, and the values lie on a ladder of 16 even rungs, so
    that the header holds a plan exactly.
    coded_ports: the ports of the space-time code; 0 if each stream is sent as it is.
    qam: the order of the constellation that the cells are rounded to; 0 if they are analog.
    trim: (1, streams) int8, or None: eighths of a dB to take off. Only a bound on the flat PHY,
    with up to four streams, has it: the header has room there.
    """

    noise_db: np.ndarray
    coded_ports: int = 0
    qam: int = 0
    trim: np.ndarray | None = None

    def __post_init__(self) -> None:
        check_array("a plan's noise", self.noise_db, np.int8, (None, None))
        within("a plan's subcarrier count", len(self.noise_db), 1, 4096)
        antenna_count(self.streams)
        parse_qam(self.qam)
        if self.trim is not None:
            check_array("a plan's trim", self.trim, np.int8, self.noise_db.shape)
            if not _holds_trim(*self.trim.shape) or (self.trim >> 4).any():
                raise InputError("a plan's trim is 0 to 15, for up to four streams on the flat PHY")
        if self.coded_ports:
            least = max(self.streams, 2)
            within("a space-time code's port count", self.coded_ports, least, MAX_ANTENNAS)

    @classmethod
    def for_noise(
        cls, variance: np.ndarray, coded_ports: int = 0, as_bound: bool = False
    ) -> "Plan":
        """The plan nearest to (subcarriers, streams) noise variances.

        as_bound: for a digital code, the nearest that is nowhere under them.
        """
        group, first = _groups(*variance.shape)
        least_db, most_db = NOISE_RANGE_DB
        clipped = variance.astype(float).clip(10 ** (least_db / 10), 10 ** (most_db / 10))
        if as_bound:
            # What despreading makes of a group's cells: their mean, weighted by 1 / (1 + v).
            weight = 1 / (1 + clipped)
            exact = 10 * np.log10(
                np.add.reduceat(weight * clipped, first) / np.add.reduceat(weight, first)
            )
        else:
            # Averaged in dB, so that one null does not condemn its whole group.
            exact = np.add.reduceat(10 * np.log10(clipped), first) / np.bincount(group)[:, None]
        to_whole = np.ceil if as_bound else np.rint
        base = int(to_whole(exact.min()))
        needed = math.ceil((exact.max() - base) / TOP_RUNG)
        step = min(max(needed, 1 + (len(group) > 1)), LARGEST_STEP_DB)
        noise_db = base + step * to_whole((exact - base) / step).clip(0, TOP_RUNG)
        trim = None
        if as_bound and _holds_trim(*variance.shape):
            trim = ((noise_db - exact) // TRIM_DB).clip(0, TOP_RUNG).astype(np.int8)
        return cls(noise_db[group].astype(np.int8), coded_ports, trim=trim)

    @cached_property
    def packed(self) -> bytes:
        """The least noise; the coded ports and the ladder's step; a rung for each group and stream.

        All but the first take 4 bits.
        """
        noise_db = self.noise_db[_groups(*self.noise_db.shape)[1]].astype(int).ravel()
        base = int(noise_db.min())
        common = int(np.gcd.reduce(noise_db - base))
        step = max(step for step in range(1, 16) if not common % step)
        rungs = np.zeros(_slots(len(self.noise_db)), np.uint8)
        rungs[: len(noise_db)] = np.minimum((noise_db - base) // step, TOP_RUNG)
        if self.trim is not None:
            rungs[-self.streams :] = self.trim[0]
        ladder = struct.pack("bB", base, self.coded_ports << 4 | step)
        packed = ladder + (rungs[::2] << 4 | rungs[1::2]).tobytes()
        back = Plan.unpack(packed, len(self.noise_db), self.streams)
        if not np.array_equal(back.noise_db, self.noise_db):
            raise InputError("the header cannot hold this plan; make it with Plan.for_noise")
        return packed

    @classmethod
    def unpack(cls, packed: bytes, subcarriers: int, streams: int, coded: bool = True) -> "Plan":
        """The inverse of `packed`, which has `packed_size(subcarriers)` bytes.

        coded: false for frame format 1, which has no space-time code and a whole byte of step.
        """
        base, step = struct.unpack_from("bB", packed)
        ports, step = divmod(step, 16) if coded else (0, step)
        pairs = np.frombuffer(packed, np.uint8, offset=2).astype(int)
        rungs = np.stack([pairs >> 4, pairs & TOP_RUNG], axis=1).ravel()
        group, first = _groups(subcarriers, antenna_count(streams))
        noise_db = base + step * rungs[: len(first) * streams].reshape(-1, streams)[group]
        if base < NOISE_RANGE_DB[0] or noise_db.max() > NOISE_RANGE_DB[1] + LARGEST_STEP_DB:
            raise InputError("the plan's noise is out of range")
        trim = rungs[None, -streams:].astype(np.int8)
        has_trim = _holds_trim(subcarriers, streams) and trim.any()
        return cls(noise_db.astype(np.int8), ports, trim=trim if has_trim else None)

    @staticmethod
    def packed_size(subcarriers: int) -> int:
        return 2 + _slots(subcarriers) // 2

    @property
    def streams(self) -> int:
        return self.noise_db.shape[1]

    @property
    def ports(self) -> int:
        """The precoder's inputs, each of which has pilots of its own."""
        return self.coded_ports or self.streams

    @property
    def noise(self) -> np.ndarray:
        """(subcarriers, streams), as variances."""
        return 10 ** (
            (self.noise_db if self.trim is None else self.noise_db - TRIM_DB * self.trim) / 10
        )

    def heatmap(self, uses: int) -> np.ndarray:
        """The planned noise variance of each of a frame's (uses * streams,) symbols."""
        return per_symbol(self.noise.astype(np.float32), uses)


def _holds_trim(subcarriers: int, streams: int) -> bool:
    return subcarriers == 1 and 2 * streams <= _slots(subcarriers)


def _slots(subcarriers: int) -> int:
    return MAX_ANTENNAS if subcarriers == 1 else 4 * MAX_ANTENNAS


@lru_cache(maxsize=64)
def _groups(subcarriers: int, streams: int) -> tuple[np.ndarray, np.ndarray]:
    """Each subcarrier's group, and each group's first subcarrier."""
    count = min(_slots(subcarriers) // streams, subcarriers)
    group = np.arange(subcarriers) * count // subcarriers
    return group, group.searchsorted(np.arange(count))


def per_symbol(values: np.ndarray, uses: int) -> np.ndarray:
    """Repeat (subcarriers, streams) values over time: streams vary fastest, then subcarriers."""
    return np.tile(values, (-(-uses // len(values)), 1))[:uses].ravel()


def closed_loop(report: Report, as_bound: bool = False) -> tuple[Plan, np.ndarray]:
    """The plan and the (subcarriers, tx, streams) precoder V, for H = U Sigma V^H.

    The precoder gives the whole power of M to the min(rx, tx) streams. as_bound: see `for_noise`.
    """
    channel = report.channel.astype(np.complex128)
    subcarriers, rx, tx = channel.shape
    streams = min(rx, tx)
    modes = _smooth_modes(channel) if subcarriers > 1 else hermitian(np.linalg.svd(channel)[2])
    precoder = (tx / streams) ** 0.5 * modes[..., :streams]
    _, variance = mmse(channel @ precoder, report.noise_power)
    return Plan.for_noise(variance, as_bound=as_bound), precoder.astype(np.complex64)


def _smooth_modes(channel: np.ndarray) -> np.ndarray:
    """V for each subcarrier, changing slowly between them so that estimates can be smoothed.

    Where singular values are nearly equal, V is arbitrary, so a slight pull towards the whole
    band's V decides it.
    """
    gram = hermitian(channel) @ channel
    strengths, wideband = np.linalg.eigh(gram.mean(0))
    pull = WIDEBAND_PULL * strengths.mean() * np.linspace(0, 1, len(strengths))
    modes = np.linalg.eigh(gram + (wideband * pull) @ hermitian(wideband))[1][..., ::-1]
    return aligned(modes)


def aligned(modes: np.ndarray) -> np.ndarray:
    """(subcarriers, tx, streams), each column turned in place to the phase of its neighbour's."""
    steps = np.angle(np.sum(modes[1:] * modes[:-1].conj(), axis=1))
    modes[1:] *= np.exp(-1j * steps.cumsum(0))[:, None]
    return modes
