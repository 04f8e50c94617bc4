"""A rule given as a Python function of the input bits."""

from collections.abc import Callable, Hashable
from numbers import Real

import numpy as np

from networks.errors import RuleError
from networks.rules.base import Rule


class FunctionRule(Rule):
    """A user's function, which takes a tuple of bits and returns a bit or the probability of a 1.

    Each reading of a graph makes a new one, so no remembered table outlives a change in whatever
    the function depends on.
    """

    def __init__(self, function: Callable[[tuple[int, ...]], float]) -> None:
        self.function = function
        self.node: Hashable = None
        self.name = str(getattr(function, "__name__", "function")).replace("<lambda>", "function")

    def decide(self, bits: tuple[int, ...]) -> float:
        """Call the function, and name the node if it fails or returns no probability."""
        try:
            chance = self.function(bits)
            if not isinstance(chance, int | np.bool_ | Real) or not 0 <= chance <= 1:
                raise ValueError(f"it must return a bit or a probability, got {chance!r:.60}")
        except Exception as error:
            where = f"node {self.node!r}: rule {self.name!r} failed on the inputs {bits!r:.60}"
            raise RuleError(f"{where}: {error}") from error
        return float(chance)
