import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels import BSC, BinaryChannel, best_threshold, cascade, majority, precise
from channels.limits import TooCostlyError
from tests.channels.digits import (
    assert_matches,
    assert_same,
    binary_channels,
    helpful_channels,
)

USELESS = cascade(0.45, count=400)  # A bias of 1e-400.
USELESS_ASYMMETRIC = cascade(BinaryChannel(0.3, 0.6), count=400)
SUPERB = BinaryChannel.from_log_matrix([[0, -11_000], [-9000, 0]])
EXTREMES = [USELESS, USELESS_ASYMMETRIC, SUPERB, cascade([1, 1e-30]), BSC(0.5 - 1e-9), BSC(0.3)]
failures = st.sampled_from([0, 0, 1e-20, 0.1, 1 - 1e-9, 1])


@pytest.mark.parametrize(
    ("voters", "options", "error"),
    [
        ([0.417, 0.451, 0.456], {}, 0.412357896),
        ([1e-9, 2e-9, 3e-9], {}, 1.0999999988e-17),
        (0.1, {"count": 9}, 0.00089092),
        (0.49999, {"count": 4 * 10**9 + 1}, 0.1029516053006187),
        (0.4999999, {"count": 10**12 + 1}, 0.4207402905585886),
        ([0.4999999], {"count": [10**12 + 1]}, 0.4207402905585886),
    ],
)
def test_known_errors(voters, options, error):
    assert majority(voters, **options).crossover == pytest.approx(error, rel=1e-11, abs=0)


def test_the_thesis_election():
    assert majority(BSC(0.49), count=15001).crossover == pytest.approx(0.0071456434, rel=1e-8)


def test_an_error_that_underflows():
    assert majority(0.01, count=501).log_crossover == pytest.approx(-814.4690820290225, rel=1e-14)


def test_a_tail_below_the_noise_floor_of_an_fft():
    threshold = 2 * 150 - 2101 - 1
    spelled = majority([0.01] * 1100 + [0.02] * 1001, threshold=threshold)
    grouped = majority([0.01, 0.02], copies=[1100, 1001], threshold=threshold)
    assert [spelled.p01, grouped.p01] == pytest.approx([8.708741946209542e-55] * 2, 1e-11, 0)


def test_floats_and_mpmath_agree_with_enumeration_in_fractions():
    flips, weights, failure = [(1, 2), (3, 1), (2, 2), (0, 5)], [1, 2, -1, 3], [0, 1, 2, 0]
    voters = [BinaryChannel(a / 8, b / 8) for a, b in flips]
    options = {"weights": weights, "failure": np.divide(failure, 4), "threshold": 1}
    ones = [0, 0]
    for sent, votes in itertools.product((0, 1), itertools.product((-1, 0, 1), repeat=4)):
        chance = Fraction(1 + int(np.sign(np.dot(votes, weights) - 1)), 2)
        for vote, flip, quiet in zip(votes, flips, failure, strict=True):
            wrong, silent = Fraction(flip[sent], 8), Fraction(quiet, 4)
            chance *= (
                (1 - silent) * (1 - wrong if (vote > 0) == sent else wrong) if vote else silent
            )
        ones[sent] += chance
    true = precise.majority(voters, **options)
    assert [true.p01, true.p11] == [float(x) for x in ones]  # Exact in binary.
    assert_matches(majority(voters, **options), true)


@given(binary_channels, st.integers(1, 3000), st.floats(-1.1, 1.1), st.booleans())
def test_equal_voters_agree_with_mpmath(voter, count, share, plain):
    options = {"count": count, "threshold": 0 if plain else round(share * count)}
    true = precise.majority(voter, digits=20, **options)
    assert_matches(majority(voter, **options), true)
    assert_matches(majority(voter, **{**options, "count": [count, 5]})[0], true)


@pytest.mark.parametrize("as_logs", [False, True])
def test_a_sweep_agrees_with_mpmath_on_both_sides_of_each_change_of_series(as_logs):
    flips = [1e-200, 0.01, 0.102, 0.103, 0.3, 0.48, 0.5 - 1e-9, 0.5, 0.9, *[0, 1e-310] * as_logs]
    counts, voters = [1, 2, 21, 23, 26, 301], BSC(np.array(flips)[:, None])
    votes = majority(BinaryChannel.from_logs(voters.logs) if as_logs else voters, count=counts)
    for i, j in np.ndindex(votes.shape):
        assert_matches(votes[i, j], precise.majority(flips[i], count=counts[j], digits=20), 1e-12)
    assert majority(0.1, count=[]).shape == (0,)


@pytest.mark.parametrize("voter", EXTREMES, ids=repr)
@pytest.mark.parametrize(
    "options",
    [
        {"count": 4},
        {"count": 30, "failure": 0.9},
        {"count": 2001},
        {"count": 2000, "threshold": 60},
        {"count": 9, "threshold": -2, "failure": 0.3, "weights": -2},
    ],
    ids=str,
)
def test_equal_voters_at_the_extremes(voter, options):
    assert_matches(majority(voter, **options), precise.majority(voter, digits=20, **options))


@pytest.mark.parametrize(
    "voter", [USELESS, BSC(0.5 - 1e-4), BSC(0.2), BSC(1e-250), BSC(0)], ids=repr
)
@pytest.mark.parametrize("correlation", [1e-7, 0.2, 1])
@pytest.mark.parametrize(
    "options",
    [{"count": 60}, {"count": 41, "threshold": 12}, {"count": 8, "failure": 0.2}],
    ids=str,
)
def test_correlated_voters_agree_with_mpmath(voter, correlation, options):
    options = {**options, "correlation": correlation}
    assert_matches(majority(voter, **options), precise.majority(voter, digits=20, **options))


def test_a_wide_correlated_vote_agrees_with_the_whole_sum():
    options = {"count": 3000, "correlation": 0.01, "threshold": 701}
    assert_matches(majority(0.3, **options), precise.majority(0.3, digits=20, **options))


@given(
    st.lists(st.tuples(helpful_channels, failures), min_size=1, max_size=9), st.integers(-10, 10)
)
def test_unequal_voters_agree_with_mpmath(pairs, threshold):
    voters, failure = zip(*pairs, strict=True)
    true = precise.majority(voters, failure=failure, threshold=threshold, digits=700)
    assert_matches(majority(voters, failure=failure, threshold=threshold), true)
    assert_matches(majority(voters, failure=failure, threshold=[threshold, 0])[0], true)


@given(st.lists(st.floats(0.01, 0.5), min_size=1, max_size=80), st.randoms(use_true_random=False))
def test_order_is_irrelevant_and_a_better_voter_never_hurts(crossovers, random):
    vote = majority(crossovers)
    assert isinstance(vote, BSC)
    assert_same(majority(random.sample(crossovers, len(crossovers))), vote)
    assert majority([crossovers[0] / 2, *crossovers[1:]]).crossover <= vote.crossover * (1 + 1e-12)


@pytest.mark.parametrize("voter", [*EXTREMES, BinaryChannel(1e-4, 0.52)], ids=repr)
@pytest.mark.parametrize("count", [6, 200, 20_001])
@pytest.mark.parametrize(("share", "failure"), [(0, 0), (0.02, 0), (-0.998, 0), (0.01, 0.2)])
def test_counted_equals_grouped_equals_spelled_out(voter, count, share, failure):
    options = {"threshold": round(share * count), "failure": failure}
    counted = majority(voter, count=count, **options)
    assert_same(majority([voter] * 2, copies=[count // 2, count - count // 2], **options), counted)
    if count < 1000 or not (failure or voter is SUPERB or share < 0):
        assert_same(majority(voter.broadcast_to((count,)), **options), counted)


def test_many_voters_who_are_nearly_all_sure():
    voters, threshold = np.repeat([1e-5, 0.3, 1 - 2e-5], [100_000, 10, 100_000]), 12
    grouped = majority([1e-5, 0.3, 1 - 2e-5], copies=[100_000, 10, 100_000], threshold=threshold)
    assert_same(majority(voters, threshold=threshold), grouped)


@pytest.mark.parametrize("threshold", [0, 301, -9000])
def test_many_silent_voters_agree_with_their_groups(threshold):
    kinds = BinaryChannel([0.49, 0.2, 0.8], [0.5, 0.21, 0.78])
    failure, copies = np.array([0.5, 0.01, 0]), [30_000, 15_000, 15_000]
    each = np.repeat([0, 1, 2], copies)
    grouped = majority(kinds, copies=copies, failure=failure, threshold=threshold)
    assert_same(majority(kinds[each], failure=failure[each], threshold=threshold), grouped)


def test_opposed_voters_cancel_and_leave_the_casting_vote():
    spelled = majority(np.repeat([0, 1, 0.499], [10**4, 10**4, 1]))
    grouped = majority([0, 0, 0.499], copies=[10**9, 10**9, 1], weights=[1, -1, 1])
    assert [spelled.bias, grouped.bias] == pytest.approx([0.002] * 2, rel=1e-11, abs=0)


def test_many_unequal_voters_agree_with_a_plain_recursion():
    crossovers, pmf = np.random.default_rng(0).uniform(0.1, 0.8, 3001), np.ones(1)
    for p in crossovers:
        pmf = np.convolve(pmf, [1 - p, p])
    for k in 1300, 1350, 1501, 2000:
        vote = majority(crossovers, threshold=2 * k - 3002)
        np.testing.assert_allclose(vote.matrix[0], [pmf[:k].sum(), pmf[k:].sum()], rtol=1e-11)


@pytest.mark.parametrize("weights", [None, [1, 2.5], [1, math.pi], [-1, 0]])
def test_a_huge_group_beside_a_small_one(weights):
    voters, options = (
        [BSC(0.4999), BinaryChannel(0.1, 0.2)],
        {"copies": [10**6, 3], "weights": weights},
    )
    assert_matches(majority(voters, **options), precise.majority(voters, digits=15, **options))


def test_huge_silent_groups_agree_with_one_count():
    grouped = majority([0.49999] * 2, copies=[10**9, 3 * 10**9], failure=0.25)
    assert_same(grouped, majority(0.49999, count=4 * 10**9, failure=0.25), 1e-10)


@pytest.mark.parametrize("kind", ["ordinary", "useless", "superb"])
@pytest.mark.parametrize(
    "weights",
    [
        [0.1, 0.2, 0.3],
        [5, 1, 1, 0],
        np.sqrt(np.arange(1, 10)),
        np.arange(1, 21) % 7 / 3,
        [math.e] * 8 + [math.pi] * 9,
    ],
    ids=len,
)
def test_weights_agree_with_mpmath(kind, weights):
    n = len(weights)
    voters = {
        "ordinary": [BinaryChannel(0.1 + i / 99, 0.2) for i in range(n)],
        "useless": [BinaryChannel(0.25 - (i + 1) * 1e-13, 0.75) for i in range(n)],
        "superb": [BSC(10.0 ** (-200 - i)) for i in range(n)],
    }[kind]
    options = {"weights": weights, "failure": [0.25] + [0] * (n - 1)}
    assert_matches(majority(voters, **options), precise.majority(voters, digits=20, **options))


def test_meeting_in_the_middle_agrees_with_the_lattice():
    rng = np.random.default_rng(0)
    crossovers, weights = rng.uniform(0.1, 0.4, 30), rng.integers(1, 50, 30)
    nudged = weights + rng.uniform(0, 0.01, 30)
    assert_same(*(majority(crossovers, weights=w, threshold=0.5) for w in (weights, nudged)))


def test_a_dictator_passes_on_its_own_bias():
    assert_same(majority([USELESS, 0.1, 0.1], weights=[3, 1, 1]), USELESS)


def test_ties_and_silence_are_fair_coins():
    assert majority([0, 0, 1], weights=[0.1, 0.2, 0.3]).crossover == pytest.approx(0.5)
    assert majority([0, 0, 1], weights=[0.1, 0.2, 0.3 - 1e-9]).crossover == 0
    for options in {"failure": 1}, {"weights": 0}:
        assert majority(0.1, count=5, **options) == majority([0.1] * 20, **options) == BSC(0.5)
    assert majority([0.1, 0.2], weights=1e308).crossover == pytest.approx(0.15)
    assert majority([0.1] * 20, weights=0, threshold=-1e-300).matrix.tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("size", [3, 12, 70])
def test_rows_of_a_batch_are_separate_votes(size):
    rng = np.random.default_rng(size)
    p01 = rng.uniform(0.1, 0.5, (2, 4, size)) ** np.array([1, 1, 1, 300])[:, None]
    voters = BinaryChannel(p01, p01 * np.array([1, 0.5])[:, None, None])
    for options in (
        {"threshold": rng.integers(-1, 2, (2, 4))},
        {"failure": rng.choice([0, 0.2], (2, 4, 1)) * np.ones(size)},
        {"weights": rng.integers(-1, 3, (2, 4, size))},
        {"copies": rng.integers(0, 3, (2, 4, size))},
    ):
        batch = majority(voters, **options)
        for row in np.ndindex(2, 4):
            assert_same(
                batch[row], majority(voters[row], **{k: v[row] for k, v in options.items()})
            )
    assert isinstance(majority(voters)[0], BSC)
    assert majority(voters[1, :1]).shape == (1,)
    assert_same(majority(voters[1, :1]), majority(voters)[1, :1])
    assert majority(np.empty((0, size))).shape == (0,)


def test_counts_broadcast_with_every_option():
    counts, failure, correlation = [1, 4, 1001], [[0], [0.1]], [0, 0.3, 0]
    grid = majority(0.2, count=counts, failure=failure, correlation=correlation)
    for i, j in np.ndindex(2, 3):
        one = majority(0.2, count=counts[j], failure=failure[i][0], correlation=correlation[j])
        assert_same(grid[i, j], one)


@given(binary_channels, st.integers(1, 12), st.sampled_from([0, 0.01, 0.5, 0.8, 1]))
def test_no_other_k_beats_the_best_threshold(voter, count, prior):
    best = best_threshold(voter, count, prior)
    every = majority(
        voter, count=count, threshold=2 * np.arange(count + 2) - count - 1, weights=[[1], [-1]]
    )
    assert best.error == pytest.approx(
        ((1 - prior) * every.p01 + prior * every.p10).min(), 1e-11, 0
    )
    assert best.threshold == 2 * best.k - count - 1
    assert_same(best.channel, every[int(best.weight < 0), best.k])


def test_best_threshold_of_useless_voters_splits_at_their_mean():
    assert best_threshold(USELESS_ASYMMETRIC, [10, 100]).k.tolist() == [4, 34]


@pytest.mark.parametrize("size", [60, 100_000])
def test_too_many_unrelated_weights_are_refused(size):
    weights = np.random.default_rng(0).uniform(size=size)
    with pytest.raises(TooCostlyError, match="distinct weights"):
        majority(np.full(size, 0.1), weights=weights)


@pytest.mark.parametrize(
    ("voters", "options", "message"),
    [
        ([], {}, "at least one voter"),
        ([0.1, 2], {}, r"crossover\[1\].*got 2"),
        (0.1, {"count": 0}, "count.*got 0"),
        (0.1, {"count": 2.5}, r"count.*got 2\.5"),
        (0.1, {"count": 10**16}, "count"),
        (0.1, {"count": 10**14, "failure": 0.1}, "count must be at most"),
        (0.1, {"count": 3, "copies": 2}, "not both"),
        (0.1, {"count": 3, "threshold": math.nan}, "threshold.*nan"),
        (0.1, {"count": 3, "failure": 2}, "failure.*got 2"),
        (0.1, {"count": 3, "correlation": -0.1}, r"correlation.*got -0\.1"),
        ([0.1] * 3, {"correlation": 0.1}, "needs one channel and a count"),
        ([0.1] * 3, {"weights": [1, 2]}, r"channels \(3,\), weights \(2,\)"),
        ([0.1] * 2, {"weights": [1, math.inf]}, r"weights\[1\]"),
    ],
)
def test_bad_input_is_named(voters, options, message):
    with pytest.raises(ValueError, match=message):
        majority(voters, **options)


def test_one_vote_is_no_tie_among_a_trillion_nearly_silent_voters():
    def vote(count):
        failure = [1 - 2.0**-40 * (10**12 / count), 0]
        return majority([0.1, 0.1], copies=[count, 1], weights=[2, 1], failure=failure).crossover

    assert vote(10**12) == pytest.approx(vote(10**6), rel=1e-5)
