"""The prior that maximises a discrete channel's mutual information.

With D[i] the divergence of row i from the output distribution, every prior p brackets the
capacity: p·D <= capacity <= max D. A primal-dual interior-point method closes that gap.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack, qr

from channels.numerics.checks import Floats
from channels.numerics.logarithms import LN2

GAP = 1e-12  # The promise, in bits.
AIM = 2e-13  # In nats, or as a share of the capacity where that is smaller.
MAX_STEPS = 300
BOLD_STEPS = 30  # Plain steps follow, as Mehrotra's can cycle between rare inputs that nearly tie.
LOOSE = 0.1  # How much coupling between inputs a step may leave out.


class Optimum(NamedTuple):
    """A prior, its mutual information, and the most that another prior could add, in bits."""

    prior: Floats
    information: float
    gap: float


def _log_ratio(ratio: Floats, change: Floats) -> tuple[Floats, Floats]:
    """Return ln(ratio) and change - ln(ratio), given `change` = ratio - 1 with all its digits."""
    log = np.log(ratio)
    rest = change - log
    near = np.abs(change) < 0.03
    x = change[near]
    t = x / (2 + x)  # ln(1 + x) = 2 atanh(t), and x - 2t = xt.
    s = t * t
    small = x * t - t * s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9))))
    rest[near], log[near] = small, x - small
    return log, rest


class _Rows:
    """A matrix as its rows' offsets from one output distribution.

    Every term is then of second order in the offsets, so a nearly useless channel keeps its digits.
    """

    def __init__(self, matrix: Floats, prior: Floats) -> None:
        centre = prior @ matrix
        used = centre > 1e-305
        self.matrix, self.centre = (matrix if used.all() else matrix[:, used]), centre[used]
        self.offsets = self.matrix - self.matrix[prior.argmax()]
        self.offsets -= prior @ self.offsets
        # The likeliest output is 1 minus the others, whose digits say more than its own.
        likeliest = self.centre.argmax()
        self.offsets[:, likeliest] = 0
        self.offsets[:, likeliest] = -self.offsets.sum(axis=1)
        change = self.offsets / self.centre
        # A smaller ratio adds nothing, and its logarithm would magnify the offsets' rounding.
        log, rest = _log_ratio(np.maximum(self.matrix / self.centre, 1e-17), change)
        self.from_centre = np.einsum("ij,ij->i", self.offsets, log) - rest @ self.centre

    def divergences(self, prior: Floats) -> tuple[Floats, Floats]:
        """Return each row's divergence from the output distribution, and that distribution."""
        output = np.maximum(prior @ self.matrix, 1e-305)
        log, rest = _log_ratio(output / self.centre, prior @ self.offsets / self.centre)
        return self.from_centre - self.offsets @ log + self.centre @ rest, output


def mutual_information(matrix: Floats, prior: Floats) -> float:
    """Return the mutual information in bits."""
    sent = prior > 0
    return max(float(prior[sent] @ _Rows(matrix[sent], prior[sent]).from_centre), 0) / LN2


def _factorise(root: Floats, diagonal: Floats) -> Callable[[Floats], Floats]:
    """Return the solver of diag(diagonal) + root rootᵀ, factorised on its cheaper side."""
    tall = len(root) > max(3 * root.shape[1], 200)
    ridge = 1e-14
    while True:
        scale = 1 / np.sqrt(diagonal + ridge * np.einsum("ij,ij->i", root, root))
        scaled = root * scale[:, None]
        if tall:  # Woodbury's identity would be quicker, but cancels when rows nearly repeat.
            basis, scaled = qr(scaled, mode="economic", check_finite=False)
        gram = blas.dsyrk(1.0, scaled.T, trans=True, lower=True)
        np.einsum("ii->i", gram)[:] += 1
        factor, failed = lapack.dpotrf(gram, lower=True, overwrite_a=True, clean=False)
        if not failed or ridge > 1:
            break
        ridge *= 100  # Rows that depend on each other leave a pivot to rounding.

    def solve(vector: Floats) -> Floats:
        vector = vector * scale
        inside = lapack.dpotrs(factor, vector @ basis if tall else vector, lower=True)[0]
        if tall:
            vector -= basis @ (vector @ basis)
            inside = vector + basis @ (inside - vector @ basis)
        return np.asarray(inside * scale)

    return solve


def _solver(root: Floats, diagonal: Floats) -> Callable[[Floats], Floats]:
    """Like `_factorise`, but inputs on their way out of the prior are settled by the diagonal."""
    if len(root) <= 64:
        return _factorise(root, diagonal)
    coupling = np.einsum("ij,ij->i", root, root) / diagonal
    order = np.argsort(coupling)
    kept = order[min(np.searchsorted(np.cumsum(coupling[order]), LOOSE), len(root) - 1) :]
    core = root[kept]
    solve_core = _factorise(core, diagonal[kept])

    def solve(vector: Floats) -> Floats:
        result = vector / diagonal
        result[kept] = 0
        result[kept] = solve_core(vector[kept] - core @ (result @ root))
        return result

    return solve


def _reach(values: Floats, step: Floats) -> float:
    """Return the longest share of `step`, up to about all of it, that keeps `values` positive."""
    return 1 / max(1, -float((step / values).min()) / 0.995)


def _advance(
    root: Floats, gain: Floats, prior: Floats, slack: Floats, bold: bool
) -> tuple[Floats, Floats]:
    """Step towards gain + slack = constant and prior × slack = 0, as Mehrotra does if `bold`."""
    solve = _solver(root, slack / prior)
    level = solve(np.ones(len(prior)))

    def direction(products: Floats | float) -> tuple[Floats, Floats]:
        step = solve(gain + products / prior)
        step -= level * (step.sum() / level.sum())
        return step, (products - slack * step) / prior - slack

    before = prior @ slack
    if bold:
        step, slack_step = direction(0.0)
        moved = prior + _reach(prior, step) * step
        after = moved @ (slack + _reach(slack, slack_step) * slack_step)
        # The products must not run ahead of the gap, or the steps lose their digits.
        aim = max(after**3 / before**2, 1e-3 * gain.max()) / len(prior)
        step, slack_step = direction(aim - step * slack_step)
    else:
        step, slack_step = direction(before / 2 / len(prior))
    prior = prior + _reach(prior, step) * step
    return prior / prior.sum(), slack + _reach(slack, slack_step) * slack_step


def maximise_information(matrix: Floats) -> Optimum:
    """Return the best prior, with a duality gap of at most `GAP`."""
    prior = np.full(len(matrix), 1 / len(matrix))
    rows = _Rows(matrix, prior)
    unit = float(rows.from_centre.max())
    slack = np.empty(0)
    best = Optimum(prior, 0.0, math.inf)
    for number in range(MAX_STEPS):
        divergences, output = rows.divergences(prior)
        information = float(prior @ divergences)
        gain = divergences - information
        gap = max(float(gain.max()), 0.0)
        if gap / LN2 < best.gap:
            best = Optimum(prior, max(information, 0.0) / LN2, gap / LN2)
        if gap <= AIM * min(information, 1) or unit <= 0:
            break
        if not slack.size:
            slack = (1.5 * gap - gain) / unit
        root = rows.offsets - prior @ rows.offsets
        root /= np.sqrt(output) * math.sqrt(unit)
        prior, slack = _advance(root, gain / unit, prior, slack, number < BOLD_STEPS)
    if not best.gap <= GAP:
        raise ArithmeticError(
            f"the capacity is {best.information!r} bits, but only to within {best.gap:.1g}"
        )
    return best
