"""Monte Carlo: run a network many times and count its errors.

Trials are cut into runs whose length depends on the model alone, and each run has its own seed.
So the counts do not depend on who does the runs, or in what order.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainccinv, betaincinv

from channels.numerics.checks import Floats, Real
from networks.engines.trials.plan import Plan, plan_for
from networks.engines.trials.state import NoiselessTieError, Probe
from networks.engines.trials.tallied import Tallied
from networks.engines.trials.words import Words
from networks.model.parts import hard
from networks.model.reference import tie_error
from networks.model.structure import Model
from networks.parallel import in_order

Integers: TypeAlias = NDArray[np.int64]

_MISS = 0.01
_TASK_OPERATIONS = 1e8
_TASKS_AHEAD = 1024
_plans: WeakKeyDictionary[Model, Plan] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True, eq=False)
class Counts:
    """What happened in `trials` trials.

    `joint[output, r, a]` counts those where the reference was r and the output a, and `any_wrong`
    those where some output was wrong.
    """

    trials: int
    joint: Integers
    any_wrong: int

    @property
    def alarm(self) -> Integers:
        """The table of an alarm that should stay at 0, and rings when any output is wrong."""
        return np.array([[self.trials - self.any_wrong, self.any_wrong], [0, 0]])

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.trials + other.trials, self.joint + other.joint, self.any_wrong + other.any_wrong
        )


class Slopes(NamedTuple):
    """An estimate for each node, and the ends of its 99% confidence interval."""

    values: Floats
    lows: Floats
    highs: Floats


def cost(model: Model) -> tuple[float, float]:
    """Forecast the operations to start sampling a calibrated model, and those for each trial.

    Raises
    ------
    BudgetError
        If the model cannot be sampled at all.
    """
    plan = _plan(model)
    return plan.fixed, plan.per_trial + plan.fixed / (64 * plan.words)


def count(
    model: Model,
    trials: int,
    *,
    rng: Any = 0,
    executor: Executor | None = None,
    progress: Callable[[float], None] | None = None,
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
    plan = _plan(model)
    runs = range(-(-trials // (64 * plan.words)))
    run_cost = plan.fixed + 64 * plan.words * plan.per_trial
    size = 1 + int(_TASK_OPERATIONS / run_cost)
    tasks = (runs[first : first + size] for first in runs[::size])
    total = _no_counts(plan)
    with _naming_ties(model):
        for counts in in_order(
            partial(_count_runs, plan, _seed(rng), trials), tasks, executor, _TASKS_AHEAD
        ):
            total += counts
            if progress:
                progress(total.trials / trials)
    return total


def derivatives(model: Model, operations: float, *, rng: Any = 0) -> Slopes:
    """Estimate d(crossover) / d(flip probability) for each node of a calibrated model.

    Each trial is run twice on the same random numbers, with one copy of one neuron forced to
    flip and forced not to. Where a soft rule reads a neuron's real value, the flip comes before
    its channel, scaled to move its hard decision as much. Soft rules keep their calibration.
    """
    plan, seed, size = _plan(model), _seed(rng), len(model)
    copies = np.array([neuron.count for neuron in model.neurons], np.float64)
    copies[model.sources] = 0
    origins, probed = np.unique(plan.origins, return_index=True)
    shares = np.sqrt(copies).clip(max=64).round().astype(int)  # A wide layer's copy seldom decides.
    turns = np.random.default_rng(seed).permutation(probed[origins >= 0].repeat(shares))
    words = int(operations / 128 / (cost(model)[1] + 0.05 * len(plan.origins))) if len(turns) else 0
    trials, worse, better = np.zeros((3, size))
    for first in range(0, words, plan.words):
        nodes = turns[np.arange(first, min(words, first + plan.words)) % len(turns)]
        with _naming_ties(model):
            kept, flipped = (
                _any_wrong(plan.run((seed, first), len(nodes), Probe(nodes, flip)))
                for flip in (False, True)
            )
        owners = plan.origins[nodes]
        trials += 64 * np.bincount(owners, minlength=size)
        worse += np.bincount(owners, np.bitwise_count(flipped & ~kept), size)
        better += np.bincount(owners, np.bitwise_count(kept & ~flipped), size)
    for step in plan.steps:
        if isinstance(step, Tallied) and step.detail != "hard":
            copies[plan.origins[step.node]] /= hard(step.neuron.noise).bias or 1
    # Each end rests on two one-sided bounds, so each bound may miss a quarter as often.
    low, high = binomial_interval(np.stack([worse, better]), trials, _MISS / 4)
    mean = (worse - better) / np.maximum(trials, 1)
    return Slopes(copies * mean, copies * (low[0] - high[1]), copies * (high[0] - low[1]))


def binomial_interval(seen: Real, trials: Real, tail: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's bounds on a probability, each wrong with chance `tail` at most."""
    low = betaincinv(np.maximum(seen, 1), trials - seen + 1, tail)
    high = betainccinv(seen + 1, np.maximum(trials - seen, 1), tail)
    return np.where(seen > 0, low, 0.0), np.where(seen < trials, high, 1.0)


@contextmanager
def _naming_ties(model: Model) -> Iterator[None]:
    try:
        yield
    except NoiselessTieError as tie:
        raise tie_error(model, tie.args[0]) from None


def _any_wrong(bits: Words) -> Words:
    return np.bitwise_or.reduce(bits[0] ^ bits[1])  # type: ignore[no-any-return]


def _plan(model: Model) -> Plan:
    if model not in _plans:
        _plans[model] = plan_for(model)
    return _plans[model]


def _seed(rng: Any) -> int:
    return int.from_bytes(np.random.default_rng(rng).bytes(16))


def _no_counts(plan: Plan) -> Counts:
    return Counts(0, np.zeros((len(plan.answers) // 2, 2, 2), np.int64), 0)


def _count_runs(plan: Plan, seed: int, trials: int, runs: range) -> Counts:
    total = _no_counts(plan)
    for run in runs:
        size = min(64 * plan.words, trials - run * 64 * plan.words)
        bits = plan.run((seed, run), -(-size // 64))
        bits[..., -1] >>= -size % 64
        reference, actual = bits
        should, did, both = (_ones(rows) for rows in (reference, actual, reference & actual))
        joint = np.column_stack([size - should - did + both, did - both, should - both, both])
        any_wrong = int(_ones(_any_wrong(bits)))
        total += Counts(size, joint.reshape(-1, 2, 2), any_wrong)
    return total


def _ones(words: Words) -> Integers:
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int64)  # type: ignore[no-any-return]
