"""The model as it is sampled: with its reference bits as nodes, and small layers spelled out."""

from collections.abc import Hashable
from dataclasses import dataclass

from channels.gaussian import GaussianChannel
from networks.engines.trials.draws import Detail
from networks.model.parts import PLAIN_WIRE, Neuron, Wire, is_binary
from networks.model.reference import gate_inputs
from networks.model.rules import GATES, SOFT_RULES
from networks.model.structure import Model

_SPELLED_WORK = 300  # In packed channels: about what the binomial draws for a layer cost.
_SPELLED_WIRES = 10**6


@dataclass(frozen=True, slots=True)
class Noiseless:
    """The name of a node's twin in the noiseless network."""

    node: int


def with_answers(model: Model) -> Model:
    """Return a model whose outputs are the reference bits, and then the outputs as read."""
    names: list[Hashable] = list(range(len(model)))
    neurons, inputs, wires = list(model.neurons), list(model.inputs), list(model.wires)

    def add(node: int, neuron: Neuron, senders: list[int], row: list[Wire] | None = None) -> int:
        names.append(Noiseless(node))
        neurons.append(neuron)
        inputs.append(senders)
        wires.append(row or [PLAIN_WIRE] * len(senders))
        return len(names) - 1

    def twin(node: int) -> int:
        neuron, senders = model.neurons[node], model.inputs[node]
        if not senders:
            return node
        if neuron.rule in SOFT_RULES:
            return twins[model.dominators[node]]
        seen = [twins[u] for u in (gate_inputs(model, node) if neuron.rule in GATES else senders)]
        if neuron.rule != "majority":
            return add(node, neuron.as_decider(), seen)
        counts = [model.neurons[u].count for u in senders]
        weights = [wire.weight * n for wire, n in zip(model.wires[node], counts, strict=True)]
        if len(set(seen)) == 1 and min(weights) > 0 and not neuron.threshold:
            return seen[0]
        row = [PLAIN_WIRE if weight == 1 else Wire(weight=weight) for weight in weights]
        return add(node, neuron.as_decider(), seen, row)

    if model.references:
        (source,) = model.sources
        references = [
            source if table == (0, 1) else add(node, Neuron(rule="table", table=table), [source])
            for node, table in zip(model.outputs, model.references, strict=True)
        ]
    else:
        twins: list[int] = []
        for node in range(len(model)):
            twins.append(twin(node))
        references = [twins[node] for node in model.outputs]
    gate = Neuron(rule="and")  # It reads a coin where its input is silent.
    read = [add(v, gate, [v]) if neurons[v].failure else v for v in model.outputs]
    return Model(names, neurons, inputs, wires, (*references, *read))


def with_small_layers_spelled(model: Model) -> Model:
    """Spell out each run of counted nodes that is cheaper packed than tallied."""
    neurons = model.neurons
    neighbours: dict[int, list[int]] = {v: [] for v, each in enumerate(neurons) if each.count > 1}
    if not neighbours:
        return model
    tallied: set[int] = set()
    size = 0
    for node, (neuron, senders) in enumerate(zip(neurons, model.inputs, strict=True)):
        counted = [u for u in senders if u in neighbours]
        if neuron.rule == "winner" or any(not is_binary(e.channel) for e in neuron.evidence):
            tallied.update(counted, [node] if node in neighbours else [])
        if node in neighbours:
            for sender in counted:
                neighbours[sender].append(node)
                neighbours[node].append(sender)
            noisy = any(wire.noisy for wire in model.wires[node])
            work = neuron.count * (1 + model.fan_in(node) * (1 if noisy else 0.15))
            if neuron.correlation or work > _SPELLED_WORK or size > _SPELLED_WIRES:
                tallied.add(node)
            else:
                size += neuron.count * model.fan_in(node)
    queue = list(tallied)
    for node in queue:
        queue += set(neighbours[node]) - tallied
        tallied.update(neighbours[node])
    small = neighbours.keys() - tallied
    copies = {node: [neurons[node]._replace(count=1)] * neurons[node].count for node in small}
    return model.spelled_out(copies) if copies else model


def details(model: Model) -> tuple[dict[int, Detail], dict[int, list[Detail]]]:
    """Return what must be kept of each neuron's own channel, and of each wire into a soft node.

    Nodes of which hard decisions suffice are left out.
    """
    wanted = {
        node: [
            _detail(model, node, place, model.neurons[sender].count)
            for place, sender in enumerate(model.inputs[node])
        ]
        for node in model.soft_nodes
    }
    wanted = {node: row for node, row in wanted.items() if set(row) != {"hard"}}
    if not wanted:
        return {}, {}
    asked: dict[int, set[Detail]] = {node: {"hard"} for node in model.outputs}
    for node, (senders, wires) in enumerate(zip(model.inputs, model.wires, strict=True)):
        for place, (sender, wire) in enumerate(zip(senders, wires, strict=True)):
            detail = wanted[node][place] if node in wanted and wire.noise is None else "hard"
            whole = detail != "hard" and wire.failure  # Each reader then loses its own values.
            asked.setdefault(sender, set()).add("each" if whole else detail)
    kept: dict[int, Detail] = {
        node: kinds.pop() if len(kinds) == 1 else "each"
        for node, kinds in asked.items()
        if kinds != {"hard"}
    }
    for node, row in wanted.items():
        for place, (sender, wire) in enumerate(
            zip(model.inputs[node], model.wires[node], strict=True)
        ):
            if wire.noise is None and row[place] != "hard":
                row[place] = kept[sender]
    return kept, wanted


def _detail(model: Model, node: int, place: int, count: int) -> Detail:
    neuron = model.neurons[node]
    evidence = neuron.evidence[place]
    channel, before = evidence.channel, evidence.before
    if not isinstance(channel, GaussianChannel):  # Symbols have no magnitude for a winner.
        return "hard" if is_binary(channel) or neuron.rule == "winner" else "each"
    if count <= 4:
        return "each"
    if neuron.rule == "winner":
        return "extremes"
    linear = channel.var0 == channel.var1 and (before is None or not before.crossover)
    return "mean" if neuron.rule == "likelihood" and linear else "each"
