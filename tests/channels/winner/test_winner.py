import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp
from scipy.special import ndtr

from channels import BSC, BinaryChannel, DiscreteChannel, Evidence, GaussianChannel
from channels.precise import order as precise
from channels.soft import likelihood_vote
from channels.winner import winner_log_likelihood_ratio, winner_take_all

TEXTURE = GaussianChannel(0, 0, 1024 / 3, 1024)
CLOSE_MEANS = GaussianChannel(-0.1, 0.1, 1, 2)
MIXED = [
    Evidence(BinaryChannel(0.1, 0.7), failure=0.6),
    Evidence(GaussianChannel(-1, 0.5, 1, 2), BinaryChannel(0.05, 0.2), 0.3),
    Evidence(BSC(0.8), BSC(0.1), 0.5),
]
antipodal = GaussianChannel.antipodal


def close(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


def test_thesis_table_11():
    errors = [0.14901451543382080117, 0.04914523457105437519, 0.026159324408031779423]
    assert winner_take_all(TEXTURE, count=[11, 51, 101]).crossover == close(errors)


def test_thesis_section_15():
    result = winner_take_all(antipodal([1, 250]), count=11, signed=True)
    assert result.crossover == close([0.039747603985583998774, 0.45488532395719014455])
    # The thesis has one threshold. The full test adds a second, and for magnitudes, the sign.
    signed = winner_take_all(CLOSE_MEANS, count=11, signed=True).crossover
    assert 0 < 0.26578674200604353713 - signed < 1e-6
    assert winner_take_all(CLOSE_MEANS, count=11).crossover < 0.25668213703065256442


@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (MIXED, {"copies": [2, 3, 1]}),
        (MIXED, {"copies": [2, 1, 2], "signed": True}),
        (MIXED[::2], {"copies": [500, 70]}),
        ([0.0, 0.3, BinaryChannel(0, 0.5)], {"copies": [1, 40, 3], "signed": True}),
        ([0.5, 0.5, 0.1], {}),
    ],
)
def test_it_agrees_with_mpmath(channels, options):
    exact = precise.winner_take_all(channels, **options, digits=6)
    result = winner_take_all(channels, **options)
    assert (result.p01, result.p10) == close((float(exact.p01), float(exact.p10)))
    assert result.relative_error < 1e-10


@pytest.mark.parametrize("variance", [1e20, 1, 1e-2, 1e-4, 1e-8, 1e-14])
@pytest.mark.parametrize("stretch", [1, 1.5, 1e4])
def test_one_input_gives_its_own_hard_decision(variance, stretch):
    channel = GaussianChannel(-1, 1, variance, stretch * variance)
    result, hard = winner_take_all(channel, count=1), channel.hard()
    assert result.logs[1:3] == close(hard.logs[1:3], 1e-12)
    assert result.bias == close(hard.bias)


def test_the_far_tail_keeps_its_digits():
    """Of two antipodal inputs, the larger has the sign of their sum."""
    with mp.workdps(30):
        expected = float(mp.log(mp.ncdf(-mp.sqrt(2 / mp.mpf(1e-4)))))
    assert winner_take_all(antipodal(1e-4), count=2).log_crossover == close(expected, 1e-13)


def test_silence_and_identical_classes_give_a_coin():
    assert winner_take_all(Evidence(BSC(0), failure=0.5), count=3).crossover == close(1 / 16)
    for channel in (Evidence(TEXTURE, failure=1.0), GaussianChannel(1, 1, 2, 2)):
        result = winner_take_all(channel, count=3)
        assert (result.p01, result.p10, result.capacity) == close((0.5, 0.5, 0))


def test_a_discrete_channel_competes_with_its_hard_decision():
    channel = DiscreteChannel([[0.7, 0.2, 0.1], [0, 0.5, 0.5]])
    expected = winner_take_all([BinaryChannel(0.3, 0), TEXTURE]).matrix
    assert winner_take_all([Evidence(channel), TEXTURE]).matrix == close(expected)


gaussians = st.builds(GaussianChannel, *[st.floats(-3, 3)] * 2, *[st.floats(0.01, 30)] * 2)


@settings(max_examples=30)
@given(gaussians, st.integers(1, 10**6), st.booleans())
def test_exchanging_the_bits_exchanges_the_errors(channel, count, signed):
    other = GaussianChannel(channel.mean1, channel.mean0, channel.var1, channel.var0)
    first, second = (winner_take_all(c, count=count, signed=signed) for c in (channel, other))
    assert first.log_crossover == close(second.log_crossover)
    assert first.crossover <= 0.5 + 1e-12


@pytest.mark.parametrize("sent", [0, 1])
def test_a_sampler_that_applies_the_ratio_finds_the_same_error(sent):
    rng, trials, copies = np.random.default_rng(sent), 100_000, [2, 3, 1]
    owners, values = np.repeat(np.arange(3), copies), []
    for evidence in (MIXED[owner] for owner in owners):
        bits = rng.random(trials) < (evidence.before or BSC(0)).matrix[sent, 1]
        if isinstance(c := evidence.channel, GaussianChannel):
            value = rng.normal(
                np.where(bits, c.mean1, c.mean0), np.where(bits, c.var1, c.var0) ** 0.5
            )
        else:
            value = np.where(rng.random(trials) < c.matrix[bits * 1, 1], 1.0, -1.0)
        values.append(value * (rng.random(trials) >= evidence.failure))
    values = np.array(values)
    best = (abs(values) * (1 + 1e-9 * rng.random(values.shape))).argmax(axis=0)
    value = values[best, np.arange(trials)]
    ratios = winner_log_likelihood_ratio(MIXED, copies, owners[best][value != 0], value[value != 0])
    ones = 0.5 + np.sign(ratios).sum() / 2 / trials
    assert abs(ones - winner_take_all(MIXED, copies=copies).matrix[sent, 1]) < 0.005


def test_the_ratio_ignores_inputs_without_copies():
    neurons = [Evidence(TEXTURE), Evidence(antipodal(0.5)), Evidence(BSC(0.2))]
    ratios = winner_log_likelihood_ratio(neurons, [0, 5, 1], [1, 2], [-1.5, 1])
    assert ratios == close([-6, math.log(4)])


@pytest.mark.parametrize("channel", [antipodal(1), GaussianChannel(0, 1, 1, 9)])
def test_as_many_winners_as_inputs_make_the_likelihood_vote(channel):
    result, best = winner_take_all(channel, count=9, winners=9), likelihood_vote(channel, count=9)
    assert (result.p01, result.p10) == close((best.hard().p01, best.hard().p10), 1e-8)


def test_three_winners_agree_with_sampling():
    rng, errors = np.random.default_rng(0), []
    for mean, deviation, sign in ((-0.1, 1, 1), (0.1, 2**0.5, -1)):
        top = np.sort(rng.normal(mean, deviation, (200_000, 11)))[:, -3:]
        losers = np.log(ndtr((top[:, 0] - 0.1) / 2**0.5) / ndtr(top[:, 0] + 0.1))
        errors.append(
            np.mean(sign * (CLOSE_MEANS.log_likelihood_ratio(top).sum(1) + 8 * losers) > 0)
        )
    result = winner_take_all(CLOSE_MEANS, count=11, winners=3, signed=True)
    assert (result.p01, result.p10) == close(errors, 0.015)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: winner_take_all(TEXTURE, count=0), "count.*got 0"),
        (lambda: winner_take_all(TEXTURE, count=3, winners=4), "at most the 3 inputs, got 4"),
        (lambda: winner_take_all(MIXED, winners=2), "one Gaussian channel"),
        (lambda: winner_take_all(antipodal(0.01), count=11, winners=3), "cannot be found to 1%"),
        (lambda: winner_take_all(antipodal(np.arange(1, 4000))), "3,000 distinct"),
        (lambda: winner_log_likelihood_ratio(MIXED, None, 3, 1), "index.*got 3"),
        (lambda: winner_log_likelihood_ratio(MIXED, None, 0, 0), "-1 or 1.*got 0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
