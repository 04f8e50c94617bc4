"""Recall of random patterns from probes with a tenth of their bits flipped.

Both sides run each probe to its fixed point, and must return the stored patterns. Storing is left
out unless the row says otherwise. The peer holds an N × N matrix, so it runs at 2,000 neurons.
"""

import tracemalloc

import numpy as np
from hopfieldnetwork import HopfieldNetwork

from networks.memory import AssociativeMemory
from tests.benchmarks.harness import race, seconds

MODES = {"synchronous": "sync", "asynchronous": "async"}


def workload(neurons, count):
    rng = np.random.default_rng(0)
    patterns = rng.choice([-1, 1], (count, neurons))
    return patterns, np.where(rng.random(patterns.shape) < 0.1, -patterns, patterns)


def their_store(patterns):
    network = HopfieldNetwork(patterns.shape[1])
    network.train_pattern(patterns.T.astype(float))
    return network


def their_recall(network, probes, update):
    states = []
    for probe in probes:
        network.set_initial_neurons_state(probe.copy())
        network.update_neurons(0, MODES[update], run_max=True)
        states.append(network.S)
    return np.array(states)


def recall_row(patterns, probes, memory, network, update):
    def ours():
        return memory.recall(probes, update=update)

    def theirs():
        return their_recall(network, probes, update)

    assert (ours() == patterns[: len(probes)]).all()
    assert (theirs() == patterns[: len(probes)]).all()
    job = f"{len(probes)} of 100 patterns on 2,000 neurons, {update}"
    return race(job, ours, "hopfieldnetwork", theirs, 10)


def rows():
    patterns, probes = workload(2000, 100)
    memory, network = AssociativeMemory(patterns), their_store(patterns)
    for update in MODES:
        for count in (1, 20):
            yield recall_row(patterns, probes[:count], memory, network, update)
    yield race(
        "store 100 patterns on 2,000 neurons",
        lambda: AssociativeMemory(patterns),
        "hopfieldnetwork",
        lambda: their_store(patterns),
    )
    patterns, probes = workload(10_000, 500)
    spent = seconds(lambda: AssociativeMemory(patterns).recall(probes[:100]))
    tracemalloc.start()
    right = (AssociativeMemory(patterns).recall(probes[:100]) == patterns[:100]).mean()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield (
        f"Storing 500 patterns on 10,000 neurons and recalling 100 takes {spent:.2f} s and "
        f"{peak / 1e6:.0f} MB, with {right:.4%} of bits right. The matrix alone would be 800 MB."
    )
