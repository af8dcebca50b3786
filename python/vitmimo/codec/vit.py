"""The default codec: two Vision Transformers around the linear core."""

import math
from collections.abc import Iterable, Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vitmimo.codec.linear import LinearCodec, Mapping
from vitmimo.codec.network import ViT, by_strips, zeroed
from vitmimo.codec.transform import COEFFS, DC, TILE, Tiling
from vitmimo.errors import InputError

BANDS = 24
LOG2 = math.log(2)
TYPICAL = -7.0
"""The natural logarithm of a typical error variance."""


def _frequency_maps() -> tuple[Tensor, Tensor]:
    """Each coefficient's band, one-hot (3072, 24), and a (3072,) weight that flattens a spectrum.

    Luma has six rings of three directions, and each chroma plane three rings. DC is in no band.
    """
    down, across = torch.meshgrid(*[torch.arange(TILE).float()] * 2, indexing="ij")
    radius = down.hypot(across)
    direction = (2 * down > across).long() + (down > 2 * across).long()
    luma = 3 * torch.bucketize(radius, torch.tensor([3.5, 6.5, 10.5, 15.5, 22.5])) + direction
    chroma = torch.bucketize(radius, torch.tensor([4.5, 11.5]))
    bands = F.one_hot(torch.stack([luma, 18 + chroma, 21 + chroma]).flatten()).float()
    bands[DC] = 0
    whitening = torch.tensor([0.25, 0.55, 0.8])[:, None, None] * radius**0.8
    return bands, whitening.flatten()


class ViTCodec(LinearCodec):
    """The ViTs start at zero output, so training starts from the linear core's quality.

    width: features of a 2x2 patch, a multiple of 16. encoder, decoder: each ViT's `depths`.
    heatmap: False hides the heatmap from the networks, for the ablation; the core still uses it.
    """

    bands: Tensor
    whitening: Tensor

    def __init__(
        self,
        width: int = 32,
        encoder: Sequence[int] = (0, 1, 0),
        decoder: Sequence[int] = (1, 3, 1),
        heatmap: bool = True,
    ) -> None:
        super().__init__(width=width, encoder=list(encoder), decoder=list(decoder), heatmap=heatmap)
        if width % 16 or not 16 <= width <= 512 or max(*encoder, *decoder) > 64:
            raise InputError("the width must be a multiple of 16 up to 512, and a depth at most 64")
        bands, whitening = _frequency_maps()
        self.register_buffer("bands", bands, persistent=False)
        self.register_buffer("whitening", whitening, persistent=False)
        self.power = nn.Sequential(
            nn.Linear(2 * BANDS, 64), nn.SiLU(), zeroed(nn.Linear(64, BANDS))
        )
        self.encoder = ViT(6, width, encoder, 2 * BANDS)
        self.decoder = ViT(9, width, decoder, 2 * BANDS)
        self.step_size = nn.Parameter(torch.tensor([0.25, 0.25, 0.0, 0.0]))

    def gains(self, mapping: Mapping) -> Tensor:
        return self._gains(mapping, self._heatmap(*mapping.planned_logs()))

    def analog(self, coeffs: Tensor, mapping: Mapping) -> Tensor:
        log_snr, log_error = mapping.planned_logs()
        heatmap = self._heatmap(log_snr, log_error)
        # The DC terms are left alone: a shift of the whole picture is one the decoder cannot see.
        scale = log_error.add_(log_snr, alpha=0.5).mul_(0.5).exp_().mul_(2 * self.bands.sum(1))
        del log_snr
        residual = _run(self.encoder, mapping.grid, self._views(coeffs), heatmap)
        return self._gains(mapping, heatmap) * mapping.pick(coeffs.addcmul(scale, residual))

    def refine(self, estimate: Tensor, log_error: Tensor, log_snr: Tensor, grid: Tiling) -> Tensor:
        is_ac = self.bands.sum(1)
        log_mean = by_strips(lambda x: (x.exp() @ is_ac / COEFFS).log()[..., None], log_error)
        # The DC terms are those of the whole picture's DCT; each tile shares in all their errors.
        dc_error = torch.zeros_like(log_error[:, :1, :1])
        dc_error[..., DC] = log_error[..., DC].mean((1, 2), keepdim=True)
        own, tile, by_snr, bias = self.step_size

        def in_noise_units(mean: Tensor, error: Tensor, snr: Tensor, values: Tensor) -> Tensor:
            return values * (is_ac / 2) * (-0.25 * (error + snr + mean)).exp()

        def corrected(
            mean: Tensor, error: Tensor, snr: Tensor, values: Tensor, residual: Tensor
        ) -> Tensor:
            """Scales the residual by learned powers of the error, its tile's mean and the SNR."""
            offset = tile * (mean - TYPICAL) + (0.5 - own) * TYPICAL + bias + LOG2
            exponent = offset.addcmul(own, dc_error.addcmul(is_ac, error)).addcmul(by_snr, snr)
            return values.addcmul(exponent.exp(), residual)

        maps = log_mean, log_error, log_snr, estimate

        def views() -> Iterator[Tensor]:
            yield from self._views(estimate)
            yield by_strips(in_noise_units, *maps)

        residual = _run(self.decoder, grid, views(), self._heatmap(log_snr, log_error))
        return by_strips(corrected, *maps, residual)

    def _views(self, coeffs: Tensor) -> Iterator[Tensor]:
        """The picture, and the picture with its spectrum flattened."""
        yield 2 * coeffs
        yield self.whitening * coeffs

    def _heatmap(self, log_snr: Tensor, log_error: Tensor) -> Tensor:
        """What the networks see: each tile's band means of log(1 + SNR) and of log error."""
        mean = self.bands / self.bands.sum(0)
        features = torch.cat([log_snr @ mean / 2, (log_error @ mean - TYPICAL) / 3], -1)
        return features if self.settings["heatmap"] else 0 * features

    def _gains(self, mapping: Mapping, heatmap: Tensor) -> Tensor:
        correction = mapping.pick(self.power(heatmap) @ self.bands.T)
        return mapping.gain * (correction * mapping.tunable).exp()


def _run(network: ViT, grid: Tiling, views: Iterable[Tensor], heatmap: Tensor) -> Tensor:
    """The network works on pixels; its inputs and its output are coefficients."""
    planes = (grid.synthesise(view) for view in views)
    if any(padding := (0, -grid.width % TILE, 0, -grid.height % TILE)):
        planes = (F.pad(group, padding, mode="replicate") for group in planes)
    return grid.analyse(network(planes, heatmap)[..., : grid.height, : grid.width])
