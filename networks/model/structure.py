"""A whole network in topological order, and the ways to cut and expand it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, repeat
from operator import attrgetter, is_not
from typing import TYPE_CHECKING, TypeAlias

import networkx as nx

from networks.errors import NetworkError
from networks.model.parts import (
    PLAIN_NEURON,
    PLAIN_WIRE,
    Copy,
    Neuron,
    Wire,
    added_variance,
    hard,
    is_binary,
)
from networks.rules.base import Wiring
from networks.rules.majority import MAJORITY

if TYPE_CHECKING:
    from networks.measurement.table import Table

# One node: its name, its neuron, the nodes that it reads, and the wires from them.
Node: TypeAlias = tuple[Hashable, Neuron, Sequence[int], Sequence[Wire]]


def is_plain(neuron: Neuron, wires: Sequence[Wire]) -> bool:
    """Say whether the neuron repeats a bit that all its inputs agree on, whatever their number."""
    if neuron.rule is not MAJORITY or neuron.threshold:
        return neuron.rule.soft
    return wires.count(PLAIN_WIRE) == len(wires) or min(wire.weight for wire in wires) > 0


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A valid network. Nodes are numbered so that every input comes before its reader.

    Node `v` reads the nodes `inputs[v]` over `wires[v]`; a node may appear twice, and an ordered
    rule's inputs are in their order. A source has no inputs.

    With one source, `references` may give each output's reference bit when the source is 0 and
    when it is 1. An engine must then use it, because the model may be a collapsed form whose own
    noiseless output means nothing. Without it, the reference is the noiseless output.
    """

    names: Sequence[Hashable]
    neurons: Sequence[Neuron]
    inputs: Sequence[Sequence[int]]
    wires: Sequence[Sequence[Wire]]
    outputs: tuple[int, ...]
    references: tuple[tuple[int, int], ...] | None = None
    assumptions: tuple[str, ...] = ()
    costs: tuple[float, float] = (1.0, 1.0)  # Of a false alarm, and of a miss.
    prior_rows: int = 0  # The rows in which the source's prior was counted, if it was.

    @classmethod
    def of(cls, nodes: Sequence[Node], references: tuple[tuple[int, int]] | None = None) -> Model:
        """Return the model of these nodes, whose last is the output."""
        names, neurons, inputs, wires = zip(*nodes, strict=True)
        return cls(names, neurons, inputs, wires, (len(nodes) - 1,), references)

    @property
    def nodes(self) -> list[Node]:
        """The name, neuron, inputs and wires of each node."""
        return list(zip(self.names, self.neurons, self.inputs, self.wires, strict=True))

    def with_nodes(self, nodes: Sequence[Node], outputs: Iterable[int]) -> Model:
        """Return a model of other nodes, with the same references, assumptions and costs."""
        names, neurons, inputs, wires = zip(*nodes, strict=True)
        return replace(
            self, names=names, neurons=neurons, inputs=inputs, wires=wires, outputs=(*outputs,)
        )

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Model({len(self)} nodes, {len(self.outputs)} outputs)"

    @cached_property
    def sources(self) -> list[int]:
        """The nodes without inputs."""
        return [node for node, inputs in enumerate(self.inputs) if not inputs]

    @cached_property
    def table(self) -> Table | None:
        """The rows from which measured nodes take their values, if there are such nodes."""
        return next((neuron.column.table for neuron in self.neurons if neuron.column), None)

    @cached_property
    def last_readers(self) -> list[int]:
        """The last node that reads each node, or 0 if none does."""
        last = [0] * len(self)
        for node, inputs in enumerate(self.inputs):
            for sender in inputs:
                last[sender] = node
        return last

    @cached_property
    def depths(self) -> list[int]:
        """The length of the longest path from a source to each node."""
        depths: list[int] = []
        for inputs in self.inputs:
            depths.append(1 + max(map(depths.__getitem__, inputs), default=-1))
        return depths

    @cached_property
    def soft_nodes(self) -> list[int]:
        """The nodes whose rule estimates the bit of a dominator."""
        return [node for node, neuron in enumerate(self.neurons) if neuron.rule.soft]

    @cached_property
    def factor_nodes(self) -> list[int]:
        """The nodes whose noise has a shared normal factor."""
        return [v for v, n in enumerate(self.neurons) if n.correlation and n.has_factor]

    @property
    def reads_values(self) -> bool:
        """Whether a calibrated soft rule reads more than bits."""
        evidence = (each for node in self.soft_nodes for each in self.neurons[node].evidence)
        return not all(is_binary(each.channel) for each in evidence)

    @cached_property
    def analog(self) -> bool:
        """Whether some neuron is analog."""
        return any(neuron.rule.analog for neuron in self.neurons)

    @cached_property
    def noisy_readers(self) -> set[int]:
        """The nodes with an incoming wire that has a channel, or can fail."""
        noise, failure = attrgetter("noise"), attrgetter("failure")
        return {
            node
            for node, row in enumerate(self.wires)
            if any(map(failure, row)) or any(map(is_not, map(noise, row), repeat(None)))
        }

    @cached_property
    def noisy(self) -> bool:
        """Whether any neuron or wire has noise, or can fail."""
        own = (n.noise is not None or n.failure or n.rule.variance or n.layer for n in self.neurons)
        return any(own) or bool(self.noisy_readers)

    @cached_property
    def read_as_values(self) -> set[int]:
        """The nodes that an analog neuron reads."""
        rows = (row for n, row in zip(self.neurons, self.inputs, strict=True) if n.rule.analog)
        return set[int]().union(*rows)

    @cached_property
    def read_as_bits(self) -> set[int]:
        """The nodes whose bit an output, a wire, or a neuron that is not analog takes."""
        found = {*self.outputs, *self.dominators.values()}
        for node, (_, neuron, inputs, wires) in enumerate(self.nodes):
            if not neuron.rule.analog:
                found.update(inputs)
            elif node in self.noisy_readers:
                found.update(compress(inputs, (added_variance(w.noise) is None for w in wires)))
        return found

    @cached_property
    def plain(self) -> bool:
        """Whether every vote is plain, so that a lone source's bit is every node's reference."""
        return all(map(is_plain, self.neurons, self.wires))

    @property
    def uneven(self) -> bool:
        """Whether a prior or the costs favour one bit."""
        priors = {self.neurons[source].prior for source in self.sources}
        return priors != {0.5} or self.costs[0] != self.costs[1]

    @property
    def error_costs(self) -> tuple[float, float]:
        """The `costs` of a lone output. That any of several is wrong has no price."""
        return self.costs if len(self.outputs) == 1 else (1, 1)

    @property
    def measure(self) -> str:
        """What a target bounds: the "risk" if errors have costs, and otherwise the "crossover"."""
        return "crossover" if self.error_costs == (1, 1) else "risk"

    @cached_property
    def dominators(self) -> dict[int, int]:
        """The immediate dominator of each soft node. One copy among several dominates nothing."""
        if not self.soft_nodes:
            return {}
        flow = nx.DiGraph((u, v) for v, inputs in enumerate(self.inputs) for u in inputs or [-1])
        nearest = nx.immediate_dominators(flow, -1)
        for node in range(len(self)):
            if nearest[node] >= 0 and self.neurons[nearest[node]].count > 1:
                nearest[node] = nearest[nearest[node]]
        for node in self.soft_nodes:
            if nearest[node] < 0:
                raise NetworkError(
                    f"node {self.names[node]!r}: rule {self.neurons[node].rule.name!r} estimates "
                    "one bit, but no single node lies on every path from the sources to it"
                )
        return {node: nearest[node] for node in self.soft_nodes}

    @cached_property
    def detectors(self) -> set[int]:
        """The votes that hold one neuron's real value, which nothing else reads, to a threshold."""
        found = set()
        for node in self.soft_nodes:
            vote, (sender, *others) = self.neurons[node], self.inputs[node]
            lone = not others and vote.count == self.neurons[sender].count == 1
            real = self.wires[node][0].noise is None and not is_binary(self.neurons[sender].noise)
            if lone and real and (vote.threshold or vote.awaits_bayes):
                found.add(node)
        readers = Counter(chain(self.outputs, *self.inputs)) if found else {}
        return {node for node in found if readers[self.inputs[node][0]] == 1}

    @cached_property
    def symmetric_channels(self) -> bool:
        """Whether the hard decision of every channel treats 0 and 1 alike."""
        noises = {n.noise for n in self.neurons} | {w.noise for row in self.wires for w in row}
        return all(isinstance(noise, float) or hard(noise).symmetric for noise in noises)

    def wiring(self, node: int) -> Wiring:
        """Return what the rule of `node` knows of its inputs."""
        neuron, counts = self.neurons[node], [self.neurons[u].count for u in self.inputs[node]]
        weights = [wire.weight for wire in self.wires[node]]
        return Wiring(counts, weights, neuron.threshold, neuron.evidence)

    def fan_in(self, node: int) -> int:
        """Return how many inputs one copy of `node` reads."""
        return sum(self.neurons[sender].count for sender in self.inputs[node])

    def ancestors(self, ends: Iterable[int], start: int = -1) -> list[int]:
        """Return `ends` and all that they depend on, in order, looking no further than `start`."""
        found = set(ends)
        queue = list(found)
        for node in queue:
            if node != start:
                fresh = set(self.inputs[node]) - found
                found |= fresh
                queue += fresh
        return sorted(found)

    def cone(self, outputs: Sequence[int], start: int = -1) -> Model:
        """Return the part that `outputs` depend on. A dominator `start` becomes its fair source."""
        kept = self.ancestors(outputs, start)
        number = {node: index for index, node in enumerate(kept)}
        known = dict(zip(self.outputs, self.references or (), strict=False))
        return Model(
            [self.names[v] for v in kept],
            [PLAIN_NEURON if v == start else self.neurons[v] for v in kept],
            [[] if v == start else [number[u] for u in self.inputs[v]] for v in kept],
            [[] if v == start else self.wires[v] for v in kept],
            tuple(number[v] for v in outputs),
            tuple(known[v] for v in outputs) if start < 0 and known.keys() >= {*outputs} else None,
            self.assumptions,
            self.costs,
            self.prior_rows if start < 0 else 0,
        )

    def without(self, nodes: Set[int]) -> Model:
        """Return what the outputs depend on once no vote reads these nodes."""
        inputs, wires = list(self.inputs), list(self.wires)
        for reader, senders in enumerate(self.inputs):
            if not nodes.isdisjoint(senders):
                kept = [sender not in nodes for sender in senders]
                inputs[reader] = list(compress(senders, kept))
                wires[reader] = list(compress(wires[reader], kept))
        return replace(self, inputs=inputs, wires=wires).cone(self.outputs)

    def expand_copies(self, copies: Mapping[int, Sequence[Neuron]] | None = None) -> Model:
        """Return the model with each counted node, or each one in `copies`, as separate neurons.

        They are named `Copy(node, index)`. Those of a correlated node keep their `correlation`,
        and `Copy.node` says which of them share a flip probability. Check the size first.
        """
        if copies is None:
            copies = {
                node: [neuron._replace(count=1)] * neuron.count
                for node, neuron in enumerate(self.neurons)
                if neuron.count > 1
            }
        nodes: list[Node] = []
        spans: list[range] = []
        for node, name in enumerate(self.names):
            group = copies.get(node, [self.neurons[node]])
            places = [place for place, u in enumerate(self.inputs[node]) for _ in spans[u]]
            if evidence := self.neurons[node].evidence:
                judged = tuple(evidence[place] for place in places)
                group = [neuron._replace(evidence=judged) for neuron in group]
            spans.append(range(len(nodes), len(nodes) + len(group)))
            names = [Copy(name, i) for i in range(len(group))] if len(group) > 1 else [name]
            inputs = [copy for u in self.inputs[node] for copy in spans[u]]
            wires = [self.wires[node][place] for place in places]
            nodes += [(*named, inputs, wires) for named in zip(names, group, strict=True)]
        return self.with_nodes(nodes, (spans[node][0] for node in self.outputs))

    def with_deciders(self, deciders: Mapping[int, Node], leaders: Mapping[int, int]) -> Model:
        """Return the model in which some nodes only relay the decision of a new node.

        `deciders[v]` is put just before node v, and node u relays the one before `leaders[u]`.
        """
        nodes: list[Node] = []
        number: list[int] = []
        for node, (name, neuron, inputs, wires) in enumerate(self.nodes):
            if node in deciders:
                title, decider, senders, links = deciders[node]
                nodes.append((title, decider, [number[u] for u in senders], links))
            number.append(len(nodes))
            if node in leaders:
                nodes.append((name, neuron.as_relay(), [number[leaders[node]] - 1], [PLAIN_WIRE]))
            else:
                nodes.append((name, neuron, [number[u] for u in inputs], wires))
        return self.with_nodes(nodes, (number[node] for node in self.outputs))
