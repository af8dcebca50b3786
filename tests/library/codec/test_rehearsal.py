"""The encoder that runs the decoder before it sends."""

import numpy as np
import pytest
import torch
from PIL import Image

from support import crop, mean_psnr, sample, send
from vitmimo.codec.core.codec import CoreCodec, to_reals
from vitmimo.codec.model import Model, to_tensor
from vitmimo.codec.networks.rehearsal import rehearse
from vitmimo.codec.networks.spectrum import Spectrum
from vitmimo.codec.networks.vit_codec import ViTCodec
from vitmimo.errors import InputError
from vitmimo.media import memory
from vitmimo.schemes import load_model

PLANNED = torch.full((1, 3200), 0.1)
PHOTOGRAPH = crop(160, 160).clip(1, 254)


class Watched(CoreCodec):
    """The core, which keeps what each end knows."""

    def analog(self, coeffs, planned, grid):
        self.sent = coeffs.clone(), planned(), grid
        return coeffs

    def refine(self, estimate, known, grid):
        self.heard = known
        return estimate


@pytest.fixture
def core(fine_core):
    core = Watched(fine_core.settings["waveform"]).eval()
    core.load_state_dict(fine_core.state_dict())
    return core


def clues_of(core, pixels, restore):
    core.encode(to_tensor([pixels], "cpu"), PLANNED)
    coeffs, known, grid = core.sent
    spectrum = Spectrum(coeffs, known, False)
    return coeffs, rehearse(restore, lambda c, k: core.show(c, k, grid), coeffs, spectrum, known)


@pytest.mark.parametrize("slope", [1.0, 0.5])
def test_the_clues_of_a_linear_decoder(core, slope):
    coeffs, clues = clues_of(core, PHOTOGRAPH, lambda estimate, _: slope * estimate)
    miss = coeffs - slope * (coeffs - clues.loss)
    assert clues.loss.abs().max() > 0.01
    assert torch.allclose(clues.miss + clues.loss, miss, atol=1e-4)
    assert torch.allclose(clues.pull + clues.loss, slope * miss, atol=1e-4)


def test_an_overshoot_of_white_is_no_miss(core):
    _, clues = clues_of(core, np.full_like(PHOTOGRAPH, 255), lambda estimate, _: 1.1 * estimate)
    assert (clues.miss + clues.loss).abs().max() < 1e-6


def test_the_plan_foresees_what_the_helices_add(core):
    pictures = to_tensor([PHOTOGRAPH], "cpu")
    coeffs, grid = core.analyse(pictures)
    mapping = core.arrange(coeffs, PLANNED.numpy(), grid)
    symbols = core.send(core.shape(coeffs, mapping, PLANNED, grid), mapping)
    core.receive(*to_reals(symbols, PLANNED), mapping, (160, 160), mapping.expected_gain)
    assert mapping.helices.amplitude.count_nonzero() > 10
    assert torch.allclose(core.sent[1].log_snr, core.heard.log_snr, atol=0.01)


@pytest.mark.parametrize("side", [32, 128])
def test_it_gains_before_any_training(default, side):
    codec = ViTCodec(**default.codec.settings | {"rehearsal": True})
    codec.load_state_dict(default.codec.state_dict(), strict=False)
    link = {"ratio": "1/24", "snr_db": 19, "csi": "perfect"}
    pixels = np.asarray(Image.fromarray(sample()).reduce(512 // side))
    with_it, without = (mean_psnr(m, pixels, 4, **link) for m in (Model(codec), default))
    assert with_it > without + 0.1


def test_the_encoder_of_best_adds_to_its_decoder():
    best, link = load_model("best"), {"ratio": "1/24", "csi": "perfect"}
    whole = mean_psnr(best, crop(192, 192), 2, **link)
    best.codec.encoder = None
    assert whole > mean_psnr(best, crop(192, 192), 2, **link) + 0.2


@pytest.mark.parametrize("loop", ["closed", "open"])
@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_best_does_no_harm_on_a_channel_far_better_than_its_plan(name, loop):
    best, pixels = load_model("best"), sample(name)[100:356, 150:406]
    link = {"ratio": "1/24", "snr_drop_db": -50, "loop": loop, "csi": "perfect"}
    ours, cores = (mean_psnr(m, pixels, 2, **link) for m in (best, Model(best.codec.core())))
    assert ours > cores


def test_only_the_clean_frames_of_a_batch_are_unshaped(monkeypatch):
    codec, planned = load_model("best").codec, PLANNED.repeat(2, 1)
    actual = planned * torch.tensor([[0.1], [1e-4]])
    with torch.no_grad():
        symbols = codec.encode(to_tensor([PHOTOGRAPH] * 2, "cpu"), planned)
        pictures = codec.decode(symbols, planned, actual, (160, 160)).pictures
        monkeypatch.setattr(ViTCodec, "unshape", CoreCodec.unshape)
        plain = codec.decode(symbols, planned, actual, (160, 160)).pictures
    assert [torch.equal(*pair) for pair in zip(pictures, plain, strict=True)] == [True, False]


def test_a_picture_that_is_all_but_exact_is_left_to_the_core():
    best, link = load_model("best"), {"ratio": "1/4", "snr_db": 25, "channel": "awgn"}
    pixels = np.tile(np.uint8([[40, 200, 90], [220, 30, 160]]).repeat(45, 0), (96, 1, 1))
    (ours,), (cores,) = (send(m, pixels, **link) for m in (best, Model(best.codec.core())))
    assert cores.psnr_db > 60
    assert np.mean(ours.pixels != cores.pixels) < 0.01


@pytest.mark.parametrize(("name", "effort"), [("best", 0), ("default", 2), ("linear", 2)])
def test_a_callers_inference_mode_changes_nothing(name, effort):
    def symbols():
        return load_model(name, effort=effort).encode([PHOTOGRAPH], PLANNED.numpy())

    assert np.array_equal(torch.inference_mode()(symbols)(), symbols())


def test_it_is_refused_where_its_gradient_would_not_fit(monkeypatch):
    monkeypatch.setattr(memory, "room_bytes", lambda: memory.PROGRAM_BYTES + 10**8)
    with pytest.raises(InputError, match="rehearsal needs about"):
        load_model("best").encode([PHOTOGRAPH], PLANNED.numpy())
