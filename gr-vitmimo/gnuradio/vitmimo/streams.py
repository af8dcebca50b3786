"""Between bursts and streams, one for each antenna. A burst need not fit a GNU Radio buffer."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import gnuradio.gr as gr
import numpy as np
import pmt

from gnuradio.vitmimo.base import Block
from gnuradio.vitmimo.tags import LENGTH_TAG
from vitmimo.errors import InputError
from vitmimo.settings import antenna_count

MARK_TAG, TRUTH_TAG = "vitmimo_mark", "vitmimo_truth"
TX_TIME_TAG, RX_TIME_TAG, RX_RATE_TAG = "tx_time", "rx_time", "rx_rate"
GAP_TAG = "vitmimo_gap"
"""Samples are missing from a recording before this one. Unlike `rx_time`, it means no radio."""
BUFFER_SAMPLES = 1 << 18
"""A call gets half a buffer: enough for a whole OFDM burst, so that no radio is left waiting."""
LARGEST_BUFFER_SAMPLES = 1 << 24
"""128 MB for each antenna."""
WORK_DONE = -1

Streams = Sequence[np.ndarray]


def time_tag(seconds: float) -> Any:
    """UHD's form of a time: whole seconds and their fraction."""
    return pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(seconds % 1))


def connect_antennas(graph: Any, source: Any, sink: Any, antennas: int) -> None:
    """Connect each antenna's stream."""
    for antenna in range(antennas):
        graph.connect((source, antenna), (sink, antenna))


def size_buffers(source: Any, antennas: int, samples: float) -> None:
    """Give each output room for so many samples, up to `LARGEST_BUFFER_SAMPLES`."""
    for antenna in range(antennas):
        source.set_min_output_buffer(antenna, min(round(samples), LARGEST_BUFFER_SAMPLES))


class StreamBlock(Block):
    """A block with stream ports, which sets all its output tags itself."""

    def __init__(
        self, title: str, outputs: Sequence[str], streams_in: int, streams_out: int
    ) -> None:
        super().__init__(title, outputs, streams_in, streams_out)
        self.streams_out = streams_out
        self.set_tag_propagation_policy(gr.TPP_DONT)
        size_buffers(self, streams_out, BUFFER_SAMPLES)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def next_stretch(self, inputs: Streams, most: int) -> tuple[np.ndarray, dict[str, Any]]:
        """Consume (samples, antennas) up to the next tag on input 0. Also its tags."""
        count, start = min(most, *map(len, inputs)), self.nitems_read(0)
        tags = self.get_tags_in_range(0, start, start + count)
        count = min([count, *(tag.offset - start for tag in tags if tag.offset > start)])
        samples = np.stack([stream[:count] for stream in inputs]).T
        self.consume_each(count)
        return samples, {str(tag.key): tag.value for tag in tags if tag.offset == start}

    def write(self, outputs: Streams, samples: np.ndarray, tags: dict[str, Any]) -> int:
        """Put (samples, antennas) on the outputs, with the tags on the first. Returns the count."""
        for port, stream in enumerate(outputs):
            stream[: len(samples)] = samples[:, port]
            for key, value in tags.items():
                self.add_item_tag(port, self.nitems_written(port), pmt.intern(key), value)
        return len(samples)


class BurstSource(StreamBlock):
    """Plays queued bursts, each with a length tag."""

    def __init__(self, title: str, antennas: int) -> None:
        super().__init__(title, (), 0, antenna_count(antennas))
        self._queue: deque[tuple[np.ndarray, dict[str, Any]]] = deque()
        self.accept_raw("async_msgs", self._on_radio_event)

    def late(self) -> None:
        """The radio discarded a burst whose time had passed."""

    def _on_radio_event(self, message: Any) -> None:
        if "time_error" in str(message):
            self.late()

    def play(self, samples: np.ndarray, tags: dict[str, Any]) -> None:
        """Queue (samples, antennas)."""
        if samples.shape[1] != self.streams_out:
            raise InputError(
                f"the frame is for {samples.shape[1]} transmit antennas, "
                f"but this block has {self.streams_out}"
            )
        self._queue.append((samples, tags | {LENGTH_TAG: pmt.from_long(len(samples))}))

    def stamp(self, samples: np.ndarray) -> dict[str, Any]:
        """More tags for a burst, made at the moment when it starts to leave."""
        return {}

    def backlog(self, port: str) -> int:
        return super().backlog(port) + len(self._queue)

    def end(self) -> None:
        """The block ends in `general_work`, when it has played everything."""

    def general_work(self, inputs: Streams, outputs: Streams) -> int:
        if not self._queue:
            return WORK_DONE if self._finishing else 0
        samples, tags = self._queue[0]
        count = self.write(outputs, samples[: len(outputs[0])], tags and tags | self.stamp(samples))
        if count < len(samples):
            self._queue[0] = samples[count:], {}
        else:
            self._queue.popleft()
            self.made_room()
        return count


class StreamSink(StreamBlock):
    """Hands every stretch of its input to `take`, and calls `finish` when the streams end."""

    def __init__(self, title: str, antennas: int, outputs: Sequence[str] = ("out",)) -> None:
        super().__init__(title, outputs, antenna_count(antennas), 0)
        self._stopping = False

    def take(self, samples: np.ndarray, tags: dict[str, Any]) -> None:
        """samples: (samples, antennas). tags: those on the first of them."""
        raise NotImplementedError

    def general_work(self, inputs: Streams, outputs: Streams) -> int:
        if self._finishing:
            return WORK_DONE
        self.guard(self.take, *self.next_stretch(inputs, BUFFER_SAMPLES))
        return 0

    def stop(self) -> bool:
        self._stopping = True
        self.guard(self.finish)
        self._stopping = False
        return super().stop()


class BurstSink(StreamSink):
    """Gathers the bursts that length tags mark out."""

    def __init__(self, title: str, antennas: int, outputs: Sequence[str] = ("out",)) -> None:
        super().__init__(title, antennas, outputs)
        self._pieces: list[np.ndarray] = []
        self._tags: dict[str, Any] = {}
        self._missing, self._in_gap = 0, False

    def take_burst(self, samples: np.ndarray, tags: dict[str, Any]) -> None:
        """A whole burst, (samples, antennas), with the tags of its first sample."""
        raise NotImplementedError

    def take(self, samples: np.ndarray, tags: dict[str, Any]) -> None:
        if LENGTH_TAG in tags:
            self.finish()
            self._tags, self._missing = tags, max(pmt.to_long(tags[LENGTH_TAG]), 0)
        inside, outside = samples[: self._missing], len(samples) > self._missing
        if outside and not self._in_gap:
            self.fail(f"tag gap: samples outside any `{LENGTH_TAG}` burst were dropped")
        self._in_gap = outside
        if len(inside):
            self._pieces.append(inside)
            self._missing -= len(inside)
            if not self._missing:
                burst, self._pieces = np.concatenate(self._pieces), []
                self.take_burst(burst, self._tags)

    def finish(self) -> None:
        if self._missing and not self._stopping:
            self.fail(f"a burst ended {self._missing} samples before its length tag said")
        self._pieces, self._missing = [], 0


class StreamSource(StreamBlock):
    """Plays what `more` gives, in pieces of any size."""

    def __init__(self, title: str, antennas: int) -> None:
        super().__init__(title, (), 0, antenna_count(antennas))
        self._rest: tuple[np.ndarray, dict[str, Any]] | None = (np.empty((0, antennas)), {})

    def more(self) -> tuple[np.ndarray, dict[str, Any]] | None:
        """The next (samples, antennas) and their tags; None at the end."""
        raise NotImplementedError

    def _refill(self) -> None:
        self._rest = None
        self._rest = self.more()

    def general_work(self, inputs: Streams, outputs: Streams) -> int:
        if self._rest and not len(self._rest[0]):
            self.guard(self._refill)
        if self._rest is None:
            return WORK_DONE
        samples, tags = self._rest
        count = self.write(outputs, samples[: len(outputs[0])], tags)
        self._rest = samples[count:], {}
        return count
