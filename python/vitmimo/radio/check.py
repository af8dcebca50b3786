"""The link check: what one sounding shows of cables, gains and antennas, with advice."""

from typing import Any

import numpy as np

from vitmimo.mimo.plan import Report

LOW_SNR_DB, IMBALANCE_DB, WEAK_MODE_DB = 5, 10, 20
HIGH_LEVEL_DB, LOW_LEVEL_DB = -12, -50
SILENT_SNR_DB = -10


def _db(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, 1e-20))


def check_link(report: Report) -> dict[str, Any]:
    """`levels_db[rx][tx]` is each antenna pair's level, in dB of full scale."""
    power = np.mean(np.abs(report.channel) ** 2, axis=0)
    modes_db = _db(report.eigenmode_gains().mean(0))
    return {
        "levels_db": _db(power).astype(float).round(1).tolist(),
        "snr_db": round(report.snr_db(), 1),
        "eigenmodes_db": modes_db.astype(float).round(1).tolist(),
        "clipped": report.clipped,
        "advice": _advice(report, power, modes_db),
    }


def _advice(report: Report, power: np.ndarray, modes_db: np.ndarray) -> list[str]:
    advice = []
    level_db = _db(power.sum(1)).max()
    if report.clipped or level_db > HIGH_LEVEL_DB:
        return ["The receiver is overdriven: lower its gain, or add attenuation."]
    if level_db < LOW_LEVEL_DB:
        advice.append("The level is low: raise the receiver's gain.")
    if report.snr_db() < LOW_SNR_DB:
        advice.append("The SNR is low: raise the transmitter's gain, or shorten the path.")
    faults = []
    for side, totals in (("TX", _db(power.sum(0))), ("RX", _db(power.sum(1)))):
        for antenna, total in enumerate(totals):
            if (below := totals.max() - total) < IMBALANCE_DB:
                continue
            if total - _db(np.array(report.noise_power)) < SILENT_SNR_DB or below > 40:
                faults.append(f"{side} {antenna} carries nothing: check its cable and its port.")
            else:
                faults.append(
                    f"{side} {antenna} is {below:.0f} dB weak: check its gain and attenuator."
                )
    if not faults and modes_db[0] - modes_db[-1] > WEAK_MODE_DB:
        faults.append("The paths are too alike for every stream: move the antennas apart.")
    return advice + faults


def describe_check(check: dict[str, Any]) -> str:
    """A small table and the advice."""
    lines = ["dBFS" + "".join(f"    TX {tx}" for tx in range(len(check["levels_db"][0])))]
    lines += [
        f"RX {rx}" + "".join(f"{db:8.1f}" for db in row)
        for rx, row in enumerate(check["levels_db"])
    ]
    lines.append(f"SNR {check['snr_db']:.1f} dB, {check['clipped']:.2%} of samples clipped")
    return "\n".join([*lines, *(check["advice"] or ["The link is good."]), ""])
