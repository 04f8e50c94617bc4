"""Trials of a network with analog neurons: a matrix product for each layer of them.

Its other neurons are run by `Tallied`, one node at a time.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Indices
from networks.engines.trials import layout, words
from networks.engines.trials.state import Probe, RowDraw, State
from networks.engines.trials.tallied import Input, Tallied
from networks.engines.trials.values import AnalogStep, Run, total_of
from networks.engines.trials.words import Words
from networks.errors import BudgetError
from networks.model.analog import gain, layers_of
from networks.model.reference import reference_bits, source_cases
from networks.model.structure import Model
from networks.rules.base import UNSEEN, Tally
from networks.rules.soft import Detail

_MOST_WIRES = 2 * 10**6  # Once the copies that need wires of their own are spelled out.
_MOST_BYTES = 2e9  # For the shortest run, of 64 trials.
_USUAL_BYTES = 1.6e7


class Sources:
    """What a trial starts from: its sources' values, its reference bits, and any measured nodes."""

    def __init__(self, model: Model) -> None:
        table, self.size, self.outputs = model.table, len(model.sources), list(model.outputs)
        self.as_bits = sorted(model.read_as_bits.intersection(model.sources))
        self.priors = np.array([[neuron.prior] for neuron in model.neurons[: self.size]])
        self.references = None if model.references is None else np.array(model.references)
        self.rows = self.draw = None
        self.measured = [v for v, n in enumerate(model.neurons) if n.column and model.inputs[v]]
        if table and self.measured:
            columns = (model.neurons[node].column for node in self.measured)
            positions = [column.position for column in columns if column]
            self.draw = RowDraw.of(table, positions, [*range(1, len(positions) + 1)], 0)
        elif table:
            cases = source_cases(model)
            self.rows = cases if cases.dtype == np.float64 else 2.0 * cases - 1
            self.ladder = np.cumsum(table.probabilities(0.5))[:-1]
            self.references = reference_bits(model, cases)[self.outputs]
        # A copy, since a program is cached only for as long as nothing holds its own model.
        self.model = copy(model) if self.references is None else None

    def run(self, run: Run) -> None:
        """Draw a row of the table, or a bit for each source."""
        state, totals, trials = run.state, run.totals, len(run.rows)
        if self.rows is not None:
            cases = run.rows = np.asarray(
                self.ladder.searchsorted(state.rng.random(trials), "right")
            )
            totals[: len(self.rows)] = self.rows.take(cases, 1)
        else:
            bits = (state.rng.random((self.size, trials)) < self.priors).astype(np.uint8)
            totals[: self.size], cases = 2.0 * bits - 1, bits[0]
        if self.references is not None:
            run.references = self.references[:, cases]
        elif self.model:
            run.references = reference_bits(self.model, bits)[self.outputs]
        for source in self.as_bits:
            ones = (totals[source] > 0).astype(np.intp)
            state.tallies[source] = Tally(1 - ones, ones)
        if self.draw:
            state.ones[0] = words.pack(totals[0] > 0)
            self.draw.run(state)
            for row, node in enumerate(self.measured, 1):
                ones, heard = words.unpack(np.stack([state.ones[row], state.heard[row]])).astype(
                    int
                )
                state.tallies[node] = Tally(heard - heard * ones, heard * ones)
                totals[node], run.speaking[node] = heard * (2 * ones - 1), heard


class AnalogProgram:
    """A network with analog neurons, ready to run. Its attributes are those of a `Program`."""

    def __init__(self, original: Model) -> None:
        model, self.origins = _spelled_out(original)
        self.sources = sources = Sources(model)
        self.answers, self._values = [*model.outputs] * 2, model.read_as_values
        kept, wanted = _details(model)
        self.steps: list[AnalogStep | Tallied] = [
            _tallied(model, step, kept, wanted)
            if isinstance(step, int)
            else AnalogStep(model, step, sources.rows)
            for step in layers_of(model)
            if step not in sources.measured
        ]
        self.fixed, self.per_trial, size = 1e5, 60.0 + 10 * len(sources.measured), 8.0 * len(model)
        drawn = bool(sources.as_bits) or sources.rows is None
        for step in self.steps:
            if isinstance(step, Tallied):
                fixed, each, scratch = step.cost()
                size += scratch + 8 * step.rows
            else:
                fixed, each = 1e5 + 3e4 * len(step.layer.others), step.cost()
                size += 16 * step.size
                reads = step.stored is None and step.layer.senders[0] < sources.size
                drawn |= bool(reads or step.layer.others)
            self.fixed, self.per_trial = self.fixed + fixed, self.per_trial + each
        if sources.rows is not None and not drawn:  # All that reads them has its fields stored.
            sources.rows = sources.rows[:0]
        self.per_trial = self.per_trial * (1.6 if sources.model else 1) + 10 * sources.size * drawn
        self.word_bytes = 256 * size
        if self.word_bytes > _MOST_BYTES:
            raise BudgetError(
                "the network is too large to sample, since its copies need draws of their own: 64 "
                f"trials are forecast to take {self.word_bytes:.2g} bytes, and the limit is "
                f"{_MOST_BYTES:.2g}"
            )
        self.words = int(np.clip(_USUAL_BYTES / 64 / size, 1, 256))

    def probe_factors(self) -> dict[int, float]:
        """Return the `factor` of each analog node of the original model."""
        groups = (g for step in self.steps if isinstance(step, AnalogStep) for g in step.groups)
        return {int(self.origins[group.node]): group.factor for group in groups}

    def run(self, seed: tuple[int, ...], size: int, probe: Probe | None = None) -> Words:
        """Return the reference bits and the outputs, with shape (2, outputs, size)."""
        run = self.trials(seed, size, probe)
        tallies = [run.state.tallies[node] for node in self.sources.outputs]
        chances = np.array([1 + tally.ones - tally.zeros for tally in tallies]) / 2
        answers = run.state.rng.random(chances.shape) < chances
        return words.pack(np.array([run.references > 0, answers]))

    def trials(
        self, seed: tuple[int, ...], size: int, probe: Probe | None = None, trace: bool = False
    ) -> Run:
        """Run `size` words of trials."""
        packed = np.empty((2, 1 + len(self.sources.measured), size), np.uint64)
        state = State(np.random.Generator(np.random.SFC64(seed)), packed[0], packed[1], probe, {})
        run = Run(state, np.arange(64 * size), np.empty((len(self.origins), 64 * size)), UNSEEN)
        run.traces = {} if trace else None
        self.sources.run(run)
        for step in self.steps:
            if isinstance(step, AnalogStep):
                step.run(run)
                continue
            step.run(state)
            if (node := step.node) in self._values:
                tally = state.tallies[node]
                run.totals[node] = total_of(tally, type(step.neuron.noise) is GaussianChannel)
                if step.neuron.failure:
                    values = tally.ones is UNSEEN
                    run.speaking[node] = (
                        tally.repeats.sum(0) if values else tally.ones + tally.zeros
                    )
        return run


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
    inputs = [
        Input(u, -1, model.neurons[u], wire, detail, group=layout.group_of(model.names, u))
        for u, wire, detail in senders
    ]
    neuron, detail = model.neurons[node], kept.get(node, "hard")
    group = layout.group_of(model.names, node)
    return Tallied(node, -1, neuron, inputs, model.wiring(node), detail, group).tabulated()
