"""`reduce` and `grow` on whole graphs, validation included. No other package applies the rules, so
the yardstick is `graph.copy()`: a ratio of 0.5× means twice its time. Memory is the peak that
`tracemalloc` sees. Start-up is the best CPU time of a fresh interpreter, with bytecode cached."""

import compileall
import os
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import networkx as nx
import numpy as np

from networks import grow, layered, reduce, sensitivity
from tests.benchmarks.harness import Row, race, seconds
from tests.graphs import full_layers, panel, tangle, tree


def peak(call):
    tracemalloc.start()
    call()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def beside_copy(job, graph, target=None):
    return race(job, lambda: reduce(graph), "`graph.copy()`", graph.copy, target)


def start_up(*arguments):
    for package in ("channels", "networks"):  # As an installer does, and did for the peers.
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)

    def once():
        child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
        usage = os.wait4(child.pid, 0)[2]
        child.returncode = 0
        return usage.ru_utime + usage.ru_stime

    return min(once() for _ in range(7))


def rows():
    chance = random.Random(0).uniform
    big = tree(10, lambda: chance(0.1, 0.3), lambda: chance(0, 0.02))
    yield beside_copy("Reduce a tree of 88,574 unequal neurons", big, 0.5)
    yield Row(
        "The same, memory", peak(lambda: reduce(big)), "`graph.copy()`", peak(big.copy), 0.5, "B"
    )
    yield beside_copy(
        "Reduce 101 × 50 full layers with noisy wires, spelled out", full_layers(101, 50), 0.5
    )
    chain = nx.path_graph(200_001, nx.DiGraph)
    nx.set_node_attributes(chain, {i: chance(0, 0.1) for i in range(1, 200_001)}, "crossover")
    yield beside_copy("Reduce a chain of 200,000 unequal neurons", chain, 0.5)
    wide = panel([chance(0.3, 0.5) for _ in range(100_001)])
    yield beside_copy("Reduce one vote of 100,001 unequal neurons", wide, 0.5)
    soft = panel([{"variance": chance(1e3, 1e4)} for _ in range(10_000)], rule="likelihood")
    yield beside_copy("Reduce a likelihood vote of 10,000 Gaussian neurons", soft)
    yield beside_copy(
        "Reduce a vote of five, in a loop", panel([0.338, 0.417, 0.451, 0.456, 0.089])
    )

    counted = layered([1001] * 1000, 0.02, wire_crossover=0.2)
    for name, graph in (
        ("the tree", big),
        ("1001 × 1000 counted layers", counted),
        ("a 17 × 10 tangle", tangle(17, 10)),
    ):
        yield race(
            f"Sensitivity of {name}",
            lambda g=graph: sensitivity(g),
            "one `reduce`",
            lambda g=graph: reduce(g),
            1 / 3,
        )

    layers = layered([1] * 100, np.linspace(0.1, 0.4, 100))
    growth = grow(layers, budget=10_000)
    yield Row(
        "Grow 10,000 neurons over 100 layers",
        seconds(lambda: grow(layers, budget=10_000)),
        "`reduce` for each layer at each step",
        seconds(lambda: reduce(growth.graph)) * 100 * len(growth.steps),
        note=f"{len(growth.steps):,} steps; the peer is one reduction, multiplied out",
    )

    peer, floor = (
        "`import scipy.special, networkx`",
        start_up("-c", "import scipy.special, networkx"),
    )
    for program in ("import networks", "from networks import reduce, grow, draw, read"):
        yield Row(f"`{program}`", start_up("-c", program), peer, floor, 1 / 1.3)
    command = (
        "from networks.cli.main import main; main()",
        "reduce",
        "--layers=5,3",
        "--crossover=0.2",
    )
    yield Row("`chancalc reduce --layers 5,3`", start_up("-c", *command), peer, floor)
