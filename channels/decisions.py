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
from channels.numerics import checks, logarithms
from channels.numerics.checks import Floats, Real
from channels.numerics.logarithms import LN2, ignore_float_errors, scalar_or_array, unpack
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
    """Return the two thresholds of `likelihood_test`, the lower first.

    They are the outputs at which the two guesses have the same expected cost. The class of smaller
    variance is chosen between them, and they coincide if it is never chosen. If the variances are
    equal, 0 is chosen between them, and one threshold is infinite.

    Parameters
    ----------
    channel
        The Gaussian neuron. It may be an array of them.
    prior
        The probability that the bit is 1.
    costs
        The cost of each outcome, as ``costs[guess][truth]``. By default an error costs 1.

    Returns
    -------
    tuple
        The lower and the upper threshold.

    Raises
    ------
    ValueError
        If `prior` lies outside [0, 1], or `costs` is not a 2 × 2 table that makes errors dearer.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 14.3.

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
    """Return the decision of least expected cost, which the thesis calls pseudo-hard.

    With the defaults it is `channel.hard()`. With C for `costs`, it says 1 when::

        p(y | 1) / p(y | 0) > (1 - prior) (C[1][0] - C[0][0]) / (prior (C[0][1] - C[1][1]))

    Parameters
    ----------
    channel
        The Gaussian neuron. It may be an array of them.
    prior
        The probability that the bit is 1.
    costs
        The cost of each outcome, as ``costs[guess][truth]``. By default an error costs 1.

    Returns
    -------
    BinaryChannel
        The channel from the bit to the decision.

    Raises
    ------
    ValueError
        If `prior` lies outside [0, 1], or `costs` is not a 2 × 2 table that makes errors dearer.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 18.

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
    logs = logarithms.normalise(*entries)
    even = np.asarray(_level(prior, costs) == 0)
    return BinaryChannel.from_logs(np.where(even[..., None], channel.hard().logs, logs))


@ignore_float_errors
def best_threshold(
    channel: GaussianChannel, *, prior: ArrayLike = 0.5, costs: ArrayLike = _ERRORS
) -> Real:
    """Return the threshold at which `threshold_test` costs least.

    It is the one of `boundaries` at which the guess changes from 0 to 1 in the direction from
    `mean0` to `mean1`, unless a constant guess costs less.

    Parameters
    ----------
    channel
        The Gaussian neuron. It may be an array of them.
    prior
        The probability that the bit is 1.
    costs
        The cost of each outcome, as ``costs[guess][truth]``. By default an error costs 1.

    Returns
    -------
    float or ndarray
        The threshold, which is infinite if a constant guess is best.

    Raises
    ------
    ValueError
        If `prior` lies outside [0, 1], or `costs` is not a 2 × 2 table that makes errors dearer.

    Examples
    --------
    >>> round(best_threshold(GaussianChannel.antipodal(1), prior=0.1), 4)
    1.0986
    """
    low, high = boundaries(channel, prior=prior, costs=costs)
    towards = np.where(channel.mean1 >= channel.mean0, 1, -1)
    # Only where the ratio rises through its level is the cost at a minimum.
    crossing: Real = np.where((channel.var1 >= channel.var0) == (towards > 0), high, low)
    level = _level(prior, costs)
    _, false_alarm, miss, *_ = unpack(_step(channel, crossing))
    cost = expit(level) * np.exp(false_alarm) + expit(-level) * np.exp(miss)
    constant = np.where(level > 0, towards, -towards) * np.inf
    better = (cost <= expit(-np.abs(level))) | (level == 0)
    return scalar_or_array(np.where(better, crossing, constant))


@ignore_float_errors
def threshold_test(channel: GaussianChannel, threshold: ArrayLike | None = None) -> BinaryChannel:
    """Return the decision by one threshold.

    It says 1 on the side of `mean1`, and above the threshold t if the means are equal. For mean0 <
    mean1, p01 = Q((t - mean0) / √var0) and p10 = Q((mean1 - t) / √var1), where Q is the normal
    tail.

    Parameters
    ----------
    channel
        The Gaussian neuron. It may be an array of them.
    threshold
        The threshold t. By default it is the one of least error.

    Returns
    -------
    BinaryChannel
        The channel from the bit to the decision.

    Raises
    ------
    ValueError
        If `threshold` is NaN.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 3.

    Examples
    --------
    >>> texture = GaussianChannel(0, 0, 1024 / 3, 1024)
    >>> round(threshold_test(texture).crossover, 4), round(texture.crossover, 4)
    (0.4352, 0.3703)
    """
    cut = checks.numbers(best_threshold(channel) if threshold is None else threshold, "threshold")
    checks.require(cut, ~np.isnan(cut), "threshold", "be a number")
    return BinaryChannel.from_logs(_step(channel, cut))


def _step(channel: GaussianChannel, threshold: Real) -> Floats:
    """Return the `logs` of the decision by one threshold."""
    towards = np.where(channel.mean1 >= channel.mean0, 1, -1)
    zero = towards * (threshold - channel.mean0) / np.sqrt(channel.var0)
    one = towards * (threshold - channel.mean1) / np.sqrt(channel.var1)
    gap: Floats = np.where(zero == one, 0.0, zero - one)
    bias = log_between(np.minimum(zero, one), np.maximum(zero, one), abs(gap)), np.sign(gap)
    entries = log_ndtr(zero), log_ndtr(-zero), log_ndtr(one), log_ndtr(-one)
    return logarithms.normalise(*entries, bias)


def sigmoid(channel: GaussianChannel, y: ArrayLike, *, prior: ArrayLike = 0.5) -> Real:
    """Return the exact sigmoid, P(1 | y) - P(0 | y).

    It is tanh(L / 2) for the posterior log-odds L. As a function of y, that is a tanh for equal
    variances, and a Mexican hat for equal means.

    Parameters
    ----------
    channel
        The Gaussian neuron. It may be an array of them.
    y
        The neuron's output.
    prior
        The probability that the bit is 1.

    Returns
    -------
    float or ndarray
        The difference, from -1 to 1.

    Raises
    ------
    ValueError
        If `y` is not finite, or `prior` lies outside [0, 1].

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 21, 29 and 53.

    Examples
    --------
    >>> sigmoid(GaussianChannel(0, 0, 1, 9), [-6, 0, 6]).round(3).tolist()
    [1.0, -0.5, 1.0]
    """
    return scalar_or_array(rule_score("soft", _log_odds(channel, y, prior)))


def posterior(channel: GaussianChannel, y: ArrayLike, *, prior: ArrayLike = 0.5) -> Real:
    """Return P(1 | y), by Bayes' rule.

    It is prior p(y | 1) / (prior p(y | 1) + (1 - prior) p(y | 0)).

    Parameters
    ----------
    channel
        The Gaussian neuron. It may be an array of them.
    y
        The neuron's output.
    prior
        The probability that the bit is 1.

    Returns
    -------
    float or ndarray
        The probability that the bit is 1.

    Raises
    ------
    ValueError
        If `y` is not finite, or `prior` lies outside [0, 1].

    Examples
    --------
    >>> round(posterior(GaussianChannel.antipodal(1), 1), 4)
    0.8808
    """
    return scalar_or_array(expit(_log_odds(channel, y, prior)))


def confidence(channel: GaussianChannel, y: ArrayLike, *, prior: ArrayLike = 0.5) -> Real:
    """Return the probability that the likelier bit is the true one, max P(bit | y).

    Parameters
    ----------
    channel
        The Gaussian neuron. It may be an array of them.
    y
        The neuron's output.
    prior
        The probability that the bit is 1.

    Returns
    -------
    float or ndarray
        The probability, from 1/2 to 1.

    Raises
    ------
    ValueError
        If `y` is not finite, or `prior` lies outside [0, 1].

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 20.6.

    Examples
    --------
    >>> round(confidence(GaussianChannel.antipodal(1), -1), 4)
    0.8808
    """
    return scalar_or_array(expit(abs(_log_odds(channel, y, prior))))


def _log_odds(channel: GaussianChannel, y: ArrayLike, prior: ArrayLike) -> Floats:
    return channel.log_likelihood_ratio(y) + logit(checks.probabilities(prior, "prior"))


@ignore_float_errors
def tanh_form(
    channel: GaussianChannel, *, deviation: str = "geometric", shifted: bool = False
) -> tuple[Real, Real]:
    """Return the gain and offset that let ``tanh(gain × (y - offset))`` mimic `sigmoid`.

    The gain is (mean1 - mean0) / (2 σ²). The form is exact if both classes have the variance σ².

    Parameters
    ----------
    channel
        The Gaussian neuron. It may be an array of them.
    deviation
        How two standard deviations become one σ: by their `"geometric"` or `"arithmetic"` mean,
        their `"min"` or their `"max"`.
    shifted
        Whether the offset moves from midway between the means to where the densities cross.

    Returns
    -------
    tuple
        The gain and the offset.

    Raises
    ------
    ValueError
        If `deviation` is not one of its four names.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 29, 36 and 37.

    Examples
    --------
    >>> tanh_form(GaussianChannel(-1, 1, 1, 4))
    (0.5, 0.0)
    """
    if deviation not in _DEVIATIONS:
        raise ValueError(f"deviation must be one of {', '.join(_DEVIATIONS)}, got {deviation!r}")
    effective = _DEVIATIONS[deviation](channel.var0, channel.var1)
    offset = best_threshold(channel) if shifted else (channel.mean0 + channel.mean1) / 2
    gain = (channel.mean1 - channel.mean0) / (2 * effective)
    return scalar_or_array(gain), scalar_or_array(offset)


@ignore_float_errors
def tanh_density(
    z: ArrayLike, mean: ArrayLike, variance: ArrayLike, gain: ArrayLike, offset: ArrayLike = 0
) -> Real:
    """Return the density of ``z = tanh(gain × (y - offset))`` for a normal y.

    It is the density of y at atanh(z) / gain + offset, divided by |gain| (1 - z²).

    Parameters
    ----------
    z
        The value of the tanh.
    mean, variance
        The mean and the variance of y.
    gain, offset
        The parameters of the tanh.

    Returns
    -------
    float or ndarray
        The density, which is 0 unless -1 < z < 1.

    Raises
    ------
    ValueError
        If an argument is not finite, `variance` is not positive, or `gain` is 0.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 44.

    Examples
    --------
    >>> tanh_density([-1, 0, 0.5], mean=1, variance=1, gain=1).round(4).tolist()
    [0.0, 0.242, 0.4806]
    """
    z, gain = checks.finite(z, "z"), checks.finite(gain, "gain")
    checks.require(gain, gain != 0, "gain", "not be 0")
    deviation = np.sqrt(checks.positive(variance, "variance"))
    y = np.arctanh(z) / gain + checks.finite(offset, "offset")
    score = (y - checks.finite(mean, "mean")) / deviation
    density = np.exp(log_density(score)) / (abs(gain) * deviation * (1 - z) * (1 + z))
    return scalar_or_array(np.where(abs(z) < 1, density, 0.0))


def cost_threshold(costs: ArrayLike) -> float:
    """Return the value of `sigmoid` above which 1 is the cheaper guess.

    If a false alarm costs a more than the right guess, and a miss m more, it is (a - m) / (a + m).

    Parameters
    ----------
    costs
        The cost of each outcome, as ``costs[guess][truth]``.

    Returns
    -------
    float
        The threshold, between -1 and 1.

    Raises
    ------
    ValueError
        If `costs` is not a 2 × 2 table that makes errors dearer.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 69, whose sign is put right here.

    Examples
    --------
    >>> cost_threshold([[0, 9], [1, 0]])
    -0.8
    """
    false_alarm, miss = _regrets(costs)
    return (false_alarm - miss) / (false_alarm + miss)


def risk(decision: BinaryChannel, *, prior: ArrayLike = 0.5, costs: ArrayLike = _ERRORS) -> Real:
    """Return the expected cost of a decision, Σ P(truth) P(guess | truth) costs[guess][truth].

    Parameters
    ----------
    decision
        The channel from the bit to the guess.
    prior
        The probability that the bit is 1.
    costs
        The cost of each outcome, as ``costs[guess][truth]``. By default an error costs 1.

    Returns
    -------
    float or ndarray
        The expected cost. With the default costs it is the probability of error.

    Raises
    ------
    ValueError
        If `prior` lies outside [0, 1], or `costs` is not a 2 × 2 table.

    Examples
    --------
    >>> risk(BinaryChannel(0.25, 0.125), costs=[[0, 8], [1, 0]])
    0.625
    """
    one = checks.probabilities(prior, "prior")
    given = (decision.hard().matrix * _cost_table(costs).T).sum(-1)
    return scalar_or_array((1 - one) * given[..., 0] + one * given[..., 1])


def _cost_table(costs: ArrayLike) -> Floats:
    table = checks.finite(costs, "costs")
    if table.shape != (2, 2):
        raise ValueError(f"costs must be a 2 × 2 table, costs[guess][truth], got {costs!r:.80}")
    return table


def _regrets(costs: ArrayLike) -> tuple[float, float]:
    """Return what a false alarm and a miss cost beyond the right guess."""
    (right0, miss), (false_alarm, right1) = table = _cost_table(costs).tolist()
    if false_alarm <= right0 or miss <= right1:
        raise ValueError(f"costs must make each wrong guess dearer than the right one, got {table}")
    return false_alarm - right0, miss - right1


def _level(prior: ArrayLike, costs: ArrayLike) -> Floats:
    """Return the log-likelihood ratio above which 1 is the cheaper guess."""
    false_alarm, miss = _regrets(costs)
    return np.asarray(np.log(false_alarm / miss) - logit(checks.probabilities(prior, "prior")))


def matched_filter(
    signal0: ArrayLike, signal1: ArrayLike, variance: ArrayLike
) -> tuple[Floats, GaussianChannel]:
    """Return the best linear neuron for two known signals in independent Gaussian noise.

    Its weights are (signal1 - signal0) / variance, so that the weighted sum is the log-likelihood
    ratio plus a constant.

    Parameters
    ----------
    signal0, signal1
        The signal that is sent for a 0, and for a 1. Samples lie along the last axis.
    variance
        The variance of the noise in each sample.

    Returns
    -------
    ndarray
        The weights.
    GaussianChannel
        The channel from the bit to the weighted sum.

    Raises
    ------
    ValueError
        If the signals are equal, a variance is not positive, or the shapes do not broadcast.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 19 and Eq. 63.

    Examples
    --------
    >>> weights, neuron = matched_filter([-1] * 10, [1] * 10, variance=4)
    >>> round(neuron.crossover, 6)
    0.056923
    """
    zero, one = checks.finite(signal0, "signal0"), checks.finite(signal1, "signal1")
    noise = checks.positive(variance, "variance")
    checks.common_shape(signal0=zero.shape, signal1=one.shape, variance=noise.shape)
    weights = np.atleast_1d((one - zero) / noise)
    spread = (weights * (one - zero)).sum(-1)
    if not spread.all():
        raise ValueError(f"signal0 and signal1 must differ, got {signal0!r:.80} for both")
    mean0, mean1 = (weights * zero).sum(-1), (weights * one).sum(-1)
    return weights, GaussianChannel(mean0, mean1, spread, spread)


def shannon_capacity(snr: ArrayLike) -> Real:
    """Return Shannon's capacity of a band-limited channel, log2(1 + snr).

    A hertz carries two real samples, so half of this bounds a `GaussianChannel`'s capacity. The two
    agree at a low ratio, but at a high one a single bit of input stops at 1.

    Parameters
    ----------
    snr
        The ratio of the signal's power to the noise's.

    Returns
    -------
    float or ndarray
        The capacity in bits per second and hertz.

    Raises
    ------
    ValueError
        If `snr` is negative or not finite.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 19.1.

    Examples
    --------
    >>> shannon_capacity(15) / 2, round(GaussianChannel.antipodal(1 / 15).capacity, 4)
    (2.0, 0.9998)
    """
    ratio = checks.finite(snr, "snr")
    return scalar_or_array(np.log1p(checks.require(ratio, ratio >= 0, "snr", "be 0 or more")) / LN2)
