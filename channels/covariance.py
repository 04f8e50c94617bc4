"""A layer of jointly Gaussian neurons, with a mean vector and a covariance matrix for each bit.

One change of coordinates makes both covariances diagonal: the eigenvectors of cov1 - cov0, once
their mean is whitened. Those coordinates are independent neurons, and hold all that the layer does.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakSet

import numpy as np
from scipy.linalg import eigh, lapack, solve_triangular

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats

MAX_NEURONS = 10_000
USELESS = GaussianChannel(0.0, 0.0, 1.0, 1.0)
_ROUNDING = 1e-14  # For each neuron, in an eigenvalue of a correlation matrix.
_ASYMMETRY = 1e-9  # In a correlation.
_SAFE_PIVOT = 1e-7  # With less of its variance left unexplained, a neuron may be redundant.
_LEAST_VARIANCE = 1e-60  # Of a neuron that has none.
_BLOCK = 128

_in_use: WeakSet["GaussianLayer"] = WeakSet()


@dataclass(frozen=True, eq=False)
class Loadings:
    """How one neuron's noise, in standard scores, depends on the layer's shared normal factors.

    `rows` has a row for each bit, and a column for each factor. The rest of the noise is its own.
    """

    rows: Floats


class GaussianLayer:
    """The checked moments of a layer. `of` makes one, and raises `ValueError` for bad ones."""

    def __init__(self, means: Floats, cov0: Floats, cov1: Floats) -> None:
        equal = cov0 is cov1 or np.array_equal(cov0, cov1)
        self.means, self.size, cov0 = means, means.shape[1], cov0.copy()
        self.covariances = cov0, cov0 if equal else cov1.copy()
        root, rank = _checked(cov0, "cov0")
        self._ranks = rank, rank if equal else _checked(cov1, "cov1")[1]
        self._distance = None  # Mahalanobis's, between the means, if it tells all.
        if equal and root is not None:
            whitened = solve_triangular(root, means[1] - means[0], lower=True, check_finite=False)
            self._distance = float(np.linalg.norm(whitened))

    @classmethod
    def of(cls, mean0: Any, mean1: Any, cov0: Any, cov1: Any) -> "GaussianLayer":
        """Return the layer with these moments. One that is still in use is not factorised again."""
        first = _array(mean0, "mean0", None)
        means, square = np.array([first, _array(mean1, "mean1", first.shape)]), first.shape * 2
        if not np.isfinite(means).all():
            raise ValueError("mean0 and mean1 must be finite")
        zero = _array(cov0, "cov0", square)
        one = zero if cov1 is cov0 else _array(cov1, "cov1", square)
        for layer in list(_in_use):
            if all(map(np.array_equal, (means, zero, one), (layer.means, *layer.covariances))):
                return layer
        _in_use.add(layer := cls(means, zero, one))
        return layer

    @cached_property
    def eigen_neurons(self) -> list[GaussianChannel | float]:
        """The independent neurons that tell the bits apart, best first by Bhattacharyya distance.

        If some direction shows the bit without noise, there is only that one, as a crossover of 0.
        """
        if self._distance is not None:
            return _with_equal_variances(self._distance)
        scales = _deviations(sum(self.covariances) / 2)  # type: ignore[arg-type]
        cov0, cov1 = (each / np.outer(scales, scales) for each in self.covariances)
        shift, (values, vectors) = (self.means[1] - self.means[0]) / scales, eigh((cov0 + cov1) / 2)
        kept = values > (floor := _ROUNDING * self.size)
        slack = math.sqrt(floor) * np.linalg.norm(shift) + floor * abs(self.means / scales).max()
        if min(self._ranks) < kept.sum() or np.linalg.norm(shift @ vectors[:, ~kept]) > slack:
            return [0.0]
        axes = vectors[:, kept] / np.sqrt(values[kept])
        gaps, turn = np.linalg.eigh(axes.T @ (cov1 - cov0) @ axes)
        axes = axes @ turn
        # Among the directions in which the variances agree, one holds the whole shift of the mean.
        halves, alike = abs(shift @ axes) / 2, abs(gaps) <= floor / values[kept].min(initial=1)
        level = float(np.linalg.norm(halves[alike]))
        found = _with_equal_variances(2 * level if level > floor * halves.max(initial=0) else 0)
        var0, var1 = ((axes * (cov @ axes)).sum(0).clip(_LEAST_VARIANCE) for cov in (cov0, cov1))
        moments = np.c_[-halves, halves, var0, var1][~alike].tolist()
        return sorted([*found, *(GaussianChannel(*row) for row in moments)], key=_distance)[::-1]

    @cached_property
    def neurons(self) -> list[tuple[GaussianChannel, Loadings]]:
        """The layer's own neurons, each with its loadings: on one factor, if that is enough."""
        matrices = [_correlations(each) + 0.0 for each in self.covariances]
        for matrix in matrices:
            np.fill_diagonal(matrix, 1)
        loadings = [each for each in map(_one_factor, matrices) if each is not None]
        if len(loadings) < 2:
            loadings = [axes * np.sqrt(sizes.clip(0)) for sizes, axes in map(eigh, matrices)]
        variances = np.array([each.diagonal() for each in self.covariances]).clip(_LEAST_VARIANCE)
        moments, rows = np.r_[self.means, variances].T.tolist(), np.array(loadings).swapaxes(0, 1)
        return [(GaussianChannel(*m), Loadings(r)) for m, r in zip(moments, rows, strict=True)]


def _array(value: Any, name: str, shape: tuple[int, ...] | None) -> Floats:
    """Return numbers of the given shape, or else a list of them."""
    try:
        array = np.asarray(value)
    except ValueError:  # Its rows differ in length.
        array = np.array(None)
    fits = array.shape == shape if shape else array.ndim == 1 and array.size
    if not fits or array.dtype.kind not in "iuf":
        size = " × ".join(map(str, shape or ["one or more"]))
        kind, got = "matrix" if len(shape or ()) > 1 else "list", f"{value!r:.60}"
        raise ValueError(f"{name} must be a {kind} of {size} numbers, got {' '.join(got.split())}")
    if len(array) > MAX_NEURONS:
        raise ValueError(f"{name} has {len(array):,} neurons, and the limit is {MAX_NEURONS:,}")
    return array.astype(np.float64, copy=False)


def _deviations(cov: Floats) -> Floats:
    """Return each neuron's standard deviation, or 1 if it has none."""
    return np.sqrt(np.where(cov.diagonal() > 0, cov.diagonal(), 1))


def _correlations(cov: Floats) -> Floats:
    return cov / np.outer(*[_deviations(cov)] * 2)


def _checked(cov: Floats, name: str) -> tuple[Floats | None, int]:
    """Return the Cholesky factor, unless the matrix is singular or nearly so, and the rank."""
    if not np.isfinite(cov).all():
        raise ValueError(f"{name} must be finite")
    scales = _deviations(cov)
    for start in range(0, len(cov), _BLOCK):  # Strips are quicker to transpose than the whole.
        rows = slice(start, start + _BLOCK)
        upper, lower = cov[rows, start:], cov[start:, rows].T
        if not np.array_equal(upper, lower):
            uneven = abs(upper - lower) > _ASYMMETRY * np.outer(scales[rows], scales[start:])
            for i, j in start + np.argwhere(uneven)[:1]:
                raise ValueError(
                    f"{name} must be symmetric, but [{i}][{j}] is {cov[i, j]} and [{j}][{i}] is "
                    f"{cov[j, i]}"
                )
    root, failed = lapack.dpotrf(cov.T, lower=True, clean=False)
    if not failed and (root.diagonal() / scales).min() ** 2 > _SAFE_PIVOT:
        return root, len(cov)
    values, floor = np.linalg.eigvalsh(_correlations(cov)), _ROUNDING * len(cov)
    if values[0] < -floor or cov.diagonal().min() < 0:
        raise ValueError(
            f"{name} must be positive semi-definite, but it has the eigenvalue "
            f"{np.linalg.eigvalsh(cov)[0]:.3g}"
        )
    return None, int((values > floor).sum())


def _with_equal_variances(distance: float) -> list[GaussianChannel | float]:
    return [GaussianChannel(-distance / 2, distance / 2, 1.0, 1.0)] if distance else []


def _distance(neuron: Any) -> float:
    """Return the Bhattacharyya distance between a neuron's two classes."""
    spread = (math.sqrt(neuron.var0) - math.sqrt(neuron.var1)) ** 2
    return float(neuron.snr + math.log1p(spread / 2 / math.sqrt(neuron.var0 * neuron.var1))) / 2


def _one_factor(correlations: Floats) -> Floats | None:
    """Return a column of loadings whose products are the correlations, if there is one.

    Any three neurons that share the factor give the square of a loading, as r_ij r_ik / r_jk.
    """
    shared = correlations - np.eye(len(correlations))
    i, j = np.unravel_index(abs(shared).argmax(), shared.shape)
    k = abs(shared[i] * shared[j]).argmax()
    square = shared[i, j] * shared[i, k] / shared[j, k] if shared[j, k] * shared[i, k] else None
    size = math.sqrt(abs(shared[i, j] if square is None else square))
    loadings = shared[i] / (size or 1)
    loadings[i] = size
    misfit = np.outer(loadings, loadings) - np.diag(loadings**2) - shared
    fits = max(abs(misfit).max(), abs(loadings).max() - 1) < 10 * _ROUNDING
    return loadings.clip(-1, 1)[:, None] if fits else None
