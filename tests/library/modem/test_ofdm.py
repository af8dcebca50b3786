from fractions import Fraction

import numpy as np
import pytest
from scipy import fft

from support import DATA, air, crop, mean_psnr, needs_data, sample, send
from vitmimo.link.decode import decode_known
from vitmimo.link.header import Frame, Header
from vitmimo.link.messages import Encoded, Equalized, Lost, Picture
from vitmimo.mimo.channel import complex_normal
from vitmimo.mimo.open_loop import plain_streams
from vitmimo.mimo.plan import Report, closed_loop
from vitmimo.modem import ofdm
from vitmimo.modem.ofdm_receiver import OfdmReceiver
from vitmimo.radio.ledger import Ledger
from vitmimo.settings import parse_antennas

MEDIUM = crop(256, 320)


@pytest.fixture(scope="module")
def long_frame(linear):
    """The astronaut in two bursts, as received at 20 dB."""
    return air.channel(20)(air.transmit(linear, sample(), snr_db=20))


def random_frame(number, rng, antennas="2x2"):
    plan, precoder = plain_streams(parse_antennas(antennas), 10, 52)
    symbols = complex_normal(rng, (256, plan.streams))
    return air.samples_of(Encoded(symbols, Frame(number, plan, 256, 32, 32), precoder))


@pytest.mark.parametrize("sign", [1, -1])
def test_free_running_radios_lose_under_a_db(linear, sign):
    link = {"channel": "awgn", "snr_db": 15}
    ideal = mean_psnr(linear, sample(), csi="perfect", **link)
    assert (
        mean_psnr(linear, sample(), phy="ofdm", cfo_hz=25e3 * sign, clock_ppm=20 * sign, **link)
        > ideal - 1
    )


@pytest.mark.parametrize("snr_db", [0, 5, 15, 25])
def test_snr_and_offset_are_measured(linear, snr_db):
    (result,) = send(
        linear, MEDIUM, phy="ofdm", channel="awgn", snr_db=snr_db, cfo_hz=-23e3, clock_ppm=20
    )
    assert result.reception.snr_db == pytest.approx(snr_db, abs=0.5)
    assert result.reception.signal.cfo_hz == pytest.approx(-23e3, abs=50)


@pytest.mark.parametrize(
    "link",
    [
        {"channel": "tdl-a", "antennas": "4x4", "correlation": 0.3},
        {"channel": "tdl-b", "antennas": "4x2", "delay_spread_ns": 1000},
        {"channel": "tdl-c", "antennas": "2x4", "doppler_hz": 10, "loop": "open"},
        {
            "channel": "awgn",
            "dc_offset": 0.05,
            "iq_gain_db": 0.2,
            "iq_phase_deg": 1,
            "linewidth_hz": 1,
            "cfo_hz": 9e3,
        },
        pytest.param(
            {"channel": str(DATA / "csi/atheros_3x2.npy"), "antennas": "2x3"}, marks=needs_data
        ),
        pytest.param({"channel": str(DATA / "csi/intel5300_3x2.npy")}, marks=needs_data),
    ],
)
def test_pictures_cross_impaired_channels(linear, link):
    (result,) = send(linear, MEDIUM, phy="ofdm", snr_db=15, **link)
    assert result.psnr_db > 34
    assert result.reception.erased == 0


@pytest.mark.parametrize("level", [1e-4, 30])
def test_detection_does_not_depend_on_the_level(linear, long_frame, level):
    plain, scaled = (air.received(linear, sample(), long_frame * gain) for gain in (1, level))
    assert scaled.psnr_db == pytest.approx(plain.psnr_db, abs=0.02)


def test_a_skew_between_antennas_costs_nothing(linear, long_frame):
    skewed = np.stack([long_frame[:, 0], np.roll(long_frame[:, 1], 3)], axis=1)
    plain, result = (air.received(linear, sample(), samples) for samples in (long_frame, skewed))
    assert result.psnr_db > plain.psnr_db - 0.2


def test_a_thousand_frames_arrive_at_any_alignment():
    rng = np.random.default_rng(0)
    gaps = (np.zeros((gap, 2), np.complex64) for gap in rng.integers(0, 100, 1000))
    sent = np.concatenate(
        [part for n, gap in enumerate(gaps) for part in (gap, random_frame(n, rng))]
    )
    stream = air.channel(10, cfo_hz=11e3, clock_ppm=-20)(sent)
    heard = air.hear(*np.split(stream, np.sort(rng.integers(len(stream), size=1500))))
    assert [frame.reception.frame.number for frame in heard] == list(range(1000))


@pytest.mark.parametrize("antennas", ["1x1", "2x2"])
def test_headers_decode_at_0_db(antennas):
    rng = np.random.default_rng(0)
    sent = np.concatenate([random_frame(n, rng, antennas) for n in range(400)])
    bursts = OfdmReceiver(sent.shape[1], air.RATE).push(
        air.channel(0, antennas=antennas, cfo_hz=7e3)(sent)
    )
    assert sum(not isinstance(burst, Lost) for burst in bursts) >= 396


def test_the_result_does_not_depend_on_how_the_stream_is_cut(linear):
    sent = air.transmit(linear, crop(96, 96))
    whole, cut = (
        air.channel(fading="tdl-c", cfo_hz=3e3, clock_ppm=9, doppler_hz=5, linewidth_hz=1)
        for _ in "ab"
    )
    pieces = [cut(piece) for piece in np.array_split(sent, 53)]
    stream = whole(sent)
    assert np.array_equal(stream, np.concatenate(pieces))
    assert np.array_equal(air.frames(stream)[0].symbols, air.frames(*pieces)[0].symbols)


@pytest.mark.parametrize("ratio", [Fraction(1, 12), Fraction(1, 24)])
def test_overhead_peaks_and_null_carriers(linear, ratio):
    pixels = np.hstack([sample(), sample()[:, :256]])
    encoder = air.encoder(linear, ratio=ratio)
    (report,) = air.hear(air.channel(fading="tdl-c")(air.samples_of(encoder.sounding(0))))
    samples = air.samples_of(encoder.encode([Picture(pixels)], 0, [report])[0])
    (result,) = send(linear, pixels, phy="ofdm", ratio=ratio)
    overhead, uses = result.reception.overhead_uses, result.reception.frame.uses
    assert overhead / (overhead + uses) < 0.15

    power = np.abs(samples[samples.any(1)]) ** 2
    assert np.quantile(power, 0.9999) < 10**1.05 * power.mean()
    assert power.max() < 1
    first = ofdm.padding(air.RATE)[0] + ofdm.PREAMBLE
    symbols = samples[first : first + 400 * ofdm.SYMBOL, 0].reshape(400, -1)[:, ofdm.PREFIX :]
    spectrum = np.mean(np.abs(fft.fft(symbols)) ** 2, axis=0)
    assert spectrum[[0, *range(27, 38)]].max() < 3e-3 * spectrum[ofdm.POSITIONS].mean()


def test_v_stays_smooth_when_singular_values_are_equal():
    noisy = np.eye(2) + 0.01 * complex_normal(np.random.default_rng(0), (52, 2, 2))
    _, precoder = closed_loop(Report(noisy.astype(np.complex64), 0.01))
    assert np.abs(np.diff(precoder, axis=0)).max() < 0.5


def struck(samples):
    samples = samples.copy()
    samples[20_000:20_600] += 0.5 * complex_normal(np.random.default_rng(0), (600, 2))
    return [samples]


DAMAGE = {
    "interference": (struck, 34),
    "a tone": (lambda s: [s + 0.02 * np.exp(0.77j * np.arange(len(s)))[:, None]], 33),
    "an overflow": (lambda s: [s[:45_000], None, s[50_000:]], 28),
    "an unmarked slip": (lambda s: [np.delete(s, slice(45_000, 45_333), 0)], 28),
    "a slip of whole symbols": (lambda s: [np.delete(s, slice(45_000, 45_800), 0)], 28),
    "the first burst missing": (lambda s: [s[30_000:]], 21),
    "the last burst missing": (lambda s: [s[: len(s) // 2]], 21),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_frame_degrades_and_survives(linear, long_frame, kind):
    damage, least_db = DAMAGE[kind]
    result = air.received(linear, sample(), *damage(long_frame))
    assert least_db < result.psnr_db < air.received(linear, sample(), long_frame).psnr_db


def test_nan_samples_are_named_and_survived(linear, long_frame):
    samples = long_frame.copy()
    samples[30_000:30_010] = np.nan
    assert any(isinstance(each, Lost) and "NaN" in each.reason for each in air.hear(samples))
    assert air.received(linear, sample(), samples).psnr_db > 33


def test_a_late_receiver_decodes_the_next_frame_and_counts_missing_ones():
    rng = np.random.default_rng(0)
    stream = air.channel()(np.concatenate([random_frame(n, rng) for n in (0, 1, 4)]))
    frames, ledger = [each.reception.frame for each in air.hear(stream[1500:])], Ledger()
    assert [frame.number for frame in frames] == [1, 4]
    assert [lost.frame for frame in frames for lost in ledger.heard(frame, 0.0)] == [2, 3]


def test_a_failed_header_is_reported_with_level_and_offset():
    sent = random_frame(0, np.random.default_rng(0))
    header = sent[100 + ofdm.PREAMBLE :][: ofdm.SHORT.rows * ofdm.SYMBOL].reshape(
        -1, ofdm.SYMBOL, 2
    )
    header[~ofdm.SHORT.is_training] = 0
    (lost,) = air.hear(air.channel(cfo_hz=5e3)(sent))
    assert "CRC" in lost.reason
    assert lost.signal.cfo_hz == pytest.approx(5e3, abs=50)
    assert -35 < lost.signal.level_db < -25


def test_a_coded_header_that_claims_a_huge_picture_is_refused(monkeypatch):
    packed = Header.pack
    monkeypatch.setattr(
        Header, "pack", lambda self: packed(self)[:13] + b"\xff" * 4 + packed(self)[17:]
    )
    (lost,) = air.hear(air.channel()(random_frame(0, np.random.default_rng(0))))
    assert "outside the limits" in lost.reason


def test_a_different_model_is_named(linear, default):
    (frame,) = air.hear(air.transmit(linear, crop(64, 64)))
    assert isinstance(frame, Equalized)
    (lost,) = decode_known({default.identity: default}, [frame])
    assert f"different model ({linear.identity:08x})" in lost.reason
