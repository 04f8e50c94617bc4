import copy
import math

import networkx as nx
import numpy as np
import pytest

from channels import BSC, GaussianChannel
from networks import NetworkError, grow, layered, reduce, reduce_outputs, sensitivity
from tests.graphs import close, network, panel


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"crossover": 1.5}, r"crossover must lie in \[0, 1\], got 1.5"),
        ({"crossover": math.nan}, "got nan"),
        ({"crossover": 10**400}, "must lie in"),
        ({"crosover": 0.1}, "did you mean 'crossover'"),
        ({"Crossover": "0.1"}, "did you mean 'crossover'"),
        ({"eps": 0.1}, "did you mean 'crossover'"),
        ({"p": 0.1}, "did you mean 'crossover'"),
        ({"sigma": 2}, "did you mean 'variance'"),
        ({"rule": "majorty"}, "did you mean 'majority'"),
        ({"rule": 6}, "truth table"),
        ({"rule": "0110"}, "2\\^1 entries, got 4"),
        ({"crossover": 0.1, "variance": 1}, "two channels"),
        ({"p01": 0.1}, "needs p10"),
        ({"mean0": 0, "mean1": 1}, "needs var0, var1"),
        ({"variance": 0}, "variance must be positive"),
        ({"count": 2.5}, "count must be a whole number"),
        ({"count": 10**13}, "count must be a whole number"),
        ({"correlation": 0.2, "crossover": 0.1}, "needs count and crossover"),
        ({"weight": 2}, "belongs on an edge"),
        ({"prior": 0.3}, "belongs on a source"),
        ({"rule": "and", "threshold": 1}, "takes no threshold"),
        ({"channel": BSC([0.1, 0.2])}, "one channel"),
        ({"count": 9, "spectrum": [5, 1, 1, 1]}, "only 4 eigenvalues"),
    ],
)
def test_a_bad_attribute_is_refused_by_node_and_value(attributes, message):
    with pytest.raises(NetworkError, match=f"node 'x': .*{message}"):
        reduce(network("in x, x out", x=attributes, out=0.1))


@pytest.mark.parametrize("attributes", [{"crossover": "0.1"}, {"count": True}, {"channel": 0.1}])
def test_a_wrong_type_is_a_type_error(attributes):
    with pytest.raises(TypeError, match="node 'x'"):
        reduce(network("in x, x out", x=attributes))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (network("in a, a b, b c, c a, c out"), "cycle: 'a' -> 'b' -> 'c' -> 'a'"),
        (network("a a"), "cycle: 'a' -> 'a'"),
        (nx.Graph([(1, 2)]), "undirected"),
        (nx.DiGraph(), "empty"),
        (nx.DiGraph([(1, 2)], crossover=0.1), "set on the graph"),
        (network("a out", a=0.1), "node 'a'.*common source"),
        (network("a out", a={"threshold": 5}), "node 'a': threshold = 5.0 has no inputs"),
        (network("a out", a={"rule": "and"}), "node 'a': rule 'and' has no inputs"),
        (network("in a, in b"), r"several outputs \('a', 'b'\)"),
        (network("in out", out={"count": 3}), "output cannot have count"),
        (network("in out", out={"badness": 0.1}), "'badness'.*no channel anywhere"),
        (network("a out, b out"), "'out' ties even without noise"),
        (network("a out, b out", out={"rule": "soft"}), "no single node"),
        (network("a out, b out", out={"rule": "not"}), "one input, got 2"),
        (network("a out, b out", out={"rule": "0110"}), "own position"),
        (nx.DiGraph([(1, 2, {"crossover": -1})]), "edge 1 -> 2: crossover"),
        (nx.DiGraph([(1, 2, {"count": 3})]), "edge 1 -> 2: count = 3 belongs on a node"),
    ],
)
def test_a_bad_network_is_refused_by_its_cause(graph, message):
    with pytest.raises(NetworkError, match=message):
        reduce(graph)


def test_a_wrong_type_is_refused_after_an_equal_number():
    with pytest.raises(TypeError, match="edge 2 -> 3: crossover must be a number, got True"):
        reduce(nx.DiGraph([(1, 2, {"crossover": 1}), (2, 3, {"crossover": True})]))


@pytest.mark.parametrize("function", [reduce, reduce_outputs, sensitivity])
def test_a_budget_must_be_a_budget(function):
    with pytest.raises(TypeError, match="budget must be a Budget"):
        function(layered([3], 0.1), budget=1e6)


def test_an_unknown_output_gets_a_suggestion():
    with pytest.raises(NetworkError, match="did you mean 'output'"):
        reduce(layered([3], 0.1), "outptu")


def test_layered_checks_its_lists():
    with pytest.raises(NetworkError, match="crossover has 3 values for 2 layers"):
        layered([3, 3], [0.1, 0.1, 0.1])
    with pytest.raises(NetworkError, match="node 'layer2': count"):
        layered([3, 0], 0.1)


def test_foreign_attributes_are_kept_and_the_callers_graph_is_untouched():
    decoration = {"label": "x", "color": "red", "height": 2, "country": "NZ", "position": (1, 2)}
    graph = panel([{"crossover": np.float32(0.25), "pos": [0, 1], **decoration}] * 3)
    graph.edges[0, "out"]["points"] = [1, 2]
    before = copy.deepcopy(graph)
    assert reduce(graph).crossover == close(0.15625)
    sensitivity(graph)
    assert grow(graph, budget=4).graph.nodes[0]["color"] == "red"
    assert nx.utils.graphs_equal(graph, before)


def test_every_way_to_give_a_gaussian_agrees():
    forms = [
        {"variance": 4},
        {"mean0": -1, "mean1": 1, "var0": 4, "var1": 4},
        {"channel": GaussianChannel(3, 7, 16, 16)},
    ]
    for form in forms:
        assert reduce(network("in x", x=form)).crossover == close(math.erfc(0.5 / 2**0.5) / 2)
