"""One segment of a network, and what each move would make of it."""

import math
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from channels.numerics.checks import Floats
from networks.engines.budget import Budget
from networks.errors import BudgetError, NetworkError
from networks.model.building import Graph, answerable, build_model
from networks.model.reference import noiseless, source_cases, with_references
from networks.model.structure import Model
from networks.reduction.exact import Solved
from networks.reduction.reducer import reduce_model
from networks.reduction.sharing import decides_once
from networks.results import Reduction
from networks.sizing.moves import Move, Options, leaps, moves
from networks.sizing.promise import by_promise

DEFAULT_WORK = Budget(operations=1e9)

_EVERY_MOVE = 64  # Up to this many moves in a segment, all are tried again after each change.
# Past it, a look tries moves × edges up to these amounts, and no fewer than _FEWEST moves.
_FIRST_LOOK = 2e5  # Before the first step: about a second.
_EACH_LOOK = 1e4  # After each step, of the best so far, and as much again of new moves.
_LAST_LOOK = 4e5  # Before growth stops.
_FEWEST = 8
_PROMISING = 16  # The most of either kind after a step.
_LEAP_WORK = Budget(operations=2e7)  # Leaps are many, so only cheap, exact answers count.
_MOST_REMEMBERED = 1000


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


class Reducer:
    """Reduces segments. Like segments and like knots are reduced once."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)
        self._known: dict[Hashable, Reduction] = {}
        self._knots: dict[bool, Solved] = {False: {}, True: {}}  # A refusal depends on the budget.

    def __call__(self, model: Model, budget: Budget, exact: bool = False) -> Reduction:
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
        ready = with_references(answerable(model))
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
        options: Options,
        reducer: Reducer,
        work: Budget,
        strict: bool,
    ) -> None:
        self.graph, self.output, self._options, self._strict = graph, output, options, strict
        self.model = build_model(graph, [output])
        self._reduce, self._budget = reducer, work
        self.result = reducer(self.model, work)
        if self.result.certainty == "estimate":  # Every move will need its own run.
            self._budget = replace(work, operations=work.operations / 10)
        self.last_gains: dict[Move, float] = {}
        self.forget()

    def forget(self) -> None:
        """List the moves afresh."""
        self.moves: list[Move] = []
        self._skipped: list[Move] = []
        self._offers: list[Offer] | None = None
        self.unsure = False
        self._leapt = -math.inf  # The allowance for which leaps have been tried.

    @property
    def crowded(self) -> bool:
        """Whether there are too many moves to try them all after each change."""
        return len(self.moves) > _EVERY_MOVE

    def offers(self) -> list[Offer]:
        """Return the moves that have been tried here, and can be made."""
        if self._offers is None:
            self._offers = []
            chosen = self.moves = list(moves(self.model, self._options))
            if self.crowded:
                old = [move for move in self.moves if move in self.last_gains]
                old.sort(key=self.last_gains.__getitem__, reverse=True)
                new = [move for move in self.moves if move not in self.last_gains]
                again = min(_PROMISING, self._affordable(_EACH_LOOK))
                look = again if old else self._affordable(_FIRST_LOOK)
                if len(new) > look:
                    new = by_promise(new, self.graph, self.model, self._budget)
                chosen = old[:again] + new[:look]
                self._skipped = new[look:] + old[again:]
                del self._skipped[self._affordable(_LAST_LOOK) :]
            self._try(chosen)
        return self._offers

    def try_skipped(self, allowance: float) -> bool:
        """Try more of the skipped moves within `allowance`. Say whether there were any."""
        cheap = [move for move in self._skipped if move.price(self.graph) <= allowance]
        look = max(_PROMISING, 2 * len(self.offers()))
        self._skipped = cheap[look:]
        self._try(cheap[:look])
        return bool(cheap)

    def leap(self, allowance: float) -> bool:
        """For each node that no move helps, offer the shortest leap that does. Say if any did."""
        if allowance <= self._leapt or self._options.direction < 0:
            return False
        self._leapt, offers = allowance, self.offers()
        helped = {node for each in offers if self._gains(each) for node, _ in each.move.changes}
        ladders = list(leaps(self.model, self._options, helped, allowance))
        before = len(offers)
        for ladder in ladders[: self._affordable(_FIRST_LOOK)]:
            with suppress(BudgetError):
                longest = self._offer(ladder[-1], leap=True)
                if longest and not self._gains(longest):
                    continue
            with suppress(BudgetError):
                tried = filter(None, (self._offer(move, leap=True) for move in ladder))
                if offer := next(filter(self._gains, tried), None):
                    offers.append(offer)
        return len(offers) > before

    def accept(self, offer: Offer) -> None:
        """Make a move."""
        model = offer.move.recount(self.graph, self.model)
        offer.move.apply(self.graph)
        self.model = model or build_model(self.graph, [self.output])
        self.result = offer.result
        self.forget()

    def _affordable(self, work: float) -> int:
        return max(_FEWEST, int(work / sum(map(len, self.model.inputs))))

    def _gains(self, offer: Offer) -> bool:
        return offer.result.log_crossover < self.result.log_crossover - 1e-9

    def _try(self, chosen: Iterable[Move]) -> None:
        for move in chosen:
            if offer := self._offer(move):
                self.offers().append(offer)
            elif self.crowded:
                self.last_gains[move] = -math.inf

    def _offer(self, move: Move, leap: bool = False) -> Offer | None:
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
        result = self._reduce(model, _LEAP_WORK if leap else self._budget, exact=leap)
        inexact = result.certainty != "exact" or self.result.certainty != "exact"
        if cost > 0 and inexact and result.interval[1] >= self.result.interval[0]:
            self.unsure |= result.interval[0] < self.result.interval[1]
            return None
        return Offer(move, cost, result, result.channel.logs)

    def _keeps_reference(self, model: Model) -> bool:
        if self.model.plain and len(self.model.sources) == 1 and model.plain:
            return True
        if model.table and model.table.labels:  # The reference is the truth, whatever votes.
            return True
        cases = source_cases(self.model)
        before = dict(zip(self.model.names, noiseless(self.model, cases), strict=True))
        try:
            after = noiseless(model, np.array([before[model.names[s]] for s in model.sources]))
        except NetworkError:
            return False
        pairs = zip(model.names, after, strict=True)
        return all(np.array_equal(bits, before.get(name, bits)) for name, bits in pairs)
