"""A Gaussian layer kept as moments, so that it can learn from a stream and follow a drift."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats, probabilities, whole
from networks.learning.moments import Moments, measure
from networks.learning.neurons import Neurons, uncorrelated_neurons
from networks.learning.samples import Codes, Table, as_table, blocks, require_classes

UPDATES = 20  # In the course of one memory's worth of rows.


@dataclass(frozen=True, eq=False, repr=False)
class StreamClassifier:
    """Uncorrelated Gaussian neurons at full width, from moments alone.

    No rows are kept, so nothing is cross-fitted and there is no forecast. Units do not matter.

    Parameters
    ----------
    moments
        From `accumulate` or `Moments.of`. The classes' shares are the priors.
    blend
        The share of the pooled covariance in each class's own: 1 gives flat boundaries. By default
        it falls from 1 to 0 as the rows grow in number.

    Examples
    --------
    >>> model = StreamClassifier(Moments.of([[-1.1], [-0.9], [0.9], [1.1]], list("aabb")))
    >>> drift = np.tile([-1.0, 1.0], 500) + np.linspace(0, 5, 1000)
    >>> followed = model.adapted(drift[:, None], memory=40)
    >>> model.predict([[4], [6]]).tolist(), followed.predict([[4], [6]]).tolist()
    (['b', 'b'], ['a', 'b'])
    """

    moments: Moments
    blend: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.moments, Moments):
            raise TypeError(f"moments must come from accumulate, got {self.moments!r:.80}")
        require_classes(self.moments.classes)
        if self.blend is not None:
            probabilities(self.blend, "blend")

    def predict(self, samples: Any) -> NDArray[Any]:
        """Return the likeliest label for each row."""
        return self.moments.classes[self._decide(self._checked(samples))]

    def adapted(self, samples: Any, *, memory: int = 1000) -> "StreamClassifier":
        """Return the classifier after learning from unlabelled rows, in order (thesis Sec. 20.7).

        Its own decisions serve as labels, and all but about `memory` rows fade. It follows a drift
        that is small over that many rows, beside the gap between the classes. The priors stay as
        they were, and a class fades only as its own rows arrive, so a pause does not erase it.
        """
        table, memory = self._checked(samples), int(whole(memory, "memory", low=UPDATES))
        shares = self.moments.counts / self.moments.counts.sum()
        model, step = self, memory // UPDATES
        for start in range(0, len(table), step):
            rows, past = table[start : start + step], model.moments
            new = replace(measure(rows, model._decide(rows), past.classes), columns=past.columns)
            total = min(memory, past.counts.sum() + len(rows))
            merged = past.weighted(min(1, total / past.counts.sum())) + new
            model = replace(self, moments=merged.weighted(total * shares / merged.counts))
        return model

    @cached_property
    def _layer(self) -> tuple[Floats, Floats, Neurons]:
        """The columns' centres and scales, and neurons that read the columns so standardised."""
        moments = self.moments
        (classes, columns), rows = moments.means.shape, moments.counts.sum()
        centre = moments.means[0]
        offsets = moments.means - centre
        variances = moments.pooled.diagonal() + 1e-6 * np.square(offsets).max(axis=0)
        scales = 1 / np.sqrt(np.where(variances > 0, variances, np.inf))
        scatters = moments.scatters * scales[:, None] * scales
        scaled = replace(moments, means=offsets * scales, scatters=scatters)
        blend = 1 / (1 + rows / (4 * classes * columns)) if self.blend is None else self.blend
        return centre, scales, uncorrelated_neurons(scaled, 1e-9 + columns / rows, [blend])[0]

    def _checked(self, samples: Any) -> Table:
        return as_table(samples, self.moments.columns, self.moments.means.shape[1])

    def _decide(self, table: Table) -> Codes:
        centre, scales, neurons = self._layer
        biases = np.log(self.moments.counts)[:, None]
        parts = ((table[b] - centre) * scales for b in blocks(len(table), self.moments.means.size))
        return np.concatenate([(neurons.scores(part) + biases).argmax(axis=0) for part in parts])

    def __repr__(self) -> str:
        return f"<StreamClassifier from {self.moments!r}>"
