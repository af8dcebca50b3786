"""A waveform names itself, and stored ones never change."""

import zlib
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import crop, run
from vitmimo import InputError, schemes
from vitmimo.codec.checkpoint import Checkpoint
from vitmimo.codec.core.water import FINE, Runs
from vitmimo.codec.core.waveform import FORMAT_1, NEWEST
from vitmimo.codec.model import Model
from vitmimo.schemes import RELEASED, checkpoint_path, load_model, released_model


def with_waveform(path, **changes):
    shipped = Checkpoint.load(checkpoint_path("default"))
    waveform = shipped.settings["waveform"] | changes
    replace(shipped, settings=shipped.settings | {"waveform": waveform}).save(path)
    return path


def test_a_frame_of_a_changed_waveform_is_named_and_never_decoded(pictures, tmp_path):
    changed = with_waveform(tmp_path / "changed.safetensors", displacement=2.0)
    air = ["--radio", "file", "--file", tmp_path / "air.sigmf-meta"]
    assert run("tx", pictures, *air, "--model", changed).exit_code == 0
    refused = run("rx", *air, "--out", tmp_path / "none", "--json")
    identity = f"{load_model(changed).identity:08x}"
    assert [f"different model ({identity})" in line["lost"] for line in refused.lines] == [True] * 3
    assert not list((tmp_path / "none").iterdir())
    known = ["--model", changed, "--reference", pictures, "--json"]
    assert (
        min(line["psnr_db"] for line in run("rx", *air, "--out", tmp_path / "out", *known).lines)
        > 30
    )


def test_every_field_is_in_the_id():
    def other(value):
        return (other(value[0]), *value[1:]) if isinstance(value, tuple) else value + 1

    prints = {NEWEST.fingerprint(), FORMAT_1.fingerprint()}
    for holder in (NEWEST, NEWEST.trees):
        for name in (field.name for field in fields(holder) if field.name != "trees"):
            changed = replace(holder)
            object.__setattr__(changed, name, other(getattr(holder, name)))
            whole = changed if holder is NEWEST else replace(NEWEST, trees=changed)
            assert whole.fingerprint() not in prints, name
            prints.add(whole.fingerprint())


@pytest.mark.parametrize(
    "change",
    [
        {"tile": 16},
        {"lap": "4"},
        {"pitch": 9},
        {"class_bits": [40]},
        {"trees": 3},
        {"base_share": 0},
    ],
)
def test_a_waveform_that_cannot_be_is_refused(tmp_path, change):
    with pytest.raises(InputError, match=r"must|waveform"):
        load_model(with_waveform(tmp_path / "m", **change))


def test_a_format_1_checkpoint_gets_its_waveform():
    assert released_model(0xCBAD317A).codec.waveform == FORMAT_1
    assert zlib.crc32(FORMAT_1.variances.astype("<f4").tobytes()) == 0xAED07D7F


def test_the_default_has_the_waveform_of_a_run_from_scratch(default):
    assert default.codec.waveform == NEWEST


def test_every_released_model_keeps_its_id():
    assert all(released_model(identity).identity == identity for identity in RELEASED)
    assert {load_model(name).identity for name in schemes.SHIPPED} <= RELEASED.keys()
    assert released_model(1) is None


def test_retired_weights_decode_the_frames_that_name_them(pictures, tmp_path, monkeypatch):
    air = ["--radio", "file", "--file", tmp_path / "air.sigmf-meta"]
    run("tx", pictures, *air)
    monkeypatch.setitem(schemes.SHIPPED, "default", checkpoint_path("best"))
    released_model.cache_clear()
    lines = run("rx", *air, "--out", tmp_path / "out", "--reference", pictures, "--json").lines
    released_model.cache_clear()
    assert [(line["model"], line["psnr_db"] > 30) for line in lines] == [
        ("default (retired)", True)
    ] * 3


@given(st.integers(0, 1000))
def test_the_water_is_exact_in_any_order_and_spends_the_energy(seed):
    rng = np.random.default_rng(seed)
    deviation = np.sort(rng.lognormal(-3, 2, 4000).astype(np.float32))[::-1]
    sigma = np.sort(rng.choice(rng.uniform(0.1, 2, 3), 4000)).astype(np.float32)
    water = Runs.of(deviation, sigma, 256).water(4000.0)
    assert np.maximum(water / FINE * deviation * sigma - sigma**2, 0).sum() == pytest.approx(
        4000, rel=0.01
    )
    backwards = (array.reshape(-1, 16)[:, ::-1].ravel() for array in (deviation, sigma))
    assert Runs.of(*backwards, 256).water(4000.0) == water


@pytest.mark.parametrize(("steps", "least_gain_db"), [(1, 0), (2, 0.03), (12, 0.15)])
def test_effort_gains_with_no_change_at_the_receiver(default, steps, least_gain_db):
    pixels, planned = crop(96, 96), np.full((1, 1152), 0.1, np.float32)
    noise = 0.05**0.5 * np.random.default_rng(5).normal(size=(16, 2 * 1152)).astype("f4").view("c8")
    plans, errors = planned.repeat(16, 0), []
    for sender in (default, Model(default.codec, effort=steps)):
        received, _ = default.decode(
            sender.encode([pixels], planned) + noise, plans, plans, (96, 96)
        )
        errors.append(np.mean((received - pixels.astype(float)) ** 2))
    assert 10 * np.log10(errors[0] / errors[1]) > least_gain_db


def test_effort_needs_our_core():
    with pytest.raises(InputError, match="effort needs"):
        load_model("published", effort=1)
