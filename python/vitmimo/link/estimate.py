"""The CSI Estimator's stage: a sounding becomes a report, and a data burst gets its channel."""

from dataclasses import replace

import numpy as np

from vitmimo.errors import InputError
from vitmimo.link.burst_layout import frame_rows
from vitmimo.link.faults import dead_receivers, dead_transmitters
from vitmimo.link.header import Frame
from vitmimo.link.messages import Estimated, Received
from vitmimo.mimo.equalizer import white_noise
from vitmimo.mimo.estimation import Estimate, estimate_channel, least_squares, pilot_blocks
from vitmimo.mimo.grid import planar
from vitmimo.mimo.own_estimator import load_estimator
from vitmimo.mimo.plan import Report
from vitmimo.mimo.tracking import follow_phase, steady_runs
from vitmimo.settings import CSI_MODES, one_of


class Estimator:
    """csi: `estimated`, or `perfect`: a simulation's own channel.

    method: `lmmse`, `ls`, or a user's `ChannelEstimator` class or its name.
    """

    def __init__(self, csi: str = "estimated", method: str | type = "lmmse") -> None:
        self._perfect = one_of("the CSI", csi, CSI_MODES) == "perfect"
        self._method = load_estimator(method)
        self._sounding_uses = 0
        self._sounded_faults: tuple[int, list[str]] = 0, []
        """The last sounding's run and dead transmitters, which precoded pilots cannot show."""

    def estimate(self, burst: Received) -> Report | Estimated | None:
        """None for a sounding that was cut short."""
        frame, layout = burst.header.frame, burst.header.layout
        overhead = burst.header_uses + layout.blocks * layout.pilots * frame.subcarriers
        if frame.is_sounding:
            self._sounding_uses = overhead
            if len(burst.grid) < layout.rows:
                return None
            found = self._from_pilots(burst, burst.grid[None, : layout.pilots], slice(0, 1))
            self._sounded_faults = frame.run, dead_transmitters(frame, found)
            noise_power = float(found.noise_power.mean())
            return Report(found.channel[0], noise_power, frame.number, burst.signal.clipped)
        overhead, self._sounding_uses = overhead + self._sounding_uses, 0
        if not burst.header.index:
            overhead += (frame.rows - frame_rows(frame.uses, frame.subcarriers)) * frame.subcarriers

        rx = burst.grid.shape[2]
        shape = (layout.segments, frame.subcarriers)
        data = planar((shape[0], layout.segment_rows, shape[1], rx))
        channel = np.zeros((*shape, rx, frame.plan.ports), np.complex64)
        noise, thermal = np.zeros((2, *shape), np.float32)
        whole, distortion = np.zeros(layout.segments, bool), 0.0
        signal = burst.signal
        for blocks, segments, rows in self._runs(burst):
            found = self._from_pilots(burst, rows[layout.pilot_rows()[: _count(blocks)]], blocks)
            data[segments] = rows[layout.segment_row_indices()[: _count(segments)]]
            at_blocks = found.channel
            channel[segments] = (
                (at_blocks[1:] + at_blocks[:-1]) / 2 if len(at_blocks) > 1 else at_blocks
            )
            # The estimate's error acts on every stream's data, like more noise.
            thermal[segments], distortion = found.noise_power, max(distortion, found.distortion)
            white = white_noise(found.noise_power, at_blocks, found.distortion)
            noise[segments] = white + found.error * frame.plan.ports
            whole[segments] = True
            signal = replace(signal, fault=signal.fault or self._fault(frame, found))
        kept = np.flatnonzero(whole).astype(np.int32)
        snr_db = -np.inf
        if len(kept):
            mean_noise = float(thermal[kept].mean())
            snr_db = Report(channel[kept[:64]].reshape(-1, *channel.shape[2:]), mean_noise).snr_db()
        if not whole.all():
            data, channel, noise = data[kept], channel[kept], noise[kept]
        measured = signal, snr_db, overhead, distortion
        return Estimated(data, channel, noise, kept, burst.header, *measured)

    def _fault(self, frame: Frame, found: Estimate) -> str | None:
        """On the flat PHY, which is only simulated, an antenna that is not heard is just a fade."""
        if frame.subcarriers == 1:
            return None
        run, sounded = self._sounded_faults
        faults = (
            sounded if frame.closed_loop and run == frame.run else dead_transmitters(frame, found)
        )
        return "; ".join([*faults, *dead_receivers(frame, found)]) or None

    def _runs(self, burst: Received) -> list[tuple[slice, slice, np.ndarray]]:
        """Each unbroken stretch of the burst: its pilot blocks, its segments and its rows."""
        layout = burst.header.layout
        if layout.blocks == 1:
            return [(slice(0, 1), slice(0, 1), burst.grid)] * (len(burst.grid) >= layout.rows)
        pilot_rows = layout.pilot_rows()
        pilot_rows = pilot_rows[pilot_rows[:, -1] < len(burst.grid)]
        raw = least_squares(burst.grid[pilot_rows], _pilots(burst)[: len(pilot_rows)])
        runs = []
        for first, last in steady_runs(raw):
            rows = burst.grid[pilot_rows[first, 0] : pilot_rows[last, -1] + 1]
            blocks = slice(first, last + 1)
            steadied = follow_phase(rows, pilot_rows[: _count(blocks)], raw[blocks])
            runs.append((blocks, slice(first, last), steadied))
        return runs

    def _from_pilots(self, burst: Received, received: np.ndarray, blocks: slice) -> Estimate:
        if not self._perfect:
            return estimate_channel(received, _pilots(burst)[blocks], self._method)
        if burst.truth is None:
            raise InputError("perfect CSI needs the flat PHY and the Rayleigh MIMO Channel's tags")
        truth = burst.truth
        return Estimate(truth.channel[None], 0.0, np.full(1, truth.noise_power), truth.distortion)


def _pilots(burst: Received) -> np.ndarray:
    frame, layout = burst.header.frame, burst.header.layout
    return pilot_blocks(layout.blocks, layout.pilots, frame.subcarriers, frame.plan.ports)


def _count(span: slice) -> int:
    return span.stop - span.start
