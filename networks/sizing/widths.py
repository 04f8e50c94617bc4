"""`best_widths`: the exact best widths for a chain of layers.

Where every neuron of a layer reads the same vote, the chain is a cascade. The biases of symmetric
stages multiply, so their losses -ln(bias) add, and the choice is a knapsack problem. Any other
chain is searched by reducing every candidate.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

import channels
from channels.binary import BSC, BinaryChannel
from channels.checks import Floats
from channels.logarithms import is_symmetric, log_sum, quiet
from channels.voting import majority
from networks.engines.budget import Budget
from networks.errors import NetworkError, listing
from networks.model.attributes import MAX_COUNT
from networks.model.building import Graph, answerable, build_model
from networks.model.parts import PLAIN_WIRE, Neuron, hard, is_binary
from networks.model.reference import with_references
from networks.model.rules import SOFT_RULES
from networks.model.structure import Model
from networks.reduction.reducer import reduce, reduce_model
from networks.results import Reduction
from networks.sizing.fronts import ROUNDING, Indices, front
from networks.sizing.knapsack import Menu, choose
from networks.sizing.wishes import amount, fraction
from networks.spectra import saturation

_MOST_WIDTHS = 4_000_000  # Tried in all by formula.
_MOST_REDUCTIONS = 5000
_WORK = Budget(operations=1e8)  # For one candidate.


@dataclass(frozen=True, repr=False, eq=False)
class Widths:
    """The best `widths` in layer order, the `cost` that they add, and the network with them."""

    widths: tuple[int, ...]
    cost: float
    graph: Graph
    reduction: Reduction

    def __repr__(self) -> str:
        widths = listing(self.widths, most=12)
        return f"<Widths: ({widths}), cost {self.cost:.15g}, crossover {self.reduction.answer}>"


class _Layer(NamedTuple):
    node: int
    least: int
    most: int
    cost: float

    def widest(self, budget: float) -> int:
        return int(min(self.most, self.least + budget * (1 + ROUNDING) / self.cost))


def best_widths(graph: Graph, budget: float | None = None, target: float | None = None) -> Widths:
    """Find the widths that give a chain the most capacity, or meet a target at the least cost.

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

    Raises
    ------
    ValueError
        If the target is out of reach, or the search is too large. Noisy wires between layers,
        asymmetric neurons and soft votes on any layer but the first need a reduction for each
        candidate, and at most 5,000 are made.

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
    model = build_model(graph)
    layers = _layers(model)
    search = _by_stage if _separates(model) else _by_trial
    widths = search(model, layers, limit, goal * (1 - ROUNDING / 10))
    widened = graph.copy()
    for layer, width in zip(layers, widths, strict=True):
        if width > layer.least:
            widened.nodes[model.names[layer.node]]["count"] = width
    result = Widths(widths, _cost(layers, widths), widened, reduce(widened))
    if target is not None and result.reduction.log_crossover > goal * (1 - ROUNDING * 10):
        capped = [model.names[x.node] for x, w in zip(layers, widths, strict=True) if w == x.most]
        raise ValueError(
            f"no widths reach a crossover of {target}"
            + (f" within a budget of {budget}" if budget is not None else "")
            + f": the best, {listing(widths)}, give {result.reduction.answer}"
            + (f", with {listing(capped)} at the cap" if capped else "")
        )
    return result


def _layers(model: Model) -> list[_Layer]:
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
        most = neuron.max_count or MAX_COUNT
        if neuron.spectrum:
            most = min(most, saturation(neuron.spectrum, neuron.samples))
        if model.neurons[node + 1].rule in ("not", "table"):
            most = 1
        layers.append(_Layer(node, neuron.count, max(most, neuron.count), neuron.cost))
    return layers


def _cost(layers: list[_Layer], widths: tuple[int, ...]) -> float:
    return math.fsum((w - x.least) * x.cost for x, w in zip(layers, widths, strict=True))


def _separates(model: Model) -> bool:
    """Whether the chain is a cascade of symmetric stages that do not depend on each other."""
    last = len(model) - 1
    for node in range(1, last + 1):
        neuron, (wire,) = model.neurons[node], model.wires[node]
        if node not in (1, last) and wire != PLAIN_WIRE:
            return False
        if node > 2 and neuron.rule in SOFT_RULES and not _is_binary(model.neurons[node - 1]):
            return False
        for noise in (neuron.noise, wire.noise):
            logs = hard(noise).logs
            unlike = not is_binary(noise) and getattr(noise, "var0", 0) != getattr(noise, "var1", 1)
            if unlike or not is_symmetric(logs) or logs[5] < 0:
                return False
    return model.plain


def _is_binary(neuron: Neuron) -> bool:
    return is_binary(neuron.noise) and not (neuron.spectrum and neuron.noise is None)


def _by_stage(model: Model, layers: list[_Layer], limit: float, goal: float) -> tuple[int, ...]:
    """Solve the knapsack. For a target, widen the menus until they hold the cheapest answer."""
    end = model.neurons[-1]
    fixed = _log_loss(majority(hard(end.noise), count=1, failure=end.failure))
    allowed = float(_log_loss(BSC(min(math.exp(goal), 0.5))))
    spend = limit if goal == -math.inf else min(limit, 64 * min(x.cost for x in layers))
    while True:
        options = [_options(model, layer, spend, len(layers)) for layer in layers]
        menus = [Menu(np.zeros(1), np.array([fixed])), *(menu for _, menu in options)]
        if any(menu.log_loss[0] == math.inf for menu in menus):
            return tuple(layer.least for layer in layers)  # Nothing gets through at any width.
        floors = np.array([menu.log_loss[-1] for menu in menus])
        full = np.array([True, *(layer.widest(spend) == layer.most for layer in layers)])
        with np.errstate(divide="ignore"):
            reached, hopeless = log_sum(floors) <= allowed, log_sum(floors[full]) > allowed
        reached &= goal > -math.inf
        picks = choose(menus, math.inf, allowed) if reached else choose(menus, spend, -math.inf)
        widths = tuple(int(counts[i]) for (counts, _), i in zip(options, picks[1:], strict=True))
        cost = _cost(layers, widths)
        if reached and (cost <= spend * (1 + ROUNDING) or (full.all() and cost <= limit)):
            return widths
        if spend == limit:
            goal = -math.inf
            if not reached:
                return widths
        elif hopeless and not reached and _settled(floors, full):
            return widths
        spend = min(limit, cost if reached else 4 * spend)


def _settled(floors: Floats, full: Floats) -> bool:
    """Whether the layers that could still widen no longer show in the error's first digits."""
    return bool(floors[np.logical_not(full)].max(initial=-np.inf) < floors.max() - 25)


def _options(model: Model, layer: _Layer, spend: float, layers: int) -> tuple[Indices, Menu]:
    """The widths of one layer that gain over all narrower ones, with their cost and loss."""
    node = layer.node
    neuron, rule = model.neurons[node], model.neurons[node + 1].rule
    before, after = model.wires[node][0], model.wires[node + 1][0]
    pooled = rule == "likelihood" and not neuron.failure and not is_binary(neuron.noise)
    by_formula = before == after == PLAIN_WIRE and (
        _is_binary(neuron) or (neuron.noise is not None and (rule == "majority" or pooled))
    )
    tried = layer.widest(spend) - layer.least + 1
    if tried > (most := _MOST_WIDTHS // layers if by_formula else _MOST_REDUCTIONS):
        raise ValueError(
            f"node {model.names[node]!r}: {tried:,} widths would have to be tried, and the limit "
            f"is {most:,}; give a smaller budget or a max_count"
        )
    counts = np.arange(layer.least, layer.least + tried)
    if not by_formula:
        # The layer alone, between a source and a perfect reader with the next node's rule.
        neurons = [Neuron(), neuron._replace(rule="majority"), Neuron(rule=rule)]
        names = model.names[node - 1 : node + 2]
        alone = Model(names, neurons, [[], [0], [1]], [[], [before], [after]], (2,))
        stages = [_reduce(alone, {1: count}).channel.logs for count in counts.tolist()]
        stage = BinaryChannel.from_logs(stages)
    elif pooled:
        stage = channels.likelihood_vote(neuron.noise, count=counts).hard()
    else:
        shared = {"failure": neuron.failure, "correlation": neuron.correlation}
        stage = majority(hard(neuron.noise), count=counts, **shared)
    cost, loss = (counts - layer.least) * layer.cost, _log_loss(stage)
    kept = front(cost, loss)
    return counts[kept], Menu(cost[kept], loss[kept])


@quiet
def _log_loss(stage: BinaryChannel) -> Floats:
    """ln(-ln bias), which keeps its digits for a stage that is nearly perfect or nearly useless."""
    log_flip, log_bias = stage.logs[..., 1], stage.logs[..., 4]
    return np.where(log_flip < -40, log_flip + math.log(2), np.log(-log_bias))


def _reduce(model: Model, counts: dict[int, int]) -> Reduction:
    neurons = [n._replace(count=counts.get(node, n.count)) for node, n in enumerate(model.neurons)]
    return reduce_model(with_references(answerable(replace(model, neurons=neurons))), _WORK)


def _by_trial(model: Model, layers: list[_Layer], limit: float, goal: float) -> tuple[int, ...]:
    """Reduce every candidate, cheapest first."""
    candidates = list(islice(_cheapest_first(layers, limit), _MOST_REDUCTIONS + 1))
    too_many = ValueError(
        "this chain's layers interact, so each choice of widths needs a reduction, and there are "
        f"more than the limit of {_MOST_REDUCTIONS:,}; use `grow`, a smaller budget or max_count"
    )
    if goal == -math.inf and len(candidates) > _MOST_REDUCTIONS:
        raise too_many
    scores: list[float] = []
    for widths in candidates[:_MOST_REDUCTIONS]:
        result = _reduce(model, {x.node: w for x, w in zip(layers, widths, strict=True)})
        if result.certainty == "estimate":
            raise ValueError(f"widths {listing(widths)} can only be sampled; use `grow`")
        if goal > -math.inf and result.log_crossover <= goal:
            return widths
        scores.append(result.log_crossover if goal > -math.inf else _shortfall(result.channel))
    if len(candidates) > _MOST_REDUCTIONS:
        raise too_many
    costs = np.array([_cost(layers, widths) for widths in candidates])
    return candidates[int(front(costs, np.array(scores))[-1])]


def _shortfall(channel: BinaryChannel) -> float:
    """The log-odds against capacity, which ranks channels at both ends."""
    return float(channel.log_capacity_gap - channel.log_capacity)


def _cheapest_first(layers: list[_Layer], limit: float) -> Iterator[tuple[int, ...]]:
    """Every affordable choice once: a choice is widened only from its last widened layer on."""
    heap = [(0.0, tuple(layer.least for layer in layers), 0)]
    while heap:
        _, widths, start = heapq.heappop(heap)
        yield widths
        for place in range(start, len(layers)):
            wider = (*widths[:place], widths[place] + 1, *widths[place + 1 :])
            cost = _cost(layers, wider)
            if wider[place] <= layers[place].most and cost <= limit * (1 + ROUNDING):
                heapq.heappush(heap, (cost, wider, place))
