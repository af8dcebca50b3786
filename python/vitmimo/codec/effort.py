"""Effort: the transmitter fits what it sends to one picture, through its own copy of the decoder.

It uses only the picture and the plan, and the receiver needs no change.

Each step is part of a Newton step on half the squared error. For a coefficient of Wiener weight w,
the curvature is w^2 through its estimate, and w (1 - w) through the power that it takes from the
others. Their sum is w, so the Newton step is the gradient over w.
"""

import torch
from torch import Tensor

from vitmimo.codec.base import shown_error
from vitmimo.codec.core.codec import CoreCodec, to_reals
from vitmimo.codec.core.mapping import moved
from vitmimo.codec.networks.panes import GRADIENT_BYTES_A_PIXEL
from vitmimo.media.memory import check_room

RATE = 0.4
"""The part of the first step that is taken, tuned on validation pictures. It falls to 0."""
FEW_STEPS = 6
"""Fewer steps than this cannot average their noise away, so they are shorter in proportion."""
LONGEST_STEP = 3
"""In planned errors of the coefficient. A draw that slips a helix's turn asks for far more."""
MOST_STEPS = 1000


@torch.inference_mode(False)
@torch.enable_grad()
def encode_with_effort(codec: CoreCodec, pictures: Tensor, planned: Tensor, steps: int) -> Tensor:
    """As `codec.encode`, after `steps` steps of gradient descent on the sent coefficients."""
    check_room(GRADIENT_BYTES_A_PIXEL * pictures[:, 0].numel(), "effort on this picture")
    pictures, planned, size = pictures.clone(), planned.clone(), pictures.shape[2:]
    with torch.no_grad():
        coeffs, grid = codec.analyse(pictures)
        mapping = moved(codec.arrange(coeffs, planned.cpu().numpy(), grid), pictures.device)
        carried = codec.shape(coeffs, mapping, planned, grid).requires_grad_()
        snr = mapping.planned_snr(planned)
        weight = (snr / (1 + snr)).clamp(min=1e-12)
        longest = LONGEST_STEP * (mapping.variance / (1 + snr)).sqrt()

    rate = RATE * min(steps / FEW_STEPS, 1)
    draws = torch.Generator(pictures.device).manual_seed(0)
    for step in range(steps):
        # Each draw serves twice, with either sign, which cancels most of its part in the gradient.
        if step % 2 == 0:
            noise = torch.randn(
                planned.shape, generator=draws, dtype=torch.complex64, device=draws.device
            )
        symbols = codec.send(carried, mapping) + (-1) ** step * planned.sqrt() * noise
        received = codec.receive(*to_reals(symbols, planned), mapping, (size[0], size[1]))
        error = shown_error(received, pictures).square().sum()
        (gradient,) = torch.autograd.grad(error / 2, carried)
        newton = (gradient / weight).clamp(-longest, longest)
        carried.detach().sub_(newton, alpha=rate * (1 - step / steps))
    return codec.send(carried.detach(), mapping)
