"""`prune`: remove the neurons that a target does not need."""

from collections.abc import Callable, Hashable, Iterable

import numpy as np

from networks.engines.budget import Budget
from networks.errors import NetworkError
from networks.growth.history import Change, History, checked, prepare
from networks.growth.moves import MoveOptions
from networks.growth.pool import Pool, Stage
from networks.growth.scores import rank
from networks.growth.segments import DEFAULT_WORK, uncertainty
from networks.model.building import Graph
from networks.reduction.reducer import reduce
from networks.text import probability_text


def prune(
    graph: Graph,
    target: float,
    *,
    output: Hashable | None = None,
    nodes: Iterable[Hashable] | None = None,
    work: Budget = DEFAULT_WORK,
    progress: Callable[[float], None] | None = None,
) -> History:
    """Remove neurons, least loss of capacity for the cost first, while the target is still met.

    It is `grow` in reverse, and takes the same options. Where the crossover is bounded or sampled,
    the upper end of its interval must meet the target. In the steps, counts and costs are negative.

    Examples
    --------
    >>> from networks import layered
    >>> prune(layered([101], crossover=0.2), target=1e-3).graph.nodes["layer1"]["count"]
    21
    """
    if target is None:
        raise TypeError("target must be a crossover, got None")
    free = checked(graph, nodes, target, work)
    if not (pool := Pool.of(graph, output)):
        return _remove_copies(graph, target, output, free, work, progress)

    # Dropping a column can lower the error, so the smallest set that meets the target is kept.
    stages = [Stage(graph.copy(), {}, 0.0), *pool.narrowed(free)]
    results = [reduce(stage.graph, output) for stage in stages]
    met = [size for size, result in enumerate(results) if result.interval[1] <= target]
    if not met and results[0].crossover > target:
        raise NetworkError(
            f"the crossover is already {results[0].answer}, above the target {target}"
        )
    size = max(met, default=0)
    start, *steps = (Change.to(results[n], *stages[n][1:]) for n in range(size + 1))
    rest = History(stages[size].graph, results[size], start, [])
    if met and pool.takes_copies(free):
        twins = {node for node, count in rest.graph.nodes(data="count", default=1) if count > 1}
        others = [node for node in free or rest.graph if node in twins or node not in pool.used]
        rest = _remove_copies(rest.graph, target, output, others, work, progress)
    return rest.after(start, steps)


def _remove_copies(
    graph: Graph,
    target: float,
    output: Hashable | None,
    free: list[Hashable] | None,
    work: Budget,
    progress: Callable[[float], None] | None,
) -> History:
    series, log_target = prepare(graph, output, free, MoveOptions(-1), target, work)
    assert log_target is not None
    ranking = rank(series)
    first = float(series.log_error(ranking.now))
    if first > log_target + 1e-12:
        raise NetworkError(
            f"the crossover is already {probability_text(first)}, above the target {target}"
        )
    changes = [Change({}, 0.0, first, ranking.now)]
    while True:
        uncertainties = series.uncertainty() + np.array(
            [uncertainty(candidate.result) for _, candidate in ranking.candidates]
        )
        errors = series.log_error(ranking.after)
        # A removal that gains comes before any that loses.
        scores = np.where(ranking.change >= 0, np.inf, -ranking.log_rate)
        series.remember(ranking.candidates, scores)
        allowed = np.flatnonzero(errors + uncertainties <= log_target + 1e-12)
        if len(allowed):
            best = allowed[np.argmax(scores[allowed])]
            segment, candidate = ranking.candidates[best]
            removed, cost = series.accept(segment, candidate), changes[-1].cost + candidate.cost
            changes.append(Change(removed, cost, float(errors[best]), ranking.after[best]))
            if progress and first > -np.inf:
                progress((errors[best] - first) / (log_target - first or 1))
        elif not series.look_further(0):
            return History(
                series.graph, reduce(series.graph, series.output), changes[0], changes[1:]
            )
        ranking = rank(series)
