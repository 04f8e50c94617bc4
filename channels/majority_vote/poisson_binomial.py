"""One plain vote of many unequal voters: a Poisson-binomial tail, in time linear in their number.

The tilted characteristic function is needed at about 30 angles. Its logarithm is a series
whose coefficients are a dozen sums over the voters; a small variance takes the product itself.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from channels.binary import BinaryChannel
from channels.majority_vote import tails
from channels.majority_vote.batch import chances
from channels.majority_vote.tails import BLOCK, NEGLIGIBLE, Tail, tail_weights, vote_from_tails
from channels.numerics.checks import Complexes, Floats
from channels.numerics.logarithms import LINEAR, SIGNED_BIAS, ignore_float_errors

_SERIES_VARIANCE = 75.0
_SURE, _SURE_TERMS = 0.01, 10  # ln(1 + x) to 10 terms, for |x| up to 0.02.
_LARGEST_TILT = 300.0
_DEGREES = np.arange(2.0, 62)
# The signs of the series, as their real and imaginary parts.
_SIGNS = (4 * (-1j) ** (_DEGREES % 4) / _DEGREES).view(np.float64).reshape(-1, 2)


@ignore_float_errors
def poisson_binomial_vote(
    voters: BinaryChannel, low: int, high: int, mirror: bool
) -> list[float] | None:
    """Return the `logs` of one vote in which `low` ones tie or win and `high` ones win.

    `mirror` says that the vote is symmetric. The result is None if some digit that matters lies
    beyond the range of a float.
    """
    bias = partial(_bias, voters)
    return vote_from_tails(lambda sent: _tail(*chances(voters, sent), low, high), mirror, bias)


def _tail(q: Floats, p: Floats, low: int, high: int) -> Tail | None:
    """Return the tail of the rarer output, from each voter's chances `q` of 0 and `p` of 1."""
    n, bit, expected = len(p), 1, float(np.add.reduce(p))
    if (low + high - 1) / 2 < expected:
        p, q, low, high, bit = q, p, n + 1 - high, n + 1 - low, 0
        expected = float(np.add.reduce(p))
    if low > n:
        return Tail(bit, -math.inf)
    pairs = [(p, q)] if n <= BLOCK else [(p[part], q[part]) for part in tails.blocks(n)]
    tilted = list(pairs)
    variance = spread = float(p.dot(q))

    def moments(tilt: float) -> tuple[float, float]:
        nonlocal variance
        if not tilt:
            return expected, spread
        mean = variance = 0.0
        for index, (ones, zeros) in enumerate(pairs):
            ones = ones * math.exp(tilt)
            total = ones + zeros
            ones /= total
            tilted[index] = ones, np.divide(zeros, total, out=total)
            mean, variance = mean + float(np.add.reduce(ones)), variance + float(ones.dot(total))
        return mean, variance

    tilt = tails.find_tilt(moments, low - 0.5, n, _LARGEST_TILT)
    if tilt > _LARGEST_TILT - 1:
        return None
    terms, period = tails.window(variance, 1, low, n)
    widest, step = math.acos(max(1 - NEGLIGIBLE / max(variance, 1), -1)), math.pi / period
    angles = np.arange(step, widest, 2 * step)
    turns = 1j * angles
    if variance < _SERIES_VARIANCE:
        values = _product(tilted, turns, low)
    else:
        lean, rest = _series(tilted, angles, variance)
        values = np.exp(turns * (lean / 2 + (n / 2 - low)) + rest)
    weights = tail_weights(turns, tilt, terms, high - low)
    total = complex(values.dot(weights)).real
    log = math.log(2 * total / period)
    if tilt:
        log += _log_scale(pairs, tilt, low, even=8 * spread > n)
    return Tail(bit, log, tilt, variance, period, angles / step, values * weights / total)


def _log_scale(pairs: list[tuple[Floats, Floats]], tilt: float, low: int, even: bool) -> float:
    """Return Σ ln(q + p e^tilt) - tilt × low, without cancellation.

    Each voter's share of the tilt is taken out first. That share is 1/2 among `even` voters, and
    otherwise the nearer of 0 and 1.
    """
    parts, taken = [], 0.0
    for p, q in pairs:
        if even:
            terms, taken = np.log1p(p * math.expm1(tilt)) - tilt / 2, taken + len(p) / 2
        else:
            likely = p > q
            terms = np.log1p(np.where(likely, q * math.expm1(-tilt), p * math.expm1(tilt)))
            taken += int(np.count_nonzero(likely))
        parts.append(np.add.reduce(terms))
    return math.fsum(parts) + tilt * (taken - low)


def _product(tilted: list[tuple[Floats, Floats]], turns: Complexes, low: int) -> Complexes:
    """Return the characteristic function φ as a product over the voters.

    The variance is small here, so among many voters most are nearly sure. They enter by a series.
    """
    moves, unsure = np.expm1(turns), tilted[0][0]
    if len(unsure) <= 1024:
        rest = -low * turns
    else:
        kept, sums, sure = [], np.zeros((2, _SURE_TERMS)), 0
        for ones, zeros in tilted:
            kept.append(ones[(ones >= _SURE) & (zeros >= _SURE)])
            sure += int(np.count_nonzero(zeros < _SURE))
            for side, chance in enumerate([ones[ones < _SURE], zeros[zeros < _SURE]]):
                power = chance
                for m in range(_SURE_TERMS):
                    sums[side, m], power = sums[side, m] + power.sum(), power * chance
        degree = np.arange(1, _SURE_TERMS + 1)
        series = np.vander(-moves, _SURE_TERMS + 1, increasing=True)[:, 1:] @ (sums / degree).T
        unsure = np.concatenate(kept)
        rest = (sure - low) * turns - series[:, 0] - series[:, 1].conj()
    factors = np.multiply.outer(unsure.astype(np.complex128), moves)
    factors += 1
    return np.asarray(np.multiply.reduce(factors) * np.exp(rest))


def _order(variance: float) -> int:
    """Return how many terms of the series are needed.

    Term m adds at most V (m / eV)^(m/2), where V is four times the variance.
    """
    spread, terms = 4 * variance, 4
    while spread * ((terms + 2) / math.e / spread) ** (terms / 2 + 1) > 1e-13:
        terms += 4
    return terms


def _series(
    tilted: list[tuple[Floats, Floats]], angles: Floats, variance: float
) -> tuple[float, Complexes]:
    """Return Σ y, and the rest of ln φ = Σ ln(cos(θ/2) + iy sin(θ/2)) beyond iθ Σ y / 2.

    Here y is a voter's mean. In powers of tan(θ/2) the coefficients are running totals of Σ (1 -
    y²) y^m, so sure voters add no rounding. One matrix product gives all these sums.
    """
    order, width = _order(variance), len(tilted[0][0])
    powers, lean = np.empty((4 + order // 4, width)), 0.0
    powers[0] = 1
    sums = np.zeros((order // 4, 4))
    for ones, zeros in tilted:
        block = powers[:, : len(ones)]
        mean = np.subtract(ones, zeros, block[1])
        square = np.multiply(mean, mean, block[2])
        np.multiply(square, mean, block[3])
        fourth, row = square * square, np.multiply(ones, zeros, block[4])
        for index in range(5, len(block)):
            row = np.multiply(row, fourth, block[index])
        lean, sums = lean + float(np.add.reduce(mean)), sums + block[4:].dot(block[:4].T)
    coefficients = np.add.accumulate(sums.reshape(-1, 2)).reshape(-1, 1) * _SIGNS[:order]
    tangents = np.exp(np.log(np.tan(angles / 2))[:, None] * _DEGREES[:order])
    return lean, tangents.dot(coefficients).view(np.complex128)[:, 0]


def _bias(voters: BinaryChannel, tail: Tail, rough: list[float]) -> Sequence[float] | None:
    """Return ln|bias| and its sign, from the change in the series when 1 replaces 0.

    The `rough` bias of a subtraction is returned if it is the better one, and None if neither
    serves.
    """
    if tails.opposed(np.asarray(voters.bias), tail.variance):
        return rough
    if tail.variance < _SERIES_VARIANCE:
        return None
    (q0, p0), (q1, p1) = (chances(voters, sent)[:: 1 if tail.bit else -1] for sent in (0, 1))
    sizes, signs = voters.logs[:, SIGNED_BIAS].T
    if sizes.max() == -math.inf:
        return -math.inf, 0.0
    boost = max(LINEAR - sizes.max(), 0)
    direction, odds = 1 if tail.bit else -1, math.exp(tail.tilt)
    order = _order(tail.variance) + 2
    sums, growth = np.zeros(order), 0.0
    for part in tails.blocks(len(p0)):
        change = direction * signs[part] * np.exp(sizes[part] + boost)
        total0, total1 = q0[part] + p0[part] * odds, q1[part] + p1[part] * odds
        growth += np.log1p(change * math.expm1(tail.tilt) / total0).sum()
        mean0, mean1 = 1 - 2 * q0[part] / total0, 1 - 2 * q1[part] / total1
        power = difference = 2 * change * odds / (total0 * total1)
        for m in range(order):  # `difference` is mean1^(m+1) - mean0^(m+1).
            sums[m] += difference.sum()
            power = power * mean0
            difference = difference * mean1 + power
    tangents = np.tan(tail.nodes * (math.pi / tail.period / 2))
    powers = np.vander(-1j * tangents, order + 1, increasing=True)[:, 1:]
    change = (tail.shares @ np.expm1(growth - powers @ (sums / np.arange(1, order + 1)))).real
    return tail.log + float(np.log(abs(change))) - boost, direction * float(np.sign(change))
