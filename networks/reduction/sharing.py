"""Neurons that always reach the same decision need make it only once.

This is what collapses full layers: with perfect wires and no ties, a layer acts like one perfect
voter followed by independent channels.
"""

from collections.abc import Hashable
from functools import cache
from itertools import accumulate

import channels
from channels.numerics.logarithms import BIAS_SIGN
from networks.model.parts import Neuron, SharedVote, Wire, hard, is_binary
from networks.model.structure import Model, Node
from networks.rules.majority import MAJORITY


def is_symmetric(model: Model) -> bool:
    """Say whether a model of one source and one output is made of votes that treat 0 and 1 alike.

    In such a model a tie that every path passes through leaves the output a fair coin, whether
    the tied neurons toss one coin or one each.
    """
    return (
        len(model.sources) == len(model.outputs) == 1
        and not model.table
        and all(neuron.rule is MAJORITY and not neuron.threshold for neuron in model.neurons)
        and not any(neuron.layer or neuron.loadings for neuron in model.neurons)
        and model.symmetric_channels
    )


def decides_once(model: Model, node: int, ties_are_alike: bool = False) -> bool:
    """Say whether the outcomes of its senders fix a neuron's decision, with no noise between."""
    neuron, wires = model.neurons[node], model.wires[node]
    senders = [model.neurons[sender] for sender in model.inputs[node]]
    if any(wire.noise or wire.failure for wire in wires):
        return False
    if neuron.rule.soft:  # A sum with one real term never ties, nor do real magnitudes.
        real = list(map(_sends_real_value, senders, wires))
        return any(real) if neuron.rule.additive else all(real)
    if ties_are_alike and not neuron.rule.ordered:
        return True
    return not any(each.failure for each in senders) and neuron.rule.is_certain(model.wiring(node))


def _sends_real_value(sender: Neuron, wire: Wire) -> bool:
    if wire.noise is not None or sender.failure or is_binary(sender.noise):
        return False
    gaussian = isinstance(sender.noise, channels.GaussianChannel)
    return gaussian and bool(hard(sender.noise).logs[BIAS_SIGN])


def share_votes(model: Model) -> Model:
    """Return an equivalent model in which each group of neurons reads one perfect voter."""
    leaders, voters = _leaders(model), dict[int, Node]()
    for node in set(leaders.values()):
        name, decider = SharedVote(model.names[node]), model.neurons[node].as_decider()
        voters[node] = name, decider, model.inputs[node], model.wires[node]
    return model.with_deciders(voters, leaders) if leaders else model


def _under_judgement(model: Model) -> list[int]:
    """Count the soft rules whose dominator comes before each node, while they come after it.

    A new voter there would change which bit such a rule estimates.
    """
    marks = [0] * (len(model) + 1)
    for node, dominator in model.dominators.items():
        marks[dominator + 1] += 1
        marks[node] -= 1
    return list(accumulate(marks))


def _leaders(model: Model) -> dict[int, int]:
    """Map each neuron that shares its decision to the first of its group."""
    neurons = model.neurons
    groups: dict[tuple[int, ...], list[int]] = {}
    for node, inputs in enumerate(model.inputs):
        if (
            inputs
            and not neurons[node].rule.analog
            and (len(inputs) > 1 or neurons[inputs[0]].count > 1)
        ):
            groups.setdefault(tuple(inputs), []).append(node)
    judged = cache(lambda: _under_judgement(model))
    reach = cache(lambda: list(accumulate(model.last_readers, max)))
    symmetric = cache(lambda: is_symmetric(model))
    leaders: dict[int, int] = {}
    for readers in groups.values():
        if len(readers) == 1 and neurons[readers[0]].count == 1:
            continue
        kinds: dict[Hashable, list[int]] = {}
        for node in readers:
            neuron, wires = neurons[node], model.wires[node]
            if not wires[0].noise and not judged()[node]:
                kind = (neuron.rule, neuron.threshold, tuple(wires))
                kinds.setdefault(kind, []).append(node)
        for first, *others in kinds.values():
            if not others and neurons[first].count == 1:
                continue
            last = first + len(others)
            if decides_once(model, first) or (
                decides_once(model, first, ties_are_alike=True)
                and max([first, *others]) == last == reach()[first - 1]
                and symmetric()
            ):
                leaders |= dict.fromkeys([first, *others], first)
    return leaders
