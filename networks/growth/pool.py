"""The unused columns of a measured network, and the graphs that result from choosing among them.

The choice is made on all rows, and again without each fold. A chosen node records the folds'
choices as its `stand_ins`, so that every later reduction of the graph is out of sample too.
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from networks.builders import free_name
from networks.growth.moves import MoveOptions, Moves
from networks.measurement.selection import Ballot, Selection
from networks.measurement.table import FOLDS, MeasuredColumn, Table
from networks.model.building import Graph, model_for, table_of
from networks.model.decisions import weighted_prior
from networks.model.structure import Model
from networks.rules.majority import MAJORITY
from networks.rules.soft import LIKELIHOOD, SOFT


class Stage(NamedTuple):
    """A graph, the nodes that came or went since the stage before, and the cost so far."""

    graph: Graph
    added: dict[Hashable, int]
    cost: float


@dataclass(frozen=True)
class Pool:
    """A graph whose measured nodes all feed the same votes, so that columns can come and go.

    Attributes
    ----------
    used
        The column of each measured node.
    wires
        The readers of a new column, with the attributes of the wire to each.
    """

    graph: Graph
    model: Model
    table: Table
    used: dict[Hashable, MeasuredColumn]
    wires: list[tuple[Hashable, dict[str, Any]]]
    ballot: Ballot

    @classmethod
    def of(cls, graph: Graph, output: Hashable | None) -> "Pool | None":
        """Return the pool of the part of a graph that `output` depends on, if it has one."""
        table = table_of(graph)
        if not (table and table.labels):
            return None
        model = model_for(graph, output)
        neurons = dict(zip(model.names, model.neurons, strict=True))
        used = {name: neuron.column for name, neuron in neurons.items() if neuron.column}
        senders = list(used or model.names[:1])
        readers = {frozenset(graph.successors(name)) for name in senders}
        votes = [neuron for name, neuron in neurons.items() if name in min(readers)]
        if (
            len(readers) > 1
            or not votes
            or any(vote.rule not in (MAJORITY, SOFT, LIKELIHOOD) for vote in votes)
        ):
            return None
        dropped = {"weight"} if used else {"weight", "failure"}
        edges = graph.out_edges(senders[-1:], data=True)
        wires = [
            (v, {key: data[key] for key in data if key not in dropped}) for _, v, data in edges
        ]
        first = model.names.index(wires[0][0])
        weights = {
            column.position: wire.weight * model.neurons[sender].count
            for sender, wire in zip(model.inputs[first], model.wires[first], strict=True)
            if (column := model.neurons[sender].column)
        }
        vote = model.neurons[first]
        ballot = Ballot(
            vote.rule.soft,
            vote.rule is LIKELIHOOD,
            vote.threshold,
            weights,
            weighted_prior(model.neurons[0].prior, model.costs)[0],
        )
        return cls(graph, model, table, used, wires, ballot)

    @property
    def output(self) -> Hashable:
        """The name of the output."""
        return self.model.names[self.model.outputs[0]]

    def takes_copies(self, allowed: Collection[Hashable] | None) -> bool:
        """Say whether there is noise beyond the rows, which more copies could average out."""
        frozen = set() if allowed is None else set(self.model.names).difference(allowed)
        return bool(Moves(self.model, MoveOptions(0, frozen)).adjustable)

    def unused(self, allowed: Collection[Hashable] | None, fold: int | None = None) -> list[int]:
        """Return the positions of the columns that may be added when `fold` is held out."""
        taken = set(self._start(fold))
        names = enumerate(self.table.columns)
        return [p for p, name in names if p not in taken and (allowed is None or name in allowed)]

    def widened(
        self, allowed: Collection[Hashable] | None, budget: float, most: int
    ) -> Iterator[Stage]:
        """Yield the graph after each step that adds columns, while they gain more than noise."""
        start, selection = self._start(None), Selection(self.table, None, self.ballot)
        final = selection.until_noise(start, self.unused(allowed), budget, most)
        last, *path = selection.in_order(
            start, selection.exchanged(start, self.unused(allowed), final)
        )
        if not path:
            return
        others = [self._added_without(fold, allowed, budget, len(path)) for fold in range(FOLDS)]
        for size, choice in enumerate(path, 1):
            even = not self.ballot.soft and len(choice.columns) % 2 == 0
            if (choice.loss < last.loss and not even) or size == len(path):
                graph, chosen = self.graph.copy(), choice.columns[len(start) :]
                names = self._add(graph, chosen, [columns[:size] for columns in others])
                new = names[len(last.columns) - len(start) :]
                yield Stage(graph, dict.fromkeys(new, 1), choice.cost)
                last = choice

    def narrowed(
        self, allowed: Collection[Hashable] | None, most: int
    ) -> list[Callable[[], Stage]]:
        """Remove the column that is missed least, up to `most` times.

        Each stage is made on request, and lists all the nodes that have gone by then.
        """
        names = list(self.used)
        free = [place for place, name in enumerate(names) if allowed is None or name in allowed]
        folds = [None, *range(FOLDS)]
        starts = [[max(0, c.without(fold)) for c in self.used.values()] for fold in folds]
        orders = [
            list(islice(Selection(self.table, fold, self.ballot).removals(start, free), most))
            for fold, start in zip(folds, starts, strict=True)
        ]

        costs = {name: n.cost for name, n, *_ in self.model.nodes}

        def stage(size: int) -> Stage:
            graph = self.graph.copy()
            gone = {names[place]: graph.nodes[names[place]] for place in orders[0][:size]}
            graph.remove_nodes_from(gone)
            kept = [sorted({*range(len(names))}.difference(order[:size])) for order in orders]
            others = [_aligned(kept[0], places) for places in kept[1:]]
            for own, *places in zip(kept[0], *others, strict=True) if size else ():
                columns = [self.used[names[p]].without(fold) for fold, p in enumerate(places)]
                graph.nodes[names[own]]["stand_ins"] = self._names(columns)
            counts = {name: -data.get("count", 1) for name, data in gone.items()}
            return Stage(graph, counts, sum(n * costs[name] for name, n in counts.items()))

        return [partial(stage, size) for size in range(len(orders[0]) + 1)]

    def affordable(self, operations: float, direction: int) -> tuple[int, float]:
        """Forecast how many columns can be added, or removed, and the operations for each."""
        rows, columns = self.table.values.shape
        size, steps, total = len(self.used), 0, 0.0
        while steps < columns and size >= 0:
            fit = 3e5 + (
                30 * rows * size if not self.ballot.fitted else (rows + 3 * size) * size**2
            )
            search = 10 * (fit + rows * columns * (1 + size / 10)) if direction > 0 else 0
            if (more := total + (FOLDS + 1) * (fit + search) / 2) > operations:
                break
            size, steps, total = size + direction, steps + 1, more
        return steps, total / max(steps, 1)

    def _start(self, fold: int | None) -> list[int]:
        return [p for column in self.used.values() if (p := column.without(fold)) >= 0]

    def _added_without(
        self, fold: int, allowed: Collection[Hashable] | None, budget: float, size: int
    ) -> tuple[int, ...]:
        start, selection = self._start(fold), Selection(self.table, fold, self.ballot)
        *_, final = islice(selection.additions(start, self.unused(allowed, fold), budget), size + 1)
        return selection.in_order(
            start, selection.exchanged(start, self.unused(allowed, fold), final)
        )[-1].columns[len(start) :]

    def _add(
        self, graph: Graph, chosen: Sequence[int], others: list[tuple[int, ...]]
    ) -> list[Hashable]:
        """Add a node for each chosen column, and return their names."""
        if not self.used:  # The silent wire stood in for the columns.
            graph.remove_edges_from([(self.model.names[0], reader) for reader, _ in self.wires])
        names = []
        for own, *columns in zip(chosen, *(_aligned(chosen, c) for c in others), strict=True):
            column, cost = self.table.columns[own], float(self.table.costs[own])
            names.append(name := free_name(column, graph))
            graph.add_node(name, column=column, stand_ins=self._names(columns))
            graph.nodes[name].update({} if cost == 1 else {"cost": cost})
            graph.add_edge(self.model.names[0], name)
            graph.add_edges_from([(name, reader, dict(data)) for reader, data in self.wires])
        return names

    def _names(self, positions: Sequence[int]) -> list[Hashable]:
        return [self.table.columns[p] if p >= 0 else None for p in positions]


def _aligned(ours: Sequence[int], theirs: Sequence[int]) -> list[int]:
    """Put `theirs` in an order that matches `ours` where they agree, and fill up with -1."""
    rest = (each for each in theirs if each not in ours)
    return [each if each in theirs else next(rest, -1) for each in ours]
