"""The log-likelihood ratio of a Gaussian neuron that sees the bit itself: a closed form."""

import math

import numpy as np
from scipy.special import log1p

from channels.checks import Floats, Real
from channels.gaussian import GaussianChannel
from channels.sums.tilted import Complexes, Part, Tilted


class Quadratic:
    """The law of a z² + b z + k for a standard normal z."""

    def __init__(self, channel: GaussianChannel, sent: int) -> None:
        own, other = (channel.var1, channel.var0) if sent else (channel.var0, channel.var1)
        distance = (channel.mean1 - channel.mean0) / math.sqrt(other)
        self.a = (other - own) / other / 2
        self.b = math.sqrt(own / other) * distance
        spread = math.log1p(-2 * self.a) if self.a < 0.25 else math.log(own) - math.log(other)
        self.k = (spread - distance * distance) / 2
        self.vertex = self.k - self.b * self.b / (4 * self.a) if self.a else math.inf
        self.low = self.vertex if self.a > 0 else -math.inf
        self.high = self.vertex if self.a < 0 else math.inf

    def tilt(self, c: float, reach: float) -> Tilted | None:
        precision = 1 - 2 * self.a * c
        if precision <= 0:
            return None
        shift = c * self.b / precision
        a, b = self.a / precision, self.b / precision**1.5  # Tilted, it has the same form.
        mean, variance = self.k + shift * (self.b + self.a * shift) + a, 2 * a * a + b * b
        log_mass = c * (self.k + shift * self.b / 2) - math.log1p(-2 * self.a * c) / 2

        def centred(s: Real) -> Real:
            return (s * s * b * b / (1 - 2 * a * s) - log1p(-2 * a * s)) / 2 - a * s

        def growth(u: Floats) -> Floats:
            return np.where(2 * a * u < 1, centred(u), np.inf)

        def envelope(t: float) -> float:
            return math.exp(centred(1j * t).real)

        def factor(s: Complexes) -> Real:
            return np.exp(b * b / (4 * a) * s / (1 - 2 * a * s)) / np.sqrt(1 - 2 * a * s)

        def parts(t: float) -> list[Part] | None:
            if envelope(t) < 1e-18:
                return []
            return [Part(self.vertex, factor)] if 2 * abs(a) * t >= 1 else None

        size = abs(self.k) + math.sqrt(variance)
        return Tilted(
            log_mass,
            mean,
            variance,
            (c * size, size),
            40,
            growth,
            lambda starts, offsets: centred(1j * (starts[:, None] + offsets)),
            envelope,
            parts,
        )
