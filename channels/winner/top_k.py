"""The likelihood-ratio test on the k largest of n equal Gaussian neurons.

The k winners are dependent, but given the level t of the last of them, the others are independent
values beyond t. So the moment generating function of their log-likelihood ratio is one integral
over t, and the error is its inverse Laplace transform along a line through the saddle point.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, log_ndtr

from channels.numerics.checks import Floats, Real
from channels.numerics.logarithms import log_add, log_sum
from channels.numerics.normal import log_density, panels
from channels.order import log_sides, window

MAX_TERMS = 2e6


@dataclass(frozen=True)
class TopK:
    """The `winners` largest of `count` values from N(mean0, var0).

    The test may mistake them for values from N(mean1, var1).
    """

    mean0: float
    mean1: float
    var0: float
    var1: float
    count: float
    winners: int
    signed: bool

    def _log_integrand(self, s: Real, level: Floats) -> Floats:
        # p0^(1-s) p1^s is a normal curve of this precision, centre and area.
        """Return ln of the moment generating function's integrand, at the last winner's level."""
        first, second = (1 - s) / self.var0, s / self.var1
        precision = first + second
        centre = (first * self.mean0 + second * self.mean1) / precision
        gap = first * second / precision * (self.mean1 - self.mean0) ** 2
        area = -(s * math.log(self.var1 / self.var0) + np.log(precision * self.var0) + gap) / 2
        root = np.sqrt(precision)
        z = (centre - level) * root
        at, beyond = log_density(z), log_ndtr(z)
        if not self.signed:
            z = (-centre - level) * root
            at, beyond = log_add(at, log_density(z)), log_add(beyond, log_ndtr(z))
        total = self.winners * area + at + np.log(root) + (self.winners - 1) * beyond
        if losers := self.count - self.winners:
            level = level if self.signed else np.maximum(level, 1e-300)
            zero = log_sides(level, self.mean0, math.sqrt(self.var0), self.signed)[0]
            one = log_sides(level, self.mean1, math.sqrt(self.var1), self.signed)[0]
            total = total + losers * (zero + s * (one - zero))
        return total - betaln(self.winners, losers + 1)

    def _levels(self, s: float, pieces: int) -> tuple[Floats, Floats]:
        """Return nodes and weights over the levels that matter at a real `s`."""
        precision = (1 - s) / self.var0 + s / self.var1
        centre = ((1 - s) * self.mean0 / self.var0 + s * self.mean1 / self.var1) / precision
        means = np.array([centre, self.mean0, self.mean1])
        means = means if self.signed else abs(means)
        reach = 20 * math.sqrt(max(1 / precision, self.var0, self.var1))
        low = means.min() - reach if self.signed else 0.0
        ends = window(lambda t: self._log_integrand(s, t), low, means.max() + reach)
        return panels(np.linspace(*ends, pieces + 1))

    def _cumulant(self, s: float) -> float:
        levels, weights = self._levels(s, 16)
        return float(log_sum(self._log_integrand(s, levels) + np.log(weights)))

    def log_error(self) -> tuple[float, float]:
        """Return ln P(the test chooses the other class), and its relative error."""
        from scipy.optimize import minimize_scalar

        pole = self.var1 / (self.var1 - self.var0) if self.var1 > self.var0 else math.inf
        top = 0.0
        while top < 25 and math.exp(top + 1) < pole and self._cumulant(math.exp(top)) < 3:
            top += 1
        saddle = minimize_scalar(
            lambda u: self._cumulant(math.exp(u)) - u,
            bounds=(-8, min(top + 1, math.log(0.95 * pole))),
            options={"xatol": 1e-4},
        )
        s = math.exp(saddle.x)
        peak, nudge = saddle.fun + saddle.x, 0.01 * s
        bend = self._cumulant(s + nudge) + self._cumulant(s - nudge) - 2 * peak
        spread = math.sqrt(max(bend / nudge**2, 0) + 1 / s**2)
        # The trapezoid rule repeats the tilted distribution with this period.
        period = min(24 * spread + 40 / min(s, pole - s), 4000 * spread)

        value, error, reach = math.nan, 1.0, 16
        while True:
            step = math.tau / period
            frequencies = np.arange(0, reach / spread, step)
            levels, weights = self._levels(s, reach + 16)
            if reach > 32 and (error < 1e-8 or len(frequencies) * len(levels) > MAX_TERMS):
                return (peak + math.log(value), error) if value > 0 else (math.nan, math.inf)
            line = s + 1j * frequencies
            parts = np.array_split(line[:, None], len(line) // 200 + 1)
            rows = (np.exp(self._log_integrand(part, levels) - peak) @ weights for part in parts)
            transform = np.concatenate(list(rows))
            # A smooth cut-off, since the transform of few winners falls only as a power.
            terms = (transform / line).real * np.exp(-36 * (frequencies * spread / reach) ** 12)
            last, value = value, step / math.pi * (terms.sum() - terms[0] / 2)
            error, reach, period = abs(last / value - 1), 2 * reach, 1.1 * period
