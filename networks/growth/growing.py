"""`grow`: add neurons where the capacity gains most for the cost."""

import math
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from channels.numerics.checks import amount, positive, probabilities, whole
from networks.analysis.sensitivity import sensitivity
from networks.engines.budget import Budget
from networks.errors import NetworkError, listing
from networks.growth.columns import add_columns
from networks.growth.floors import endless_limit, near_floor, uncapped
from networks.growth.greedy import GreedySearch, Request, checked_nodes
from networks.growth.history import Growth, Stop
from networks.growth.moves import MoveOptions, adjustable
from networks.growth.pool import Pool
from networks.growth.scores import Scorecard
from networks.growth.segments import DEFAULT_WORK
from networks.model.building import Graph, costs_of, table_of
from networks.reduction.reducer import reduce
from networks.results import with_independent_copies


def _growth_loop(search: GreedySearch) -> Stop:
    """Propose candidates, score them by Δcapacity / cost, accept the best, and stop in time."""
    while True:
        scores = search.propose_and_score()
        if search.meets_target:
            return "target"
        best = _best_affordable(search, scores)
        if best is None:
            if not search.series.look_further(search.budget_left):
                return "budget" if _more_would_help(search, scores) else _why_stalled(search)
        elif _overshoots(search, scores, best) and search.series.shorten_strides():
            continue  # A smaller step may meet the target too.
        elif not near_floor(search, scores):
            search.accept(scores, best)
        elif not search.series.try_doublings(search.budget_left):
            return _why_stalled(search)


def grow(
    graph: Graph,
    *,
    budget: float | None = None,
    target: float | None = None,
    output: Hashable | None = None,
    nodes: Iterable[Hashable] | None = None,
    fan_in: int | None = None,
    voter_crossover: float = 0.0,
    voter_cost: float = 1.0,
    work: Budget = DEFAULT_WORK,
    progress: Callable[[float], None] | None = None,
) -> Growth:
    """Add neurons, a step at a time, where the capacity gains most for the cost.

    Each step tries the moves that the budget still pays for, and takes the one with the greatest::

        (capacity after the move - capacity now) / cost of the move

    A move raises the `count` of a noisy neuron that feeds only votes, by one or by two, since one
    neuron added to an odd vote gains nothing. Wide layers grow in longer strides. No move changes
    the reference bit. The copies are taken to err independently, and the result says so.

    A measured network first gains the columns of its pool that add most to those in use, until no
    gain can be told from noise. Its figures are out of sample, the choice of columns included.

    Parameters
    ----------
    graph
        The network, which is left as it is.
    budget
        The cost that may be added. A budget or a target is needed, unless every layer has a
        `max_count`, a `spectrum` or covariances, or only columns can be added.
    target
        A crossover at which to stop.
    output
        The node to read. It is needed only if the network has several outputs.
    nodes
        The only nodes that may grow, and the only columns that may be added.
    fan_in
        The most inputs that a vote may have. An input of a full vote can then become three
        inputs under a new voter.
    voter_crossover, voter_cost
        The noise and the price of such a new voter.
    work
        The `Budget` for judging one move where neurons share noise.
    progress
        A function that is called now and then with the fraction done.

    Returns
    -------
    Growth
        The grown copy of the network, its reduction, the steps, and why growth stopped. A
        target that is out of reach is no error: `stopped` and `floor` report it.

    Raises
    ------
    NetworkError
        If the network is not valid, `nodes` names an unknown node, or nothing limits growth.
    ValueError
        If a number is out of its range.

    References
    ----------
    B. Fox, "Discrete optimization via marginal analysis", Management Science 13 (1966).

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
    nodes = checked_nodes(graph, nodes)
    request = Request(options, allowance, target, output, nodes, work, progress, costs_of(graph))
    pool, table = Pool.of(graph, output), table_of(graph)
    used = {data.get("column") for data in graph.nodes.values()} if table else set()
    if table and not pool and nodes is None and not used.issuperset(table.columns):
        raise NetworkError(
            "columns are chosen only where all measured nodes feed the same votes, by majority, "
            "soft or likelihood; to grow the rest of the network, name its nodes with nodes="
        )
    return add_columns(pool, request, _add_copies) if pool else _add_copies(graph, request)


def _add_copies(graph: Graph, request: Request) -> Growth:
    """Run the loop. If it stalls, find the floor and the node that sets it."""
    if any("pooling" in data for data in graph.nodes.values()):
        from networks.growth.averaging import add_averaged_copies

        if growth := add_averaged_copies(graph, request):
            return growth
    search = GreedySearch(graph, request)
    series, for_target = search.series, request.target is not None
    if request.budget == math.inf and not for_target and (endless := uncapped(series)):
        raise NetworkError(f"give a budget or a target: nothing caps {listing(endless)}")
    stopped = _growth_loop(search)
    start, *steps = search.changes
    result = reduce(series.graph, series.output)
    result = with_independent_copies(result) if steps else result
    if stopped in ("target", "budget", "unresolved"):
        return Growth(series.graph, result, start, steps, stopped)
    scores = search.propose_and_score()
    stuck = request.options.fan_in is None and not (scores.change > 0).any()
    limit = result if stuck else endless_limit(series, scores)
    floor = min(result.risk, limit.risk) if limit else None
    shares = sensitivity(series.graph, series.output, budget=request.work).shares
    return Growth(series.graph, result, start, steps, stopped, floor, next(iter(shares), None))


def _best_affordable(search: GreedySearch, scores: Scorecard) -> int | None:
    """Return the candidate that gains most for its cost, of those that the budget pays for."""
    merits = np.where(scores.change > 0, scores.log_rate, -np.inf)
    return search.choose(scores, merits, (scores.change > 0) & (scores.costs <= search.budget_left))


def _overshoots(search: GreedySearch, scores: Scorecard, best: int) -> bool:
    """Say whether a candidate would take the crossover to the target or below it."""
    target = search.log_target
    return target is not None and bool(search.series.log_error(scores.after[best]) <= target)


def _more_would_help(search: GreedySearch, scores: Scorecard) -> bool:
    """Say whether a larger budget would buy a gain, be it only by a doubling."""
    return bool((scores.change > 0).any()) or search.series.try_doublings(math.inf)


def _why_stalled(search: GreedySearch) -> Stop:
    """Return the reason that nothing gains."""
    segments, frozen = search.series.segments, search.series.options.frozen
    if any(segment.unsure for segment in segments):
        return "unresolved"
    if any(adjustable(s.model, frozen) for s in segments) and not any(s.moves for s in segments):
        return "saturated"
    return "no gain" if search.log_target is None else "unreachable"
