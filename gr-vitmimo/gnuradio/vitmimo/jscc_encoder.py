"""JSCC Encoder block."""

import time

from gnuradio.vitmimo.base import LOG, POLL_SECONDS, Block, running_blocks
from vitmimo.codec.checkpoint import CodecName
from vitmimo.codec.model import Model, ModelName
from vitmimo.link.messages import Picture
from vitmimo.link.transmit import Encoder
from vitmimo.mimo.plan import Report
from vitmimo.settings import LOOPS, one_of, parse_antennas, parse_ratio, parse_snr, subcarriers_of


class JsccEncoder(Block):
    """Pictures in, symbols out. In closed loop it sounds first, and plans on the report."""

    def __init__(
        self,
        antennas: str = "2x2",
        ratio: float | str = 1 / 12,
        loop: str = "closed",
        snr_db: float = 10.0,
        model: ModelName = "default",
        codec: CodecName = "",
        phy: str = "flat",
        report_timeout: float = 1.0,
        max_report_age: float = 0.0,
        device: str = "cpu",
    ) -> None:
        super().__init__("JSCC Encoder")
        link = parse_antennas(antennas), parse_ratio(ratio), parse_snr(snr_db), subcarriers_of(phy)
        self._closed = one_of("the loop", loop, LOOPS) == "closed"
        self._encoder = Encoder(Model.load(model, codec, device), *link)
        self._timeout, self._number = float(report_timeout), 0
        self._report: Report | None = None
        self.accept("in", self._encode, Picture)
        self.accept("report", self._keep, Report)

    def _keep(self, report: Report) -> None:
        self._encoder.check(report)
        self._report = report

    def _encode(self, picture: Picture) -> None:
        number, self._number = self._number, self._number + 1
        report = self._sound(number) if self._closed else None
        self.publish(self._encoder.encode([picture], number, [report])[0])

    def _sound(self, number: int) -> Report | None:
        """Only idle time counts to the timeout, so a slow machine gives the same pictures."""
        self.publish(self._encoder.sounding(number))
        errors, idle = self.errors, 0.0
        while idle <= self._timeout and self.errors == errors:
            time.sleep(POLL_SECONDS)
            self.drain("report")
            if self._report and self._report.frame == number:
                return self._report
            if not any(b.is_busy() for b in running_blocks() if not isinstance(b, JsccEncoder)):
                idle += POLL_SECONDS
        LOG.warning("%s: no CSI report for frame %d; it goes in open loop", self.title, number)
        return None
