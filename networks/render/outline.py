"""Which nodes share a box, so that a network of any size fits a page."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from networks.model.parts import Wire
from networks.model.structure import Model

_ENDS = 2  # Layers at each end of a deep network that are never merged with others.


class Box(NamedTuple):
    """One node, a bank of nodes from one layer, or a block of several `layers`."""

    nodes: Sequence[int]
    layers: int = 1


class Outline(NamedTuple):
    """Boxes, and for each pair of them how many wires of each kind lead from one to the other."""

    boxes: list[Box]
    bundles: dict[tuple[int, int], dict[Wire, int]]


def outline(model: Model, width: int, depth: int) -> Outline:
    """Group the nodes into at most `depth` columns of at most `width` boxes."""
    layers = _layers(model)
    columns = [layers[start:end] for start, end in pairwise(_cuts(len(layers), depth))]
    readers: list[list[int]] = [[] for _ in model.names]
    for node, senders in enumerate(model.inputs):
        for sender in senders:
            readers[sender].append(node)
    most_arrows = 2 * width * depth
    # Try single nodes, then banks of nodes that are wired alike, then one box for each layer.
    for singles, banks in ((width, width), (width // 3, width), (1, 1)):
        boxes: list[Box] = []
        for column in columns:
            nodes = [node for layer in column for node in layer]
            if len(column) > 1:
                boxes.append(Box(nodes, len(column)))
            elif len(nodes) <= singles:
                boxes += (Box([node]) for node in nodes)
            else:
                boxes += map(Box, _wired_alike(model, readers, nodes, banks))
        box_of = [0] * len(model)
        for index, box in enumerate(boxes):
            for node in box.nodes:
                box_of[node] = index
        few = [box for box in boxes if box.layers == 1]
        arrows = {(box_of[u], box_of[box.nodes[0]]) for box in few for u in _senders(model, box)}
        if len(arrows) <= most_arrows:
            break
    return Outline(boxes, _bundles(model, box_of))


def _senders(model: Model, box: Box) -> set[int]:
    return set().union(*(model.inputs[node] for node in box.nodes))


def _layers(model: Model) -> list[list[int]]:
    """Sort the nodes by their longest path from a source."""
    levels: list[int] = []
    layers: list[list[int]] = []
    for node, senders in enumerate(model.inputs):
        levels.append(1 + max(map(levels.__getitem__, senders)) if senders else 0)
        if levels[-1] == len(layers):
            layers.append([])
        layers[levels[-1]].append(node)
    return layers


def _cuts(layers: int, depth: int) -> Iterable[int]:
    """Return where columns begin: at every layer, or near the ends and at a few between."""
    if layers <= depth:
        return range(layers + 1)
    ends = min(_ENDS, (depth - 1) // 2)
    inner = layers - 2 * ends
    blocks = max(1, min(depth - 2 * ends - 2, inner // 2))  # A block is wider than a layer.
    between = (ends + inner * block // blocks for block in range(blocks))
    return [*range(ends), *between, *range(layers - ends, layers + 1)]


def _wired_alike(
    model: Model, readers: list[list[int]], nodes: list[int], most: int
) -> Iterable[list[int]]:
    """Group nodes by their senders and readers, or all together if that gives over `most`."""
    banks: dict[object, list[int]] = defaultdict(list)
    for node in nodes:
        banks[frozenset(model.inputs[node]), frozenset(readers[node])].append(node)
        if len(banks) > most:
            return [nodes]
    return banks.values()


def _bundles(model: Model, box_of: list[int]) -> dict[tuple[int, int], dict[Wire, int]]:
    bundles: dict[tuple[int, int], dict[Wire, int]] = defaultdict(lambda: defaultdict(int))
    counts = [neuron.count for neuron in model.neurons]
    for box, count, senders, wires in zip(box_of, counts, model.inputs, model.wires, strict=True):
        for sender, wire in zip(senders, wires, strict=True):
            if box_of[sender] != box:
                bundles[box_of[sender], box][wire] += count * counts[sender]
    return bundles
