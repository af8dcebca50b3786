"""QAM and the amplifier: what is sent, and whether the heatmap owns up to it."""

import numpy as np
import pytest

from support import crop, mean_psnr
from support.probe import through_link
from vitmimo.channels.amplifier import amplify, bussgang
from vitmimo.mimo import qam
from vitmimo.mimo.channel import complex_normal
from vitmimo.mimo.plan import Plan
from vitmimo.settings import QAM_ORDERS
from vitmimo.simulation.link_settings import LinkSettings


def test_the_quantiser_is_the_best_uniform_one():
    """For one bit the step is 2 E|x|, and the error is pi / 2 - 1 of the signal."""
    assert qam.quantiser(4) == pytest.approx((2 * (2 / np.pi) ** 0.5, np.pi / 2 - 1), rel=5e-3)
    gains_db = -np.diff([10 * np.log10(qam.quantiser(order)[1]) for order in QAM_ORDERS[1:]])
    assert np.all((gains_db > 4.8) & (gains_db < 6.5))


@pytest.mark.parametrize("order", QAM_ORDERS[1:])
@pytest.mark.parametrize("shape", [(20_000, 1, 1), (20_000, 1, 2), (400, 52, 3)])
def test_only_points_of_the_constellation_are_sent(order, shape):
    grid = complex_normal(np.random.default_rng(0), shape) * np.float32([1.2, 0.9, 0.7][: shape[2]])
    plan = Plan(np.tile(np.int8([-12, -3, 5][: shape[2]]), (shape[1], 1)), qam=order)
    sent, power = qam.quantise(grid, plan), np.mean(np.abs(grid) ** 2)
    parts = np.ascontiguousarray(sent @ qam.mixing(shape[2]).T).view(np.float32).reshape(*shape, 2)
    points = parts / np.abs(parts).min((0, 3), keepdims=True)
    assert points == pytest.approx(np.rint(points), abs=0.01)
    assert set(np.rint(points).ravel()) <= set(range(1 - round(order**0.5), round(order**0.5), 2))
    assert np.mean(np.abs(sent) ** 2) <= power * 1.00001
    _, gain, distortion = qam.rounding(plan)
    errors = np.mean(np.abs(sent / gain - grid) ** 2, axis=(0, 1))
    assert errors == pytest.approx(power * distortion[0], rel=0.25)
    assert np.all(np.diff(errors) > 0)


@pytest.mark.parametrize("backoff_db", [0, 3, 8])
def test_the_amplifier_saturates_and_follows_bussgang(backoff_db):
    sent = 0.2 * complex_normal(np.random.default_rng(0), (200_000,))
    out, (gain, distortion) = amplify(sent, 0.2, backoff_db), bussgang(backoff_db)
    assert np.abs(out).max() < 0.2 * 10 ** (backoff_db / 20)
    assert np.vdot(sent, out) / np.vdot(sent, sent) == pytest.approx(gain, abs=0.003)
    assert np.mean(np.abs(out - gain * sent) ** 2) / 0.04 == pytest.approx(distortion, rel=0.08)


@pytest.mark.parametrize("fault", [{"qam": 4}, {"qam": 64}, {"amplifier_backoff_db": 2}], ids=str)
@pytest.mark.parametrize(
    "link",
    [
        {"csi": "perfect"},
        {"pilots": 1000},
        {"pilots": 1000, "loop": "open"},
        {"pilots": 1000, "antennas": "1x1", "channel": "awgn"},
        {"phy": "ofdm", "channel": "tdl-c"},
        {"phy": "ofdm", "channel": "tdl-c", "loop": "open"},
    ],
    ids=str,
)
def test_the_heatmap_includes_the_distortion(monkeypatch, fault, link):
    _, clean = through_link(monkeypatch, LinkSettings.of(snr_db=25, seed=2, **link))
    probe, frame = through_link(monkeypatch, LinkSettings.of(snr_db=25, seed=2, **link, **fault))
    errors = np.abs(frame.symbols - probe.sent.reshape(frame.symbols.shape)) ** 2
    assert errors.mean(0) == pytest.approx(frame.heatmap.mean(0), rel=0.3)
    assert frame.heatmap[:, 0].mean() > 2 * clean.heatmap[:, 0].mean()


@pytest.mark.parametrize("phy", ["flat", "ofdm"])
def test_quality_rises_with_the_order_and_the_backoff(linear, phy):
    def score(**fault):
        return mean_psnr(linear, crop(192, 192), 8, phy=phy, **fault)

    ideal = score()
    by_order = [score(qam=order) for order in (4, 16, 64, 256)]
    by_backoff = [score(amplifier_backoff_db=db) for db in (-3, 0, 3, 9)]
    for scores in (by_order, by_backoff):
        assert np.all(np.diff(scores) > 0) and ideal - 0.4 < scores[-1], (ideal, scores)
