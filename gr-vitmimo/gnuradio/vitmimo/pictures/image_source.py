"""Image Source block."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

from gnuradio.vitmimo.base import LOG, ThreadedBlock, has_frames_under_way, running_blocks
from vitmimo.errors import InputError
from vitmimo.link.inputs import is_camera, list_inputs, read_input
from vitmimo.link.messages import Lost, Picture
from vitmimo.media.folders import SAMPLES, Paths
from vitmimo.media.memory import SMALL_BYTES, check_sending, frame_bytes
from vitmimo.media.pictures import MAX_SIDE
from vitmimo.settings import RATIO_RANGE, antenna_count, channel_uses, parse_ratio, within

LOOK_SECONDS = 0.002
QUIET_POLLS = 10
"""The link is empty when this many looks find it so; one might fall between two blocks."""


class ImageSource(ThreadedBlock):
    """Sends pictures and videos as fast as the link takes them, then ends the flowgraph.

    paths: files, folders and cameras; empty for the sample pictures. draws: how often each
    picture is sent in a row. repeat: start again after the last. interval: the least seconds
    between two pictures. width: videos are scaled to it. live: videos play in real time, as a
    camera does, and `dropped` counts the frames that the link was too slow for.
    ratio, antennas: the link's largest, by which a picture that would not fit in memory is
    refused before it is decoded, and a large one is given the link to itself.
    """

    def __init__(
        self,
        paths: Paths = "",
        draws: int = 1,
        repeat: bool = False,
        interval: float = 0.0,
        width: int = 0,
        live: bool = False,
        ratio: Fraction | float | str = RATIO_RANGE[0],
        antennas: int = 1,
    ) -> None:
        super().__init__("Image Source")
        self._files = list_inputs(paths or SAMPLES)
        self._ratio, self._antennas = parse_ratio(ratio), antenna_count(antennas)
        self._draws = within("the count of draws", int(draws), 1, 10**9)
        self._interval = within("the interval in seconds", float(interval), 0, 86400)
        self._repeat, self._width = repeat, within("the video width", int(width), 0, MAX_SIDE)
        self._live, self.dropped = live or any(map(is_camera, self._files)), 0
        self._messages = self._read()

    def run(self) -> None:
        self.guard(self._send)
        if self.dropped:
            LOG.warning("%s: dropped %d frames to keep up", self.title, self.dropped)
        self.leave()

    def _read(self) -> Iterator[Picture | Lost]:
        admit = partial(check_sending, self._ratio, self._antennas)
        while self._files:
            for path in list(self._files):
                try:
                    for picture in read_input(path, self._width, admit):
                        yield from (picture for _ in range(self._draws))
                except InputError as error:
                    self._files.remove(path)
                    self.fail(str(error))
                    yield Lost(str(error).removeprefix(f"{path}: "), str(path))
            if not self._repeat:
                return

    def _send(self) -> None:
        for message in self._newest() if self._live else self._messages:
            started = time.monotonic()
            self.wait_for_room(backlog=1)
            self.publish(message)
            if isinstance(message, Picture) and self._is_large(message):
                self._wait_for_an_empty_link()
            if self.halt.wait(started + self._interval - time.monotonic()):
                return

    def _is_large(self, picture: Picture) -> bool:
        height, width, _ = picture.pixels.shape
        uses = channel_uses((height, width), self._ratio)
        return frame_bytes((height, width), uses, self._antennas) > SMALL_BYTES

    def _wait_for_an_empty_link(self) -> None:
        """Every block queues a few frames, which would multiply a large one's memory."""
        quiet = 0
        while quiet < QUIET_POLLS and not self.halt.wait(LOOK_SECONDS):
            others = [block for block in running_blocks() if not isinstance(block, ImageSource)]
            if has_frames_under_way(others):
                quiet = 0
            # A block that takes a radio's endless stream is often busy, so it only delays this.
            elif not any(block.handling for block in others):
                quiet += 1

    def _newest(self) -> Iterator[Picture | Lost]:
        """The latest frame, whenever the link would start on it at once."""
        waiting: deque[Picture | Lost] = deque()
        camera = threading.Thread(target=self.guard, args=(self._capture, waiting), daemon=True)
        camera.start()
        dropped_s = 0.0
        while (camera.is_alive() or waiting) and not self.halt.wait(LOOK_SECONDS):
            is_behind = any(block.handling for block, _ in self.subscribers("out")) or any(
                block.backlog("in") for block in running_blocks() if block.has_input("in")
            )
            while len(waiting) > 1 and getattr(waiting[0], "captured", None):
                dropped_s += 1 / (waiting.popleft().frame_rate or math.inf)
                self.dropped += 1
            if waiting and not is_behind:
                message = waiting.popleft()
                if dropped_s and message.frame_rate:
                    # It is shown for the dropped frames' time too, so the video keeps its length.
                    message = replace(message, frame_rate=1 / (dropped_s + 1 / message.frame_rate))
                dropped_s = 0.0
                yield message

    def _capture(self, waiting: deque[Picture | Lost]) -> None:
        due = time.monotonic()
        for message in self._messages:
            if isinstance(message, Picture) and message.frame_rate:
                self.halt.wait(due - time.monotonic())
                due = max(due + 0.99 / message.frame_rate, time.monotonic())
                message = replace(message, captured=time.monotonic())
            waiting.append(message)
            # Still pictures are never dropped, so reading waits for them to go.
            while len(waiting) > 2 and not self.halt.wait(LOOK_SECONDS):
                pass
            if self.halt.is_set():
                return
