"""What growth and pruning share: their arguments, and the record of their steps."""

import math
from bisect import bisect
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from html import escape
from typing import Any, Self

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.checks import numbers, require, single
from networks.engines.budget import Budget, checked_budget
from networks.errors import NetworkError
from networks.growth.moves import MoveOptions
from networks.growth.series import Series
from networks.model.building import Graph, build_model, model_for, table_of
from networks.model.reference import with_references
from networks.reduction.answers import row_interval
from networks.reduction.measurement import effective_rows
from networks.results import Reduction
from networks.text import assumption_lines, excerpt, probability_text


@dataclass(frozen=True, slots=True)
class Change:
    """One step: the neurons added at each node, the cost so far, and the network after it."""

    added: Mapping[Hashable, int]
    cost: float
    log_crossover: float
    channel: BinaryChannel

    @classmethod
    def to(cls, result: Reduction, added: Mapping[Hashable, int], cost: float) -> "Change":
        """Return the step after which the network reduces to `result`."""
        return cls(added, cost, result.log_crossover, result.channel)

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
    def assumptions(self) -> tuple[str, ...]:
        """What the answer takes on trust, as sentences."""
        return self.reduction.assumptions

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
            "assumptions": self.assumptions,
            "reduction": self.reduction.as_dict(),
            "steps": self.records[1:],
        }

    def after(self, start: Change, steps: Sequence[Change]) -> Self:
        """Return the history that takes these steps first, and then its own."""
        spent = steps[-1].cost if steps else 0.0
        later = [replace(step, cost=spent + step.cost) for step in self.steps]
        return replace(self, start=start, steps=[*steps, *later])

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}; crossover {self.reduction.answer}>"

    def __str__(self) -> str:
        digits = 6 if self.reduction.certainty == "exact" else 3
        capacities = self.start.capacity, self.reduction.capacity
        before = probability_text(self.start.log_crossover, digits)
        return "\n".join(
            [
                self.summary,
                f"crossover  {before} -> {self.reduction.answer}",
                "capacity   {:.{n}g} -> {:.{n}g} bit".format(*capacities, n=digits),
                *(f"  {line}" for line in excerpt(self.steps, 12)),
                *assumption_lines(self.assumptions),
            ]
        )

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def checked(
    graph: Graph, nodes: Iterable[Hashable] | None, target: float | None, work: Budget
) -> list[Hashable] | None:
    """Check the arguments of `grow` and `prune`, and return `nodes` as a list."""
    if target is not None:
        value = numbers(target, "target")
        valid = (value > 0) & (value <= 1)
        single(require(value, valid, "target", "be a crossover above 0, at most 1"), "target")
    checked_budget(work, "work")
    if isinstance(nodes, str):
        raise TypeError(f"nodes must be a collection of nodes, such as [{nodes!r}]")
    if nodes is None:
        return None
    free, columns = list(nodes), table.positions if (table := table_of(graph)) else {}
    if unknown := [node for node in free if node not in graph and node not in columns]:
        raise NetworkError(f"nodes names {unknown[0]!r}, which is not a node of the network")
    return free


def prepare(
    graph: Graph,
    output: Hashable | None,
    nodes: Iterable[Hashable] | None,
    options: MoveOptions,
    target: float | None,
    work: Budget,
) -> tuple[Series, float | None]:
    """Return the working copy and the logarithm of the target."""
    ready = with_references(model_for(graph, output))
    model = build_model(graph)
    cone = model.cone([model.names.index(ready.names[ready.outputs[0]])])
    free = graph if nodes is None else nodes
    inside = set(cone.names)
    # A change must not alter what the rest of the graph computes.
    harmless = options.direction > 0 and model.plain and len(model.sources) == 1
    frozen = {n for n in inside if not (harmless or inside.issuperset(graph.successors(n)))}
    options.frozen = frozen | inside.difference(free) | {model.names[v] for v in model.outputs}
    if target is not None and ready.table:
        target = _on_the_rows(target, effective_rows(ready))
    return Series(graph, cone, options, work), None if target is None else math.log(target)


def _on_the_rows(target: float, rows: float) -> float:
    """Return the largest error on so many rows whose interval lies below `target`."""
    rows = round(rows)
    errors = (
        bisect(range(rows), target, key=lambda errors: row_interval(errors / rows, rows)[1]) - 1
    )
    return max(errors / rows, 1e-300)
