"""Decisions under priors and costs, and how well they did on rows that were not learned from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from channels.numerics.checks import Array, Floats, Indices, finite, positive, require
from networks.learning.encoding import Labelled
from networks.learning.vote import log_normalised
from networks.reduction.measurement import row_interval
from networks.results import Result


@dataclass(frozen=True, eq=False, repr=False)
class DecisionCosts:
    """Each class's prior, and `costs[guess, truth]` (thesis Eq. 69)."""

    priors: Floats
    costs: Floats

    def decide(self, log_probabilities: Floats) -> Indices:
        """Return the guess of least expected cost for each column."""
        guesses: Indices = (self.costs @ np.exp(log_probabilities)).argmin(axis=0)
        return guesses


def decision_costs(data: Labelled, priors: Any, costs: Any) -> DecisionCosts:
    """Check the user's priors and costs. By default they are the data's, and 1 for any error."""
    classes, size = data.classes, len(data.classes)
    shares = np.bincount(data.codes, data.weights) / len(data.codes)
    if priors is not None:
        shares = positive(_in_order(priors, classes, "priors", None), "priors")
        if shares.shape != (size,) or abs(shares.sum() - 1) > 1e-6:
            raise ValueError(f"priors must be {size} numbers that sum to 1, got {priors!r:.200}")
    table = finite(_in_order({} if costs is None else costs, classes, "costs", 1), "costs")
    if table.shape not in ((size,), (size, size)):
        raise ValueError(f"costs must be {size} or {size} × {size} numbers, got {costs!r:.200}")
    if table.ndim == 1:
        table = require(table, table >= 0, "costs", "not be negative") * (1 - np.eye(size))
    return DecisionCosts(shares / shares.sum(), table.copy())


def _in_order(values: Any, classes: Array, name: str, default: float | None) -> Any:
    if hasattr(values, "iloc") and values.ndim == 2:
        rows = _in_order(dict(values.iterrows()), classes, name, None)
        return [_in_order(row, classes, name, None) for row in rows]
    if not (isinstance(values, Mapping) or hasattr(values, "iloc")):
        return values
    given, known = dict(values), classes.tolist()
    for label in given:
        if label not in known:
            raise ValueError(f"{name} names {label!r}, which is not among {known!s:.200}")
    for label in known:
        if default is None and label not in given:
            raise ValueError(f"{name} must name every class, but lacks {label!r}")
    return [given.get(label, default) for label in known]


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """How a network did on rows that it had not seen, with the classes weighted by their priors.

    The error is Σ prior(c) × P(wrong | c) over the classes c, and its interval is Clopper and
    Pearson's for `effective_rows` rows.

    Parameters
    ----------
    confusion
        The counts of those rows, `[guess, truth]`. Weighted rows count by their weights.
    capacity
        Bits for each sample: the entropy of the class less the log-loss. It estimates a lower bound
        on the information that the network's output carries about the class.
    stakes
        The classes' `priors`, and the `costs` of each `[guess, truth]`.
    instability
        The standard deviation that `error` has beyond that of a count of independent rows. It
        arises because other networks, each learned without some rows, stood in for this one.

    Examples
    --------
    >>> from networks.learning import learn
    >>> labels = np.arange(200) % 2
    >>> samples = 4 * np.eye(8)[labels] + np.random.default_rng(0).normal(size=(200, 8))
    >>> forecast = learn(samples, labels).forecast
    >>> forecast.samples, forecast.error < 0.02 < forecast.interval[1]
    (200, True)
    """

    confusion: Array
    capacity: float
    stakes: DecisionCosts
    instability: float = 0.0
    certainty = "estimate"
    _reported = ("error", "interval", "certainty", "capacity", "cost", "baseline", "samples")

    @property
    def samples(self) -> int:
        """The number of rows judged."""
        return round(float(self.confusion.sum()))

    @property
    def effective_rows(self) -> int:
        """The number of independent rows on which `interval` rests.

        It is Kish's number n, which is below `samples` if the priors are not the shares of the rows
        judged. An instability s lowers it to 1 / (1 / n + s² / (p (1 - p))), at an error of p.
        """
        inverse = float((np.square(self.stakes.priors) / self.confusion.sum(axis=0)).sum())
        variance = max(self.error * (1 - self.error), inverse)
        return max(1, round(1 / (inverse + self.instability**2 / variance)))

    @property
    def joint(self) -> Floats:
        """The probability of each `[guess, truth]`."""
        joint: Floats = self.confusion * (self.stakes.priors / self.confusion.sum(axis=0))
        return joint

    @property
    def error(self) -> float:
        """The probability of a wrong guess."""
        return float(self.joint[~np.eye(len(self.confusion), dtype=bool)].sum())

    @property
    def cost(self) -> float:
        """The expected cost of a guess."""
        return float((self.joint * self.stakes.costs).sum())

    @property
    def baseline(self) -> float:
        """The error of always guessing the commonest class."""
        return 1 - float(self.stakes.priors.max())

    @property
    def recall(self) -> Floats:
        """For each class, the probability that one of its rows is guessed right."""
        shares: Floats = self.confusion.diagonal() / self.confusion.sum(axis=0)
        return shares

    @property
    def interval(self) -> tuple[float, float]:
        """A 99% confidence interval on `error`, as for `effective_rows` independent rows."""
        return row_interval(self.error, self.effective_rows)

    def error_on(self, code: int) -> float:
        """Return the probability of a wrong answer to "is it the class at this position?".

        Parameters
        ----------
        code
            The position of a class among the sorted labels.

        Returns
        -------
        float
            The probability that the class is either missed or wrongly guessed.
        """
        joint = self.joint
        return float(np.delete(joint[code] + joint[:, code], code).sum())

    def _lines(self) -> list[str]:
        low, high = self.interval
        return [f"{self.error:.2%} (99% interval {low:.2%} to {high:.2%}, {self.samples:,} rows)"]

    def _headline(self) -> str:
        return f"error {self}, capacity {self.capacity:.3f} bit"


def prior_shift(codes: Indices, stakes: DecisionCosts) -> Floats:
    """Return what to add to a vote's biases to go from the shares of `codes` to the priors."""
    return np.log(stakes.priors * len(codes) / np.bincount(codes))


def forecast_of(
    log_probabilities: Floats, codes: Indices, weights: Floats, stakes: DecisionCosts
) -> Forecast:
    """Return the forecast that these out-of-sample probabilities give."""
    size = len(stakes.priors)
    logs = log_normalised(log_probabilities + prior_shift(codes, stakes)[:, None])
    counts = np.bincount(codes)
    weights = weights * (counts / np.bincount(codes, weights))[codes]
    cells = stakes.decide(logs) * size + codes
    confusion = np.bincount(cells, None if (weights == 1).all() else weights, size**2)
    surprises = np.bincount(codes, weights * logs[codes, np.arange(len(codes))]) / counts
    nats = stakes.priors @ (surprises - np.log(stakes.priors))
    return Forecast(confusion.reshape(size, size), max(0.0, float(nats) / math.log(2)), stakes)
