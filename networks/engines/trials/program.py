"""From a model to the steps of a run, with their memory and their cost."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from networks.engines.trials import layout, packed
from networks.engines.trials.layout import Noiseless
from networks.engines.trials.packed import Batch, Kind, Link
from networks.engines.trials.state import DRAWN, Probe, RowDraw, State
from networks.engines.trials.tallied import Input, Tallied
from networks.engines.trials.words import Words, mask_cost
from networks.errors import BudgetError
from networks.model.parts import PLAIN_WIRE, Copy
from networks.model.structure import Model

_MOST_WORDS = 2**13
_USUAL_BYTES = 2e8
_MOST_BYTES = 2e9  # For the shortest run, of one word.
_MOST_OPERATIONS = 1e11  # Likewise.
_BATCH_WORDS = 2**17  # So that a batch's arrays stay in the processor's cache.

Instruction: TypeAlias = Batch | Tallied | RowDraw


@dataclass(frozen=True, repr=False, eq=False)
class Program:
    """A network ready to run, `words` words of trials at a time.

    `origins` gives the node of the model behind each node here. It is -1 for the nodes that only
    compute reference bits, and `labels` names those.
    A run costs `fixed` operations, and `per_trial` more for each trial. It holds `word_bytes` for
    each word.
    """

    steps: list[Instruction]
    rows: int
    fails: bool
    answers: list[int]
    origins: NDArray[np.intp]
    labels: dict[int, str]
    words: int
    fixed: float
    per_trial: float
    word_bytes: float

    def run(
        self, seed: tuple[int, ...], words: int, probe: Probe | None = None, faults: Words = DRAWN
    ) -> Words:
        """Return the reference bits and the outputs, with shape (2, outputs, words)."""
        ones, heard = (np.empty((n, words), np.uint64) for n in (self.rows, self.rows * self.fails))
        rng = np.random.Generator(np.random.SFC64(seed))
        state = State(rng, ones, heard, probe, self.labels, faults)
        for step in self.steps:
            for part in _split(step, words):
                part.run(state)
        return ones[self.answers].reshape(2, -1, words)


class _Group(NamedTuple):
    """What the neurons of a batch share. With no `kind`, they are tallied one by one."""

    level: int
    kind: Kind | Literal["rows"] | None
    fan_in: int = 0
    silent: bool = False
    noisy: bool = False
    noiseless: bool = False


class Compiler:
    """Lays out a calibrated model. Its own `model` has the nodes that the steps refer to."""

    def __init__(self, original: Model) -> None:
        self.names = original.names
        self.model = model = layout.with_small_layers_expanded(layout.with_answers(original))
        self.kept, self.wanted = layout.details(model, [*map(self._name, range(len(model)))])
        self.failing = {node for node, neuron in enumerate(model.neurons) if neuron.failure}
        self.counted = {node for node, neuron in enumerate(model.neurons) if neuron.count > 1}
        self.groups = self._groups()
        self.row = [-1] * len(model)
        self.finished: dict[int, list[int]] = {}

    def _groups(self) -> list[tuple[_Group, list[int]]]:
        model, failing, counted = self.model, self.failing, self.counted
        special = {*counted, *self.kept, *self.wanted, *filter(self._unscored, model.soft_nodes)}
        levels: list[int] = []
        groups: dict[tuple[object, ...], list[int]] = defaultdict(list)
        for node, (_, neuron, senders, wires) in enumerate(model.nodes):
            level = 1 + max(map(levels.__getitem__, senders)) if senders else 0
            levels.append(level)
            if neuron.column:
                groups[level, "rows"].append(node)
                continue
            if node in special or neuron.correlation or not counted.isdisjoint(senders):
                groups[level, None].append(node)
                continue
            silent, noisy = not failing.isdisjoint(senders), False
            if wires.count(PLAIN_WIRE) < len(wires):
                silent = silent or any(wire.failure for wire in wires)
                noisy = any(wire.noisy for wire in wires)
            kind = packed.kind_of(neuron, wires, silent)
            groups[
                level, kind, len(senders), silent, noisy, type(model.names[node]) is Noiseless
            ].append(node)
        ordered = [(_Group(*key), nodes) for key, nodes in groups.items()]  # type: ignore[arg-type]
        return sorted(ordered, key=lambda pair: pair[0].level)

    def _unscored(self, node: int) -> bool:
        rule = self.model.neurons[node].rule
        if not rule.additive or node in self.wanted:
            return True
        return not np.isfinite(rule.scores(self.model.wiring(node))).all()

    def _assign_rows(self) -> int:
        """Give each single neuron a row, reusing those whose last reader has run."""
        model, row = self.model, self.row
        last = list(range(len(model)))
        for _, nodes in self.groups:
            for node in nodes:
                for sender in model.inputs[node]:
                    last[sender] = node
        for node in model.outputs:
            last[node] = -1
        tallies = self.counted | self.kept.keys()
        released: dict[int, list[int]] = defaultdict(list)
        for sender, reader in enumerate(last):
            released[reader].append(sender)
        free: list[int] = []
        rows = 0
        for _, nodes in self.groups:
            for node in nodes:
                if node not in self.counted:
                    row[node] = free.pop() if free else rows
                    rows += row[node] == rows
            for node in nodes:
                done = released.pop(node, ())
                free += [row[sender] for sender in done if row[sender] >= 0]
                if tallies:
                    self.finished[node] = [u for u in done if u in tallies and u != node]
        return rows

    def _tallied(self, node: int) -> Tallied:
        model = self.model
        details = self.wanted.get(node) or ["hard"] * len(model.inputs[node])
        inputs = [
            Input(u, self.row[u], model.neurons[u], wire, kept, group=self._layer(u))
            for u, wire, kept in zip(model.inputs[node], model.wires[node], details, strict=True)
        ]
        detail, layer = self.kept.get(node, "hard"), self._layer(node)
        parts = self.row[node], model.neurons[node], inputs, model.wiring(node), detail, layer
        return Tallied(node, *parts).tabulated()

    def _layer(self, node: int) -> Hashable:
        return layout.group_of(self.names, _origin(self.model.names[node]))

    def _name(self, node: int) -> Hashable:
        return self.names[_origin(self.model.names[node])]

    def _row_draw(self, nodes: list[int]) -> RowDraw:
        table, neurons = self.model.table, self.model.neurons
        assert table
        positions = [column.position for node in nodes if (column := neurons[node].column)]
        source = self.row[0] if table.labels else -1
        return RowDraw.of(table, positions, [self.row[node] for node in nodes], source)

    def _batch(self, group: _Group, kind: Kind, nodes: list[int]) -> Batch:
        model, row, shape = self.model, self.row, (group.fan_in, len(nodes))
        neurons, wires = [model.neurons[v] for v in nodes], [model.wires[v] for v in nodes]
        senders = np.array([row[u] for v in nodes for u in model.inputs[v]], np.intp)
        if group.fan_in:
            link = Link.of(neurons, shape[1:])
        else:
            link = Link(packed.gathered([source.prior for source in neurons], shape[1:]), None, 0.0)
        rule: Kind | packed.ScoredVote = kind
        if kind == "scores":
            scores = np.stack([model.neurons[v].rule.scores(model.wiring(v)) for v in nodes], 1)
            rule = packed.ScoredVote(scores, np.array([neuron.threshold for neuron in neurons]))
        places = zip(*wires, strict=True)
        links = Link.of([wire for each in places for wire in each], shape) if group.noisy else None
        rows, inputs = np.array([row[node] for node in nodes]), senders.reshape(shape[::-1]).T
        return Batch(np.array(nodes), rows, inputs, rule, links, link, group.silent)

    def program(self) -> Program:
        """Return the program, or refuse it if even 64 trials are out of reach."""
        model, rows = self.model, self._assign_rows()
        fails = bool(self.failing) or any(group.silent for group, _ in self.groups)
        steps: list[Instruction] = []
        fixed, per_trial, scratch, held, most_held = 6e4, 0.1 * len(model.outputs), 0.0, 0, 0
        sizes: dict[int, int] = {}
        for group, nodes in self.groups:
            if group.kind == "rows":
                steps.append(self._row_draw(nodes))
                fixed, per_trial = fixed + 3e4 * len(nodes), per_trial + 100 + 8 * len(nodes)
                scratch = max(scratch, 40)
                continue
            if group.kind is not None:
                steps.append(batch := self._batch(group, group.kind, nodes))
                start, each = _batch_cost(batch, group.kind, fails)
                fixed, per_trial = fixed + start, per_trial + each
                unpacked = group.noisy or model.neurons[nodes[0]].rule.ordered
                scratch = max(scratch, group.fan_in * (2 if unpacked else 0.5) + 8)
                continue
            for node in nodes:
                step = self._tallied(node)
                steps.append(step._replace(finished=self.finished.get(node, ())))
                start, each, needed = step.cost()
                self._check(node, start + 64 * each, 64 * needed)
                fixed, per_trial, scratch = fixed + start, per_trial + each, max(scratch, needed)
                sizes[node] = step.rows * (step.row < 0 or step.detail != "hard")
                held += sizes[node] + bool(step.neuron.correlation and step.row >= 0)
                most_held = max(most_held, held)
                held -= sum(sizes[sender] for sender in self.finished.get(node, ()))
        word_bytes = 8 * rows * (1 + fails) + 64 * (scratch + 8 * most_held)
        self._check(None, fixed + 64 * per_trial, word_bytes)
        # Long enough that starting each step costs little, and no longer, so that workers share.
        words = int(max(1, min(_MOST_WORDS, _USUAL_BYTES / word_bytes, _length(fixed, per_trial))))
        twins = (v for v, name in enumerate(model.names) if type(name) is Noiseless)
        labels = {node: repr(self._name(node)) for node in twins}
        origins = np.array([-1 if v in labels else _origin(x) for v, x in enumerate(model.names)])
        answers = [self.row[node] for node in model.outputs]
        costs = fixed, per_trial, word_bytes
        return Program(steps, rows, fails, answers, origins, labels, words, *costs)

    def _check(self, node: int | None, operations: float, memory: float) -> None:
        if operations > _MOST_OPERATIONS or memory > _MOST_BYTES:
            what = "the network" if node is None else f"node {self._name(node)!r}"
            raise BudgetError(
                f"{what} is too large to sample, since its copies need draws of their own: 64 "
                f"trials are forecast to take {operations:.2g} operations and {memory:.2g} bytes, "
                f"and the limits are {_MOST_OPERATIONS:.2g} and {_MOST_BYTES:.2g}"
            )


def _origin(name: Hashable) -> int:
    return name.node if isinstance(name, Copy | Noiseless) else name  # type: ignore[return-value]


def _length(fixed: float, per_trial: float) -> float:
    operations = max(20 * fixed, 2e6, min(3e8, 128 * 64 * per_trial))
    return operations / (64 * per_trial)


def _batch_cost(batch: Batch, kind: Kind, fails: bool) -> tuple[float, float]:
    fan_in, size = batch.inputs.shape
    fixed, each = packed.rule_cost(kind, fan_in, batch.silent)
    for link, rows in ((batch.link, 1), (batch.wires, fan_in)):
        for chance in link or ():
            if isinstance(chance, float | np.ndarray) and packed.ever(chance):
                fixed, each = fixed + 2.5e4, each + rows * mask_cost(chance)
    return fixed + 6e3, size * (each + 0.03 * (1 + fails))


def _split(step: Instruction, words: int) -> Iterator[Instruction]:
    if not isinstance(step, Batch) or len(step.nodes) <= (
        size := max(1, _BATCH_WORDS // words // max(1, len(step.inputs)))
    ):
        yield step
    else:
        yield from (step.part(slice(i, i + size)) for i in range(0, len(step.nodes), size))
