"""`tolerance`: the most noise at which a network still meets a target."""

import math
from collections.abc import Hashable
from functools import cache

from scipy.optimize import brentq

from channels.numerics.checks import amount
from networks.analysis.sweeps import FLIPS, with_roles
from networks.engines.budget import Budget
from networks.errors import NetworkError
from networks.model.building import Graph, costs_of
from networks.model.parameters import with_values
from networks.reduction.reducer import reduce
from networks.results import Reduction, Result, delegated

_SMALL = (1e-300, 1e-12, 1e-6, 1e-3, 0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
# The values that are tried in turn, for each kind of noise.
_LADDERS = {
    FLIPS: _SMALL,
    frozenset({"failure", "correlation"}): (*_SMALL, 0.7, 0.9, 1.0),
    frozenset({"variance", "var0", "var1"}): tuple(10.0**power for power in range(-8, 9)),
}
_BUDGET = Budget(operations=1e9)


class Tolerance(Result, float):
    """The most noise that meets a target. It is a float, with these attributes.

    Parameters
    ----------
    x
        The value.

    Attributes
    ----------
    parameter, target
        What was varied, and the crossover or risk that it had to meet.
    reduction
        The network's answer at that value.
    certainty, assumptions
        Those of `reduction`. If it is not exact, the top of its interval meets the target.

    Examples
    --------
    >>> from networks import layered
    >>> tolerance(layered([3], crossover=0.2), target=0.028)
    <Tolerance: crossover up to 0.1 (exact)>
    """

    parameter: str
    target: float
    reduction: Reduction
    certainty = delegated("reduction.certainty")
    assumptions = delegated("reduction.assumptions")
    _reported = ("parameter", "target", "certainty", "assumptions", "reduction")

    def _details(self) -> dict[str, float]:
        return {"value": float(self)}

    def _headline(self) -> str:
        digits = 10 if self.certainty == "exact" else 3
        return f"{self.parameter} up to {float(self):.{digits}g} ({self.certainty})"


def tolerance(
    graph: Graph,
    output: Hashable | None = None,
    *,
    target: float,
    parameter: str = "crossover",
    budget: Budget = _BUDGET,
    rng: int = 0,
) -> Tolerance:
    """Find how far one kind of noise can rise before the network's crossover passes a target.

    The noise rises by steps from almost none, and the first crossing is found by Brent's method. A
    flip probability goes up to 1/2, a failure or a correlation to 1, and a variance to 1e8.

    Parameters
    ----------
    graph, output
        As for `reduce`.
    target
        The largest crossover allowed, or the largest risk if the graph has `costs`.
    parameter
        One of the graph's `parameters`. The default is the crossover of every neuron that has one.
    budget, rng
        The work allowed for each of some twenty reductions, and the seed of each.

    Returns
    -------
    Tolerance
        The largest value that meets the target, as a float that also has a `reduction`.

    Raises
    ------
    NetworkError
        If the target is missed even with none of this noise, or the parameter is not noise.

    Examples
    --------
    >>> from networks import layered
    >>> f"{tolerance(layered([5, 3], crossover=0.2), target=1e-6):.6g}"
    '0.000576907'
    """
    if not 0 < (goal := amount(target, "target")) <= max(costs_of(graph)):
        raise NetworkError(f"target must be one probability or risk above 0, got {target!r:.60}")
    graph, roles = with_roles(graph, output, [parameter])
    ladder = next((steps for kind, steps in _LADDERS.items() if roles[parameter] <= kind), None)
    if ladder is None:
        kinds = ", ".join(sorted(roles[parameter]))
        raise NetworkError(f"{parameter!r} sets {kinds}, which is not one kind of noise; use sweep")

    @cache
    def at(value: float) -> Reduction:
        return reduce(with_values(graph, {parameter: value}), output, budget=budget, rng=rng)

    def excess(value: float) -> float:
        result = at(value)
        tried[value] = result.log_risk
        if result.certainty != "exact":
            mean_cost = result.risk / result.crossover if result.crossover else max(costs_of(graph))
            tried[value] = math.log(result.interval[1] * mean_cost)
        return max(tried[value] - math.log(goal), -1e300)

    tried: dict[float, float] = {}
    missed = next((step for step, value in enumerate(ladder) if excess(value) > 0), None)
    if missed == 0:
        raise NetworkError(
            f"no value of {parameter} is known to meet the target {target:g}: even at "
            f"{ladder[0]:g} the network's crossover is {at(ladder[0]).answer}"
        )
    if missed:
        ends = {math.log(value): value for value in ladder[missed - 1 : missed + 1]}
        precision = 1e-13 if at(ladder[missed]).certainty == "exact" else 3e-3
        brentq(
            lambda x: excess(ends.get(x, math.exp(x))),
            min(ends),
            max(ends),
            xtol=precision,
            disp=False,
        )
    ceiling = min((v for v, log in tried.items() if log > math.log(goal)), default=math.inf)
    found = Tolerance(max(value for value in tried if value < ceiling))
    found.parameter, found.target, found.reduction = parameter, float(goal), at(float(found))
    return found
