"""Learning from a stream of rows, none of which is kept.

`StreamClassifier` holds a Gaussian layer as moments, so that it can follow a drift. `learn_oja`
finds eigenvectors with no matrix at all, by Oja's rules (thesis Eq. 60 and 61, corrected).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from typing import Any

import numpy as np

from channels.numerics.checks import Array, Floats, Indices, probabilities, whole
from networks.learning.moments import Moments, measure
from networks.learning.neurons import Neurons, uncorrelated_neurons
from networks.learning.samples import as_table, blocks, has_no_rows, require_classes
from networks.results import Result

UPDATES = 20  # In the course of one memory's worth of rows.
BATCH = 16  # Rows whose updates are averaged.
WINDOW = 256  # Batches over which a neuron's power is measured.
RATE = 0.3  # Times the reciprocal of the largest eigenvalue, which bounds a stable step.


@dataclass(frozen=True, eq=False, repr=False)
class StreamClassifier:
    """Uncorrelated Gaussian neurons at full width, from moments alone.

    No rows are kept, so nothing is cross-fitted and there is no forecast. Units do not matter.

    Each class is taken as normal, and a row gets the class with the greatest prior × density.

    Parameters
    ----------
    moments
        From `accumulate` or `Moments.of`. The classes' shares are the priors.
    blend
        The share of the pooled covariance in each class's own: 1 gives flat boundaries. By default
        it falls from 1 to 0 as the rows grow in number.

    Raises
    ------
    TypeError
        If `moments` is not a `Moments`.
    ValueError
        If there is only one class, or `blend` is not between 0 and 1.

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

    def predict(self, samples: Any) -> Array:
        """Return the likeliest label for each row.

        Parameters
        ----------
        samples
            Rows with the columns that were learned from. A data frame's are taken by name.

        Returns
        -------
        numpy.ndarray
            A label for each row.
        """
        return self.moments.classes[self._decide(self._checked(samples))]

    def adapted(self, samples: Any, *, memory: int = 1000) -> "StreamClassifier":
        """Return the classifier after learning from unlabelled rows, in order (thesis Sec. 20.7).

        Its own decisions serve as labels, and all but about `memory` rows fade. It follows a drift
        that is small over that many rows, beside the gap between the classes. The priors stay as
        they were, and a class fades only as its own rows arrive, so a pause does not erase it.

        Parameters
        ----------
        samples
            Rows with the columns that were learned from. A data frame's are taken by name.
        memory
            Roughly how many of the latest rows count. It must be at least 20.

        Returns
        -------
        StreamClassifier
            A new classifier. This one is unchanged.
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

    def _checked(self, samples: Any) -> Array:
        return as_table(samples, self.moments.columns, self.moments.means.shape[1])

    def _decide(self, table: Array) -> Indices:
        centre, scales, neurons = self._layer
        biases = np.log(self.moments.counts)[:, None]
        parts = ((table[b] - centre) * scales for b in blocks(len(table), self.moments.means.size))
        return np.concatenate([(neurons.scores(part) + biases).argmax(axis=0) for part in parts])

    def __repr__(self) -> str:
        return f"<StreamClassifier from {self.moments!r}>"


@dataclass(frozen=True, eq=False, repr=False)
class OjaLayer(Result):
    """The neurons that survived `learn_oja`, strongest first.

    Parameters
    ----------
    weights
        Columns × neurons: orthonormal estimates of the eigenvectors of E[x xᵀ].
    eigenvalues
        Each neuron's mean squared output.
    deaths
        For each neuron that died, how many rows had been seen.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(4000, 2)) * [3, 1]
    >>> np.abs(learn_oja(rows, width=1).weights).round().tolist()
    [[1.0], [0.0]]
    """

    weights: Floats
    eigenvalues: Floats
    deaths: tuple[int, ...]

    def _details(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def _headline(self) -> str:
        return f"{len(self.eigenvalues)} alive, {len(self.deaths)} died"


def learn_oja(
    chunks: Iterable[Any],
    width: int,
    *,
    death: float = 1e-3,
    rng: int | np.random.Generator | None = 0,
) -> OjaLayer:
    """Train competing neurons on a stream, and let the surplus ones die (thesis Sec. 20).

    Each follows wₘ += α yₘ (x - φₘ Σᵢ yᵢ wᵢ), where the sum includes m. One neuron has φ = 1, which
    is Oja's single rule. Weak eigenvectors need the most rows: repeat the chunks for more epochs.

    Parameters
    ----------
    chunks
        Tables of rows from one class, in no systematic order. One table will do.
    width
        The number of neurons at the start.
    death
        A neuron dies once its power has settled below this share of the strongest one's.
    rng
        Seeds the first weights.

    Returns
    -------
    OjaLayer
        The surviving neurons' weights and eigenvalues, and when each of the others died.

    Raises
    ------
    ValueError
        If there are no rows, or `width` exceeds the number of columns.

    References
    ----------
    Oja, "A simplified neuron model as a principal component analyzer", *Journal of Mathematical
    Biology* 15 (1982).

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(2000, 5)) * [3, 2, 0.01, 0.01, 0.01]
    >>> layer = learn_oja([rows] * 10, width=4)
    >>> layer, np.sqrt(layer.eigenvalues).round().tolist()
    (<OjaLayer: 2 alive, 2 died>, [3.0, 2.0])
    """
    death, width = float(probabilities(death, "death")), int(whole(width, "width"))
    weights, rows, scale = np.empty((0, 0)), 0, 0.0
    deaths: list[int] = []
    for step, batch in enumerate(_batches(chunks)):
        if step == 0:
            columns = batch.shape[1]
            whole(width, "width", high=columns)
            weights = np.linalg.qr(np.random.default_rng(rng).normal(size=(columns, width)))[0]
            phi = 0.5 + (np.arange(width) + 0.5) / width
            energy, earlier, counted, before = np.zeros(width), np.zeros(width), 0, 0
        strongest = np.linalg.eigvalsh(batch @ batch.T)[-1] / BATCH
        scale = max(strongest, 0.99 * scale)
        outputs = batch @ weights
        change = batch.T @ outputs - weights @ (outputs.T @ outputs) * phi
        # A neuron is credited only with what the stronger ones do not already carry.
        energy += np.square(batch @ np.linalg.qr(weights)[0]).sum(axis=0)
        weights += RATE / (1 + step / 500) ** 0.6 * change / (BATCH * scale or 1)
        rows, counted = rows + len(batch), counted + len(batch)
        if (step + 1) % WINDOW == 0:
            growing = energy * before >= 1.2 * earlier * counted
            alive = growing | (energy >= death * energy.max())
            deaths += [rows] * int((~alive).sum())
            weights, phi, earlier = weights[:, alive], phi[alive], energy[alive]
            energy, counted, before = np.zeros_like(earlier), 0, counted
    if not rows:
        raise ValueError("chunks must hold some rows, got none")
    powers = (energy + earlier) / (counted + before)
    order = np.argsort(-powers)[: (powers >= death * powers.max()).sum()]
    deaths += [rows] * (len(powers) - len(order))
    units = np.linalg.qr(weights)[0]
    return OjaLayer(units[:, order], powers[order], tuple(deaths))


def _batches(chunks: Iterable[Any]) -> Iterator[Floats]:
    """Return the rows in batches of one size (but for the last), whatever the chunks' sizes."""
    spare = None
    for chunk in filterfalse(has_no_rows, [chunks] if getattr(chunks, "ndim", 0) == 2 else chunks):
        table = as_table(chunk, width=None if spare is None else spare.shape[1])
        spare = table.astype(float) if spare is None else np.concatenate([spare, table])
        while len(spare) >= BATCH:
            yield spare[:BATCH]
            spare = spare[BATCH:]
    if spare is not None and len(spare):
        yield spare
