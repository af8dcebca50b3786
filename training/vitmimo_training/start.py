"""Where a run starts: from scratch, from other weights, or from its own last checkpoint."""

from dataclasses import replace
from typing import Any

import torch

from vitmimo.channels.recorded import read_csi
from vitmimo.codec.adapter import Adapter
from vitmimo.codec.base import Codec
from vitmimo.codec.checkpoint import Checkpoint, architecture_name
from vitmimo.codec.core.codec import CoreCodec
from vitmimo.codec.networks.published import PATCH_VALUES, PublishedCodec
from vitmimo.codec.networks.vit_codec import ViTCodec
from vitmimo.codec.networks.widening import widened
from vitmimo.errors import InputError
from vitmimo.media.files import check_writable
from vitmimo.schemes import checkpoint_path
from vitmimo.settings import one_of, parse_antennas, parse_ratio
from vitmimo_training.cluster import Cluster
from vitmimo_training.recipe import RECIPES, Recipe
from vitmimo_training.request import Request, differences
from vitmimo_training.trainer import Run, Trainer


def start(request: Request, run: Run, cluster: Cluster) -> Trainer:
    """A trainer that is ready to train. A checkpoint of another run is refused, not replaced."""
    check_writable(run.out.parent)
    if request.init == "linear":
        raise InputError("`linear` has no network to train; its tables are those of --init default")
    progress = {
        "step": 0,
        "seconds": 0.0,
        "data": run.pictures.counts(),
        "request": request.record(),
    }
    if run.out.exists():
        return _resumed(request, run, cluster, progress)

    torch.manual_seed(request.changes.get("seed", 0))
    if request.init:
        origin = Checkpoint.load(checkpoint_path(request.init), request.codec)
        if request.architecture not in (None, origin.architecture):
            raise InputError(f"--init holds a {origin.architecture!r}, which --arch cannot change")
        codec, progress["init"] = origin.build(request.codec), origin.progress
        codec = _grown(codec, request.arguments) if request.arguments else codec
        recipe = _recipe(request, _tuning_recipe(origin))
    else:
        is_published = request.kind() is PublishedCodec
        recipe = _recipe(
            request, RECIPES.get(architecture_name(request.kind()), RECIPES["default"])
        )
        needed = _published_arguments(recipe) if is_published else {}
        codec = (
            _construct(request.kind(), needed | request.arguments)
            if request.instance is None
            else request.instance
        )
    if isinstance(codec, Adapter):
        recipe = _at_its_own_ratio(recipe, codec, request)
    trainer = Trainer(codec, recipe, run, cluster, progress, request.csi_file)
    if cluster.leads and (not request.init or (recipe.refit and isinstance(codec, CoreCodec))):
        trainer.prepare()
    return trainer


def _resumed(request: Request, run: Run, cluster: Cluster, asked: dict[str, Any]) -> Trainer:
    """The run goes on by its own recipe and settings, whatever the presets have become."""
    stored = Checkpoint.load(run.out)
    differing = differences(asked["request"], stored)
    if differing := differing + ["data"] * (asked["data"] != stored.progress.get("data")):
        raise InputError(
            f"{run.out} holds another run (it differs in {', '.join(differing)}): "
            "choose a new --out, and start from those weights with --init"
        )
    codec, recipe = stored.build(request.codec), Recipe.from_json(stored.recipe)
    trainer = Trainer(codec, recipe, run, cluster, asked | stored.progress, request.csi_file)
    trainer.optimiser.load(stored.trainer)
    return trainer


def _recipe(request: Request, usual: Recipe) -> Recipe:
    recipe = RECIPES[one_of("the recipe", request.preset, [*RECIPES])] if request.preset else usual
    if request.csi_file:
        rx, tx = read_csi(request.csi_file).shape[2:]
        recipe = replace(recipe, antennas=(f"{tx}x{rx}",))
    if request.changes.get("loss") == "ms-ssim":
        # Its five scales need large crops.
        recipe = replace(recipe, crop=192, thumbnail_share=0)
    return replace(recipe, **request.changes)


def _at_its_own_ratio(recipe: Recipe, codec: Adapter, request: Request) -> Recipe:
    """A model of one ratio trains at that ratio and its own SNRs, on 2x2 unless told otherwise."""
    antennas = recipe.antennas if request.csi_file else request.changes.get("antennas", ("2x2",))
    ratio = float(codec.symbols_a_value() / min(min(parse_antennas(each)) for each in antennas))
    own: dict[str, Any] = {
        "antennas": antennas,
        "ratio": (ratio, ratio),
        "snr_db": codec.snr_range_db,
    }
    return replace(recipe, **own | request.changes)


def _tuning_recipe(origin: Checkpoint) -> Recipe:
    """The paper's network serves only the link and the tiles that it was built for."""
    tuning = RECIPES["finetune"]
    if origin.architecture != "published":
        return tuning
    own = Recipe.from_json(origin.recipe)
    return replace(own, steps=tuning.steps, learning_rate=own.learning_rate / 4)


def _construct(kind: type[Codec], arguments: dict[str, Any]) -> Codec:
    try:
        return kind(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot build {kind.__name__}: {error}") from error


def _grown(codec: Codec, arguments: dict[str, Any]) -> Codec:
    """A codec of other settings that has all these weights, and fresh ones for the rest.

    A ViT's two kinds of encoder share no weights, so a change of kind starts it afresh.
    """
    if isinstance(codec, CoreCodec) and "waveform" in arguments:
        arguments = arguments | {
            "waveform": codec.waveform.changed(arguments["waveform"]).as_json()
        }
    grown, weights = _construct(type(codec), codec.settings | arguments), codec.state_dict()
    if isinstance(codec, ViTCodec) and grown.settings["rehearsal"] != codec.settings["rehearsal"]:
        weights = {name: w for name, w in weights.items() if not name.startswith("encoder.")}
    shapes = {name: weight.shape for name, weight in grown.state_dict().items()}
    old, new = (each.settings.get("width") for each in (codec, grown))
    may_widen = isinstance(codec, ViTCodec) and old and new and new > old and not new % old
    for name, weight in weights.items():
        if shapes.get(name) == weight.shape:
            continue
        if not (may_widen and name in shapes and name.startswith(("encoder.", "decoder."))):
            raise InputError(
                f"with --init, --set may only add weights or multiply a ViT's width, but {name} "
                "would not fit"
            )
        weights[name] = widened(name, weight, shapes[name])
    grown.load_state_dict(weights, strict=False)
    return grown


def _published_arguments(recipe: Recipe) -> dict[str, Any]:
    """The paper's network is built for the recipe's one ratio and count of streams."""
    streams = {min(parse_antennas(antennas)) for antennas in recipe.antennas}
    symbols = {
        PATCH_VALUES * parse_ratio(ratio) * count for ratio in recipe.ratio for count in streams
    }
    if len(symbols) > 1 or max(symbols).denominator > 1:
        raise InputError("the published network needs one ratio, with 48 x ratio x streams whole")
    return {"symbols": int(max(symbols))}
