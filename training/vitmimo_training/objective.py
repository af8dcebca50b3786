"""The device's part of a step: a prepared batch across its channels, and the loss."""

from torch import Tensor, nn

from vitmimo.codec.base import Codec, shown_error
from vitmimo.codec.core.codec import CoreCodec, to_reals
from vitmimo.errors import InputError
from vitmimo.media import perceptual
from vitmimo_training.batches import Batch
from vitmimo_training.recipe import Recipe

LEAST_SIDES = {
    "mse": 1,
    "ms-ssim": perceptual.MS_SSIM_LEAST_SIDE,
    "lpips": perceptual.LPIPS_LEAST_SIDE,
}
PERCEPTUAL_FLOOR = 1e-3
"""Added inside the logarithm of a perceptual loss, as `mse_floor` is to the MSE."""
MSE_SHARE = 0.25
"""LPIPS alone hardly sees shifts of colour, so this share of its loss stays the MSE."""


class Objective(nn.Module):
    """With a built-in codec nothing here reads a value on the host, so the device never waits."""

    def __init__(self, codec: Codec, recipe: Recipe) -> None:
        super().__init__()
        self.codec, self._recipe = codec, recipe

    def forward(self, batch: Batch) -> Tensor:
        recipe, sent, received = self._recipe, batch.pictures, self.cross(batch)
        if min(sent.shape[2:]) < (least := LEAST_SIDES[recipe.loss]):
            raise InputError(
                f"the loss {recipe.loss} needs pictures of {least} pixels a side or more"
            )
        if recipe.loss == "ms-ssim":
            return self._mean(1 - perceptual.ms_ssim(received, sent), PERCEPTUAL_FLOOR)
        error = shown_error(received, sent) if recipe.clipped_loss else received - sent
        loss = self._mean(error.square().mean((1, 2, 3)), recipe.mse_floor)
        if recipe.loss == "lpips":
            distance = perceptual.lpips(str(sent.device))(received, sent)
            return self._mean(distance, PERCEPTUAL_FLOOR).lerp(loss, MSE_SHARE)
        return loss

    def _mean(self, errors: Tensor, floor: float) -> Tensor:
        return ((errors + floor).log() if self._recipe.log_loss else errors).mean()

    def cross(self, batch: Batch) -> Tensor:
        """The received pictures. The core's coded side bits are taken to arrive."""
        codec, (pictures, channels, mapping, *_) = self.codec, batch
        size = pictures.shape[2], pictures.shape[3]
        if mapping is None or not isinstance(codec, CoreCodec):
            received = channels(codec.encode(pictures, channels.planned))
            return codec.decode(received, channels.planned, channels.actual, size).pictures
        coeffs, grid = codec.analyse(pictures)
        symbols = codec.send(codec.shape(coeffs, mapping, channels.planned, grid), mapping)
        return codec.receive(*to_reals(channels(symbols), channels.actual), mapping, size)
