"""The capacity of a square channel with random rows, against `dit` at its default tolerance.

Our time includes checking the matrix. The note gives our duality gap and how short `dit` stops.
"""

import numpy as np
from dit.algorithms import channel_capacity

from channels import DiscreteChannel
from tests.benchmarks.harness import Row, seconds


def rows():
    for size, target in ((4, None), (16, 5), (200, 20), (512, 20), (1024, 20)):
        yield compare(np.random.default_rng(0).dirichlet(np.ones(size), size), target)


def compare(matrix, target):
    found = []
    theirs = seconds(lambda: found.append(channel_capacity(matrix)[0]), repeats=3)
    channel = DiscreteChannel(matrix)
    short = channel.capacity - found[0]
    assert -1e-12 < short < 1e-3
    ours = seconds(lambda: DiscreteChannel(matrix).capacity)
    note = f"gap {channel.gap:.0e}; dit is {short:.0e} short"
    return Row(f"Capacity, {len(matrix)} × {len(matrix)}", ours, "dit", theirs, target, note=note)
