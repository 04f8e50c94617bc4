import itertools
import math

import numpy as np
import pytest
from scipy.stats import betabinom

from networks import from_votes, reduce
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


def test_the_graph_reduces_to_the_forecast(panel):
    assert reduce(panel.graph(21)).crossover == pytest.approx(panel.majority_error(21), rel=1e-11)


def test_each_voter_has_a_channel():
    first, second = from_votes([[1, 1], [0, 1], [0, None], [1, None]], [0, 0, 1, 1]).voters
    assert (first.votes, first.channel.p01, first.channel.p10) == (4, close(0.5), close(0.5))
    assert (second.votes, second.error, second.channel) == (2, 1, None)


def test_flawless_votes_do_not_prove_a_flawless_panel():
    panel = panel_of(np.zeros(100), 3)
    assert panel.majority_error(3) == 0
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
    [("bluebird", 21, 0.235, 0.1), ("sp_amt", 19, 0.057, 7e-6)],
)
def test_public_votes(shared, name, size, real, independent):
    folder = shared / "data" / "votes" / name
    panel = from_votes(folder / "label.csv", folder / "truth.csv")
    assert panel.observed_error(size) == pytest.approx(real, abs=5e-4)
    assert panel.independent_error(size) == pytest.approx(independent, rel=0.02)
    sizes = np.arange(1, panel.votes_per_item + 1)
    assert abs(panel.majority_error(sizes) - panel.observed_error(sizes)).max() < 0.01
