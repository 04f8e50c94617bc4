"""Exact elimination: sum out the neurons one by one, in an order that keeps the tables small.

The cost grows with how many neurons must be remembered at once, doubling for each, and only
linearly with the size of the network. Several orders are planned and costed before anything large
is allocated. Every term is a product of probabilities and nothing is subtracted, so a small error
keeps its digits; one that is beyond the range of a float is worked again in logarithms.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from channels.checks import Floats
from channels.logarithms import quiet
from networks.engines.budget import Budget
from networks.engines.contraction.kernel import BOOLEAN, LINEAR, LOGARITHMIC
from networks.engines.contraction.schedule import LINEAR_PRICES, LOGARITHMIC_PRICES, Schedule
from networks.engines.contraction.search import search
from networks.engines.factors.counters import TooManyStatesError
from networks.engines.factors.network import Network, build, build_cost, reads_bits
from networks.errors import BudgetError
from networks.model.reference import tie_error
from networks.model.structure import Model

# Underflow loses under 1e-308 an operation, which cannot matter to a result above e^_SAFE.
_SAFE = -630.0
_ALWAYS_PLANNED = 1e8  # Operations. So small a model gets a forecast whatever the budget.


@dataclass(frozen=True)
class Plan:
    """A way to eliminate a model, and its forecast.

    For a model too large even to plan, the forecast is a lower bound that exceeds the budget.

    Attributes
    ----------
    operations, memory
        What `run` takes, in about nanoseconds and in bytes.
    derivative_memory
        The bytes that `derivatives` holds. It takes about three times the operations.
    planning
        The operations that making the plan took.
    """

    operations: float
    memory: float
    derivative_memory: float
    planning: float
    _work: tuple[Network, Schedule] | None = field(default=None, repr=False)

    @quiet
    def run(self, progress: Callable[[float], None] | None = None) -> Floats:
        """Return ln P(reference, output). With several outputs, `[0, 1]` is that any is wrong."""
        network, schedule = self._checked()
        tables = [variable.table for variable in network.variables]
        logs = np.log(schedule.run(lambda i: tables[i].probabilities(), LINEAR, progress))
        doubtful = (logs < _SAFE) & tables[-1].possibilities().reshape(-1, len(logs)).any(0)
        if doubtful.any() and sum(table.least for table in tables) < _SAFE:
            if (logs[doubtful] == -np.inf).all():  # Perhaps they are truly impossible.
                doubtful &= schedule.run(lambda i: tables[i].possibilities(), BOOLEAN) > 0
            if doubtful.any():
                logs = schedule.run(lambda i: tables[i].log_probabilities(), LOGARITHMIC)
        return network.log_joint(logs - np.logaddexp.reduce(logs))

    def derivatives(self) -> Floats:
        """Return the derivative of the crossover with respect to each node's flip probability.

        Both of a node's flip probabilities rise together, in all its copies. Sources get 0, and
        soft rules keep judging their inputs as before.
        """
        network, schedule = self._checked()
        _, tables, owners, _ = zip(*network.variables, strict=True)
        wrong = np.array([0.0, 1.0, 1.0, 0.0])[: tables[-1].size]
        wanted = [table.slope is not None for table in tables]
        derivatives = np.zeros(len(network.model))
        for i, gradient in schedule.gradients(lambda i: tables[i].probabilities(), wrong, wanted):
            derivatives[owners[i]] += (gradient * tables[i].slope).sum()
        return derivatives

    def _checked(self) -> tuple[Network, Schedule]:
        if self._work is None:
            raise BudgetError("the network is too large to plan its exact elimination")
        _refuse_ties(*self._work)
        return self._work


def plan(model: Model, budget: Budget) -> Plan | None:
    """Plan the exact answer for a model, or return None if a neuron reads real values.

    The search for a good order is repeatable, and costs a fraction of the run that it forecasts.

    Examples
    --------
    >>> from networks import layered
    >>> from networks.model.building import model_for
    >>> found = plan(model_for(layered([3], crossover=0.1), None), Budget())
    >>> np.exp(found.run()).round(3).tolist()
    [[0.486, 0.014], [0.014, 0.486]]
    >>> found.derivatives().round(3).tolist()
    [0.0, 0.54, 0.944]
    """
    limit = max(budget.operations, _ALWAYS_PLANNED)
    if 2e4 * len(model) > limit:
        return Plan(2e4 * len(model), 1e3 * len(model), math.inf, 0.0)
    if not reads_bits(model):
        return None
    building = build_cost(model, limit)
    if building > min(limit, 20 * max(budget.memory, _ALWAYS_PLANNED)):
        return Plan(building, building / 20, math.inf, 500.0 * len(model))
    try:
        network = build(model)
    except TooManyStatesError:
        return Plan(math.inf, math.inf, math.inf, building)
    variables = network.variables
    scopes = [(*variable.parents, number) for number, variable in enumerate(variables)]
    sizes = [variable.table.size for variable in variables]
    deep = _may_underflow(network)
    prices = LOGARITHMIC_PRICES if deep else LINEAR_PRICES
    schedule, searching = search(scopes, sizes, prices, budget)
    operations = sum(schedule.costs(LINEAR_PRICES))
    if deep:
        operations = 2 * operations + sum(schedule.costs(LOGARITHMIC_PRICES))
    return Plan(
        operations,
        schedule.memory,
        schedule.reverse_memory,
        building + searching,
        (network, schedule),
    )


def _may_underflow(network: Network) -> bool:
    """Guess whether the error is beyond the range of a float. Only the forecast depends on it."""
    variables, model = network.variables, network.model
    least = sorted(variable.table.least for variable in variables)
    if sum(least) > _SAFE:
        return False
    if variables[-1].parents and variables[variables[-1].parents[-1]].table.logs.min() > _SAFE:
        return False  # The output's own noise is enough.
    flips = 4 + max(map(model.fan_in, range(len(model)))) // 2
    return sum(least[:flips]) < _SAFE


def _refuse_ties(network: Network, schedule: Schedule) -> None:
    """Refuse a noiseless vote that can tie. The reverse pass finds the chance of every tie."""
    variables = network.variables
    wanted = [each.noiseless and each.table.ties is not None for each in variables]
    if not any(wanted):
        return
    scopes = [[axis for axis in scope if variables[axis].noiseless] for scope in schedule.scopes]

    def given(number: int) -> Floats:
        if variables[number].noiseless:
            return variables[number].table.probabilities()
        return np.ones((2,) * len(scopes[number]))

    noiseless = Schedule(scopes, schedule.sizes, schedule.pairs)
    tied = [
        variables[number].owner
        for number, gradient in noiseless.gradients(given, np.ones(()), wanted)
        if (gradient * variables[number].table.ties).any()
    ]
    if tied:
        raise tie_error(network.model, min(tied))
