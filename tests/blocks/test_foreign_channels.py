"""The modem against channels and signals that GNU Radio makes."""

import numpy as np
import pytest

from gnuradio import blocks, channels, digital, gr
from support import air, crop
from vitmimo.link.messages import Lost
from vitmimo.mimo.channel import complex_normal
from vitmimo.modem.ofdm_receiver import OfdmReceiver

PIXELS = crop(192, 256)


def stock(samples, block):
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(blocks.vector_source_c(np.pad(samples, 1000).tolist()), block, sink)
    graph.run()
    return np.array(sink.data(), np.complex64)


def fading(seed):
    return channels.selective_fading_model(
        8, 2e-6, False, 4.0, seed, (0.0, 1.1, 2.3), (1, 0.6, 0.3), 8
    )


PATHS = {
    "channel_model": lambda seed: channels.channel_model(
        0.005, 0.02, 1.00002, (1, 0.3j**seed, 0.1), seed
    ),
    "selective_fading_model": fading,
    "impairments": lambda _: channels.impairments(-60, 0.02, 0.02, 0.01, -0.01, 0.01, 0.01, 0.05),
}


@pytest.mark.parametrize("name", PATHS)
def test_a_picture_crosses(linear, name):
    sent = air.transmit(linear, PIXELS, snr_db=20)
    if name == "selective_fading_model":
        paths = [[stock(sent[:, tx], fading(1 + 2 * rx + tx)) for tx in (0, 1)] for rx in (0, 1)]
        streams = [sum(row) for row in paths]
    else:
        streams = [stock(sent[:, antenna], PATHS[name](1 + antenna)) for antenna in (0, 1)]
    length = min(map(len, streams))
    result = air.received(linear, PIXELS, np.stack([stream[:length] for stream in streams], axis=1))
    assert result.psnr_db > 33


def stock_ofdm(rng):
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    source = blocks.vector_source_b(rng.integers(256, size=96 * 700).tolist())
    tagger = blocks.stream_to_tagged_stream(1, 1, 96, "length")
    graph.connect(
        source, tagger, digital.ofdm_tx(packet_length_tag_key="length", bps_payload=2), sink
    )
    graph.run()
    return np.array(sink.data(), np.complex64) / 50


@pytest.mark.timeout(400)
def test_a_hundred_million_foreign_samples_give_nothing():
    rng, size = np.random.default_rng(0), 500_000
    traffic, receiver, heard = np.resize(stock_ofdm(rng), size), OfdmReceiver(1, air.RATE), []
    for index in range(200):
        samples = 10 ** rng.uniform(-3, -1) * complex_normal(rng, (size,))
        if index % 3 == 1:
            period = 0.1 * np.exp(2j * np.pi * rng.integers(1000) / 1000 * np.arange(1000))
            samples += np.tile(period.astype(np.complex64), size // 1000)
        elif index % 3 == 2:
            samples += traffic
        heard += receiver.push(samples[:, None])
    assert all(isinstance(each, Lost) for each in heard)
    assert len(heard) <= 5
