"""Exact elimination: sum out the neurons one by one, in an order that keeps the tables small.

The cost grows with how many neurons must be remembered at once, doubling for each, and only
linearly with the size of the network. Several orders are planned and costed before anything large
is allocated. Every term is a product of probabilities and nothing is subtracted, so a small error
keeps its digits; one that is beyond the range of a float is worked again in logarithms.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats
from channels.numerics.logarithms import BIAS_SIGN, LOG_BIAS, ignore_float_errors
from networks.engines.budget import Budget, Meter
from networks.engines.contraction import kernel
from networks.engines.contraction.kernel import BOOLEAN, LINEAR, LOGARITHMIC, Arithmetic, Operand
from networks.engines.contraction.schedule import (
    LINEAR_PRICES,
    LOG_PRICES,
    Prices,
    Problem,
    Schedule,
)
from networks.engines.contraction.search import search
from networks.engines.factors.network import FactorGraph, build, build_cost, reads_bits
from networks.engines.factors.points import tables_at
from networks.engines.factors.tables import Factor
from networks.engines.points import SMALLEST, Points
from networks.engines.protocol import Job, Plan, Progress, Readout
from networks.errors import BudgetError
from networks.model.parts import is_binary
from networks.model.reference import tie_error
from networks.model.structure import Model
from networks.rules.counters import TooManyStatesError

# Underflow loses under 1e-308 an operation, which cannot matter to a result above e^_SAFE.
_SAFE = -630.0
_SWEPT_ENTRIES = 2**17  # In the largest tensor of the points that are worked together.
_MOST_DENSE = 48  # States of a counter. With more, its steps are sparse.
_ALWAYS_PLANNED = 1e8  # Operations. So small a model gets a forecast whatever the budget.


class Elimination(NamedTuple):
    """The variables of a model, and the order in which to sum them out."""

    network: FactorGraph
    schedule: Schedule

    @ignore_float_errors
    def run(self, progress: Progress = None) -> Floats:
        """Return ln P(reference, output). With several outputs, `[0, 1]` is that any is wrong."""
        network, schedule = self
        _refuse_ties(network, schedule)
        tables = [variable.table for variable in network.variables]

        def solve(how: Arithmetic) -> Floats:
            report = progress if how is LINEAR else None
            return schedule.run(partial(_operand, tables, schedule, how), how, report)

        logs = np.log(solve(LINEAR))
        doubtful = (logs < _SAFE) & (tables[-1].logs.reshape(-1, len(logs)).max(0) > -np.inf)
        if doubtful.any() and sum(table.least for table in tables) < _SAFE:
            if (logs[doubtful] == -np.inf).all():  # Perhaps they are truly impossible.
                doubtful &= solve(BOOLEAN) > 0
            if doubtful.any():
                logs = solve(LOGARITHMIC)
        return network.log_joint(logs - np.logaddexp.reduce(logs))

    def sweep(self, budget: Budget, points: Points) -> Floats:
        """Return ln P(reference, output) at each point. So many runs repay a longer search."""
        network, schedule = self
        if any(neuron.correlation for neuron in network.model.neurons):
            raise BudgetError("correlated flips are worked for one point at a time")
        _refuse_ties(network, schedule)
        prices = Prices(*(price * min(points.size / 5, 30) for price in LINEAR_PRICES))
        other = search(schedule.problem, prices, budget)[0]
        if other.memory <= budget.memory:
            schedule = min(schedule, other, key=lambda each: sum(each.costs(LINEAR_PRICES)))
        tables = [variable.table for variable in network.variables]
        scopes, axis = schedule.problem.scopes, len(tables)

        def given(at: Callable[[Factor], Floats], number: int) -> Operand:
            table, sparse = tables[number], number in schedule.sparse
            if (values := at(table)).shape[-1] == 1:
                return _as_operand(table, values[..., 0], scopes[number], LINEAR, sparse)
            values, scope = np.moveaxis(values, -1, 0), (axis, *scopes[number])
            return _as_operand(table, values, scope, LINEAR, sparse)

        step, found = (
            max(1, _SWEPT_ENTRIES // schedule.largest),
            np.empty((points.size, tables[-1].size)),
        )
        for start in range(0, points.size, step):
            part = slice(start, start + step)
            found[part] = schedule.run(
                partial(given, tables_at(points, part)), LINEAR, points=len(found[part])
            )
        if (doubtful := found < SMALLEST).any():
            possible = schedule.run(partial(_operand, tables, schedule, BOOLEAN), BOOLEAN) > 0
            points.lost |= (doubtful & possible).any(1)
            found[points.lost] = possible
        return network.log_joint(np.log(found / found.sum(1, keepdims=True)))

    def derivatives(self) -> Floats:
        """Return the derivative of the crossover with respect to each node's p01 and p10.

        A flip probability rises in all of a node's copies. Sources get 0, and soft rules keep
        judging their inputs as before.
        """
        network, schedule = self
        _refuse_ties(network, schedule)
        _, tables, owners, _ = zip(*network.variables, strict=True)
        wrong = np.array([0.0, *network.model.error_costs, 0.0])[: tables[-1].size]
        wanted = [table.exposed is not None for table in tables]
        derivatives = np.zeros((len(network.model), 2))
        given = partial(_operand, tables, schedule, LINEAR)
        for i, gradient in schedule.gradients(given, wrong, wanted):
            moved = (gradient[..., 1::-1] - gradient[..., :2]) * tables[i].exposed
            derivatives[owners[i]] += moved.reshape(-1, 2).sum(0)
        if network.mirrored:
            prior = network.model.neurons[network.model.sources[0]].prior
            return (1 - prior) * derivatives + prior * derivatives[:, ::-1]
        return derivatives


def plan(job: Job) -> Plan[Floats] | None:
    """Plan the exact answer for a model, or return None if a neuron reads real values.

    The search for a good order is repeatable, and costs a fraction of the run that it forecasts.

    Examples
    --------
    >>> from networks import layered
    >>> from networks.model.building import model_for
    >>> found = plan(Job(model_for(layered([3], crossover=0.1), None)))
    >>> np.exp(found.run()).round(3).tolist()
    [[0.486, 0.014], [0.014, 0.486]]
    >>> found.derivatives().sum(1).round(3).tolist()
    [0.0, 0.54, 0.944]
    """
    model, budget = job.model, job.budget
    if not reads_bits(model):
        return None
    building, memory = build_cost(model, max(budget.operations, _ALWAYS_PLANNED))
    forecast = partial(Plan[Floats], "elimination", f"exact elimination of {len(model):,} nodes")
    least = forecast(2 * building, memory, planning=100.0 * len(model))
    if building > _ALWAYS_PLANNED and not budget.covers(least.operations, least.memory):
        return least
    try:
        network = build(model)
    except TooManyStatesError:
        return forecast(math.inf, math.inf, planning=building)
    deep = _may_underflow(network)
    prices = LOG_PRICES if deep else LINEAR_PRICES
    schedule, searching = search(_problem(network), prices, budget)
    operations = sum(schedule.costs(LINEAR_PRICES))
    if deep:
        operations = 2 * operations + sum(schedule.costs(LOG_PRICES))
    work, spent = Elimination(network, schedule), building + searching
    backward = schedule.reverse_memory
    sweep = partial(work.sweep, budget)
    return forecast(operations, schedule.memory, work.run, work.derivatives, backward, spent, sweep)


def readouts(
    model: Model, cuts: Sequence[list[int] | None], meter: Meter
) -> Iterator[tuple[int, Readout]]:
    """Yield the joint distribution of each cut, from one pass in order of depth.

    The table has a row for each value of the bit, and a third for their difference, rescaled.
    """
    if model.analog or not reads_bits(model):
        return
    meter.spend(*build_cost(model, meter.left.operations), "listing the variables")
    try:  # With a constant reference, the source stays a variable.
        network = build(replace(model, references=model.references and ((0, 0),)))
    except TooManyStatesError:
        return
    *variables, verdict = network.variables
    depths = [0 if each.noiseless else model.depths[each.owner] for each in variables]
    order = sorted(range(len(variables)), key=depths.__getitem__)
    last = {parent: number for number in order for parent in variables[number].parents}
    bit, rows, sizes = verdict.parents[0], len(variables), [v.table.size for v in variables] + [3]
    if bit not in last or not depths[last[bit]]:
        last[bit] = rows
    state, log_size = kernel.Tensor(np.ones(()), ()), 0.0
    for depth, group in groupby(order, depths.__getitem__):
        if not any(cuts[max(0, depth - 1) :]):
            return
        steps, held, work = [], set(state.axes), [1.0]
        for number in group:
            summed = [axis for axis in variables[number].parents if last[axis] == number]
            held = held.difference(summed) | {number}
            steps.append((number, summed))
            work.append(math.prod(float(sizes[axis]) for axis in held))
        meter.spend(3e4 * len(work) + 8 * sum(work) + 200 * work[-1], 200 * max(work), "a cut")
        for number, summed in steps:
            parents, table, *_ = variables[number]
            factor = _as_operand(table, table.probabilities, (*parents, number), LINEAR, False)
            state = kernel.contract(state, factor, summed, sizes, LINEAR)
        if not depth:
            given = np.moveaxis(state.array, state.axes.index(bit), 0).reshape(2, -1).sum(1)
            start = kernel.Tensor(np.array([[1, 0], [0, 1], [-1, 1]]) / given, (rows, bit))
            state = kernel.contract(state, start, [bit] * (last[bit] == rows), sizes, LINEAR)
            continue
        zero, one, gap = np.moveaxis(state.array, state.axes.index(rows), 0)
        gap -= gap.sum() * zero  # Rounding in its total would never die away.
        gap /= (scale := np.abs(gap).sum() or 1.0)
        log_size += math.log(scale)
        if (cut := cuts[depth - 1]) and all(is_binary(model.neurons[v].noise) for v in cut):
            logs = np.log(np.maximum([zero, one, -gap, gap], 0).reshape(4, -1))
            logs[2:] += log_size
            yield depth - 1, Readout(logs)


def with_precise_bias(knot: Model, channel: BinaryChannel, meter: Meter) -> BinaryChannel | None:
    """Give a nearly useless knot's channel the digits of its bias, or return None if too costly.

    The bias 1 - p01 - p10 is lost in the rounding of those two. The pass in order of depth carries
    the difference between the source's bits instead.
    """
    cuts: list[list[int] | None] = [None] * (knot.depths[-1] - 1)
    try:
        with np.errstate(all="ignore"):
            [(_, (cases, _))] = readouts(knot, [*cuts, [len(knot) - 1]], meter)
    except BudgetError:
        return None
    logs, (below, above) = channel.logs.copy(), cases[2:, 1].tolist()
    logs[[LOG_BIAS, BIAS_SIGN]] = max(below, above), (above > below) - (below > above)
    return BinaryChannel.from_logs(logs)


def _problem(network: FactorGraph) -> Problem:
    scopes = [(*variable.parents, i) for i, variable in enumerate(network.variables)]
    tables = [variable.table for variable in network.variables]
    nonzeros = {
        number: table.logs.size
        for number, table in enumerate(tables)
        if table.targets is not None and table.size > _MOST_DENSE
    }
    return Problem(scopes, [table.size for table in tables], nonzeros)


def _operand(tables: Sequence[Factor], schedule: Schedule, how: Arithmetic, number: int) -> Operand:
    """Return a variable's table in the form that a schedule and an arithmetic take."""
    table, scope = tables[number], schedule.problem.scopes[number]
    values = table.logs if how is LOGARITHMIC else table.probabilities
    if how is BOOLEAN:
        values = np.isfinite(table.logs).astype(float)
    return _as_operand(table, values, scope, how, number in schedule.sparse)


def _as_operand(
    table: Factor, values: Floats, scope: Sequence[int], how: Arithmetic, sparse: bool
) -> Operand:
    if table.targets is None:
        return kernel.Tensor(values, scope)
    places = (*np.indices(values.shape)[:-1], np.broadcast_to(table.targets, values.shape))
    if sparse:
        return kernel.Sparse(values.ravel(), [place.ravel() for place in places], scope)
    dense = np.full((*values.shape[:-1], table.size), how.zero)
    how.add.at(dense, places, values)
    return kernel.Tensor(dense, scope)


def _may_underflow(network: FactorGraph) -> bool:
    """Guess whether the error is beyond the range of a float. Only the forecast depends on it."""
    variables, model = network.variables, network.model
    least = sorted(variable.table.least for variable in variables)
    if sum(least) > _SAFE:
        return False
    if variables[-1].parents and variables[variables[-1].parents[-1]].table.logs.min() > _SAFE:
        return False  # The output's own noise is enough.
    flips = 4 + max(map(model.fan_in, range(len(model)))) // 2
    return sum(least[:flips]) < _SAFE


def _refuse_ties(network: FactorGraph, schedule: Schedule) -> None:
    """Refuse a noiseless vote that can tie. The reverse pass finds the chance of every tie."""
    variables = network.variables
    wanted = [each.noiseless and each.table.ties is not None for each in variables]
    if not any(wanted):
        return
    # The same order, with ones in place of the noisy variables, is far cheaper.
    scopes, sizes, nonzeros = schedule.problem
    scopes = [[axis for axis in scope if variables[axis].noiseless] for scope in scopes]
    nonzeros = {number: count for number, count in nonzeros.items() if variables[number].noiseless}
    noiseless = Schedule(Problem(scopes, sizes, nonzeros), schedule.pairs)
    tables = [variable.table for variable in variables]

    def given(number: int) -> Operand:
        if variables[number].noiseless:
            return _operand(tables, noiseless, LINEAR, number)
        return kernel.Tensor(np.ones((2,) * len(scopes[number])), scopes[number])

    tied = [
        variables[number].owner
        for number, gradient in noiseless.gradients(given, np.ones(()), wanted)
        if gradient[tables[number].ties].any()
    ]
    if tied:
        raise tie_error(repr(network.model.names[min(tied)]))
