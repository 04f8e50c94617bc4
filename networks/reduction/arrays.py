"""One reduction for many values of the channels, which ride along as an array axis."""

from collections.abc import Hashable, Sequence

import numpy as np

from channels.binary import BinaryChannel
from channels.cascades import cascade
from channels.limits import TooCostlyError
from channels.majority_vote import majority
from channels.numerics.logarithms import ignore_float_errors
from networks.engines.budget import Budget, Meter
from networks.engines.points import Points
from networks.engines.protocol import Exact
from networks.errors import BudgetError
from networks.model.structure import Model
from networks.reduction.answers import from_joint, from_source, symmetrise
from networks.reduction.collapse import Collapse, Term
from networks.reduction.exact import Solver
from networks.reduction.sharing import share_votes
from networks.results import Reduction


@ignore_float_errors
def reduce_points(
    model: Model, points: Points, budget: Budget
) -> tuple[BinaryChannel, Reduction] | None:
    """Return the equivalent channel at each point, or None if it cannot be found this way.

    The reduction beside it is that of one point. It knows the prior, the costs and the assumptions.
    """
    if model.table or model.soft_nodes:  # How such rules weigh their inputs depends on the values.
        return None
    if any(n.correlation and not isinstance(n.noise, float) for n in model.neurons):
        return None
    collapse, work = Collapse(share_votes(model)), _Work(points, Solver(Meter(budget)))
    terms, stages = collapse.terms, collapse.stages()
    paths = collapse.children(collapse.left) if stages is None else [terms.series(0, 0, stages)]

    def combine(term: Term, children: Sequence[BinaryChannel]) -> BinaryChannel:
        if term.rule != "knot":
            return _combined(term, children)
        found = work.solve(terms.knot_model(term, map(points.stand_in, children)))
        found = found if isinstance(found, BinaryChannel) else BinaryChannel.from_log_matrix(found)
        return symmetrise(found)

    try:
        values = terms.fold(points.channel, combine)
        if stages is None:
            found = work.solve(
                terms.model_of(collapse.left, (points.stand_in(values[p]) for p in paths))
            )
        else:
            found = values[paths[0]]
    except (BudgetError, TooCostlyError):
        return None
    if isinstance(found, BinaryChannel):
        channel = found.broadcast_to((points.size,))
        result = from_source(model, channel[0])
        if model.references == ((1, 0),):
            channel = BinaryChannel.from_logs(
                channel.logs[:, [2, 3, 0, 1, 4, 5]] * [1, 1, 1, 1, 1, -1]
            )
        return channel, result
    joint = np.broadcast_to(found, (points.size, 2, 2))
    if points.lost.all() or np.isinf(joint.max(-1)).any():  # Or else the reference is constant.
        return None
    return symmetrise(BinaryChannel.from_log_matrix(joint)), from_joint(
        model, joint[points.lost.argmin()]
    )


class _Work:
    """The engines, within one point's budget. Equal knots are solved once."""

    def __init__(self, points: Points, solver: Solver) -> None:
        self._points, self._solver = points, solver
        self._solved: dict[Hashable, Exact] = {}

    def solve(self, knot: Model) -> Exact:
        key = (*knot.neurons, *map(tuple, knot.inputs), *map(tuple, knot.wires))
        if key not in self._solved:
            plan = self._solver.plan(knot)
            noises = {n.noise for n in knot.neurons} | {w.noise for row in knot.wires for w in row}
            varies = any(self._points.channel(noise).shape for noise in noises)
            self._solved[key] = plan.sweep(self._points) if varies else plan.run(None)
        return self._solved[key]


def _combined(term: Term, children: Sequence[BinaryChannel]) -> BinaryChannel:
    """Apply the serial or the parallel rule at every point. Equal children are counted."""
    first, vote = children[0], term.detail
    alike = all(child is first for child in children)
    if alike and not vote:
        return (cascade if term.rule == "cascade" else majority)(first, count=len(children))
    if len(children) == 1:
        [count], [weight], [failure], threshold, correlation = vote
        options = {"failure": failure, "threshold": threshold, "correlation": correlation}
        return majority(first, count=count, weights=None if weight == 1 else weight, **options)
    logs = np.stack(np.broadcast_arrays(*(child.logs for child in children)), -2)
    if term.rule == "cascade":
        return cascade(BinaryChannel.from_logs(logs))
    return majority(BinaryChannel.from_logs(logs), **(vote._asdict() if vote else {}))
