"""Reference Meter block."""

from gnuradio.vitmimo.base import Block
from vitmimo.link.messages import Picture
from vitmimo.link.scoring import References
from vitmimo.pictures import SAMPLES, Paths


class ReferenceMeter(Block):
    """Names and scores received pictures against local copies, which the decoder never sees."""

    def __init__(self, paths: Paths = "") -> None:
        super().__init__("Reference Meter")
        references = References(paths or SAMPLES)
        for cause in references.unreadable:
            self.fail(cause)
        self.accept("in", lambda picture: self.publish(references.score(picture)), Picture)
