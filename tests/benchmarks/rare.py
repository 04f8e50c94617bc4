"""Rare errors, with default settings unless a row says otherwise. A width is half the logarithm of
the ratio of an interval's ends. Triplicated circuits have perfect voters. The networks with exact
answers are tangles of random shape, with equal, unequal, asymmetric or Gaussian noise, noisy wires
or silence, drawn from seeds that played no part in tuning. Each is annealed at a tenth of the
default budget, with no help from bounds, and one on which annealing gives up counts as a miss."""

import time

import numpy as np

from networks import Budget, BudgetError, layered, read, reduce, reduce_outputs
from networks.engines import annealing
from networks.engines.protocol import Job, half_width
from tests.benchmarks.harness import markdown
from tests.engines.tangles import SHARED, model_of, tangle, triplicated, with_rare_error

CIRCUITS = ["c17", "c432", "c499", "c880", "c1355", "c1908", "c6288", "c7552"]


def timed(call, *arguments):
    start = time.process_time()
    try:
        result = call(*arguments)
    except BudgetError:
        result = None
    return result, f"{time.process_time() - start:.1f} s"


def circuits():
    for name in CIRCUITS:
        if not (path := SHARED / f"data/circuits/{name}.bench").exists():
            continue
        found, seconds = timed(reduce_outputs, read(path, crossover=1e-12))
        worst = max(half_width(each.interval) for each in found.each.values() if each.crossover)
        text = f"{found.crossover:.4g}, width {half_width(found.interval):.2%}; outputs {worst:.1%}"
        yield [f"{name} at 1e-12", "1%; outputs 10%", text, seconds]
        found, seconds = timed(reduce_outputs, triplicated(read(path, crossover=1e-9)))
        text = f"{found.crossover:.3g}, width {half_width(found.interval):.1%}"
        yield [f"{name} in triplicate at 1e-9", "10%", text, seconds]


def tangles():
    for width, crossover, target in ((31, 5e-4, 3), (63, 5e-3, 10)):
        found, seconds = timed(reduce, tangle(width, 10, crossover))
        low, high = found.interval
        text = f"{low:.2g} to {high:.2g}, a factor of {high / low:.1f}"
        yield [f"Tangle {width} × 10 at {crossover}", f"a factor of {target}", text, seconds]


def calibration():
    def anneal(seed):
        _, graph, truth = with_rare_error(seed)
        found = annealing.plan(Job(model_of(graph), Budget(1e9), seed)).run(None)
        if not found:
            return False, np.inf
        low, high = found.interval
        return low <= truth <= high, half_width((low, high))

    found, seconds = timed(lambda: np.array([*map(anneal, range(2000, 2200))]))
    text = f"{found[:, 0].sum():.0f} hold; median width {np.median(found[:, 1]):.0%}"
    yield ["200 networks with exact answers from 1e-8 to 1e-30", "194; 30%", text, seconds]


def budgets():
    for width in (10**5, 10**6):
        found, seconds = timed(reduce, layered([width] * 2, 0.1, wire_crossover=0.49))
        text = f"{found.trials:,} trials" if found else "refused"
        yield [f"Two layers of {width:,} with noisy wires", "20 s", text, seconds]


def rows():
    lines = [*circuits(), *tangles(), *calibration(), *budgets()]
    yield markdown(["Job", "Target", "Result", "Time"], lines)
