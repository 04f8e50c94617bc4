"""The shape that all results share, and what `reduce` and `simulate` return."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from operator import attrgetter
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LOG_MATRIX, ignore_float_errors
from networks.model.structure import Model
from networks.text import (
    capacity_text,
    channel_text,
    excerpt,
    flips_text,
    probability_text,
    risk_text,
    several,
)

Certainty: TypeAlias = Literal["exact", "bounds", "estimate"]

INDEPENDENT_COPIES = "The noise of each added copy is independent of every other neuron's."
_CORRELATED_COPIES = "Each added copy has its layer's correlation, and shares no other noise."
# How good a channel is, under the names that channels, results and records share.
QUALITY = ("crossover", "log_crossover", "capacity", "log_capacity")
AT_THE_PRIOR = ("risk", "information", "probability_of_one")
ANSWER = (*QUALITY, "certainty", "interval", "assumptions")
_VAGUE = 1e3  # An interval whose ends are so far apart is shown without a value.
_APPROXIMATE = ("strata", "bounds", "annealing", "sampling")


class Result:
    """The base of every result: it prints, shows in a notebook, and turns into plain data.

    Its `repr` is one line. Its `str`, which a notebook also shows, is the whole report.

    Attributes
    ----------
    assumptions
        What the answer takes on trust beyond the graph itself, as sentences.

    Examples
    --------
    >>> from networks import Result, grow, layered
    >>> growth = grow(layered([1], crossover=0.1), budget=2)
    >>> isinstance(growth, Result), round(growth.crossover, 6), growth.certainty
    (True, 0.028, 'exact')
    """

    assumptions: tuple[str, ...] = ()
    _reported: ClassVar[tuple[str, ...]] = ()  # The attributes that `as_dict` gives.

    def as_dict(self) -> dict[str, Any]:
        """Return the result as plain numbers, text, lists and dicts.

        Returns
        -------
        dict
            The fields by name. A result within this one is a dict too, and graphs are left out.

        Examples
        --------
        >>> from networks import layered, reduce
        >>> reduce(layered([3], crossover=0.1)).as_dict()["certainty"]
        'exact'
        """
        return {name: _plain(getattr(self, name)) for name in self._reported} | self._details()

    def _details(self) -> dict[str, Any]:
        """Return the entries of `as_dict` that are not simply attributes."""
        return {}

    def _headline(self) -> str:
        """Return the result in one line."""
        raise NotImplementedError

    def _lines(self) -> list[str]:
        """Return the lines of the report, without the assumptions."""
        return [self._headline()]

    def __repr__(self) -> str:
        """Return the type and the answer in one line."""
        return f"<{type(self).__name__}: {self._headline()}>"

    def __str__(self) -> str:
        """Return the whole report, with the assumptions last."""
        return "\n".join([*self._lines(), *(f"assumes    {each}" for each in self.assumptions)])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def _plain(value: object) -> object:
    if isinstance(value, BinaryChannel):
        return {"p01": value.p01, "p10": value.p10}
    return value.as_dict() if isinstance(value, Result) else value


def delegated(path: str) -> Any:
    """Return a read-only attribute that stands for another, such as "reduction.crossover"."""
    return property(attrgetter(path), doc=f"The same as `{path}`.")


class NetworkResult(Result):
    """A result that holds a network. It answers as that network's `reduction` does."""

    crossover: float = delegated("reduction.crossover")
    log_crossover: float = delegated("reduction.log_crossover")
    capacity: float = delegated("reduction.capacity")
    log_capacity: float = delegated("reduction.log_capacity")
    risk: float = delegated("reduction.risk")
    information: float = delegated("reduction.information")
    channel: BinaryChannel = delegated("reduction.channel")
    certainty: Certainty = delegated("reduction.certainty")
    interval: tuple[float, float] = delegated("reduction.interval")
    assumptions: tuple[str, ...] = delegated("reduction.assumptions")
    _reported: ClassVar[tuple[str, ...]] = (
        *ANSWER,
        "risk",
        "information",
        "channel",
        "cost",
        "reduction",
    )


@dataclass(frozen=True, slots=True)
class Step:
    """One line of a derivation: the channel from the node `start` to the node `end`.

    Parameters
    ----------
    rule
        "cascade", the rule of the neuron `end`, "coin" (silence read as a fair coin), or the method
        that resolved a knot of neurons that share noise: "layers", "sums", "closed form",
        "elimination", "strata", "bounds", "annealing" or "sampling". "rows" is what the measured
        nodes decide. A stage may also be a single "neuron" or "wire".
    start, end, channel
        The nodes at the two ends, and the equivalent channel between them.
    size
        How many stages or inputs were combined, or how many neurons the knot holds.
    inputs, options
        The channels combined, and the keywords with which `channels` combined them.
    nodes
        The nodes of a knot.

    Examples
    --------
    >>> from networks import layered, reduce
    >>> print(reduce(layered([3], crossover=0.1)).steps[0])
    source -> output: majority of 3 gives 0.028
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
            return f"{self.rule} over {several(self.size, 'neuron')}"
        return f"{self.rule} of {self.size:,}"

    def __str__(self) -> str:
        """Return the step in a line."""
        span = f"{self.end}" if self.start is None else f"{self.start} -> {self.end}"
        if self.rule in _APPROXIMATE:  # Only the result knows how many digits hold.
            return f"{span}: {self.label}"
        return f"{span}: {self.label} gives {channel_text(self.channel)}"


@dataclass(frozen=True, repr=False, eq=False)
class Reduction(Result):
    """The equivalent channel of a network, from its reference bit to its output.

    With the channel's flip probabilities p01 and p10, the error is::

        crossover = (1 - prior) × p01 + prior × p10

    Parameters
    ----------
    channel
        The equivalent `BinaryChannel`.
    crossover, log_crossover
        The probability that the output is wrong, and its natural logarithm.
    capacity, log_capacity
        The channel's Shannon capacity in bits, and its natural logarithm.
    certainty
        "exact": right to rounding. "bounds": the truth lies in `interval`. "estimate": sampled,
        and `interval` is a 99% confidence interval.
    interval
        The least and the greatest value that the crossover could have.
    output, model
        The node that was read, and the validated network.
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
    source_prior
        If the reference bit is constant, `channel` leads from the lone source, which has this
        prior. Otherwise it is None.

    Attributes
    ----------
    risk, log_risk
        The expected cost, false alarm's cost × (1 - prior) × p01 + miss's cost × prior × p10, and
        its natural logarithm.
    information
        The bits that get through at the prior, I(reference; output).
    probability_of_one
        The probability that the output is 1.

    Examples
    --------
    >>> from networks import layered, reduce
    >>> reduce(layered([3], crossover=0.1))
    <Reduction: crossover 0.028 (exact), capacity 0.815739 bit>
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
    source_prior: float | None = None
    _reported = ("output", *ANSWER, *AT_THE_PRIOR, "prior", "trials", "rows", "channel")

    @ignore_float_errors
    def log_expected(self, channel: BinaryChannel, costs: tuple[float, float] = (1, 1)) -> Floats:
        """Return the logarithm of the risk if the network had this channel, or each of these.

        Parameters
        ----------
        channel
            One channel or an array of them, in place of the network's own.
        costs
            The cost of a false alarm and of a miss. The default gives the crossover.

        Returns
        -------
        ndarray
            The natural logarithm of the expected cost.
        """
        prior, wrong = self.prior, 1 - np.eye(2)
        weights = wrong * np.array(costs)[:, None]
        if self.source_prior is not None:
            prior, weights = self.source_prior, weights[[round(self.prior)] * 2]
        weights = np.log(weights * [[1 - prior], [prior]]).ravel()
        return np.asarray(np.logaddexp.reduce(channel.logs[..., LOG_MATRIX] + weights, axis=-1))

    @property
    def log_risk(self) -> float:
        """The natural logarithm of `risk`."""
        ratio = math.log(self.model.error_costs[0])
        if (
            self.model.error_costs[0] != self.model.error_costs[1]
            and self.log_crossover > -math.inf
        ):
            ratio = float(
                self.log_expected(self.channel, self.model.error_costs)
                - self.log_expected(self.channel)
            )
        return self.log_crossover + ratio

    @property
    def risk(self) -> float:
        """The expected cost of the output's errors. With no `costs`, it is the crossover."""
        return self.crossover if self.model.error_costs == (1, 1) else math.exp(self.log_risk)

    @property
    def information(self) -> float:
        """The bits that get through at the prior."""
        return float(self.channel.mutual_information(self._input_prior))

    @property
    def probability_of_one(self) -> float:
        """The probability that the output is 1."""
        prior, (zero, one) = self._input_prior, self.channel.matrix[:, 1]
        return float((1 - prior) * zero + prior * one)

    @property
    def _input_prior(self) -> float:
        return self.prior if self.source_prior is None else self.source_prior

    @property
    def answer(self) -> str:
        """The crossover and how certain it is, as text."""
        if self.certainty == "exact":
            return f"{probability_text(self.log_crossover, 10)} (exact)"
        low, high = self.interval
        digits = min(15, max(3, 2 - int(math.log10((high - low) / high or 1e-15)))) if high else 3
        span = f"{low:.{digits}g} to {high:.{digits}g}"
        if self.certainty == "bounds" and high > 2 * low and self.crossover:
            return f"between {low:.3g} and {high:.3g} (bounds)"  # Their middle would look known.
        if self.certainty == "bounds":
            return f"{probability_text(self.log_crossover, digits)} (bounds: {span})"
        if not low and self.rows is None and self.crossover:
            return f"below {high:.3g} (estimate, 99% sure, from {self.trials:,} trials)"
        if high > _VAGUE * low > 0 and self.rows is None:
            return f"between {low:.3g} and {high:.3g} (estimate, 99% sure)"
        return f"{probability_text(self.log_crossover, digits)} (estimate, 99% interval: {span})"

    def _details(self) -> dict[str, Any]:
        independent = self.independent and self.independent.crossover
        return {"steps": excerpt(self.steps, 1000), "independent": independent}

    def _headline(self) -> str:
        return f"crossover {self.answer}, capacity {capacity_text(self)}"

    def _lines(self) -> list[str]:
        lines = [f"crossover  {self.answer}"]
        uneven = abs(self._input_prior - 0.5) > 1e-9 and (
            self.certainty == "exact" or self.model.uneven
        )
        if flips := flips_text(self, both=uneven):
            lines.append(f"channel    {flips}")
        lines.append(f"capacity   {capacity_text(self)}")
        digits = 6 if self.certainty == "exact" else 2
        if uneven:
            lines.append(
                f"at prior   {self._input_prior:.{digits}g}: {self.information:.{digits}g} bit "
                f"gets through; P(output = 1) = {self.probability_of_one:.{digits}g}"
            )
        if self.model.error_costs != (1, 1):
            lines.append(f"risk       {risk_text(self)}")
        if self.independent:
            assumed = probability_text(self.independent.log_crossover)
            lines.append(f"crossover  {assumed} if inputs were independent")
        if len(self.stages) == 1 and not self.steps:
            lines.append(f"  {self.model.names[0]} -> {self.output}: a single channel")
        return [*lines, *(f"  {line}" for line in excerpt(self.steps, 12))]


def with_independent_copies(result: Reduction) -> Reduction:
    """Return the reduction of a network to which copies were added, with what that assumes."""
    shared = any(neuron.correlation for neuron in result.model.neurons)
    trust = _CORRELATED_COPIES if shared else INDEPENDENT_COPIES
    return replace(result, assumptions=(*result.assumptions, trust))


@dataclass(frozen=True, repr=False, eq=False)
class Outputs(Result):
    """The reduction of each output of a network, and the chance that at least one is wrong.

    Parameters
    ----------
    each
        The `Reduction` of each output, by name.
    any_wrong
        The reduction of an alarm that should stay at 0, and rings if any output is wrong.

    Attributes
    ----------
    crossover, log_crossover, certainty, interval, assumptions
        Those of `any_wrong`. Only the single outputs have a channel and a capacity.

    Examples
    --------
    >>> from networks import layered, reduce_outputs
    >>> reduce_outputs(layered([3], crossover=0.1))
    <Outputs: 1, any wrong 0.028 (exact)>
    """

    each: Mapping[Hashable, Reduction]
    any_wrong: Reduction
    crossover = delegated("any_wrong.crossover")
    log_crossover = delegated("any_wrong.log_crossover")
    certainty = delegated("any_wrong.certainty")
    interval = delegated("any_wrong.interval")
    assumptions = delegated("any_wrong.assumptions")
    _reported = ("crossover", "log_crossover", "certainty", "interval", "assumptions", "any_wrong")

    def _details(self) -> dict[str, Any]:
        return {"outputs": [result.as_dict() for result in self.each.values()]}

    def _headline(self) -> str:
        return f"{len(self.each)}, any wrong {self.any_wrong.answer}"

    def _lines(self) -> list[str]:
        rows = [f"{name}: crossover {result.answer}" for name, result in self.each.items()]
        return [*excerpt(rows, 12), f"any output wrong: {self.any_wrong.answer}"]
