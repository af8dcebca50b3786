"""A recipe: everything, besides the data and the architecture, that decides a run's result."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from vitmimo import settings
from vitmimo.errors import InputError

if TYPE_CHECKING:
    import numpy as np

LOSSES = ("mse", "ms-ssim", "lpips")
RATIO_RUNGS = 10
"""A range of ratios is drawn as this many, so that a step has one of a few shapes."""


@dataclass(frozen=True)
class Recipe:
    """Each step draws one antenna setting and one ratio, and a channel for each picture.

    A pair is a range: the ratio is log-uniform in it, and the SNR uniform. A stored recipe lacks
    the fields that came later, so a new field's default must leave a run as it was without it.
    """

    steps: int = 20_000
    seed: int = 0
    batch_pixels: int = 24 * 32 * 32
    crop: int = 96
    thumbnail_share: float = 0.25
    """The share of steps on CIFAR-10, when there are photographs too."""
    antennas: tuple[str, ...] = (*["2x2"] * 10, *["1x1"] * 6, "1x2", "2x1", "4x2", "4x4", "8x8")
    ratio: tuple[float, float] = (1 / 96, 1 / 4)
    snr_db: tuple[float, float] = (-5, 30)
    clean_share: float = 0.0
    """The share of frames that are planned and sent above that range."""
    loop: str = "both"
    varied_channels: bool = True
    optimiser: str = "muon"
    learning_rate: float = 3e-3
    warmup_steps: int = 50
    decay_share: float = 0.7
    """The learning rate falls linearly to 0 over this last share of the steps."""
    loss: str = "mse"
    log_loss: bool = True
    """Minimise log(MSE + mse_floor), so that every SNR counts alike; otherwise the MSE."""
    mse_floor: float = 5e-5
    clipped_loss: bool = False
    """Whether the MSE forgives an overshoot of pure black or white, as clipping does."""
    drawing_share: float = 0.0
    grey_share: float = 0.0
    """The shares of crops that give way to generated text and charts, and that are made grey."""
    refit: bool = False
    """Whether a run from other weights first adapts the core's tables to its pictures."""

    def __post_init__(self) -> None:
        settings.one_of("the loss", self.loss, LOSSES)
        settings.one_of("the loop", self.loop, ("both", *settings.LOOPS))
        settings.one_of("the optimiser", self.optimiser, ("muon", "adam"))
        for name in ("steps", "batch_pixels", "crop"):
            settings.within(f"the recipe's {name}", getattr(self, name), 1, 10**12)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Recipe":
        """The inverse of `as_json`."""
        if unknown := stored.keys() - {field.name for field in fields(cls)}:
            raise InputError(f"the recipe's {', '.join(sorted(unknown))} needs a newer gr-vitmimo")
        values: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()
        }
        return cls(**values)

    def draw_ratio(self, rng: "np.random.Generator") -> float:
        least, most = self.ratio
        return least * (most / least) ** (int(rng.integers(RATIO_RUNGS)) / (RATIO_RUNGS - 1))

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from 0."""
        decay = (1 - step / self.steps) / self.decay_share if self.decay_share else 1.0
        return self.learning_rate * min((step + 1) / max(self.warmup_steps, 1), decay, 1.0)

    def as_json(self) -> dict[str, Any]:
        """The recipe as a checkpoint gives it back."""
        return json.loads(json.dumps(asdict(self)))


def parse_changes(given: dict[str, Any]) -> dict[str, Any]:
    """Fields of a recipe as users write them. None leaves a field as it is, and one value stands
    for a range or a list of that value alone."""
    if unknown := given.keys() - {field.name for field in fields(Recipe)}:
        raise InputError(f"a recipe has no {', '.join(sorted(unknown))}")
    changes = {name: value for name, value in given.items() if value is not None}

    def each(name: str, parse: Callable[[Any], Any]) -> list[Any]:
        value = changes[name]
        return list(map(parse, value if isinstance(value, tuple | list) else [value]))

    if "antennas" in changes:
        changes["antennas"] = tuple(map(str, each("antennas", settings.parse_antennas)))
    parsers: dict[str, Any] = {"ratio": settings.parse_ratio, "snr_db": settings.parse_snr}
    for name in parsers.keys() & changes.keys():
        if len(ends := each(name, parsers[name])) not in (1, 2):
            raise InputError(f"{name} takes one value, or the two ends of a range")
        changes[name] = float(min(ends)), float(max(ends))
    return changes


# A floor of 57 dB keeps the networks from harming a picture that the core nearly restores.
_DEFAULT = Recipe(
    steps=94_000,
    mse_floor=2e-6,
    clipped_loss=True,
    drawing_share=0.1,
    grey_share=0.03,
)

RECIPES = {
    "default": _DEFAULT,
    # For two processes, from the default's weights.
    "best": replace(
        _DEFAULT,
        steps=26_690,
        seed=2,
        thumbnail_share=0.35,
        drawing_share=0.12,
        # Its two ends learn to lean on each other, which harms all but exact pictures unless
        # those are met and count.
        clean_share=0.06,
        mse_floor=2e-7,
        learning_rate=1.2e-3,
        warmup_steps=200,
    ),
    "finetune": Recipe(
        steps=2000,
        learning_rate=1.5e-3,
        mse_floor=_DEFAULT.mse_floor,
        clipped_loss=True,
        refit=True,
    ),
    # Sized so that 15 loader workers prepare its batches in well under ten minutes.
    "gpu": replace(
        _DEFAULT,
        steps=8000,
        batch_pixels=48 * 128**2,
        crop=128,
        thumbnail_share=0.1,
        warmup_steps=200,
    ),
    # The links and the pictures on which it is compared, and no others, for the default's time.
    "cnn": Recipe(
        steps=110_000,
        clipped_loss=True,
        antennas=("2x2", "2x2", "1x1"),
        ratio=(1 / 48, 1 / 12),
        snr_db=(-1, 23),
        thumbnail_share=0.35,
        learning_rate=1e-3,
        warmup_steps=200,
    ),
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
