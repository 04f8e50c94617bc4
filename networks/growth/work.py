"""The work of one call of `grow` or `prune`, which all its reductions share."""

from collections.abc import Hashable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from networks.analysis.sensitivity import Sensitivity, sensitivity
from networks.engines.budget import Budget, Meter, checked_budget
from networks.errors import BudgetError
from networks.model.building import Graph, build_model, restrict_to_outputs
from networks.model.parts import in_bulk
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.reduction.exact import Derived, Remainder, Solved, Solver
from networks.reduction.measurement import for_new_rows, on_rows
from networks.reduction.reducer import reduce_model
from networks.results import Reduction

DEFAULT_WORK = Budget(operations=6e10)

_ANSWER = 1 / 6  # The share that is kept for the grown network's own reduction.
_TRIAL = 1 / 60  # The share for one reduction during the search.
_LOOK = 1 / 20  # The share of what is left that one look at some moves may take.
_SMALL = 64  # A model with fewer nodes is remembered.
_MOST_REMEMBERED = 1000


class _Solver(Solver):
    """A solver that keeps its derivations."""

    def __init__(self, meter: Meter, solved: Solved) -> None:
        super().__init__(meter, solved=solved)
        self.derived: dict[Model, Derived] = {}

    def derive(self, model: Model) -> Derived:
        self.derived[model] = super().derive(model)
        return self.derived[model]


class Work:
    """A budget that is charged with the forecast of all that is done, and never with the clock.

    Attributes
    ----------
    trial
        The budget of one reduction during the search.
    derivations
        How each exact result came about, so that a pass back need not derive it again.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget, self.spent = checked_budget(budget, "work"), 0.0
        total = budget.operations
        self.trial = replace(budget, operations=max(total * _TRIAL, min(total * _ANSWER, 2e7)))
        self.rng = np.random.default_rng(0)
        self.derivations: WeakKeyDictionary[Reduction, Derived] = WeakKeyDictionary()
        self._known: dict[Hashable, Reduction] = {}
        self._knots: dict[Budget, Solved] = {}  # A refusal depends on the budget.

    @property
    def left(self) -> float:
        """The operations that the search may still take."""
        return self.budget.operations * (1 - _ANSWER) - self.spent

    @property
    def exhausted(self) -> bool:
        """Whether the search must stop."""
        return self.left <= 0

    @property
    def look(self) -> float:
        """The operations for one look at some moves."""
        return self.left * _LOOK

    def charge(self, operations: float) -> None:
        """Count work that was done."""
        self.spent += operations

    def reduce(self, model: Model, exact: Budget | None = None) -> Reduction:
        """Reduce a part of the network. With `exact`, refuse what that budget cannot solve."""
        if len(model) >= _SMALL:
            return self._afresh(model, exact or self.trial, bool(exact))
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        key = (*model.names, *model.neurons, *map(tuple, model.inputs), *map(tuple, model.wires))
        self.charge(1e4 * len(model))
        if key not in self._known:
            self._known[key] = self._afresh(model, exact or self.trial, bool(exact))
        return self._known[key]

    @in_bulk()
    def answer(self, graph: Graph, output: Hashable | None, share: float = 1.0) -> Reduction:
        """Reduce a whole network as `reduce` does. With several outputs, that any is wrong."""
        model = restrict_to_outputs(build_model(graph, None if output is None else [output]))
        return self.answer_model(model, share)

    def answer_model(self, model: Model, share: float = 1.0) -> Reduction:
        """Reduce a whole model with a share of what is kept for that, and at least a trial's."""
        operations = max(self.budget.operations * _ANSWER * share, self.trial.operations)
        return for_new_rows(self._afresh(model, replace(self.budget, operations=operations)), model)

    def sensitivity(self, graph: Graph, output: Hashable | None) -> Sensitivity:
        """Differentiate a whole network."""
        found = sensitivity(graph, output, budget=self.trial)
        self.charge(2e4 * len(graph) + (found.certainty != "exact") * 2 * self.trial.operations)
        return found

    def _afresh(self, model: Model, budget: Budget, exact: bool = False) -> Reduction:
        if sum(map(len, self._knots.values())) > _MOST_REMEMBERED:
            self._knots.clear()
        knots, meter = self._knots.setdefault(budget, {}), Meter(budget)
        self.charge(overhead(model))
        ready = on_rows(with_references(restrict_to_outputs(model)))
        result = (solver := _Solver(meter, knots)).reduce(ready)
        self.charge(meter.spent)
        if not isinstance(result, Remainder):
            if ready in solver.derived and not ready.analog:
                self.derivations[result] = solver.derived[ready]
            return result
        if exact:
            raise BudgetError(result.reason)
        self.charge(budget.operations)
        return reduce_model(ready, budget, rng=self.rng, solved=knots)


def overhead(model: Model, back: bool = False) -> float:
    """Forecast the operations of a reduction that no engine counts: the graph and its votes.

    The pass `back` takes a vote of unequal weights twice for each input.
    """
    total = 1e6 + 2e3 * (len(model) + sum(map(len, model.inputs)))
    wide = max(map(len, model.inputs)) > 12
    if model.analog or not (model.soft_nodes or model.table or wide):
        return total
    for neuron, inputs, wires in zip(model.neurons, model.inputs, model.wires, strict=True):
        if neuron.rule.soft:
            total += 2e6 + 1e6 * len(inputs)
        elif len(model.sources) == 1 and (weights := len({wire.weight for wire in wires})) > 12:
            total += 5e2 * 2 ** min(weights / 2, 20) * (2 * len(inputs) if back else 1)
        if model.table and model.table.labels and model.neurons[inputs[0] if inputs else 0].column:
            rows, n = len(model.table.values), len(inputs)
            noisy = any(wire.noisy for wire in wires)
            if neuron.rule.soft:  # It is fitted in each fold, on several draws of noisy wires.
                total += 1e7 + max(rows, 3e4 * noisy) * n * (8e2 + 3 * n)
            else:
                total += 3e6 + 2e2 * rows * n + noisy * min(rows, 2**n) * (1e2 * n**2 + 3e4)
    return total
