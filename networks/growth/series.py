"""A network as independent segments in series, so that a change is reduced where it is made."""

from collections.abc import Hashable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats
from networks.engines.budget import Budget
from networks.growth.moves import MoveOptions, adjustable
from networks.growth.segments import CachedReducer, Candidate, Segment, uncertainty
from networks.model.attributes import DECISION_ATTRIBUTES
from networks.model.building import Graph, build_model, with_defaults
from networks.model.structure import Model
from networks.reduction.sharing import decides_once, is_symmetric


class Series:
    """A working copy of a network, and its segments."""

    def __init__(self, graph: Graph, model: Model, options: MoveOptions, work: Budget) -> None:
        self.graph, self.options = with_defaults(graph).copy(), options
        self.output = model.names[model.outputs[0]]
        for name, neuron in zip(model.names, model.neurons, strict=True):
            if neuron.layer:  # Without a count it has all its neurons, and not one.
                self.graph.nodes[name].setdefault("count", neuron.count)
        self.segments: list[Segment] = []
        self._reducer = CachedReducer(work)
        options.symmetric = is_symmetric(model) and not any(n.spectrum for n in model.neurons)
        self._split()

    def channels(self) -> BinaryChannel:
        """Return the segments' channels, in order."""
        return BinaryChannel.from_logs([segment.result.channel.logs for segment in self.segments])

    def accept(self, segment: Segment, candidate: Candidate) -> dict[Hashable, int]:
        """Make a move in a segment and in the whole. Return the neurons added at each node."""
        added, _ = candidate.move.apply(self.graph)
        if candidate.move.voter is not None:  # New names must be those of the whole.
            gains = segment.last_gains
            self._split()
            for each in self.segments:
                each.last_gains = gains
            return added
        segment.accept(candidate)
        odd = any(change % 2 for change in added.values())
        if odd and len(self.segments) > 1 and not self.options.symmetric:
            self._split()  # A tie may have become possible, or impossible.
        return added

    def shorten_strides(self) -> bool:
        """Cut the step size of wide layers, and say whether any layer was taking long strides."""
        coarse = [s for s in self.segments if any(abs(m.changes[0][1]) > 2 for m in s.moves)]
        if coarse:
            self.options.step_size /= 4
        for segment in coarse:
            segment.forget()
        return bool(coarse)

    def look_further(self, allowance: float) -> bool:
        """Try more moves that cost at most `allowance`. Say whether there were any."""
        return (
            self.shorten_strides()
            or sum(segment.try_skipped(allowance) for segment in self.segments) > 0
            or self.try_doublings(allowance)
        )

    def try_doublings(self, allowance: float) -> bool:
        """Look for gains that need many copies at once. Say whether any were found."""
        return sum(segment.try_doublings(allowance) for segment in self.segments) > 0

    def log_error(self, channel: BinaryChannel) -> Floats:
        """Return the logarithm of the network's risk, if this were its channel.

        Without `costs`, the risk is the crossover.
        """
        first = self.segments[0].result
        return first.log_expected(channel, first.model.costs)

    def uncertainty(self) -> float:
        """Return the logarithm of the factor by which the true crossover may be larger."""
        return max(uncertainty(segment.result) for segment in self.segments)

    def _split(self) -> None:
        model = build_model(self.graph, [self.output])
        model = model.cone(model.outputs)
        self.segments, ranks = [], {name: rank for rank, name in enumerate(self.graph)}
        for start, end in pairwise([0, *self._cuts(model), len(model) - 1]):
            names = model.names[start : end + 1]
            part = type(self.graph)()
            part.add_nodes_from(sorted(names, key=ranks.__getitem__))  # A rule may read this order.
            part.update(self.graph.subgraph(names))
            part.graph.pop("outputs", None)
            if start:
                part.graph = {"parameters": self.graph.graph.get("parameters")}
                for name in DECISION_ATTRIBUTES:
                    part.nodes[names[0]].pop(name, None)
                part.add_edge(_Decision(names[0]), names[0])
            if end < len(model) - 1:
                for name in part.nodes[names[-1]].keys() - DECISION_ATTRIBUTES:
                    del part.nodes[names[-1]][name]
                part.nodes[names[-1]].setdefault("threshold", 0.0)  # It is no real output.
            strict = model.neurons[end].count > 1 and not self.options.symmetric
            self.segments.append(Segment(part, names[-1], self.options, self._reducer, strict))

    def _cuts(self, model: Model) -> Iterator[int]:
        """Yield the nodes whose one decision carries all that the later nodes learn."""
        bayes = model.uneven and model.neurons[-1].awaits_bayes  # It depends on all before it.
        if len(model.sources) > 1 or not model.plain or bayes:
            return
        changing = adjustable(model, self.options.frozen)
        reach = list(accumulate(model.last_readers, max))
        last_soft = max(model.soft_nodes, default=0)
        for node in range(2, len(model) - 1):
            if reach[node - 1] == node and (
                (model.neurons[node].count == 1 and node not in changing)
                or (node > last_soft and decides_once(model, node, self.options.symmetric))
            ):
                yield node


class _Decision(NamedTuple):
    """The source of a segment: what `node` decided."""

    node: Hashable
