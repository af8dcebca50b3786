"""The virtual radio keeps UHD's contract."""

import numpy as np
import pytest

from support import air
from vitmimo import InputError
from vitmimo.radio.virtual import Emission, VirtualReceiver, VirtualTransmitter

BURST = np.full((1000, 2), 0.5, np.complex64)


def transmitter():
    return VirtualTransmitter(1e6, np.zeros(2))


def test_late_overlapping_and_stale_stamps_are_discarded():
    radio = transmitter()
    assert radio.emit(BURST, 9.9, now=10) is None
    assert radio.emit(BURST, 10.1, now=10).time == 10.1
    assert radio.emit(BURST, 10.1005, now=10) is None
    assert radio.emit(BURST, 10.101, now=10).time == 10.101
    assert radio.emit(BURST, None, now=10) is None


def test_the_channels_of_an_untimed_burst_are_not_aligned():
    starts = np.abs(transmitter().emit(BURST, None, now=10).samples).argmax(0)
    assert starts[1] - starts[0] > 16


def test_i_and_q_saturate():
    assert np.all(transmitter().emit(BURST * (6 - 1j), 11, now=10).samples == 1 - 0.5j)


def test_a_burst_arrives_at_its_time():
    radio = VirtualReceiver(air.channel(60), 1e6, now=100)
    radio.hear(Emission.unpack(Emission(100.005, 1e6, BURST).pack()))
    samples, stamp = radio.read(10_000, now=101)
    assert stamp == 100
    assert np.flatnonzero(np.abs(samples[:, 0]) > 0.07)[[0, -1]].tolist() == [5000, 5999]


def test_a_reader_that_falls_behind_loses_samples_and_is_told():
    radio = VirtualReceiver(air.channel(), 1e6, now=100)
    assert [radio.read(1000, now)[1] for now in (101, 101, 105)] == [100, None, None]
    assert radio.read(1000, 105.1)[1] == pytest.approx(104.95, abs=1e-3)


def test_another_rate_or_antenna_count_is_named():
    with pytest.raises(InputError, match=r"2 antennas at 2e\+06"):
        VirtualReceiver(air.channel(), 1e6, now=0).hear(Emission(0, 2e6, BURST))
