"""Rare errors by strata and by annealing, against exact answers."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from networks import (
    Budget,
    BudgetError,
    fault_sets,
    layered,
    read,
    reduce,
    reduce_outputs,
    sensitivity,
    simulate,
)
from networks.analysis.failures import sampled_slopes
from networks.engines import annealing, strata
from networks.engines.protocol import Estimate, Job, half_width
from networks.engines.trials.faults import faulty
from networks.engines.trials.masking import fewest_faults
from networks.reduction.approximation import Found, consistent
from tests.engines.tangles import SHARED, model_of, tangle, triplicated, with_rare_error

NANDS = "a:xy b:yz c:aw d:bc e:ad"
NOISES = [
    ({"crossover": 1e-12}, {}),
    ({"p01": 1e-9, "p10": 3e-11}, {}),
    ({"crossover": 1e-9, "failure": 5e-9}, {"failure": 1e-9}),
    ({"variance": 0.03}, {"p01": 1e-9, "p10": 0.0}),
    ({"crossover": 0.02}, {"crossover": 0.005}),
]


def circuit(gate, wire=None):
    graph = nx.DiGraph(outputs=["d", "e"])
    for name, inputs in (each.split(":") for each in NANDS.split()):
        graph.add_node(name, rule="nand", **gate)
        graph.add_edges_from(((u, name) for u in inputs), **wire or {})
    graph.nodes["x"]["prior"] = 0.8
    return graph


def run(engine, graph, operations=3e8, **options):
    model = model_of(graph, *graph.graph.get("outputs", ()))
    return engine.plan(Job(model, Budget(operations), **options)).run(None)


def holds(found, truth):
    return found.interval[0] <= truth <= found.interval[1]


@pytest.mark.parametrize("protect", [nx.DiGraph.copy, triplicated])
@pytest.mark.parametrize(("gate", "wire"), NOISES)
def test_strata_agree_with_elimination(gate, wire, protect):
    graph = protect(circuit(gate, wire))
    exact = reduce_outputs(graph, exact=True)
    found = run(strata, graph, 1e8, rng=1)
    truths = [*exact.each.values(), exact]
    for estimate, truth in zip([*found.each, found], truths, strict=True):
        assert holds(estimate, truth.crossover)
        assert half_width(estimate.interval) < 0.05


def test_strata_cover_at_their_stated_rate():
    graph = circuit({"crossover": 0.05})
    truth, model = reduce_outputs(graph).crossover, model_of(graph, "d", "e")
    found = [strata.plan(Job(model, rng=seed, precision=0.05)).run(None) for seed in range(200)]
    assert sum(not holds(each, truth) for each in found) <= 6


def test_an_error_beyond_the_range_of_floats_keeps_its_logarithm():
    found = run(strata, tangle(5, 1, 1e-200), 1e8)
    assert found.log_crossover == pytest.approx(math.log(10) - 600 * math.log(10), abs=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_masking_is_never_overstated(seed):
    graph = (
        tangle(5, 1 + seed % 3, 1e-6, seed)
        if seed % 2
        else triplicated(circuit({"crossover": 1e-6}))
    )
    rng, nodes = np.random.default_rng(seed), [node for node, inputs in graph.in_degree if inputs]
    if seed % 4 == 0:  # One copy computes something else.
        graph.nodes[0, "abcde"[seed % 5]]["rule"] = "nor"
    noisy = [node for node in nodes if "crossover" in graph.nodes[node] and rng.random() < 0.8]
    errors = []
    for crossover in (1e-6, 1e-7):
        nx.set_node_attributes(graph, {v: crossover * (v in noisy) for v in nodes}, "crossover")
        errors.append(reduce_outputs(graph).crossover)
    order = round(math.log10(errors[0] / errors[1])) if errors[0] else math.inf
    proved = min(fewest_faults(faulty(model_of(graph, *graph.graph.get("outputs", ())), Budget())))
    assert proved <= order
    assert proved == order or seed % 4 != 2


def test_annealing_is_calibrated():
    cases = [with_rare_error(seed)[1:] for seed in range(1000, 1010)]
    found = [(run(annealing, graph, 4e8), truth) for graph, truth in cases]
    assert sum(holds(*pair) for pair in found) >= 9
    assert np.median([half_width(each.interval) for each, _ in found]) < 0.5  # At 4% of a budget.


def test_reduce_anneals_a_tangle_and_says_so():
    graph = tangle(17, 8, 1e-5)
    found = reduce(graph, budget=Budget(8e8, 1e6))
    assert (found.steps[-1].rule, found.assumptions) == ("annealing", (annealing.SEARCHED,))
    assert holds(found, reduce(graph, exact=True).crossover)


@pytest.mark.parametrize("graph", [layered([5], 1e-9), tangle(5, 3, 1e-6)])
def test_simulate_finds_rare_errors_alike_on_any_executor(graph, monkeypatch):
    monkeypatch.setattr(annealing, "_BATCH_OPERATIONS", 2e8)
    monkeypatch.setattr(strata, "_TRIAL_SHARE", 1e-3)
    monkeypatch.setattr("networks.reduction.simulation._PRECISION_BUDGET", Budget(3e9))
    alone = simulate(graph, precision=0.2)
    assert holds(alone, reduce(graph).crossover)
    assert half_width(alone.interval) < 0.21
    with ThreadPoolExecutor(2) as pool:
        assert simulate(graph, precision=0.2, executor=pool).interval == alone.interval
    assert simulate(graph, 10**4, precision=0.2).interval[0] == 0


def test_a_public_circuit():
    if not (path := SHARED / "data/circuits/c432.bench").exists():
        pytest.skip("the public circuits are not beside the project")
    found = reduce_outputs(read(path, crossover=1e-9), budget=Budget(3e8))
    assert found.crossover == pytest.approx(4.65e-8, rel=0.01)
    assert max(each.crossover for each in found.each.values()) < found.crossover


def test_the_whole_is_no_better_than_an_exact_output():
    def sampled(low, value, high):
        errors = np.log([value / 2] * 2)
        return Found("sampling", Estimate.of(np.full(2, 0.5), errors, np.log([low, high]), 1))

    exact = reduce(layered([1], 2e-8))
    found = [sampled(1e-9, 5e-9, 1e-6)] * 2 + [sampled(1e-10, 5e-9, 5e-8)]
    _, other, whole = (each.estimate for each in consistent(found, {0: exact}))
    assert whole.interval == pytest.approx((2e-8, 5e-8), rel=1e-9, abs=0)
    assert whole.log_crossover >= exact.log_crossover - 1e-9
    assert other.interval[1] <= whole.interval[1]


def test_wide_bounds_show_no_value():
    found = reduce(tangle(31, 4, 1e-5), budget=Budget(6e7))
    assert found.interval[1] > 1e3 * found.interval[0]
    assert found.answer.startswith(("between", "below"))


@pytest.mark.parametrize(("noise", "seed"), [(1e-9, 3), (0.02, 0), (0.02, 1)])
def test_a_sampled_calibration_enters_the_interval(noise, seed):
    graph = tangle(41, 5, noise)
    graph.nodes["vote"]["crossover"] = 0.2
    graph.add_edges_from([("vote", "a"), ("vote", "b"), ("a", "out"), ("b", "out")])
    graph.add_edge("source", "out", crossover=0.0588)  # Just outweighs both, whatever the noise.
    graph.nodes["out"]["rule"] = "likelihood"
    assert holds(reduce(graph, budget=Budget(1e8), rng=seed), 0.0588)


def test_no_least_number_of_trials_overrides_the_budget():
    graph = layered([3000] * 2, 0.1, wire_crossover=0.49)
    assert reduce(graph, budget=Budget(3e8, 1e6)).trials < 1000
    with pytest.raises(BudgetError, match="64 trials"):
        reduce(layered([10**6] * 2, 0.1, wire_crossover=0.49))


def test_a_vanishing_correlation_is_none():
    assert holds(simulate(layered([3], 0.1, correlation=1e-309), 10**5), 0.028)


@pytest.mark.parametrize("graph", [tangle(7, 3, 1e-6), triplicated(circuit(NOISES[2][0]))])
def test_shares_of_rare_errors(graph):
    exact, model = sensitivity(graph), model_of(graph, *graph.graph.get("outputs", ()))
    found = sampled_slopes(model, Budget(5e8), 0)
    noisy = [(v, name) for v, name in enumerate(model.names) if name in exact.shares]
    lows, highs = found.derivatives[1:]
    assert sum(not lows[v] <= exact[name] <= highs[v] for v, name in noisy) <= 1
    gap = sum(abs(found.shares[v] - exact.shares[name]) for v, name in noisy)
    assert gap < 0.1 * sum(exact.shares.values())


def test_the_likeliest_sets_are_those_that_enumeration_finds():
    rates = dict(zip("abcde", [1e-4, 2e-4, 5e-4, 1.1e-3, 3e-3], strict=True))
    graph = nx.DiGraph([*(("in", v) for v in rates), *((v, "out") for v in rates)])
    nx.set_node_attributes(graph, rates, "crossover")
    chances = {each: math.prod(map(rates.get, each)) for each in combinations(rates, 3)}
    found = fault_sets(graph, top=4, budget=Budget(2e8))
    for each, names in zip(found.sets, sorted(chances, key=chances.get)[:-5:-1], strict=True):
        assert sorted(site.node for site in each.faults) == list(names)
        assert each.share == pytest.approx(chances[names] / reduce(graph).crossover, rel=0.02)


def test_fault_sets_by_command_and_refusals(chancalc):
    arguments = ("sensitivity", "--sets", "--operations", 2e8, "--layers", "1", "--crossover")
    assert "source -> layer1 flips" in chancalc(*arguments, 0, "--wire-crossover", 1e-9).out
    with pytest.raises(BudgetError, match="never wrong"):
        fault_sets(layered([3], 0.0), budget=Budget(2e8))


@pytest.mark.parametrize(
    ("rule", "neuron", "wire"),
    [
        ("likelihood", {"variance": 0.08}, {}),
        ("soft", {"variance": 0.05, "failure": 1e-5}, {"failure": 1e-6}),
        ("likelihood", {"crossover": 1e-7}, {"variance": 0.1}),
    ],
)
def test_annealing_follows_gaussian_values(rule, neuron, wire):
    graph = nx.DiGraph()
    graph.add_node("layer", count=3, **neuron)
    graph.add_node("vote", rule=rule)
    graph.add_edges_from([("source", "layer"), ("layer", "vote", wire)])
    found = run(annealing, graph, 1e9)
    assert holds(found, reduce(graph).crossover)
    assert half_width(found.interval) < 1.5


def test_populations_that_disagree_wildly_give_no_estimate():
    assert run(annealing, tangle(61, 6, 1e-7), 6e8) is None


def test_bounds_get_their_full_work_when_no_estimate_comes():
    assert reduce(tangle(61, 10, 1e-5)).interval[1] < 1e-12  # Cut short, they end above 1e-10.
