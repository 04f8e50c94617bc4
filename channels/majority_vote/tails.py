"""What the methods share that find a vote from its two tails, one for each bit sent.

Most of them read a tail from a characteristic function φ. The distribution is first tilted by
e^(sx), so that its mean sits at the threshold. Rounding errors are then small beside the tail
itself, however far out it lies.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from channels.numerics.checks import Array, Complexes, Floats

NEGLIGIBLE = 38.0  # Angles at which the characteristic function is below e^-38 are left out.
BLOCK = 2**14


class Tail(NamedTuple):
    """The rarer output of a vote and ln of its chance, with what is needed to perturb it."""

    bit: int
    log: float
    tilt: float = 0.0
    variance: float = 0.0  # Of the tilted sum.
    period: int = 0
    nodes: Array = np.empty(0)  # The angles, in units of π / period.
    shares: Complexes = np.empty(0)  # Of the tail, at each angle. Their real parts sum to 1.


def vote_from_tails(
    find: Callable[[int], Tail | None],
    mirror: bool,
    small_bias: Callable[[Tail, list[float]], Sequence[float] | None] = lambda *_: None,
    near: float = 0.01,
) -> list[float] | None:
    """Return the `logs` of a vote, from the tail that `find` gives for each bit sent.

    If the vote is its own `mirror` image, one tail serves for both bits. Where the two are within
    about `near` of each other, relatively, subtracting them would cost the bias its digits. Then
    `small_bias` is given the first tail and that rough bias, and returns ln|bias| and its sign.
    The result is None if either function gives up.
    """
    if (first := find(0)) is None or (second := first if mirror else find(1)) is None:
        return None
    bit0, log0, bit1, log1 = first.bit, first.log, second.bit ^ mirror, second.log
    rest0, rest1 = math.log1p(-math.exp(log0)), math.log1p(-math.exp(log1))
    if bit0 == bit1:  # The bias is ±(exp(log1) - exp(log0)).
        scale, gap = max(log0, log1), log1 - log0 if log1 != log0 else 0.0
        difference = math.copysign(math.expm1(-abs(gap)), gap)
        close = scale > -math.inf and abs(gap) < near * min(1 - scale, 20)
        size = scale + math.log(abs(difference)) if difference else -math.inf
    else:  # It is ±(1 - exp(log0) - exp(log1)).
        lost = math.exp(log0) + math.exp(log1)
        difference, close = 1 - lost, abs(1 - lost) < near
        size = math.log1p(-lost) if lost < 1 else math.log(lost - 1) if lost > 1 else -math.inf
    sign = 0.0 if not difference else 1.0 if (difference > 0) == bit0 else -1.0
    l00, l01 = (rest0, log0) if bit0 else (log0, rest0)
    l10, l11 = (rest1, log1) if bit1 else (log1, rest1)
    bias = small_bias(first, [size, sign]) if close else [size, sign]
    return None if bias is None else [l00, l01, l10, l11, *bias]


def blocks(count: int, size: int = BLOCK) -> list[slice]:
    """Return slices that cut `count` items into blocks small enough to stay in the cache."""
    return [slice(start, start + size) for start in range(0, count, size)]


def find_tilt(
    moments: Callable[[float], tuple[float, float]], target: float, span: float, limit: float
) -> float:
    """Return a tilt up to `limit` that brings the mean of a sum from 0 to `span` near `target`.

    `moments` gives the mean and variance at a tilt, and is last called with the one returned. The
    steps are Newton's on the log-odds of the mean, which is linear for equal voters.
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
    """Return how many sums from `first` up matter, and an even period that aliases none."""
    reach = math.ceil(9.5 * math.sqrt(variance) + 14 * jump)
    terms = int(min(reach, span - first + 1))
    return terms, 2 * int(min(reach, span // 2 + 1))


def tail_weights(turns: Complexes, tilt: float, terms: int, tied: float) -> Complexes:
    """Return the weights w for which 2 Re(w · φ) / period is the tilted tail.

    `turns` are i times the angles (2j + 1)π / period below π, and φ is centred on the first sum of
    the tail. The first `tied` sums count half.
    """
    step = -tilt - turns
    both = np.expm1(terms * step)
    if tied:
        both -= np.expm1(min(tied, terms) * step) / 2
    return np.asarray(both / np.expm1(step))


def opposed(pulls: Floats, variance: float) -> bool:
    """Say whether voters pull the sum both ways by more than its spread, when 1 replaces 0.

    Adding up their effects would then cancel more digits than subtracting the two tails does.
    """
    return bool(np.abs(pulls).sum() - abs(pulls.sum()) > 2 + 2 * math.sqrt(variance))
