"""Threshold neurons on bits: the plane that separates two classes, and layers as a network."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from channels.numerics.checks import Array, Floats, Mask, numbers, require
from networks.model.attributes import read_wire
from networks.model.building import Graph

MAX_WIRES = 2 * 10**6


def as_bits(values: ArrayLike, name: str) -> Mask:
    """Return values that are all 0 or 1, or else all -1 or +1, as truth values."""
    array = numbers(values, name)
    low = -1 if (array == -1).any() else 0
    return require(array, (array == low) | (array == 1), name, f"be {low} or 1") > 0


def corners(inputs: int) -> NDArray[np.int8]:
    """Return every row of ±1, in a truth table's order: input i is bit i of the row's index."""
    index = np.arange(2**inputs, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return 2 * np.unpackbits(index, axis=1, count=inputs, bitorder="little").view(np.int8) - 1


def separating_plane(rows: Array, above: Mask) -> Floats | None:
    """Return weights and then a threshold that separate the rows, or None if none can.

    They have the least total size that keeps every row 1 away. The linear program starts from a
    few rows, and takes in the others only as they are found on the wrong side.
    """
    from scipy.optimize import linprog

    signs = np.where(above, 1.0, -1.0)
    batch = max(64, 4 * rows.shape[1])
    active = np.zeros(len(rows), dtype=bool)
    active[:: -(-len(rows) // batch)] = True
    while True:
        sides = np.column_stack([rows[active], -np.ones(active.sum())]) * signs[active, None]
        result = linprog(
            np.ones(2 * sides.shape[1]), A_ub=np.hstack([-sides, sides]), b_ub=-np.ones(len(sides))
        )
        if result.status == 2:  # If some of the rows cannot be separated, neither can all.
            return None
        if result.x is None:
            raise ValueError(f"the rows are too close to tell if they separate: {result.message}")
        plane: Floats = np.subtract(*np.split(result.x, 2))
        margins = signs * (np.einsum("ij,j", rows, plane[:-1]) - plane[-1])
        missed = np.flatnonzero((margins < 1 - 1e-6) & ~active)
        if not missed.size:
            return plane
        active[missed[np.argsort(margins[missed])[:batch]]] = True
        batch += batch // 2


class ThresholdLayer(NamedTuple):
    """Neuron k gives 1 when ``weights[k]`` times its ±1 inputs exceeds ``thresholds[k]``."""

    weights: Floats
    thresholds: Floats


def wire(
    layers: Sequence[ThresholdLayer], crossover: float | None, wire_crossover: float | None
) -> Graph:
    """Return sources x0, x1, ..., hidden neurons h1_0, h1_1, ..., and outputs y or y0, y1, etc."""
    if (wires := sum(layer.weights.size for layer in layers)) > MAX_WIRES:
        raise ValueError(f"the network would have {wires:,} wires, and the limit is {MAX_WIRES:,}")
    neuron_noise, wire_noise = _noise(crossover), _noise(wire_crossover)
    graph: Graph = nx.DiGraph()
    senders = [f"x{index}" for index in range(layers[0].weights.shape[1])]
    graph.add_nodes_from(senders)
    for depth, (weights, thresholds) in enumerate(layers, 1):
        stem = "y" if depth == len(layers) else f"h{depth}_"
        names = [f"{stem}{index}" for index in range(len(weights))]
        names = ["y"] if names == ["y0"] else names
        for name, row, threshold in zip(names, weights, thresholds.tolist(), strict=True):
            graph.add_node(name, threshold=threshold, **neuron_noise)
            read = np.flatnonzero(row) if row.any() else [0]  # With no input it would be a source.
            graph.add_edges_from(
                (senders[index], name, {"weight": float(row[index]), **wire_noise})
                for index in read
            )
        senders = names
    graph.graph["outputs"] = senders
    return graph


def _noise(crossover: float | None) -> dict[str, Any]:
    return {} if crossover is None else {"crossover": read_wire({"crossover": crossover}).noise}


def template_layers(rows: NDArray[np.int8], answer: bool) -> list[ThresholdLayer]:
    """Return a neuron that matches each row of ±1, and one that gives `answer` if any does."""
    count, inputs = rows.shape
    sign = 1.0 if answer else -1.0
    return [
        ThresholdLayer(rows.astype(float), np.full(count, inputs - 1.0)),
        ThresholdLayer(np.full((1, count), sign), np.array([sign * (1 - count) + 0.0])),
    ]
