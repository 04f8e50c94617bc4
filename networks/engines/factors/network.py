"""From a model to its variables.

A neuron is a variable with the values 0, 1 and perhaps silence. A wide rule adds a counter's
states, correlated copies add their flips, and several sources add a noiseless twin of each neuron.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from channels.numerics.checks import Floats
from channels.numerics.logarithms import has_equal_flips
from networks.engines.factors import tables
from networks.engines.factors.decisions import Rule, rule_of, tabulate
from networks.engines.factors.sweep import MOST_HELD, sweep
from networks.engines.factors.tables import Table
from networks.model.parts import (
    PLAIN_NEURON,
    PLAIN_WIRE,
    Copy,
    Neuron,
    Noise,
    Wire,
    hard,
    is_binary,
)
from networks.model.rules import SOFT_RULES
from networks.model.structure import Model

OPERATIONS_PER_BYTE = 15  # Building holds about one byte for this many operations.

_CONSTANT = -1  # In place of a parent that has one value.
_BIT = (0, 1)
_sent = lru_cache(1024)(tables.sent)


class Variable(NamedTuple):
    """A random variable, whose parents come before it. `owner` is a node of the model."""

    parents: tuple[int, ...]
    table: Table
    owner: int
    noiseless: bool


@dataclass(frozen=True, repr=False, eq=False)
class Network:
    """The variables of a model, in an order that keeps few alive. The last is the verdict.

    If `mirrored`, they describe a source of 0 only, and a source of 1 gives the mirror image.
    """

    model: Model
    variables: list[Variable]
    mirrored: bool

    def log_joint(self, verdict: Floats) -> Floats:
        """Return ln P(reference, output), given the log distribution of the last variable."""
        if len(verdict) == 2:
            return np.array([verdict, [-np.inf, -np.inf]])
        joint = verdict.reshape(2, 2)
        if not self.mirrored:
            return joint
        zero, one = tables.source(self.model.neurons[self.model.sources[0]].prior).logs
        return np.logaddexp(joint + zero, joint[::-1, ::-1] + one)  # type: ignore[no-any-return]


def reads_bits(model: Model) -> bool:
    """Say whether every neuron reads hard decisions and no rows, as the variables require."""
    return not model.table and all(
        is_binary(each.channel)
        for node in model.soft_nodes
        for each in model.neurons[node].evidence
    )


def build_cost(model: Model, limit: float) -> float:
    """Forecast the operations of `build`, stopping once past `limit`."""
    twins = 1 if model.references else 2
    cost = twins * 1.5e4 * len(model)
    for node, neuron in enumerate(model.neurons):
        if cost > limit:
            break
        fan_in = model.fan_in(node)
        each = fan_in * (2e3 if fan_in < 4 else 6e3 if fan_in < 8 else 6e4 + 100 * fan_in)
        each += 50 * len(neuron.table) * fan_in + (5e4 + 50 * neuron.count) * (
            neuron.correlation > 0
        )
        cost += twins * (neuron.count * (1.5e4 + each) - 1.5e4)
    return cost


def build(model: Model) -> Network:
    """Return the variables of a model that `reads_bits`. It may raise `TooManyStatesError`."""
    owners = [node for node, neuron in enumerate(model.neurons) for _ in range(neuron.count)]
    builder = _Builder(model.spelled_out() if len(owners) > len(model) else model, owners)
    return Network(model, builder.variables, builder.mirrored)


def _ancestry(variables: list[Variable]) -> list[Variable]:
    """The last variable and those that it depends on, renumbered."""
    needed = {len(variables) - 1}
    for number in reversed(range(len(variables))):
        if number in needed:
            needed.update(variables[number].parents)
    if len(needed) == len(variables):
        return variables
    place = {number: index for index, number in enumerate(sorted(needed))}
    kept = (variables[number] for number in place)
    return [each._replace(parents=tuple(place[p] for p in each.parents)) for each in kept]


def _is_symmetric(noises: Iterable[Noise]) -> bool:
    return all(n is None or isinstance(n, float) or has_equal_flips(hard(n).logs) for n in noises)


@dataclass
class _World:
    """The network as it is, or without noise: each node's variable, and unfinished counts."""

    neurons: Sequence[Neuron]
    wires: Sequence[Sequence[Wire]]
    noiseless: bool
    variable: dict[int, int] = field(default_factory=dict)
    counts: dict[int, "_Count"] = field(default_factory=dict)


@dataclass
class _Count:
    """A counter at work: its steps so far, the latest state, and the decision at the end."""

    steps: Sequence[tuple[int, Table]]
    decided: Table
    taken: int = 0
    state: int = _CONSTANT


class _Builder:
    def __init__(self, model: Model, owners: list[int]) -> None:
        self.model, self.owners = model, owners
        self.variables: list[Variable] = []
        self._urns: dict[Hashable, tuple[int, int]] = {}
        self._counter = cache(self._make_counter)
        self._rules = self._read_rules()
        self.mirrored = self._is_mirrored()
        order = sweep(model)
        self._rank = {node: rank for rank, node in enumerate(order)}
        actual = _World(model.neurons, model.wires, noiseless=False)
        worlds = [actual] if model.references else [self._noiseless_world(), actual]
        eager = defaultdict(list)
        for node, inputs in enumerate(model.inputs):
            if len(inputs) > MOST_HELD and model.neurons[node].rule != "table":
                for sender in set(inputs):
                    eager[sender].append(node)
        outputs = dict(zip(model.outputs, model.references or [_BIT] * len(model), strict=False))
        verdict = _CONSTANT
        for node in order:
            for world in worlds:
                if world is actual and not model.inputs[node] and len(worlds) > 1:
                    actual.variable[node] = worlds[0].variable[node]
                else:
                    world.variable[node] = self._place(world, node)
                for reader in eager.get(node, ()):
                    if not (world.noiseless and model.neurons[reader].rule in SOFT_RULES):
                        self._count(world, reader)
            if node in outputs:
                verdict = self._judge(worlds, node, outputs[node], verdict)
        self.variables = _ancestry(self.variables[: verdict + 1])

    def _read_rules(self) -> list[Rule]:
        known: dict[Hashable, Rule] = {}
        rules = []
        for neuron, wires in zip(self.model.neurons, self.model.wires, strict=True):
            key = (neuron.rule, neuron.threshold, neuron.table, id(neuron.evidence), *wires)
            if key not in known:
                known[key] = rule_of(neuron, wires)
            rules.append(known[key])
        return rules

    def _is_mirrored(self) -> bool:
        model = self.model
        return (
            bool(model.references)
            and all(model.inputs[node] for node in model.outputs)
            and all(zero != one for zero, one in model.references or ())
            and all(rule.self_dual for rule in {id(rule): rule for rule in self._rules}.values())
            and _is_symmetric(neuron.noise for neuron in model.neurons)
            and _is_symmetric(wire.noise for wires in model.wires for wire in wires)
        )

    def _noiseless_world(self) -> _World:
        wires = [[PLAIN_WIRE] * len(row) for row in self.model.wires]
        return _World([PLAIN_NEURON] * len(self.model), wires, noiseless=True)

    def _add(self, parents: Sequence[int], table: Table, node: int, noiseless: bool = False) -> int:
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
        return (0, 1, 2) if world.neurons[node].failure else _BIT

    def _arrivals(self, world: _World, node: int) -> tuple[Table, ...]:
        coin = self._rules[node].reads_coins
        return tuple(
            [
                tables.arrival(self._values(world, sender), wire.noise, wire.failure, coin)
                for sender, wire in zip(self.model.inputs[node], world.wires[node], strict=True)
            ]
        )

    def _place(self, world: _World, node: int) -> int:
        """Add a node's variables, and return the one that it sends."""
        model, neuron = self.model, world.neurons[node]
        if not model.inputs[node]:
            table = tables.source(model.neurons[node].prior)
            return _CONSTANT if self.mirrored else self._add((), table, node, noiseless=True)
        if world.noiseless and model.neurons[node].rule in SOFT_RULES:
            return world.variable[model.dominators[node]]
        parents, decided = self._decide(world, node)
        if world.noiseless:
            return self._add(parents, decided, node, noiseless=True)
        if neuron.correlation:
            parents.append(self._flip(node))
            return self._add(parents, tables.flipped(decided, neuron.failure), node)
        send = _sent if decided.logs.size < 1000 else tables.sent
        return self._add(parents, send(decided, neuron.noise, neuron.failure), node)

    def _decide(self, world: _World, node: int) -> tuple[list[int], Table]:
        """Return the parents of a node's decision, and its table."""
        rule, inputs = self._rules[node], self.model.inputs[node]
        if len(inputs) <= MOST_HELD or rule.name == "table":
            arrivals = self._arrivals(world, node)
            if rule.is_narrow(math.prod([max(each.logs.shape) for each in arrivals])):
                parents = [world.variable[sender] for sender in inputs]
                if len(inputs) > 4 and rule.name == "table":  # Silence would swell the table.
                    for place, each in enumerate(arrivals):
                        if len(each.logs) == 3:
                            parents[place] = self._add([parents[place]], each, node)
                    plain = tables.arrival(_BIT, None, 0.0, True)
                    arrivals = tuple(plain if len(each.logs) == 3 else each for each in arrivals)
                return parents, tabulate(rule, arrivals)
        self._count(world, node)
        count = world.counts.pop(node)
        return [count.state], count.decided

    def _count(self, world: _World, node: int) -> None:
        """Let a node's counter read the inputs that exist by now."""
        if node not in world.counts:
            inputs, arrivals = self.model.inputs[node], self._arrivals(world, node)
            places = sorted(range(len(inputs)), key=lambda place: self._rank[inputs[place]])
            rule = self._rules[node].reordered(places)
            steps, decided = self._counter(rule, tuple(arrivals[place] for place in places))
            senders = [inputs[place] for place in places]
            world.counts[node] = _Count(list(zip(senders, steps, strict=True)), decided)
        count = world.counts[node]
        while count.taken < len(count.steps) and count.steps[count.taken][0] in world.variable:
            sender, table = count.steps[count.taken]
            parents = [count.state, world.variable[sender]]
            count.state = self._add(parents, table, node, world.noiseless)
            count.taken += 1

    @staticmethod
    def _make_counter(rule: Rule, arrivals: tuple[Table, ...]) -> tuple[list[Table], Table]:
        moves, chance = rule.counter(arrivals)
        return list(map(tables.counted, moves, arrivals)), tables.decision(chance)

    def _flip(self, node: int) -> int:
        """Add whether a correlated copy flips, and the count of flips in its layer before it."""
        name, neuron = self.model.names[node], self.model.neurons[node]
        layer = name.node if isinstance(name, Copy) else name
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
def _merged(table: Table, axes: tuple[int, ...]) -> Table:
    """The table whose parent `axes[i]` stands for its parent `i`. At -1 that one is dropped."""
    index = tuple(0 if axis < 0 else slice(None) for axis in axes)
    last = max(axes) + 1
    labels = [*(axis for axis in axes if axis >= 0), last]
    return table.viewed(lambda array: np.einsum(array[index], labels, list(range(last + 1))))
