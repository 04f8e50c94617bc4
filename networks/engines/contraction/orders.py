"""First guesses at an order of pairwise products."""

import math
from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from itertools import combinations
from random import Random

from networks.engines.contraction.schedule import Pairs, Problem


def in_turn(count: int) -> Pairs:
    """Multiply each tensor into the product of those before it."""
    return [(count + step - 1 if step else 0, step + 1) for step in range(count - 1)]


def least_fill(
    problem: Problem, limit: float, allowance: float, rng: Random | None = None
) -> tuple[Pairs | None, float]:
    """Always sum out the variable that links the fewest pairs of its neighbours afresh.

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
