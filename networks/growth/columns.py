"""Growing and pruning a measured network: first its columns change, and then its copies."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from networks.errors import NetworkError
from networks.growth.greedy import Request
from networks.growth.history import Change, Growth, History, Pruning, Stop
from networks.growth.pool import Pool, Stage
from networks.model.building import Graph
from networks.reduction.reducer import reduce

Kind = TypeVar("Kind", bound=History)


def add_columns(
    pool: Pool, request: Request, add_copies: Callable[[Graph, Request], Growth]
) -> Growth:
    """Add columns from the pool. If copies can help too, try every way to share the budget."""
    budget, nodes, fan_in = request.budget, request.nodes, request.options.fan_in
    most = len(pool.table.columns) if fan_in is None else max(0, fan_in - len(pool.used))
    path = []
    for growth in _path(pool, pool.widened(nodes, budget, most), partial(Growth, stopped="target")):
        path.append(growth)
        if _meets(growth, request):
            break
    if path[-1].risk > path[0].risk and path[-1].capacity <= path[0].capacity:
        del path[1:]  # The other rows did not bear the choice out.
    last, grown = path[-1], Pool.of(path[-1].graph, pool.output)
    assert grown
    if grown.takes_copies(nodes):
        ways = [
            add_copies(g.graph, replace(request, budget=budget - g.cost)).after(g) for g in path
        ]
        if met := [way for way in ways if way.stopped == "target"]:
            return min(met, key=lambda way: way.cost)
        return min(ways, key=lambda way: way.risk)
    unused = pool.table.costs[grown.unused(nodes)]
    # A hard vote may need two more columns to gain at all.
    needed = np.sort(unused)[: 1 if pool.ballot.fitted else 2].sum()
    stopped: Stop = "no gain" if request.target is None else "unreachable"
    if _meets(last, request):
        stopped = "target"
    elif last.cost + needed > budget * (1 + 1e-12):
        stopped = "budget"
    elif pool.table.features or not len(unused) or len(grown.used) - len(pool.used) == most:
        stopped = "saturated"
    return replace(last, stopped=stopped)


def remove_columns(
    pool: Pool, request: Request, remove_copies: Callable[[Graph, Request], Pruning]
) -> Pruning:
    """Keep the fewest columns that meet the target, and then the fewest copies.

    Dropping a column can lower the error, so the removals are followed to their end.
    """
    start, *_ = path = list(_path(pool, pool.narrowed(request.nodes), Pruning))
    last = next((pruning for pruning in reversed(path) if _meets(pruning, request)), None)
    if last is None and request.target is not None and start.risk > request.target:
        raise NetworkError(
            f"the crossover is already {start.reduction.answer}, above the target {request.target}"
        )
    if last is None or not pool.takes_copies(request.nodes):
        return last or start
    twins = {node for node, count in last.graph.nodes(data="count", default=1) if count > 1}
    nodes = [node for node in request.nodes or last.graph if node in twins or node not in pool.used]
    return remove_copies(last.graph, replace(request, nodes=nodes)).after(last)


def _path(pool: Pool, stages: Iterable[Stage], kind: Callable[..., Kind]) -> Iterator[Kind]:
    """Yield the history up to each stage, starting with the network as it is."""
    changes: list[Change] = []
    for graph, added, cost in chain([Stage(pool.graph.copy(), {}, 0.0)], stages):
        result = reduce(graph, pool.output)
        changes.append(Change(added, cost, result.log_crossover, result.channel))
        yield kind(graph, result, changes[0], changes[1:])


def _meets(history: History, request: Request) -> bool:
    return (
        request.target is not None
        and history.interval[1] * history.risk <= request.target * history.crossover
    )
