"""`prune`: remove the neurons that a target does not need."""

import math
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from networks.engines.budget import Budget
from networks.errors import NetworkError
from networks.growth.columns import remove_columns
from networks.growth.greedy import GreedySearch, best_of
from networks.growth.history import Pruning
from networks.growth.moves import MoveOptions
from networks.growth.pool import Pool
from networks.growth.request import Request, checked_nodes
from networks.growth.segments import uncertainty
from networks.growth.work import DEFAULT_WORK, Work
from networks.model.building import Graph, costs_of, with_defaults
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
        The largest crossover allowed, or risk with `costs`. Where it is bounded or sampled, the
        upper end of its interval must meet the target.
    output
        The node to read. It is needed only if the network has several outputs.
    nodes
        The only nodes that may shrink or go.
    work
        The `Budget` for the whole call, by default about a minute. When it runs out, the network
        so far is returned.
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
        MoveOptions(-1), math.inf, target, output, nodes, Work(work), progress, costs_of(graph)
    )
    pool = Pool.of(graph := with_defaults(graph), output)
    return remove_columns(pool, request, _remove_copies) if pool else _remove_copies(graph, request)


def _remove_copies(graph: Graph, request: Request) -> Pruning:
    """Accept the removal that loses least for its cost, until none would keep to the target."""
    search = GreedySearch(graph, request)
    series, scores = search.series, search.propose_and_score()
    assert search.log_target is not None
    if search.log_error > search.log_target + 1e-12:
        error, measure = probability_text(search.log_error), search.model.measure
        raise NetworkError(f"the {measure} is already {error}, above the target {request.target}")
    while True:
        own = np.array([uncertainty(candidate.result) for _, candidate in scores.candidates])
        worst = series.log_error(scores.after) + np.maximum(series.uncertainty(), own)
        # A removal that gains comes before any that loses.
        merits = np.where(scores.change >= 0, np.inf, -scores.log_rate)
        best = best_of(merits, worst <= search.log_target + 1e-12)
        if best is not None:
            search.accept(scores, best)
        elif not series.look_further(0):
            start, *steps = search.changes
            cut = request.work.exhausted or any(segment.unseen for segment in series.segments)
            result = request.work.answer(series.graph, series.output)
            return Pruning(series.graph, result, start, steps, "work" if cut else "target")
        scores = search.propose_and_score()
