"""What the networks are told of each tile's spectrum: its noise and its energy, band by band."""

import math
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from vitmimo.codec.core.knowledge import Knowledge
from vitmimo.codec.core.transform import COEFFS, DC
from vitmimo.codec.core.waveform import TILE
from vitmimo.codec.networks.precision import mixed_precision

BANDS = 24
FEATURES = 3 * BANDS + 3
TYPICAL = -7.0
"""The natural logarithm of a typical error variance."""


def exp(x: Tensor, factor: float = 1.0) -> Tensor:
    """e^(factor x). torch's exp2 is several times faster than its exp on AMD processors."""
    return (x * (factor / math.log(2))).exp2_()


@cache
def _frequency_maps(device: torch.device) -> tuple[Tensor, Tensor]:
    """Luma has six rings of three directions, and each chroma plane three. DC is in no band."""
    # A tensor made in inference mode could not serve a later training step.
    with torch.inference_mode(False):
        down, across = torch.meshgrid(*[torch.arange(TILE).float()] * 2, indexing="ij")
        radius = down.hypot(across)
        direction = (2 * down > across).long() + (down > 2 * across).long()
        luma = 3 * torch.bucketize(radius, torch.tensor([3.5, 6.5, 10.5, 15.5, 22.5])) + direction
        chroma = torch.bucketize(radius, torch.tensor([4.5, 11.5]))
        bands = F.one_hot(torch.stack([luma, 18 + chroma, 21 + chroma]).flatten()).float()
        bands[DC] = 0
        whitening = torch.tensor([0.25, 0.55, 0.8])[:, None, None] * radius**0.8
        return bands.to(device), whitening.flatten().to(device)


class Spectrum:
    """Coefficients with what is known of them. Logarithms are of variances.

    bands: (3072, 24), one-hot. whitening: (3072,), a weight that flattens a typical spectrum.
    log_error: of the Wiener estimate. tile_error: its mean over a tile's AC terms.
    unheard: the share of the prior variance that is left as error.
    features: (batch, rows, columns, 75).
    """

    def __init__(self, coeffs: Tensor, known: Knowledge, is_mixed: bool) -> None:
        """is_mixed: whether the sums over bands may be in `mixed_precision`."""
        self.bands, self.whitening = _frequency_maps(coeffs.device)
        self.is_ac, sizes = self.bands.sum(1), self.bands.sum(0)
        self.log_snr = known.log_snr
        self.log_prior = known.log_prior()
        self.log_error = self.log_prior - self.log_snr
        dc_error = known.dc_error[:, None, None].expand(*coeffs.shape[:3], -1)
        self.log_error[..., DC] = dc_error
        self.unheard = exp(self.log_snr, -1)
        energy = coeffs.square() * exp(self.log_prior, -1)
        with mixed_precision(coeffs.device, is_mixed):
            parts = exp(self.log_error), energy, 1 - self.unheard, self.log_snr, self.log_error
            error, energy, heard, log_snr, log_error = ((x @ self.bands).float() for x in parts)
        self.tile_error = (error.sum(-1, keepdim=True) / COEFFS).log()
        # Where more energy arrived than the class promised, more is missing too.
        surplus = (energy + 1) / (heard + 1)
        errors = (torch.cat([log_error / sizes, dc_error], -1) - TYPICAL) / 3
        self.features = torch.cat([log_snr / (2 * sizes), errors, 2 * surplus.log()], -1)

    def views(self, coeffs: Tensor) -> tuple[Tensor, Tensor]:
        """What every ViT sees of coefficients: the picture, and the picture whitened."""
        return 2 * coeffs, self.whitening * coeffs
