"""One segment of a network, and what each move would make of it."""

import math
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from networks.analysis.sensitivity import sensitivity
from networks.engines.budget import Budget
from networks.errors import BudgetError, NetworkError
from networks.growth.moves import Move, MoveOptions, doublings, moves
from networks.model.building import Graph, build_model, restrict_to_outputs
from networks.model.parts import crossover_of
from networks.model.reference import reference_bits, source_cases, with_references
from networks.model.structure import Model
from networks.reduction.exact import Solved
from networks.reduction.reducer import reduce_model
from networks.reduction.sharing import decides_once
from networks.results import Reduction

DEFAULT_WORK = Budget(operations=1e9)

_EVERY_MOVE = 64  # Up to this many moves in a segment, all are tried again after each change.
# Past it, a look tries moves × edges up to these amounts, and no fewer than _FEWEST moves.
_FIRST_LOOK = 2e5  # Before the first step: about a second.
_EACH_LOOK = 1e4  # After each step, of the best so far, and as much again of new moves.
_LAST_LOOK = 4e5  # Before growth stops.
_FEWEST = 8
_SHORTLIST = 16  # The most of either kind after a step.
_DOUBLING_WORK = Budget(operations=2e7)  # Doublings are many, so only cheap, exact answers count.
_MOST_REMEMBERED = 1000


class Candidate(NamedTuple):
    """A move, its cost, and the segment that it would leave."""

    move: Move
    cost: float
    result: Reduction


def uncertainty(result: Reduction) -> float:
    """Return the logarithm of the factor by which a result's true crossover may be larger."""
    if result.certainty == "exact":
        return 0.0
    return math.log(result.interval[1]) - result.log_crossover


class CachedReducer:
    """A function that reduces segments, and remembers segments and knots that it has seen."""

    def __init__(self, work: Budget) -> None:
        self.work = work
        self._rng = np.random.default_rng(0)
        self._known: dict[Hashable, Reduction] = {}
        self._knots: dict[bool, Solved] = {False: {}, True: {}}  # A refusal depends on the budget.

    def __call__(self, model: Model, budget: Budget, exact: bool = False) -> Reduction:
        """Return the reduction of a segment. With `exact`, refuse any other answer."""
        for cache in (self._known, self._knots[exact]):
            if len(cache) > _MOST_REMEMBERED:
                cache.clear()
        if len(model) >= _EVERY_MOVE:
            return self._afresh(model, budget, exact)
        key = (*model.neurons, *map(tuple, model.inputs), *map(tuple, model.wires))
        if key not in self._known:
            self._known[key] = self._afresh(model, budget, exact)
        return self._known[key]

    def _afresh(self, model: Model, budget: Budget, exact: bool) -> Reduction:
        ready = with_references(restrict_to_outputs(model))
        return reduce_model(ready, budget, exact=exact, rng=self._rng, solved=self._knots[exact])


class Segment:
    """The part of a network from one decision to the next that everything passes through.

    With `strict`, the output's copies must go on sharing one decision.

    Attributes
    ----------
    unsure
        Whether a move was passed over because its gain could be sampling noise.
    """

    def __init__(
        self,
        graph: Graph,
        output: Hashable,
        options: MoveOptions,
        reducer: CachedReducer,
        strict: bool,
    ) -> None:
        self.graph, self.output, self._options, self._strict = graph, output, options, strict
        self.model = build_model(graph, [output])
        self._reduce, self._budget = reducer, reducer.work
        self.result = reducer(self.model, self._budget)
        if self.result.certainty == "estimate":  # Every move will need its own run.
            self._budget = replace(self._budget, operations=self._budget.operations / 10)
        self.last_gains: dict[Move, float] = {}
        self.forget()

    def forget(self) -> None:
        """Drop the candidates, so that the moves are listed and tried again when next needed."""
        self.moves: list[Move] = []
        self._skipped: list[Move] = []
        self._candidates: list[Candidate] | None = None
        self.unsure = False
        self._doubled = -math.inf  # The allowance for which doublings have been tried.

    @property
    def crowded(self) -> bool:
        """Whether there are too many moves to try them all after each change."""
        return len(self.moves) > _EVERY_MOVE

    def candidates(self) -> list[Candidate]:
        """Return the moves that have been tried here, and can be made."""
        if self._candidates is None:
            self._candidates = []
            chosen = self.moves = list(moves(self.model, self._options))
            if self.crowded:
                old = [move for move in self.moves if move in self.last_gains]
                old.sort(key=self.last_gains.__getitem__, reverse=True)
                new = [move for move in self.moves if move not in self.last_gains]
                again = min(_SHORTLIST, self._affordable(_EACH_LOOK))
                look = again if old else self._affordable(_FIRST_LOOK)
                if len(new) > look:
                    new = _by_sensitivity(new, self.graph, self.model, self._budget)
                chosen = old[:again] + new[:look]
                self._skipped = new[look:] + old[again:]
                del self._skipped[self._affordable(_LAST_LOOK) :]
            self._try(chosen)
        return self._candidates

    def try_skipped(self, allowance: float) -> bool:
        """Try more of the skipped moves within `allowance`. Say whether there were any."""
        cheap = [move for move in self._skipped if move.price(self.graph) <= allowance]
        look = max(_SHORTLIST, 2 * len(self.candidates()))
        self._skipped = cheap[look:]
        self._try(cheap[:look])
        return bool(cheap)

    def try_doublings(self, allowance: float) -> bool:
        """Find the least doubling that helps each node that no move helps. Say if any did."""
        if allowance <= self._doubled or self._options.direction < 0:
            return False
        self._doubled, candidates = allowance, self.candidates()
        helped = {node for each in candidates if self._gains(each) for node, _ in each.move.changes}
        ladders = list(doublings(self.model, self._options, helped, allowance))
        before = len(candidates)
        for ladder in ladders[: self._affordable(_FIRST_LOOK)]:
            with suppress(BudgetError):
                longest = self._candidate(ladder[-1], doubling=True)
                if longest and not self._gains(longest):
                    continue
            with suppress(BudgetError):
                tried = filter(None, (self._candidate(move, doubling=True) for move in ladder))
                if candidate := next(filter(self._gains, tried), None):
                    candidates.append(candidate)
        return len(candidates) > before

    def accept(self, candidate: Candidate) -> None:
        """Make a move."""
        model = candidate.move.recount(self.graph, self.model)
        candidate.move.apply(self.graph)
        self.model = model or build_model(self.graph, [self.output])
        self.result = candidate.result
        self.forget()

    def _affordable(self, work: float) -> int:
        return max(_FEWEST, int(work / sum(map(len, self.model.inputs))))

    def _gains(self, candidate: Candidate) -> bool:
        return candidate.result.log_crossover < self.result.log_crossover - 1e-9

    def _try(self, chosen: Iterable[Move]) -> None:
        for move in chosen:
            if candidate := self._candidate(move):
                self.candidates().append(candidate)
            elif self.crowded:
                self.last_gains[move] = -math.inf

    def _candidate(self, move: Move, doubling: bool = False) -> Candidate | None:
        """Try a move. It must keep the reference bit, and must not rest on sampling noise."""
        if model := move.recount(self.graph, self.model):
            cost = move.price(self.graph)
        else:
            graph = self.graph.copy()
            changed, cost = move.apply(graph)
            if any(node in self._options.frozen for node in changed):
                return None
            model = build_model(graph, [self.output])
        if self._strict and not decides_once(model, model.outputs[0]):
            return None
        if not self._keeps_reference(model):
            return None
        result = self._reduce(model, _DOUBLING_WORK if doubling else self._budget, exact=doubling)
        inexact = result.certainty != "exact" or self.result.certainty != "exact"
        if cost > 0 and inexact and result.interval[1] >= self.result.interval[0]:
            self.unsure |= result.interval[0] < self.result.interval[1]
            return None
        return Candidate(move, cost, result)

    def _keeps_reference(self, model: Model) -> bool:
        if self.model.plain and len(self.model.sources) == 1 and model.plain:
            return True
        if model.table and model.table.labels:  # The reference is the truth, whatever votes.
            return True
        cases = source_cases(self.model)
        before = dict(zip(self.model.names, reference_bits(self.model, cases), strict=True))
        given = dict(zip(self.model.names, cases, strict=False))  # The sources come first.
        try:
            after = reference_bits(model, np.array([given[model.names[s]] for s in model.sources]))
        except NetworkError:
            return False
        pairs = zip(model.names, after, strict=True)
        return all(np.array_equal(bits, before.get(name, bits)) for name, bits in pairs)


def _by_sensitivity(moves: list[Move], graph: Graph, model: Model, budget: Budget) -> list[Move]:
    """Return the moves in order of what the network's derivatives suggest that they are worth.

    A twin helps in two ways: it brings fresh evidence if it reads a source, and anywhere it
    averages out the neuron's own noise. Nodes are taken from the two rankings in turn. Removals
    start with the nodes whose evidence is worth least.
    """
    slopes = sensitivity(graph, model.names[model.outputs[0]], budget=budget)
    sources = set(model.sources)
    evidence: dict[Hashable, tuple[float, float]] = {}
    averaging: dict[Hashable, float] = {}
    for name, neuron, inputs in zip(model.names, model.neurons, model.inputs, strict=True):
        noise = crossover_of(neuron.noise)
        slope, bias = slopes.get(name, 0.0) / neuron.count, (1 - 2 * noise) / neuron.cost
        evidence[name] = slope * bias, bias  # The bias alone ranks if the slopes underflow.
        if not sources.issuperset(inputs):
            averaging[name] = slope * bias * noise
    order = sorted(evidence, key=evidence.__getitem__)
    if moves[0].changes[0][1] > 0:
        first = [name for name in reversed(order) if name not in averaging]
        second = sorted(averaging, key=averaging.__getitem__, reverse=True)
        order = [*chain.from_iterable(zip(first, second, strict=False)), *first, *second]
    place = {name: index for index, name in enumerate(dict.fromkeys(order))}
    return sorted(moves, key=lambda move: max(place[node] for node, _ in move.changes))
