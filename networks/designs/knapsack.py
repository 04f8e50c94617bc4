"""The multiple-choice knapsack: one item from each class, for the least loss or cost in all."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from channels.numerics.checks import Floats, Indices
from channels.numerics.logarithms import ignore_float_errors, log_difference, log_sum
from networks.designs.pareto import ROUNDING, pareto_front

_MOST_PAIRS = 2 * 10**7  # Of a partial choice and an option, held at once.


class ItemClass(NamedTuple):
    """The items of which one is chosen. Their cost rises from 0 while their loss falls."""

    cost: Floats
    log_loss: Floats


@ignore_float_errors
def choose(classes: Sequence[ItemClass], budget: float, log_allowed: float) -> list[int]:
    """Return the cheapest choice whose loss is allowed, or else the best one within `budget`.

    For the first, give an infinite budget and a loss that some choice achieves. For the second,
    give a `log_allowed` of -inf.

    A price on loss makes one item of each class its best buy, and gives the others a surcharge.
    The surcharges of a choice that beats the best buys sum to less than a known slack, which leaves
    few items. The Pareto fronts of partial choices are then merged class by class, so the answer
    is exact.

    Examples
    --------
    >>> small = ItemClass(np.array([0.0, 2]), np.log([9, 6]))
    >>> large = ItemClass(np.array([0.0, 3]), np.log([9, 5]))
    >>> choose([small, large], 3, -math.inf)
    [0, 1]
    """
    # Count each loss above the least of its class, so that a large fixed loss hides no small one.
    least = np.array([items.log_loss[-1] for items in classes])
    classes = [ItemClass(cost, log_difference(loss, loss[-1])[0]) for cost, loss in classes]
    for_target = budget == math.inf
    allowed = float(log_difference(max(log_allowed, float(log_sum(least))), log_sum(least))[0])
    budget *= 1 + ROUNDING
    if (allowed == -math.inf) if for_target else sum(m.cost[-1] for m in classes) <= budget:
        return [len(items.cost) - 1 for items in classes]
    log_price, spent, log_lost = _best_buys(classes, budget, allowed)
    values = [cost + np.exp(loss + log_price) for cost, loss in classes]
    surcharges = [value - value.min() for value in values]
    if for_target:
        budget = spent * (1 + ROUNDING)
        slack = math.exp(allowed + log_price) - math.exp(log_lost + log_price)
    else:
        slack = budget - spent
    slack += 1e-9 * sum(value.min() for value in values)
    cost, loss, extra = np.zeros(1), np.full(1, -np.inf), np.zeros(1)
    trail: list[tuple[Indices, Indices]] = []
    for items, surcharge in zip(classes, surcharges, strict=True):
        options = np.flatnonzero(surcharge <= slack)
        if len(cost) * len(options) > _MOST_PAIRS:
            raise ValueError(
                f"the layers offer {len(cost) * len(options):,} nearly equal choices, and the "
                f"limit is {_MOST_PAIRS:,}; use `grow`, or round the costs"
            )
        rows, columns = np.nonzero(extra[:, None] + surcharge[options] <= slack)
        picks = options[columns]
        cost, loss = cost[rows] + items.cost[picks], np.logaddexp(loss[rows], items.log_loss[picks])
        kept = pareto_front(cost, loss)
        kept = kept[cost[kept] <= budget]
        cost, loss, extra = cost[kept], loss[kept], (extra[rows] + surcharge[picks])[kept]
        trail.append((rows[kept], picks[kept]))
    row = min(int(np.sum(loss > allowed)), len(loss) - 1) if for_target else len(loss) - 1
    chosen = []
    for rows, picks in reversed(trail):
        chosen.append(int(picks[row]))
        row = rows[row]
    return chosen[::-1]


def _best_buys(
    classes: Sequence[ItemClass], budget: float, allowed: float
) -> tuple[float, float, float]:
    """Bisect for the price of loss at which the best buys just keep to the limit.

    Returns the logarithm of that price, their cost, and the logarithm of their loss.
    """

    def buy(log_price: float) -> tuple[float, float]:
        picks = [(m, (m.cost + np.exp(m.log_loss + log_price)).argmin()) for m in classes]
        losses = np.array([m.log_loss[i] for m, i in picks])
        return sum(m.cost[i] for m, i in picks), float(log_sum(losses))

    losses = np.concatenate([items.log_loss[:-1] for items in classes] + [np.zeros(1)])
    low, high = -losses.max() - 800, -losses.min() + 800  # Nothing is bought; everything is.
    while high - low > 1e-9 + ROUNDING * abs(high):
        spent, lost = buy(middle := (low + high) / 2)
        enough = lost <= allowed if budget == math.inf else spent > budget
        low, high = (low, middle) if enough else (middle, high)
    log_price = high if budget == math.inf else low
    return log_price, *buy(log_price)
