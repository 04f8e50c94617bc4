"""Which neurons a picture shows, so that a network of any size fits a page."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby, pairwise, product
from typing import NamedTuple, TypeAlias

from networks.model.structure import Model

_FEW = 4  # The neurons shown of a wide layer. A picture of one such layer shows two more.
Place: TypeAlias = tuple[int, int]  # A column, and a unit in it.
Link: TypeAlias = tuple[Place, Place]


class Unit(NamedTuple):
    """A circle for `count` neurons of `node`, or with no node an ellipsis for those left out."""

    node: int | None
    count: int = 1  # type: ignore[assignment]


class Column(NamedTuple):
    """One layer, several equal `layers` drawn once, or with no circles a block of unequal ones."""

    layers: Sequence[Sequence[int]]
    units: list[Unit]

    @property
    def block(self) -> bool:
        """Whether it shows none of its neurons."""
        return self.units[0].node is None

    @property
    def repeats(self) -> list[str]:
        """How many equal layers it stands for, as a line of text if there are several."""
        return [f"× {len(self.layers):,}"] * (len(self.layers) > 1 and not self.block)


class Outline(NamedTuple):
    """Columns, and the pairs of units that a wire joins."""

    columns: list[Column]
    links: list[Link]


def outline(
    model: Model, width: int, depth: int, first: Sequence[int] = (), hidden: Collection[int] = ()
) -> Outline:
    """Show at most `width` units of each layer, in about `depth` columns.

    The outputs are chosen before all else, then the nodes `first`, and then those that a chosen one
    reads. The `hidden` nodes never are.
    """
    layers: list[list[int]] = [[] for _ in range(max(model.depths) + 1)]
    for node, level in enumerate(model.depths):
        layers[level].append(node)
    groups = [[layer] for layer in layers] if len(layers) <= depth else _runs(model, layers)
    outputs = set(model.outputs[:width])
    if len(groups) > depth:
        ends = min(3, (depth - 1) // 2)
        kept = {*range(ends), *range(len(groups) - ends, len(groups))}
        if len(model.outputs) <= width:
            kept |= {i for i, group in enumerate(groups) if not outputs.isdisjoint(group[0])}
        parts = [
            list(part)
            for _, part in groupby(range(len(groups)), lambda i: i + 1 if i in kept else 0)
        ]
    else:
        parts = [[index] for index in range(len(groups))]
    few = max(1, min(width - 1, _FEW + 2 * (len(parts) <= 3)))
    wanted = dict.fromkeys([*model.outputs, *first])
    columns: list[Column] = []
    for part in parts[::-1]:
        group = [layer for index in part for layer in groups[index]]
        units = [Unit(None)]
        if len(part) == 1:
            inside = set(group[0]).difference(hidden)
            nodes = list(dict.fromkeys(v for v in [*wanted, *group[0]] if v in inside))
            asked = len(outputs & inside) * (len(model.outputs) <= width)
            units = _units(model, group[0], nodes, width, max(few, asked))
            wanted |= {u: None for v, _ in units if v is not None for u in model.inputs[v][:width]}
        columns.insert(0, Column(group, units))
    return Outline(columns, _links(model, columns))


def _units(
    model: Model, layer: Sequence[int], nodes: list[int], width: int, few: int
) -> list[Unit]:
    counts = [model.neurons[node].count for node in layer]
    if len(nodes) == len(layer) and sum(counts) <= width:
        return [Unit(v) for v, count in zip(layer, counts, strict=True) for _ in range(count)]
    if len(nodes) == 1:
        return [*[Unit(nodes[0])] * min(few, _FEW, model.neurons[nodes[0]].count), Unit(None)]
    if len(nodes) == len(layer) <= width:
        return list(map(Unit, layer, counts))
    return [*(Unit(node, model.neurons[node].count) for node in sorted(nodes[:few])), Unit(None)]


def _runs(model: Model, layers: list[list[int]]) -> list[list[list[int]]]:
    """Group neighbouring layers that are equal, where each reads all of the one before alone."""
    outputs, readers = set(model.outputs), Counter(u for row in model.inputs for u in row)
    runs, previous = [[layers[0]]], None
    for before, layer in pairwise(layers):
        wires = model.wires[layer[0]]
        full = (
            outputs.isdisjoint(layer)
            and wires.count(wires[0]) == len(wires)
            and all(model.wires[v] == wires and sorted(model.inputs[v]) == before for v in layer)
        )
        kind = (wires[0], [model.neurons[v] for v in layer]) if full else None
        if kind and kind == previous and all(readers[u] == len(layer) for u in before):
            runs[-1].append(layer)
        else:
            runs.append([layer])
        previous = kind
    return runs


def _links(model: Model, columns: Sequence[Column]) -> list[Link]:
    # The nodes that a column leaves out share one key, which is below zero.
    key = [0] * len(model)
    places: dict[int, list[Place]] = defaultdict(list)
    for index, column in enumerate(columns):
        for row, (node, _) in enumerate(column.units):
            places[~index if node is None else node].append((index, row))
        for layer in column.layers:
            twins: Iterable[int] = layer if column.block else column.layers[0]
            for node, twin in zip(layer, twins, strict=True):
                key[node] = twin if twin in places else ~index
    pairs = {(key[u], end) for end, senders in zip(key, model.inputs, strict=True) for u in senders}
    links = (link for start, end in pairs for link in product(places[start], places[end]))
    return sorted((start, end) for start, end in links if start[0] != end[0])
