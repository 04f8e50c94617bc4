import math
from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp
from scipy.stats import binom

from channels import BSC, DiscreteChannel, GaussianChannel, soft_vote, winner_take_all
from networks import Budget, BudgetError, layered, read, reduce, reduce_outputs, simulate, verify
from networks.engines import layers
from networks.engines.protocol import Job
from networks.model.building import model_for
from networks.model.reference import with_references
from tests import oracle
from tests.graphs import close, full_layers, network, panel, tangle, tree

HUB = "in hub, hub a, hub b, hub c, a out, b out, c out"
BRIDGE = "in a, in b, in c, a x, b x, c x, a out, b out, x out"


def rules(result):
    return [step.rule for step in result.steps]


@pytest.mark.parametrize(
    ("graph", "truth", "tolerance"),
    [
        (layered([15001], 0.49), 0.0071456434, 1e-8),
        (panel([0.417, 0.451, 0.456]), 0.412357896, 1e-12),
        (panel([0.1] * 9), 0.00089092, 1e-12),
        (network(HUB, hub=0.1, a=0.1, b=0.1, c=0.1), 0.1224, 1e-12),
        (panel(np.linspace(0.1, 0.4, 1001).tolist()), 4.8026901667e-68, 1e-10),
        (tree(8), 1.0310390876e-2, 1e-10),
        (full_layers(5, 5), 0.20061323998, 1e-10),
        (full_layers(9, 10), 6.8042604409e-2, 1e-10),
        (full_layers(15, 10), 1.3690810187e-2, 1e-10),
        (layered([101] * 50, 0.02, wire_crossover=0.2), 1.6461633766e-10, 1e-10),
        (layered([10**12 + 1], 0.4999999), 0.4207402905585886, 1e-10),
    ],
)
def test_known_values(graph, truth, tolerance):
    result = reduce(graph)
    assert (result.certainty, result.crossover) == ("exact", close(truth, tolerance))
    assert result.interval == (result.crossover, result.crossover)


def test_the_largest_tree_of_the_benchmarks():
    assert reduce(tree(10)).crossover == close(1.0310385704e-2, 1e-10)


def test_an_error_below_the_range_of_a_float_keeps_its_digits():
    result = reduce(layered([501, 501], 0.01))
    assert result.log_crossover == close(-814.4690820290225 + math.log(2), 1e-13)
    assert "e-354 (exact)" in str(result)


def test_a_long_chain_keeps_its_capacity_and_needs_no_recursion():
    graph = nx.path_graph(50_001, nx.DiGraph)
    nx.set_node_attributes(graph, dict.fromkeys(range(1, 50_001), 0.1), "crossover")
    result = reduce(graph)
    bias = (1 - 2 * mp.mpf(0.1)) ** 50_000
    assert result.log_capacity == close(mp.log(bias**2 / (2 * mp.ln2)), 1e-13)
    assert (len(result.steps), len(result.stages)) == (1, 50_000)


def chain_of_counts(width, depth, crossover, wire):
    """The error of odd full layers, by a transition matrix in mpmath."""
    flip, wire = mp.mpf(crossover), mp.mpf(wire)

    def pmf(n, p):
        return [mp.binomial(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)]

    def layer(wrong, senders):
        heard = np.convolve(pmf(wrong, 1 - wire), pmf(senders - wrong, wire))
        vote = sum(heard[senders // 2 + 1 :])
        return pmf(width, vote + flip - 2 * vote * flip)

    matrix = mp.matrix([layer(wrong, width) for wrong in range(width + 1)])
    counts = mp.matrix([layer(0, 1)]) * matrix ** (depth - 1)
    return sum(counts[0, k] for k in range(width // 2 + 1, width + 1))


def test_noisy_wires_keep_the_digits_at_both_ends():
    with mp.workdps(400):
        rare = reduce(layered([7] * 4, 1e-100, wire_crossover=1e-120))
        assert rare.log_crossover == close(mp.log(chain_of_counts(7, 4, 1e-100, 1e-120)), 1e-13)
        faint = reduce(layered([3] * 400, 0.3, wire_crossover=0.2))
        assert faint.channel.bias == close(1 - 2 * chain_of_counts(3, 400, 0.3, 0.2))
        assert faint.channel.bias < 1e-150


@pytest.mark.parametrize("widths", [[5, 3, 7], [4, 6, 2]])
def test_full_layers_collapse_by_the_rules_counted_or_spelled_out(widths):
    counted = layered(widths, 0.2)
    for graph in (counted, oracle.spell_out(counted)):
        result = reduce(graph)
        assert rules(result) == ["majority"] * 3 + ["cascade"]
        assert [stage.size for stage in result.stages] == widths


def test_each_tangle_is_one_step_among_the_rules():
    graph = nx.DiGraph()
    bridge = network(BRIDGE, a=0.1, b=0.2, c=0.3, x=0.05)
    for start, end in pairwise(range(201)):
        names = {"in": start, "out": end} | {node: (start, node) for node in "abcx"}
        graph.update(nx.relabel_nodes(bridge, names))
    result = reduce(graph)
    assert rules(result) == ["elimination"] * 200 + ["cascade"]
    assert result.channel.bias == close((1 - 2 * oracle.crossover(bridge, ["out"])) ** 200, 1e-10)
    assert set(result.steps[0].nodes) == {(0, "a"), (0, "b"), (0, "c"), (0, "x"), 1}


def test_a_huge_layer_inside_a_tangle_is_collapsed_first():
    graph = network(BRIDGE.replace("in c", "in wide, wide c"), a=0.1, b=0.2, x=0.05)
    graph.nodes["wide"].update(count=4 * 10**9 + 1, crossover=0.49999)
    small = network(BRIDGE, a=0.1, b=0.2, c=0.1029516053006187, x=0.05)
    assert reduce(graph).crossover == close(oracle.crossover(small, ["out"]), 1e-10)


def test_the_independent_answer_stands_beside_the_true_one():
    hub = reduce(network(HUB, hub=0.1, a=0.1, b=0.1, c=0.1), independent=True)
    assert hub.independent.crossover == close(3 * 0.18**2 - 2 * 0.18**3)
    assert "0.085536 if inputs were independent" in str(hub)
    assert reduce(full_layers(9, 10), independent=True).independent.crossover == close(5.6e-5, 0.01)
    correlated = reduce(layered([9], 0.1, correlation=0.3), independent=True)
    assert correlated.independent.crossover == close(0.00089092)


def test_independence_is_harmless_where_it_holds():
    gates = network("a x, b x, x out, c out", x={"rule": "nand", "crossover": 0.1})
    gates.nodes["out"].update(rule="or", crossover=0.2)
    for graph in (gates, tree(3), network("in out", out={"rule": "not", "p01": 0.1, "p10": 0})):
        result = reduce(graph, independent=True)
        assert result.independent.crossover == close(result.crossover)


def test_gaussian_snrs_add_under_the_likelihood_rule():
    graph = panel([{"variance": 4, "count": 10}, {"variance": 1 / 9}], rule="likelihood")
    assert reduce(graph).crossover == close(math.erfc((11.5 / 2) ** 0.5) / 2)
    graph.nodes["out"]["rule"] = "soft"
    assert reduce(graph).crossover == close(0.01033, 1e-3)


def test_an_edge_channel_takes_the_hard_decision():
    graph = layered([3], variance=1, rule="likelihood")
    graph.edges["layer1", "output"]["crossover"] = 0
    assert reduce(graph).crossover == close(reduce(layered([3], variance=1)).crossover)


@pytest.mark.parametrize(("rule", "vote"), [("soft", soft_vote), ("winner", winner_take_all)])
def test_a_soft_rule_estimates_its_dominators_bit(rule, vote):
    graph = network("in hub, hub layer, layer out", hub=0.1, out={"rule": rule})
    graph.nodes["layer"].update(count=5, mean0=0, mean1=0, var0=1, var1=3)
    inner = vote(GaussianChannel(0, 0, 1, 3), count=5).hard()
    assert reduce(graph).channel.p01 == close(0.9 * inner.p01 + 0.1 * (1 - inner.p10), 1e-8)


@pytest.mark.parametrize("rule", ["soft", "likelihood", "winner"])
def test_mixed_real_inputs_agree_with_sampling(rule):
    graph = network("in a, a b, b out, in c, c out, in d, d out, in out", a=0.1, d=0.2)
    graph.nodes["b"].update(variance=0.7, failure=0.2)
    graph.nodes["c"].update(mean0=0, mean1=1, var0=1, var1=4, count=2)
    graph.edges["in", "out"]["variance"] = 3
    graph.nodes["out"]["rule"] = rule
    low, high = simulate(graph, 400_000).interval
    assert low < reduce(graph).crossover < high


def test_erasures_are_no_evidence():
    erasure = DiscreteChannel([[0.7, 0.3, 0], [0, 0.3, 0.7]])
    graph = layered([4], channel=erasure, rule="likelihood")
    assert reduce(graph).crossover == close(0.3**4 / 2)


def test_a_layer_that_reads_the_same_real_values_decides_once():
    graph = layered([4, 3], [None, 0.2], variance=[2, None], rule=[None, "likelihood"])
    first, result = math.erfc(1) / 2, reduce(graph)
    assert (result.certainty, result.crossover) == ("exact", close(0.104 + first * (1 - 0.208)))


def test_a_single_neuron_between_soft_layers_keeps_them_exact():
    result = reduce(layered([3, 1, 3], variance=[1, None, 1], rule="likelihood"))
    each = math.erfc(1.5**0.5) / 2
    assert (result.certainty, result.crossover) == ("exact", close(2 * each * (1 - each)))


def test_real_values_that_share_noise_are_sampled():
    graph = layered([3, 3], variance=1, wire_failure=[None, 1e-12], rule="likelihood")
    result = reduce(graph, budget=Budget(1e8))
    rng, wrong = np.random.default_rng(1), math.erfc(1.5**0.5) / 2
    odds = np.exp(2 * rng.normal(1, 1, (2 * 10**6, 3)))
    ratios = ((1 - wrong) * odds + wrong) / (wrong * odds + 1 - wrong)  # Each judged alone.
    assert result.certainty == "estimate"
    second = np.mean(ratios.prod(1) < 1)
    assert result.interval[0] < wrong + second - 2 * wrong * second < result.interval[1]
    with pytest.raises(BudgetError, match="real values"):
        reduce(graph, exact=True)


def test_past_the_budget_the_answer_is_labelled_repeatable_and_true():
    for crossover, certainty in ((0.05, "estimate"), (1e-4, "bounds")):
        graph = tangle(19, 8, crossover)
        result = reduce(graph, budget=Budget(3e8, memory=2e6))
        assert result.certainty == certainty
        assert result.interval[0] < reduce(graph, exact=True).crossover < result.interval[1]
        assert result.interval[0] <= result.crossover <= result.interval[1]
        assert reduce(graph, budget=Budget(3e8, memory=2e6)).interval == result.interval


def test_an_exact_answer_that_cannot_be_had_is_refused_with_a_forecast():
    with pytest.raises(BudgetError, match=r"forecast to take .* operations and .* bytes"):
        reduce(tangle(61, 10), exact=True)


def test_a_vote_too_costly_for_the_rules_is_still_answered():
    graph = panel([0.3] * 101)
    for node in range(101):
        graph.edges[node, "out"]["weight"] = 1 + node**0.5
    result = reduce(graph, budget=Budget(1e8))
    low, high = simulate(graph, 10**6, rng=1).interval
    assert result.certainty != "exact"
    assert result.interval[0] < high
    assert low < result.interval[1]


def test_a_netlist_has_an_answer_for_each_output(shared):
    results = reduce_outputs(read(shared / "data/circuits/c17.bench", crossover=0.05))
    assert results.each["G22gat"].channel.p01 == close(0.143246, 1e-5)
    assert results.each["G23gat"].crossover == close(0.13420625)
    assert results.any_wrong.crossover == close(0.216078726563)


def test_outputs_past_the_budget_are_sampled_together(shared):
    graph = read(shared / "data/circuits/c432.bench", crossover=0.05)
    results = list(reduce_outputs(graph, budget=Budget(2e8)).each.values())
    assert results[-1].certainty == "estimate"
    for result, truth in zip(results, [0.13421328145, 0.26191035675, 0.37336415518], strict=False):
        assert result.interval[0] - 1e-10 < truth < result.interval[1] + 1e-10


@given(st.lists(st.tuples(st.integers(1, 9), st.floats(0.01, 0.49)), min_size=1, max_size=4))
def test_a_further_layer_never_adds_information(pairs):
    widths, crossovers = map(list, zip(*pairs, strict=True))
    longer = reduce(layered([*widths, 5], [*crossovers, 0.1], wire_crossover=0.05))
    shorter = reduce(layered(widths, crossovers, wire_crossover=0.05))
    assert longer.capacity <= shorter.capacity * (1 + 1e-12)


def test_verify_confirms_true_steps_and_catches_a_false_one():
    graph = layered([5, 3], p01=0.1, p10=0.3, failure=[0.1, None], threshold=[None, 0.5])
    graph.add_edges_from([("source", "extra", {"variance": 2}), ("extra", "last")])
    graph.add_edge("output", "last", weight=2)
    assert verify(reduce(graph)).agrees
    result = reduce(panel([0.1, 0.2, 0.3]))
    assert (verify(result).agrees, verify(result).checked) == (True, 1)
    false = replace(result.steps[0], channel=BSC(result.crossover * (1 + 1e-9)))
    assert not verify(replace(result, steps=[false])).agrees


@pytest.mark.parametrize("rule", ["soft", "likelihood", "winner"])
def test_verify_covers_the_soft_rules(rule):
    graph = panel([0.1, 0.2, 0.35, {"p01": 0.1, "p10": 0.3, "count": 2}], rule=rule)
    check = verify(reduce(graph if rule == "soft" else layered([3], variance=2, rule=rule)))
    assert (check.agrees, check.checked) == (True, 1)


def test_names_stay_text_in_a_notebook():
    graph = nx.relabel_nodes(panel([0.1] * 3), {"in": "<b>"})
    assert "&lt;b&gt;" in reduce(graph)._repr_html_()


def test_a_small_budget_does_not_change_how_a_soft_rule_judges():
    graph = network("in a, in b, a b, a out, b c, c out", c={"count": 4})
    graph.nodes["in"]["prior"] = 0.7
    graph.nodes["a"].update(p01=0.228, p10=0.106, rule="likelihood")
    graph.nodes["b"].update(crossover=0.31, count=3, correlation=0.5, rule="soft")
    graph.nodes["out"].update(crossover=0.1, rule="likelihood")
    graph.edges["in", "a"].update(p01=0.261, p10=0.1)
    nx.set_edge_attributes(graph, {("a", "b"): 0.2, ("b", "c"): 0.343}, "crossover")
    result = reduce(graph, budget=Budget(1e6))  # The last vote can come very close to a tie.
    assert result.certainty == "estimate"
    assert result.interval[0] < reduce(graph, exact=True).crossover < result.interval[1]


def test_assuming_independence_makes_no_tie_that_the_network_lacks():
    # Without noise x and y agree, which keeps the sum from 0. Their errors are independent.
    graph = network("a x, a y, x out, y out, b out, c out", x=0.1, y=0.2)
    nx.set_edge_attributes(graph, {("b", "out"): 3, ("c", "out"): 3}, "weight")
    result = reduce(graph, independent=True)
    assert result.independent.crossover == close(oracle.crossover(graph, ["out"]))


def test_wide_noisy_layers_agree_with_binomial_sums():
    width, wire = 601, 0.45
    counts, half, first = np.arange(width + 1), width // 2, 0.45 + 0.02 * (1 - 2 * 0.45)
    kept = binom.pmf(counts, counts[:, None], 1 - wire)
    votes = (kept * binom.sf(half - counts, width - counts[:, None], wire)).sum(1)
    truth = binom.pmf(counts, width, first) @ binom.sf(half, width, 0.02 + 0.96 * votes)
    assert reduce(layered([width] * 2, 0.02, wire_crossover=wire)).crossover == close(truth)


def test_five_thousand_wide_fits_the_default_budget():
    chain = layers.plan(
        Job(with_references(model_for(layered([5001] * 10, 0.02, wire_crossover=0.45), None)))
    )
    assert Budget().covers(chain.operations, chain.memory)
