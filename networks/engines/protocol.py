"""What an engine is: a module whose `plan(job)` returns a `Plan`, or None if it does not apply.

Planning is cheap and allocates nothing large. The plan forecasts its own cost, so the reducer can
charge it to the budget, or refuse it, before it runs.

For `information`, an exact engine may also have `readouts(model, cuts, meter)`. It yields the index
and the `Readout` of each cut that it can answer and afford, and may stop with a `BudgetError`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Generic, Literal, NamedTuple, NoReturn, TypeAlias, TypeVar

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats
from networks.engines.budget import DEFAULT_BUDGET, Budget
from networks.engines.points import Points
from networks.errors import BudgetError
from networks.model.parts import Neuron
from networks.model.structure import Model

# The modules of `networks.engines`, in the order that they are asked. The first exact engine that
# applies is used. If it costs too much, every approximate one may run, and the tightest one wins.
EXACT = ("linear", "sums", "layers", "elimination")
APPROXIMATE = ("frontier", "sampling")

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
    rare
        Whether plain sampling would see few errors within the budget.
    interval
        The tightest interval that an earlier engine gave, if any did.
    """

    model: Model
    budget: Budget = DEFAULT_BUDGET
    rng: Seed = 0
    error: float = 0.5
    rare: bool = False
    interval: tuple[float, float] | None = None


class Estimate(NamedTuple):
    """What an approximate engine gives: ln P(reference, output), and fields of the `Reduction`."""

    log_joint: Floats
    crossover: float
    log_crossover: float
    certainty: Literal["bounds", "estimate"]
    interval: tuple[float, float]
    trials: int | None = None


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
    if name not in _FOR_ANY and job.model.analog != (name in _FOR_ANALOG):
        return None
    return import_module(f"networks.engines.{name}").plan(job)


def portion(progress: Progress, done: float, size: float, total: float) -> Progress:
    """Return the progress of a piece of `size`, which starts when `done` of the `total` is."""
    return progress and (lambda fraction: progress((done + fraction * size) / total))


def rounded_outwards(log_low: float, log_high: float) -> tuple[float, float]:
    """Return an interval of floats that holds the probabilities with these logarithms."""
    low, high = math.exp(log_low) * (1 - 1e-12), math.exp(log_high) * (1 + 1e-12)
    return low, min(1.0, max(high, 5e-324))
