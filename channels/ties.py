"""What counts as a tied vote. Every engine asks here, so that they all agree."""

import numpy as np
from numpy.typing import ArrayLike

from channels.checks import Real


def tolerance(total_weight: Real) -> Real:
    """The largest margin that is a tie, given the sum of |weight| over all inputs.

    It is 1e-12 of that sum, so that 0.1 + 0.2 ties with 0.3.
    """
    return 1e-12 * total_weight


def chance_of_one(margin: ArrayLike, total_weight: ArrayLike) -> Real:
    """The chance that a vote gives 1: 0, 1, or 1/2 for a tie, elementwise.

    `margin` is the weighted sum of the ±1 votes, less the threshold.

    Examples
    --------
    >>> chance_of_one([-1, 0.1 + 0.2 - 0.3, 1], 0.6)
    array([0. , 0.5, 1. ])
    """
    margin, slack = np.asarray(margin), tolerance(np.asarray(total_weight))
    return 0.5 * (margin > slack) + 0.5 * (margin >= -slack)


def whole_cuts(threshold: Real, total_weight: Real) -> tuple[Real, Real]:
    """The least whole-number sums that tie or win, and that win, for whole-number weights.

    A whole vote is never a tie, even among more than 1e12 voters.
    """
    slack = np.minimum(tolerance(total_weight), 0.25)
    threshold = np.minimum(np.maximum(threshold, -1.0 - total_weight), total_weight + 1.0)
    return np.ceil(threshold - slack), np.floor(threshold + slack) + 1
