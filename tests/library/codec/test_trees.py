"""The core with quadtrees, a summary and a lapped transform."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support import crop, mean_psnr, sample, send
from vitmimo.codec.core.summary import LENGTHS, SUMMARY_BITS, Summary
from vitmimo.codec.model import Model, to_tensor
from vitmimo.media.quality import psnr_db
from vitmimo.mimo.channel import complex_normal
from vitmimo_training.drawings import drawing

AWGN = {"antennas": "1x1", "channel": "awgn", "csi": "perfect", "ratio": "1/24"}


@pytest.fixture(scope="module")
def fine(fine_core):
    return Model(fine_core)


def scheme_of(core, pixels, planned):
    coeffs, grid = core.analyse(to_tensor([pixels], "cpu"))
    return core.allocator.describe(coeffs[0], core.allocator.seat(planned[0], grid))


def test_it_beats_whole_tiles_on_photographs_and_far_more_on_drawings(fine, whole_tiles):
    for pixels, least_db in ((sample(), 0.3), (drawing(np.random.default_rng(77), 384, 384), 2)):
        assert mean_psnr(fine, pixels, **AWGN) > mean_psnr(whole_tiles, pixels, **AWGN) + least_db


@settings(max_examples=25)
@given(
    st.integers(1, 300),
    st.integers(1, 300),
    st.sampled_from([1000, 96, 24, 4, 1]),
    st.integers(-30, 5),
)
def test_both_ends_reach_the_same_allocation(fine_core, height, width, part, noise_db):
    pixels, count = crop(height, width), max(3 * height * width // part, 16)
    planned = np.resize(10 ** (np.float32([noise_db, noise_db + 7]) / 10), (1, count))
    sent, symbols = (
        scheme_of(fine_core, pixels, planned),
        Model(fine_core).encode([pixels], planned),
    )
    reals = 2**0.5 * symbols[0].view(np.float32)
    read, _, lost = fine_core.allocator.read(reals, np.full_like(reals, 1e-4), sent.seating)
    assert not lost
    for name in ("slots", "source", "gain"):
        assert np.array_equal(getattr(read.allocation, name), getattr(sent.allocation, name))
    used = np.hstack(
        [sent.allocation.slots, *sent.allocation.helices.slots[1:], *(s for s, _ in sent.side)]
    )
    assert len(set(used.tolist())) == len(used) <= len(reals) - 16


@pytest.mark.parametrize(("parts", "least_db"), [([1], 19), ([0, 1], 10)])
def test_lost_trees_or_a_lost_summary_leave_a_coarse_picture(fine, parts, least_db):
    pixels, planned = crop(256, 256), np.full((1, 32768), 0.1, np.float32)
    symbols, actual = fine.encode([pixels], planned), planned.copy()
    symbols += 0.1**0.5 * complex_normal(np.random.default_rng(0), symbols.shape)
    for part in parts:
        erased = scheme_of(fine.codec, pixels, planned).side[part][0] // 2
        symbols[0, erased], actual[0, erased] = 0, np.inf
    (picture,), coarse = fine.decode(symbols, planned, actual, (256, 256))
    assert coarse == [True]
    assert psnr_db(pixels, picture) > least_db


def test_the_trees_survive_ten_db_more_noise_than_planned(fine):
    (result,) = send(fine, sample("coffee"), snr_drop_db=10, **AWGN)
    assert not result.reception.coarse


def test_a_grey_picture_stays_grey_on_a_poor_link(fine):
    grey = sample()[..., [1, 1, 1]]
    (result,) = send(fine, grey, snr_db=0, ratio="1/48")
    assert np.ptp(result.pixels, axis=2).max() <= 2


@pytest.mark.parametrize("value", [0, 8, 255])
def test_a_blank_picture_has_no_outliers(fine, value):
    results = send(fine, np.full((256, 256, 3), value, np.uint8), 8)
    assert min(result.psnr_db for result in results) > 50


@given(st.lists(st.integers(0, 1), min_size=SUMMARY_BITS, max_size=SUMMARY_BITS))
def test_any_bits_are_a_summary_with_orthonormal_colours(fine_core, bits):
    summary = Summary.from_bits(np.uint8(bits))
    assert summary.to_bits().tolist() == bits
    rotation = summary.rotation(fine_core.waveform)
    assert np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-5)
    assert LENGTHS[summary.length] >= summary.length


def test_a_tinted_picture_puts_its_detail_on_one_colour_axis(fine_core):
    tinted = (sample()[..., 1:2] * [1.0, 0.8, 0.5]).astype(np.uint8)
    coeffs, grid = fine_core.analyse(to_tensor([tinted], "cpu"))
    _, tiles = Summary.of(coeffs[0], grid, fine_core.waveform)
    energy = torch.sum(tiles.view(-1, 3, 1024)[..., 1:] ** 2, (0, 2))
    assert energy[1:].sum() < 0.005 * energy[0]
