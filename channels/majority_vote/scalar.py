"""One everyday vote in plain Python, where the overhead of NumPy would take most of the time."""

import math

from scipy.special import betainc, betaincc, poch

from channels.binary import BinaryChannel
from channels.majority_vote.batch import chances
from channels.majority_vote.tails import Tail, vote_from_tails
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LINEAR, LN2

_SMALLEST = 1e-250


def equal_logs(logs: list[float], count: int, low: int, high: int) -> list[float] | None:
    """Return the `logs` of equal voters' vote, where `low` ones tie or win and `high` win.

    The result is None unless this is a plain majority of symmetric voters, or a vote of at most
    1,000 that stays within the range of a float.
    """
    l00, l01, l10, l11, size, sign = logs
    if not sign or -math.inf in logs or low < 1 or high > count:
        return None
    if l01 == l10 and low + high == count + 1 and high - low < 2:
        return _plain_majority(l00 + l01, size, sign, (count + 1) // 2)
    if count > 1000:
        return None

    def binomial_tail(sent: int) -> Tail | None:
        zero, one = map(math.exp, (l10, l11) if sent else (l00, l01))
        bit = count * one <= (low + high - 1) / 2
        needed = {low, high} if bit else {count + 1 - low, count + 1 - high}
        tail = sum(betainc(k, count + 1.0 - k, one if bit else zero) for k in needed) / len(needed)
        return Tail(bit, math.log(tail)) if tail >= 1e-170 else None

    return vote_from_tails(binomial_tail, mirror=False)


def _plain_majority(log_variance: float, size: float, sign: float, m: int) -> list[float]:
    """Return the `logs` of a majority of 2m - 1 or 2m symmetric voters.

    For voters of bias b, the bias of the vote is the incomplete beta function I(b²; 1/2, m).
    """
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


def small_vote(
    voters: BinaryChannel, failure: Floats | None, low: int, high: int, mirror: bool
) -> list[float] | None:
    """Return the `logs` of a vote of a few voters of weight 1, or None if floats cannot hold it.

    The sum of their ±1 answers ties from `low` up, and wins from `high` up.
    """
    silent = [] if failure is None else failure.tolist()
    return vote_from_tails(lambda sent: _tail(*chances(voters, sent), silent, low, high), mirror)


def _tail(q: Floats, p: Floats, failure: list[float], low: int, high: int) -> Tail | None:
    """Build the distribution of the sum voter by voter, from their chances of 0 and of 1."""
    zeros, ones, mass, n = q.tolist(), p.tolist(), [1.0], len(p)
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
    return None if min(zero, one) < _SMALLEST else Tail(one < zero, math.log(min(zero, one)))
