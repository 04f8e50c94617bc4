from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import binom, chi2, norm

from channels import GaussianChannel, majority, soft_vote
from networks import Budget, layered, reduce, reduce_outputs, sensitivity
from tests import oracle
from tests.graphs import close, network, panel, tangle
from tests.reduction.test_enumeration import full_layers

STEP = Fraction(1, 10**30)


def by_enumeration(graph, node, output):
    graph = graph.copy()
    before, data = oracle.crossover(graph, [output]), graph.nodes[node]
    for name in ("p01", "p10") if "p01" in data else ("crossover",):
        data[name] = oracle.exact(data.get(name, 0)) + STEP
    return float((oracle.crossover(graph, [output]) - before) / STEP)


def check(graph, output):
    try:
        error = float(oracle.crossover(graph, [output]))
    except oracle.NoReferenceError:
        return
    slopes = sensitivity(graph, output)
    differenced = any(rho for _, rho in graph.nodes(data="correlation"))
    assert slopes.certainty == "exact"
    for node, slope in slopes.items():
        truth = by_enumeration(graph, node, output)
        if differenced:
            assert slope == pytest.approx(truth, rel=1e-5, abs=1e-6 * error + 1e-8)
        else:
            assert slope == pytest.approx(truth, rel=1e-9, abs=1e-13 * error + 1e-25)


@settings(max_examples=80)
@given(oracle.networks(neurons=5, soft=False))
def test_any_small_network_agrees_with_enumeration(graph):
    check(graph, max(graph))


@settings(max_examples=15)
@given(full_layers())
def test_full_layers_agree_with_enumeration(graph):
    check(graph, "output")


@pytest.mark.parametrize("size", [30, 301])
def test_each_voter_of_a_wide_vote_is_as_sensitive_as_it_is_pivotal(size):
    flips = np.geomspace(1e-3, 0.6, size)
    slopes = sensitivity(panel(flips.tolist()))
    for voter in (0, size // 2, size - 1):
        high, low = (majority([*np.delete(flips, voter), p]).crossover for p in (1, 0))
        assert slopes[voter] == close(high - low, 1e-9)


def test_counted_voters_of_a_wide_vote_are_as_sensitive_as_their_copies_together():
    flips, counts = np.geomspace(0.01, 0.6, 30).tolist(), [1, 2, 5] * 10
    counted = panel([{"crossover": p, "count": n} for p, n in zip(flips, counts, strict=True)])
    slopes = sensitivity(counted)
    for voter in (0, 13, 29):
        others = np.repeat(flips, np.subtract(counts, np.arange(30) == voter))
        high, low = (majority([*others, p]).crossover for p in (1, 0))
        assert slopes[voter] == close(counts[voter] * (high - low), 1e-9)


def test_a_huge_layer_has_the_derivative_of_the_binomial_tail():
    n = 10**6 + 1
    slope = sensitivity(layered([n], 0.499))["layer1"]
    assert slope == close(n * binom.pmf(n // 2, n - 1, 0.499), 1e-8)


@pytest.mark.parametrize("rule", ["soft", "likelihood", "winner"])
def test_soft_rules_agree_with_a_difference_of_reductions(rule):
    def graph(first=0.1, variance=1.0):
        return network(
            "in a, a b, b out, in c, c out", a=first, b={"variance": 2}, c={"variance": variance},
            out={"rule": rule},
        )  # fmt: skip

    slopes = sensitivity(graph())
    rise = reduce(graph(0.1001)).crossover - reduce(graph(0.0999)).crossover
    assert slopes["a"] == close(rise / 2e-4, 1e-3)
    ends = [graph(variance=v) for v in (1.001, 0.999)]
    rise, run = ([reduce(g, node).crossover for g in ends] for node in ("out", "c"))
    assert slopes["c"] == close((rise[0] - rise[1]) / (run[0] - run[1]), 1e-3)


def test_a_gaussian_that_differs_only_in_variance_has_a_derivative():
    def graph(added=0.0):
        return layered([3], mean0=0, mean1=0, var0=1 + added, var1=4 + added, rule="likelihood")

    def error(inputs, added):  # The test compares a sum of squares with a threshold.
        low, high = 1 + added, 4 + added
        cut = inputs * np.log(high / low) / (1 / low - 1 / high)
        return (chi2.sf(cut / low, inputs) + chi2.cdf(cut / high, inputs)) / 2

    rise, run = (error(inputs, 1e-4) - error(inputs, -1e-4) for inputs in (3, 1))
    assert sensitivity(graph())["layer1"] == close(rise / run, 1e-5)


def test_a_share_is_the_derivative_by_the_logarithm_of_the_crossover():
    up, down = (reduce(layered([3], 0.1 * np.exp(x))).crossover for x in (1e-5, -1e-5))
    assert sensitivity(layered([3], 0.1)).shares["layer1"] == close((up - down) / 2e-5, 1e-8)


def test_a_wide_likelihood_vote_follows_the_sum_of_its_snrs():
    snr, counts = np.linspace(1e-3, 5e-3, 1000), 1 + np.arange(1000) % 2
    neurons = [{"variance": 1 / s, "count": n} for s, n in zip(snr, counts, strict=True)]
    slopes = sensitivity(panel(neurons, rule="likelihood", crossover=0.1))
    assert slopes.certainty == "exact"
    for node in (0, 999):
        nudges = np.array([1e-7, -1e-7])
        vote = norm.sf(np.sqrt(snr @ counts + counts[node] * nudges))
        own = norm.sf(np.sqrt(snr[node] + nudges))
        assert slopes[node] == close(0.8 * (np.diff(vote) / np.diff(own)).item(), 1e-6)


def test_equal_inputs_of_a_soft_vote_share_the_derivative_of_their_layer():
    neurons = [{"variance": 90.0}] * 298 + [{"variance": 90.0, "count": 2}]
    slopes, ends = sensitivity(panel(neurons, rule="soft")), GaussianChannel.antipodal([89.9, 90.1])
    layer = (np.diff(soft_vote(ends, count=300).crossover) / np.diff(ends.crossover)).item()
    assert (slopes[0], slopes[298]) == (close(layer / 300, 1e-4), close(layer / 150, 1e-4))


def test_differencing_is_charged_to_the_budget():
    graph = panel([{"variance": v} for v in range(10, 40)], rule="soft")
    assert sensitivity(graph, budget=Budget(3e7)).certainty == "estimate"


def test_past_the_budget_the_derivatives_come_with_intervals():
    graph = tangle(15, 5, 0.1)
    truth, sampled = sensitivity(graph), sensitivity(graph, budget=Budget(2e8, 1e4))
    assert (truth.certainty, sampled.certainty) == ("exact", "estimate")
    held = [low <= truth[node] <= high for node, (low, high) in sampled.intervals.items()]
    assert np.mean(held) > 0.9


def test_the_weakest_neuron_is_ranked_first():
    slopes = sensitivity(layered([9, 3, 9], 0.1))
    assert [record["node"] for record in slopes.records[:1]] == ["layer2"]


@pytest.mark.parametrize("operations", [1e10, 1e3])
def test_several_outputs_count_as_wrong_when_any_is(operations):
    graph = nx.DiGraph([("x", "a"), ("y", "a"), ("a", "b"), ("a", "c"), ("y", "c")])
    nx.set_node_attributes(graph, {"a": "and", "b": "not", "c": "or"}, "rule")
    nx.set_node_attributes(graph, {"a": 0.1, "b": 0.2, "c": 0.05}, "crossover")
    slopes = sensitivity(graph, budget=Budget(operations))
    for node in "abc":
        ends = []
        for crossover in (0.0, 1.0):
            changed = graph.copy()
            changed.nodes[node]["crossover"] = crossover
            ends.append(reduce_outputs(changed).crossover)
        low, high = slopes.intervals[node]
        assert low - 1e-12 <= ends[1] - ends[0] <= high + 1e-12


@pytest.mark.parametrize("rule", ["soft", "likelihood"])
def test_a_wide_soft_vote_is_differentiated_in_one_inversion(rule):
    neurons = [{"variance": 10.0 + node} for node in range(40)] + [{"p01": 0.2, "p10": 0.4}]
    graph = panel(neurons, rule=rule)
    slopes = sensitivity(graph, budget=Budget(1e8))  # That does not pay for a vote for each.
    assert slopes.certainty == "exact"
    for node, names in ((3, ["variance"]), (40, ["p01", "p10"])):
        ends = []
        for step in (-1e-4, 2e-4):
            graph.nodes[node].update({name: graph.nodes[node][name] + step for name in names})
            own = norm.sf(graph.nodes[node]["variance"] ** -0.5) if node == 3 else step * 2 / 3
            ends.append((own, reduce(graph).crossover))
        (x0, y0), (x1, y1) = ends
        assert slopes[node] == close((y1 - y0) / (x1 - x0), 1e-4)
