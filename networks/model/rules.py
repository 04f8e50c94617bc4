"""What each rule decides, stated once for every engine."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from channels.numerics.checks import Floats
from networks.model.parts import PLAIN_WIRE, Neuron, Wire


class Gate(NamedTuple):
    """Fold the inputs with `operator`, then invert or not. Works on bits and on words of bits."""

    operator: np.ufunc
    inverted: bool


GATES = {
    "and": Gate(np.bitwise_and, False),
    "nand": Gate(np.bitwise_and, True),
    "or": Gate(np.bitwise_or, False),
    "nor": Gate(np.bitwise_or, True),
    "xor": Gate(np.bitwise_xor, False),
    "xnor": Gate(np.bitwise_xor, True),
    "not": Gate(np.bitwise_and, True),
}
SOFT_RULES = ("soft", "likelihood", "winner")
RULES = ("majority", *SOFT_RULES, *GATES)
_weight = attrgetter("weight")


def is_plain(neuron: Neuron, wires: Sequence[Wire]) -> bool:
    """Say whether the neuron repeats a bit that all its inputs agree on, whatever their number."""
    if neuron.rule != "majority":
        return neuron.rule in SOFT_RULES
    if neuron.threshold:
        return False
    return wires.count(PLAIN_WIRE) == len(wires) or min(map(_weight, wires)) > 0


def scores(neuron: Neuron, wires: Sequence[Wire]) -> Floats:
    """Return what each input adds to a vote when it shows 0 and 1, with shape (inputs, 2).

    A silent input adds 0. The vote is `ties.chance_of_one` of the sum less the threshold.
    This covers `majority`, and `soft` and `likelihood` on binary evidence, where a conclusive
    input scores infinity under `likelihood`.
    """
    if neuron.rule == "majority":
        return np.outer([wire.weight for wire in wires], [-1.0, 1.0])
    return np.array([each.score(neuron.rule, np.arange(2)) for each in neuron.evidence])


def gate_as_vote(rule: str, fan_in: int) -> tuple[float, float] | None:
    """Return the weight and threshold of the vote that equals a gate, if there is one."""
    gate = GATES.get(rule)
    if gate is None or (gate.operator is np.bitwise_xor and fan_in > 1):
        return None
    sign = -1.0 if gate.inverted else 1.0
    return sign, sign * (fan_in - 1 if gate.operator is np.bitwise_and else 1 - fan_in)
