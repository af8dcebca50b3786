"""The receiver's queues: what waits, what is dropped, and that each frame comes out once."""

import threading
import time
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from unittest.mock import Mock

import numpy as np
import pytest

from gnuradio import gr, vitmimo
from gnuradio.vitmimo.flowgraphs.reception import Reception
from gnuradio.vitmimo.receive import jscc_decoder
from support import air, crop, free_address, wait_until
from support.graphs import Collector, feed, through
from vitmimo.link import receive
from vitmimo.link.estimate import Estimator
from vitmimo.link.feedback import BACKLOG_LIFETIME_S, Soundings
from vitmimo.link.messages import Lost, Picture
from vitmimo.mimo.plan import Report
from vitmimo.modem.ofdm_receiver import OfdmReceiver
from vitmimo.radio import backlog
from vitmimo.radio.assembly import PATIENCE_S, Assembly
from vitmimo.radio.backlog import Backlog
from vitmimo.radio.choice import Radio
from vitmimo.settings import Antennas

pytestmark = pytest.mark.timeout(60)


def heard(encoded):
    receiver = OfdmReceiver(2, air.RATE)
    receiver.live = True
    return [*receiver.push(np.pad(air.samples_of(encoded), ((0, 30000), (0, 0)))), *receiver.gap()]


@pytest.fixture(scope="module")
def equalized(linear):
    """Makes a frame: its number, whether it is from a radio, and whether it is live video."""
    (model,) = air.frames(air.transmit(linear, crop(32, 32)))

    def make(number, radio=True, video=False):
        was = model.reception
        frame = replace(was.frame, number=number, run=7, live=video)
        signal = replace(was.signal, live=radio)
        return replace(model, reception=replace(was, frame=frame, signal=signal))

    return make


def kept(queue, frames, waited_s):
    for frame in frames:
        queue.put(frame, 100.0)
    return [not isinstance(queue.take(100.0 + waited_s), Lost) for _ in frames]


@pytest.mark.parametrize(
    ("max_delay_s", "radio", "video", "waited_s", "is_kept"),
    [
        (None, True, False, 3600, True),
        (None, True, True, 0.4, True),
        (None, True, True, 0.6, False),
        (None, False, True, 3600, True),
        (5, True, True, 4, True),
        (5, True, False, 6, False),
        (0, False, False, 6, True),
    ],
)
def test_what_is_dropped_by_age(equalized, max_delay_s, radio, video, waited_s, is_kept):
    frames = [equalized(number, radio, video) for number in range(3)]
    assert kept(Backlog(max_delay_s), frames, waited_s) == [is_kept, is_kept, True]


def test_past_the_bound_on_memory_a_frame_is_lost_in_its_place(equalized, monkeypatch):
    size = equalized(0).symbols.nbytes + equalized(0).heatmap.nbytes
    monkeypatch.setattr(backlog, "MAX_WAITING_BYTES", 2 * size)
    queue = Backlog()
    assert kept(queue, [equalized(n) for n in range(4)], 0) == [True, True, False, False]
    monkeypatch.setattr(backlog, "MAX_WAITING_BYTES", size // 2)
    assert kept(queue, [equalized(n) for n in range(2)], 0) == [True, False]


def test_the_backlog_rides_the_report_through_blocks_wired_by_hand(equalized, linear, monkeypatch):
    gate, decode = threading.Event(), jscc_decoder.decode_known
    monkeypatch.setattr(jscc_decoder, "decode_known", lambda *a: gate.wait(30) and decode(*a))
    graph, reports, pictures = gr.top_block(), Collector(), Collector()
    chain = vitmimo.CsiEstimator(), vitmimo.MimoEqualizer(), vitmimo.JsccDecoder("linear"), pictures
    for first, second in pairwise(chain):
        graph.msg_connect(first, "out", second, "in")
    graph.msg_connect(chain[0], "report", reports, "in")
    graph.start()
    feed(chain[2], *map(equalized, range(11)))
    wait_until(lambda: chain[2].waiting_frames() == 10 and chain[2].backlog("in") == 10)
    feed(chain[0], *heard(air.encoder(linear).sounding(5)))
    wait_until(lambda: reports.messages)
    gate.set()
    chain[0].leave()
    graph.wait()
    assert reports.messages[0].backlog_s == pytest.approx(10 * 1024 * backlog.FIRST_SECONDS_A_PIXEL)
    assert [each.reception.frame.number for each in pictures.messages] == list(range(11))


def test_a_receiver_that_its_radio_stops_still_writes_what_waits(equalized, tmp_path, monkeypatch):
    decode, lines = jscc_decoder.decode_known, []
    monkeypatch.setattr(jscc_decoder, "decode_known", lambda *a: time.sleep(0.05) or decode(*a))
    unset = ("codec", "reference", "save_samples", "save_csi", "count", "max_delay")
    chosen = dict.fromkeys(unset) | {"key": "", "models": ["linear"], "device": "cpu"}
    chosen |= {"estimator": "lmmse", "video_fps": 0, "channel": "awgn", "feedback": free_address()}
    radio = Radio("virtual", virtual_address=free_address())
    graph = Reception(tmp_path, radio, lines.append, Antennas(2, 2), **chosen)
    graph.start()
    feed(graph.receiver.decoder, *map(equalized, range(10)))
    graph.stop()
    graph.wait()
    assert len(lines) == len(list(tmp_path.iterdir())) == 10


def test_a_transmitter_waits_for_a_backlog_but_not_for_a_receiver_that_has_gone():
    soundings, channel = Soundings(max_age=0.05), np.ones((1, 1, 1), np.complex64)
    soundings.answer(Report(channel, 1.0, soundings.sound(0, 0.0), backlog_s=3.0))
    assert soundings.receiver_is_behind(1.0)
    assert not soundings.receiver_is_behind(BACKLOG_LIFETIME_S + 1)
    soundings.answer(Report(channel, 1.0, soundings.sound(0, 1.0), backlog_s=0.5))
    assert not soundings.receiver_is_behind(1.1)


@pytest.mark.parametrize("radio", [True, False], ids=["alone", "in-a-batch"])
def test_a_frame_on_which_the_decoder_fails_is_lost_and_the_next_is_decoded(
    equalized, monkeypatch, radio
):
    decode = jscc_decoder.decode_known
    monkeypatch.setattr(
        jscc_decoder, "decode_known", lambda m, f: 1 / f[0].reception.frame.number and decode(m, f)
    )
    decoder = vitmimo.JsccDecoder("linear")
    lost, picture = through(decoder, equalized(0, radio), equalized(1, radio))
    assert (lost.run, lost.frame, type(picture), decoder.errors) == (7, 0, Picture, 1)


def test_tiny_frames_are_decoded_in_batches_and_keep_their_order(equalized, monkeypatch):
    decode, sizes = jscc_decoder.decode_known, []
    monkeypatch.setattr(
        jscc_decoder, "decode_known", lambda m, f: sizes.append(len(f)) or decode(m, f)
    )
    items = [Lost("gone", frame=n) if n == 11 else equalized(n, radio=False) for n in range(14)]
    results = through(vitmimo.JsccDecoder("linear"), *items, equalized(14))
    assert sizes == [9, 2, 3]
    assert [r.frame if isinstance(r, Lost) else r.reception.frame.number for r in results] == [
        *range(15)
    ]
    assert np.abs(results[0].pixels.astype(int) - results[-1].pixels).max() <= 1


def test_a_lone_tiny_frame_does_not_wait_for_more(equalized):
    graph, decoder, collector = gr.top_block(), vitmimo.JsccDecoder("linear"), Collector()
    graph.msg_connect(decoder, "out", collector, "in")
    graph.start()
    feed(decoder, equalized(0, radio=False))
    wait_until(lambda: collector.messages)
    graph.stop()
    graph.wait()
    assert [type(message) for message in collector.messages] == [Picture]


@pytest.fixture(scope="module")
def bursts(linear):
    """The two bursts of frame 0, for runs 1 and 2."""

    def of(run):
        encoder = replace(air.encoder(linear, ratio=Fraction(1)), run=run)
        (encoded,) = encoder.encode([Picture(crop(128, 128))], 0, [None])
        return [Estimator().estimate(burst) for burst in heard(encoded)]

    return of(1), of(2)


def test_two_transmitters_bursts_may_alternate(bursts):
    alternating = [burst for pair in zip(*bursts, strict=True) for burst in pair]
    frames = through(vitmimo.MimoEqualizer(), *alternating)
    assert [(f.reception.frame.run, f.reception.erased) for f in frames] == [(1, 0), (2, 0)]


def test_a_frame_whose_last_burst_is_missing_comes_out_in_time_and_once(bursts):
    assembly, (first, last) = Assembly(), bursts[0]
    assert not [*assembly.push(first, 0.0), *assembly.flush(PATIENCE_S / 2)]
    (frame,) = assembly.flush(PATIENCE_S + 1)
    assert frame.reception.erased == pytest.approx(0.5, abs=0.01)
    assert not [*assembly.push(last, 9.0), *assembly.flush()]


def test_a_frame_that_cannot_be_equalised_is_lost_once(bursts, monkeypatch):
    monkeypatch.setattr(receive, "equalize_burst", Mock(side_effect=MemoryError))
    assert through(vitmimo.MimoEqualizer(), *bursts[0]) == [Lost("out of memory", frame=0, run=1)]


def test_a_loss_does_not_overtake_the_unfinished_frame_before_it(bursts):
    lost = Lost("unheard", frame=1, run=1)
    frame, after = through(vitmimo.MimoEqualizer(), bursts[0][0], lost)
    assert (frame.reception.frame.number, after) == (0, lost)
