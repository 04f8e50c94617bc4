"""A law reweighted by exp(c × score), so that the rare sums that matter become typical."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from channels.checks import Floats, Real

Complexes: TypeAlias = NDArray[np.complex128]


class Part(NamedTuple):
    """One term, exp(s × anchor) × factor(s), of a transform far from the real axis.

    An anchor is a score at which the law has an atom or an edge. The factor does not oscillate.
    """

    anchor: float
    factor: Callable[[Complexes], Complexes]


class Tilted(NamedTuple):
    """A tilted law, scaled to mass 1."""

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


class Law(Protocol):
    """The law of one continuous score."""

    @property
    def low(self) -> float: ...

    @property
    def high(self) -> float: ...

    def tilt(self, c: float, reach: float) -> Tilted | None:
        """Tilt by `c`, for frequencies up to `reach`; None if that cannot be afforded."""


def transform_less_one(scores: Floats, masses: Floats, starts: Floats, offsets: Floats) -> Real:
    """Σ mass × expm1(i (start + offset) score) over the last axis, by one matrix product."""
    first = _turn_less_one(starts[:, None] * scores[..., None, :]) * masses[..., None, :]
    second = _turn_less_one(scores[..., None] * offsets)
    result = (first + masses[..., None, :]) @ second
    result += first.sum(-1, keepdims=True)
    return result


def _turn_less_one(angle: Floats) -> Complexes:
    """expm1(i × angle), several times faster than NumPy's complex function."""
    tangent = np.tan(angle / 2)
    result = np.empty(angle.shape, np.complex128)
    result.imag = sine = 2 * tangent / (1 + tangent * tangent)
    result.real = -tangent * sine
    return result
