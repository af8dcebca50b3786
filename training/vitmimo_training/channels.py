"""The links that a codec trains on, each as the scalar channels that the simulation gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vitmimo.mimo.channel import complex_normal
from vitmimo.settings import SNR_RANGE_DB, channel_uses
from vitmimo.simulation.link_settings import LinkSettings
from vitmimo.simulation.scalar import ScalarFrame
from vitmimo_training.recipe import Recipe

FADINGS = {"rayleigh": 0.8, "awgn": 0.12, "multipath": 0.08}
FAULTS = {
    "none": 0.5,
    "estimated": 0.22,
    "stale": 0.07,
    "worse": 0.1,
    "better": 0.07,
    "erased": 0.04,
}
"""The shares of frames, when channels are varied. `estimated` CSI leaves an error in the gain."""
OPEN_LOOP_SHARE = 0.2
"""Of the steps, when the recipe has both loops."""
MOST_DROP_DB, MOST_RISE_DB, MOST_STALE, MOST_ERASED = 11, 40, 0.3, 0.2
MOST_CLEAN_DB = 30
"""How far above the recipe's SNRs a clean frame is planned. From 30 dB it reaches 60, past the
57 dB at which a rehearsing codec fades out."""


class Channels(NamedTuple):
    """A batch of frames, on which x arrives as gain x + noise. All are (batch, n).

    planned, actual: the two heatmaps that the codec is told.
    """

    planned: Tensor
    actual: Tensor
    gain: Tensor
    noise: Tensor

    def __call__(self, symbols: Tensor) -> Tensor:
        return self.noise.addcmul(self.gain, symbols)


@dataclass(frozen=True)
class Links:
    """Draws links by a recipe. csi_file: recorded CSI, in place of the other fadings."""

    recipe: Recipe
    adapts_streams: bool
    csi_file: str | None = None

    def draw(self, rng: np.random.Generator, count: int, size: Sequence[int]) -> list[ScalarFrame]:
        """A frame for each picture of a batch, all with one count of symbols."""
        recipe = self.recipe
        is_open = recipe.loop == "open" or (
            recipe.loop == "both" and rng.random() < OPEN_LOOP_SHARE
        )
        shared = {
            "antennas": recipe.antennas[rng.integers(len(recipe.antennas))],
            "ratio": recipe.draw_ratio(rng),
            "loop": "open" if is_open else "closed",
        }
        return [self._frame(rng, shared | self._medium(rng), size) for _ in range(count)]

    def _medium(self, rng: np.random.Generator) -> dict[str, Any]:
        fading = _choice(rng, FADINGS) if self.recipe.varied_channels else "rayleigh"
        chosen: dict[str, Any] = {"snr_db": rng.uniform(*self.recipe.snr_db), "phy": "flat"}
        if self.recipe.clean_share and rng.random() < self.recipe.clean_share:
            clean_db = self.recipe.snr_db[1] + MOST_CLEAN_DB * rng.random()
            chosen["snr_db"] = min(clean_db, SNR_RANGE_DB[1])
        if fading == "multipath":
            spread = {} if self.csi_file else {"delay_spread_ns": rng.uniform(100, 1500)}
            return chosen | spread | {"channel": self.csi_file or "tdl-c", "phy": "ofdm"}
        return chosen | {"channel": self.csi_file or fading}

    def _frame(
        self, rng: np.random.Generator, chosen: dict[str, Any], size: Sequence[int]
    ) -> ScalarFrame:
        fault, severity = "none", rng.random()
        if self.recipe.varied_channels:
            fault = _choice(rng, FAULTS)
        # The OFDM link always estimates its channel, and has no setting for the other faults.
        if chosen["phy"] == "flat" and fault != "estimated":
            rise_db = min(MOST_RISE_DB * severity**2, SNR_RANGE_DB[1] - chosen["snr_db"])
            chosen["csi"] = "perfect"
            chosen["snr_drop_db"] = {"worse": MOST_DROP_DB * severity, "better": -rise_db}.get(
                fault, 0
            )
            if fault == "stale" and chosen["channel"] != "awgn":
                chosen["stale"] = MOST_STALE * severity
        settings = LinkSettings.of(**chosen)
        uses, erased = channel_uses((size[0], size[1]), settings.ratio), fault == "erased"
        return ScalarFrame(
            settings, uses, rng, self.adapts_streams, erased * MOST_ERASED * severity**2
        )


def realise(
    rng: np.random.Generator, frames: Sequence[ScalarFrame], planned: Tensor, powers: Tensor
) -> Channels:
    """The frames' gains and noise. Spreading and interference depend on the (batch, n) `powers`."""
    arrivals = (frame.arrive(row) for frame, row in zip(frames, powers.numpy(), strict=True))
    actual, gain, variance = map(np.stack, zip(*arrivals, strict=True))
    noise = np.sqrt(variance) * complex_normal(rng, variance.shape)
    return Channels(planned, *map(torch.from_numpy, (actual, gain, noise)))


def _choice(rng: np.random.Generator, shares: dict[str, float]) -> str:
    return [*shares][np.cumsum([*shares.values()])[:-1].searchsorted(rng.random())]
