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
from networks.engines.protocol import CONFIDENCE, Estimate, Job, Plan, Progress, Seed
from networks.engines.trials.analog import AnalogProgram
from networks.engines.trials.program import Program, compile_model
from networks.engines.trials.state import Probe
from networks.engines.trials.tallied import Tallied
from networks.engines.trials.words import Words
from networks.model.parts import hard
from networks.model.structure import Model
from networks.parallel import in_order

_FEWEST_TRIALS = 4096
_PLENTY = 1e6  # Errors. With this many the interval is within 0.3%, and sampling stops.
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

    @ignore_float_errors
    def estimate(self, output: int = -1) -> Estimate:
        """Return the estimate for one output, or by default for any output being wrong.

        It is never 0: with no error seen, it is that of half an error.
        """
        trials, wrong = self.trials, self.any_wrong
        # "Any output" is an alarm that should stay at 0, and rings when some output is wrong.
        alarm = self.joint[0] if len(self.joint) == 1 else [[trials - wrong, wrong], [0, 0]]
        joint = np.array(self.joint[output] if 0 <= output < len(self.joint) else alarm, np.float64)
        if not (errors := int(joint[0, 1] + joint[1, 0])):
            joint += (1 - 2 * np.eye(2)) * joint.sum(axis=1, keepdims=True) / (2 * trials)
        error, interval = (errors or 0.5) / trials, confidence_interval(errors, trials)
        return Estimate(np.log(joint), error, math.log(error), "estimate", interval, trials)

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
    model, operations = job.model, job.budget.operations
    trials = min(affordable_trials(model, operations), int(_PLENTY / job.error))
    low, high = job.interval or (0, math.inf)
    # Even an estimate that sees no error has an interval about 5 / trials wide.
    if high - low <= 5 * max(1, trials * low) ** 0.5 / trials:
        return None

    def run(progress: Progress) -> Estimate:
        return count(model, trials, rng=job.rng, progress=progress).estimate()

    return Plan("sampling", "sampling", trials * cost(model)[1], job.budget.memory, run)


def affordable_trials(model: Model, operations: float) -> int:
    """Return how many trials `operations` buy, but enough for an estimate to mean something."""
    fixed, per_trial = cost(model)
    return max(_FEWEST_TRIALS, int((operations - fixed) / per_trial))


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
    *,
    rng: Seed = 0,
    executor: Executor | None = None,
    progress: Progress = None,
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
    runs = range(-(-trials // (64 * program.words)))
    run_cost = program.fixed + 64 * program.words * program.per_trial
    size = 1 + int(_TASK_OPERATIONS / run_cost)
    tasks = (runs[first : first + size] for first in runs[::size])
    total = _no_counts(program)
    work = partial(_count_runs, program, _seed(rng), trials)
    for counts in in_order(work, tasks, executor, _TASKS_AHEAD):
        total += counts
        if progress:
            progress(total.trials / trials)
    return total


def derivatives(model: Model, operations: float, *, rng: Seed = 0) -> Slopes:
    """Estimate d(crossover) / d(flip probability) for each node of a calibrated model.

    Each trial is run twice on the same random numbers, with one copy of one neuron forced to
    flip and forced not to. Where a soft rule reads a neuron's real value, the flip comes before
    its channel, scaled to move its hard decision as much. Soft rules keep their calibration.
    """
    program, seed, size = _program(model), _seed(rng), len(model)
    copies = np.array([neuron.count for neuron in model.neurons], np.float64)
    copies[model.sources] = 0
    origins, probed = np.unique(program.origins, return_index=True)
    shares = np.sqrt(copies).clip(max=64).round().astype(int)  # A wide layer's copy seldom decides.
    turns = np.random.default_rng(seed).permutation(probed[origins >= 0].repeat(shares))
    per_trial = cost(model)[1] + 0.05 * len(program.origins)
    words = int(operations / 128 / per_trial) if len(turns) else 0
    trials, worse, better = np.zeros((3, size))
    for first in range(0, words, program.words):
        nodes = turns[np.arange(first, min(words, first + program.words)) % len(turns)]
        runs = (program.run((seed, first), len(nodes), Probe(nodes, bool(f))) for f in (0, 1))
        kept, flipped = map(_any_wrong, runs)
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


def _any_wrong(bits: Words) -> Words:
    return np.bitwise_or.reduce(bits[0] ^ bits[1])  # type: ignore[no-any-return]


def _program(model: Model) -> Program | AnalogProgram:
    if model not in _programs:
        _programs[model] = AnalogProgram(model) if model.analog else compile_model(model)
    return _programs[model]


def _seed(rng: Seed) -> int:
    return int.from_bytes(np.random.default_rng(rng).bytes(16))


def _no_counts(program: Program | AnalogProgram) -> Counts:
    return Counts(0, np.zeros((len(program.answers) // 2, 2, 2), np.int64), 0)


def _count_runs(program: Program | AnalogProgram, seed: int, trials: int, runs: range) -> Counts:
    total = _no_counts(program)
    for run in runs:
        size = min(64 * program.words, trials - run * 64 * program.words)
        bits = program.run((seed, run), -(-size // 64))
        bits[..., -1] >>= -size % 64
        reference, actual = bits
        should, did, both = (_ones(rows) for rows in (reference, actual, reference & actual))
        joint = np.column_stack([size - should - did + both, did - both, should - both, both])
        any_wrong = int(_ones(_any_wrong(bits)))
        total += Counts(size, joint.reshape(-1, 2, 2), any_wrong)
    return total


def _ones(words: Words) -> Array:
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int64)  # type: ignore[no-any-return]
