"""`grow`, `prune` and `sensitivity` have no peer, so each is set against a yardstick of its own.

Hardening is at 1e-6 a gate, with perfect voters, and its figures are the chance that any output is
wrong, over 1e-6. "Best known" is what the integer program found in 15 seconds of search.
"""

import random
from pathlib import Path

import networkx as nx

from networks import Budget, design, grow, layered, prune, read, reduce, reduce_outputs, sensitivity
from tests.benchmarks.harness import Row, markdown, race, seconds
from tests.graphs import panel, perceptron, tangle, tree

CIRCUITS = Path(__file__).parents[3] / "shared" / "data" / "circuits"
BEST_KNOWN = {"c432": 20.9, "c880": 138, "c1908": 252}
ONE = "one `reduce`"


def three_copies(circuit):
    outputs = circuit.graph["outputs"]
    whole = nx.DiGraph(outputs=outputs)
    for copy in range(3):
        whole.update(nx.relabel_nodes(circuit, {v: (v, copy) for v in circuit if circuit.pred[v]}))
        whole.add_edges_from(((v, copy), v) for v in outputs)
    return whole


def hardening(name):
    circuit = read(CIRCUITS / f"{name}.bench", crossover=1e-6)
    half = grow(circuit, budget=sum(map(bool, circuit.pred.values())) // 2)
    errors = half.start, half, grow(circuit), reduce_outputs(three_copies(circuit))
    before, after, *whole = (f"{each.crossover * 1e6:.3g}" for each in errors)
    return [name, before, after, str(BEST_KNOWN[name]), *whole]


def rows():
    chance = random.Random(1).uniform
    wide = panel([chance(0.1, 0.4) for _ in range(1001)])
    deep = tree(8, lambda: chance(0.1, 0.3), lambda: chance(0, 0.02))
    mlp, knot, target = perceptron(6, 2, 4), tangle(31, 6, 0.1), 10 * reduce(wide).crossover
    job = "Grow a tree of 9,841 unequal neurons by 10"
    yield race(job, lambda: grow(deep, budget=10), ONE, lambda: reduce(deep), 1 / 15)
    removed = -prune(wide, target=target).cost
    yield Row(
        "Prune a vote of 1,001 unequal neurons to ten times its error",
        seconds(lambda: prune(wide, target=target)),
        f"{ONE} for each neuron removed",
        removed * seconds(lambda: reduce(wide)),
        note=f"{removed:.0f} removed",
    )
    cost = grow(layered([1], 0.3), target=1e-9, fan_in=3).cost
    yield Row(
        "Grow from 0.3 to 1e-9 under a fan-in of 3",
        seconds(lambda: grow(layered([1], 0.3), target=1e-9, fan_in=3)),
        "the time allowed",
        5,
        note=f"{cost / design(0.3, target=1e-9, fan_in=3).cost:.2f} times the cost of `design`",
    )
    job = "Grow a perceptron of 17 nodes by 10"
    yield Row(job, seconds(lambda: grow(mlp, budget=10)), "the time allowed", 2)
    for work in (3e9, 6e10):
        time = seconds(lambda work=work: grow(knot, budget=2, work=Budget(work)))
        yield Row("Grow a sampled 31 × 6 tangle by 2", time, f"a `work` of {work:.0e}", work / 1e9)
    for size in (100, 1000):
        soft = panel([{"variance": chance(10, 100)} for _ in range(size)], rule="soft")
        job = f"Sensitivity of a soft vote of {size:,} unequal Gaussians"
        calls = (lambda g=soft: sensitivity(g)), ONE, (lambda g=soft: reduce(g))
        yield race(job, *calls, 1 / 10, sensitivity(soft).certainty)
    if CIRCUITS.exists():
        columns = "Circuit, As it is, Half its size again, Best known, No limit, Three whole copies"
        yield markdown(columns.split(", "), map(hardening, BEST_KNOWN))
