import json
import math
from collections import Counter
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from scipy.integrate import quad
from scipy.stats import norm

from channels import cascade
from networks import Budget, information, layered, measured, reduce
from tests import oracle
from tests.engines.tangles import questions
from tests.graphs import close, network, panel, tangle, tree


def enumerated(graph, layer):
    """I(source; layer) from the oracle's worlds, for a network of one source and no soft rule."""
    spelled = oracle.spell_out(graph)
    source, *order = nx.topological_sort(spelled)
    seen = [v for v in spelled if v in layer or (isinstance(v, tuple) and v[0] in layer)]
    prior, joint = oracle.exact(graph.nodes[source].get("prior", 0.5)), [Counter(), Counter()]
    for bit in (0, 1):
        for world, weight in oracle._run(spelled, order, {source: bit}, {}):
            joint[bit][tuple(world[v] for v in seen)] += weight
    return sum(
        share * p * math.log2(p / ((1 - prior) * joint[0][y] + prior * joint[1][y]))
        for share, row in zip((1 - prior, prior), joint, strict=True)
        for y, p in row.items()
        if p
    )


@given(questions(sources=(1,), soft=False, neurons=5))
@settings(max_examples=40)
def test_each_layer_equals_the_enumeration(question):
    graph, (output, *_), _ = question
    flow = information(graph, output)
    assert flow.certainty == "exact"
    expected = [enumerated(graph, layer) for layer in flow.layers[:-1]]
    assert flow.bits[:-1] == pytest.approx(expected, rel=1e-9, abs=1e-14)


@given(questions())
@settings(max_examples=40)
def test_information_never_rises_and_ends_at_the_outputs(question):
    graph, (output, *_), _ = question
    flow, result = information(graph, output), reduce(graph, output)
    assert all(a >= b - 1e-12 for a, b in pairwise([flow.entropy, *flow.bits]))
    if 0 < result.prior < 1:
        own = result.channel.mutual_information(result.prior)
        assert flow.bits[-1] == pytest.approx(own, rel=1e-9, abs=1e-14)


def test_full_layers_give_the_reference_values():
    bits = information(layered([9] * 10, 0.02, wire_crossover=0.2)).bits
    assert bits[[0, 1, 9]] == pytest.approx([0.89508611, 0.81073509, 0.64631555], rel=1e-8)


@pytest.mark.parametrize("rule", ["majority", "not"])
def test_a_long_chain_keeps_its_digits(rule):
    flow = information(layered([1] * 400, 0.45, rule=rule))
    assert flow.log_bits[-2] == close(cascade(0.45, count=400).log_capacity)


def test_a_trees_layers_are_independent_neurons():
    flow, p = information(tree(4)), 0.2
    p = 0.01 + 0.98 * (3 * p**2 - 2 * p**3)
    assert flow.certainty == "exact"
    assert flow.bits[1] == close(information(panel([{"count": 27, "crossover": p}])).bits[0])


def test_a_reader_of_gaussian_neurons_sees_their_values():
    flow = information(layered([4], variance=4))
    lost = quad(lambda y: norm.pdf(y, 1) * np.logaddexp(0, -2 * y), -12, 14)[0] / math.log(2)
    low, high = flow.intervals[0]
    assert flow.certainties == ["estimate", "exact"]
    assert high - 0.01 < low < 1 - lost < high


def test_past_the_budget_each_interval_holds_the_truth():
    graph = tangle(9, 3, 0.2)
    truth, flow = information(graph), information(graph, budget=Budget(1.9e8, 2e4))
    assert (truth.certainty, flow.certainty != "exact") == ("exact", True)
    for bits, (low, high) in zip(truth.bits, flow.intervals, strict=True):
        assert 0.2 < low - 1e-12 <= bits <= high + 1e-12


def test_measured_columns_hold_more_than_their_vote():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 3000)
    table = truth[:, None] ^ (rng.random((3000, 3)) < [0.05, 0.4, 0.4])
    flow = information(measured(table, truth))
    low, high = flow.intervals[0]
    assert flow.certainty == "estimate"
    assert flow.bits[-1] < low < information(panel([0.05, 0.4, 0.4])).bits[0] <= high


def test_a_wire_that_skips_a_layer_is_in_its_cut():
    flow = information(network("s a, a b, b c, a c, c d", a=0.1, b=0.2, c={"rule": "and"}))
    assert flow.layers == [("a",), ("a", "b"), ("c",), ("d",)]


def test_the_command_prints_and_plots_it(chancalc, tmp_path):
    options = "reduce", "--layers", "5,3", "--crossover", "0.2", "--information"
    assert "layer2: 0.4" in chancalc(*options, "--plot", "flow.svg").out
    assert (tmp_path / "flow.svg").exists()
    assert len(json.loads(chancalc(*options, "--json").out)["layers"]["records"]) == 3


def test_an_analog_layer_is_not_taken_for_its_signs():
    flow = information(layered([4], variance=4, rule="linear"), budget=Budget(1e7))
    assert flow.bits[0] == close(0.485944, 1e-5)  # The sum's ratio of 1 gives this.
