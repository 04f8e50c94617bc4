"""The results of growth and pruning: a changed network, and the steps that led to it."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from channels.binary import BinaryChannel
from networks.model.building import Graph
from networks.results import NetworkResult, Reduction
from networks.text import excerpt, probability_text

Stop = Literal["target", "budget", "saturated", "no gain", "unreachable", "unresolved"]

_REASONS = {
    "target": "the target is met",
    "budget": "the budget is spent",
    "saturated": "every layer is saturated or at a limit",
    "no gain": "no neuron adds a measurable gain",
    "unreachable": "the target is unreachable",
    "unresolved": "any further gain is smaller than the answer's uncertainty",
}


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
        """Return the step in a line."""
        what = ", ".join(f"{count:+} {node}" for node, count in self.added.items())
        return f"{what}: cost {self.cost:g}, crossover {probability_text(self.log_crossover)}"


@dataclass(frozen=True, repr=False, eq=False)
class History(NetworkResult):
    """A changed copy of a network, its reduction, and the steps that led there from `start`."""

    graph: Graph
    reduction: Reduction
    start: Change
    steps: Sequence[Change]

    @cached_property
    def added(self) -> Mapping[Hashable, int]:
        """How many neurons each node gained. A loss is negative."""
        total: Counter[Hashable] = Counter()
        for step in self.steps:
            total.update(step.added)
        return dict(total)

    @property
    def summary(self) -> str:
        """What changed, in a line."""
        return f"removed {-sum(self.added.values()):,} neurons"

    @property
    def cost(self) -> float:
        """The cost added in all."""
        return self.steps[-1].cost if self.steps else 0.0

    @property
    def records(self) -> list[dict[str, Any]]:
        """A row for the start and for each step, ready for pandas or CSV."""
        changes = [self.start, *self.steps]
        channels = BinaryChannel.from_logs([change.channel.logs for change in changes])
        capacities = np.ravel(channels.log_capacity).tolist()
        return [
            {
                "step": number,
                "node": ", ".join(map(str, change.added)),
                "added": sum(change.added.values()),
                "cost": change.cost,
                "crossover": change.crossover,
                "log_crossover": change.log_crossover,
                "capacity": math.exp(capacity),
                "log_capacity": capacity,
            }
            for number, (change, capacity) in enumerate(zip(changes, capacities, strict=True))
        ]

    def after(self, earlier: "History") -> Self:
        """Return the history that takes the steps of `earlier` first, and then its own."""
        later = [replace(step, cost=earlier.cost + step.cost) for step in self.steps]
        return replace(self, start=earlier.start, steps=[*earlier.steps, *later])

    def _details(self) -> dict[str, Any]:
        return {"steps": self.records[1:]}

    def _headline(self) -> str:
        return f"{self.summary}; crossover {self.reduction.answer}"

    def _lines(self) -> list[str]:
        digits = 6 if self.certainty == "exact" else 3
        before = probability_text(self.start.log_crossover, digits)
        return [
            self.summary,
            f"crossover  {before} -> {self.reduction.answer}",
            f"capacity   {self.start.capacity:.{digits}g} -> {self.capacity:.{digits}g} bit",
            *[f"risk       {self.risk:.{digits}g}"] * (self.reduction.model.costs != (1, 1)),
            *(f"  {line}" for line in excerpt(self.steps, 12)),
        ]


class Pruning(History):
    """A pruned network, as `prune` returns it.

    Like every result that holds a network, it has the `crossover`, `log_crossover`, `capacity`,
    `log_capacity`, `channel`, `certainty`, `interval` and `assumptions` of its reduction.

    Parameters
    ----------
    graph, reduction
        The pruned copy of the network, and its `Reduction`.
    start, steps
        The network as it was, and each removal.

    Attributes
    ----------
    records
        A row for the start and for each step, ready for pandas or a CSV file.
    added, cost
        The change in the number of neurons at each node, and in the cost. Both are negative.

    Examples
    --------
    >>> from networks import layered, prune
    >>> prune(layered([9], crossover=0.1), target=0.03)
    <Pruning: removed 6 neurons; crossover 0.028 (exact)>
    """


@dataclass(frozen=True, repr=False, eq=False)
class Growth(History):
    """A grown network, as `grow` returns it.

    Like every result that holds a network, it has the `crossover`, `log_crossover`, `capacity`,
    `log_capacity`, `channel`, `certainty`, `interval` and `assumptions` of its reduction.

    Parameters
    ----------
    graph, reduction
        The grown copy of the network, and its `Reduction`.
    start, steps
        The network as it was, and each addition.
    stopped
        Why growth ended: "target", "budget", "saturated", "no gain", "unreachable" if there was a
        target, or "unresolved" if sampling noise hides the gains.
    floor
        If growth could go no further, the crossover that more neurons only approach, where that
        is known.
    bottleneck
        If growth could go no further, the node whose noise adds most to the error.

    Attributes
    ----------
    added, cost
        How many neurons each node of `graph` gained, and what they cost in all.
    records
        A row for the start and for each step, ready for pandas or a CSV file.

    Examples
    --------
    >>> from networks import grow, layered
    >>> grow(layered([1], crossover=0.1), budget=2)
    <Growth: added 2 neurons; stopped: the budget is spent; crossover 0.028 (exact)>
    """

    stopped: Stop
    floor: float | None = None
    bottleneck: Hashable | None = None
    _reported = ("added", "stopped", "floor", "bottleneck", *History._reported)

    @property
    def summary(self) -> str:
        """What was added, and why growth stopped."""
        reason, table = _REASONS[self.stopped], self.reduction.model.table
        if self.stopped == "saturated" and table and table.features:
            reason = "saturated, since the other eigenvectors tell no more than noise"
        text = f"added {sum(self.added.values()):,} neurons; stopped: {reason}"
        if self.floor is not None and self.bottleneck is not None:
            text += f"; node {self.bottleneck!r} sets a floor of {self.floor:.4g}"
        elif self.bottleneck is not None:
            text += f"; node {self.bottleneck!r} adds most to the error"
        return text
