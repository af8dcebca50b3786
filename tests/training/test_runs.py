"""The step's shapes, packs, and which runs may start or resume."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from support import crop, run
from vitmimo.codec.checkpoint import Checkpoint
from vitmimo.codec.core.mapping import moved
from vitmimo.codec.networks.published import PublishedCodec
from vitmimo.codec.networks.vit_codec import ViTCodec
from vitmimo.media.pictures import write_picture
from vitmimo.mimo.channel import complex_normal
from vitmimo.simulation.scalar import ScalarFrame
from vitmimo_training import channels
from vitmimo_training.batches import Batches, prepare_batch
from vitmimo_training.channels import Links
from vitmimo_training.data import Pictures
from vitmimo_training.drawings import drawing
from vitmimo_training.objective import Objective
from vitmimo_training.optimiser import Optimiser
from vitmimo_training.recipe import RECIPES, Recipe

SMALL = ["--crop", 32, "--batch-pixels", 4096, "--steps", 2]
ONE_LINK = Recipe(antennas=("2x2",), ratio=(1 / 24, 1 / 24), snr_db=(5, 20))


def shapes(tensors):
    if isinstance(tensors, tuple):
        return tuple(map(shapes, tensors))
    return tuple(tensors.shape) if isinstance(tensors, torch.Tensor) else None


@pytest.mark.parametrize("side", [32, 96])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [(ViTCodec, {}), (ViTCodec, {"rehearsal": True}), (PublishedCodec, {"width": 32, "layers": 1})],
)
def test_a_step_has_fixed_shapes_and_copies_nothing_to_the_host(fine_core, kind, settings, side):
    """A tensor on the `meta` device has no values, so reading one raises."""
    rng, core = np.random.default_rng(0), fine_core.core().train() if kind is ViTCodec else None
    links = Links(ONE_LINK, True)
    batches = [prepare_batch(rng, [crop(side, side, i)] * 2, links, core) for i in range(3)]
    assert len(set(map(shapes, batches))) == 1
    assert core is None or side == 32 or batches[0].mapping.axes.splits.any()
    codec = kind(**settings).to("meta")
    optimiser, loss = (
        Optimiser(codec, "muon"),
        Objective(codec, ONE_LINK)(moved(batches[0], "meta")),
    )
    loss.backward()
    assert all(weight.grad.is_meta for weight in codec.parameters())
    optimiser.step(1e-3)


def test_the_step_gives_the_pictures_of_the_link(fine_core):
    links = Links(replace(ONE_LINK, varied_channels=False), True)
    core = fine_core.core().train()
    for side in (32, 160):
        batch = prepare_batch(np.random.default_rng(1), [crop(side, side)], links, core)
        coeffs, grid = core.analyse(batch.pictures)
        paid = batch._replace(mapping=core.arrange(coeffs, batch.channels.planned.numpy(), grid))
        objective = Objective(core, ONE_LINK)
        through_the_link = objective.cross(batch._replace(mapping=None))
        assert torch.allclose(objective.cross(paid), through_the_link, atol=1e-4)


@pytest.mark.parametrize("share", [0, 0.5])
def test_only_the_clean_share_is_planned_above_the_range(monkeypatch, share):
    monkeypatch.setattr(channels, "ScalarFrame", lambda settings, *_: settings.snr_db)
    links = Links(replace(ONE_LINK, clean_share=share), True)
    snrs_db = np.array(links.draw(np.random.default_rng(0), 200, (32, 32)))
    assert np.mean(snrs_db > 20) == pytest.approx(share, rel=0.2)
    assert snrs_db.max() < 50


def test_training_meets_erased_blocks(monkeypatch):
    shares = []
    monkeypatch.setattr(channels, "ScalarFrame", lambda *a: shares.append(a[-1]) or ScalarFrame(*a))
    Links(Recipe(), True).draw(np.random.default_rng(0), 200, (32, 32))
    assert 0 < np.count_nonzero(shares) < 30 and max(shares) > 0.05


def test_a_gradient_that_is_not_finite_changes_nothing():
    layer = torch.nn.Linear(4, 4)
    before, optimiser = layer.weight.detach().clone(), Optimiser(layer, "adam")
    layer(torch.tensor([1.0, torch.inf, 0, 0])).sum().backward()
    optimiser.step(0.1)
    assert torch.equal(layer.weight, before)


def test_a_pack_gives_the_batches_of_its_pictures(pictures, tmp_path):
    records = np.random.default_rng(0).integers(256, size=600 * 3073, dtype=np.uint8)
    (tmp_path / "cifar").mkdir()
    records.tofile(tmp_path / "cifar" / "data_batch_1.bin")
    data = [pictures, tmp_path / "cifar"]
    for name, more in (("whole", []), ("small", ["--most-mb", 1])):
        assert run("pack", *data, "--out", tmp_path / f"{name}.safetensors", *more).exit_code == 0
    plain, packed = Pictures(data), Pictures([tmp_path / "whole.safetensors"])
    links = Links(RECIPES["default"], True)
    for step in range(8):
        assert torch.equal(*(Batches(each, links, None)[step].pictures for each in (plain, packed)))
    small = Pictures([tmp_path / "small.safetensors"])
    assert (tmp_path / "small.safetensors").stat().st_size <= 1e6
    assert 200 < small.counts()["cifar10"] < plain.counts()["cifar10"]
    for (_, ours), (_, theirs) in zip(small.validation(), plain.validation(), strict=True):
        assert np.array_equal(ours, theirs)


def test_class_subfolders_and_arrays_are_read(tmp_path):
    for index in range(4):
        write_picture(tmp_path / "classes" / str(index), "same-name", crop(40, 40, index))
    np.save(tmp_path / "more.npy", np.stack([crop(48, 40, index) for index in range(5)]))
    assert Pictures([tmp_path / "classes", tmp_path / "more.npy"]).counts()["photos"] == 8


def test_drawings_are_seeded_and_varied():
    first, again, other = (drawing(np.random.default_rng(seed), 200, 300) for seed in (1, 1, 2))
    assert first.shape == (200, 300, 3) and first.std() > 10
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_run_with_other_weights_or_csi_is_refused(pictures, tmp_path):
    def train(init, csi):
        options = ["--init", init, "--csi-file", tmp_path / csi, *SMALL]
        return run("train", pictures, "--out", tmp_path / "m", *options)

    for seed, name in enumerate(("a.npy", "b.npy")):
        np.save(tmp_path / name, complex_normal(np.random.default_rng(seed), (5, 30, 2, 2)))
    assert train("default", "a.npy").exit_code == 0
    assert "differs in --csi-file" in train("default", "b.npy").stderr
    assert "differs in --init" in train("best", "a.npy").stderr
    (tmp_path / "a.npy").rename(tmp_path / "moved.npy")
    assert train("default", "moved.npy").exit_code == 0


def test_a_run_resumes_by_its_own_recipe_after_the_preset_has_changed(
    pictures, tmp_path, monkeypatch
):
    command = ["train", pictures, "--out", tmp_path / "m", "--init", "default", *SMALL, "--json"]
    run(*command)
    done = Checkpoint.load(tmp_path / "m")
    older = {name: value for name, value in done.recipe.items() if name != "grey_share"}
    replace(done, recipe=older, progress=done.progress | {"step": 1}).save(tmp_path / "m")
    monkeypatch.setitem(RECIPES, "finetune", Recipe(learning_rate=0.5))
    assert [line["step"] for line in run(*command).lines] == [2]
    assert Checkpoint.load(tmp_path / "m").recipe == done.recipe


def test_the_published_weights_fine_tune_and_the_core_alone_is_refused(pictures, tmp_path):
    (line,) = run(
        "train", pictures, "--out", tmp_path / "m", "--init", "published", *SMALL, "--json"
    ).lines
    assert line["validation_psnr_db"]["photos"] > 22
    refused = run("train", pictures, "--out", tmp_path / "core", "--init", "linear")
    assert (refused.exit_code, "no network to train" in refused.stderr) == (1, True)
