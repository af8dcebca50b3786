"""Benchmarks of whole flowgraphs, from a source to a file."""

import math
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gnuradio.vitmimo.flowgraphs.simulation import Simulation
from vitmimo.bench.library import command, sending
from vitmimo.bench.timing import MEDIUM, SMALL, Figure, label, photograph, seconds
from vitmimo.codec.threads import TINY_PIXELS
from vitmimo.media.pictures import write_picture
from vitmimo.media.video import VideoWriter
from vitmimo.simulation.link_settings import LinkSettings

VIDEO_SIZE, VIDEO_RATE, VIDEO_FRAMES = (240, 320), 30, 240


def _timed_lines(inputs: Path, link: LinkSettings, **more: Any) -> list[dict[str, Any]]:
    lines: list[dict[str, Any]] = []

    def note(line: dict[str, Any]) -> None:
        lines.append(line | {"at": time.monotonic()})

    Simulation(inputs, inputs.parent / "out", link, note, **more).run()
    return lines


def flowgraph(device: str) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for size, draws in ((SMALL, 297), (MEDIUM, 12)):
            picture = write_picture(Path(folder), "picture", photograph(size))
            lines = _timed_lines(picture, LinkSettings(), draws=draws, device=device)
            # Thumbnails arrive in batches, and the first batch is the warm-up.
            warm = lines[max(TINY_PIXELS // math.prod(size) - 1, 1) :]
            each = (warm[-1]["at"] - warm[0]["at"]) / (len(warm) - 1)
            library = seconds(sending(device, size), draws // 4)
            yield Figure(f"flowgraph-{label(size)}-vs-library", each, peer=library)
            yield Figure(
                f"command-{label(size)}",
                seconds(
                    partial(command, "simulate", picture, "--out", folder, "--device", device), 2
                ),
            )
        # A slow live video has one picture in the link at a time.
        lines = _timed_lines(
            _clip(Path(folder), MEDIUM, 0.6, 6), LinkSettings(), live=True, device=device
        )
        yield Figure(
            "flowgraph-768x512-delay", statistics.median(line["delay_s"] for line in lines[1:])
        )


def _clip(folder: Path, size: tuple[int, int], rate: float, frames: int) -> Path:
    """A pan across the sample pictures."""
    writer, scene = (
        VideoWriter(folder, "clip", rate, size),
        photograph((size[0], size[1] + 2 * frames)),
    )
    for frame in range(frames):
        writer.write(np.ascontiguousarray(scene[:, 2 * frame :][:, : size[1]]))
    writer.close()
    return writer.path


def video(device: str) -> Iterator[Figure]:
    """Both ends and the simulated channel together, from a live video to a video file."""
    with tempfile.TemporaryDirectory() as folder:
        clip = _clip(Path(folder), VIDEO_SIZE, VIDEO_RATE, VIDEO_FRAMES)
        lines = _timed_lines(
            clip, LinkSettings(phy="ofdm", channel="tdl-c"), live=True, device=device
        )[3:]
    yield Figure("video-320x240", (len(lines) - 1) / (lines[-1]["at"] - lines[0]["at"]), "frames/s")
    yield Figure("video-320x240-delay", statistics.median(line["delay_s"] for line in lines))
