"""Logic gates, which fold their inputs with AND, OR or XOR, and then may invert the result."""

from collections.abc import Iterable, Sequence

import numpy as np

from channels.numerics.checks import Array
from networks.rules.base import InputScores, Rule, Tally, Wiring
from networks.rules.counters import Automaton


class Gate(Rule):
    """A gate of any fan-in, or with `unary` of one input."""

    ordered = resizable = False
    certain = True

    def __init__(self, name: str, fold: np.ufunc, inverted: bool, unary: bool = False) -> None:
        self.name, self.fold, self.inverted, self.unary = name, fold, inverted, unary

    def chance(self, seen: Iterable[Tally], wiring: Wiring) -> Array:
        """Count the zeros, the ones, and the coins that stand for silent inputs."""
        zeros = ones = np.zeros((), np.int64)
        for tally in seen:
            zeros, ones = zeros + tally.zeros, ones + tally.ones
        coins = sum(wiring.counts) - zeros - ones
        if self.fold is np.bitwise_xor:
            one = np.where(coins, 0.5, ones & 1)
        elif self.fold is np.bitwise_and:
            one = (zeros == 0) * 0.5**coins
        else:
            one = 1 - (ones == 0) * 0.5**coins
        return np.asarray(1 - one if self.inverted else one)

    def on_words(self, words: Array) -> Array:
        """Fold 64 trials at a time."""
        folded: Array = self.fold.reduce(words)
        return ~folded if self.inverted else folded

    def on_bits(self, bits: Array, wiring: Wiring) -> Array:
        """Fold the bits as words of one trial each."""
        return self.on_words(bits.take([place for place, _ in self.merge_copies(wiring)], 0)) & 1

    def merge_copies(self, wiring: Wiring) -> list[tuple[int, float]]:
        """Keep one or two copies, since two fold like any even number of them."""
        return [(place, 1.0) for place, n in enumerate(wiring.counts) for _ in range(2 - n % 2)]

    def counter(self, rows: InputScores, threshold: float) -> Automaton:
        """Remember the fold of the inputs so far."""
        bits = np.arange(2)
        moves = [bits[None], *[self.fold.outer(bits, bits)] * (len(rows) - 1)]
        return Automaton(moves, (bits ^ self.inverted).astype(float))

    def as_vote(self, fan_in: int) -> tuple[float, float] | None:
        """Return the vote that needs all the inputs for AND, and one of them for OR."""
        if self.fold is np.bitwise_xor and fan_in > 1:
            return None
        sign = -1.0 if self.inverted else 1.0
        return sign, sign * (fan_in - 1 if self.fold is np.bitwise_and else 1 - fan_in)

    def check(self, counts: Sequence[int], positions: Sequence[int | None]) -> None:
        """Refuse several inputs to a unary gate."""
        if self.unary and sum(counts) != 1:
            raise ValueError(f"rule {self.name!r} takes one input, got {sum(counts)}")

    def is_self_dual(self, scores: InputScores, threshold: float) -> bool:
        """Say that only an inverter is."""
        return self.unary

    def trial_cost(self, fan_in: int) -> float:
        """Forecast one operation on words for each input."""
        return 0.03 * fan_in

    def caption(self, wiring: Wiring) -> str:
        """Return the name in capitals."""
        return self.name.upper()


NOT = Gate("not", np.bitwise_and, inverted=True, unary=True)
AND, NAND = Gate("and", np.bitwise_and, False), Gate("nand", np.bitwise_and, True)
OR, NOR = Gate("or", np.bitwise_or, False), Gate("nor", np.bitwise_or, True)
XOR, XNOR = Gate("xor", np.bitwise_xor, False), Gate("xnor", np.bitwise_xor, True)
GATES = (AND, NAND, OR, NOR, XOR, XNOR, NOT)
