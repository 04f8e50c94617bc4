import itertools
import math

import numpy as np
import pytest
from scipy.stats import betabinom, binom

from networks import from_votes, grow, predict, read, reduce, write
from tests.graphs import close


def panel_of(chances, voters, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=len(chances))
    return from_votes(truth[:, None] ^ (chances > rng.random((len(chances), voters)).T).T, truth)


@pytest.fixture(scope="module")
def panel():
    """Crossover 0.2 and correlation 1/6."""
    return panel_of(np.random.default_rng(1).beta(1, 4, 4000), 5)


def test_five_votes_an_item_forecast_larger_panels(panel):
    assert panel.model == "beta"
    assert panel.correlation == pytest.approx(1 / 6, abs=0.02)
    for row in panel.curve([1, 5, 21, 1001]):
        assert row.low < betabinom.sf(row.size // 2, row.size, 1, 4) < row.high < row.low + 0.04
    low, high = panel.floor_interval
    assert low < 1 / 16 < high


def test_two_kinds_of_item_defeat_the_beta_but_not_the_forecast():
    panel = panel_of(np.repeat([0.01, 0.25, 0.97], [1100, 600, 300]), 7)
    assert panel.model == "free-form"
    assert panel.majority_error(51) == pytest.approx(0.15, abs=0.01)


def test_the_observed_error_is_that_of_every_subset():
    votes = np.array([[1, 1, 0, 0, 0], [1, 0, 0, 0, np.nan], [1, 1, 1, 0, np.nan]])
    panel = from_votes(votes, [0, 0, 0])
    for size in (1, 2, 3, 4):
        subsets = (itertools.combinations(row[row == row], size) for row in votes)
        errors = [np.mean([(1 + np.sign(2 * sum(s) - size)) / 2 for s in each]) for each in subsets]
        assert panel.observed_error(size) == pytest.approx(np.mean(errors), rel=1e-12, abs=0)
    assert math.isnan(panel.observed_error(5))


@pytest.mark.parametrize("size", [3, 21, 777])
def test_the_smallest_panel_is_the_first_to_reach_the_target(panel, size):
    assert panel.smallest_panel(panel.majority_error(size) * (1 + 1e-9)) == size


def test_no_panel_gets_below_the_floor(panel):
    assert panel.smallest_panel(0.99 * panel.floor) is None
    assert panel.smallest_panel(0.5) == 1
    assert panel_of(np.full(50, 0.1), 3).smallest_panel(0) is None


def test_asymmetric_voters_are_not_taken_for_correlated_ones():
    rng = np.random.default_rng(0)
    truth = rng.random((200_000, 1)) < 0.1
    panel = from_votes(truth ^ (rng.random((200_000, 5)) < np.where(truth, 0.3, 0.01)), truth)
    real = 0.1 * binom.sf(25, 51, 0.3)
    assert panel.correlation < 0.003
    assert panel.majority_error(51) == pytest.approx(real, rel=0.4)
    assert panel.independent_error(51) == pytest.approx(real, rel=0.2)
    assert panel.interval(51)[0] < real < panel.interval(51)[1]
    assert reduce(panel.graph(3)).channel.p10 == pytest.approx(binom.sf(1, 3, 0.3), abs=0.01)


@pytest.mark.parametrize(
    ("model", "make"),
    [
        ("beta", lambda: panel_of(np.random.default_rng(1).beta(1, 4, 500), 5)),
        ("free-form", lambda: panel_of(np.repeat([0.01, 0.25, 0.97], [550, 300, 150]), 7)),
        ("beta", lambda: from_votes(np.random.default_rng(0).random((90, 5)) < 0.8, right=True)),
        ("beta", lambda: from_votes(np.random.default_rng(0).random((90, 5)) < 0.8)),
        ("beta", lambda: from_votes(*crowd_of(300, 5, 3, 2))),
    ],
)
def test_the_graph_reduces_to_the_forecast_and_its_interval(model, make, tmp_path):
    panel = make()
    write(panel.graph(21), tmp_path / "panel.json")
    result, (low, high) = reduce(read(tmp_path / "panel.json")), panel.interval(21)
    assert (panel.model, result.certainty) == (model, "estimate")
    assert result.crossover == pytest.approx(panel.majority_error(21), rel=1e-9)
    assert result.interval[0] <= low < high <= result.interval[1] <= 2 * high
    assert not grow(panel.graph(21), budget=10).added


def crowd_of(items, voters, classes, alike, seed=0):
    """Votes whose mistakes on an item gather on few labels if `alike` is small, and their truth."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=items)
    wrong = rng.beta(2 + truth % 2, 3)[:, None]
    chances = np.c_[1 - wrong, wrong * rng.dirichlet(np.full(classes - 1, alike), items)]
    offsets = (rng.random((items, voters, 1)) > chances.cumsum(axis=1)[:, None]).sum(axis=2)
    return (truth[:, None] + offsets) % classes, truth


def plurality_error(votes, truth):
    counts = np.array([(votes == label).sum(axis=1) for label in range(votes.max() + 1)])
    winners = counts == counts.max(axis=0)
    return 1 - np.mean(winners[truth, np.arange(len(truth))] / winners.sum(axis=0))


@pytest.mark.parametrize(("classes", "alike"), [(3, 50), (4, 0.3), (16, 0.1)])
def test_five_votes_forecast_a_plurality_on_new_items(classes, alike):
    panel = from_votes(*crowd_of(3000, 5, classes, alike))
    votes, truth = crowd_of(8000, 151, classes, alike, seed=1)
    for row in panel.curve([1, 2, 4, 15]):
        assert row.low < plurality_error(votes[:, : row.size], truth) < row.high < row.low + 0.08
    assert panel.majority_error(151) == pytest.approx(plurality_error(votes, truth), abs=0.03)
    assert panel.floor == pytest.approx(panel.majority_error(1001), abs=0.005)
    assert panel.smallest_panel(panel.majority_error(4) * (1 + 1e-9)) == 4
    with pytest.raises(ValueError, match=r"size.*1,?001"):
        panel.majority_error(1003)


def test_the_observed_error_of_a_plurality_is_that_of_every_subset():
    votes, truth = crowd_of(40, 6, 4, 1)
    for size in range(1, 7):
        subsets = itertools.combinations(range(6), size)
        real = np.mean([plurality_error(votes[:, subset], truth) for subset in subsets])
        assert from_votes(votes, truth).observed_error(size) == pytest.approx(real, abs=0.003)


def test_chosen_voters_come_true_on_new_items():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=(6000, 1))
    votes = truth ^ (rng.random((6000, 12)) < np.repeat([0.14, 0.55], [3, 9]))
    panel = from_votes(votes[:1000], truth[:1000])
    best = panel.chosen()
    real = np.mean(predict(best.graph, votes[1000:]) != truth[1000:, 0])
    assert sorted(best.added) == [0, 1, 2]
    assert best.interval[0] < real < best.interval[1] < panel.majority_error(11)
    assert len(panel.chosen(1).added) == 1
    assert from_votes(votes[:1000]).chosen() is None
    assert from_votes(np.where(rng.random(votes.shape) < 0.3, votes, None), truth).chosen() is None


def test_chosen_voters_bound_a_plurality():
    votes, truth = crowd_of(6000, 7, 4, 1)
    votes[:, 0] = np.where(np.arange(6000) % 7, truth, votes[:, 0])
    best = from_votes(votes[:1000], truth[:1000]).chosen()
    real = plurality_error(votes[1000:, list(best.added)], truth[1000:])
    assert best.interval[0] < real < best.interval[1]


def test_each_voter_has_a_channel():
    first, second = from_votes([[1, 1], [0, 1], [0, None], [1, None]], [0, 0, 1, 1]).voters
    assert (first.votes, first.channel.p01, first.channel.p10) == (4, close(0.5), close(0.5))
    assert (second.votes, second.error, second.channel) == (2, 1, None)


def test_flawless_votes_do_not_prove_a_flawless_panel():
    panel = panel_of(np.zeros(100), 3)
    assert panel.majority_error(3) == reduce(panel.graph(3)).crossover == 0
    assert panel.interval(3) == pytest.approx((0, 1 - 0.005**0.01))


def test_the_interval_repeats_unless_the_seed_changes():
    votes = np.random.default_rng(0).random((200, 4)) < 0.3
    first, again, other = (from_votes(votes, [0] * 200, rng=s).interval(9) for s in (0, 0, 1))
    assert first == again != other


def test_bad_sizes_are_named(panel):
    with pytest.raises(ValueError, match=r"size.*got 0"):
        panel.majority_error(0)
    with pytest.raises(ValueError, match=r"target.*got 5"):
        panel.smallest_panel(5)


@pytest.mark.parametrize(
    ("name", "size", "real", "independent"),
    [("bluebird", 21, 0.235, 0.2), ("sp_amt", 19, 0.057, 8e-6)],
)
def test_public_votes(shared, name, size, real, independent):
    folder = shared / "data" / "votes" / name
    panel = from_votes(folder / "label.csv", folder / "truth.csv")
    assert panel.observed_error(size) == pytest.approx(real, abs=5e-4)
    assert panel.independent_error(size) == pytest.approx(independent, rel=0.02)
    sizes = np.arange(1, panel.votes_per_item + 1)
    assert abs(panel.majority_error(sizes) - panel.observed_error(sizes)).max() < 0.011
