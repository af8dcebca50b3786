"""Image Source block."""

import time
from collections.abc import Iterator

from gnuradio.vitmimo.base import ThreadedBlock
from vitmimo.errors import InputError
from vitmimo.link.messages import Lost, Picture
from vitmimo.pictures import SAMPLES, Paths, list_pictures, read_picture
from vitmimo.settings import within


class ImageSource(ThreadedBlock):
    """Sends picture files as fast as the link takes them, then ends the flowgraph.

    paths: files and folders; empty for the sample pictures. draws: how often each is sent in a
    row. repeat: start again after the last. interval: the least seconds between two pictures.
    """

    def __init__(
        self, paths: Paths = "", draws: int = 1, repeat: bool = False, interval: float = 0.0
    ) -> None:
        super().__init__("Image Source")
        self._files = list_pictures(paths or SAMPLES)
        if not self._files:
            raise InputError(f"there are no pictures in {paths}")
        self._draws = within("the count of draws", int(draws), 1, 10**9)
        self._repeat, self._interval = repeat, float(interval)
        self._messages = self._read()

    def _read(self) -> Iterator[Picture | Lost]:
        while self._files:
            for path in list(self._files):
                try:
                    yield from [Picture(read_picture(path), str(path))] * self._draws
                except InputError as error:
                    self._files.remove(path)
                    self.fail(str(error))
                    yield Lost(str(error).removeprefix(f"{path}: "), str(path))
            if not self._repeat:
                return

    def _send(self) -> None:
        for message in self._messages:
            started = time.monotonic()
            self.wait_for_room(backlog=1)
            self.publish(message)
            if self.halt.wait(started + self._interval - time.monotonic()):
                return

    def run(self) -> None:
        self.guard(self._send)
        self.leave()
