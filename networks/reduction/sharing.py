"""Neurons that always reach the same decision need make it only once.

This is what collapses full layers: with perfect wires and no ties, a layer acts like one perfect
voter followed by independent channels.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from channels.binary import BSC
from channels.numerics.ties import tolerance, vote_size
from networks.model.parts import PLAIN_WIRE, Neuron, Wire, hard
from networks.model.rules import SOFT_RULES
from networks.model.structure import Model


@dataclass(frozen=True, slots=True)
class SharedVote:
    """The name of the decision that `node` shares with its copies or its neighbours."""

    node: Hashable

    def __str__(self) -> str:
        return f"{self.node} (vote)"

    def __repr__(self) -> str:
        return f"the vote of {self.node!r}"


def is_symmetric(model: Model) -> bool:
    """Say whether a model of one source and one output is made of votes that treat 0 and 1 alike.

    In such a model a tie that every path passes through leaves the output a fair coin, whether
    the tied neurons toss one coin or one each.
    """
    wires = {wire for row in model.wires for wire in row}
    return (
        len(model.sources) == len(model.outputs) == 1
        and not model.table
        and all(neuron.rule == "majority" and not neuron.threshold for neuron in model.neurons)
        and all(
            noise is None or type(noise) is float or isinstance(hard(noise), BSC)
            for noise in {n.noise for n in model.neurons} | {wire.noise for wire in wires}
        )
    )


def decides_once(model: Model, node: int, ties_are_alike: bool = False) -> bool:
    """Say whether the outcomes of its senders fix a neuron's decision, with no noise between."""
    neuron, wires = model.neurons[node], model.wires[node]
    senders = [model.neurons[sender] for sender in model.inputs[node]]
    if any(wire.noise or wire.failure for wire in wires):
        return False
    if neuron.rule in SOFT_RULES:  # A sum with one real term never ties, nor do real magnitudes.
        real = list(map(_sends_real_value, senders, wires))
        return all(real) if neuron.rule == "winner" else any(real)
    if ties_are_alike:
        return True
    if any(sender.failure for sender in senders):
        return False
    if neuron.rule != "majority":
        return True
    # Margins lie on a lattice with twice the smallest weight for a step, if the rest are multiples.
    sizes = [abs(wire.weight) for wire in wires]
    unit = min(filter(None, sizes), default=1.0)
    if not all((size / unit).is_integer() for size in sizes):
        return False
    counts = [sender.count for sender in senders]
    units = sum(size / unit * count for size, count in zip(sizes, counts, strict=True))
    gap = abs((neuron.threshold / unit + units + 1) % 2 - 1)
    return bool(gap > tolerance(vote_size(sizes, counts)) / unit)


def _sends_real_value(sender: Neuron, wire: Wire) -> bool:
    gaussian = hasattr(sender.noise, "var0") and hard(sender.noise).logs[5] != 0
    return gaussian and wire.noise is None and not sender.failure


def share_votes(model: Model) -> Model:
    """Return an equivalent model in which each group of neurons reads one perfect voter."""
    leaders = _leaders(model)
    if not leaders:
        return model
    rows: list[tuple[Hashable, Neuron, Sequence[int], Sequence[Wire]]] = []
    number: list[int] = []
    voters: dict[int, int] = {}
    for node, (name, neuron) in enumerate(zip(model.names, model.neurons, strict=True)):
        if leaders.get(node) == node:
            voters[node] = len(rows)
            inputs = [number[u] for u in model.inputs[node]]
            rows.append((SharedVote(name), neuron.as_decider(), inputs, model.wires[node]))
        number.append(len(rows))
        if node in leaders:
            rows.append((name, neuron.as_relay(), [voters[leaders[node]]], [PLAIN_WIRE]))
        else:
            rows.append((name, neuron, [number[u] for u in model.inputs[node]], model.wires[node]))
    names, neurons, senders, wires = zip(*rows, strict=True)
    outputs = tuple(number[node] for node in model.outputs)
    return replace(
        model, names=names, neurons=neurons, inputs=senders, wires=wires, outputs=outputs
    )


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
        if inputs and (len(inputs) > 1 or neurons[inputs[0]].count > 1):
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
                kind = (neuron.rule, neuron.threshold, neuron.table, tuple(wires))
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
