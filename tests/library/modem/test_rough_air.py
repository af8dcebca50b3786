"""The OFDM link on a weak signal, with DC, peaks, dead antennas and wrong settings."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import resample_poly

from support import air, crop, mean_psnr, send
from vitmimo.codec.model import Model
from vitmimo.link.messages import Encoded, Lost, Picture
from vitmimo.mimo.channel import complex_normal
from vitmimo.mimo.plan import Plan, Report
from vitmimo.modem import ofdm
from vitmimo.modem.diagnosis import Diagnosis
from vitmimo.modem.ofdm_receiver import OfdmReceiver
from vitmimo.simulation.link import Link
from vitmimo.simulation.link_settings import LinkSettings

PIXELS = crop(96, 128)


@pytest.mark.parametrize("loop", ["closed", "open"])
def test_under_5_percent_of_frames_are_lost_at_minus_5_db(linear, loop):
    link = {"phy": "ofdm", "snr_db": -5, "loop": loop, "cfo_hz": 21e3, "clock_ppm": 20}
    heard = [each for each in send(linear, crop(64, 64), 100, **link) if not isinstance(each, Lost)]
    assert len(heard) > 95
    assert np.mean([each.reception.erased for each in heard]) < 0.01
    flat = mean_psnr(linear, crop(64, 64), 100, snr_db=-5, loop=loop)
    assert np.mean([each.psnr_db for each in heard]) > flat - 1


@pytest.mark.parametrize("antennas", ["1x1", "2x2", "4x4"])
def test_the_head_is_short_at_10_db(linear, antennas):
    (result,) = send(linear, crop(32, 32), phy="ofdm", antennas=antennas, loop="open")
    pilots = 2 * int(antennas[0]) * ofdm.CARRIERS
    assert ofdm.SHORT.uses == 1477
    assert 0 <= result.reception.overhead_uses - 1477 - pilots <= ofdm.CARRIERS


def test_a_report_of_a_weak_link_makes_frames_and_soundings_robust(linear):
    encoder = air.encoder(linear)
    weak, strong = (Report(np.ones((52, 2, 2), np.complex64), noise) for noise in (8.0, 0.1))
    frames = encoder.encode([Picture(PIXELS)] * 3, 0, [weak, strong, None])
    soundings = [encoder.sounding(0, last=last) for last in (weak, strong, None)]
    for each in (frames, soundings):
        assert [encoded.frame.robust for encoded in each] == [True, False, False]
    quiet = replace(encoder, backoff_db=20)
    assert quiet.encode([Picture(PIXELS)], 0, [None])[0].frame.robust


@pytest.mark.parametrize("snr_db", [-3, 40])
def test_long_and_short_heads_mix_however_the_stream_is_cut(linear, snr_db):
    planned = [0, 0, 15, 0, 15, 15, 0] if snr_db > 0 else [0] * 4
    sent = [air.transmit(linear, crop(32, 32), n, snr_db=each) for n, each in enumerate(planned)]
    stream = air.channel(snr_db, cfo_hz=-17e3)(np.concatenate(sent))
    whole, cut = air.hear(stream), air.hear(*np.array_split(stream, 97))
    for heard in (whole, cut):
        assert [each.reception.frame.number for each in heard] == list(range(len(planned)))
    assert all(np.array_equal(a.symbols, b.symbols) for a, b in zip(whole, cut, strict=True))
    assert whole[0].reception.signal.airtime_s == pytest.approx(len(sent[0]) / air.RATE)


@pytest.mark.parametrize("snr_db", [-3, 20])
def test_dc_15_db_above_the_signal_costs_nothing(linear, snr_db):
    link = {"phy": "ofdm", "snr_db": snr_db, "channel": "awgn", "cfo_hz": 15e3}
    # The signal's RMS is 0.05, and this offset is on both I and Q.
    clean, offset = (send(linear, PIXELS, dc_offset=dc, **link)[0] for dc in (0.0, 0.2))
    assert offset.psnr_db == pytest.approx(clean.psnr_db, abs=0.03)
    levels = [each.reception.signal.level_db for each in (clean, offset)]
    assert levels[1] == pytest.approx(levels[0], abs=0.05)


def slide():
    pixels = np.full((192, 256, 3), 255, np.uint8)
    pixels[:32], pixels[64:128, 32:96] = (20, 40, 120), (250, 240, 200)
    return pixels


@pytest.mark.parametrize(
    "pixels", [slide(), np.full((192, 256, 3), 255, np.uint8)], ids=["slide", "white"]
)
@pytest.mark.parametrize(("loop", "adapts"), [("open", True), ("open", False), ("closed", True)])
def test_more_snr_never_gives_a_worse_picture(linear, pixels, loop, adapts):
    model = Model(linear.codec)
    model.adapts_streams = adapts
    link = {"phy": "ofdm", "antennas": "8x8", "loop": loop, "seed": 2}
    # Past 50 dB only the rounding of a few pixels differs.
    scores = [min(mean_psnr(model, pixels, snr_db=snr, **link), 50) for snr in (0, 15, 30, 60)]
    assert np.all(np.diff(scores) > -0.5) and scores[-1] > 45, scores


def test_power_piled_on_one_antenna_is_turned_down_and_not_clipped(linear):
    (encoded,) = air.encoder(linear, "4x4", 25).encode([Picture(PIXELS)], 0, [None])
    frame = replace(encoded.frame, plan=Plan(np.full((52, 4), -25, np.int8)))
    symbols = complex_normal(np.random.default_rng(0), (frame.uses, 4)) * np.float32([2, 0, 0, 0])
    identity = np.tile(np.eye(4, dtype=np.complex64), (52, 1, 1))
    samples = air.samples_of(Encoded(symbols, frame, identity))
    assert np.abs(samples).max() <= ofdm.PEAK * 1.0001
    (heard,) = air.frames(samples)
    assert np.mean(np.abs(heard.symbols - symbols) ** 2) < 10**-3.5


def test_a_dead_or_missing_receive_antenna_is_named(linear):
    samples = air.transmit(linear, PIXELS)
    faults = [
        air.frames(each)[0].reception.signal.fault
        for each in (samples, air.channel(15, "rayleigh")(samples) * [1, 0], samples[:, :1])
    ]
    assert faults[:2] == [None, "RX 1 carries nothing"]
    assert "RX 1 is missing" in faults[2]
    assert "RX 0 carries nothing" in air.frames(samples * [0, 1])[0].reception.signal.fault


@pytest.mark.parametrize("loop", ["closed", "open"])
@pytest.mark.parametrize("snr_db", [0, 10])
def test_a_dead_transmit_antenna_is_named_and_the_picture_survives(linear, loop, snr_db):
    settings = LinkSettings(phy="ofdm", loop=loop, snr_db=snr_db)
    whole, dead = (
        Link(linear, settings, air.channel(snr_db, np.array([[1, on], [1j, -on]]))).send(
            [Picture(PIXELS)] * 6
        )
        for on in (1, 0)
    )
    assert [{each.reception.signal.fault for each in draws} for draws in (whole, dead)] == [
        {None},
        {"TX 1 carries nothing"},
    ]
    losses = [first.psnr_db - second.psnr_db for first, second in zip(whole, dead, strict=True)]
    assert np.mean(losses) < 3.5


def findings(samples, pieces=40):
    receiver = OfdmReceiver(samples.shape[1], air.RATE)
    diagnosis, found = Diagnosis(receiver, samples.shape[1], air.RATE), []
    for piece in np.array_split(samples.astype(np.complex64), pieces):
        list(receiver.push(piece))
        found += diagnosis.push(piece)
    return [*found, *diagnosis.finish()]


def shifted(hertz):
    return lambda s: s * np.exp(2j * np.pi * hertz / air.RATE * np.arange(len(s)))[:, None]


SLIPS = {
    "I and Q are swapped": lambda s: 1j * s.conj(),
    "sent at 500000, not 1000000": lambda s: resample_poly(s, 2, 1),
    "sent at 200000, not 1000000": lambda s: resample_poly(s, 5, 1),
    "sent at 1250000, not 1000000": lambda s: resample_poly(s, 4, 5),
    "decodes +50.0 kHz": shifted(50e3),
    "decodes -200.0 kHz": shifted(-200e3),
    "It is not from this modem": lambda s: resample_poly(s, 11, 10),
}


@pytest.mark.parametrize("cause", SLIPS)
@pytest.mark.parametrize(("lead", "pieces"), [(0, 40), (50_000, 1), (50_000, 300)])
def test_energy_with_no_frame_gets_its_level_and_cause(linear, cause, lead, pieces):
    sent = [air.transmit(linear, PIXELS, number) for number in range(8)]
    heard = air.channel(20, dc_offset=0.1)(
        np.concatenate([np.zeros((lead, 2), np.complex64), *sent])
    )
    (finding,) = findings(SLIPS[cause](heard - 0.1 - 0.1j) + 0.1, pieces)
    assert cause in finding
    assert float(finding.split(" dBFS")[0].split()[-1]) == pytest.approx(-27, abs=2)


def test_frames_get_no_finding_and_noise_only_its_level(linear):
    noise = air.channel(10)(np.zeros((300_000, 2), np.complex64))
    for snr_db in (-2, 25):
        sent = air.transmit(linear, PIXELS, snr_db=snr_db)
        stream = air.channel(snr_db)(np.concatenate([0 * noise, sent, 0 * noise, sent]))
        assert findings(stream, 1) == findings(stream, 200) == []
    (finding,) = findings(noise, 2000)
    assert finding.startswith("no frame in 0.3 s of samples, at -35")
    assert "silent" in findings(np.zeros((5000, 1)), 2)[0]
    assert findings(np.zeros((0, 1)), 1) == []
    assert len(findings(np.full((5000, 1), np.nan), 1)) == 1
