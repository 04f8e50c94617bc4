"""From a model to its variables.

A neuron is a variable with the values 0, 1 and perhaps silence. A wide rule adds a counter's
states, correlated copies add their flips, and several sources add a noiseless twin of each neuron.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from channels.numerics.checks import Floats
from networks.engines.factors import tables
from networks.engines.factors.sweep import MOST_HELD, sweep
from networks.engines.factors.tables import Factor
from networks.model.parts import layer_of
from networks.model.reference import noiseless_network
from networks.model.structure import Model
from networks.rules.base import Rule
from networks.rules.counters import Automaton

_OPERATIONS_PER_BYTE = 15  # Building holds about one byte for this many operations.

_CONSTANT = -1  # In place of a parent that has one value.
_BIT = (0, 1)
_MOST_VOTE_ROWS = 128  # In a table. With more, a counter reads the inputs one by one.
_MOST_GATE_ROWS = 8
_sent = lru_cache(1024)(tables.sent)


class Variable(NamedTuple):
    """A random variable, whose parents come before it. `owner` is a node of the model."""

    parents: tuple[int, ...]
    table: Factor
    owner: int
    noiseless: bool


@dataclass(frozen=True, repr=False, eq=False)
class FactorGraph:
    """The variables of a model, in an order that keeps few alive. The last is the verdict.

    If `mirrored`, they describe a source of 0 only, and a source of 1 gives the mirror image.
    """

    model: Model
    variables: list[Variable]
    mirrored: bool

    def log_joint(self, verdict: Floats) -> Floats:
        """Return ln P(reference, output), given the log distribution of the last variable."""
        if verdict.shape == (2,):
            return np.array([verdict, [-np.inf, -np.inf]])
        joint = verdict.reshape(*verdict.shape[:-1], 2, 2)
        if not self.mirrored:
            return joint
        zero, one = tables.source(self.model.neurons[self.model.sources[0]].prior).logs
        return np.logaddexp(joint + zero, joint[..., ::-1, ::-1] + one)  # type: ignore[no-any-return]


def reads_bits(model: Model) -> bool:
    """Say whether every neuron reads hard decisions, with no rows and no normal factor."""
    return not (model.table or model.reads_values or model.factor_nodes)


def build_cost(model: Model, limit: float) -> tuple[float, float]:
    """Forecast the operations and bytes of `build`, stopping once past `limit`."""
    twins = 1 if model.references else 2
    cost = twins * 1.5e4 * len(model)
    for node, neuron in enumerate(model.neurons):
        if cost > limit:
            break
        fan_in = model.fan_in(node)
        each = fan_in * (2e3 if fan_in < 4 else 6e3 if fan_in < 8 else 6e4 + 100 * fan_in)
        if neuron.rule.ordered:
            each += 2.0 ** min(fan_in, 100) * (50 * fan_in + neuron.rule.call_cost)
        each += (5e4 + 50 * neuron.count) * (neuron.correlation > 0)
        cost += twins * (neuron.count * (1.5e4 + each) - 1.5e4)
    return cost, cost / _OPERATIONS_PER_BYTE


def build(model: Model) -> FactorGraph:
    """Return the variables of a model that `reads_bits`. It may raise `TooManyStatesError`."""
    owners = [node for node, neuron in enumerate(model.neurons) for _ in range(neuron.count)]
    builder = _Builder(model.expand_copies() if len(owners) > len(model) else model, owners)
    return FactorGraph(model, builder.variables, builder.mirrored)


def _ancestry(variables: list[Variable]) -> list[Variable]:
    """Return the last variable and those that it depends on, renumbered."""
    needed = {len(variables) - 1}
    for number in reversed(range(len(variables))):
        if number in needed:
            needed.update(variables[number].parents)
    if len(needed) == len(variables):
        return variables
    place = {number: index for index, number in enumerate(sorted(needed))}
    kept = (variables[number] for number in place)
    return [each._replace(parents=tuple(place[p] for p in each.parents)) for each in kept]


class _Decider(NamedTuple):
    """All that a neuron's decision on hard inputs depends on."""

    rule: Rule
    scores: tuple[tuple[float, ...], ...]
    threshold: float

    def counter(self, arrivals: Sequence[Factor]) -> Automaton:
        """Return the machine that applies the rule. An input that may be silent then adds 0."""
        scores = self.scores or [()] * len(arrivals)
        rows = [(*row, 0.0)[: each.size] for row, each in zip(scores, arrivals, strict=True)]
        return self.rule.counter(rows, self.threshold)


@lru_cache(1024)
def _tabulate(decider: _Decider, arrivals: tuple[Factor, ...]) -> Factor:
    """Return the decision given the senders."""
    if not decider.rule.ordered:
        return tables.decision(decider.counter(arrivals).tabulated(), arrivals)
    chances = decider.rule.table(len(arrivals)).reshape((2,) * len(arrivals), order="F")
    return tables.decision(chances, arrivals)


class _World:
    """The network as it is, or without noise: each node's variable, and unfinished counts."""

    def __init__(self, model: Model, noiseless: bool) -> None:
        self.model, self.noiseless = model, noiseless
        self.variable: dict[int, int] = {}
        self.counts: dict[int, _Count] = {}
        self.deciders: list[_Decider] = []
        self.eager = defaultdict(list)  # The readers that take a node's value as soon as it exists.
        known: dict[Hashable, _Decider] = {}
        for node, (_, neuron, inputs, wires) in enumerate(model.nodes):
            key = (neuron.rule, neuron.threshold, id(neuron.evidence), *wires)
            if key not in known:
                scores = tuple(map(tuple, neuron.rule.scores(model.wiring(node))))
                known[key] = _Decider(neuron.rule, scores, neuron.threshold)
            self.deciders.append(known[key])
            if len(inputs) > MOST_HELD and not neuron.rule.ordered:
                for sender in set(inputs):
                    self.eager[sender].append(node)


@dataclass
class _Count:
    """A counter at work: its steps so far, the latest state, and the decision at the end."""

    steps: Sequence[tuple[int, Factor]]
    decided: Factor
    taken: int = 0
    state: int = _CONSTANT


def _is_mirrored(world: _World) -> bool:
    """Say whether inverting the lone source inverts the whole network."""
    model = world.model
    return (
        bool(model.references)
        and all(model.inputs[node] for node in model.outputs)
        and all(zero != one for zero, one in model.references or ())
        and all(rule.is_self_dual(scores, at) for rule, scores, at in set(world.deciders))
        and model.symmetric_channels
    )


class _Builder:
    def __init__(self, model: Model, owners: list[int]) -> None:
        self.model, self.owners = model, owners
        self.variables: list[Variable] = []
        self._urns: dict[Hashable, tuple[int, int]] = {}
        self._counter = cache(self._make_counter)
        actual = _World(model, noiseless=False)
        self.mirrored = _is_mirrored(actual)
        order = sweep(model)
        self._rank = {node: rank for rank, node in enumerate(order)}
        worlds = [actual] if model.references else [_World(noiseless_network(model), True), actual]
        outputs = dict(zip(model.outputs, model.references or [_BIT] * len(model), strict=False))
        verdict = _CONSTANT
        for node in order:
            for world in worlds:
                if world is actual and not model.inputs[node] and len(worlds) > 1:
                    actual.variable[node] = worlds[0].variable[node]
                else:
                    world.variable[node] = self._place(world, node)
                for reader in world.eager.get(node, ()):
                    self._count(world, reader)
            if node in outputs:
                verdict = self._judge(worlds, node, outputs[node], verdict)
        self.variables = _ancestry(self.variables[: verdict + 1])

    def _add(
        self, parents: Sequence[int], table: Factor, node: int, noiseless: bool = False
    ) -> int:
        """Append a variable, without its constant and repeated parents, and return its number."""
        if table.size == 1:
            return _CONSTANT
        kept = tuple(parents)
        if _CONSTANT in kept or len(set(kept)) < len(kept):
            kept = tuple(parent for parent in dict.fromkeys(parents) if parent != _CONSTANT)
            axes = tuple(kept.index(parent) if parent in kept else -1 for parent in parents)
            table = (_merged if table.logs.size < 1000 else _merged.__wrapped__)(table, axes)
        self.variables.append(Variable(kept, table, self.owners[node], noiseless))
        return len(self.variables) - 1

    def _values(self, world: _World, node: int) -> tuple[int, ...]:
        if self.mirrored and not self.model.inputs[node]:
            return (0,)
        return (0, 1, 2) if world.model.neurons[node].failure else _BIT

    def _arrivals(self, world: _World, node: int) -> tuple[Factor, ...]:
        coin, model = not world.deciders[node].scores, world.model
        return tuple(
            tables.arrival(self._values(world, sender), wire.noise, wire.failure, coin)
            for sender, wire in zip(model.inputs[node], model.wires[node], strict=True)
        )

    def _place(self, world: _World, node: int) -> int:
        """Add a node's variables, and return the one that it sends."""
        model, neuron = self.model, world.model.neurons[node]
        if not model.inputs[node]:
            table = tables.source(model.neurons[node].prior)
            return _CONSTANT if self.mirrored else self._add((), table, node, noiseless=True)
        if world.noiseless and model.neurons[node].rule.soft:  # Its twin repeats one bit.
            return world.variable[world.model.inputs[node][0]]
        parents, decided = self._decide(world, node)
        if world.noiseless:
            return self._add(parents, decided, node, noiseless=True)
        if neuron.correlation:
            parents.append(self._flip(node))
            return self._add(parents, tables.flipped(decided, neuron.failure), node)
        send = _sent if decided.logs.size < 1000 else tables.sent
        return self._add(parents, send(decided, neuron.noise, neuron.failure), node)

    def _decide(self, world: _World, node: int) -> tuple[list[int], Factor]:
        """Return the parents of a node's decision, and its table."""
        decider, inputs = world.deciders[node], world.model.inputs[node]
        ordered, most = decider.rule.ordered, _MOST_VOTE_ROWS if decider.scores else _MOST_GATE_ROWS
        if len(inputs) <= MOST_HELD or ordered:
            arrivals = self._arrivals(world, node)
            if ordered or math.prod([max(each.logs.shape) for each in arrivals]) <= most:
                parents = [world.variable[sender] for sender in inputs]
                if len(inputs) > 4 and ordered:  # Silence would swell the table.
                    for place, each in enumerate(arrivals):
                        if len(each.logs) == 3:
                            parents[place] = self._add([parents[place]], each, node)
                    plain = tables.arrival(_BIT, None, 0.0, True)
                    arrivals = tuple(plain if len(each.logs) == 3 else each for each in arrivals)
                tabulate = _tabulate if len(inputs) < 8 else _tabulate.__wrapped__
                return parents, tabulate(decider, arrivals)
        self._count(world, node)
        count = world.counts.pop(node)
        return [count.state], count.decided

    def _count(self, world: _World, node: int) -> None:
        """Let a node's counter read the inputs that exist by now."""
        if node not in world.counts:
            inputs, arrivals = self.model.inputs[node], self._arrivals(world, node)
            places = sorted(range(len(inputs)), key=lambda place: self._rank[inputs[place]])
            rule, scores, threshold = world.deciders[node]
            decider = _Decider(rule, scores and tuple(scores[place] for place in places), threshold)
            steps, decided = self._counter(decider, tuple(arrivals[place] for place in places))
            senders = [inputs[place] for place in places]
            world.counts[node] = _Count(list(zip(senders, steps, strict=True)), decided)
        count = world.counts[node]
        while count.taken < len(count.steps) and count.steps[count.taken][0] in world.variable:
            sender, table = count.steps[count.taken]
            parents = [count.state, world.variable[sender]]
            count.state = self._add(parents, table, node, world.noiseless)
            count.taken += 1

    @staticmethod
    def _make_counter(
        decider: _Decider, arrivals: tuple[Factor, ...]
    ) -> tuple[list[Factor], Factor]:
        moves, chance = decider.counter(arrivals)
        return list(map(tables.counted, moves, arrivals)), tables.decision(chance)

    def _flip(self, node: int) -> int:
        """Add whether a correlated copy flips, and the count of flips in its layer before it."""
        name, neuron = self.model.names[node], self.model.neurons[node]
        layer = layer_of(name)
        flips, draws = _CONSTANT, 0
        if layer in self._urns:
            flips, last = self._urns[layer]
            draws = 1 if flips == _CONSTANT else self.variables[flips].table.size
            sums = np.add.outer(np.arange(draws), np.arange(2))
            flips = self._add([flips, last], tables.function(sums, draws + 1), node)
        flip = self._add([flips], tables.urn(neuron.noise, neuron.correlation, draws), node)
        self._urns[layer] = flips, flip
        return flip

    def _judge(
        self, worlds: list[_World], node: int, references: tuple[int, ...], earlier: int
    ) -> int:
        """Add the verdict on an output, and on those before it."""
        decider = self.model.sources[0] if self.model.references else node
        parents = [worlds[0].variable[decider], worlds[-1].variable[node]]
        references = references[:1] if self.mirrored else references
        values = self._values(worlds[-1], node)
        if len(self.model.outputs) == 1:
            return self._add(parents, tables.verdict(references, values, None), node)
        table = tables.verdict(references, values, 1 if earlier == _CONSTANT else 2)
        return self._add([earlier, *parents], table, node)


@lru_cache(1024)
def _merged(table: Factor, axes: tuple[int, ...]) -> Factor:
    """Return the table with its parent i moved to `axes[i]`, or dropped if that is -1."""
    index = tuple(0 if axis < 0 else slice(None) for axis in axes)
    last = max(axes) + 1
    labels: Any = [*(axis for axis in axes if axis >= 0), last, ...]
    merged: Any = [*range(last + 1), ...]
    return table.viewed(lambda array: np.einsum(array[index], labels, merged))
