"""The binomial distribution in logarithms, accurate for any count and far into the tails.

Everything broadcasts, and nothing is checked. Among 1e12 trials the answer hangs on k - np to
more digits than ln p holds, so each function also takes that `excess` if the caller knows it.
"""

from types import EllipsisType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, factorial, gammaln, xlogy

from channels.numerics.checks import Floats, Index, Real
from channels.numerics.logarithms import ignore_float_errors, scalar_or_array

_TERMS = 128  # Of the tail's series. Where it needs more, the tail is an integral.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(28)
_CHUNK = 2048


class Coin(NamedTuple):
    """A probability p, held as ln p, as ln(1 - p), and as `anchor + offset`.

    The anchor is 0, 1/2 or 1, whichever leaves the offset its digits.
    """

    log_p: Floats
    log_q: Floats
    anchor: Floats
    offset: Floats

    @staticmethod
    def from_logs(log_p: Floats, log_q: Floats) -> "Coin":
        """Return the coin with these logarithms, anchored at the nearer of 0 and 1."""
        likely = log_p > log_q
        small = np.exp(np.minimum(log_p, log_q))
        return Coin(log_p, log_q, likely.astype(np.float64), np.where(likely, -small, small))

    def take(self, index: Index | tuple[EllipsisType, Index]) -> "Coin":
        """Return the coins at `index`."""
        return Coin(*(field[index] for field in self))

    def excess(self, k: Floats, n: Floats) -> Floats:
        """Return k - np, with the rounding error of the product put back by Dekker's method."""
        product = n * self.offset
        rough = (k - n * self.anchor) - product
        if np.all(n < 1000):
            return rough
        (a, b), (c, d) = _halves(n), _halves(self.offset)
        return rough - (((a * c - product) + a * d + b * c) + b * d)


@ignore_float_errors
def log_binomial_pmf(
    k: ArrayLike, n: ArrayLike, log_p: ArrayLike, log_q: ArrayLike, *, excess: Floats | None = None
) -> Real:
    """Return ln P(X = k) = ln[C(n, k) p^k (1 - p)^(n - k)], by Loader's saddle-point form.

    Parameters
    ----------
    k
        The number of successes.
    n
        The number of trials.
    log_p, log_q
        The logarithms of p and of 1 - p.
    excess
        The value of k - np, if it is known to more digits than `log_p` gives.

    Returns
    -------
    float or ndarray
        The log probability.

    Examples
    --------
    >>> round(log_binomial_pmf(2, 3, -5000.0, 0.0), 4)
    -9998.9014
    """
    k, n, log_p, log_q = (np.asarray(x, dtype=np.float64) for x in (k, n, log_p, log_q))
    if excess is None:
        excess = Coin.from_logs(log_p, log_q).excess(k, n)
    value = log_split(k, n - k, log_p, log_q, excess)
    return scalar_or_array(np.where((k >= 0) & (k <= n), value, -np.inf))


def log_split(heads: Real, tails: Real, log_p: Real, log_q: Real, excess: Real) -> Floats:
    """Return ln of the binomial probability of so many heads and tails, whole or not."""
    n = heads + tails
    value = _stirling(n) - _stirling(heads) - _stirling(tails)
    value = value - _deviance(heads, n, log_p, excess) - _deviance(tails, n, log_q, -excess)
    ends = np.where(n > 0, n * np.where(heads > 0, log_p, log_q), 0.0)
    return np.where((heads > 0) & (tails > 0), value, ends)


@ignore_float_errors
def log_binomial_tails(
    k: ArrayLike, n: ArrayLike, log_p: ArrayLike, log_q: ArrayLike, *, excess: Floats | None = None
) -> tuple[Real, Real]:
    """Return the logarithms of both tails of a binomial count X.

    Parameters
    ----------
    k
        The number of successes.
    n
        The number of trials.
    log_p, log_q
        The logarithms of p and of 1 - p.
    excess
        The value of k - np, if it is known to more digits than `log_p` gives.

    Returns
    -------
    below, above : float or ndarray
        ln P(X < k) and ln P(X ≥ k).

    Examples
    --------
    >>> round(log_binomial_tails(251, 501, np.log(0.01), np.log(0.99))[1], 8)
    -814.46908203
    """
    k, n, log_p, log_q = (np.asarray(x, dtype=np.float64) for x in (k, n, log_p, log_q))
    if excess is None:
        excess = Coin.from_logs(log_p, log_q).excess(k, n)
    # Find the tail that lies beyond the mean, as an upper tail of heads or of tails.
    upper = (k > n) | ((excess >= 0.5) & (k > 0))
    k, excess = np.where(upper, k, n - k + 1), np.where(upper, excess, 1 - excess)
    log_p, log_q = np.where(upper, log_p, log_q), np.where(upper, log_q, log_p)
    possible = (k <= n) & (log_p > -np.inf)
    modest = possible & (n <= 1000)
    far = np.asarray(np.log(betainc(np.where(modest, k, 1), n - k + 1, np.exp(log_p) * modest)))
    far[~possible] = -np.inf
    hard = possible & (far < -400)
    if hard.any():
        columns = [np.broadcast_to(x, hard.shape)[hard] for x in (k, n, log_p, log_q, excess)]
        starts = range(0, len(columns[0]), _CHUNK)
        far[hard] = np.concatenate([_far(*(x[i : i + _CHUNK] for x in columns)) for i in starts])
    near = np.log1p(-np.exp(far))
    return scalar_or_array(np.where(upper, near, far)), scalar_or_array(np.where(upper, far, near))


def _far(k: Floats, n: Floats, log_p: Floats, log_q: Floats, excess: Floats) -> Floats:
    """Return ln P(X ≥ k) for k above the mean, as P(X = k) times a ratio."""
    odds = np.exp(log_p - log_q)
    # The ratios of successive terms fall, so the middle one bounds their geometric mean.
    middle = np.maximum(n - k - _TERMS // 2, 0) / (k + _TERMS // 2) * odds
    short = middle < np.exp(-40 / _TERMS)
    ratio = np.empty_like(k)
    if short.any():
        ratio[short] = _series(k[short], n[short], odds[short])
    if not short.all():
        ratio[~short] = _integral(*(x[~short] for x in (k, n, log_p, log_q, excess)))
    return log_split(k, n - k, log_p, log_q, excess) + np.log(ratio)


def _series(k: Floats, n: Floats, odds: Floats) -> Floats:
    """Return P(X ≥ k) / P(X = k) by summing the first terms of the tail."""
    step = np.arange(_TERMS)
    ratios = np.maximum((n - k)[:, None] - step, 0) / (k[:, None] + 1 + step) * odds[:, None]
    return np.asarray(1 + ratios.cumprod(-1).sum(-1))


def _integral(k: Floats, n: Floats, log_p: Floats, log_q: Floats, excess: Floats) -> Floats:
    """Return the incomplete beta integral over the fall u in log-odds, by Gauss-Legendre.

    The integrand is exp(-(k - (n+1)p) u) / (q e^(pu) + p e^(-qu))^(n+1).
    """
    p, q = np.exp(log_p), np.exp(log_q)
    slope, curve = excess - p, (n + 1) * p * q
    end = 84 / (slope + np.sqrt(slope**2 + 84 * curve))  # Where it has fallen by about e^-42.
    u = (_NODES[:, None] + 1) / 2 * end
    bend = np.log1p(q * _exp_remainder(p * u) + p * _exp_remainder(-q * u))
    return k * q * end / 2 * (_WEIGHTS @ np.exp(-slope * u - (n + 1) * bend))


_REMAINDER = 1 / factorial(np.arange(17, 1, -1))


def _exp_remainder(x: Floats) -> Floats:
    """Return e^x - 1 - x for |x| < 1."""
    terms = 6 if np.abs(x).max() < 0.01 else len(_REMAINDER)
    return x * x * np.polyval(_REMAINDER[-terms:], x)


def _stirling(n: Real) -> Floats:
    """Return ln n! - n ln n + n."""
    r = 1 / (n * n)
    series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / n
    large = np.log(2 * np.pi * n) / 2 + series
    return large if np.all(n > 15) else np.where(n > 15, large, gammaln(n + 1) - xlogy(n, n) + n)


def _deviance(k: Real, n: Real, log_p: Real, excess: Real) -> Floats:
    """Return k ln(k / np) - (k - np)."""
    v = excess / (2 * k - excess)
    square = v * v
    series: Real = 1 / 17
    for odd in range(15, 1, -2):
        series = series * square + 1 / odd
    log_ratio = np.where(square < 0.25, 2 * np.arctanh(v), np.log(k) - np.log(n) - log_p)
    return np.where(square < 0.01, v * (excess + 2 * k * square * series), k * log_ratio - excess)


def _halves(x: Floats) -> tuple[Floats, Floats]:
    """Split `x` into two floats of 26 bits each, whose products are exact."""
    scaled = x * 134217729.0
    high = scaled - (scaled - x)
    return high, x - high
