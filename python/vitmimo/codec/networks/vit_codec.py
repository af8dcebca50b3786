"""Our codec: Vision Transformers around the core."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vitmimo.codec.core.codec import CoreCodec
from vitmimo.codec.core.knowledge import Knowledge
from vitmimo.codec.core.splits import Splits
from vitmimo.codec.core.transform import COEFFS, Tiling
from vitmimo.codec.core.waveform import TILE
from vitmimo.codec.networks.panes import by_panes
from vitmimo.codec.networks.precision import mixed_precision
from vitmimo.codec.networks.rehearsal import RehearsingEncoder, faded, rehearse, undone
from vitmimo.codec.networks.spectrum import BANDS, FEATURES, TYPICAL, Spectrum, exp
from vitmimo.codec.networks.vit import ViT, zeroed
from vitmimo.codec.networks.widening import WIDTH_STEP
from vitmimo.errors import InputError


class ViTCodec(CoreCodec):
    """The ViTs start at zero output, so training starts from the core's quality.

    width: features of a 2x2 patch, a multiple of 16. encoder, decoder: each ViT's `depths`; an
    encoder of no blocks is left out. heatmap: False hides the heatmap from the ViTs' conditions,
    for the ablation; the core still uses it. rehearsal: whether the encoder is a
    `RehearsingEncoder`, and both ends are `faded`. waveform: see `CoreCodec`.
    """

    def __init__(
        self,
        width: int = 32,
        encoder: Sequence[int] = (0, 1, 0),
        decoder: Sequence[int] = (0, 2, 1),
        heatmap: bool = True,
        waveform: dict[str, Any] | None = None,
        rehearsal: bool = False,
    ) -> None:
        depths = {"encoder": list(encoder), "decoder": list(decoder)}
        super().__init__(waveform, width=width, **depths, heatmap=heatmap, rehearsal=rehearsal)
        if width % WIDTH_STEP or not 16 <= width <= 512 or max(*encoder, *decoder) > 64:
            raise InputError("the width must be a multiple of 16 up to 512, and a depth at most 64")
        # With trees, the error varies within a tile, and a plane of input shows how.
        self._maps_error = bool(self.waveform.trees)
        self.encoder: ViT | RehearsingEncoder | None = None
        if rehearsal:
            self.encoder = RehearsingEncoder(6 + self._maps_error, width, encoder)
        elif any(encoder):
            self.encoder = ViT(6 + self._maps_error, 3, width, encoder, FEATURES)
        self.decoder = ViT(9 + self._maps_error, 6, width, decoder, FEATURES)
        self.filter = nn.Sequential(
            nn.Linear(FEATURES, 64), nn.SiLU(), zeroed(nn.Linear(64, 2 * BANDS))
        )
        self.step_size = nn.Parameter(torch.tensor([0.22, 0.22, -0.3, -0.3]))

    @property
    def _is_mixed(self) -> bool:
        """Format 1's waveform runs in float32, so that its recordings give the same pictures."""
        return self.training or bool(self.waveform.trees)

    def analog(self, coeffs: Tensor, planned: Callable[[], Knowledge], grid: Tiling) -> Tensor:
        match self.encoder:
            case ViT() as encoder:
                return by_panes(partial(self._shape, encoder), coeffs, planned(), grid)
            case RehearsingEncoder() as encoder:
                work = partial(self._shape_by_rehearsal, encoder)
                return by_panes(work, coeffs, planned(), grid, takes_gradient=True)
        return coeffs

    def refine(self, estimate: Tensor, known: Knowledge, grid: Tiling) -> Tensor:
        return by_panes(self._restore, estimate, known, grid)

    def unshape(
        self, estimate: Tensor, known: Knowledge, planned: Callable[[], Knowledge], grid: Tiling
    ) -> Tensor:
        """The receiver rehearses on its own first picture, to guess the transmitter's change."""
        if not self.settings["rehearsal"]:
            return estimate
        plan, first = planned(), self.refine(estimate, known, grid)
        return undone(self.analog(first, lambda: plan, grid) - first, estimate, known, plan)

    def _shape(self, encoder: ViT, coeffs: Tensor, known: Knowledge, grid: Tiling) -> Tensor:
        s = Spectrum(coeffs, known, self._is_mixed)
        (residual,) = self._run(encoder, s.views(coeffs), s.features, s, known, grid)
        # The DC terms are left alone: a shift of the whole picture is one the decoder cannot see.
        scale = exp(s.log_error.add(s.log_snr, alpha=0.5), 0.5) * s.is_ac
        return coeffs.addcmul(scale, residual)

    def _shape_by_rehearsal(
        self, encoder: RehearsingEncoder, coeffs: Tensor, known: Knowledge, grid: Tiling
    ) -> Tensor:
        s = Spectrum(coeffs, known, self._is_mixed)
        steps = partial(self._restore, grid=grid), partial(self.show, grid=grid)
        clues = rehearse(*steps, coeffs, s, known)
        views, features = encoder.inputs(clues, s)
        (residual,) = self._run(encoder.vit, [*s.views(coeffs), *views], features, s, known, grid)
        return faded(coeffs + encoder(clues, residual, s, self._condition(features)), coeffs, s)

    def _restore(self, estimate: Tensor, known: Knowledge, grid: Tiling) -> Tensor:
        s = Spectrum(estimate, known, self._is_mixed)
        in_noise_units = exp(s.log_prior + s.tile_error, -0.25) * (s.is_ac / 2)
        views = *s.views(estimate), in_noise_units * estimate
        heard, unheard = self._run(self.decoder, views, s.features, s, known, grid)
        trust, band_scale = self.filter(self._condition(s.features)).chunk(2, -1)
        # The residual's scale: learned powers of the error, of its tile's mean and of the SNR.
        own, tile, by_snr, bias = self.step_size
        offset = tile * (s.tile_error - TYPICAL) + (0.5 - own) * TYPICAL + bias + math.log(2)
        scale = (band_scale @ s.bands.T).add_(offset)
        scale = exp(scale.addcmul_(own, s.log_error).addcmul_(by_snr, s.log_snr))
        filtered = estimate.addcmul(estimate * s.unheard, trust @ s.bands.T)
        restored = filtered.addcmul_(scale, heard.lerp(unheard, s.unheard))
        return faded(restored, estimate, s) if self.settings["rehearsal"] else restored

    def _condition(self, features: Tensor) -> Tensor:
        return features * self.settings["heatmap"]

    def _run(
        self,
        network: ViT,
        views: Sequence[Tensor],
        features: Tensor,
        s: Spectrum,
        known: Knowledge,
        grid: Tiling,
    ) -> Sequence[Tensor]:
        """The network works on pixels; its inputs and its outputs are sets of coefficients."""
        splits = known.splits
        with mixed_precision(s.log_snr.device, self._is_mixed) as dtype:
            planes = grid.synthesise(splits.undo(torch.cat([view.to(dtype) for view in views], -1)))
            if any(padding := (0, -grid.width % TILE, 0, -grid.height % TILE)):
                planes = F.pad(planes, padding, mode="replicate")
            if self._maps_error:
                planes = torch.cat([planes, self._error_map(s, splits).to(dtype)], 1)
            outputs = network(planes, self._condition(features))[..., : grid.height, : grid.width]
            return splits.apply(grid.analyse(outputs)).float().split(COEFFS, -1)

    def _error_map(self, s: Spectrum, splits: Splits) -> Tensor:
        """A plane of the luma's expected error, block by block."""
        # The root of the error, since a few large errors matter more than its mean logarithm.
        blocks = splits.luma_block_means(exp(s.log_error.detach()[..., : TILE**2], 0.5))
        shown = (2 * blocks.log() - TYPICAL) / 6 * self.settings["heatmap"]
        return F.interpolate(shown[:, None], scale_factor=8)
