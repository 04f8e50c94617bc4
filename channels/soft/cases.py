"""The tail of a sum, split into cases where a single inversion would lose its digits.

Very reliable inputs make a sum's distribution lumpy, so that the tail lies far below the Chernoff
bound and the inversion cancels. Each case then gets a tilt of its own. Those that cannot reach the
threshold vanish exactly, and the others are taken largest bound first, until no other matters.
"""

import heapq
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from channels.numerics.checks import Floats
from channels.numerics.logarithms import LN2, log_sum, signed_log_sum
from channels.numerics.ties import tolerance
from channels.soft.distributions import Atoms, Copies
from channels.soft.gaussian import GaussianScore
from channels.soft.inversion import Sum, invert, saddle
from channels.soft.rare_errors import RareErrors

_GOAL = math.log(2e-10)
_BUDGET = 300  # About the number of scores that may be inverted, over all cases.
_FEW_KINDS = 8


class BoundedTail(NamedTuple):
    """The logarithms of a probability and of a bound on its absolute error."""

    log_value: float
    log_error: float


def log_tail(total: Sum, balanced: bool = False) -> BoundedTail:
    """Return P(sum > threshold), with half the probability of a tie.

    `balanced` says that the scores are the log-likelihood ratios of symmetric channels.
    """
    ticket = itertools.count()
    cases: list[tuple[float, int, float, Sum]] = [(0.0, next(ticket), 0.0, total)]
    terms, signs, errors = [-math.inf], [0.0], [-math.inf]
    found, whole, budget = -math.inf, None, float(_BUDGET)
    while cases and budget > 0 and math.log(len(cases)) - cases[0][0] > found + _GOAL - 3:
        negated_bound, _, log_weight, case = heapq.heappop(cases)
        even = balanced and case is total
        if _cannot_pass(case):
            terms.append(log_weight + _log_tie(case))
            signs.append(1.0)
            continue
        line = case.tilt(0.5) if even else saddle(case)
        if line is None:
            errors.append(-negated_bound)
            continue
        scale = log_weight + line.log_bound
        if (bound := scale + SIGNED_MARGIN * bool(case.signed_span)) < found + _GOAL - 6:
            errors.append(bound)
            continue
        budget -= len(case.groups) / 20
        split = split_cases(case, line.c, cancels=True) if is_lumpy(case) else []
        if not split:
            value, rounding, truncation = invert(case, line, even)
            budget -= 1 + len(case.groups) if truncation < 1e-12 else 30
            log_value, log_error = scale + np.log([abs(value), rounding + truncation])
            if case is total and value > 0:
                whole = BoundedTail(log_value, log_error)
            # Splitting cures cancellation, but not the graininess of many unequal discrete inputs.
            cancels = abs(value) * (1 + line.c * math.sqrt(line.variance)) < 0.03
            coarse = truncation > rounding and len(case.atoms.copies) <= _FEW_KINDS
            if (cancels or coarse) and log_error > max(found, log_value) + _GOAL:
                split = split_cases(case, line.c, cancels=cancels)
        for log_bound, log_share, part in split:
            entry = -(log_weight + log_bound), next(ticket), log_weight + log_share, part
            heapq.heappush(cases, entry)
        if split:
            continue
        terms.append(log_value)
        signs.append(math.copysign(1, value))
        errors.append(log_error)
        found = max(found, log_value if log_error < log_value else -math.inf)
    log_value, sign = signed_log_sum(np.array(terms), np.array(signs))
    log_error = log_sum(np.array(errors + [-case[0] for case in cases]))
    result = BoundedTail(float(log_value if sign > 0 else log_error), float(log_error))
    return whole if whole and whole.log_error < log_error else result


def _cannot_pass(case: Sum) -> bool:
    high = case.atoms.high + sum(group.high for group in case.groups)
    return not high - case.threshold > tolerance(case.weight)


def _log_tie(case: Sum) -> float:
    """Return ln of half the chance that a sum that cannot pass its threshold meets it."""
    if case.groups or case.atoms.high - case.threshold < -tolerance(case.weight):
        return -math.inf
    return case.atoms.log_highest - LN2


SIGNED_MARGIN = math.log(1e3)  # A signed score can outgrow its Chernoff bound.
_MOST_COPIES = 5000  # Of one kind that is split.
_MOST_RARE = 300  # Unequal inputs that are split together.


class Case(NamedTuple):
    """A simpler sum, with ln of its weight and ln of a bound on its weighted tail."""

    log_bound: float
    log_weight: float
    total: Sum


def is_lumpy(total: Sum) -> bool:
    """Say whether a few inputs err so rarely that an inversion is sure to cancel."""
    few = sum(group.copies for group in total.groups) < 30
    return few and bool(_reliable(total, 1e-12))


def split_cases(total: Sum, c: float, *, cancels: bool) -> list[Case]:
    """Split a sum by the widest inputs that allow it, or return [] if none does.

    The bounds are taken at tilt `c`. Reliable Gaussian inputs are split only if the inversion
    `cancels`.
    """
    options: list[tuple[float, Callable[[], list[Case]]]] = []
    if (spans := total.atoms.spans).any():
        options.append((spans.max(), lambda: _by_symbol(total, c, int(spans.argmax()))))
    if silent := [i for i, group in enumerate(total.groups) if group.failure]:
        score = total.groups[silent[0]].distribution
        options.append((score.high - score.low, lambda: _by_silence(total, c, silent[0])))
    if cancels and (reliable := _reliable(total, 0.01)):
        score = total.groups[min(reliable)].distribution
        options.append((score.high - score.low, lambda: _by_rare_errors(total, c, reliable)))
    options.sort(key=lambda option: -option[0])
    return next(filter(None, (cases() for _, cases in options)), [])


def _reliable(total: Sum, limit: float) -> dict[int, GaussianScore]:
    """Find the inputs of one range that err with a chance below about `limit`, by their place."""
    scores = {
        place: score
        for place, (score, copies, failure) in enumerate(total.groups)
        if isinstance(score, GaussianScore) and not failure and copies * score.unreliability < limit
    }
    ends = {place: np.array([score.low, score.high]) for place, score in scores.items()}
    first = next(iter(ends.values()), np.zeros(2))
    slack = tolerance(abs(first).max()) / 64
    return {
        place: score for place, score in scores.items() if abs(ends[place] - first).max() <= slack
    }


def _by_symbol(total: Sum, c: float, kind: int) -> list[Case]:
    """Split by how many copies of a discrete input do not give its likeliest symbol."""
    scores, log_masses, copies = (column[kind].copy() for column in total.atoms)
    symbol = log_masses.argmax()
    log_usual, log_masses[symbol] = log_masses[symbol], -np.inf
    others = Atoms(*(np.delete(column, kind, axis=0) for column in total.atoms))

    def adding(base: Sum, count: int) -> Sum:
        columns = zip(others, (scores, log_masses, count), strict=True)
        return base._replace(atoms=Atoms(*(np.concatenate([old, [new]]) for old, new in columns)))

    log_rest = Atoms(scores[None], log_masses[None], np.ones(1)).tilt(c).log_mass
    weights = _log_binomial(copies, log_usual, 0)
    base = total._replace(atoms=others)
    return _cases(base, c, scores[symbol], weights, _powers(log_rest, weights), adding)


def _by_silence(total: Sum, c: float, place: int) -> list[Case]:
    """Split by how many copies of a continuous input are heard."""
    score, copies, failure = total.groups[place]
    base = total._replace(groups=total.groups[:place] + total.groups[place + 1 :])
    weights = _log_binomial(copies, math.log(failure), math.log1p(-failure))
    if not (heard := score.tilt(c, 0)):
        return []

    def adding(base: Sum, count: int) -> Sum:
        return base._replace(groups=(*base.groups, Copies(score, count)))

    return _cases(base, c, 0, weights, _powers(heard.log_mass, weights), adding)


def _by_rare_errors(total: Sum, c: float, scores: dict[int, GaussianScore]) -> list[Case]:
    """Split by how many reliable inputs take their rare-error term, not their usual score."""
    rests = [score.excess for score in scores.values()]
    copies = [int(total.groups[place].copies) for place in scores]
    base = total._replace(groups=tuple(g for i, g in enumerate(total.groups) if i not in scores))
    log_rests = [tilted.log_mass for rest in rests if (tilted := rest.tilt(c, 0))]
    if len(log_rests) < len(rests) or (len(rests) > 1 and sum(copies) > _MOST_RARE):
        return []
    if len(rests) == 1:
        weights = _log_binomial(copies[0], 0, 0)
        log_masses = _powers(log_rests[0], weights)
    else:
        weights, log_masses = np.zeros(sum(copies) + 1), np.full(sum(copies) + 1, -np.inf)
        log_masses[0] = 0
        for log_rest in np.repeat(log_rests, copies):
            log_masses[1:] = np.logaddexp(log_masses[1:], log_masses[:-1] + log_rest)

    def adding(base: Sum, count: int) -> Sum:
        group = (
            Copies(RareErrors(rests, copies, count), 1) if rests[1:] else Copies(rests[0], count)
        )
        span = base.signed_span + count * (rests[0].high - rests[0].low)
        return base._replace(groups=(*base.groups, group), signed_span=span)

    return _cases(base, c, rests[0].low, weights, log_masses, adding)


def _log_binomial(copies: float, log_usual: float, log_rest: float) -> Floats:
    """Return ln of the weight of each number of unusual copies, or none if they are too many."""
    rest = np.arange(copies + 1 if copies <= _MOST_COPIES else 0.0)
    ways = gammaln(copies + 1) - gammaln(rest + 1) - gammaln(copies - rest + 1)
    return np.asarray(ways + (copies - rest) * log_usual + rest * log_rest)


def _powers(log_mass: float, weights: Floats) -> Floats:
    """Return ln of the mass of 0, 1, ... copies, for as many as have `weights`."""
    return log_mass * np.arange(len(weights), dtype=np.float64)


def _cases(
    base: Sum,
    c: float,
    usual: float,
    log_weights: Floats,
    log_masses: Floats,
    adding: Callable[[Sum, int], Sum],
) -> list[Case]:
    """Return a case for each number of inputs that `adding` puts in `base`.

    The inputs that are left out each score `usual`.
    """
    without, cases = base.tilt(c), []
    if without is None:
        return []
    for count, (log_weight, log_mass) in enumerate(zip(log_weights, log_masses, strict=True)):
        shift = (len(log_weights) - 1 - count) * usual
        case = (adding(base, count) if count else base)._replace(threshold=base.threshold - shift)
        log_bound = log_weight + without.log_bound + log_mass + c * shift
        cases.append(Case(log_bound + SIGNED_MARGIN * bool(case.signed_span), log_weight, case))
    return cases
