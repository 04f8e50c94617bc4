"""The weighted majority vote: decide 1 if Σ weight × (±1) exceeds the threshold."""

from collections.abc import Iterable

import numpy as np

from channels.numerics.checks import Array
from channels.numerics.ties import chance_of_one, tolerance, vote_size
from networks.rules.base import InputScores, Rule, Tally, Wiring


class Majority(Rule):
    """A silent input adds nothing to the sum, and a tie is a fair coin."""

    name = "majority"
    ordered = False
    additive = takes_weights = True

    def chance(self, seen: Iterable[Tally], wiring: Wiring) -> Array:
        """Compare the weighted sum of the tallies with the threshold."""
        margin = sum(w * (t.ones - t.zeros) for w, t in zip(wiring.weights, seen, strict=True))
        return chance_of_one(margin - wiring.threshold, vote_size(wiring.weights, wiring.counts))

    def on_bits(self, bits: Array, wiring: Wiring) -> Array:
        """Take all the weighted sums as one matrix product."""
        margin = np.multiply(wiring.weights, wiring.counts) @ (2.0 * bits - 1)
        return chance_of_one(margin - wiring.threshold, vote_size(wiring.weights, wiring.counts))

    def scores(self, wiring: Wiring) -> InputScores:
        """Return minus and plus each weight."""
        return [(-weight, weight) for weight in wiring.weights]

    def merge_copies(self, wiring: Wiring) -> list[tuple[int, float]]:
        """Give one copy the weight of them all."""
        return list(enumerate(np.multiply(wiring.weights, wiring.counts).tolist()))

    def is_certain(self, wiring: Wiring) -> bool:
        """Say whether no sum can tie.

        If all weights are multiples of the smallest, the sums lie twice that weight apart.
        """
        sizes = np.abs(wiring.weights)
        unit = min(filter(None, sizes.tolist()), default=1.0)
        gap = abs((wiring.threshold / unit + sizes / unit @ wiring.counts + 1) % 2 - 1)
        slack = tolerance(vote_size(sizes, wiring.counts)) / unit
        return bool(gap > slack and not (sizes / unit % 1).any())

    def caption(self, wiring: Wiring) -> str:
        """Name the weights and the threshold, if there are any. A mere repeater has no caption."""
        weighted = "weighted " * any(weight != 1 for weight in wiring.weights)
        if wiring.threshold:
            return f"{weighted}sum > {wiring.threshold:.3g}"
        return f"{weighted}vote" if weighted else self.name * (sum(wiring.counts) > 1)

    def __reduce__(self) -> str:
        """Stay the one object `MAJORITY` when a model is copied or sent to another process."""
        return "MAJORITY"


MAJORITY = Majority()
