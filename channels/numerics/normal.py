"""Areas under the normal curve, and how two normal densities overlap.

Results are logarithms that keep their digits. The overlap gives a Gaussian channel's thresholds,
the errors of its hard decision, and its capacity.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import erf, expit, log_expit, log_ndtr

from channels.numerics.checks import Array, Floats, Real
from channels.numerics.logarithms import LN2

LOG_ROOT_TAU = 0.5 * math.log(math.tau)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


def log_density(z: Array) -> Array:
    """Return the logarithm of the standard normal density."""
    return -0.5 * z * z - LOG_ROOT_TAU


def log_between(low: Real, high: Real, width: Real) -> Floats:
    """Return ln P(low < Z < high), given a `width` that has more digits than `high - low`."""
    with np.errstate(all="ignore"):
        near, far = np.minimum(high, -low), np.minimum(low, -high)  # Mirrored to the left.
        top = log_ndtr(near)
        centre = np.asarray(near - width / 2)
        # Far out, the two tails round to one float, but the lower falls at least this fast.
        fall = np.fmin(log_ndtr(far) - top, width * centre)
        result = np.full(centre.shape, top + np.log1p(-np.exp(fall)))
        if (narrow := width * (1 + abs(centre)) < 2).any():
            half, centre = np.full(centre.shape, width / 2)[narrow], centre[narrow]
            steps = _NODES[:, None] * half
            shape = _WEIGHTS @ np.exp(-steps * (centre + steps / 2))
            result[narrow] = log_density(centre) + np.log(half * shape)
    return np.where(top == -np.inf, top, result)


def panels(edges: Floats) -> tuple[Floats, Floats]:
    """Return the nodes and weights of a Gauss-Legendre rule on each gap between `edges`."""
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()


class Overlap(NamedTuple):
    """Two normal classes in standard form.

    In the narrow class, z is standard normal. In the wide one, `ratio * z - distance` is.
    """

    ratio: Floats  # Of the standard deviations, at most 1.
    distance: Floats  # Between the means, in deviations of the wide class.
    gap: Floats  # 1 - ratio², without cancellation.
    spread: Floats  # -ln ratio², likewise.

    @classmethod
    def of(cls, mean0: Real, mean1: Real, var0: Real, var1: Real) -> "Overlap":
        """Put N(mean0, var0) and N(mean1, var1) in standard form."""
        low, high = np.minimum(var0, var1), np.maximum(var0, var1)
        gap = (high - low) / high
        spread = np.where(gap < 0.5, -np.log1p(-np.minimum(gap, 0.5)), np.log(high) - np.log(low))
        deviation = np.sqrt(high)
        return cls(np.sqrt(low) / deviation, abs(mean1 - mean0) / deviation, gap, spread)

    def log_ratio(self, z: Floats) -> Floats:
        """Return ln(wide density / narrow density) at `z`."""
        r, d = self.ratio, self.distance
        return (self.gap / (1 + r) * z + d) * ((1 + r) * z - d) / 2 - self.spread / 2

    def crossings(self, level: Real = 0.0) -> tuple[Floats, Floats]:
        """Return the lower and upper z at which `log_ratio` is `level`, or NaN if none."""
        r, d, shift = self.ratio, self.distance, self.spread + 2 * level
        with np.errstate(all="ignore"):
            root = np.where((self.gap == 0) | (d > 1e150), d, np.sqrt(d * d + self.gap * shift))
            total = r * d + root
            return -total / self.gap, d * (d / total) + shift / total

    def hard_logs(self) -> tuple[Floats, Floats, Floats]:
        """Return ln P(error | narrow), ln P(error | wide) and ln bias of the hard decision."""
        r, d, gap, spread = self
        if not gap.any():
            error = np.asarray(log_ndtr(-d / 2))
            with np.errstate(divide="ignore"):
                return error, error, np.log(erf(d / math.sqrt(8)))
        low, high = self.crossings()
        with np.errstate(all="ignore"):
            root = np.hypot(d, np.sqrt(gap * spread))
            total = d + r * root
            wide_low, wide_high = -total / gap, r * r * spread / total - d * (d / total)
            narrow_error = np.logaddexp(log_ndtr(low), log_ndtr(-high))
            wide_error = log_between(wide_low, wide_high, 2 * r * root / gap)
            # The bias is the area between each crossing's two standard scores.
            bias = np.logaddexp(
                log_between(wide_high, high, gap / (1 + r) * high + d),
                log_between(low, wide_low, gap * spread / ((root + d) * (1 + r))),
            )
        same = root == 0  # Identical classes leave the decision to a coin.
        narrow_error, wide_error = np.where(same, -LN2, [narrow_error, wide_error])
        return narrow_error, wide_error, np.where(same, -np.inf, np.minimum(bias, 0))


# With equal variances the information is an integral of an even, analytic function against a
# Gaussian, which the trapezoid rule gives to rounding. A weak channel takes its nodes in standard
# scores and sums what is known; a strong one takes them in log-likelihood ratios and sums what is
# lost.
_SCORES = 0.4 * np.arange(1, 26, dtype=np.float64)
_SCORE_WEIGHTS = 0.8 * np.exp(log_density(_SCORES)) / LN2
_LEVELS = 0.5 * (np.arange(170) + 0.5)
_LEVEL_EXPONENTS = -(_LEVELS**2) / 8
_LEVEL_WEIGHTS = -(
    np.exp(_LEVELS / 2) * log_expit(_LEVELS) + np.exp(-_LEVELS / 2) * log_expit(-_LEVELS)
) / (2 * LN2 * math.sqrt(8 * math.pi))


def log_antipodal_capacity(amplitude: float) -> float:
    """Return ln of the capacity in bits of N(±amplitude, 1)."""
    snr = amplitude * amplitude
    if snr > 0.25:
        area = float(np.exp(_LEVEL_EXPONENTS / snr).dot(_LEVEL_WEIGHTS))
        return math.log1p(-area * math.exp(-snr / 2) / amplitude)
    if snr > 1e-9:
        x = amplitude * _SCORES
        sinh = np.sinh(x)
        known = x * sinh - np.cosh(x) * np.log1p(sinh * sinh) / 2
        return math.log(known.dot(_SCORE_WEIGHTS)) - snr / 2
    return 2 * math.log(amplitude) - math.log(2 * LN2) - snr / 2 if amplitude else -math.inf


def log_capacity(overlap: Overlap) -> float:
    """Return ln of the capacity in bits of one pair of classes, at the best prior."""
    if overlap.gap == 0:
        return log_antipodal_capacity(float(overlap.distance) / 2)
    if overlap.distance > 100:  # What is lost is below the smallest float.
        return -0.0
    grid = np.arange(-40.0, 41)
    weak = overlap.ratio > 0.2 and overlap.distance < 2
    wide_grid = (grid[28:-28] + overlap.distance) / overlap.ratio if weak else grid
    edges = np.concatenate([grid, wide_grid, *overlap.crossings(2 * grid)])
    z, weights = panels(np.unique(edges[abs(edges) <= (70 if weak else 40)]))
    level, narrow = overlap.log_ratio(z), np.log(weights) + log_density(z)
    return _log_known(level, narrow) if weak else math.log1p(-_lost(level, narrow))


def _log_known(level: Floats, narrow: Floats) -> float:
    """Return ln of a weak channel's capacity, from the log ratio and log mass of each node."""
    keep = level < 600
    level, narrow, prior = level[keep], narrow[keep], 0.5
    excess = np.expm1(level)
    for _ in range(6):  # Newton's method, from a prior that is within 0.14 of the best.
        mixed = np.log1p(prior * excess)
        mass = np.exp(narrow + mixed)
        of_narrow, of_wide = mass @ _divergence(-mixed), mass @ _divergence(level - mixed)
        information = (1 - prior) * of_narrow + prior * of_wide
        prior += float((of_wide - of_narrow) / (mass @ (excess / (1 + prior * excess)) ** 2))
    return math.log(information / LN2)


def _divergence(x: Floats) -> Floats:
    """Return x eˣ - eˣ + 1, whose mean over log ratios is a Kullback-Leibler divergence."""
    series = x * x * np.polyval([(k - 1) / math.factorial(k) for k in range(11, 1, -1)], x)
    return np.where(abs(x) < 0.1, series, x * np.exp(x) - np.expm1(x))


def _lost(level: Floats, narrow: Floats) -> float:
    """Return one bit less a strong channel's capacity, summed where the classes overlap."""
    of_narrow, of_wide, odds = np.exp(narrow), np.exp(narrow + level), 0.0
    for _ in range(6):  # Newton's method on the log odds of the prior.
        prior, tilt = expit(odds), math.tanh(odds / 2)
        doubt_narrow = -of_narrow @ log_expit(-level - odds)
        doubt_wide = -of_wide @ log_expit(level + odds)
        unfair = (tilt * odds + math.log1p(-tilt * tilt)) / 2
        lost = unfair + (1 - prior) * doubt_narrow + prior * doubt_wide
        confusion = of_narrow @ expit(level + odds) + of_wide @ expit(-level - odds)
        odds += float((doubt_narrow - doubt_wide - odds) / (1 - confusion))
    return float(lost / LN2)
