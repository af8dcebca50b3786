"""An encoder that rehearses: it runs the decoder on what would arrive, and corrects for its errors.

With c the coefficients, w their Wiener weights and D the decoder, the rehearsal is D(w c), the
picture that a draw of no noise would give. Three clues come of it, all equal if D changes nothing:

    loss = (1 - w) c             what the Wiener estimate leaves out
    miss = c - D(w c)            what the decoder still gets wrong
    pull = J' miss               the change of its input that mends that fastest; J is its Jacobian

Power has a price, which the allocation has set so that the loss alone is not worth mending. So
pull - loss is the Newton step for a decoder of J = 1, and the encoder starts by taking part of it.
"""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vitmimo.codec.base import shown_error
from vitmimo.codec.core.knowledge import Knowledge
from vitmimo.codec.networks.spectrum import BANDS, FEATURES, Spectrum, exp
from vitmimo.codec.networks.vit import ViT, zeroed

CONDITIONS = FEATURES + 2 * BANDS
FIRST_WEIGHTS = ((0.4, 0.0, 0.0), (0.0, 0.0, 0.0))
"""Of each clue, for a coefficient that is heard clearly, and then the change for one that is not
heard. On validation pictures the best fixed step is 0.3 to 0.6 of the pull."""
EXACT = 2e-6
"""The error variance of a picture that is all but exact: 57 dB, near that of rounding to 8 bits."""
UNDONE = 0.6
"""The part of its guess at the encoder's change that a receiver takes back. On validation pictures
0.5 and 0.75 do equally well; the guess lacks the detail that was never sent."""


def faded(changed: Tensor, coeffs: Tensor, s: Spectrum) -> Tensor:
    """What a network made of the coefficients, fading back to them as the error e falls to `EXACT`.

    The decoder learns to count on the encoder's corrections, and what is left of the two is more
    than such a picture's own error. The weight e^4 / (e^4 + EXACT^4) is 94% at 54 dB and 6% at 60.
    """
    log_error = exp(s.tile_error).mean((1, 2), keepdim=True).log()
    return coeffs.lerp(changed, (4 * (log_error - math.log(EXACT))).sigmoid())


def undone(change: Tensor, estimate: Tensor, known: Knowledge, planned: Knowledge) -> Tensor:
    """The estimate without the encoder's change, which mends an error that a clean channel lacks.

    The change is in the estimate with the Wiener weight w. Of the planned error, the share
    1 - (1 - w) / (1 - w_planned) did not come.
    """
    weight = 1 - exp(known.log_snr, -1)
    spared = (1 - exp(planned.log_snr - known.log_snr)).clamp(min=0)
    return estimate.addcmul(weight * spared, change, value=-UNDONE)


class Clues(NamedTuple):
    """Shaped as coefficients: pull - loss, miss - loss, and the loss."""

    pull: Tensor
    miss: Tensor
    loss: Tensor


@torch.inference_mode(False)
@torch.enable_grad()
def rehearse(
    restore: Callable[[Tensor, Knowledge], Tensor],
    show: Callable[[Tensor, Knowledge], Tensor],
    coeffs: Tensor,
    s: Spectrum,
    known: Knowledge,
) -> Clues:
    """restore: the decoder. show: coefficients to pictures. The clues carry no gradient."""
    # Autograd cannot keep a tensor that was made in inference mode, but it can keep a copy.
    known = deepcopy(known)
    loss = coeffs.detach() * s.unheard * s.is_ac
    estimate = (coeffs.detach() - loss).requires_grad_()
    restored = restore(estimate, known)
    # Rounding makes pure black and white exact again.
    sent = (255 * show(coeffs.detach(), known)).round_() / 255
    error = shown_error(show(restored, known), sent).square().sum()
    pull, miss = torch.autograd.grad(-error / 2, [estimate, restored])
    return Clues(pull - loss, miss - loss, loss)


class RehearsingEncoder(nn.Module):
    """It adds a weighted sum of the clues, and the output of a ViT that sees them."""

    def __init__(self, planes: int, width: int, depths: Sequence[int]) -> None:
        """planes: the count of the ViT's inputs besides the two clues."""
        super().__init__()
        self.vit = ViT(planes + 6, 3, width, depths, CONDITIONS)
        self.filter = nn.Sequential(
            nn.Linear(CONDITIONS, 64), nn.SiLU(), zeroed(nn.Linear(64, len(Clues._fields) * BANDS))
        )
        self.weights = nn.Parameter(torch.tensor(FIRST_WEIGHTS))

    @staticmethod
    def inputs(clues: Clues, s: Spectrum) -> tuple[list[Tensor], Tensor]:
        """The ViT's views of the pull and the miss, and the condition with their band energies."""
        own, tile = exp(s.log_error, -0.5) * s.is_ac, exp(s.tile_error, -0.5) * s.is_ac
        pull, miss = clues.pull * (1 - s.unheard), clues.miss + clues.loss
        # A pull much larger than the miss shows a steep decoder, which needs a shorter step.
        energies = [
            ((clue * own).square() @ s.bands / s.bands.sum(0)).add(0.01).log() / 2
            for clue in (pull, miss)
        ]
        return [pull * own, miss * tile / 2], torch.cat([s.features, *energies], -1)

    def forward(self, clues: Clues, residual: Tensor, s: Spectrum, condition: Tensor) -> Tensor:
        """What to add to the coefficients. residual: the ViT's output."""
        change = residual * exp(s.log_error, 0.5)
        by_band = self.filter(condition).split(BANDS, -1)
        for clue, bands, (heard, unheard) in zip(clues, by_band, self.weights.T, strict=True):
            change = change.addcmul(clue, (bands @ s.bands.T + heard).addcmul(unheard, s.unheard))
        return change * s.is_ac
