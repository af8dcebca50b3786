"""Equalising bursts, and joining them into frames."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vitmimo.errors import InputError
from vitmimo.link.messages import Equalized, Estimated, Lost, Reception
from vitmimo.media.memory import check_memory
from vitmimo.mimo import qam, space_time
from vitmimo.mimo.equalizer import distortion_gain, mmse, stream_powers
from vitmimo.mimo.grid import apply_matrix, planar, planes
from vitmimo.mimo.spreading import despread

LEAST_SHARE = 0.1
"""A frame of which less arrived is lost. This also bounds what a false header can allocate."""
STRUCK_ROW = 1.8
"""An OFDM symbol with this many times the median power was struck by interference."""


def equalize_burst(burst: Estimated) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's estimate and noise variance, both (segments, rows, subcarriers, streams)."""
    plan, (_, rows, subcarriers, _) = burst.header.frame.plan, burst.data.shape
    excess = _interference(burst.data)
    if not plan.coded_ports:
        return _equalize(burst, burst.data, burst.channel, excess)
    channel = space_time.folded_channel(burst.channel, plan.streams)
    data = space_time.fold(burst.data, channel.shape[1], conjugate=True)
    # On the flat PHY the last step may be part padding, which must not count as silence.
    whole_steps = rows * subcarriers // (2 * channel.shape[1])
    excess = excess.reshape(len(data), -1, 2).mean(2)[:, :whole_steps]
    estimates, variances = (
        space_time.unfold(cells, rows, subcarriers)
        for cells in _equalize(burst, data, channel, excess)
    )
    return estimates, variances


def _interference(data: np.ndarray) -> np.ndarray:
    """(segments, rows): the power that each OFDM symbol has too much, where it was struck."""
    _, _, subcarriers, rx = data.shape
    if subcarriers == 1:
        return np.zeros(data.shape[:2], np.float32)
    parts = np.ascontiguousarray(planes(data)).view(np.float32)
    power = np.einsum("abrc,abrc->br", parts, parts) / (subcarriers * rx)
    typical = np.median(power)
    return np.where(power > STRUCK_ROW * typical, power - typical, np.float32(0))


def _equalize(
    burst: Estimated, data: np.ndarray, channel: np.ndarray, excess: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """MMSE at the streams' real powers, which are measured on the rows that `excess` covers."""
    rows, rx, noise_power = excess.shape[1], data.shape[3], burst.noise_power
    # A few segments measure the streams' powers well enough; take those least struck.
    some = np.argsort(excess.sum(1), kind="stable")[:4]
    cells = data[some, :rows].swapaxes(0, 1).reshape(rows, -1, rx)
    powers = stream_powers(cells, np.concatenate(channel[some]), float(noise_power.mean()))
    # The two symbols of a coded pair are of one stream.
    streams = burst.header.frame.plan.streams
    powers = np.resize(powers.reshape(-1, streams).mean(0), len(powers))

    weights, variance = mmse(channel, noise_power, powers)
    if burst.distortion:
        ports = space_time.port_channel(burst.channel, burst.header.frame.plan.coded_ports)
        variance += burst.distortion * distortion_gain(weights, ports)
    estimates = apply_matrix(weights, data)
    variances = planar(estimates.shape, np.float32)
    variances[:] = np.ascontiguousarray(variance.swapaxes(1, 2)).swapaxes(1, 2)[:, None]
    if excess.any():
        enhancement = np.sum(np.abs(weights) ** 2, axis=3)
        variances += excess[..., None, None] * enhancement[:, None]
    return estimates, variances


class Equalizer:
    """Joins bursts into frames. What never arrives is an erasure: 0, with infinite variance."""

    def __init__(self) -> None:
        self._seen: list[tuple[Estimated, np.ndarray, np.ndarray, np.ndarray]] = []
        self._refused: tuple[int, int] | None = None
        """The run and number of a frame too large for memory, whose further bursts are dropped."""

    def push(self, burst: Estimated) -> Iterator[Equalized | Lost]:
        """The frames that this burst ends: its own, or an earlier one that lost its last burst."""
        header, layout = burst.header, burst.header.layout
        if self._seen:
            last = self._seen[-1][0].header
            if (
                header.index <= last.index
                or replace(header, index=last.index).pack() != last.pack()
            ):
                yield from self.flush()
        if not self._seen:
            frame = header.frame
            if (frame.run, frame.number) == self._refused:
                return
            try:
                check_memory(frame.size, frame.uses, burst.data.shape[3])
            except InputError as error:
                self._refused = frame.run, frame.number
                yield Lost(str(error), frame=frame.number, signal=burst.signal, run=frame.run)
                return
        rows = (
            burst.segments[:, None] * layout.segment_rows + np.arange(layout.segment_rows)
        ).ravel()
        count = int(np.searchsorted(rows, layout.data_rows))
        shape = (-1, *header.frame.plan.noise_db.shape)
        cells = equalize_burst(burst) if count else np.empty((2, 0))
        estimates, variance = (array.reshape(shape)[:count] for array in cells)
        self._seen.append((burst, layout.first_row + rows[:count], estimates, variance))
        if header.index == header.bursts - 1:
            yield from self.flush()

    def flush(self) -> Iterator[Equalized | Lost]:
        """The unfinished frame, if there is one."""
        seen, self._seen = self._seen, []
        if not seen:
            return
        bursts = [burst for burst, *_ in seen]
        frame, signal = bursts[0].header.frame, bursts[0].signal
        signal = next((burst.signal for burst in bursts if burst.signal.fault), signal)
        total = frame.rows
        counts = [len(rows) for _, rows, *_ in seen]
        if sum(counts) < LEAST_SHARE * total:
            reason = f"only {sum(counts) / total:.0%} of the frame arrived"
            yield Lost(reason, frame=frame.number, signal=signal, run=frame.run)
            return
        cells = planar((total, *frame.plan.noise_db.shape))
        variance = np.full_like(cells, np.inf, np.float32)
        for _, rows, *arrived in seen:
            planes(cells)[:, rows], planes(variance)[:, rows] = map(planes, arrived)
        if frame.plan.qam:
            _, gain, distortion = qam.rounding(frame.plan)
            cells, variance = cells / gain, variance / gain**2 + distortion
        snr = np.average([10 ** (burst.snr_db / 10) for burst in bursts], weights=counts)
        overhead = sum(burst.overhead_uses for burst in bursts)
        reception = Reception(
            frame, signal, float(10 * np.log10(snr)), overhead, 1 - sum(counts) / total
        )
        yield Equalized(*despread(cells, variance, frame.plan, frame.uses), reception)
