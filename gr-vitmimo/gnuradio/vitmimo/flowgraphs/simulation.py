"""The flowgraph of `vitmimo simulate`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gnuradio import gr
from gnuradio.vitmimo.image_sink import ImageSink
from gnuradio.vitmimo.image_source import ImageSource
from gnuradio.vitmimo.quality_meter import QualityMeter
from gnuradio.vitmimo.rayleigh_channel import RayleighChannel
from gnuradio.vitmimo.receiver import Receiver
from gnuradio.vitmimo.transmitter import Transmitter
from vitmimo.link.settings import LinkSettings
from vitmimo.pictures import Paths


class Simulation(gr.top_block):
    """Source, transmitter, channel, receiver, meter and sink. `model` goes to both ends."""

    def __init__(
        self,
        inputs: Paths,
        out: Path,
        link: LinkSettings,
        report: Callable[[dict[str, Any]], None],
        draws: int = 1,
        min_psnr: float = 0.0,
        compare: bool = False,
        **model: Any,
    ) -> None:
        gr.top_block.__init__(self, "ViT-MIMO simulation")
        antennas = str(link.antennas)
        self.source = ImageSource(inputs, draws)
        self.transmitter = Transmitter(
            antennas, link.pilots, ratio=link.ratio, loop=link.loop, snr_db=link.snr_db, **model
        )
        self.channel = RayleighChannel(antennas, link.snr_db, link.channel, link.seed)
        self.receiver = Receiver(link.antennas.rx, csi=link.csi, method=link.estimator, **model)
        self.meter, self.sink = QualityMeter(min_psnr), ImageSink(out, report=report)

        self.msg_connect(self.source, "out", self.transmitter, "in")
        for antenna in range(link.antennas.tx):
            self.connect((self.transmitter, antenna), (self.channel, antenna))
        for antenna in range(link.antennas.rx):
            self.connect((self.channel, antenna), (self.receiver, antenna))
        self.msg_connect(self.receiver, "report", self.transmitter, "report")
        self.msg_connect(self.source, "out", self.meter, "sent")
        self.msg_connect(self.receiver, "out", self.meter, "received")
        self.msg_connect(self.meter, "out", self.sink, "in")
        if compare:
            self.comparisons = ImageSink(out, "-side-by-side", report=lambda _: None)
            self.msg_connect(self.meter, "comparison", self.comparisons, "in")
