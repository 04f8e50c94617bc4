"""A derivation as a tree of terms, each standing for a binary channel.

Terms are numbered. Those below `len(model)` are the nodes' own channels, which cost nothing to
make; term 0 is a source's, so it is the perfect channel.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from networks.model.parts import Noise
from networks.model.structure import Model

PERFECT_TERM = 0


class Term(NamedTuple):
    """The channel from node `start` to node `end`, made from `children` by `rule`.

    The rule is "wire", "cascade", "knot", or that of a neuron; `detail` is then the wire's
    `Noise`, nothing, a `Knot`, or a `Vote` (nothing for a plain majority) or `SoftVote`.
    """

    rule: str
    start: int
    end: int
    children: Sequence[int]
    detail: Any = None


class Vote(NamedTuple):
    """The keywords of `channels.majority`."""

    copies: Sequence[int]
    weights: Sequence[float]
    failure: Sequence[float]
    threshold: float = 0.0
    correlation: float = 0.0


class SoftVote(NamedTuple):
    """Each child is followed by a `raw` channel whose output the reader sees, if it is not None."""

    copies: Sequence[int]
    raw: Sequence[Noise]
    failure: Sequence[float]


class Knot(NamedTuple):
    """Nodes that the rules cannot merge. Each of `relays` maps to the parent that a child, in the
    same order, leads from."""

    nodes: Sequence[int]
    relays: dict[int, int]


class Terms:
    """The terms made so far. Those of one height do not depend on each other."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.first = len(model)
        self.made: list[Term] = []
        self.heights = [0] * self.first

    def __getitem__(self, term: int) -> Term:
        return self.made[term - self.first]

    def add(
        self, rule: str, start: int, end: int, children: Sequence[int], detail: Any = None
    ) -> int:
        """Make a term and return its number."""
        heights = self.heights
        heights.append(max(map(heights.__getitem__, children)) + 1 if children else 0)
        self.made.append(tuple.__new__(Term, (rule, start, end, children, detail)))
        return len(heights) - 1

    def series(self, start: int, end: int, stages: Sequence[int]) -> int:
        """Return one term for `stages` in series."""
        if len(stages) > 1:
            return self.add("cascade", start, end, stages)
        return stages[0] if stages else PERFECT_TERM

    def coin(self, start: int, end: int, failure: float) -> int:
        """Return the term in which silence is replaced by a fair coin."""
        return self.add("coin", start, end, [PERFECT_TERM], Vote([1], [1.0], [failure]))
