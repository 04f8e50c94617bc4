"""Trees of votes. Equal subtrees are one object, so a tree of 10^15 neurons is small."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, zip_longest
from typing import Any

import networkx as nx

from channels.binary import BinaryChannel
from channels.protocol import Channel
from networks.model.attributes import channel_attributes
from networks.model.building import Graph
from networks.reduction.reducer import reduce
from networks.results import Reduction
from networks.rules.majority import MAJORITY

_MOST_SHOWN = 30  # Nodes in the model of a reduction.


@dataclass(frozen=True, eq=False, repr=False)
class VoteTree:
    """A neuron, or a voter with its `branches`: subtrees, each with its number of copies.

    `noise` is the unit's own channel, and `channel` leads from the source to its hard decision.
    `wire` is the crossover of each of its inputs.
    """

    noise: Channel
    channel: BinaryChannel
    cost: float
    branches: tuple[tuple[VoteTree, int], ...] = ()
    rule: str = MAJORITY.name
    threshold: float = 0.0
    wire: float = 0.0

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of units on each level. A voter stands one above its highest input."""
        below = [[copies * width for width in tree.widths] for tree, copies in self.branches]
        return (*map(sum, zip_longest(*below, fillvalue=0)), 1)

    @cached_property
    def kinds(self) -> dict[VoteTree, int]:
        """How often each distinct subtree occurs, lowest first and this tree last."""
        found = Counter([self])
        for tree, copies in self.branches:
            found.update({kind: copies * times for kind, times in tree.kinds.items()})
        return dict(sorted(found.items(), key=lambda item: (len(item[0].widths), item[0].cost)))

    @cached_property
    def names(self) -> dict[VoteTree, str]:
        """A name for each distinct subtree: its level, and a letter where a level has several."""
        levels = Counter(len(kind.widths) for kind in self.kinds)
        seen: Counter[int] = Counter()
        names = {}
        for kind in self.kinds:
            level = len(kind.widths)
            letter = chr(ord("a") + seen[level] % 26) * (1 + seen[level] // 26)
            names[kind] = f"vote{level - 1}{letter * (levels[level] > 1)}"
            seen[level] += 1
        return names | {next(iter(self.kinds)): "neuron"} | {self: "output"}

    def nodes(self, levels: int | None = None) -> int:
        """Return the size of `graph(levels)`, found without building it."""
        size, row = 1, Counter([self])
        for level in count(1):
            size += row.total()
            below: Counter[VoteTree] = Counter()
            for voter, times in row.items():
                for tree, copies in voter.branches:
                    if tree.branches and level != levels:
                        below[tree] += times * copies
                    else:
                        size += times
            if not (row := below):
                break
        return size

    def graph(self, levels: int | None = None, names: dict[VoteTree, str] | None = None) -> Graph:
        """Return the network. The neurons under a voter are one counted node.

        With `levels`, only so many levels of voters are spelled out, and equal subtrees below them
        are one counted node with their equivalent channel.
        """
        names = names or self.names
        own = {kind: kind._attributes() for kind in self.kinds}
        numbers = {kind: count(1) for kind in self.kinds}
        nodes = [(names[self], own[self])]
        link = {"crossover": self.wire} if self.wire else {}
        edges: list[Any] = [] if self.branches else [("source", names[self])]
        queue = [(self, names[self], 1)]
        for voter, reader, level in queue:
            for tree, copies in voter.branches:
                spelled = tree.branches and level != levels
                for _ in range(copies if spelled else 1):
                    name = f"{names[tree]}_{next(numbers[tree])}"
                    edges.append((name, reader, link))
                    if spelled:
                        nodes.append((name, own[tree]))
                        queue.append((tree, name, level + 1))
                    else:
                        noise = {"channel": tree.channel} if tree.branches else own[tree]
                        nodes.append((name, {"count": copies, **noise}))
                        edges.append(("source", name))
        graph: Graph = nx.DiGraph()
        graph.add_nodes_from([("source", {}), *reversed(nodes)])
        graph.add_edges_from(reversed(edges))
        return graph

    def reduction(self, prepare: Callable[[Graph], Graph]) -> Reduction:
        """Reduce the `prepare`d top of the tree, with the steps of each kind of subtree once."""
        depth = len(self.widths) - 1
        levels = max((n for n in range(2, depth + 1) if self.nodes(n) <= _MOST_SHOWN), default=1)
        row = {self}
        for _ in range(levels):
            row = {tree for voter in row for tree, _ in voter.branches}
        hidden = {kind for tree in row for kind in tree.kinds if kind.branches}
        parts = [reduce(kind.graph(1, self.names)) for kind in self.kinds if kind in hidden]
        top = reduce(prepare(self.graph(levels)))
        return replace(top, steps=[step for part in (*parts, top) for step in part.steps])

    def _attributes(self) -> dict[str, Any]:
        rule = {} if self.rule == MAJORITY.name else {"rule": self.rule}
        threshold = {"threshold": self.threshold} if self.threshold else {}
        return channel_attributes(self.noise) | rule | threshold
