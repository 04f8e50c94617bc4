"""The changes that growth and pruning can make to a network."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from itertools import count as counting
from typing import Any, NamedTuple

from networks.model.attributes import MAX_COUNT, read_neuron
from networks.model.building import Graph
from networks.model.parameters import filled, parameters_of
from networks.model.parts import Neuron, crossover_of
from networks.model.structure import Model
from networks.spectra import saturation

_WIDE = 1000  # A layer this wide changes in strides, as a pair would hardly show.
_MOST_AT_ONCE = 2**30
_FEW = 6  # In a vote of this many kinds of neuron, every pair is tried.
_MANY = 32  # Among this many nodes, only one is tried of those whose surroundings look alike.


class Move(NamedTuple):
    """Add copies of one or two nodes; negative numbers remove them.

    With `voter`, one copy of the node becomes three under a new voter with those attributes.
    """

    changes: tuple[tuple[Hashable, int], ...]
    voter: tuple[tuple[str, Any], ...] | None = None

    def price(self, graph: Graph) -> float:
        """Return the cost of the copies, without a new voter or neurons that go with them."""
        return sum(change * _cost(graph, node) for node, change in self.changes)

    def recount(self, graph: Graph, model: Model) -> Model | None:
        """Return the changed model if no other node comes or goes, without reading the graph."""
        if self.voter is not None:
            return None
        neurons, gone = list(model.neurons), set()
        for name, change in self.changes:
            node = model.names.index(name)
            if count := neurons[node].count + change:
                counted = read_neuron(
                    filled(graph.nodes[name], parameters_of(graph)) | {"count": count}, source=False
                )
                neurons[node] = neurons[node]._replace(count=count, correlation=counted.correlation)
            else:
                gone.add(node)
        changed = replace(model, neurons=neurons)
        changed = changed.without(gone) if gone else changed
        return changed if len(changed) == len(model) - len(gone) else None

    def apply(self, graph: Graph) -> tuple[dict[Hashable, int], float]:
        """Change `graph`. Return the neurons added at each node, and what they cost."""
        added: dict[Hashable, int] = {}
        cost = 0.0
        queue = list(self.changes if self.voter is None else self._deepen(graph))
        for node, change in queue:
            data = graph.nodes[node]
            added[node] = change
            cost += change * _cost(graph, node)
            if count := int(data.get("count", 1)) + change:
                data["count"] = count
                continue
            senders = list(graph.predecessors(node))
            graph.remove_node(node)
            for sender in senders:  # What nothing reads any more goes too.
                if not graph.degree(sender):
                    graph.remove_node(sender)
                elif not graph.out_degree(sender):
                    queue.append((sender, -int(graph.nodes[sender].get("count", 1))))
        return added, cost

    def _deepen(self, graph: Graph) -> list[tuple[Hashable, int]]:
        [(node, _)] = self.changes
        data, onward = graph.nodes[node], list(graph.out_edges(node, data=True))
        stem = str(node).partition("+")[0]
        number = next(
            i for i in counting(1) if not {f"{stem}+{i}", f"{stem}+{i} vote"} & graph.nodes.keys()
        )
        trio: Hashable = f"{stem}+{number}"
        voter = f"{trio} vote"
        if data.get("count", 1) > 1:
            data["count"] -= 1
            graph.add_nodes_from([(trio, data | {"count": 1})])
            graph.add_edges_from(
                [(u, trio, dict(d)) for u, _, d in graph.in_edges(node, data=True)]
            )
        else:
            trio = node
            graph.remove_edges_from([edge[:2] for edge in onward])
        graph.add_nodes_from([(voter, dict(self.voter or (), count=0))])
        graph.add_edges_from([(trio, voter, {}), *((voter, v, dict(d)) for _, v, d in onward)])
        return [(trio, 2), (voter, 1)]


def _cost(graph: Graph, node: Hashable) -> float:
    return float(filled(graph.nodes[node], parameters_of(graph)).get("cost", 1))


@dataclass
class MoveOptions:
    """The limits on how a network may change.

    Attributes
    ----------
    direction
        It is +1 to add neurons, and -1 to remove them.
    frozen
        The nodes that must stay as they are.
    fan_in, voter
        The most inputs that a vote may have, and the attributes of a voter that this calls for.
    step_size
        The stride of a wide layer, as a share of its width.
    symmetric
        Whether the network is made of votes that treat 0 and 1 alike.
    """

    direction: int
    frozen: Collection[Hashable] = frozenset()
    fan_in: int | None = None
    voter: dict[str, Any] = field(default_factory=dict)
    step_size: float = 0.01
    symmetric: bool = False


def cap(neuron: Neuron) -> int:
    """Return the most copies that growth may give a node."""
    limit = neuron.max_count or MAX_COUNT
    if neuron.layer:
        return min(limit, max(1, len(neuron.layer.eigen_neurons)))
    return min(limit, saturation(neuron.spectrum, neuron.samples)) if neuron.spectrum else limit


def adjustable(model: Model, frozen: Collection[Hashable]) -> dict[int, list[int]]:
    """Map each neuron that feeds only votes, and whose copies could differ, to its readers."""
    readers: dict[int, list[int]] = defaultdict(list)
    noisy = {
        v
        for v, n in enumerate(model.neurons)
        if n.noise
        or n.rule.variance
        or (n.failure and not n.column)
        or n.spectrum
        or n.layer
        or n.count > 1
    }
    for node, (inputs, wires) in enumerate(zip(model.inputs, model.wires, strict=True)):
        for sender, wire in zip(inputs, wires, strict=True):
            readers[sender].append(node)
            if wire.noise or wire.failure:
                noisy |= {sender, node}
    return {
        node: readers[node]
        for node in sorted(noisy)
        if model.inputs[node]
        and readers[node]
        and model.names[node] not in frozen
        and all(model.neurons[v].rule.resizable for v in readers[node])
    }


def moves(model: Model, options: MoveOptions) -> Iterator[Move]:
    """Yield the moves worth trying: one copy, a pair, and under a fan-in limit a new voter."""
    readers, sign = adjustable(model, options.frozen), options.direction
    fan_ins = {v: model.fan_in(v) for v in {v for row in readers.values() for v in row}}

    def fits(*changes: tuple[int, int]) -> bool:
        after: dict[int, int] = {}
        for node, change in changes:
            neuron = model.neurons[node]
            if neuron.count + change < 0 or (change > 0 and neuron.count + change > cap(neuron)):
                return False
            for reader in readers[node]:
                after[reader] = after.get(reader, fan_ins[reader]) + change
        limit = options.fan_in if sign > 0 and options.fan_in else float("inf")
        return all(0 < fan_in <= limit for fan_in in after.values())

    def in_pairs(node: int) -> bool:
        """Say whether one more copy is useless, as in an odd vote of like, independent ones."""
        neuron, [reader, *others] = model.neurons[node], readers[node]
        alone = not others and fan_ins[reader] == neuron.count and model.neurons[reader].count == 1
        silent = neuron.failure or model.wires[reader][0].failure
        return options.symmetric and alone and not silent and neuron.count % 2 == 1

    colours = _colours(model) if len(readers) > _MANY else list(range(len(model)))
    votes: dict[tuple[int, ...], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for node, row in readers.items():
        votes[tuple(row)][colours[node]].append(node)
    offered = set()
    for kinds in votes.values():
        members = [node for alike in kinds.values() for node in alike[:2]]
        members.sort(
            key=lambda node: crossover_of(model.neurons[node].noise) if len(members) > _FEW else 0
        )
        pairs = combinations(members, 2) if len(members) <= _FEW else pairwise(members)
        tries: list[tuple[tuple[int, int], ...]] = [((u, sign), (v, sign)) for u, v in pairs]
        for node, *_ in kinds.values():
            count = model.neurons[node].count
            stride = 2 * int(count * options.step_size / 2) if count >= _WIDE else 0
            while stride and not fits((node, sign * (stride + 1))):
                stride = 2 * (stride // 4)
            strides = [stride + 1 - count % 2] if stride else [1, 2]
            tries += [((node, sign * step),) for step in strides if step > 1 or not in_pairs(node)]
        for changes in tries:
            look = tuple((colours[node], change) for node, change in changes)
            if look not in offered and fits(*changes):
                offered.add(look)
                yield Move(tuple((model.names[node], change) for node, change in changes))
    if sign > 0 and options.fan_in and options.fan_in >= 3:
        for node in {colours[node]: node for node in readers}.values():
            neuron = model.neurons[node]
            free = cap(neuron) == MAX_COUNT and not neuron.correlation
            own = neuron.noise or neuron.failure or any(wire.noisy for wire in model.wires[node])
            if free and own and not fits((node, 2)):
                yield Move(((model.names[node], 2),), tuple(options.voter.items()))


def doublings(
    model: Model, options: MoveOptions, skipped: Collection[Hashable], allowance: float
) -> Iterator[list[Move]]:
    """Yield for each node the moves of 4, 8, 16... copies, up to the most that it may gain.

    Beside a strong voter, a weak one gains nothing until enough copies can outvote it.
    """
    readers, colours = adjustable(model, options.frozen), _colours(model)
    for node in {colours[v]: v for v in readers if model.names[v] not in skipped}.values():
        neuron = model.neurons[node]
        room = min(cap(neuron) - neuron.count, allowance / neuron.cost, _MOST_AT_ONCE)
        if options.fan_in:
            room = min(room, options.fan_in - max(map(model.fan_in, readers[node])))
        if (most := int(room)) > 2:
            steps = [*(2**power for power in range(2, (most - 1).bit_length())), most]
            yield [Move(((model.names[node], step),)) for step in steps]


def _colours(model: Model) -> list[int]:
    """Give each node a number, shared by those alike in all that lies before and after them."""
    palette: dict[Hashable, int] = {}

    def colour(*looks: Hashable) -> int:
        return palette.setdefault(looks, len(palette))

    before: list[int] = []
    for neuron, inputs, wires in zip(model.neurons, model.inputs, model.wires, strict=True):
        links = sorted(colour(before[u], wire) for u, wire in zip(inputs, wires, strict=True))
        before.append(colour(neuron, *links))
    after: list[list[int]] = [[] for _ in before]
    for node in reversed(range(len(model))):
        before[node] = colour(before[node], *sorted(after[node]))
        for sender, wire in zip(model.inputs[node], model.wires[node], strict=True):
            after[sender].append(colour(before[node], wire))
    return before
