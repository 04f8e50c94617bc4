"""What growth and pruning share: their arguments, and the record of their steps."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from html import escape
from typing import Any

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.checks import numbers, require, single
from networks.engines.budget import Budget, checked_budget
from networks.errors import NetworkError
from networks.model.building import Graph, build_model, model_for
from networks.model.reference import with_references
from networks.results import Reduction
from networks.sizing.chain import Chain
from networks.sizing.moves import Options
from networks.text import excerpt, probability_text


@dataclass(frozen=True, slots=True)
class Change:
    """One step: the neurons added at each node, the cost so far, and the network after it."""

    added: Mapping[Hashable, int]
    cost: float
    log_crossover: float
    channel: BinaryChannel

    @property
    def crossover(self) -> float:
        """The network's error after this step."""
        return math.exp(self.log_crossover)

    @property
    def capacity(self) -> float:
        """The network's capacity after this step, in bits."""
        return float(self.channel.capacity)

    def __str__(self) -> str:
        what = ", ".join(f"{count:+} {node}" for node, count in self.added.items())
        return f"{what}: cost {self.cost:g}, crossover {probability_text(self.log_crossover)}"


@dataclass(frozen=True, repr=False, eq=False)
class History:
    """A changed copy of a network, its reduction, and the steps that led there from `start`."""

    graph: Graph
    reduction: Reduction
    start: Change
    steps: Sequence[Change]

    @property
    def summary(self) -> str:
        """What changed, in a line."""
        return f"removed {-sum(sum(step.added.values()) for step in self.steps):,} neurons"

    @property
    def cost(self) -> float:
        """The cost added in all."""
        return self.steps[-1].cost if self.steps else 0.0

    @property
    def records(self) -> list[dict[str, Any]]:
        """A row for the start and for each step, ready for pandas or CSV."""
        changes = [self.start, *self.steps]
        capacities = BinaryChannel.from_logs([c.channel.logs for c in changes]).log_capacity
        return [
            {
                "step": number,
                "node": ", ".join(map(str, change.added)),
                "added": sum(change.added.values()),
                "cost": change.cost,
                "crossover": change.crossover,
                "log_crossover": change.log_crossover,
                "capacity": math.exp(capacity),
                "log_capacity": float(capacity),
            }
            for number, (change, capacity) in enumerate(
                zip(changes, np.ravel(capacities), strict=True)
            )
        ]

    def as_dict(self) -> dict[str, Any]:
        """Return the fields but the graph as plain numbers, text and lists."""
        own = {field.name: getattr(self, field.name) for field in fields(self)[4:]}
        return own | {
            "cost": self.cost,
            "reduction": self.reduction.as_dict(),
            "steps": self.records[1:],
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}; crossover {self.reduction.answer}>"

    def __str__(self) -> str:
        before = probability_text(self.start.log_crossover)
        return "\n".join(
            [
                self.summary,
                f"crossover  {before} -> {self.reduction.answer}",
                f"capacity   {self.start.capacity:.6g} -> {self.reduction.capacity:.6g} bit",
                *(f"  {line}" for line in excerpt(self.steps, 12)),
            ]
        )

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def prepare(
    graph: Graph,
    output: Hashable | None,
    nodes: Iterable[Hashable] | None,
    options: Options,
    target: float | None,
    work: Budget,
) -> tuple[Chain, float | None]:
    """Check the arguments, and return the working copy and the logarithm of the target."""
    if target is not None:
        value = numbers(target, "target")
        valid = (value > 0) & (value <= 1)
        single(require(value, valid, "target", "be a crossover above 0, at most 1"), "target")
    checked_budget(work, "work")
    ready = with_references(model_for(graph, output))
    model = build_model(graph)
    cone = model.cone([model.names.index(ready.names[ready.outputs[0]])])
    if isinstance(nodes, str):
        raise TypeError(f"nodes must be a collection of nodes, such as [{nodes!r}]")
    free = list(graph if nodes is None else nodes)
    if unknown := [node for node in free if node not in graph]:
        raise NetworkError(f"nodes names {unknown[0]!r}, which is not a node of the network")
    inside = set(cone.names)
    # A change must not alter what the rest of the graph computes.
    harmless = options.direction > 0 and model.plain and len(model.sources) == 1
    frozen = {n for n in inside if not (harmless or inside.issuperset(graph.successors(n)))}
    options.frozen = frozen | inside.difference(free) | {model.names[v] for v in model.outputs}
    return Chain(graph, cone, options, work), None if target is None else math.log(target)
