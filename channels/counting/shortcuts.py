"""One small vote in plain Python, where NumPy's overhead would be most of the time."""

import math

from scipy.special import betainc, betaincc, poch

from channels.logarithms import LN2

_SMALLEST = 1e-250


def plain_majority(logs: list[float], count: float) -> list[float] | None:
    """The `logs` of a majority of `count` equal symmetric voters; None at a bias of 0 or ±1.

    For 2m - 1 or 2m voters of bias b, the vote's bias is the incomplete beta I(b²; 1/2, m).
    """
    right, wrong, _, _, size, sign = logs
    if not sign or -math.inf in (right, wrong):
        return None
    m, square = (count + 1) // 2, math.exp(2 * size)
    log_rest = math.log1p(-square) if square < 0.5 else 2 * LN2 + right + wrong  # ln(1 - b²)
    if m * square < 0.1:
        tiny = size < -200  # The vote's bias is linear in one this small.
        size = math.log(betainc(0.5, m, math.exp(-400) if tiny else square)) + tiny * (size + 200)
        small, large = (math.log1p(side * math.exp(size)) - LN2 for side in (-1, 1))
    else:
        if m * log_rest > -400:
            tail = betaincc(0.5, m, square) if square < 0.5 else betainc(m, 0.5, math.exp(log_rest))
            small = math.log(tail / 2)
        else:  # An asymptotic series, whose terms shrink 400-fold at first.
            ratio, term, total = math.exp(log_rest) / square, 1.0, 1.0
            for j in range(10):
                term *= -ratio * (j + 0.5) / (m + 1 + j)
                total += term
            scale = poch(m, 0.5) / (2 * m * math.sqrt(math.pi))
            small = m * log_rest - size + math.log(total * scale)
        large, size = math.log1p(-math.exp(small)), math.log1p(-2 * math.exp(small))
    right, wrong = (large, small) if sign > 0 else (small, large)
    return [right, wrong, wrong, right, size, sign]


def small_tail(
    zeros: list[float], ones: list[float], failure: list[float], low: float, high: float
) -> tuple[int, float] | None:
    """The rarer output of a vote with unit weights, and ln of its chance; None if it underflows.

    The lists hold each voter's chances. A sum of ±1 from `low` up ties, and from `high` up wins.
    """
    mass, n = [1.0], len(ones)
    if any(failure):
        for zero, one, silent in zip(zeros, ones, failure, strict=True):
            zero, one = zero * (1 - silent), one * (1 - silent)
            shifted = zip([*mass, 0, 0], [0, *mass, 0], [0, 0, *mass], strict=True)
            mass = [a * zero + b * silent + c * one for a, b, c in shifted]
        first, second = max(int(low + n), 0), max(int(high + n), 0)
    else:
        for zero, one in zip(zeros, ones, strict=True):
            below = 0.0
            for j, here in enumerate(mass):
                mass[j], below = here * zero + below * one, here
            mass.append(below * one)
        first, second = max(int(low + n + 1) // 2, 0), max(int(high + n + 1) // 2, 0)
    tie = sum(mass[first:second]) / 2
    zero, one = sum(mass[:first]) + tie, sum(mass[second:]) + tie
    return None if min(zero, one) < _SMALLEST else (int(one < zero), math.log(min(zero, one)))


def logs_from_tails(bit0: int, log0: float, bit1: int, log1: float) -> list[float]:
    """A channel's `logs`, from the rarer output and ln of its chance, given 0 and given 1.

    The bias is NaN where a subtraction would cost it its digits.
    """
    rest0, rest1 = math.log1p(-math.exp(log0)), math.log1p(-math.exp(log1))
    if bit0 == bit1:
        gap = abs(log1 - log0) if log1 != log0 else math.inf if log0 == -math.inf else 0.0
        sign = 0.0 if log0 == log1 else 1.0 if (log1 > log0) == bit0 else -1.0
        close = gap < 0.01 * min(1 - log0, 20)
        size = math.nan if close else max(log0, log1) + math.log(-math.expm1(-gap))
    else:
        lost = math.exp(log0) + math.exp(log1)
        sign = 1.0 if (lost < 1) == bit0 else -1.0
        size = math.log1p(-lost) if lost < 0.99 else math.log(lost - 1) if lost > 1.01 else math.nan
    l00, l01 = (rest0, log0) if bit0 else (log0, rest0)
    l10, l11 = (rest1, log1) if bit1 else (log1, rest1)
    return [l00, l01, l10, l11, size, sign]
