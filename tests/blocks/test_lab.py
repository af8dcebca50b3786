"""The lab example, and what its two blocks show."""

import json
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import torch

from gnuradio import gr, vitmimo
from support import ROOT, air, crop
from support.examples import EXAMPLES, compile_into
from support.graphs import feed, finish, sinks, sunk
from vitmimo.evaluation.insight import Inspector, attention_received
from vitmimo.evaluation.insight_figure import insight_pixels
from vitmimo.link.decode import decode
from vitmimo.link.messages import Picture
from vitmimo.media.pictures import write_picture
from vitmimo.schemes import load_model

pytestmark = pytest.mark.timeout(240)


def test_each_control_of_the_lab_has_its_effect(programs, screen, tmp_path):
    picture = write_picture(tmp_path, "a", crop(96, 128))
    lab = compile_into(tmp_path, [EXAMPLES / "lab.grc"]) / "lab.py"
    driver = ROOT / "tests/support/drive_lab.py"
    options = ["--pictures", picture, "--interval", 0.7]
    program = programs.start(sys.executable, driver, lab, *options, cwd=tmp_path, **screen)
    assert (program.wait(), "Traceback" in "".join(program.err)) == (0, False), program.err
    start, ratio, spectra, snr, model, loop, plan = (
        json.loads(x) for x in program.out if x[0] == "{"
    )
    assert (start["uses"], ratio["uses"]) == (1536, 6144)
    assert snr["actual_db"] < min(start["actual_db"], ratio["actual_db"]) - 8
    assert [(each["model"], each["has_attention"]) for each in (snr, model)] == [
        ("default", True),
        ("linear", False),
    ]
    assert (model["closed"], loop["closed"]) == (True, False)
    assert plan["planned_db"] > loop["planned_db"] + 8
    assert "PSNR" in plan["caption"] and "open loop" in plan["caption"]
    # In closed loop, all four stock sinks draw both streams.
    assert np.min(spectra["sinks"]) > 300


def test_the_tap_gives_each_stream_and_no_sounding(linear):
    encoder = replace(air.encoder(linear, snr_db=30), fading="awgn")
    (encoded,) = encoder.encode([Picture(crop(64, 64))], 0, [None])
    graph, tap = gr.top_block(), vitmimo.SymbolTap(3, 256)
    sinks(graph, tap, 3)
    feed(tap, encoder.sounding(0), encoded)
    finish(graph, tap)
    points = np.pad(encoded.symbols[::4], ((0, 0), (0, 1)))
    assert np.array_equal(sunk(graph), np.tile(points, (128, 1)))


def test_attention_is_shown_where_best_decodes_twice():
    best, pixels = load_model("best"), crop(64, 96)
    (frame,) = air.frames(air.channel(50)(np.pad(air.transmit(best, pixels), ((0, 999), (0, 0)))))
    assert Inspector(best)(frame).attention.shape == (16, 24)


def test_symbols_and_power_are_shown_on_the_tile_that_has_the_detail(default):
    pixels = np.full((96, 150, 3), 120, np.uint8)
    pixels[32:64, 96:128] = np.random.default_rng(0).integers(60, 180, (32, 32, 3))
    (frame,) = air.frames(
        air.channel(20)(np.pad(air.transmit(default, pixels), ((0, 999), (0, 0))))
    )
    insight = Inspector(default)(frame)
    assert np.array_equal(insight.picture, decode(default, [frame])[0].pixels)
    for values in (insight.symbols, insight.power):
        assert np.unravel_index(values.argmax(), values.shape) == (1, 3)
    assert 0.5 < insight.symbols.sum() / frame.symbols.size <= 1
    assert 0.5 < insight.power.sum() <= 1
    assert insight.attention.shape == (24, 40)
    assert insight.attention[:8, :8].mean() == pytest.approx(1, abs=1e-3)


def test_attention_is_drawn_where_its_key_is():
    qkv = torch.zeros(6, 8, 8, 96)
    qkv[..., 0] = 10
    qkv[5, 2, 3, 32] = 10
    received = attention_received(qkv, columns=3)
    assert np.unravel_index(received.argmax(), received.shape) == (8 + 2, 16 + 3)
    assert received.max() == pytest.approx(64, abs=0.01)


def test_a_codec_without_our_core_still_shows_its_heatmap():
    model = load_model("published")
    samples = np.pad(air.transmit(model, crop(32, 32), ratio=Fraction(1, 24)), ((0, 999), (0, 0)))
    insight = Inspector(model)(*air.frames(air.channel(20)(samples)))
    assert (insight.symbols, insight.attention) == (None, None)
    assert insight.planned.shape == insight.actual.shape
    assert insight_pixels(insight).std() > 10
