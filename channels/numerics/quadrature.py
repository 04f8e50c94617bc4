"""The mean of a function of one standard normal variable, in logarithms."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr

from channels.limits import TooCostlyError
from channels.numerics.checks import Floats
from channels.numerics.logarithms import ignore_float_errors, log_difference, log_sum
from channels.numerics.normal import log_density

_TOLERANCE = 3e-10  # Of the coarser rule on one panel, as a share of the whole.
_MOST_PANELS = 2000


def _clenshaw_curtis(gaps: int) -> tuple[Floats, Floats]:
    """Return a rule on [0, 1]. Its nodes include both ends, so that no step can hide there."""
    nodes, degrees = np.cos(np.pi * np.arange(gaps + 1) / gaps), np.arange(gaps + 1)
    moments = np.where(degrees % 2, 0, 1 / (1 - (degrees - degrees % 2) ** 2))
    weights = np.linalg.solve(np.polynomial.chebyshev.chebvander(nodes, gaps).T, moments)
    return (1 - nodes) / 2, weights.astype(np.float64)


(_NODES, _FINE), (_, _COARSE) = _clenshaw_curtis(32), _clenshaw_curtis(16)


@ignore_float_errors
def log_normal_mean(function: Callable[[Floats], Floats], judged: int | None = None) -> Floats:
    """Return ln E exp(function(Z)) for each column, where `function` gives a row for each z.

    The first `judged` columns, by default all, must be logarithms of probabilities. Panels are
    halved, and added further out, until each of those has nine digits or more.
    """
    reach, fresh = 8.0, np.array([[-8.0, -4], [-4, 0], [0, 4], [4, 8]])
    panels: list[tuple[Floats, Floats, Floats]] = []
    while len(panels) < _MOST_PANELS:
        widths = np.diff(fresh)
        z = fresh[:, :1] + widths * _NODES
        terms = function(z.ravel()).reshape(*z.shape, -1)
        terms = terms + (log_density(z) + np.log(widths))[..., None]
        fine = log_sum(terms + np.log(_FINE)[:, None], 1)
        coarse = log_sum(terms[:, ::2] + np.log(_COARSE)[:, None], 1)
        panels += zip(fresh, fine, log_difference(fine, coarse)[0], strict=True)
        ends, parts, errors = map(np.array, zip(*panels, strict=True))
        totals = log_sum(parts, 0)
        allowed = (totals + np.log(_TOLERANCE - 1e-14 * totals.clip(-1e300)))[:judged]
        rough = (errors[:, :judged] > allowed).any(1) & (
            ends[:, 0] + np.diff(ends)[:, 0] / 4 > ends[:, 0]
        )
        # An outcome that is impossible as far out as a float can follow is taken to be so.
        least = np.where(allowed > -np.inf, allowed - 5, -750).min()
        if log_ndtr(-reach) > least and reach < 1e8:
            fresh, reach = reach * np.array([[-2.0, -1], [1, 2]]), 2 * reach
        elif rough.any():
            panels = [panel for panel, split in zip(panels, rough, strict=True) if not split]
            (lows, highs), middles = ends[rough].T, ends[rough].mean(1)
            fresh = np.c_[np.r_[lows, middles], np.r_[middles, highs]]
        else:
            return totals
    raise TooCostlyError("the integral over the shared noise does not settle")
