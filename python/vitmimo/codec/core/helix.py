"""Helices: a Shannon-Kotel'nikov map for the few coefficients that need more than one symbol.

One real value y takes three real symbols: the axis y, and the circle A cos(wy), A sin(wy). The
circle's phase gives y finely, and the axis tells which turn. More noise than planned blurs the
turn, and the estimate falls back on the axis alone, so there is no cliff.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vitmimo.codec.core.waveform import Waveform

TURNS_WEIGHED = 2
"""The receiver weighs this many turns on each side of the nearest."""


def design(one_plus_snr: np.ndarray, waveform: Waveform) -> tuple[np.ndarray, np.ndarray]:
    """For coefficients that would reach 1 + SNR = q on one symbol: the share a of that symbol's
    power that the axis keeps, and the rate w times the noise's deviation.

    With turns of p noise deviations, the axis costs a, and the circle and its error cost
    2 p / (2 pi sqrt(a q)). The sum is least at a = (p / 2 pi)^(2/3) q^(-1/3). Where a is held
    above that, the turns lengthen by a power of the excess.
    """
    turn = waveform.helix_pitch / (2 * math.pi)
    best = np.cbrt(turn**2 / one_plus_snr)
    share = np.maximum(best, waveform.least_axis_share)
    return share, (best / share) ** waveform.turn_growth / turn


class Helices(NamedTuple):
    """Each is (batch, helices). axis, cosine, sine: indices of real symbols. rate: w.

    amplitude: A. A frame with fewer helices is padded with some of amplitude 0, on a symbol that
    carries no coefficient.
    """

    axis: Tensor
    cosine: Tensor
    sine: Tensor
    rate: Tensor
    amplitude: Tensor

    def wind(self, reals: Tensor) -> Tensor:
        """Add the circles to (batch, reals) symbols."""
        phase = self.rate * reals.gather(1, self.axis)
        circle = torch.cat([self.amplitude * phase.cos(), self.amplitude * phase.sin()], 1)
        return reals.scatter_add(1, torch.cat([self.cosine, self.sine], 1), circle)

    def unwind(self, reals: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Each axis's posterior mean and variance, in place of its value and its noise."""
        axis, axis_noise = reals.gather(1, self.axis), noise.gather(1, self.axis)
        phase, circle_noise = self._read_circle(reals, noise)

        # Turn m puts y at the axis plus offset_m, with the weight exp(-offset_m^2 / 2 variance).
        nearest = (phase - self.rate * axis + math.pi) % (2 * math.pi) - math.pi
        turns = torch.arange(-TURNS_WEIGHED, TURNS_WEIGHED + 1, device=reals.device)
        offsets = (nearest + 2 * math.pi * turns[:, None, None]) / self.rate
        weights = (offsets.square() / (-2 * (axis_noise + circle_noise))).softmax(0)
        offset = (weights * offsets).sum(0)
        turn_variance = (weights * (offsets - offset).square()).sum(0).detach()

        # Within a turn, axis and circle are two Gaussian readings of y.
        trust = 1 / (1 + circle_noise / axis_noise)
        variance = trust * circle_noise + trust.square() * turn_variance
        # Without the axis the turn is unknown, and the phase says nothing.
        heard = axis_noise.isfinite()
        return (
            reals.scatter(1, self.axis, axis + heard * trust * offset),
            noise.scatter(1, self.axis, variance.where(heard, axis_noise)),
        )

    def _read_circle(self, reals: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The phase, and the variance of the y that it gives.

        The phase's likelihood is von Mises, of concentration k = A |received| / noise. The wrapped
        normal of the same resultant has the variance -2 ln(I1(k) / I0(k)).
        """
        cosine, sine = (
            self.amplitude * reals.gather(1, index) / noise.gather(1, index) + 1e-9
            for index in (self.cosine, self.sine)
        )
        concentration = cosine.hypot(sine).detach().double()
        resultant = torch.special.i1e(concentration) / torch.special.i0e(concentration)
        return sine.atan2(cosine), -2 * resultant.log().float() / self.rate.square()
