"""Votes of hard decisions in mpmath, by summing the distribution of the vote."""

from collections import Counter, defaultdict
from fractions import Fraction
from typing import Any

import numpy as np
from mpmath import mp, mpf

from channels.limits import TooCostlyError
from channels.numerics.checks import finite, whole
from channels.numerics.ties import tolerance
from channels.precise.binary import Matrix, Number, as_probability, enough_digits, matrices

_MOST_STEPS = 3_000_000


def majority(
    channels: Any,
    *,
    count: int | None = None,
    copies: Any = None,
    threshold: float = 0,
    weights: Any = None,
    failure: Any = 0,
    correlation: Number = 0,
    digits: int = 50,
) -> Matrix:
    """Return one vote by summing its distribution term by term, like `channels.majority`.

    Parameters
    ----------
    channels
        A sequence of channels or crossovers, or one of them with `count`.
    count
        The number of copies of one channel.
    copies
        The number of copies of each entry of a sequence.
    threshold, weights, failure, correlation
        As in `channels.majority`, for one vote.
    digits
        The number of significant digits wanted.

    Returns
    -------
    Matrix
        The channel from the bit to the result of the vote.

    Raises
    ------
    ValueError
        If an argument is out of range, or `correlation` lacks one channel and a count.
    TooCostlyError
        If the sum has more than a few million terms.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 1.

    Examples
    --------
    >>> mp.nstr(majority("0.49", count=15001).crossover, 25)
    '0.007145643398606359747187024'
    """
    voters = matrices(channels, count, digits)
    size = len(voters)
    given = count if count is not None else 1 if copies is None else copies
    counts = [int(c) for c in np.broadcast_to(whole(given, "count", low=0), size)]
    scales = np.broadcast_to(finite(1 if weights is None else weights, "weights"), size).tolist()
    cut, slack = Fraction(float(finite(threshold, "threshold"))), _slack(scales, counts)
    with enough_digits(voters, digits, len(str(sum(counts)))):
        silent = [
            as_probability(f, "failure") for f in np.broadcast_to(np.array(failure), size).tolist()
        ]
        rho = as_probability(correlation, "correlation")
        if rho and count is None:
            raise ValueError(f"correlation needs one channel and a count, got {rho}")
        rows: list[list[mpf]] = []
        for sent in (0, 2):
            if sent and not cut and all(voter.p01 == voter.p10 for voter in voters):
                rows.append(rows[0][::-1])
                break
            groups: Counter[Any] = Counter()
            for voter, number, scale, quiet in zip(voters, counts, scales, silent, strict=True):
                groups[Fraction(scale), quiet, voter[sent : sent + 2]] += number
            rising = [(number, *kind) for kind, number in groups.most_common()[::-1]]
            rows.append(_outputs(rising, cut, slack, rho))
        return Matrix(*rows[0], *rows[1])


def _slack(weights: list[float], counts: list[int]) -> Fraction:
    """Return the largest margin that ties. Among equal weights, a whole vote never does."""
    total = sum(abs(w) * c for w, c in zip(weights, counts, strict=True))
    sizes = set(map(abs, weights))
    return Fraction(min(tolerance(total), sizes.pop() / 4 if len(sizes) == 1 else np.inf))


def _outputs(groups: list[Any], cut: Fraction, slack: Fraction, rho: mpf) -> list[mpf]:
    """Return P(0 out) and P(1 out).

    The last group is summed by its tails, and the others voter by voter.
    """
    *others, (count, weight, silent, (zero, one)) = groups
    unit = max(group[1].denominator for group in groups)  # Floats are whole over a power of 2.
    sums: dict[int, mpf] = {0: mpf(1)}
    steps = 0
    _afford(sum(group[0] for group in others) ** 2)
    for copies, size, quiet, (no, yes) in others:
        step = int(size * unit)
        answers = [(-step, no * (1 - quiet)), (step, yes * (1 - quiet)), (0, quiet)][
            : 2 + (quiet > 0)
        ]
        for _ in range(copies):
            steps += len(sums) * len(answers)
            _afford(steps)
            following: dict[int, mpf] = defaultdict(mpf)
            for total, mass in sums.items():
                for move, chance in answers:
                    following[total + move] += mass * chance
            sums = following
    if weight < 0:
        weight, zero, one = -weight, one, zero
    if not weight:
        weight, count = Fraction(1), 0
    _afford(len(sums) * (count + 1 if silent else 1) * (count * 25 if rho else count**0.5 * 10))
    outputs = [mpf(0), mpf(0)]
    for n in range(count + 1) if silent else [count]:
        speaking = mp.binomial(count, n) * (1 - silent) ** n * silent ** (count - n)
        for total, mass in sums.items():
            ends = [
                ((cut + side - Fraction(total, unit)) / weight + n) / 2 for side in (-slack, slack)
            ]
            needed = {-(-ends[0] // 1), ends[1] // 1 + 1}  # Ones that tie or win, and that win.
            for k in needed:
                for bit, tail in enumerate(_tails(k, n, one, zero, rho)):
                    outputs[bit] += speaking * mass * tail / len(needed)
    return outputs


def _afford(steps: float) -> None:
    if steps > _MOST_STEPS:
        raise TooCostlyError(f"this vote needs over {_MOST_STEPS:,} steps in mpmath")


def _tails(k: int, n: int, p: mpf, q: mpf, rho: mpf) -> tuple[mpf, mpf]:
    """Return P(X < k) and P(X ≥ k), where X is binomial or beta-binomial."""
    if k <= 0 or k > n:
        return mpf(k > n), mpf(k <= 0)
    if rho == 1 or not p or not q:
        return q, p
    if rho:
        a, b = p * (1 / rho - 1), q * (1 / rho - 1)
        terms = [mp.fprod((b + j) / (a + b + j) for j in range(n))]
        for j in range(n):
            terms.append(terms[-1] * (n - j) * (a + j) / ((j + 1) * (b + (n - j - 1))))
        return mp.fsum(terms[:k]), mp.fsum(terms[k:])
    if k * q < (n - k + 1) * p:
        return _tails(n - k + 1, n, q, p, rho)[::-1]
    # Past the mode the terms fall. They are summed in whole numbers, which is much quicker.
    bits = mp.prec + 64
    odds, term, total = int(mp.ldexp(p / q, bits)), 1 << bits, 0
    for j in range(k, n + 1):
        total += term
        term = (term * odds >> bits) * (n - j) // (j + 1)
        if not term:
            break
    upper = mp.binomial(n, k) * p**k * q ** (n - k) * mp.ldexp(total, -bits)
    return 1 - upper, upper
