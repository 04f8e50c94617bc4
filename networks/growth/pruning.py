"""`prune`: remove the neurons that a target does not need."""

import math
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from networks.engines.budget import Budget
from networks.errors import NetworkError
from networks.growth.columns import remove_columns
from networks.growth.greedy import GreedySearch, Request, checked_nodes
from networks.growth.history import Pruning
from networks.growth.moves import MoveOptions
from networks.growth.pool import Pool
from networks.growth.segments import DEFAULT_WORK, uncertainty
from networks.model.building import Graph
from networks.reduction.reducer import reduce
from networks.text import probability_text


def prune(
    graph: Graph,
    *,
    target: float,
    output: Hashable | None = None,
    nodes: Iterable[Hashable] | None = None,
    work: Budget = DEFAULT_WORK,
    progress: Callable[[float], None] | None = None,
) -> Pruning:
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
    nodes = checked_nodes(graph, nodes)
    request = Request(MoveOptions(-1), math.inf, target, output, nodes, work, progress)
    pool = Pool.of(graph, output)
    return remove_columns(pool, request, _remove_copies) if pool else _remove_copies(graph, request)


def _remove_copies(graph: Graph, request: Request) -> Pruning:
    """Accept the removal that loses least for its cost, until none would keep to the target."""
    search = GreedySearch(graph, request)
    series, scores = search.series, search.propose_and_score()
    assert search.log_target is not None
    if search.log_error > search.log_target + 1e-12:
        error = probability_text(search.log_error)
        raise NetworkError(f"the crossover is already {error}, above the target {request.target}")
    while True:
        own = np.array([uncertainty(candidate.result) for _, candidate in scores.candidates])
        worst = series.log_error(scores.after) + (series.uncertainty() + own)
        # A removal that gains comes before any that loses.
        merits = np.where(scores.change >= 0, np.inf, -scores.log_rate)
        best = search.choose(scores, merits, worst <= search.log_target + 1e-12)
        if best is not None:
            search.accept(scores, best)
        elif not series.look_further(0):
            start, *steps = search.changes
            return Pruning(series.graph, reduce(series.graph, series.output), start, steps)
        scores = search.propose_and_score()
