"""The k-winners layer (thesis Sec. 20.1): prototypes that inhibit each other, and their vote."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from channels.numerics.checks import Array, Floats
from networks.learning.folds import Folds
from networks.learning.neurons import by_class
from networks.learning.privacy import secret_generator
from networks.learning.samples import blocks

PENALTIES = np.logspace(-4, 1.5, 12)  # In units of the outputs' mean eigenvalue.
NEIGHBOURS = 6
BLUR = 1.5  # With less, rounding a prototype restores a row of sparse bits.


@dataclass(frozen=True, eq=False, repr=False)
class Winners:
    """Neurons that fire when their prototype is nearer than the average one, and a linear vote.

    Attributes
    ----------
    prototypes
        Neurons × the leading inputs. They lie among the training rows, and on none.
    weights, offsets
        The vote on each group: neurons × groups, and one for each group.
    moments
        The out-of-sample `mean0`, `mean1`, `var0` and `var1` of each group's vote.
    """

    prototypes: Floats
    weights: Floats
    offsets: Floats
    moments: Floats

    def scores(self, inputs: Floats) -> Floats:
        """Return the vote for each class, classes × rows."""
        fired = _fire(inputs[:, : self.prototypes.shape[1]], self.prototypes)
        return by_class((fired @ self.weights + self.offsets).T)


def _squared_distances(inputs: Array, prototypes: Array) -> Floats:
    squares: Floats = inputs @ (-2 * prototypes.T)
    squares += np.square(prototypes).sum(axis=1)
    squares += np.square(inputs).sum(axis=1, keepdims=True)
    return squares


def _fire(inputs: Array, prototypes: Array) -> Floats:
    """Return max(0, 1 - own distance / mean distance)², as rows × neurons."""
    values = _squared_distances(inputs, prototypes)
    np.sqrt(np.maximum(values, 1e-12, out=values), out=values)
    values *= -1 / values.mean(axis=1, keepdims=True)
    values += 1
    return np.square(np.maximum(values, 0, out=values), out=values)


def _prototypes(inputs: Floats, width: int, rng: np.random.Generator) -> Floats:
    """Return prototypes from two rounds of k-means, blurred so that none lies on a row.

    The means start at the first distinct rows, which are in random order.

    Most means are of a row or two. So each moves halfway to the mean of its neighbours, and gets
    noise of their spread, both along their own directions and along every axis. That leaves it
    about as far from any row as the rows are from each other. The first prototype is the mean
    of all rows, since no blurred one tells how far out a row lies.
    """
    inputs = inputs[: max(2048, 8 * width)]
    inputs = inputs[np.sort(np.unique(inputs.sum(axis=1).round(10), return_index=True)[1])]
    means = inputs[:width]
    for _ in range(2 if width < len(inputs) else 0):
        nearest = _squared_distances(inputs, means).argmin(axis=1)
        sizes = np.bincount(nearest)
        sums = np.column_stack([np.bincount(nearest, column) for column in inputs.T])
        means = sums[sizes > 0] / sizes[sizes > 0, None]
    count = min(NEIGHBOURS, len(inputs) - 1)
    near = inputs[np.argpartition(_squared_distances(means, inputs), [0, count])[:, 1 : count + 1]]
    middles = near.mean(axis=1)
    offsets = (near - middles[:, None]) / np.sqrt(count)
    along = np.einsum("ij,ijk->ik", rng.normal(size=offsets.shape[:2]), offsets)
    spreads = np.sqrt(np.square(offsets).sum(axis=1).mean(axis=1, keepdims=True))
    blurred: Floats = (means + middles) / 2 + along + BLUR * spreads * rng.normal(size=means.shape)
    blurred[0] = inputs.mean(axis=0)
    return blurred


def fit_winners(
    folds: Folds, judged: Floats, transform: Callable[[Array], Floats], width: int
) -> tuple[Winners, Floats]:
    """Return a layer of at most `width` neurons, and its leave-one-out scores of the judged rows.

    The vote is a ridge regression on the classes, for which leaving a row out has a closed form.
    That also picks the penalty.
    """
    prototypes = _prototypes(judged[folds.sources], width, secret_generator(folds.judged))
    rows, classes = folds.counts.sum(), len(folds.counts)
    indicators = np.eye(classes)[:, 1:] if classes == 2 else np.eye(classes)
    targets = indicators - folds.counts @ indicators / rows
    targets *= ~folds.scarce @ indicators  # The vote for a scarce class would peak at its rows.
    targets *= (~folds.scarce).sum() > 1
    width = len(prototypes)
    gram, mean = np.zeros((width, width)), np.zeros(width)
    cross = np.zeros((width, targets.shape[1]))
    for inputs, codes, _, counted in folds.batches(judged, transform):
        # Rows that are never left out can be summed in single precision, at twice the speed.
        kind = np.float64 if inputs is judged else np.float32
        for block in blocks(len(inputs), width):
            fired = _fire(inputs[block].astype(kind), prototypes.astype(kind))
            roots: Array = np.sqrt(counted[block]).astype(kind)
            fired *= roots[:, None]
            gram += fired.T @ fired
            cross += fired.T @ (roots[:, None] * targets[codes[block]]).astype(kind)
            mean += np.einsum("i,ij->j", roots, fired, dtype=float) / rows
    power, vectors = np.linalg.eigh(gram - rows * np.outer(mean, mean))
    inverses = 1 / (np.abs(power)[:, None] + (power.mean() + 1e-6) * PENALTIES)
    solutions = inverses[:, :, None] * (vectors.T @ cross)[:, None]

    wanted = targets[folds.codes]
    misses = np.empty((len(judged), *solutions.shape[1:]), np.float32)
    for block in blocks(len(judged), width):
        rotated = (_fire(judged[block], prototypes) - mean) @ vectors
        fitted = np.tensordot(rotated, solutions, 1)
        leverages = np.square(rotated, out=rotated) @ inverses + 1 / rows
        leverages *= folds.weights[block, None]
        misses[block] = (wanted[block, None] - fitted) / (1 - leverages[..., None])
    best = (folds.weights @ np.einsum("ijk,ijk->ij", misses, misses)).argmin()
    weights, votes = vectors @ solutions[:, best], wanted - misses[:, best]

    sides = [indicators[folds.codes] == bit for bit in (0, 1)]
    moments = [votes.mean(axis=0, where=side) for side in sides]
    moments += [votes.var(axis=0, where=side) + 1e-9 for side in sides]
    return Winners(prototypes, weights, -mean @ weights, np.array(moments)), by_class(votes.T)
