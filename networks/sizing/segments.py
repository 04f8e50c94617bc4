"""A network as independent segments in series, so that a change is reduced where it is made."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from channels.binary import BinaryChannel
from channels.checks import Floats
from networks.engines.budget import Budget
from networks.errors import BudgetError, NetworkError
from networks.model.attributes import DECISION_ATTRIBUTES
from networks.model.building import Graph, answerable, build_model
from networks.model.reference import noiseless, source_cases, with_references
from networks.model.structure import Model
from networks.reduction.exact import Solved
from networks.reduction.reducer import reduce_model
from networks.reduction.sharing import decides_once, is_symmetric
from networks.results import Reduction
from networks.sizing.moves import Move, Options, adjustable, moves

DEFAULT_WORK = Budget(operations=1e9)

_EVERY_MOVE = 64  # Up to this many moves in a segment, all are tried again after each change.
_PROMISING = 16  # Past it, only this many, by their last gain, and all before growth stops.
_MOST_REMEMBERED = 1000
_MOST_WORK = 2e7  # Moves times edges in one segment: a few minutes for each look at all moves.


class Offer(NamedTuple):
    """A move, its cost, and the segment that it would leave."""

    move: Move
    cost: float
    result: Reduction
    logs: Floats


def doubt(result: Reduction) -> float:
    """Return the logarithm of the factor by which a result's true crossover may be larger."""
    if result.certainty == "exact":
        return 0.0
    return math.log(result.interval[1]) - result.log_crossover


class Segment:
    """The part of a network from one decision to the next that everything passes through."""

    def __init__(self, graph: Graph, output: Hashable, chain: "Chain", strict: bool) -> None:
        """With `strict`, the output's copies must go on sharing one decision."""
        self.graph, self.output, self._chain, self._strict = graph, output, chain, strict
        self.model = build_model(graph, [output])
        self._budget = chain.work
        self.result = self._reduce(self.model)
        if self.result.certainty == "estimate":  # Every move will need its own run.
            self._budget = replace(chain.work, operations=chain.work.operations / 10)
        self.last_gains: dict[Move, float] = {}
        self._offers: list[Offer] | None = None
        self.moves: list[Move] = []
        self.complete = True

    def offers(self) -> list[Offer]:
        """Return the moves that can be made here."""
        if self._offers is None:
            found = self.moves = list(moves(self.model, self._chain.options))
            if len(found) * self.graph.number_of_edges() > _MOST_WORK:
                raise BudgetError(
                    f"{len(found):,} different moves among {len(self.graph):,} connected nodes are "
                    "too many to compare; choose the nodes that may change with nodes="
                )
            tried = [move for move in found if move in self.last_gains]
            tried.sort(key=self.last_gains.__getitem__, reverse=True)
            skipped = set(tried[_PROMISING:] if len(found) > _EVERY_MOVE else ())
            self.complete = not skipped
            offers = (self.offer(move) for move in found if move not in skipped)
            self._offers = [offer for offer in offers if offer]
        return self._offers

    def forget(self) -> None:
        """Look at every move afresh."""
        self._offers, self.last_gains = None, {}

    def offer(self, move: Move) -> Offer | None:
        """Try a move. It must keep the reference bit, and must not rest on sampling noise."""
        graph = self.graph.copy()
        _, cost = move.apply(graph)
        model = build_model(graph, [self.output])
        if self._strict and not decides_once(model, model.outputs[0]):
            return None
        if not (model.plain and len(model.sources) == 1) and not self._keeps_reference(model):
            return None
        result = self._reduce(model)
        unsure = result.certainty != "exact" or self.result.certainty != "exact"
        if cost > 0 and unsure and result.interval[1] >= self.result.interval[0]:
            return None
        return Offer(move, cost, result, result.channel.logs)

    def accept(self, offer: Offer) -> None:
        """Make a move."""
        offer.move.apply(self.graph)
        self.model = build_model(self.graph, [self.output])
        self.result, self._offers = offer.result, None

    def _keeps_reference(self, model: Model) -> bool:
        cases = source_cases(self.model)
        before = dict(zip(self.model.names, noiseless(self.model, cases), strict=True))
        try:
            after = noiseless(model, np.array([before[model.names[s]] for s in model.sources]))
        except NetworkError:
            return False
        pairs = zip(model.names, after, strict=True)
        return all(np.array_equal(bits, before.get(name, bits)) for name, bits in pairs)

    def _reduce(self, model: Model) -> Reduction:
        key = (*model.neurons, *map(tuple, model.inputs), *map(tuple, model.wires))
        known = self._chain.known if len(model) < _EVERY_MOVE else {}
        if key not in known:
            ready = with_references(answerable(model))
            known[key] = reduce_model(
                ready, self._budget, rng=self._chain.rng, solved=self._chain.knots
            )
        return known[key]


class Chain:
    """A working copy of a network, and its segments."""

    def __init__(self, graph: Graph, model: Model, options: Options, work: Budget) -> None:
        self.graph, self.options, self.work = graph.copy(), options, work
        self.output = model.names[model.outputs[0]]
        self.rng = np.random.default_rng(0)
        self.known: dict[Hashable, Reduction] = {}  # Like segments are reduced once.
        self.segments: list[Segment] = []
        self.knots: Solved = {}
        options.symmetric = is_symmetric(model) and not any(n.spectrum for n in model.neurons)
        self._split()

    def channels(self) -> BinaryChannel:
        """Return the segments' channels, in order."""
        return BinaryChannel.from_logs([segment.result.channel.logs for segment in self.segments])

    def accept(self, segment: Segment, offer: Offer) -> dict[Hashable, int]:
        """Make a move in a segment and in the whole. Return the neurons added at each node."""
        added, _ = offer.move.apply(self.graph)
        for cache in (self.known, self.knots):
            if len(cache) > _MOST_REMEMBERED:
                cache.clear()
        if offer.move.voter is not None:  # New names must be those of the whole.
            gains = segment.last_gains
            self._split()
            for each in self.segments:
                each.last_gains = gains
            return added
        segment.accept(offer)
        if (
            len(self.segments) > 1
            and not self.options.symmetric
            and any(n % 2 for n in added.values())
        ):
            self._split()  # A tie may have become possible, or impossible.
        return added

    def remember(self, offers: list[tuple[Segment, Offer]], scores: Floats) -> None:
        """Note how good each move looked, for segments that have too many to try every time."""
        for (segment, offer), score in zip(offers, scores.tolist(), strict=True):
            if len(segment.moves) > _EVERY_MOVE:
                segment.last_gains[offer.move] = score

    def look_closer(self) -> bool:
        """Try the moves that were skipped, or shorter strides. Say whether there were any."""
        coarse = [
            segment
            for segment in self.segments
            if any(abs(n) > 2 for move in segment.moves for _, n in move.changes)
        ]
        if coarse:
            self.options.pace /= 4
        hasty = coarse + [segment for segment in self.segments if not segment.complete]
        for segment in hasty:
            segment.forget()
        return bool(hasty)

    def doubt(self) -> float:
        """Return the logarithm of the factor by which the true crossover may be larger."""
        return max(doubt(segment.result) for segment in self.segments)

    def _split(self) -> None:
        model = build_model(self.graph, [self.output])
        model = model.cone(model.outputs)
        self.segments = []
        for start, end in pairwise([0, *self._cuts(model), len(model) - 1]):
            names = model.names[start : end + 1]
            part = self.graph.subgraph(names).copy()
            part.graph.clear()
            if start:
                for name in DECISION_ATTRIBUTES:
                    part.nodes[names[0]].pop(name, None)
                part.add_edge(_Decision(names[0]), names[0])
            if end < len(model) - 1:
                for name in part.nodes[names[-1]].keys() - DECISION_ATTRIBUTES:
                    del part.nodes[names[-1]][name]
            strict = model.neurons[end].count > 1 and not self.options.symmetric
            self.segments.append(Segment(part, names[-1], self, strict))

    def _cuts(self, model: Model) -> Iterator[int]:
        """Yield the nodes whose one decision carries all that the later nodes learn."""
        if len(model.sources) > 1 or not model.plain:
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
