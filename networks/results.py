"""What `reduce` and `simulate` return."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal, TypeAlias

from channels.binary import BinaryChannel
from networks.model.structure import Model
from networks.text import (
    assumption_lines,
    capacity_text,
    channel_text,
    excerpt,
    flip_doubts,
    probability_text,
    rough_text,
)

Certainty: TypeAlias = Literal["exact", "bounds", "estimate"]

INDEPENDENT_COPIES = "The noise of each added copy is independent of every other neuron's."
# How good a channel is, under the names that channels, results and records share.
QUALITY = ("crossover", "log_crossover", "capacity", "log_capacity")


@dataclass(frozen=True, slots=True)
class Step:
    """One line of a derivation: the channel from the node `start` to the node `end`.

    Attributes
    ----------
    rule
        "cascade", the rule of the neuron `end`, "coin" (silence read as a fair coin), or the method
        that resolved a knot of neurons that share noise: "layers", "elimination", "bounds" or
        "sampling". "rows" is what the measured nodes decide. A stage may also be a single
        "neuron" or "wire".
    size
        How many stages or inputs were combined, or how many neurons the knot holds.
    inputs, options
        The channels combined, and the keywords with which `channels` combined them.
    nodes
        The nodes of a knot.
    """

    rule: str
    start: Hashable
    end: Hashable
    size: int
    channel: BinaryChannel
    inputs: Any = field(default=(), repr=False)
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    nodes: Sequence[Hashable] = field(default=(), repr=False)

    @property
    def label(self) -> str:
        """What was done, in a few words."""
        if self.rule in ("neuron", "wire"):
            return self.rule
        if self.rule == "coin":
            return "a coin for silence"
        if self.rule == "rows":
            return f"{self.size:,} measured on the rows"
        if self.nodes:
            return f"{self.rule} over {self.size:,} neurons"
        return f"{self.rule} of {self.size:,}"

    def __str__(self) -> str:
        span = f"{self.end}" if self.start is None else f"{self.start} -> {self.end}"
        if self.rule in ("bounds", "sampling"):  # Only the result knows how many digits hold.
            return f"{span}: {self.label}"
        return f"{span}: {self.label} gives {channel_text(self.channel)}"


@dataclass(frozen=True, repr=False, eq=False)
class Reduction:
    """The equivalent channel of a network, from its reference bit to its output.

    Attributes
    ----------
    crossover, log_crossover
        The probability that the output is wrong, and its natural logarithm.
    capacity, log_capacity
        The channel's Shannon capacity in bits, and its natural logarithm.
    certainty
        "exact": right to rounding. "bounds": the truth lies in `interval`. "estimate": sampled,
        and `interval` is a 99% confidence interval.
    prior
        The probability that the reference bit is 1.
    steps
        The derivation, innermost step first.
    stages
        The network as a series of channels, from the source to the output.
    trials
        The number of trials behind an estimate.
    independent
        On request, the answer if every neuron's inputs were independent.
    rows
        The number of rows behind the estimate for a measured network.
    assumptions
        What the answer takes on trust beyond the graph itself, as sentences.
    """

    channel: BinaryChannel
    log_crossover: float
    crossover: float
    capacity: float
    log_capacity: float
    prior: float
    certainty: Certainty
    interval: tuple[float, float]
    steps: Sequence[Step]
    stages: Sequence[Step]
    model: Model
    output: Hashable
    trials: int | None = None
    independent: "Reduction | None" = None
    rows: int | None = None
    assumptions: tuple[str, ...] = ()

    @property
    def answer(self) -> str:
        """The crossover and how certain it is, as text."""
        if self.certainty == "exact":
            return f"{probability_text(self.log_crossover, 10)} (exact)"
        low, high = self.interval
        digits = min(15, max(3, 2 - int(math.log10((high - low) / high or 1e-15)))) if high else 3
        span = f"{low:.{digits}g} to {high:.{digits}g}"
        if self.certainty == "bounds":
            return f"{probability_text(self.log_crossover, digits)} (bounds: {span})"
        if not low and self.rows is None:
            return f"below {high:.3g} (estimate, 99% sure: no error in {self.trials:,} trials)"
        return f"{self.crossover:.{digits}g} (estimate, 99% interval: {span})"

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as plain numbers, text and lists."""
        scalars = ("output", *QUALITY, "certainty", "interval", "trials", "rows", "assumptions")
        return {name: getattr(self, name) for name in scalars} | {
            "channel": {"p01": self.channel.p01, "p10": self.channel.p10},
            "steps": excerpt(self.steps, 1000),
            "independent": self.independent and self.independent.crossover,
        }

    def __repr__(self) -> str:
        return f"<Reduction: crossover {self.answer}, capacity {capacity_text(self)}>"

    def __str__(self) -> str:
        lines = [f"crossover  {self.answer}"]
        flips = float(self.channel.p01), float(self.channel.p10)
        if flips[0] != flips[1] and self.certainty == "exact":
            lines.append(f"channel    {channel_text(self.channel)}")
        elif abs(flips[0] - flips[1]) > min(doubts := flip_doubts(self)):
            lines.append("channel    p01 {}, p10 {}".format(*map(rough_text, flips, doubts)))
        lines.append(f"capacity   {capacity_text(self)}")
        if self.independent:
            assumed = probability_text(self.independent.log_crossover)
            lines.append(f"crossover  {assumed} if inputs were independent")
        if len(self.stages) == 1 and not self.steps:
            lines.append(f"  {self.model.names[0]} -> {self.output}: a single channel")
        lines += (f"  {line}" for line in excerpt(self.steps, 12))
        return "\n".join([*lines, *assumption_lines(self.assumptions)])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


@dataclass(frozen=True, repr=False, eq=False)
class Outputs:
    """The reduction of each output, and the chance that at least one of them is wrong.

    `any_wrong` is the reduction of an alarm that should stay at 0: its crossover is that chance.
    """

    each: Mapping[Hashable, Reduction]
    any_wrong: Reduction

    def __repr__(self) -> str:
        return f"<Outputs: {len(self.each)}, any wrong {self.any_wrong.answer}>"
