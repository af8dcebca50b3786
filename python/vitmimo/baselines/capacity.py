"""Water-filling, the capacity of a MIMO channel, and HEVC at that capacity."""

from collections.abc import Sequence

import numpy as np

from vitmimo.baselines.hevc import Ladder, decode
from vitmimo.channels.flat import FlatChannel
from vitmimo.errors import InputError
from vitmimo.link.messages import Lost, Picture
from vitmimo.link.scoring import scored
from vitmimo.link.settings import LinkSettings
from vitmimo.mimo.equalizer import hermitian
from vitmimo.mimo.plan import Report
from vitmimo.settings import channel_uses


def water_fill(noise: np.ndarray, counts: np.ndarray, total: float) -> np.ndarray:
    """The powers max(w - noise, 0) whose sum, with `counts` channels of each noise, is `total`."""
    order = np.argsort(noise)
    levels = (total + np.cumsum((counts * noise)[order])) / np.cumsum(counts[order])
    return np.maximum(levels.min() - noise, 0)


def capacity(planned: Report, actual: Report, closed_loop: bool) -> tuple[float, float]:
    """Bits a channel use: the rate that the transmitter picks, and what the channel then carries.

    In open loop the power is even, and the rate is still the channel's own: an upper bound.
    """
    tx = planned.channel.shape[2]
    covariance = np.eye(tx)
    if closed_loop:
        _, singular, right = np.linalg.svd(planned.channel[0], full_matrices=False)
        noise = planned.noise_power / (singular.astype(float) ** 2 + 1e-30)
        covariance = (hermitian(right) * water_fill(noise, np.ones(len(noise)), tx)) @ right

    def information(state: Report) -> float:
        channel = state.channel[0].astype(complex)
        received = channel @ covariance @ hermitian(channel) / state.noise_power
        return float(np.linalg.slogdet(np.eye(len(channel)) + received)[1] / np.log(2))

    return information(planned), information(actual)


class CapacityLink:
    """An ideal channel code on the same channel draws as `Link`. ladders: by picture identity."""

    def __init__(self, settings: LinkSettings, ladders: dict[int, Ladder]) -> None:
        channel = settings.new_channel()
        if not isinstance(channel, FlatChannel):
            raise InputError("hevc-capacity is a bound for the flat PHY")
        self._settings, self._channel, self._ladders, self._number = settings, channel, ladders, 0

    def send(self, pictures: Sequence[Picture]) -> list[Picture | Lost]:
        return [self._send(picture) for picture in pictures]

    def _send(self, picture: Picture) -> Picture | Lost:
        number, self._number = self._number, self._number + 1
        states = self._channel.begin(number, True), self._channel.begin(number, False)
        rate, carried = capacity(*states, self._settings.loop == "closed")
        if carried < rate * (1 - 1e-9):
            return Lost("the channel fell below the planned rate", picture.name)
        height, width, _ = picture.pixels.shape
        ladder = self._ladders.setdefault(picture.identity, Ladder(picture.pixels))
        picture_slice = ladder.best_slice(
            int(rate * channel_uses((height, width), self._settings.ratio) / 8)
        )
        if picture_slice is None:
            return Lost("the coarsest HEVC picture does not fit", picture.name)
        return scored(Picture(decode(picture_slice, (height, width))), picture)
