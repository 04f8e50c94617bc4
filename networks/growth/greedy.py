"""What growth and pruning share: a greedy search that keeps its steps."""

import math
from bisect import bisect
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from channels.cascades import cascade
from channels.numerics.checks import Floats, Mask
from networks.growth.history import Change, Floor
from networks.growth.request import Request
from networks.growth.scores import Scorecard, score
from networks.growth.series import Series
from networks.model.building import Graph, build_model, model_for, restrict_to_outputs
from networks.model.decisions import weighted_prior
from networks.model.parts import in_bulk
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.reduction.measurement import effective_rows, row_interval


class GreedySearch:
    """A working copy of a network, which changes by one accepted candidate at a time.

    Attributes
    ----------
    changes
        The network at the start and after each step.
    spent
        The cost of the accepted candidates.
    log_error
        The logarithm of the risk as it is now.
    next_probe, next_look
        The costs at which growth next asks whether it is near a floor, and can foresee one.
    floor
        The floor that was foreseen, if any was.
    """

    @in_bulk()
    def __init__(self, graph: Graph, request: Request, model: Model | None = None) -> None:
        model = model or build_model(graph)
        [end, *others] = model.outputs
        if others or request.output is not None:
            end = model.names.index(model_for(graph, request.output).names[-1])
        unread = len(model) > 1 + len(set().union(*model.inputs))
        cone = (
            model.cone([end]) if unread or end < len(model) - 1 else replace(model, outputs=(end,))
        )
        ready = with_references(restrict_to_outputs(cone))
        inside, target = set(cone.names), request.target
        # A change must not alter what the rest of the graph computes.
        harmless = cone.names is model.names or (
            request.options.direction > 0 and model.plain and len(model.sources) == 1
        )
        frozen = {n for n in inside if not (harmless or inside.issuperset(graph.successors(n)))}
        frozen |= set() if request.nodes is None else inside.difference(request.nodes)
        frozen |= {model.names[node] for node in model.outputs} | {cone.names[-1]}
        self._rows = round(effective_rows(ready)) if ready.table else 0
        if target is not None and self._rows:
            scale = weighted_prior(ready.neurons[0].prior, ready.costs)[1]
            target = scale * _on_the_rows(target / scale, self._rows)
        self.request, self.log_target = request, None if target is None else math.log(target)
        options = replace(request.options, frozen=frozen, allowance=request.allowance)
        self.model, self.series = cone, Series(graph, cone, options, request.work)
        self.changes: list[Change] = []
        self.spent = self.next_probe = self.next_look = 0.0
        self.floor: Floor | None = None
        self._first = self.log_error = self._record({})

    @in_bulk()
    def propose_and_score(self) -> Scorecard:
        """Try moves in every segment, and return what each would do to the whole network."""
        for_target = self.log_target is not None and self.request.options.direction > 0
        scores = score(self.series, for_target)
        self.request.work.charge(3e5 + 3e3 * len(scores.candidates))
        return scores

    @property
    def meets_target(self) -> bool:
        """Whether the risk meets the target, even at the upper end of its interval."""
        target = self.log_target
        return target is not None and self.log_error + self.series.uncertainty() <= target + 1e-12

    @property
    def budget_left(self) -> float:
        """The cost that may still be added, with room for rounding."""
        return self.series.options.allowance

    @in_bulk()
    def accept(self, scores: Scorecard, index: int) -> None:
        """Make the move of one candidate."""
        added = self.series.accept(*scores.candidates[index])
        self.spent += float(scores.costs[index])
        self.series.options.allowance = self.request.allowance - self.spent
        self.log_error = self._record(added)
        done, first = self.spent / (self.request.budget or 1), self._first
        if self.log_target is not None and first > -math.inf:
            done = max(done, (first - self.log_error) / (first - self.log_target or 1))
        self.request.report(done)

    def _record(self, added: dict[Hashable, int]) -> float:
        """Note the network as it is now, and return the logarithm of its risk."""
        series, first = self.series, self.series.segments[0].result
        now = cascade(series.channels()) if len(series.segments) > 1 else first.channel
        error = math.exp(log_error := float(first.log_expected(now)))
        doubt = error * math.expm1(min(series.uncertainty(), 700))
        if self._rows:
            doubt += row_interval(error, self._rows)[1] - error
        log_risk = float(series.log_error(now))
        priced = log_risk if self.model.measure == "risk" else None
        self.changes.append(Change(added, self.spent, log_error, now, doubt, priced))
        return log_risk


def best_of(merits: Floats, allowed: Mask) -> int | None:
    """Return the allowed candidate of greatest merit, if there is one."""
    return int(np.flatnonzero(allowed)[merits[allowed].argmax()]) if allowed.any() else None


def _on_the_rows(target: float, rows: int) -> float:
    """Return the largest error on so many rows whose interval lies below `target`."""
    too_many = bisect(range(rows), target, key=lambda errors: row_interval(errors / rows, rows)[1])
    return max((too_many - 1) / rows, 1e-300)
