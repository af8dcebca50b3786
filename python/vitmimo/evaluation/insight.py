"""What the codec did with a frame, as far as the receiver can tell from the frame alone."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vitmimo.codec.core.codec import CoreCodec
from vitmimo.codec.core.mapping import Mapping, moved
from vitmimo.codec.core.transform import COEFFS
from vitmimo.codec.core.waveform import TILE
from vitmimo.codec.model import Model
from vitmimo.codec.networks.vit import HEAD_WIDTH, Block
from vitmimo.codec.networks.vit_codec import ViTCodec
from vitmimo.link.decode import decode
from vitmimo.link.header import Frame
from vitmimo.link.messages import Equalized, Picture


@dataclass(frozen=True)
class Insight:
    """planned, actual: the heatmaps, (uses, streams) noise variances. picture: as decoded.

    symbols, power: (tile rows, tile columns), the complex symbols that each tile got and its share
    of the frame's expected power. attention: see `attention_received`. Each is None for a codec
    that has no such thing.
    """

    frame: Frame
    model: str
    planned: np.ndarray
    actual: np.ndarray
    picture: np.ndarray | None
    symbols: np.ndarray | None = None
    power: np.ndarray | None = None
    attention: np.ndarray | None = None


def by_tile(mapping: Mapping) -> tuple[np.ndarray, np.ndarray]:
    """The first frame's symbols and shares of power, each (tile rows, tile columns).

    The side information belongs to no tile. Nor do the DC terms, which are transformed together.
    """
    source, helices = mapping.source[0], mapping.helices
    tile = torch.where((mapping.gain[0] > 0) & (source % TILE**2 > 0), source // COEFFS, -1)
    # A helix's circle carries the same coefficient as its axis.
    for circle in (helices.cosine[0], helices.sine[0]):
        tile[circle] = tile[helices.axis[0]]
    power, placed = mapping.expected_powers()[0], tile >= 0
    rows, columns = mapping.indices.shape[1:3]

    def total(weights: Tensor) -> np.ndarray:
        return tile[placed].bincount(weights[placed], rows * columns).view(rows, columns).numpy()

    return total(torch.full_like(power, 0.5)), total(power / power.sum())


def attention_received(qkv: Tensor, columns: int) -> np.ndarray:
    """How much each patch is attended to: softmax(Q K' / sqrt(d)), averaged over heads and queries.

    qkv: (tiles, side, side, 3 x width), since attention stays within a tile. Returns (patch rows,
    patch columns), scaled so that 1 is an even share.
    """
    tiles, side = qkv.shape[:2]
    query, key, _ = qkv.float().reshape(tiles, side**2, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
    received = (query @ key.mT / HEAD_WIDTH**0.5).softmax(-1).mean((1, 2)) * side**2
    patches = received.view(-1, columns, side, side).transpose(1, 2)
    return patches.reshape(-1, columns * side).cpu().numpy()


class Inspector:
    """Decodes with its own copy of a model, and keeps what passes through it on the way."""

    def __init__(self, model: Model) -> None:
        codec = copy.deepcopy(model.codec)
        self._model = Model(codec, model.device, model.name)
        self._mappings: list[Mapping] = []
        self._projection = torch.empty(0)
        if isinstance(codec, CoreCodec):
            receive = codec.receive

            def keeping(reals: Tensor, noise: Tensor, mapping: Mapping, *more: Any) -> Tensor:
                self._mappings.append(mapping)
                return receive(reals, noise, mapping, *more)

            vars(codec)["receive"] = keeping
        if isinstance(codec, ViTCodec) and len(codec.decoder.middle):
            last = codec.decoder.middle[-1]
            assert isinstance(last, Block)
            attention = last.attention

            def projecting(tokens: Tensor) -> Tensor:
                side = math.isqrt(tokens.shape[1])
                self._projection = last.qkv(tokens.unflatten(1, (side, side)))
                return attention(tokens)

            vars(last)["attention"] = projecting

    def __call__(self, equalized: Equalized) -> Insight:
        self._mappings.clear()
        self._projection = torch.empty(0)
        frame = equalized.reception.frame
        (result,) = decode(self._model, [equalized])
        found: dict[str, Any] = {}
        if self._mappings:
            found["symbols"], found["power"] = by_tile(moved(self._mappings[0], "cpu"))
        # The map is of the decoder's last pass. A large picture passes in panes, and gets none.
        rows, columns = -(-frame.height // TILE), -(-frame.width // TILE)
        if len(self._projection) == rows * columns:
            found["attention"] = attention_received(self._projection, columns)
        planned = frame.plan.heatmap(frame.uses).reshape(equalized.heatmap.shape)
        pixels = result.pixels if isinstance(result, Picture) else None
        return Insight(frame, self._model.name, planned, equalized.heatmap, pixels, **found)
