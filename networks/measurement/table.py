"""The rows behind a network's measured nodes."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats, Indices, Mask
from networks.measurement.eigenvectors import EigenNeurons, fit_eigen_neurons, matched, power_sums
from networks.measurement.scales import Scaling, sample_scale, score_scale

FOLDS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """What some deciders said about real cases, with a row for each case.

    Attributes
    ----------
    columns
        The deciders' names.
    values
        The cells, as rows × columns. A label is -1 or +1, a score is any number, and a gap is NaN.
        If there are `features`, these are the samples from which the neurons are fitted.
    scored, costs
        Whether each decider gives scores, and its price.
    truth
        Each row's true bit, which stands for one of `labels`. A table of inputs has none.
    weights
        How many independent cases each row counts for. Near copies share one case between them.
    folds
        The part of the rows, from 0 to 4, that each row is held out with.
    features
        The names of the samples' columns, if the deciders are eigenvector neurons.
    holds_rows
        False for a mere tally of right and wrong answers.
    """

    columns: tuple[Hashable, ...]
    values: Floats
    scored: Mask
    costs: Floats
    truth: NDArray[np.uint8]
    labels: tuple[Hashable, ...]
    weights: Floats
    folds: NDArray[np.uint8]
    features: tuple[Hashable, ...] = ()
    holds_rows: bool = True

    def __post_init__(self) -> None:
        rows, width = (len(self.weights),), (len(self.columns),)
        shapes = {"values": (*rows, len(self.features or self.columns)), "weights": rows}
        shapes |= {"scored": width, "costs": width, "folds": rows}
        for name, shape in (shapes | {"truth": rows if self.labels else (0,)}).items():
            array = getattr(self, name)
            if not isinstance(array, np.ndarray) or array.shape != shape:
                raise ValueError(f"the table's {name} must be an array of shape {shape}")
            array.flags.writeable = False

    @classmethod
    def of_bits(
        cls,
        columns: tuple[Hashable, ...],
        values: Floats,
        weights: Floats,
        truth: NDArray[np.uint8] | None = None,
        labels: tuple[Hashable, ...] = (0, 1),
        holds_rows: bool = True,
    ) -> "Table":
        """Return a table of labels alone, whose rows join the folds in turn."""
        if truth is None:
            truth, labels = np.zeros(0, np.uint8), ()
        scored, costs = np.zeros(len(columns), np.bool_), np.ones(len(columns))
        folds = (np.arange(len(values)) % FOLDS).astype(np.uint8)
        return cls(columns, values, scored, costs, truth, labels, weights, folds, (), holds_rows)

    @classmethod
    def of_tally(cls, column: Hashable, counts: Floats, labels: tuple[Hashable, ...]) -> "Table":
        """Return a table of one decider and no real row, from `counts[guess, truth]`."""
        guesses, truth = np.repeat(np.indices((2, 2)).reshape(2, -1), FOLDS, axis=1)
        cells, weights = 2.0 * guesses[:, None] - 1, counts[guesses, truth] / FOLDS
        return cls.of_bits((column,), cells, weights, truth.astype(np.uint8), labels, False)

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        """The position of each column."""
        return {name: position for position, name in enumerate(self.columns)}

    @cached_property
    def sizes(self) -> Floats:
        """The number of independent cases in each class."""
        return np.bincount(self.truth, self.weights, 2).astype(np.float64)

    @property
    def share_of_ones(self) -> float:
        """The share of those cases whose truth is 1."""
        return float(self.sizes[1] / self.sizes.sum())

    def probabilities(self, prior: float) -> Floats:
        """Return the probability of each row, when the truth is 1 with probability `prior`."""
        if not self.labels:
            return self.weights / float(self.weights.sum())
        shares: Floats = np.array([1 - prior, prior]) / self.sizes
        return self.weights * shares[self.truth]

    def signals(self, fold: int | None = None) -> Floats:
        """Return what a vote reads in every row, as it is known without the truth of `fold`.

        A label is ±1, a score is standardised, and a gap is 0. An eigenvector neuron's output in a
        row comes from a fit without that row's fold too, so that it is no better than in new rows.
        """
        if not self.features:
            return self._standardised
        if fold not in self._outputs:
            left_out = frozenset() if fold is None else frozenset({fold})
            outputs = self._outputs[fold] = self._neurons(left_out).outputs(self._standardised)
            for own in set(range(FOLDS)) - left_out:
                rows = self.folds == own
                unseen = self._neurons(left_out | {own}).outputs(self._standardised[rows])
                outputs[rows] = matched(unseen, outputs[rows])
        return self._outputs[fold]

    def signals_of(self, values: Floats) -> Floats:
        """Return what a vote reads in new rows, which are laid out like `values`."""
        signals = self._standardise(values)
        return self._neurons(frozenset()).outputs(signals) if self.features else signals

    @cached_property
    def _standardised(self) -> Floats:
        return self._standardise(self.values)

    def _standardise(self, values: Floats) -> Floats:
        signals = np.array(values, np.float64, order="F")
        for column, scale in self._scales.items():
            signals[:, column] = scale(signals[:, column])
        signals[np.isnan(signals)] = 0
        return signals

    @cached_property
    def _scales(self) -> dict[int, Scaling]:
        fit = sample_scale if self.features else score_scale
        columns = range(len(self.features)) if self.features else np.flatnonzero(self.scored)
        return {int(column): fit(self.values[:, column]) for column in columns}

    def _neurons(self, left_out: frozenset[int]) -> EigenNeurons:
        if left_out not in self._fits:
            sums = np.delete(self._power_sums, list(left_out), axis=0).sum(axis=0)
            self._fits[left_out] = fit_eigen_neurons(sums, len(self.columns))
        return self._fits[left_out]

    @cached_property
    def _power_sums(self) -> Floats:
        folds = (self.folds == fold for fold in range(FOLDS))
        return np.array(
            [power_sums(self._standardised[f], self.truth[f], self.weights[f]) for f in folds]
        )

    @cached_property
    def _fits(self) -> dict[frozenset[int], EigenNeurons]:
        return {}

    @cached_property
    def _outputs(self) -> dict[int | None, Floats]:
        return {}

    def parts(self) -> list[object]:
        """Return the arguments that would make this table again."""
        return [getattr(self, field.name) for field in fields(self)]

    def __eq__(self, other: object) -> bool:
        if self is other or not isinstance(other, Table):
            return self is other
        return all(
            np.array_equal(a, np.asarray(b), equal_nan=True)
            if isinstance(a, np.ndarray)
            else a == b
            for a, b in zip(self.parts(), other.parts(), strict=True)
        )

    def __hash__(self) -> int:
        return hash(self.values.shape)

    def __repr__(self) -> str:
        return f"<Table: {self.weights.sum():,.0f} rows, {len(self.columns):,} columns>"


class MeasuredColumn(NamedTuple):
    """The column whose cells a measured node repeats.

    A column that was chosen on the rows looks better there than it is. So each fold is judged with
    its stand-in: the column that the other folds chose, or -1 for silence if they chose none.
    """

    table: Table
    position: int
    stand_ins: tuple[int, ...] = ()

    def without(self, fold: int | None) -> int:
        """Return the position of the column that is used when `fold` is held out."""
        return self.stand_ins[fold] if self.stand_ins and fold is not None else self.position


def stratified_folds(truth: NDArray[np.uint8], groups: Indices) -> NDArray[np.uint8]:
    """Deal the groups of rows into the folds at random, with each class spread evenly."""
    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(first))
    folds = np.empty(len(first), np.uint8)
    folds[order[np.argsort(truth[first][order], kind="stable")]] = np.arange(len(first)) % FOLDS
    return folds[members]
