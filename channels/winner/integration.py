"""The error of a likelihood-ratio test on a real value, by adaptive integration in logarithms.

Each panel holds Chebyshev interpolants of the two densities and of their difference. Panels are
halved until they resolve the errors, however small; the roots of the difference then cut them.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from channels.numerics.checks import Floats
from channels.numerics.logarithms import LN2, log_sum
from channels.winner.distribution import Outcomes

DEGREE = 23
MAX_PANELS = 3000
CHUNK = 200_000  # Values in one array.
_NODES = chebyshev.chebpts1(DEGREE + 1)
_FIT = np.linalg.inv(chebyshev.chebvander(_NODES, DEGREE)).T  # Values to coefficients.
_PRIMITIVE = _FIT @ chebyshev.chebint(np.eye(DEGREE + 1), lbnd=-1, axis=1)
_WEIGHTS = _PRIMITIVE.sum(axis=1)


def decided(zero: Floats, one: Floats, ratio: Floats) -> Floats:
    """Return each outcome's part in ln p00, ln p01, ln p10, ln p11 and ln bias, on a first axis."""
    says_one = np.where(ratio > 0, 0.0, np.where(ratio < 0, -np.inf, -LN2))
    says_zero = np.where(ratio < 0, 0.0, np.where(ratio > 0, -np.inf, -LN2))
    lead = np.where(ratio > 0, one + np.log(-np.expm1(-ratio)), -np.inf)
    return np.stack([zero + says_zero, zero + says_one, one + says_zero, one + says_one, lead])


class _Panels:
    """Three curves for each input on each panel: the two densities, and their difference."""

    def __init__(self, densities: Callable[[Floats], Outcomes], ends: Floats) -> None:
        half = (ends[:, 1:] - ends[:, :1]) / 2
        values = ends[:, :1] + half * (1 + _NODES)
        zero, one, ratio = (part.reshape(-1, *values.shape) for part in densities(values.ravel()))
        zero, one = zero + np.log(half), one + np.log(half)
        ratio = np.where(np.isnan(ratio), 0.0, ratio)  # Such a value never wins.
        self.outcomes = Outcomes(zero, one, ratio)
        self.logs = np.stack([zero, one, np.maximum(zero, one) + np.log(-np.expm1(-abs(ratio)))])
        self.scales = self.logs.max(axis=-1)
        self.curves = np.exp(self.logs - np.maximum(self.scales, -1e308)[..., None])
        self.curves[2] *= np.sign(ratio)
        # A root may lie wherever the ratio is nearer to 0 than to its value at the next node.
        nearest = np.minimum(abs(ratio[..., 1:]), abs(ratio[..., :-1]))
        self.cut = (nearest < abs(np.diff(ratio))).any(axis=-1) & (self.scales[2] > -np.inf)

    def rough(self) -> Floats:
        """Return the five parts for each input and panel, which are exact unless a root cuts it."""
        return np.asarray(log_sum(decided(*self.outcomes) + np.log(_WEIGHTS)))

    def errors(self) -> Floats:
        """Return the log uncertainty that each panel leaves in p01, p10 and the bias."""
        tail = abs(self.curves @ _FIT[:, -3:]).max(axis=-1)
        third = np.partition(self.logs, -3, axis=-1)[..., -3]
        # A peak may hide between the nodes.
        hidden = np.where(third > -np.inf, 2 * (self.scales - third) - 4, 0)
        errors = self.scales + np.log(tail) + np.maximum(hidden, 0)
        ones = self.cut | (self.outcomes.ratio >= 0).any(axis=-1)
        zeros = self.cut | (self.outcomes.ratio <= 0).any(axis=-1)
        return np.asarray(log_sum(np.where([ones, zeros, ones], errors, -np.inf), axis=1))

    def exact(self) -> Floats:
        """Return the five parts for each panel, which is first cut at its roots."""
        parts = self.rough()
        for row, panel in np.argwhere(self.cut):
            curves = self.curves[:, row, panel]
            difference = chebyshev.chebtrim(curves[2] @ _FIT, 1e-15)
            roots = np.asarray(chebyshev.chebroots(difference))
            roots = roots.real[(roots.imag == 0) & (abs(roots.real) < 1)]
            edges = np.concatenate([[-1], np.sort(roots), [1]])
            ones = chebyshev.chebval((edges[1:] + edges[:-1]) / 2, difference) > 0
            areas = np.diff(curves @ _PRIMITIVE @ chebyshev.chebvander(edges, DEGREE + 1).T)
            sums = np.maximum(areas @ np.column_stack([~ones, ones]), 0)
            logs = np.log(sums) + self.scales[:, row, panel, None]
            parts[:, row, panel] = logs.ravel()[[0, 1, 2, 3, 5]]
        return np.asarray(log_sum(parts, axis=1))


def integrate_test(
    densities: Callable[[Floats], Outcomes], inputs: int, edges: Floats, known: Floats
) -> tuple[Floats, float]:
    """Return the five totals of `decided` and their relative error.

    `densities` gives a row for each of `inputs`, and is smooth between `edges`, which are close
    enough to show each bump. `known` holds the totals of the outcomes that have no density.
    """

    def over(ends: Floats, measure: Callable[[_Panels], Floats]) -> Floats:
        pieces = min(math.ceil(inputs * len(ends) * len(_NODES) / CHUNK), len(ends))
        parts = np.array_split(ends, pieces)
        return np.hstack([measure(_Panels(densities, part)) for part in parts])

    def survey(panels: _Panels) -> Floats:
        return np.vstack([log_sum(panels.rough(), axis=1), panels.errors(), panels.cut.any(axis=0)])

    def shares(table: Floats) -> tuple[Floats, Floats, float]:
        """Return the totals, each panel's uncertainty as a share of them, and their rounding."""
        totals = np.logaddexp(known, log_sum(table[:5]))
        wanted = totals[[1, 2, 4], None]
        counts = wanted > -np.inf
        counts[2] &= totals[4] < -LN2  # A large bias follows from the errors.
        share = np.where(counts, np.exp(table[5:8] - wanted), 0).max(axis=0)
        return totals, share, -4e-16 * wanted.min(initial=-1, where=counts)

    ends = np.column_stack([edges[:-1], edges[1:]])
    table = over(ends, survey)
    while len(ends) < MAX_PANELS + len(edges):
        _, share, rounding = shares(table)
        middle = ends.mean(axis=1)
        wide = ends[:, 1] - ends[:, 0] > 1e-13 * abs(middle)
        split = wide & (share > max(2e-12, 20 * rounding))
        if not split.any():
            break
        halves = np.repeat(ends[split], 2, axis=0)
        halves[::2, 1] = halves[1::2, 0] = middle[split]
        ends = np.vstack([ends[~split], halves])
        table = np.hstack([table[:, ~split], over(halves, survey)])
    if (cut := table[8] > 0).any():
        table[:5, cut] = over(ends[cut], _Panels.exact)
    totals, share, rounding = shares(table)
    return totals, float(share.sum() + rounding)
