"""`grow`: add neurons where the capacity gains most for the cost."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from channels.numerics.checks import amount, positive, probabilities, whole
from networks.engines.budget import Budget
from networks.errors import NetworkError, listing
from networks.growth.columns import add_columns
from networks.growth.floors import endless_limit, floor_in_sight, near_floor, uncapped
from networks.growth.greedy import GreedySearch, best_of
from networks.growth.hardening import harden, has_noisy_gates
from networks.growth.history import Change, Floor, Growth, Stop, best_way
from networks.growth.moves import MoveOptions, Moves
from networks.growth.pool import Pool
from networks.growth.request import Request, checked_nodes
from networks.growth.scores import Scorecard
from networks.growth.work import DEFAULT_WORK, Work
from networks.model.building import Graph, build_model, table_of, with_defaults
from networks.model.structure import Model
from networks.results import with_independent_copies


def _growth_loop(search: GreedySearch) -> Stop:
    """Propose candidates, score them by Δcapacity / cost, accept the best, and stop in time."""
    series, work = search.series, search.request.work
    while True:
        if search.meets_target:
            return "target"
        if work.exhausted:
            return "work"
        if floor_in_sight(search):
            return "unreachable"
        scores = search.propose_and_score()
        best = best_of(scores.log_rate, (scores.change > 0) & (scores.costs <= search.budget_left))
        if best is None:
            if not series.look_further(search.budget_left):
                return _why_stalled(search, scores)
        elif _overshoots(search, scores, best) and series.shorten_strides():
            continue  # A smaller step may meet the target too.
        elif not near_floor(search, scores):
            search.accept(scores, best)
        elif not series.try_doublings(search.budget_left):
            return "no gain" if search.log_target is None else "unreachable"


def grow(
    graph: Graph,
    *,
    budget: float | None = None,
    target: float | None = None,
    output: Hashable | None = None,
    nodes: Iterable[Hashable] | None = None,
    fan_in: int | None = None,
    voter_crossover: float | None = None,
    voter_cost: float = 1.0,
    work: Budget = DEFAULT_WORK,
    progress: Callable[[float], None] | None = None,
) -> Growth:
    """Add neurons, a step at a time, where the capacity gains most for the cost.

    Each step tries the moves that the budget still pays for, and takes the one with the greatest::

        (capacity after the move - capacity now) / cost of the move

    A move raises the `count` of a noisy neuron that feeds only votes, by one or by two, since one
    neuron added to an odd vote gains nothing. Or it triplicates a neuron under a new voter. No
    move changes the reference bit or raises the risk. The copies are taken to err independently,
    and the result says so.

    A circuit, which has noisy gates or several outputs, is hardened: whole regions are triplicated,
    with voters on their borders, so that as seldom as possible any output is wrong.

    A measured network first gains the columns of its pool that add most to those in use, until no
    gain can be told from noise. Its figures are out of sample, the choice of columns included.

    Parameters
    ----------
    graph
        The network, which is left as it is.
    budget
        The cost that may be added. A budget or a target is needed, unless every layer has a
        `max_count`, a `spectrum` or covariances, only columns can be added, or a circuit is to be
        triplicated whole.
    target
        A crossover at which to stop, or a risk if the graph has `costs`.
    output
        The node to read. By default, growth serves all the outputs.
    nodes
        The only nodes that may grow, and the only columns that may be added.
    fan_in
        The most inputs that a vote may have. An input of a full vote can then become three
        inputs under a new voter.
    voter_crossover, voter_cost
        The noise and the price of a new voter, which by default is perfect. With a
        `voter_crossover` and no `fan_in`, any network may be hardened, its output included.
    work
        The `Budget` for the whole call, by default about a minute. When it runs out, the network
        so far is returned.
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
    options = MoveOptions(
        direction=+1,
        fan_in=None if fan_in is None else int(whole(fan_in, "fan_in")),
        voter_noise=float(probabilities(voter_crossover or 0, "voter_crossover")),
        voter_cost=float(positive(voter_cost, "voter_cost")),
    )
    model = build_model(graph)
    graph, nodes = with_defaults(graph), checked_nodes(graph, nodes)
    request = Request(options, allowance, target, output, nodes, Work(work), progress, model.costs)
    pool, table = Pool.of(graph, output), table_of(graph)
    used = {data.get("column") for data in graph.nodes.values()} if table else set()
    if table and not pool and nodes is None and not used.issuperset(table.columns):
        raise NetworkError(
            "columns are chosen only where all measured nodes feed the same votes, by majority, "
            "soft or likelihood; to grow the rest of the network, name its nodes with nodes="
        )
    if pool:
        return add_columns(pool, request, _add_copies)
    several, gates = output is None and len(model.outputs) > 1, has_noisy_gates(model)
    asked = voter_crossover is not None and fan_in is None
    if not (several or gates or asked) or (fan_in or 3) < 3:
        return _add_copies(graph, request, model)
    moves = Moves(model, options)
    # A netlist's noisy buffer has the rule of a vote, and is none.
    buffers = {v for v, n in enumerate(model.neurons) if gates and n.noise and moves.fan_in(v) == 1}
    voting = [v for v in moves.adjustable if not buffers.issuperset(moves.readers[v])]
    if several and any(model.neurons[node].count > 1 for node in voting):
        raise NetworkError("counted layers grow for one output at a time; name one with output=")
    if several or not voting or (budget is None and target is None and gates):
        return harden(graph, request)
    # Wider votes may help as well as triplication, and whatever budget is left may harden those.
    hardened, grown = harden(graph, request), _add_copies(graph, request, model)
    ways = [grown, hardened]
    if grown.stopped not in ("target", "budget", "work"):
        ways.append(
            harden(grown.graph, replace(request, budget=allowance - grown.cost)).after(grown)
        )
    return best_way(ways)


def _add_copies(graph: Graph, request: Request, model: Model | None = None) -> Growth:
    """Run the loop. If it stalls, find the floor and the node that sets it."""
    if any("pooling" in data for data in graph.nodes.values()):
        from networks.growth.averaging import add_averaged_copies

        if averaged := add_averaged_copies(graph, request):
            return averaged
    search = GreedySearch(graph, request, model)
    series, work = search.series, request.work
    if request.budget == math.inf and request.target is None and (endless := uncapped(series)):
        raise NetworkError(f"give a budget or a target: nothing caps {listing(endless)}")
    stopped = _growth_loop(search)
    start, *steps = search.changes
    result = work.answer(series.graph, series.output, 1 if steps else 0)
    if not steps:
        start = Change.of(result, {})
    growth = Growth(
        series.graph, with_independent_copies(result) if steps else result, start, steps, stopped
    )
    if stopped not in ("saturated", "no gain", "unreachable"):
        return growth
    if not (floor := search.floor):
        scores = search.propose_and_score()
        stuck = request.options.fan_in is None and not (scores.change > 0).any()
        limit = result if stuck else endless_limit(series, scores)
        shares = work.sensitivity(series.graph, series.output).shares
        floor = Floor(min(result.risk, limit.risk) if limit else None, next(iter(shares), None))
    return replace(growth, **floor._asdict())


def _overshoots(search: GreedySearch, scores: Scorecard, best: int) -> bool:
    """Say whether a candidate would take the crossover to the target or below it."""
    target = search.log_target
    return target is not None and bool(search.series.log_error(scores.after[best]) <= target)


def _why_stalled(search: GreedySearch, scores: Scorecard) -> Stop:
    """Return the reason that no candidate within the budget gains."""
    series, segments = search.series, search.series.segments
    if search.request.work.exhausted:
        return "work"
    if (scores.change > 0).any():
        return "budget"
    if any(segment.unsure for segment in segments):
        return "unresolved"
    if any(s.next_price > search.budget_left for s in segments) or series.try_doublings(math.inf):
        return "budget"
    if any(segment.unseen for segment in segments):
        return "work"
    if any(s.moves.adjustable for s in segments) and not any(
        any(s.moves.every()) for s in segments
    ):
        return "saturated"
    return "no gain" if search.log_target is None else "unreachable"
