"""A tail read from a characteristic function, as both contour methods need it.

The distribution is first tilted by e^(sx), so that its mean sits at the threshold. Rounding
errors are then small beside the tail itself, however far out it lies.
"""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from channels.numerics.checks import Complexes, Floats

NEGLIGIBLE = 38.0  # Angles at which the characteristic function is below e^-38 are left out.
BLOCK = 2**14


def blocks(count: int, size: int = BLOCK) -> list[slice]:
    """Slices that take so many voters in blocks that stay in the cache."""
    return [slice(start, start + size) for start in range(0, count, size)]


def find_tilt(
    moments: Callable[[float], tuple[float, float]], target: float, span: float, limit: float
) -> float:
    """A tilt from 0 to `limit` that brings the mean of a sum from 0 to `span` near `target`.

    `moments` gives the mean and variance at a tilt, and is last called with the one returned.
    The steps are Newton's on the log-odds of the mean, which is linear for equal voters.
    """
    tilt, low, high = 0.0, 0.0, limit
    for attempt in range(200):
        mean, variance = moments(tilt)
        if abs(mean - target) < 0.25 + 0.5 * math.sqrt(variance) or (mean > target and not tilt):
            break
        low, high = (tilt, high) if mean < target else (low, tilt)
        step = math.inf
        if 0 < mean < span and variance > 0 and (attempt < 6 or attempt % 2):
            gap = math.log(target / (span - target)) - math.log(mean) + math.log(span - mean)
            step = gap * mean * (span - mean) / span / variance
        following = tilt + step if low < tilt + step < high else (low + high) / 2
        if following == tilt or low > limit - 0.5 or attempt == 199:
            break
        tilt = following
    return tilt


def window(variance: float, jump: float, first: float, span: float) -> tuple[int, int]:
    """How many sums from `first` up matter, and an even period over which none is aliased."""
    reach = math.ceil(9.5 * math.sqrt(variance) + 14 * jump)
    terms = int(min(reach, span - first + 1))
    return terms, 2 * int(min(reach, span // 2 + 1))


def tail_weights(turns: Complexes, tilt: float, terms: int, tied: float) -> Complexes:
    """Weights w such that 2 Re(w · φ) / period is the tilted tail.

    `turns` are i times the angles (2j + 1)π / period below π, and φ is centred on the first sum
    of the tail. The first `tied` sums count half.
    """
    step = -tilt - turns
    both = np.expm1(terms * step)
    if tied:
        both -= np.expm1(min(tied, terms) * step) / 2
    return cast(Complexes, both / np.expm1(step))


def opposed(pulls: Floats, variance: float) -> bool:
    """Whether voters pull the sum both ways by more than its spread, when 1 replaces 0.

    Adding up their effects would then cancel more digits than subtracting the two tails does.
    """
    return bool(np.abs(pulls).sum() - abs(pulls.sum()) > 2 + 2 * math.sqrt(variance))
