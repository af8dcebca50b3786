"""The one table from a name or a file to a codec."""

import importlib.util
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from vitmimo.baselines.av1 import AV1
from vitmimo.baselines.hevc import HEVC
from vitmimo.codec.base import Codec
from vitmimo.codec.checkpoint import Checkpoint, CodecName
from vitmimo.codec.core.codec import CoreCodec
from vitmimo.codec.model import Model
from vitmimo.errors import InputError
from vitmimo.media.folders import as_path

WEIGHTS = Path(__file__).with_name("weights")
SHIPPED = {
    name: WEIGHTS / f"{name}.safetensors" for name in ("default", "best", "published", "cnn")
}
SHIPPED["linear"] = SHIPPED["default"]
RELEASED = {
    0x9F279D11: ("default", "default"),
    0xC41BDE56: ("linear", "default"),
    0x964A1B11: ("best", "best"),
    0xB58066B2: ("published", "published"),
    0x03CDD2CC: ("cnn", "cnn"),
    0xCBAD317A: ("default", "default-0.1.0"),
    0x17B32162: ("linear", "default-0.1.0"),
    0x883216FD: ("best", "best-0.1.0"),
}
"""Every model that a release has shipped, by its id: its name, and the stem of its file in
`WEIGHTS`. Weights that are retired stay there under another stem, for the frames that name them."""
BOUNDS = {"hevc-capacity": HEVC, "av1-capacity": AV1}
"""The schemes that put a picture codec under an ideal channel code."""

ModelName = str | os.PathLike[str]


def has_sionna() -> bool:
    return bool(importlib.util.find_spec("sionna"))


def hevc_ldpc(margin_db: float = 0.0, header_bytes: int = 0) -> Codec:
    """The digital scheme that is really sent."""
    if not has_sionna():
        raise InputError("hevc-ldpc needs Sionna; docs/install.md says how to add it")
    from vitmimo.baselines.ldpc import HevcLdpc

    return HevcLdpc(margin_db, header_bytes)


def checkpoint_path(model: ModelName) -> Path:
    """The file behind a shipped model's name, or behind a path."""
    return SHIPPED.get(str(model)) or as_path(model)


def load_codec(model: ModelName, codec: CodecName | None = None) -> Codec:
    """model: one of `SHIPPED`, `hevc-ldpc` or a checkpoint. `linear` is the default's core."""
    if model == "hevc-ldpc":
        return hevc_ldpc()
    return _as_named(Checkpoint.load(checkpoint_path(model), codec).build(codec), model)


def _as_named(built: Codec, model: ModelName) -> Codec:
    return built.core() if model == "linear" and isinstance(built, CoreCodec) else built


def load_model(
    model: ModelName = "default",
    codec: CodecName | None = None,
    device: str = "cpu",
    effort: int = 0,
) -> Model:
    """The codec of `load_codec`, as the radio uses it."""
    return Model(load_codec(model, codec), device, str(model), effort)


@lru_cache(maxsize=64)
def released_model(identity: int, device: str = "cpu") -> Model | None:
    """The model that a frame names, if a release has shipped it. It loads on first use."""
    if identity not in RELEASED:
        if not has_sionna():
            return None
        from vitmimo.baselines import ldpc_format1

        digital = (
            Model(codec, device, "hevc-ldpc") for codec in (hevc_ldpc(), ldpc_format1.HevcLdpc())
        )
        return next((model for model in digital if model.identity == identity), None)
    name, stem = RELEASED[identity]
    built = Checkpoint.load(WEIGHTS / f"{stem}.safetensors").build()
    is_retired = SHIPPED[name].stem != stem
    return Model(_as_named(built, name), device, f"{name} (retired)" if is_retired else name)


def load_models(
    models: ModelName | Sequence[ModelName], codec: CodecName | None, device: str, effort: int = 0
) -> list[Model]:
    """One model or several. Among several, `codec` is the class of those that are not shipped."""
    names = [models] if isinstance(models, str | os.PathLike) else list(dict.fromkeys(models))
    own = [name for name in names if str(name) not in (*SHIPPED, "hevc-ldpc")] or names
    return [load_model(name, codec if name in own else None, device, effort) for name in names]
