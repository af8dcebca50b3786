import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from support import CNN_CODEC, free_address, run
from vitmimo.codec.checkpoint import Checkpoint
from vitmimo.media.pictures import write_picture
from vitmimo.mimo.channel import complex_normal
from vitmimo_training.batches import prepare_batch
from vitmimo_training.channels import Links
from vitmimo_training.data import Pictures
from vitmimo_training.recipe import Recipe
from vitmimo_training.trainer import Trainer

SMALL = ["--crop", 32, "--batch-pixels", 4096]
TINY_VIT = ["--set", "width=16", "--set", "decoder=[0,1,0]", *SMALL]


def same_weights(*paths):
    first, second = (Checkpoint.load(path).weights for path in paths)
    return all(torch.equal(first[name], second[name]) for name in first)


def test_a_users_codec_trains_and_crosses_the_flowgraph(pictures, tmp_path):
    model, own = tmp_path / "cnn.safetensors", ["--codec", CNN_CODEC]
    link = ["--ratio", "1/12", "--antennas", "2x2", "--snr", 10]
    trained = run(
        "train",
        pictures,
        "--out",
        model,
        *own,
        *link,
        *SMALL,
        "--steps",
        500,
        "--save-every",
        10,
        "--json",
    )
    scores = [line["validation_psnr_db"]["photos"] for line in trained.lines]
    assert scores[-1] > scores[0] + 5
    sent = run(
        "simulate", pictures, "--out", tmp_path / "out", "--model", model, *own, *link, "--json"
    )
    assert sent.exit_code == 0
    assert min(line["psnr_db"] for line in sent.lines) > 20
    unnamed = run("simulate", pictures, "--out", tmp_path / "out", "--model", model)
    assert "'user:CnnCodec'" in unnamed.stderr


def test_the_default_architecture_learns(pictures, tmp_path):
    fixed = ["--ratio", "1/24", "--antennas", "2x2", "--snr", 10, "--loop", "closed", "--crop", 64]
    lines = run(
        "train",
        pictures,
        "--out",
        tmp_path / "m",
        *TINY_VIT,
        *fixed,
        "--steps",
        150,
        "--save-every",
        5,
        "--json",
    ).lines
    assert (
        lines[-1]["validation_psnr_db"]["photos"] > lines[0]["validation_psnr_db"]["photos"] + 0.05
    )


def test_ctrl_c_saves_and_the_resumed_run_ends_the_same(pictures, tmp_path, monkeypatch):
    def train(name, *more):
        return run("train", pictures, "--out", tmp_path / name, *TINY_VIT, "--steps", 8, *more)

    def interrupted(self, *arguments):
        if self.progress["step"] == 3:
            signal.raise_signal(signal.SIGINT)
        return step(self, *arguments)

    train("whole")
    train("other", "--seed", 1)
    step = Trainer.step
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", interrupted)
        assert train("resumed").exit_code == 1
    assert Checkpoint.load(tmp_path / "resumed").progress["step"] == 4
    assert train("resumed", "--workers", 2).exit_code == 0
    assert same_weights(tmp_path / "whole", tmp_path / "resumed")
    assert not same_weights(tmp_path / "whole", tmp_path / "other")

    before, refused = (tmp_path / "whole").read_bytes(), train("whole", "--steps", 9)
    assert "differs in steps" in refused.stderr
    assert (tmp_path / "whole").read_bytes() == before


def test_fine_tuning_on_recorded_csi(pictures, tmp_path):
    np.save(tmp_path / "csi.npy", complex_normal(np.random.default_rng(0), (5, 30, 3, 2)))
    options = [
        "--init",
        "default",
        "--csi-file",
        tmp_path / "csi.npy",
        "--steps",
        3,
        *SMALL,
        "--json",
    ]
    (line,) = run("train", pictures, "--out", tmp_path / "tuned", *options).lines
    assert line["validation_psnr_db"]["photos"] > 28
    assert Checkpoint.load(tmp_path / "tuned").progress["init"]["step"] > 1000


def test_a_model_grows_from_its_weights(pictures, tmp_path):
    def train(name, *more):
        options = ["--init", "default", "--steps", 1, "--learning-rate", 1e-9, *SMALL, "--json"]
        return run("train", pictures, "--out", tmp_path / name, *options, *more)

    same = train("same").lines[0]["validation_psnr_db"]
    grown = train("grown", "--set", "decoder=[1,3,1]", "--set", "encoder=[0,2,0]")
    assert grown.lines[0]["validation_psnr_db"] == pytest.approx(same, abs=0.01)
    assert Checkpoint.load(tmp_path / "grown").settings["decoder"] == [1, 3, 1]
    wide = train("wide", "--set", "width=64")
    assert wide.lines[0]["validation_psnr_db"] == pytest.approx(same, abs=0.01)
    first, copy = Checkpoint.load(tmp_path / "wide").weights["decoder.head.weight"].split(16, 1)[:2]
    assert not torch.allclose(first, copy, rtol=0.1)
    rehearsing = train("rehearsing", "--set", "rehearsal=true")
    assert rehearsing.lines[0]["validation_psnr_db"]["photos"] > same["photos"]
    for shrunk in ("decoder=[0,1,1]", "width=16", "width=48"):
        assert "may only add weights" in train("shrunk", "--set", shrunk).stderr


def test_two_processes_end_with_equal_weights(programs, pictures, tmp_path):
    arguments = ["train", pictures, *TINY_VIT, "--steps", 5, "--json", "--out"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    meeting = ["--master-addr", "127.0.0.1", "--master-port", free_address().split(":")[1]]
    script = Path(__file__).with_name("save_each_rank.py")
    both = programs.start(
        *torchrun, *meeting, script, *arguments, tmp_path / "two", GLOO_SOCKET_IFNAME="lo"
    )
    run(*arguments, tmp_path / "one")
    assert both.wait() == 0, "".join(both.err)
    assert [line["step"] for line in both.lines] == [5]
    assert same_weights(tmp_path / "two", tmp_path / "two-0")
    assert Checkpoint.load(tmp_path / "two-1").progress["seconds"] == both.lines[0]["seconds"] > 0
    assert same_weights(tmp_path / "two-0", tmp_path / "two-1")
    assert not same_weights(tmp_path / "one", tmp_path / "two")


def test_held_out_pictures_and_the_test_batch_are_never_trained_on(tmp_path):
    for value in range(30):
        write_picture(tmp_path / "photos", str(value), np.full((40, 40, 3), value, np.uint8))
    np.arange(100, 200, dtype=np.uint8).repeat(3073).tofile(tmp_path / "data_batch_1.bin")
    (tmp_path / "test_batch.bin").write_text("never opened")
    data, rng = Pictures([tmp_path / "photos", tmp_path]), np.random.default_rng(0)
    held = {picture[0, 0, 0] for _, batch in data.validation() for picture in batch}
    batches = [*data.survey(Recipe()), *(data.batch(rng, Recipe()) for _ in range(200))]
    seen = {picture[0, 0, 0] for batch in batches for picture in batch}
    assert (len(held), len(seen), held & seen) == (7, 123, set())


def test_training_sees_plans_that_are_wrong_and_errors_in_the_gain():
    rng = np.random.default_rng(0)
    pixels, links = np.zeros((8, 32, 32, 3), np.uint8), Links(Recipe(), True)
    batches = [prepare_batch(rng, pixels, links, None).channels for _ in range(40)]
    errors_db = torch.cat([(10 * (b.actual / b.planned).log10()).median(1).values for b in batches])
    # Spreading turns a lost stretch into more noise on every symbol of its block.
    assert errors_db.max() > 8 and errors_db.min() < -10
    gain_errors = torch.cat([(batch.gain - 1).abs().median(1).values for batch in batches])
    assert 0.1 < (gain_errors > 0.005).float().mean() < 0.6
    assert 0.5 < (errors_db.abs() < 1.5).float().mean() < 0.95


@pytest.mark.parametrize(("keep", "message"), [(1, "two pictures or more"), (3, "b.png")])
def test_unusable_data_is_named_at_once(pictures, tmp_path, caplog, keep, message):
    (pictures / "b.png").write_text("")
    result = run(
        "train",
        *sorted(pictures.iterdir())[:keep],
        "--out",
        tmp_path / "m",
        *TINY_VIT,
        "--steps",
        1,
    )
    assert (result.exit_code, message in result.stderr + caplog.text) == (1, True)
    assert (tmp_path / "m").exists() == (keep == 3)


def test_the_published_network_learns_and_runs_in_the_blocks(pictures, tmp_path):
    small = [
        "--arch",
        "published",
        "--set",
        "width=32",
        "--set",
        "layers=1",
        *SMALL,
        "--learning-rate",
        0.01,
    ]
    lines = run(
        "train",
        pictures,
        "--out",
        tmp_path / "m",
        *small,
        "--steps",
        300,
        "--save-every",
        10,
        "--json",
    ).lines
    assert lines[-1]["validation_psnr_db"]["photos"] > lines[0]["validation_psnr_db"]["photos"] + 8
    for loop in ("closed", "open"):
        link = ["--model", tmp_path / "m", "--ratio", "1/24", "--loop", loop, "--min-psnr", 15]
        assert run("simulate", pictures, "--out", tmp_path / "out", *link).exit_code == 0
    assert "ratio x streams = 4/48" in run("evaluate", pictures, "--model", tmp_path / "m").stderr
