"""Each method of a vote's tail, called directly, so that no retuned choice can hide it."""

import pkgutil

import numpy as np
import pytest

from channels import BSC, BinaryChannel, majority_vote, precise
from channels.majority_vote import choice
from channels.majority_vote.batch import VoteBatch
from channels.majority_vote.contour import contour_vote
from channels.majority_vote.enumeration import enumerated_vote
from channels.majority_vote.equal import equal_vote
from channels.majority_vote.meet_in_the_middle import meet_vote
from channels.majority_vote.poisson_binomial import poisson_binomial_vote
from channels.majority_vote.recursion import recursive_vote
from channels.majority_vote.scalar import equal_logs, plain_vote, small_vote
from channels.majority_vote.silent import silent_vote
from channels.majority_vote.symmetric import symmetric_vote
from channels.numerics.ties import whole_cuts
from tests.channels.digits import assert_matches, assert_same

ORDINARY, WEAK = BinaryChannel(0.2, 0.35), BinaryChannel(0.4 - 1e-12, 0.6)


@pytest.fixture(autouse=True)
def zero_has_a_logarithm():
    """The methods leave it to `majority` to ignore the warnings of ln 0."""
    with np.errstate(all="ignore"):
        yield


def check(logs, voters, **options):
    assert logs is not None, "the method declined the vote"
    true = precise.majority(voters, digits=20, **options)
    assert_matches(BinaryChannel.from_logs(np.reshape(logs, 6)), true)


def unequal(count, weak):
    p01 = np.linspace(0.3, 0.45, count)
    return BinaryChannel(p01, 1 - p01 - 1e-12 if weak else p01[::-1] / 2)


def each(voters):
    return [voters[i] for i in range(voters.shape[0])]


def batch(voters, copies=1, weights=1, failure=0, threshold=0, rows=1):
    shape = rows, voters.shape[0]
    fields = (np.full(shape, field, float) for field in (copies, weights, failure))
    return VoteBatch(voters.broadcast_to(shape), *fields, np.full(rows, threshold, float))


def test_every_module_is_a_method_that_is_tested_here_or_a_shared_part():
    modules = {module.name for module in pkgutil.iter_modules(majority_vote.__path__)}
    called = {getattr(value, "__module__", "").rpartition(".")[2] for value in globals().values()}
    assert modules - called == {"choice", "tails"}


@pytest.mark.parametrize(
    ("voter", "count", "threshold"),
    [(BSC(0.499), 9, 0), (BSC(0.1), 10, 0), (BSC(0.9), 5001, 0), (ORDINARY, 40, 6)],
)
def test_scalar_equal_voters(voter, count, threshold):
    low = (count + threshold + 1) // 2
    logs = equal_logs(voter.logs.tolist(), count, low, (count + threshold) // 2 + 1)
    check(logs, voter, count=count, threshold=threshold)


@pytest.mark.parametrize("failure", [0, 0.25])
@pytest.mark.parametrize("count", [7, 8])
def test_scalar_unequal_voters(count, failure):
    voters = unequal(count, weak=False)
    logs = small_vote(voters, np.full(count, failure), 2, 3, mirror=False)
    check(logs, each(voters), threshold=2, failure=failure)
    assert small_vote(unequal(count, weak=True), None, 2, 3, mirror=False) is None


@pytest.mark.parametrize("crossover", [1e-30, 0.3, 0.5 - 1e-9, 0.8])
@pytest.mark.parametrize("count", [4, 301])
def test_symmetric(crossover, count):
    check(symmetric_vote(BSC([crossover]), np.array([count], float)), crossover, count=count)


@pytest.mark.parametrize(
    ("voter", "failure", "correlation"),
    [(ORDINARY, 0, 0), (WEAK, 0, 0), (ORDINARY, 0.3, 0), (BSC(0.2), 0, 0.1), (BSC(0.4999), 0, 0.1)],
)
def test_equal(voter, failure, correlation):
    count, silent, shared = np.array([[30], [failure], [correlation]], float)
    logs = equal_vote(voter.reshape((1,)), count, whole_cuts(4, count), silent, shared)
    check(logs, voter, count=30, threshold=4, failure=failure, correlation=correlation)


@pytest.mark.parametrize(("count", "weak"), [(60, False), (400, False), (400, True)])
def test_poisson_binomial(count, weak):
    """The smaller vote multiplies the voters' factors, and the larger sums a series."""
    kinds = unequal(2, weak)
    voters = kinds[np.arange(count) % 2]
    logs = poisson_binomial_vote(voters, count // 2 + 3, count // 2 + 4, mirror=False)
    check(logs, each(kinds), copies=[count // 2] * 2, threshold=6)


def test_silent():
    """It needs more voters than mpmath can sum, so the reference is the method for equal ones."""
    voter, count = BinaryChannel(0.49, 0.495), np.array([50_000.0])
    logs = silent_vote(voter.broadcast_to((50_000,)), np.full(50_000, 0.25), 7, 8, mirror=False)
    true = equal_vote(voter.reshape((1,)), count, whole_cuts(7, count), np.array([0.25]), 0 * count)
    assert_same(BinaryChannel.from_logs(logs), BinaryChannel.from_logs(true[0]))


@pytest.mark.parametrize("method", [enumerated_vote, recursive_vote, contour_vote, meet_vote])
@pytest.mark.parametrize("weak", [False, True])
@pytest.mark.parametrize("failure", [0, 0.25])
def test_weighted_voters(method, weak, failure):
    voters = unequal(7, weak)
    options = {"weights": [1, 2, 1, 3, 1, 2, 2], "failure": failure, "threshold": 2}
    check(method(batch(voters, **options)), each(voters), **options)


@pytest.mark.parametrize(
    ("method", "copies", "weights"),
    [
        (contour_vote, [150, 900], [3, 2]),
        (meet_vote, [30, 40], [1, np.pi]),  # Both sides are listed.
        (meet_vote, [3, 50_000], [np.pi, 1]),  # The large side has binomial tails.
    ],
)
@pytest.mark.parametrize("weak", [False, True])
def test_groups(method, copies, weights, weak):
    voters, options = unequal(2, weak), {"copies": copies, "weights": weights, "threshold": 5}
    check(method(batch(voters, **options)), each(voters), **options)


@pytest.mark.parametrize("method", [enumerated_vote, recursive_vote])
def test_a_batch_that_is_cut_into_chunks(method):
    voters, thresholds = unequal(5, weak=False), np.arange(12_000) % 7 - 3
    logs = method(batch(voters, threshold=thresholds, rows=len(thresholds)))
    for row in 0, 2049, 11_999:
        check(logs[row], each(voters), threshold=thresholds[row])


def test_a_bias_that_the_recursion_cannot_hold_goes_to_another_method():
    voters = BinaryChannel.from_log_matrix([[[0, -400], [0, -400 + 1e-6]]] * 5)
    assert np.isnan(recursive_vote(batch(voters))).any()
    check(choice.batch_vote(batch(voters, rows=2))[0], each(voters))


@pytest.mark.parametrize("count", [1, 2, 11, 18, 19, 24, 61, 210])
@pytest.mark.parametrize("scale", [0.6, 0.02])
def test_scalar_votes_of_plain_crossovers(count, scale):
    crossovers = scale * np.random.default_rng(count).random(count)
    crossovers[2:4] = [0, 1][: max(count - 2, 0)]
    check(plain_vote(crossovers), crossovers.tolist())


@pytest.mark.parametrize("count", [5, 41])
@pytest.mark.parametrize("bad", [-1e-9, 1 + 1e-9, np.nan, np.inf])
def test_plain_crossovers_are_still_checked(count, bad):
    crossovers = [0.1, 0.2, bad] + [0.1] * (count - 3)
    for given in (crossovers, np.array(crossovers)):
        with pytest.raises(ValueError, match=r"crossover\[2\] must lie in"):
            majority_vote.majority(given)
