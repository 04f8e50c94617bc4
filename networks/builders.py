"""Ready-made networks."""

from collections.abc import Container, Hashable, Sequence
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np

from networks.errors import NetworkError, suggestion
from networks.measurement.table import Table
from networks.model.attributes import KNOWN
from networks.model.building import Graph, build_model
from networks.rules.majority import MAJORITY

_GRAPH_KEYWORDS = ("costs", "assumptions", "parameters")
_AXES = {"spectrum": 1, "mean0": 1, "mean1": 1, "cov0": 2, "cov1": 2}  # Of one layer's value.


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
    crossover
        The crossover of each neuron: one value for all layers, or a list with one for each.
    wire_crossover
        The crossover of each wire into a layer, given in the same way.
    **attributes
        Other node attributes, given in the same way. A `rule` also applies to the final vote,
        unless it is a list. A name that starts with `wire_` is for the wires into a layer. `prior`
        is the source's, and `costs` and `parameters` are the graph's.

    Returns
    -------
    networkx.DiGraph
        The network, which can be edited like any other graph.

    Raises
    ------
    NetworkError
        If a list has the wrong length, or an attribute is unknown or not valid.

    Examples
    --------
    >>> layered([5, 3], crossover=[0.2, 0.1]).nodes["layer2"]
    {'count': 3, 'crossover': 0.1}
    """
    if np.ndim(widths) != 1 or not len(widths):
        raise NetworkError(
            f"widths must be a list with a number for each layer, got {widths!r:.60}"
        )
    whole = {name: attributes.pop(name) for name in _GRAPH_KEYWORDS if name in attributes}
    prior = {"prior": attributes.pop("prior")} if "prior" in attributes else {}
    for name in attributes:
        if name == "count" or name.removeprefix("wire_") not in KNOWN:
            hint = suggestion(
                name, {*KNOWN, *_GRAPH_KEYWORDS, *(f"wire_{each}" for each in KNOWN)} - {"count"}
            )
            raise NetworkError(f"layered takes no keyword {name!r}{hint}")
    given = {"count": widths, "crossover": crossover, "wire_crossover": wire_crossover} | attributes
    layers: list[dict[str, Any]] = [{} for _ in widths]
    for name, value in given.items():
        axes = _AXES.get(name, 0) * (name == "spectrum" or "cov0" in given or "cov1" in given)
        values = (
            np.asarray(value).tolist()
            if isinstance(value, np.ndarray | range) and axes < 2
            else value
        )
        if _depth(values) <= axes:
            values = [values] * len(layers)
        if len(values) != len(layers):
            raise NetworkError(f"{name} has {len(values)} values for {len(layers)} layers")
        for layer, each in zip(layers, values, strict=True):
            if each is not None:
                layer[name] = each
    names = ["source", *(f"layer{depth + 1}" for depth in range(len(layers))), "output"]
    graph: Graph = nx.DiGraph(pairwise(names), **whole)
    graph.nodes["source"].update(prior)
    for edge, layer in zip(pairwise(names), layers, strict=False):
        for name in [name for name in layer if name.startswith("wire_")]:
            graph.edges[edge][name.removeprefix("wire_")] = layer.pop(name)
        graph.nodes[edge[1]].update(layer)
    if isinstance(rule := attributes.get("rule"), str) or callable(rule):
        graph.nodes["output"]["rule"] = rule
    build_model(graph)
    return graph


def _depth(value: Any) -> int:
    """Return how deeply lists are nested in `value`, by the first list at each level."""
    if not isinstance(value, list | tuple | np.ndarray) or getattr(value, "ndim", 1) == 0:
        return 0
    nested = (each for each in value if not (each is None or np.isscalar(each)))
    return 1 + _depth(next(nested, None))


def measured_graph(
    table: Table,
    use: Sequence[Hashable],
    rule: str,
    prior: float | None = None,
    wire_crossover: float | None = None,
    source: str = "source",
) -> Graph:
    """Return a source, a measured node for each column in `use`, and their vote."""
    for place, column in enumerate(use):
        if not isinstance(column, Hashable) or column not in table.positions:
            hint = suggestion(column, table.columns)
            raise NetworkError(f"use names {column!r:.60}, which is not a column of deciders{hint}")
        if column in use[:place]:
            raise NetworkError(f"use names {column!r:.60} twice")
    first, last = (free_name(name, table.positions) for name in (source, "output"))
    wire = {} if wire_crossover is None else {"crossover": wire_crossover}
    graph: Graph = nx.DiGraph(table=table)
    graph.add_node(first, prior=table.share_of_ones if prior is None else prior)
    for column in (table.columns[table.positions[name]] for name in use):
        cost = float(table.costs[table.positions[column]])
        graph.add_node(column, column=column, **({} if cost == 1 else {"cost": cost}))
        graph.add_edges_from([(first, column, {}), (column, last, wire)])
    if not use:  # A vote needs an input, so a wire that is always silent stands in for the columns.
        graph.add_edge(first, last, failure=1.0, **wire)
    graph.nodes[last].update({} if rule == MAJORITY.name else {"rule": rule})
    build_model(graph)
    return graph


def free_name(name: Hashable, taken: Container[Hashable]) -> Hashable:
    """Return `name`, with as many primes after it as it needs to differ from those `taken`."""
    while name in taken:
        name = f"{name}'"
    return name
