"""The slowest jobs that we know of, which have no peer. Each is run once."""

import random
import tempfile
from pathlib import Path
from time import process_time

import numpy as np

from channels import GaussianChannel, soft_vote, winner_take_all
from networks import draw, grow, layered, prune, reduce, sensitivity
from networks.learning import learn
from tests.graphs import panel, tangle, tree


def jobs(folder):
    chance, rng = random.Random(1).uniform, np.random.default_rng(1)
    wide = panel([chance(0.1, 0.4) for _ in range(1001)])
    deep = tree(8, lambda: chance(0.1, 0.3), lambda: chance(0, 0.02))
    soft = panel([{"variance": chance(10, 100)} for _ in range(100)], rule="soft")
    gaussians = [GaussianChannel.antipodal(chance(100, 1000)) for _ in range(1000)]
    samples, labels = rng.normal(size=(3000, 3000)), rng.integers(2, size=3000)
    samples[:, :30] += labels[:, None] / 2
    yield (
        "Prune a vote of 1,001 unequal neurons until it errs ten times as often",
        lambda: prune(wide, target=10 * reduce(wide).crossover),
    )
    yield "Grow a vote of 1,001 unequal neurons by 20", lambda: grow(wide, budget=20)
    yield "Grow a tree of 9,841 unequal neurons by 10", lambda: grow(deep, budget=10)
    yield (
        "Grow from 0.2 under a fan-in of 3, with voters of 0.01, until nothing gains",
        lambda: grow(layered([1], 0.2), target=1e-6, fan_in=3, voter_crossover=0.01),
    )
    yield "Sensitivity of a soft vote of 100 unequal Gaussians", lambda: sensitivity(soft)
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
