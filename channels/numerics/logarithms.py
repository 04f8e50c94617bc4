"""Arithmetic on logarithms of probabilities, and on the six that describe a binary channel.

A channel's `logs` are ``[ln p00, ln p01, ln p10, ln p11, ln|bias|, sign of bias]`` on the last
axis. They are redundant on purpose: whichever of these quantities is tiny keeps its digits.

ln 0 = -inf is an ordinary value here, and both branches of a `where` are evaluated, so public
functions that call these are decorated with `ignore_float_errors`.
"""

import math
from typing import cast

import numpy as np

from channels.numerics.checks import Array, Floats, Mask, Real

LOG_P00, LOG_P01, LOG_P10, LOG_P11, LOG_BIAS, BIAS_SIGN = range(6)  # The columns of `logs`.
LOG_MATRIX, LOG_FLIPS, SIGNED_BIAS = slice(0, 4), slice(1, 3), slice(4, 6)
LOG_ROWS = slice(0, 2), slice(2, 4)  # Indexed by the bit that is sent.
LOG_SAYS = slice(0, 3, 2), slice(1, 4, 2)  # Indexed by the bit that is received.
MIRRORED_ROW = slice(1, None, -1)  # The first row reversed: the second, in a symmetric channel.

LN2 = math.log(2)
LINEAR = -200.0  # ln of a bias so small that the bias of any vote is linear in it.
PERFECT = (0.0, -math.inf, -math.inf, 0.0, 0.0, 1.0)
ignore_float_errors = np.errstate(all="ignore")


def scalar_or_array(value: Real) -> Real:
    """Return a Python float for a scalar, and the array itself otherwise."""
    return value if getattr(value, "ndim", 0) else float(value)


def decimal(log: float, digits: int = 12) -> str:
    """Write exp(log) in decimal, to the digits that are known, even beyond a float's range."""
    if not -math.inf < log < -700:
        return repr(float(f"{math.exp(log):.{digits}g}"))
    exponent, fraction = divmod(log / math.log(10), 1)
    digits = min(digits, 14 - int(math.log10(-log)))  # The exponent uses up the rest.
    if digits < 1:
        return f"10^({exponent:.12g})"
    mantissa, _, carry = f"{10**fraction:.{digits - 1}e}".partition("e")
    return f"{float(mantissa):.{digits}g}e{exponent + int(carry):.0f}"


def log_add(first: Array, second: Array) -> Array:
    """Return ln(exp(first) + exp(second)). Unlike `np.logaddexp`, it takes complex numbers."""
    top = np.maximum(first.real, second.real)
    return cast(Array, top + np.log(np.exp(first - top) + np.exp(second - top)))


def log_sum(terms: Floats, axis: int = -1) -> Floats:
    """Return ln Σ exp(terms). SciPy's `logsumexp` costs ten times as much on small arrays."""
    top = np.maximum(terms.max(axis, keepdims=True, initial=-np.inf), -1e308)
    return cast(Floats, np.log(np.exp(terms - top).sum(axis)) + top.squeeze(axis))


def log_difference(first: Real, second: Real) -> tuple[Floats, Floats]:
    """Return ln|exp(first) - exp(second)|, and the sign of that difference."""
    gap = np.where(first == second, 0.0, first - second)
    return np.maximum(first, second) + np.log(-np.expm1(-np.abs(gap))), np.sign(gap)


def signed_log_sum(terms: Floats, signs: Floats, axis: int = -1) -> tuple[Floats, Floats]:
    """Return ln|Σ signs × exp(terms)|, and the sign of that sum."""
    top = np.maximum(terms.max(axis, keepdims=True, initial=-np.inf), -1e308)
    total = (signs * np.exp(terms - top)).sum(axis)
    return np.log(np.abs(total)) + top.squeeze(axis), np.sign(total)


def log_ratio_of(given0: Real, given1: Real, difference: Real, sign: Real) -> Floats:
    """Return `given1 - given0`, two log probabilities, without cancellation.

    `difference` and `sign` are the logarithm and the sign of the difference of the probabilities.
    """
    with np.errstate(invalid="ignore"):
        size = np.logaddexp(0, difference - np.minimum(given0, given1))
        return np.where(difference == -np.inf, 0.0, sign * size)[()]


def complement(first: Real, second: Real) -> tuple[Floats, Floats]:
    """Recompute the larger of ln p and ln(1 - p) from the smaller, which has the digits."""
    small = np.minimum(np.minimum(first, second), -LN2)
    large = np.log1p(-np.exp(small))
    return np.where(first < second, small, large), np.where(first > second, small, large)


def pack(*columns: Real) -> Floats:
    """Stack broadcast columns along a new last axis."""
    logs = np.empty((*np.broadcast(*columns).shape, len(columns)))
    for index, column in enumerate(columns):
        logs[..., index] = column
    return logs


def unpack(logs: Floats) -> tuple[Floats, ...]:
    """Return the columns of the last axis."""
    return tuple(logs[..., index] for index in range(logs.shape[-1]))


def has_equal_flips(logs: Floats) -> bool:
    """Say whether every channel in `logs` flips both bits alike."""
    if logs.size == 6:
        one = logs.ravel().tolist()
        return bool(one[LOG_P00] == one[LOG_P11] and one[LOG_P01] == one[LOG_P10])
    l00, l01, l10, l11, _, _ = unpack(logs)
    return bool((l01 == l10).all() and (l00 == l11).all())


def normalise(
    l00: Real, l01: Real, l10: Real, l11: Real, bias: tuple[Real, Real] | None = None
) -> Floats:
    """Return consistent `logs` from the entries of a matrix whose rows sum to about 1.

    `bias` is the logarithm and sign of the bias, where the caller knows them better than a
    subtraction would. Near ±1 the bias always comes from the small entries.
    """
    l00, l01 = complement(l00, l01)
    l10, l11 = complement(l10, l11)
    if bias is None:  # p11 - p01 = p00 - p10: subtract the smaller pair.
        ones = np.maximum(l11, l01) < np.maximum(l00, l10)
        bias = log_difference(np.where(ones, l11, l00), np.where(ones, l01, l10))
    size, sign = bias
    lost = np.where(sign > 0, np.exp(l01) + np.exp(l10), np.exp(l00) + np.exp(l11))
    size = np.where(lost < 0.5, np.log1p(-lost), size)
    return pack(l00, l01, l10, l11, size, np.where(size > -np.inf, sign, 0.0))


def cancels(l00: Real, l01: Real, l10: Real, l11: Real, gap: float = 0.01) -> Mask:
    """Find where the rows are so alike that subtracting them would cost the bias its digits.

    That is where the logarithms of the rarer output differ by less than `gap`. Large logarithms are
    coarser, and need more.
    """
    ones = l01 + l11 < l00 + l10
    first: Floats = np.where(ones, l01, l00)
    second: Floats = np.where(ones, l11, l10)
    return np.abs(first - second) < gap * np.minimum(1 - first, 20)


def from_flips(p01: Real, p10: Real) -> Floats:
    """Return the `logs` of a channel with these two flip probabilities."""
    bias = bias_of(p01, p10)
    lost = np.where(bias > 0, p01 + p10, (1 - p01) + (1 - p10))
    size = np.where(lost < 0.5, np.log1p(-lost), np.log(np.abs(bias)))
    return pack(np.log1p(-p01), np.log(p01), np.log(p10), np.log1p(-p10), size, np.sign(bias))


def from_two_floats(p01: float, p10: float) -> list[float]:
    """Do as `from_flips` does for one channel with no zeros, in a tenth of the time."""
    bias = float(bias_of(p01, p10))
    lost = p01 + p10 if bias > 0 else (1 - p01) + (1 - p10)
    size = math.log1p(-lost) if lost < 0.5 else math.log(abs(bias))
    sign = math.copysign(1, bias)
    return [math.log1p(-p01), math.log(p01), math.log(p10), math.log1p(-p10), size, sign]


def bias_of(p01: Real, p10: Real) -> Real:
    """Return 1 - p01 - p10, rounded only once: the first subtraction's error is added back."""
    rest = 1 - p01
    return (rest - p10) + ((1 - rest) - p01)
