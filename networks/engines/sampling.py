"""Monte Carlo: run a network many times and count its errors.

Trials are cut into runs whose length depends on the model alone, and each run has its own seed.
So the counts do not depend on who does the runs, or in what order.
"""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import betainccinv, betaincinv

from channels.numerics.checks import Array, Floats, Real
from channels.numerics.logarithms import ignore_float_errors
from networks.engines.budget import DEFAULT_BUDGET, Budget, Meter
from networks.engines.protocol import (
    CONFIDENCE,
    Estimate,
    Job,
    Plan,
    Progress,
    Seed,
    half_width,
    portion,
    seed_from,
)
from networks.engines.trials.analog import AnalogProgram
from networks.engines.trials.program import Compiler, Program
from networks.engines.trials.state import Probe
from networks.engines.trials.tallied import Tallied
from networks.engines.trials.words import Words, any_wrong, ones
from networks.errors import BudgetError
from networks.model.parts import hard
from networks.model.structure import Model
from networks.parallel import in_order

_FEWEST_TRIALS = 4096
_PLENTY = 1e6  # Errors. With this many the interval is within 0.3%, and sampling stops.
_GROWTH = 8
_MOMENT = 1e8  # So many operations, or bytes, are allowed by any budget.
_A_DAY = 1e14
_NODE_COST, _WIRE_COST = 1e4, 2e3
_TASK_OPERATIONS = 1e8
_TASKS_AHEAD = 1024
_programs: WeakKeyDictionary[Model, Program | AnalogProgram] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True, eq=False)
class Counts:
    """What happened in `trials` trials.

    `joint[output, r, a]` counts those where the reference was r and the output a, and `any_wrong`
    those where some output was wrong.
    """

    trials: int
    joint: Array
    any_wrong: int

    @classmethod
    def of(cls, bits: Words, trials: int) -> "Counts":
        """Count what a run returned."""
        reference, actual = bits
        should, did, both = (ones(rows) for rows in (reference, actual, reference & actual))
        joint = np.column_stack([trials - should - did + both, did - both, should - both, both])
        return cls(trials, joint.reshape(-1, 2, 2), int(ones(any_wrong(bits))))

    @property
    def tables(self) -> Array:
        """The `joint` of each of several outputs, and last that of any output being wrong.

        "Any output" is an alarm that should stay at 0, and rings when some output is wrong.
        """
        alarm = [[self.trials - self.any_wrong, self.any_wrong], [0, 0]]
        return self.joint if len(self.joint) == 1 else np.array([*self.joint, alarm])

    @ignore_float_errors
    def estimate(self) -> Estimate:
        """Return the estimate. It is never 0: with no error seen, it is that of half an error."""
        trials, found = self.trials, []
        for joint in self.tables.astype(np.float64):
            if not (errors := int(joint[0, 1] + joint[1, 0])):
                joint += (1 - 2 * np.eye(2)) * joint.sum(axis=1, keepdims=True) / (2 * trials)
            error, interval = (errors or 0.5) / trials, confidence_interval(errors, trials)
            found.append(Estimate(np.log(joint), math.log(error), "estimate", interval, trials))
        return found[-1]._replace(each=tuple(found[:-1]))

    def __add__(self, other: "Counts") -> "Counts":
        wrong = self.any_wrong + other.any_wrong
        return Counts(self.trials + other.trials, self.joint + other.joint, wrong)


class Slopes(NamedTuple):
    """An estimate for each node, and the ends of its confidence interval."""

    values: Floats
    lows: Floats
    highs: Floats


def plan(job: Job) -> Plan[Estimate] | None:
    """Plan as many trials as are useful, unless they could not narrow the interval so far."""
    trials = affordable_trials(job.model, job.budget.operations)
    if not job.precision:
        trials = min(trials, int(_PLENTY * len(job.model.outputs) / job.error))
    low, high = job.interval
    # Even an estimate that sees no error has an interval about 5 / trials wide.
    if high < 1 and high - low <= 5 * max(1, trials * low) ** 0.5 / trials:
        return None
    if job.precision and half_width(job.interval) <= job.precision:
        return None
    run = partial(estimate, job, trials)
    return Plan("sampling", "sampling", trials * cost(job.model)[1], job.budget.memory, run)


def estimate(job: Job, trials: int, progress: Progress = None) -> Estimate:
    """Run so many trials, or fewer if they give every output the job's precision."""
    generator, precision = np.random.default_rng(job.rng), job.precision

    def run(done: int, wanted: int, expected: int) -> Counts:
        if job.executor is None and wanted > (most := affordable_trials(job.model, _A_DAY)):
            raise BudgetError(
                f"{wanted:,} trials would keep one core busy for over a day; ask for at most "
                f"{most:.2g}, or share them among workers"
            )
        report = portion(progress, done, wanted - done, expected)
        return count(job.model, wanted - done, generator, job.executor, report, job.budget.memory)

    counts = run(0, min(_FEWEST_TRIALS, trials) if precision else trials, trials)
    while precision and (goal := min(trials, _trials_for(precision, counts))) > counts.trials:
        counts += run(counts.trials, min(goal, _GROWTH * counts.trials), goal)
    return counts.estimate()


def _trials_for(precision: float, counts: Counts) -> int:
    """Forecast the trials that give the rarest error `precision`: no more, if it has it."""
    errors = int((counts.joint[:, 0, 1] + counts.joint[:, 1, 0]).min())
    low, high = confidence_interval(errors, counts.trials)
    reached = (high - low) / 2 / ((errors or 0.5) / counts.trials)
    if reached <= precision:
        return counts.trials
    return 1 + int(counts.trials * 1.05 * min(reached / precision, 1e9) ** 2)


def pilot(model: Model, budget: Budget, rng: Seed) -> float:
    """Return a rough estimate of the error, or 1/2 if even that would cost too much."""
    if _shortest_run(model) > max(budget.operations, _MOMENT):
        return 0.5
    trials = min(10**6, affordable_trials(model, budget.operations))
    return math.exp(estimate(Job(model, budget, rng, precision=0.3), trials).log_crossover)


def check_affordable(model: Model, budget: Budget) -> None:
    """Refuse a model of which the budget does not buy the shortest run, of 64 trials."""
    preparing = Meter(Budget(max(budget.operations, 10 * _MOMENT)))
    preparing.spend(compiling(model), 0, "preparing to sample")
    meter = Meter(Budget(max(budget.operations, _MOMENT), max(budget.memory, _MOMENT)))
    meter.spend(_shortest_run(model), _program(model).word_bytes, "sampling 64 trials")


def affordable_trials(model: Model, operations: float) -> int:
    """Return how many trials `operations` buy. Thousands are always run if they take a moment."""
    fixed, per_trial = cost(model)
    fewest = min(_FEWEST_TRIALS, (_MOMENT / 4 - fixed) / per_trial)
    return int(max(64, fewest, (operations - fixed) / per_trial))


def compiling(model: Model) -> float:
    """Forecast the operations to compile a model."""
    parts = _NODE_COST * len(model) + _WIRE_COST * sum(map(len, model.inputs))
    return parts * (1 if model.references else 2)


def _shortest_run(model: Model) -> float:
    return _program(model).fixed + 64 * _program(model).per_trial


def cost(model: Model) -> tuple[float, float]:
    """Forecast the operations to start sampling a calibrated model, and those for each trial.

    Raises
    ------
    BudgetError
        If the model cannot be sampled at all.
    """
    program = _program(model)
    return program.fixed, program.per_trial + program.fixed / (64 * program.words)


def count(
    model: Model,
    trials: int,
    rng: Seed = 0,
    executor: Executor | None = None,
    progress: Progress = None,
    memory: float = DEFAULT_BUDGET.memory,
) -> Counts:
    """Run a calibrated model `trials` times.

    Examples
    --------
    >>> from networks import layered
    >>> from networks.model.building import model_for
    >>> counts = count(model_for(layered([3], crossover=0.1), None), 10**6)
    >>> round(counts.any_wrong / counts.trials, 3)
    0.028
    """
    program = _program(model)
    length = 64 * _words(program, memory)
    runs = range(-(-trials // length))
    run_cost = program.fixed + length * program.per_trial
    size = 1 + int(_TASK_OPERATIONS / run_cost)
    tasks = (runs[first : first + size] for first in runs[::size])
    total = _no_counts(program)
    work = partial(_count_runs, program, seed_from(rng), trials, length)
    for counts in in_order(work, tasks, executor, _TASKS_AHEAD):
        total += counts
        if progress:
            progress(total.trials / trials)
    return total


def derivatives(
    model: Model, operations: float, *, rng: Seed = 0, memory: float = DEFAULT_BUDGET.memory
) -> Slopes:
    """Estimate d(crossover) / d(flip probability) for each node of a calibrated model.

    Each trial is run twice on the same random numbers, with one copy of one neuron forced to
    flip and forced not to. Where a soft rule reads a neuron's real value, the flip comes before
    its channel, scaled to move its hard decision as much. Soft rules keep their calibration.
    """
    program, seed, size = _program(model), seed_from(rng), len(model)
    copies = np.array([neuron.count for neuron in model.neurons], np.float64)
    copies[model.sources] = 0
    origins, probed = np.unique(program.origins, return_index=True)
    shares = np.sqrt(copies).clip(max=64).round().astype(int)  # A wide layer's copy seldom decides.
    turns = np.random.default_rng(seed).permutation(probed[origins >= 0].repeat(shares))
    per_trial = cost(model)[1] + 0.05 * len(program.origins)
    words = int(operations / 128 / per_trial) if len(turns) else 0
    trials, worse, better = np.zeros((3, size))
    for first in range(0, words, length := _words(program, memory)):
        nodes = turns[np.arange(first, min(words, first + length)) % len(turns)]
        runs = (program.run((seed, first), len(nodes), Probe(nodes, bool(f))) for f in (0, 1))
        kept, flipped = map(any_wrong, runs)
        owners = program.origins[nodes]
        trials += 64 * np.bincount(owners, minlength=size)
        worse += np.bincount(owners, np.bitwise_count(flipped & ~kept), size)
        better += np.bincount(owners, np.bitwise_count(kept & ~flipped), size)
    for step in program.steps:
        if isinstance(step, Tallied) and step.detail != "hard":
            copies[program.origins[step.node]] /= hard(step.neuron.noise).bias or 1
    if not isinstance(program, Program):  # An analog neuron's derivative is by its variance.
        for node, factor in program.probe_factors().items():
            copies[node] = factor
    # Each end rests on two one-sided bounds, so each bound may miss a quarter as often.
    low, high = binomial_interval(np.stack([worse, better]), trials, (1 - CONFIDENCE) / 4)
    mean = (worse - better) / np.maximum(trials, 1)
    return Slopes(copies * mean, copies * (low[0] - high[1]), copies * (high[0] - low[1]))


def confidence_interval(errors: int, trials: int) -> tuple[float, float]:
    """Return Clopper and Pearson's interval, which covers at least at the rate `CONFIDENCE`."""
    low, high = binomial_interval(errors, trials, (1 - CONFIDENCE) / 2)
    return float(low), float(high)


def binomial_interval(seen: Real, trials: Real, tail: float) -> tuple[Floats, Floats]:
    """Return Clopper and Pearson's bounds, each of which is wrong with chance `tail` at most."""
    low = betaincinv(np.maximum(seen, 1), trials - seen + 1, tail)
    high = betainccinv(seen + 1, np.maximum(trials - seen, 1), tail)
    return np.where(seen > 0, low, 0.0), np.where(seen < trials, high, 1.0)


def _program(model: Model) -> Program | AnalogProgram:
    if model not in _programs:
        _programs[model] = AnalogProgram(model) if model.analog else Compiler(model).program()
    return _programs[model]


def _words(program: Program | AnalogProgram, memory: float) -> int:
    """Return the length of a run that fits in so many bytes."""
    return max(1, min(program.words, int(memory / 2 / program.word_bytes)))


def _no_counts(program: Program | AnalogProgram) -> Counts:
    return Counts(0, np.zeros((len(program.answers) // 2, 2, 2), np.int64), 0)


def _count_runs(
    program: Program | AnalogProgram, seed: int, trials: int, length: int, runs: range
) -> Counts:
    total = _no_counts(program)
    for run in runs:
        size = min(length, trials - run * length)
        bits = program.run((seed, run), -(-size // 64))
        bits[..., -1] >>= -size % 64
        total += Counts.of(bits, size)
    return total
