"""The tail of a sum, split into cases where a single inversion would lose its digits.

Very reliable inputs make a sum's law lumpy, so that the tail lies far below the Chernoff bound and
the inversion cancels. Then one kind of input is written as an atom plus a rest, and each number of
copies on the atom is a case with a tilt of its own. Cases that cannot reach the threshold vanish
exactly, and the others are taken largest bound first, until the remaining bounds do not matter.
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from channels.logarithms import LN2, log_sum, signed_log_sum
from channels.sums.groups import Atoms
from channels.sums.inversion import Line, Sum, invert, saddle
from channels.ties import tolerance

_GOAL = math.log(2e-10)
_MOST_INVERSIONS = 200
_MOST_COPIES = 5000  # Of a kind that is split.
_FEW_KINDS = 8
_SIGNED_MARGIN = math.log(1e3)  # A signed law can outgrow its Chernoff bound.


class Tail(NamedTuple):
    """ln of a probability, and of a bound on its absolute error."""

    log_value: float
    log_error: float


def log_tail(total: Sum, balanced: bool = False) -> Tail:
    """P(sum > threshold), with half of a tie.

    `balanced` says that the scores are the log-likelihood ratios of symmetric channels.
    """
    ticket = itertools.count()
    cases: list[tuple[float, int, float, Sum]] = [(0.0, next(ticket), 0.0, total)]
    terms, signs, errors = [-math.inf], [0.0], [-math.inf]
    found, whole, budget = -math.inf, None, float(_MOST_INVERSIONS)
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
        if (bound := scale + _SIGNED_MARGIN * bool(case.signed_span)) < found + _GOAL - 6:
            errors.append(bound)
            continue
        value, rounding, truncation = invert(case, line, even)
        budget -= 1 if truncation < 1e-12 else 15
        log_value, log_error = scale + np.log(abs(value)), scale + np.log(rounding + truncation)
        whole = whole or Tail(log_value if value > 0 else log_error, log_error)
        # Splitting cures cancellation, but not the graininess of many unequal discrete inputs.
        cancels = abs(value) * (1 + line.c * math.sqrt(line.variance)) < 1e-3
        curable = cancels or (truncation > rounding and len(case.atoms.copies) <= _FEW_KINDS)
        if (
            curable
            and log_error > max(found, log_value) + _GOAL
            and (split := list(_cases(case, line)))
        ):
            for log_bound, log_share, part in split:
                entry = -(log_weight + log_bound), next(ticket), log_weight + log_share, part
                heapq.heappush(cases, entry)
            continue
        terms.append(log_value)
        signs.append(math.copysign(1, value))
        errors.append(log_error)
        found = max(found, log_value if log_error < log_value else -math.inf)
    log_value, sign = signed_log_sum(np.array(terms), np.array(signs))
    log_error = log_sum(np.array(errors + [-case[0] for case in cases]))
    result = Tail(log_value if sign > 0 else log_error, log_error)
    return whole if whole and whole.log_error < log_error else result


def _cannot_pass(case: Sum) -> bool:
    high = case.atoms.high + sum(group.high for group in case.groups)
    return not high - case.threshold > tolerance(case.weight)


def _log_tie(case: Sum) -> float:
    """ln of half the chance that a sum that cannot pass its threshold meets it."""
    if case.groups or case.atoms.high - case.threshold < -tolerance(case.weight):
        return -math.inf
    return case.atoms.log_highest - LN2


def _cases(total: Sum, line: Line) -> Iterator[tuple[float, float, Sum]]:
    """Split the widest input that allows it: each case's log bound, log weight and sum."""
    options = [(found, i) for i, group in enumerate(total.groups) if (found := group.split())]
    discrete = total.atoms.split()
    if discrete and all(discrete[0].span >= found[0].span for found, _ in options):
        split, kind, others = discrete
        base = total._replace(atoms=others)
        log_rest = kind.tilt(line.c).log_mass

        def adding(count: int) -> Sum:
            more = kind._replace(copies=count * kind.copies)
            return base._replace(atoms=Atoms(*map(np.concatenate, zip(others, more, strict=True))))

    elif options:
        (split, group), index = max(options, key=lambda option: option[0][0].span)
        base = total._replace(groups=total.groups[:index] + total.groups[index + 1 :])
        rest = group.tilt_one(line.c, 0)
        log_rest = rest.log_mass if rest else math.inf
        span = 0 if total.groups[index].failure else split.span

        def adding(count: int) -> Sum:
            groups = (*base.groups, group._replace(copies=count))
            return base._replace(groups=groups, signed_span=base.signed_span + count * span)

    else:
        return
    copies, without = split.copies, base.tilt(line.c)
    if copies > _MOST_COPIES or without is None or log_rest == math.inf:
        return
    for count in range(copies + 1):
        on_atom = copies - count
        log_weight = gammaln(copies + 1) - gammaln(count + 1) - gammaln(on_atom + 1)
        log_weight += on_atom * split.log_atom + count * split.log_rest
        case = adding(count) if count else base
        log_bound = (
            log_weight + without.log_bound + count * log_rest + on_atom * line.c * split.atom
        )
        log_bound += _SIGNED_MARGIN * bool(case.signed_span)
        yield log_bound, log_weight, case._replace(threshold=case.threshold - on_atom * split.atom)
