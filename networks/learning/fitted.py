"""What the learners return."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from channels.numerics.checks import Array, Floats
from networks.learning.encoding import Encoder
from networks.learning.forecast import Forecast
from networks.learning.graphs import class_graph
from networks.learning.inputs import InputTransform
from networks.learning.neurons import Neurons
from networks.learning.samples import as_table, blocks, listed, positions
from networks.learning.vote import FinalVote, tempered
from networks.learning.winners import Winners
from networks.model.building import Graph
from networks.results import Result, delegated


class Trial(NamedTuple):
    """One width that was tried for a layer, and the network's out-of-sample figures with it."""

    layer: str
    width: int
    capacity: float
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class LearnedNetwork(Result):
    """A network grown from labelled data.

    `learn`, `learn_thesis` and `load_model` make it. Its `crossover` (the probability of a wrong
    label), `interval`, `capacity` and `certainty` are those of its `forecast`.

    Parameters
    ----------
    classes
        The labels, sorted.
    columns
        The names of the columns, if the samples had any.
    encoder
        How text, gaps and ids are read, or None for a model of format version 1.
    inputs
        The scaling and rotation of the columns, or None if the neurons read them as they come.
    neurons, winners, vote
        The Gaussian layer, the k-winners layer or None, and the vote that joins their scores.
    forecast
        The error, its interval and the capacity, out of sample.
    steps
        Every width tried.
    stopped
        Why each layer stopped growing.
    copies
        The number of rows that were left out as exact or near copies of others.

    Examples
    --------
    >>> from networks.learning import learn
    >>> labels = np.arange(200) % 2
    >>> samples = 4 * np.eye(8)[labels] + np.random.default_rng(0).normal(size=(200, 8))
    >>> network = learn(samples, labels)
    >>> network.predict(4 * np.eye(8)[:2]).tolist(), network.certainty
    ([0, 1], 'estimate')
    """

    classes: Array
    columns: tuple[str, ...] | None
    encoder: Encoder | None
    inputs: InputTransform | None
    neurons: Neurons
    winners: Winners | None
    vote: FinalVote
    forecast: Forecast
    steps: tuple[Trial, ...]
    stopped: str
    copies: int

    crossover = delegated("forecast.error")
    capacity = delegated("forecast.capacity")
    certainty = delegated("forecast.certainty")
    interval = delegated("forecast.interval")
    _reported = ("depth", "crossover", "capacity", "certainty", "stopped", "copies")

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of Gaussian neurons and, if there is such a layer, of k-winners neurons."""
        gaussian = self.neurons.moments[0].size
        return (gaussian, len(self.winners.prototypes)) if self.winners else (gaussian,)

    @property
    def depth(self) -> int:
        """1 for Gaussian neurons alone; 2 with k-winners, which have a vote of their own."""
        return len(self.widths)

    @property
    def ignored(self) -> dict[str | int, str]:
        """The columns that were left out, such as ids, each with the reason."""
        left_out = self.encoder.left_out if self.encoder else {}
        return {self.columns[j] if self.columns else j: why for j, why in left_out.items()}

    @property
    def graph(self) -> Graph:
        """The network as channels. Of many classes, it shows the one with the most errors."""
        worst = max(reversed(range(len(self.classes))), key=self.forecast.error_on)
        return self.graph_of(self.classes[worst])

    def graph_of(self, label: object) -> Graph:
        """Return the part of the network that tells the class `label` from the rest.

        Parameters
        ----------
        label
            One of the `classes`.

        Returns
        -------
        networkx.DiGraph
            A measured network for `reduce` and `draw`, which holds no training row.
        """
        code = int(positions([label], 1, self.classes)[0])
        return class_graph(self.classes[code], code, self._layers, self.forecast)

    @property
    def _layers(self) -> str:
        names = ("Gaussian", "k-winners")
        return ", ".join(f"{w:,} {name}" for w, name in zip(self.widths, names, strict=False))

    def predict(self, samples: Any) -> Array:
        """Return the label of least expected cost for each row: by default, the likeliest.

        Parameters
        ----------
        samples
            Rows with the columns that were learned from. A data frame's are taken by name.

        Returns
        -------
        numpy.ndarray
            One of the `classes` for each row.
        """
        return self.classes[self.forecast.stakes.decide(self._log_probabilities(samples))]

    def probabilities(self, samples: Any) -> Floats:
        """Return each class's calibrated probability, rows × classes.

        Parameters
        ----------
        samples
            Rows with the columns that were learned from. A data frame's are taken by name.

        Returns
        -------
        numpy.ndarray
            Rows that sum to 1, with a column for each of the `classes`.
        """
        return np.exp(self._log_probabilities(samples).T)

    def error(self, samples: Any, labels: Any) -> float:
        """Return the share of these rows that are guessed wrong.

        Parameters
        ----------
        samples
            Rows with the columns that were learned from. A data frame's are taken by name.
        labels
            Each row's true class.

        Returns
        -------
        float
            The number of wrong guesses over the number of rows.
        """
        guesses = self.predict(samples)
        truth = self.classes[positions(labels, len(guesses), self.classes)]
        return float(np.mean(guesses != truth))

    def coordinates(self, samples: Any) -> Floats:
        """Return the rows as the neurons read them: scaled and rotated, or else as they came.

        Parameters
        ----------
        samples
            Rows with the columns that were learned from. A data frame's are taken by name.

        Returns
        -------
        numpy.ndarray
            The coordinates, as rows × inputs.
        """
        return self._read(self._checked(samples))

    def _details(self) -> dict[str, Any]:
        return {
            "classes": self.classes.tolist(),
            "widths": list(self.widths),
            "predicted_error": self.crossover,
            "interval": list(self.interval),
            "cost": self.forecast.cost,
            "baseline": self.forecast.baseline,
            "recall": self.forecast.recall.tolist(),
            "ignored": list(self.ignored),
            "steps": [step._asdict() for step in self.steps],
        }

    def _checked(self, samples: Any) -> Array:
        if self.encoder:
            return self.encoder(samples, self.columns)
        width = len(self.inputs.centre if self.inputs else self.neurons.weights[0])
        return as_table(samples, self.columns, width)

    def _read(self, table: Array) -> Floats:
        return self.inputs(table) if self.inputs else table.astype(float)

    def _log_probabilities(self, samples: Any) -> Floats:
        table = self._checked(samples)
        logs = np.empty((len(self.classes), len(table)))
        for block in blocks(len(table), max(table.shape[1], *self.widths)):
            inputs = self._read(table[block])
            scores = [tempered(self.neurons.scores(inputs))]
            scores += [self.winners.scores(inputs)] if self.winners else []
            logs[:, block] = self.vote.log_probabilities(np.array(scores))
        return logs

    def _lines(self) -> list[str]:
        forecast, names = self.forecast, [f"{name!r:.40}" for name in self.classes.tolist()]
        priors, recall = forecast.stakes.priors, forecast.recall
        found = [f"{names[k]} {recall[k]:.1%}" for k in np.argsort(recall, kind="stable")]
        blind = (forecast.stakes.costs @ priors).min()
        notes = self.encoder.notes(self.columns) if self.encoder else {}
        return [
            *(f"{title:<10}{columns}" for title, columns in notes.items()),
            f"widths    {self._layers}",
            f"depth     {self.depth}",
            f"forecast  error {self.forecast}",
            f"baseline  error {forecast.baseline:.2%}, by always guessing {names[priors.argmax()]}",
            f"recall    {listed(found)}",
            f"cost      {forecast.cost:.3g} a row, against {blind:.3g} for the best fixed guess",
            f"capacity  {self.capacity:.3f} bit",
            f"stopped   {self.stopped}",
        ] + [f"left out  {self.copies:,} of the rows, as copies of others"] * (self.copies > 0)

    def _headline(self) -> str:
        return f"widths {self.widths}, forecast error {self.crossover:.2%}"
