"""Image Sink block."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gnuradio.vitmimo.base import Block
from vitmimo.lines import describe
from vitmimo.link.messages import Lost, Picture
from vitmimo.link.records import Tally, record
from vitmimo.pictures import write_picture


class ImageSink(Block):
    """Writes each picture as a PNG, never over another file.

    suffix: added to each name. report: gets a record of each frame; by default it prints a line.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = "received",
        suffix: str = "",
        report: Callable[[dict[str, Any]], None] = lambda line: print(describe(line), flush=True),
    ) -> None:
        super().__init__("Image Sink", ())
        self._folder, self._suffix, self._report = Path(folder).expanduser(), suffix, report
        self._folder.mkdir(parents=True, exist_ok=True)
        self.tally = Tally()
        self.accept("in", self._write, Picture, Lost)

    def _write(self, result: Picture | Lost) -> None:
        output = None
        if isinstance(result, Picture):
            numbered = f"frame-{result.reception.frame.number:06d}" if result.reception else ""
            stem = Path(result.name).stem or numbered
            try:
                output = str(write_picture(self._folder, stem + self._suffix, result.pixels))
            except OSError as error:
                reason = f"cannot write to {self._folder}: {error.strerror or error}"
                self.fail(f"{stem}: {reason}")
                result = Lost(reason, result.name)
        line = record(result)
        self.tally.add(line)
        self._report({"input": line.pop("input"), "output": output, **line})
