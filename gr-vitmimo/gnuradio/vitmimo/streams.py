"""Between bursts and streams, one for each antenna. A burst need not fit a GNU Radio buffer."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import pmt

from gnuradio import gr
from gnuradio.vitmimo.base import Block
from vitmimo.errors import InputError
from vitmimo.settings import antenna_count

LENGTH_TAG, MARK_TAG, TRUTH_TAG = "packet_len", "vitmimo_mark", "vitmimo_truth"
BUFFER_SAMPLES = 1 << 17
"""Each call of a Python block costs about as much as ten thousand samples."""
WORK_DONE = -1

Streams = Sequence[np.ndarray]


class StreamBlock(Block):
    """A block with stream ports, which sets all its output tags itself."""

    def __init__(
        self, title: str, outputs: Sequence[str], streams_in: int, streams_out: int
    ) -> None:
        super().__init__(title, outputs, streams_in, streams_out)
        self.streams_out = streams_out
        self.set_tag_propagation_policy(gr.TPP_DONT)
        for port in range(streams_out):
            self.set_min_output_buffer(port, BUFFER_SAMPLES)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def next_stretch(self, inputs: Streams, most: int) -> tuple[np.ndarray, dict[str, Any]]:
        """Consume (samples, antennas) up to the next tag on input 0. Also its first sample's tags."""
        count, start = min(most, *map(len, inputs)), self.nitems_read(0)
        tags = self.get_tags_in_range(0, start, start + count)
        count = min([count, *(tag.offset - start for tag in tags if tag.offset > start)])
        samples = np.stack([stream[:count] for stream in inputs], axis=1)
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

    def play(self, samples: np.ndarray, tags: dict[str, Any]) -> None:
        """Queue (samples, antennas)."""
        if samples.shape[1] != self.streams_out:
            raise InputError(
                f"the frame is for {samples.shape[1]} transmit antennas, "
                f"but this block has {self.streams_out}"
            )
        self._queue.append((samples, tags | {LENGTH_TAG: pmt.from_long(len(samples))}))

    def backlog(self, port: str) -> int:
        return super().backlog(port) + len(self._queue)

    def end(self) -> None:
        """The block ends in `general_work`, when it has played everything."""

    def general_work(self, inputs: Streams, outputs: Streams) -> int:
        if not self._queue:
            return WORK_DONE if self._finishing else 0
        samples, tags = self._queue[0]
        count = self.write(outputs, samples[: len(outputs[0])], tags)
        if count < len(samples):
            self._queue[0] = samples[count:], {}
        else:
            self._queue.popleft()
        return count


class StreamSink(StreamBlock):
    """Hands every stretch of its input to `take`, and calls `finish` when the streams end."""

    def __init__(self, title: str, antennas: int, outputs: Sequence[str] = ("out",)) -> None:
        super().__init__(title, outputs, antenna_count(antennas), 0)

    def take(self, samples: np.ndarray, tags: dict[str, Any]) -> None:
        """samples: (samples, antennas). tags: those on the first of them."""
        raise NotImplementedError

    def general_work(self, inputs: Streams, outputs: Streams) -> int:
        self.guard(self.take, *self.next_stretch(inputs, BUFFER_SAMPLES))
        return 0

    def stop(self) -> bool:
        self.guard(self.finish)
        return super().stop()
