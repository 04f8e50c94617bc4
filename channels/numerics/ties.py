"""What counts as a tied vote. Every engine asks here, so that they all agree."""

from fractions import Fraction
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from channels.numerics.checks import Floats, Real

_Real = TypeVar("_Real", float, Floats)
_SHARE = 1e-12
_FINEST = 10**7  # The largest whole-number weight worth looking for.
_MOST_UNITS = 0.25 / _SHARE  # Past this total, a tie would be wider than a quarter of a vote.
_EXACT_UNITS = 4e15  # Floats count no further one by one.


def tolerance(total_weight: _Real) -> _Real:
    """Return the largest margin that is a tie, given the sum of |weight| over all inputs.

    It is 1e-12 of that sum, so that 0.1 + 0.2 ties with 0.3.
    """
    return _SHARE * total_weight


def vote_size(weights: ArrayLike, copies: ArrayLike) -> float:
    """Return the `total_weight` by which to judge a vote that has `copies` of each weight.

    Among weights that are whole multiples of one unit, a tie is at most a quarter of that unit
    wide. So a whole vote is never a tie, even among more than 1e12 voters.

    Examples
    --------
    >>> tolerance(vote_size([2, -4], [10**12, 1]))
    0.5
    """
    sizes = np.abs(np.asarray(weights, np.float64))
    total = float(sizes @ np.asarray(copies, np.float64))
    if not total or total <= _MOST_UNITS * sizes.max() / _FINEST:  # No unit is that fine.
        return total
    factor = whole_multiple(sizes[sizes > 0])
    return min(total, _MOST_UNITS / factor) if factor and factor * total <= _EXACT_UNITS else total


def chance_of_one(margin: ArrayLike, total_weight: ArrayLike) -> Floats:
    """Return the chance that a vote gives 1: 0, 1, or 1/2 for a tie, elementwise.

    `margin` is the weighted sum of the ±1 votes, less the threshold.

    Examples
    --------
    >>> chance_of_one([-1, 0.1 + 0.2 - 0.3, 1], 0.6)
    array([0. , 0.5, 1. ])
    """
    margin, slack = np.asarray(margin), tolerance(np.asarray(total_weight))
    return 0.5 * (margin > slack) + 0.5 * (margin >= -slack)


def whole_cuts(threshold: Real, total_weight: Real) -> tuple[Floats, Floats]:
    """Return the least sum that ties or wins, and the least that wins, for whole weights."""
    slack = tolerance(np.minimum(total_weight, _MOST_UNITS))  # As in `vote_size`, with a unit of 1.
    threshold = np.minimum(np.maximum(threshold, -1.0 - total_weight), total_weight + 1.0)
    return np.ceil(threshold - slack), np.floor(threshold + slack) + 1


def whole_multiple(weights: Floats) -> float | None:
    """Return a modest factor that makes these positive weights whole, or None if none does."""
    smallest, factor = weights.min(), 1
    ratios = weights / smallest
    while factor * ratios.max() <= _FINEST:
        scaled = ratios * factor
        off = np.abs(scaled - np.rint(scaled)) > 2e-15 * scaled
        if not off.any():
            return float(factor / smallest)
        more = Fraction(scaled[off.argmax()]).limit_denominator(_FINEST // factor).denominator
        if more == 1:
            break
        factor *= more
    return None
