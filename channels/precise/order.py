"""Order statistics and winner-take-all in mpmath, from their definitions."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

from mpmath import mp, mpf

from channels.evidence import Evidence
from channels.gaussian import GaussianChannel
from channels.limits import TooCostlyError
from channels.numerics.checks import whole
from channels.order import OrderStatistic
from channels.precise.binary import Matrix, Number, matrix, output_matrix

_MOST_TERMS = 10_000


def _context(digits: int) -> Any:
    return mp.workdps(int(whole(digits, "digits", high=1000)) + 10)


def _below(level: mpf, mean: mpf, deviation: mpf, signed: bool) -> mpf:
    if signed:
        return mp.ncdf(level, mean, deviation)
    level, mean = max(level, 0), abs(mean)
    return mp.ncdf(level, mean, deviation) - mp.ncdf(-level, mean, deviation)


def _parent(statistic: OrderStatistic, x: mpf) -> tuple[mpf, mpf, mpf]:
    """Return the density of one value at `x`, and its chances of lying below and above."""
    mean, deviation = mpf(statistic.location), mpf(statistic.scale)
    below = _below(x, mean, deviation, statistic.signed)
    if not statistic.signed and x < 0:
        return mp.zero, mp.zero, mp.one
    means = [mean] if statistic.signed else [mean, -mean]
    density = mp.fsum(mp.npdf(x, m, deviation) for m in means)
    return density, below, mp.fsum(mp.ncdf(m, x, deviation) for m in means)


def order_density(statistic: OrderStatistic, x: Number, *, digits: int = 50) -> mpf:
    """Return the density of rank r among n values, r C(n, r) f F^(r - 1) (1 - F)^(n - r).

    Here f and F are the density and the distribution function of one value.

    Parameters
    ----------
    statistic
        The order statistic.
    x
        The point.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The density at `x`.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 67.

    Examples
    --------
    >>> mp.nstr(order_density(OrderStatistic(3, signed=True), 0), 20)
    '0.29920671030107450845'
    """
    with _context(digits):
        n, r = statistic.count, statistic.rank or statistic.count
        density, below, above = _parent(statistic, mpf(x))
        return r * mp.binomial(n, r) * density * below ** (r - 1) * above ** (n - r)


def order_tail(statistic: OrderStatistic, x: Number, *, digits: int = 50) -> mpf:
    """Return the probability that an order statistic lies above `x`.

    That is the binomial probability that fewer than `rank` values lie below `x`.

    Parameters
    ----------
    statistic
        The order statistic.
    x
        The point.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The probability.

    Raises
    ------
    TooCostlyError
        If the rank is above 10,000 and is not the last.

    Examples
    --------
    >>> mp.nstr(order_tail(OrderStatistic(101, signed=True), 10), 11)
    '7.6960515544e-22'
    """
    with _context(digits):
        n, r = statistic.count, statistic.rank or statistic.count
        _, below, above = _parent(statistic, mpf(x))
        if r == n:
            return -mp.expm1(n * mp.log1p(-above)) if above < 0.5 else 1 - below**n
        if r > _MOST_TERMS:
            raise TooCostlyError(f"rank must be the last or at most {_MOST_TERMS:,}, got {r:,}")
        return mp.fsum(mp.binomial(n, k) * below**k * above ** (n - k) for k in range(r))


def order_moment(statistic: OrderStatistic, power: int = 1, *, digits: int = 30) -> mpf:
    """Return the expectation of a power of an order statistic, by integrating its density.

    The float code only says where to look.

    Parameters
    ----------
    statistic
        The order statistic.
    power
        The exponent.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The moment about 0.

    Examples
    --------
    >>> mp.nstr(order_moment(OrderStatistic(2, signed=True), digits=12), 12)
    '0.564189583548'
    """
    with _context(digits):
        centre, spread = statistic.mean, statistic.variance**0.5
        low = -mp.inf if statistic.signed else 0
        points = [x for k in (-30, -10, -3, 0, 3, 10, 30) if (x := centre + k * spread) > low]
        return mp.quad(
            lambda x: x**power * order_density(statistic, x, digits=digits), [low, *points, mp.inf]
        )


class _Input:
    """A mixture of two normal curves or of two points, at -1 and +1, that may be silent."""

    def __init__(self, item: Any, signed: bool) -> None:
        channel, before, failure = (
            (item.channel, item.before, item.failure)
            if isinstance(item, Evidence)
            else (item, None, 0)
        )
        self.signed, self.failure = signed, mpf(failure)
        entries = matrix(before or 0, digits=mp.dps)
        self.weights = (1 - self.failure) * mp.matrix([entries[:2], entries[2:]])
        self.curves = []
        if isinstance(channel, GaussianChannel):
            pairs = (channel.mean0, channel.var0), (channel.mean1, channel.var1)
            self.curves = [(mpf(mean), mp.sqrt(variance)) for mean, variance in pairs]
        else:
            entries = output_matrix(channel, mp.dps)
            self.weights *= mp.matrix([entries[:2], entries[2:]])

    def at(self, y: mpf, sent: int) -> mpf:
        """Return the density of `y`, or its probability."""
        if not self.curves:
            return self.weights[sent, int(y > 0)]
        return mp.fsum(self.weights[sent, i] * mp.npdf(y, *c) for i, c in enumerate(self.curves))

    def loses(self, y: mpf, sent: int, lot: mpf) -> mpf:
        """Return the chance of losing to `y`, whose `lot` is its chance of winning a tie."""
        size = (lambda value: value) if self.signed else abs
        if self.curves:
            parts = [_below(size(y), *curve, self.signed) for curve in self.curves]
        else:
            parts = [lot if size(v) == size(y) else int(size(v) < size(y)) for v in (-1, 1)]
        return self.failure + mp.fsum(self.weights[sent, i] * p for i, p in enumerate(parts))


def winner_take_all(
    channels: Any,
    *,
    count: int | None = None,
    copies: Sequence[int] | None = None,
    signed: bool = False,
    digits: int = 20,
) -> Matrix:
    """Return the test on the input of largest magnitude, like `channels.winner_take_all`.

    Thresholds are sought on a grid one standard deviation fine, so two that lie closer are missed.

    Parameters
    ----------
    channels
        A sequence of channels, crossovers or `Evidence`, or one of them with `count`.
    count
        The number of copies of one channel.
    copies
        The number of copies of each entry of a sequence.
    signed
        Whether the largest value wins, in place of the largest magnitude.
    digits
        The number of significant digits wanted.

    Returns
    -------
    Matrix
        The channel from the bit to the decision.

    Raises
    ------
    TooCostlyError
        If an input is a `SoftChannel` of your own.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 14.4.

    Examples
    --------
    >>> mp.nstr(winner_take_all([0.125, 0.25, 0.625]).crossover, 20)
    '0.25'
    """
    with _context(digits):
        inputs = [_Input(item, signed) for item in (channels if count is None else [channels])]
        numbers = [count] if count is not None else copies or [1] * len(inputs)
        groups = list(zip(inputs, numbers, strict=True))

        @cache
        def wins(winner: _Input, sent: int, y: mpf, lot: mpf = 0) -> mpf:
            others = (each.loses(y, sent, lot) ** (n - (each is winner)) for each, n in groups)
            return winner.at(y, sent) * mp.fprod(others)

        silence = mp.fprod(each.failure**n for each, n in groups)
        outcomes = [(silence, silence)]  # Sets of results on which the test's answer is constant.
        for winner, n in groups:
            given = [partial(wins, winner, sent) for sent in (0, 1)]
            if winner.curves:
                pieces = pairwise(_cuts(inputs, *given))
                masses = [[_integral(curve, *ends) for curve in given] for ends in pieces]
            else:
                masses = [[_integral(partial(f, y), 0, 1) for f in given] for y in (-1, 1)]
            outcomes += [(n * zero, n * one) for zero, one in masses]
        ones = [0.5 if mp.almosteq(a, b, 10.0**-digits, 0) else int(b > a) for a, b in outcomes]
        zeros = [1 - one for one in ones]
        rows = zip(*outcomes, strict=True)
        return Matrix(*(mp.fdot(row, says) for row in rows for says in (zeros, ones)))


def _integral(curve: Any, low: mpf, high: mpf) -> mpf:
    scale = curve((mpf(low) + high) / 2) or 1  # mpmath's tolerance is absolute.
    return scale * mp.quad(lambda x: curve(x) / scale, [low, high], method="gauss-legendre")


def _cuts(inputs: list[_Input], zero: Any, one: Any) -> list[mpf]:
    """Return a grid over all the curves, with the points where the two densities cross."""
    curves = [curve for each in inputs for curve in each.curves]
    step = min(deviation for _, deviation in curves)
    reach = max(max(abs(mean), 1) + mp.sqrt(5 * mp.dps) * deviation for mean, deviation in curves)
    half = {*mp.arange(0, reach + step, step), mp.one}
    grid = sorted(half | {-y for y in half})
    roots = []
    for low, high in pairwise(grid):
        low, high = low + 1e3 * mp.eps, high - 1e3 * mp.eps  # Densities jump at ±1.
        side = one(low) > zero(low)
        if side != (one(high) > zero(high)):
            for _ in range(mp.prec):
                middle = (low + high) / 2
                low, high = (
                    (middle, high) if (one(middle) > zero(middle)) == side else (low, middle)
                )
            roots.append(low)
    return sorted(grid + roots)
