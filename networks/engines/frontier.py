"""Guaranteed bounds from a pruned frontier.

A sweep through the network carries the likeliest states of the neurons that are still to be read,
each with its probability. The lightest states are dropped and their mass is added up. What reaches
the output as an error is a lower bound, and that plus all the dropped mass is an upper bound. When
flips are rare, a few states hold nearly all the mass, and the bounds are tight where sampling would
see no error at all.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from channels.numerics.checks import Floats
from channels.numerics.logarithms import ignore_float_errors, log_sum
from networks.engines.budget import Budget
from networks.engines.factors.counters import TooManyStatesError
from networks.engines.factors.network import (
    OPERATIONS_PER_BYTE,
    Network,
    build,
    build_cost,
    reads_bits,
)
from networks.engines.states import Layout, States
from networks.model.reference import tie_error
from networks.model.structure import Model

_STEP = 1.2e5  # Operations for one variable, however few the states.
_GROWTH = 8  # Each pass keeps this many times the states of the one before.
_FEWEST = 256
_TIGHT = math.log(1e-6)  # A relative width at which more work is pointless.
_USELESS = math.log(1e-2)  # An absolute width that a little sampling beats.


@dataclass(frozen=True)
class Bounds:
    """The crossover lies between the errors in `log_joint` and those plus the dropped mass.

    Attributes
    ----------
    log_joint
        A lower bound on each ln P(reference, output): the mass that was followed to the end.
    log_dropped
        The log of the rest of the mass, with an allowance for rounding.
    """

    log_joint: Floats
    log_dropped: float

    @property
    def log_errors(self) -> float:
        """The log of the lower bound on the crossover."""
        return float(np.logaddexp(self.log_joint[0, 1], self.log_joint[1, 0]))


def bound(
    model: Model, budget: Budget, progress: Callable[[float], None] | None = None
) -> Bounds | None:
    """Return bounds on the crossover, or None if the budget allows no useful ones.

    Passes with more and more states run until the bounds are tight or the budget is spent. The
    first, cheap ones show whether the last would be worth its cost.

    Examples
    --------
    >>> from networks import layered
    >>> from networks.model.building import model_for
    >>> bounds = bound(model_for(layered([5], crossover=1e-6), None), Budget())
    >>> f"{math.exp(bounds.log_errors):.4g}"
    '1e-17'
    """
    if 2 * _STEP * len(model) > budget.operations or not reads_bits(model):
        return None
    building = build_cost(model, budget.operations)
    if building > min(budget.operations / 2, OPERATIONS_PER_BYTE * budget.memory / 2):
        return None
    try:
        network = build(model)
    except TooManyStatesError:
        return None
    layout = Layout(network.variables)
    widths = _widths(
        layout, budget.operations - building, budget.memory - building / OPERATIONS_PER_BYTE
    )
    bounds, done = None, 0
    for number, width in enumerate(widths):
        report = progress and partial(_report, progress, done, width, sum(widths))
        earlier, bounds = bounds, follow(network, width, report)
        done += width
        if bounds.log_dropped <= bounds.log_errors + _TIGHT:
            break
        if earlier:  # Later passes gain more than this one did, but not twice as much.
            gain = earlier.log_dropped - bounds.log_dropped
            if bounds.log_dropped - 2 * gain * (len(widths) - 1 - number) > _USELESS:
                return None
    if progress:
        progress(1.0)
    return bounds if bounds and bounds.log_dropped <= _USELESS else None


def _report(
    progress: Callable[[float], None], done: int, width: int, total: int, fraction: float
) -> None:
    progress((done + fraction * width) / total)


def _widths(layout: Layout, operations: float, memory: float) -> list[int]:
    """How many states each pass may keep, so that all of them fit in the budget."""
    overhead = _STEP * len(layout.slots)
    passes = min(6, int(operations / 4 / overhead) or 1)
    affordable = (operations - passes * overhead) / layout.operations * (1 - 1 / _GROWTH)
    widest = int(min(affordable, memory / layout.memory, States.MOST / layout.outcomes))
    widths = [widest // _GROWTH**power for power in reversed(range(passes))]
    return [width for width in widths if width >= min(_FEWEST, max(widest, 1))]


@ignore_float_errors
def follow(network: Network, width: int, progress: Callable[[float], None] | None = None) -> Bounds:
    """Return the bounds from one sweep that keeps at most `width` states."""
    layout = Layout(network.variables)
    states, dropped = States(layout), [-math.inf]
    for number, variable in enumerate(network.variables):
        if variable.noiseless and states.ties(number):
            raise tie_error(network.model, variable.owner)
        dropped.append(states.advance(number, width))
        if progress:
            progress((number + 1) / len(network.variables))
    joint = network.log_joint(states.distribution())
    # Each addition of logarithms errs by an ulp of their size, which is a relative error.
    ulps = 4 * np.finfo(float).eps * layout.roundings
    lowered = joint - ulps * (50 + np.minimum(np.abs(joint), 1e300))
    mass = float(log_sum(np.array(dropped)))
    raised = mass + ulps * (50 + min(abs(mass), 1e300))
    errors = Bounds(joint, mass).log_errors
    rounding = errors + math.log(3 * ulps * (51 + min(abs(errors), 1e300)))
    return Bounds(lowered, min(0.0, float(np.logaddexp(raised, rounding))))
