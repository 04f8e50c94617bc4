"""Sweeps beside a loop that edits the graph and calls `reduce`, a formula beside SymPy's `expand`,
and the information in every layer beside one reduction.

A loop is timed on 20 of the values and scaled. The tangles are ten deep, with a fan-in of 3. SymPy
expands after each level, since expanding the whole nested formula did not end in two minutes. The
target of 0.33 for `information` is at most three reductions.
"""

from functools import partial

import numpy as np
import sympy
from sympy.core.cache import clear_cache

from networks import formula, information, layered, reduce, sweep
from tests.benchmarks.harness import Row, race, seconds
from tests.graphs import tangle, tree


def loop(graph, values):
    for value in values.tolist():
        for _, data in graph.nodes(data=True):
            if "crossover" in data:
                data["crossover"] = value
        reduce(graph)


def nested(depth):
    epsilon = error = sympy.Symbol("epsilon")
    for _ in range(depth):
        error = sympy.expand(epsilon + (1 - 2 * epsilon) * (3 * error**2 - 2 * error**3))
    return error


def afresh(call, *arguments):
    clear_cache()
    return call(*arguments)


def rows():
    for name, graph, points, target in (
        ("layers of 5 and 3", layered([5, 3], 0.2), 1000, 100),
        ("a tree of 121 neurons", tree(4), 1000, 100),
        (
            "9 × 10 full layers with noisy wires",
            layered([9] * 10, 0.02, wire_crossover=0.2),
            1000,
            20,
        ),
        ("a tangle 9 wide", tangle(9, 10), 1000, 10),
        ("a tangle 17 wide", tangle(17, 10), 100, 2),
    ):
        values = np.linspace(0.001, 0.3, points)
        ours = seconds(partial(sweep, graph, crossover=values), repeats=6)
        theirs = seconds(partial(loop, graph, values[:: points // 20])) * points / 20
        yield Row(f"{points:,} values, {name}", ours, "a loop", theirs, target)
    assert formula(tree(4)) == nested(4)
    ours, theirs = partial(afresh, formula, tree(4)), partial(afresh, nested, 4)
    yield race("`formula`, a tree of 121 neurons", ours, "SymPy", theirs, 10)
    for name, wire in (("perfect", None), ("noisy", 0.2)):
        graph = layered([101] * 50, 0.2, wire_crossover=wire)
        job = f"`information`, 101 × 50 full layers with {name} wires"
        yield race(job, partial(information, graph), "`reduce`", partial(reduce, graph), 0.33)
