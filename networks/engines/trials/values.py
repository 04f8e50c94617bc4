"""One layer of analog neurons in a run of trials."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Floats, Indices
from networks.engines.trials import draws
from networks.engines.trials.layout import group_of
from networks.engines.trials.state import State
from networks.model.analog import Layer
from networks.model.parts import Wire, added_variance
from networks.model.structure import Model
from networks.rules.base import UNSEEN, Tally
from networks.rules.soft import Detail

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
        for _, group in groupby(range(len(nodes)), lambda i: group_of(model.names, nodes[i])):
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
        value = total_of(
            draws.sent(rng, Tally(*run.state.tallies[sender][:2]), wire.noise, detail, 1)
        )
    return np.asarray(value * (rng.random(trials) >= wire.failure) if wire.failure else value)


def total_of(tally: Tally, real: bool = True) -> Array:
    """Return the sum of the `real` values in a tally if it has them, or else of its bits as ±1."""
    if tally.values is UNSEEN or not real:
        return np.asarray(tally.ones - tally.zeros)
    return np.asarray((tally.values * tally.repeats).sum(axis=0))
