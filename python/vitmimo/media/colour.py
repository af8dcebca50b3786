"""HDR and wide-gamut frames as an ordinary screen shows them, through FFmpeg's `scale` filter.

Primaries and transfer curves have the numbers of ITU-T H.273, as in the files and in FFmpeg.
"""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np

HDR_TRANSFERS = (16, 18)
"""PQ and HLG."""
WIDE_PRIMARIES = (9, 11, 12)
"""BT.2020, DCI-P3 and Display P3."""


def on_sdr_screen(frame: av.VideoFrame) -> av.VideoFrame:
    """The frame with BT.709's colours. HDR's reference white becomes white; brighter is clipped."""
    is_hdr = frame.color_trc in HDR_TRANSFERS
    if not is_hdr and frame.color_primaries not in WIDE_PRIMARIES:
        return frame
    graph = _mapper(frame.width, frame.height, frame.format.name, is_hdr)
    graph.push(frame)
    mapped = graph.pull()
    assert isinstance(mapped, av.VideoFrame)
    return mapped


@lru_cache(maxsize=2)
def _mapper(width: int, height: int, layout: str, is_hdr: bool) -> av.filter.Graph:
    """Kept, because FFmpeg takes seconds to build its colour table at the first frame."""
    settings = "w=iw:h=ih:out_primaries=bt709:intent=relative_colorimetric"
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(None, width, height, av.VideoFormat(layout), time_base=Fraction(1)),
        graph.add("scale", settings + ":out_transfer=bt709" * is_hdr),
        graph.add("format", "rgb24"),
        graph.add("buffersink"),
    ).configure()
    return graph


def still_on_sdr_screen(
    pixels: np.ndarray, path: Path, nclx: Mapping[str, Any] | None
) -> np.ndarray:
    """`on_sdr_screen` for a HEIF or AVIF picture, whose decoder leaves the colours as stored.

    nclx: the colour description that the HEIF plugin gives. The AVIF plugin gives none.
    """
    frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
    if nclx:
        frame.color_primaries = nclx["color_primaries"]
        frame.color_trc = nclx["transfer_characteristics"]
    else:
        with av.open(str(path.absolute()), format="mov") as container:
            for stream in container.streams.video[:1]:
                frame.color_primaries = stream.codec_context.color_primaries
                frame.color_trc = stream.codec_context.color_trc
    return np.ascontiguousarray(on_sdr_screen(frame).to_ndarray())
