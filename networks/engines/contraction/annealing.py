"""Improving an order of pairwise products by regrouping them: (A B) C becomes (A C) B."""

import math
from random import Random

from networks.engines.contraction.schedule import Pairs, Prices, Schedule

MOVE_COST = 2200.0  # Operations for one attempt.


class Tree:
    """The products of a schedule as a binary tree, whose scopes are the bits of integers.

    A variable takes as many bits as its values would, so a tensor has about 2^bits entries.
    """

    def __init__(self, schedule: Schedule, prices: Prices) -> None:
        self._given = len(schedule.scopes)
        masks, used = [], 0
        for size in schedule.sizes:
            width = max(1, round(math.log2(size)))
            masks.append((1 << width) - 1 << used)
            used += width
        self._scopes = [sum(map(masks.__getitem__, scope)) for scope in schedule.scopes]
        self._children = [[0, 0]] * self._given + [list(pair) for pair in schedule.pairs]
        for (first, second), summed in zip(schedule.pairs, schedule.summed, strict=True):
            both = self._scopes[first] | self._scopes[second]
            self._scopes.append(both - sum(map(masks.__getitem__, summed)))
        powers = [2.0 ** min(bits, 900) for bits in range(used + 1)]
        self._holding = [(prices.read + prices.write) * power for power in powers]
        self._multiplying = [prices.product * power for power in powers]

    def anneal(self, moves: int, heat: float, rng: Random) -> None:
        """Try about this many regroupings, accepting fewer bad ones as `heat` falls to zero."""
        scopes, children, given = self._scopes, self._children, self._given
        holding, multiplying, random = self._holding, self._multiplying, rng.random
        done = 0
        while done < moves:
            nodes = self._costly()
            for _ in range(4):
                warmth = heat * max(0.0, 1 - 1.15 * done / moves)
                done += len(nodes) + 1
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
                        before = (
                            holding[old.bit_count()]
                            + multiplying[(first | second).bit_count()]
                            + multiplying[(old | third).bit_count()]
                        )
                        after = (
                            holding[new.bit_count()]
                            + multiplying[joined.bit_count()]
                            + multiplying[(new | second).bit_count()]
                        )
                        if after <= before or (warmth and after * random() ** warmth < before):
                            children[inner] = [a, c]
                            scopes[inner] = new
                            pair[1 - side] = b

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
        """Return the products in an order that works on the deeper, larger branch first."""
        given, children = self._given, self._children
        nodes = [len(children) - 1]
        for node in nodes:
            nodes += [child for child in children[node] if child >= given]
        largest = [scope.bit_count() for scope in self._scopes]
        for node in reversed(nodes):
            largest[node] = max(largest[node], *(largest[child] for child in children[node]))
        stack, order = nodes[:1], []
        while stack:
            order.append(stack.pop())
            later = (child for child in children[order[-1]] if child >= given)
            stack += sorted(later, key=largest.__getitem__, reverse=True)
        order.reverse()
        number = {node: given + step for step, node in enumerate(order)}
        return [(number.get(a, a), number.get(b, b)) for a, b in map(children.__getitem__, order)]
