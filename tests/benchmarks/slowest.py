"""The slowest jobs that we know of, which have no peer. Each is run once."""

import random
import tempfile
from pathlib import Path
from time import process_time

import networkx as nx
import numpy as np

from channels import GaussianChannel, soft_vote, winner_take_all
from networks import draw, grow, layered, measured, prune, read, reduce
from networks.learning import learn
from tests.benchmarks.growth import CIRCUITS
from tests.graphs import panel, tangle, tree


def jobs(folder):
    chance, rng = random.Random(1).uniform, np.random.default_rng(1)
    weighted = panel([chance(0.3, 0.45) for _ in range(60)])
    nx.set_edge_attributes(weighted, {(v, "out"): chance(0.5, 1.5) for v in range(60)}, "weight")
    deep = tree(8, lambda: chance(0.1, 0.3), lambda: chance(0, 0.02))
    soft = panel([{"variance": chance(10, 100)} for _ in range(100)], rule="soft")
    gaussians = [GaussianChannel.antipodal(chance(100, 1000)) for _ in range(1000)]
    samples, labels = rng.normal(size=(3000, 3000)), rng.integers(2, size=3000)
    samples[:, :30] += labels[:, None] / 2
    truth = rng.integers(2, size=1000)
    scores = truth[:, None] + rng.normal(size=(1000, 6))
    wired = measured(scores, truth, use=[0], rule="likelihood", wire_crossover=0.1)
    yield (
        "Prune a tree of 9,841 until it errs twice as often",
        lambda: prune(deep, target=2 * reduce(deep).crossover),
    )
    yield "Grow a sampled vote of 60 real weights by 6", lambda: grow(weighted, budget=6)
    yield "Grow a sampled 41 × 8 tangle by 30", lambda: grow(tangle(41, 8, 0.1), budget=30)
    yield "Grow a soft vote of 100 unequal Gaussians by 20", lambda: grow(soft, budget=20)
    yield "Grow a fitted vote of 1,000 rows over noisy wires by 8", lambda: grow(wired, budget=8)
    yield (
        "Grow from 0.4 to 1e-12 under a fan-in of 3",
        lambda: grow(layered([1], 0.4), target=1e-12, fan_in=3),
    )
    if CIRCUITS.exists():
        circuit = read(CIRCUITS / "c7552.bench", crossover=1e-6)
        yield "Harden c7552 for half its size again", lambda: grow(circuit, budget=1756)
    yield "Learn from 3,000 rows of 3,000 columns", lambda: learn(samples, labels)
    yield "Reduce a 31 × 10 tangle, which spends the budget", lambda: reduce(tangle(31, 10))
    yield "Soft vote of 1,000 unequal Gaussians", lambda: soft_vote(gaussians)
    yield (
        "Five winners of 50 Gaussians",
        lambda: winner_take_all(GaussianChannel.antipodal(4), count=50, winners=5),
    )
    yield (
        "Reduce and draw a tree of 9,841",
        lambda: draw(reduce(deep)).save(Path(folder, "tree.svg")),
    )


def rows():
    times = {}
    with tempfile.TemporaryDirectory() as folder:
        for job, call in jobs(folder):
            start = process_time()
            call()
            times[job] = process_time() - start
    lines = [f"| {job} | {times[job]:.2g} s |" for job in sorted(times, key=times.get)[::-1]]
    yield "\n".join(["| Job | Time |", "| --- | --- |", *lines])
