"""JSCC Encoder block."""

import math
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gnuradio.vitmimo.base import LOG, POLL_SECONDS, Block, running_blocks
from vitmimo import settings
from vitmimo.codec.checkpoint import CodecName
from vitmimo.codec.threads import sharing_threads
from vitmimo.errors import InputError
from vitmimo.link.feedback import Soundings
from vitmimo.link.header import Frame
from vitmimo.link.messages import Lost, Picture
from vitmimo.link.records import record, sent_record
from vitmimo.link.transmit import Encoder
from vitmimo.mimo.plan import Report
from vitmimo.mimo.precoder import load_precoder
from vitmimo.schemes import ModelName, load_models

SOUNDING_INTERVAL_S = 0.25
CLOSING_SOUNDINGS, CLOSING_GAP_S = 3, 0.05
"""The last soundings give a run's final count. They are spaced so that one fade cannot hide all."""

Ratios = float | str | Sequence[float | str]


class JsccEncoder(Block):
    """Pictures in, symbols out. In closed loop it sounds first, and plans on a report.

    ratio, model, backoff_db: with lists, each picture goes out once for every combination.
    max_report_age: above 0, the block is on the air. Its frames then belong to a run, which
    soundings open and close, and all but live video wait while the receiver is behind.
    sounding_interval: on the air, the most seconds between two soundings, in either loop.
    log: gets a record of each frame. airtime: gives that record's `airtime_s`.

    The setters take effect from the next picture. A bad value is logged, and the old one stays.
    """

    def __init__(
        self,
        antennas: str = "2x2",
        ratio: Ratios = 1 / 12,
        loop: str = "closed",
        snr_db: float = 10.0,
        model: ModelName | Sequence[ModelName] = "default",
        codec: CodecName = "",
        phy: str = "flat",
        report_timeout: float = 1.0,
        max_report_age: float = 0.0,
        backoff_db: Sequence[float] = (0.0,),
        device: str = "cpu",
        log: Callable[[dict[str, Any]], None] = lambda _: None,
        qam: int = 0,
        plan_for: str = "rayleigh",
        effort: int = 0,
        precoder: str | type = "svd",
        sounding_interval: float = SOUNDING_INTERVAL_S,
        airtime: Callable[[Frame], float | None] = lambda _: None,
    ) -> None:
        super().__init__("JSCC Encoder")
        self._antennas, self._grid = settings.parse_antennas(antennas), settings.subcarriers_of(phy)
        self._backoffs_db, self._codec, self._device = backoff_db, codec, device
        self._effort = effort
        self._fixed: dict[str, Any] = {
            "qam": settings.parse_qam(qam),
            "fading": settings.one_of("the channel to plan for", plan_for, settings.FADINGS),
            "precoder": load_precoder(precoder),
        }
        self._take_ratio(ratio)
        self._take_snr_db(snr_db)
        self._take_loop(loop)
        self._take_model(model)
        self._timeout, self._on_air = report_timeout, max_report_age > 0
        self._log, self._airtime, self._interval = log, airtime, sounding_interval
        # A simulation is run 0, so that the same seed gives the same samples.
        self._run = 1 + secrets.randbelow(2**32 - 1) if self._on_air else 0
        self._soundings, self._number = Soundings(max_report_age), 0
        self._began: float | None = None
        self._sounded_at, self._was_answered, self._has_waited = -math.inf, True, False
        self.accept("in", self._encode, Picture, Lost)
        self.accept("report", self._keep, Report)
        if self._on_air:
            self.every(SOUNDING_INTERVAL_S / 4, self._sound_if_due)

    def set_ratio(self, ratio: Ratios) -> None:
        self.guard(self._take_ratio, ratio)

    def set_snr_db(self, snr_db: float) -> None:
        self.guard(self._take_snr_db, snr_db)

    def set_loop(self, loop: str) -> None:
        self.guard(self._take_loop, loop)

    def set_model(self, model: ModelName | Sequence[ModelName]) -> None:
        self.guard(self._take_model, model)

    def _take_ratio(self, ratio: Ratios) -> None:
        listed = [ratio] if isinstance(ratio, str) or not isinstance(ratio, Sequence) else ratio
        self.ratios = list(map(settings.parse_ratio, listed))

    def _take_snr_db(self, snr_db: float) -> None:
        self._snr_db = settings.parse_snr(snr_db)

    def _take_loop(self, loop: str) -> None:
        self._closed = settings.one_of("the loop", loop, settings.LOOPS) == "closed"

    def _take_model(self, model: ModelName | Sequence[ModelName]) -> None:
        self.models = load_models(model, self._codec, self._device, self._effort)

    def _encoders(self) -> list[Encoder]:
        fixed: dict[str, Any] = self._fixed | {"run": self._run}
        return [
            Encoder(model, self._antennas, ratio, self._snr_db, self._grid, backoff, **fixed)
            for ratio in self.ratios
            for backoff in self._backoffs_db
            for model in self.models
        ]

    def is_busy(self) -> bool:
        """Never: while it waits for a report, the encoder asks whether the other blocks are."""
        return False

    def _keep(self, report: Report) -> None:
        self._encoders()[0].check(report)
        self._soundings.answer(report)

    def _encode(self, picture: Picture | Lost) -> None:
        if isinstance(picture, Lost):
            self._log_unsent(picture)
            self.publish(picture)
            return
        for encoder in self._encoders():
            taken = picture.captured or time.monotonic()
            if self._on_air and picture.captured is None:
                self._wait_for_the_receiver()
            if not self.takes_input:
                return
            try:
                self._send(picture, encoder, taken)
            except (InputError, MemoryError) as error:
                lost = Lost(str(error) or "out of memory", picture.name)
                self.fail(f"{picture.name or 'a picture'}: {lost.reason}")
                self._log_unsent(lost)

    def _log_unsent(self, lost: Lost) -> None:
        self._log(record(replace(lost, run=self._run)) | {"time": time.time()})

    def _send(self, picture: Picture, encoder: Encoder, taken: float) -> None:
        report = self._report() if self._closed else None
        if self._on_air:
            self._sound_if_due()
        age = self._soundings.age(time.monotonic())
        with sharing_threads(picture.pixels.shape):
            (encoded,) = encoder.encode([picture], self._number, [report])
        frame = replace(encoded.frame, live=self._on_air and picture.captured is not None)
        airtime_s = self._airtime(frame)
        self.publish(replace(encoded, frame=frame))
        self._number += 1
        times = {"time": time.time(), "airtime_s": airtime_s, "delay_s": time.monotonic() - taken}
        self._log(sent_record(picture, frame, encoder, report, age) | times)

    def _wait_for_the_receiver(self) -> None:
        self.drain("report")
        while self.takes_input and self._soundings.receiver_is_behind(time.monotonic()):
            if not self._has_waited:
                LOG.warning("%s: the receiver is behind; sending at its pace", self.title)
            self._has_waited = True
            if not self.subscribers("out"):
                return
            time.sleep(2 * POLL_SECONDS)
            self._sound_if_due()
            self.drain("report")

    def _sound(self) -> None:
        self.wait_for_room()
        now = self._sounded_at = time.monotonic()
        self._began = self._began or now
        age_ms = min(round(1000 * (now - self._began)), 2**32 - 1) if self._on_air else 0
        number = self._soundings.sound(self._number, now)
        last = self._soundings.latest if self._on_air else None
        self.publish(self._encoders()[0].sounding(number, self._number, age_ms, last))

    def _sound_if_due(self) -> None:
        if time.monotonic() - self._sounded_at >= self._interval:
            self._sound()

    def _report(self) -> Report | None:
        """On the air, wait only when reports have just stopped or not yet begun."""
        self._sound()
        errors, waited, began = self.errors, 0.0, time.monotonic()
        limit = self._timeout if self._was_answered or not self._on_air else 0.0
        self.drain("report")
        while not (report := self._soundings.usable(time.monotonic())):
            if waited >= limit or self.errors > errors:
                break
            was_handed = self.was_handed.wait(POLL_SECONDS)
            self.was_handed.clear()
            if self._on_air:
                waited = time.monotonic() - began
                self._sound_if_due()
            # A simulation counts only idle time, so that a slow machine gives the same pictures.
            elif not was_handed and not any(block.is_busy() for block in running_blocks()):
                waited += POLL_SECONDS
            self.drain("report")
        if not report and (self._was_answered or not self._on_air):
            LOG.warning(
                "%s: no fresh CSI report at frame %d; going on in open loop",
                self.title,
                self._number,
            )
        self._was_answered = report is not None
        return report

    def finish(self) -> None:
        for _ in range(CLOSING_SOUNDINGS if self._on_air and self._number else 0):
            time.sleep(CLOSING_GAP_S)
            self._sound()
