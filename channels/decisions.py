"""The ways in which a Gaussian neuron can decide, and what each is worth.

Equation numbers are those of Cortese, *Stochastic Computation* (1995). `prior` is the probability
that the bit is 1, and ``costs[guess][truth]`` is the cost of each outcome: by default 1 for an
error and 0 otherwise. Channels and observations may be arrays, which broadcast.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_ndtr, logit

from channels.binary import BinaryChannel
from channels.evidence import rule_score
from channels.gaussian import GaussianChannel
from channels.numerics.checks import (
    Floats,
    Real,
    common_shape,
    finite,
    numbers,
    positive,
    probabilities,
    require,
)
from channels.numerics.logarithms import (
    LN2,
    ignore_float_errors,
    normalise,
    scalar_or_array,
    unpack,
)
from channels.numerics.normal import Overlap, log_between, log_density

_ERRORS = ((0, 1), (1, 0))
_DEVIATIONS: dict[str, Callable[[Real, Real], Real]] = {  # From two variances to one.
    "geometric": lambda zero, one: np.sqrt(zero) * np.sqrt(one),
    "arithmetic": lambda zero, one: ((np.sqrt(zero) + np.sqrt(one)) / 2) ** 2,
    "min": np.minimum,
    "max": np.maximum,
}


@ignore_float_errors
def boundaries(
    channel: GaussianChannel, *, prior: ArrayLike = 0.5, costs: ArrayLike = _ERRORS
) -> tuple[Real, Real]:
    """The two thresholds of the likelihood-ratio test, lower first.

    The class of smaller variance is chosen between them, and 0 if the variances are equal; one
    threshold is then infinite. They coincide if that class is never chosen.

    Examples
    --------
    >>> [round(y, 4) for y in boundaries(GaussianChannel(0, 0, 1024 / 3, 1024))]
    [-23.7169, 23.7169]
    """
    wide_is_one = channel.var1 >= channel.var0
    sign, level = np.where(wide_is_one, 1, -1), _level(prior, costs)
    shape = Overlap.of(channel.mean0, channel.mean1, channel.var0, channel.var1)
    low, high = shape.crossings(sign * level)
    always = (sign * level == np.inf) | ((shape.gap + shape.distance == 0) & (level >= 0))
    never = (sign * level == -np.inf) | np.isnan(low) | np.isnan(high)
    low = np.where(always, -np.inf, np.where(never, 0, low))
    high = np.where(always, np.inf, np.where(never, 0, high))
    centre = np.where(wide_is_one, channel.mean0, channel.mean1)
    towards = np.where(channel.mean1 >= channel.mean0, sign, -sign)
    step = towards * np.sqrt(np.minimum(channel.var0, channel.var1))
    ends = centre + step * low, centre + step * high
    return scalar_or_array(np.minimum(*ends)), scalar_or_array(np.maximum(*ends))


@ignore_float_errors
def likelihood_test(
    channel: GaussianChannel, *, prior: ArrayLike = 0.5, costs: ArrayLike = _ERRORS
) -> BinaryChannel:
    """The decision of least expected cost (Eq. 18): the thesis's pseudo-hard rule.

    With the defaults it is `channel.hard()`.

    Examples
    --------
    >>> costs = [[0, 9], [1, 0]]  # A miss costs nine false alarms.
    >>> round(risk(likelihood_test(GaussianChannel.antipodal(1), costs=costs), costs=costs), 6)
    0.350303
    """
    low, high = boundaries(channel, prior=prior, costs=costs)
    entries: list[Any] = []
    for mean, variance in (channel.mean0, channel.var0), (channel.mean1, channel.var1):
        deviation = np.sqrt(variance)
        first, last = (low - mean) / deviation, (high - mean) / deviation
        inside = log_between(first, last, (high - low) / deviation)
        outside = np.logaddexp(log_ndtr(first), log_ndtr(-last))
        entries.extend(np.where(channel.var1 >= channel.var0, [inside, outside], [outside, inside]))
    logs = normalise(*entries)
    even = np.asarray(_level(prior, costs) == 0)
    return BinaryChannel.from_logs(np.where(even[..., None], channel.hard().logs, logs))


@ignore_float_errors
def best_threshold(
    channel: GaussianChannel, *, prior: ArrayLike = 0.5, costs: ArrayLike = _ERRORS
) -> Real:
    """The threshold at which `threshold_test` costs least; infinite if a constant is best."""
    low, high = boundaries(channel, prior=prior, costs=costs)
    towards = np.where(channel.mean1 >= channel.mean0, 1, -1)
    # Only where the ratio rises through its level is the cost at a minimum.
    crossing: Real = np.where((channel.var1 >= channel.var0) == (towards > 0), high, low)
    level = _level(prior, costs)
    _, false_alarm, miss, *_ = unpack(_step(channel, crossing))
    cost = expit(level) * np.exp(false_alarm) + expit(-level) * np.exp(miss)
    constant = np.where(level > 0, towards, -towards) * np.inf
    return scalar_or_array(
        np.where((cost <= expit(-np.abs(level))) | (level == 0), crossing, constant)
    )


@ignore_float_errors
def threshold_test(channel: GaussianChannel, threshold: ArrayLike | None = None) -> BinaryChannel:
    """The decision by one threshold (Eq. 3), by default the one of least error.

    It says 1 on the side of `mean1`, and above the threshold if the means are equal.

    Examples
    --------
    >>> texture = GaussianChannel(0, 0, 1024 / 3, 1024)
    >>> round(threshold_test(texture).crossover, 4), round(texture.crossover, 4)
    (0.4352, 0.3703)
    """
    cut = numbers(best_threshold(channel) if threshold is None else threshold, "threshold")
    require(cut, ~np.isnan(cut), "threshold", "be a number")
    return BinaryChannel.from_logs(_step(channel, cut))


def _step(channel: GaussianChannel, threshold: Real) -> Floats:
    towards = np.where(channel.mean1 >= channel.mean0, 1, -1)
    zero = towards * (threshold - channel.mean0) / np.sqrt(channel.var0)
    one = towards * (threshold - channel.mean1) / np.sqrt(channel.var1)
    gap: Floats = np.where(zero == one, 0.0, zero - one)
    bias = log_between(np.minimum(zero, one), np.maximum(zero, one), abs(gap)), np.sign(gap)
    return normalise(log_ndtr(zero), log_ndtr(-zero), log_ndtr(one), log_ndtr(-one), bias)


def sigmoid(channel: GaussianChannel, y: ArrayLike, *, prior: ArrayLike = 0.5) -> Real:
    """P(1 | y) - P(0 | y), the exact sigmoid (Eq. 21).

    It is a tanh for equal variances (Eq. 29), and a Mexican hat for equal means (Eq. 53).

    Examples
    --------
    >>> sigmoid(GaussianChannel(0, 0, 1, 9), [-6, 0, 6]).round(3).tolist()
    [1.0, -0.5, 1.0]
    """
    return scalar_or_array(rule_score("soft", _log_odds(channel, y, prior)))


def posterior(channel: GaussianChannel, y: ArrayLike, *, prior: ArrayLike = 0.5) -> Real:
    """P(1 | y)."""
    return scalar_or_array(expit(_log_odds(channel, y, prior)))


def confidence(channel: GaussianChannel, y: ArrayLike, *, prior: ArrayLike = 0.5) -> Real:
    """The probability that the likelier bit is the true one, given `y`."""
    return scalar_or_array(expit(abs(_log_odds(channel, y, prior))))


def _log_odds(channel: GaussianChannel, y: ArrayLike, prior: ArrayLike) -> Floats:
    return channel.log_likelihood_ratio(y) + logit(probabilities(prior, "prior"))


@ignore_float_errors
def tanh_form(
    channel: GaussianChannel, *, deviation: str = "geometric", shifted: bool = False
) -> tuple[Real, Real]:
    """The gain and offset for which ``tanh(gain × (y - offset))`` stands in for `sigmoid`.

    It is exact for equal variances (Eq. 29).

    Parameters
    ----------
    deviation
        How two standard deviations become one (Eq. 37): `"geometric"` or `"arithmetic"` mean,
        `"min"` or `"max"`.
    shifted
        Whether the offset moves from midway between the means to where the densities cross, which
        is the point that Eq. 36 approximates.

    Examples
    --------
    >>> tanh_form(GaussianChannel(-1, 1, 1, 4))
    (0.5, 0.0)
    """
    if deviation not in _DEVIATIONS:
        raise ValueError(f"deviation must be one of {', '.join(_DEVIATIONS)}, got {deviation!r}")
    effective = _DEVIATIONS[deviation](channel.var0, channel.var1)
    offset = best_threshold(channel) if shifted else (channel.mean0 + channel.mean1) / 2
    return scalar_or_array((channel.mean1 - channel.mean0) / (2 * effective)), scalar_or_array(
        offset
    )


@ignore_float_errors
def tanh_density(
    z: ArrayLike, mean: ArrayLike, variance: ArrayLike, gain: ArrayLike, offset: ArrayLike = 0
) -> Real:
    """The density at `z` of ``tanh(gain × (y - offset))`` for y ~ N(mean, variance) (Eq. 44).

    Examples
    --------
    >>> tanh_density([-1, 0, 0.5], mean=1, variance=1, gain=1).round(4).tolist()
    [0.0, 0.242, 0.4806]
    """
    z, gain = finite(z, "z"), finite(gain, "gain")
    require(gain, gain != 0, "gain", "not be 0")
    deviation = np.sqrt(positive(variance, "variance"))
    score = (np.arctanh(z) / gain + finite(offset, "offset") - finite(mean, "mean")) / deviation
    density = np.exp(log_density(score)) / (abs(gain) * deviation * (1 - z) * (1 + z))
    return scalar_or_array(np.where(abs(z) < 1, density, 0.0))


def cost_threshold(costs: ArrayLike) -> float:
    """The value of `sigmoid` above which 1 is the cheaper guess (Eq. 69, with its sign put right).

    Examples
    --------
    >>> cost_threshold([[0, 9], [1, 0]])
    -0.8
    """
    false_alarm, miss = _regrets(costs)
    return (false_alarm - miss) / (false_alarm + miss)


def risk(decision: BinaryChannel, *, prior: ArrayLike = 0.5, costs: ArrayLike = _ERRORS) -> Real:
    """The expected cost of a decision. With the default costs it is the probability of error."""
    one = probabilities(prior, "prior")
    given = (decision.hard().matrix * _cost_table(costs).T).sum(-1)
    return scalar_or_array((1 - one) * given[..., 0] + one * given[..., 1])


def _cost_table(costs: ArrayLike) -> Floats:
    table = finite(costs, "costs")
    if table.shape != (2, 2):
        raise ValueError(f"costs must be a 2 × 2 table, costs[guess][truth], got {costs!r:.80}")
    return table


def _regrets(costs: ArrayLike) -> tuple[float, float]:
    """What a false alarm and a miss cost beyond the right guess."""
    (right0, miss), (false_alarm, right1) = table = _cost_table(costs).tolist()
    if false_alarm <= right0 or miss <= right1:
        raise ValueError(f"costs must make each wrong guess dearer than the right one, got {table}")
    return false_alarm - right0, miss - right1


def _level(prior: ArrayLike, costs: ArrayLike) -> Floats:
    """The log-likelihood ratio above which 1 is the cheaper guess."""
    false_alarm, miss = _regrets(costs)
    return np.asarray(np.log(false_alarm / miss) - logit(probabilities(prior, "prior")))


def matched_filter(
    signal0: ArrayLike, signal1: ArrayLike, variance: ArrayLike
) -> tuple[Floats, GaussianChannel]:
    """The best linear neuron for two known signals in independent Gaussian noise (Eq. 63).

    Samples lie along the last axis, and `variance` is that of each. Returns the weights, and the
    channel of the weighted sum, which is the log-likelihood ratio plus a constant.

    Examples
    --------
    >>> weights, neuron = matched_filter([-1] * 10, [1] * 10, variance=4)
    >>> round(neuron.crossover, 6)
    0.056923
    """
    zero, one = finite(signal0, "signal0"), finite(signal1, "signal1")
    noise = positive(variance, "variance")
    common_shape(signal0=zero.shape, signal1=one.shape, variance=noise.shape)
    weights = np.atleast_1d((one - zero) / noise)
    spread = (weights * (one - zero)).sum(-1)
    if not spread.all():
        raise ValueError(f"signal0 and signal1 must differ, got {signal0!r:.80} for both")
    mean0, mean1 = (weights * zero).sum(-1), (weights * one).sum(-1)
    return weights, GaussianChannel(mean0, mean1, spread, spread)


def shannon_capacity(snr: ArrayLike) -> Real:
    """log2(1 + snr): Shannon's bits per second and hertz, for a ratio of powers.

    A hertz carries two real samples, so half of this bounds a `GaussianChannel`'s capacity. The two
    agree at a low ratio; at a high one a single bit of input stops at 1.

    Examples
    --------
    >>> shannon_capacity(15) / 2, round(GaussianChannel.antipodal(1 / 15).capacity, 4)
    (2.0, 0.9998)
    """
    ratio = finite(snr, "snr")
    return scalar_or_array(np.log1p(require(ratio, ratio >= 0, "snr", "be 0 or more")) / LN2)
