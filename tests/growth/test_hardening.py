import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from networks import Budget, NetworkError, grow, layered, read, reduce_outputs, sensitivity, write
from networks.model.building import build_model
from networks.model.reference import reference_bits
from tests.graphs import close, network

CIRCUITS = Path(__file__).parents[3] / "shared" / "data" / "circuits"
ADDER = """
INPUT(a)
INPUT(b)
INPUT(c)
OUTPUT(sum)
OUTPUT(carry)
half = XOR(a, b)
sum = XOR(half, c)
both = AND(a, b)
late = LUT 0x2 (c, same)
same = NOT(half)
carry = OR(both, late)
"""


@pytest.fixture
def adder(tmp_path):
    (tmp_path / "adder.bench").write_text(ADDER)
    return read(tmp_path / "adder.bench", crossover=1e-6)


def function(graph, cases=256):
    """Each output's bits, on inputs that depend only on the inputs' names."""
    model = build_model(graph)
    names = [model.names[source] for source in model.sources]
    bits = np.random.default_rng(0).integers(0, 2, (len(names), cases), np.uint8)
    values = reference_bits(model, bits[[sorted(names).index(name) for name in names]])
    return {model.names[node]: values[node].tolist() for node in model.outputs}


def shares(graph):
    """How often a flip of each gate alone makes some output wrong."""
    found = {}
    for gate in (node for node in graph if graph.in_degree(node)):
        alone = graph.copy()
        nx.set_node_attributes(
            alone, {v: (v == gate and 1) or 0.0 for v in graph if graph.pred[v]}, "crossover"
        )
        found[gate] = reduce_outputs(alone).crossover
    return found


def test_the_regions_are_the_best_that_the_budget_buys(adder):
    share = shares(adder)

    def cost(gates):
        outputs = adder.graph["outputs"]
        return sum(2 + (v in outputs or not set(adder.succ[v]) <= set(gates)) for v in gates)

    sets = [gates for n in range(7) for gates in itertools.combinations(share, n)]
    for budget in (3, 7, 10):
        best = max(sum(map(share.get, gates)) for gates in sets if cost(gates) <= budget)
        growth = grow(adder, budget=budget)
        assert growth.crossover == close(1e-6 * (sum(share.values()) - best), 1e-4)
        assert growth.cost == len(growth.graph) - len(adder) == sum(growth.added.values()) <= budget
        assert (growth.stopped, function(growth.graph)) == ("budget", function(adder))


def test_with_no_limit_it_is_as_good_as_three_whole_copies(adder):
    whole = nx.DiGraph(outputs=adder.graph["outputs"])
    for copy in range(3):
        whole.update(nx.relabel_nodes(adder, {v: (v, copy) for v in adder if adder.pred[v]}))
        whole.add_edges_from(((v, copy), v) for v in adder.graph["outputs"])
    least = reduce_outputs(whole).crossover
    assert grow(adder, budget=14).crossover == close(least)
    growth = grow(adder)
    assert (growth.stopped, growth.crossover < least) == ("saturated", True)
    assert function(growth.graph) == function(adder)


@pytest.mark.parametrize(("target", "most"), [(1e-3, 0), (3e-6, 8), (1e-9, 14), (1e-14, 30)])
def test_a_target_is_met_with_no_more_than_it_needs(adder, target, most):
    growth = grow(adder, target=target)
    assert (growth.stopped, growth.cost <= most) == ("target", True)
    assert reduce_outputs(growth.graph).crossover <= target


def test_noisy_voters_stand_only_on_the_border_and_set_the_floor(adder):
    growth = grow(adder, target=1e-9, voter_crossover=1e-7)
    assert (growth.stopped, growth.cost, growth.voter_crossover) == ("unreachable", 14, 1e-7)
    assert growth.floor == close(2e-7, 1e-3)


def test_voters_that_are_worse_than_the_gates_are_blamed_and_not_added(adder):
    growth = grow(adder, budget=20, voter_crossover=0.1)
    assert (growth.added, growth.bottleneck, growth.voter_crossover) == ({}, None, 0.1)


def test_a_gate_that_may_not_change_sets_the_floor(adder):
    growth = grow(adder, target=1e-9, nodes=set(adder) - {"sum"})
    assert (growth.stopped, growth.bottleneck) == ("unreachable", "sum")
    assert growth.floor == close(1e-6, 1e-3)


def test_one_output_is_hardened_without_changing_the_others(adder):
    growth = grow(adder, output="sum")
    assert (set(growth.added), function(growth.graph)) == ({"half", "sum"}, function(adder))


def test_a_voter_crossover_lets_the_output_of_any_network_be_triplicated():
    graph = network("in layer, layer voter", layer=0.2, voter=0.01)
    growth = grow(graph, target=1e-3, voter_crossover=1e-4)
    assert (growth.stopped, growth.reduction.output) == ("target", "voter")


def test_counted_layers_need_one_output():
    graph = layered([3], 0.1)
    graph.add_edge("layer1", "other")
    with pytest.raises(NetworkError, match="name one with output="):
        grow(graph, budget=2)


@pytest.mark.skipif(not CIRCUITS.exists(), reason="the public netlists are not beside the clone")
def test_c432_is_hardened_to_near_the_optimum_and_saved(tmp_path):
    circuit = read(CIRCUITS / "c432.bench", crossover=1e-6)
    growth = grow(circuit, budget=80, work=Budget(1.2e10))
    assert growth.interval[0] < 1.05 * 20.9e-6
    assert growth.crossover < 0.6 * growth.start.crossover
    write(growth.graph, tmp_path / "hardened.blif")
    assert function(read(tmp_path / "hardened.blif")) == function(circuit)


def test_costs_price_each_output_and_not_that_any_is_wrong():
    graph = nx.DiGraph([("bit", "a"), ("bit", "b")], costs=[3, 5])
    graph.add_nodes_from("ab", crossover=0.1)
    outputs = reduce_outputs(graph)
    assert outputs.each["a"].risk == pytest.approx(0.4)
    assert outputs.any_wrong.risk == pytest.approx(0.19)
    assert sensitivity(graph)["a"] == pytest.approx(0.9)
    assert grow(graph, target=0.2).steps == []
