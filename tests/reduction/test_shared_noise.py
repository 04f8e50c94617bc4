"""Correlated layers and deep soft votes, against mpmath quadrature and plain NumPy simulation."""

import math

import networkx as nx
import numpy as np
import pytest
from mpmath import mp
from scipy.special import ndtr

from channels import BinaryChannel, GaussianChannel, majority, precise
from networks import (
    Budget,
    BudgetError,
    NetworkError,
    best_widths,
    grow,
    information,
    layered,
    read,
    reduce,
    sensitivity,
    simulate,
    sweep,
    verify,
    write,
)

TRIALS = 200_000


def exact(graph):
    return reduce(graph, exact=True).crossover


def assert_near(error, wrong):
    assert abs(np.mean(wrong) - error) < 4 * math.sqrt(error * (1 - error) / len(wrong))


def assert_sampled_alike(graph):
    error = exact(graph)
    assert abs(simulate(graph, 50_000).crossover - error) < 4 * math.sqrt(error / 50_000)


@pytest.mark.parametrize("suffix", ["json", "graphml", "dot"])
@pytest.mark.parametrize(
    ("widths", "attributes", "error", "tolerance"),
    [
        ([11], {"variance": 4, "correlation": 0.2, "rule": "likelihood"}, 0.16917586078111, 1e-12),
        ([11], {"variance": 4, "correlation": 0.2}, 0.18442592986599, 1e-12),
        ([3, 3], {"variance": 2, "rule": "likelihood"}, 0.1970, 5e-4),
        ([5, 5, 5], {"variance": 2, "rule": "likelihood"}, 0.1533, 5e-4),
    ],
)
def test_reference_values(widths, attributes, error, tolerance, suffix, tmp_path):
    graph = layered(widths, **attributes)
    write(graph, path := tmp_path / f"network.{suffix}")
    assert [exact(graph), exact(read(path))] == pytest.approx([error] * 2, rel=tolerance)


@pytest.mark.parametrize("n", [2, 1000, 10**12])
@pytest.mark.parametrize("rho", [1e-9, 0.3, 1])
def test_the_snr_of_a_correlated_pool_saturates(n, rho):
    result = reduce(layered([n], variance=3, correlation=rho, rule="likelihood"), exact=True)
    tail = mp.ncdf(-mp.sqrt(n / (3 * (1 + (n - 1) * mp.mpf(rho)))))
    assert result.log_crossover == pytest.approx(float(mp.log(tail)), rel=1e-12)


@pytest.mark.parametrize(("variance", "rho"), [(1, 0.5), (0.001, 0.3), (30, 0.999)])
def test_a_majority_is_an_integral_over_the_factor(variance, rho):
    def term(z):
        p = mp.ncdf((mp.sqrt(rho) * z - variance**-0.5) / mp.sqrt(1 - mp.mpf(rho)))
        return mp.npdf(z) * p**2 * (3 - 2 * p)

    result = reduce(layered([3], variance=variance, correlation=rho), exact=True)
    peak = variance**-0.5 * 2 * rho**0.5 / (1 + rho)
    steps = [peak + step for step in (-10, -3, -1, -0.2, 0, 0.2, 1, 3, 10)]
    ratio = mp.quad(lambda z: term(z) / mp.exp(result.log_crossover), steps)
    assert float(ratio) == pytest.approx(1, rel=1e-10)


def test_a_nearly_useless_layer_keeps_its_capacity():
    faint, fainter = (reduce(layered([5], variance=v, correlation=0.2)) for v in (1e14, 1e40))
    assert fainter.capacity == pytest.approx(faint.capacity * 1e-26, rel=1e-9, abs=0)


@pytest.mark.parametrize("rule", ["majority", "soft", "winner", "likelihood"])
def test_each_rule_on_a_correlated_layer(rule):
    rng, failure = np.random.default_rng(1), 0.0 if rule == "soft" else 0.2
    y = 1 + rng.normal(size=(TRIALS, 7)) * 1.5**0.5 + rng.normal(size=(TRIALS, 1)) * 0.5**0.5
    y *= rng.random(y.shape) > failure
    scores = {"majority": np.sign(y), "soft": np.tanh(y / 2), "likelihood": y}
    total = scores[rule].sum(1) if rule != "winner" else y.max(1) + y.min(1)
    graph = layered([7], variance=2, correlation=0.25, failure=failure, rule=rule)
    error = exact(graph)
    assert_near(error, (1 - np.sign(total)) / 2)
    assert_near(error, [simulate(graph, TRIALS).crossover] * TRIALS)


def test_bayes_threshold_applies_to_the_joint_ratio():
    graph = layered([9], variance=2, correlation=0.4, rule="likelihood", prior=0.1, costs=[1, 3])
    root, level = math.sqrt(9 / 2 / 4.2), math.log(0.9 / 0.3)
    risk = 0.9 * ndtr(-root - level / 2 / root) + 0.3 * ndtr(-root + level / 2 / root)
    assert reduce(graph, exact=True).risk == pytest.approx(risk, rel=1e-12)
    assert_sampled_alike(graph)


def test_a_likelihood_vote_weighs_a_correlated_layer_against_another_input():
    graph = layered([9], variance=2, correlation=0.4, rule="likelihood")
    nx.add_path(graph, ["source", "other", "output"])
    graph.nodes["other"]["variance"] = 1
    assert exact(graph) == pytest.approx(ndtr(-math.sqrt(9 / 2 / 4.2 + 1)), rel=1e-12)
    assert_sampled_alike(graph)


@pytest.mark.parametrize(
    ("widths", "attributes"),
    [
        ([3, 3], {"variance": 1, "correlation": [0.3, 0], "wire_crossover": 0.1}),
        ([3, 5], {"variance": 1, "correlation": 0.3, "rule": "likelihood", "prior": 0.3}),
        ([5], {"p01": 0.05, "p10": 0.3, "correlation": 0.3, "wire_crossover": 0.1}),
        (
            [3, 4],
            {"mean0": 0, "mean1": 1, "var0": 1, "var1": 3, "rule": "likelihood", "prior": 0.3},
        ),
        ([3, 3, 3], {"variance": [2, 1, 3], "rule": "winner"}),
    ],
)
def test_the_sampler_agrees(widths, attributes):
    assert_sampled_alike(layered(widths, **attributes))


def test_a_rare_error_past_the_exact_methods_is_labelled():
    graph = layered([3, 3, 3], variance=0.3, correlation=0.5, wire_crossover=1e-12)
    low, high = (result := reduce(graph, budget=Budget(3e8))).interval
    assert result.certainty == "estimate"
    assert low < exact(layered([3, 3, 3], variance=0.3, correlation=0.5)) < high


def test_a_deep_likelihood_vote_by_quadrature():
    """Given the first layer's decision, two values err together where their scores sum below 0."""
    first = mp.ncdf(-1)

    def score(y):
        return mp.log(((1 - first) * mp.exp(y) + first) / (first * mp.exp(y) + 1 - first))

    def beyond(y):  # The chance that the other value takes the sum past the threshold.
        odds = mp.exp(1 - score(y))
        ratio = (odds * (1 - first) - first) / (1 - first - odds * first)
        return mp.ncdf((mean - mp.log(ratio)) / mp.sqrt(2))

    graph = layered([2, 2], variance=2, rule="likelihood")
    graph.nodes["output"]["threshold"] = 1
    edge = mp.findroot(lambda y: score(y) - 1 + mp.log((1 - first) / first), 0)
    ones = []
    for mean in (-1, 1):
        ones.append(mp.quad(lambda y, m=mean: mp.npdf(y, m, 2**0.5) * beyond(y), [edge, 0, 3, 15]))
    channel = reduce(graph, exact=True).channel
    assert channel.p01 == pytest.approx(float((1 - first) * ones[0] + first * ones[1]), rel=1e-8)
    assert 1 - channel.p10 == pytest.approx(
        float(first * ones[0] + (1 - first) * ones[1]), rel=1e-8
    )


@pytest.mark.parametrize("rule", ["likelihood", "soft"])
def test_deep_votes_by_plain_simulation(rule):
    rng, bit, error = np.random.default_rng(2), np.ones((TRIALS, 1)), 0
    for depth in range(1, 4):
        beliefs = (1 - 2 * error) * np.tanh((bit + rng.normal(size=(TRIALS, 3)) * 2**0.5) / 2)
        bit = np.sign((beliefs if rule == "soft" else np.arctanh(beliefs)).sum(1, keepdims=True))
        error = exact(layered([3] * depth, variance=2, rule=rule))
        assert_near(error, bit < 0)


def test_a_deep_vote_of_separate_nodes_equals_the_counted_one():
    graph = nx.DiGraph([(u, v) for a, b in ("sA", "AB", "Bo") for u in _row(a) for v in _row(b)])
    for node in graph.nodes - {"s"}:
        graph.nodes[node].update({"rule": "likelihood"} | ({} if node == "o" else {"variance": 2}))
    counted = layered([3, 3], variance=2, rule="likelihood")
    assert exact(graph) == pytest.approx(exact(counted), rel=1e-9)


def _row(name):
    return [f"{name}{index}" for index in range(3)] if name.isupper() else [name]


def test_asymmetric_voters_have_a_beta_for_each_bit():
    graph = layered([3], p01=0.05, p10=0.3, correlation=0.2)
    flips = [majority(p, count=3, correlation=0.2).crossover for p in (0.05, 0.3)]
    result = reduce(graph, exact=True)
    assert [result.channel.p01, result.channel.p10] == pytest.approx(flips, rel=1e-12)
    assert verify(result).agrees
    assert_sampled_alike(graph)
    graph.edges["source", "layer1"]["crossover"] = 1e-13  # It is then averaged over the quantile.
    assert exact(graph) == pytest.approx(result.crossover, rel=1e-9)


def test_an_error_beyond_the_betas_quantiles_is_not_called_exact():
    graph = layered([5001], p01=0.01, p10=0.02, correlation=1e-5, wire_crossover=0.01)
    with pytest.raises(BudgetError, match="so small an error"):
        exact(graph)


@pytest.mark.parametrize(("p01", "threshold"), [(0.25, 0), (2**-10, 0), (0.875, 3), (0.25, -5)])
def test_nearly_useless_asymmetric_voters_keep_their_bias(p01, threshold):
    voter, options = BinaryChannel(p01, 1 - p01 - 2**-45), {"count": 11, "correlation": 0.1}
    truth = precise.majority(voter, threshold=threshold, **options)
    with mp.workdps(50):
        bias = float(truth.p11 - truth.p01)
    assert majority(voter, threshold=threshold, **options).bias == pytest.approx(
        bias, rel=1e-9, abs=0
    )


def test_the_floor_of_a_layer_that_can_fail():
    growth = grow(layered([29], variance=4, correlation=0.2, failure=0.1), target=0.01)
    assert growth.floor == pytest.approx(ndtr(-(0.8**-0.5)), rel=1e-8)


def test_growth_does_not_call_correlated_copies_independent():
    growth = grow(layered([3], variance=4, correlation=0.2), budget=2)
    assert "its layer's correlation" in growth.assumptions[-1]


def test_the_command_takes_a_correlation(chancalc):
    run = chancalc("reduce", "--layers", "11", "--variance", "4", "--correlation", "0.2")
    assert "0.1844259299 (exact)" in run.out


@pytest.mark.parametrize("rule", ["majority", "likelihood"])
def test_growth_reports_the_floor_of_shared_noise(rule):
    graph, floor = layered([1001], variance=4, correlation=0.9, rule=rule), ndtr(-(3.6**-0.5))
    growth = grow(graph, target=0.01)
    assert (growth.stopped, growth.floor) == ("unreachable", pytest.approx(floor, rel=1e-8))
    with pytest.raises(ValueError, match=r"the floor is 0\.299"):
        best_widths(graph, target=0.01)


def test_sensitivity_sweep_and_information_see_the_correlation():
    graph = layered([5], variance="v", correlation="r", parameters={"v": 2, "r": 0.3})
    errors = sweep(graph, v=[1.999, 2.001]).crossover
    slope = np.diff(errors) / np.diff(ndtr(-(np.array([1.999, 2.001]) ** -0.5)))
    assert sensitivity(graph)["layer1"] == pytest.approx(slope[0], rel=1e-5)
    low, high = sensitivity(graph, budget=Budget(1e8, 1e4)).intervals["layer1"]
    assert low < slope[0] < high < 1.1 * low
    ends = [exact(layered([n], variance=2)) for n in (5, 1)]
    assert sweep(graph, r=[0, 1]).crossover == pytest.approx(ends, rel=1e-8)
    low, high = information(graph, budget=Budget(3e8)).intervals[0]
    assert low <= GaussianChannel.antipodal(2 * 2.2 / 5).capacity <= high < 1.1 * low


def test_correlation_needs_one_variance():
    with pytest.raises(NetworkError, match="for unequal variances, give cov0 and cov1"):
        layered([3], mean0=0, mean1=1, var0=1, var1=2, correlation=0.5)
