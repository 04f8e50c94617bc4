"""Sampling random layers, 21 wide and 10 deep, whose neurons each vote on three of the layer
before. `simulate` starts from the graph and validates it. The peer holds a NumPy Boolean array for
each neuron, in blocks that fit the cache, and flips where a random float32 is below the crossover.
Rows for two workers are in wall-clock time, on a process pool that has already started."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import networkx as nx
import numpy as np

from networks import simulate
from tests.benchmarks.harness import Row, race, seconds

WIDTH, DEPTH, BLOCK = 21, 10, 2**16
PEER = "Boolean NumPy arrays"


def random_layers(crossover):
    rng = np.random.default_rng(0)
    graph = nx.DiGraph(("source", (0, i)) for i in range(WIDTH))
    for layer in range(1, DEPTH):
        for i in range(WIDTH):
            senders = rng.choice(WIDTH, 3, replace=False).tolist()
            graph.add_edges_from(((layer - 1, j), (layer, i)) for j in senders)
    graph.add_edges_from(((DEPTH - 1, i), "output") for i in range(3))
    graph = graph.subgraph(nx.ancestors(graph, "output") | {"output"}).copy()
    nx.set_node_attributes(graph, {n: crossover for n in graph if n != "source"}, "crossover")
    return graph


def boolean_arrays(graph, trials):
    rng, errors = np.random.Generator(np.random.SFC64(0)), 0
    order = [(n, list(graph.pred[n]), graph.nodes[n]) for n in nx.topological_sort(graph)][1:]
    for _ in range(trials // BLOCK):
        bits = {"source": rng.integers(2, size=BLOCK, dtype=bool)}
        for node, senders, data in order:
            a, *others = (bits[sender] for sender in senders)
            vote = a & others[0] | (a | others[0]) & others[1] if others else a
            bits[node] = vote ^ (rng.random(BLOCK, np.float32) < data["crossover"])
        errors += np.count_nonzero(bits["output"] ^ bits["source"])
    return errors / trials


def rows():
    for crossover, trials in ((0.01, 2**21), (0.001, 2**21), (0.2, 2**21), (0.01, 2**16)):
        graph = random_layers(crossover)
        ours, theirs = partial(simulate, graph, trials), partial(boolean_arrays, graph, trials)
        estimate = ours()
        assert abs(estimate.crossover - theirs()) < np.ptp(estimate.interval)
        target = 10 if (crossover, trials) == (0.01, 2**21) else None
        yield race(f"{trials:,} trials at ε = {crossover}", ours, PEER, theirs, target)

    graph, trials = random_layers(0.01), 2**25
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        one, two = (partial(simulate, graph, trials, executor=each) for each in (None, pool))
        assert one().channel == two().channel
        alone, shared = (seconds(call, time.perf_counter) for call in (one, two))
    yield Row(f"{trials:,} trials at ε = 0.01, two workers", shared, "one worker", alone, 1.8)
