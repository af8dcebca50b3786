"""What the networks are told of a batch's coefficients."""

import math
from dataclasses import dataclass, replace

from torch import Tensor

from vitmimo.codec.core.mapping import Mapping
from vitmimo.codec.core.splits import Splits
from vitmimo.codec.core.transform import DC
from vitmimo.codec.core.waveform import Waveform

NEPERS_PER_DB = math.log(10) / 10


@dataclass(frozen=True)
class Knowledge:
    """What the receiver knows, or what the transmitter plans it to. Logarithms are natural.

    indices, log_snr: shaped as coefficients; each one's variance index, and its log(1 + SNR).
    log_top: (batch,), the log variance of index 0. log_step: from one index to the next.
    dc_error: (batch, 3), the mean log error variance of the DC terms.
    rotation: (batch, 3, 3), of the pictures' colours, if they have one.
    """

    indices: Tensor
    log_snr: Tensor
    log_top: Tensor
    log_step: float
    dc_error: Tensor
    splits: Splits
    rotation: Tensor | None

    @classmethod
    def of(
        cls, mapping: Mapping, boost: Tensor, snr: Tensor, splits: Splits, waveform: Waveform
    ) -> "Knowledge":
        """boost: (batch,), a factor on every prior. snr: (batch, reals), of each symbol."""
        log_snr = mapping.place(snr.log1p())
        dc_error = mapping.dc_log_variance + boost.log()[:, None] - log_snr[..., DC].mean((1, 2))
        log_top = boost.log() + NEPERS_PER_DB * waveform.top_variance_db
        log_step = -NEPERS_PER_DB * waveform.variance_step_db
        rotation = mapping.axes.rotation if mapping.axes else None
        return cls(mapping.indices, log_snr, log_top, log_step, dc_error, splits, rotation)

    def log_prior(self) -> Tensor:
        return self.log_top.view(-1, 1, 1, 1).add(self.indices, alpha=self.log_step)

    def part(self, tiles: tuple[slice, ...]) -> "Knowledge":
        """That of some tiles."""
        indices, log_snr = self.indices[tiles], self.log_snr[tiles]
        return replace(self, indices=indices, log_snr=log_snr, splits=self.splits.part(tiles))
