"""Improving an order of pairwise products by regrouping them: (A B) C becomes (A C) B."""

import math
from collections.abc import Callable
from random import Random

from networks.engines.contraction.schedule import Pairs, Prices, Schedule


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
        """The products that read or write a large tensor, where a move could matter."""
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
