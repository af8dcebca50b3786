"""The transmitter's stages: encode, precode, frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from vitmimo.errors import InputError
from vitmimo.link.burst_layout import pilot_count
from vitmimo.link.header import Frame, Header
from vitmimo.link.messages import Burst, Encoded, Picture, Precoded
from vitmimo.link.robustness import robust_below_db
from vitmimo.media.memory import check_memory
from vitmimo.mimo import qam, space_time
from vitmimo.mimo.estimation import pilot_blocks
from vitmimo.mimo.grid import apply_matrix, planar, planes
from vitmimo.mimo.open_loop import plan_open_loop
from vitmimo.mimo.plan import Plan, Report
from vitmimo.mimo.precoder import Precoder, plan_closed_loop
from vitmimo.mimo.spreading import spread
from vitmimo.settings import Antennas, channel_uses

if TYPE_CHECKING:
    from vitmimo.codec.model import Model


def sounding_plan(subcarriers: int, tx: int) -> Plan:
    """A stream for each antenna."""
    return Plan(np.zeros((subcarriers, tx), np.int8))


@dataclass(frozen=True)
class Encoder:
    """snr_db, fading: the channel to plan for when there is no report.

    backoff_db: how far below full power pictures are sent. Soundings are always at full power.
    run: goes in every header, so that a receiver can tell this transmitter's run from another.
    qam: the order of the constellation to round the data to; 0 leaves it analog.
    precoder: a user's, in place of the SVD.
    """

    model: "Model"
    antennas: Antennas
    ratio: Fraction
    snr_db: float
    subcarriers: int = 1
    backoff_db: float = 0.0
    run: int = 0
    fading: str = "rayleigh"
    qam: int = 0
    precoder: Precoder | None = None

    def sounding(
        self, number: int, sent: int = 0, run_age_ms: int = 0, last: Report | None = None
    ) -> Encoded:
        """A frame of pilots alone, one stream from each antenna, for the receiver to report on.

        sent, run_age_ms: the count of frames that this run has sent so far, and its age.
        last: the latest report, however old; a weak link gets a robust sounding.
        """
        tx = self.antennas.tx
        plan = sounding_plan(self.subcarriers, tx)
        frame = Frame(number, plan, run=self.run, sent=sent, run_age_ms=run_age_ms)
        frame = replace(frame, robust=self._is_weak(last, is_fresh=False, backoff_db=0))
        unprecoded = np.tile(np.eye(tx, dtype=np.complex64), (self.subcarriers, 1, 1))
        return Encoded(np.empty((0, tx), np.complex64), frame, unprecoded)

    def check(self, report: Report) -> None:
        """Refuse a report on some other link."""
        subcarriers, rx, tx = report.channel.shape
        if (subcarriers, (tx, rx)) != (self.subcarriers, self.antennas):
            raise InputError(
                f"the CSI report is for {tx}x{rx} antennas and {subcarriers} subcarriers, but "
                f"the encoder is set to {self.antennas} and {self.subcarriers}"
            )

    def _is_weak(self, report: Report | None, is_fresh: bool, backoff_db: float) -> bool:
        """Whether a frame should be robust. The flat PHY sizes its header by the plan alone."""
        snr_db = (report.snr_db() if report else self.snr_db) - backoff_db
        is_known = is_fresh or self.fading == "awgn"
        return self.subcarriers > 1 and snr_db < robust_below_db(self.antennas, is_known)

    def _plan(self, report: Report | None) -> tuple[Plan, np.ndarray]:
        is_digital = self.model.is_digital
        share = 10 ** (-self.backoff_db / 10)
        if report:
            weaker = replace(report, noise_power=report.noise_power / share)
            plan, precoder = plan_closed_loop(weaker, self.precoder, is_digital)
        else:
            link = self.antennas, self.snr_db - self.backoff_db, self.ratio, self.subcarriers
            plan, precoder = plan_open_loop(
                *link, self.fading, self.model.adapts_streams, is_digital
            )
        return qam.plan_with_qam(plan, self.qam, is_digital), precoder * np.float32(share**0.5)

    def encode(
        self, pictures: Sequence[Picture], first_number: int, reports: Sequence[Report | None]
    ) -> list[Encoded]:
        """Pictures of one size, each planned on its report, or in open loop if it has none."""
        height, width, _ = pictures[0].pixels.shape
        uses = channel_uses((height, width), self.ratio)
        try:
            check_memory((height, width), uses, max(self.antennas))
        except InputError as error:
            raise InputError(f"{pictures[0].name or 'the picture'}: {error}") from None
        plans = [self._plan(report) for report in reports]
        heatmaps = np.stack([plan.heatmap(uses) for plan, _ in plans])
        symbols = self.model.encode([picture.pixels for picture in pictures], heatmaps)
        encoded = []
        for index, (plan, precoder) in enumerate(plans):
            identities = pictures[index].identity, self.model.identity
            number, closed = first_number + index, reports[index] is not None
            frame = Frame(number, plan, uses, height, width, *identities, closed, self.run)
            frame = replace(frame, robust=self._is_weak(reports[index], closed, self.backoff_db))
            encoded.append(Encoded(symbols[index].reshape(uses, -1), frame, precoder))
        return encoded


def precode(encoded: Encoded) -> Precoded:
    """Spread the symbols, lay them on the grid, apply any QAM and space-time code, send VX."""
    plan = encoded.frame.plan
    grid = spread(encoded.symbols, plan)
    if plan.qam:
        grid = qam.quantise(grid, plan)
    if plan.coded_ports:
        grid = space_time.encode(grid, plan.coded_ports)
    return Precoded(apply_matrix(encoded.precoder, grid), encoded.frame, encoded.precoder)


def frame_bursts(precoded: Precoded, pilots: int = 0) -> Iterator[Burst]:
    """Cut a frame into bursts with precoded pilots. pilots: a block's length; 0 for the default."""
    frame, precoder = precoded.frame, precoded.precoder
    subcarriers, tx, ports = precoder.shape
    pilots = pilot_count(frame.uses, frame.plan, pilots, frame.robust)
    for index in range(Header(frame, pilots).bursts):
        header = Header(frame, pilots, index)
        layout = header.layout
        grid = planar((layout.rows, subcarriers, tx))
        known = pilot_blocks(layout.blocks, pilots, subcarriers, ports)
        grid[layout.pilot_rows().ravel()] = apply_matrix(
            precoder, known.reshape(-1, subcarriers, ports)
        )
        data = precoded.grid[layout.first_row :][: layout.data_rows]
        planes(grid)[:, layout.segment_row_indices().ravel()[: len(data)]] = planes(data)
        yield Burst(grid, header, precoder)
