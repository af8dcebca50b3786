"""The Vision Transformer of the default codec.

Features are (batch, height, width, channels). Attention stays within a 32x32 tile and
convolutions cross tiles, so any picture size works. A condition is one vector for each tile.
"""

from collections.abc import Sequence
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CONDITION = 32
HEAD_WIDTH = 32

Layer = TypeVar("Layer", bound=nn.Module)


def zeroed(layer: Layer) -> Layer:
    """The layer with all parameters at 0, so that it starts by adding nothing."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _merge(x: Tensor, side: int) -> Tensor:
    batch, height, width, _ = x.shape
    return x.reshape(batch, height // side, side, width // side, -1).transpose(2, 3).flatten(3)


def _split(x: Tensor, side: int) -> Tensor:
    batch, height, width, _ = x.shape
    patches = x.reshape(batch, height, width, side, -1).transpose(2, 3)
    return patches.reshape(batch, side * height, side * width, -1)


class Conv(nn.Conv2d):
    """A convolution of features. With a side of 1 it is a linear layer, and a faster one."""

    def __init__(self, inputs: int, outputs: int, side: int = 1, bias: bool = True) -> None:
        super().__init__(inputs, outputs, side, padding=side // 2, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        return self._with(self.weight, self.bias, x)

    def halves(self, x: Tensor) -> list[Tensor]:
        """The two halves of the output, each contiguous: bfloat16 is slow on short strides."""
        assert self.bias is not None
        pairs = zip(self.weight.chunk(2), self.bias.chunk(2), strict=True)
        return [self._with(weight, bias, x) for weight, bias in pairs]

    def _with(self, weight: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
        planes = F.conv2d(x.permute(0, 3, 1, 2), weight, bias, padding=self.padding)
        return planes.permute(0, 2, 3, 1)


class Modulation(nn.Module):
    """Normalises features, then scales and shifts each tile's by its condition."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = zeroed(nn.Linear(CONDITION, 2 * width))

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        batch, rows, cols, _ = condition.shape
        scale, shift = self.project(condition)[:, :, None, :, None].chunk(2, -1)
        tiles = F.layer_norm(x, x.shape[3:]).reshape(
            batch, rows, x.shape[1] // rows, cols, -1, x.shape[3]
        )
        return torch.addcmul(shift, tiles, 1 + scale).reshape(x.shape)


class Block(nn.Module):
    """Optional attention within each tile, and a modulated SwiGLU of 3x3 neighbourhoods."""

    def __init__(self, width: int, attend: bool) -> None:
        super().__init__()
        self.attend = attend
        if attend:
            self.qkv = Conv(width, 3 * width, bias=False)
            self.mix = zeroed(Conv(width, width, bias=False))
        self.modulate = Modulation(width)
        self.expand = Conv(width, 2 * width, 3)
        self.reduce = zeroed(Conv(width, width, bias=False))

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        gate, value = self.expand.halves(self.modulate(x, condition))
        x = self.reduce(F.silu(gate).mul_(value)).add_(x)
        if not self.attend:
            return x
        side, width = x.shape[1] // condition.shape[1], x.shape[3]
        tiles = _merge(F.layer_norm(x, (width,)), side)
        return _split(self.attention(tiles.view(-1, side * side, width)).view_as(tiles), side).add_(
            x
        )

    def attention(self, tokens: Tensor) -> Tensor:
        """softmax(Q K' / sqrt(d)) V among each of (tiles, tokens, width), and the mix of the heads.

        On a CPU, torch's fused kernel takes three times as long for so few tokens in bfloat16.
        Features come before tokens here, so that every copy moves whole rows.
        """
        _, count, width = tokens.shape
        qkv = self.qkv.weight.flatten(1) @ tokens.flatten(0, 1).T
        q, k, v = qkv.view(3, -1, HEAD_WIDTH, len(tokens), count).transpose(2, 3).flatten(1, 2)
        heads = v @ (k.mT @ (q * HEAD_WIDTH**-0.5)).softmax(1)
        joined = heads.view(-1, len(tokens), HEAD_WIDTH, count).transpose(1, 2).reshape(width, -1)
        return joined.T @ self.mix.weight.flatten(1).T


class ViT(nn.Module):
    """Local blocks on 2x2 patches around attention blocks on 4x4 patches. It starts at zero output.

    depths: the counts of local blocks before, of attention blocks, and of local blocks after.
    """

    def __init__(
        self, inputs: int, outputs: int, width: int, depths: Sequence[int], features: int
    ) -> None:
        super().__init__()
        before, middle, after = depths
        self.condition = nn.Sequential(
            nn.Linear(features, 64), nn.SiLU(), nn.Linear(64, CONDITION), nn.SiLU()
        )
        self.embed = nn.Conv2d(inputs, width, 2, stride=2)
        self.before = nn.ModuleList(Block(width, attend=False) for _ in range(before))
        self.down = Conv(4 * width, 2 * width)
        self.middle = nn.ModuleList(Block(2 * width, attend=True) for _ in range(middle))
        self.up = Conv(2 * width, 4 * width)
        self.after = nn.ModuleList(Block(width, attend=False) for _ in range(after))
        self.head = zeroed(Conv(width, 4 * outputs))

    def forward(self, planes: Tensor, heatmap: Tensor) -> Tensor:
        """Planes to planes, (batch, inputs or outputs, height, width), of whole tiles.

        heatmap: (batch, tile rows, tile columns, features).
        """
        condition = self.condition(heatmap)
        fine = self.embed(planes.contiguous(memory_format=torch.channels_last)).permute(0, 2, 3, 1)
        for block in self.before:
            fine = block(fine, condition)
        coarse = self.down(_merge(fine, 2))
        for block in self.middle:
            coarse = block(coarse, condition)
        fine = _split(self.up(coarse), 2).add_(fine)
        for block in self.after:
            fine = block(fine, condition)
        return F.pixel_shuffle(self.head(fine).permute(0, 3, 1, 2), 2)
