"""Growing and pruning a measured network: first its columns change, and then its copies."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from networks.errors import NetworkError
from networks.growth.history import Change, Growth, Pruning, Stop, best_way
from networks.growth.pool import Pool, Stage
from networks.growth.request import Request
from networks.model.building import Graph
from networks.results import Reduction

_ONE_BY_ONE = 32  # With more columns in use, a step of pruning removes an eighth of them.


def add_columns(
    pool: Pool, request: Request, add_copies: Callable[[Graph, Request], Growth]
) -> Growth:
    """Add columns from the pool. If copies can help too, share the budget with them."""
    budget, nodes, fan_in, work = (
        request.budget,
        request.nodes,
        request.options.fan_in,
        request.work,
    )
    most = len(pool.table.columns) if fan_in is None else max(0, fan_in - len(pool.used))
    affordable, each = pool.affordable(work.left / 2, +1)
    stages = pool.widened(nodes, budget, min(most, affordable))
    path: list[Growth] = []
    changes: list[Change] = []
    for graph, added, cost in chain([Stage(pool.graph.copy(), {}, 0.0)], stages):
        result = work.answer(graph, pool.output)
        changes.append(Change.of(result, added, cost))
        path.append(Growth(graph, result, changes[0], changes[1:], "target"))
        if request.is_met_by(result) or work.exhausted:
            break
    chosen = sum(path[-1].added.values())
    cut = work.exhausted or (affordable < most and chosen >= affordable - 1)
    work.charge(each * chosen**2 / max(affordable, 1))
    if path[-1].risk > path[0].risk and path[-1].capacity <= path[0].capacity:
        del path[1:]  # The other rows did not bear the choice out.
    last, grown = path[-1], Pool.of(path[-1].graph, pool.output)
    assert grown
    if cut and not request.is_met_by(last.reduction):
        return replace(last, stopped="work")
    if grown.takes_copies(nodes):
        return _with_copies(path, request, add_copies)
    unused = pool.table.costs[grown.unused(nodes)]
    # A hard vote may need two more columns to gain at all.
    needed = np.sort(unused)[: 1 if pool.ballot.fitted else 2].sum()
    stopped: Stop = "no gain" if request.target is None else "unreachable"
    if request.is_met_by(last.reduction):
        stopped = "target"
    elif last.cost + needed > request.allowance:
        stopped = "budget"
    elif pool.table.features or not len(unused) or len(grown.used) - len(pool.used) == most:
        stopped = "saturated"
    return replace(last, stopped=stopped)


def _with_copies(
    path: list[Growth], request: Request, add_copies: Callable[[Graph, Request], Growth]
) -> Growth:
    """Spend the rest on copies. Then trade the last columns for copies, while that pays."""
    best = None
    for growth in reversed(path):
        budget = best.cost if best and best.stopped == "target" else request.budget
        way = add_copies(growth.graph, replace(request, budget=budget - growth.cost)).after(growth)
        if best and best_way([way, best]) is best and way.stopped != "work":
            break
        best = best_way([way, best or way])
        if way.stopped == "work":
            return best if best.stopped == "target" else replace(best, stopped="work")
    assert best
    return best


def remove_columns(
    pool: Pool, request: Request, remove_copies: Callable[[Graph, Request], Pruning]
) -> Pruning:
    """Keep the fewest columns that meet the target, and then the fewest copies.

    Dropping a column can lower the error, so the removals are followed to their end, and the
    stages are judged from there back.
    """
    work, columns = request.work, len(pool.used)
    affordable, each = pool.affordable(work.left / 2, -1)
    stages = pool.narrowed(request.nodes, affordable)
    work.charge(each * len(stages))

    @cache
    def judged(size: int) -> tuple[Stage, Reduction]:
        stage = stages[size]()
        return stage, work.answer(stage.graph, pool.output)

    def last_to_meet(sizes: list[int]) -> int | None:
        tried = (size for size in reversed(sizes) if not (size and work.exhausted))
        return next((size for size in tried if request.is_met_by(judged(size)[1])), None)

    marks = [0]
    while marks[-1] < len(stages) - 1:
        left = columns - marks[-1]
        marks.append(min(len(stages) - 1, marks[-1] + (left // 8 if left > _ONE_BY_ONE else 1)))
    start, last = judged(0)[1], last_to_meet(marks)
    if last is None and not work.exhausted and start.risk > (request.target or math.inf):
        raise NetworkError(
            f"the crossover is already {start.answer}, above the target {request.target}"
        )
    end = last or 0
    end = last_to_meet([*range(end + 1, min((m for m in marks if m > end), default=end))]) or end
    cut = work.exhausted or end == affordable < columns - 1
    steps: list[Change] = []
    for size in [*(mark for mark in marks if mark < end), end][1:]:
        if size == end or not work.exhausted:
            (_, gone, cost), result = judged(size)
            before = sum(len(step.added) for step in steps)
            steps.append(Change.of(result, dict([*gone.items()][before:]), cost))
    stage, result = judged(end)
    pruned = Pruning(stage.graph, result, Change.of(start, {}), steps, "work" if cut else "target")
    if last is None or cut or not pool.takes_copies(request.nodes):
        return pruned
    graph = pruned.graph
    twins = {node for node, count in graph.nodes(data="count", default=1) if count > 1}
    nodes = [node for node in request.nodes or graph if node in twins or node not in pool.used]
    return remove_copies(graph, replace(request, nodes=nodes)).after(pruned)
