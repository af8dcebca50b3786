"""Effort: the transmitter fits what it sends to one picture, through its own copy of the decoder.

It uses only the picture and the plan, and the receiver needs no change.
"""

import torch
from torch import Tensor

from vitmimo.codec.base import shown_error
from vitmimo.codec.core.codec import CoreCodec, to_reals
from vitmimo.codec.core.mapping import moved
from vitmimo.codec.networks.panes import GRADIENT_BYTES_A_PIXEL
from vitmimo.media.memory import check_room

RATE = 0.12
"""Adam's first step, in units of a coefficient's planned error. It falls linearly to 0."""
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
        carried = codec.shape(coeffs, mapping, planned, grid)
        error = (mapping.variance / (1 + mapping.planned_snr(planned))).sqrt()

    change = torch.zeros_like(carried, requires_grad=True)
    optimiser = torch.optim.Adam([change], betas=(0.8, 0.99), eps=1e-20)
    draws = torch.Generator(pictures.device).manual_seed(0)
    for step in range(steps):
        # Each draw serves twice, with either sign, which cancels most of its part in the gradient.
        if step % 2 == 0:
            noise = torch.randn(
                planned.shape, generator=draws, dtype=torch.complex64, device=draws.device
            )
        symbols = (
            codec.send(carried + error * change, mapping) + (-1) ** step * planned.sqrt() * noise
        )
        received = codec.receive(*to_reals(symbols, planned), mapping, (size[0], size[1]))
        mse = shown_error(received, pictures).square().mean((1, 2, 3))
        (mse + 1e-12).log().sum().backward(inputs=[change])
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / steps)
        optimiser.step()
        optimiser.zero_grad()
    return codec.send(carried + error * change.detach(), mapping)
