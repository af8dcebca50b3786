"""JSCC Decoder block."""

import math
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from gnuradio.vitmimo.base import LOG, ThreadedBlock, has_frames_under_way, running_blocks
from gnuradio.vitmimo.known_models import KnownModels
from vitmimo.codec.checkpoint import CodecName
from vitmimo.codec.threads import TINY_PIXELS, sharing_threads
from vitmimo.link.decode import decode_known
from vitmimo.link.messages import Equalized, Lost, Picture
from vitmimo.radio.backlog import Backlog
from vitmimo.schemes import ModelName
from vitmimo.settings import within

WAKE_SECONDS, STALL_SECONDS = 0.02, 1.0


def _form(item: Equalized) -> tuple[object, ...]:
    """What the frames of one batch share."""
    frame = item.reception.frame
    return frame.model_id, frame.size, item.symbols.shape


class JsccDecoder(ThreadedBlock):
    """Symbols and their heatmap in, pictures out. Each frame names its model.

    A radio cannot wait, so its frames queue here; any other source is held back, and its tiny
    frames are decoded in batches.
    max_delay: the seconds that a frame may wait. With None, only live video has a limit.
    """

    def __init__(
        self,
        model: ModelName | Sequence[ModelName] = "default",
        codec: CodecName = "",
        device: str = "cpu",
        max_delay: float | None = None,
    ) -> None:
        super().__init__("JSCC Decoder")
        self.models = KnownModels(model, codec, device)
        self._queue = Backlog(max_delay and within("the longest delay", max_delay, 0, math.inf))
        self._changed = threading.Condition()
        self._batch: list[Equalized] = []
        self._taken_at, self._input_ended, self._gave_up = 0.0, False, False
        self.accept("in", self._enqueue, Equalized, Lost)

    def set_model(self, model: ModelName | Sequence[ModelName]) -> None:
        self.guard(self.models.add, model)

    def give_up(self) -> None:
        """From now on, report each frame as lost and do not decode it."""
        self._gave_up = True

    def waiting_frames(self) -> int:
        return self._queue.frames

    def backlog(self, port: str) -> int:
        return super().backlog(port) + len(self._queue)

    def backlog_s(self) -> float:
        return self._queue.seconds

    def is_busy(self) -> bool:
        with self._changed:
            return self.handling or self.backlog("in") > 0

    def _enqueue(self, item: Equalized | Lost) -> None:
        if isinstance(item, Equalized):
            self.holds_back = not item.reception.signal.live
        with self._changed:
            self._queue.put(item, time.monotonic())
            self._changed.notify()

    def run(self) -> None:
        while not self.halt.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._input_ended, WAKE_SECONDS)
                is_over = self._input_ended and not self._queue
            if self._queue:
                self.guard(self._take_next)
            elif self._batch and (is_over or not self._may_gather()):
                self.guard(self._decode_batch)
            elif is_over:
                super().end()
                # This only wakes the block's own thread, which then sees that it has ended.
                self.leave()
                return

    def _may_gather(self) -> bool:
        """Whether more frames are on their way. It is not a matter of time, short of a stall, so
        that a slow machine makes the same batches."""
        others = (block for block in running_blocks() if block is not self)
        return time.monotonic() - self._taken_at < STALL_SECONDS and has_frames_under_way(others)

    def _take_next(self) -> None:
        self._taken_at = time.monotonic()
        with self._changed:
            item = self._queue.take(self._taken_at)
        self.made_room()
        if isinstance(item, Equalized) and self._gave_up:
            self.errors += 1
            item = Lost.after(item.reception, "the receiver was stopped before decoding it")
        if self._batch and (isinstance(item, Lost) or _form(item) != _form(self._batch[0])):
            self._decode_batch()
        if isinstance(item, Lost):
            self.publish(item)
            return
        self._batch.append(item)
        is_full = (len(self._batch) + 1) * math.prod(item.reception.frame.size) > TINY_PIXELS
        if is_full or item.reception.signal.live:
            self._decode_batch()

    def _decode_batch(self) -> None:
        started, frames, self._batch = time.monotonic(), self._batch, []
        for frame, result in zip(frames, self._decoded(frames), strict=True):
            reason = result.reason if isinstance(result, Lost) else None
            self.publish(result if reason is None else Lost.after(frame.reception, reason))
        self._queue.took(frames[0], (time.monotonic() - started) / len(frames))

    def _decoded(self, frames: list[Equalized]) -> list[Picture | Lost]:
        """A user's codec may raise anything. Each frame must still have a result, and its own."""
        first, results = frames[0].reception.frame, list[Picture | Lost]()

        def decode() -> None:
            with sharing_threads(first.size):
                results.extend(decode_known(self.models.including(first.model_id), frames))

        if len(frames) == 1:
            self.guard(decode)
            return results or [Lost("the decoder failed on it")]
        with suppress(Exception):
            decode()
        return results or [result for frame in frames for result in self._decoded([frame])]

    def end(self) -> None:
        """The block ends in `run`, when its queue is empty."""
        with self._changed:
            self._input_ended = True
            self._changed.notify()

    def start(self) -> bool:
        self._input_ended = False
        return super().start()

    def stop(self) -> bool:
        super().stop()
        if self._queue.frames and not self.holds_back and not self._gave_up:
            LOG.warning("%s: stopped with %d frames not decoded", self.title, self._queue.frames)
        return True
