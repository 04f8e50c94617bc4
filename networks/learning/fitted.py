"""What the learners return."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from networks.learning.forecast import Forecast
from networks.learning.inputs import Inputs
from networks.learning.neurons import Neurons
from networks.learning.samples import Table, as_table, blocks, positions
from networks.learning.vote import Vote, tempered
from networks.learning.winners import Winners

if TYPE_CHECKING:
    import networkx as nx


class Trial(NamedTuple):
    """One width that was tried for a layer, and the network's out-of-sample figures with it."""

    layer: str
    width: int
    capacity: float
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class LearnedNetwork:
    """A network grown from labelled data.

    Attributes
    ----------
    classes
        The labels, sorted.
    columns
        The names of the columns, if the samples had any.
    forecast
        The error, its interval and the capacity, out of sample.
    steps
        Every width tried.
    stopped
        Why each layer stopped growing.
    copies
        The number of rows that were left out as exact or near copies of others.
    """

    classes: NDArray[Any]
    columns: tuple[str, ...] | None
    inputs: Inputs | None
    neurons: Neurons
    winners: Winners | None
    vote: Vote
    forecast: Forecast
    steps: tuple[Trial, ...]
    stopped: str
    copies: int

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of Gaussian neurons and, if there is such a layer, of k-winners neurons."""
        gaussian = len(self.neurons.weights) * self.neurons.width
        return (gaussian, len(self.winners.prototypes)) if self.winners else (gaussian,)

    @property
    def depth(self) -> int:
        """1 for Gaussian neurons alone; 2 with k-winners, which have a vote of their own."""
        return len(self.widths)

    @property
    def graph(self) -> "nx.DiGraph[str]":
        """The network as channels. Of many classes, it shows the one with the most errors."""
        worst = max(reversed(range(len(self.classes))), key=self.forecast.error_on)
        return self.graph_of(self.classes[worst])

    def graph_of(self, label: object) -> "nx.DiGraph[str]":
        """The part of the network that tells the class `label` from the rest, as channels."""
        from networks.learning.graphs import class_graph

        code = int(positions([label], 1, self.classes)[0])
        return class_graph(self.classes[code], code, self._layers, self.forecast)

    @property
    def _layers(self) -> str:
        names = ("Gaussian", "k-winners")
        return ", ".join(f"{w:,} {name}" for w, name in zip(self.widths, names, strict=False))

    def predict(self, samples: Any) -> NDArray[Any]:
        """Return the label of least expected cost for each row: by default, the likeliest."""
        return self.classes[self.forecast.stakes.decide(self._log_probabilities(samples))]

    def probabilities(self, samples: Any) -> Floats:
        """Return each class's calibrated probability, rows × classes."""
        return np.exp(self._log_probabilities(samples).T)

    def error(self, samples: Any, labels: Any) -> float:
        """Return the share of these rows that are guessed wrong."""
        guesses = self.predict(samples)
        return float(
            np.mean(guesses != self.classes[positions(labels, len(guesses), self.classes)])
        )

    def coordinates(self, samples: Any) -> Floats:
        """Return the rows as the neurons read them: scaled and rotated, or else as they came."""
        return self._read(self._checked(samples))

    def as_dict(self) -> dict[str, Any]:
        """Return the report as plain numbers, text and lists."""
        forecast = self.forecast
        return {
            "classes": self.classes.tolist(),
            "widths": list(self.widths),
            "depth": self.depth,
            "predicted_error": forecast.error,
            "certainty": forecast.certainty,
            "interval": list(forecast.interval),
            "capacity": forecast.capacity,
            "cost": forecast.cost,
            "stopped": self.stopped,
            "copies": self.copies,
            "steps": [step._asdict() for step in self.steps],
        }

    def _checked(self, samples: Any) -> Table:
        width = len(self.inputs.centre if self.inputs else self.neurons.weights[0])
        return as_table(samples, self.columns, width)

    def _read(self, table: Table) -> Floats:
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

    def __str__(self) -> str:
        return (
            f"widths    {self._layers}\n"
            f"depth     {self.depth}\n"
            f"forecast  error {self.forecast}\n"
            f"capacity  {self.forecast.capacity:.3f} bit\n"
            f"stopped   {self.stopped}"
        ) + (f"\nleft out  {self.copies:,} of the rows, as copies of others" if self.copies else "")

    def __repr__(self) -> str:
        return f"<LearnedNetwork: widths {self.widths}, forecast error {self.forecast.error:.2%}>"
