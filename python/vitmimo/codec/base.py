"""The one interface between a codec and the blocks, the trainer and the radio."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Decoded(NamedTuple):
    """pictures: (batch, 3, height, width), nominally 0..1.

    coarse: (batch,) bool, true where side information was lost; None for a codec that has none.
    lost: (batch,) bool, true where a digital code failed, so that there is no picture at all.
    """

    pictures: Tensor
    coarse: Tensor | None = None
    lost: Tensor | None = None


class Codec(nn.Module, ABC):
    """A codec sees only scalar channels, y = x + w, and the variance of each w: the heatmap.

    Pass the constructor's keyword arguments on to `Codec.__init__`. A checkpoint stores them as
    JSON and builds the codec from them again.
    """

    adapts_streams = False
    """Whether it serves any count of symbols, so that the open loop may choose its count of
    streams. If not, it always gets one stream for each antenna of the smaller array."""
    is_digital = False
    """Whether it fails outright in more noise than planned. It is then planned on a bound."""

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    @abstractmethod
    def encode(self, pictures: Tensor, planned: Tensor) -> Tensor:
        """Returns (batch, n) complex symbols, of mean power 1 or less in each picture.

        pictures: (batch, 3, height, width) in 0..1. planned: (batch, n), the noise variance that
        the transmitter expects on each symbol. It is finite; unless the codec `is_digital`, it is
        a whole number of dB.
        """

    @abstractmethod
    def decode(
        self, symbols: Tensor, planned: Tensor, actual: Tensor, size: tuple[int, int]
    ) -> Decoded:
        """symbols: (batch, n) complex. size: the pictures' (height, width).

        actual: (batch, n), the noise variance that the receiver measured. A lost symbol is 0,
        with infinite variance.
        """

    def prepare(self, batches: Iterable[Tensor]) -> None:
        """Fit whatever is not learned by gradient. Called once, before training from scratch."""


def shown_error(received: Tensor, sent: Tensor) -> Tensor:
    """received - sent, less the overshoot of pure black and white, which clipping takes off."""
    is_hidden = (sent >= 1) & (received > 1) | (sent <= 0) & (received < 0)
    return (received - sent).masked_fill(is_hidden, 0)


def unit_power(symbols: Tensor) -> Tensor:
    """Scale each row of (batch, n) complex symbols to a mean power of 1."""
    power = torch.view_as_real(symbols).square().sum(-1).mean(-1, keepdim=True)
    return symbols * (power + 1e-12).rsqrt()
