"""The model as it is sampled: with its reference bits as nodes, and small layers spelled out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from networks.errors import NetworkError
from networks.model.parts import PLAIN_WIRE, Copy, Neuron, Wire, is_binary
from networks.model.reference import noiseless_network
from networks.model.structure import Model, Node, is_plain
from networks.rules.gates import AND
from networks.rules.soft import Detail, SoftRule
from networks.rules.truth_table import TruthTable

_EXPANDED_WORK = 300  # In packed channels: about what the binomial draws for a layer cost.
_EXPANDED_WIRES = 10**6


@dataclass(frozen=True, slots=True)
class Noiseless:
    """The name of a node's twin in the noiseless network."""

    node: int


def group_of(names: Sequence[Hashable], node: int) -> Hashable:
    """Return what the neurons with correlated noise have in common."""
    name = names[node]
    return (name.node,) if isinstance(name, Copy) else node


def with_answers(model: Model) -> Model:
    """Return a model whose outputs are the reference bits, and then the outputs as read."""
    nodes: list[Node] = [(node, *rest[1:]) for node, rest in enumerate(model.nodes)]

    def add(node: int, neuron: Neuron, senders: list[int], row: list[Wire] | None = None) -> int:
        nodes.append((Noiseless(node), neuron, senders, row or [PLAIN_WIRE] * len(senders)))
        return len(nodes) - 1

    if model.references:
        references = [
            0 if bits == (0, 1) else add(node, Neuron(rule=TruthTable(bits)), [0])
            for node, bits in zip(model.outputs, model.references, strict=True)
        ]
    else:  # The copies of a noiseless neuron all agree, so one twin stands for them.
        noiseless, twins = noiseless_network(model), list(range(len(model)))
        for node, (_, neuron, senders, wires) in enumerate(noiseless.nodes):
            if len({twins[u] for u in senders}) == 1 and is_plain(neuron, wires):
                twins[node] = twins[senders[0]]
            elif senders:
                merged = neuron.rule.merge_copies(noiseless.wiring(node))
                row = [PLAIN_WIRE if weight == 1 else Wire(weight=weight) for _, weight in merged]
                seen = [twins[senders[place]] for place, _ in merged]
                twins[node] = add(node, neuron.as_decider(), seen, row)
        references = [twins[node] for node in model.outputs]
    gate = Neuron(rule=AND)  # It reads a coin where its input is silent.
    read = [add(v, gate, [v]) if model.neurons[v].failure else v for v in model.outputs]
    return model.with_nodes(nodes, (*references, *read))


def with_small_layers_expanded(model: Model) -> Model:
    """Expand the counted nodes that are cheaper packed than tallied, or that are read in order."""
    neurons = model.neurons
    neighbours: dict[int, list[int]] = {v: [] for v, each in enumerate(neurons) if each.count > 1}
    if not neighbours:
        return model
    tallied: set[int] = set()
    size = 0
    for node, (neuron, senders) in enumerate(zip(neurons, model.inputs, strict=True)):
        counted = [u for u in senders if u in neighbours]
        if not all(neuron.rule.additive and is_binary(e.channel) for e in neuron.evidence):
            tallied.update(counted, [node] if node in neighbours else [])
        if node in neighbours:
            for sender in counted:
                neighbours[sender].append(node)
                neighbours[node].append(sender)
            noisy = any(wire.noisy for wire in model.wires[node])
            work = neuron.count * (1 + model.fan_in(node) * (1 if noisy else 0.15))
            if neuron.correlation or work > _EXPANDED_WORK or size > _EXPANDED_WIRES:
                tallied.add(node)
            else:
                size += neuron.count * model.fan_in(node)
    queue = list(tallied)
    for node in queue:
        queue += set(neighbours[node]) - tallied
        tallied.update(neighbours[node])
    small = neighbours.keys() - tallied
    small |= {u for _, n, row, _ in model.nodes if n.rule.ordered for u in row if u in neighbours}
    copies = {node: [neurons[node]._replace(count=1)] * neurons[node].count for node in small}
    return model.expand_copies(copies) if copies else model


def details(
    model: Model, names: Sequence[Hashable]
) -> tuple[dict[int, Detail], dict[int, list[Detail]]]:
    """Return what must be kept of each neuron's own channel, and of each wire into a soft node.

    Nodes of which hard decisions suffice are left out.
    """
    rows = {node: _wanted(model, node, names[node]) for node in model.soft_nodes}
    wanted = {node: row for node, row in rows.items() if set(row) != {"hard"}}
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
        for place, sender in enumerate(model.inputs[node]):
            if model.wires[node][place].noise is None and row[place] != "hard":
                row[place] = kept[sender]
    return kept, wanted


def _wanted(model: Model, node: int, name: Hashable) -> list[Detail]:
    """Return what the soft rule of a node needs of each input."""
    rule, wiring = model.neurons[node].rule, model.wiring(node)
    assert isinstance(rule, SoftRule)
    inputs = zip(wiring.evidence, wiring.counts, strict=True)
    try:
        return ["hard" if is_binary(each.channel) else rule.detail(each, n) for each, n in inputs]
    except ValueError as error:
        raise NetworkError(f"node {name!r}: {error}") from None
