"""Priors and costs, against enumeration, quadrature and differences of whole reductions."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy.stats import binom, chi2, entropy, norm

from channels import BinaryChannel, Evidence, GaussianChannel, best_threshold, likelihood_vote
from networks import (
    NetworkError,
    design,
    grow,
    information,
    layered,
    measured,
    prune,
    read,
    reduce,
    sensitivity,
    simulate,
    sweep,
    tolerance,
    write,
)
from tests.graphs import close, full_layers, network, tangle

SENSORS = [(0.01, 0.3), (0.1, 0.1), (0.2, 0.05), (0.3, 0.3)]


def sensors(prior, costs=(1, 1), hub=None):
    """A source, perhaps a noisy hub, four unequal sensors and their likelihood vote."""
    graph = nx.DiGraph([("s", "hub")] if hub else [], costs=costs)
    graph.add_node("s", prior=prior)
    for place, (p01, p10) in enumerate(SENSORS):
        graph.add_node(place, p01=p01, p10=p10)
        nx.add_path(graph, ["hub" if hub else "s", place, "vote"])
    graph.nodes["vote"]["rule"] = "likelihood"
    graph.nodes["hub" if hub else "s"].update({"p01": hub[0], "p10": hub[1]} if hub else {})
    return graph


def least_risk(prior, costs, hub):
    """Decide each pattern of the sensors the cheaper way."""
    total, before = 0.0, BinaryChannel(*(hub or (0, 0))).matrix
    for bits in product([0, 1], repeat=4):
        given = np.prod(
            [BinaryChannel(*s).matrix[:, b] for s, b in zip(SENSORS, bits, strict=True)], 0
        )
        total += min(before @ given * [1 - prior, prior] * costs)
    return total


@pytest.mark.parametrize("hub", [None, (0.002, 0.1), (0.2, 0.2)])
@pytest.mark.parametrize(("prior", "costs"), [(0.01, (1, 1)), (0.9, (1, 1)), (0.01, (1, 40))])
def test_a_likelihood_output_is_bayes_rule(prior, costs, hub):
    graph = sensors(prior, costs, hub)
    assert reduce(graph).risk == close(least_risk(prior, costs, hub))
    assert simulate(graph).risk == pytest.approx(least_risk(prior, costs, hub), rel=0.06)


def test_a_threshold_that_is_given_holds_and_inner_votes_have_none():
    graph, even = sensors(0.01), reduce(sensors(0.5)).channel
    graph.nodes["vote"]["threshold"] = 0
    assert reduce(graph).channel == even
    graph = sensors(0.01)
    graph.add_edge("vote", "last")
    assert reduce(graph).channel == even


@pytest.mark.parametrize("threshold", [-30.0, -2.0, 0.7, 6.0])
def test_a_threshold_on_gaussians_is_the_tail_of_their_sum(threshold):
    equal = likelihood_vote(GaussianChannel.antipodal(2), count=6, threshold=threshold)
    tails = norm.sf((6 + threshold) / 12**0.5), norm.sf((6 - threshold) / 12**0.5)
    assert (equal.p01, equal.p10) == pytest.approx(tails, 1e-11, 0)
    wide = likelihood_vote(GaussianChannel(0, 0, 1, 4), count=6, threshold=threshold)
    cut = (threshold + 3 * np.log(4)) * 8 / 3
    assert (wide.p01, wide.p10) == pytest.approx(
        (chi2.sf(cut, 6), chi2.cdf(cut / 4, 6)), 1e-8, 1e-12
    )
    silent = Evidence(GaussianChannel.antipodal(2), failure=0.5)
    heard = np.arange(1, 4)
    p01 = binom.pmf(heard, 3, 0.5) @ norm.sf((heard + threshold) / np.sqrt(2 * heard))
    found = likelihood_vote(silent, count=3, threshold=threshold)
    assert found.p01 == close(p01 + (threshold < 0) / 8, 1e-8)


def test_the_report_shows_both_rates_the_information_and_the_risk():
    result = reduce(layered([3], 0.1, prior=0.01, costs=[1, 50]))
    ones = 0.99 * 0.028 + 0.01 * 0.972
    assert result.risk == close(0.028 * (0.99 + 0.5))
    assert result.probability_of_one == close(ones)
    bits = entropy([ones, 1 - ones], base=2) - entropy([0.028, 0.972], base=2)
    assert result.information == close(bits)
    for text in ("p01 0.028, p10 0.028", f"{bits:.6g} bit gets through", "risk       0.04172"):
        assert text in str(result)
    assert "risk" not in str(reduce(layered([3], 0.1)))


def test_a_constant_reference_keeps_the_capacity_from_the_source():
    graph = nx.DiGraph([("s", "a"), ("s", "n"), ("a", "n", {"weight": -1})])
    graph.nodes["a"]["crossover"], graph.nodes["n"]["threshold"] = 0.5, 1
    result = reduce(graph)
    assert result.capacity == close(np.log2(1.25))
    assert (result.crossover, result.risk, result.probability_of_one) == pytest.approx((0.25,) * 3)


def test_a_fault_tree_gives_its_top_event_exactly():
    events = range(30)
    graph = nx.DiGraph([(e, ("pair", p % 30)) for e in events for p in (e, e + 1)])
    graph.add_edges_from((("pair", e), "top") for e in events)
    nx.set_node_attributes(graph, dict.fromkeys(events, 1e-3), "prior")
    nx.set_node_attributes(graph, {("pair", e): "and" for e in events} | {"top": "or"}, "rule")
    safe = np.trace(np.linalg.matrix_power([[0.999, 0.001], [0.999, 0]], 30))
    result = reduce(graph, exact=True)
    assert result.probability_of_one == close(1 - safe, 1e-9)
    assert f"P(output = 1) = {1 - safe:.6g}" in str(result)


def test_k_of_n_minimises_the_risk():
    ks = np.arange(13)
    risks = 0.99 * binom.sf(ks - 1, 11, 0.05) + 0.01 * 200 * binom.cdf(ks - 1, 11, 0.6)
    assert best_threshold(BinaryChannel(0.05, 0.4), 11, 0.01, costs=[1, 200]).k == risks.argmin()


def test_shares_of_a_rare_event_rank_the_sensors_first():
    graph = nx.DiGraph([("s", "node"), ("node", "sensors"), ("sensors", "vote")])
    graph.nodes["s"]["prior"] = 1e-3
    graph.nodes["node"].update(p01=0, p10=0.005)
    graph.nodes["sensors"].update(count=3, p01=0.01, p10=0.05)
    assert sensitivity(graph).shares == pytest.approx({"sensors": 605e-6, "node": 5e-6}, rel=0.01)


def lopsided(graph):
    """Make every noisy neuron asymmetric and fallible, under a prior and costs."""
    for node, data in graph.nodes(data=True):
        if not graph.in_degree(node):
            data["prior"] = 0.2
        elif "variance" not in data:
            flip = data.pop("crossover", 0.01)
            data.update(p01=flip / 2, p10=flip * 2, failure=0.1)
    graph.graph["costs"] = [1, 7]
    return graph


@pytest.mark.parametrize(
    "graph",
    [
        layered([3, 4], 0.1, wire_failure=0.05),
        layered([3], 0.1, rule="likelihood"),
        layered([2], 0.1, rule="and"),
        full_layers(3, 2),
        tangle(4, 2),
        network("a x, b x, x y, a y", x={"rule": "or"}, y={"rule": "xor"}),
    ],
)
def test_a_share_is_what_cutting_all_of_a_neurons_rates_removes(graph):
    graph = lopsided(graph)

    def risk(node, factor):
        changed = graph.copy()
        for rate in ("p01", "p10", "failure"):
            changed.nodes[node][rate] *= factor
        return reduce(changed).risk

    for node, share in sensitivity(graph).shares.items():
        assert share == pytest.approx((risk(node, 1.0001) - risk(node, 0.9999)) / 2e-4, 1e-4, 1e-8)


def two_kinds(costs):
    graph = nx.DiGraph(
        [("s", "timid"), ("s", "eager"), ("timid", "v"), ("eager", "v")], costs=costs
    )
    graph.nodes["timid"].update(p01=0.01, p10=0.3, count=2)
    graph.nodes["eager"].update(p01=0.3, p10=0.01)
    return graph


def test_growth_and_pruning_follow_the_risk():
    wary, keen = (grow(two_kinds(costs), budget=4) for costs in ([100, 1], [1, 100]))
    assert wary.channel.p01 < keen.channel.p01 / 5
    assert keen.channel.p10 < wary.channel.p10 / 5
    growth = grow(layered([1], 0.1, costs=[1, 99]), target=0.5)
    assert (growth.added, growth.risk) == ({"layer1": 4}, close(50 * 0.00856))
    assert growth.steps[-1].crossover == close(0.00856)
    assert prune(layered([21], 0.1, costs=[1, 99]), target=1.5).risk == close(50 * 0.028)


def test_a_rare_event_is_grown_under_bayes_rule():
    growth = grow(layered([1], 0.2, rule="likelihood", prior=0.01), target=1e-3)
    count = growth.graph.nodes["layer1"]["count"]
    assert growth.crossover == close(best_threshold(0.2, count, 0.01).error)
    assert growth.crossover <= 1e-3 < best_threshold(0.2, count - 2, 0.01).error


def test_a_measured_vote_decides_by_the_costs():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=20_000)
    graph = measured(
        2 * truth[:, None] - 1 + rng.normal(size=(20_000, 1)), truth, rule="likelihood"
    )
    graph.graph["costs"] = [1, 20]
    cut = -np.log(20) / 2
    assert reduce(graph).risk == pytest.approx(
        norm.sf(cut + 1) / 2 + 10 * norm.cdf(cut - 1), rel=0.05
    )


@pytest.mark.parametrize("suffix", [".json", ".dot", ".graphml"])
def test_costs_are_saved(suffix, tmp_path):
    write(sensors(0.01, [1, 40]), tmp_path / f"net{suffix}")
    assert reduce(read(tmp_path / f"net{suffix}")).risk == close(least_risk(0.01, (1, 40), None))


@pytest.mark.parametrize("costs", [[1], [1, -2], [0, 1], "dear", 3, {0: 1, 1: 2}])
def test_bad_costs_are_named(costs):
    with pytest.raises(NetworkError, match=r"costs must be two positive numbers"):
        layered([3], 0.1, costs=costs)


def test_layered_obeys_or_refuses_every_keyword():
    assert layered([5, 5], 0.1, wire_variance=1).edges["layer1", "layer2"] == {"variance": 1}
    assert layered([5], 0.1, wire_failure=0.5).edges["source", "layer1"] == {"failure": 0.5}
    for keyword in ("voter_crossover", "fan_in", "depth", "count", "wire_count", "weight"):
        with pytest.raises(NetworkError, match=keyword.removeprefix("wire_")):
            layered([5, 5], 0.1, **{keyword: 3})


@pytest.mark.parametrize("costs", [(1, 1), (1, 500)])
def test_a_design_for_a_rare_event_is_the_least_k_of_n_that_will_do(costs):
    def least(n):
        ks = np.arange(1, n + 1)
        return min(
            0.999 * costs[0] * binom.sf(ks - 1, n, 0.1)
            + 1e-3 * costs[1] * binom.cdf(ks - 1, n, 0.9)
        )

    found = design(0.1, target=1e-4, prior=1e-3, costs=costs)
    assert least(found.widths[0] - 1) > 1e-4
    assert reduce(found.graph).risk == close(least(found.widths[0]))
    assert found.verify().agrees


@pytest.mark.parametrize("neuron", [0.1, GaussianChannel.antipodal(2)])
@pytest.mark.parametrize("fan_in", [None, 3])
def test_any_design_meets_its_risk(neuron, fan_in):
    found = design(neuron, target=1e-3, prior=0.02, costs=[1, 5], fan_in=fan_in)
    assert reduce(found.graph).risk <= 1e-3
    assert found.verify().agrees
    assert found.cost <= design(neuron, target=1e-3 / 1.08, fan_in=fan_in).cost


@pytest.mark.parametrize(("prior", "before"), [(0.2, 0), (0.01, 0), (0.2, 0.05)])
def test_a_lone_gaussian_neuron_is_held_to_bayes_threshold(prior, before):
    graph = layered([1], variance=1, rule="likelihood", prior=prior, wire_crossover=before or None)
    cuts = np.linspace(0, 3, 30001)
    up, down = norm.sf(cuts + 1), norm.cdf(cuts - 1)
    p01, p10 = up + before * (1 - up - down), down + before * (1 - up - down)
    least = ((1 - prior) * p01 + prior * p10).min()
    assert reduce(graph).crossover == close(least, 1e-7)
    low, high = simulate(graph, trials=50_000).interval
    assert low < least < high


def test_a_lone_gaussian_neuron_has_a_full_roc_curve():
    thresholds = np.array([-2.0, -1, 0, 1, 2])
    curve = sweep(layered([1], variance=1, rule="likelihood"), threshold=thresholds)
    assert curve.channel.p01 == pytest.approx(norm.sf(1 + thresholds / 2), rel=1e-7)


def test_the_information_at_the_output_follows_bayes_threshold():
    graph = nx.DiGraph([("s", "hub"), ("hub", "a"), ("a", "out")])
    graph.add_nodes_from([("s", {"prior": 0.2}), ("hub", {"crossover": 0.01})])
    graph.add_nodes_from([("a", {"count": 4, "crossover": 0.3}), ("out", {"rule": "likelihood"})])
    assert information(graph).bits[-1] == pytest.approx(reduce(graph).information, rel=1e-12)


def test_a_tolerance_under_costs_is_for_the_risk():
    found = tolerance(layered([1], 0.1, prior=0.1, costs=[1, 20]), target=0.058)
    assert found == pytest.approx(0.058 / (0.9 + 0.1 * 20), rel=1e-9)
