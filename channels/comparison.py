"""The rules side by side: error and capacity against the width of a layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.cascades import cascade
from channels.evidence import Evidence
from channels.majority_vote import majority
from channels.numerics.checks import whole
from channels.numerics.logarithms import decimal
from channels.protocol import Channels
from channels.soft import likelihood_vote, soft_vote
from channels.soft.inputs import Inputs
from channels.winner import winner_take_all


class Outcome(NamedTuple):
    """The decision of one rule at one width, with a bound on its crossover's relative error."""

    rule: str
    width: int
    crossover: float
    log_crossover: float
    capacity: float
    relative_error: float


@dataclass(frozen=True, slots=True)
class Comparison:
    """The outcomes of `compare_rules`, rule by rule. It prints as a table of errors."""

    rules: tuple[str, ...]
    widths: tuple[int, ...]
    outcomes: tuple[Outcome, ...]

    @property
    def records(self) -> list[dict[str, Any]]:
        """One dictionary for each rule and width, as `pandas.DataFrame` takes them."""
        return [outcome._asdict() for outcome in self.outcomes]

    def __repr__(self) -> str:
        """Return a short description."""
        return f"Comparison(rules={self.rules}, widths={len(self.widths)})"

    def __str__(self) -> str:
        """Return the table of errors, with a row for each width."""
        rows = [["width", *self.rules]]
        for place, width in enumerate(self.widths):
            errors = (outcome.log_crossover for outcome in self.outcomes[place :: len(self.widths)])
            rows.append([str(width), *(decimal(error, 4) for error in errors)])
        sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, sizes)) for row in rows)


def _hard_vote(channel: Channels | Evidence, *, count: ArrayLike) -> BinaryChannel:
    """Return the majority of the hard decisions of `count` copies of one input."""
    if not isinstance(channel, Evidence):
        return majority(channel, count=count)
    stages = [stage.hard() for stage in (channel.before, channel.channel) if stage is not None]
    return majority(cascade(stages), count=count, failure=channel.failure)


_RULES: dict[str, Any] = {
    "hard": _hard_vote,
    "soft": soft_vote,
    "likelihood": likelihood_vote,
    "winner": winner_take_all,
}


def compare_rules(
    channel: Inputs, widths: ArrayLike, *, rules: Sequence[str] = tuple(_RULES)
) -> Comparison:
    """Return the error and capacity of each rule's decision on copies of one channel.

    The copies are independent, and the capacity is that of the bit decided, for every rule.

    Parameters
    ----------
    channel
        One channel, crossover or `Evidence`.
    widths
        The numbers of copies to try.
    rules
        Some of `"hard"` (`majority`), `"soft"` (`soft_vote`), `"likelihood"` (`likelihood_vote`)
        and `"winner"` (`winner_take_all`).

    Returns
    -------
    Comparison
        The outcomes, which print as a table of errors. Its `records` load into pandas.

    Raises
    ------
    ValueError
        If `channel` is an array, a width is not a positive whole number, or a rule is unknown.
    TooCostlyError
        If a rule cannot be computed exactly for this channel.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 12 and 13.2.

    Examples
    --------
    >>> from channels import GaussianChannel
    >>> print(compare_rules(GaussianChannel(0, 0, 1024 / 3, 1024), [11, 101]))
    width    hard       soft  likelihood   winner
       11  0.3111     0.1162      0.1041    0.149
      101  0.3992  0.0007352   5.549e-05  0.02616
    """
    counts = np.atleast_1d(whole(widths, "widths"))
    if counts.ndim != 1 or not len(counts):
        raise ValueError(f"widths must be a flat sequence of one or more, got {widths!r:.80}")
    inner: Any = channel.channel if isinstance(channel, Evidence) else channel
    if shape := np.shape(inner):
        raise ValueError(f"channel must be one channel, got an array of shape {shape}")
    rules = (rules,) if isinstance(rules, str) else tuple(rules)
    if not rules or not set(rules) <= _RULES.keys():
        raise ValueError(f"rules must be some of {', '.join(_RULES)}, got {rules!r}")
    sizes, outcomes = tuple(map(int, counts)), []
    for rule in rules:
        result = _RULES[rule](channel, count=counts)
        decision = result.hard()
        accuracy = np.broadcast_to(getattr(result, "relative_error", 0.0), counts.shape)
        columns = decision.crossover, decision.log_crossover, decision.capacity, accuracy
        rows = zip(sizes, *(column.tolist() for column in columns), strict=True)
        outcomes += [Outcome(rule, *row) for row in rows]
    return Comparison(rules, sizes, tuple(outcomes))
