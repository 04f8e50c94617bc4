"""One small vote in plain Python, where NumPy's overhead would be most of the time."""

import math
from typing import Any

from scipy.special import betainc, betaincc, poch

from channels.numerics.logarithms import LINEAR, LN2

_SMALLEST = 1e-250


def equal_logs(logs: list[float], count: int, low: int, high: int) -> list[float] | None:
    """The `logs` of a vote of equal voters in which `low` ones tie or win and `high` ones win.

    None unless it is a plain majority of symmetric voters, or modest and within float range.
    """
    l00, l01, l10, l11, size, sign = logs
    if not sign or -math.inf in logs or low < 1 or high > count:
        return None
    if l01 == l10 and low + high == count + 1 and high - low < 2:
        return _plain_majority(l00 + l01, size, sign, (count + 1) // 2)
    if count > 1000:
        return None
    tails: list[Any] = []
    for zero, one in (math.exp(l00), math.exp(l01)), (math.exp(l10), math.exp(l11)):
        bit = count * one <= (low + high - 1) / 2
        needed = {low, high} if bit else {count + 1 - low, count + 1 - high}
        tail = sum(betainc(k, count + 1.0 - k, one if bit else zero) for k in needed) / len(needed)
        if tail < 1e-170:
            return None
        tails += [bit, math.log(tail)]
    result = logs_from_tails(*tails)
    return None if math.isnan(result[4]) else result


def _plain_majority(log_variance: float, size: float, sign: float, m: int) -> list[float]:
    """For 2m - 1 or 2m voters of bias b, the vote's bias is the incomplete beta I(b²; 1/2, m)."""
    square = math.exp(2 * size)
    log_rest = math.log1p(-square) if square < 0.5 else 2 * LN2 + log_variance  # ln(1 - b²)
    if m * square < 0.1:
        boost = max(LINEAR - size, 0)
        size = math.log(betainc(0.5, m, math.exp(2 * max(size, LINEAR)))) - boost
        small, large = math.log1p(-math.exp(size)) - LN2, math.log1p(math.exp(size)) - LN2
    else:
        if m * log_rest > -400:
            tail = betaincc(0.5, m, square) if square < 0.5 else betainc(m, 0.5, math.exp(log_rest))
            small = math.log(tail / 2)
        else:  # An asymptotic series, whose terms shrink 400-fold at first.
            ratio, term, total = math.exp(log_rest) / square, 1.0, 1.0
            for j in range(9):
                term *= -ratio * (j + 0.5) / (m + 1 + j)
                total += term
            small = m * log_rest - size + math.log(total * poch(m, 0.5) / (2 * m * math.pi**0.5))
        large, size = math.log1p(-math.exp(small)), math.log1p(-2 * math.exp(small))
    right, wrong = (large, small) if sign > 0 else (small, large)
    return [right, wrong, wrong, right, size, sign]


def small_tail(
    zeros: list[float], ones: list[float], failure: list[float], low: int, high: int
) -> tuple[int, float] | None:
    """The rarer output of a vote with unit weights, and ln of its chance; None if it underflows.

    The lists hold each voter's chances. A sum of ±1 from `low` up ties, and from `high` up wins.
    """
    mass, n = [1.0], len(ones)
    if any(failure):
        each = zip(zeros, failure, ones, strict=True)
        steps = [(zero * (1 - silent), silent, one * (1 - silent)) for zero, silent, one in each]
        first, second = max(low + n, 0), max(high + n, 0)
    else:  # Two voters at a time.
        pairs = zip(zeros[::2], ones[::2], zeros[1::2], ones[1::2], strict=False)
        steps = [(a * c, a * d + b * c, b * d) for a, b, c, d in pairs]
        mass = [zeros[-1], ones[-1]] if n % 2 else mass
        first, second = max((low + n + 1) // 2, 0), max((high + n + 1) // 2, 0)
    for down, level, up in steps:
        mass += (0.0, 0.0)
        below = lower = 0.0
        for j, here in enumerate(mass):
            mass[j] = here * down + below * level + lower * up
            lower, below = below, here
    tie = sum(mass[first:second]) / 2
    zero, one = sum(mass[:first]) + tie, sum(mass[second:]) + tie
    return None if min(zero, one) < _SMALLEST else (int(one < zero), math.log(min(zero, one)))


def logs_from_tails(
    bit0: int, log0: float, bit1: int, log1: float, near: float = 0.01
) -> list[float]:
    """A channel's `logs`, from the rarer output and ln of its chance, given 0 and given 1.

    The bias is NaN where a subtraction would cost it its digits: where the rows are within
    about `near` of each other, relatively.
    """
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
    return [l00, l01, l10, l11, math.nan if close else size, sign]
