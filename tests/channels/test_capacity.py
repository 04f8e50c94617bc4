import math

import numpy as np
import pytest
from hypothesis import given
from mpmath import mp

from channels import (
    BSC,
    BinaryChannel,
    binary_entropy,
    cascade,
    inverse_binary_entropy,
    majority,
    precise,
)
from tests.channels.digits import assert_log_close, binary_channels, probabilities


@pytest.mark.parametrize(
    ("channel", "capacity"),
    [
        (BSC(0.499999999), 2.8853902389117703e-18),
        (BinaryChannel(1e-9, 1 - 1e-6), 5.2444484747104951e-7),
        (BinaryChannel(0, 0.5), math.log2(1.25)),
        (BSC(0), 1),
        (BSC(1), 1),
        (BSC(0.5), 0),
        (BinaryChannel(0, 1), 0),
    ],
)
def test_known_capacities(channel, capacity):
    assert channel.capacity == pytest.approx(capacity, rel=1e-10, abs=0)


def test_capacity_of_nearly_equal_rows_is_not_negative():
    channel = BinaryChannel(1 - 0.300000001, 0.3)
    assert channel.capacity == pytest.approx(8.5874709409636e-19, rel=2e-7, abs=0)
    assert_log_close(channel.log_capacity, precise.capacity(channel))


@given(binary_channels)
def test_capacity_and_its_gap_agree_with_mpmath(channel):
    true = precise.capacity(channel, digits=330)
    assert_log_close(channel.log_capacity, true)
    with mp.workdps(330):
        assert_log_close(channel.log_capacity_gap, 1 - true)


@pytest.mark.parametrize(
    "channel",
    [
        cascade(0.1, count=4000),
        cascade(BinaryChannel(0.1, 0.3), count=2000),
        cascade(BinaryChannel(0, 0.5), count=2000),
        majority(0.01, count=601),
        majority(BinaryChannel(0.01, 0.02), count=701),
        BinaryChannel.from_log_matrix([[0, -1001], [0, -1000]]),
    ],
    ids=repr,
)
def test_capacity_beyond_the_range_of_floats(channel):
    true = precise.capacity(channel, digits=600)
    assert_log_close(channel.log_capacity, true)
    with mp.workdps(600):
        assert_log_close(channel.log_capacity_gap, 1 - true)


@given(binary_channels, probabilities)
def test_no_prior_beats_the_best(channel, prior):
    information = channel.mutual_information(prior)
    true = float(precise.mutual_information(channel, prior))
    assert information == pytest.approx(true, rel=1e-11, abs=1e-307)
    assert information <= channel.capacity * (1 + 1e-12)
    best = channel.mutual_information(channel.best_prior)
    assert best == pytest.approx(channel.capacity, rel=1e-12, abs=0)


def test_best_prior_of_the_z_channel():
    lost = np.array([1e-9, 0.1, 0.5, 0.9, 1 - 2**-30])
    entropy = binary_entropy(lost)
    expected = 1 / ((1 - lost) * (1 + 2 ** (entropy / (1 - lost))))
    np.testing.assert_allclose(BinaryChannel(0, lost).best_prior, expected, rtol=1e-12)


@given(probabilities)
def test_entropy_agrees_with_mpmath(p):
    assert binary_entropy(p) == pytest.approx(float(precise.binary_entropy(p)), rel=1e-14, abs=0)


def test_inverse_entropy_over_every_magnitude():
    bits = np.concatenate([np.geomspace(1e-300, 1, 200), np.linspace(0, 1, 201)])
    p = inverse_binary_entropy(bits)
    assert ((p >= 0) & (p <= 0.5)).all()
    np.testing.assert_allclose(binary_entropy(p), bits, rtol=1e-14)
    assert BSC(inverse_binary_entropy(1 - 2**-40)).capacity == pytest.approx(2**-40, 1e-9, 0)
    with pytest.raises(ValueError, match=r"entropy.*1\.5"):
        inverse_binary_entropy(1.5)


def test_an_array_of_symmetric_channels_has_the_capacities_of_each():
    channels = BSC([0, 1e-300, 0.1, 0.11, 0.12, 0.5 - 1e-12, 0.5, 0.9, 1])
    for name in ("log_capacity", "log_capacity_gap"):
        each = [getattr(channel, name) for channel in channels]
        assert getattr(channels, name).tolist() == pytest.approx(each, rel=1e-14, abs=0)
