"""The widths of a chain whose layers interact, by a search that moves neurons between layers.

Each layer is probed a stride wider and narrower. As if their effects added, a knapsack picks the
best way to combine them, which a reduction then checks. The strides halve whenever that fails. The
search ends when no exchange of one or two neurons between any two layers gains.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import permutations

import numpy as np

from networks.designs.pareto import ROUNDING, pareto_front
from networks.designs.stages import WidthRange, added_cost

Choice = tuple[int, ...]

_LEAST_GAIN = 1e-10  # In the score, which is a logarithm.
_MOST_HELD = 4000  # Past so many combinations, only their Pareto front is kept.
_LAST_TRIES = 24  # The combinations that are checked at the finest stride.
_LEAST_PROGRESS = 1e-6  # If doubling the budget gains less, the error is at its floor.


class Descent:
    """A search for the widths with the lowest `score`, which is the logarithm of an error."""

    def __init__(self, layers: list[WidthRange], score: Callable[[Choice], float]) -> None:
        self.layers, self.score = layers, cache(lambda widths: max(score(widths), -1e300))
        self.unit = min(layer.cost for layer in layers)

    def within(self, budget: float) -> Choice:
        """Return the best widths found within a budget, starting from equal shares of it."""
        budget = min(budget, added_cost(self.layers, tuple(x.most for x in self.layers)))
        widths = tuple(layer.widest(budget / len(self.layers)) for layer in self.layers)
        stride, seen = max(self.unit, budget / len(self.layers) / 4), {widths}
        while True:
            finest = stride < 2 * self.unit
            trials = self._combined(widths, stride, budget, finest)
            trials = [*trials, *self._exchanges(widths, budget)] if finest else trials
            fresh = (each for each in trials if each not in seen)
            if better := next((each for each in fresh if self._beats(each, widths)), None):
                seen.add(widths := better)
            elif finest:
                return widths
            else:
                stride /= 2

    def for_goal(self, goal: float, limit: float) -> Choice:
        """Return the cheapest widths found to meet a goal, or else the best within `limit`."""
        low, high, before = -self.unit, min(limit, 2 * self.unit * len(self.layers)), math.inf
        while (score := self.score(best := self.within(high))) > goal:
            ample = high > 8 * sum(layer.cost for layer in self.layers)
            if high == limit or (ample and score > before - _LEAST_PROGRESS):
                return best
            low, high, before = high, min(limit, 2 * high), score
        while (high := added_cost(self.layers, best) * (1 - 1e-9)) > max(low, 0):
            middle = max(0, (low + high) / 2) if high - low > self.unit else high
            if self.score(found := self.within(middle)) <= goal:
                best = found
            else:
                low = middle
        return best

    def _beats(self, new: Choice, old: Choice) -> bool:
        gain = self.score(old) - self.score(new)
        cheaper = added_cost(self.layers, new) < added_cost(self.layers, old)
        return gain > _LEAST_GAIN or (cheaper and gain > -_LEAST_GAIN / 100)

    def _moved(self, widths: Choice, place: int, change: int) -> Choice:
        layer = self.layers[place]
        width = min(layer.most, max(layer.least, widths[place] + change))
        return (*widths[:place], width, *widths[place + 1 :])

    def _combined(self, widths: Choice, stride: float, budget: float, finest: bool) -> list[Choice]:
        """Return the affordable combinations of single changes that promise most."""
        now, costs, losses = self.score(widths), np.zeros(1), np.zeros(1)
        choices = np.zeros((1, 0), np.int64)
        for place, layer in enumerate(self.layers):
            step = max(1, int(stride / layer.cost))
            changes = (0, *(sign * k * step for k in range(1, 2 + finest) for sign in (1, -1)))
            probes = [*dict.fromkeys(self._moved(widths, place, change) for change in changes)]
            own = np.array([probe[place] for probe in probes])
            effects = np.expm1(np.minimum([self.score(probe) - now for probe in probes], 50))
            costs = np.add.outer(costs, (own - layer.least) * layer.cost).ravel()
            losses = np.add.outer(losses, effects).ravel()
            kept = pareto_front(costs, losses) if len(costs) > _MOST_HELD else np.arange(len(costs))
            kept = kept[costs[kept] <= budget * (1 + ROUNDING)]
            choices = np.column_stack([choices[kept // len(own)], own[kept % len(own)]])
            costs, losses = costs[kept], losses[kept]
        best = losses.argsort(kind="stable")[: _LAST_TRIES if finest else 2]
        return [tuple(row) for row in choices[best].tolist()]

    def _exchanges(self, widths: Choice, budget: float) -> Iterator[Choice]:
        """Yield the affordable changes of one or two neurons in a layer, paid for by another."""
        layers, limit = self.layers, budget * (1 + ROUNDING)
        left, found = limit - added_cost(layers, widths), []
        for size in (1, 2):
            found += [self._moved(widths, i, s * size) for i in range(len(layers)) for s in (-1, 1)]
            for i, j in permutations(range(len(layers)), 2):
                owed = max(1, math.ceil((size * layers[i].cost - left) / layers[j].cost))
                bought = int((left + size * layers[j].cost) / layers[i].cost)
                found.append(self._moved(self._moved(widths, i, size), j, -owed))
                found.append(self._moved(self._moved(widths, j, -size), i, bought))
        return (each for each in found if added_cost(layers, each) <= limit)
