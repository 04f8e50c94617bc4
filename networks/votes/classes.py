"""The items of each true class, modelled apart, since voters miss some classes more than others."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from channels.numerics.checks import Floats, Indices, Mask
from networks.votes.difficulty import Beta, FreeForm, Tallies, best_fit, log_choose
from networks.votes.plurality import Split, lost, saved_by_splits

FEWEST_ITEMS = 20  # Smaller classes are fitted together.
MOST_APART = 10
RESAMPLES = 1000


class Fit(NamedTuple):
    """Fits of some classes, one to a row: their share of the items, and how these are voted on."""

    share: Floats
    difficulty: Beta | FreeForm
    split: Split | None

    def errors(self, sizes: Floats) -> Floats:
        """Return the error on these classes for each fit (row) and size (column)."""
        if self.split is None:
            return self.difficulty.errors(sizes)
        errors = np.empty((len(self.share), len(sizes)))
        for column, size in enumerate(sizes.astype(int).tolist()):
            losses = self.split.losses(size, len(self.share))
            errors[:, column] = (self.difficulty.wrong_votes(size) * losses).sum(axis=1)
        return errors.clip(max=1)

    def floors(self) -> Floats:
        """Return the limit of `errors` as the size grows."""
        if self.split is None:
            return self.difficulty.floors()
        return np.asarray(self.difficulty.above(self.split.limits(len(self.share))).mean(axis=1))


def mean_errors(fits: list[Fit], sizes: Floats) -> Floats:
    """Return the error on all classes for each fit (row) and size (column)."""
    return np.asarray(sum(fit.share[:, None] * fit.errors(sizes) for fit in fits))


def mean_floors(fits: list[Fit]) -> Floats:
    """Return the error of an endless panel on all classes, for each fit."""
    return np.asarray(sum(fit.share * fit.floors() for fit in fits))


class Group(NamedTuple):
    """Classes that are fitted together, with their items' distinct results and their counts."""

    classes: Indices
    tallies: Tallies
    counts: Floats
    split: Split | None


@dataclass(frozen=True)
class Cases:
    """Items with their `truth`, the number of votes `cast`, and the wrong ones by label.

    An item whose truth is inferred is a case for each label, with its probability as its weight.
    """

    truth: Indices
    weights: Floats
    cast: Floats
    rivals: csr_array

    @classmethod
    def of(cls, counts: csr_array, beliefs: csr_array) -> Self:
        """Take the votes for each label and its probability, both as items × labels."""
        cells = beliefs.tocoo()
        rivals = counts[cells.row]
        cast = rivals.sum(axis=1)
        rivals.data[rivals.indices == cells.col.repeat(np.diff(rivals.indptr))] = 0
        rivals.eliminate_zeros()
        return cls(cells.col.astype(np.intp), cells.data, cast, rivals)

    @cached_property
    def sizes(self) -> Floats:
        """The number of items of each class."""
        return np.bincount(self.truth, self.weights, self.rivals.shape[1]).astype(np.float64)

    @cached_property
    def groups(self) -> list[Group]:
        """A group for each common class, and one for the rest."""
        order = np.argsort(-self.sizes, kind="stable")[: np.count_nonzero(self.sizes)]
        apart = min(MOST_APART, int((self.sizes >= FEWEST_ITEMS).sum()))
        parts = np.split(order, range(1, apart + 1))
        return [self._group(classes) for classes in parts if len(classes)]

    def _group(self, classes: Indices) -> Group:
        mine, split = np.isin(self.truth, classes), None
        if (others := len(self.sizes) - 1) > 1:
            rivals, cast, weights = self.rivals[mine], self.cast[mine], self.weights[mine]
            mean = (weights / cast) @ rivals if len(classes) == 1 else np.ones(others)
            if np.count_nonzero(mean) > 1:
                split = Split.fit(mean[mean > 0] / mean.sum(), rivals, cast, weights)
        return Group(classes, *self._tallied(mine), split)

    def _tallied(self, kept: Mask) -> tuple[Tallies, Floats]:
        base = self.cast.max() + 1
        codes = (self.rivals.sum(axis=1) * base + self.cast)[kept]
        kinds, places = np.unique(codes, return_inverse=True)
        counts = np.bincount(places, self.weights[kept]).astype(np.float64)
        return Tallies(*np.divmod(kinds, base)), counts

    @cached_property
    def moments(self) -> list[tuple[Floats, Beta]]:
        """Each group's share of the items, and its beta distribution."""
        return [
            (counts.sum(keepdims=True) / self.sizes.sum(), Beta.fit(tallies, counts[None]))
            for _, tallies, counts, _ in self.groups
        ]

    @cached_property
    def fits(self) -> list[Fit]:
        """The distribution of each group that its votes bear out."""
        return [
            Fit(share, best_fit(group.tallies, group.counts), group.split)
            for (share, _), group in zip(self.moments, self.groups, strict=True)
        ]

    @cached_property
    def independent(self) -> list[Fit]:
        """The fits of voters with the same rates, who err independently given the truth."""
        return [
            Fit(share, Beta(beta.crossover, np.zeros(1)), group.split and Split(group.split.mean))
            for (share, beta), group in zip(self.moments, self.groups, strict=True)
        ]

    def resampled(self, seed: int) -> list[Fit]:
        """Return the fits to bootstrap resamples of the items."""
        counts, items = [group.counts for group in self.groups], round(self.sizes.sum())
        chances = np.concatenate(counts) / self.sizes.sum()
        draws = np.random.default_rng(seed).multinomial(items, chances, RESAMPLES).astype(float)
        parts = np.split(draws, np.cumsum([len(each) for each in counts])[:-1], axis=1)
        return [
            Fit(part.sum(axis=1) / items, fit.difficulty.fit(group.tallies, part), fit.split)
            for fit, group, part in zip(self.fits, self.groups, parts, strict=True)
        ]

    def observed_error(self, size: int) -> float:
        """Return the error over the ways to pick `size` votes, on the items that have so many."""
        tallies, counts = self._tallied(self.cast >= size)
        wrong, cast = (column[:, None] for column in tallies)
        drawn = np.arange(math.ceil(size / 2), size + 1.0)
        ways = log_choose(wrong, drawn) + log_choose(cast - wrong, size - drawn)
        errors = counts @ np.exp(ways - log_choose(cast, size)) @ lost(size - drawn, drawn)
        errors -= saved_by_splits(self.rivals, self.cast, self.weights, size)
        return max(0.0, float(errors / counts.sum()))
