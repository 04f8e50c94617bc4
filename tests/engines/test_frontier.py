import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import networks
from networks.engines import frontier
from networks.engines.budget import Budget
from networks.engines.factors.network import build
from networks.errors import NetworkError
from networks.model.building import model_for
from tests.engines.tangles import (
    eliminate,
    log_error,
    model_of,
    questions,
    random_layers,
    rare,
    with_channel,
)


def assert_contains(bounds, log_truth):
    assert bounds.log_errors <= log_truth <= np.logaddexp(bounds.log_errors, bounds.log_dropped)


@given(questions(), st.integers(1, 6))
def test_bounds_contain_the_truth_however_few_states_are_kept(question, width):
    graph, outputs, truth = question
    bounds = frontier.follow(build(model_of(graph, *outputs)), width)
    followed = [[Fraction(math.exp(log)) for log in row] for row in bounds.log_joint]
    assert (np.array(followed) <= np.array(truth)).all()
    high = followed[0][1] + followed[1][0] + Fraction(math.exp(bounds.log_dropped))
    assert truth[0][1] + truth[1][0] <= high


@given(questions())
def test_with_room_for_every_state_it_agrees_with_enumeration(question):
    graph, outputs, truth = question
    bounds = frontier.bound(model_of(graph, *outputs), Budget())
    np.testing.assert_allclose(np.exp(bounds.log_joint), np.array(truth, float), rtol=1e-9, atol=0)
    assert bounds.log_dropped <= bounds.log_errors + math.log(1e-6)


def test_a_rare_error_is_bounded_within_one_percent():
    model = model_of(random_layers(17, crossover=1e-4))
    seen = []
    bounds = frontier.bound(model, Budget(operations=5e8), seen.append)
    assert_contains(bounds, log_error(eliminate(model)))
    assert bounds.log_dropped < bounds.log_errors + math.log(0.01) < math.log(1e-12)
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_an_error_beyond_the_range_of_a_float():
    model = model_of(with_channel(random_layers(13, depth=5), rare(-11000)))
    bounds = frontier.bound(model, Budget(operations=3e8))
    assert_contains(bounds, log_error(eliminate(model)))
    assert bounds.log_dropped < bounds.log_errors - 10 < -20000


def test_a_frontier_wider_than_one_word():
    """Seventy neurons must all be remembered: the output reads each directly and by a detour."""
    graph = nx.DiGraph()
    for i in range(70):
        graph.add_edge("source", i, crossover=1e-6)
        graph.add_edges_from([(i, "parity"), (i, ("pair", i)), ("parity", ("pair", i))])
        graph.add_edge(("pair", i), "vote")
        graph.nodes["pair", i]["rule"] = "and"
    graph.nodes["parity"]["rule"], graph.nodes["vote"]["rule"] = "xor", "or"
    model = model_of(graph)
    bounds = frontier.follow(build(model), 6000)
    odd = -math.expm1(70 * math.log1p(-2e-6)) / 2  # An odd number of flips sets the parity.
    assert_contains(bounds, math.log(odd))
    assert bounds.log_dropped < math.log(1e-12)


@pytest.mark.parametrize(
    ("graph", "budget"),
    [
        (random_layers(41, crossover=0.2), Budget()),
        (random_layers(9), Budget(operations=1e4)),
        (random_layers(9), Budget(memory=100)),
        (networks.layered([10**9], crossover=0.1), Budget()),
    ],
)
def test_it_gives_up_when_it_cannot_help(graph, budget):
    seen = [0.0]
    model = model_of(graph, list(nx.topological_sort(graph))[-1])
    assert frontier.bound(model, budget, seen.append) is None
    assert seen[-1] < 0.05


def test_a_noiseless_tie_is_refused():
    graph = nx.DiGraph([("a", "vote"), ("b", "vote")])
    with pytest.raises(NetworkError, match="'vote' ties even without noise"):
        frontier.bound(model_for(graph, None), Budget())
