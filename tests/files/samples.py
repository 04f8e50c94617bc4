"""Networks that are hard to save, and a comparison that tells 1 from "1" and from 1.0."""

from fractions import Fraction

import networkx as nx
import numpy as np

from channels import BSC, BinaryChannel, DiscreteChannel, GaussianChannel

SUFFIXES = [".json", ".graphml", ".dot"]
NAMES = [1, "1", (0, 1), ((0, "a"), 2.5), "a:b", "<in>", "x\\", "a&amp;b", 'say "hi"', "", " a"]
NAMES += ["node", "%3", "two\nlines\r", "ε→", frozenset({3})]


def version_1():
    """The graph in `saved/version1.*`. It has every form of value that version 1 can hold."""
    graph = nx.MultiDiGraph(name="every form", outputs=[(0, 1), "table"], format_version="mine")
    graph.add_node("source", prior=0.25)
    for index, name in enumerate(NAMES):
        graph.add_node(name, crossover=(index + 1) / 64)
        graph.add_edge("source", name)
        graph.add_edge(name, "vote", weight=index + 1)
    graph.add_edge(1, "vote", key="spare", crossover=1e-30)
    channels = [
        BSC(0.125),
        BinaryChannel(0.25, 0.5),
        GaussianChannel(-1.0, 2.0, 1.0, 4.0),
        DiscreteChannel([[0.75, 0, 0.25], [0, 0.75, 0.25]]),
        BinaryChannel.from_logs([0.0, -5000.0, -np.inf, 0.0, 0.0, 1.0]),
    ]
    for index, channel in enumerate(channels):
        graph.add_node(f"object{index}", channel=channel)
        graph.add_edges_from([("source", f"object{index}"), (f"object{index}", "vote")])
    graph.add_node("layer", count=3, spectrum=[9.5, 4, 1.0], variance=2.0, cost=Fraction(1, 3))
    graph.add_edges_from([("source", "layer"), ("layer", "vote")])
    graph.add_node("table", rule="0010")
    graph.add_edge("vote", "table", position=1)
    graph.add_edge("1", "table", position=0)
    graph.edges["source", 1, 0].update({"source": "mine", "key": 7, 3: None})
    graph.nodes["vote"].update(
        id="mine",
        chancalc="mine",
        label='a "b" \\n <c> &amp;',
        path="C:\\",
        digits="007",
        size=7,
        shown=True,
        pos=(0.5, float("inf")),
        tags={"a"},
        notes={"$tuple": [1], 2: {"deep": [None]}},
        matrix=np.array([[1, 2]], dtype=np.int8),
    )
    return graph


def _typed(value):
    if isinstance(value, np.ndarray):
        return "array", value.dtype.kind, value.shape, _typed(value.tolist())
    if isinstance(value, dict):
        return {_typed(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), tuple(map(_typed, value))
    return type(value), (repr(value) if isinstance(value, float) else value)


def contents(graph):
    """Everything that a round trip must keep."""
    keys = {"keys": True} if graph.is_multigraph() else {}
    return (
        type(graph),
        _typed(graph.graph),
        _typed(list(graph.nodes(data=True))),
        {_typed(edge[:-1]): _typed(edge[-1]) for edge in graph.edges(data=True, **keys)},
    )
