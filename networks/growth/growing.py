"""`grow`: add neurons where the capacity gains most for the cost."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from channels.numerics.checks import amount, positive, probabilities, whole
from networks.analysis.sensitivity import sensitivity
from networks.engines.budget import Budget
from networks.errors import NetworkError, listing
from networks.growth.history import Change, History, checked, prepare
from networks.growth.moves import MoveOptions, adjustable, cap
from networks.growth.pool import Pool, Stage
from networks.growth.scores import Scores, rank
from networks.growth.segments import DEFAULT_WORK
from networks.growth.series import Series
from networks.model.attributes import MAX_COUNT
from networks.model.building import Graph, model_for
from networks.model.reference import with_references
from networks.reduction.reducer import reduce, reduce_model
from networks.results import INDEPENDENT_COPIES, Reduction

Stop = Literal["target", "budget", "saturated", "no gain", "unreachable", "unresolved"]

_REASONS = {
    "target": "the target is met",
    "budget": "the budget is spent",
    "saturated": "every layer is saturated or at a limit",
    "no gain": "no neuron adds a measurable gain",
    "unreachable": "the target is unreachable",
    "unresolved": "any further gain is smaller than the answer's uncertainty",
}


@dataclass(frozen=True, repr=False, eq=False)
class Growth(History):
    """A grown network.

    Attributes
    ----------
    added
        How many neurons each node of `graph` gained.
    stopped
        "target", "budget", "saturated", "no gain", "unreachable" if there was a target, or
        "unresolved" if sampling noise hides the gains.
    floor, bottleneck
        If growth could go no further: the crossover that more neurons only approach, where that
        is known, and the node whose noise adds most to the error.
    """

    added: Mapping[Hashable, int]
    stopped: Stop
    floor: float | None = None
    bottleneck: Hashable | None = None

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


def grow(
    graph: Graph,
    budget: float | None = None,
    target: float | None = None,
    *,
    output: Hashable | None = None,
    nodes: Iterable[Hashable] | None = None,
    fan_in: int | None = None,
    voter_crossover: float = 0.0,
    voter_cost: float = 1.0,
    work: Budget = DEFAULT_WORK,
    progress: Callable[[float], None] | None = None,
) -> Growth:
    """Add neurons, a step at a time, where the capacity gains most for the cost.

    A step raises the `count` of a noisy neuron that feeds only votes, by one or by two, since one
    neuron added to an odd vote gains nothing. It never changes the reference bit.

    A measured network first gains the columns of its pool that add most to those in use, until no
    gain can be told from noise. Its figures are out of sample, the choice of columns included.

    Parameters
    ----------
    budget, target
        The cost that may be added, and a crossover at which to stop. One is needed unless every
        layer has a `max_count` or a `spectrum`, or only columns can be added.
    nodes
        The only nodes that may grow, and the only columns that may be added.
    fan_in, voter_crossover, voter_cost
        The most inputs that a vote may have. An input of a full vote can then become three under
        a new voter, which has this noise and price.
    work
        The budget for judging one move where neurons share noise.

    Examples
    --------
    >>> from networks import layered
    >>> growth = grow(layered([1, 1], crossover=[0.2, 0.05]), target=1e-3)
    >>> growth.added, growth.stopped
    ({'layer1': 22, 'layer2': 6}, 'target')
    """
    allowance = math.inf if budget is None else amount(budget, "budget")
    options = MoveOptions(+1, fan_in=None if fan_in is None else int(whole(fan_in, "fan_in")))
    if fan_in is None and (voter_crossover, voter_cost) != (0, 1):
        raise ValueError("voter_crossover and voter_cost describe new voters, which need fan_in")
    if probabilities(voter_crossover, "voter_crossover"):
        options.voter["crossover"] = float(voter_crossover)
    if positive(voter_cost, "voter_cost") != 1:
        options.voter["cost"] = float(voter_cost)
    free = checked(graph, nodes, target, work)

    def add_copies(graph: Graph, allowance: float) -> Growth:
        return _add_copies(graph, allowance, target, output, free, options, work, progress)

    if pool := Pool.of(graph, output):
        return _add_columns(pool, allowance, target, free, options.fan_in, add_copies)
    return add_copies(graph, allowance)


def _add_columns(
    pool: Pool,
    budget: float,
    target: float | None,
    free: list[Hashable] | None,
    fan_in: int | None,
    add_copies: Callable[[Graph, float], Growth],
) -> Growth:
    """Add columns from the pool. If copies can help too, try every way to share the budget."""
    most = len(pool.table.columns) if fan_in is None else max(0, fan_in - len(pool.used))
    stages, results = [Stage(pool.graph.copy(), {}, 0.0)], [reduce(pool.graph, pool.output)]

    def meets(result: Reduction) -> bool:
        return target is not None and result.interval[1] <= target

    for stage in () if meets(results[0]) else pool.widened(free, budget, most):
        stages.append(stage)
        results.append(reduce(stage.graph, pool.output))
        if meets(results[-1]):
            break
    if results[-1].crossover > results[0].crossover:  # The other rows did not bear the choice out.
        del stages[1:], results[1:]
    start, *steps = map(Change.to, results, *zip(*(stage[1:] for stage in stages), strict=True))

    def until(size: int, rest: Growth) -> Growth:
        added = sum(map(Counter, [*(step.added for step in steps[:size]), rest.added]), Counter())
        return replace(rest.after(start, steps[:size]), added=dict(added))

    last, grown = stages[-1], Pool.of(stages[-1].graph, pool.output)
    assert grown
    if grown.takes_copies(free):
        growths = [until(n, add_copies(s.graph, budget - s.cost)) for n, s in enumerate(stages)]
        if met := [growth for growth in growths if growth.stopped == "target"]:
            return min(met, key=lambda growth: growth.cost)
        return min(growths, key=lambda growth: growth.reduction.crossover)
    unused = pool.table.costs[grown.unused(free)]
    # A hard vote may need two more columns to gain at all.
    needed = np.sort(unused)[: 1 if pool.ballot.rule == "likelihood" else 2].sum()
    stopped: Stop = "no gain" if target is None else "unreachable"
    if meets(results[-1]):
        stopped = "target"
    elif last.cost + needed > budget * (1 + 1e-12):
        stopped = "budget"
    elif pool.table.features or not len(unused) or len(grown.used) - len(pool.used) == most:
        stopped = "saturated"
    return until(len(steps), Growth(last.graph, results[-1], start, [], {}, stopped))


def _add_copies(
    graph: Graph,
    allowance: float,
    target: float | None,
    output: Hashable | None,
    free: list[Hashable] | None,
    options: MoveOptions,
    work: Budget,
    progress: Callable[[float], None] | None,
) -> Growth:
    series, log_target = prepare(graph, output, free, replace(options), target, work)
    if allowance == math.inf and target is None and (endless := _uncapped(series)):
        raise NetworkError(f"give a budget or a target: nothing caps {listing(endless)}")
    changes: list[Change] = []
    added: Counter[Hashable] = Counter()
    stopped = _climb(series, allowance, log_target, changes, added, progress)
    reduction = reduce(series.graph, series.output)
    if added:
        reduction = replace(reduction, assumptions=(*reduction.assumptions, INDEPENDENT_COPIES))
    floor = bottleneck = None
    if stopped not in ("target", "budget", "unresolved"):
        ranking = rank(series, target is not None)
        stuck = options.fan_in is None and not (ranking.change > 0).any()
        if limit := reduction if stuck else _limit(series, ranking):
            floor = min(reduction.crossover, limit.crossover)
        bottleneck = next(iter(sensitivity(series.graph, series.output, budget=work).shares), None)
    return Growth(
        series.graph, reduction, changes[0], changes[1:], dict(added), stopped, floor, bottleneck
    )


def _climb(
    series: Series,
    budget: float,
    log_target: float | None,
    changes: list[Change],
    added: Counter[Hashable],
    progress: Callable[[float], None] | None,
) -> Stop:
    spent = next_probe = 0.0
    last: dict[Hashable, int] = {}
    while True:
        ranking = rank(series, log_target is not None)
        error = float(series.log_error(ranking.now))
        if last or not changes:
            changes.append(Change(last, spent, error, ranking.now))
            last = {}
        if log_target is not None and error + series.uncertainty() <= log_target + 1e-12:
            return "target"
        if progress:
            first = changes[0].log_crossover
            progress(
                max(
                    spent / (budget or 1),
                    0 if log_target is None else (first - error) / (first - log_target),
                )
            )
        gaining = ranking.change > 0
        scores = np.where(gaining, ranking.log_rate, -np.inf)
        series.remember(ranking.candidates, scores)
        allowed = gaining & (spent + ranking.costs <= budget * (1 + 1e-12))
        best = int(np.argmax(np.where(allowed, scores, -np.inf))) if allowed.any() else None
        left = budget * (1 + 1e-12) - spent
        if best is None:
            if series.look_further(left):
                continue
            # A doubling that cannot be paid for still shows that the budget is what stops growth.
            return (
                "budget"
                if gaining.any() or series.try_doublings(math.inf)
                else _stalled(series, log_target)
            )
        overshoots = log_target is not None and series.log_error(ranking.after[best]) <= log_target
        if overshoots and series.shorten_strides():
            continue
        tolerance = 1e-6 if log_target is None else min(1e-3, (error - log_target) / 10)
        if spent >= next_probe and _elasticity(series, ranking) < tolerance:
            limit = _limit(series, ranking)
            if limit is None or (
                error - limit.log_crossover < 10 * tolerance
                and limit.log_capacity - ranking.now.log_capacity < 10 * tolerance
            ):
                if series.try_doublings(left):
                    continue
                return _stalled(series, log_target)
            next_probe = 1.5 * spent
        segment, candidate = ranking.candidates[best]
        last = series.accept(segment, candidate)
        added.update(last)
        spent += candidate.cost


def _stalled(series: Series, log_target: float | None) -> Stop:
    """Why nothing gains."""
    if any(segment.unsure for segment in series.segments):
        return "unresolved"
    capped = any(adjustable(s.model, series.options.frozen) for s in series.segments)
    if capped and not any(segment.moves for segment in series.segments):
        return "saturated"
    return "no gain" if log_target is None else "unreachable"


def _elasticity(series: Series, ranking: Scores) -> float:
    """The most that doubling a layer could gain at its present rate; infinite if it has a cap."""
    largest = 0.0
    for index in np.argsort(-ranking.change):
        if ranking.change[index] <= 0 or largest > 1e-3:
            break
        segment, candidate = ranking.candidates[index]
        for name, change in candidate.move.changes:
            neuron = segment.model.neurons[segment.model.names.index(name)]
            scale = neuron.count / change if cap(neuron) == MAX_COUNT else math.inf
            largest = max(largest, ranking.change[index] * scale)
    return largest


def _limit(series: Series, ranking: Scores) -> Reduction | None:
    """The network with every layer that still gains made enormous, if that is cheap to reduce."""
    if series.options.fan_in:
        return None
    graph, endless = series.graph.copy(), set(_uncapped(series))
    for (_, candidate), change in zip(ranking.candidates, ranking.change, strict=True):
        name = candidate.move.changes[0][0]
        if change > 0 and len(candidate.move.changes) == 1 and name in endless:
            graph.nodes[name]["count"] = 10**11 + series.graph.nodes[name].get("count", 1) % 2
    try:
        return reduce_model(
            with_references(model_for(graph, series.output)), Budget(1e8), exact=True
        )
    except NetworkError:
        return None


def _uncapped(series: Series) -> list[Hashable]:
    return [
        segment.model.names[node]
        for segment in series.segments
        for node in adjustable(segment.model, series.options.frozen)
        if cap(segment.model.neurons[node]) == MAX_COUNT
    ]
