"""Entropy, mutual information and capacity of binary channels, in forms that do not cancel.

Apart from the entropy and its inverse, these take a channel's `logs`; they are behind the
properties of `BinaryChannel`.
"""

import math
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, exprel, xlog1py

from channels.numerics.checks import Floats, Real, probabilities
from channels.numerics.logarithms import (
    LN2,
    has_equal_flips,
    ignore_float_errors,
    pack,
    scalar_or_array,
    unpack,
)

_LN_LN2 = math.log(LN2)
_DIAGONAL = np.array([[1.0, -1], [-1, 1]])


def binary_entropy(probability: ArrayLike) -> Real:
    """The entropy, in bits, of a bit that is 1 with this probability.

    Examples
    --------
    >>> round(binary_entropy(0.11), 6)
    0.499916
    """
    p = probabilities(probability, "probability")
    return scalar_or_array((entr(p) - xlog1py(1 - p, -p)) / LN2)


@ignore_float_errors
def inverse_binary_entropy(entropy: ArrayLike) -> Real:
    """The probability from 0 to 1/2 whose entropy is `entropy` bits.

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
        bias = bias - (bias**2 * _symmetric_shape(bias) - deficit) / np.arctanh(bias)
    low, high = np.where(p > 0, p, 0.0), np.where(bits < 1, (1 - bias) / 2, 0.5)
    return scalar_or_array(np.where(bits < 0.6, low, high))


def log_information(logs: Floats, prior: Real) -> Floats:
    """ln of the mutual information in bits, when the input is 1 with probability `prior`."""
    zero, one = np.log1p(-prior), np.log(prior)
    from_zero, from_one = _log_divergences(logs, zero, one)
    total = np.logaddexp(zero + from_zero, one + from_one) - _LN_LN2
    return np.where((logs[..., 5] != 0) & (prior > 0) & (prior < 1), np.minimum(total, 0), -np.inf)


def best_prior(logs: Floats) -> Floats:
    """The probability of sending 1 that reaches capacity.

    The output is then equally far, in divergence, from both rows of the matrix. The difference
    of those divergences is linear in the output's log-odds, so one step from 1/2 is exact.
    """
    l00, l01, l10, l11, size, sign = unpack(logs)
    zero, one = np.logaddexp(l00, l10) - LN2, np.logaddexp(l01, l11) - LN2
    from_zero, from_one = _log_divergences(logs, -LN2, -LN2)
    scale = zero + one - 2 * size
    pull = np.exp(from_one + scale) - np.exp(from_zero + scale)
    step = pull * sign * np.exp(size - zero - one)
    prior = 0.5 + pull * exprel(step) / (1 + np.exp(one) * np.expm1(step))
    # The best prior always lies in this range (Majani), however coarse a huge logarithm is.
    return np.where(np.isfinite(prior), np.clip(prior, 1 / math.e, 1 - 1 / math.e), 0.5)


def log_capacity_and_gap(logs: Floats) -> tuple[Floats, Floats]:
    """ln(capacity) and ln(1 - capacity), with the capacity in bits."""
    symmetric = has_equal_flips(logs)
    if symmetric and logs.ndim == 1:  # One channel needs only one of the two forms.
        l00, l01, _, _, size, _ = logs.tolist()
        if size < -0.25:
            capacity = 2 * size + math.log(_symmetric_shape(math.exp(size))) - _LN_LN2
            return np.asarray(capacity), np.asarray(math.log1p(-math.exp(capacity)) + 0.0)
        gap = _log_entropy(l00, l01) - _LN_LN2
        return np.asarray(math.log1p(-math.exp(gap)) + 0.0), gap
    l00, l01, l10, l11, size, sign = unpack(logs)
    if symmetric:
        capacity = 2 * size + np.log(_symmetric_shape(np.exp(size))) - _LN_LN2
        gap = _log_entropy(l00, l01) - _LN_LN2
    else:
        capacity = log_information(logs, best_prior(logs))
        # Muroga's closed form, which is stable for a good channel.
        first, second = _log_entropy(l00, l01), _log_entropy(l10, l11)
        h0, h1, bias = np.exp(first), np.exp(second), sign * np.exp(size)
        c0 = (np.exp(l01) * h1 - np.exp(l11) * h0) / bias
        c1 = (np.exp(l10) * h0 - np.exp(l00) * h1) / bias
        mean = np.logaddexp(first, second) - LN2
        muroga = np.log(-np.log1p((np.expm1(c0) + np.expm1(c1)) / 2))
        gap = np.where(mean < -45, mean, muroga) - _LN_LN2
    poor = capacity < -LN2
    return (
        np.where(poor, capacity, np.log1p(-np.exp(gap))) + 0.0,
        np.where(poor, np.log1p(-np.exp(capacity)), gap) + 0.0,
    )


def _symmetric_shape(bias: Real) -> Floats:
    """A symmetric channel's capacity in nats, over its squared bias. NaN at a bias of 1."""
    bias = np.maximum(bias, 1e-10)
    square = bias * bias
    return np.arctanh(bias) / bias + np.log1p(-square) / (2 * square)


def _log_entropy(first: Real, second: Real) -> Floats:
    """ln of the entropy in nats, from ln p and ln(1 - p)."""
    small = np.minimum(first, second)
    p = np.maximum(np.exp(small), 1e-300)
    return cast(Floats, small + np.log(-np.maximum(small, -1e308) - (1 - p) * np.log1p(-p) / p))


def _log_divergences(logs: Floats, zero: Real, one: Real) -> tuple[Floats, ...]:
    """ln of each row's divergence from the output, given ln of the two input probabilities."""
    rows, priors = logs[..., :4].reshape(*logs.shape[:-1], 2, 2), pack(zero, one)[..., None]
    output = np.logaddexp.reduce(rows + priors, -2, keepdims=True)
    distance = logs[..., 4, None, None] + priors[..., ::-1, :]
    terms = _log_excess(rows, output, distance, logs[..., 5, None, None] * _DIAGONAL)
    return unpack(np.logaddexp(terms[..., 0], terms[..., 1]))


def _log_excess(x: Real, y: Real, distance: Real, sign: Real) -> Floats:
    """ln(X ln(X/Y) - X + Y), which is never negative, from ln X, ln Y and ln|X - Y|."""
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
