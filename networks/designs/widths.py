"""`best_widths`: the exact best widths for a chain of layers.

A cascade of symmetric stages is solved as a knapsack problem, and any other chain by reducing
every candidate.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.checks import amount, fraction
from networks.designs import stages
from networks.designs.pareto import ROUNDING, pareto_front
from networks.designs.stages import MOST_REDUCTIONS, WidthRange, added_cost, by_stage
from networks.errors import NetworkError, listing
from networks.growth.moves import cap
from networks.model.attributes import read_neuron
from networks.model.building import Graph, build_model, with_defaults
from networks.model.parameters import filled, parameters_of
from networks.model.structure import Model
from networks.reduction.reducer import reduce
from networks.results import NetworkResult, Reduction, with_independent_copies
from networks.rules.gates import NOT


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
    _reported = ("widths", *NetworkResult._reported)

    def _headline(self) -> str:
        widths = listing(self.widths, most=12)
        return f"({widths}), cost {self.cost:.15g}, crossover {self.reduction.answer}"


def best_widths(
    graph: Graph, *, budget: float | None = None, target: float | None = None
) -> Widths:
    """Find the widths that give a chain the most capacity, or meet a target at the least cost.

    The answer is exact. If layer k of a symmetric chain errs with probability p_k at its width,
    the whole chain's crossover p obeys::

        -ln(1 - 2p) = sum over k of -ln(1 - 2 p_k)

    So the losses of the layers add, as their costs do, and the choice is a knapsack problem.

    Parameters
    ----------
    graph
        A source, layers that each read the one before, and an output, as `layered` makes. A
        layer's `count` is its least width, `max_count` and the saturation of its `spectrum` cap
        it, and `cost` is the price of a neuron.
    budget
        The most cost to add.
    target
        The largest crossover allowed.

    Returns
    -------
    Widths
        The widths, the cost that they add, and the widened network with its reduction.

    Raises
    ------
    ValueError
        If the target is out of reach, or the search is too large. Noisy wires between layers,
        asymmetric neurons and soft votes on any layer but the first need a reduction for each
        candidate, and at most 5,000 are made.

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
    goal = -math.inf if target is None else math.log(fraction(target, "target"))
    model = _widenable(graph)
    layers = _layers(model)
    search = _by_trial
    if stages.separates(model):
        spectral = stages.is_spectral(model.neurons[1])
        search = _by_first_width if target is None and spectral else by_stage
    widths = search(model, layers, limit, goal * (1 - ROUNDING / 10))
    widened = with_defaults(graph).copy()
    for layer, width in zip(layers, widths, strict=True):
        if width > layer.least:
            widened.nodes[model.names[layer.node]]["count"] = width
    cost, result = added_cost(layers, widths), reduce(widened)
    if target is not None and result.log_crossover > goal * (1 - ROUNDING * 10):
        capped = [model.names[x.node] for x, w in zip(layers, widths, strict=True) if w == x.most]
        raise ValueError(
            f"no widths reach a crossover of {target}"
            + (f" within a budget of {budget}" if budget is not None else "")
            + f": the best, {listing(widths)}, give {result.answer}"
            + (f", with {listing(capped)} at the cap" if capped else "")
        )
    return Widths(widths, cost, widened, with_independent_copies(result) if cost else result)


def _widenable(graph: Graph) -> Model:
    """Return the model, keeping the correlation of layers that have only one neuron so far."""
    model = build_model(graph)
    if model.table:
        raise NetworkError("best_widths cannot widen measured nodes; use `grow` to choose columns")
    neurons = [
        read_neuron(
            filled(graph.nodes[name], parameters_of(graph)) | {"count": 2}, source=False
        )._replace(count=neuron.count)
        if 0 < node < len(model) - 1 and model.inputs[node]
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


def _by_trial(model: Model, layers: list[WidthRange], limit: float, goal: float) -> tuple[int, ...]:
    """Reduce every candidate, cheapest first."""
    candidates = list(islice(_cheapest_first(layers, limit), MOST_REDUCTIONS + 1))
    too_many = len(candidates) > MOST_REDUCTIONS
    if goal > -math.inf or not too_many:
        widths, met = _best(model, layers, candidates[:MOST_REDUCTIONS], goal)
        if met or not too_many:
            return widths
    raise ValueError(
        "this chain's layers interact, so each choice of widths needs a reduction, and there are "
        f"more than the limit of {MOST_REDUCTIONS:,}; use `grow`, a smaller budget or max_count"
    )


def _by_first_width(
    model: Model, layers: list[WidthRange], limit: float, goal: float
) -> tuple[int, ...]:
    """Try each width of an asymmetric first layer, whose bias does not settle its capacity."""
    first, *rest = layers
    candidates = []
    for width in range(first.least, first.widest(limit) + 1):
        left = max(0.0, limit - added_cost([first], (width,)))
        pinned = first._replace(least=width, most=width)
        candidates.append(by_stage(model, [pinned, *rest], left, goal))
    return _best(model, layers, candidates, goal)[0]


def _best(
    model: Model, layers: list[WidthRange], candidates: list[tuple[int, ...]], goal: float
) -> tuple[tuple[int, ...], bool]:
    """Return the first candidate that meets the goal, or else the best, and whether it meets it."""
    scores: list[float] = []
    for widths in candidates:
        result = stages.reduce_at(model, {x.node: w for x, w in zip(layers, widths, strict=True)})
        if result.certainty == "estimate":
            raise ValueError(f"widths {listing(widths)} can only be sampled; use `grow`")
        if goal > -math.inf and result.log_crossover <= goal:
            return widths, True
        scores.append(result.log_crossover if goal > -math.inf else _shortfall(result.channel))
    costs = np.array([added_cost(layers, widths) for widths in candidates])
    return candidates[int(pareto_front(costs, np.array(scores))[-1])], False


def _shortfall(channel: BinaryChannel) -> float:
    """Return the log-odds against capacity, which ranks channels at both ends."""
    return float(channel.log_capacity_gap - channel.log_capacity)


def _cheapest_first(layers: list[WidthRange], limit: float) -> Iterator[tuple[int, ...]]:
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
