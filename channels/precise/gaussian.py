"""Gaussian neurons and the soft votes in mpmath, straight from their densities."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from mpmath import mp, mpc, mpf

from channels.binary import BSC
from channels.discrete import DiscreteChannel
from channels.evidence import Evidence
from channels.gaussian import GaussianChannel
from channels.limits import TooCostlyError
from channels.numerics.checks import whole
from channels.numerics.ties import tolerance
from channels.precise.binary import Matrix, matrix, output_matrix

_MOST_TERMS = 150_000

Outcomes: TypeAlias = list[tuple[mpf, mpf]]  # Scores and their probabilities.
Kinds: TypeAlias = list[tuple[Outcomes, int]]  # With the number of copies of each.


def _classes(channel: GaussianChannel) -> list[tuple[mpf, mpf]]:
    """Return the mean and standard deviation under each bit."""
    if channel.shape:
        raise ValueError(f"channel must be one channel, got an array of shape {channel.shape}")
    return [
        (mpf(channel.mean0), mp.sqrt(channel.var0)),
        (mpf(channel.mean1), mp.sqrt(channel.var1)),
    ]


def _precision(channel: GaussianChannel, digits: int) -> Any:
    """Return a context with digits to spare for classes that are nearly alike or far apart."""
    (m0, s0), (m1, s1) = _classes(channel)
    apart = abs(m1 - m0) / min(s0, s1) + abs(mpf(channel.var1) - channel.var0) / min(s0, s1) ** 2
    return mp.workdps(int(whole(digits, "digits")) + 10 + 2 * int(abs(mp.log10(apart or 1))))


def _crossings(channel: GaussianChannel) -> list[mpf]:
    """Return the two points of equal density. The narrow class is the higher between them."""
    (m0, s0), (m1, s1) = _classes(channel)
    if s0 == s1:
        return sorted([(m0 + m1) / 2, mp.inf if m0 > m1 else -mp.inf])
    a, b = 1 / s0**2 - 1 / s1**2, m1 / s1**2 - m0 / s0**2
    c = (m0 / s0) ** 2 - (m1 / s1) ** 2 + 2 * mp.log(s0 / s1)
    return sorted((-b + sign * mp.sqrt(b * b - a * c)) / a for sign in (-1, 1))


def gaussian_hard(channel: GaussianChannel, *, digits: int = 50) -> Matrix:
    """Return the decision for the class whose density is the higher at the output.

    Parameters
    ----------
    channel
        One Gaussian channel.
    digits
        The number of significant digits wanted.

    Returns
    -------
    Matrix
        The channel from the bit to the decision.

    Raises
    ------
    ValueError
        If `channel` is an array.

    Examples
    --------
    >>> mp.nstr(gaussian_hard(GaussianChannel.antipodal(1)).crossover, 20)
    '0.15865525393145705141'
    """
    with _precision(channel, digits), mp.extradps(40):
        classes, rows = _classes(channel), []
        if classes[0] == classes[1]:
            return matrix(0.5)
        for mean, deviation in classes:
            low, high = ((y - mean) / deviation for y in _crossings(channel))
            inside = mp.ncdf(min(high, -low)) - mp.ncdf(min(low, -high))
            outside = mp.ncdf(low) + mp.ncdf(-high)
            rows += [inside, outside] if channel.var0 <= channel.var1 else [outside, inside]
        return Matrix(*rows)


def gaussian_capacity(channel: GaussianChannel, *, digits: int = 20) -> mpf:
    """Return the capacity of a Gaussian channel's real output.

    At the best prior, each class's divergence from the output equals the capacity.

    Parameters
    ----------
    channel
        One Gaussian channel.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The capacity in bits.

    Raises
    ------
    ValueError
        If `channel` is an array.

    Examples
    --------
    >>> mp.nstr(gaussian_capacity(GaussianChannel.antipodal(30), digits=12), 12)
    '0.0236527266882'
    """
    with _precision(channel, digits):
        classes = _classes(channel)
        if classes[0] == classes[1]:
            return mpf(0)
        marks = [mean + k * deviation for mean, deviation in classes for k in (-9, -3, 0, 3, 9)]
        marks += [y for y in _crossings(channel) if min(marks) < y < max(marks)]

        @cache  # Every prior asks at the same nodes.
        def densities(y: mpf) -> list[mpf]:
            return [mp.npdf(y, *one) for one in classes]

        def divergence(sent: int, prior: mpf) -> mpf:
            def term(y: mpf) -> mpf:
                p = densities(y)
                return p[sent] * mp.log(p[sent] / ((1 - prior) * p[0] + prior * p[1]), 2)

            mean, deviation = classes[sent]
            reach = 3 * deviation * mp.sqrt(mp.dps)
            inner = {y for y in marks if abs(y - mean) < reach}
            return mp.quad(
                term, sorted({mean - reach, *inner, mean + reach}), method="gauss-legendre"
            )

        prior = mpf(0.5)
        scale = divergence(0, prior)
        if channel.var0 == channel.var1:
            return scale
        prior = mp.findroot(
            lambda p: (divergence(1, p) - divergence(0, p)) / scale,
            (prior, prior + 0.01),
            tol=mpf(10) ** -(digits + 2),
        )
        return (1 - prior) * divergence(0, prior) + prior * divergence(1, prior)


def soft_vote(
    channels: Any, *, count: int | None = None, copies: Any = None, digits: int = 12
) -> Matrix:
    """Return the decision by the sum of posterior differences, like `channels.soft_vote`.

    Parameters
    ----------
    channels
        A sequence of channels, crossovers or `Evidence`, or one of them with `count`.
    count
        The number of copies of one channel.
    copies
        The number of copies of each entry of a sequence.
    digits
        The number of significant digits wanted.

    Returns
    -------
    Matrix
        The channel from the bit to the decision.

    Raises
    ------
    TooCostlyError
        If a plain Fourier series converges too slowly, as it does for a handful of Gaussian inputs,
        for very reliable ones, and for many unequal inputs.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 19.

    Examples
    --------
    >>> mp.nstr(soft_vote(GaussianChannel.antipodal(30), count=11).crossover, 12)
    '0.272461630226'
    """
    return _vote(lambda p, q: (q - p) / (q + p), _inputs(channels, count, copies), digits)


def likelihood_vote(
    channels: Any, *, count: int | None = None, copies: Any = None, digits: int = 12
) -> Matrix:
    """Return the decision by the sum of log-likelihood ratios, like `channels.likelihood_vote`.

    Parameters
    ----------
    channels
        A sequence of channels, crossovers or `Evidence`, or one of them with `count`.
    count
        The number of copies of one channel.
    copies
        The number of copies of each entry of a sequence.
    digits
        The number of significant digits wanted.

    Returns
    -------
    Matrix
        The channel from the bit to the decision.

    Raises
    ------
    TooCostlyError
        If a plain Fourier series converges too slowly, as it does for a handful of Gaussian inputs,
        for very reliable ones, and for many unequal inputs.

    Examples
    --------
    >>> mp.nstr(likelihood_vote(GaussianChannel.antipodal(1), count=4).crossover, 12)
    '0.0227501319482'
    """
    inputs = _inputs(channels, count, copies)
    if not all(
        isinstance(one.channel, GaussianChannel)
        and one.channel.var0 == one.channel.var1
        and one == Evidence(one.channel)
        for one in inputs
    ):
        return _vote(lambda p, q: mp.log(q) - mp.log(p), inputs, digits)
    with mp.workdps(digits + 400):
        classes = [(_classes(one.channel), n) for one, n in inputs.items()]
        root = mp.sqrt(mp.fsum(n * ((m1 - m0) / (2 * s)) ** 2 for ((m0, s), (m1, _)), n in classes))
        return Matrix(mp.ncdf(root), mp.ncdf(-root), mp.ncdf(-root), mp.ncdf(root))


def _inputs(channels: Any, count: int | None, copies: Any) -> Counter[Any]:
    items = list(channels) if count is None else [channels]
    given = count if count is not None else 1 if copies is None else copies
    inputs: Counter[Any] = Counter()
    for item, n in zip(
        items, np.broadcast_to(whole(given, "count", low=0), len(items)), strict=True
    ):
        if not isinstance(item, Evidence):
            item = Evidence(item if hasattr(item, "hard") else BSC(item))
        inputs[item] += int(n)
    return +inputs


def _vote(score: Callable[[mpf, mpf], mpf], inputs: Counter[Any], digits: int) -> Matrix:
    """Return the decision by the sum of a score.

    `score` takes an observation's likelihood under the true bit, and then under the other.
    """
    with mp.workdps(int(whole(digits, "digits")) + 10 + len(str(inputs.total()))):
        smooth = any(isinstance(one.channel, GaussianChannel) for one in inputs)
        tail = _invert if smooth else _enumerate
        p01 = tail(score, inputs, 0, digits)
        p10 = p01 if all(map(_is_symmetric, inputs)) else tail(score, inputs, 1, digits)
        return Matrix(1 - p01, p01, p10, 1 - p10)


def _is_symmetric(one: Evidence) -> bool:
    if isinstance(one.channel, GaussianChannel):
        return one.channel.var0 == one.channel.var1 and isinstance(one.before, BSC | None)
    return isinstance(one.channel, BSC) and isinstance(one.before, BSC | None)


def _outcomes(score: Any, one: Evidence, sent: int, step: mpf = 1, digits: int = 0) -> Outcomes:
    """Return an input's finite scores towards an error, each with its probability.

    A real output is cut into pieces that are `step` standard deviations wide.
    """
    channel = one.channel
    if isinstance(channel, GaussianChannel):
        classes = _classes(channel)
        (m0, s0), (m1, s1) = classes
        margin, width = mp.sqrt(8 * digits) * max(s0, s1), step * min(s0, s1)
        if (abs(m1 - m0) + 2 * margin) / width > _MOST_TERMS / 50:
            raise TooCostlyError("this Gaussian input needs too many points in mpmath")
        points = mp.arange(min(m0, m1) - margin, max(m0, m1) + margin, width)
        columns = [[mp.npdf(y, *normal) * width for normal in classes] for y in points]
    elif isinstance(channel, DiscreteChannel):
        columns = [list(map(mpf, column)) for column in channel.matrix.T.tolist()]
    else:
        m = output_matrix(channel, 50)
        columns = [[m.p00, m.p10], [m.p01, m.p11]]
    b = matrix(0 if one.before is None else one.before)
    pairs = [(b.p00 * p + b.p01 * q, b.p10 * p + b.p11 * q) for p, q in columns]
    heard = [
        (score(p[sent], p[1 - sent]), p[sent] * (1 - mpf(one.failure))) for p in pairs if p[sent]
    ]
    return [(x, p) for x, p in [*heard, (mpf(0), mpf(one.failure))] if p and mp.isfinite(x)]


def _enumerate(score: Any, inputs: Counter[Any], sent: int, digits: int) -> mpf:
    """Add discrete inputs one at a time. Scores are held as whole multiples of a power of 2.

    A soft score falls short of ±1 by about its input's rarest error, which must not count as a tie.
    """
    chances = (p for one in inputs for bit in (0, 1) for _, p in _outcomes(score, one, bit))
    extra = min(-int(mp.log(min(chances, default=1), 2)), 20_000)
    with mp.workprec(mp.prec + extra):
        kinds = [_outcomes(score, one, sent) for one in inputs]
        unit, sums, size, work = 1 << 120 + extra, {0: mpf(1)}, 0, 0
        scaled = [[(int(x * unit), p) for x, p in kind] for kind in kinds]
    shortfalls = [unit - abs(x) for kind in scaled for x, _ in kind]
    for outcomes, copies in zip(scaled, inputs.values(), strict=True):
        size += copies * max((abs(x) for x, _ in outcomes), default=0)
        for _ in range(copies):
            work += 1 + len(sums) * len(outcomes)
            if work > 3 * _MOST_TERMS:
                raise TooCostlyError("this vote has too many sums to list in mpmath")
            sums, earlier = defaultdict(mpf), sums
            for total, mass in earlier.items():
                for x, p in outcomes:
                    sums[total + x] += mass * p
    slack = tolerance(mpf(min([size, *(d for d in shortfalls if 0 < d < unit >> 29)])))
    return mp.fsum(p if x > slack else p / 2 for x, p in sums.items() if x >= -slack)


def _invert(score: Any, inputs: Counter[Any], sent: int, digits: int) -> mpf:
    """Refine a Fourier series until two versions agree."""
    values, step, budget = [None], mpf(1) / 2, _MOST_TERMS

    def spend(terms: int) -> None:
        nonlocal budget
        budget -= terms
        if budget < 0:
            raise TooCostlyError("this vote's Fourier series converges too slowly for mpmath")

    spend(2000 * len(inputs))
    while None in values[-2:] or not mp.almosteq(*values[-2:], mpf(10) ** -digits, 0):
        smooth: Kinds = []
        rough: Kinds = []
        for one, copies in inputs.items():
            kind = _outcomes(score, one, sent, step, digits), copies
            (smooth if isinstance(one.channel, GaussianChannel) else rough).append(kind)
        values.append(_series(smooth, rough, digits / step**0.25, digits, spend))
        step /= 2 if values[-1] is None else 1.5
    return values[-1]


def _series(
    smooth: Kinds, rough: Kinds, length: mpf, digits: int, spend: Callable[[int], None]
) -> mpf:
    """Return ∫ E exp(s × sum) / s ds / 2πi up a line, or None if the pieces are too coarse."""
    kinds = smooth + rough
    cost = sum(len(each) for each, _ in kinds)

    def transform(s: mpf, among: Kinds) -> mpf:
        return mp.fprod(mp.fsum(p * mp.exp(s * x) for x, p in each) ** n for each, n in among)

    if not transform(0, kinds):
        return mpf(0)
    c, move, variance = mpf(1) / 2, mpf(0), mp.inf
    while not move**2 * variance < 0.01:  # Newton's method, held back, for the saddle point.
        spend(cost)
        c += max(min(move, c / 2), -c / 3)
        mean, variance = -1 / c, 1 / c**2
        for each, n in kinds:
            tilted = [(x, p * mp.exp(c * x)) for x, p in each]
            m0, m1, m2 = (mp.fsum(p * x**k for x, p in tilted) for k in range(3))
            mean, variance = mean + n * m1 / m0, variance + n * (m2 / m0 - (m1 / m0) ** 2)
        move = -mean / variance
    spacing = 2 * mp.pi / (mp.sqrt(6 * length * variance) + 2.5 * length / c)
    grain = max(mp.fsum(p * abs(x - y) for (x, p), (y, _) in pairwise(each)) for each, _ in smooth)
    floor, reach = transform(c, smooth) * mpf(10) ** -(digits + 1), 16 * spacing
    # Very reliable inputs are nearly ±1, so that the integrand comes back at multiples of π.
    while any(
        abs(transform(mpc(c, t), smooth)) > floor for t in (reach, mp.pi * mp.ceil(reach / mp.pi))
    ):
        spend(cost)
        reach *= 1.3
        if reach * grain > 3:
            return None
    terms = int(reach / spacing) + 1
    spend(terms * cost // 8)
    values = [1 / mpc(c, (k + 0.5) * spacing) for k in range(terms)]
    for each, n in kinds:  # Each step up the line turns every term by its own fixed angle.
        parts = [p * mp.exp(mpc(c, spacing / 2) * x) for x, p in each]
        turns = [mp.expj(spacing * x) for x, _ in each]
        for k in range(terms):
            values[k] *= mp.fsum(parts) ** n
            parts = [part * turn for part, turn in zip(parts, turns, strict=True)]
    return spacing / mp.pi * mp.fsum(values).real
