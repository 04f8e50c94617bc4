import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp
from scipy.stats import binom, chi2, ncx2

from channels import (
    BSC,
    BinaryChannel,
    DiscreteChannel,
    Evidence,
    GaussianChannel,
    best_threshold,
    compare_rules,
    likelihood_vote,
    majority,
    soft,
    soft_vote,
)
from channels.limits import TooCostlyError
from channels.precise import gaussian as precise
from channels.soft import inversion
from tests.channels.soft.references import lattice_bounds, log_error_of_three

antipodal = GaussianChannel.antipodal
VOTES = {"soft": soft_vote, "likelihood": likelihood_vote}
TEXTURE = GaussianChannel(0, 0, 1024 / 3, 1024)
QUANTIZED = DiscreteChannel([[0.6, 0.25, 0.1, 0.05], [0.05, 0.1, 0.3, 0.55]])
each_rule = pytest.mark.parametrize("rule", VOTES)


def check(vote, log01, log10=None, *, accuracy=1e-8, reference=1e-13):
    """The vote claims `accuracy`, and its claim holds against a reference of known accuracy."""
    assert vote.relative_error <= accuracy
    truth = [float(log01), float(log01 if log10 is None else log10)]
    slack = vote.relative_error + reference
    assert vote.hard().logs[1:3] == pytest.approx(truth, rel=1e-15, abs=slack)


@pytest.mark.parametrize(
    ("rule", "inputs", "copies"),
    [
        ("soft", [antipodal(1)], [10001]),
        ("soft", [antipodal(9), 0.2, Evidence(antipodal(9), BSC(0.1), 0.3)], [10, 3, 5]),
        ("likelihood", [0.1, BinaryChannel(0.05, 0.4), antipodal(2)], [1, 2, 1]),
        ("likelihood", [Evidence(antipodal(1), BinaryChannel(0.1, 0.2), 0.1)], [41]),
        ("likelihood", [antipodal(3), GaussianChannel(5, 2, 7, 7)], [10**4, 3]),
    ],
)
def test_agrees_with_mpmath(rule, inputs, copies):
    truth = getattr(precise, f"{rule}_vote")(inputs, copies=copies)
    check(VOTES[rule](inputs, copies=copies), mp.log(truth.p01), mp.log(truth.p10), reference=1e-12)


# No two add up to 1 only within rounding: such an input's lone say may be a tie, or not.
chances = st.sampled_from([0, 1e-30, 1e-4, 0.1, 0.2, 0.35, 0.5, 0.85])
discrete = st.one_of(
    st.builds(BSC, chances),
    st.builds(BinaryChannel, chances, chances),
    st.sampled_from(
        [QUANTIZED, DiscreteChannel.erasure(0.3), DiscreteChannel.erasure(0.2, crossover=0.1)]
    ),
)
befores = st.sampled_from([None, None, BSC(0.1), BinaryChannel(0.3, 0.05)])
evidence = st.builds(Evidence, discrete, befores, st.sampled_from([0, 0, 0.25]))


@each_rule
@given(st.lists(evidence, min_size=1, max_size=4))
def test_discrete_inputs_agree_with_enumeration(rule, inputs):
    truth, vote = getattr(precise, f"{rule}_vote")(inputs), VOTES[rule](inputs)
    assert vote.relative_error < 1e-9
    assert [vote.p01, vote.p10] == pytest.approx([truth.p01, truth.p10], rel=1e-9, abs=0)


@each_rule
@pytest.mark.parametrize(
    "inputs",
    [
        [Evidence(antipodal(0.5), BinaryChannel(0.1, 0.2))],
        [Evidence(antipodal(0.5), BSC(0.9), failure=0.2)] * 3,
        [Evidence(GaussianChannel(0, 1, 1, 3), BinaryChannel(0, 0.3))] * 3,
        [GaussianChannel(1, -1, 2, 0.5), QUANTIZED, BSC(0.2), Evidence(TEXTURE, failure=0.5)],
    ],
)
def test_mixtures_lie_within_lattice_bounds(rule, inputs):
    vote = VOTES[rule](inputs)
    assert vote.relative_error < 1e-8
    for sent, error in enumerate([vote.p01, vote.p10]):
        low, high = lattice_bounds(inputs, rule, sent)
        assert low <= error <= high < 1.2 * low


@pytest.mark.parametrize("variance", [0.2, 0.001])
def test_three_neurons_at_any_gain(variance):
    check(soft_vote(antipodal(variance), count=3), log_error_of_three(variance), reference=1e-11)


@pytest.mark.parametrize(("variance", "accuracy"), [(0.5, 1e-8), (0.03, 1e-8), (0.01, 1e-2)])
def test_a_pair_ties_only_as_its_ratios_do(variance, accuracy):
    """Two tanh outputs add to the sign of their arguments, so the inversion has a closed form."""
    pair = [antipodal(variance), antipodal(variance * 1.1)]
    vote = soft_vote([*pair, DiscreteChannel([[1], [1]])])  # This hides that shortcut.
    assert vote.relative_error > 0
    check(vote, likelihood_vote(pair).log_crossover, accuracy=accuracy)


@pytest.mark.parametrize("count", [4, 7])
def test_unequal_reliable_neurons_tend_to_equal_ones(count):
    nearly = soft_vote(antipodal(0.005 * (1 + 1e-15 * np.arange(count))))
    check(nearly, soft_vote(antipodal(0.005), count=count).log_crossover, reference=1e-10)


@each_rule
@pytest.mark.parametrize(("crossover", "count"), [(0.1, 4), (1e-12, 5), (0.4, 1001)])
def test_sure_neurons_behind_a_noisy_channel_are_a_majority(rule, crossover, count):
    vote = VOTES[rule](Evidence(antipodal(1e-3), BSC(crossover)), count=count)
    check(vote, majority(crossover, count=count).log_crossover)


@pytest.mark.parametrize("count", [2, 3, 2000])
def test_textures_follow_chi_squared(count):
    cut = 512 * count * math.log(3)
    truth = chi2.logsf(cut * 3 / 1024, count), chi2.logcdf(cut / 1024, count)
    check(likelihood_vote(TEXTURE, count=count), *truth, reference=1e-11)


def test_unequal_means_and_variances_follow_noncentral_chi_squared():
    cut = 3 * (2 + 2 * math.log(2))  # N(0, 1) against N(1, 2): the ratio is 1 at Σ (y + 1)² = cut.
    truth = ncx2.logsf(cut, 3, 3), ncx2.logcdf(cut / 2, 3, 6)
    check(likelihood_vote(GaussianChannel(0, 1, 1, 2), count=3), *truth)


def test_silence_mixes_the_widths():
    heard = np.arange(1, 6)
    errors = [0.5, *likelihood_vote(antipodal(0.1), count=heard).crossover]
    truth = math.log(binom.pmf(np.arange(6), 5, 0.99) @ errors)
    check(likelihood_vote(Evidence(antipodal(0.1), failure=0.01), count=5), truth)


def test_a_neuron_whose_tilted_score_is_one_point():
    vote = soft_vote([antipodal(1e-3), antipodal(0.5)], copies=[1, 40])
    check(vote, soft_vote([1e-300, antipodal(0.5)], copies=[1, 40]).log_crossover, reference=1e-11)


@each_rule
def test_sure_voters_beside_a_faint_neuron(rule):
    vote = VOTES[rule]([1e-200, antipodal(100)], copies=[3, 1])
    check(vote, majority(1e-200, count=3).log_crossover)


@pytest.mark.parametrize(("rule", "accuracy"), [("soft", 0.2), ("likelihood", 1e-3)])
def test_the_bound_holds_when_discrete_sums_cannot_be_listed(monkeypatch, rule, accuracy):
    def refuse(*arguments, **options):
        raise TooCostlyError

    voters = np.linspace(0.1, 0.4, 24)  # Their soft scores lie on a lattice: the worst case.
    truth = VOTES[rule](voters)
    monkeypatch.setattr(soft, "majority", refuse)
    monkeypatch.setattr(inversion, "enumerate_atoms", refuse)
    check(VOTES[rule](voters), truth.log_crossover, accuracy=accuracy)


def test_a_hundred_unequal_voters():
    voters = np.random.default_rng(0).uniform(0.1, 0.4, 100)
    best = likelihood_vote(voters)
    assert 0 < best.relative_error < 1e-7
    assert best.crossover < soft_vote(voters).crossover < majority(voters).crossover


def test_equal_asymmetric_voters_give_the_best_k_of_n():
    voter = TEXTURE.hard()
    best = majority(voter, count=51, threshold=best_threshold(voter, 51).threshold)
    check(likelihood_vote(voter, count=51), *best.logs[1:3], accuracy=0)


@settings(max_examples=15)
@given(st.lists(st.floats(0.3, 100), min_size=3, max_size=8))
def test_likelihood_is_best_and_order_is_irrelevant(variances):
    vote = soft_vote(antipodal(variances))
    assert likelihood_vote(antipodal(variances)).crossover <= vote.crossover * (1 + 1e-12)
    assert soft_vote([antipodal(variance) for variance in variances[::-1]]) == vote


def test_nearly_useless_neurons_keep_their_bias():
    vote = soft_vote(antipodal(1e40), count=9)
    assert vote.bias == pytest.approx(3e-20 * math.sqrt(2 / math.pi), rel=1e-12, abs=0)


@each_rule
def test_inputs_that_say_nothing_leave_a_coin(rule):
    inputs = [
        Evidence(antipodal(1), failure=1),
        GaussianChannel(1, 1, 2, 2),
        Evidence(TEXTURE, BSC(0.5)),
    ]
    assert VOTES[rule](inputs).hard() == BSC(0.5)


def test_arrays_of_votes():
    votes = soft_vote(antipodal([[4], [9]]), count=[5, 8, 20])
    assert votes.shape == votes.relative_error.shape == (2, 3)
    single = pickle.loads(pickle.dumps(soft_vote(antipodal(9), count=8)))
    assert votes[1, 1].crossover == pytest.approx(single.crossover, rel=1e-12, abs=0)
    assert votes[1, 1].relative_error == votes.relative_error[1, 1]
    assert isinstance(single.hard(), BSC)
    assert likelihood_vote([antipodal([1, 2]), antipodal(2)]).snr == pytest.approx(
        [1.5, 1], rel=1e-12
    )
    assert soft_vote([[0.1, 0.2, 0.3], [0.01, 0.3, 0.3]]).crossover == pytest.approx([0.098, 0.01])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: soft_vote(antipodal(1)), "count"),
        (lambda: soft_vote([]), "at least one"),
        (lambda: soft_vote(antipodal(1), count=2.5), "count .* got 2.5"),
        (lambda: soft_vote([0.1], count=3, copies=[1]), "not both"),
        (lambda: likelihood_vote([0.1, 1.5]), "got 1.5"),
        (lambda: likelihood_vote([0.1, 0.2], copies=[1, 2, 3]), "copies"),
        (lambda: compare_rules(antipodal([1, 2]), [1, 3]), "one channel"),
        (lambda: compare_rules(0.1, [0, 3]), "widths"),
        (lambda: compare_rules(0.1, [3], rules=["best"]), "likelihood"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
