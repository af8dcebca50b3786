"""The flat link without GNU Radio: the blocks' own stages, with the codec run on batches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vitmimo.channels.flat import FlatChannel
from vitmimo.codec.model import Model
from vitmimo.link.estimate import Estimator
from vitmimo.link.messages import Encoded, Equalized, Estimated, Lost, Picture
from vitmimo.link.receive import Equalizer, decode
from vitmimo.link.scoring import scored
from vitmimo.link.settings import LinkSettings
from vitmimo.link.transmit import Encoder, frame_bursts, precode
from vitmimo.mimo.plan import Report
from vitmimo.modem import flat


class FlatLink:
    """Frame n meets the same channel and noise as it does in the flowgraph with the same seed."""

    def __init__(
        self, model: Model, settings: LinkSettings, channel: FlatChannel | None = None
    ) -> None:
        self._model, self._settings = model, settings
        self._encoder = Encoder(model, settings.antennas, settings.ratio, settings.snr_db)
        self._channel = channel or settings.flat_channel()
        self._number = 0

    def send(self, pictures: Sequence[Picture]) -> list[Picture | Lost]:
        """What arrives of pictures of one size, with their names and PSNRs."""
        first, self._number = self._number, self._number + len(pictures)
        estimators = [Estimator(self._settings.csi, self._settings.estimator) for _ in pictures]
        reports = [self._sound(first + i, estimator) for i, estimator in enumerate(estimators)]
        frames = self._encoder.encode(pictures, first, reports)
        arrived = [self._carry(*pair) for pair in zip(frames, estimators, strict=True)]
        whole = [frame for frame in arrived if isinstance(frame, Equalized)]
        decoded = iter(decode(self._model, whole) if whole else ())
        return [
            replace(frame, name=sent.name)
            if isinstance(frame, Lost)
            else scored(next(decoded), sent)
            for frame, sent in zip(arrived, pictures, strict=True)
        ]

    def _cross(self, encoded: Encoded, estimator: Estimator) -> Report | Estimated | Lost | None:
        (burst,) = frame_bursts(precode(encoded), self._settings.pilots)
        mark = flat.Mark.of(burst)
        truth = self._channel.begin(mark.frame, mark.is_sounding)
        samples = np.asarray(self._channel(flat.modulate(burst)), np.complex64)
        received = flat.demodulate(samples, mark, truth)
        return received if isinstance(received, Lost) else estimator.estimate(received)

    def _sound(self, number: int, estimator: Estimator) -> Report | None:
        if self._settings.loop == "open":
            return None
        report = self._cross(self._encoder.sounding(number), estimator)
        return report if isinstance(report, Report) else None

    def _carry(self, encoded: Encoded, estimator: Estimator) -> Equalized | Lost:
        burst = self._cross(encoded, estimator)
        assert isinstance(burst, Estimated | Lost)
        return burst if isinstance(burst, Lost) else next(Equalizer().push(burst))
