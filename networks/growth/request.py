"""What `grow` or `prune` was asked for."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from channels.numerics.checks import numbers, require, single
from networks.errors import NetworkError
from networks.growth.moves import MoveOptions
from networks.growth.work import Work
from networks.model.building import Graph, table_of
from networks.results import Reduction


@dataclass(frozen=True)
class Request:
    """The arguments of `grow` or `prune`, but for the graph."""

    options: MoveOptions
    budget: float
    target: float | None
    output: Hashable | None
    nodes: list[Hashable] | None
    work: Work
    progress: Callable[[float], None] | None
    costs: tuple[float, float] = (1, 1)  # With other costs, the target is on the risk.

    def __post_init__(self) -> None:
        """Check the target."""
        if self.target is not None:
            value = numbers(self.target, "target")
            valid = (value > 0) & (value <= 1 if self.costs == (1, 1) else value < math.inf)
            single(require(value, valid, "target", "be a crossover above 0, at most 1"), "target")

    @property
    def allowance(self) -> float:
        """The budget, with room for the rounding in a sum of costs."""
        return self.budget * (1 + 1e-12)

    def is_met_by(self, result: Reduction) -> bool:
        """Say whether a result meets the target, even at the upper end of its interval."""
        return self.target is not None and highest_risk(result) <= self.target

    def report(self, done: float) -> None:
        """Tell the caller the fraction done, or that of the work spent if it is larger."""
        if self.progress:
            self.progress(min(max(done, self.work.spent / self.work.budget.operations), 1))


def highest_risk(result: Reduction) -> float:
    """Return the risk at the upper end of a result's interval."""
    return result.interval[1] * (result.risk / result.crossover if result.crossover else 1)


def checked_nodes(graph: Graph, nodes: Iterable[Hashable] | None) -> list[Hashable] | None:
    """Return `nodes` as a list, in which each is a node of the graph or a column of its table."""
    if isinstance(nodes, str):
        raise TypeError(f"nodes must be a collection of nodes, such as [{nodes!r}]")
    if nodes is None:
        return None
    free, columns = list(nodes), table.positions if (table := table_of(graph)) else {}
    if unknown := [node for node in free if node not in graph and node not in columns]:
        raise NetworkError(f"nodes names {unknown[0]!r}, which is not a node of the network")
    return free
