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
from networks.model.building import Graph, costs_of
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

    It is `grow` in reverse. Each step takes the removal with the least::

        (capacity now - capacity after the removal) / cost saved

    A measured network first loses the columns that are missed least.

    Parameters
    ----------
    graph
        The network, which is left as it is.
    target
        The largest crossover allowed. Where the crossover is bounded or sampled, the upper end
        of its interval must meet the target.
    output
        The node to read. It is needed only if the network has several outputs.
    nodes
        The only nodes that may shrink or go.
    work
        The `Budget` for judging one move where neurons share noise.
    progress
        A function that is called now and then with the fraction done.

    Returns
    -------
    Pruning
        The pruned copy of the network, its reduction and the steps, whose counts and costs are
        negative.

    Raises
    ------
    NetworkError
        If the network is not valid, misses the target already, or lacks one of `nodes`.
    ValueError
        If the target is not a crossover above 0.

    Examples
    --------
    >>> from networks import layered
    >>> prune(layered([101], crossover=0.2), target=1e-3).graph.nodes["layer1"]["count"]
    21
    """
    if target is None:
        raise TypeError("target must be a crossover, got None")
    nodes = checked_nodes(graph, nodes)
    request = Request(
        MoveOptions(-1), math.inf, target, output, nodes, work, progress, costs_of(graph)
    )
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
