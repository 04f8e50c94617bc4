"""`design`: the cheapest network of given parts that meets a target."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import channels
from channels.binary import BSC, BinaryChannel
from channels.numerics.checks import amount, fraction, positive, probability, single, whole
from channels.numerics.logarithms import BIAS_SIGN
from channels.protocol import Channel
from networks.designs.pareto import ROUNDING, spread
from networks.designs.search import Parts, Search, best_search
from networks.designs.trees import VoteTree
from networks.errors import NetworkError
from networks.growth.floors import at_any_depth
from networks.model.attributes import MAX_COUNT
from networks.model.building import Graph
from networks.model.decisions import read_costs
from networks.reduction.reducer import reduce
from networks.results import INDEPENDENT_COPIES, QUALITY, NetworkResult, Reduction, delegated
from networks.rules.majority import MAJORITY
from networks.text import capacity_text, channel_text, probability_text, several

MAX_NEURONS = 10**15
MAX_GRAPH_NODES = 2_000_000  # About 2 GB as a NetworkX graph.
_MOST_REDUCED = 20_000  # Nodes that `verify` builds.
_MOST_RECORDS = 300
_SIZES = ("widths", "depth", "neurons", "wires")
_WIDE = 101  # Past this fan-in, a floor is not worth a search for its last digits.


class Check(NamedTuple):
    """A design's error, computed again by `route`: "reduce" or "mpmath"."""

    route: str
    log_crossover: float
    agrees: bool


@dataclass(frozen=True, repr=False, eq=False)
class Design(NetworkResult):
    """A tree of votes over independent neurons, as `design` returns it.

    Like every result that holds a network, it has the `crossover`, `log_crossover`, `capacity`,
    `log_capacity`, `channel`, `certainty`, `interval` and `assumptions` of its reduction.

    Parameters
    ----------
    _tree, _search
        The chosen tree and the search that found it, which `design` supplies.

    Attributes
    ----------
    widths
        The number of units on each level, from the neurons to the output.
    depth
        The number of levels of voters, which is 0 for a lone neuron.
    neurons
        The number of units, voters included.
    wires
        The number of inputs of all voters.
    cost
        The price of the neurons, voters and wires.

    Examples
    --------
    >>> found = design(0.1, target=0.03)
    >>> found.widths, found.cost, round(found.crossover, 6)
    ((3, 1), 4.0, 0.028)
    """

    _tree: VoteTree
    _search: Search
    widths = delegated("_tree.widths")
    depth = property(lambda self: len(self.widths) - 1)
    neurons = property(lambda self: sum(self.widths))
    wires = property(lambda self: self.neurons - 1)
    cost = delegated("_tree.cost")
    # The search has found these already, so reading them needs no reduction.
    capacity = delegated("_tree.channel.capacity")
    log_capacity = delegated("_tree.channel.log_capacity")
    assumptions = property(lambda self: (INDEPENDENT_COPIES,) if self.depth else ())
    _reported = (*_SIZES, "recipe", *NetworkResult._reported)

    @property
    def log_crossover(self) -> float:  # type: ignore[override]
        """The natural logarithm of the crossover."""
        parts = replace(self._search.parts, costs=(1, 1))
        return float(parts.score(self._tree.channel, "log_crossover"))

    @property
    def crossover(self) -> float:  # type: ignore[override]
        """The probability that the output is wrong."""
        return math.exp(self.log_crossover)

    def _with_stakes(self, graph: Graph) -> Graph:
        """Give a graph of the tree its prior and costs."""
        parts = self._search.parts
        if (parts.prior, parts.costs) != (0.5, (1, 1)):
            graph.nodes["source"]["prior"], graph.graph["costs"] = parts.prior, list(parts.costs)
            graph.nodes["output"].setdefault("threshold", 0.0)
        return graph

    @cached_property
    def graph(self) -> Graph:
        """The network, built when first asked for. A voter's neurons are one counted node."""
        if (size := self._tree.nodes()) > MAX_GRAPH_NODES:
            raise NetworkError(
                f"the design's graph would have {size:,} nodes, and the limit is "
                f"{MAX_GRAPH_NODES:,}; its reduction and its recipe describe it in full"
            )
        return self._with_stakes(self._tree.graph())

    @cached_property
    def reduction(self) -> Reduction:
        """The reduction. In a large design's model, equal subtrees are one counted node."""
        return replace(self._tree.reduction(self._with_stakes), assumptions=self.assumptions)

    @property
    def recipe(self) -> list[str]:
        """A line for each kind of voter: how many there are, and what each one reads."""
        names, lines = self._tree.names, []
        for kind, times in self._tree.kinds.items():
            if kind.branches:
                inputs = " + ".join(f"{n:,} × {names[tree]}" for tree, n in kind.branches)
                needed = (sum(n for _, n in kind.branches) + 1 + int(kind.threshold)) // 2
                counts = kind.threshold and kind.rule == MAJORITY.name
                rule = f"at least {needed:,}" if counts else kind.rule
                error = channel_text(kind.channel)
                lines.append(f"{times:,} × {names[kind]}: {rule} of {inputs} gives {error}")
        return lines

    @cached_property
    def front(self) -> list[dict[str, Any]]:
        """Records of the best design at each cost up to this one's, at most about 300 of them."""
        search = self._search
        rows = search.front()
        if len(rows) > _MOST_RECORDS:
            cost = search.votes.cost[rows]
            rows = rows[spread(cost, cost, math.log(cost[-1] / cost[0]) / _MOST_RECORDS)]
        designs = (Design(search.tree(row), search) for row in rows.tolist())
        names = *_SIZES, "cost", *QUALITY, *["risk"] * (search.parts.costs != (1, 1))
        return [{name: getattr(design, name) for name in names} for design in designs]

    def verify(self) -> Check:
        """Compute the error again: by `reduce` on the graph, or in mpmath if that is large.

        Returns
        -------
        Check
            The `route` taken, the `log_crossover` that it gave, and whether that `agrees`.

        Examples
        --------
        >>> design(0.1, target=0.03).verify().agrees
        True
        """
        if self._tree.nodes() <= _MOST_REDUCED:
            route, value = "reduce", reduce(self.graph).log_crossover
        else:
            route, value = "mpmath", _precise_log_crossover(self._tree, self._search.parts.prior)
        agrees = math.isclose(value, self.log_crossover, rel_tol=1e-11, abs_tol=1e-9)
        return Check(route, value, agrees)

    def _headline(self) -> str:
        error = probability_text(self.log_crossover)
        return f"widths {self.widths}, cost {self.cost:.15g}, crossover {error}"

    def _lines(self) -> list[str]:
        voters = self.neurons - self.widths[0]
        return [
            f"widths     {' -> '.join(f'{width:,}' for width in self.widths)}",
            f"depth      {self.depth}",
            f"size       {several(self.neurons, 'neuron')}, {voters:,} of them "
            f"{'a voter' if voters == 1 else 'voters'}; {several(self.wires, 'wire')}",
            f"cost       {self.cost:,.15g}",
            f"crossover  {probability_text(self.log_crossover, 10)}",
            f"capacity   {capacity_text(self)}",
            *([f"risk       {self.risk:.6g}"] if self._search.parts.costs != (1, 1) else []),
            *(f"  {line}" for line in self.recipe),
        ]


def design(
    crossover: float | Channel,
    *,
    target: float | None = None,
    capacity: float | None = None,
    budget: float | None = None,
    fan_in: int | None = None,
    voter_crossover: float = 0.0,
    wire_crossover: float = 0.0,
    neuron_cost: float = 1.0,
    voter_cost: float = 1.0,
    wire_cost: float = 0.0,
    prior: float = 0.5,
    costs: Sequence[float] = (1, 1),
) -> Design:
    """Find the cheapest tree of votes that meets a target, or the best one within a budget.

    The search covers the trees with one fan-in per level, and then uneven ones, in which a voter
    reads subtrees of two sizes. Asymmetric channels get thresholds, and the real values of
    Gaussian neurons go to `likelihood` voters. The price of a tree is::

        neuron_cost × neurons + voter_cost × voters + wire_cost × wires

    Parameters
    ----------
    crossover
        The neuron: a crossover, or any two-input channel. Its copies err independently.
    target, capacity
        The largest crossover allowed, or the smallest capacity in bits.
    budget
        The most that the network may cost. Alone, it asks for the lowest crossover.
    fan_in
        The most inputs that a voter can read. The default is no limit.
    voter_crossover
        The probability that a voter flips its own decision.
    wire_crossover
        The crossover of each input of a voter. Such a wire carries only a hard decision.
    neuron_cost, voter_cost, wire_cost
        The price of a neuron, of a voter, and of each input of a voter.
    prior, costs
        The probability that the bit is 1, and the cost of a false alarm and of a miss. With costs,
        the design minimises the risk, and `target` is a risk.

    Returns
    -------
    Design
        The tree's widths, cost and error, with its graph and the Pareto front below it.

    Raises
    ------
    ValueError
        If no design exists. The message gives the floor, the threshold or the cost in the way.

    References
    ----------
    J. von Neumann, "Probabilistic logics and the synthesis of reliable organisms from unreliable
    components" (1956). W. Evans and L. Schulman, "On the maximum tolerable noise of k-input gates
    for reliable computation by formulas", IEEE Transactions on Information Theory 49 (2003).

    Examples
    --------
    >>> design(0.2, target=1e-5, fan_in=7, voter_crossover=1e-6)
    <Design: widths (69, 10, 7, 1), cost 87, crossover 9.65339e-06>
    """
    widest = MAX_COUNT if fan_in is None else fan_in
    parts = Parts(
        _neuron(crossover),
        BSC(probability(voter_crossover, "voter_crossover")),
        int(single(whole(widest, "fan_in", 1, MAX_COUNT), "fan_in")),
        single(positive(neuron_cost, "neuron_cost"), "neuron_cost"),
        amount(voter_cost, "voter_cost"),
        amount(wire_cost, "wire_cost"),
        fraction(prior, "prior"),
        read_costs(costs),
        probability(wire_crossover, "wire_crossover"),
    )
    if parts.wire >= 0.5:
        raise ValueError(f"wire_crossover must be below 0.5, got {wire_crossover}")
    limit = math.inf if budget is None else amount(budget, "budget")
    if limit < parts.neuron_cost:
        raise ValueError(f"budget = {budget} does not buy one neuron, which costs {neuron_cost}")
    most = MAX_NEURONS * parts.neuron_cost
    if target is None and capacity is None:
        if budget is None:
            raise ValueError("give a target, a capacity or a budget")
        if limit > most:
            raise ValueError(
                f"budget = {budget} buys more than the limit, {MAX_NEURONS:.0e} neurons"
            )
        search = best_search(parts, "log_crossover", -math.inf, limit)
        return Design(search.best(), search)
    measure, goal, wish = _goal(target, capacity, parts)
    alone, voter = (parts.score(part.hard(), measure) for part in (parts.neuron, parts.voter))
    if parts.fan_in > _WIDE and goal < voter < alone and not _no_depth(parts):
        raise ValueError(
            f"no design reaches {wish}: the floor is set by the last voter's own noise of "
            f"{voter_crossover}, which allows at best {_quality(parts.voter, measure, parts)}"
        )
    search = best_search(parts, measure, goal, most)
    if not search.reaches_goal():
        raise ValueError(f"no design reaches {wish}: {_obstacle(search)}")
    found = Design(search.best(), search)
    if found.cost > limit * (1 + ROUNDING):
        best = best_search(parts, measure, -math.inf, limit).best()
        raise ValueError(
            f"{wish} costs {found.cost:,.15g}, which is over the budget of {limit:,.15g}; "
            f"the budget reaches {_quality(best.channel, measure, parts)}"
        )
    return found


def depth_threshold(fan_in: int) -> float:
    """Return the crossover of voters at and past which no depth of majority votes helps.

    A vote multiplies a small bias by its gain, and the voter's noise by 1 - 2 × crossover. Depth
    helps while the product exceeds 1 (Evans and Schulman, 2003).

    Examples
    --------
    >>> [str(Fraction(depth_threshold(k)).limit_denominator(1000)) for k in (3, 5, 7)]
    ['1/6', '7/30', '19/70']
    """
    from scipy.special import poch

    half = (int(single(whole(fan_in, "fan_in"), "fan_in")) + 1) // 2
    return float(0.5 - math.sqrt(math.pi) / (4 * poch(half, 0.5))) if half > 1 else 0.0


def _neuron(given: Any) -> Channel:
    neuron = given if hasattr(given, "hard") else BSC(probability(given, "crossover"))
    hard = neuron.hard()
    if hard.shape:
        raise TypeError(f"the neuron must be one channel, got an array of shape {hard.shape}")
    if hard.logs[BIAS_SIGN] <= 0:
        remedy = "invert it" if hard.logs[BIAS_SIGN] else "it carries no information"
        raise ValueError(
            f"the neuron's crossover must be below 0.5, got {hard.crossover}; {remedy}"
        )
    return neuron


def _goal(target: float | None, capacity: float | None, parts: Parts) -> tuple[str, float, str]:
    """Return the channel's property to lower, the value to reach, and the wish in words."""
    if target is not None and capacity is not None:
        raise ValueError(f"give target or capacity, not both; got {target} and {capacity}")
    if capacity is None and parts.costs != (1, 1):
        return (
            "log_crossover",
            math.log(single(positive(target or 0, "target"), "target")),
            f"a risk of {target}",
        )
    name, given = ("target", target) if capacity is None else ("capacity", capacity)
    value = fraction(given, name)  # type: ignore[arg-type]
    if capacity is None:
        return "log_crossover", math.log(value), f"a crossover of {value}"
    return "log_capacity_gap", math.log1p(-value), f"a capacity of {value} bit"


def _quality(channel: BinaryChannel, measure: str, parts: Parts) -> str:
    if measure == "log_crossover":
        name = "crossover" if parts.costs == (1, 1) else "risk"
        return f"a {name} of {probability_text(float(parts.score(channel, measure)), 8)}"
    return f"a capacity of {capacity_text(channel, 10)}"


def _no_depth(parts: Parts) -> str:
    """Say why further levels of voters gain nothing, or "" if they do."""
    if parts.fan_in < 3:
        return f"fan_in = {parts.fan_in} allows no majority, which takes 3 inputs"
    threshold = depth_threshold(parts.fan_in)
    noise = float(channels.cascade([parts.voter, BSC(parts.wire)]).crossover)
    if noise < threshold * (1 - ROUNDING):
        return ""
    ratio = f"{Fraction(threshold).limit_denominator(10**5)} = " if parts.fan_in < 15 else ""
    wired = f", which wire_crossover raises to {noise:.6g}," if parts.wire else ""
    return (
        f"voter_crossover = {parts.voter.crossover}{wired} is not below the threshold for fan-in "
        f"{parts.fan_in:,}, {ratio}{threshold:.6g}, past which no depth helps"
    )


def _obstacle(search: Search) -> str:
    """Say why a finished search fell short."""
    parts, best = search.parts, search.best()
    reached = _quality(best.channel, search.measure, parts)
    if reason := _no_depth(parts):
        return f"{reason}; the floor is {reached}"
    noisy, cut_short = parts.voter.crossover or parts.wire, best.cost * 3 > search.bound
    if noisy and cut_short and parts.symmetric:  # Deeper trees only approach a fixed point.
        wire, bias = parts.wire, 1 - 2 * parts.wire
        heard, voter = wire + bias * np.array([[best.channel.crossover], [parts.voter.crossover]])
        limit = BSC((at_any_depth(heard, parts.fan_in, voter[0])[0] - wire) / bias)
        if parts.score(limit, search.measure) > search.goal:
            cut_short, reached = False, _quality(limit, search.measure, parts)
    if cut_short or not noisy:
        return f"the limit is the cost of {MAX_NEURONS:.0e} neurons, which gives {reached}"
    limited = f", wire_crossover = {parts.wire}" if parts.wire else ""
    limited += f" and fan-in {parts.fan_in:,}" if parts.fan_in < MAX_COUNT else ""
    return (
        f"with the last voter's own noise of {parts.voter.crossover}{limited}, "
        f"the floor at any depth is {reached}"
    )


def _precise_log_crossover(tree: VoteTree, prior: float) -> float:
    """Return each distinct subtree once, in mpmath. A likelihood vote comes from `reduce`."""
    from mpmath import log

    precise, found = channels.precise, {}
    for kind in tree.kinds:
        if kind.rule != MAJORITY.name or not kind.branches:
            found[kind] = precise.matrix(reduce(kind.graph()).channel)
            continue
        inputs, copies = zip(*kind.branches, strict=True)
        heard = [precise.cascade([found[i], kind.wire]) for i in inputs]
        vote = precise.majority(heard, copies=copies, threshold=kind.threshold)
        found[kind] = precise.cascade([vote, kind.noise])
    return float(log((1 - prior) * found[tree].p01 + prior * found[tree].p10))
