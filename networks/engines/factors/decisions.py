"""What a neuron decides: one table if it has few inputs, and a counter if it has many."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from channels.numerics.ties import chance_of_one
from networks.engines.factors import counters, tables
from networks.engines.factors.counters import Counter
from networks.engines.factors.tables import Table
from networks.model.parts import Neuron, Wire
from networks.model.rules import GATES, scores

_MOST_VOTE_ROWS = 128
_MOST_GATE_ROWS = 8


class Rule(NamedTuple):
    """All that a decision depends on. `numbers` are a vote's scores or a winner's chances."""

    name: str
    numbers: tuple[tuple[float, ...], ...] = ()
    threshold: float = 0.0
    table: tuple[int, ...] = ()

    @property
    def reads_coins(self) -> bool:
        """Whether a silent input is read as a fair coin."""
        return not self.numbers

    @property
    def self_dual(self) -> bool:
        """Whether inverting every input inverts the decision."""
        if self.name == "winner":
            return all(zero + one == 1 for zero, one in self.numbers)
        if self.name == "vote":
            return not self.threshold and all(zero == -one for zero, one in self.numbers)
        return self.name == "not"

    def is_narrow(self, rows: float) -> bool:
        """Say whether a table with this many rows is better than a counter."""
        most = _MOST_GATE_ROWS if self.name in GATES else _MOST_VOTE_ROWS
        return self.name == "table" or rows <= most

    def reordered(self, places: Sequence[int]) -> "Rule":
        """Return the rule for its inputs taken in another order."""
        if not self.numbers:
            return self
        return self._replace(numbers=tuple(self.numbers[place] for place in places))

    def counter(self, arrivals: Sequence[Table]) -> Counter:
        """Return the machine that applies the rule, to inputs that may or may not be silent."""
        if self.name in GATES:
            return counters.gate(self.name, len(arrivals))
        rows = [(*row, 0.0)[: each.size] for row, each in zip(self.numbers, arrivals, strict=True)]
        return counters.vote(rows, self.threshold) if self.name == "vote" else counters.winner(rows)


def rule_of(neuron: Neuron, wires: Sequence[Wire]) -> Rule:
    """Return the rule of a neuron that reads hard decisions."""
    if neuron.rule == "table" or neuron.rule in GATES:
        return Rule(neuron.rule, table=neuron.table)
    if neuron.rule == "winner":
        from channels.winner import winner_log_likelihood_ratio

        places = np.arange(len(wires))[:, None]
        ratios = winner_log_likelihood_ratio(neuron.evidence, None, places, [-1.0, 1.0])
        return Rule("winner", tuple(map(tuple, chance_of_one(ratios, 1.0).tolist())))
    return Rule("vote", tuple(map(tuple, scores(neuron, wires).tolist())), neuron.threshold)


def tabulate(rule: Rule, arrivals: tuple[Table, ...]) -> Table:
    """Return the decision given the senders."""
    if rule.name == "table" and len(rule.table) > _MOST_VOTE_ROWS:
        return _tabulate.__wrapped__(rule, arrivals)
    return _tabulate(rule, arrivals)


@lru_cache(1024)
def _tabulate(rule: Rule, arrivals: tuple[Table, ...]) -> Table:
    if rule.name == "table":
        return tables.decision(np.reshape(rule.table, (2,) * len(arrivals), order="F"), arrivals)
    return tables.decision(rule.counter(arrivals).tabulated(), arrivals)
