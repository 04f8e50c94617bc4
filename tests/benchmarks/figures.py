"""Drawing a result and saving it as SVG, against the reduction that gave it.

Each network has about 100,000 nodes. These are clock times, so that Graphviz's process counts. The
target is to draw within twice the time of reducing.
"""

import random
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import networkx as nx

from networks import draw, reduce
from tests.benchmarks.harness import Row, seconds
from tests.graphs import panel, tree


def networks():
    chance = partial(random.Random(1).uniform, 0.1, 0.3)
    chain = nx.path_graph(100_000, nx.DiGraph)
    nx.set_node_attributes(chain, dict.fromkeys(range(1, 100_000), 1e-6), "crossover")
    yield "A tree of 88,573 unequal neurons", tree(10, chance, lambda: chance() / 10)
    yield "A vote of 100,001 equal neurons", panel([0.49] * 100_001)
    yield "A chain of 100,000", chain


def save(result, folder):
    draw(result).save(Path(folder, "figure.svg"))


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for job, graph in networks():
            reducing = seconds(partial(reduce, graph), perf_counter, 3)
            drawing = seconds(partial(save, reduce(graph), folder), perf_counter, 3)
            yield Row(job, drawing, "`reduce`", reducing, 0.5)
