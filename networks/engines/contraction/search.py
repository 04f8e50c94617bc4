"""Choosing an order of pairwise products, with an effort in proportion to what is at stake."""

import math
from functools import cached_property
from random import Random

from networks.engines.budget import Budget
from networks.engines.contraction.annealing import ProductTree
from networks.engines.contraction.orders import in_turn, least_fill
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
        """The operations that are still worth spending. Far past the budget there are few."""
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
