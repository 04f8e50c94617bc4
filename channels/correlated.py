"""Voters who share noise, and are independent given what they share.

Binary voters share one beta-distributed flip probability, so that their flips are beta-binomial.
With mean p and pairwise correlation ρ, the beta's shapes are ps and (1 - p)s, for s = 1/ρ - 1.
Gaussian ones share a normal factor Z: each one's standard score is √ρ Z + √(1 - ρ) × its own.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincc, betainccinv, betaincinv, log_ndtr, ndtr

from channels.binary import BinaryChannel
from channels.binomial import Coin, log_split
from channels.gaussian import GaussianChannel
from channels.numerics import logarithms
from channels.numerics.checks import Floats, Real, common_shape, probabilities, require, whole
from channels.numerics.logarithms import BIAS_SIGN, LOG_BIAS, LOG_MATRIX, LOG_ROWS
from channels.numerics.normal import Overlap, log_between
from channels.numerics.quadrature import log_normal_mean
from channels.numerics.summation import log_sum_range
from channels.protocol import Channels, as_binary


@logarithms.ignore_float_errors
def error_floor(crossover: Channels, correlation: ArrayLike) -> Real:
    """Return the error of a majority of infinitely many correlated voters.

    No width removes it. The voters share one flip probability, which is beta-distributed with
    shapes ps and (1 - p)s for s = 1/ρ - 1. The floor is the chance that it exceeds 1/2.

    Parameters
    ----------
    crossover
        Each voter's crossover p, or its symmetric channel.
    correlation
        The pairwise correlation ρ of the voters' flips, from 0 to 1.

    Returns
    -------
    float or ndarray
        The error that remains.

    Raises
    ------
    ValueError
        If an argument is out of range, or the channel is not symmetric.

    Examples
    --------
    >>> round(error_floor(0.2, 0.1), 6)
    0.0245
    """
    logs, rho = symmetric_logs(crossover), probabilities(correlation, "correlation")
    common_shape(crossover=logs.shape[:-1], correlation=rho.shape)
    q, p = logarithms.unpack(np.exp(logs[..., LOG_ROWS[0]]))
    spread = (rho > 0) & (p != q)
    size = np.where(spread, _size(rho), 1)  # SciPy 1.15 takes minutes on two huge, equal shapes.
    floor = np.where(size * p * q > 0, betaincc(p * size, q * size, 0.5), p)
    floor = np.where(rho == 1, p, floor)
    return logarithms.scalar_or_array(np.where(spread, floor, (1 - logs[..., BIAS_SIGN]) / 2))


@logarithms.ignore_float_errors
def log_flip_pmf(crossover: Channels, count: int, correlation: ArrayLike = 0) -> Floats:
    """Return the logarithms of the beta-binomial distribution of the number of flips.

    Parameters
    ----------
    crossover
        Each voter's crossover p, or its symmetric channel.
    count
        The number of voters, up to 1e7.
    correlation
        The pairwise correlation ρ of the voters' flips, from 0 to 1.

    Returns
    -------
    ndarray
        ln P(0 flips), ..., ln P(`count` flips), along a new last axis.

    Raises
    ------
    ValueError
        If an argument is out of range, or the channel is not symmetric.

    Examples
    --------
    >>> np.exp(log_flip_pmf(0.5, 3, 1 / 3)).round(6)
    array([0.25, 0.25, 0.25, 0.25])
    """
    n = whole(count, "count", low=0, high=10**7)
    log_q, log_p, *_ = logarithms.unpack(symmetric_logs(crossover))
    rho = probabilities(correlation, "correlation")[..., None]
    coin, flips = Coin.from_logs(log_p[..., None], log_q[..., None]), np.arange(float(n) + 1)
    independent = log_split(flips, n - flips, coin.log_p, coin.log_q, coin.excess(flips, n))
    shared = _log_pmf(flips, n, coin, rho)
    shared = np.where((rho == 1) & (flips > 0) & (flips < n), -np.inf, shared)
    return np.where(rho > 0, shared, independent)


def design_effect(count: Real, correlation: float) -> Real:
    """Return 1 + (n - 1)ρ, the factor by which correlation multiplies the variance of a mean."""
    return 1 + np.maximum(count - 1, 0) * correlation


def own_share(loadings: Floats) -> Floats:
    """Return the standard deviation that loadings on a factor leave to a neuron's own noise."""
    return np.sqrt(np.maximum((1 - loadings) * (1 + loadings), 1e-24))


@logarithms.ignore_float_errors
def given_factor(neuron: GaussianChannel, loadings: Floats, factors: Floats) -> BinaryChannel:
    """Return a neuron's hard decision at each value of a factor, given its loading for each bit.

    The thresholds stay where the neuron's whole noise puts them.
    """
    overlap = Overlap.of(neuron.mean0, neuron.mean1, neuron.var0, neuron.var1)
    if not (overlap.gap or overlap.distance):
        return neuron.hard().broadcast_to(factors.shape)
    order = slice(None, None, 1 if neuron.var1 >= neuron.var0 else -1)  # The narrow class first.
    towards = np.copysign(1, (neuron.mean1 - neuron.mean0) * order.step)
    cuts = np.array(overlap.crossings())  # The narrow class is chosen between them.
    cuts = np.array([cuts, overlap.ratio * cuts - overlap.distance])[order, :, None]
    own = own_share(loadings)[:, None]
    low, high = (cuts.swapaxes(0, 1) - towards * np.outer(loadings, factors)) / own
    inside = (
        log_between(low, high, np.diff(cuts, axis=1)[:, 0] / own) if overlap.gap else log_ndtr(high)
    )
    (l00, l10), (l01, l11) = [inside, np.logaddexp(log_ndtr(low), log_ndtr(-high))][order]
    bias = None
    if not overlap.gap and loadings[0] == loadings[1]:
        bias = log_between(high[1], high[0], overlap.distance / own[0]), np.ones(len(factors))
    return BinaryChannel.from_logs(logarithms.normalise(l00, l01, l10, l11, bias))


@logarithms.ignore_float_errors
def rates_given(voter: BinaryChannel, correlation: float, factors: Floats) -> BinaryChannel:
    """Return a binary voter with both flip probabilities at the quantile Φ(z) of their betas."""
    mean, tail = np.array([[voter.p01], [voter.p10]]), ndtr(-abs(factors))
    rates = np.where(factors < 0, tail > 1 - mean, tail < mean) * 1.0
    if correlation < 1:
        size = min(float(_size(np.array(correlation))), 1e12)
        shapes, low = (size * mean, size * (1 - mean)), factors < 0
        rates[:, low] = betaincinv(*shapes, tail[low])
        rates[:, ~low] = betainccinv(*shapes, tail[~low])
    # SciPy gives no quantile where a shape is 0, nor in the very farthest tails.
    return BinaryChannel(*np.where(mean % 1, np.where(rates >= 0, rates, factors > 0), mean))


@logarithms.ignore_float_errors
def averaged(given: Callable[[Floats], Floats]) -> BinaryChannel:
    """Return the mean of a channel whose `logs` are `given` at each value of a normal factor."""

    def columns(factors: Floats) -> Floats:
        logs = given(factors)
        signed = np.where(logs[:, [BIAS_SIGN]] == [1, -1], logs[:, [LOG_BIAS]], -np.inf)
        return np.hstack([logs[:, LOG_MATRIX], signed])

    l00, l01, l10, l11, more, less = log_normal_mean(columns, 4)
    bias = logarithms.log_difference(more, less)
    return BinaryChannel.from_logs(logarithms.normalise(l00, l01, l10, l11, bias))


def symmetric_logs(channel: Channels) -> Floats:
    """Return the `logs` of a channel, which must be symmetric to have one flip probability."""
    _, l01, l10, *_ = logarithms.unpack(logs := as_binary(channel).logs)
    require(np.exp(l10), l01 == l10, "p10", "equal p01 for voters to share one flip probability")
    return logs


def log_correlated_tails(
    k: Floats, n: Floats, coin: Coin, correlation: Floats
) -> tuple[Floats, Floats]:
    """Return ln P(X < k) and ln P(X ≥ k) for beta-binomial counts, all of one shape."""
    shape, rows = k.shape, k.size
    k, n, rho, coin = k.ravel(), n.ravel(), correlation.ravel(), Coin(*(x.ravel() for x in coin))
    k = np.clip(k, 0, n + 1)

    def term(row: NDArray[np.intp], j: Floats) -> Floats:
        row = row % rows
        return np.asarray(_log_pmf(j, n[row], coin.take(row), rho[row]))[:, None]

    sums = log_sum_range(term, np.append(0 * k, k), np.append(k - 1, n), 1)
    return logarithms.complement(*sums.reshape(2, *shape))


def _size(correlation: Floats) -> Floats:
    """Return the sum of the beta's shapes, kept where floats can tell it from 0 and infinity."""
    return np.clip((1 - correlation) / correlation, 1e-25, 1e100)


def _log_pmf(j: Floats, n: Floats, coin: Coin, correlation: Floats) -> Floats:
    """Return ln P(`j` flips among `n`).

    By Bayes' rule that is likelihood × prior / posterior at any value of the shared flip
    probability. The value taken here is the posterior mean.
    """
    size = _size(correlation)
    log_a, log_b = coin.log_p + np.log(size), coin.log_q + np.log(size)
    a, b = size * np.exp(coin.log_p), size * np.exp(coin.log_q)
    log_heads, log_tails = np.log(j), np.log(n - j)
    log_x = np.logaddexp(log_heads, log_a) - np.log(n + size)
    log_y = np.logaddexp(log_tails, log_b) - np.log(n + size)
    log_x, log_y = logarithms.complement(log_x, log_y)
    excess = coin.excess(j, n) * (size / (n + size))
    return (
        log_split(j, n - j, log_x, log_y, excess)
        + log_split(a, b, log_x, log_y, -excess)
        - log_split(j + a, n - j + b, log_x, log_y, 0.0)
        - np.where(j > 0, np.logaddexp(0, log_heads - log_a), 0)
        - np.where(j < n, np.logaddexp(0, log_tails - log_b), 0)
        + np.log1p(n / size)
    )
