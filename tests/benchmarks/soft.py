"""Gaussian capacity beside `sdr.biawgn_capacity`, and the soft vote beside a simulation.

Each capacity is one call on one signal-to-noise ratio, making the channel included. The simulation
draws a million votes of 11 neurons with NumPy, which gives their error to about 4%. The soft vote
is timed against that same simulation at every width, and gives eight digits or more.
"""

import math

import numpy as np
import sdr

from channels import GaussianChannel, soft_vote
from tests.benchmarks.harness import Row, race, seconds

TRIALS = 10**6


def simulate(variance, count):
    rng = np.random.default_rng(0)
    errors = 0
    for _ in range(100):  # Blocks that fit the cache are faster than one array.
        y = rng.normal(1 / variance, variance**-0.5, (TRIALS // 100, count))
        errors += np.count_nonzero(np.tanh(y, out=y).sum(axis=1) < 0)
    return errors / TRIALS


def rows():
    for decibels in (-20, 10):
        variance = 10 ** (-decibels / 10)

        def ours(variance=variance):
            return GaussianChannel.antipodal(variance).capacity

        def theirs(decibels=decibels):
            return sdr.biawgn_capacity(decibels)

        assert math.isclose(ours(), theirs(), rel_tol=1e-6)
        yield race(f"Gaussian capacity at {decibels} dB", ours, "sdr", theirs, 1000)

    neuron = GaussianChannel.antipodal(1)
    error = soft_vote(neuron, count=11).crossover
    assert abs(simulate(1, 11) - error) < 4 * math.sqrt(error / TRIALS)
    simulation = seconds(lambda: simulate(1, 11))
    for variance, count in [(1, 11), (30, 11), (1, 101), (1, 10**4), (1, 10**6)]:
        neuron = GaussianChannel.antipodal(variance)
        ours = seconds(lambda neuron=neuron, count=count: soft_vote(neuron, count=count))
        job = f"soft vote of {count:,} neurons of variance {variance}"
        yield Row(job, ours, "simulation of 11", simulation, 50)
