"""bfloat16 and the sharing of threads change the speed, and little else."""

import numpy as np
import pytest
import torch

from support import crop, mean_psnr, sample
from vitmimo.codec.networks import precision
from vitmimo.codec.threads import TINY_PIXELS, sharing_threads, threads_for
from vitmimo.media.quality import psnr_db


@pytest.fixture
def in_each_precision(monkeypatch):
    """A processor that lacks bfloat16 emulates it here."""
    monkeypatch.setattr(precision, "_has_bfloat16", lambda _: True)

    def results(work):
        monkeypatch.delenv("VITMIMO_FLOAT32", raising=False)
        short = work()
        monkeypatch.setenv("VITMIMO_FLOAT32", "1")
        return short, work()

    return results


@pytest.mark.parametrize(("ratio", "snr_db"), [("1/48", 0), ("1/12", 10), ("1/4", 30)])
def test_bfloat16_costs_under_a_fiftieth_of_a_db(default, in_each_precision, ratio, snr_db):
    pixels = sample("chelsea")[:192, 100:356]
    short, full = in_each_precision(lambda: mean_psnr(default, pixels, ratio=ratio, snr_db=snr_db))
    assert 0 < abs(short - full) < 0.02


def test_ends_of_different_precision_agree(default, in_each_precision):
    pixels, planned = crop(160, 160), np.full((1, 12800), 0.1, np.float32)
    sent = in_each_precision(lambda: default.encode([pixels], planned))
    decoded = in_each_precision(
        lambda: [default.decode(symbols, planned, planned, (160, 160)) for symbols in sent]
    )
    results = [result for pair in decoded for result in pair]
    assert [coarse for _, coarse in results] == [[False]] * 4
    assert np.ptp([psnr_db(pixels, picture) for (picture,), _ in results]) < 0.02


def test_threads_follow_the_size_and_are_given_back():
    torch.set_num_threads(4)
    try:
        counts = []
        for context in (
            threads_for(TINY_PIXELS),
            threads_for(TINY_PIXELS + 1),
            sharing_threads((240, 320)),
            sharing_threads((3000, 4000)),
        ):
            with context:
                counts.append(torch.get_num_threads())
        assert [*counts, torch.get_num_threads()] == [1, 4, 2, 4, 4]
    finally:
        torch.set_num_threads(1)
