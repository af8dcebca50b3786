"""A trained codec as the radio uses it: NumPy in and out, with its promises checked."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vitmimo.codec.base import Codec, Decoded
from vitmimo.codec.checkpoint import architecture_name
from vitmimo.codec.core.codec import CoreCodec
from vitmimo.codec.effort import MOST_STEPS, encode_with_effort
from vitmimo.codec.threads import threads_for
from vitmimo.errors import InputError
from vitmimo.settings import within

POWER_TOLERANCE = 1e-3


def check_device(device: str) -> str:
    """The name of a torch device, if this machine has it."""
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"cannot use the device {device!r}: {str(error).splitlines()[0]}"
        ) from None
    return device


def to_tensor(pictures: Sequence[np.ndarray] | np.ndarray, device: torch.device | str) -> Tensor:
    """uint8 pictures of one size to (batch, 3, height, width) in 0..1."""
    planar = torch.from_numpy(np.stack(list(pictures))).to(device).permute(0, 3, 1, 2)
    return planar.contiguous().float().div_(255)


def to_arrays(pictures: Tensor) -> np.ndarray:
    """The inverse of `to_tensor`, rounded and clipped."""
    values = (pictures * 255).round_().clamp_(0, 255).to(torch.uint8)
    return values.permute(0, 2, 3, 1).contiguous().cpu().numpy()


def checked_encode(codec: Codec, pictures: Tensor, planned: Tensor, effort: int = 0) -> Tensor:
    """`codec.encode`, held to the bandwidth and the power that the link allows."""
    if effort and isinstance(codec, CoreCodec):
        symbols = encode_with_effort(codec, pictures, planned, effort)
    else:
        symbols = codec.encode(pictures, planned)
    name = type(codec).__name__
    if symbols.shape != planned.shape or not symbols.is_complex():
        raise InputError(
            f"{name}.encode must return complex symbols of shape {tuple(planned.shape)}, "
            f"not {symbols.dtype} {tuple(symbols.shape)}"
        )
    power = 2 * float(torch.view_as_real(symbols.detach()).square().mean((1, 2)).max())
    if not power <= 1 + POWER_TOLERANCE:
        raise InputError(f"{name}.encode must keep the mean power at 1 or less, not {power:.4g}")
    return symbols


def checked_decode(
    codec: Codec, symbols: Tensor, planned: Tensor, actual: Tensor, size: tuple[int, int]
) -> Decoded:
    """`codec.decode`, held to its return type."""
    decoded = codec.decode(symbols, planned, actual, size)
    shape = (len(symbols), 3, *size)
    if not isinstance(decoded, Decoded) or decoded.pictures.shape != shape:
        raise InputError(f"{type(codec).__name__}.decode must return Decoded with shape {shape}")
    if not decoded.pictures.detach().sum().isfinite():
        raise InputError(f"{type(codec).__name__}.decode returned NaN or infinity")
    return decoded


class Model:
    """Encodes and decodes batches of uint8 pictures of one size. effort: see `codec.effort`."""

    def __init__(self, codec: Codec, device: str = "cpu", name: str = "", effort: int = 0) -> None:
        self.name = name or type(codec).__name__
        with torch.inference_mode(False):
            self.codec, self.device = codec.to(check_device(device)).eval(), device
        self.effort = within("the effort", effort, 0, MOST_STEPS)
        if effort and not isinstance(codec, CoreCodec):
            raise InputError(f"effort needs a model with our core, which {self.name} is not")
        self.adapts_streams, self.is_digital = codec.adapts_streams, codec.is_digital
        self.identity = zlib.crc32(architecture_name(type(codec)).encode())
        """A 32-bit hash of the waveform and the weights, by which a frame names its model."""
        if isinstance(codec, CoreCodec):
            self.identity = zlib.crc32(codec.waveform.fingerprint(), self.identity)
        for _, tensor in sorted(codec.state_dict().items()):
            raw = tensor.cpu().flatten().contiguous().view(torch.uint8).numpy()
            self.identity = zlib.crc32(raw.data, self.identity)

    @torch.inference_mode()
    def encode(self, pictures: Sequence[np.ndarray], planned: np.ndarray) -> np.ndarray:
        """Returns (batch, n) complex64 symbols. planned: (batch, n)."""
        with threads_for(len(pictures) * pictures[0].size // 3):
            symbols = checked_encode(
                self.codec, to_tensor(pictures, self.device), self._put(planned), self.effort
            )
        return symbols.to(torch.complex64).cpu().numpy()

    @torch.inference_mode()
    def decode(
        self, symbols: np.ndarray, planned: np.ndarray, actual: np.ndarray, size: tuple[int, int]
    ) -> tuple[np.ndarray, list[bool | None]]:
        """The pictures, and for each whether it is only the coarse one; None if it is lost."""
        received, plans, heatmaps = (self._put(array) for array in (symbols, planned, actual))
        with threads_for(len(symbols) * size[0] * size[1]):
            pictures, coarse, lost = checked_decode(self.codec, received, plans, heatmaps, size)
        flags = ([False] * len(pictures) if f is None else f.tolist() for f in (coarse, lost))
        return to_arrays(pictures), [None if gone else c for c, gone in zip(*flags, strict=True)]

    def _put(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(np.require(array, requirements=["C", "W"]), device=self.device)
