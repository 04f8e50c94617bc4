"""Channels of a user's own classes, on neurons and on wires."""

import math
from dataclasses import dataclass

import networkx as nx
import pytest
from scipy.integrate import quad

import networks
from channels import BSC
from networks import NetworkError, layered, reduce, simulate


@dataclass
class HardLaplace:
    """The bit as -1 or +1 in Laplace noise. A plain dataclass cannot be hashed."""

    scale: float

    def hard(self):
        return BSC(math.exp(-1 / self.scale) / 2)


class Laplace(HardLaplace):
    def sample(self, bits, rng):
        return rng.laplace(2.0 * bits - 1, self.scale)

    def log_likelihood_ratio(self, y):
        return (abs(y + 1) - abs(y - 1)) / self.scale


FLIP = math.exp(-1) / 2


def network(channel, place, rule="majority", count=3):
    graph = nx.DiGraph([("source", "layer"), ("layer", "out")])
    graph.nodes["layer"]["count"], graph.nodes["out"]["rule"] = count, rule
    (graph.nodes["layer"] if place == "node" else graph.edges["layer", "out"])["channel"] = channel
    return graph


@pytest.mark.parametrize("place", ["node", "wire"])
@pytest.mark.parametrize("kind", [HardLaplace, Laplace])
def test_a_hard_rule_reads_its_hard_decision(kind, place):
    graph, truth = network(kind(1.0), place), 3 * FLIP**2 - 2 * FLIP**3
    assert reduce(graph, exact=True).crossover == pytest.approx(truth, rel=1e-12)
    low, high = simulate(graph, 10**5).interval
    assert low < truth < high
    assert networks.sensitivity(graph)["out"] == pytest.approx(1 - 2 * truth)
    assert networks.grow(graph, budget=2).added == {"layer": 2}
    assert "0.184" in networks.draw(reduce(graph)).source


@pytest.mark.parametrize("place", ["node", "wire"])
def test_a_soft_rule_samples_its_values(place):
    # The clipped values of two copies add up to less than 0, or tie at -1 and +1.
    between = quad(lambda y: math.exp(y - 1) / 2 * math.exp(-y - 1) / 2, -1, 1)[0]
    least = math.exp(-2) / 2
    truth = between + least * (0.5 - least) + least**2 + least * 0.5
    graph, budget = network(Laplace(1.0), place, "likelihood", 2), networks.Budget(1e8)
    for result in (reduce(graph, budget=budget), simulate(graph, 10**5)):
        assert result.certainty == "estimate"
        assert result.interval[0] < truth < result.interval[1]
    assert networks.sensitivity(graph, budget=budget).certainty == "estimate"
    if place == "node":  # Its last reduction has the default budget, and takes seconds.
        assert networks.grow(graph, budget=2, work=budget).added["layer"] > 0
    assert "Laplace" in networks.draw(graph).source


def test_a_soft_rule_is_exact_on_a_channel_that_has_only_a_hard_decision():
    result = reduce(layered([3], channel=HardLaplace(1.0), rule="soft"), exact=True)
    assert result.crossover == pytest.approx(3 * FLIP**2 - 2 * FLIP**3)


def test_a_change_in_the_channel_is_seen():
    graph = layered([3, 3], channel=(channel := Laplace(1.0)), wire_crossover=0.1)
    before, channel.scale = simulate(graph, 10**4).crossover, 0.2
    assert simulate(graph, 10**4).crossover < before / 2


def test_winner_take_all_is_refused():
    with pytest.raises(NetworkError, match=r"node 'out'.*distribution"):
        reduce(network(Laplace(1.0), "node", "winner"))


def test_a_class_is_not_a_channel():
    with pytest.raises(TypeError, match=r"node 'layer'.*hard"):
        reduce(network(Laplace, "node"))


def test_its_values_tell_more_than_its_decisions():
    hard = reduce(layered([3], channel=Laplace(1.0)))
    soft = simulate(layered([3], channel=Laplace(1.0), rule="likelihood"), 10**5)
    assert soft.interval[1] < hard.crossover == pytest.approx(0.08905469534)
