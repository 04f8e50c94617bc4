"""Areas under the normal curve, as logarithms that keep their digits."""

import math

import numpy as np
from scipy.special import log_ndtr

from channels.numerics.checks import Array, Floats, Real

LOG_ROOT_TAU = 0.5 * math.log(math.tau)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


def log_density(z: Array) -> Array:
    """The logarithm of the standard normal density."""
    return -0.5 * z * z - LOG_ROOT_TAU


def log_between(low: Real, high: Real, width: Real) -> Floats:
    """ln P(low < Z < high). The caller knows `width` to more digits than `high - low` has."""
    with np.errstate(all="ignore"):
        near, far = np.minimum(high, -low), np.minimum(low, -high)  # Mirrored to the left.
        top = log_ndtr(near)
        centre = np.asarray(near - width / 2)
        result = np.full(centre.shape, top + np.log1p(-np.exp(log_ndtr(far) - top)))
        if (narrow := width * (1 + abs(centre)) < 2).any():
            half, centre = np.full(centre.shape, width / 2)[narrow], centre[narrow]
            steps = _NODES[:, None] * half
            shape = _WEIGHTS @ np.exp(-steps * (centre + steps / 2))
            result[narrow] = log_density(centre) + np.log(half * shape)
    return np.where(top == -np.inf, top, result)


def panels(edges: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights of a Gauss-Legendre rule on each panel between sorted `edges`."""
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()
