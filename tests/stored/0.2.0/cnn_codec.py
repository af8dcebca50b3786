"""A small convolutional codec, with no tiles and no side information."""

import torch
import torch.nn.functional as F
from torch import nn

from vitmimo import Codec, Decoded, unit_power


class CnnCodec(Codec):
    """Its latent has `channels` planes at a quarter of the size; it sends as much as fits."""

    def __init__(self, channels=16):
        super().__init__(channels=channels)
        self.channels = channels
        self.encoder = nn.Sequential(
            nn.Conv2d(3, 32, 4, 2, 1), nn.PReLU(), nn.Conv2d(32, channels, 4, 2, 1)
        )
        self.decoder = nn.Sequential(
            nn.ConvTranspose2d(channels, 32, 4, 2, 1),
            nn.PReLU(),
            nn.ConvTranspose2d(32, 3, 4, 2, 1),
        )

    def encode(self, pictures, planned):
        height, width = pictures.shape[2:]
        padded = F.pad(pictures - 0.5, (0, -width % 4, 0, -height % 4))
        reals = resized(self.encoder(padded).flatten(1), 2 * planned.shape[1])
        return unit_power(torch.complex(reals[:, ::2], reals[:, 1::2]))

    def decode(self, symbols, planned, actual, size):
        height, width = size
        shape = (self.channels, (height + 3) // 4, (width + 3) // 4)
        # The heatmap says how far to trust each symbol. A lost one has infinite noise.
        reals = torch.view_as_real(symbols / (1 + actual)).flatten(1)
        latent = resized(reals, shape[0] * shape[1] * shape[2]).view(-1, *shape)
        return Decoded(self.decoder(latent)[..., :height, :width] + 0.5)


def resized(rows, length):
    """Cut each row to the length, or fill it with zeros."""
    return F.pad(rows, (0, length - rows.shape[1]))
