"""What growth and pruning share: the request, and a greedy search that keeps its steps."""

import math
from bisect import bisect
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from channels.numerics.checks import Floats, Mask, numbers, require, single
from networks.engines.budget import Budget, checked_budget
from networks.errors import NetworkError
from networks.growth.history import Change
from networks.growth.moves import MoveOptions
from networks.growth.scores import Scorecard, score
from networks.growth.series import Series
from networks.model.building import Graph, build_model, model_for, table_of
from networks.model.decisions import weighted_prior
from networks.model.reference import with_references
from networks.reduction.measurement import effective_rows, row_interval


@dataclass(frozen=True)
class Request:
    """The arguments of `grow` or `prune`, but for the graph."""

    options: MoveOptions
    budget: float
    target: float | None
    output: Hashable | None
    nodes: list[Hashable] | None
    work: Budget
    progress: Callable[[float], None] | None
    costs: tuple[float, float] = (1, 1)  # With other costs, the target is on the risk.

    def __post_init__(self) -> None:
        """Check the target and the work."""
        if self.target is not None:
            value = numbers(self.target, "target")
            valid = (value > 0) & (value <= 1 if self.costs == (1, 1) else value < math.inf)
            single(require(value, valid, "target", "be a crossover above 0, at most 1"), "target")
        checked_budget(self.work, "work")


def checked_nodes(graph: Graph, nodes: Iterable[Hashable] | None) -> list[Hashable] | None:
    """Return `nodes` as a list, in which each is a node of the graph or a column of its table."""
    if isinstance(nodes, str):
        raise TypeError(f"nodes must be a collection of nodes, such as [{nodes!r}]")
    if nodes is None:
        return None
    free, columns = list(nodes), table.positions if (table := table_of(graph)) else {}
    if unknown := [node for node in free if node not in graph and node not in columns]:
        raise NetworkError(f"nodes names {unknown[0]!r}, which is not a node of the network")
    return free


class GreedySearch:
    """A working copy of a network, which changes by one accepted candidate at a time.

    Attributes
    ----------
    changes
        The network at the start and after each step. A step is recorded when it is next scored.
    spent
        The cost of the accepted candidates.
    log_error
        The logarithm of the crossover when the network was last scored.
    next_probe
        The cost at which growth next looks for a floor.
    """

    def __init__(self, graph: Graph, request: Request) -> None:
        ready, model = with_references(model_for(graph, request.output)), build_model(graph)
        cone = model.cone([model.names.index(ready.names[ready.outputs[0]])])
        inside, target = set(cone.names), request.target
        # A change must not alter what the rest of the graph computes.
        harmless = request.options.direction > 0 and model.plain and len(model.sources) == 1
        frozen = {n for n in inside if not (harmless or inside.issuperset(graph.successors(n)))}
        frozen |= inside.difference(graph if request.nodes is None else request.nodes)
        frozen |= {model.names[node] for node in model.outputs}
        if target is not None and ready.table:
            scale = weighted_prior(ready.neurons[0].prior, ready.costs)[1]
            target = scale * _on_the_rows(target / scale, round(effective_rows(ready)))
        self.request, self.log_target = request, None if target is None else math.log(target)
        self.series = Series(graph, cone, replace(request.options, frozen=frozen), request.work)
        self.changes: list[Change] = []
        self._accepted: dict[Hashable, int] = {}
        self.spent = self.log_error = self.next_probe = 0.0

    def propose_and_score(self) -> Scorecard:
        """Try the moves of every segment, and return what each would do to the whole network."""
        for_target = self.log_target is not None and self.request.options.direction > 0
        scores = score(self.series, for_target)
        self.log_error = float(self.series.log_error(scores.now))
        if self._accepted or not self.changes:
            error = float(self.series.segments[0].result.log_expected(scores.now))
            self.changes.append(Change(self._accepted, self.spent, error, scores.now))
            self._accepted = {}
        if self.request.progress:
            done, first = self.spent / (self.request.budget or 1), self.changes[0].log_crossover
            if self.log_target is not None and first > -math.inf:
                done = max(done, (first - self.log_error) / (first - self.log_target or 1))
            self.request.progress(min(done, 1))
        return scores

    @property
    def meets_target(self) -> bool:
        """Whether the crossover meets the target, even at the upper end of its interval."""
        target = self.log_target
        return target is not None and self.log_error + self.series.uncertainty() <= target + 1e-12

    @property
    def budget_left(self) -> float:
        """The cost that may still be added, with room for rounding."""
        return self.request.budget * (1 + 1e-12) - self.spent

    def choose(self, scores: Scorecard, merits: Floats, allowed: Mask) -> int | None:
        """Return the allowed candidate of greatest merit, if there is one.

        A segment with too many moves to try every time notes the merits, to try the best again.
        """
        for (segment, candidate), merit in zip(scores.candidates, merits.tolist(), strict=True):
            if segment.crowded:
                segment.last_gains[candidate.move] = merit
        return int(np.flatnonzero(allowed)[merits[allowed].argmax()]) if allowed.any() else None

    def accept(self, scores: Scorecard, index: int) -> None:
        """Make the move of one candidate."""
        self._accepted = self.series.accept(*scores.candidates[index])
        self.spent += float(scores.costs[index])


def _on_the_rows(target: float, rows: int) -> float:
    """Return the largest error on so many rows whose interval lies below `target`."""
    too_many = bisect(range(rows), target, key=lambda errors: row_interval(errors / rows, rows)[1])
    return max((too_many - 1) / rows, 1e-300)
