"""Majority votes. Each call starts from plain crossovers, so validation is included.

Unequal crossovers are drawn evenly from 0.1 to 0.4 for up to 101 voters. Larger panels are drawn
closer to 1/2, so that the error stays near 1e-3, where the peers still have digits to compare.
fast-poibin builds the whole distribution, of which one tail is read. Its loop is compiled by Numba,
and it wins from about 12 to 600 voters, where our time goes on Python and on calls of NumPy. SciPy
is the peer for an array of votes, which fast-poibin can only take one by one.
"""

from functools import partial

import numpy as np
from fast_poibin import PoiBin
from scipy.stats import binom, poisson_binom

from channels import majority
from tests.benchmarks.harness import race

FAST_POIBIN = [(n, 2) for n in (3, 11, 31, 101, 301)]
FAST_POIBIN += [(1_001, 1), (3_001, None), (10_001, 10), (100_001, 20), (1_000_001, 20)]


def unequal(crossovers):
    return majority(crossovers).crossover


def equal(count, crossover):
    return majority(crossover, count=count).log_crossover


def by_fast_poibin(crossovers):
    return PoiBin(crossovers).pmf[len(crossovers) // 2 + 1 :].sum()


def by_scipy(crossovers):
    return poisson_binom.sf(crossovers.shape[-1] // 2, crossovers)


def by_logsf(count, crossover):
    return binom.logsf(count // 2, count, crossover)


def compare(job, ours, peer, theirs, arguments, target, tolerance=1e-7):
    ours, theirs = partial(ours, *arguments), partial(theirs, *arguments)
    np.testing.assert_allclose(ours(), theirs(), rtol=tolerance)
    return race(job, ours, peer, theirs, target)


def rows():
    rng = np.random.default_rng(0)
    for n, target in FAST_POIBIN:
        near_half = 0.5 - 1.5 / n**0.5 + rng.uniform(-0.2, 0.2, n)
        crossovers = near_half if n > 101 else rng.uniform(0.1, 0.4, n)
        job = f"majority of {n:,} unequal voters"
        yield compare(job, unequal, "fast-poibin", by_fast_poibin, [crossovers], target)
    job, panels = "100,000 majorities of 11 unequal voters", rng.uniform(0.1, 0.4, (100_000, 11))
    yield compare(job, unequal, "scipy poisson_binom", by_scipy, [panels], 3, tolerance=1e-5)
    for n, crossover in [(11, 0.1), (15_001, 0.49), (10**9 + 1, 0.4999), (10**12 + 1, 0.4999999)]:
        job = f"majority of {n:,} equal voters"
        yield compare(job, equal, "scipy binom.logsf", by_logsf, [n, crossover], 2, tolerance=1e-3)
    sweep = [2 * rng.integers(0, 100, 10_000) + 1, rng.uniform(0.1, 0.4, 10_000)]
    job = "10,000 majorities of 1 to 199 equal voters"
    yield compare(job, equal, "scipy binom.logsf", by_logsf, sweep, 2)
    sweep = [2 * rng.integers(500, 500_000, 10_000) + 1, rng.uniform(0.498, 0.5, 10_000)]
    job = "10,000 majorities of 1,001 to 999,999 equal voters"
    yield compare(job, equal, "scipy binom.logsf", by_logsf, sweep, 2)
