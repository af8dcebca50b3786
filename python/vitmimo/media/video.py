"""Video files and cameras, through PyAV."""

import contextlib
import io
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import av
import numpy as np

from vitmimo.errors import InputError, reading
from vitmimo.media.colour import on_sdr_screen
from vitmimo.media.files import append_whole, beside, write_new_file
from vitmimo.media.pictures import Admit, check_readable

DEFAULT_RATE = 25.0
TICK = Fraction(1, 1000)
"""Matroska keeps times in whole milliseconds."""
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
"""Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise."""
_CLUSTER_ID = b"\x1f\x43\xb6\x75"


def read_video(
    path: Path, width: int = 0, admit: Admit | None = None
) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame as a player shows it, with one over the time for which it is shown.

    A path under /dev is a camera. width: scale to this many pixels across; 0 keeps the size.
    """
    with reading(path):
        # Only files: a playlist that is named like a video must not reach the network.
        options = {"protocol_whitelist": "file"}
        kind = "v4l2" if path.is_char_device() else None
        with av.open(str(path.absolute()), format=kind, options=options, **_ANY_TAGS) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise InputError("it has no video")
            if (context := stream.codec_context).width:
                check_readable(context.height, context.width)
            rate = _nominal_rate(stream)
            frames = container.decode(stream)
            if (first := next(frames, None)) is None:
                raise InputError("it has no frames")
            matrix, frames = _display_matrix(first), chain([first], frames)
            del first
            # A frame's length is known only when the next has come, which would delay a camera.
            for frame, its_rate in ((f, rate) for f in frames) if kind else _timed(frames, rate):
                aspect = stream.sample_aspect_ratio or Fraction(1)
                pixel_shape = Fraction(aspect.numerator, aspect.denominator)
                yield _shown(frame, matrix, pixel_shape, width, admit), its_rate


def _nominal_rate(stream: av.VideoStream) -> float:
    """An average that is near FFmpeg's guess differs from it only by the rounding of timestamps."""
    average, guess = stream.average_rate, stream.guessed_rate
    is_steady = average and guess and abs(1 / average - 1 / guess) <= TICK / 2
    return float((guess if is_steady else average) or guess or DEFAULT_RATE)


def _timed(frames: Iterable[av.VideoFrame], rate: float) -> Iterator[tuple[av.VideoFrame, float]]:
    """Each frame with its own rate, which is `rate` as long as that keeps to the timestamps."""
    damage: list[av.FFmpegError] = []

    def until_damaged() -> Iterator[av.VideoFrame | None]:
        try:
            yield from frames
        except av.FFmpegError as error:
            damage.append(error)
        yield None

    behind = 0.0
    for frame, following in pairwise(until_damaged()):
        assert frame is not None
        seconds = 1 / rate
        if following is None:
            seconds = float((frame.duration or 0) * (frame.time_base or 0)) or seconds
        elif frame.time is not None and following.time is not None and following.time > frame.time:
            seconds = following.time - frame.time
        # Timestamps are rounded, so a steady video strays from its rate by up to a tick.
        behind += seconds - 1 / rate
        if abs(behind) > TICK:
            seconds, behind = max(behind + 1 / rate, float(TICK)), 0.0
            yield frame, 1 / seconds
        else:
            yield frame, rate
    if damage:
        raise damage[0]


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """(2, 2): a player puts the pixel at (x, y) at (x, y) @ matrix, up to a scale and a shift."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    return np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2] if stored else np.eye(2)


def _shown(
    frame: av.VideoFrame,
    matrix: np.ndarray,
    pixel_shape: Fraction,
    width: int,
    admit: Admit | None,
) -> np.ndarray:
    """The frame with square pixels, in SDR, turned and mirrored, and `width` across if given."""
    is_on_its_side = abs(matrix[0, 1]) > abs(matrix[0, 0])
    sides = frame.width * pixel_shape, Fraction(frame.height)
    scale = width / sides[int(is_on_its_side)] if width else 1
    across, down = (max(round(side * scale), 1) for side in sides)
    check_readable(down, across, admit)
    pixels = on_sdr_screen(frame).reformat(across, down, "rgb24", interpolation="AREA").to_ndarray()
    if is_on_its_side:
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    step_x, step_y = (-1 if entry < 0 else 1 for entry in matrix.diagonal())
    return np.ascontiguousarray(pixels[::step_y, ::step_x])


class VideoWriter:
    """A new Matroska file of lossless H.264, so that what it shows is exactly what arrived.

    When `write` returns, the file plays to the end of that frame, whatever happens next. FFmpeg's
    muxer holds a cluster back until the next begins, so each frame is muxed alone and its cluster
    appended. Frames of another size than the first are scaled. `path` is set by the first frame.
    """

    def __init__(self, folder: Path, stem: str, rate: float, size: tuple[int, int]) -> None:
        self._folder, self._stem, self._rate, self._size = folder, stem, rate, size
        self._encoder: av.VideoStream | None = None
        self._last, self._seconds, self._tick = np.zeros((*size, 3), np.uint8), 0.0, -1
        self._is_begun = False
        self.path = folder / f"{stem}.mkv"

    def write(self, pixels: np.ndarray | None, rate: float | None = None) -> None:
        """Show a frame for 1 / rate seconds. None repeats the last, which stands for a lost one."""
        self._last = self._last if pixels is None else pixels
        frame = av.VideoFrame.from_ndarray(self._last, "rgb24")
        self._tick = max(round(self._seconds / TICK), self._tick + 1)
        self._seconds += 1 / (rate or self._rate)
        frame.pts, frame.time_base = self._tick, TICK
        # After a failed write the next frame must not build on this one, so it gets a new encoder.
        encoder, self._encoder = self._encoder or self._new_encoder(), None
        (packet,) = encoder.encode(frame)
        packet.duration = max(round(self._seconds / TICK) - self._tick, 1)
        alone = io.BytesIO()
        _mux([packet], encoder, alone, live="1")
        content = alone.getvalue()
        if self._is_begun:
            append_whole(self.path, content[content.index(_CLUSTER_ID) :])
        else:
            self.path = write_new_file(self._folder, self._stem, ".mkv", content)
        self._encoder, self._is_begun = encoder, True

    def close(self) -> None:
        """Add the length and the index, for seeking. With no room for them, it still plays."""
        if not self._is_begun:
            return
        with contextlib.suppress(OSError), beside(self.path) as indexed:
            with av.open(str(self.path.absolute())) as container:
                packets = (packet for packet in container.demux() if packet.size)
                _mux(packets, container.streams.video[0], str(indexed.absolute()))
            indexed.replace(self.path)

    def _new_encoder(self) -> av.VideoStream:
        settings = {"qp": "0", "preset": "ultrafast", "tune": "zerolatency", "threads": "1"}
        rate = Fraction(self._rate).limit_denominator(1001) or TICK
        # This container is only there to set the encoder up for Matroska.
        container = av.open(io.BytesIO(), "w", "matroska")
        stream = container.add_stream("libx264rgb", rate, settings)
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.height, context.width = self._size
        context.pix_fmt, context.time_base, stream.time_base = "rgb24", TICK, TICK
        container.start_encoding()
        return stream


def _mux(
    packets: Iterable[av.Packet], like: av.VideoStream, file: io.BytesIO | str, **options: str
) -> None:
    """A Matroska file of the packets, which belong to the stream `like`."""
    with av.open(file, "w", "matroska", options) as container:
        stream = container.add_stream_from_template(like, opaque=True)
        for packet in packets:
            packet.stream = stream
            container.mux(packet)
