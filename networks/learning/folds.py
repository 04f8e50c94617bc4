"""The training rows, divided so that every layer can be judged on rows that it has not seen."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

import numpy as np

from channels.numerics.checks import Array, Floats, Indices
from networks.learning.encoding import Labelled
from networks.learning.moments import Moments, measure
from networks.learning.privacy import FEWEST, dominant_rows
from networks.learning.samples import blocks

FOLDS = 5
JUDGED_ROWS = 20_000
JUDGED_NUMBERS = 2**24


def originals(data: Labelled) -> Indices:
    """Return the positions of the rows that are not exact or near copies of an earlier one."""
    return np.unique(data.groups, return_index=True)[1]


def _within_classes(data: Labelled, used: Indices) -> Floats:
    """Return the rows' weights, with a mean of 1 in each class. The priors carry the rest."""
    if data.weights is None:
        return np.ones(len(data.codes))
    codes = data.codes[used]
    means = np.bincount(codes, data.weights[used]) / np.bincount(codes)
    weights: Floats = np.maximum(data.weights / means[data.codes], 1e-30)
    return weights


class Folds:
    """The division of the rows into folds, and the rows on which networks are evaluated.

    Layers learn from every row. They are evaluated on `judged`, which is in random order. That is
    every row of a small set, or a sample of a large one that keeps the small classes whole.

    `distinct` counts each class's rows without their copies. A class that is `scarce` by that count
    is not learned. `sources` marks the judged rows that are neither copies nor of such a class.
    """

    def __init__(self, data: Labelled, rng: np.random.Generator, keep_copies: bool = False) -> None:
        self.data = data
        firsts = originals(data)
        order = rng.permutation(len(data.codes) if keep_copies else firsts)
        self.distinct = np.bincount(data.codes[firsts])
        self._weights = _within_classes(data, order)
        if data.weights is not None:  # A few rows that outweigh their class would show through it.
            own = self._weights[firsts]
            sums, squares = (np.bincount(data.codes[firsts], own**power) for power in (1, 2))
            self.distinct = np.rint(sums**2 / squares).astype(int)
        self.scarce = self.distinct < FEWEST
        self.counts = np.bincount(data.codes[order])
        self.copies = len(data.codes) - len(order)
        by_class = order[np.argsort(data.codes[order], kind="stable")]
        place = np.full(len(data.codes), -1)
        place[by_class] = np.arange(len(order))
        self._fold = place % FOLDS
        width = max(data.table.shape[1], 16 * len(self.counts))
        most = min(JUDGED_ROWS, max(4096, JUDGED_NUMBERS // width))
        shares = np.maximum(
            self.counts * most // len(order), most // (2 * len(self.counts)) + FOLDS
        )
        chosen = place < (np.cumsum(self.counts) - self.counts + shares)[data.codes]
        judged = order[chosen[order]]
        self._judged, self._others = judged, np.flatnonzero(~chosen)  # A copy's place is -1.
        self.judged: Array = data.table[judged]
        self.codes: Indices = data.codes[judged]
        self.weights: Floats = self._weights[judged]
        self.sources = np.isin(judged, firsts) & ~self.scarce[self.codes]
        self.members = [np.flatnonzero(self._fold[judged] == fold) for fold in range(FOLDS)]

    def batches(
        self, judged: Floats, transform: Callable[[Array], Floats]
    ) -> Iterator[tuple[Floats, Indices, Indices, Floats]]:
        """Yield the inputs, classes, folds and weights of all rows. `judged` is at hand."""
        yield judged, self.codes, self._fold[self._judged], self.weights
        for block in blocks(len(self._others), self.data.table.shape[1]):
            rows = self._others[block]
            inputs = transform(self.data.table[rows])
            yield inputs, self.data.codes[rows], self._fold[rows], self._weights[rows]

    def moments(self, judged: Floats, transform: Callable[[Array], Floats]) -> list[Moments]:
        """Return the moments without each fold in turn, and last of all rows.

        Rows that could be read back from them are left out.
        """
        parts: list[Moments] = []
        for inputs, codes, folds, weights in self.batches(judged, transform):
            hidden = dominant_rows(inputs)
            left = self.distinct - np.bincount(codes[hidden], minlength=len(self.counts))
            hidden |= left[codes] < FEWEST
            masks = ((folds == fold) & ~hidden for fold in range(FOLDS))
            new = [measure(inputs[m], codes[m], self.data.classes, weights[m]) for m in masks]
            parts = list(map(add, parts, new)) if parts else new
        rest = [reduce(add, parts[:fold] + parts[fold + 1 :]) for fold in range(FOLDS)]
        return [*rest, rest[0] + parts[0]]

    def cross(self, score: Callable[[int, Indices], Floats]) -> Floats:
        """Join `score(fold, rows)` over the folds, into ... × classes × judged rows.

        A scarce class gets the lowest score of each of its rows: being unknown must not mark it.
        """
        parts = [score(fold, rows) for fold, rows in enumerate(self.members) if len(rows)]
        order = np.argsort(np.concatenate(self.members))
        scores = np.take(np.concatenate(parts, axis=-1), order, axis=-1)
        lone = np.flatnonzero(self.scarce[self.codes])
        scores[..., self.codes[lone], lone] = scores[..., lone].min(axis=-2)
        return scores
