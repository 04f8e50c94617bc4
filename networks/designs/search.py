"""The search behind `design`: a Pareto front of trees by cost and error, a level at a time.

A better input never makes a vote worse, so a tree that another beats in cost and error need never
be a subtree. That makes the first phase exact for trees with one fan-in per level. The second
phase lets a voter read two kinds of subtree, and can only improve on the first.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import channels
from channels.binary import BSC, BinaryChannel
from channels.cascades import cascade
from channels.majority_vote import best_threshold, majority
from channels.numerics.checks import Floats, Indices, Real
from channels.numerics.logarithms import LOG_FLIPS, has_equal_flips, ignore_float_errors, unpack
from channels.protocol import Channel
from networks.designs.pareto import ROUNDING, pareto_front, pareto_front_of_three, spread
from networks.designs.trees import VoteTree
from networks.model.decisions import log_odds_against
from networks.model.parts import is_binary
from networks.rules.majority import MAJORITY
from networks.rules.soft import LIKELIHOOD

_DENSE = 1001  # Every fan-in up to this is tried, and a geometric series above it.
_MOST_VOTES = 400_000  # Tried on one level. Past it, only the most efficient subtrees are used.
_MOST_SKEWED_VOTES = 30_000  # The same for asymmetric channels, whose front is far larger.
# For symmetric parts and for others. Wider votes step in cost finely enough without mixing.
_MIXED_FAN_INS = {True: (3, 5, 7, 9), False: (2, 3, 4, 5)}
_STRIDES = (1, 2, 4, 7)  # How far apart on the front the two kinds in a mixed vote are.


@dataclass(frozen=True)
class Parts:
    """What a design is made of, and what each part costs."""

    neuron: Channel
    voter: BinaryChannel
    fan_in: int
    neuron_cost: float
    voter_cost: float
    wire_cost: float
    prior: float = 0.5
    costs: tuple[float, float] = (1.0, 1.0)
    wire: float = 0.0  # The crossover of each input of a voter.
    plain: bool = False  # Whether the votes ignore the prior and the costs.

    @property
    def odds(self) -> float:
        """Bayes' threshold, which is 0 unless the prior or the costs favour one bit."""
        return 0.0 if self.plain else log_odds_against(self.prior, self.costs)

    @ignore_float_errors
    def score(self, channel: BinaryChannel, measure: str) -> Real:
        """Return a channel's "log_capacity_gap", or for "log_crossover" the log of its risk."""
        if measure != "log_crossover" or (self.prior, self.costs) == (0.5, (1, 1)):
            return getattr(channel, measure)  # type: ignore[no-any-return]
        weights = np.log(np.multiply(self.costs, [1 - self.prior, self.prior]))
        return np.asarray(np.logaddexp.reduce(channel.logs[..., LOG_FLIPS] + weights, axis=-1))

    @property
    def soft(self) -> bool:
        """Whether the neurons' real values reach their voters."""
        return not (is_binary(self.neuron) or self.wire)

    def heard(self, logs: Floats) -> Floats:
        """Return the logs of these channels at the far end of a wire."""
        return cascade([BinaryChannel.from_logs(logs), BSC(self.wire)]).logs if self.wire else logs

    @cached_property
    def symmetric(self) -> bool:
        """Whether both bits fare alike, so that only plain votes of an odd number are of use."""
        flips = has_equal_flips(self.neuron.hard().logs) and has_equal_flips(self.voter.logs)
        return flips and not self.odds


class _VoteRows(NamedTuple):
    """Trees as columns. A root reads `others` copies of the tree `second`, the rest `first`."""

    cost: Floats
    logs: Floats
    score: Floats
    first: Indices
    second: Indices
    others: Indices
    fan_in: Indices
    threshold: Floats  # NaN for a likelihood vote.

    def take(self, rows: Indices) -> "_VoteRows":
        return _VoteRows._make(column[rows] for column in self)


class Search:
    """Find the front up to the cost `bound`, or up to the first tree whose score reaches `goal`.

    `measure` names the score, a logarithm that is better when lower: "log_crossover" or
    "log_capacity_gap".
    """

    def __init__(self, parts: Parts, measure: str, goal: float, bound: float) -> None:
        self.parts, self.measure = parts, measure
        self.goal, self.bound = goal * (1 - ROUNDING / 10), bound * (1 + ROUNDING)
        neuron, self._odds = parts.neuron.hard(), parts.odds  # The threshold of likelihood votes.
        row = (parts.neuron_cost, neuron.logs, parts.score(neuron, measure), 0, 0, 0, 0, 0.0)
        self.votes = _VoteRows(*(np.array([value]) for value in row))
        self.alive = np.zeros(1, np.intp)
        self.trees = {0: VoteTree(parts.neuron, neuron, parts.neuron_cost)}
        if self.votes.score[0] > self.goal:
            self._run()

    def front(self) -> Indices:
        """Return the trees that beat every cheaper one, cheapest first."""
        return self.alive[pareto_front(self.votes.cost[self.alive], self.votes.score[self.alive])]

    def best(self) -> VoteTree:
        """Return the last tree on the front: the answer, if any tree meets the goal."""
        return self.tree(int(self.front()[-1]))

    def reaches_goal(self) -> bool:
        """Say whether some tree meets the goal."""
        return bool(self.votes.score[self.alive].min() <= self.goal)

    def tree(self, index: int) -> VoteTree:
        """Return the tree that a row of the table stands for."""
        if index not in self.trees:
            cost, logs, _, first, second, others, fan_in, threshold = (
                column[index].tolist() for column in self.votes
            )
            shares = ((first, fan_in - others), (second, others))
            rule: Any = (
                (LIKELIHOOD.name, self._odds)
                if math.isnan(threshold)
                else (MAJORITY.name, threshold)
            )
            branches = tuple((self.tree(kind), copies) for kind, copies in shares if copies)
            channel = BinaryChannel.from_logs(logs)
            tree = VoteTree(self.parts.voter, channel, cost, branches, *rule)
            self.trees[index] = replace(tree, wire=self.parts.wire)
        return self.trees[index]

    def _run(self) -> None:
        parts = self.parts
        affordable = int((self.bound - parts.voter_cost) / (parts.neuron_cost + parts.wire_cost))
        widest = min(parts.fan_in, affordable)
        if widest < 2:
            return
        if (enough := self._one_vote(widest)) or affordable <= parts.fan_in:
            # No tree beats the best vote on all its neurons at once.
            self._admit(self._first_level(_counts(enough or widest, 101)))
            return
        counts, self._odds = _counts(widest, _DENSE), 0.0  # Later votes will weigh the odds.
        fresh = self._admit(self._first_level(counts))
        if parts.soft and not parts.symmetric:
            fresh = np.append(fresh, self._admit(self._equal(np.zeros(1, np.intp), counts)))
        while len(fresh):
            fresh = self._admit(self._equal(fresh, counts))
        if self.goal == -math.inf or self.reaches_goal():
            self._mix(counts)

    def _one_vote(self, widest: int) -> int:
        """Return the fewest neurons, up to `widest`, whose one vote meets the goal, or 0."""

        def meets(count: int) -> bool:
            scores = self._first_level(np.array([count])).score
            return bool(scores.min(initial=0) <= self.goal)

        if self.goal == -math.inf:
            return 0
        low, high = 1, min(widest, 128)
        while not meets(high):
            if high == widest:
                return 0
            low, high = high, min(widest, 4 * high)
        # The counts up to 101 are all tried later.
        return high if high <= 101 else bisect_left(range(high), True, low + 1, key=meets)

    def _first_level(self, counts: Indices) -> _VoteRows:
        """Return the best votes on so many neurons."""
        neurons = np.zeros_like(counts)
        if not self.parts.soft:
            if self.parts.symmetric:
                counts = np.maximum(counts - 1 + counts % 2, 3)
            return self._equal(neurons[:1], np.unique(counts[counts <= self.parts.fan_in]))
        vote = channels.likelihood_vote(
            self.parts.neuron, count=counts, threshold=self._odds
        ).hard()
        return self._voters(vote, neurons, neurons, neurons, counts, np.full(len(counts), np.nan))

    def _equal(self, kinds: Indices, counts: Indices) -> _VoteRows:
        """Return the affordable votes on copies of one tree."""
        parts, votes = self.parts, self.votes
        if parts.symmetric:
            counts = counts[counts % 2 == 1]
        room = (self.bound - parts.voter_cost) / (votes.cost[kinds] + parts.wire_cost)
        tried = np.searchsorted(counts, room, side="right")
        most = _MOST_VOTES if parts.symmetric else _MOST_SKEWED_VOTES // 4
        if tried.sum() > most:
            kept = self._efficient(kinds, most * len(kinds) // tried.sum())
            kinds, tried = kinds[kept], tried[kept]
        rows, columns = np.nonzero(np.arange(len(counts)) < tried[:, None])
        first, fan_in, threshold = kinds[rows], counts[columns], np.zeros(len(rows))
        if not len(first):
            return votes.take(first)
        if not parts.symmetric:
            rows, threshold = _thresholds(votes.logs[first], fan_in, parts)
            first, fan_in = first[rows], fan_in[rows]
        inputs = BinaryChannel.from_logs(parts.heard(votes.logs[first]))
        vote = majority(inputs, count=fan_in, threshold=threshold)
        return self._voters(vote, first, first, np.zeros_like(first), fan_in, threshold)

    def _mix(self, counts: Indices) -> None:
        """Add votes on two kinds of tree, and votes on those, until the front stops moving."""
        sizes = [n for n in _MIXED_FAN_INS[self.parts.symmetric] if n <= self.parts.fan_in]
        seen: set[tuple[int, int]] = set()
        step = max(0.04, math.log(self.bound / self.parts.neuron_cost) / 100)
        while True:
            best = self.front()
            best = best[spread(self.votes.cost[best], self._efficiency(best), step)].tolist()
            pairs = {pair for gap in _STRIDES for pair in zip(best, best[gap:], strict=False)}
            fresh = np.array(sorted(pairs - seen), np.intp).reshape(-1, 2)
            seen |= pairs
            found = [votes for fan_in in sizes if (votes := self._mixed(fresh, fan_in))]
            if not found:
                return
            self._admit(self._equal(self._admit(_joined(found)), counts))

    def _mixed(self, pairs: Indices, fan_in: int) -> _VoteRows | None:
        """Return the affordable votes whose `fan_in` inputs come from both trees of a pair."""
        first, second = np.repeat(pairs, fan_in - 1, axis=0).T
        others = np.tile(np.arange(1, fan_in), len(pairs))
        rows = np.flatnonzero(self._cost(first, second, others, fan_in) <= self.bound)
        if not len(rows):
            return None
        sizes, threshold = np.full(len(rows), fan_in), np.zeros(len(rows))
        if not self.parts.symmetric:
            repeats, threshold = _thresholds(self.votes.logs[second[rows]], sizes, self.parts)
            rows, sizes = rows[repeats], sizes[repeats]
        first, second, others = first[rows], second[rows], others[rows]
        inputs = np.where(np.arange(fan_in) < others[:, None], second[:, None], first[:, None])
        heard = BinaryChannel.from_logs(self.parts.heard(self.votes.logs[inputs]))
        vote = majority(heard, threshold=threshold)
        return self._voters(vote, first, second, others, sizes, threshold)

    def _cost(self, first: Indices, second: Indices, others: Indices, fan_in: Any) -> Floats:
        inputs = self.votes.cost[first] * (fan_in - others) + self.votes.cost[second] * others
        cost: Floats = inputs + self.parts.wire_cost * fan_in + self.parts.voter_cost
        return cost

    def _voters(self, vote: BinaryChannel, *columns: Any) -> _VoteRows:
        """Return the rows for voters that take these votes and add their own noise."""
        noisy = vote if self.parts.voter == BSC(0) else cascade([vote, self.parts.voter])
        cost = self._cost(*columns[:4])
        return _VoteRows(
            cost, noisy.logs, np.asarray(self.parts.score(noisy, self.measure)), *columns
        )

    def _admit(self, new: _VoteRows) -> Indices:
        """Keep the new trees that no other beats, and return them."""
        met = new.cost[new.score <= self.goal]
        self.bound = min(self.bound, met.min(initial=np.inf) * (1 + ROUNDING))
        old = len(self.alive)
        cost = np.append(self.votes.cost[self.alive], new.cost)
        kept = pareto_front(cost, np.append(self.votes.score[self.alive], new.score))
        if not self.parts.symmetric:
            flips = np.concatenate([self.votes.logs[self.alive, LOG_FLIPS], new.logs[:, LOG_FLIPS]])
            # In single precision, so that a tree must gain more than rounding to stay.
            kept = np.union1d(pareto_front_of_three(cost, *flips.astype(np.float32).T), kept)
        kept = kept[cost[kept] <= self.bound]
        rows, start = kept[kept >= old] - old, len(self.votes.cost)
        self.votes = _joined([self.votes, new.take(rows)])
        fresh = np.arange(start, start + len(rows))
        self.alive = np.append(self.alive[kept[kept < old]], fresh)
        return fresh

    @ignore_float_errors
    def _efficiency(self, kinds: Indices) -> Floats:
        """Return the Bhattacharyya distance per cost: how fast a wide vote on copies gains."""
        l00, l01, l10, l11, *_ = unpack(self.parts.heard(self.votes.logs[kinds]))
        return -np.logaddexp((l00 + l10) / 2, (l01 + l11) / 2) / self.votes.cost[kinds]

    def _efficient(self, kinds: Indices, most: int) -> Indices:
        """Return the places of about `most` efficient trees of all costs, and of the very best."""
        cost = self.votes.cost[kinds]
        step = max(math.log(cost.max() / cost.min()), 1) / max(most, 1)
        chosen = spread(cost, self._efficiency(kinds), step)
        return np.union1d(chosen, [self.votes.score[kinds].argmin()])


def best_search(parts: Parts, measure: str, goal: float, bound: float) -> Search:
    """Search, and under uneven odds try plain votes too, whose search is the more thorough."""
    searches = [Search(parts, measure, goal, bound)]
    if parts.odds:
        searches.append(Search(replace(parts, plain=True), measure, goal, bound))

    def merit(search: Search) -> tuple[float, float]:
        row = search.front()[-1]
        return max(search.votes.score[row], search.goal), search.votes.cost[row]

    return min(searches, key=merit)


def _joined(tables: list[_VoteRows]) -> _VoteRows:
    return _VoteRows(*map(np.concatenate, zip(*tables, strict=True)))


def _counts(widest: int, dense: int) -> Indices:
    """Return all numbers from 2 to `dense`, a geometric series of odd ones, and the last two."""
    series = np.geomspace(min(dense, widest), widest, 100).astype(np.intp) | 1
    counts = np.r_[2 : min(dense, widest) + 1, series, widest - 1, widest]
    return np.unique(counts[(counts >= 2) & (counts <= widest)])


def _thresholds(logs: Floats, fan_in: Indices, parts: Parts) -> tuple[Indices, Floats]:
    """Return the thresholds worth trying, with their rows: plain majority, and those near the best.

    The best for this vote alone is where the likelihood ratio passes the odds, but a later vote may
    prefer a neighbour.
    """
    heard = BinaryChannel.from_logs(parts.heard(logs))
    best = best_threshold(heard, fan_in, parts.prior, costs=parts.costs).k
    centre = np.clip(best, 2, np.maximum(fan_in - 1, 2))
    ones = np.column_stack([centre - 1, centre, centre + 1, fan_in // 2 + 1])
    useful = ones <= fan_in[:, None]
    useful[:, -1] = np.abs(ones[:, -1] - centre) > 1
    rows = np.nonzero(useful)[0]
    return rows, 2.0 * ones[useful] - fan_in[rows] - 1
