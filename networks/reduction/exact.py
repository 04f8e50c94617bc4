"""Exact answers: the rules, then the cheapest engine for each knot, all within one budget."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from channels.binary import BinaryChannel
from networks.engines import layers
from networks.engines.budget import Meter
from networks.errors import BudgetError
from networks.model.structure import Model
from networks.reduction.answers import bounded, evened, from_joint, from_source, resolved_by
from networks.reduction.collapse import Collapse
from networks.reduction.derivation import Derivation, Steps
from networks.reduction.judging import judged
from networks.reduction.sharing import share_votes
from networks.reduction.terms import Knot
from networks.results import Reduction

if TYPE_CHECKING:
    from networks.engines.elimination import Plan

# A soft vote is integrated numerically. Past this relative error its answer is given as bounds.
EXACT_ENOUGH = 1e-8

# What became of each knot met so far, so that equal knots are solved once.
Solved = dict[Hashable, tuple[str, BinaryChannel] | BudgetError]


class Derived(NamedTuple):
    """The result of the rules. If they finish, `paths` is the one term for `stages` in series;
    otherwise `stages` is None, and `paths` are the children of `rest`."""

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

    def __init__(
        self,
        meter: Meter,
        progress: Callable[[float], None] | None = None,
        solved: Solved | None = None,
    ) -> None:
        self.meter = meter
        self._progress = progress
        self._solved = {} if solved is None else solved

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
            derivation = Derivation(collapse.terms, self._knot)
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
                result = from_joint(model, self.plan_elimination(left).run(self._progress))
            except BudgetError as refusal:
                return Remainder(left, steps, str(refusal))
            result = resolved_by("elimination", result, left, steps.then)
        slack = sum(derivation.slack.get(path, 0) for path in paths)
        if slack > EXACT_ENOUGH:
            return bounded(result, result.log_crossover - slack, result.log_crossover + slack)
        return result

    def channel(self, model: Model) -> BinaryChannel:
        """Return the exact channel through a model, or raise `BudgetError`."""
        result = self.reduce(model)
        if isinstance(result, Remainder):
            raise BudgetError(result.reason)
        return result.channel

    def _knot(self, knot: Model) -> tuple[str, BinaryChannel]:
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
        if chain := layers.plan(knot):
            self.meter.spend(chain.operations, chain.memory, "an exact chain of its layers")
            return "layers", evened(chain.run(self._progress))
        joint = self.plan_elimination(knot).run(self._progress)
        return "elimination", evened(BinaryChannel.from_log_matrix(joint))

    def plan_elimination(self, model: Model) -> "Plan":
        """Return a plan that has been charged for, or raise `BudgetError`."""
        from networks.engines import elimination

        plan = elimination.plan(judged(model, self.channel), self.meter.left)
        if plan is None:
            raise BudgetError("no exact method follows real values that share noise")
        self.meter.spent += plan.planning
        self.meter.spend(plan.operations, plan.memory, f"exact elimination of {len(model):,} nodes")
        return plan
