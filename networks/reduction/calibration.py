"""How a soft rule inside a knot judges each input: by its channel from the rule's dominator."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import channels
from channels.binary import BinaryChannel
from channels.cascades import cascade
from networks.model.parts import (
    PERFECT,
    Neuron,
    Wire,
    as_channel,
    hard,
    hard_logs,
    is_binary,
    silence,
)
from networks.model.structure import Model
from networks.rules.base import Tally

_SHIFTS = 16  # The ways in which sampled channels are moved to the ends of their intervals.
_MOST_CALIBRATIONS = 5
_MOST_PATTERNS = 4096


class Doubtful(NamedTuple):
    """A channel, and how far below and above it the logarithm of the true crossover may lie."""

    channel: BinaryChannel
    below: float = 0.0
    above: float = 0.0

    def shifted(self, way: int) -> BinaryChannel:
        """Move both flips to an end of the interval, which is wider for each than for their mean.

        Ways 2k and 2k + 1 are opposite. Equal channels move alike.
        """
        logs = hard_logs(self.channel)
        coins = np.random.default_rng([way // 2, *logs.view(np.uint64).ravel().tolist()]).random(2)
        up = (coins < 0.5 if way > 1 else np.ones(2)) == way % 2
        shifts = 1.5 * np.where(up, self.above, self.below) / np.exp(logs.diagonal()).clip(0.01)
        return BinaryChannel.from_log_matrix(
            logs + np.clip(shifts, -50, 50)[:, None] * (1 - np.eye(2))
        )


def calibrations(model: Model, solve: Callable[[Model], Doubtful]) -> list[Model]:
    """Return the model with its evidence, and then with others that sampling cannot rule out.

    Those in which every soft node is seen to decide as before are left out.
    """
    solved: dict[Hashable, Doubtful] = {}

    def channel(part: Model, way: int | None) -> BinaryChannel:
        if (key := (part.names[0], part.names[-1])) not in solved:
            solved[key] = solve(part)
        found = solved[key]
        return found.shifted(way) if way is not None and found.above else found.channel

    best = with_evidence(model, partial(channel, way=None))
    if not any(found.above for found in solved.values()):
        return [best]
    models = {_decisions(best): best}
    for way in range(_SHIFTS):
        if len(models) < _MOST_CALIBRATIONS:
            other = with_evidence(model, partial(channel, way=way))
            models.setdefault(_decisions(other), other)
    return list(models.values())


def _decisions(model: Model) -> Hashable:
    """Return what the soft nodes decide on every pattern of bits, or else the model itself."""
    tables = []
    for node in model.soft_nodes:
        wiring = model.wiring(node)
        patterns = math.prod((count + 1) * (count + 2) // 2 for count in wiring.counts)
        if patterns > _MOST_PATTERNS or not all(is_binary(e.channel) for e in wiring.evidence):
            return model
        tallies = [
            [(a, b) for a in range(n + 1) for b in range(n + 1 - a) if e.failure or a + b == n]
            for n, e in zip(wiring.counts, wiring.evidence, strict=True)
        ]
        seen = (Tally(*each) for each in np.array([*product(*tallies)]).transpose(1, 2, 0))
        tables.append(model.neurons[node].rule.chance(seen, wiring).tobytes())
    return tuple(tables)


def inputs_to_calibrate(model: Model) -> int:
    """Return how many channels `with_evidence` will ask for."""
    pairs = {(top, u) for node, top in model.dominators.items() for u in model.inputs[node]}
    return len(pairs)


def with_evidence(model: Model, solve: Callable[[Model], BinaryChannel]) -> Model:
    """Give every soft node its evidence. `solve` finds the channel through a one-source model."""
    waiting = [node for node in model.soft_nodes if not model.neurons[node].evidence]
    if not waiting:
        return model
    neurons = list(model.neurons)
    result = replace(model, neurons=neurons)
    decisions: dict[Any, BinaryChannel] = {}

    def decision(top: int, sender: int) -> BinaryChannel:
        decider = neurons[sender].as_decider()
        key = (top, decider, tuple(model.inputs[sender]), tuple(model.wires[sender]))
        if key not in decisions:
            part = result.cone([sender], start=top)
            deciding = [*part.neurons[:-1], decider]
            decisions[key] = solve(replace(part, neurons=deciding, references=((0, 1),)))
        return decisions[key]

    for node in waiting:
        top = model.dominators[node]
        own = neurons[top].noise if node in model.detectors else None
        evidence = tuple(
            channels.Evidence(as_channel(own or wire.noise), failure=wire.failure)
            if sender == top
            else evidence_of(decision(top, sender), neurons[sender], wire)
            for sender, wire in zip(model.inputs[node], model.wires[node], strict=True)
        )
        neurons[node] = neurons[node]._replace(evidence=evidence)
    return result


def evidence_of(decision: BinaryChannel, sender: Neuron, wire: Wire) -> "channels.Evidence":
    """Return an input, given the channel from the bit in question to its sender's decision."""
    *before, last = [noise for noise in (decision, sender.noise, wire.noise) if noise is not None]
    earlier = cascade([hard(noise) for noise in before] or [PERFECT])
    if is_binary(last):
        return channels.Evidence(cascade([earlier, hard(last)]), failure=silence(sender, wire))
    return channels.Evidence(as_channel(last), earlier, silence(sender, wire))
