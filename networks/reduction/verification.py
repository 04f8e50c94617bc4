"""`verify`: a derivation recomputed in mpmath, from the textbook formulas."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from mpmath import mp

from channels import precise
from channels.limits import TooCostlyError
from channels.numerics.logarithms import LOG_MATRIX
from networks.reduction.answers import EXACT_ENOUGH
from networks.results import Outputs, Reduction, Result, Step
from networks.rules import RULES
from networks.rules.soft import SoftRule
from networks.text import several

_DIGITS = 20
_ROUNDING = 1e-11


@dataclass(frozen=True, repr=False)
class Verification(Result):
    """What `verify` found when it computed the steps of a derivation again.

    Parameters
    ----------
    agrees
        Whether every step that was checked is right to rounding.
    checked, skipped
        How many steps were computed again, and how many could not be.
    difference
        The largest relative difference. Beyond the range of a float, it is the difference of the
        logarithms, relative to their size.

    Examples
    --------
    >>> from networks import layered, reduce, verify
    >>> verify(reduce(layered([3], crossover=0.1))).agrees
    True
    """

    agrees: bool
    checked: int
    skipped: int
    difference: float
    _reported = ("agrees", "checked", "skipped", "difference")

    def _headline(self) -> str:
        skipped = f"; {self.skipped:,} beyond its formulas" if self.skipped else ""
        if not self.checked:
            return f"mpmath checked no step{skipped}"
        verdict = "confirms" if self.agrees else "DISAGREES with"
        steps = several(self.checked, "step")
        return f"mpmath {verdict} {steps} to {self.difference:.1e}{skipped}"


def verify(*reductions: Result) -> Verification:
    """Recompute each step from its inputs with `channels.precise`.

    A knot has no formula, and a soft vote of many kinds of input costs too much. Both are skipped,
    and so is a likelihood vote with a threshold.

    Parameters
    ----------
    *reductions
        Results of `reduce` or `reduce_outputs`, or results that hold a `reduction`.

    Returns
    -------
    Verification
        Whether the steps agree, and the largest relative difference |ours / theirs - 1|.

    Raises
    ------
    TypeError
        If an argument holds no reduction.

    Examples
    --------
    >>> from networks import layered, reduce
    >>> check = verify(reduce(layered([15001, 3], crossover=0.49)))
    >>> check.agrees, check.checked, check.skipped
    (True, 3, 0)
    """
    known: dict[Hashable, float | None] = {}
    differences, skipped, agrees = [], 0, True
    for step in (step for result in reductions for step in _steps(result)):
        soft = isinstance(step.inputs, list)  # Other steps hold one array of channels.
        inputs = tuple(step.inputs) if soft else step.inputs
        key = (step.rule, inputs, step.channel, repr(step.options))
        if key not in known:
            known[key] = (
                None if step.nodes or (soft and "threshold" in step.options) else _difference(step)
            )
        if (difference := known[key]) is None:
            skipped += 1
        else:
            differences.append(difference)
            agrees &= difference <= (EXACT_ENOUGH if soft else _ROUNDING)
    return Verification(agrees, len(differences), skipped, max(differences, default=0.0))


def _steps(result: object) -> Sequence[Step]:
    if isinstance(result, Outputs):
        return [step for each in result.each.values() for step in each.steps]
    if not isinstance(reduction := getattr(result, "reduction", result), Reduction):
        raise TypeError(f"verify takes a result, such as that of reduce, got {result!r:.60}")
    return reduction.steps


def _difference(step: Step) -> float | None:
    try:
        truth = _recompute(step)
    except TooCostlyError:
        return None
    worst = 0.0
    with mp.workdps(2 * _DIGITS):
        for value, ours in zip(
            truth[LOG_MATRIX], step.channel.logs[LOG_MATRIX].tolist(), strict=True
        ):
            if value or ours > -math.inf:
                gap = float(abs(mp.log(+value) - ours))
                worst = max(worst, gap / abs(ours) if -math.inf < ours < -700 else gap)
    return worst


def _recompute(step: Step) -> Any:
    if isinstance(rule := RULES.get(step.rule), SoftRule):
        vote = getattr(precise, rule.formula)
        return vote(step.inputs, **step.options, digits=_DIGITS // 2 + 2)
    inputs = [step.inputs[index] for index in range(step.inputs.shape[0])]
    if step.rule == "cascade":
        return precise.cascade(inputs, digits=_DIGITS)
    if len(inputs) == 1 and step.options:
        one = {
            name: value[0] if isinstance(value, list) else value
            for name, value in step.options.items()
        }
        return precise.majority(inputs[0], count=one.pop("copies"), **one, digits=_DIGITS)
    return precise.majority(inputs, **step.options, digits=_DIGITS)
