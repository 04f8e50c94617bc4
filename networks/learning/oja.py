"""Oja's rules (thesis Eq. 60 and 61, corrected): eigenvectors from a stream, with no matrix."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

import numpy as np

from channels.numerics.checks import Floats, probabilities, whole
from networks.learning.samples import as_table, has_no_rows

BATCH = 16  # Rows whose updates are averaged.
WINDOW = 256  # Batches over which a neuron's power is measured.
RATE = 0.3  # Times the reciprocal of the largest eigenvalue, which bounds a stable step.


@dataclass(frozen=True, eq=False, repr=False)
class OjaLayer:
    """The neurons that survived, strongest first.

    Attributes
    ----------
    weights
        Columns × neurons: orthonormal estimates of the eigenvectors of E[x xᵀ].
    eigenvalues
        Each neuron's mean squared output.
    deaths
        For each neuron that died, how many rows had been seen.
    """

    weights: Floats
    eigenvalues: Floats
    deaths: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<OjaLayer: {len(self.eigenvalues)} alive, {len(self.deaths)} died>"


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
    """The rows in batches of one size, but for the last, however they were cut into chunks."""
    spare = None
    for chunk in filterfalse(has_no_rows, [chunks] if getattr(chunks, "ndim", 0) == 2 else chunks):
        table = as_table(chunk, width=None if spare is None else spare.shape[1])
        spare = table.astype(float) if spare is None else np.concatenate([spare, table])
        while len(spare) >= BATCH:
            yield spare[:BATCH]
            spare = spare[BATCH:]
    if spare is not None and len(spare):
        yield spare
