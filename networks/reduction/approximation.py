"""Past the budget: the walk through the approximate engines, for the tightest interval."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from channels.binary import BinaryChannel
from networks.engines import sampling
from networks.engines.budget import Budget, Meter
from networks.engines.protocol import (
    APPROXIMATE,
    SAMPLED,
    Estimate,
    Job,
    Plan,
    Progress,
    Seed,
    engines,
    half_width,
    seed_from,
)
from networks.model.structure import Model
from networks.reduction.answers import from_engine
from networks.reduction.calibration import Doubtful, calibrations, inputs_to_calibrate
from networks.reduction.exact import Remainder, Solver
from networks.results import Reduction

_PILOT_SHARE = 0.02
_FEWEST_OPERATIONS = 1e9  # For calibration.
_CALIBRATION_PRECISION = 1e-5
_UNKNOWN = 1e6  # An interval whose ends are this far apart is worth half a budget more.
_WIDE = 0.1  # An output with such an interval is tried again by itself.


class Found(NamedTuple):
    """An estimate, and the method that gave it."""

    method: str
    estimate: Estimate

    def reduction(self, model: Model, knot: Model | None = None) -> Reduction:
        """Return the result for `model`, of which `knot` was left to the engines."""
        return from_engine(*self, model, knot or model)


Walk: TypeAlias = Callable[[Job], list[Found]]


def walk(job: Job, progress: Progress = None, names: tuple[str, ...] = APPROXIMATE) -> list[Found]:
    """Return the best that the engines find for each of several outputs, and last for the whole.

    A pilot run tells them how rare errors are. Its trials are not reused, since that would bias the
    interval. Each engine may spend what the earlier ones left.
    """
    generator, operations = np.random.default_rng(job.rng), job.budget.operations
    sampling.check_affordable(job.model, job.budget)
    error = sampling.pilot(job.model, _part(job.budget, _PILOT_SHARE), generator)
    operations = max(
        operations * (1 - _PILOT_SHARE) - sampling.compiling(job.model), operations / 4
    )
    errors = error * sampling.affordable_trials(job.model, operations)
    job = job._replace(rng=generator, error=error, errors=errors)
    best: dict[int, Found] = {}
    plan: Plan[Estimate | None] | None
    for engine in engines(names):
        plan = engine(job._replace(budget=replace(job.budget, operations=max(1.0, operations))))
        if plan is None:
            continue
        estimate = plan.run(progress)
        operations -= (estimate and estimate.spent) or plan.operations
        if estimate:
            for index, each in [*enumerate(estimate.each), (-1, estimate)]:
                found = Found(plan.method, each)
                best[index] = _tighter(best.get(index, found), found)
            job = job._replace(interval=best[-1].estimate.interval)
    if not best:
        return []
    low, high = job.interval
    if names == APPROXIMATE and high > _UNKNOWN * low:  # Bounds left their work to others in vain.
        [engine] = engines(("frontier",))
        if (plan := engine(job._replace(last=True))) and (estimate := plan.run(progress)):
            best[-1] = _tighter(best[-1], Found(plan.method, estimate))
    # With no estimate of its own, an output is known only to be no worse than the whole.
    whole, outputs = best[-1], len(job.model.outputs)
    ends = np.array([-np.inf, math.log(whole.estimate.interval[1])])
    vague = Estimate.of(np.full(2, 0.5), np.full(2, -np.inf), ends, 0)
    spare = Found(whole.method, vague._replace(certainty=whole.estimate.certainty))
    return [*(best.get(index, spare) for index in range(outputs * (outputs > 1))), whole]


def _part(budget: Budget, share: float) -> Budget:
    return replace(budget, operations=budget.operations * share)


def _tighter(first: Found, second: Found) -> Found:
    """Return the better of two answers to one question. Guaranteed bounds narrow an estimate."""
    bounds, other = sorted([first, second], key=lambda found: found.estimate.certainty)
    (low, high), (least, most) = bounds.estimate.interval, other.estimate.interval
    if bounds.estimate.certainty != "bounds" or other.estimate.certainty == "bounds":
        return min(
            first, second, key=lambda f: (half_width(f.estimate.interval), f.estimate.interval)
        )
    if high - low <= most - least or most < low or high < least:
        return bounds
    return other._replace(estimate=other.estimate.within(low, high))


def calibrated_walk(job: Job, run: Walk) -> list[Found]:
    """Calibrate the soft rules, and run. The intervals span the calibrations that are in doubt."""
    generator = np.random.default_rng(job.rng)
    models, seed = _calibrations(job.model, job.budget, generator), seed_from(generator)
    job = job._replace(budget=_part(job.budget, 1 / len(models)), rng=seed)
    spanning = []
    for found in zip(*(run(job._replace(model=model)) for model in models), strict=True):
        lows, highs = zip(*(each.estimate.interval for each in found), strict=True)
        estimate = found[0].estimate._replace(interval=(min(lows), max(highs)))
        spanning.append(Found(found[0].method, estimate))
    return spanning


def approximate(
    whole: Model, left: Remainder, budget: Budget, rng: Seed, progress: Progress
) -> Reduction:
    """Answer for `whole`, of which `left` could not be resolved exactly."""
    found = calibrated_walk(Job(left.model, budget, rng), partial(walk, progress=progress))
    return left.steps.then(found[-1].reduction(whole, left.model))


def approximate_outputs(
    questions: list[Model],
    answers: list[Reduction | Remainder],
    budget: Budget,
    rng: Seed,
    progress: Progress,
) -> list[Reduction]:
    """Fill in the answers that are missing, for each output and then for the whole model.

    One walk serves them all. The outputs that it leaves vague are then tried one by one.
    """
    missing = {i: left for i, left in enumerate(answers) if isinstance(left, Remainder)}
    results = {i: done for i, done in enumerate(answers) if isinstance(done, Reduction)}
    if missing:
        run, last = partial(walk, progress=progress), len(answers) - 1
        found = calibrated_walk(
            Job(questions[-1], _part(budget, 3 / 4), rng, settled=(*results.keys() - {last},)), run
        )
        vague = [i for i in missing if i < last and half_width(found[i].estimate.interval) > _WIDE]
        share = _part(budget, 1 / 2 / max(1, len(vague)))
        for index in vague:
            if 10 * sampling.compiling(model := missing[index].model) < share.operations:
                [again] = calibrated_walk(Job(model, share, rng), run)
                found[index] = _tighter(found[index], again)
        found = consistent(found, results)
        results |= {index: found[index].reduction(questions[index]) for index in missing}
    return [results[index] for index in range(len(answers))]


def consistent(found: Sequence[Found], known: dict[int, Reduction]) -> list[Found]:
    """Put the error of the whole, which is last, between the largest output's and their sum."""
    *each, whole = (known.get(index) or answer.estimate for index, answer in enumerate(found))
    if not each:
        return list(found)
    if isinstance(whole, Estimate):
        lows, highs = zip(*(output.interval for output in each), strict=True)
        logs = [output.log_crossover for output in each]
        whole = whole.within(max(lows), sum(highs)) if whole.certainty == "estimate" else whole
        whole = whole.near(max(logs), float(np.logaddexp.reduce(logs)))
    results = []
    for method, estimate in found[:-1]:
        capped = (
            estimate.within(0, whole.interval[1]) if estimate.certainty == "estimate" else estimate
        )
        results.append(Found(method, capped.near(-math.inf, whole.log_crossover)))
    return [*results, Found(found[-1].method, whole) if isinstance(whole, Estimate) else found[-1]]


def calibrated(model: Model, budget: Budget, rng: Seed = 0) -> Model:
    """Give every soft node its evidence, as well as it is known."""
    return _calibrations(model, budget, rng)[0]


def _calibrations(model: Model, budget: Budget, rng: Seed) -> list[Model]:
    """Find the evidence of soft nodes, at a fifth of the budget exactly and a fifth by sampling.

    The evidence is part of what the network is: an error in it can turn a close vote the other
    way in every trial. So its share has a floor, however small the budget.
    """
    share = Budget(max(budget.operations / 5, _FEWEST_OPERATIONS), budget.memory)
    solver, meter = Solver(Meter(share)), Meter(_part(share, 5))
    seed = cache(lambda: seed_from(rng))  # Equal inputs stay equal.

    def solve(part: Model) -> Doubtful:
        meter.spend(sampling.compiling(part), 0, "judging the inputs of the soft rules")
        result = solver.reduce(part)
        if not isinstance(result, Remainder):
            return Doubtful(result.channel)
        own = _part(share, 1 / inputs_to_calibrate(model))
        meter.spend(own.operations, 0, "judging the inputs of the soft rules")
        job = Job(result.model, own, seed(), precision=_CALIBRATION_PRECISION)
        joint, log_error, _, (low, high), *_ = walk(job, None, SAMPLED)[-1].estimate
        unseen = np.logaddexp.reduce(joint, axis=None) + math.log((high - low) / 10)
        channel = BinaryChannel.from_log_matrix(np.where(joint > -np.inf, joint, unseen))
        return Doubtful(channel, math.log(low or 5e-324) - log_error, math.log(high) - log_error)

    return calibrations(model, solve)
