"""Pictures and links on which a transform code, or a network around it, tends to go wrong."""

import numpy as np
import pytest

from support import crop, mean_psnr, sample, send
from vitmimo.schemes import load_model

SIDE = 128
COLOURS = np.uint8([[1, 1, 1], [1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]])
BARS = np.tile(255 * COLOURS[np.arange(SIDE) * 7 // SIDE], (SIDE, 1, 1))


@pytest.fixture(scope="module", params=["default", "best"])
def model(request):
    return load_model(request.param)


def edge_ratio(pixels):
    """The mean step across tile edges, over that elsewhere."""
    steps = [np.abs(np.diff(pixels.astype(int), axis=a)).mean((1 - a, 2)) for a in (0, 1)]
    return np.mean([each[31::32].mean() / np.delete(each, np.s_[31::32]).mean() for each in steps])


def test_a_poor_link_shows_no_grid_of_tiles(model):
    names = "astronaut", "chelsea", "coffee"
    results = [r for name in names for r in send(model, sample(name), 2, snr_db=0, ratio="1/96")]
    assert np.mean([edge_ratio(result.pixels) for result in results]) < 1.4


def test_a_grey_picture_stays_grey(model):
    (result,) = send(model, sample()[..., [1, 1, 1]], snr_db=0, ratio="1/48")
    assert np.ptp(result.pixels, axis=2).mean() < 1


def test_a_dark_picture_has_no_outliers(model):
    scores = [result.psnr_db for result in send(model, crop(120, 160) // 8, 20)]
    assert min(scores) > np.median(scores) - 5


def test_white_stays_white_on_many_antennas(model):
    white, link = np.full((96, 128, 3), 255, np.uint8), {"antennas": "8x8", "loop": "open"}
    for snr_db in (0, 30):
        assert mean_psnr(model, white, phy="ofdm", snr_db=snr_db, seed=2, **link) > 45


def test_the_networks_do_no_harm_on_a_clean_channel(model, linear):
    pixels, link = crop(SIDE, SIDE), {"snr_db": 60, "channel": "awgn"}
    assert mean_psnr(model, pixels, 3, **link) >= mean_psnr(linear, pixels, 3, **link)


def test_colour_bars_arrive_within_a_quarter_of_a_step(model):
    assert mean_psnr(model, BARS, 3, ratio="1/4", snr_db=20) > 20 * np.log10(4 * 255)
