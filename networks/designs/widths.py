"""`best_widths`: the best widths for a chain of layers.

A cascade of symmetric stages is solved as a knapsack problem, and any other chain by reducing
every candidate if they are few, or else by a `Descent`.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice, takewhile

import numpy as np

from channels.numerics.checks import amount, fraction, positive, single
from networks.designs import stages
from networks.designs.descent import Choice, Descent
from networks.designs.pareto import ROUNDING, pareto_front
from networks.designs.stages import MOST_REDUCTIONS, WidthRange, added_cost, by_stage
from networks.errors import BudgetError, NetworkError, listing
from networks.growth.moves import cap
from networks.model.attributes import read_neuron
from networks.model.building import Graph, build_model, with_defaults
from networks.model.parameters import filled, parameters_of
from networks.model.structure import Model
from networks.reduction.reducer import reduce
from networks.results import NetworkResult, Reduction, with_independent_copies
from networks.rules.gates import NOT
from networks.text import risk_text

_MOST_ANALOG = 500  # Candidates that are all reduced, where each takes a chain of sums.
_SEARCHED = "These widths come from a local search, so others might be better."


@dataclass(frozen=True, repr=False, eq=False)
class Widths(NetworkResult):
    """The best widths of a chain, as `best_widths` returns them.

    Like every result that holds a network, it has the `crossover`, `log_crossover`, `capacity`,
    `log_capacity`, `channel`, `certainty`, `interval` and `assumptions` of its reduction.

    Parameters
    ----------
    widths
        The number of neurons in each layer, from the source to the output.
    cost
        The price of the neurons that were added.
    graph, reduction
        The widened copy of the network, and its `Reduction`.
    proven
        Whether no other widths can be better. If not, no exchange of one or two neurons between
        two layers is better.

    Examples
    --------
    >>> from networks import layered
    >>> best_widths(layered([1], crossover=0.1), budget=2)
    <Widths: (3), cost 2, crossover 0.028 (exact)>
    """

    widths: tuple[int, ...]
    cost: float
    graph: Graph
    reduction: Reduction
    proven: bool = True
    _reported = ("widths", "proven", *NetworkResult._reported)

    def _headline(self) -> str:
        widths = listing(self.widths, most=12)
        risk = f", risk {risk_text(self.reduction)}" * (self.reduction.model.costs != (1, 1))
        return f"({widths}), cost {self.cost:.15g}, crossover {self.reduction.answer}{risk}"


def best_widths(
    graph: Graph, *, budget: float | None = None, target: float | None = None
) -> Widths:
    """Find the widths that give a chain the most capacity, or meet a target at the least cost.

    If layer k of a symmetric chain errs with probability p_k at its width, the whole chain's
    crossover p obeys::

        -ln(1 - 2p) = sum over k of -ln(1 - 2 p_k)

    So the losses of the layers add, as their costs do, and the choice is a knapsack problem.
    Other layers interact, as analog ones or those with noisy wires do. Every choice of their widths
    is tried if there are few, and otherwise a search moves neurons between them until none gains.

    Parameters
    ----------
    graph
        A source, layers that each read the one before, and an output, as `layered` makes. A
        layer's `count` is its least width, `max_count` and the saturation of its `spectrum` cap
        it, and `cost` is the price of a neuron.
    budget
        The most cost to add.
    target
        The largest crossover allowed, or the largest risk if the graph has `costs`.

    Returns
    -------
    Widths
        The widths, the cost that they add, and the widened network with its reduction.

    Raises
    ------
    ValueError
        If the target is out of reach, the search is too large, or the errors can only be sampled
        and are too rare to rank.

    References
    ----------
    P. Sinha and A. Zoltners, "The multiple-choice knapsack problem", Operations Research 27 (1979).

    Examples
    --------
    >>> from networks import layered
    >>> best_widths(layered([1, 1], crossover=[0.3, 0.1], cost=[1, 3]), budget=20).widths
    (15, 3)
    """
    if budget is None and target is None:
        raise ValueError("give a budget, a target or both")
    limit = math.inf if budget is None else amount(budget, "budget")
    model = _widenable(graph)
    check = fraction if model.costs == (1, 1) else _risk
    goal = -math.inf if target is None else math.log(check(target, "target"))
    layers = _layers(model)
    aim = goal * (1 - ROUNDING / 10)
    if stages.separates(model):
        spectral = stages.is_spectral(model.neurons[1])
        search = _by_first_width if target is None and spectral else by_stage
        widths, proven = search(model, layers, limit, aim), True
    else:
        widths, proven = _by_trial(model, layers, limit, aim)
    widened = with_defaults(graph).copy()
    for layer, width in zip(layers, widths, strict=True):
        if width > layer.least:
            widened.nodes[model.names[layer.node]]["count"] = width
    cost, result = added_cost(layers, widths), reduce(widened)
    if target is not None and result.log_risk > goal * (1 - ROUNDING * 10):
        capped = [model.names[x.node] for x, w in zip(layers, widths, strict=True) if w == x.most]
        reached = result.answer if model.costs == (1, 1) else risk_text(result)
        raise ValueError(
            f"no widths reach a {model.measure} of {target}"
            + (f" within a budget of {budget}" if budget is not None else "")
            + f": the best, {listing(widths)}, give {reached}"
            + (f", with {listing(capped)} at the cap" if capped else "")
        )
    result = with_independent_copies(result) if cost else result
    result = result if proven else replace(result, assumptions=(*result.assumptions, _SEARCHED))
    return Widths(widths, cost, widened, result, proven)


def _risk(value: float, name: str) -> float:
    return single(positive(value, name), name)


def _widenable(graph: Graph) -> Model:
    """Return the model, keeping the correlation of layers that have only one neuron so far."""
    model = build_model(graph)
    if model.table:
        raise NetworkError("best_widths cannot widen measured nodes; use `grow` to choose columns")
    neurons = [
        read_neuron(
            filled(graph.nodes[name], parameters_of(graph)) | {"count": 2}, source=False
        )._replace(count=neuron.count)
        if 0 < node < len(model) - 1 and model.inputs[node] and not neuron.layer
        else neuron
        for node, (name, neuron) in enumerate(zip(model.names, model.neurons, strict=True))
    ]
    return replace(model, neurons=neurons)


def _layers(model: Model) -> list[WidthRange]:
    """Check that the model is a chain, and find each layer's range of widths."""
    for node in range(1, len(model)):
        if list(model.inputs[node]) != [node - 1]:
            raise NetworkError(
                f"node {model.names[node]!r}: best_widths takes a chain, in which each node reads "
                "only the one before; use `grow` on other networks"
            )
    if len(model) < 3 or model.outputs != (len(model) - 1,):
        raise NetworkError("the chain needs a layer between its source and its last node")
    layers = []
    for node in range(1, len(model) - 1):
        neuron = model.neurons[node]
        rule = model.neurons[node + 1].rule
        most = 1 if rule is NOT or (rule.ordered and not rule.resizable) else cap(neuron)
        layers.append(WidthRange(node, neuron.count, max(most, neuron.count), neuron.cost))
    return layers


def _by_trial(
    model: Model, layers: list[WidthRange], limit: float, goal: float
) -> tuple[Choice, bool]:
    """Return the best widths of layers that interact, and whether they are proven to be.

    They are if the candidates that could beat them are few enough to reduce, and none is sampled.
    """
    reduced = cache(partial(_reduced, model, layers))

    def score(widths: Choice) -> float:
        result = reduced(widths)
        if result.certainty == "estimate" and result.interval[1] > 2 * result.interval[0]:
            raise ValueError(
                f"widths {listing(widths)} can only be sampled, and err too seldom for that to "
                "rank them; give a smaller budget or a larger target"
            )
        return _score(result, goal)

    descent = Descent(layers, score)
    found = descent.for_goal(goal, limit) if goal > -math.inf else None
    if found and score(found) <= goal:
        limit = added_cost(layers, found)
    most = _MOST_ANALOG if model.analog else MOST_REDUCTIONS
    candidates = list(islice(_cheapest_first(layers, limit), most + 1))
    exact = takewhile(lambda widths: reduced(widths).certainty != "estimate", candidates[::-1])
    if len(candidates) <= most and len(list(exact)) == len(candidates):
        return _best(layers, candidates, score, goal), True
    return found or descent.within(limit), False


def _reduced(model: Model, layers: list[WidthRange], widths: Choice) -> Reduction:
    counts = {layer.node: width for layer, width in zip(layers, widths, strict=True)}
    try:
        return stages.reduce_at(model, counts, exact=True)
    except BudgetError:
        return stages.reduce_at(model, counts)


def _by_first_width(model: Model, layers: list[WidthRange], limit: float, goal: float) -> Choice:
    """Try each width of an asymmetric first layer, whose bias does not settle its capacity."""
    first, *rest = layers
    candidates = []
    for width in range(first.least, first.widest(limit) + 1):
        left = max(0.0, limit - added_cost([first], (width,)))
        pinned = first._replace(least=width, most=width)
        candidates.append(by_stage(model, [pinned, *rest], left, goal))
    return _best(layers, candidates, lambda x: _score(_reduced(model, layers, x), goal), goal)


def _best(
    layers: list[WidthRange],
    candidates: list[Choice],
    score: Callable[[Choice], float],
    goal: float,
) -> Choice:
    """Return the first candidate that meets the goal, or else the cheapest of the best."""
    scores = np.array([score(widths) for widths in candidates])
    if goal > -math.inf and scores.min() <= goal:
        return candidates[int((scores <= goal).argmax())]
    costs = np.array([added_cost(layers, widths) for widths in candidates])
    return candidates[int(pareto_front(costs, scores)[-1])]


def _score(result: Reduction, goal: float) -> float:
    """Return the log of the risk, or without a goal or stakes the log-odds against capacity."""
    if goal > -math.inf or result.model.uneven:
        return result.log_risk
    return float(result.channel.log_capacity_gap - result.channel.log_capacity)


def _cheapest_first(layers: list[WidthRange], limit: float) -> Iterator[Choice]:
    """Yield each affordable choice once, widening only from the last widened layer on."""
    heap = [(0.0, tuple(layer.least for layer in layers), 0)]
    while heap:
        _, widths, start = heapq.heappop(heap)
        yield widths
        for place in range(start, len(layers)):
            wider = (*widths[:place], widths[place] + 1, *widths[place + 1 :])
            cost = added_cost(layers, wider)
            if wider[place] <= layers[place].most and cost <= limit * (1 + ROUNDING):
                heapq.heappush(heap, (cost, wider, place))
