"""Analog neurons as layers of matrices, through which real values pass by matrix products.

A node's *total* is the sum of the values of its copies, which is all that an analog reader needs.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from channels.correlated import design_effect
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Floats, Indices
from channels.numerics.ties import chance_of_one
from networks.errors import NetworkError
from networks.model.parts import Neuron, Noise, Wire, added_variance
from networks.model.structure import Model
from networks.rules.analog import RELU, Analog

_DENSE = 0.05  # With more than this share of its entries in use, a matrix is held in full.
_layers: WeakKeyDictionary[Model, "list[Layer | int]"] = WeakKeyDictionary()


def rule_of(neuron: Neuron) -> Analog:
    """Return the rule of a neuron that is known to be analog."""
    assert isinstance(neuron.rule, Analog)
    return neuron.rule


def gain(neuron: Neuron) -> float:
    """Return the factor by which analog readers scale each copy of a neuron."""
    return 1 / neuron.count if neuron.rule.analog and rule_of(neuron).averaged else 1.0


def copies_variance(neuron: Neuron) -> float:
    """Return the variance of the sum of the copies' noises, if each has a variance of 1."""
    return neuron.count * float(design_effect(neuron.count, neuron.correlation))


def levels(noise: Noise) -> Floats:
    """Return the mean value that an analog neuron reads after `noise`, for a 0 and for a 1."""
    return np.array([noise.mean0, noise.mean1] if type(noise) is GaussianChannel else [-1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Layer:
    """Neurons with one activation, none of which reads another.

    Attributes
    ----------
    weights, spreads
        For each neuron and sender, the weight, and the variance that the wire from one copy adds
        to the field. `spreads` is None if no wire adds any.
    others
        The wires that can fail, or that carry only a bit, which are not in the matrices. Each has
        its neuron's row, its sender, and its weight with the sender's gain.
    """

    nodes: Indices
    neurons: Sequence[Neuron]
    senders: Indices
    weights: Any
    spreads: Any
    others: list[tuple[int, int, float, Wire]]

    @property
    def rule(self) -> Analog:
        """The rule of the first neuron, whose activation they all share."""
        return rule_of(self.neurons[0])

    @cached_property
    def counts(self) -> Floats:
        """The copies of each neuron, as a column."""
        return np.array([[neuron.count] for neuron in self.neurons], np.float64)

    @cached_property
    def thresholds(self) -> Floats:
        """The threshold of each neuron, as a column."""
        return np.array([[neuron.threshold] for neuron in self.neurons])

    @cached_property
    def variances(self) -> Floats:
        """The variance of each neuron's own noise, as a column."""
        return np.array([[neuron.rule.variance] for neuron in self.neurons])

    @cached_property
    def total_variances(self) -> Floats:
        """The variance that the copies' own noises add to each total, as a column."""
        return self.variances * [[copies_variance(neuron)] for neuron in self.neurons]

    def fields(self, totals: Floats) -> Floats:
        """Return Σ weight × total - threshold, given a row of totals for each node."""
        fields: Floats = self.weights @ totals[self.senders]
        fields -= self.thresholds
        return fields

    def decisions(self, fields: Floats, sizes: Floats) -> Floats:
        """Return the chance that a neuron without noise is read as 1, given Σ |weight × input|."""
        chances = chance_of_one(fields, sizes)
        return np.floor(chances) if self.rule.name == RELU else chances


def layers_of(model: Model) -> list[Layer | int]:
    """Return the analog neurons as layers, and the other neurons by number, in order of depth."""
    if model not in _layers:
        groups: dict[tuple[int, str, bool], list[int]] = defaultdict(list)
        for node, (neuron, inputs) in enumerate(zip(model.neurons, model.inputs, strict=True)):
            if inputs:
                name = neuron.rule.name if neuron.rule.analog else ""
                groups[model.depths[node], name, node in model.read_as_bits].append(node)
        gains = np.array([gain(neuron) for neuron in model.neurons])
        _layers[model] = [
            each
            for (_, analog, _), nodes in sorted(groups.items())
            for each in ([_layer(model, nodes, gains)] if analog else nodes)
        ]
    return _layers[model]


def _layer(model: Model, nodes: list[int], gains: Floats) -> Layer:
    wires = list(chain.from_iterable(model.wires[node] for node in nodes))
    origins = np.fromiter(chain.from_iterable(model.inputs[node] for node in nodes), np.intp)
    rows = np.repeat(np.arange(len(nodes)), [len(model.inputs[node]) for node in nodes])
    weights = np.fromiter(map(itemgetter(2), wires), np.float64, len(wires)) * gains[origins]
    senders = np.flatnonzero(used := np.bincount(origins))
    places, shape = (rows, (np.cumsum(used > 0) - 1)[origins]), (len(nodes), len(senders))

    def matrix(entries: Floats) -> Any:
        if len(entries) < _DENSE * shape[0] * shape[1]:
            from scipy.sparse import csr_array

            return csr_array((entries, places), shape)
        flat = places[0] * shape[1] + places[1]
        return np.bincount(flat, entries, shape[0] * shape[1]).reshape(shape)

    spreads, others = None, []
    if not model.noisy_readers.isdisjoint(nodes):
        added = np.array([None if w.failure else added_variance(w.noise) for w in wires], float)
        odd = np.flatnonzero(np.isnan(added))
        others = [(int(rows[i]), int(origins[i]), float(weights[i]), wires[i]) for i in odd]
        weights[odd] = added[odd] = 0
        spreads = matrix(added * weights**2) if added.any() else None
    neurons = [model.neurons[node] for node in nodes]
    return Layer(np.array(nodes), neurons, senders, matrix(weights), spreads, others)


def noiseless_chances(model: Model, cases: Array) -> Iterator[tuple[int, Floats]]:
    """Yield each neuron that is read as a bit, with its chance of a 1 when nothing is noisy.

    `cases` has a row for each source: of bits if they are whole numbers, and otherwise of values.
    """
    totals = np.empty((len(model), cases.shape[1]))
    bits = np.zeros(totals.shape, np.uint8)
    totals[model.sources] = cases if cases.dtype == np.float64 else 2.0 * cases - 1
    bits[model.sources] = cases > 0
    for step in layers_of(model):
        if isinstance(step, int):
            neuron, senders = model.neurons[step], list(model.inputs[step])
            if neuron.rule.soft:
                chance = bits[model.dominators[step]]
            else:
                chance = neuron.rule.noiseless().on_bits(bits[senders], model.wiring(step))
            bits[step] = chance
            totals[step] = neuron.count * levels(neuron.noise)[bits[step]]
            yield step, np.asarray(chance, np.float64)
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            fields = step.fields(totals)
            read = int(step.nodes[0]) in model.read_as_bits
            sizes = abs(step.weights) @ abs(totals[step.senders]) if read else np.zeros_like(fields)
            for row, sender, weight, wire in step.others:
                arriving = totals[sender]
                if added_variance(wire.noise) is None:
                    arriving = model.neurons[sender].count * levels(wire.noise)[bits[sender]]
                fields[row] += weight * arriving
                sizes[row] += abs(weight * arriving)
            totals[step.nodes] = step.counts * step.rule.activation.value(fields)
        if not (finite := np.isfinite(totals[step.nodes]).all(axis=1)).all():
            name = model.names[step.nodes[finite.argmin()]]
            raise NetworkError(f"node {name!r}: its value overflows; scale the weights down")
        if read:
            bits[step.nodes] = chances = step.decisions(fields, sizes)
            yield from zip(step.nodes.tolist(), chances, strict=True)
