"""Where a run starts: from scratch, from other weights, or from its own last checkpoint."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch

from vitmimo.codec.base import Codec
from vitmimo.codec.checkpoint import ARCHITECTURES, Checkpoint, CodecName, codec_class
from vitmimo.codec.model import checkpoint_path
from vitmimo.codec.published import PATCH_VALUES
from vitmimo.errors import InputError
from vitmimo.settings import parse_antennas, parse_ratio
from vitmimo_training.cluster import Cluster
from vitmimo_training.recipe import Recipe
from vitmimo_training.trainer import Run, Trainer


@dataclass(frozen=True)
class Origin:
    """A built-in architecture or a user's codec, with constructor arguments; or `init` weights."""

    architecture: str = "vit"
    codec: CodecName | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    init: str | None = None

    def __post_init__(self) -> None:
        if self.init and self.arguments:
            raise InputError("--set cannot change the codec that --init loads")

    def build(self) -> Codec:
        if self.init:
            return Checkpoint.load(checkpoint_path(self.init)).build(self.codec)
        kind = codec_class(self.codec) if self.codec else ARCHITECTURES[self.architecture]
        try:
            return kind(**self.arguments)
        except TypeError as error:
            raise InputError(f"cannot build {kind.__name__}: {error}") from error


def parse_arguments(pairs: Iterable[str]) -> dict[str, Any]:
    """From `NAME=JSON` pairs."""
    arguments = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        try:
            arguments[name] = json.loads(value)
        except ValueError:
            raise InputError(f"write {pair!r} as NAME=JSON, such as width=32") from None
    return arguments


def published_arguments(recipe: Recipe) -> dict[str, Any]:
    """The paper's network is built for the recipe's one ratio and count of streams."""
    streams = {min(parse_antennas(antennas)) for antennas in recipe.antennas}
    symbols = {
        PATCH_VALUES * parse_ratio(ratio) * count for ratio in recipe.ratio for count in streams
    }
    if len(symbols) > 1 or max(symbols).denominator > 1:
        raise InputError("the published network needs one ratio, with 48 x ratio x streams whole")
    return {"symbols": int(max(symbols))}


def start(origin: Origin, run: Run, cluster: Cluster) -> Trainer:
    """A trainer that is ready to train. A checkpoint of another run is refused, not replaced."""
    # A folder that cannot be made should stop the run now, not at its first checkpoint.
    run.out.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(run.recipe.seed)
    codec = origin.build()
    trainer = Trainer(codec, run, cluster)
    if origin.init:
        trainer.progress["init"] = Checkpoint.load(checkpoint_path(origin.init)).progress
    if run.out.exists():
        trainer.resume(Checkpoint.load(run.out))
    elif not origin.init and cluster.leads:
        trainer.prepare()
    return trainer
