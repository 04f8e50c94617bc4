"""A rule given as a truth table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from channels.numerics.checks import Array, Floats
from networks.rules.base import Rule, Wiring

_SELECTED_INPUTS = 6  # A longer table is looked up trial by trial.


@dataclass(frozen=True)
class TruthTable(Rule):
    """The decision is `entries[index]`, where the input at position i is bit i of the index."""

    entries: tuple[int, ...]
    name = "table"
    resizable, certain = False, True
    call_cost = 0.0

    def table(self, fan_in: int) -> Floats:
        """Return the entries."""
        return np.array(self.entries, np.float64)

    def on_words(self, words: Array) -> Array | None:
        """Let each input in turn select one half of the remaining entries."""
        if len(words) > _SELECTED_INPUTS:
            return None
        entries = -np.array(self.entries, np.uint64)[:, None, None]
        for row in words:
            entries = entries[::2] ^ row & (entries[::2] ^ entries[1::2])
        return np.asarray(entries[0])

    def check(self, counts: Sequence[int], positions: Sequence[int | None]) -> None:
        """Require one single input at each position of the table."""
        n, size = sum(counts), len(self.entries)
        if n != len(counts):
            raise ValueError("a truth table cannot read a node that has a count")
        if n > 62 or size != 2**n:
            raise ValueError(f"a truth table of {n} inputs has 2^{n} entries, got {size}")
        if set(positions) != set(range(n)) and positions != [None]:
            raise ValueError(
                f"each edge into a truth table needs its own position from 0 to {n - 1}, "
                f"got {positions}"
            )

    def trial_cost(self, fan_in: int) -> float:
        """Forecast the selections, or else the unpacking."""
        return 2.0 * fan_in if fan_in > _SELECTED_INPUTS else 0.03 * len(self.entries)

    def caption(self, wiring: Wiring) -> str:
        """Show the first entries."""
        return "table " + "".join(map(str, self.entries[:16])) + "…" * (len(self.entries) > 16)
