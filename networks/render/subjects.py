"""What is drawn of a graph or a result: a model, and what to say about its nodes."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from networks.analysis.flow import information_in
from networks.designs.trees import VoteTree
from networks.engines.budget import Budget
from networks.errors import NetworkError
from networks.model.building import build_model
from networks.model.parts import PLAIN_NEURON, PLAIN_WIRE, Copy, hard
from networks.model.structure import Model, Node
from networks.reduction.measurement import as_channels
from networks.render.captions import Captions, errors
from networks.style import BLUE, ORANGE, PAPER, tint

_MOST_NODES, _QUICK = 200, Budget(2e8)  # For the information after each layer.
_LINEAR_RANGE = 50  # Values that span a larger factor are shaded by their logarithm.


def owner(name: Hashable) -> Hashable:
    """Return the node of the user's graph that a name in the model belongs to."""
    return name.node if isinstance(name, Copy) else name


def fills(values: Sequence[float]) -> list[str]:
    """Return a fill for each value, darker for a larger size, and orange below zero.

    Sizes that hardly differ get one fill.
    """
    sizes = [abs(value) for value in values if value]
    low, high = min(sizes, default=1), max(sizes, default=1)

    def fill(value: float) -> str:
        share = abs(value) / high
        if high > _LINEAR_RANGE * low:
            share = (math.log(abs(value)) - math.log(low)) / (math.log(high) - math.log(low))
        return tint(
            BLUE if value > 0 else ORANGE, 0.2 if high <= 1.3 * low else 0.08 + 0.37 * share
        )

    return [fill(value) if value else PAPER for value in values]


@dataclass
class Subject:
    """A model to draw.

    Attributes
    ----------
    shade, gained
        A number to shade by, and how many neurons were added, for nodes of the user's graph.
    knots
        The names in each group of neurons that share noise.
    bits
        The information in the source and after each layer, as text.
    hidden, levels
        For a design: the nodes that stand for neurons left out, and the caption of each level.
    """

    model: Model
    shade: Mapping[Any, float] | None = None
    gained: Mapping[Hashable, int] = field(default_factory=dict)
    knots: Sequence[Set[Hashable]] = ()
    bits: Sequence[str] = ()
    hidden: frozenset[int] = frozenset()
    levels: Sequence[Sequence[str]] = ()

    @cached_property
    def errors(self) -> list[float]:
        """Each node's own error. A measured node's is at the source's prior."""
        noises = [neuron.noise for neuron in as_channels(self.model).neurons]
        found, prior = errors(noises), self.model.neurons[0].prior
        for node, neuron in enumerate(self.model.neurons if self.model.table else ()):
            if neuron.column:
                channel = hard(noises[node])
                found[node] = float((1 - prior) * channel.p01 + prior * channel.p10)
        return found

    @cached_property
    def values(self) -> Mapping[int, float]:
        """The user's number for each node that has one, the largest in size first."""
        shade, names = self.shade or {}, self.model.names if self.shade else ()
        found = [(v, shade[owner(name)]) for v, name in enumerate(names) if owner(name) in shade]
        return dict(sorted(found, key=lambda pair: -abs(pair[1])))

    @cached_property
    def added(self) -> Mapping[int, int]:
        """The added neurons of each node. In a spelled-out layer they are the last ones."""
        members: dict[Hashable, list[int]] = defaultdict(list)
        for node, name in enumerate(self.model.names if self.gained else ()):
            if self.gained.get(owner(name), 0) > 0:
                members[owner(name)].append(node)
        return {
            node: self.gained[name] if len(nodes) == 1 else 1
            for name, nodes in members.items()
            for node in nodes[-self.gained[name] :]
        }


def information_lines(model: Model, words: Captions) -> list[str]:
    """Return the information in the source and after each layer, if that is quickly known."""
    if len(model) > _MOST_NODES or len(model.sources) + len(model.outputs) > 2:
        return []
    try:
        found = information_in(model, _QUICK, 0)
    except NetworkError:
        return []
    lines = [f"I = {words.number(found.entropy)} bit"]
    for bits, certainty, (low, high) in zip(
        found.bits, found.certainties, found.intervals, strict=True
    ):
        number = words.number(bits) if certainty == "exact" else Captions(2).number(bits)
        sign = "=" if certainty == "exact" and number.rstrip("0.") != "1" else "≈"
        lines.append(f"I {sign} {number} bit" * bool(high - low <= 0.05 * high))
    return lines if all(lines) else []


def of_design(tree: VoteTree, width: int, prior: float = 0.5) -> Subject:
    """Return a design's own units, level by level.

    From the output down, each level spells out `width` of them. The others of each kind are one
    hidden node, which all their inputs feed.
    """
    kinds, shown = list(tree.kinds), Counter[int]()
    units: list[tuple[VoteTree, list[int]]] = [(tree, [])]
    for voter, inputs in units:
        for kind, copies in voter.branches:
            for _ in range(min(copies, width - shown[len(kind.widths)])):
                shown[len(kind.widths)] += 1
                inputs.append(len(units))
                units.append((kind, []))
    left = Counter(tree.kinds) - Counter(kind for kind, _ in units)
    own = {kind: build_model(kind.graph(1)).neurons[-1] for kind in kinds}
    nodes: list[Node] = [("source", PLAIN_NEURON._replace(prior=prior), [], [])]
    number: dict[int | VoteTree, int] = {}

    def add(key: int | VoteTree, kind: VoteTree, count: int, inputs: list[int]) -> None:
        spelled = Counter(units[unit][0] for unit in inputs)
        others = [branch for branch, copies in kind.branches if copies > spelled[branch]]
        senders = [*map(number.__getitem__, inputs), *map(number.__getitem__, others)] or [0]
        number[key] = len(nodes)
        nodes.append(("", own[kind]._replace(count=count), senders, [PLAIN_WIRE] * len(senders)))

    for kind in kinds:
        for unit in (unit for unit in range(len(units)) if units[unit][0] is kind):
            add(unit, kind, 1, units[unit][1])
        if left[kind]:
            add(kind, kind, left[kind], [])
    levels = [["source"]]
    for level in range(len(tree.widths)):
        sizes = [sum(n for _, n in k.branches) for k in kinds if len(k.widths) == level + 1]
        fan_in = (" to " if len({*sizes}) > 2 else " or ").join(
            f"{size:,}" for size in sorted({min(sizes), max(sizes)})
        )
        levels.append([f"level {level}", *[f"fan-in {fan_in}"] * bool(level)])
    return Subject(Model.of(nodes), hidden=frozenset(map(number.__getitem__, left)), levels=levels)
