"""Pareto fronts: the options that no other option beats on every count."""

from bisect import bisect_right

import numpy as np

from channels.numerics.checks import Floats, Indices

ROUNDING = 1e-13  # A relative difference this small is no difference.


def pareto_front(cost: Floats, log_loss: Floats) -> Indices:
    """Return the options that lose less than all cheaper ones, by cost. The first wins a tie.

    Examples
    --------
    >>> pareto_front(np.array([3.0, 1, 2, 3]), np.array([-4.0, -2, -1, -5]))
    array([1, 3])
    """
    order = np.argsort(cost, kind="stable")
    loss = log_loss[order]
    best = np.minimum.accumulate(loss)[:-1]
    better = np.ones(len(order), np.bool_)
    better[1:] = loss[1:] < best * (1 - ROUNDING * np.sign(best))
    kept = order[better]
    return kept[np.diff(cost[kept], append=np.inf) > ROUNDING * cost[kept]]


def pareto_front_of_three(cost: Floats, first: Floats, second: Floats) -> Indices:
    """Return the options that no other matches in cost and in both losses, cheapest first.

    Examples
    --------
    >>> pareto_front_of_three(np.arange(3.0), np.array([1.0, 2, 2]), np.array([5.0, 5, 4]))
    array([0, 2])
    """
    order = np.lexsort((second, first, cost))
    xs: list[float] = []  # A staircase: xs rise and ys fall.
    ys: list[float] = []
    kept = []
    for index, x, y in zip(
        *(a.tolist() for a in (order, first[order], second[order])), strict=True
    ):
        start = end = bisect_right(xs, x)
        if start and ys[start - 1] <= y:
            continue
        while end < len(ys) and ys[end] >= y:
            end += 1
        xs[start:end], ys[start:end] = [x], [y]
        kept.append(index)
    return np.array(kept, np.intp)


def spread(cost: Floats, merit: Floats, step: float) -> Indices:
    """Return the option of highest merit in each band of cost, whose logarithm is `step` wide."""
    band = np.floor(np.log(cost) / step)
    order = np.lexsort((-merit, band))
    return order[np.diff(band[order], prepend=-np.inf) > 0]
