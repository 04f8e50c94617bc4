"""Past the budget: a sampled estimate or guaranteed bounds, whichever is tighter."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from networks.engines import frontier, sampling
from networks.engines.budget import Budget
from networks.model.structure import Model
from networks.reduction.answers import estimate, from_bounds, resolved_by
from networks.reduction.calibration import affordable_trials, calibrated
from networks.reduction.exact import Remainder
from networks.results import Reduction

_PILOT_SHARE = 0.02
_PLENTY = 1e6  # Errors. With this many the interval is within 0.3%, and sampling stops.
_FEW = 1e4  # Errors. With fewer it is wider than 2.5%, and bounds may be tighter.


def approximate(
    whole: Model,
    left: Remainder,
    budget: Budget,
    rng: Any,
    progress: Callable[[float], None] | None,
) -> Reduction:
    """Answer for `whole`, of which `left` could not be resolved exactly.

    A pilot run chooses the method and the number of trials. Its trials are not reused, since that
    would bias the interval.
    """
    generator = np.random.default_rng(rng)
    model = calibrated(left.model, budget, generator)
    pilot = min(10**6, affordable_trials(model, budget.operations * _PILOT_SHARE))
    rate = (sampling.count(model, pilot, rng=generator).any_wrong + 0.5) / pilot
    operations = budget.operations * (1 - _PILOT_SHARE)
    results = []
    if rate * affordable_trials(model, operations) < _FEW or rate * pilot < 1:
        half = replace(budget, operations=operations / 2)
        if not model.soft_nodes and (bounds := frontier.bound(model, half, progress)):
            result = from_bounds(whole, bounds.log_joint, bounds.log_dropped)
            results.append(resolved_by("bounds", result, model, left.steps.then))
            operations = half.operations
    trials = min(affordable_trials(model, operations), int(_PLENTY / rate))
    # Even an estimate that sees no error has an interval about 5 / trials wide.
    if (
        not results
        or _width(results[0]) > 5 * max(1, trials * results[0].interval[0]) ** 0.5 / trials
    ):
        counts = sampling.count(model, trials, rng=generator, progress=progress)
        result = estimate(whole, counts.joint[0] if len(counts.joint) == 1 else counts.alarm)
        results.append(resolved_by("sampling", result, model, left.steps.then))
    return min(results, key=_width)


def approximate_outputs(
    questions: list[Model],
    answers: list[Reduction | Remainder],
    budget: Budget,
    rng: Any,
    progress: Callable[[float], None] | None,
) -> list[Reduction]:
    """Fill in the answers that are missing, for each output and then for the whole model.

    One run samples them all. Those that show few errors in it are then tried one by one.
    """
    missing = {i: left for i, left in enumerate(answers) if isinstance(left, Remainder)}
    results = dict(enumerate(answers))
    if missing:
        model = calibrated(questions[-1], budget, rng)
        trials = min(10**8, affordable_trials(model, budget.operations / 2))
        counts = sampling.count(model, trials, rng=rng, progress=progress)
        tables = [*counts.joint, counts.alarm]
        results |= {index: estimate(questions[index], tables[index]) for index in missing}
        rare = [i for i in missing if tables[i][0][1] + tables[i][1][0] < _FEW**0.5]
        for index in rare:
            share = replace(budget, operations=budget.operations / 2 / len(rare))
            again = approximate(questions[index], missing[index], share, rng, progress)
            if again.certainty == "bounds":
                results[index] = min(again, estimate(questions[index], tables[index]), key=_width)
    return [result for result in results.values() if isinstance(result, Reduction)]


def _width(result: Reduction) -> float:
    return result.interval[1] - result.interval[0]
