"""Analog neurons. Our times start from the graph and validate it, except that the linear graphs'
leave out the time to read it. The peers are plain NumPy in blocks that fit the cache. The network
of 784-256-256-1 has random weights of a trained network's size, and 2,000 random rows."""

import math
from functools import partial
from itertools import combinations, pairwise
from types import SimpleNamespace

import networkx as nx
import numpy as np

from networks import Budget, best_widths, layered, reduce, simulate
from networks.designs import widths as search
from networks.designs.descent import Descent
from networks.model.building import model_for
from networks.model.reference import with_references
from networks.perceptrons import from_mlp
from networks.reduction.reducer import reduce_model
from tests.benchmarks.harness import Row, race, seconds


def sampled_sums(widths, variance, trials):
    """Even this peer uses the chain: it draws a number for each layer, not for each neuron."""
    rng, errors = np.random.Generator(np.random.SFC64(0)), 0
    for _ in range(trials // 10_000):
        total = np.ones(10_000)
        for n in widths:
            total = n * np.tanh(total) + math.sqrt(n * variance) * rng.standard_normal(10_000)
        errors += np.count_nonzero(total < 0)
    return errors / trials


def linear_graph(edges):
    rng, graph = np.random.default_rng(0), nx.DiGraph()
    graph.add_weighted_edges_from((u, v, float(rng.normal(0, 0.02))) for u, v in edges)
    for node in range(1, len(graph)):
        graph.nodes[node].update(rule="linear", variance=0.1)
    return graph


def beyond_reading(graph):
    model = model_for(graph, None)  # Each call takes a new model, so that nothing is cached.
    return seconds(
        lambda: reduce_model(
            with_references(model.with_nodes(model.nodes, model.outputs)), Budget(), exact=True
        )
    )


def forward_passes(model, rows, variance, trials):
    rng, errors = np.random.Generator(np.random.SFC64(0)), 0

    def answers(values, deviation):
        for weights, biases in zip(model.coefs_[:-1], model.intercepts_, strict=False):
            values = np.maximum(values @ weights + biases, 0)
            values += deviation and deviation * rng.standard_normal(values.shape)
        return values @ model.coefs_[-1] + model.intercepts_[-1] > 0

    clean = answers(rows, 0)
    for _ in range(trials // len(rows)):
        errors += np.count_nonzero(answers(rows, variance**0.5) != clean)
    return errors / trials


def searches_that_agree(chains):
    """Count the random chains on which the search scores as well as trying every choice."""
    rng, agreed = np.random.default_rng(7), 0
    for number in range(chains):
        depth = rng.integers(2, 5)
        draw = partial(rng.uniform, size=depth)
        attributes = [
            {"variance": draw(0.3, 5), "rule": "tanh"},
            {"crossover": draw(0.02, 0.3), "wire_crossover": draw(0.01, 0.25)},
            {"p01": draw(0.01, 0.3), "p10": draw(0.01, 0.3)},
        ][number % 3]
        costs = rng.integers(1, 2 + 2 * (number % 2), depth)
        model = search._widenable(layered([1] * depth, cost=costs, **attributes))
        layers, budget = search._layers(model), {2: 20, 3: 11, 4: 7}[depth] * costs.mean()
        descent = Descent(
            layers, lambda x, m=model, r=layers: search._score(search._reduced(m, r, x), -math.inf)
        )
        best = min(map(descent.score, search._cheapest_first(layers, budget)))
        agreed += descent.score(descent.within(budget)) <= best + 1e-9
    return agreed


def rows():
    deep = layered([9] * 10, variance=0.1, rule="tanh")
    assert math.isclose(reduce(deep).crossover, 3.50889955426e-13, rel_tol=1e-10)
    peer = partial(sampled_sums, [9] * 10, 0.1, 10**6)
    job, note = "Ten tanh layers of nine, at 3.5e-13", "The peer sees no error"
    yield race(job, partial(reduce, deep), "a million trials", peer, 1, note)

    matrix = np.eye(2000) + 0.1
    cholesky = seconds(partial(np.linalg.cholesky, matrix))
    spans = [[0], *(range(start, start + 100) for start in range(1, 2000, 100)), [2001]]
    shapes = {
        "20 layers": [
            (u, v) for senders, readers in pairwise(spans) for u in senders for v in readers
        ],
        "each reads the ten before": [
            (u, v) for v in range(2001) for u in range(max(0, v - 10), v)
        ],
        "each reads all before": list(combinations(range(2001), 2)),
    }
    for shape, edges in shapes.items():
        job = f"2,000 linear neurons: {shape}, {len(edges):,} wires"
        yield Row(job, beyond_reading(linear_graph(edges)), "one Cholesky", cholesky, 1 / 3)

    chain = layered([1] * 5, variance=1, rule="tanh")
    best = partial(best_widths, chain, budget=195)
    reductions = 200 * seconds(partial(reduce, best().graph))
    job, note = "The best widths of five tanh layers for 200 neurons", f"{best().widths}"
    yield Row(job, seconds(best), "200 reductions", reductions, 1, note=note)

    rng, sizes = np.random.default_rng(0), [784, 256, 256, 1]
    model = SimpleNamespace(activation="relu", classes_=np.arange(2), n_outputs_=1)
    model.coefs_ = [rng.normal(0, (2 / m) ** 0.5, (m, n)) for m, n in pairwise(sizes)]
    model.intercepts_ = [rng.normal(0, 0.1, n) for n in sizes[1:]]
    graph = from_mlp(model, data := rng.normal(size=(2000, 784)), variance=0.01)
    ours = partial(simulate, graph, 200_000)
    theirs = partial(forward_passes, model, data, 0.01, 200_000)
    assert math.isclose(simulate(graph, 20_000).crossover, theirs(), rel_tol=0.15)
    yield race("Noise in 784-256-256-1, 200,000 trials", ours, "forward passes", theirs, 1 / 1.5)

    yield (
        "On random chains of 2 to 4 layers that are small enough to try every choice, the search\n"
        f"of `best_widths` finds the best in {searches_that_agree(30)} of 30. A third each have "
        "tanh neurons, noisy wires and asymmetric neurons."
    )
