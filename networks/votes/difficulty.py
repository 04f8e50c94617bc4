"""How hard the items are: the distribution of the chance that a voter gets an item wrong.

Voters who are drawn at random err independently on any one item. Their errors are correlated
because items differ, so this distribution decides the error of every size of panel.
Each model holds a row of fits, so that one call serves all bootstrap resamples.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc, betaln, gammaln

from channels.binary import BSC
from channels.correlated import error_floor, log_flip_pmf
from channels.majority_vote import majority
from channels.numerics.checks import Floats, Real

# Cells are even in the arcsine, where a binomial's spread is the same everywhere.
_EDGES = np.sin(np.linspace(0, np.pi / 2, 129)) ** 2
_CHANCES = (_EDGES[1:] + _EDGES[:-1]) / 2
_NONE = 1e-100  # Stands for the count of a class that a resample has missed.
STEPS = 200
REJECTION = 12  # Twice the log-likelihood ratio: about the 1% level at five votes an item.


class Tallies(NamedTuple):
    """The distinct results of an item: so many wrong, out of so many cast."""

    wrong: Floats
    cast: Floats


@dataclass(frozen=True)
class Beta:
    """The beta distribution with the votes' error rate and pairwise correlation."""

    crossover: Floats
    correlation: Floats

    @classmethod
    def fit(cls, tallies: Tallies, items: Floats) -> Self:
        """Match moments. Each row of `items` counts the items with each tally.

        Items weigh alike, so that extra votes on the hard ones do not raise the error rate.
        """
        wrong, cast = tallies
        paired = items * (cast > 1)
        paired = paired / np.maximum(paired.sum(axis=1, keepdims=True), _NONE)
        one = paired @ (wrong / cast)
        both = paired @ (wrong * (wrong - 1) / np.maximum(cast * (cast - 1), 1))
        correlation = (both - one**2) / np.maximum(one * (1 - one), 1e-12)
        crossover = items @ (wrong / cast) / np.maximum(items.sum(axis=1), _NONE)
        return cls(crossover.clip(0, 1), correlation.clip(0, 1))

    def shapes(self) -> tuple[Floats, Floats]:
        """Return the two parameters as columns, kept away from degenerate limits."""
        total = 1 / self.correlation.clip(1e-6, 1 - 1e-9)[:, None] - 1
        mean = self.crossover.clip(1e-12, 1 - 1e-12)[:, None]
        return mean * total, (1 - mean) * total

    def errors(self, sizes: Floats) -> Floats:
        """Return the majority's error for each fit (row) and size (column)."""
        voter, correlation = BSC(self.crossover[:, None]), self.correlation[:, None]
        return np.asarray(majority(voter, count=sizes, correlation=correlation).crossover)

    def floors(self) -> Floats:
        """Return the limit of `errors` as the size grows."""
        return np.asarray(error_floor(self.crossover, self.correlation))

    def wrong_votes(self, size: int) -> Floats:
        """Return the chance of 0, 1, ..., `size` wrong votes, for each fit (row)."""
        return np.exp(log_flip_pmf(BSC(self.crossover), size, self.correlation))

    def above(self, limits: Floats) -> Floats:
        """Return the share of items whose chance exceeds each limit in its fit's row."""
        return np.asarray(betainc(*self.shapes()[::-1], 1 - limits) * (self.crossover > 0)[:, None])


@dataclass(frozen=True)
class FreeForm:
    """Shares of the items on a grid of chances."""

    shares: Floats

    @classmethod
    def fit(cls, tallies: Tallies, items: Floats) -> Self:
        """Climb the likelihood by expectation-maximisation.

        It starts from the beta fit, whose shape remains wherever the votes say nothing.
        """
        start = np.diff(betainc(*Beta.fit(tallies, items).shapes(), _EDGES))
        shares = 0.99 * start + 0.01 / len(_CHANCES)
        logs = _log_likelihoods(tallies)
        likelihoods = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -100))
        weights = items / np.maximum(items.sum(axis=1, keepdims=True), _NONE)
        for _ in range(STEPS):
            shares *= (weights / (shares @ likelihoods.T)) @ likelihoods
            np.maximum(shares, 1e-100, out=shares)  # Subnormal numbers are slow.
        return cls(shares)

    def errors(self, sizes: Floats) -> Floats:
        """Return the majority's error for each fit (row) and size (column)."""
        return np.asarray(self.shares @ majority(BSC(_CHANCES[:, None]), count=sizes).crossover)

    def floors(self) -> Floats:
        """Return the share of items that most voters get wrong."""
        return np.asarray(self.shares @ (_CHANCES > 0.5))

    def wrong_votes(self, size: int) -> Floats:
        """Return the chance of 0, 1, ..., `size` wrong votes, for each fit (row)."""
        return np.asarray(self.shares @ np.exp(log_flip_pmf(BSC(_CHANCES), size)))

    def above(self, limits: Floats) -> Floats:
        """Return the share of items whose chance exceeds each limit in its fit's row."""
        return np.asarray(np.einsum("fc,flc->fl", self.shares, limits[..., None] < _CHANCES))


def log_choose(n: Real, k: Real) -> Floats:
    """Return ln C(n, k), which is -inf where k exceeds n."""
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k + 1, 0)))


def _log_likelihoods(tallies: Tallies) -> Floats:
    wrong, cast = tallies
    return np.asarray(np.column_stack([wrong, cast - wrong]) @ np.log([_CHANCES, 1 - _CHANCES]))


def best_fit(tallies: Tallies, items: Floats) -> Beta | FreeForm:
    """Return the beta distribution, unless the votes reject it in favour of a free form."""
    beta, free = Beta.fit(tallies, items[None]), FreeForm.fit(tallies, items[None])
    a, b = beta.shapes()
    under_beta = betaln(a + tallies.wrong, b + tallies.cast - tallies.wrong) - betaln(a, b)
    under_free = np.logaddexp.reduce(_log_likelihoods(tallies) + np.log(free.shares), axis=1)
    return free if 2 * items @ (under_free - under_beta[0]) > REJECTION else beta
