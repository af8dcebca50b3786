"""Curves from saved runs and from receivers' logs, and pictures of results."""

import io
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from vitmimo.errors import InputError
from vitmimo.evaluation.statistics import mean_and_interval
from vitmimo.evaluation.tables import Line, ratio_text, read_lines

AXES = {
    "snr_db": "SNR (dB)",
    "ratio": "Bandwidth ratio",
    "snr_drop_db": "SNR below the planned one (dB)",
    "stale": "Share of the channel changed since its report",
    "pilots": "Pilot uses",
}
METRICS = {"psnr_db": ("PSNR (dB)", "psnr_ci_db"), "ms_ssim": ("MS-SSIM", "ms_ssim_ci")}
_DESCRIPTIONS = {
    "data": "{}",
    "antennas": "{}",
    "channel": "{}",
    "phy": "{} PHY",
    "loop": "{} loop",
    "csi": "{} CSI",
    "ratio": "R = {}",
    "snr_db": "{:g} dB",
    "snr_drop_db": "{:g} dB drop",
    "stale": "{:g} stale",
    "pilots": "{} pilots",
    "cfo_hz": "{:g} Hz offset",
    "clock_ppm": "{:g} ppm",
    "doppler_hz": "{:g} Hz Doppler",
}
SNR_STEP_DB, SNR_SPAN_DB = 1.0, 2.5
"""A log's frames form one point until the measured SNR jumps by the first or spans the second."""

# Names come from users' files, so a dollar sign in one is not mathematics.
matplotlib.rcParams["text.parse_math"] = False


def read_points(path: Path) -> list[Line]:
    """The points of `evaluate`'s results, or of an `rx` log, whose lost frames are left out."""
    lines = read_lines(path)
    try:
        points = [line for line in lines if "scheme" in line] + _from_log(path.stem, lines)
        for point in points:
            point.update({key: float(point[key]) for key in ("psnr_db", "snr_db", "ratio")})
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: a line lacks a figure or has a wrong one: {error}") from error
    if not points:
        raise InputError(f"{path} has no results; a receiver's log needs `rx --reference`")
    return points


def _from_log(name: str, lines: list[Line]) -> list[Line]:
    frames = [line for line in lines if "scheme" not in line]
    lost = sum("lost" in line and line.get("frame") is not None for line in frames)
    groups: dict[tuple[str, str], list[list[Line]]] = defaultdict(list)
    scored = (line for line in frames if line.get("psnr_db") is not None)
    for line in sorted(scored, key=lambda line: line["measured_snr_db"]):
        clusters, snr_db = groups[line["model"], ratio_text(line["ratio"])], line["measured_snr_db"]
        if (
            not clusters
            or snr_db - clusters[-1][-1]["measured_snr_db"] > SNR_STEP_DB
            or snr_db - clusters[-1][0]["measured_snr_db"] > SNR_SPAN_DB
        ):
            clusters.append([])
        clusters[-1].append(line)
    return [
        {
            "scheme": model,
            "data": f"{name}: measured SNR, {lost} lost frames left out",
            "snr_db": float(np.mean([line["measured_snr_db"] for line in cluster])),
            "ratio": cluster[0]["ratio"],
            **dict(
                zip(
                    ("psnr_db", "psnr_ci_db"),
                    mean_and_interval([line["psnr_db"] for line in cluster]),
                    strict=True,
                )
            ),
            "frames": len(cluster),
        }
        for (model, _), clusters in groups.items()
        for cluster in clusters
    ]


def _words(point: Line, axis: str) -> list[str]:
    shown = point | {"ratio": ratio_text(point["ratio"])}
    keys = (key for key in _DESCRIPTIONS if key != axis and (shown.get(key) or key == "snr_db"))
    return [_DESCRIPTIONS[key].format(shown[key]) for key in keys]


def _scheme(point: Line) -> str:
    if point["scheme"] != "vitmimo":
        return str(point["scheme"])
    return f"vitmimo ({point.get('architecture')}, {Path(str(point.get('model'))).stem})"


def curves(points: Sequence[Line], axis: str, metric: str = "psnr_db") -> Figure:
    """The metric against one setting. The title holds what all points share."""
    points = [p for p in points if p.get(metric) is not None and p.get(axis) is not None]
    if not points:
        raise InputError(f"no result has both {axis} and {metric}")
    shared = [w for w in _words(points[0], axis) if all(w in _words(p, axis) for p in points)]
    series = defaultdict(list)
    for point in sorted(points, key=lambda point: point[axis]):
        series[
            ", ".join([_scheme(point), *(w for w in _words(point, axis) if w not in shared)])
        ].append(point)
    figure = Figure((6.8, 4.4), layout="constrained")
    plot = figure.subplots()
    for label, along in series.items():
        x, y = ([point[key] for point in along] for key in (axis, metric))
        errors = [point.get(METRICS[metric][1]) or 0 for point in along]
        plot.errorbar(
            x, y, errors, marker="o", markersize=4, elinewidth=0.5, capsize=2, label=label
        )
    if axis == "ratio":
        ticks = sorted({point["ratio"] for point in points})
        plot.set_xscale("log")
        plot.set_xticks(ticks, list(map(ratio_text, ticks)))
        plot.minorticks_off()
    plot.set(xlabel=AXES[axis], ylabel=METRICS[metric][0])
    plot.set_title(textwrap.fill(", ".join(shared), 80), fontsize=10)
    plot.grid(alpha=0.3)
    plot.legend(fontsize=8)
    return figure


def gallery(pictures: Sequence[tuple[str, np.ndarray]]) -> Figure:
    """Captioned pictures side by side."""
    height, width, _ = pictures[0][1].shape
    figure = Figure((5 * len(pictures), 5 * min(height / width, 2) + 0.4), layout="constrained")
    for plot, (caption, pixels) in zip(figure.subplots(1, len(pictures)), pictures, strict=True):
        plot.imshow(pixels)
        plot.set_title(caption)
        plot.set_axis_off()
    return figure


def rendered(figure: Figure, extension: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=extension.lstrip("."), dpi=130)
    return content.getvalue()
