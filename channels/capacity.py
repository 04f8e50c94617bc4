"""Entropy, mutual information and capacity of binary channels.

A binary symmetric channel with crossover p has the capacity C = 1 - H(p) bits, where H is the
binary entropy. In plain code:

>>> from math import log2
>>> from channels import BSC
>>> p = 0.11
>>> round(1 + p * log2(p) + (1 - p) * log2(1 - p), 12), round(BSC(p).capacity, 12)
(0.500084041835, 0.500084041835)

That subtraction loses every digit as p nears 1/2. So a good channel is described by H(p) itself,
and a poor one by its bias b = 1 - 2p, in which C ln 2 = b atanh(b) + ln(1 - b²) / 2. Asymmetric
channels follow further down. The functions that take `logs` serve `BinaryChannel`'s properties.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, exprel, xlog1py

from channels.numerics import logarithms
from channels.numerics.checks import Floats, Real, probabilities
from channels.numerics.logarithms import BIAS_SIGN, LN2, LOG_BIAS, LOG_MATRIX

_LN_LN2 = math.log(LN2)
_DIAGONAL = np.array([[1.0, -1], [-1, 1]])


def binary_entropy(probability: ArrayLike) -> Real:
    """Return the entropy of a bit, H(p) = -p log2(p) - (1 - p) log2(1 - p).

    Parameters
    ----------
    probability
        The probability p that the bit is 1.

    Returns
    -------
    float or ndarray
        The entropy in bits.

    Raises
    ------
    ValueError
        If `probability` lies outside [0, 1].

    Examples
    --------
    >>> round(binary_entropy(0.11), 6)
    0.499916
    """
    p = probabilities(probability, "probability")
    return logarithms.scalar_or_array((entr(p) - xlog1py(1 - p, -p)) / LN2)


def _log_bsc_gap(log_right: Real, log_wrong: Real) -> Floats:
    """Return ln(1 - C) = ln H(p), which is the form for a good symmetric channel."""
    return _log_entropy(log_right, log_wrong) - _LN_LN2


def _log_bsc_capacity(log_bias: Real) -> Floats:
    """Return ln C from the bias b = 1 - 2p, which is the form for a poor symmetric channel."""
    return np.asarray(2 * log_bias + np.log(_over_square(np.exp(log_bias))) - _LN_LN2)


def _over_square(bias: Real) -> Floats:
    """Return C / b² in nats, where C = b atanh(b) + ln(1 - b²) / 2. It is NaN for b = 1."""
    bias = np.maximum(bias, 1e-10)
    square = bias * bias
    return np.arctanh(bias) / bias + np.log1p(-square) / (2 * square)


def log_capacity_and_gap(logs: Floats) -> tuple[Floats, Floats]:
    """Return ln C and ln(1 - C) for the channels with these `logs`, with C in bits."""
    symmetric = logarithms.has_equal_flips(logs)
    if symmetric and logs.ndim == 1:  # One channel needs only one of the two forms.
        l00, l01, _, _, size, _ = logs.tolist()
        small = _log_bsc_capacity(size) if size < -0.25 else _log_bsc_gap(l00, l01)
        large = np.asarray(math.log1p(-math.exp(small)) + 0.0)
        return (small, large) if size < -0.25 else (large, small)
    l00, l01, _, _, size, _ = logarithms.unpack(logs)
    capacity = _log_bsc_capacity(size) if symmetric else log_information(logs, best_prior(logs))
    gap = _log_bsc_gap(l00, l01) if symmetric else _log_asymmetric_gap(logs)
    poor = capacity < -LN2
    small = np.where(poor, capacity, gap)
    large = np.log1p(-np.exp(small)) + 0.0
    return np.where(poor, small, large), np.where(poor, large, small)


def _log_asymmetric_gap(logs: Floats) -> Floats:
    """Return ln(1 - C) by Muroga's closed form, which is stable for a good channel."""
    l00, l01, l10, l11, size, sign = logarithms.unpack(logs)
    first, second = _log_entropy(l00, l01), _log_entropy(l10, l11)
    h0, h1, bias = np.exp(first), np.exp(second), sign * np.exp(size)
    c0 = (np.exp(l01) * h1 - np.exp(l11) * h0) / bias
    c1 = (np.exp(l10) * h0 - np.exp(l00) * h1) / bias
    mean = np.logaddexp(first, second) - LN2
    muroga = np.log(-np.log1p((np.expm1(c0) + np.expm1(c1)) / 2))
    return np.where(mean < -45, mean, muroga) - _LN_LN2


@logarithms.ignore_float_errors
def inverse_binary_entropy(entropy: ArrayLike) -> Real:
    """Return the probability p from 0 to 1/2 for which H(p) is `entropy`.

    A binary symmetric channel of capacity C has the crossover whose entropy is 1 - C.

    Parameters
    ----------
    entropy
        The binary entropy, in bits.

    Returns
    -------
    float or ndarray
        The probability.

    Raises
    ------
    ValueError
        If `entropy` lies outside [0, 1].

    Examples
    --------
    >>> round(inverse_binary_entropy(0.5), 6)
    0.110028
    """
    bits = probabilities(entropy, "entropy")
    nats, deficit = bits * LN2, (1 - bits) * LN2
    p, bias = nats / (1 - 2 * np.log(nats)), np.sqrt(2 * deficit)
    for _ in range(7):  # Newton's method: on p for low entropies, on 1 - 2p for high ones.
        p = p - (entr(p) - xlog1py(1 - p, -p) - nats) / (np.log1p(-p) - np.log(p))
        bias = bias - (bias**2 * _over_square(bias) - deficit) / np.arctanh(bias)
    low, high = np.where(p > 0, p, 0.0), np.where(bits < 1, (1 - bias) / 2, 0.5)
    return logarithms.scalar_or_array(np.where(bits < 0.6, low, high))


def log_information(logs: Floats, prior: Real) -> Floats:
    """Return ln of the mutual information in bits, when the input is 1 with probability `prior`."""
    zero, one = np.log1p(-prior), np.log(prior)
    from_zero, from_one = _log_divergences(logs, zero, one)
    total = np.logaddexp(zero + from_zero, one + from_one) - _LN_LN2
    some = (logs[..., BIAS_SIGN] != 0) & (prior > 0) & (prior < 1)
    return np.where(some, np.minimum(total, 0), -np.inf)


def log_information_of_rows(rows: Floats, gap: Floats, sign: Floats, prior: float) -> Floats:
    """Do as `log_information` does for ``rows[..., sent, received]`` of any number of outputs.

    `gap` and `sign` are the logarithm and the sign of the second row less the first.
    """
    priors = np.log([[1 - prior], [prior]])
    output = np.logaddexp.reduce(rows + priors, -2, keepdims=True)
    signs = sign[..., None, :] * _DIAGONAL[1, :, None]
    terms = priors + _log_excess(rows, output, gap[..., None, :] + priors[::-1], signs)
    terms = np.where(output > -np.inf, terms, -np.inf)
    return np.minimum(logarithms.log_sum(logarithms.log_sum(terms)) - _LN_LN2, 0)


def best_prior(logs: Floats) -> Floats:
    """Return the probability of sending 1 that reaches capacity.

    The output is then equally far, in divergence, from both rows of the matrix. The difference
    of those divergences is linear in the output's log-odds, so one step from 1/2 is exact.
    """
    l00, l01, l10, l11, size, sign = logarithms.unpack(logs)
    zero, one = np.logaddexp(l00, l10) - LN2, np.logaddexp(l01, l11) - LN2
    from_zero, from_one = _log_divergences(logs, -LN2, -LN2)
    scale = zero + one - 2 * size
    pull = np.exp(from_one + scale) - np.exp(from_zero + scale)
    step = pull * sign * np.exp(size - zero - one)
    prior = 0.5 + pull * exprel(step) / (1 + np.exp(one) * np.expm1(step))
    # The best prior always lies in this range (Majani), however coarse a huge logarithm is.
    return np.where(np.isfinite(prior), np.clip(prior, 1 / math.e, 1 - 1 / math.e), 0.5)


def _log_entropy(first: Real, second: Real) -> Floats:
    """Return ln of the binary entropy in nats, from ln p and ln(1 - p)."""
    small = np.minimum(first, second)
    p = np.maximum(np.exp(small), 1e-300)
    return np.asarray(small + np.log(-np.maximum(small, -1e308) - (1 - p) * np.log1p(-p) / p))


def _log_divergences(logs: Floats, zero: Real, one: Real) -> tuple[Floats, ...]:
    """Return ln of each row's divergence from the output, given ln of the two priors."""
    rows = logs[..., LOG_MATRIX].reshape(*logs.shape[:-1], 2, 2)
    priors = logarithms.pack(zero, one)[..., None]
    output = np.logaddexp.reduce(rows + priors, -2, keepdims=True)
    distance = logs[..., LOG_BIAS, None, None] + priors[..., ::-1, :]
    terms = _log_excess(rows, output, distance, logs[..., BIAS_SIGN, None, None] * _DIAGONAL)
    return logarithms.unpack(np.logaddexp(terms[..., 0], terms[..., 1]))


def _log_excess(x: Real, y: Real, distance: Real, sign: Real) -> Floats:
    """Return ln(X ln(X/Y) - X + Y), from ln X, ln Y, and ln|X - Y| with its sign."""
    t = sign * np.exp(distance - y)
    series = 1 / 2 - t * (
        1 / 6 - t * (1 / 12 - t * (1 / 20 - t * (1 / 30 - t * (1 / 42 - t / 56))))
    )
    shape = np.where(np.abs(t) < 0.01, series, (xlog1py(1 + t, t) - t) / (t * t))
    ratio = np.maximum(x - y, -1e308)
    below = y + np.log(np.exp(ratio) * (ratio - 1) + 1)
    above = x + np.log(ratio + np.expm1(-ratio))
    far = np.where(ratio < 0, below, above)
    return np.where(np.abs(t) < 0.5, 2 * distance - y + np.log(shape), far)
