import json
import math
from concurrent.futures import ProcessPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.stats import binom, norm

import networks
from networks import Budget, NetworkError, layered, plots, reduce, sweep, tolerance
from networks.analysis import sweeps
from tests.engines.tangles import questions
from tests.graphs import close, full_layers, network, panel, tangle, tree

EDGES = np.array([0, 1e-200, 1e-9, 0.03, 0.2, 0.5 - 1e-9, 0.5, 0.8, 1])
FIELDS = "log_crossover", "risk", "capacity", "information"


def named(**options):
    options |= {"wire_crossover": "delta", "parameters": {"eps": 0.2, "delta": 0.01}}
    return layered([5, 3], crossover="eps", **options)


def spelled(graph, values):
    """The graph with numbers in place of its parameters, without the product's help."""
    graph = graph.copy()
    values = graph.graph.pop("parameters") | values
    for *_, data in (*graph.nodes(data=True), *graph.edges(data=True)):
        data.update({name: values[v] for name, v in data.items() if str(v) in values})
    return graph


def assert_equals_a_loop(graph, output=None, **values):
    swept = sweep(graph, output, **values)
    for at in np.ndindex(swept.crossover.shape):
        point = {name: float(array[at]) for name, array in swept.values.items()}
        one = reduce(spelled(graph, point), output)
        assert swept.certainty[at] == one.certainty
        for name in FIELDS:
            expected = pytest.approx(getattr(one, name), rel=1e-9, abs=1e-15 * (name != "risk"))
            assert getattr(swept, name)[at] == expected, (name, point)


@given(questions())
@settings(max_examples=30)
def test_a_sweep_equals_a_loop(question):
    graph, (output, *_), _ = question
    graph.graph.update(parameters={"a": 0.1, "b": 0.1}, costs=[1, 3])
    rows = [data for *_, data in (*graph.nodes(data=True), *graph.edges(data=True))]
    places = [(data, name) for data in rows for name in ("crossover", "p01", "p10") if name in data]
    for (data, name), parameter in zip(places, "ab.a.aba", strict=False):
        data[name] = data[name] if parameter == "." else parameter
    if len(places) > 1:
        assert_equals_a_loop(graph, output, a=EDGES[:-1], b=EDGES[[3, 1, 4, 0, 8, 7, 2, 3]])


def relabelled(graph):
    graph.graph["parameters"] = {"eps": 0.1, "delta": 0.1}
    for name, view in (("eps", graph.nodes), ("delta", graph.edges)):
        for *_, data in view(data=True):
            data.update({"crossover": name} if "crossover" in data else {})
    return graph


def wide_vote_of_a_tangle():
    graph = tangle(5, 2)
    nx.set_edge_attributes(graph, 0.1, "crossover")
    graph.add_node("many", count=51, crossover=0.1, failure=0.1)
    graph.add_edges_from([((0, 1), "many"), ("many", "out")], crossover=0.1)
    return graph


@pytest.mark.parametrize(
    "graph",
    [
        named(failure=0.1),
        named(prior=0.2, threshold=0.5),
        full_layers(3, 3),
        wide_vote_of_a_tangle(),
    ],
)
def test_the_engines_carry_a_grid_as_an_array(graph, monkeypatch):
    values = {"eps": [[1e-9], [0.3]], "delta": [1e-12, 0.1, 0.7]}
    monkeypatch.setattr(sweeps, "reduce", None)
    assert_equals_a_loop(relabelled(graph), **values)


@pytest.mark.parametrize(
    "graph", [tree(3), tangle(5, 4), layered([41] * 3, 0.1, wire_crossover=1e-30)]
)
def test_each_point_keeps_its_digits(graph):
    swept = sweep(graph, crossover=EDGES)
    loop = [reduce(spelled(relabelled(graph.copy()), {"eps": p, "delta": 1e-30})) for p in EDGES]
    assert swept.log_crossover == pytest.approx([r.log_crossover for r in loop], rel=1e-10)
    assert swept.log_capacity[:5] == pytest.approx([r.log_capacity for r in loop[:5]], rel=1e-9)


def test_a_deep_chain_keeps_its_capacity():
    graph = relabelled(layered([3] * 300, 0.1, wire_crossover=0.1))
    swept = sweep(graph, eps=[0.1, 0.2, 0.3, 0.45])
    assert swept.log_capacity[3] == close(reduce(spelled(graph, {"eps": 0.45})).log_capacity)


def test_any_numeric_attribute_may_be_a_parameter():
    defaults = {"v": 1.0, "f": 0.1, "eps": 0.1, "q": 0.3}
    graph = panel([{"variance": "v", "failure": "f"}, {"crossover": "eps", "count": 2}])
    graph.graph["parameters"], graph.nodes["in"]["prior"] = defaults, "q"
    assert_equals_a_loop(graph, v=[[0.5], [2]], f=0.2, q=[[0.1], [0.5]], eps=EDGES[2:6])
    graph.nodes["out"]["rule"] = "likelihood"
    assert_equals_a_loop(graph, eps=EDGES[2:6])


def test_sampled_points_are_labelled_and_the_same_on_an_executor():
    graph, options = tangle(9, 4), {"crossover": [0.2, 0.3], "budget": Budget(2e6, 1e4)}
    alone = sweep(graph, **options)
    with ProcessPoolExecutor(1) as pool:
        assert sweep(graph, executor=pool, **options).records == alone.records
    truth, (low, high) = sweep(graph, crossover=[0.2, 0.3]).crossover, alone.interval
    assert "exact" not in alone.certainty
    assert ((low < truth) & (truth < high)).all()


def test_a_measured_network_is_swept_on_its_rows():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 500)
    graph = networks.measured(truth[:, None] ^ (rng.random((500, 3)) < 0.2), truth)
    graph.graph["parameters"], graph.nodes["output"]["crossover"] = {"eps": 0.1}, "eps"
    assert_equals_a_loop(graph, eps=[0, 0.1, 0.2, 0.3])


def test_a_sweep_of_the_threshold_is_an_roc_curve():
    cuts = np.arange(-6, 7, 2)
    counted = plots.plot_roc(sweep(layered([5], 0.2), threshold=cuts)).lines[-1].get_xydata()
    assert counted == pytest.approx(binom.sf((cuts[:, None] + 5) // 2, 5, [0.2, 0.8]))
    soft = sweep(layered([4], variance=4, rule=["majority"]), threshold=[0.5]).channel
    assert soft.p01 == close(binom.sf(2, 4, norm.sf(0.5)))
    graph = panel([{"variance": 4, "count": 4}], rule="likelihood")
    assert sweep(graph, threshold=cuts).channel.p01 == pytest.approx(norm.sf(1 + cuts / 2))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "give the values"),
        ({"esp": [0.1]}, "did you mean 'eps'"),
        ({"eps": [0.1, 1.5]}, "eps.1. must lie in"),
        ({"eps": [math.nan]}, "must be finite"),
        ({"eps": []}, "got 0"),
        ({"eps": [0.1, 0.2], "delta": [0.1] * 3}, "broadcast"),
        ({"eps": np.zeros((2000, 1)), "delta": np.zeros(2000)}, "1,000,000 points"),
        ({"threshold": [0, 3]}, "at threshold = 3: node 'output' ties"),
    ],
)
def test_bad_values_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        sweep(named(), **values)


def test_a_name_must_be_declared_and_a_count_is_never_one():
    with pytest.raises(TypeError, match="must be a number, got 'esp'"):
        layered([3], "esp", parameters={"eps": 0.1})
    with pytest.raises(TypeError, match="count must be a number"):
        layered(["n"], 0.1, parameters={"n": 3})
    with pytest.raises(NetworkError, match="no neuron has a crossover"):
        sweep(layered([3], variance=1), crossover=[0.1])


@pytest.mark.parametrize("suffix", ["json", "graphml", "dot"])
def test_parameters_are_saved(suffix, tmp_path):
    networks.write(named(), tmp_path / f"net.{suffix}")
    assert nx.utils.graphs_equal(networks.read(tmp_path / f"net.{suffix}"), named())


def test_sizing_reads_parameters_and_keeps_them():
    graph = layered([1, 1, 1], "eps", cost="c", parameters={"eps": 0.1, "c": 2})
    for size in (networks.grow, networks.best_widths):
        found, plain = size(graph, budget=12), size(spelled(graph, {}), budget=12)
        assert found.crossover == close(plain.crossover)
        assert found.graph.nodes["layer1"]["crossover"] == "eps"


def test_the_command_sweeps_a_file_that_was_typed(chancalc, tmp_path):
    (tmp_path / "net.dot").write_text(
        'digraph { parameters="eps=0.1, f=0"; s -> a -> v; a [count=3, crossover=eps, failure=f] }'
    )
    vary = "sweep", "net.dot", "--vary", "eps=0.001:0.1:3:log"
    assert "eps = 0.1: crossover 0.028 (exact)" in chancalc(*vary, "--plot", "curve.svg").out
    run = chancalc(*vary, "--vary", "f=0,1", "--csv", "a.csv", "--plot", "map.png", "--json")
    assert pd.read_csv("a.csv")["crossover"][-2:].tolist() == pytest.approx([0.028, 0.5])
    assert len(json.loads(run.out)["records"]) == 6
    assert {"curve.svg", "map.png"} <= {path.name for path in tmp_path.iterdir()}
    assert "--vary takes" in chancalc("sweep", "net.dot", "--vary", "eps=0:1").err


def test_tolerance_gives_the_reference_value():
    found = tolerance(layered([5, 3], 0.2), target=1e-6)
    assert float(found) == close(5.76907157884e-4)
    assert found.reduction.crossover <= 1e-6 * (1 + 1e-14)


def test_tolerance_takes_other_noise_and_says_when_none_will_do():
    gaussian = layered([1], variance="v", parameters={"v": 1})
    assert float(tolerance(gaussian, target=norm.sf(4), parameter="v")) == close(1 / 16)
    assert float(tolerance(layered([3], 0.1), target=0.6)) == close(0.5)
    with pytest.raises(NetworkError, match="no value of eps"):
        tolerance(named(), target=1e-12, parameter="eps")
    with pytest.raises(NetworkError, match="not one kind of noise"):
        tolerance(named(), target=0.1, parameter="threshold")


def test_a_sampled_tolerance_errs_on_the_safe_side():
    graph = tangle(9, 4)
    rough = tolerance(graph, target=0.1, budget=Budget(2e6, 1e4))
    assert rough.certainty != "exact"
    assert 0.9 < rough / tolerance(graph, target=0.1) <= 1


def test_the_published_thresholds():
    vote = network("s a, a v", a={"count": 3, "p01": 0.4999, "p10": 0.4999}, v=0.1)
    assert float(tolerance(vote, target=0.4999)) == close(1 / 6, 1e-7)
    x, gate = 0.605, {"rule": "nand", "crossover": 0.1}
    leaf = {"count": 2, "p01": x, "p10": 0}
    edges = "s a, s b, a c, b d, c e, d e"
    gates = network(edges, s={"prior": 0}, a=leaf, b=leaf, c=gate, d=gate, e=gate)
    assert float(tolerance(gates, target=x)) == close((3 - 7**0.5) / 4, 1e-4)


def test_analog_neurons_are_swept():
    graph = layered([3, 1], ["eps", None], rule=["majority", "linear"], parameters={"eps": 0.1})
    graph.nodes["layer2"]["variance"] = 1.0
    assert_equals_a_loop(graph, eps=EDGES[2:7])


def test_perfect_voters_stay_perfect():
    found = networks.design(0.2, target=0.01, fan_in=5)
    assert sweep(found.graph, crossover=[0.2]).crossover[0] == close(found.crossover)
    assert float(tolerance(found.graph, target=found.crossover)) == close(0.2, 1e-9)
    assert sweep(layered([3], crossover=0), crossover=[0.1]).crossover[0] == close(0.028)


def test_a_sweep_prints_the_risk_if_errors_have_costs():
    assert "risk" not in str(sweep(layered([3], 0.1), crossover=[0.1]))
    assert "risk 0.056" in str(sweep(layered([3], 0.1, costs=[1, 3]), crossover=[0.1]))
