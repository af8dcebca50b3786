"""A CSI report as a few hundred bytes: a fixed head, then 8-bit I and Q for every entry."""

import struct

import numpy as np

from vitmimo.errors import InputError
from vitmimo.mimo.plan import Report
from vitmimo.settings import MAX_ANTENNAS, SUBCARRIERS, within

MAGIC, VERSION = b"VMCS", 1
_HEAD = struct.Struct(">4sBBBBIfff")
MAX_REPORT_BYTES = _HEAD.size + 2 * max(SUBCARRIERS.values()) * MAX_ANTENNAS**2


def pack_report(report: Report) -> bytes:
    parts = np.ascontiguousarray(report.channel).view(np.float32)
    step = max(float(np.abs(parts).max()) / 127, 1e-30)
    figures = (step, report.noise_power, report.clipped)
    head = _HEAD.pack(MAGIC, VERSION, *report.channel.shape, report.frame, *figures)
    return head + np.rint(parts / step).astype(np.int8).tobytes()


def unpack_report(packed: bytes) -> Report:
    """The inverse of `pack_report`. Any other bytes are refused."""
    if not _HEAD.size <= len(packed) <= MAX_REPORT_BYTES or not packed.startswith(MAGIC):
        raise InputError("not a CSI report")
    _, version, subcarriers, rx, tx, frame, step, noise_power, clipped = _HEAD.unpack_from(packed)
    if version != VERSION:
        raise InputError(f"CSI report format {version} is not this release's format {VERSION}")
    if len(packed) != _HEAD.size + 2 * subcarriers * rx * tx:
        raise InputError("the CSI report's length does not fit its antenna counts")
    within("a report's step", step, 0, 1e12)
    parts = np.frombuffer(packed, np.int8, offset=_HEAD.size) * np.float32(step)
    channel = parts.astype(np.float32).view(np.complex64).reshape(subcarriers, rx, tx)
    return Report(channel, noise_power, frame, within("a report's clipping", clipped, 0, 1))
