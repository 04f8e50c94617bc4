"""Guaranteed bounds from a pruned frontier.

A sweep through the network carries the likeliest states of the neurons that are still to be read,
each with its probability. The lightest states are dropped and their mass is added up. What reaches
the output as an error is a lower bound, and that plus all the dropped mass is an upper bound. When
flips are rare, a few states hold nearly all the mass, and the bounds are tight where sampling would
see no error at all.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from channels.numerics.logarithms import LN2, ignore_float_errors, log_sum
from networks.engines.budget import Budget
from networks.engines.factors.network import FactorGraph, Variable, build, build_cost, reads_bits
from networks.engines.protocol import (
    Estimate,
    Job,
    Plan,
    Progress,
    half_width,
    portion,
    rounded_outwards,
)
from networks.model.reference import tie_error
from networks.model.structure import Model
from networks.rules.counters import TooManyStatesError

_STEP = 1.2e5  # Operations for one variable, however few the states.
_GROWTH = 8  # Each pass keeps this many times the states of the one before.
_FEWEST = 256
_TIGHT = math.log(1e-6)  # A relative width at which more work is pointless.
_USELESS = math.log(1e-2)  # An absolute width that a little sampling beats.
_PROMISING = 0.2  # A half-width that annealing may not beat.
_FEW_ERRORS = 1e4  # With fewer, sampling is wider than 2.5%, and bounds may be tighter.
_FEW_SOURCES = 16
_WORD = 63
_INDEX_BITS = 26
_SCRAMBLE = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class Bounds:
    """The crossover lies between the errors in `log_joint` and those plus the dropped mass.

    Attributes
    ----------
    log_joint
        A lower bound on each ln P(reference, output): the mass that was followed to the end.
    log_dropped
        The log of the rest of the mass, with an allowance for rounding.
    spent
        The operations that they took.
    """

    log_joint: Floats
    log_dropped: float
    spent: float | None = None

    @property
    def log_errors(self) -> float:
        """The log of the lower bound on the crossover."""
        return float(np.logaddexp(self.log_joint[0, 1], self.log_joint[1, 0]))

    def estimate(self) -> Estimate:
        """Return the middle of the bounds, at which half of the dropped mass counts as wrong."""
        low, rows = self.log_errors, np.logaddexp(*self.log_joint.T)
        shares = rows - np.logaddexp(*rows) if rows.max() > -np.inf else np.full(2, -LN2)
        joint = np.logaddexp(self.log_joint, shares[:, None] + self.log_dropped - LN2)
        high = float(np.logaddexp(low, self.log_dropped))
        middle = min(0.0, float(np.logaddexp(low, high)) - LN2)
        return Estimate(joint, middle, "bounds", rounded_outwards(low, high), spent=self.spent)


def plan(job: Job) -> Plan[Estimate | None] | None:
    """Plan bounds at half of the budget, if errors are rare. The run gives None if it gives up."""
    # The states of many sources are all equally likely, so they never beat a tight estimate.
    beaten = half_width(job.interval) < _PROMISING and len(job.model.sources) > _FEW_SOURCES
    if job.errors > _FEW_ERRORS or job.model.soft_nodes or beaten:
        return None
    half = replace(job.budget, operations=job.budget.operations / 2)
    needed = math.inf if job.last else min(_PROMISING, half_width(job.interval))

    def run(progress: Progress) -> Estimate | None:
        bounds = bound(job.model, half, progress, needed)
        return bounds.estimate() if bounds else None

    return Plan("bounds", "bounding", half.operations / _GROWTH, half.memory, run)


def bound(
    model: Model, budget: Budget, progress: Progress = None, needed: float = math.inf
) -> Bounds | None:
    """Return bounds on the crossover, or None if the budget allows no useful ones.

    Passes with more and more states run until the bounds are tight or the budget is spent. The
    first, cheap ones show whether the last would be worth its cost, and the last is not run unless
    it promises a half-width within the share `needed`.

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
    building, memory = build_cost(model, budget.operations)
    if not budget.covers(2 * building, 2 * memory):
        return None
    try:
        network = build(model)
    except TooManyStatesError:
        return None
    layout = SlotLayout(network.variables)
    widths = _widths(layout, budget.operations - building, budget.memory - memory)
    bounds, done = None, 0
    for number, width in enumerate(widths):
        report = portion(progress, done, width, sum(widths))
        earlier, bounds = bounds, follow(network, width, report)
        done += width
        if bounds.log_dropped <= bounds.log_errors + _TIGHT:
            break
        if earlier:  # Later passes gain more than this one did, but not twice as much.
            gain = earlier.log_dropped - bounds.log_dropped
            if bounds.log_dropped - 2 * gain * (len(widths) - 1 - number) > _USELESS:
                return None
            gain += bounds.log_errors - earlier.log_errors
            excess = bounds.log_dropped - bounds.log_errors - math.log(2 * needed)
            if number == len(widths) - 2 and not excess < 2 * gain:
                break
    if progress:
        progress(1.0)
    if bounds is None or bounds.log_dropped > _USELESS:
        return None
    return replace(bounds, spent=building + budget.operations * done / sum(widths))


def _widths(layout: "SlotLayout", operations: float, memory: float) -> list[int]:
    """Return how many states each pass may keep, so that all of them fit in the budget."""
    overhead = _STEP * len(layout.slots)
    passes = min(6, int(operations / 4 / overhead) or 1)
    affordable = (operations - passes * overhead) / layout.operations * (1 - 1 / _GROWTH)
    widest = int(min(affordable, memory / layout.memory, States.MOST / layout.outcomes))
    widths = [widest // _GROWTH**power for power in reversed(range(passes))]
    return [width for width in widths if width >= min(_FEWEST, max(widest, 1))]


@ignore_float_errors
def follow(network: FactorGraph, width: int, progress: Progress = None) -> Bounds:
    """Return the bounds from one sweep that keeps at most `width` states."""
    layout = SlotLayout(network.variables)
    states, dropped = States(layout), [-math.inf]
    for number, variable in enumerate(network.variables):
        if variable.noiseless and states.ties(number):
            raise tie_error(repr(network.model.names[variable.owner]))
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


class Slot(NamedTuple):
    """Where a variable's value is kept."""

    word: int
    shift: int
    mask: int


class SlotLayout:
    """A slot for each variable, which is reused once its last reader is done.

    `operations` and `memory` are the costs of a whole sweep for each state that it keeps.
    """

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        last = {parent: i for i, variable in enumerate(variables) for parent in variable.parents}
        self.dying = [[p for p in each.parents if last[p] == i] for i, each in enumerate(variables)]
        self.slots: list[Slot] = []
        free: dict[int, list[Slot]] = defaultdict(list)
        word = used = 0
        for variable, dying in zip(variables, self.dying, strict=True):
            for parent in dying:
                free[self.slots[parent].mask].append(self.slots[parent])
            bits = (variable.table.size - 1).bit_length()
            mask = (1 << bits) - 1
            if not free[mask]:
                word, used = (word, used) if used + bits <= _WORD else (word + 1, 0)
                free[mask].append(Slot(word, used, mask))
                used += bits
            self.slots.append(free[mask].pop())
        self.words = word + 1
        outcomes = [variable.table.logs.shape[-1] for variable in variables]
        self.outcomes = max(outcomes)
        self.operations = sum(outcomes) * (28.0 + 9 * self.words)
        self.memory = self.outcomes * (60.0 + 24 * self.words)
        self.roundings = sum(
            4 + len(variable.parents) + count * math.prod(variables[p].table.size for p in dying)
            for variable, count, dying in zip(variables, outcomes, self.dying, strict=True)
        )


class States:
    """Disjoint events, each of which fixes the value of every living variable."""

    MOST = 2**_INDEX_BITS

    def __init__(self, layout: SlotLayout) -> None:
        self._layout = layout
        self._keys: NDArray[np.int64] = np.zeros((layout.words, 1), np.int64)
        self._logs: Floats = np.zeros(1)

    def ties(self, number: int) -> bool:
        """Say whether the vote behind a variable ties in any state."""
        ties = self._layout.variables[number].table.ties
        return ties is not None and bool(ties.reshape(-1, 2)[self._rows(number)].any())

    def advance(self, number: int, width: int) -> float:
        """Draw one more variable, keep at most `width` states, and return the log mass dropped."""
        layout, rows = self._layout, self._rows(number)
        table, (word, shift, _) = layout.variables[number].table, layout.slots[number]
        outcomes = table.logs.shape[-1]
        logs = table.logs.reshape(-1, outcomes).take(rows, 0)
        logs += self._logs[:, None]
        logs = logs.ravel()
        # Merging will thin the states, so more may be kept until then.
        kept, dropped = _heaviest(logs, width * 5 // 4 if layout.dying[number] else width)
        origins = kept // outcomes
        values = kept - origins * outcomes
        if table.targets is not None:
            values = table.targets.ravel().take(rows.take(origins) * outcomes + values)
        for slot in map(layout.slots.__getitem__, layout.dying[number]):
            self._keys[slot.word] &= ~(slot.mask << slot.shift)
        self._keys, self._logs = self._keys.take(origins, 1), logs.take(kept)
        self._keys[word] |= values << shift
        if layout.dying[number]:
            self._merge()
        return dropped

    def distribution(self) -> Floats:
        """Return the log weight of each value of the last variable."""
        values = self._values(-1)
        size = self._layout.variables[-1].table.size
        return np.array([log_sum(self._logs[values == value]) for value in range(size)])

    def _values(self, number: int) -> NDArray[np.int64]:
        word, shift, mask = self._layout.slots[number]
        values: NDArray[np.int64] = self._keys[word] >> shift
        values &= mask
        return values

    def _rows(self, number: int) -> NDArray[np.int64]:
        """Return the row of a variable's table in each state."""
        variables = self._layout.variables
        rows = np.zeros(len(self._logs), np.int64)
        for parent in variables[number].parents:
            rows *= variables[parent].table.size
            rows += self._values(parent)
        return rows

    def _merge(self) -> None:
        """Add up equal states.

        Sorting a hash with the position in its low bits is several times quicker than `argsort`.
        A collision can only leave equal states apart, which costs room and not truth.
        """
        order = self._keys[0] * _SCRAMBLE
        for word in self._keys[1:]:
            order ^= order >> 29
            order += word
            order *= _SCRAMBLE
        order &= -self.MOST
        order |= np.arange(len(order))
        order.sort()
        order &= self.MOST - 1
        keys, logs = self._keys.take(order, 1), self._logs.take(order)
        fresh = np.ones(len(logs), bool)
        fresh[1:] = (keys[:, 1:] != keys[:, :-1]).any(0)
        starts, repeats = np.flatnonzero(fresh), np.flatnonzero(~fresh)
        self._keys, self._logs = keys.take(starts, 1), logs.take(starts)
        np.logaddexp.at(self._logs, repeats - np.arange(1, len(repeats) + 1), logs.take(repeats))


def _heaviest(logs: Floats, count: int) -> tuple[NDArray[np.intp], float]:
    """Return the places of at most `count` of the largest weights, and the log sum of the rest."""
    keep = logs > -np.inf
    if np.count_nonzero(keep) <= count:
        return np.flatnonzero(keep), -math.inf
    floor = np.partition(logs, -count)[-count]
    keep = logs > floor
    keep[np.flatnonzero(logs == floor)[: count - np.count_nonzero(keep)]] = True
    light = logs.take(np.flatnonzero(~keep))
    return np.flatnonzero(keep), float(log_sum(light))
