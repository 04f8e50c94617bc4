import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp

from channels import BSC, DiscreteChannel, Evidence, GaussianChannel, decisions
from channels.precise.gaussian import gaussian_capacity, gaussian_hard
from tests.channels.digits import antipodal, close, neurons, scales


def check_hard(channel):
    truth = gaussian_hard(channel)
    for value, ours in zip([*truth, truth.bias], channel.hard().logs[:5], strict=True):
        assert ours == pytest.approx(float(mp.log(value)), rel=1e-13, abs=1e-12)


@given(neurons)
def test_hard_decision_agrees_with_mpmath(channel):
    check_hard(channel)


@pytest.mark.parametrize(
    "values",
    [
        (-1, 1, 1e-6, 1e-6),
        (1, -1, 1e30, 1e30),
        (0, 0, 1, 1 + 1e-13),
        (0, 1e-9, 1 + 1e-9, 1),
        (0, 5, 1e-40, 1),
    ],
)
def test_hard_decision_keeps_digits_at_both_ends(values):
    check_hard(GaussianChannel(*values))


def test_identical_classes_give_a_fair_coin():
    channel = GaussianChannel(2, 2, 3, 3)
    assert (channel.hard(), channel.capacity) == (BSC(0.5), 0)


@pytest.mark.parametrize("decibels", [-120, -90.1, -60, -20, -6.1, -6, 0, 10, 18, 40, 60])
def test_antipodal_capacity(decibels):
    channel = antipodal(10 ** (-decibels / 10))
    assert channel.capacity == close(float(gaussian_capacity(channel, digits=14)), 1e-13)


@pytest.mark.parametrize("values", [(0, 1, 3, 1), (0, 2.5, 1, 0.1)])
def test_capacity_with_unequal_variances(values):
    channel = GaussianChannel(*values)
    assert channel.capacity == close(float(gaussian_capacity(channel, digits=5)), 1e-7)


@given(scales)
def test_capacity_is_continuous_as_the_variances_meet(variance):
    nearly = GaussianChannel(-1, 1, variance, variance * (1 + 1e-13))
    assert nearly.log_capacity == pytest.approx(
        antipodal(variance).log_capacity, rel=1e-9, abs=1e-280
    )


def test_capacity_below_the_range_of_a_float():
    expected = -400 * math.log(10) - math.log(2 * math.log(2))
    assert GaussianChannel(-1e-200, 1e-200, 1, 1).log_capacity == close(expected)


@given(neurons)
def test_deciding_loses_information(channel):
    assert channel.hard().capacity * (1 - 1e-12) <= channel.capacity <= 1


@given(neurons, st.floats(-10, 10))
def test_log_likelihood_ratio(channel, y):
    with mp.workdps(60):
        zero = mp.log(mp.npdf(y, channel.mean0, mp.sqrt(channel.var0)))
        one = mp.log(mp.npdf(y, channel.mean1, mp.sqrt(channel.var1)))
    assert channel.log_likelihood_ratio(y) == pytest.approx(float(one - zero), rel=1e-9, abs=1e-12)


def test_arrays_broadcast_and_are_frozen():
    variances = np.array([1.0, 2.0, 4.0])
    channel = GaussianChannel([[0], [1]], 2, variances, 2)
    variances[0] = 9
    single = GaussianChannel(1, 2, 1, 2)
    assert channel.capacity[1, 0] == close(single.capacity)
    assert channel.crossover[1, 0] == close(single.crossover)
    copy = pickle.loads(pickle.dumps(channel))
    assert len({channel, copy, single}) == 2
    with pytest.raises(ValueError, match="read-only"):
        copy.var0[0] = 1


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: antipodal(0.0), ValueError, "variance must be positive and finite, got 0"),
        (lambda: GaussianChannel(0, 1, 1, [1, -2]), ValueError, r"var1\[1\] .* got -2"),
        (lambda: GaussianChannel(math.nan, 1.0, 1.0, 1.0), ValueError, "mean0 must be finite"),
        (lambda: GaussianChannel([0, 1], [0, 1, 2], 1, 1), ValueError, "must broadcast"),
        (lambda: antipodal("1"), TypeError, "variance"),
        (lambda: Evidence(0.1), TypeError, "channel must be a channel"),
        (lambda: Evidence(BSC(0.1), antipodal(1)), TypeError, "before"),
        (lambda: Evidence(BSC(0.1), failure=2), ValueError, "failure"),
        (lambda: Evidence(DiscreteChannel(np.eye(3))), ValueError, "two inputs, got 3"),
        (lambda: Evidence(BSC(0.1)).score("hard", 1), ValueError, "rule"),
        (lambda: Evidence(BSC(0.1)).score("soft", -1), ValueError, "observed"),
        (lambda: decisions.cost_threshold([[1, 0], [0, 1]]), ValueError, "dearer"),
        (lambda: decisions.tanh_form(antipodal(1), deviation="mean"), ValueError, "geometric"),
        (lambda: decisions.matched_filter([1, 2], [1, 2], 1), ValueError, "must differ"),
        (lambda: decisions.posterior(antipodal(1), 0, prior=2), ValueError, "prior"),
    ],
)
def test_bad_input_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_an_array_of_channels_is_indexed_like_a_binary_one():
    neurons = GaussianChannel(-1, [1, 2, 3], 1, [[1], [4]])
    assert neurons[1, 2] == GaussianChannel(-1, 3, 1, 4)
    # Alone, the first row has equal variances and takes the closed form.
    np.testing.assert_allclose(neurons[0].hard().logs, neurons.hard()[0].logs, rtol=1e-14)
    with pytest.raises(TypeError, match="only an array"):
        neurons[0, 0][0]


def test_classes_too_far_apart_to_square_are_told_apart():
    hard = GaussianChannel(0, 1e155, 1, 2).hard()
    assert (hard.p01, hard.p10) == (0, 0)
