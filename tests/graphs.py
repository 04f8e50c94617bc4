"""Networks that several tests and benchmarks use."""

import random
from itertools import pairwise

import networkx as nx
import pytest

from tests.engines.tangles import random_layers


def close(value, tolerance=1e-11):
    return pytest.approx(float(value), rel=tolerance, abs=0)


def network(edges, **nodes):
    """Edges as text, "a b, b c", and each node's attributes or crossover."""
    graph = nx.DiGraph(pair.split() for pair in edges.split(","))
    for node, data in nodes.items():
        graph.nodes[node].update(data if isinstance(data, dict) else {"crossover": data})
    return graph


def panel(neurons, **vote):
    """A source, the neurons (attributes or crossovers), and their vote, "out"."""
    graph = nx.DiGraph()
    graph.add_node("out", **vote)
    for node, data in enumerate(neurons):
        graph.add_node(node, **(data if isinstance(data, dict) else {"crossover": data}))
        graph.add_edges_from([("in", node), (node, "out")])
    return graph


def tree(depth, leaf=lambda: 0.2, voter=lambda: 0.01):
    """Votes of three, `depth` deep. The output is node 0."""
    graph = nx.DiGraph(nx.balanced_tree(3, depth, nx.DiGraph).reverse())
    for node in list(graph):
        graph.nodes[node]["crossover"] = voter() if graph.in_degree(node) else leaf()
        if not graph.in_degree(node):
            graph.add_edge("in", node)
    return graph


def full_layers(width, depth, crossover=0.02, wire=0.2):
    """Spelled-out layers with noise on every wire but those into the output."""
    layers = [["in"], *([(d, i) for i in range(width)] for d in range(depth))]
    graph = nx.DiGraph()
    for before, after in pairwise(layers):
        graph.add_nodes_from(after, crossover=crossover)
        graph.add_edges_from(((u, v) for u in before for v in after), crossover=wire)
    graph.add_edges_from((node, "out") for node in layers[-1])
    return graph


def tangle(width, depth, crossover=0.05):
    """The part of `random_layers` that its last vote depends on, from "in" to "out"."""
    graph = random_layers(width, depth, crossover)
    graph = nx.relabel_nodes(graph, {"source": "in", "vote": "out"})
    return graph.subgraph(nx.ancestors(graph, "out") | {"out"}).copy()


def perceptron(width, depth, sources, crossover=0.05):
    """Full layers of threshold neurons with normal weights, and one such output."""
    normal, graph = random.Random(0).gauss, nx.DiGraph()
    layers = [[(d, i) for i in range(width if d < depth else 1)] for d in range(depth + 1)]
    for before, after in pairwise([[f"s{i}" for i in range(sources)], *layers]):
        for node in after:
            graph.add_node(node, crossover=crossover, threshold=normal(0, 0.1))
            graph.add_edges_from((u, node, {"weight": normal(0, 1)}) for u in before)
    return graph
