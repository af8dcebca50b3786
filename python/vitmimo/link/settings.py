"""A simulated link's settings, which the flowgraph and the plain library read alike."""

from dataclasses import dataclass
from fractions import Fraction

from vitmimo import settings
from vitmimo.channels.flat import FlatChannel
from vitmimo.settings import Antennas, one_of, within


@dataclass(frozen=True)
class LinkSettings:
    """The defaults are those of `vitmimo simulate`. Text such as `2x2` and `1/12` is parsed."""

    snr_db: float = 10.0
    ratio: Fraction = Fraction(1, 12)
    antennas: Antennas = Antennas(2, 2)  # noqa: RUF009
    loop: str = "closed"
    csi: str = "estimated"
    channel: str = "rayleigh"
    estimator: str = "lmmse"
    pilots: int = 0
    seed: int = 0
    snr_drop_db: float = 0.0
    stale: float = 0.0

    def __post_init__(self) -> None:
        parsers = {
            "snr_db": settings.parse_snr,
            "ratio": settings.parse_ratio,
            "antennas": settings.parse_antennas,
            "pilots": settings.parse_pilots,
            "seed": settings.parse_seed,
        }
        for name, parse in parsers.items():
            object.__setattr__(self, name, parse(getattr(self, name)))  # type: ignore[operator]
        one_of("the loop", self.loop, settings.LOOPS)
        one_of("the CSI", self.csi, settings.CSI_MODES)
        one_of("the channel", self.channel, settings.FADINGS)
        one_of("the estimator", self.estimator, settings.ESTIMATORS)
        if self.pilots:
            least = 2 * min(self.antennas)
            within(f"the pilot count for {self.antennas}", self.pilots, least, settings.MAX_PILOTS)

    def flat_channel(self) -> FlatChannel:
        mismatch = self.snr_drop_db, self.stale
        return FlatChannel(self.antennas, self.snr_db, self.channel, self.seed, *mismatch)
