"""Benchmarks that need no GNU Radio."""

import math
import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import torch

from vitmimo.baselines import hevc
from vitmimo.bench.timing import LARGE, MEDIUM, SMALL, Figure, label, photograph, seconds
from vitmimo.codec.core.codec import CoreCodec
from vitmimo.codec.model import Model, to_tensor
from vitmimo.codec.networks.precision import mixed_precision, network_dtype
from vitmimo.codec.networks.published import PublishedCodec
from vitmimo.link.messages import Picture
from vitmimo.schemes import has_sionna, load_model
from vitmimo.simulation.link import Link
from vitmimo.simulation.link_settings import LinkSettings
from vitmimo_training.batches import Batches
from vitmimo_training.channels import Links
from vitmimo_training.data import Pictures
from vitmimo_training.recipe import RECIPES

MATCHING_QP = 27
"""About the size that the channel's capacity allows HEVC on this link."""


def _heatmap(size: tuple[int, int]) -> np.ndarray:
    """2x2 at a ratio of 1/24 and 10 dB."""
    return np.tile(np.array([0.063, 0.398], np.float32), (1, size[0] * size[1] // 8))


def _both_ways(model: Model, pixels: np.ndarray) -> None:
    size = pixels.shape[0], pixels.shape[1]
    planned = _heatmap(size)
    model.decode(model.encode([pixels], planned), planned, planned, size)


def _published(device: str) -> Model:
    """In the precision of our networks. Its time does not depend on its weights, so it has none."""
    peer = PublishedCodec().eval()
    for layers in (peer.encoder.layers, peer.decoder.layers):
        vars(layers)["forward"] = mixed_precision(torch.device(device))(layers.forward)
    return Model(peer, device)


def codec(device: str) -> Iterator[Figure]:
    ours, pixels = load_model(device=device), photograph(MEDIUM)
    theirs = partial(_both_ways, _published(device), pixels)
    elapsed = seconds(partial(_both_ways, ours, pixels))
    yield Figure("codec-vs-published", elapsed, peer=seconds(theirs, 2))
    if network_dtype(torch.device(device)) != torch.float32:
        with mock.patch.dict(os.environ, VITMIMO_FLOAT32="1"):
            slower = seconds(partial(_both_ways, ours, pixels))
            yield Figure("codec-vs-published-float32", slower, peer=seconds(theirs, 2))
    best = seconds(partial(_both_ways, load_model("best", device=device), pixels), 3)
    yield Figure("best-vs-default", best, peer=elapsed)

    encoding = seconds(lambda: ours.encode([pixels], _heatmap(MEDIUM)))
    for name, preset in (("encode-vs-hevc", hevc.PRESET), ("encode-vs-hevc-medium", "medium")):
        yield Figure(
            name, encoding, peer=seconds(partial(hevc.encode, pixels, MATCHING_QP, preset), 3)
        )

    if has_sionna():
        # After the warm-up, rate control has its slices at hand, so one x265 encode is added.
        digital = seconds(partial(_both_ways, load_model("hevc-ldpc"), pixels), 2)
        x265 = seconds(partial(hevc.encode, pixels, MATCHING_QP), 3)
        yield Figure("codec-vs-hevc-ldpc", elapsed, peer=digital + x265)

    with torch.profiler.profile(with_flops=True) as profile:
        _both_ways(ours, pixels)
    operations = sum(event.flops for event in profile.key_averages())
    square = torch.ones(1024, 1024, device=device, dtype=network_dtype(torch.device(device)))
    peak = 2 * 1024**3 / seconds(lambda: float((square @ square)[0, 0]))
    yield Figure("codec-vs-arithmetic-limit", elapsed, peer=operations / peak)


def sending(device: str, size: tuple[int, int], phy: str = "flat") -> Callable[[], object]:
    """What `vitmimo.send` does, once its model is loaded."""
    model, picture = load_model(device=device), Picture(photograph(size))
    return lambda: Link(model, LinkSettings(phy=phy)).send([picture])


def library(device: str) -> Iterator[Figure]:
    for size in (SMALL, MEDIUM):
        yield Figure(f"library-{label(size)}", seconds(sending(device, size)))
    yield Figure(
        "library-ofdm-768x512",
        seconds(sending(device, MEDIUM, "ofdm")),
    )


def large(device: str) -> Iterator[Figure]:
    """The first picture also pays the kernel for its memory, which later ones use again."""
    medium, work = seconds(sending(device, MEDIUM)), sending(device, LARGE)
    yield Figure(f"library-{label(LARGE)}-first", seconds(work, 1))
    yield Figure(f"library-{label(LARGE)}", elapsed := seconds(work, 1))
    ours, peer = 1e6 * elapsed / math.prod(LARGE), 1e6 * medium / math.prod(MEDIUM)
    yield Figure(f"megapixel-{label(LARGE)}-vs-{label(MEDIUM)}", ours, peer=peer)
    yield Figure("peak-memory", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, "GiB")


def loader(_: str) -> Iterator[Figure]:
    """What one DataLoader worker prepares, for the newest waveform: crops, then thumbnails."""
    torch.set_num_threads(1)
    core, scene = CoreCodec(), photograph(MEDIUM)
    core.prepare([to_tensor([scene], "cpu")])
    recipe = replace(RECIPES["gpu"], thumbnail_share=0)
    for side in (recipe.crop, SMALL[0]):
        links = Links(replace(recipe, crop=side, batch_pixels=16 * side**2), core.adapts_streams)
        batches = Batches(Pictures([np.stack([scene] * 2)]), links, core)
        elapsed = seconds(partial(_prepare, batches, 20), 3)
        yield Figure(f"loader-{side}x{side}", 16 * 20 / elapsed, "pictures/s")


def _prepare(batches: Batches, steps: int) -> None:
    for step in range(steps):
        batches[step]


def command(*arguments: object) -> None:
    """Run `vitmimo` in a new process."""
    subprocess.run(
        [sys.executable, "-m", "vitmimo", *map(str, arguments)], check=True, capture_output=True
    )


def start_up(_: str) -> Iterator[Figure]:
    yield Figure("command-help", seconds(partial(command, "--help")))
