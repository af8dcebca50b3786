"""A recipe: everything, besides the data and the architecture, that decides a run's result."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """Each step draws one antenna setting and one ratio, and a channel for each picture.

    A pair is a range: the ratio is log-uniform in it, and the SNR uniform.
    """

    steps: int = 20_000
    seed: int = 0
    batch_pixels: int = 24 * 32 * 32
    crop: int = 96
    thumbnail_share: float = 0.35
    """The share of steps on CIFAR-10, when there are photographs too."""
    antennas: tuple[str, ...] = (*["2x2"] * 12, *["1x1"] * 5, "1x2", "4x2", "4x4")
    ratio: tuple[float, float] = (1 / 72, 1 / 6)
    snr_db: tuple[float, float] = (-3, 25)
    loop: str = "both"
    varied_channels: bool = True
    optimiser: str = "muon"
    learning_rate: float = 3e-3
    warmup_steps: int = 50
    decay_share: float = 0.7
    """The learning rate falls linearly to 0 over this last share of the steps."""
    log_loss: bool = True
    """Minimise log(MSE), so that every SNR counts alike; otherwise the MSE."""

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from 0."""
        decay = (1 - step / self.steps) / self.decay_share if self.decay_share else 1.0
        return self.learning_rate * min((step + 1) / max(self.warmup_steps, 1), decay, 1.0)

    def as_json(self) -> dict[str, Any]:
        """The recipe as a checkpoint gives it back."""
        return json.loads(json.dumps(asdict(self)))


RECIPES = {
    "default": Recipe(),
    "finetune": Recipe(steps=2000, learning_rate=3e-4),
    "published": Recipe(
        steps=6000 * 49_000 // 128,
        batch_pixels=128 * 32 * 32,
        crop=32,
        antennas=("2x2",),
        ratio=(1 / 24, 1 / 24),
        snr_db=(0, 22),
        loop="closed",
        varied_channels=False,
        optimiser="adam",
        learning_rate=1e-4,
        warmup_steps=500,
        decay_share=0.3,
        log_loss=False,
    ),
}
RECIPES["published-short"] = replace(
    RECIPES["published"],
    steps=2700,
    batch_pixels=24 * 32 * 32,
    optimiser="muon",
    learning_rate=1.2e-3,
    warmup_steps=100,
    decay_share=0.7,
    log_loss=True,
)
