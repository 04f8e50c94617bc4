"""A plain evaluator for networks of threshold neurons."""

import networkx as nx


def outputs(graph, bits):
    """The noiseless outputs when source xk holds `bits[k]`. A tie fails the test."""
    values = {f"x{index}": 2 * int(bit) - 1 for index, bit in enumerate(bits)}
    for node in nx.topological_sort(graph):
        if graph.pred[node]:
            total = sum(values[u] * data["weight"] for u, data in graph.pred[node].items())
            assert total != graph.nodes[node]["threshold"]
            values[node] = 1 if total > graph.nodes[node]["threshold"] else -1
    return [int(values[node] > 0) for node in graph.graph["outputs"]]


def words(inputs):
    return [[index >> bit & 1 for bit in range(inputs)] for index in range(2**inputs)]


def table_of(graph, inputs):
    return "".join(str(outputs(graph, bits)[0]) for bits in words(inputs))
