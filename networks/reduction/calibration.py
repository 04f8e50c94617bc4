"""How a soft rule inside a knot judges each input: by its channel from the rule's dominator."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import channels
from channels.binary import BinaryChannel
from channels.cascades import cascade
from networks.model.parts import PERFECT, Neuron, Wire, as_channel, hard, is_binary, silence
from networks.model.structure import Model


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
        evidence = tuple(
            channels.Evidence(as_channel(wire.noise), failure=wire.failure)
            if sender == top
            else _evidence(decision(top, sender), neurons[sender], wire)
            for sender, wire in zip(model.inputs[node], model.wires[node], strict=True)
        )
        neurons[node] = neurons[node]._replace(evidence=evidence)
    return result


def _evidence(decision: BinaryChannel, sender: Neuron, wire: Wire) -> "channels.Evidence":
    *before, last = [noise for noise in (decision, sender.noise, wire.noise) if noise is not None]
    earlier = cascade([hard(noise) for noise in before] or [PERFECT])
    if is_binary(last):
        return channels.Evidence(cascade([earlier, hard(last)]), failure=silence(sender, wire))
    return channels.Evidence(as_channel(last), earlier, silence(sender, wire))
