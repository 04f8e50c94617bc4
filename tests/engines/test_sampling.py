"""The sampler against enumeration and closed forms."""

import math
import tracemalloc
from fractions import Fraction
from itertools import pairwise, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from scipy import integrate, stats

from channels import BSC, DiscreteChannel, Evidence, GaussianChannel, winner_take_all
from networks import Budget, BudgetError, NetworkError, layered
from networks.engines import sampling
from networks.engines.trials import layout, tallied, words
from networks.model.building import build_model, model_for, restrict_to_outputs
from networks.model.reference import with_references
from networks.reduction.approximation import calibrated
from tests import oracle


def ready(graph, outputs=None):
    return calibrated(with_references(restrict_to_outputs(build_model(graph, outputs))), Budget())


def assert_likely(seen, trials, chance):
    """Fail a right sampler once in ten million times."""
    chance = float(chance)
    tails = stats.binom.cdf(seen, trials, chance), stats.binom.sf(seen - 1, trials, chance)
    assert min(tails) > 5e-8, f"{seen / trials} sampled, {chance} true"


def assert_error(graph, truth, trials=200_000):
    assert_likely(sampling.count(ready(graph), trials).any_wrong, trials, truth)


def through(*stages, **edges):
    """A chain from a source through nodes with these attributes. `edges` go on the last edge."""
    graph = nx.DiGraph(pairwise(range(len(stages) + 1)))
    nx.set_node_attributes(graph, dict(enumerate(stages, 1)))
    graph.edges[len(stages) - 1, len(stages)].update(edges)
    return graph


@pytest.mark.parametrize(
    "chance", [0.0, 1e-4, 0.01, 1 / 64, 0.05, 0.5, 0.83, 1 - 1e-4, 1.0, [0, 1e-3, 0.3, 0.75, 1]]
)
def test_masks_have_their_probability_and_independent_bits(chance):
    chance = np.array(chance) if isinstance(chance, list) else chance
    bits = words.unpack(words.mask(np.random.default_rng(1), chance, (5, 2**13)))
    for row, p in zip(bits, np.broadcast_to(chance, 5), strict=True):
        assert_likely(row.sum(dtype=int), len(row), p)
        assert_likely((row[::2] & row[1::2]).sum(dtype=int), len(row) // 2, p * p)


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 7, 8, 33])
def test_packed_sums_are_exact(rows):
    bits = np.random.default_rng(rows).random((rows, 640)) < np.linspace(0, 1, 640)
    digits = words.add(words.pack(bits))
    for number in range(rows + 2):
        assert (words.unpack(words.at_least(digits, number)) == (bits.sum(axis=0) >= number)).all()


@pytest.mark.parametrize("way", ["packed", "tabulated", "copy by copy"])
@settings(max_examples=50, phases=[Phase.generate])
@given(graph=oracle.networks(neurons=5))
def test_agrees_with_enumeration(way, graph):
    try:
        truth = oracle.joint(graph, [max(graph)])
    except oracle.NoReferenceError:
        return
    with pytest.MonkeyPatch.context() as patch:
        if way != "packed":
            patch.setattr(layout, "_EXPANDED_WORK", 0)
        if way == "copy by copy":
            patch.setattr(tallied, "_LARGEST_TABLE", 0)
        counts = sampling.count(ready(graph, [max(graph)]), 30_001)
    assert counts.joint.sum() == counts.trials == 30_001
    for r, a in product((0, 1), repeat=2):
        assert_likely(counts.joint[0, r, a], counts.trials, truth[r][a])


@settings(max_examples=25, phases=[Phase.generate])
@given(graph=oracle.networks(neurons=4, soft=False))
def test_any_wrong_agrees_with_enumeration(graph):
    outputs = [node for node, count in graph.nodes(data="count") if not count][-3:]
    try:
        truth = oracle.crossover(graph, outputs)
    except oracle.NoReferenceError:
        return
    assert_likely(sampling.count(ready(graph, outputs), 30_000).any_wrong, 30_000, truth)


@pytest.mark.parametrize("trials", [1, 63, 64, 65, 600_001])
def test_counts_exactly_the_trials_asked(trials):
    counts = sampling.count(ready(through({"crossover": 1.0})), trials)
    assert counts.trials == counts.any_wrong == counts.joint.sum() == trials


def test_given_references_replace_the_noiseless_output():
    model = model_for(through({"crossover": 0.1}), None)
    for references, truth in [((1, 0), 0.9), ((1, 1), 0.5), ((0, 1), 0.1)]:
        collapsed = type(model)(*[*vars(model).values()][:5], references=(references,))
        assert_likely(sampling.count(collapsed, 10**5).any_wrong, 10**5, truth)


def test_a_noiseless_tie_met_while_sampling_is_refused():
    graph = nx.DiGraph([("a", "vote"), ("b", "vote")])
    with pytest.raises(NetworkError, match="'vote' ties even without noise"):
        sampling.count(model_for(graph, None), 1000)


def test_long_truth_table():
    graph = nx.DiGraph()
    for place in range(7):
        graph.add_edge(place, "gate", position=place, crossover=0.02 * place)
    graph.nodes["gate"]["rule"] = [index >> 5 & 1 ^ index >> 2 & 1 for index in range(128)]
    assert_error(graph, 0.1 * 0.96 + 0.9 * 0.04)


def test_a_trillion_copies():
    assert_error(layered([10**12 + 1], crossover=0.4999999), 0.4207402905585886, 50_000)
    assert_error(layered([4 * 10**9 + 1], wire_crossover=0.49999), 0.1029516053006187, 50_000)


def test_correlated_copies():
    truth = stats.betabinom.sf(500, 1001, 0.3 * 9, 0.7 * 9)
    assert_error(layered([1001], crossover=0.3, correlation=0.1), truth, 50_000)


def test_spelled_out_copies_stay_correlated():
    model = ready(layered([5], crossover=0.3, correlation=0.5)).expand_copies()
    truth = stats.betabinom.sf(2, 5, 0.3, 0.7)
    assert_likely(sampling.count(model, 10**5).any_wrong, 10**5, truth)


@pytest.mark.parametrize("work", [0, 1000])
def test_full_layers_with_noisy_wires(work, monkeypatch):
    monkeypatch.setattr(layout, "_EXPANDED_WORK", work)
    assert_error(layered([9] * 10, 0.02, wire_crossover=0.2), 6.8042604409e-2, 10**5)


@pytest.mark.parametrize("count", [3, 40, 10**12])
def test_likelihood_vote_of_gaussians_adds_their_snrs(count):
    graph = through({"variance": float(count), "count": count}, {"rule": "likelihood"})
    assert_error(graph, stats.norm.sf(1), 10**5)


def test_failing_gaussians_and_gaussian_wires():
    heard = np.arange(7)
    truth = stats.binom.pmf(heard, 6, 0.6) @ stats.norm.sf(np.sqrt(heard / 2))
    reader = {"rule": "likelihood"}
    assert_error(through({"variance": 2.0, "count": 6, "failure": 0.4}, reader), truth)
    assert_error(through({"variance": 2.0, "count": 6}, reader, failure=0.4), truth)
    assert_error(through({"count": 6}, reader, variance=2.0, failure=0.4), truth)


def test_hard_and_soft_readers_share_one_gaussian_draw():
    graph = nx.DiGraph([("in", "g"), ("in", "h"), ("g", "soft"), ("h", "soft"), ("g", "hard")])
    nx.set_node_attributes(graph, {"g": 1.0, "h": 1e12}, "variance")
    graph.nodes["soft"]["rule"] = "soft"
    counts = sampling.count(ready(graph), 10**5)
    assert_likely(counts.any_wrong, 10**5, stats.norm.sf(1))


def test_unequal_variances_take_two_thresholds():
    neuron = GaussianChannel(0.0, 0.0, 1.0, 9.0)
    edge = math.sqrt(9 * math.log(9) / 8)
    truth = stats.norm.sf(edge) + stats.norm.cdf(edge / 3) - 0.5
    assert_error(through({"channel": neuron}), truth)
    graph = through({"channel": neuron}, {"rule": "soft"})
    graph.add_edge(0, 2, crossover=0.5)
    assert_error(graph, truth)


@pytest.mark.parametrize("count", [3, 10**6])
def test_winner_among_gaussians(count):
    neuron = stats.norm(1, 4)

    def wrong_winner(size):
        beaten = (count - 1) * math.log1p(-neuron.sf(size) - neuron.cdf(-size))
        return count * neuron.pdf(-size) * math.exp(beaten)

    truth = integrate.quad(wrong_winner, 1e-6, 40, points=[5, 18, 22])[0]
    assert_error(through({"variance": 16.0, "count": count}, {"rule": "winner"}), truth, 50_000)


def test_discrete_channels():
    erasing = {"channel": DiscreteChannel.erasure(0.6), "count": 3}
    assert_error(through(erasing, {"rule": "likelihood"}), 0.6**3 / 2)
    assert_error(through(erasing, {}), stats.binom.sf(1, 3, 0.3))
    assert_error(through(erasing, {"rule": "winner"}), 0.3)
    noisy = DiscreteChannel.erasure(0.5, crossover=0.2)
    truth = oracle.crossover(through({"count": 3, "crossover": 0.2, "failure": 0.5}, {}), [2])
    assert_error(through({"count": 3}, {"rule": "soft"}, channel=noisy), truth)


def test_memory_does_not_grow_with_depth_or_trials():
    model = ready(through(*[{"crossover": 1e-4}] * 600))
    tracemalloc.start()
    counts = sampling.count(model, 10**6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6  # Every neuron's trials would take 7.5e7 bytes.
    assert_likely(counts.any_wrong, 10**6, (1 - (1 - 2e-4) ** 600) / 2)


def difference_quotient(graph, node):
    """Raise p01 and p10 together, in exact fractions."""
    raised, step = graph.copy(), Fraction(1, 10**30)
    data = raised.nodes[node]
    for name in ("p01", "p10") if "p01" in data else ("crossover",):
        data[name] = oracle.exact(data.get(name, 0)) + step
    before, after = (oracle.crossover(each, [max(graph)]) for each in (graph, raised))
    return float((after - before) / step)


@pytest.mark.parametrize("work", [0, 1000])
@pytest.mark.parametrize("correlation", [0, 0.3, 1])
def test_derivatives_match_difference_quotients(work, correlation, monkeypatch):
    monkeypatch.setattr(layout, "_EXPANDED_WORK", work)
    layer = {"count": 3, "crossover": 0.2, "correlation": correlation}
    graph = through({"p01": 0.1, "p10": 0.3, "failure": 0.2}, layer, {}, {"rule": "xor"})
    graph.add_edge(1, 4, crossover=0.1)
    graph.nodes[0]["prior"] = 0.3
    model = ready(graph)
    values, lows, highs = sampling.derivatives(model, 1e8)
    for node, name in list(enumerate(model.names))[1:]:
        width = highs[node] - lows[node]
        assert 0 < width < 0.1
        assert abs(values[node] - difference_quotient(graph, name)) < 0.7 * width


def test_derivative_intervals_cover_and_admit_ignorance():
    model = ready(layered([3], crossover=0.1))
    runs = [sampling.derivatives(model, 1e5, rng=seed) for seed in range(200)]
    assert sum(not run.lows[1] <= 0.54 <= run.highs[1] for run in runs) <= 5
    assert [column[1] for column in sampling.derivatives(model, 1)] == [0, -3, 3]


def test_derivative_of_a_neuron_whose_real_value_is_read():
    model = ready(through({"variance": 1.0}, {"rule": "likelihood"}))
    assert sampling.derivatives(model, 1e8).values[1] == pytest.approx(1, rel=0.02)


def test_winner_among_unequal_inputs():
    inputs = [
        GaussianChannel(0.0, 0.3, 1.0, 3.0),
        GaussianChannel.antipodal(2.0),
        BSC(0.3),
        BSC(0.6),
    ]
    graph = nx.DiGraph()
    for node, channel in enumerate(inputs):
        graph.add_edges_from([("in", node), (node, "out")])
        graph.nodes[node].update(channel=channel, count=node + 1, failure=0.3)
    graph.nodes["out"]["rule"] = "winner"
    evidence = [Evidence(channel, failure=0.3) for channel in inputs]
    assert_error(graph, winner_take_all(evidence, copies=[1, 2, 3, 4]).crossover, 50_000)


def test_copies_beyond_reach_are_refused():
    with pytest.raises(BudgetError, match="node 'layer2' is too large to sample"):
        sampling.cost(ready(layered([10**9, 10**9], 0.1, wire_crossover=0.1)))
    with pytest.raises(BudgetError, match="node 1 is too large to sample"):
        sampling.cost(ready(through({"variance": 1.0, "count": 10**9}, {"rule": "soft"})))
