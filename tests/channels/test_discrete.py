import copy
import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp

from channels import BSC, BinaryChannel, DiscreteChannel, cascade
from channels.precise.discrete import discrete_capacity, discrete_information
from tests.channels.digits import close


def channel_of(weights):
    return DiscreteChannel(weights / weights.sum(axis=1, keepdims=True))


@st.composite
def matrices(draw, inputs=(1, 40), outputs=(1, 12)):
    """Dense, sparse, skewed and with repeated rows."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(*inputs)), draw(st.integers(*outputs))
    weights = rng.random(shape) ** draw(st.sampled_from([1, 5, 30, 300]))
    weights *= rng.random(shape) < draw(st.sampled_from([0.1, 0.5, 1]))
    weights[np.arange(shape[0]), rng.integers(shape[1], size=shape[0])] += 0.01
    return weights[rng.integers(shape[0], size=shape[0])] if draw(st.booleans()) else weights


def bracket(channel):
    """The bounds on capacity that the prior gives, by the textbook formula."""
    matrix, output = channel.matrix, channel.prior @ channel.matrix
    with np.errstate(all="ignore"):
        divergences = np.nansum(matrix * np.log2(matrix / output), axis=1)
    return channel.prior @ divergences, divergences.max()


@pytest.mark.parametrize(
    ("matrix", "capacity"),
    [
        (np.eye(8), 3),
        ((np.eye(26) + np.roll(np.eye(26), 1, axis=1)) / 2, math.log2(13)),
        ([[1, 0], [0.5, 0.5]], math.log2(1.25)),
        ([[0.7, 0.3], [1 - 0.300000001, 0.300000001]], 8.5874709409636e-19),
        ([[1 - 1e-9, 1e-9], [1 - 1e-6, 1e-6]], 5.2444484747104951e-7),
        ([[1, 0], [1, 1e-200]], 1e-200 / math.e / math.log(2)),
    ],
)
def test_known_capacities(matrix, capacity):
    channel = DiscreteChannel(matrix)
    assert channel.capacity == close(capacity)
    assert channel.log_capacity == close(math.log(capacity))


def test_a_useless_channel():
    channel = DiscreteChannel([[0.2, 0.8, 0]] * 3)
    assert (channel.capacity, channel.log_capacity, channel.gap) == (0, -math.inf, 0)


def test_capacity_and_information_agree_with_mpmath():
    channel = channel_of(np.random.default_rng(1).random((3, 4)) ** 4)
    assert channel.capacity == close(discrete_capacity(channel, digits=15))
    for prior in ([0.2, 0.3, 0.5], [0, 1e-12, 1 - 1e-12]):
        assert channel.mutual_information(prior) == close(discrete_information(channel, prior))


@given(matrices() | matrices((200, 900), (2, 8)))
def test_the_gap_certifies_the_capacity(weights):
    channel = channel_of(weights)
    low, high = bracket(channel)
    assert 0 <= channel.gap <= 1e-12
    assert abs(low - channel.capacity) < 5e-13
    assert high - low < 1e-12


def test_rare_inputs_that_nearly_tie_are_certified():
    rare = [1.68225222e-08, 4.63813147e-02, 8.92175688e-03, 9.44696907e-01, 4.73830942e-09]
    rows = [
        [2.19768589e-11, 4.70311761e-02, 9.04711234e-03, 9.43921707e-01, 4.80479258e-09],
        [2.22311590e-05, 2.77574344e-03, 1.56018242e-10, 9.97202025e-01, 4.34436713e-11],
        [2.16373557e-03, 6.04361180e-01, 5.56891429e-11, 3.93475083e-01, 5.02589382e-10],
    ]
    low, high = bracket(channel_of(np.array([*rows, rare, rare, rare])))
    assert high - low < 1e-12


def test_a_finely_quantised_gaussian_is_certified():
    distances = np.linspace(-1, 1, 200)[:, None] - np.linspace(-1.2, 1.2, 200)
    low, high = bracket(channel_of(np.exp(-((distances / 0.05) ** 2) / 2)))
    assert high - low < 1e-12


@given(matrices(outputs=(5, 5)), matrices(inputs=(5, 5)))
def test_processing_never_adds_information(first, second):
    stages = [channel_of(first), channel_of(second)]
    assert cascade(stages).capacity <= min(stage.capacity for stage in stages) + 1e-12


def test_erasure():
    channel = DiscreteChannel.erasure(0.25, crossover=0.1)
    entropy = -0.1 * mp.log(0.1, 2) - 0.9 * mp.log(0.9, 2)
    assert channel.capacity == close(0.75 * (1 - entropy))
    assert channel.crossover == close(0.2)
    assert isinstance(channel.hard(), BSC)
    assert cascade([0.1, DiscreteChannel.erasure(0.25)]).matrix == close(channel.matrix)


def test_the_hard_decision_takes_the_likelier_input_and_splits_ties():
    channel = DiscreteChannel([[0.1, 0.1 + 0.2, 0.6], [0.5, 0.3, 0.2]])
    assert (channel.hard().p01, channel.hard().p10) == close((0.25, 0.35))
    assert channel.log_crossover == close(math.log(0.3))
    assert DiscreteChannel(BinaryChannel(1, 1).matrix).log_crossover == -math.inf


def test_it_is_a_frozen_value():
    rows = np.array([[1.0, 0.0], [0.5, 0.5]])
    channel = DiscreteChannel(rows)
    rows[0] = 0.5
    assert {channel} == {DiscreteChannel([[1, -0.0], [0.5, 0.5]]), copy.deepcopy(channel)}
    assert channel != DiscreteChannel(rows)
    assert not copy.deepcopy(channel).matrix.flags.writeable
    with pytest.raises(dataclasses.FrozenInstanceError):
        channel.matrix = rows


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DiscreteChannel([[1, 0], [0.5, 0.4]]), "row 1 of matrix must sum to 1, got 0.9"),
        (lambda: DiscreteChannel([[0.9, 0.2], [0.1, 0.8]]), "transpose"),
        (lambda: DiscreteChannel([[1.5, -0.5]]), r"matrix\[0, 0\].*1.5"),
        (lambda: DiscreteChannel([[math.nan, 1]]), "nan"),
        (lambda: DiscreteChannel([[1], [0.5, 0.5]]), r"equally long, got \[1, 2\]"),
        (lambda: DiscreteChannel([0.5, 0.5]), r"shape \(2,\)"),
        (lambda: DiscreteChannel(np.eye(3)).hard(), "2 inputs.*3"),
        (lambda: DiscreteChannel(np.eye(3)).mutual_information([0.5, 0.5]), "3 probabilities"),
        (lambda: DiscreteChannel(np.eye(2)).mutual_information([0.5, 0.6]), "got 1.1"),
        (lambda: DiscreteChannel.erasure(2), "probability.*2"),
        (lambda: cascade([DiscreteChannel.erasure(0.1), BSC(0.1)]), "3 outputs.*2 inputs"),
        (lambda: cascade([]), "at least one"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_repeated_channel_is_a_power_of_its_matrix():
    matrix = np.array([[0.9, 0.1, 0], [0, 0.8, 0.2], [0.3, 0, 0.7]])
    channel = DiscreteChannel(matrix)
    assert cascade(channel, count=11).matrix == close(np.linalg.matrix_power(matrix, 11))
    assert cascade(channel, count=10**12).matrix[0] == close(np.array([6, 3, 2]) / 11)


@pytest.mark.parametrize(("dtype", "digits"), [(np.float32, 1e-6), (np.float16, 1e-3)])
def test_rows_need_sum_to_one_only_in_their_own_type(dtype, digits):
    channel = DiscreteChannel(np.array([[0.9, 0.1], [0.1, 0.9]], dtype))
    assert channel.capacity == pytest.approx(BSC(0.1).capacity, rel=digits)
    information = channel.mutual_information(np.array([0.9, 0.1], dtype))
    assert information == pytest.approx(BSC(0.1).mutual_information(0.1), rel=digits)
    with pytest.raises(ValueError, match="must sum to 1"):
        DiscreteChannel(np.array([[0.9, 0.11], [0.1, 0.9]], dtype))
