"""The precision of the networks' matrix products."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel


@cache
def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Where it is emulated, float32 is faster."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def network_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it, unless the environment sets VITMIMO_FLOAT32."""
    is_short = _has_bfloat16(device) and not os.environ.get("VITMIMO_FLOAT32")
    return torch.bfloat16 if is_short else torch.float32


@contextmanager
def mixed_precision(device: torch.device, enabled: bool = True) -> Iterator[torch.dtype]:
    """A context in which matrix products run in `network_dtype`, if enabled. Gives their type."""
    dtype = network_dtype(device) if enabled else torch.float32
    with ExitStack() as stack:
        if dtype == torch.bfloat16:
            stack.enter_context(torch.autocast(device.type, torch.bfloat16))
            if device.type == "cpu" and torch.is_grad_enabled():
                # The fused kernel's backward pass is four times slower in bfloat16.
                stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        yield dtype
