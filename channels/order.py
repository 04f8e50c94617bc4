"""Order statistics of independent normal values, signed or by magnitude."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, log_ndtr, ndtri_exp

from channels.binomial import log_binomial_pmf, log_binomial_tails
from channels.numerics import normal
from channels.numerics.checks import Floats, Real, finite, numbers, positive, require, single, whole
from channels.numerics.logarithms import LN2, ignore_float_errors, scalar_or_array

__all__ = ["OrderStatistic"]

MAX_COUNT = 10**9
_REACH = 40  # Standard deviations, beyond which nothing that a float can hold is left.
_GRID = np.linspace(0, 1, 65)
_NODES, _WEIGHTS = normal.panels(np.linspace(0, 1, 33))


def log_sides(level: Real, mean: Real, deviation: Real, signed: bool) -> tuple[Floats, Floats]:
    """Return ln P(below `level`) and ln P(above it) for a normal value or its magnitude."""
    if signed:
        z = (level - mean) / deviation
        far = log_ndtr(-np.abs(z))
        near = np.log1p(-np.exp(far))
        return np.where(z < 0, far, near), np.where(z < 0, near, far)
    level, centre = np.maximum(level, 0), np.abs(mean)
    low, high = (-level - centre) / deviation, (level - centre) / deviation
    above = np.asarray(np.logaddexp(log_ndtr(low), log_ndtr(-high)))
    below = np.asarray(np.log1p(-np.exp(above)))
    if (near := above > -LN2).any():
        width = np.broadcast_to(2 * level / deviation, near.shape)
        below[near] = normal.log_between(np.asarray(low)[near], np.asarray(high)[near], width[near])
        above[near] = np.log1p(-np.exp(below[near]))
    return below, above


def window(log_curve: Callable[[Floats], Floats], low: float, high: float) -> tuple[float, float]:
    """Narrow an interval to where a curve with one peak is within e^-60 of it."""
    while True:
        grid = low + (high - low) * _GRID
        logs = log_curve(grid)
        inside = np.flatnonzero(logs >= logs.max() - 60)
        first, last = max(inside[0] - 1, 0), min(inside[-1] + 1, len(grid) - 1)
        low, high = grid[first], grid[last]
        if last - first >= 12:
            return low, high


def _rule(log_curve: Callable[[Floats], Floats], low: float, high: float) -> tuple[Floats, Floats]:
    """Return nodes and weights that average over a density, which need not be normalised."""
    low, high = window(log_curve, low, high)
    nodes = low + (high - low) * _NODES
    logs = log_curve(nodes)
    weights = np.exp(logs - logs.max()) * _WEIGHTS
    return nodes, weights / weights.sum()


@dataclass(frozen=True)
class OrderStatistic:
    """The value at `rank` among `count` independent normal values.

    If one value, or its magnitude, has the density f and the distribution function F, then rank r
    of n has the density::

        r C(n, r) f(x) F(x)^(r - 1) (1 - F(x))^(n - r)

    Parameters
    ----------
    count
        How many values there are, up to 1e9.
    rank
        The place in order, from 1 for the smallest to `count` for the largest, which is the
        default.
    location, scale
        The mean and the standard deviation of each value.
    signed
        Whether to rank the values themselves. By default their magnitudes are ranked.

    Raises
    ------
    ValueError
        If `count` or `rank` is out of range, or `scale` is not positive.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 54 and 67.

    Examples
    --------
    >>> print(f"{OrderStatistic(101, signed=True).tail(10):.10e}")
    7.6960515544e-22
    >>> round(OrderStatistic(11, rank=10, scale=32).mean, 6)
    47.134584
    """

    count: int
    rank: int | None = None
    _: KW_ONLY
    location: float = 0.0
    scale: float = 1.0
    signed: bool = False

    def __post_init__(self) -> None:
        """Check the arguments."""
        count = int(single(whole(self.count, "count", 1, MAX_COUNT), "count"))
        rank = count if self.rank is None else self.rank
        rank = int(single(whole(rank, "rank", 1, count), "rank"))
        location = single(finite(self.location, "location"), "location")
        scale = single(positive(self.scale, "scale"), "scale")
        vars(self).update(count=count, rank=rank, location=location, scale=scale)

    @property
    def _lower(self) -> int:
        """The number of values that lie below this one."""
        return (self.rank or self.count) - 1

    def _sides(self, x: Floats) -> tuple[Floats, Floats]:
        return log_sides(x, self.location, self.scale, self.signed)

    def _log_parent(self, x: Floats) -> Floats:
        """Return the log density of one value, or of its magnitude."""
        log = normal.log_density((x - self.location) / self.scale)
        if not self.signed:
            mirror = normal.log_density((x + self.location) / self.scale)
            log = np.where(x >= 0, np.logaddexp(log, mirror), -np.inf)
        return log - math.log(self.scale)

    def _log_density(self, x: Floats) -> Floats:
        below, above = self._sides(x)
        if self.rank == self.count:
            others = self._lower * below if self._lower else 0.0
        else:
            others = log_binomial_pmf(self._lower, self.count - 1, below, above)
            others = np.where(np.minimum(below, above) > -np.inf, others, -np.inf)
            others = np.where((below == -np.inf) & (self._lower == 0), 0.0, others)
        return math.log(self.count) + self._log_parent(x) + others

    @ignore_float_errors
    def log_density(self, x: ArrayLike) -> Real:
        """Return the natural logarithm of `density`, which does not underflow.

        Parameters
        ----------
        x
            The points.

        Returns
        -------
        float or ndarray
            The logarithm at each point.

        Examples
        --------
        >>> round(OrderStatistic(3, signed=True).log_density(50), 3)
        -1249.82
        """
        return scalar_or_array(self._log_density(_points(x)))

    @ignore_float_errors
    def log_cdf(self, x: ArrayLike) -> Real:
        """Return the natural logarithm of `cdf`, which does not underflow.

        Parameters
        ----------
        x
            The points.

        Returns
        -------
        float or ndarray
            The logarithm at each point.

        Examples
        --------
        >>> round(OrderStatistic(3, signed=True).log_cdf(-50), 3)
        -3764.494
        """
        below, above = self._sides(_points(x))
        if self.rank == self.count:
            return scalar_or_array(self.count * below)
        return log_binomial_tails(self._lower + 1, self.count, below, above)[1]

    @ignore_float_errors
    def log_tail(self, x: ArrayLike) -> Real:
        """Return the natural logarithm of `tail`, which does not underflow.

        Parameters
        ----------
        x
            The points.

        Returns
        -------
        float or ndarray
            The logarithm at each point.

        Examples
        --------
        >>> round(OrderStatistic(3, signed=True).log_tail(50), 3)
        -1253.733
        """
        below, above = self._sides(_points(x))
        if self.rank != self.count:
            return log_binomial_tails(self._lower + 1, self.count, below, above)[0]
        none = self.count * below
        some = np.where(none < -LN2, np.log1p(-np.exp(none)), np.log(-np.expm1(none)))
        return scalar_or_array(np.where(above < -100, math.log(self.count) + above, some))

    def density(self, x: ArrayLike) -> Real:
        """Return the probability density at `x`.

        Parameters
        ----------
        x
            The points.

        Returns
        -------
        float or ndarray
            The density at each point.

        Examples
        --------
        >>> round(OrderStatistic(3, signed=True).density(0), 6)
        0.299207
        """
        return scalar_or_array(np.exp(self.log_density(x)))

    def cdf(self, x: ArrayLike) -> Real:
        """Return the probability of a value of at most `x`.

        Parameters
        ----------
        x
            The points.

        Returns
        -------
        float or ndarray
            The probability at each point.

        Examples
        --------
        >>> round(OrderStatistic(3, signed=True).cdf(0), 6)
        0.125
        """
        return scalar_or_array(np.exp(self.log_cdf(x)))

    def tail(self, x: ArrayLike) -> Real:
        """Return the probability of a value above `x`.

        Parameters
        ----------
        x
            The points.

        Returns
        -------
        float or ndarray
            The probability at each point.

        Examples
        --------
        >>> round(OrderStatistic(3, signed=True).tail(0), 6)
        0.875
        """
        return scalar_or_array(np.exp(self.log_tail(x)))

    @cached_property
    def _standard(self) -> tuple[float, "OrderStatistic"]:
        """A shift, and the statistic of scale 1 that gives this one when scaled and shifted."""
        shift = self.location if self.signed else abs(self.location)
        if self.signed or shift > _REACH * self.scale:
            bare = self.signed and not shift and self.scale == 1
            return shift, self if bare else replace(self, location=0, scale=1, signed=True)
        return 0.0, replace(self, location=shift / self.scale, scale=1)

    @cached_property
    @ignore_float_errors
    def _average(self) -> tuple[Floats, Floats]:
        """The nodes and weights that average over the standard statistic."""
        unit = self._standard[1]
        low = -12.0 if unit.signed else max(unit.location - 12, 0)
        return _rule(unit._log_density, low, unit.location + 14)

    @property
    def mean(self) -> float:
        """The expected value."""
        nodes, weights = self._average
        return self._standard[0] + self.scale * float(weights @ nodes)

    @property
    def variance(self) -> float:
        """The variance."""
        nodes, weights = self._average
        return self.scale**2 * float(weights @ (nodes - weights @ nodes) ** 2)

    def moment(self, power: int) -> float:
        """Return the expectation of a power of the value.

        Parameters
        ----------
        power
            A whole number from 0 to 10.

        Returns
        -------
        float
            The moment about 0.

        Raises
        ------
        ValueError
            If `power` is out of range.

        Examples
        --------
        >>> round(OrderStatistic(3, signed=True).moment(2), 6)
        1.275664
        """
        nodes, weights = self._average
        exponent = int(single(whole(power, "power", 0, 10), "power"))
        return float(weights @ (self._standard[0] + self.scale * nodes) ** exponent)

    @ignore_float_errors
    def covariance(self, rank: int) -> float:
        """Return the covariance with the value at another rank of the same sample.

        The largest values are dependent, because each is a floor for those above it.

        Parameters
        ----------
        rank
            The other rank, from 1 to `count`.

        Returns
        -------
        float
            The covariance.

        Raises
        ------
        ValueError
            If `rank` is out of range.

        Examples
        --------
        >>> round(OrderStatistic(2, signed=True).covariance(1) * math.pi, 9)
        1.0
        """
        low, high = sorted((self, replace(self, rank=rank)), key=lambda each: each._lower)
        if low == high:
            return self.variance
        # The higher value's tail probability is the lower's times an independent beta variable.
        a, b = self.count - high._lower, high._lower - low._lower
        logits, chances = _rule(lambda u: a * log_expit(u) + b * log_expit(-u), -100, 100)
        nodes, weights = low._average
        unit = self._standard[1]
        given = unit._parent_quantile(unit._sides(nodes)[1][:, None] + log_expit(logits)) @ chances
        centred = (nodes - weights @ nodes) * (given - weights @ given)
        return self.scale**2 * float(weights @ centred)

    def _parent_quantile(self, log_tail: Floats) -> Floats:
        """Return the level that one standard value, or its magnitude, exceeds with this chance."""
        if self.signed:
            return -ndtri_exp(log_tail)
        level = self.location - ndtri_exp(log_tail - LN2)
        for _ in range(200):  # Newton's method, from above on a concave curve.
            above = self._sides(level)[1]
            step = (above - log_tail) * np.exp(above - self._log_parent(level))
            level = np.maximum(level + step, 0)
            if (abs(step) <= 1e-7 * level + 1e-25).all():
                break
        return level


def _points(x: ArrayLike) -> Floats:
    points = numbers(x, "x")
    return require(points, points == points, "x", "be a number")
