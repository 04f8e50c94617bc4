"""The distributions of the scores that a soft vote adds, and how each is tilted.

Tilting reweights a distribution by exp(c × score), so that the rare sums that make the vote err
become typical. Continuous scores come as `Copies`, and discrete ones as a bank of `Atoms`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import log1p

from channels.numerics.checks import Complexes, Floats
from channels.numerics.logarithms import log_sum


class Part(NamedTuple):
    """One term, exp(s × anchor) × factor(s), of a transform far from the real axis.

    An anchor is a score at which there is an atom or an edge. The factor does not oscillate.
    """

    anchor: float
    factor: Callable[[Complexes], Complexes]


class Tilted(NamedTuple):
    """A distribution that has been tilted, and then scaled to a mass of 1."""

    log_mass: float  # Before that scaling.
    mean: float
    variance: float
    noise: tuple[float, float]  # Rounding in the transform at t is ε × (first + second × t).
    cost: int  # Of one value of the transform, in products.
    growth: Callable[[Floats], Floats]  # ln E exp(u (score - mean)).
    # ln E exp(it (score - mean)) at t = start + offset, as a matrix of starts by offsets.
    log_transform: Callable[[Floats, Floats], Complexes]
    envelope: Callable[[float], float]  # The size of the transform's peaks from t on.
    parts: Callable[[float], list[Part] | None]  # Valid from t on; None if t is too small.


class ScoreDistribution(Protocol):
    """The distribution of one continuous score."""

    @property
    def low(self) -> float:
        """The lowest score."""

    @property
    def high(self) -> float:
        """The highest score."""

    def tilt(self, c: float, reach: float) -> Tilted | None:
        """Tilt by `c`, for frequencies up to `reach`. Return None if that costs too much."""


def transform_less_one(
    scores: Floats, masses: Floats, starts: Floats, offsets: Floats
) -> NDArray[np.complex128]:
    """Return Σ mass × expm1(i (start + offset) score) over the last axis, as a matrix."""
    first = _turn_less_one(starts[:, None] * scores[..., None, :]) * masses[..., None, :]
    second = _turn_less_one(scores[..., None] * offsets)
    result = (first + masses[..., None, :]) @ second
    result += first.sum(-1, keepdims=True)
    return result


def _turn_less_one(angle: Floats) -> NDArray[np.complex128]:
    """Return expm1(i × angle), several times faster than NumPy's complex function."""
    tangent = np.tan(angle / 2)
    result = np.empty(angle.shape, np.complex128)
    result.imag = sine = 2 * tangent / (1 + tangent * tangent)
    result.real = -tangent * sine
    return result


class Copies(NamedTuple):
    """Independent copies of a continuous score, each silent with probability `failure`."""

    distribution: ScoreDistribution
    copies: float
    failure: float = 0.0

    @property
    def high(self) -> float:
        """The highest sum of all the copies."""
        return self.copies * (
            max(self.distribution.high, 0) if self.failure else self.distribution.high
        )

    def tilt_one(self, c: float, reach: float) -> Tilted | None:
        """Return the distribution of one copy, tilted by `c`."""
        heard = self.distribution.tilt(c, reach)
        return _with_silence(heard, self.failure) if heard and self.failure else heard


def _with_silence(heard: Tilted, failure: float) -> Tilted:
    """Mix a tilted distribution with an atom at 0, whose mass was `failure` before the tilt."""
    log_silent, log_heard = math.log(failure), math.log1p(-failure) + heard.log_mass
    log_mass = float(np.logaddexp(log_silent, log_heard))
    log_silent, log_heard = log_silent - log_mass, log_heard - log_mass
    silent, share = math.exp(log_silent), math.exp(log_heard)
    mean, lead = share * heard.mean, silent * heard.mean

    def log_transform(starts: Floats, offsets: Floats) -> Complexes:
        s = 1j * (starts[:, None] + offsets)
        spoken = np.exp(heard.log_transform(starts, offsets) + s * lead)
        return np.log(silent * np.exp(-s * mean) + share * spoken)

    def scaled(part: Part) -> Part:
        return Part(part.anchor, lambda s: share * part.factor(s))

    def parts(t: float) -> list[Part] | None:
        found = heard.parts(t)
        atom = Part(0.0, lambda s: np.full_like(s, silent))
        return None if found is None else [*map(scaled, found), atom]

    return Tilted(
        log_mass,
        mean,
        share * heard.variance + mean * lead,
        (1 + share * heard.noise[0], heard.noise[1]),
        heard.cost + 100,
        lambda u: np.logaddexp(log_silent - u * mean, log_heard + u * lead + heard.growth(u)),
        log_transform,
        lambda t: silent + share * heard.envelope(t),
        parts,
    )


class Atoms(NamedTuple):
    """Discrete inputs, with a row for each kind. A row's masses may sum to less than 1."""

    scores: Floats  # Finite, and 0 where there is no mass.
    log_masses: Floats
    copies: Floats

    def _tops(self) -> Floats:
        return np.asarray(np.where(self.log_masses > -np.inf, self.scores, -np.inf).max(-1))

    @property
    def high(self) -> float:
        """The highest sum of all the inputs."""
        return float(self.copies @ self._tops())

    @property
    def weight(self) -> float:
        """The size of the sum, against which a tie is judged."""
        return float(self.copies @ abs(self.scores).max(-1))

    @property
    def log_highest(self) -> float:
        """The logarithm of the probability that the sum is `high`."""
        tops = np.where(self.scores == self._tops()[:, None], self.log_masses, -np.inf)
        return float(self.copies @ log_sum(tops))

    @property
    def spans(self) -> Floats:
        """The range of each kind's scores."""
        return np.asarray(
            self._tops() - np.where(self.log_masses > -np.inf, self.scores, np.inf).min(-1)
        )

    def tilted_masses(self, c: float) -> tuple[Floats, Floats]:
        """Return each kind's tilted log masses, scaled to sum to 1, and ln of that scale."""
        logs = self.log_masses + c * self.scores
        totals = log_sum(logs)
        return logs - totals[:, None], totals

    def tilt(self, c: float) -> Tilted:
        """Return the distribution of the sum of all the inputs, tilted by `c`."""
        logs, totals = self.tilted_masses(c)
        masses, copies = np.exp(logs), self.copies
        means = (masses * self.scores).sum(-1)
        centred = self.scores - means[:, None]
        variances = (masses * centred**2).sum(-1)
        size = float(copies @ (abs(means) + np.sqrt(variances)))

        def log_transform(starts: Floats, offsets: Floats) -> Complexes:
            # No factor exceeds 1, so a row of frequencies is dropped once it is negligible.
            result = np.zeros((len(starts), len(offsets)), np.complex128)
            product, rows = result + 1, np.arange(len(starts))
            order, done = np.argsort(-copies * variances), 0
            while done < len(order) and len(rows):
                kinds = order[done : done + max(1, 2**16 // product.size)]
                terms = transform_less_one(centred[kinds], masses[kinds], starts[rows], offsets)
                many = copies[kinds] > 1
                if many.any():
                    terms[many] = np.expm1(copies[kinds][many, None, None] * log1p(terms[many]))
                terms += 1
                product *= terms[0] if len(kinds) == 1 else terms.prod(0)
                done += len(kinds)
                if done % 8 < len(kinds):
                    alive = abs(product).max(-1) > 1e-15
                    product, rows = product[alive], rows[alive]
            result[:] = -np.inf
            result[rows] = np.log(product)
            return result

        return Tilted(
            float(copies @ totals),
            float(copies @ means),
            float(copies @ variances),
            (float(copies @ (1 + abs(totals))) + c * size, size),
            0,
            lambda u: log_sum(logs + u[:, None, None] * centred) @ copies,
            log_transform,
            lambda t: 1.0,
            lambda t: None,
        )
