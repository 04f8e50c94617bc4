"""Choosing an order of pairwise products, with an effort in proportion to what is at stake."""

from collections.abc import Sequence
from random import Random

from networks.engines.budget import Budget
from networks.engines.contraction.annealing import MOVE_COST, Tree
from networks.engines.contraction.orders import in_turn, least_fill
from networks.engines.contraction.schedule import Prices, Schedule, Scopes

_SCHEDULING = 4e3  # Operations to cost one step.
_MOST_ANNEALED = 5000  # Tensors. Beyond this the scopes, as bits, take quadratic space.


def search(
    scopes: Scopes, sizes: Sequence[int], prices: Prices, budget: Budget
) -> tuple[Schedule, float]:
    """Return the cheapest schedule found, and the operations that finding it took."""
    count = len(scopes)

    def excess(schedule: Schedule) -> float:
        """The operations that a better order could save."""
        cost = sum(schedule.costs(prices)) - prices.step * (count - 1)
        return cost * max(1.0, schedule.memory / budget.memory) ** 2

    best = Schedule(scopes, sizes, in_turn(count))
    spent = _SCHEDULING * count
    if excess(best) > 1e5 * count:
        pairs, cost = least_fill(scopes, sizes, min(best.largest, 1e3 * budget.memory))
        spent += cost
        if pairs:
            best = min(best, Schedule(scopes, sizes, pairs), key=excess)
    if 2e4 * count < excess(best) < 1e3 * budget.operations and count <= _MOST_ANNEALED:
        effort = min(excess(best) / 10, budget.operations / 50)
        tree = Tree(best, prices)
        tree.anneal(int(effort / MOVE_COST), 0.1, Random(0))
        best = min(best, Schedule(scopes, sizes, tree.pairs()), key=excess)
        spent += effort
    return best, spent
