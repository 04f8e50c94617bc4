"""Trials of a network with analog neurons: a matrix product for each layer of them.

Its other neurons are run by `Tallied`, one node at a time.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Floats, Indices
from networks.engines.trials import draws, layout, words
from networks.engines.trials.state import Probe, RowDraw, State
from networks.engines.trials.tallied import Input, Tallied
from networks.engines.trials.words import Words
from networks.errors import BudgetError
from networks.model.analog import Layer, gain, layers_of
from networks.model.parts import Copy, Wire, added_variance
from networks.model.reference import reference_bits, source_cases
from networks.model.structure import Model
from networks.rules.base import UNSEEN, Tally
from networks.rules.soft import Detail

_MOST_WIRES = 2 * 10**6  # Once the copies that need wires of their own are spelled out.
_MOST_BYTES = 2e9  # For the shortest run, of 64 trials.
_USUAL_BYTES = 1.6e7
_MOST_STORED = 5 * 10**7  # Fields of the first layer, for all the rows.


class Trace(NamedTuple):
    """What a layer did: each copy's value before noise, each total's noise, and who spoke."""

    values: Floats
    noises: Floats
    heard: Array


@dataclass
class Run:
    """Some trials: the row of the table in each, and each node's total and speaking copies."""

    state: State
    rows: Indices
    totals: Floats
    references: Array
    speaking: dict[int, Array] = field(default_factory=dict)
    traces: dict[Layer, Trace] | None = None
    margins: Floats = field(default_factory=lambda: UNSEEN)  # Of the last layer read as bits.


class Copies(NamedTuple):
    """The rows of one node's copies, whose first node is `node`.

    A probe stretches their noise, a normal vector of d parts, to the length of one with d + 2.
    The effect, times the `factor` d / (2 × variance), is the derivative by their variance.
    """

    node: int
    rows: slice
    correlation: float
    factor: float


class AnalogStep:
    """A layer of analog neurons. If they are `apart`, each copy has a row of its own."""

    def __init__(self, model: Model, layer: Layer, rows: Floats | None) -> None:
        self.layer = layer
        self.read = int(layer.nodes[0]) in model.read_as_bits
        self.counts = layer.counts[:, 0].astype(np.intp)
        self.failures = np.array([[neuron.failure] for neuron in layer.neurons])
        spelled = any(neuron.correlation and neuron.count == 1 for neuron in layer.neurons)
        self.apart = self.read or spelled or layer.spreads is not None or self.failures.any()
        self.copies = self.counts if self.apart else np.ones_like(self.counts)
        self.starts, self.size = self.copies.cumsum() - self.copies, int(self.copies.sum())
        self.groups, nodes = [], layer.nodes.tolist()
        for _, group in groupby(range(len(nodes)), lambda i: _group(model, nodes[i])):
            neuron, start = layer.neurons[(places := list(group))[0]], self.starts[places[0]]
            size, shared = self.copies[places].sum(), neuron.correlation * self.apart
            factor = (size + bool(shared)) / (2 * neuron.rule.variance or np.inf)
            span = slice(start, start + size)
            self.groups.append(Copies(nodes[places[0]], span, shared, factor))
        self.deviations = np.sqrt(layer.variances if self.apart else layer.total_variances)
        self.sizes = np.array([[model.neurons[u].count] for u in layer.senders], np.float64)
        self.stored = None  # A layer that reads only the rows has the same fields every time.
        first = rows is not None and layer.senders[-1] < len(rows) and not self.read
        if first and rows is not None and len(layer.nodes) * rows.shape[1] <= _MOST_STORED:
            self.stored = layer.fields(rows)

    def each(self, rows: Floats) -> Floats:
        """Repeat the row of each node for its copies."""
        return rows if self.size == len(rows) else rows.repeat(self.copies, axis=0)

    def summed(self, rows: Array) -> Array:
        """Add up the rows of each node's copies."""
        return rows if self.size == len(self.copies) else np.add.reduceat(rows, self.starts)

    def cost(self) -> float:
        """Forecast the operations for a trial."""
        weights, noisy = self.layer.weights, self.layer.spreads is not None
        product = getattr(weights, "nnz", 0.06 * weights.size + weights.shape[1])
        draws = bool(self.deviations.any()) + noisy + self.failures.any() + self.read
        steps = self.size * (6 + 12 * draws) + 30 * len(self.layer.others)
        return float(product * (self.stored is None) * (1 + self.read) + steps)

    def run(self, run: Run) -> None:
        """Compute the values, add the noise, and leave the totals and any tallies."""
        layer, rng = self.layer, run.state.rng
        fields = layer.fields(run.totals) if self.stored is None else self.stored.take(run.rows, 1)
        exact = self.read and not layer.variances.all()
        sizes = abs(layer.weights) @ abs(run.totals[layer.senders]) if exact else None
        for row, sender, weight, wire in layer.others:
            fields[row] += (term := weight * _arriving(run, sender, wire))
            if sizes is not None:
                sizes[row] += abs(term)
        fields = self.each(fields)
        if layer.spreads is not None:
            blur = self.each(np.sqrt(layer.spreads @ self._speaking(run)))
            fields += blur * rng.standard_normal(fields.shape)
        values = outputs = layer.rule.activation.value(fields)
        if not self.apart and self.counts.max() > 1:
            outputs = values * layer.counts
        noises = self._noises(run.state, fields.shape[1]) if self.deviations.any() else None
        outputs = outputs if noises is None else outputs + noises
        heard: Array = np.ones((self.size, 1), np.intp)
        if self.failures.any():
            heard = (rng.random(fields.shape) >= self.each(self.failures)).astype(np.intp)
            run.speaking |= zip(layer.nodes.tolist(), self.summed(heard), strict=True)
            outputs = outputs * heard
        run.totals[layer.nodes] = self.summed(outputs)
        if run.traces is not None:
            run.traces[layer] = Trace(
                values, self.summed(heard * (0.0 if noises is None else noises)), heard
            )
        if self.read:
            run.margins = outputs - layer.rule.activation.middle
            ones = run.margins > 0
            if sizes is not None:
                quiet = self.each(layer.variances) == 0
                chances = layer.decisions(fields, self.each(sizes))
                ones = np.where(quiet, rng.random(ones.shape) < chances, ones)
                run.margins = np.where(quiet, fields, run.margins)
            tallies = map(Tally, self.summed(heard * ~ones), self.summed(heard * ones))
            run.state.tallies |= zip(layer.nodes.tolist(), tallies, strict=True)

    def _speaking(self, run: Run) -> Floats:
        """Return how many copies of each sender are not silent."""
        if not run.speaking:
            return self.sizes
        counts = self.sizes.repeat(run.totals.shape[1], axis=1)
        for place, sender in enumerate(self.layer.senders.tolist()):
            counts[place] = run.speaking.get(sender, counts[place])
        return counts

    def _noises(self, state: State, trials: int) -> Floats:
        """Draw each copy's own noise, with the part that correlated copies share."""
        noises = state.rng.standard_normal((self.size, trials))
        for node, rows, correlation, _ in self.groups:
            common = state.rng.standard_normal(trials) if correlation else 0.0
            if state.probe and (probed := state.probe.nodes == node).any():
                extra = probed.repeat(64) * state.probe.flip * state.rng.chisquare(2, trials)
                stretch = np.sqrt(1 + extra / ((noises[rows] ** 2).sum(axis=0) + common**2))
                noises[rows], common = noises[rows] * stretch, common * stretch
            if correlation:
                noises[rows] = (1 - correlation) ** 0.5 * noises[rows] + correlation**0.5 * common
        noises *= self.each(self.deviations)
        return noises


def _arriving(run: Run, sender: int, wire: Wire) -> Floats:
    """Return the value that one copy sends over a wire that can fail, or carries only a bit."""
    rng, trials = run.state.rng, run.totals.shape[1]
    if (variance := added_variance(wire.noise)) is not None:
        value = run.totals[sender] + np.sqrt(variance) * rng.standard_normal(trials)
        value *= run.speaking.get(sender, 1)
    else:
        detail: Detail = "each" if type(wire.noise) is GaussianChannel else "hard"
        value = _total(
            draws.sent(rng, Tally(*run.state.tallies[sender][:2]), wire.noise, detail, 1)
        )
    return np.asarray(value * (rng.random(trials) >= wire.failure) if wire.failure else value)


def _total(tally: Tally, real: bool = True) -> Array:
    if tally.values is UNSEEN or not real:
        return np.asarray(tally.ones - tally.zeros)
    return np.asarray((tally.values * tally.repeats).sum(axis=0))


def _group(model: Model, node: int) -> Hashable:
    """Return what the neurons with correlated noise have in common."""
    name = model.names[node]
    return (name.node,) if isinstance(name, Copy) else node


class AnalogProgram:
    """A network with analog neurons, ready to run. Its attributes are those of a `Program`."""

    def __init__(self, original: Model) -> None:
        self.model, self.origins = _spelled_out(original)
        model, table = self.model, self.model.table
        self.answers = [*model.outputs] * 2
        self._rows = self._draw = None
        if table and not table.labels:
            cases = source_cases(model)
            self._rows = cases if cases.dtype == np.float64 else 2.0 * cases - 1
            self._ladder = np.cumsum(table.probabilities(0.5))[:-1]
            self._references = reference_bits(model, cases)[list(model.outputs)]
        self._measured = [v for v, n in enumerate(model.neurons) if n.column and model.inputs[v]]
        if table and self._measured:
            columns = (model.neurons[node].column for node in self._measured)
            positions = [column.position for column in columns if column]
            self._draw = RowDraw.of(table, positions, [*range(1, len(positions) + 1)], 0)
        kept, wanted = _details(model)
        self.steps: list[AnalogStep | Tallied] = [
            _tallied(model, step, kept, wanted)
            if isinstance(step, int)
            else AnalogStep(model, step, self._rows)
            for step in layers_of(model)
            if step not in self._measured
        ]
        self.fixed, self.per_trial, size = 1e5, 60.0 + 10 * len(self._measured), 8.0 * len(model)
        self._fills = False  # Whether any step reads the totals of the sources.
        for step in self.steps:
            if isinstance(step, Tallied):
                fixed, each, scratch = step.cost()
                size += scratch + 8 * step.rows
            else:
                fixed, each = 1e5 + 3e4 * len(step.layer.others), step.cost()
                size += 16 * step.size
                reads = step.stored is None and step.layer.senders[0] < len(model.sources)
                self._fills |= bool(reads or step.layer.others)
            self.fixed, self.per_trial = self.fixed + fixed, self.per_trial + each
        if self._rows is None:
            self.per_trial *= 1 if model.references else 1.6
        self.per_trial += 10 * len(model.sources) * self._fills
        if 64 * size > _MOST_BYTES / 4:
            raise BudgetError(
                "the network is too large to sample, since its copies need draws of their own: 64 "
                f"trials are forecast to take {256 * size:.2g} bytes, and the limit is "
                f"{_MOST_BYTES:.2g}"
            )
        self.word_bytes = 256 * size
        self.words = int(np.clip(_USUAL_BYTES / 64 / size, 1, 256))

    def probe_factors(self) -> dict[int, float]:
        """Return the `factor` of each analog node of the original model."""
        groups = (g for step in self.steps if isinstance(step, AnalogStep) for g in step.groups)
        return {int(self.origins[group.node]): group.factor for group in groups}

    def run(self, seed: tuple[int, ...], words: int, probe: Probe | None = None) -> Words:
        """Return the reference bits and the outputs, with shape (2, outputs, words)."""
        run = self.trials(seed, words, probe)
        tallies = [run.state.tallies[node] for node in self.model.outputs]
        chances = np.array([1 + tally.ones - tally.zeros for tally in tallies]) / 2
        return _pack([run.references > 0, run.state.rng.random(chances.shape) < chances])

    def trials(
        self, seed: tuple[int, ...], size: int, probe: Probe | None = None, trace: bool = False
    ) -> Run:
        """Run `size` words of trials."""
        model, rng = self.model, np.random.Generator(np.random.SFC64(seed))
        packed = np.empty((2, 1 + len(self._measured), size), np.uint64)
        state = State(rng, packed[0], packed[1], probe, {})
        run = Run(state, np.arange(64 * size), np.empty((len(model), 64 * size)), UNSEEN)
        run.traces = {} if trace else None
        self._draw_sources(run)
        for step in self.steps:
            if isinstance(step, Tallied):
                step.run(state)
                self._record(run, step.node)
            else:
                step.run(run)
        return run

    def _draw_sources(self, run: Run) -> None:
        model, state, totals = self.model, run.state, run.totals
        sources, trials = model.sources, totals.shape[1]
        if self._rows is not None:
            run.rows = np.asarray(self._ladder.searchsorted(state.rng.random(trials), "right"))
            run.references = self._references[:, run.rows]
            needed = sources if self._fills else sorted(model.read_as_bits.intersection(sources))
            totals[needed] = self._rows[needed].take(run.rows, 1) if needed else 0
        else:
            priors = np.array([[model.neurons[source].prior] for source in sources])
            bits = (state.rng.random((len(sources), trials)) < priors).astype(np.uint8)
            totals[sources] = 2.0 * bits - 1
            if model.references:
                run.references = np.array(model.references)[:, bits[0]]
            else:
                run.references = reference_bits(model, bits)[list(model.outputs)]
        for source in model.read_as_bits.intersection(sources):
            ones = (totals[source] > 0).astype(np.intp)
            state.tallies[source] = Tally(1 - ones, ones)
        if self._draw:
            state.ones[0] = words.pack(totals[0] > 0)
            self._draw.run(state)
            for row, node in enumerate(self._measured, 1):
                ones, heard = words.unpack(np.stack([state.ones[row], state.heard[row]])).astype(
                    int
                )
                state.tallies[node] = Tally(heard - heard * ones, heard * ones)
                self._record(run, node)

    def _record(self, run: Run, node: int) -> None:
        """Turn the tally of a neuron that is not analog into its total."""
        neuron, tally = self.model.neurons[node], run.state.tallies[node]
        if node in self.model.read_as_values:
            run.totals[node] = _total(tally, type(neuron.noise) is GaussianChannel)
            if neuron.failure:
                values = tally.ones is UNSEEN
                run.speaking[node] = tally.repeats.sum(0) if values else tally.ones + tally.zeros


def _pack(bits: Sequence[Array]) -> Words:
    return words.pack(np.array(bits))


def _spelled_out(model: Model) -> tuple[Model, Indices]:
    """Expand the counted nodes whose copies must be told apart. Give each node's origin too."""
    neurons, apart = model.neurons, set[int]()
    for node in range(len(model)):
        if neurons[node].rule.ordered:
            apart.update(model.inputs[node])
    for step in layers_of(model):
        for row, sender, _, _ in () if isinstance(step, int) else step.others:
            apart |= {sender, int(step.nodes[row])}  # type: ignore[union-attr]
    sizes = [neuron.count if node in apart else 1 for node, neuron in enumerate(neurons)]
    if max(sizes) == 1:
        return model, np.arange(len(model))
    size = sum(n * sum(sizes[u] for u in row) for n, row in zip(sizes, model.inputs, strict=True))
    if size > _MOST_WIRES:
        raise BudgetError(
            f"the network is too large to sample: {size:,} wires need draws of their own, and "
            f"the limit is {_MOST_WIRES:,}"
        )
    wires = [
        [
            w._replace(weight=w.weight * gain(neurons[u])) if u in apart else w
            for u, w in zip(inputs, row, strict=True)
        ]
        if neuron.rule.analog
        else row
        for _, neuron, inputs, row in model.nodes
    ]
    copies = {node: [neurons[node]._replace(count=1)] * sizes[node] for node in apart}
    return replace(model, wires=wires).expand_copies(copies), np.arange(len(model)).repeat(sizes)


def _details(model: Model) -> tuple[dict[int, Detail], dict[int, list[Detail]]]:
    """Add to the `layout.details` that analog neurons read the values of Gaussian ones."""
    kept, wanted = layout.details(model, model.names)
    for node in model.read_as_values:
        if type(model.neurons[node].noise) is GaussianChannel:
            kept[node] = "each" if node in model.read_as_bits else "mean"
    for node, row in wanted.items():
        for place, (sender, wire) in enumerate(zip(*model.nodes[node][2:], strict=True)):
            if wire.noise is None and row[place] != "hard":
                row[place] = kept[sender]
    return kept, wanted


def _tallied(
    model: Model, node: int, kept: dict[int, Detail], wanted: dict[int, list[Detail]]
) -> Tallied:
    details = wanted.get(node) or ["hard"] * len(model.inputs[node])
    senders = zip(model.inputs[node], model.wires[node], details, strict=True)
    inputs = [Input(u, -1, model.neurons[u], wire, detail) for u, wire, detail in senders]
    neuron, detail = model.neurons[node], kept.get(node, "hard")
    step = Tallied(node, -1, neuron, inputs, model.wiring(node), detail, _group(model, node))
    return step.tabulated()
