"""The Vision Transformer that both ends of the default codec use.

Features are (batch, height, width, channels). Attention stays within a 32x32 tile and
convolutions cross tiles, so any picture size works. A condition is one vector for each tile.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CONDITION = 32
HEAD_WIDTH = 32


def zeroed(layer: nn.Module) -> nn.Module:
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


class Modulation(nn.Module):
    """Scales and shifts each tile's features by its condition."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = zeroed(nn.Linear(CONDITION, 2 * width))

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        batch, rows, cols, _ = condition.shape
        scale, shift = self.project(condition)[:, :, None, :, None].chunk(2, -1)
        tiles = x.view(batch, rows, x.shape[1] // rows, cols, -1, x.shape[3])
        return torch.addcmul(shift, tiles, 1 + scale).view(x.shape)


class Block(nn.Module):
    """A depthwise convolution, optional attention within each tile, and a modulated SwiGLU."""

    def __init__(self, width: int, attend: bool) -> None:
        super().__init__()
        self.attend = attend
        self.position = nn.Conv2d(width, width, 3, padding=1, groups=width)
        if attend:
            self.qkv = nn.Linear(width, 3 * width, bias=False)
            self.mix = zeroed(nn.Linear(width, width, bias=False))
        self.modulate = Modulation(width)
        self.gate, self.value = nn.Linear(width, 2 * width), nn.Linear(width, 2 * width)
        self.reduce = zeroed(nn.Linear(2 * width, width, bias=False))

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        (batch, rows, cols, _), width = condition.shape, x.shape[3]
        side, heads = x.shape[1] // rows, width // HEAD_WIDTH
        x = x + self.position(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        if self.attend:
            tokens = _merge(F.layer_norm(x, (width,)), side).view(-1, side * side, width)
            qkv = (
                self.qkv(tokens).view(-1, side * side, 3, heads, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
            )
            attended = F.scaled_dot_product_attention(*qkv).transpose(1, 2).flatten(2)
            x = x + _split(self.mix(attended).view(batch, rows, cols, -1), side)
        normed = self.modulate(F.layer_norm(x, (width,)), condition)
        return x + self.reduce(F.silu(self.gate(normed)) * self.value(normed))


class ViT(nn.Module):
    """Local blocks on 2x2 patches around attention blocks on 4x4 patches. It starts at zero output.

    depths: the counts of local blocks before, of attention blocks, and of local blocks after.
    """

    def __init__(self, planes: int, width: int, depths: Sequence[int], features: int) -> None:
        super().__init__()
        before, middle, after = depths
        self.condition = nn.Sequential(
            nn.Linear(features, 64), nn.SiLU(), nn.Linear(64, CONDITION), nn.SiLU()
        )
        self.embed = nn.Linear(4 * planes, width)
        self.before = nn.ModuleList(Block(width, attend=False) for _ in range(before))
        self.down = nn.Linear(4 * width, 2 * width)
        self.middle = nn.ModuleList(Block(2 * width, attend=True) for _ in range(middle))
        self.up = nn.Linear(2 * width, 4 * width)
        self.after = nn.ModuleList(Block(width, attend=False) for _ in range(after))
        self.head = zeroed(nn.Linear(width, 4 * 3))

    def forward(self, planes: Tensor, heatmap: Tensor) -> Tensor:
        """Returns 3 planes for (batch, planes, height, width) of whole tiles.

        heatmap: (batch, tile rows, tile columns, features).
        """
        condition = self.condition(heatmap)
        fine = self.embed(_merge(planes.permute(0, 2, 3, 1), 2))
        for block in self.before:
            fine = block(fine, condition)
        coarse = self.down(_merge(fine, 2))
        for block in self.middle:
            coarse = block(coarse, condition)
        fine = fine + _split(self.up(coarse), 2)
        for block in self.after:
            fine = block(fine, condition)
        return _split(self.head(fine), 2).permute(0, 3, 1, 2)
