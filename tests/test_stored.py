"""What users stored with each release opens whole. `scripts/store-fixtures` made it, once."""

import csv
import json
import shlex
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import zmq

from support import ROOT, VITMIMO, run
from vitmimo.codec.checkpoint import Checkpoint
from vitmimo.media.pictures import read_picture
from vitmimo.radio.sockets import read_key

RELEASES = sorted(Path(__file__).with_name("stored").iterdir())
each_release = pytest.mark.parametrize("stored", RELEASES, ids=lambda r: r.name, indirect=True)


def manifest(release):
    return json.loads((release / "manifest.json").read_text())


@pytest.fixture
def stored(request, tmp_path, monkeypatch):
    """A copy of a release's files, as the working directory."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return Path.cwd()


def test_the_newest_release_has_its_files_and_one_number():
    changelog = (ROOT / "CHANGELOG.md").read_text().splitlines()
    newest = next(line[3:] for line in changelog if line.startswith("## ") and line[3].isdigit())
    assert newest in [release.name for release in RELEASES]
    for name in ("CITATION.cff", "MANIFEST.yml"):
        assert f"version: {newest}" in (ROOT / name).read_text().splitlines()
    assert version("gr-vitmimo") == newest or "## Unreleased" in changelog


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        pytest.param(release, name, id=f"{release.name}-{name}")
        for release in RELEASES
        for name in manifest(release)["recordings"]
    ],
    indirect=["stored"],
)
def test_a_recording_gives_the_pictures_that_it_gave(stored, name, monkeypatch):
    monkeypatch.setenv("VITMIMO_FLOAT32", "1")
    options = shlex.split(manifest(stored)["recordings"][name])
    recording = ["--radio", "file", "--file", f"recordings/{name}.sigmf-meta"]
    result = run("rx", *recording, "--out", "out", "--reference", "pictures", *options)
    assert result.exit_code == 0, result.stderr
    expected = sorted((stored / "decoded" / name).iterdir())
    assert sorted(path.name for path in Path("out").iterdir()) == [path.name for path in expected]
    for path in expected:
        # Another processor may round a few values the other way, as in the golden test.
        difference = read_picture(Path("out", path.name)).astype(int) - read_picture(path)
        assert np.abs(difference).max() <= 1
        assert np.mean(difference != 0) < 0.01


@each_release
def test_an_unfinished_run_resumes_with_its_own_command(stored):
    before = Checkpoint.load(Path("unfinished.safetensors"))
    assert before.progress["step"] < before.recipe["steps"]
    result = run(*shlex.split(manifest(stored)["unfinished"]))
    assert result.exit_code == 0, result.stderr
    assert before.progress["step"] < result.lines[0]["step"] < result.lines[-1]["step"]
    assert result.lines[-1]["step"] == before.recipe["steps"]
    assert result.lines[-1]["validation_psnr_db"]["photos"] > 25


@each_release
@pytest.mark.parametrize(
    ("model", "least_db"), [("tuned.safetensors", 28), ("own.safetensors --codec", 15)]
)
def test_a_checkpoint_still_sends_in_both_loops_and_fine_tunes(stored, model, least_db):
    model = model.replace("--codec", "--codec cnn_codec.py:CnnCodec").split()
    for loop in ("closed", "open"):
        link = ["--ratio", "1/24", "--snr", 20, "--loop", loop, "--draws", 4, "--json"]
        (line,) = run("evaluate", "pictures", "--model", *model, *link).lines
        assert line["psnr_db"] > least_db
    assert run("train", "pictures", "--out", "more", "--steps", 1, "--init", *model).exit_code == 0


@each_release
def test_a_key_file_gives_its_key(stored):
    secret = read_key(Path("link.key"))
    assert secret.hex() in Path("link.key").read_text()
    assert len(zmq.curve_public(secret)) == 40


@each_release
def test_a_csi_file_replays(stored):
    (line,) = run("evaluate", "pictures", "--channel", "csi.npy", "--snr", 15, "--json").lines
    assert line["psnr_db"] > 33


@each_release
def test_a_log_plots(stored):
    assert run("plot", "rx.jsonl", "--out", "log.png").exit_code == 0
    points = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    scores = [json.loads(line)["psnr_db"] for line in Path("rx.jsonl").read_text().splitlines()]
    total = sum(float(point["psnr_db"]) * int(point["frames"]) for point in points)
    assert total == pytest.approx(sum(scores))


@each_release
def test_flowgraphs_compile_and_run(stored, programs):
    flowgraphs = sorted(Path("flowgraphs").iterdir())
    compiling = programs.start(*VITMIMO, "grc", "--compile", "-o", ".", *flowgraphs, HOME=stored)
    assert compiling.wait() == 0, "".join(compiling.out + compiling.err)
    assert all(Path(f"{flowgraph.stem}.py").exists() for flowgraph in flowgraphs)
    options = ["--pictures", "pictures", "--min-psnr-db", 28]
    running = programs.start(sys.executable, "simulation_headless.py", *options)
    assert running.wait() == 0, "".join(running.err)
    assert sum("PSNR" in line for line in running.out) == 3
