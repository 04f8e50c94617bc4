"""How the wrong votes on an item split among several labels, which decides a plurality."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from channels.numerics.checks import Floats

MAX_SIZE = 1001
ITEMS = 2000  # Simulated, to find how often the commonest wrong label outvotes the true one.
PANELS = 40_000  # Drawn from the votes cast.
_SHORT = 101


def lost(right: Floats, top: Floats, ties: Floats | int = 1) -> Floats:
    """Return the chance that the true label loses to `ties` labels with `top` votes each."""
    return np.asarray((top > right) + (top == right) * (ties / (ties + 1)))


@dataclass(frozen=True)
class Split:
    """A Dirichlet distribution of the wrong labels' shares of an item's wrong votes.

    Its `mean` is their share over all items. Two wrong votes on one item are alike with the chance
    `agreement`, whose standard error is `doubt`.
    """

    mean: Floats
    agreement: float = 0.0
    doubt: float = 0.0

    @classmethod
    def fit(cls, mean: Floats, rivals: csr_array, cast: Floats, weights: Floats) -> Self:
        """Match the agreement of `rivals`, which counts the wrong votes as items × labels."""
        wrong, pairs = rivals.sum(axis=1), np.maximum(cast * (cast - 1), 1)
        alike, both = (rivals.power(2).sum(axis=1) - wrong) / pairs, wrong * (wrong - 1) / pairs
        if not (total := weights @ both):
            return cls(mean, 1.0)
        agreement = weights @ alike / total
        return cls(mean, agreement, np.sqrt(weights @ (alike - agreement * both) ** 2) / total)

    @cached_property
    def _shares(self) -> Floats:
        chance = float(self.mean @ self.mean)
        total = (1 - self.agreement) / max(self.agreement - chance, 1e-9)
        return np.random.default_rng(0).dirichlet(max(total, 1e-9) * self.mean, ITEMS)

    @cached_property
    def _short_race(self) -> Floats:
        return self._race(_SHORT)

    @cached_property
    def _long_race(self) -> Floats:
        return self._race(MAX_SIZE)

    def _race(self, length: int) -> Floats:
        """Return the most votes for one label, and the labels with so many, after each vote."""
        rng, starts = np.random.default_rng(1), np.arange(ITEMS)
        edges = self._shares.cumsum()  # Each item's shares fill one unit.
        counts, race = np.zeros(len(edges)), np.zeros((2, length + 1, ITEMS), np.int16)
        top, ties = race
        for step in range(length):
            labels = edges[:-1].searchsorted(starts + rng.random(ITEMS))
            counts[labels] = votes = counts[labels] + 1
            top[step + 1] = np.maximum(top[step], votes)
            ties[step + 1] = np.where(votes > top[step], 1, ties[step] + (votes == top[step]))
        return np.asarray(race)

    def losses(self, size: int, fits: int) -> Floats:
        """Return the chance of losing with 0, 1, ..., `size` wrong votes, for each fit (row)."""
        wrong, half = np.arange(size + 1.0), (size + 1) // 2
        top, ties = (self._short_race if size <= _SHORT else self._long_race)[:, half : size + 1]
        split, right = np.zeros(size + 1), size - wrong[half:, None]
        split[half:] = lost(right, top, ties).mean(axis=1)
        return (split + self._towards_majority(fits) * (lost(size - wrong, wrong) - split)).clip(0)

    def limits(self, fits: int) -> Floats:
        """Return quantiles of the chance of a wrong vote above which an endless panel errs."""
        limits = 1 / (1 + np.quantile(self._shares.max(axis=1), (np.arange(20) + 0.5) / 20))
        return np.asarray(limits + self._towards_majority(fits) * (0.5 - limits)).clip(max=1)

    def _towards_majority(self, fits: int) -> Floats:
        """Vary the agreement of resamples. At 1, a plurality is a majority of right and wrong."""
        spread = (fits > 1) * self.doubt / max(1 - self.agreement, 1e-9)
        return np.random.default_rng(2).normal(0, spread, (fits, 1)).clip(max=1)


def saved_by_splits(rivals: csr_array, cast: Floats, weights: Floats, size: int) -> float:
    """Return the weight of the items that `size` of their votes win only as the rest are split."""
    labels = np.diff(rivals.indptr)
    weights = weights * (labels > 1) * (cast >= size)
    if not (total := float(weights.sum())):
        return 0.0
    rng = np.random.default_rng(0)
    items = weights.cumsum().searchsorted((np.arange(PANELS) + 0.5) * total / PANELS)
    left, right = cast[items].astype(np.intp), np.full(PANELS, size)
    top, ties = np.zeros((2, PANELS))
    for place in range(labels[items].max()):
        cells = rivals.data.take(rivals.indptr[items] + place, mode="clip")
        votes = np.where(place < labels[items], cells, 0).astype(np.intp)
        left -= votes
        drawn = rng.hypergeometric(votes, left, right)
        right -= drawn
        top, ties = np.maximum(top, drawn), np.where(drawn > top, 1, ties + (drawn == top))
    return total * float(
        np.mean(lost(1.0 * right, 1.0 * size - right) - lost(1.0 * right, top, ties))
    )
