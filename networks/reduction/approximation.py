"""Past the budget: a sampled estimate or guaranteed bounds, whichever is tighter."""

from dataclasses import replace
from functools import cache

import numpy as np

from channels.binary import BinaryChannel
from networks.engines import sampling
from networks.engines.budget import Budget, Meter
from networks.engines.protocol import APPROXIMATE, Estimate, Job, Plan, Progress, Seed, engines
from networks.model.structure import Model
from networks.reduction.answers import from_engine
from networks.reduction.calibration import inputs_to_calibrate, with_evidence
from networks.reduction.exact import Remainder, Solver
from networks.results import Reduction

_PILOT_SHARE = 0.02
_FEWEST_OPERATIONS = 1e9  # For calibration.
_FEW = 1e4  # Errors. With fewer it is wider than 2.5%, and bounds may be tighter.


def approximate(
    whole: Model, left: Remainder, budget: Budget, rng: Seed, progress: Progress
) -> Reduction:
    """Answer for `whole`, of which `left` could not be resolved exactly.

    A pilot run chooses the method and the number of trials. Its trials are not reused, since that
    would bias the interval.
    """
    generator = np.random.default_rng(rng)
    model = calibrated(left.model, budget, generator)
    pilot = min(10**6, sampling.affordable_trials(model, budget.operations * _PILOT_SHARE))
    rate = (sampling.count(model, pilot, rng=generator).any_wrong + 0.5) / pilot
    operations = budget.operations * (1 - _PILOT_SHARE)
    rare = rate * sampling.affordable_trials(model, operations) < _FEW or rate * pilot < 1
    results: list[Reduction] = []
    plan: Plan[Estimate | None] | None
    for engine in engines(APPROXIMATE):
        known = min(results, key=_width).interval if results else None
        plan = engine(Job(model, Budget(operations, budget.memory), generator, rate, rare, known))
        if plan and (found := plan.run(progress)):
            results.append(left.steps.then(from_engine(plan.method, found, whole, model)))
            operations = max(1.0, operations - plan.operations)
    return min(results, key=_width)


def approximate_outputs(
    questions: list[Model],
    answers: list[Reduction | Remainder],
    budget: Budget,
    rng: Seed,
    progress: Progress,
) -> list[Reduction]:
    """Fill in the answers that are missing, for each output and then for the whole model.

    One run samples them all. Those that show few errors in it are then tried one by one.
    """
    missing = {i: left for i, left in enumerate(answers) if isinstance(left, Remainder)}
    results = {i: done for i, done in enumerate(answers) if isinstance(done, Reduction)}
    if missing:
        model = calibrated(questions[-1], budget, rng)
        trials = min(10**8, sampling.affordable_trials(model, budget.operations / 2))
        counts = sampling.count(model, trials, rng=rng, progress=progress)
        results |= {index: sampled(questions[index], counts, index) for index in missing}
        rare = [i for i in missing if round(results[i].crossover * trials) < _FEW**0.5]
        for index in rare:
            share = replace(budget, operations=budget.operations / 2 / len(rare))
            again = approximate(questions[index], missing[index], share, rng, progress)
            if again.certainty == "bounds":
                results[index] = min(again, results[index], key=_width)
    return [results[index] for index in range(len(answers))]


def sampled(model: Model, counts: sampling.Counts, output: int = -1) -> Reduction:
    """Return the result for one of the outputs that were counted, or for any being wrong."""
    return from_engine("sampling", counts.estimate(output), model, model)


def calibrated(model: Model, budget: Budget, rng: Seed = 0) -> Model:
    """Give every soft node its evidence, at a fifth of the budget for each of the two methods.

    The evidence is part of what the network is: an error in it can turn a close vote the other
    way in every trial. So its share has a floor, however small the budget.
    """
    share = max(budget.operations / 5, _FEWEST_OPERATIONS)
    solver = Solver(Meter(Budget(share, budget.memory)))
    seed = cache(lambda: np.random.default_rng(rng).integers(2**63))  # Equal inputs stay equal.

    def solve(part: Model) -> BinaryChannel:
        result = solver.reduce(part)
        if not isinstance(result, Remainder):
            return result.channel
        operations = share / inputs_to_calibrate(model)
        trials = min(10**6, sampling.affordable_trials(result.model, operations))
        counts = sampling.count(result.model, trials, rng=seed()).joint[0]
        return BinaryChannel.from_log_matrix(np.log(counts + 0.5))  # No input seems conclusive.

    return with_evidence(model, solve)


def _width(result: Reduction) -> float:
    return result.interval[1] - result.interval[0]
