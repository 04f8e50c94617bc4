"""The tail of a sum, split into cases where a single inversion would lose its digits.

Very reliable inputs make a sum's law lumpy, so that the tail lies far below the Chernoff bound and
the inversion cancels. Each case then gets a tilt of its own. Those that cannot reach the threshold
vanish exactly, and the others are taken largest bound first, until the rest do not matter.
"""

import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np

from channels.logarithms import LN2, log_sum, signed_log_sum
from channels.sums.cases import SIGNED_MARGIN, is_lumpy, split_cases
from channels.sums.inversion import Sum, invert, saddle
from channels.ties import tolerance

_GOAL = math.log(2e-10)
_BUDGET = 300  # About the number of laws that may be inverted, over all cases.
_FEW_KINDS = 8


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
                whole = Tail(log_value, log_error)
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
