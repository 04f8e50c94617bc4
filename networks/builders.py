"""Ready-made networks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np

from networks.errors import NetworkError
from networks.model.building import Graph, build_model


def layered(
    widths: Sequence[int], crossover: Any = None, *, wire_crossover: Any = None, **attributes: Any
) -> Graph:
    """Return a source, one counted node for each layer, and a perfect final vote.

    The nodes are "source", "layer1", "layer2", ... and "output". Every neuron reads the whole
    layer before it.

    Parameters
    ----------
    widths
        The number of neurons in each layer.
    crossover, **attributes
        Node attributes of the layers: one value for all, or a list with one for each.
        A `rule` also applies to the final vote, unless it is a list.
    wire_crossover
        The crossover of each wire into a layer, given in the same way.

    Examples
    --------
    >>> layered([5, 3], crossover=[0.2, 0.1]).nodes["layer2"]
    {'count': 3, 'crossover': 0.1}
    """
    if np.ndim(widths) != 1 or not len(widths):
        raise NetworkError(
            f"widths must be a list with a number for each layer, got {widths!r:.60}"
        )
    given = {"count": widths, "crossover": crossover, "wire_crossover": wire_crossover} | attributes
    layers: list[dict[str, Any]] = [{} for _ in widths]
    for name, value in given.items():
        values = np.asarray(value).tolist() if isinstance(value, np.ndarray | range) else value
        listed = isinstance(values, list | tuple)
        if not listed or (name == "spectrum" and all(map(np.isscalar, values))):
            values = [values] * len(layers)
        if len(values) != len(layers):
            raise NetworkError(f"{name} has {len(values)} values for {len(layers)} layers")
        for layer, each in zip(layers, values, strict=True):
            if each is not None:
                layer[name] = each
    names = ["source", *(f"layer{depth + 1}" for depth in range(len(layers))), "output"]
    graph: Graph = nx.DiGraph(pairwise(names))
    for edge, layer in zip(pairwise(names), layers, strict=False):
        if "wire_crossover" in layer:
            graph.edges[edge]["crossover"] = layer.pop("wire_crossover")
        graph.nodes[edge[1]].update(layer)
    if isinstance(attributes.get("rule"), str):
        graph.nodes["output"]["rule"] = attributes["rule"]
    build_model(graph)
    return graph
