"""A rule that the library has never seen, as a class in the table or as a user's function."""

import math
from itertools import product

import networkx as nx
import pytest

import networks
from networks import BudgetError, NetworkError, layered, reduce, simulate
from networks.rules import RULES
from networks.rules.base import Rule


def two_thirds(bits):
    return sum(bits) >= 2 * len(bits) / 3


class TwoThirds(Rule):
    name = "two_thirds"

    def decide(self, bits):
        return two_thirds(bits)


def vote(rule, **voters):
    graph = nx.DiGraph([("source", "voters"), ("voters", "vote")])
    graph.nodes["voters"].update(voters)
    graph.nodes["vote"]["rule"] = rule
    return graph


def error_of(function, count, flip):
    """Sum over the number of flips. The function must treat its inputs alike."""
    return sum(
        math.comb(count, k)
        * flip**k
        * (1 - flip) ** (count - k)
        * abs(function((1 - bit,) * k + (bit,) * (count - k)) - bit)
        / 2
        for bit in (0, 1)
        for k in range(count + 1)
    )


def holds(result, truth):
    return result.interval[0] <= truth <= result.interval[1]


@pytest.fixture(params=["class", "function"])
def rule(request, monkeypatch):
    monkeypatch.setitem(RULES, TwoThirds.name, TwoThirds())
    return TwoThirds.name if request.param == "class" else two_thirds


def test_it_is_reduced_exactly_and_sampled(rule):
    graph, truth = vote(rule, count=6, crossover=0.1), error_of(two_thirds, 6, 0.1)
    assert reduce(graph, exact=True).crossover == pytest.approx(truth, rel=1e-12)
    assert holds(simulate(graph, 10**5), truth)


def test_it_has_exact_derivatives(rule):
    slopes = networks.sensitivity(vote(rule, count=6, crossover=0.1))
    quotient = (error_of(two_thirds, 6, 0.1 + 1e-6) - error_of(two_thirds, 6, 0.1 - 1e-6)) / 2e-6
    assert slopes.certainty == "exact"
    assert slopes["voters"] == pytest.approx(quotient, rel=1e-6)


def test_it_is_grown_and_drawn(rule):
    growth = networks.grow(vote(rule, count=1, crossover=0.1), budget=4)
    count = growth.graph.nodes["voters"]["count"]
    assert count > 1
    assert growth.reduction.crossover == pytest.approx(error_of(two_thirds, count, 0.1))
    assert "two_thirds" in networks.draw(growth.graph).source


def test_a_wide_one_is_sampled(rule):
    graph = vote(rule, count=40, crossover=0.3)
    result = reduce(graph, budget=networks.Budget(1e8))
    assert result.certainty == "estimate"
    assert holds(result, error_of(two_thirds, 40, 0.3))
    with pytest.raises(BudgetError):
        reduce(graph, exact=True)


def test_layered_gives_a_function_to_every_layer():
    graph = layered([3, 3], 0.1, rule=lambda bits: 2 * sum(bits) > len(bits))
    assert reduce(graph).crossover == pytest.approx(reduce(layered([3, 3], 0.1)).crossover)


@pytest.mark.parametrize("readers", [1, 3])
@pytest.mark.parametrize("count", [3, 14])
def test_probabilities_and_silence(count, readers):
    def share(bits):
        return sum(bits) / len(bits)

    graph = vote(share, count=count, crossover=0.1, failure=0.2)
    graph.nodes["vote"].update(count=readers, variance=1e-3)
    graph.add_edge("vote", "out")
    exact = reduce(graph, exact=True).crossover if count == 3 or readers == 1 else None
    if readers == 1:
        assert exact == pytest.approx(0.8 * 0.1 + 0.2 * 0.5)
    else:
        graph.nodes["out"]["rule"] = "soft"  # So that the readers send real values.
    sampled = simulate(graph, 20_000)
    assert holds(sampled, exact) if exact else 0.05 < sampled.crossover < 0.18


def test_correlated_copies_stay_correlated():
    graph = vote(lambda bits: sum(bits) > 2, count=5, crossover=0.2, correlation=0.3)
    truth = reduce(vote("majority", count=5, crossover=0.2, correlation=0.3)).crossover
    assert reduce(graph).crossover == pytest.approx(truth)
    assert holds(simulate(graph, 10**5), truth)


def test_inputs_come_by_position_or_else_in_the_order_of_the_nodes():
    graph = nx.DiGraph([("source", "relay"), ("relay", "a"), ("source", "b")])
    graph.add_edges_from([("b", "out"), ("a", "out")])
    nx.set_node_attributes(graph, {"a": 0.1, "b": 0.2}, "crossover")
    graph.nodes["out"]["rule"] = lambda bits: bits[0]
    assert reduce(graph).crossover == reduce(graph.copy()).crossover == pytest.approx(0.1)
    graph.edges["b", "out"]["position"] = 0
    with pytest.raises(NetworkError, match=r"'out'.*every edge"):
        reduce(graph)
    graph.edges["a", "out"]["position"] = 1
    assert reduce(graph).crossover == pytest.approx(0.2)


def test_with_several_sources_the_reference_is_the_likelier_decision():
    def soft_and(bits):
        return 0.9 if all(bits) else 0.2

    graph = nx.DiGraph([("a", "out", {"crossover": 0.1}), ("b", "out")])
    graph.nodes["out"]["rule"] = soft_and
    truth = sum(
        chance * abs(soft_and((a ^ flip, b)) - (a & b)) / 4
        for a, b, (flip, chance) in product((0, 1), (0, 1), [(0, 0.9), (1, 0.1)])
    )
    assert reduce(graph, exact=True).crossover == pytest.approx(truth)
    assert holds(simulate(graph, 10**5), truth)
    graph.nodes["out"]["rule"] = lambda bits: sum(bits) / 2
    for answer in (reduce, simulate):
        with pytest.raises(NetworkError, match="'out' ties"):
            answer(graph)


def test_growth_leaves_a_function_of_three_inputs_with_three():
    def median(bits):
        a, b, c = bits
        return a + b + c > 1

    assert not networks.grow(vote(median, count=3, crossover=0.1), budget=4).added


def test_a_change_in_what_the_function_reads_is_seen():
    needed = [1]
    graph = vote(lambda bits: sum(bits) >= needed[0], count=3, crossover=0.1)
    assert reduce(graph).crossover == pytest.approx(0.136)
    needed[0] = 2
    assert reduce(graph).crossover == pytest.approx(0.028)


@pytest.mark.parametrize("function", [lambda bits: bits[7], lambda bits: 2, lambda bits: None])
def test_errors_name_the_node(function):
    with pytest.raises(NetworkError, match=r"node 'vote'.*failed on the inputs"):
        reduce(vote(function, count=3, crossover=0.1))


def test_too_many_inputs_are_refused():
    with pytest.raises(NetworkError, match=r"'vote'.*at most 10,000"):
        simulate(vote(two_thirds, count=10**9, crossover=0.1))


@pytest.mark.parametrize("suffix", ["json", "graphml", "dot"])
def test_saving_a_function_is_refused_by_name(suffix, tmp_path):
    with pytest.raises(NetworkError, match=r"'vote'.*rule"):
        networks.write(vote(two_thirds, count=3, crossover=0.1), tmp_path / f"own.{suffix}")


def test_the_example_of_the_manual():
    graph = vote(two_thirds, count=4, crossover=0.1)
    assert reduce(graph).answer == "0.028 (exact)"
    assert networks.grow(graph, budget=2).added == {"voters": 2}
