"""Flat Receiver block."""

from typing import Any

import numpy as np
import pmt

from gnuradio.vitmimo.pdu import from_dict
from gnuradio.vitmimo.streams import LENGTH_TAG, MARK_TAG, TRUTH_TAG, StreamSink
from vitmimo.link.messages import Lost
from vitmimo.mimo.plan import Report
from vitmimo.modem import flat


class FlatReceiver(StreamSink):
    """One stream for each receive antenna in, the bursts that their length tags mark out."""

    def __init__(self, antennas: int = 2) -> None:
        super().__init__("Flat Receiver", antennas)
        self._pieces: list[np.ndarray] = []
        self._tags: dict[str, Any] = {}
        self._missing = 0

    def take(self, samples: np.ndarray, tags: dict[str, Any]) -> None:
        if LENGTH_TAG in tags:
            self.finish()
            self._tags, self._missing = tags, max(pmt.to_long(tags[LENGTH_TAG]), 0)
        if not self._tags and not self.errors:
            self.fail(f"the samples have no `{LENGTH_TAG}` tags; the flat PHY needs them")
        if self._missing:
            self._pieces.append(samples[: self._missing])
            self._missing -= len(self._pieces[-1])
            if not self._missing:
                burst, self._pieces = np.concatenate(self._pieces), []
                mark, truth = self._tag(MARK_TAG, flat.Mark), self._tag(TRUTH_TAG, Report)
                self.publish(flat.demodulate(burst, mark, truth))

    def finish(self) -> None:
        if self._missing:
            self.publish(Lost(f"the burst ended {self._missing} samples early"))
        self._pieces, self._missing = [], 0

    def _tag(self, key: str, kind: type) -> Any:
        return from_dict(kind, self._tags[key]) if key in self._tags else None
