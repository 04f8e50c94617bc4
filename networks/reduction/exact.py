"""Exact answers: the rules, then the cheapest engine for each knot, all within one budget."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from channels.binary import BinaryChannel
from networks.engines.budget import Meter
from networks.engines.protocol import EXACT, Exact, Job, Plan, Progress, engines, rounded_outwards
from networks.errors import BudgetError
from networks.model.structure import Model
from networks.reduction.answers import EXACT_ENOUGH, from_engine, from_source, symmetrise
from networks.reduction.calibration import with_evidence
from networks.reduction.collapse import Collapse, Knot
from networks.reduction.derivation import Derivation, Steps
from networks.reduction.sharing import share_votes
from networks.results import Reduction

_FAINT = 1e-5  # A smaller bias has fewer than 11 digits in a sum of probabilities.

# What became of each knot met so far, so that equal knots are solved once.
Solved = dict[Hashable, tuple[str, BinaryChannel] | BudgetError]


class Derived(NamedTuple):
    """What the serial and parallel rules made of a model.

    If they finish, `paths` holds the one term for `stages` in series. Otherwise `stages` is None,
    and `paths` holds a term for each relay of `rest`.
    """

    derivation: Derivation
    stages: list[int] | None
    rest: Knot
    paths: list[int]
    refusals: list[str]


@dataclass(frozen=True)
class Remainder:
    """What is left of a model that has no exact answer in the budget, and why not."""

    model: Model
    steps: Steps
    reason: str


class Solver:
    """Finds exact answers until its meter runs out."""

    def __init__(self, meter: Meter, progress: Progress = None, solved: Solved | None = None):
        self.meter = meter
        self._progress = progress
        self._solved = {} if solved is None else solved
        self._blurred = False  # Whether the bias of some knot has lost its digits.

    def derive(self, model: Model) -> Derived:
        """Apply the rules, and solve every knot that the budget allows."""
        shared = share_votes(model)
        measured = enumerate(shared.neurons) if model.table else ()
        refusals = {node: "its inputs are drawn from rows" for node, n in measured if n.column}
        while True:  # A refusal changes what can be merged around it.
            collapse = Collapse(shared, refusals)
            stages = collapse.stages() if len(model.outputs) == 1 else None
            if stages is None:
                paths = collapse.children(collapse.left)
            else:
                paths = [collapse.terms.series(0, shared.outputs[0], stages)]
            derivation = Derivation(collapse.terms, self.knot)
            if not derivation.refusals:
                return Derived(derivation, stages, collapse.left, paths, [*refusals.values()])
            refusals |= derivation.refusals

    def reduce(self, model: Model) -> Reduction | Remainder:
        """Answer a model that has its references, or return what is left of it."""
        derivation, stages, rest, paths, refusals = self.derive(model)
        steps = derivation.steps()
        if stages is not None:
            result = from_source(model, derivation.channel(paths[0]))
            result = replace(result, steps=steps, stages=Steps(derivation, stages))
        else:
            left = derivation.model_of(rest, paths)
            if refusals:
                return Remainder(left, steps, refusals[0])
            try:
                plan = self.plan(left)
                result = steps.then(from_engine(plan.method, plan.run(self._progress), model, left))
            except BudgetError as refusal:
                return Remainder(left, steps, str(refusal))
        slack = sum(derivation.slack.get(path, 0) for path in paths)
        if slack > EXACT_ENOUGH or (self._blurred and abs(float(result.channel.bias)) < _FAINT):
            interval = rounded_outwards(result.log_crossover - slack, result.log_crossover + slack)
            return replace(result, certainty="bounds", interval=interval)
        return result

    def exact(self, model: Model) -> Reduction:
        """Answer a model that has its references, or raise `BudgetError`."""
        result = self.reduce(model)
        if isinstance(result, Remainder):
            raise BudgetError(result.reason)
        return result

    def knot(self, knot: Model) -> tuple[str, BinaryChannel]:
        """Return the method and the channel of a knot, or raise `BudgetError`."""
        key = (*knot.neurons, *map(tuple, knot.inputs), *map(tuple, knot.wires))
        if key not in self._solved:
            try:
                self._solved[key] = self._solve(knot)
            except BudgetError as refusal:
                self._solved[key] = refusal
        if isinstance(found := self._solved[key], BudgetError):
            raise found.with_traceback(None)
        return found

    def _solve(self, knot: Model) -> tuple[str, BinaryChannel]:
        plan = self.plan(knot)
        if not isinstance(found := plan.run(self._progress), BinaryChannel):
            found = BinaryChannel.from_log_matrix(found)
            if plan.method == "elimination" and abs(float(found.bias)) < _FAINT:
                from networks.engines.elimination import with_precise_bias

                precise = with_precise_bias(self._calibrated(knot), found, self.meter)
                self._blurred |= precise is None
                found = precise or found
        return plan.method, symmetrise(found)

    def _calibrated(self, model: Model) -> Model:
        return with_evidence(model, lambda part: self.exact(part).channel)

    def plan(self, model: Model, names: tuple[str, ...] = EXACT) -> Plan[Exact]:
        """Return the plan of the first engine that applies, and charge the meter for it.

        It raises `BudgetError` if no engine applies, or if that one costs too much.
        """
        job = Job(self._calibrated(model), self.meter.left)
        plan: Plan[Exact] | None
        if (model.factor_nodes or job.model.reads_values) and not (model.analog or model.table):
            from networks.reduction import conditioning

            plan = conditioning.plan(job.model, self) if names is EXACT else None
        else:
            plan = next(filter(None, (each(job) for each in engines(names))), None)
        if plan is None:
            raise BudgetError("no exact method follows real values that share noise")
        self.meter.spent += plan.planning
        self.meter.spend(plan.operations, plan.memory, plan.purpose)
        return plan
