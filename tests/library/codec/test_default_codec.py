import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support import crop, mean_psnr, sample, send
from vitmimo.codec.core.codec import CoreCodec
from vitmimo.codec.core.transform import tiling
from vitmimo.codec.model import Model, to_tensor
from vitmimo.codec.networks import panes
from vitmimo.codec.networks.vit_codec import ViTCodec
from vitmimo.media.quality import psnr_db
from vitmimo.mimo.channel import complex_normal
from vitmimo.schemes import load_model, released_model

GOLDEN = Path(__file__).with_name("golden.npz")


def heatmap(count, *variances):
    return np.resize(np.float32(variances), (1, count))


def test_golden_output(default, monkeypatch):
    """Fails if a new torch, NumPy or weights file changes what is sent or shown.

    After a deliberate change, write it again with UPDATE_GOLDEN=1. It is in float32, which
    every processor has; test_precision.py holds bfloat16 to that.
    """
    monkeypatch.setenv("VITMIMO_FLOAT32", "1")
    pixels, planned = crop(80, 100), heatmap(4000, 0.1, 0.501187)
    symbols = default.encode([pixels], planned)
    noise = 0.4 * np.exp(1j * np.arange(4000) ** 2).astype(np.complex64)
    (picture,), _ = default.decode(symbols + noise, planned, heatmap(4000, 0.16), (80, 100))
    if os.environ.get("UPDATE_GOLDEN"):
        np.savez_compressed(GOLDEN, symbols=symbols, picture=picture)
    with np.load(GOLDEN) as golden:
        assert np.allclose(symbols, golden["symbols"], rtol=1e-3, atol=1e-3)
        assert np.abs(picture.astype(int) - golden["picture"]).max() <= 1
        assert np.mean(picture != golden["picture"]) < 0.01


def test_quality_on_the_samples(default, linear):
    least_db = {"astronaut": 31.0, "chelsea": 35.5, "coffee": 30.5}
    ours, core = (
        np.array(
            [mean_psnr(model, sample(name), 2, ratio="1/24", csi="perfect") for name in least_db]
        )
        for model in (default, linear)
    )
    assert np.all(ours >= [*least_db.values()])
    assert np.all(ours > core)
    assert np.mean(ours - core) >= 0.6


@settings(max_examples=25)
@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.sampled_from(["1/96", "1/24", "1/4"]),
    st.integers(1, 8),
    st.integers(1, 8),
    st.sampled_from(["closed", "open"]),
    st.integers(-5, 30),
)
def test_one_model_serves_every_link(default, height, width, ratio, tx, rx, loop, snr_db):
    pixels = crop(height, width)
    link = {"ratio": ratio, "antennas": f"{tx}x{rx}", "loop": loop, "snr_db": snr_db}
    (result,) = send(default, pixels, **link)
    assert result.pixels.shape == pixels.shape
    assert result.psnr_db > 8 + snr_db / 4


def test_quality_rises_with_snr_bandwidth_and_antennas(default):
    pixels = crop(128, 128)
    for key, values in {
        "snr_db": [-5, 0, 10, 20, 30],
        "ratio": ["1/96", "1/48", "1/12", "1/4"],
        "antennas": ["1x1", "1x2", "2x2", "4x4", "8x8"],
    }.items():
        scores = [mean_psnr(default, pixels, 3, **{key: value}) for value in values]
        assert np.all(np.diff(scores) > 0.3), (key, scores)


@pytest.mark.parametrize("value", [0, 120, 255])
def test_a_flat_picture_keeps_its_colour(default, value):
    assert mean_psnr(default, np.full((70, 90, 3), value, np.uint8)) > 40


def test_noise_as_a_picture_keeps_the_power_limit(default):
    pixels = 255 * np.random.default_rng(0).integers(2, size=(64, 64, 3), dtype=np.uint8)
    assert np.mean(np.abs(default.encode([pixels], heatmap(2048, 0.1))) ** 2) <= 1


def test_lost_classes_leave_a_coarse_picture_and_say_so():
    """With 0.1.0's default, whose frames have classes here. test_trees.py loses trees."""
    default = released_model(0xCBAD317A)
    pixels, planned = crop(256, 256), heatmap(32768, 0.1)
    symbols = default.encode([pixels], planned)
    symbols += 0.1**0.5 * complex_normal(np.random.default_rng(0), symbols.shape)
    grid = tiling(256, 256, 0, torch.device("cpu"))
    erased = default.codec.allocator.seat(planned[0], grid).side_slots[16:] // 2
    actual = planned.copy()
    symbols[0, erased], actual[0, erased] = 0, np.inf
    (picture,), coarse = default.decode(symbols, planned, actual, (256, 256))
    assert coarse == [True]
    assert psnr_db(pixels, picture) > 19


def test_padding_wastes_no_bandwidth(linear):
    """One more row and column make 56% more tiles here."""
    link = {"channel": "awgn", "csi": "perfect"}
    assert (
        mean_psnr(linear, crop(129, 129), **link) > mean_psnr(linear, crop(128, 128), **link) - 0.6
    )


def test_untrained_networks_leave_the_linear_core_unchanged(linear):
    codec = ViTCodec(encoder=(0, 1, 0), waveform=linear.codec.settings["waveform"])
    codec.load_state_dict(linear.codec.state_dict(), strict=False)
    assert isinstance(linear.codec, CoreCodec)
    assert mean_psnr(Model(codec), crop(64, 96)) == pytest.approx(
        mean_psnr(linear, crop(64, 96)), abs=0.01
    )


@pytest.mark.parametrize(("name", "least_db"), [("0.1.0", 70), ("default", 66), ("best", 64)])
def test_panes_leave_no_seams(monkeypatch, name, least_db):
    """A lapped transform and a deeper network reach further into the next pane."""
    monkeypatch.setenv("VITMIMO_FLOAT32", "1")
    model, results = released_model(0x883216FD) if name == "0.1.0" else load_model(name), []
    for tiles in (2, 10**3):
        monkeypatch.setattr(panes, "PANE_TILES", tiles)
        monkeypatch.setattr(panes, "GRADIENT_PANE_TILES", tiles)
        results += send(model, crop(210, 150))
    assert results[0].psnr_db == pytest.approx(results[1].psnr_db, abs=0.02)
    assert least_db < psnr_db(results[0].pixels, results[1].pixels) < 100


def test_best_is_better_than_the_default(default):
    scores = [
        mean_psnr(model, crop(256, 256), 2, ratio="1/24") for model in (load_model("best"), default)
    ]
    assert scores[0] > scores[1]


def test_power_is_not_free_in_training(linear):
    """The gradient must follow the frame's gain through the digital gain word."""

    class Scaled(CoreCodec):
        def analog(self, coeffs, planned, grid):
            return self.scale * coeffs

    codec, planned = Scaled(linear.codec.settings["waveform"]).eval(), torch.full((1, 2048), 0.1)
    codec.load_state_dict(linear.codec.state_dict())
    pictures, noise = (
        to_tensor([crop(64, 64)], "cpu"),
        complex_normal(np.random.default_rng(0), (1, 2048)),
    )

    def loss(scale):
        codec.scale = scale
        symbols = codec.encode(pictures, planned) + 0.3 * torch.from_numpy(noise)
        decoded = codec.decode(symbols, planned, planned, (64, 64)).pictures
        return (decoded - pictures).square().mean().log()

    scale = torch.tensor(1.01, requires_grad=True)
    loss(scale).backward()
    measured = (loss(torch.tensor(1.02)) - loss(torch.tensor(1.0))) / 0.02
    assert float(scale.grad) == pytest.approx(float(measured), rel=0.2, abs=0.3)
