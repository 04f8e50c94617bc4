"""The changes that growth and pruning can make to a network."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any, NamedTuple

from networks.model.attributes import MAX_COUNT, read_neuron
from networks.model.building import Graph
from networks.model.parameters import filled, parameters_of
from networks.model.parts import PLAIN_WIRE, Neuron, Wire, crossover_of
from networks.model.structure import Model, Node
from networks.rules.majority import MAJORITY
from networks.spectra import saturation

FEW = 6  # Among this many neurons of a vote, every pair is a move.
_WIDE = 1000  # A layer this wide changes in strides, as a pair would hardly show.
_MOST_AT_ONCE = 2**30


@dataclass
class MoveOptions:
    """The limits on how a network may change.

    Attributes
    ----------
    direction
        It is +1 to add neurons, and -1 to remove them.
    frozen
        The nodes that must stay as they are.
    fan_in, voter_noise, voter_cost
        The most inputs that a vote may have, and the crossover and price of a new voter.
    step_size
        The stride of a wide layer, as a share of its width.
    symmetric
        Whether the network is made of votes that treat 0 and 1 alike.
    allowance
        The cost that may still be added.
    """

    direction: int
    frozen: Collection[Hashable] = frozenset()
    fan_in: int | None = None
    voter_noise: float = 0.0
    voter_cost: float = 1.0
    step_size: float = 0.01
    symmetric: bool = False
    allowance: float = math.inf

    @property
    def voter(self) -> dict[str, Any]:
        """The attributes of a new voter."""
        noise = {"crossover": self.voter_noise} if self.voter_noise else {}
        return noise | ({} if self.voter_cost == 1 else {"cost": self.voter_cost})


@dataclass(frozen=True, slots=True)
class New:
    """The name, until the move is made, of the trio or the voter that `node` gets."""

    node: Hashable
    voter: bool


class Move(NamedTuple):
    """Add copies of some nodes, or with negative numbers remove them.

    One copy of each node in `tripled` becomes three under a new voter.
    """

    changes: tuple[tuple[Hashable, int], ...] = ()
    tripled: tuple[Hashable, ...] = ()

    @classmethod
    def of(cls, moves: Sequence["Move"]) -> "Move":
        """Return the move that makes all these, which must be on different nodes."""
        changes = tuple(change for move in moves for change in move.changes)
        return cls(changes, tuple(node for move in moves for node in move.tripled))

    @property
    def nodes(self) -> list[Hashable]:
        """The nodes that the move names."""
        return [*(node for node, _ in self.changes), *self.tripled]

    def apply(
        self, graph: Graph, options: MoveOptions
    ) -> tuple[dict[Hashable, int], dict[Hashable, Hashable]]:
        """Change `graph`. Return the neurons added at each node, and the names of new nodes."""
        added: dict[Hashable, int] = {}
        names: dict[Hashable, Hashable] = {}
        queue = list(self.changes)
        for node in self.tripled:
            trio, voter = _put_under_voter(graph, node, options.voter)
            names |= {New(node, False): trio, New(node, True): voter}
            queue += [(trio, 2), (voter, 1)]
        for node, change in queue:
            if node not in graph:  # It went with its reader.
                continue
            data = graph.nodes[node]
            added[node] = added.get(node, 0) + change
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
        return added, names


def _put_under_voter(graph: Graph, node: Hashable, voter: Any) -> tuple[Hashable, Hashable]:
    """Give one copy of `node` a voter, whose count is 0 so far. Return the names of the two."""
    data, onward = graph.nodes[node], list(graph.out_edges(node, data=True))
    stem, number = str(node).partition("+")[0], len(graph)
    while f"{stem}+{number}" in graph or f"{stem}+{number} vote" in graph:
        number += 1
    trio: Hashable = f"{stem}+{number}"
    vote = f"{trio} vote"
    if data.get("count", 1) > 1:
        data["count"] -= 1
        graph.add_nodes_from([(trio, data | {"count": 1})])
        graph.add_edges_from([(u, trio, dict(d)) for u, _, d in graph.in_edges(node, data=True)])
    else:
        trio = node
        graph.remove_edges_from([edge[:2] for edge in onward])
    graph.add_nodes_from([(vote, dict(voter, count=0))])
    graph.add_edges_from([(trio, vote, {}), *((vote, v, dict(d)) for _, v, d in onward)])
    return trio, vote


def cap(neuron: Neuron) -> int:
    """Return the most copies that growth may give a node."""
    limit = neuron.max_count or MAX_COUNT
    if neuron.layer:
        return min(limit, max(1, len(neuron.layer.eigen_neurons)))
    return min(limit, saturation(neuron.spectrum, neuron.samples)) if neuron.spectrum else limit


def part_error(part: Neuron | Wire) -> float:
    """Return about how often a neuron's or a wire's own channel is wrong, if silence is a coin."""
    return (crossover_of(part.noise) if part.noise else 0.0) + part.failure / 2


def own_error(model: Model, node: int) -> float:
    """Return about how often one copy errs by itself: in its channel, or in the wires into it."""
    wires = model.wires[node]
    arriving = 0.0 if wires.count(PLAIN_WIRE) == len(wires) else max(map(part_error, wires))
    return min(part_error(model.neurons[node]) + arriving, 1.0)


def is_free(neuron: Neuron) -> bool:
    """Say whether the neuron can have any number of independent copies."""
    bound = neuron.max_count or neuron.spectrum or neuron.layer
    return not (bound or neuron.correlation or neuron.column)


def replicable(model: Model) -> list[int]:
    """Return the neurons that send a mere bit, so that a vote of their copies can stand in."""
    unfit = set(model.dominators.values())
    for node, neuron in enumerate(model.neurons):
        if neuron.rule is not MAJORITY and not (neuron.rule.certain or neuron.rule.ordered):
            unfit.update([node, *model.inputs[node]])
    neurons = enumerate(model.neurons)
    return [v for v, neuron in neurons if model.inputs[v] and is_free(neuron) and v not in unfit]


@dataclass(frozen=True)
class Moves:
    """The moves that a model allows, and the model that each would leave."""

    model: Model
    options: MoveOptions
    _fan_ins: dict[int, int] = field(default_factory=dict)

    @cached_property
    def number(self) -> dict[Hashable, int]:
        """The number of each name."""
        return dict(zip(self.model.names, range(len(self.model)), strict=True))

    @cached_property
    def readers(self) -> list[list[int]]:
        """The readers of each node, once for each wire."""
        readers: list[list[int]] = [[] for _ in self.model.names]
        for node, inputs in enumerate(self.model.inputs):
            for sender in inputs:
                readers[sender].append(node)
        return readers

    @cached_property
    def adjustable(self) -> set[int]:
        """The neurons that feed only votes, and whose copies could differ."""
        model, frozen = self.model, self.options.frozen
        noisy, fixed = set[int](), set[int]()
        for node, n in enumerate(model.neurons):
            varies = n.noise or n.rule.variance or n.spectrum or n.layer
            if varies or n.count > 1 or (n.failure and not n.column):
                noisy.add(node)
            if not n.rule.resizable:
                fixed.update(model.inputs[node])
        for node in model.noisy_readers:
            for sender, wire in zip(model.inputs[node], model.wires[node], strict=True):
                noisy.update((sender, node) if wire.noise or wire.failure else ())
        readers, names = self.readers, model.names
        return {
            v for v in noisy - fixed if model.inputs[v] and readers[v] and names[v] not in frozen
        }

    @cached_property
    def _votable(self) -> set[int]:
        """The neurons that a new voter could stand in for."""
        model, options = self.model, self.options
        if (
            options.direction < 0
            or (options.fan_in or 3) < 3
            or (model.table and not options.fan_in)
        ):
            return set()
        nodes = set(replicable(model))
        if options.fan_in:
            nodes |= {v for v in self.adjustable if is_free(model.neurons[v])}
        for node, neuron in enumerate(model.neurons):
            if neuron.rule.ordered and model.wires[node][0].position is None:
                nodes.difference_update(model.inputs[node])  # A new node would be read last.
        return nodes

    def can_triple(self, node: int) -> bool:
        """Say whether one copy of a noisy neuron may become three under a new voter."""
        free = node in self._votable and self.model.names[node] not in self.options.frozen
        return free and own_error(self.model, node) > 0 and self._needs_voter(node)

    def _needs_voter(self, node: int) -> bool:
        """Say whether a new voter could do what two more copies in the present votes cannot."""
        model, readers = self.model, self.readers[node]
        if not readers:
            return False
        if model.neurons[node].count == 1 and len(model.inputs[readers[0]]) > 1:
            return True
        if node in self.adjustable:
            return not self.fits((node, 2))
        return model.neurons[node].count == 1

    @cached_property
    def changing(self) -> set[int]:
        """The neurons that some kind of move applies to."""
        return self.adjustable.union(filter(self.can_triple, range(len(self.model))))

    def fan_in(self, node: int) -> int:
        """Return how many inputs one copy of `node` reads."""
        if node not in self._fan_ins:
            self._fan_ins[node] = self.model.fan_in(node)
        return self._fan_ins[node]

    def fits(self, *changes: tuple[int, int]) -> bool:
        """Say whether these changes of count keep to the caps and the fan-in."""
        after: dict[int, int] = {}
        for node, change in changes:
            neuron = self.model.neurons[node]
            if neuron.count + change < 0 or (change > 0 and neuron.count + change > cap(neuron)):
                return False
            for reader in self.readers[node]:
                after[reader] = after.get(reader, self.fan_in(reader)) + change
        limit = (self.options.direction > 0 and self.options.fan_in) or math.inf
        return all(0 < fan_in <= limit for fan_in in after.values())

    def every(self) -> Iterator[Move]:
        """Yield all the moves."""
        votes: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for node in sorted(self.adjustable):
            votes[tuple(self.readers[node])].append(node)
        for members in votes.values():
            yield from map(self.named, self.among(members))
        yield from (
            Move(tripled=(self.model.names[node],))
            for node in sorted(self.changing)
            if self.can_triple(node)
        )

    def named(self, changes: Iterable[tuple[int, int]]) -> Move:
        """Return the move that makes these changes of count."""
        return Move(tuple((self.model.names[node], change) for node, change in changes))

    def among(self, members: Sequence[int]) -> Iterator[tuple[tuple[int, int], ...]]:
        """Yield changes of count for some inputs of a vote: one copy, two, or one each of two."""
        sign, steps = self.options.direction, [1, 2]
        pairs = combinations(members, 2) if len(members) <= FEW else pairwise(members)
        tries: list[tuple[tuple[int, int], ...]] = [((u, sign), (v, sign)) for u, v in pairs]
        if (
            members
            and self.model.table
            and self.model.neurons[self.readers[members[0]][0]].rule.soft
        ):
            tries, steps = [], [1]  # A fitted vote gains from every copy, and is slow to judge.
        for node in members:
            count = self.model.neurons[node].count
            stride = 2 * int(count * self.options.step_size / 2) if count >= _WIDE else 0
            while stride and not self.fits((node, sign * (stride + 1))):
                stride = 2 * (stride // 4)
            strides = [stride + 1 - count % 2] if stride else steps[self._in_pairs(node) :]
            tries += [((node, sign * step),) for step in strides]
        return (changes for changes in tries if self.fits(*changes))

    def _in_pairs(self, node: int) -> bool:
        """Say whether one more copy is useless, as in an odd vote of like, independent ones."""
        model, [reader, *others] = self.model, self.readers[node]
        neuron = model.neurons[node]
        alone = not others and self.fan_in(reader) == neuron.count
        silent = neuron.failure or model.wires[reader][0].failure
        odd = neuron.count % 2 == 1 and model.neurons[reader].count == 1
        return self.options.symmetric and alone and odd and not silent

    def doublings(self, node: int, allowance: float) -> list[Move]:
        """Return the moves of 4, 8, 16... copies of a node, up to the most that it may gain.

        Beside a strong voter, a weak one gains nothing until enough copies can outvote it.
        """
        neuron = self.model.neurons[node]
        room = min(cap(neuron) - neuron.count, allowance / neuron.cost, _MOST_AT_ONCE)
        if self.options.fan_in:
            room = min(room, self.options.fan_in - max(map(self.fan_in, self.readers[node])))
        if (most := int(room)) <= 2:
            return []
        steps = [*(2**power for power in range(2, (most - 1).bit_length())), most]
        return [self.named([(node, step)]) for step in steps]

    def price(self, move: Move) -> float:
        """Return the cost of a move, without any neurons that go with those that it removes."""
        neurons, number = self.model.neurons, self.number
        changes = [*move.changes, *((name, 2) for name in move.tripled)]
        copies = sum(change * neurons[number[name]].cost for name, change in changes)
        return copies + self.options.voter_cost * len(move.tripled)

    def after(self, move: Move, graph: Graph) -> tuple[Model, float] | None:
        """Return the changed model and the cost, or None if the move is not allowed."""
        changes = [(self.number[name], change) for name, change in move.changes]
        tied = any(graph.nodes[name].get("correlation") for name in move.tripled)
        if tied or not self.fits(*changes):
            return None
        model, neurons, gone = self.model, list(self.model.neurons), set()
        for node, change in changes:
            if count := neurons[node].count + change:  # A lone copy has no correlation.
                data = filled(graph.nodes[model.names[node]], parameters_of(graph))
                counted = read_neuron(data | {"count": count}, source=False)
                neurons[node] = neurons[node]._replace(count=count, correlation=counted.correlation)
            else:
                gone.add(node)
        changed, cost = replace(model, neurons=neurons), self.price(move)
        if move.tripled:
            changed = self._tripled(changed, {self.number[name] for name in move.tripled})
        if gone:
            changed = changed.without(gone)
            unread = {self.number[name] for name in self.number.keys() - changed.names} - gone
            for node in filter(model.inputs.__getitem__, unread):
                if model.names[node] in self.options.frozen:
                    return None
                cost -= neurons[node].count * neurons[node].cost
        return changed, cost

    def _tripled(self, model: Model, tripled: set[int]) -> Model:
        voter = read_neuron(self.options.voter, source=False)
        nodes: list[Node] = []
        number: list[int] = []  # Of what sends in each node's place.
        split: dict[int, int] = {}  # The voter that sends beside a node that keeps other copies.
        for node, (name, neuron, inputs, wires) in enumerate(model.nodes):
            senders = [number[u] for u in inputs]
            if split and not split.keys().isdisjoint(inputs):
                senders += [split[u] for u in inputs if u in split]
                wires = [*wires, *(w for u, w in zip(inputs, wires, strict=True) if u in split)]
            if node not in tripled:
                number.append(len(nodes))
                nodes.append((name, neuron, senders, wires))
                continue
            if neuron.count > 1:
                number.append(len(nodes))
                nodes.append((name, neuron._replace(count=neuron.count - 1), senders, wires))
                split[node] = len(nodes) + 1
            else:
                number.append(len(nodes) + 1)
            nodes.append((New(name, False), neuron._replace(count=3), senders, wires))
            nodes.append((New(name, True), voter, [len(nodes) - 1], [PLAIN_WIRE]))
        return model.with_nodes(nodes, [number[node] for node in model.outputs])
