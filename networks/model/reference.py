"""The reference bit: what each node would send if every channel were perfect."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from channels.numerics.ties import chance_of_one, vote_size
from networks.errors import TieError
from networks.model.rules import GATES, SOFT_RULES
from networks.model.structure import Model

_EXHAUSTIVE_SOURCES = 12


def tie_error(model: Model, node: int) -> TieError:
    """Return the error for a vote that ties in the noiseless network."""
    return TieError(
        f"node {model.names[node]!r} ties even without noise, so the network has no reference "
        "bit; give it a threshold, or weights that cannot cancel"
    )


def gate_inputs(model: Model, node: int) -> list[int]:
    """Return what a noiseless gate folds. Two copies of a bit fold like any even number of them."""
    inputs = model.inputs[node]
    return [*inputs, *(sender for sender in inputs if model.neurons[sender].count % 2 == 0)]


def noiseless(model: Model, source_bits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return every node's reference bit, given a row of cases for each source."""
    bits = np.empty((len(model), source_bits.shape[1]), np.uint8)
    bits[model.sources] = source_bits
    for node, (neuron, inputs) in enumerate(zip(model.neurons, model.inputs, strict=True)):
        if not inputs:
            continue
        seen = bits.take(gate_inputs(model, node) if neuron.rule in GATES else inputs, axis=0)
        if neuron.rule in SOFT_RULES:
            bits[node] = bits[model.dominators[node]]
        elif neuron.rule == "table":
            bits[node] = np.take(neuron.table, (1 << np.arange(len(inputs))) @ seen)
        elif neuron.rule in GATES:
            gate = GATES[neuron.rule]
            bits[node] = gate.operator.reduce(seen) ^ gate.inverted
        else:
            weights = np.array([wire.weight for wire in model.wires[node]])
            counts = np.array([model.neurons[sender].count for sender in inputs])
            margin = (weights * counts) @ (2.0 * seen - 1) - neuron.threshold
            chance = chance_of_one(margin, vote_size(weights, counts))
            if (chance == 0.5).any():
                raise tie_error(model, node)
            bits[node] = chance
    return bits


def source_cases(model: Model) -> NDArray[np.uint8]:
    """Return a row of bits for each source: the table's, every case, or some at random."""
    if model.table and not model.table.labels:
        columns = (model.neurons[source].column for source in model.sources)
        cells = model.table.values[:, [column.position for column in columns if column]]
        return (cells.T > 0).astype(np.uint8)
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
    if len(model.sources) == 1:
        if model.plain or (model.table and model.table.labels):  # The reference is the truth.
            return replace(model, references=((0, 1),) * len(model.outputs))
        bits = noiseless(model, np.array([[0, 1]], np.uint8))[list(model.outputs)]
        return replace(model, references=tuple((low, high) for low, high in bits.tolist()))
    if any(
        neuron.rule == "majority" and len(inputs) > 1
        for neuron, inputs in zip(model.neurons, model.inputs, strict=True)
    ):
        cases = source_cases(model)  # The engines refuse any further tie that they meet.
        for part in np.array_split(cases, 1 + cases.shape[1] * len(model) // 10**8, axis=1):
            noiseless(model, part)
    return model
