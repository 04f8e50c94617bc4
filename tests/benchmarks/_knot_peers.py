"""The same knots, as each peer takes them."""

from functools import cache, partial, reduce
from itertools import product

import cotengra
import networkx as nx
import numpy as np
import opt_einsum
import pyagrum

from tests.oracle import GATES


def _table(function, sizes, size=2, crossover=0.0):
    table = np.full((*sizes, size), crossover)
    for values in product(*map(range, sizes)):
        table[(*values, int(function(values)))] = 1 - crossover
    return table


@cache
def _noisy_vote(fan_in, wire, crossover):
    """A vote whose wires flip, from the chance of a majority of ones after each count of them."""
    chances = []
    for ones in range(fan_in + 1):
        arrived = reduce(
            np.convolve,
            [[wire, 1 - wire]] * ones + [[1 - wire, wire]] * (fan_in - ones),
            np.ones(1),
        )
        chances.append(crossover + (1 - 2 * crossover) * arrived[fan_in // 2 + 1 :].sum())
    one = np.array(chances)[np.bitwise_count(np.arange(2**fan_in))].reshape((2,) * fan_in)
    return np.stack([1 - one, one], -1)


def _layer_tables(graph, output):
    """The source is fixed at 0, by symmetry, and the last vote is a running count that stops."""
    for node in nx.topological_sort(graph.subgraph(nx.ancestors(graph, output) - {"source"})):
        senders = [u for u in graph.predecessors(node) if u != "source"]
        noise = graph.nodes[node]["crossover"]
        wire = next(iter(graph.pred[node].values())).get("crossover", 0.0)
        table = _noisy_vote(graph.in_degree(node), wire, noise)
        yield node, senders, table if senders else table[0]
    count, *rest = graph.predecessors(output)
    most, size = len(rest) // 2 + 1, 2
    for i, sender in enumerate(rest):
        grown = min(size, most) + 1
        yield ("count", i), [count, sender], _table(lambda x: min(sum(x), most), [size, 2], grown)
        count, size = ("count", i), grown
    yield "wrong", [count], _table(lambda x: x[0] == most, [size])


def _circuit_tables(graph, output):
    """The circuit beside its noiseless twin, with gates of over three inputs as chains."""
    cone = graph.subgraph(nx.ancestors(graph, output) | {output})

    def name(node, twin):
        return (node, twin and cone.in_degree(node) > 0)

    for node in nx.topological_sort(cone):
        if not cone.in_degree(node):
            yield name(node, False), [], np.array([0.5, 0.5])
            continue
        rule = cone.nodes[node].get("rule", "majority").replace("majority", "and")
        for twin, noise in ((False, cone.nodes[node]["crossover"]), (True, 0.0)):
            senders = [name(u, twin) for u in cone.predecessors(node)]
            while len(senders) > 3:
                link = (node, twin, len(senders))
                yield link, senders[:2], _table(GATES[rule.removeprefix("n")], [2, 2])
                senders = [link, *senders[2:]]
            yield name(node, twin), senders, _table(GATES[rule], [2] * len(senders), 2, noise)
    yield "wrong", [name(output, False), name(output, True)], _table(GATES["xor"], [2, 2])


def _tables(graph, output):
    return list((_layer_tables if output == "vote" else _circuit_tables)(graph, output))


def _indexed(graph, output):
    tables = _tables(graph, output)
    number = {node: i for i, (node, _, _) in enumerate(tables)}
    scopes = [[number[u] for u in (*parents, node)] for node, parents, _ in tables]
    return [table for *_, table in tables], scopes, [number["wrong"]]


def with_opt_einsum(optimize, graph, output):
    arrays, scopes, kept = _indexed(graph, output)
    operands = [part for pair in zip(arrays, scopes, strict=True) for part in pair]
    return opt_einsum.contract(*operands, kept, optimize=optimize)[1]


def with_cotengra(optimize, graph, output):
    if optimize == "auto":  # Its default plans in other processes, whose time would go uncounted.
        optimize = cotengra.AutoOptimizer(parallel=False)
    if optimize == "search":
        optimize = cotengra.RandomGreedyOptimizer(max_repeats=32, parallel=False, seed=0)
        arrays, scopes, kept = _indexed(graph, output)
        shapes = [array.shape for array in arrays]
        tree = cotengra.array_contract_tree(scopes, kept, shapes=shapes, optimize=optimize)
        return tree.subtree_reconfigure(minimize="combo", subtree_size=6).contract(arrays)[1]
    return cotengra.array_contract(*_indexed(graph, output), optimize=optimize)[1]


def with_pyagrum(graph, output):
    pyagrum.setNumberOfThreads(1)
    net, number = pyagrum.BayesNet(), {}
    for node, parents, table in _tables(graph, output):
        number[node] = net.add(str(len(number)), table.shape[-1])
        for parent in reversed(parents):
            net.addArc(number[parent], number[node])
        net.cpt(number[node]).fillWith(table.ravel().tolist())
    inference = pyagrum.LazyPropagation(net)
    inference.setTargets({number["wrong"]})
    return inference.posterior(number["wrong"])[1]


PEERS = {
    "cotengra, auto": partial(with_cotengra, "auto"),
    "cotengra, searched": partial(with_cotengra, "search"),
    "cotengra, greedy": partial(with_cotengra, "greedy"),
    "opt_einsum, greedy": partial(with_opt_einsum, "greedy"),
    "opt_einsum, random greedy": partial(with_opt_einsum, "random-greedy"),
    "pyAgrum": with_pyagrum,
}
