"""Arrays of plain majorities of equal symmetric voters, at a cost that does not grow with count.

With 2m - 1 or 2m voters of bias b, the error is I(1 - b²; m, 1/2) / 2. That incomplete beta is
e^(-m decay) times a modest `factor`, where decay = -ln(1 - b²).
"""

import math

import numpy as np
from scipy.special import betainc, erfcx, zeta

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LINEAR, LN2, LOG_BIAS

_LEAST = 12  # Both series below reach rounding error from this m up.
_CENTRAL_TERMS, _STEEP_TERMS = 10, 24


def _sinh_series() -> list[float]:
    """Return the coefficients of (sinh(t/2) / (t/2))^(-1/2) in powers of t²."""
    slopes = [zeta(2 * k) / 2 / (-4 * math.pi**2) ** k for k in range(1, _CENTRAL_TERMS)]
    series = [1.0]
    for n in range(1, _CENTRAL_TERMS):
        series.append(float(np.dot(slopes[:n], series[::-1])) / n)
    return series


_SINH = _sinh_series()


def symmetric_vote(voter: BinaryChannel, count: Floats) -> Floats:
    """Return the `logs` of a vote for each entry of these flat arrays. A count may be 0."""
    if voter.given and voter.given[0].min(initial=1) > 1e-300:
        flip = voter.given[0]
        bias = 1 - 2 * flip
        decay, sign = np.log1p(bias * bias / (4 * flip * (1 - flip))), np.sign(bias)
    else:
        l00, l01, _, _, size, sign = voter.logs.T
        decay = np.where(size < -1, -np.log1p(-np.exp(2 * size)), -2 * LN2 - l00 - l01)
    m = np.ceil(count / 2)
    exponent = m * decay
    logs = np.empty((6, len(m)))
    large, small, l10, l11, size, signs = logs  # These are views, which are filled in place.
    error = np.exp(np.subtract(np.log(_factor(m, decay) / 2), exponent, out=small))
    np.log1p(-error, out=large)
    np.log1p(-2 * error, out=size)
    signs[:] = sign
    if (weak := np.flatnonzero(~(exponent > 0.01))).size:  # 1 - 2 × error would cancel.
        own = voter[weak].logs[:, LOG_BIAS]
        gain = np.log(betainc(0.5, m[weak], np.exp(2 * np.maximum(own, LINEAR))))
        size[weak] = np.where(m[weak] > 0, gain + np.minimum(own - LINEAR, 0), -np.inf)
        lean = np.exp(size[weak])
        small[weak], large[weak] = np.log1p(-lean) - LN2, np.log1p(lean) - LN2
        signs[m == 0] = 0
    if (inverted := sign < 0).any():
        small[inverted], large[inverted] = large[inverted], small[inverted]
    l10[:], l11[:] = small, large
    return logs.T


def _factor(m: Floats, decay: Floats) -> Floats:
    """Return I(e^-decay; m, 1/2) × e^(m decay)."""
    lifted = np.maximum(m, _LEAST)
    factor, beta = _central(lifted, decay)
    if (steep := np.flatnonzero(decay > 1)).size:
        factor[steep] = _steep(lifted[steep], decay[steep])
    factor /= beta
    if (few := np.flatnonzero(m < _LEAST)).size:  # Each pair of voters fewer adds one term.
        part, own = factor[few], m[few]
        rest, bias = np.exp(-decay[few]), np.sqrt(-np.expm1(-decay[few]))
        for j in range(_LEAST - 1, int(own.min()) - 1, -1):
            np.add(math.comb(2 * j, j) / 4**j * bias, rest * part, out=part, where=own <= j)
        factor[few] = part
    return factor


def _central(m: Floats, decay: Floats) -> tuple[Floats, Floats]:
    """Return the beta integral times e^(m decay), and the complete beta function.

    Both come from DiDonato and Morris's series of incomplete gamma functions, which is summed from
    its far end. The integral holds up to a decay of 1.
    """
    inverse = 1 / (m - 0.25)
    weight, rest = np.full_like(m, _SINH[-1]), np.zeros_like(m)
    for k in range(2 * _CENTRAL_TERMS - 3, -1, -1):
        rest *= decay
        rest += weight
        weight *= inverse
        weight *= k + 0.5
        if k % 2 == 0:
            weight += _SINH[k // 2]
    beta = weight * np.sqrt(np.pi * inverse)
    integral = beta * erfcx(np.sqrt(decay / inverse)) + rest * inverse * np.sqrt(decay)
    return integral * np.exp(decay / 4), beta


def _steep(m: Floats, decay: Floats) -> Floats:
    """Return the same integral for a decay above 1, as a series in the odds (1 - b²) / b²."""
    odds, total = 1 / np.expm1(decay), np.ones_like(m)
    for j in range(_STEEP_TERMS, 0, -1):
        total = 1 + total * odds / (m + j) * (0.5 - j)
    return np.asarray(total * np.sqrt(1 + odds) / m)
