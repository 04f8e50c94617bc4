"""The results of growth and pruning: a changed network, and the steps that led to it."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from channels.binary import BinaryChannel
from networks.model.building import Graph
from networks.results import NetworkResult, Reduction
from networks.text import excerpt, probability_text, risk_text, rough_text, several

Stop = Literal["target", "budget", "saturated", "no gain", "unreachable", "unresolved", "work"]

_REASONS = {
    "target": "the target is met",
    "budget": "the budget is spent",
    "saturated": "every layer is saturated or at a limit",
    "no gain": "no neuron adds a measurable gain",
    "unreachable": "the target is unreachable",
    "unresolved": "any further gain is smaller than the answer's uncertainty",
    "work": "going on would take more work than is allowed",
}
_MOST_NAMED = 6


class Floor(NamedTuple):
    """A risk that growth cannot pass, and the node or the new voters' crossover that sets it."""

    floor: float | None
    bottleneck: Hashable | None = None
    voter_crossover: float | None = None


@dataclass(frozen=True, slots=True)
class Change:
    """One step: the neurons added at each node, the cost so far, and the network after it.

    If the crossover is not exact, it may be off by `doubt`. A `log_risk` needs `costs`.
    """

    added: Mapping[Hashable, int]
    cost: float
    log_crossover: float
    channel: BinaryChannel
    doubt: float = 0.0
    log_risk: float | None = None

    @classmethod
    def of(cls, result: Reduction, added: Mapping[Hashable, int], cost: float = 0.0) -> Self:
        """Return the step that leads to `result`."""
        doubt = result.interval[1] - result.crossover
        log_risk = result.log_risk if result.model.measure == "risk" else None
        return cls(added, cost, result.log_crossover, result.channel, doubt, log_risk)

    @property
    def crossover(self) -> float:
        """The network's error after this step."""
        return math.exp(self.log_crossover)

    @property
    def capacity(self) -> float:
        """The network's capacity after this step, in bits."""
        return float(self.channel.capacity)

    @property
    def answer(self) -> str:
        """The crossover as text, with only the digits that it has."""
        if self.doubt:
            return rough_text(self.crossover, self.doubt)
        return probability_text(self.log_crossover)

    @property
    def risk_text(self) -> str:
        """The risk as text, with only two digits unless it is exact."""
        log_risk = self.log_crossover if self.log_risk is None else self.log_risk
        return probability_text(log_risk, 2 if self.doubt else 6)

    def __str__(self) -> str:
        """Return the step in a line."""
        what = _some([f"{count:+} {node}" for node, count in self.added.items()])
        text = f"{what}: cost {self.cost:g}, crossover {self.answer}"
        return text if self.log_risk is None else f"{text}, risk {self.risk_text}"


def _some(words: list[str]) -> str:
    """Join the words, or the first few of many."""
    if len(words) <= _MOST_NAMED:
        return ", ".join(words)
    return f"{', '.join(words[:3])} and {len(words) - 3:,} more"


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
        raise NotImplementedError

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
                "node": _some([*map(str, change.added)]),
                "added": sum(change.added.values()),
                "cost": change.cost,
                "crossover": change.crossover,
                "log_crossover": change.log_crossover,
                "capacity": math.exp(capacity),
                "log_capacity": capacity,
            }
            | ({} if change.log_risk is None else {"risk": math.exp(change.log_risk)})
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
        digits, one = 6 if self.certainty == "exact" else 2, len(self.reduction.model.outputs) == 1
        label = "crossover" if one else "any wrong"
        capacities = f"{self.start.capacity:.{digits}g} -> {self.capacity:.{digits}g} bit"
        risks = f"{self.start.risk_text} -> {risk_text(self.reduction)}"
        return [
            self.summary,
            f"{label}  {self.start.answer} -> {self.reduction.answer}",
            *[f"capacity   {capacities}"] * one,
            *[f"risk       {risks}"] * (self.reduction.model.measure == "risk"),
            *(f"  {line}" for line in excerpt(self.steps, 12)),
        ]


@dataclass(frozen=True, repr=False, eq=False)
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
    stopped
        Why pruning ended: "target" if no further removal keeps to it, or "work".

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

    stopped: Stop = "target"
    _reported = ("stopped", *History._reported)

    @property
    def summary(self) -> str:
        """What was removed, and whether the work ran out."""
        reason = f"; stopped: {_REASONS['work']}" * (self.stopped == "work")
        return f"removed {several(-sum(self.added.values()), 'neuron')}{reason}"


@dataclass(frozen=True, repr=False, eq=False)
class Growth(History):
    """A grown network, as `grow` returns it.

    Like every result that holds a network, it has the `crossover`, `log_crossover`, `capacity`,
    `log_capacity`, `channel`, `certainty`, `interval` and `assumptions` of its reduction.

    Parameters
    ----------
    graph, reduction
        The grown copy of the network, and its `Reduction`. With several outputs, that is of any
        of them being wrong.
    start, steps
        The network as it was, and each addition.
    stopped
        Why growth ended: "target", "budget", "saturated", "no gain", "unreachable" if there was a
        target, "unresolved" if sampling noise hides the gains, or "work" if that ran out.
    floor
        If growth could go no further, the crossover, or with `costs` the risk, that more neurons
        only approach, where that is known.
    bottleneck
        If growth could go no further, the node whose noise adds most to the error.
    voter_crossover
        The crossover of the new voters, if it is they that set the floor.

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
    voter_crossover: float | None = None
    _reported = ("added", "stopped", "floor", "bottleneck", "voter_crossover", *History._reported)

    @property
    def summary(self) -> str:
        """What was added, and why growth stopped."""
        reason, table = _REASONS[self.stopped], self.reduction.model.table
        if self.stopped == "saturated" and table and table.features:
            reason = "saturated, since the other eigenvectors tell no more than noise"
        text = f"added {several(sum(self.added.values()), 'neuron')}; stopped: {reason}"
        floor = "a floor" + " on the risk" * (self.reduction.model.measure == "risk")
        if self.voter_crossover is not None:
            text += f"; new voters of {self.voter_crossover:g} set {floor} of {self.floor:.4g}"
        elif self.floor is not None and self.bottleneck is not None:
            text += f"; node {self.bottleneck!r} sets {floor} of {self.floor:.4g}"
        elif self.bottleneck is not None:
            text += f"; node {self.bottleneck!r} adds most to the error"
        return text


def best_way(ways: Sequence[Growth]) -> Growth:
    """Return the cheapest growth that met the target, or else the one of least risk."""
    met = [way for way in ways if way.stopped == "target"]
    return min(met, key=lambda way: way.cost) if met else min(ways, key=lambda way: way.risk)
