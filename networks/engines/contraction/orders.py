"""First guesses at an order of pairwise products."""

import math
from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from random import Random

from networks.engines.contraction.schedule import Pairs, Problem

_MOST_NEIGHBOURS = 48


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
    neighbours: list[set[int]] = [set() for _ in sizes]
    for scope in scopes:
        for axis in scope:
            neighbours[axis].update(scope)
    bits = [math.log2(size) for size in sizes]
    bias = [rng.uniform(1, 1.5) if rng else 1.0 for _ in sizes]
    spent = 0.0

    def score(axis: int) -> tuple[float, float, int]:
        nonlocal spent
        near = neighbours[axis]
        if len(near) > _MOST_NEIGHBOURS:
            return math.inf, len(near), axis
        spent += 1500 + len(near) * (150 + 15 * len(near))
        fill = sum([len(near - neighbours[other]) for other in near])
        return fill * bias[axis], sum(map(bits.__getitem__, near)) * bias[axis], axis

    scores = {axis: score(axis) for axis in range(len(sizes) - 1)}
    heap = list(scores.values())
    heapify(heap)
    order = []
    while scores:
        entry = heappop(heap)
        fill, width, axis = entry
        if scores.get(axis) is not entry:
            continue
        if fill == math.inf or width / bias[axis] - bits[axis] > math.log2(limit):
            return None, spent
        if spent > allowance:
            return None, spent
        del scores[axis]
        order.append(axis)
        near = neighbours[axis]
        near.remove(axis)
        for other in near:
            neighbours[other].remove(axis)
            neighbours[other] |= near
        for other in near & scores.keys():
            scores[other] = score(other)
            heappush(heap, scores[other])
    return _buckets(scopes, order), spent + 8e3 * len(scopes)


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
