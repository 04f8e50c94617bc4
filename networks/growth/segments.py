"""One segment of a network, and what the moves that are worth trying would make of it."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from channels.numerics.checks import Array
from networks.engines.budget import Budget
from networks.errors import BudgetError, NetworkError
from networks.growth.forecasts import Forecast, Forecaster
from networks.growth.moves import FEW, Move, MoveOptions, Moves
from networks.growth.race import FINALISTS, race
from networks.growth.work import Work
from networks.model.building import Graph
from networks.model.reference import reference_bits, source_cases
from networks.model.structure import Model
from networks.reduction.sharing import decides_once
from networks.results import Reduction

_RIVALS = 12  # The most moves that are tried for one step, on forecasts that are not exact.
_BATCH = 25  # Times the step size: the moves that a step may make, for each one made before.
_CHEAP = Budget(operations=2e7)  # For one of many moves, whose answer must then be exact.


class Candidate(NamedTuple):
    """A move, its cost, and the segment that it would leave."""

    move: Move
    cost: float
    model: Model
    result: Reduction


def uncertainty(result: Reduction) -> float:
    """Return the logarithm of the factor by which a result's true crossover may be larger."""
    if result.certainty == "exact":
        return 0.0
    return math.log(result.interval[1]) - result.log_crossover


class Segment:
    """The part of a network from one decision to the next that everything passes through.

    With a few neurons, it tries every move. Otherwise one pass forecasts them all, and the best
    is tried before it is offered. With `strict`, the output's copies must go on sharing one
    decision.

    Attributes
    ----------
    unsure
        Whether a move was passed over because its gain could be sampling noise.
    unseen
        Whether a move that might gain was passed over for lack of work.
    next_price
        The highest price of a move that is forecast to gain.
    """

    def __init__(
        self, model: Model, graph: Graph, options: MoveOptions, work: Work, strict: bool
    ) -> None:
        before = work.spent
        self.model, self.result, self.made = model, work.reduce(model), 0
        self._effort = work.spent - before
        self._names = model.names  # Those that the result knows the nodes by.
        self._graph, self._options, self._work, self._strict = graph, options, work, strict
        self.forget()

    def forget(self) -> None:
        """Drop the candidates, so that the moves are listed and tried again when next needed."""
        self.moves = Moves(self.model, self._options)
        self._candidates: list[Candidate] | None = None
        self._references: tuple[Array, Array] | None = None
        self._untried: list[Move] = []
        self.unsure = self.unseen = self.striding = False
        self.next_price = 0.0
        self._doubled = -math.inf  # The allowance for which doublings have been tried.

    @property
    def small(self) -> bool:
        """Whether trying every move costs about as little as forecasting them.

        Forecasts do not see how measured columns depend on each other, so more of those are tried.
        """
        most = 3 * FEW if self.model.table else FEW
        return len(self.moves.adjustable) <= most and len(self.moves.changing) <= most

    def candidates(self) -> list[Candidate]:
        """Return the moves that have been tried here, and can be made."""
        if self._candidates is None:
            self._candidates = []
            if self.small:
                self._untried = list(self.moves.every())
                self.striding = any(abs(n) > 2 for move in self._untried for _, n in move.changes)
                self.look_further(math.inf)
            else:
                self._try_the_best()
        return self._candidates

    def look_further(self, allowance: float) -> bool:
        """Try the moves within `allowance` that no forecast ruled out. Say whether there were any.

        It takes one look's work, after which the rest stay unseen.
        """
        cheap = [move for move in self._untried if self.moves.price(move) <= allowance]
        self._untried = [move for move in self._untried if self.moves.price(move) > allowance]
        chosen = iter(cheap)
        end, before = self._work.spent + self._work.look, len(self.candidates())
        while self._work.spent < end or (self.small and not self._work.exhausted):
            if not self._try(chosen, _RIVALS if self.result.certainty != "exact" else 1):
                break
        self.unseen |= next(chosen, None) is not None
        return len(self.candidates()) > before

    def try_doublings(self, allowance: float) -> bool:
        """Find the least doubling that helps each node that no move helps. Say if any did."""
        if allowance <= self._doubled or self._options.direction < 0:
            return False
        self._doubled, candidates = allowance, self.candidates()
        helped = {node for each in candidates if self._gains(each) for node in each.move.nodes}
        before, end = len(candidates), self._work.spent + self._work.look
        for node in sorted(self.moves.adjustable) if self.result.certainty == "exact" else ():
            ladder = self.moves.doublings(node, allowance)
            if not ladder or self.model.names[node] in helped:
                continue
            if len(candidates) > before + FEW or self._work.spent > end:
                self.unseen = True
                break
            with suppress(BudgetError):
                if not all(map(self._gains, self._exactly(ladder[-1:]))):
                    continue
            with suppress(BudgetError):
                candidates += islice(filter(self._gains, self._exactly(ladder)), 1)
        return len(candidates) > before

    def accept(self, candidate: Candidate, names: Mapping[Hashable, Hashable]) -> None:
        """Make a move, whose new nodes got these names."""
        self.model, self.result = candidate.model, candidate.result
        self._names = self.model.names
        if names:
            self.model = replace(self.model, names=[names.get(n, n) for n in self.model.names])
        self.made += len(candidate.move.nodes)
        self.forget()

    def _try_the_best(self) -> None:
        """Forecast all the moves, and try the best: several at once, if many have been made."""
        options, work = self._options, self._work
        if options.allowance < min(neuron.cost for neuron in self.model.neurons):
            self.next_price = math.inf
        if work.exhausted or self.next_price:
            return
        wanted = max(1, int(self.made * options.step_size * _BATCH))
        forecasts = Forecaster(self.moves, self.result, self._names, work).forecasts(wanted)
        hopeful = [each for each in forecasts if each.gain > 0 or options.direction < 0]
        queue = [each for each in hopeful if each.cost <= options.allowance]
        self.next_price = max((each.cost for each in hopeful), default=0.0)
        self.striding = any(abs(n) > 2 for each in queue[:FEW] for _, n in each.move.changes)
        tried: set[Move] = set()
        if wanted > 1 and len(batch := self._batch(queue, wanted)) > 1:
            self._try([Move.of(batch)])
            self.striding |= bool(self._candidates)
        if self.result.certainty != "exact" and not self._candidates:
            # A twin's forecast is only a hope, so the best triplications always take part.
            moves = [each.move for each in queue if each.move.tripled][: _RIVALS // 3]
            waiting = iter(moves := [*dict.fromkeys([*moves, *(each.move for each in queue)])])
            self._try(waiting, _RIVALS)
            tried = set(moves).difference(waiting)
        elif not self._candidates:
            tried = self._try_in_turn(queue)
        # Of the exact forecasts, only the best at each price can still be wanted, or in pruning
        # the one that loses least.
        exact = [each for each in hopeful if each.exact]
        prices = {each.cost: each for each in reversed(exact)}
        spare = [prices[cost] for cost in sorted(prices, key=abs)[:3]]
        spare += sorted(exact, key=lambda each: -each.gain)[: options.direction < 0]
        later = [each.move for each in (*spare, *(each for each in forecasts if not each.exact))]
        self._untried = [move for move in dict.fromkeys(later) if move not in tried]

    def _try_in_turn(self, queue: list[Forecast]) -> set[Move]:
        """Try moves while they promise more than any has given, and return those that were tried.

        A move whose answer would be far dearer than the segment's own is left for a later look.
        """
        work, tried, best = self._work, set[Move](), -math.inf
        end = work.spent + work.look
        operations = max(_CHEAP.operations, 3 * self._effort)
        budget = replace(work.trial, operations=min(operations, work.trial.operations))
        for each in queue:
            enough = len(self.candidates()) >= _RIVALS or work.spent > end
            if enough or each.merit <= best + 1e-6 * abs(each.merit):
                break
            with suppress(BudgetError):
                for candidate in self._exactly([each.move], budget):
                    self.candidates().append(candidate)
                    gain = self.result.risk - candidate.result.risk
                    best = max(best, gain / abs(candidate.cost))
                tried.add(each.move)
        return tried

    def _batch(self, queue: list[Forecast], wanted: int) -> list[Move]:
        """Return some of the best moves, which touch different nodes and different narrow votes."""
        batch: list[Move] = []
        taken: set[int] = set()
        cost, moves = 0.0, self.moves
        for each in queue:
            if len(batch) == wanted or (each.cost > 0 and each.merit < queue[0].merit / 2):
                break
            nodes = {moves.number[name] for name in each.move.nodes}
            readers = {reader for node in nodes for reader in moves.readers[node]}
            nodes |= {v for v in readers if len(self.model.inputs[v]) <= FEW}
            if taken.isdisjoint(nodes) and cost + each.cost <= self._options.allowance:
                batch.append(each.move)
                taken, cost = taken | nodes, cost + each.cost
        return batch

    def _gains(self, candidate: Candidate) -> bool:
        return candidate.result.log_risk < self.result.log_risk - 1e-9

    def _exactly(self, moves: list[Move], budget: Budget = _CHEAP) -> Iterator[Candidate]:
        """Yield the moves that are allowed, or raise `BudgetError` at one that costs too much."""
        for move, cost, model in self._allowed(moves):
            result = self._work.reduce(model, budget)
            if result.certainty != "exact":
                raise BudgetError(f"its answer is only {result.answer}")
            yield Candidate(move, cost, model, result)

    def _try(self, moves: Iterable[Move], most: int = 1) -> bool:
        """Try the first few moves that are allowed, and say whether there were any."""
        changed = list(islice(self._allowed(moves), most))
        try:
            self._judge(changed)
        except BudgetError:  # It is too large even to sample.
            self.unseen = True
        return bool(changed)

    def _judge(self, changed: list[tuple[Move, float, Model]]) -> None:
        """Offer the changed models that surely gain, and all those that save."""
        raced: list[tuple[Reduction, bool]] = []
        if (
            changed
            and self.result.certainty == "estimate"
            and not (self.model.table or self.model.analog)
        ):
            raced = list(race(self.result, self.model, [each[2] for each in changed], self._work))
        undecided = self._options.direction > 0 and not any(sure for _, sure in raced)
        if undecided and len(raced) > FINALISTS and not self._work.exhausted:
            order = np.argsort([result.log_risk for result, _ in raced])
            self._judge([changed[index] for index in order[:FINALISTS]])
            return
        for index, (move, cost, model) in enumerate(changed):
            if raced:
                result, sure = raced[index]
            elif index and (self._work.exhausted or (index > 2 and not self.small)):
                self.unsure = True
                break
            else:
                result = self._work.reduce(model)
                exact = result.certainty == self.result.certainty == "exact"
                sure = exact or result.interval[1] < self.result.interval[0]
            if sure or cost < 0:
                self.candidates().append(Candidate(move, cost, model, result))
            else:
                self.unsure |= result.interval[0] < self.result.interval[1]

    def _allowed(self, moves: Iterable[Move]) -> Iterator[tuple[Move, float, Model]]:
        """Yield the moves that keep the reference bit, with their costs and models."""
        for move in moves:
            self._work.charge(5e2 * len(self.model))
            if self._work.exhausted:
                return
            if after := self.moves.after(move, self._graph):
                model, cost = after
                shared = not self._strict or decides_once(model, model.outputs[0])
                if shared and (not move.changes or self._keeps_reference(model)):
                    yield move, cost, model

    def _keeps_reference(self, model: Model) -> bool:
        if self.model.plain and len(self.model.sources) == 1 and model.plain:
            return True
        if model.table and model.table.labels:  # The reference is the truth, whatever votes.
            return True
        if self._references is None:
            cases = source_cases(self.model)  # The sources come first.
            self._references = cases, reference_bits(self.model, cases)
        (cases, bits), number = self._references, self.moves.number
        self._work.charge(len(model) * (5e4 + 10 * cases.shape[1]))
        try:
            after = reference_bits(model, cases[[number[model.names[s]] for s in model.sources]])
        except NetworkError:
            return False
        pairs = zip(model.names, after, strict=True)
        return all(np.array_equal(own, bits[number[name]]) for name, own in pairs if name in number)
