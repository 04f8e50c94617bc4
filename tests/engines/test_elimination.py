import math
import tracemalloc
from dataclasses import replace
from fractions import Fraction
from itertools import product

import mpmath
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import networks
from channels import BinaryChannel, Evidence, GaussianChannel
from networks.engines import elimination
from networks.engines.budget import Budget
from networks.engines.contraction import kernel
from networks.engines.factors import network, sweep
from networks.engines.protocol import Job
from networks.errors import BudgetError, NetworkError
from networks.model.building import model_for
from networks.rules import counters
from tests import oracle
from tests.engines.tangles import (
    eliminate,
    log_error,
    model_of,
    questions,
    random_layers,
    rare,
    with_channel,
)


def assert_joint(log_joint, truth):
    np.testing.assert_allclose(np.exp(log_joint), np.array(truth, float), rtol=1e-11, atol=0)


def error_of(graph, *outputs):
    return math.exp(log_error(eliminate(model_of(graph, *outputs))))


@settings(max_examples=100)
@given(questions())
def test_agrees_with_enumeration(question):
    graph, outputs, truth = question
    assert_joint(eliminate(model_of(graph, *outputs)), truth)


@given(questions(), st.sampled_from([1, 24]), st.sampled_from([0, 48]), st.booleans())
def test_every_path_agrees_with_enumeration(question, held, dense, logarithms):
    """Small networks are sent down the paths that only large ones would take."""
    graph, outputs, truth = question
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, "_MOST_VOTE_ROWS", 0)
        patch.setattr(network, "_MOST_GATE_ROWS", 0)
        patch.setattr(network, "MOST_HELD", held)
        patch.setattr(sweep, "MOST_HELD", held)
        patch.setattr(kernel, "TILE", 1)
        patch.setattr(kernel, "_RUN", 2)
        patch.setattr(elimination, "_MOST_DENSE", dense)
        if logarithms:
            patch.setattr(elimination, "_SAFE", 1.0)
        plan = elimination.plan(Job(model_of(graph, *outputs)))
        assert_joint(plan.run(), truth)
        derivatives = plan.derivatives()
    usual = elimination.plan(Job(model_of(graph, *outputs))).derivatives()
    np.testing.assert_allclose(derivatives, usual, rtol=1e-9, atol=1e-14)


@given(
    st.lists(st.sampled_from([0.1, 0.2, 0.3, 1, -1, 0, 2.5, math.pi]), min_size=1, max_size=5),
    st.sampled_from([0, 0.3, -1]),
    st.sampled_from([2, 10**6]),
)
def test_a_counter_decides_as_its_vote_does(weights, threshold, futures):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counters, "_MOST_FUTURES", futures)
        table = counters.vote([(-w, w, 0.0) for w in weights], threshold).tabulated()
    for arrivals in product(range(3), repeat=len(weights)):
        votes = (oracle.exact(w) * (-1, 1, 0)[a] for w, a in zip(weights, arrivals, strict=True))
        assert table[arrivals] == (1 + np.sign(sum(votes) - oracle.exact(threshold))) / 2


def raised(graph, node, step):
    graph = graph.copy()
    data = graph.nodes[node]
    for name in ("p01", "p10") if "p01" in data else ("crossover",):
        data[name] = oracle.exact(data.get(name, 0)) + step
    return graph


@settings(max_examples=30)
@given(questions(neurons=5, soft=False))
def test_derivatives_agree_with_differences_of_fractions(question):
    graph, outputs, truth = question
    model, step = model_of(graph, *outputs), Fraction(1, 10**60)
    error = truth[0][1] + truth[1][0]
    found = elimination.plan(Job(model)).derivatives().sum(1)
    for node, derivative in zip(model.names, found, strict=True):
        moved = oracle.crossover(raised(graph, node, step), outputs) if graph.pred[node] else error
        expected = float((moved - error) / step)
        assert derivative == pytest.approx(expected, rel=1e-9, abs=1e-14 * float(error) + 1e-50)


def test_derivatives_of_a_small_error_keep_their_digits():
    graph = random_layers(11, depth=5, crossover=1e-20)
    model = model_of(graph)
    found = dict(zip(model.names, elimination.plan(Job(model)).derivatives().sum(1), strict=True))
    error = error_of(graph)
    assert error < 1e-50
    for node in [name for name in model.names if name not in ("source", "vote")][::9]:
        moved = graph.copy()
        moved.nodes[node]["crossover"] = 1e-3  # The error is linear in each flip probability.
        slope = (error_of(moved) - error) / 1e-3
        assert found[node] == pytest.approx(slope, rel=1e-9, abs=1e-12 * error)


def dense_layers_error(graph, width, depth):
    """The distribution of a whole layer, one layer after another, with a source of 0."""
    bits = np.arange(2**width)[:, None] >> np.arange(width) & 1
    weights = np.eye(2**width)[0]
    for layer in range(depth):
        matrix = np.ones((2**width, 1))
        for i in range(width):
            votes = bits[:, [u[1] for u in graph.pred[layer, i] if layer]].sum(1, keepdims=True)
            flip = graph.nodes[layer, i]["crossover"]
            zero, one = np.where(votes > 1, flip, 1 - flip), np.where(votes > 1, 1 - flip, flip)
            matrix = np.hstack([matrix * zero, matrix * one])
        weights = weights @ matrix
    return weights[2 * bits.sum(1) > width].sum()


@pytest.mark.parametrize("crossover", [0.05, 1e-12])
def test_random_layers_agree_with_a_dense_chain(crossover):
    graph = random_layers(9, crossover=crossover)
    assert error_of(graph) == pytest.approx(dense_layers_error(graph, 9, 10), rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("circuit", "places", "truth"),
    [
        ("c17", [0], 0.124334375),
        ("c17", [1], 0.13420625),
        ("c17", [0, 1], 0.216078726563),
        ("c432", [0], 0.13421328145),
        ("c432", [1], 0.26191035675),
        ("c432", [2], 0.37336415518),
        ("c880", [], 0.36154719582),
    ],
)
def test_published_circuits(shared, circuit, places, truth):
    graph = networks.read(shared / "data" / "circuits" / f"{circuit}.bench", crossover=0.05)
    outputs = graph.graph["outputs"]
    largest = max(outputs, key=lambda output: len(nx.ancestors(graph, output)))
    asked = [outputs[place] for place in places] or [largest]
    assert error_of(graph, *asked) == pytest.approx(truth, rel=1e-10, abs=0)


def test_errors_beyond_the_range_of_a_float():
    """With rare flips the error is a count of the smallest failing sets times a power."""
    graph = random_layers(13, depth=6)
    near, far = (log_error(eliminate(model_of(with_channel(graph, rare(x))))) for x in (-50, -5e3))
    power = round((near - far) / 4950)
    assert power > 1
    assert far == pytest.approx(near - 4950 * power, rel=1e-13, abs=0)


def test_a_channel_that_nearly_always_inverts():
    graph = nx.DiGraph([("source", "vote")])
    graph.nodes["vote"]["channel"] = BinaryChannel.from_log_matrix([[-70, 0], [0, -9000]])
    assert eliminate(model_of(graph)).diagonal() + math.log(2) == pytest.approx([-70, -9000])


def test_an_impossible_error_is_exactly_zero():
    graph = with_channel(random_layers(7), BinaryChannel(0, 1e-30))
    joint = eliminate(model_of(graph))
    assert joint[0, 1] == -math.inf < joint[1, 0]


@pytest.mark.parametrize(("count", "flip"), [(101, 0.3), (1001, 0.4), (601, 0.01)])
def test_a_wide_vote_is_counted(count, flip):
    graph = nx.DiGraph([("source", "shared"), ("shared", "layer"), ("layer", "vote")])
    graph.nodes["shared"]["channel"] = rare(-2000)
    graph.nodes["layer"].update(count=count, crossover=flip)
    plan = elimination.plan(Job(model_of(graph)))
    assert Budget().covers(plan.operations, plan.memory)
    tail = mpmath.betainc(count // 2 + 1, count // 2 + 1, 0, flip, regularized=True)
    assert log_error(plan.run()) == pytest.approx(float(mpmath.log(tail)), rel=1e-12, abs=0)


def test_a_wide_vote_with_real_weights():
    rng = np.random.default_rng(0)
    weights, flips = rng.uniform(0.1, 1, 18), rng.uniform(0.05, 0.4, 18)
    graph, margins, chances = nx.DiGraph(), np.zeros(1), np.ones(1)
    for i, (weight, flip) in enumerate(zip(weights, flips, strict=True)):
        graph.add_edge("source", i, crossover=flip)
        graph.add_edge(i, "vote", weight=weight)
        margins = np.add.outer(margins, [-weight, weight]).ravel()
        chances = np.outer(chances, [1 - flip, flip]).ravel()
    assert error_of(graph) == pytest.approx(chances[margins > 0].sum(), rel=1e-11, abs=0)


def test_a_large_truth_table_with_silent_inputs():
    graph = nx.DiGraph()
    graph.add_node("vote", rule="".join(str(i * i % 7 % 2) for i in range(32)))
    for i in range(5):
        graph.add_node(i, crossover=0.1, failure=0.2 * (i % 2))
        graph.add_edges_from([("source", i), (i, "vote", {"position": i})])
    assert_joint(eliminate(model_of(graph)), oracle.joint(graph, ["vote"]))


def test_a_long_thin_network_needs_no_recursion():
    plan = elimination.plan(Job(model_of(random_layers(3, depth=2000, crossover=1e-3))))
    stage = 3e-6 - 2e-9
    truth = -math.expm1(2000 * math.log1p(-2 * stage)) / 2
    assert math.exp(log_error(plan.run())) == pytest.approx(truth, rel=1e-11, abs=0)


def test_the_output_may_be_the_source():
    graph = nx.DiGraph([("source", "vote")])
    graph.nodes["source"]["prior"] = 0.25
    plan = elimination.plan(Job(model_of(graph, "source")))
    assert_joint(plan.run(), [[0.75, 0], [0, 0.25]])
    assert plan.derivatives().tolist() == [[0, 0]]


def test_real_values_are_read_by_their_hard_decisions():
    graph, channel = random_layers(5, depth=3), GaussianChannel(0, 1, 1, 3)
    expected = eliminate(model_of(with_channel(graph, channel.hard())))
    assert_joint(eliminate(model_of(with_channel(graph, channel))), np.exp(expected))


def test_references_are_used_in_place_of_the_noiseless_output():
    model = replace(model_of(random_layers(3, depth=1, crossover=0.1)), references=((1, 0),))
    assert_joint(eliminate(model), [[0.014, 0.486], [0.486, 0.014]])


def test_a_rare_noiseless_tie_is_refused_by_name():
    graph = nx.DiGraph([*((i, "all") for i in range(40)), ("all", "vote"), (0, "vote")])
    graph.nodes["all"].update(rule="and", crossover=0.1)
    graph.nodes["vote"]["threshold"] = 2
    with pytest.raises(NetworkError, match="'vote' ties even without noise"):
        eliminate(model_of(graph))


def test_a_tie_that_cannot_happen_is_allowed():
    graph = nx.DiGraph([("a", "x"), ("b", "x"), ("x", "y"), ("x", "vote"), ("y", "vote")])
    graph.nodes["x"]["rule"] = "xor"
    graph.nodes["y"]["crossover"] = 0.2
    assert error_of(graph) == pytest.approx(0.1)


def test_real_values_are_declined():
    graph = nx.DiGraph([("source", "a"), ("a", "vote")])
    graph.nodes["vote"]["rule"] = "soft"
    model = model_for(graph, None)
    reader = model.neurons[2]._replace(evidence=(Evidence(GaussianChannel.antipodal(1)),))
    assert elimination.plan(Job(replace(model, neurons=[*model.neurons[:2], reader]))) is None


@pytest.mark.parametrize("graph", [networks.layered([10**9], crossover=0.1), random_layers(101)])
def test_a_hopeless_network_gets_a_forecast_for_little_work(graph):
    plan = elimination.plan(Job(model_of(graph, list(nx.topological_sort(graph))[-1])))
    assert plan.operations > 1e13
    assert plan.planning < 3e8


def test_a_plan_without_an_order_cannot_run():
    with pytest.raises(BudgetError, match="too large"):
        eliminate(model_for(networks.layered([10**9], crossover=0.1), None))


def test_forecasts_are_repeatable_and_cover_the_memory_used():
    model = model_of(random_layers(17, depth=5))
    plan, again = (elimination.plan(Job(model)) for _ in range(2))
    assert (plan.operations, plan.planning) == (again.operations, again.planning)
    for work, forecast in ((plan.run, plan.memory), (plan.derivatives, plan.derivative_memory)):
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert forecast / 5 < peak <= forecast


def test_progress_rises_to_one():
    seen = []
    elimination.plan(Job(model_of(random_layers(7)))).run(seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)


@pytest.mark.parametrize(("depth", "capacity"), [(400, 2.192196383e-36), (1000, 1.204991312e-89)])
def test_a_deep_knot_keeps_the_digits_of_its_capacity(depth, capacity):
    graph, before = nx.DiGraph(), ["s"]
    for i in range(depth):
        for j in range(3):
            graph.add_node((i, j), crossover=0.1)
            for k, u in enumerate(before):
                graph.add_edge(u, (i, j), crossover=0.02 * (1 + (i * 7 + j * 3 + k) % 5))
        before = [(i, j) for j in range(3)]
    graph.add_edges_from((u, "out") for u in before)
    assert networks.reduce(graph, exact=True).capacity == pytest.approx(capacity, rel=1e-8, abs=0)
