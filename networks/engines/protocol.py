"""What an engine is: a module whose `plan(job)` returns a `Plan`, or None if it does not apply.

Planning is cheap and allocates nothing large. The plan forecasts its own cost, so the reducer can
charge it to the budget, or refuse it, before it runs.

For `information`, an exact engine may also have `readouts(model, cuts, meter)`. It yields the index
and the `Readout` of each cut that it can answer and afford, and may stop with a `BudgetError`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Generic, Literal, NamedTuple, NoReturn, TypeAlias, TypeVar

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats
from channels.numerics.logarithms import ignore_float_errors
from networks.engines.budget import DEFAULT_BUDGET, Budget
from networks.engines.points import Points
from networks.errors import BudgetError
from networks.model.parts import Neuron
from networks.model.structure import Model

# The modules of `networks.engines`, in the order that they are asked. The first exact engine that
# applies is used. If it costs too much, every approximate one may run, and the tightest one wins.
EXACT = ("linear", "sums", "layers", "elimination")
APPROXIMATE = ("strata", "frontier", "annealing", "sampling")
SAMPLED = tuple(name for name in APPROXIMATE if name != "frontier")

_FOR_ANALOG = ("linear", "sums")  # They take models with analog neurons, and no others.
_FOR_ANY = ("sampling",)  # The rest take only bits.

CONFIDENCE = 0.99  # Of every interval that rests on sampling.

Progress: TypeAlias = Callable[[float], None] | None
Seed: TypeAlias = int | np.integer | np.random.SeedSequence | np.random.Generator | None
Outcome = TypeVar("Outcome", covariant=True)

# An exact engine gives the channel from a lone source to the output, or ln P(reference, output).
Exact: TypeAlias = BinaryChannel | Floats


class Job(NamedTuple):
    """A calibrated model to answer, and what is known of the answer so far.

    Attributes
    ----------
    error
        A rough estimate of the crossover, from a pilot run.
    errors
        How many errors plain sampling would see within the budget.
    interval
        The tightest interval that an earlier engine gave, if any did.
    precision
        The half-width of an interval, as a share of the estimate, at which an engine may stop.
    blame
        Whether to find how the network fails, and not only how often.
    settled
        The places of the outputs whose answers are known already.
    last
        Whether every other engine has had its turn, so that even wide bounds are worth their work.
    """

    model: Model
    budget: Budget = DEFAULT_BUDGET
    rng: Seed = 0
    error: float = 0.5
    errors: float = 0.0
    interval: tuple[float, float] = (0.0, 1.0)
    precision: float | None = None
    executor: Executor | None = None
    blame: bool = False
    settled: tuple[int, ...] = ()
    last: bool = False


class Blame(NamedTuple):
    """How a network fails, in terms of the sites of `trials.faults`.

    Attributes
    ----------
    shares
        For each site, the part of the error in which it is faulty. The three rows are the estimate
        and the two ends of its interval.
    examples
        The faulty sites in each of some failing trials.
    """

    shares: Floats
    examples: list[tuple[int, ...]]


class Estimate(NamedTuple):
    """What an approximate engine gives: ln P(reference, output), and fields of the `Reduction`.

    Attributes
    ----------
    each
        With several outputs, the estimate for each of them, if the same work gave it.
    spent
        The operations that the run took, if it stopped short of its forecast.
    """

    log_joint: Floats
    log_crossover: float
    certainty: Literal["bounds", "estimate"]
    interval: tuple[float, float]
    trials: int | None = None
    assumptions: tuple[str, ...] = ()
    each: tuple["Estimate", ...] = ()
    blame: Blame | None = None
    spent: float | None = None

    @classmethod
    @ignore_float_errors
    def of(cls, priors: Floats, log_errors: Floats, log_ends: Floats, trials: int) -> "Estimate":
        """Return the estimate with these P(reference), ln P(reference and wrong), and interval.

        With no error seen, it is a tenth of the interval's upper end.
        """
        if log_errors.max() == -np.inf:
            log_errors = np.log(priors / 10) + log_ends[1]
        right = np.log(np.maximum(priors - np.exp(log_errors), 0))
        joint = np.where(np.eye(2), right[:, None], log_errors[:, None])
        log_error = min(0.0, float(np.logaddexp(*log_errors).clip(*log_ends)))
        return cls(joint, log_error, "estimate", rounded_outwards(*log_ends), trials)

    def near(self, log_low: float, log_high: float) -> "Estimate":
        """Move the estimate between these limits, as far as its interval allows."""
        low, high = (math.log(end) if end else -math.inf for end in self.interval)
        log_error = float(np.clip(np.clip(self.log_crossover, log_low, log_high), low, high))
        if log_error == self.log_crossover or log_error == -math.inf:
            return self
        joint = self.log_joint + (log_error - self.log_crossover) * (1 - np.eye(2))
        return self._replace(log_joint=joint, log_crossover=log_error)

    def within(self, low: float, high: float) -> "Estimate":
        """Narrow the interval by other limits. If it lies outside them, they take its place."""
        ends = max(low, self.interval[0]), min(high, self.interval[1])
        interval = ends if ends[0] <= ends[1] else (low, min(high, 1.0))
        return self._replace(interval=interval).near(-math.inf, 0.0)


class Readout(NamedTuple):
    """All that a layer shows of a bit: a case, and then neurons that are independent given it.

    Attributes
    ----------
    cases
        ln P(case | bit), with a row for each bit. Two more rows may follow, whose exponentials
        differ as those of the first two do, but with less cancellation.
    groups
        For each kind of neuron, ln P(decision | case), and its channel, failure and count. With no
        groups the case itself is seen.
    """

    cases: Floats
    groups: Sequence[tuple[Floats, Neuron]] = ()


def _refuse(*_: object) -> NoReturn:
    raise BudgetError("the network is too large even to plan")


@dataclass(frozen=True)
class Plan(Generic[Outcome]):
    """A way to answer a job, and its forecast.

    For a model too large even to plan, the forecast is the least that it could take.

    Attributes
    ----------
    method, purpose
        What a result's steps call the engine, and how a refusal describes the work.
    operations, memory
        What `run` takes, in about nanoseconds and in bytes.
    run
        Does the work, and may be given a `Progress`.
    derivatives, derivative_memory
        Differentiates the answer by the p01 and p10 of each node, holding so many bytes.
    planning
        The operations that making the plan took.
    sweep
        Does as `run` does at many `Points`, along a first axis. If it raises `BudgetError`, as it
        does by default, each point is reduced by itself.
    """

    method: str
    purpose: str
    operations: float
    memory: float
    run: Callable[[Progress], Outcome] = _refuse
    derivatives: Callable[..., Floats] = _refuse
    derivative_memory: float = math.inf
    planning: float = 0.0
    sweep: Callable[[Points], Outcome] = _refuse


def engines(names: tuple[str, ...]) -> Iterator[Callable[[Job], Plan[Outcome] | None]]:
    """Yield the `plan` of each engine. None is imported before it is needed."""
    return (partial(_plan, name) for name in names)


def _plan(name: str, job: Job) -> Any:
    return import_module(f"networks.engines.{name}").plan(job) if takes(name, job.model) else None


def takes(name: str, model: Model) -> bool:
    """Say whether an engine may be offered a model."""
    return name in _FOR_ANY or model.analog == (name in _FOR_ANALOG)


def seed_from(rng: Seed) -> int:
    """Draw the number from which the seed of each piece of work is made."""
    return int.from_bytes(np.random.default_rng(rng).bytes(16))


def half_width(interval: tuple[float, float]) -> float:
    """Return half the logarithm of the ratio of an interval's ends: about its share, if small."""
    low, high = interval
    return (math.log(high) - math.log(low)) / 2 if low else math.inf


def portion(progress: Progress, done: float, size: float, total: float) -> Progress:
    """Return the progress of a piece of `size`, which starts when `done` of the `total` is."""
    return progress and (lambda fraction: progress((done + fraction * size) / total))


def rounded_outwards(log_low: float, log_high: float) -> tuple[float, float]:
    """Return an interval of floats that holds the probabilities with these logarithms."""
    low, high = math.exp(log_low) * (1 - 1e-12), math.exp(min(log_high, 0)) * (1 + 1e-12)
    return low, min(1.0, max(high, 5e-324))
