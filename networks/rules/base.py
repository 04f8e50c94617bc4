"""What the engines ask of a rule, and the general answers that suit any rule."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from channels.numerics.checks import Array, Floats
from networks.errors import BudgetError
from networks.rules import counters

if TYPE_CHECKING:
    from channels.evidence import Evidence

# For each input, a number for when it shows 0 and a number for when it shows 1.
InputScores: TypeAlias = Sequence[Sequence[float]]

TABULATED_INPUTS = 12  # With at most this many, a table is quicker than a call for each trial.
MOST_ORDERED_INPUTS = 10_000
UNSEEN = np.empty(0)


class Wiring(NamedTuple):
    """What a rule knows of its neuron: the copies, weight and evidence of each input."""

    counts: Sequence[int]
    weights: Sequence[float]
    threshold: float = 0.0
    evidence: Sequence[Evidence] = ()


class Tally(NamedTuple):
    """How many copies of a neuron show 0 and 1 in each trial. The rest are silent.

    Where a soft rule reads the channel's own output, `values` has rows of real values or symbols,
    and `repeats` says how many copies each entry stands for. A field that no reader needs is
    `UNSEEN`.
    """

    zeros: Array = UNSEEN
    ones: Array = UNSEEN
    values: Array = UNSEEN
    repeats: Array = UNSEEN


class Rule:
    """A way to decide one bit from the inputs of a neuron.

    A rule is the function P(decide 1 | inputs). A subclass needs only a `name` and `decide`. It is
    then reduced exactly through its truth table where the budget allows, and sampled otherwise. A
    silent input is read as a fair coin. Every other method has a general answer, which a subclass
    may replace with a faster one.

    Attributes
    ----------
    name
        What a node's `rule` attribute calls it.
    ordered
        Whether the order of the inputs may matter. A rule that clears this is given tallies of
        copies, however many there are, and must have its own `chance` and `counter`.
    soft
        Whether it estimates an earlier bit from calibrated evidence. See `SoftRule`.
    analog
        Whether it puts out a real value, and so has engines of its own. See `Analog`.
    additive
        Whether it compares the sum of its `scores` with the threshold.
    takes_weights
        Whether its neuron may have a threshold, and its wires weights.
    weighs_odds
        Whether its neuron may have a threshold in log-odds, which is Bayes' at an output.
    certain
        Whether every decision is a bit, and never a probability.
    resizable
        Whether growth and pruning may change the number of its inputs.
    variance
        The variance of the noise that an analog rule adds to its value.
    call_cost
        The operations that one call of `decide` is forecast to take.

    Examples
    --------
    >>> class Unanimous(Rule):
    ...     name = "unanimous"
    ...     def decide(self, bits):
    ...         return len(set(bits)) == 1
    >>> Unanimous().table(2).tolist()
    [1.0, 0.0, 0.0, 1.0]
    """

    name: str
    ordered = resizable = True
    soft = analog = additive = weighs_odds = takes_weights = certain = False
    variance = 0.0
    call_cost = 3000.0

    def decide(self, bits: tuple[int, ...]) -> float:
        """Return the decision on these input bits: a bit, or the probability of a 1."""
        raise NotImplementedError

    def check(self, counts: Sequence[int], positions: Sequence[int | None]) -> None:
        """Raise `ValueError` if the rule cannot read inputs with these copies and positions."""
        if self.ordered and (n := sum(counts)) > MOST_ORDERED_INPUTS:
            raise BudgetError(f"its rule reads at most {MOST_ORDERED_INPUTS:,} inputs, got {n:,}")
        if self.ordered and 0 < positions.count(None) < len(positions):
            raise ValueError(f"give every edge into it a position, or none, got {positions}")

    def caption(self, wiring: Wiring) -> str:
        """Return the words that a diagram shows for the rule."""
        return self.name

    def noiseless(self) -> Rule:
        """Return the rule that gives the reference bit, which is the likelier decision."""
        return _Likelier(self) if self.ordered and not self.certain else self

    def is_certain(self, wiring: Wiring) -> bool:
        """Say whether input bits always settle the decision, so that no coin is ever tossed."""
        return self.certain

    def is_self_dual(self, scores: InputScores, threshold: float) -> bool:
        """Say whether inverting every input is known to invert the decision."""
        return self.additive and not threshold and all(zero == -one for zero, one in scores)

    def as_vote(self, fan_in: int) -> tuple[float, float] | None:
        """Return the weight and threshold of a majority vote that equals the rule, if any does.

        The parallel rule then combines its independent inputs, however many there are.
        """
        return None

    def scores(self, wiring: Wiring) -> InputScores:
        """Return what each input adds to the vote, or nothing if silence is read as a coin."""
        return ()

    def counter(self, rows: InputScores, threshold: float) -> counters.Automaton:
        """Return a machine that reads the inputs one by one. Their `rows` hold their scores."""
        return counters.vote(rows, threshold)

    def table(self, fan_in: int) -> Floats:
        """Return the chance of a 1 for every pattern of inputs. Input i is bit i of the index."""
        return _table(self, fan_in)

    def merge_copies(self, wiring: Wiring) -> list[tuple[int, float]]:
        """Return the places and weights of single inputs that stand for copies which all agree."""
        return [(place, 1.0) for place, count in enumerate(wiring.counts) for _ in range(count)]

    def on_bits(self, bits: Array, wiring: Wiring) -> Array:
        """Return the chance of a 1 in each column of `bits`, which has a row for each input."""
        Rule.check(self, wiring.counts, ())  # Growth changes counts without reading the graph.
        bits = bits.repeat(wiring.counts, axis=0)
        if len(bits) <= TABULATED_INPUTS or not self.call_cost:
            return np.asarray(self.table(len(bits))[(1 << np.arange(len(bits))) @ bits])
        return np.array([self.decide(tuple(column.tolist())) for column in bits.T], np.float64)

    def on_words(self, words: Array) -> Array | None:
        """Decide on inputs packed 64 trials to a word, or return None to have them unpacked."""
        return None

    def trial_cost(self, fan_in: int) -> float:
        """Forecast the operations for one trial of single input bits."""
        return 2.0 * fan_in + self.call_cost * (0.003 if fan_in <= TABULATED_INPUTS else 1)

    def chance(self, seen: Iterable[Tally], wiring: Wiring) -> Array:
        """Return the chance of a 1 in each trial, given the tally of each input."""
        ones = np.array([(1 + tally.ones - tally.zeros) / 2 for tally in seen])
        if (ones != 0.5).all():
            return self.on_bits(ones.astype(np.uint8), wiring)
        entries = self.table(len(ones))[:, None]
        for one in ones:
            entries = entries[::2] + (entries[1::2] - entries[::2]) * one
        return np.asarray(entries[0])


class _Likelier(Rule):
    """The likelier decision of another rule, and 1/2 where that rule is undecided."""

    def __init__(self, rule: Rule) -> None:
        self.name, self._rule = rule.name, rule

    def decide(self, bits: tuple[int, ...]) -> float:
        chance = self._rule.decide(bits)
        return chance if chance == 0.5 else chance > 0.5


@lru_cache(16)
def _table(rule: Rule, fan_in: int) -> Floats:
    patterns = product((0, 1), repeat=fan_in)
    return np.fromiter((rule.decide(bits[::-1]) for bits in patterns), np.float64)
