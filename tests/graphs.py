"""Networks that several tests and benchmarks use."""

import random
from itertools import pairwise

import networkx as nx
import pytest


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


def tangle(width, depth, crossover=0.05, seed=0):
    """Layers in which each neuron votes on three of the layer before."""
    chooser, graph = random.Random(seed), nx.DiGraph()
    for level in range(depth):
        for i in range(width):
            graph.add_node((level, i), crossover=crossover)
            senders = [(level - 1, j) for j in chooser.sample(range(width), 3)] if level else ["in"]
            graph.add_edges_from((sender, (level, i)) for sender in senders)
    graph.add_edges_from(((depth - 1, i), "out") for i in range(width))
    return graph.subgraph(nx.ancestors(graph, "out") | {"out"}).copy()
