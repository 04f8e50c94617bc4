"""The reference bit: what each node would send if every channel were perfect."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Array
from networks.errors import TieError
from networks.model.parts import PLAIN_WIRE, Neuron, Wire
from networks.model.structure import Model
from networks.rules.majority import MAJORITY

_EXHAUSTIVE_SOURCES = 12


def tie_error(label: str) -> TieError:
    """Return the error for a vote that ties in the noiseless network, given its name's `repr`."""
    return TieError(
        f"node {label} ties even without noise, so the network has no reference bit; give it a "
        "threshold, or weights that cannot cancel"
    )


def noiseless_network(model: Model) -> Model:
    """Return the network whose nodes send the reference bits, with the same numbers and counts.

    No channel errs and nothing fails. A soft rule repeats the bit that it estimates, and a rule
    that decides at random takes its likelier decision.
    """
    nodes = model.nodes
    twin = cache(lambda rule, at, count: Neuron(count=count, rule=rule.noiseless(), threshold=at))
    for node, (name, neuron, inputs, wires) in enumerate(nodes):
        if inputs and neuron.rule.soft:
            nodes[node] = name, Neuron(count=neuron.count), [model.dominators[node]], [PLAIN_WIRE]
        elif inputs:
            clean = [Wire(weight=wire.weight) if wire.noisy else wire for wire in wires]
            nodes[node] = name, twin(neuron.rule, neuron.threshold, neuron.count), inputs, clean
    return model.with_nodes(nodes, model.outputs)


def reference_bits(model: Model, source_bits: Array) -> NDArray[np.uint8]:
    """Return every node's reference bit, given a row of cases for each source.

    Analog neurons read cases that are floats as real values. Such a neuron has a reference bit
    only if something reads it as a bit.
    """
    bits = np.zeros((len(model), source_bits.shape[1]), np.uint8)
    bits[model.sources] = source_bits > 0
    if model.analog:
        from networks.model.analog import noiseless_chances

        size = 1 + 10**7 // len(model)
        for part in (np.s_[:, start : start + size] for start in range(0, bits.shape[1], size)):
            for node, chance in noiseless_chances(model, source_bits[part]):
                if (chance == 0.5).any():
                    raise tie_error(repr(model.names[node]))
                bits[part][node] = chance
        return bits
    twin = noiseless_network(model)
    for node, (neuron, inputs) in enumerate(zip(twin.neurons, twin.inputs, strict=True)):
        if inputs:
            bits[node] = chance = neuron.rule.on_bits(bits.take(inputs, 0), twin.wiring(node))
            if chance.dtype != np.uint8 and (chance == 0.5).any():
                raise tie_error(repr(model.names[node]))
    return bits


def source_cases(model: Model) -> Array:
    """Return a row of bits for each source: the table's, every case, or some at random."""
    if model.table and not model.table.labels:
        columns = (model.neurons[source].column for source in model.sources)
        cells = model.table.values[:, [column.position for column in columns if column]]
        real = model.analog and model.table.scored.any()
        return np.asarray(cells.T, np.float64) if real else (cells.T > 0).astype(np.uint8)
    sources = len(model.sources)
    if sources <= _EXHAUSTIVE_SOURCES:
        cases = (np.arange(2**sources) >> np.arange(sources)[:, None] & 1).astype(np.uint8)
    else:
        cases = np.random.default_rng(0).integers(0, 2, (sources, 256), np.uint8)
    for row, source in enumerate(model.sources):
        if sources > 1 and (prior := model.neurons[source].prior) in (0, 1):
            cases[row] = prior
    return cases


def with_references(model: Model) -> Model:
    """Refuse a network found to tie without noise, and record a lone source's references."""
    on_values = model.analog and model.table and not model.table.labels
    if len(model.sources) == 1 and not on_values:
        if model.plain or (model.table and model.table.labels):  # The reference is the truth.
            return replace(model, references=((0, 1),) * len(model.outputs))
        ready = replace(model)  # It is completed in place, to keep what this pass has cached.
        bits = reference_bits(ready, np.array([[0, 1]], np.uint8))[list(model.outputs)]
        vars(ready)["references"] = tuple((low, high) for low, high in bits.tolist())
        return ready
    if any(len(inputs) > 1 and neuron.rule is MAJORITY for _, neuron, inputs, _ in model.nodes):
        cases = source_cases(model)  # The engines refuse any further tie that they meet.
        for part in np.array_split(cases, 1 + cases.shape[1] * len(model) // 10**8, axis=1):
            reference_bits(model, part)
    return model
