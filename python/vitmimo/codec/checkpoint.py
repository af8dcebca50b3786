"""Checkpoints: one safetensors file that describes itself. Reading one never imports anything."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from vitmimo.codec.adapter import Adapter
from vitmimo.codec.base import Codec
from vitmimo.codec.core.codec import CoreCodec
from vitmimo.codec.core.waveform import FORMAT_1
from vitmimo.codec.networks.cnn import CnnBaseline
from vitmimo.codec.networks.published import PublishedCodec
from vitmimo.codec.networks.vit_codec import ViTCodec
from vitmimo.errors import InputError, reading
from vitmimo.media.files import replace_file
from vitmimo.plugins import load_class

FORMAT_VERSION = 2
METADATA_KEY = "vitmimo"
TRAINER_PREFIX = "trainer/"
TORCH_SUFFIXES = (".pth", ".pt", ".ckpt", ".model")
WEIGHT_KEYS = ("state_dict", "model_state_dict", "model", "net")
ARCHITECTURES: dict[str, type[Codec]] = {
    "vit": ViTCodec,
    "published": PublishedCodec,
    "cnn": CnnBaseline,
}

CodecName = str | type[Codec]
"""A user's codec: its class, `module:Class` or `file.py:Class`."""


def codec_class(codec: CodecName) -> type[Codec]:
    """The class that a user names. This runs the user's file, so never pass it a stored name."""
    return load_class(codec, Codec)  # type: ignore[type-abstract]


def architecture_name(kind: type[Codec]) -> str:
    """A built-in architecture's short name, or `user:Class`."""
    built_in = {value: name for name, value in ARCHITECTURES.items()}
    built_in[CoreCodec] = "linear"
    return built_in.get(kind, f"user:{kind.__name__}")


@dataclass(frozen=True)
class Checkpoint:
    """recipe: how it was trained. progress: how far. trainer: what an unfinished run resumes."""

    architecture: str
    settings: dict[str, Any]
    weights: dict[str, Tensor]
    recipe: dict[str, Any] = field(default_factory=dict)
    progress: dict[str, Any] = field(default_factory=dict)
    trainer: dict[str, Tensor] = field(default_factory=dict)

    @classmethod
    def of(cls, codec: Codec, **training: Any) -> "Checkpoint":
        return cls(architecture_name(type(codec)), codec.settings, codec.state_dict(), **training)

    def save(self, path: Path) -> None:
        described = ("architecture", "settings", "recipe", "progress")
        header = {"format": FORMAT_VERSION} | {key: getattr(self, key) for key in described}
        tensors = self.weights | {TRAINER_PREFIX + k: v for k, v in self.trainer.items()}
        copies = {k: v.detach().cpu().contiguous().clone() for k, v in tensors.items()}
        replace_file(path, safetensors.torch.save(copies, {METADATA_KEY: json.dumps(header)}))

    @classmethod
    def load(cls, path: Path, codec: CodecName | None = None) -> "Checkpoint":
        """A file of ours; or torch's own file of weights, if `codec` names the class they fit."""
        if not path.is_file():
            raise InputError(f"{path}: no such checkpoint file")
        if path.suffix.lower() in TORCH_SUFFIXES:
            return cls._from_torch(path, codec)
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = _header(path, file.metadata())
                weights = {name: file.get_tensor(name) for name in file.offset_keys()}
        except (safetensors.SafetensorError, OSError) as error:
            raise InputError(f"{path}: not a whole safetensors file ({error})") from error
        names = [name for name in weights if name.startswith(TRAINER_PREFIX)]
        trainer = {name.removeprefix(TRAINER_PREFIX): weights.pop(name) for name in names}
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise InputError(f"{path}: its weights hold NaN or infinity")
        return cls(weights=weights, trainer=trainer, **header)

    @classmethod
    def _from_torch(cls, path: Path, codec: CodecName | None) -> "Checkpoint":
        if not codec:
            raise InputError(f"{path} holds only weights: name their class with --codec")
        kind = codec_class(codec)
        with reading(path):
            try:
                # This builds tensors and plain containers, and runs nothing that the file names.
                weights = torch.load(path, "cpu", weights_only=True)
            except UnpicklingError:
                raise InputError(
                    "it holds more than tensors; save the model's state_dict()"
                ) from None
            # Training scripts keep the weights beside their optimiser's state.
            while isinstance(weights, dict) and (
                key := next((k for k in WEIGHT_KEYS if k in weights), None)
            ):
                weights = weights[key]
            if not isinstance(weights, dict) or not all(map(torch.is_tensor, weights.values())):
                raise InputError("it holds no state_dict")
        # DataParallel puts `module.` before every name.
        nn.modules.utils.consume_prefix_in_state_dict_if_present(weights, "module.")
        prefix = "net." if issubclass(kind, Adapter) else ""
        return cls(architecture_name(kind), {}, {prefix + name: w for name, w in weights.items()})

    # The encoders take gradients, which weights made in a caller's inference mode would refuse.
    @torch.inference_mode(False)
    def build(self, codec: CodecName | None = None) -> Codec:
        """The codec with these weights. A user's own needs its class named in `codec`."""
        kind = codec_class(codec) if codec else ARCHITECTURES.get(self.architecture)
        if kind is None:
            raise InputError(
                f"the checkpoint holds the codec {self.architecture!r}, which is not built in: "
                "name its class with --codec or the block's Codec parameter"
            )
        if architecture_name(kind) != self.architecture:
            raise InputError(
                f"the checkpoint holds {self.architecture!r}, not {architecture_name(kind)!r}"
            )
        try:
            with torch.random.fork_rng(devices=[]):
                built = kind(**self.settings)
            built.load_state_dict(self.weights)
        except (TypeError, ValueError, RuntimeError) as error:
            reason = " ".join(str(error).split())[:300]
            raise InputError(f"the checkpoint does not fit {kind.__name__}: {reason}") from error
        return built.eval()


def _header(path: Path, metadata: dict[str, str] | None) -> dict[str, Any]:
    kinds = {"architecture": str, "settings": dict, "recipe": dict, "progress": dict}
    try:
        header = json.loads((metadata or {})[METADATA_KEY])
        version = header["format"]
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path}: not a gr-vitmimo checkpoint") from None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path}: checkpoint format {version!r} needs a newer gr-vitmimo")
    is_whole = all(isinstance(header.get(key), kind) for key, kind in kinds.items())
    if not is_whole or version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path}: the checkpoint's description is damaged")
    for migrate in _MIGRATIONS[int(version) - 1 :]:
        migrate(header)
    return {key: header[key] for key in kinds}


def _name_the_waveform(header: dict[str, Any]) -> None:
    """Format 1 to 2. The core's numbers were in the code."""
    if header["architecture"] == "vit":
        header["settings"]["waveform"] = FORMAT_1.as_json()


_MIGRATIONS = (_name_the_waveform,)
"""From each format to the next, in place."""
