"""Layers of threshold neurons as a network."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from networks.model.attributes import read_wire
from networks.model.building import Graph

MAX_WIRES = 2 * 10**6


class Layer(NamedTuple):
    """Neuron k gives 1 when ``weights[k]`` times its ±1 inputs exceeds ``thresholds[k]``."""

    weights: Floats
    thresholds: Floats


def wire(layers: Sequence[Layer], crossover: float | None, wire_crossover: float | None) -> Graph:
    """Return sources x0, x1, ..., hidden neurons h1_0, h1_1, ..., and y, or y0, y1, ..."""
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


def templates(rows: NDArray[np.int8], answer: bool) -> list[Layer]:
    """Return a neuron that matches each row of ±1, and one that gives `answer` if any does."""
    count, inputs = rows.shape
    sign = 1.0 if answer else -1.0
    return [
        Layer(rows.astype(float), np.full(count, inputs - 1.0)),
        Layer(np.full((1, count), sign), np.array([sign * (1 - count) + 0.0])),
    ]
