"""Choosing an order of pairwise products, with an effort in proportion to what is at stake."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from heapq import heapify, heappop, heappush
from itertools import combinations
from random import Random

from networks.engines.budget import Budget
from networks.engines.contraction.schedule import Pairs, Prices, Problem, Schedule

# Operations for each tensor.
_COSTING = 5e3
_ANNEALING = 1.5e5
_REGROUPING = 2.5e4

_MOST_REGROUPED = 5000  # Tensors. Beyond this the scopes, as bits, take quadratic space.
_MOST_RESTARTS = 3  # Of least fill, before any regrouping.
_SHARE_OF_RUN = 0.35
_SHARE_OF_BUDGET = 0.1
_HEAT = 0.3


def search(problem: Problem, prices: Prices, budget: Budget) -> tuple[Schedule, float]:
    """Return the cheapest schedule found, and the operations that finding it took.

    Taking the tensors in turn suits layers, and least fill suits circuits and trees. The better of
    the two is regrouped: greedily if it is cheap already, and otherwise by annealing, from more
    and more starts while that costs much less than the run would.
    """
    finder = _Search(problem, prices, budget)
    count = len(problem.scopes)
    finder.consider(in_turn(count))
    if finder.excess > 40 * _ANNEALING * count:
        finder.fill(None)
        for _ in range(_MOST_RESTARTS):
            if finder.spent + _REGROUPING * count < finder.excess / 10 < budget.operations:
                finder.fill(finder.rng)
    if count <= _MOST_REGROUPED and _REGROUPING * count < finder.excess < 1e5 * budget.operations:
        effort = min(finder.excess / 30, 4 * _REGROUPING * count)
        finder.regroup(finder.best, effort, _HEAT if effort > 2 * _REGROUPING * count else 0.0)
        while (effort := finder.allowance()) > _ANNEALING * count:
            finder.regroup(finder.best, max(effort / 4, _ANNEALING * count), _HEAT)
            if finder.allowance() > 2 * _ANNEALING * count and (start := finder.fill(finder.rng)):
                finder.regroup(start, _ANNEALING * count, _HEAT)
    return finder.best, finder.spent


class _Search:
    """The best schedule so far. Its `excess` is the operations that a better one could save."""

    best: Schedule

    def __init__(self, problem: Problem, prices: Prices, budget: Budget) -> None:
        self._problem, self._prices, self._budget = problem, prices, budget
        self.excess, self.spent = math.inf, 0.0

    @cached_property
    def rng(self) -> Random:
        return Random(0)

    def allowance(self) -> float:
        """Return the operations still worth spending, which are few far past the budget."""
        operations = self._budget.operations
        hope = min(1.0, 5 * operations / self.excess)
        return min(_SHARE_OF_RUN * self.excess, _SHARE_OF_BUDGET * operations * hope) - self.spent

    def consider(self, pairs: Pairs) -> Schedule:
        schedule = Schedule(self._problem, pairs)
        self.spent += _COSTING * len(pairs)
        overrun = min(max(1.0, schedule.memory / self._budget.memory), 1e20)
        # A byte at the peak weighs as much as an operation, so near ties go to the leaner order.
        excess = (schedule.memory + sum(schedule.costs(self._prices._replace(step=0)))) * overrun
        if excess < self.excess:
            self.best, self.excess = schedule, excess
        return schedule

    def fill(self, rng: Random | None) -> Schedule | None:
        """Try least fill, unless it goes far past the best so far or the budget."""
        limit = min(self.best.largest * 16, max(self._budget.operations, 1e10) * 1e3)
        allowance = max(self._budget.operations / 4, 1e8)
        pairs, cost = least_fill(self._problem, limit, allowance, rng)
        self.spent += cost
        return self.consider(pairs) if pairs else None

    def regroup(self, start: Schedule, operations: float, heat: float) -> None:
        tree = ProductTree(start, self._prices)
        self.spent += tree.anneal(operations, heat, self.rng) + _COSTING * len(start.pairs)
        self.consider(tree.pairs())


def in_turn(count: int) -> Pairs:
    """Multiply each tensor into the product of those before it."""
    return [(count + step - 1 if step else 0, step + 1) for step in range(count - 1)]


def least_fill(
    problem: Problem, limit: float, allowance: float, rng: Random | None = None
) -> tuple[Pairs | None, float]:
    """Sum out, each time, the variable that links the fewest pairs of its neighbours afresh.

    Returns the pairs and the operations spent. It gives up, with None for the pairs, once a tensor
    would pass `limit` entries or it has spent its `allowance`. `rng` varies the choices a little.
    """
    scopes, sizes, _ = problem
    graph = _Links(scopes, sizes)
    bias = [rng.uniform(1, 1.5) if rng else 1.0 for _ in sizes]

    def score(axis: int) -> tuple[float, float, int]:
        return graph.fill[axis] * bias[axis], graph.width[axis] * bias[axis], axis

    scores = {axis: score(axis) for axis in range(len(sizes) - 1)}
    heap = list(scores.values())
    heapify(heap)
    order, spent = [], 6e3 * len(scopes)
    while scores:
        entry = heappop(heap)
        axis = entry[2]
        if scores.get(axis) is not entry:
            continue
        spent += graph.fill[axis] * (1500 + 100 * len(graph.neighbours[axis]))
        if graph.width[axis] > math.log2(limit) or spent > allowance:
            return None, min(spent, allowance)
        del scores[axis]
        order.append(axis)
        for other in graph.remove(axis) & scores.keys():
            scores[other] = score(other)
            heappush(heap, scores[other])
    return _buckets(scopes, order), spent + 1.2e4 * len(scopes)


class _Links:
    """Which variables share a tensor, kept up to date as they are summed out.

    For each variable, `fill` counts the pairs of its neighbours that are not linked, and `width`
    is log2 of the size of a tensor over them.
    """

    def __init__(self, scopes: Sequence[Sequence[int]], sizes: Sequence[int]) -> None:
        self._bits = [math.log2(size) for size in sizes]
        self.neighbours: list[set[int]] = [set() for _ in sizes]
        self.fill, self.width = [0] * len(sizes), [0.0] * len(sizes)
        for scope in scopes:
            self._join(scope)

    def remove(self, axis: int) -> set[int]:
        """Sum out a variable, and return those whose fill or width changed."""
        near = self.neighbours[axis]
        changed = self._join(list(near)) if self.fill[axis] else set()
        for other in near:
            self.fill[other] -= len(self.neighbours[other]) - len(near)
            self.width[other] -= self._bits[axis]
            self.neighbours[other].remove(axis)
        return changed | near

    def _join(self, axes: Sequence[int]) -> set[int]:
        """Link every pair, and return the variables that are neighbours of both ends of a link."""
        neighbours, fill, width, bits = self.neighbours, self.fill, self.width, self._bits
        changed: set[int] = set()
        for a, b in combinations(axes, 2):
            if b not in neighbours[a]:
                common = neighbours[a] & neighbours[b]
                for other in common:
                    fill[other] -= 1
                changed |= common
                for end, new in ((a, b), (b, a)):
                    fill[end] += len(neighbours[end]) - len(common)
                    width[end] += bits[new]
                    neighbours[end].add(new)
        return changed


def _buckets(scopes: Sequence[Sequence[int]], order: list[int]) -> Pairs:
    """For each variable in turn, multiply the tensors that hold it, the smallest first."""
    last = len(order)
    rank = {axis: place for place, axis in enumerate(order)}
    buckets: list[list[tuple[int, int, set[int]]]] = [[] for _ in range(last + 1)]
    for number, scope in enumerate(scopes):
        ranks = {rank.get(axis, last) for axis in scope}
        buckets[min(ranks, default=last)].append((len(ranks), number, ranks))
    pairs: Pairs = []
    for place, bucket in enumerate(buckets):
        (_, number, ranks), *rest = sorted(bucket)
        for _, other, more in rest:
            pairs.append((number, other))
            number = len(scopes) + len(pairs) - 1
            ranks |= more
        bucket.clear()
        if place < last:
            ranks.remove(place)
            buckets[min(ranks, default=last)].append((len(ranks), number, ranks))
    return pairs


class ProductTree:
    """The products of a schedule as a binary tree, whose scopes are the bits of integers.

    A variable takes as many bits as its values would, so a tensor has about 2^bits entries.
    """

    def __init__(self, schedule: Schedule, prices: Prices) -> None:
        scopes, sizes, _ = schedule.problem
        self._given = len(scopes)
        masks, used = [], 0
        for size in sizes:
            width = max(1, round(math.log2(size)))
            masks.append((1 << width) - 1 << used)
            used += width
        self._scopes = [sum(map(masks.__getitem__, scope)) for scope in scopes]
        self._children = [[0, 0]] * self._given + [list(pair) for pair in schedule.pairs]
        for (first, second), summed in zip(schedule.pairs, schedule.summed, strict=True):
            both = self._scopes[first] | self._scopes[second]
            self._scopes.append(both - sum(map(masks.__getitem__, summed)))
        self._visit = 1500.0 + 5 * used  # Operations to try the moves at one product.
        powers = [2.0 ** min(bits, 900) for bits in range(used + 1)]
        self._holding = [(prices.read + prices.write) * power for power in powers]
        self._multiplying = [prices.product * power for power in powers]

    def anneal(self, operations: float, heat: float, rng: Random) -> float:
        """Regroup, accepting fewer bad moves as `heat` falls to 0. Return the operations spent."""
        spent = 0.0
        while spent < operations:
            nodes = self._costly()
            spent += 400 * len(self._scopes)
            gains = 0
            for _ in range(4):
                warmth = heat * max(0.0, 1 - 1.15 * spent / operations)
                gains += self._pass(nodes, warmth, rng.random)
                spent += self._visit * len(nodes)
            if not gains and not warmth:
                break
        return spent

    def _pass(self, nodes: list[int], warmth: float, random: Callable[[], float]) -> int:
        """Try a move on each side of each product, and return how many gained."""
        scopes, children, given = self._scopes, self._children, self._given
        holding, multiplying = self._holding, self._multiplying
        gains = 0
        for node in nodes:
            pair = children[node]
            for side in (0, 1):
                inner, c = pair[side], pair[1 - side]
                if inner < given:
                    continue
                a, b = children[inner]
                if random() < 0.5:
                    a, b = b, a
                first, second, third, old = scopes[a], scopes[b], scopes[c], scopes[inner]
                joined = first | third
                new = joined & (second | scopes[node])
                before = holding[old.bit_count()] + multiplying[(first | second).bit_count()]
                before += multiplying[(old | third).bit_count()]
                after = holding[new.bit_count()] + multiplying[joined.bit_count()]
                after += multiplying[(new | second).bit_count()]
                if after <= before or (warmth and after * random() ** warmth < before):
                    children[inner], scopes[inner], pair[1 - side] = [a, c], new, b
                    gains += after < before
        return gains

    def _costly(self) -> list[int]:
        """Return the products that read or write a large tensor, where a move could matter."""
        bits = list(map(int.bit_count, self._scopes))
        floor = max(bits) - 8
        return [
            node
            for node, (first, second) in enumerate(self._children)
            if node >= self._given and max(bits[first], bits[second], bits[node]) >= floor
        ]

    def pairs(self) -> Pairs:
        """Return the products in an order that takes the larger branch first, to hold less."""
        given, children = self._given, self._children
        nodes = [len(children) - 1]
        for node in nodes:
            if node >= given:
                nodes += children[node]
        largest = list(map(int.bit_count, self._scopes))
        for node in reversed(nodes):
            if node >= given:
                a, b = children[node]
                largest[node] = max(largest[node], largest[a], largest[b])
        stack, order = nodes[:1], []
        while stack:
            if (node := stack.pop()) >= given:
                order.append(node)
                a, b = children[node]
                stack += (a, b) if largest[a] >= largest[b] else (b, a)
        order.reverse()
        number = {node: given + step for step, node in enumerate(order)}
        return [(number.get(a, a), number.get(b, b)) for a, b in map(children.__getitem__, order)]
