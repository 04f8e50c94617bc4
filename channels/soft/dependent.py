"""Soft rules on inputs that are less independent than the rule takes them to be.

The inputs may all repeat one earlier decision, while the rule judges each by its channel from
further back. They may also share a normal factor in their noise. Given the decision and the factor
they are independent, so the vote is found as usual, and then averaged over the factor.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from channels.binary import BinaryChannel
from channels.correlated import own_share
from channels.evidence import Evidence
from channels.gaussian import GaussianChannel
from channels.limits import TooCostlyError
from channels.numerics import logarithms
from channels.numerics.checks import Floats
from channels.numerics.logarithms import BIAS_SIGN, LN2, LOG_ROWS, PERFECT
from channels.numerics.normal import log_density
from channels.numerics.quadrature import log_normal_mean
from channels.soft import SoftVote
from channels.soft.cases import log_tail
from channels.soft.distributions import Atoms, Copies
from channels.soft.gaussian import GaussianScore, Mixture, Quadratic
from channels.soft.inversion import Sum, saddle

_NEGLIGIBLE = 30  # In natural logarithms, below the largest term.
_MOST_TAILS = 1000


class Dependent(NamedTuple):
    """Copies of a binary or Gaussian input: as the rule judges it, and as it is given the bit."""

    judged: Evidence
    actual: Evidence
    copies: int
    loadings: tuple[float, float] = (0.0, 0.0)  # On the shared factor, given each bit.

    @property
    def symmetric(self) -> bool:
        """Whether it treats the two bits alike."""
        parts = (
            part for each in (self.judged, self.actual) for part in (each.channel, each.before)
        )
        even = all(getattr(part, "symmetric", False) for part in parts if part is not None)
        return even and self.loadings[0] == self.loadings[1]


def _logs(before: BinaryChannel | None) -> Floats:
    return np.array(PERFECT) if before is None else before.logs


@logarithms.ignore_float_errors
def dependent_vote(rule: str, inputs: Sequence[Dependent], threshold: float = 0.0) -> SoftVote:
    """Return the channel from the bit to a `"soft"` or `"likelihood"` vote on these inputs."""
    bits = (0,) if not threshold and all(each.symmetric for each in inputs) else (0, 1)

    if any(any(each.loadings) for each in inputs):
        found = [_mean_tail(partial(_sum, rule, inputs, threshold, sent)) for sent in bits]
    else:
        found = [np.array(log_tail(_sum(rule, inputs, threshold, sent))) for sent in bits]
    error = max(np.exp(slack - value) if slack > -np.inf else 0.0 for value, slack in found)
    return _vote(found[0][0], found[-1][0], error)


def _vote(l01: float, l10: float, error: float = 0.0) -> SoftVote:
    flips = np.minimum([l01, l10], 0)
    l00, l11 = np.log(-np.expm1(flips))
    return SoftVote(logarithms.normalise(l00, flips[0], flips[1], l11), error)


def _mean_tail(total: Callable[[float, int], Sum]) -> Floats:
    """Return ln of a sum's tail, and of a bound on its error, both averaged over the factor.

    Chernoff's bound says where the tail cannot matter, and where its complement is the smaller.
    """
    peak, left = -math.inf, _MOST_TAILS

    def tails(factors: Floats) -> Floats:
        nonlocal peak, left
        sums, densities = [total(z, 1) for z in factors.tolist()], log_density(factors)
        bounds = np.array([min(0, line.log_bound) if line else 0 for line in map(saddle, sums)])
        found = np.c_[np.full(len(sums), -np.inf), bounds]
        for index in np.argsort(-densities - bounds):
            if densities[index] + bounds[index] < peak - _NEGLIGIBLE:
                break
            if (left := left - 1) < 0:
                raise TooCostlyError("the soft vote changes too abruptly with the shared noise")
            right = log_tail(total(factors[index], -1)) if bounds[index] == 0 else None
            if right and right.log_value < -LN2:
                found[index] = np.log1p(-np.exp(right.log_value)), right.log_error
            else:
                found[index] = log_tail(sums[index])
            peak = max(peak, densities[index] + found[index, 0])
        return np.asarray(found)

    return log_normal_mean(tails, 1)


def _sum(
    rule: str, inputs: Sequence[Dependent], threshold: float, sent: int, z: float = 0, way: int = 1
) -> Sum:
    """Return the sum of the scores given the bit and the factor `z`.

    A sum above its threshold is wrong, or right if `way` is -1.
    """
    sign = way * (1 - 2 * sent)
    groups, scores, masses, counts = [], [], [], []
    for judged, actual, copies, loadings in inputs:
        channel, before, failure = judged.channel, judged.before, actual.failure
        if isinstance(channel, BinaryChannel):
            row = actual.channel.hard().logs[LOG_ROWS[sent]] + np.log1p(-failure)
            scores.append([*judged.score(rule, [0, 1]) * sign, 0])
            masses.append([*row, np.log(failure)])
            counts.append(copies)
        elif not isinstance(channel, GaussianChannel):
            raise TooCostlyError("no formula follows such a channel through shared noise")
        elif not (failure < 1 and channel.hard().logs[BIAS_SIGN] * _logs(before)[BIAS_SIGN]):
            continue
        elif rule == "soft" or tuple(_logs(before)) != PERFECT:
            shares = np.array(loadings)
            truth = Mixture(_logs(actual.before)[LOG_ROWS[sent]], shares * z, own_share(shares))
            groups.append(
                Copies(GaussianScore(channel, before, rule, int(sign < 0), truth), copies, failure)
            )
        elif any(loadings) or tuple(_logs(actual.before)) != PERFECT:
            raise TooCostlyError("no formula follows unbounded scores through shared noise")
        else:
            groups.append(Copies(Quadratic(channel, sent), copies, failure))
    table, log_masses = np.reshape(scores, (-1, 3)), np.reshape(masses, (-1, 3))
    log_masses[np.isinf(table)] = -np.inf  # A conclusive bit is never wrong.
    atoms = Atoms(np.where(log_masses > -np.inf, table, 0), log_masses, np.array(counts, float))
    return Sum(atoms, tuple(groups), sign * threshold)


@logarithms.ignore_float_errors
def correlated_winner(snr: float, copies: int, correlation: float, failure: float) -> SoftVote:
    """Return winner-take-all on correlated antipodal neurons: the sign of the largest value.

    Given the factor, let the values have the distribution function F, and let G(r) be the chance
    that one is silent or smaller in size than r. The winner is negative with probability::

        n (1 - failure) ∫ over y < 0 of G(-y)^(n - 1) dF(y)
    """
    loading, heard = math.sqrt(correlation), np.log1p(-failure)

    def wrong(mean: float) -> float:
        """Integrate over the quantile of y, given that it is negative, as a normal score."""

        def term(scores: Floats) -> Floats:
            lower = log_ndtr(-mean) + log_ndtr(scores)
            larger = heard + np.logaddexp(lower, log_ndtr(ndtri_exp(lower) + 2 * mean))
            return np.asarray((copies - 1) * np.log1p(-np.exp(larger).clip(max=1 - 1e-16)))[:, None]

        return float(log_normal_mean(term)[0] + log_ndtr(-mean) + heard + math.log(copies))

    def given(factors: Floats) -> Floats:
        means = (math.sqrt(snr) + loading * factors) / own_share(np.array(loading))
        return np.array([[wrong(mean)] for mean in means.tolist()])

    flip = np.logaddexp(log_normal_mean(given)[0], copies * np.log(failure) - LN2)
    return _vote(flip, flip)
