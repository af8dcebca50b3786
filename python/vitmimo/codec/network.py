"""The Vision Transformer that both ends of the default codec use.

Features are (batch, height, width, channels). Attention stays within a 32x32 tile and
convolutions cross tiles, so any picture size works. A condition is one vector for each tile.
"""

from collections.abc import Callable, Iterable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CONDITION = 32
HEAD_WIDTH = 32
STRIP_TILES = 24


def zeroed(layer: nn.Module) -> nn.Module:
    """The layer with all parameters at 0, so that it starts by adding nothing."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def by_strips(
    work: Callable[..., Tensor], condition: Tensor, *maps: Tensor, overwrite: bool = False
) -> Tensor:
    """`work(condition, *maps)`, a few rows of tiles at a time, for work that stays within a tile.

    That keeps its intermediates in the cache, and their memory independent of the picture's size.
    condition: (batch, tile rows, tile columns, ...). Axis 1 of each map spans the same rows.
    overwrite: the result may take the first map's place.
    """
    batch, rows, cols = condition.shape[:3]
    step = max(STRIP_TILES // (batch * cols), 1)
    if rows <= step or torch.is_grad_enabled() or not condition.is_cpu:
        return work(condition, *maps)
    strips = zip(*(x.split(step * x.shape[1] // rows, 1) for x in (condition, *maps)), strict=True)
    first = work(*next(strips))
    shape = (batch, first.shape[1] // step * rows, *first.shape[2:])
    result = maps[0] if overwrite else first.new_empty(shape)
    head, *rest = result.split(first.shape[1], 1)
    head.copy_(first)
    for place, strip in zip(rest, strips, strict=True):
        place.copy_(work(*strip))
    return result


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
        nearby = self.position(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return by_strips(self._within_tiles, condition, nearby.add_(x), overwrite=True)

    def _within_tiles(self, condition: Tensor, x: Tensor) -> Tensor:
        (batch, rows, cols, _), width = condition.shape, x.shape[3]
        side, heads = x.shape[1] // rows, width // HEAD_WIDTH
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

    def forward(self, planes: Iterable[Tensor], heatmap: Tensor) -> Tensor:
        """Returns 3 planes for some groups of 3, each (batch, 3, height, width) of whole tiles.

        heatmap: (batch, tile rows, tile columns, features).
        """
        condition = self.condition(heatmap)
        fine = by_strips(self._embed, condition, *(group.permute(0, 2, 3, 1) for group in planes))
        for block in self.before:
            fine = block(fine, condition)
        coarse = by_strips(lambda _, x: self.down(_merge(x, 2)), condition, fine)
        for block in self.middle:
            coarse = block(coarse, condition)
        fine = by_strips(
            lambda _, x, y: x + _split(self.up(y), 2), condition, fine, coarse, overwrite=True
        )
        del coarse
        for block in self.after:
            fine = block(fine, condition)
        return by_strips(lambda _, x: _split(self.head(x), 2), condition, fine).permute(0, 3, 1, 2)

    def _embed(self, _: Tensor, *groups: Tensor) -> Tensor:
        planes = torch.cat([group.permute(0, 3, 1, 2) for group in groups], 1)
        # The linear layer over each 2x2 patch, as a convolution, which needs no transposed copy.
        kernel = self.embed.weight.view(-1, 2, 2, planes.shape[1]).permute(0, 3, 1, 2)
        return F.conv2d(planes, kernel, self.embed.bias, stride=2).permute(0, 2, 3, 1).contiguous()
