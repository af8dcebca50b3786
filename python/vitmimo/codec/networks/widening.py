"""A wider ViT that computes what a trained one does, so that training goes on from there.

Each feature is copied, and a layer that reads the copies shares its weight among them. Uneven
shares leave the sum as it was, and give the copies different gradients, so that they part.
"""

import torch
from torch import Tensor

from vitmimo.codec.networks.vit import HEAD_WIDTH

WIDTH_STEP = 16
"""Widths are multiples of this, so copying such runs keeps every layer's groups apart."""
_HEAD_AXES = {"qkv.weight": 0, "mix.weight": 1}


def widened(name: str, weight: Tensor, shape: torch.Size) -> Tensor:
    """A ViT's weight in a shape that is a whole multiple of its own."""
    for axis, (old, new) in enumerate(zip(weight.shape, shape, strict=True)):
        if new == old:
            continue
        is_heads = _HEAD_AXES.get(".".join(name.split(".")[-2:])) == axis
        runs = weight.unflatten(axis, (-1, 1, HEAD_WIDTH if is_heads else WIDTH_STEP))
        copies = runs.repeat_interleave(new // old, axis + 1)
        if axis == 1:
            uneven = weight.square().mean().sqrt() * torch.randn_like(copies)
            copies = (copies + uneven - uneven.mean(2, keepdim=True)) / (new // old)
        weight = copies.flatten(axis, axis + 2)
    return weight
