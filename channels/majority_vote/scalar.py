"""One everyday vote, with as few calls of NumPy as can be, since they take most of the time."""

import math

import numpy as np
from scipy.special import betainc, betaincc, poch

from channels.binary import BinaryChannel
from channels.majority_vote.batch import chances
from channels.majority_vote.tails import Tail, vote_from_tails
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LINEAR, LN2

MOST_VOTERS = 210  # Past this many, `poisson_binomial` is quicker.
_SMALLEST = 1e-250
_FEW, _GROUP = 18, 6  # More than a few voters are taken in groups.
_ANSWERS = (np.arange(2**_GROUP) >> np.arange(_GROUP)[:, None] & 1).astype(np.float64)
_PATTERNS = np.concatenate([1 - _ANSWERS, _ANSWERS])
_COUNTS = (_ANSWERS.sum(0)[:, None] == np.arange(_GROUP + 1)).astype(np.float64)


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


def plain_vote(crossovers: Floats) -> list[float] | None:
    """Return the `logs` of a plain majority of symmetric voters, from unchecked crossovers.

    The result is None if they are no probabilities, or if its error or its bias is too small.
    """
    n, right = len(crossovers), 1.0 - crossovers
    if not (crossovers[crossovers.argmin()] >= 0 <= right[right.argmin()]):  # Quicker than `min`.
        return None
    mass = _ones(right, crossovers)
    error = sum(mass[n // 2 + 1 :], 0.0 if n % 2 else mass[n // 2] / 2)
    if not _SMALLEST < error < 0.49:
        return None
    large, small = math.log1p(-error), math.log(error)
    return [large, small, small, large, math.log1p(-2 * error), 1.0]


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
    n = len(p)
    if any(failure):
        each = zip(q.tolist(), failure, p.tolist(), strict=True)
        steps = [(zero * (1 - silent), silent, one * (1 - silent)) for zero, silent, one in each]
        mass, first, second = _walk([1.0], steps), max(low + n, 0), max(high + n, 0)
    else:
        mass = _ones(q, p)
        first, second = max((low + n + 1) // 2, 0), max((high + n + 1) // 2, 0)
    tie = sum(mass[first:second]) / 2
    zero, one = sum(mass[:first]) + tie, sum(mass[second:]) + tie
    return None if min(zero, one) < _SMALLEST else Tail(one < zero, math.log(min(zero, one)))


def _ones(q: Floats, p: Floats) -> list[float]:
    """Return the distribution of the number of ones. Every term is positive, so none cancels."""
    n = len(p)
    if n <= _FEW:  # Two voters at a time.
        zeros, ones = q.tolist(), p.tolist()
        pairs = zip(zeros[::2], ones[::2], zeros[1::2], ones[1::2], strict=False)
        steps = [(a * c, a * d + b * c, b * d) for a, b, c, d in pairs]
        return _walk([zeros[-1], ones[-1]] if n % 2 else [1.0], steps)
    chances = np.zeros((2, n + -n % _GROUP))  # Groups are filled up with voters who say 0.
    chances[0, :n], chances[0, n:], chances[1, :n] = q, 1.0, p
    logs = np.log(chances + 1e-300).reshape(2 * _GROUP, -1)
    groups = np.exp(logs.T.dot(_PATTERNS)).dot(_COUNTS)  # From a list of all their answers.
    total = groups[0]
    for group in groups[1:, ::-1]:
        total = np.correlate(total, group, "full")
    mass: list[float] = total[: n + 1].tolist()
    return mass


def _walk(mass: list[float], steps: list[tuple[float, float, float]]) -> list[float]:
    """Add steps of 0, 1 or 2 to a distribution, in place, given the chances of each."""
    for down, level, up in steps:
        mass += (0.0, 0.0)
        below = lower = 0.0
        for j, here in enumerate(mass):
            mass[j] = here * down + below * level + lower * up
            lower, below = below, here
    return mass
