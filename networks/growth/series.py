"""A network as independent segments in series, so that a change is reduced where it is made."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats
from networks.growth.moves import MoveOptions, Moves
from networks.growth.segments import Candidate, Segment, uncertainty
from networks.growth.work import Work, overhead
from networks.model.building import Graph, build_model
from networks.model.parts import PLAIN_NEURON, PLAIN_WIRE, in_bulk
from networks.model.structure import Model
from networks.reduction.sharing import decides_once, is_symmetric


class Series:
    """A working copy of a network, and its segments."""

    @in_bulk()
    def __init__(self, graph: Graph, model: Model, options: MoveOptions, work: Work) -> None:
        self.graph, self.options, self.work = graph.copy(), options, work
        self.output = model.names[model.outputs[0]]
        for name, neuron in zip(model.names, model.neurons, strict=True):
            if neuron.layer:  # Without a count it has all its neurons, and not one.
                self.graph.nodes[name].setdefault("count", neuron.count)
        options.symmetric = is_symmetric(model) and not any(n.spectrum for n in model.neurons)
        self.segments = list(self._split(model))

    def channels(self) -> BinaryChannel:
        """Return the segments' channels, in order."""
        return BinaryChannel.from_logs([segment.result.channel.logs for segment in self.segments])

    def accept(self, segment: Segment, candidate: Candidate) -> dict[Hashable, int]:
        """Make a move in a segment and in the whole. Return the neurons added at each node."""
        added, names = candidate.move.apply(self.graph, self.options)
        segment.accept(candidate, names)
        counts = [self.graph.nodes[node]["count"] - n for node, n in added.items() if n > 0]
        ties = any(change % 2 for change in added.values()) or 1 in counts
        if ties and len(self.segments) > 1 and not self.options.symmetric:
            model = build_model(self.graph, [self.output])  # Copies may now decide differently.
            self.work.charge(overhead(model))
            made = {each.model.names[-1]: each.made for each in self.segments}
            self.segments = list(self._split(model.cone(model.outputs)))
            for each in self.segments:
                each.made = made.get(each.model.names[-1], 0)
        return added

    def shorten_strides(self) -> bool:
        """Cut the step size, and say whether any segment was taking long strides."""
        coarse = [segment for segment in self.segments if segment.striding]
        if coarse:
            self.options.step_size /= 4
        for segment in coarse:
            segment.forget()
        return bool(coarse)

    def look_further(self, allowance: float) -> bool:
        """Try more moves that cost at most `allowance`. Say whether there were any."""
        return (
            self.shorten_strides()
            or sum(segment.look_further(allowance) for segment in self.segments) > 0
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

    def _split(self, model: Model) -> Iterator[Segment]:
        """Cut at decisions: a node's rule ends one segment, and its channel starts the next."""
        whole, last = model.nodes, len(model) - 1
        for start, end in pairwise([0, *self._cuts(model), last]):
            nodes, part = whole[start : end + 1], model
            if start:
                (name, neuron, _, _), *rest = nodes
                nodes = [(_Decision(name), PLAIN_NEURON, [], [])]
                nodes += [(name, neuron.as_relay(), [0], [PLAIN_WIRE])]
                nodes += [(*named, [u - start + 1 for u in us], w) for *named, us, w in rest]  # type: ignore[misc]
                part = replace(model, costs=(1, 1))
            if end < last:
                name, neuron, inputs, wires = nodes[-1]
                nodes[-1] = name, neuron.as_decider(), inputs, wires
            strict = model.neurons[end].count > 1 and not self.options.symmetric
            part = part.with_nodes(nodes, [len(nodes) - 1])
            yield Segment(part, self.graph, self.options, self.work, strict)

    def _cuts(self, model: Model) -> Iterator[int]:
        """Yield the nodes whose one decision carries all that the later nodes learn."""
        bayes = model.uneven and model.neurons[-1].awaits_bayes  # It depends on all before it.
        if len(model.sources) > 1 or not model.plain or bayes:
            return
        moves = Moves(model, self.options)
        reach = list(accumulate(model.last_readers, max))
        last_soft = max(model.soft_nodes, default=0)
        for node in range(2, len(model) - 1):
            if reach[node - 1] == node and (
                (
                    model.neurons[node].count == 1
                    and not (node in moves.adjustable or moves.can_triple(node))
                )
                or (node > last_soft and decides_once(model, node, self.options.symmetric))
            ):
                yield node


class _Decision(NamedTuple):
    """The source of a segment: what `node` decided."""

    node: Hashable
