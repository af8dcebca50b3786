"""Flowgraphs of our modem's blocks against flowgraphs of GNU Radio's own, on the same cores."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import gnuradio.blocks as blocks
import gnuradio.digital as digital
import gnuradio.gr as gr
import numpy as np

from gnuradio.vitmimo.base import Block, ThreadedBlock
from gnuradio.vitmimo.receive.csi_estimator import CsiEstimator
from gnuradio.vitmimo.receive.jscc_decoder import JsccDecoder
from gnuradio.vitmimo.receive.mimo_equalizer import MimoEqualizer
from gnuradio.vitmimo.receive.ofdm_receiver import OfdmReceiver
from gnuradio.vitmimo.streams import BUFFER_SAMPLES
from gnuradio.vitmimo.transmit.framer import Framer
from gnuradio.vitmimo.transmit.ofdm_modulator import OfdmModulator
from gnuradio.vitmimo.transmit.svd_precoder import SvdPrecoder
from vitmimo.bench.timing import MEDIUM, Figure, photograph, seconds
from vitmimo.channels.radio import RadioChannel
from vitmimo.link.estimate import Estimator
from vitmimo.link.messages import Encoded, Equalized, Picture, Received
from vitmimo.link.transmit import Encoder, frame_bursts, precode
from vitmimo.mimo.channel import complex_normal
from vitmimo.mimo.plan import Report
from vitmimo.modem import ofdm, ofdm_receiver
from vitmimo.schemes import load_model
from vitmimo.settings import Antennas

RATE, MEGA, SAMPLE = 1e6, "MS/s", gr.sizeof_gr_complex
ANTENNAS, FRAMES, RUNS = Antennas(2, 2), 32, 3
PACKET_BYTES, PACKETS = 400, 2000
"""Long packets suit the stock blocks best; much longer ones do not fit their buffers."""
TX_REPEATS = 4
"""Both transmitters send their traffic this often, so that a flowgraph's start counts little."""


class _Feeder(ThreadedBlock):
    def __init__(self, frames: Sequence[Encoded]) -> None:
        super().__init__("Feeder")
        self._frames = frames

    def run(self) -> None:
        for frame in self._frames:
            self.publish(frame)
        self.leave()


class _Counter(Block):
    def __init__(self, kind: type) -> None:
        super().__init__("Counter", ())
        self.count = 0
        self.accept("in", self._count, kind)

    def _count(self, _: Any) -> None:
        self.count += 1


def _run_streams(*parts: Any) -> float:
    """Seconds that stock blocks take, connected in a row."""
    graph = gr.top_block()
    graph.connect(*parts)
    return seconds(graph.run, 1)


def _joined(chain: Sequence[Block]) -> gr.top_block:
    graph = gr.top_block()
    for first, second in pairwise(chain):
        graph.msg_connect(first, "out", second, "in")
    return graph


def _stock_tx(sink: Any, repeats: int = 1) -> float:
    payload = np.random.default_rng(0).integers(256, size=PACKET_BYTES * PACKETS).tolist()
    return _run_streams(
        blocks.vector_source_b(payload * repeats),
        blocks.stream_to_tagged_stream(1, 1, PACKET_BYTES, "length"),
        digital.ofdm_tx(packet_length_tag_key="length", bps_payload=2),
        sink,
    )


def _stock_rx(file: Path) -> float:
    return _run_streams(_source(file), digital.ofdm_rx(bps_payload=2), blocks.null_sink(1))


def _source(file: Path) -> Any:
    source = blocks.file_source(SAMPLE, str(file))
    source.set_min_output_buffer(0, BUFFER_SAMPLES)
    return source


def _our_tx(frames: Sequence[Encoded]) -> float:
    chain = [_Feeder(frames), SvdPrecoder(), Framer(), OfdmModulator(ANTENNAS.tx, RATE)]
    graph = _joined(chain)
    for antenna in range(ANTENNAS.tx):
        graph.connect((chain[-1], antenna), blocks.null_sink(SAMPLE))
    return seconds(graph.run, 1)


def _our_rx(files: Sequence[Path], expected: int, decoder: JsccDecoder | None = None) -> float:
    counter = _Counter(Picture if decoder else Equalized)
    stages = [OfdmReceiver(len(files), RATE), CsiEstimator(), MimoEqualizer(), decoder, counter]
    chain = [stage for stage in stages if stage is not None]
    graph = _joined(chain)
    for antenna, file in enumerate(files):
        graph.connect(_source(file), (chain[0], antenna))
    elapsed = seconds(graph.run, 1)
    if counter.count != expected:
        raise RuntimeError(f"{counter.count} of {expected} frames arrived")
    return elapsed


def _traffic() -> tuple[list[Encoded], np.ndarray, int]:
    """Closed-loop frames of 768x512, what is heard of them, and their count of samples."""
    encoder = Encoder(load_model(), ANTENNAS, Fraction(1, 12), 15, ofdm.CARRIERS)
    channel = RadioChannel(snr_db=15, fading="tdl-c")

    def modulated(encoded: Encoded) -> np.ndarray:
        return np.vstack([ofdm.modulate(burst, RATE) for burst in frame_bursts(precode(encoded))])

    receiver = ofdm_receiver.OfdmReceiver(ANTENNAS.rx, RATE)
    (sounding,) = receiver.push(channel(modulated(encoder.sounding(0))))
    assert isinstance(sounding, Received)
    report = Estimator().estimate(sounding)
    assert isinstance(report, Report)
    (first,) = encoder.encode([Picture(photograph(MEDIUM))], 0, [report])
    frames = [replace(first, frame=replace(first.frame, number=n)) for n in range(FRAMES)]
    sent = list(map(modulated, frames))
    return frames, np.vstack(list(map(channel, sent))), sum(samples.size for samples in sent)


def _saved(samples: np.ndarray, folder: Path, stem: str) -> list[Path]:
    files = [folder / f"{stem}{antenna}" for antenna in range(samples.shape[1])]
    for file, stream in zip(files, samples.T, strict=True):
        np.ascontiguousarray(stream).tofile(file)
    return files


def _mega(samples: int, run: Callable[[], float], runs: int = RUNS) -> float:
    return samples / min(run() for _ in range(runs)) / 1e6


def modem(device: str) -> Iterator[Figure]:
    """Sample rates are summed over antennas, except where the name says otherwise."""
    frames, heard, count = _traffic()
    with tempfile.TemporaryDirectory() as name:
        files, stock = _saved(heard, Path(name), "ours"), Path(name, "stock")
        recorder = blocks.file_sink(SAMPLE, str(stock))
        _stock_tx(recorder)
        recorder.close()
        stock_count, cores = stock.stat().st_size // SAMPLE, os.sched_getaffinity(0)
        # The threads that a flowgraph starts inherit this one's cores.
        for suffix, allowed in (("-one-core", {min(cores)}), ("", cores)):
            os.sched_setaffinity(0, allowed)
            yield Figure(
                f"tx-blocks-vs-stock-ofdm{suffix}",
                _mega(TX_REPEATS * count, partial(_our_tx, TX_REPEATS * frames)),
                MEGA,
                _mega(
                    TX_REPEATS * stock_count,
                    lambda: _stock_tx(blocks.null_sink(SAMPLE), TX_REPEATS),
                ),
            )
            yield Figure(
                f"rx-blocks-vs-stock-ofdm{suffix}",
                _mega(count, partial(_our_rx, files, FRAMES)),
                MEGA,
                _mega(stock_count, partial(_stock_rx, stock)),
            )

        decoding = partial(_our_rx, files, FRAMES, JsccDecoder(device=device))
        yield Figure("rx-decoding-each-of-2-antennas", _mega(len(heard), decoding, 1), MEGA)
        noise = np.float32(0.01) * complex_normal(np.random.default_rng(0), heard.shape)
        waiting = partial(_our_rx, _saved(noise, Path(name), "noise"), 0)
        yield Figure("rx-waiting-each-of-2-antennas", _mega(len(noise), waiting), MEGA)
