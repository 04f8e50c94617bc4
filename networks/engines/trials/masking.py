"""How many faults a network is proved to mask, from its wiring alone.

No number of trials shows that one fault never defeats a triplicated circuit, yet single faults are
so much likelier than pairs that the least doubt about them would swamp the answer.
"""

import math
from collections.abc import Hashable
from itertools import count
from typing import NamedTuple

import numpy as np

from networks.engines.trials.faults import Faulty, chances
from networks.errors import TieError
from networks.model.parts import Neuron, Wire
from networks.model.reference import reference_bits
from networks.rules.majority import MAJORITY

_MARKS = 2**15  # Parts beyond so many share marks, which can only weaken the proof.


class _Signal(NamedTuple):
    """What can spoil a signal. Sets of noisy parts are the bits of an integer."""

    fewest: float  # It takes at least so many faults.
    alone: int  # The parts whose fault might do it unaided.
    behind: int  # The parts that it depends on.


def fewest_faults(network: Faulty) -> list[float]:
    """Return a lower bound on the number of faults that make each output wrong.

    A vote among signals with one reference bit is wrong only if half of them are spoiled. Any other
    neuron may be wrong as soon as one input is.
    """
    model, marks = network.model, count()
    if not _right_without_faults(network):
        return [0] * len(model.outputs)

    def through(part: Neuron | Wire, signal: _Signal) -> _Signal:
        if not (part.noise or part.failure):
            return signal
        mark = 1 << next(marks) % _MARKS
        return _Signal(1, signal.alone | mark, signal.behind | mark)

    functions: dict[Hashable, int] = {}  # Nodes that compute alike get one number.
    meanings: list[int] = []
    signals: dict[int, _Signal] = {}
    for node, (_, neuron, senders, wires) in enumerate(model.nodes):
        read, weights = tuple(meanings[u] for u in senders), tuple(w.weight for w in wires)
        agreed = len({*read}) == len({*weights}) == 1 and weights[0] > 0
        agreed = agreed and neuron.rule is MAJORITY and not neuron.threshold
        key = (neuron.rule, neuron.threshold, read, weights) if senders else node
        meanings.append(read[0] if agreed else functions.setdefault(key, node))
        inputs = [through(wire, signals[u]) for u, wire in zip(senders, wires, strict=True)]
        signals[node] = through(neuron, _vote(inputs, (len(inputs) + 1) // 2 if agreed else 1))
        for done in {u for u in senders if model.last_readers[u] == node}:
            signals[done] = _Signal(signals[done].fewest, 0, 0)
    return [signals[node].fewest for node in model.outputs]


def _vote(inputs: list[_Signal], needed: int) -> _Signal:
    """Return the signal that is spoiled only if so many of the inputs are."""
    once = twice = behind = shared = 0
    for signal in inputs:
        twice |= once & signal.alone
        once |= signal.alone
        shared |= behind & signal.behind
        behind |= signal.behind
    easiest = sorted(signal.fewest for signal in inputs)[:needed] or [math.inf]
    alone = once if needed == 1 else twice
    return _Signal(max(easiest[-1] if shared else sum(easiest), 1 if alone else 2), alone, behind)


def _right_without_faults(network: Faulty) -> bool:
    model = network.model
    drawn = (len(chances(neuron.rule, len(senders))) for _, neuron, senders, _ in model.nodes)
    if network.inverted or model.soft_nodes or any(drawn):
        return False
    if not model.references:
        return True
    try:
        bits = reference_bits(model, np.array([[0, 1]], np.uint8))
    except TieError:
        return False
    return np.array_equal(bits[list(model.outputs)], model.references)
