"""What real votes say about a panel of any size."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from channels.binary import BSC, BinaryChannel
from channels.majority_vote import majority
from channels.numerics.checks import Floats, Real, probabilities, whole
from channels.numerics.logarithms import scalar_or_array
from networks.results import Result
from networks.votes.ballots import Ballots, Sheet, read_ballots
from networks.votes.difficulty import Beta, FreeForm, Tallies, best_fit

MAX_SIZE = 1_000_001
RESAMPLES = 1000
TAIL = 0.005  # Outside each end of a 99% interval.


class Voter(NamedTuple):
    """One voter's record. A rate is NaN if they met no item of that kind."""

    name: Hashable
    votes: int
    error: float
    p01: float
    p10: float

    @property
    def channel(self) -> BinaryChannel | None:
        """The channel from the truth to their vote, if they met both labels."""
        return None if math.isnan(self.p01 + self.p10) else BinaryChannel(self.p01, self.p10)


class PanelError(NamedTuple):
    """A panel's error, its 99% interval, the error on the votes cast, and under independence."""

    size: int
    error: float
    low: float
    high: float
    observed: float
    independent: float


@dataclass(frozen=True, eq=False, repr=False)
class Panel(Result):
    """A pool of voters, from which panels are drawn at random for each item.

    `from_votes` makes it, and gives the formula. `majority_error` forecasts a panel of any size,
    and `smallest_panel` finds the size that meets a target.

    Parameters
    ----------
    items, votes
        How many items have a vote, and how many votes there are.
    crossover
        The chance that one vote is wrong, averaged over items.
    correlation
        The correlation between two voters' errors on the same item, or 0 if it is negative.
    votes_per_item
        The median number.
    labels
        The values that stand for 0 and 1.
    voters
        Each voter's record.
    ignored
        Columns of a wide table that were taken for names or notes.
    _tallies, _counts, _seed
        The items' distinct results, how many items had each, and the seed of the bootstrap.

    Examples
    --------
    >>> from_votes([[1, 1, 1], [0, 0, 0], [1, 1, 0], [1, 1, 1]], [1, 0, 1, 0])
    <Panel: 12 votes on 4 items, crossover 0.333, correlation 0.625>
    """

    items: int
    votes: int
    crossover: float
    correlation: float
    votes_per_item: int
    labels: tuple[Hashable, ...]
    voters: tuple[Voter, ...]
    ignored: tuple[Hashable, ...]
    _tallies: Tallies
    _counts: Floats
    _seed: int

    certainty = "estimate"
    assumptions = ("Voters are drawn at random for each item, and new items are like these.",)
    _reported = (
        *("items", "votes", "votes_per_item", "labels", "ignored", "crossover", "correlation"),
        *("model", "floor", "floor_interval", "certainty", "assumptions"),
    )

    def _details(self) -> dict[str, Any]:
        return {"voters": [voter._asdict() for voter in self.voters]}

    def _headline(self) -> str:
        rates = f"crossover {self.crossover:.3g}, correlation {self.correlation:.3g}"
        return f"{self.votes:,} votes on {self.items:,} items, {rates}"

    @cached_property
    def _fit(self) -> Beta | FreeForm:
        return best_fit(self._tallies, self._counts)

    @cached_property
    def _refits(self) -> Beta | FreeForm:
        rng = np.random.default_rng(self._seed)
        counts = rng.multinomial(self.items, self._counts / self.items, RESAMPLES)
        return self._fit.fit(self._tallies, counts.astype(float))

    @property
    def model(self) -> Literal["beta", "free-form"]:
        """The distribution of the items' difficulty: beta, unless the votes reject that."""
        return "beta" if isinstance(self._fit, Beta) else "free-form"

    @property
    def floor(self) -> float:
        """The error of an endless panel: the share of items that most voters get wrong."""
        return float(self._fit.floors()[0])

    @property
    def floor_interval(self) -> tuple[float, float]:
        """The 99% interval of `floor`."""
        low, high = self._interval(self._fit.floors(), self._refits.floors())
        return low.item(), high.item()

    def majority_error(self, size: ArrayLike) -> Real:
        """Return the error of a majority of `size` voters, who may outnumber the votes cast.

        Parameters
        ----------
        size
            The number of voters, or an array of such numbers.

        Returns
        -------
        float or numpy.ndarray
            The probability that the majority is wrong, with a tie counted as half.
        """
        sizes = _sizes(size)
        return scalar_or_array(self._fit.errors(sizes.ravel()).reshape(sizes.shape))

    def interval(self, size: ArrayLike) -> tuple[Real, Real]:
        """Return the 99% interval of `majority_error`, from a bootstrap over the items.

        Parameters
        ----------
        size
            The number of voters, or an array of such numbers.

        Returns
        -------
        tuple
            The lower and upper ends, each shaped like `size`.
        """
        sizes = _sizes(size)
        flat = sizes.ravel()
        low, high = self._interval(self._fit.errors(flat)[0], self._refits.errors(flat))
        return scalar_or_array(low.reshape(sizes.shape)), scalar_or_array(high.reshape(sizes.shape))

    def _interval(self, estimate: Floats, resampled: Floats) -> tuple[Floats, Floats]:
        low, high = np.quantile(resampled, [TAIL, 1 - TAIL], axis=0)
        # So many items could defeat every voter, and yet none of them be in the sample.
        unseen = -math.expm1(math.log(TAIL) / self.items)
        low = np.minimum(low, np.minimum(estimate, 1 - unseen))
        return low, np.maximum(high, np.maximum(estimate, unseen))

    def independent_error(self, size: ArrayLike) -> Real:
        """Return what `majority_error` would be if the voters erred independently.

        Parameters
        ----------
        size
            The number of voters, or an array of such numbers.

        Returns
        -------
        float or numpy.ndarray
            The binomial tail at the voters' mean error rate.
        """
        return majority(BSC(self.crossover), count=_sizes(size)).crossover

    def observed_error(self, size: ArrayLike) -> Real:
        """Return the error over all ways to pick `size` of an item's votes, with no model.

        It averages the items that have so many votes, and is NaN unless most items do.

        Parameters
        ----------
        size
            The number of voters, or an array of such numbers.

        Returns
        -------
        float or numpy.ndarray
            The share of those panels whose majority is wrong.
        """
        return scalar_or_array(np.vectorize(self._observed, otypes=[float])(_sizes(size)))

    def _observed(self, size: float) -> float:
        if size > self.votes_per_item:
            return math.nan
        enough = self._tallies.cast >= size
        wrong, cast = (column[enough, None] for column in self._tallies)
        drawn = np.arange(math.ceil(size / 2), size + 1)
        ways = _log_choose(wrong, drawn) + _log_choose(cast - wrong, size - drawn)
        lost = np.exp(ways - _log_choose(cast, size)) @ np.where(2 * drawn == size, 0.5, 1)
        return float(np.average(lost, weights=self._counts[enough]))

    def curve(self, sizes: ArrayLike | None = None) -> list[PanelError]:
        """Return a record for each size: by default, odd ones to 101 and the usual number cast.

        Parameters
        ----------
        sizes
            The numbers of voters.

        Returns
        -------
        list
            Named tuples of `size`, `error`, `low`, `high`, `observed` and `independent`.
        """
        if sizes is None:
            sizes = sorted({1, 3, 5, 7, 9, 11, 15, 21, 31, 51, 101, self._usual_size})
        at = _sizes(sizes).ravel()
        columns = (
            self.majority_error(at),
            *self.interval(at),
            self.observed_error(at),
            self.independent_error(at),
        )
        rows = zip(at.tolist(), np.array(columns).T.tolist(), strict=True)
        return [PanelError(int(size), *row) for size, row in rows]

    @property
    def _usual_size(self) -> int:
        return (self.votes_per_item - 1) | 1  # An even panel errs as often as the odd one below.

    def smallest_panel(self, target: float) -> int | None:
        """Return the fewest voters whose `majority_error` is at most `target`, or else None.

        Parameters
        ----------
        target
            The greatest acceptable probability of error.

        Returns
        -------
        int or None
            An odd number, or None if not even a million voters suffice.
        """
        goal = float(probabilities(target, "target"))
        if goal == 0 < self.crossover:  # An error of 0 would only be one that has underflowed.
            return None

        def suffices(size: int) -> bool:
            return bool(self.majority_error(size) <= goal)

        # The error may dip below its floor on the way there, so the floor does not settle it.
        start = 1
        for sizes in (np.arange(1, 202, 2), np.geomspace(203, MAX_SIZE, 40).astype(int) | 1):
            errors = self._fit.errors(sizes.astype(float))[0]
            for size, error in zip(sizes.tolist(), errors, strict=True):
                if error <= goal:
                    return start + 2 * bisect_left(range(start, size, 2), True, key=suffices)
                start = size + 2
        return None

    def graph(self, size: int | None = None) -> "nx.DiGraph[str]":
        """Return a network of the truth, `size` correlated voters and their majority.

        Its voters follow the beta distribution, whichever `model` the forecasts use.
        The default size is the largest odd one within `votes_per_item`.

        Parameters
        ----------
        size
            The number of voters.

        Returns
        -------
        networkx.DiGraph
            The network, whose `assumptions` include the panel's.
        """
        count = self._usual_size if size is None else int(_sizes(size))
        graph: nx.DiGraph[str] = nx.DiGraph([("truth", "voters"), ("voters", "majority")])
        noise = {"crossover": self.crossover, "correlation": self.correlation}
        graph.add_node("voters", count=count, **noise)
        graph.graph["assumptions"] = [*self.assumptions, "Item difficulty is beta-distributed."]
        return graph


def _sizes(size: ArrayLike) -> Floats:
    return whole(size, "size", 1, MAX_SIZE)


def _log_choose(n: Floats, k: Real) -> Floats:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k + 1, 0)))


def _voters(ballots: Ballots) -> tuple[Voter, ...]:
    cells = 4 * ballots.voter + 2 * ballots.truth + ballots.vote
    n00, n01, n10, n11 = np.bincount(cells, minlength=4 * len(ballots.voters)).reshape(-1, 4).T
    total = n00 + n01 + n10 + n11
    with np.errstate(invalid="ignore"):
        columns = (total, (n01 + n10) / total, n01 / (n00 + n01), n10 / (n10 + n11))
    return tuple(map(Voter, ballots.voters, *(column.tolist() for column in columns)))


def from_votes(
    votes: Any,
    truth: Any = None,
    *,
    item_column: Hashable | None = None,
    voter_column: Hashable | None = None,
    vote_column: Hashable | None = None,
    ignore: Iterable[Hashable] = (),
    rng: int | np.random.Generator | None = 0,
) -> Panel:
    """Measure a pool of voters on items whose truth is known, to forecast a panel of any size.

    Each item has its own chance q that a voter gets it wrong, which is why errors are correlated.
    The distribution of q is fitted to the votes: a beta distribution, unless the votes reject it. A
    majority of n voters then errs with probability

        E[P(Binomial(n, q) > n / 2)],

    with a tie counted as half. As n grows, this tends to the share of items with q > 1/2.

    Parameters
    ----------
    votes
        An array of items × voters with NaN where no vote was cast, a data frame, or the path of a
        CSV file. A table is wide, with a column for each voter, or long, with a row for each vote.
        The labels may be any two values.
    truth
        A value for each item, a table or file of items and their truth, or the name of a column
        of `votes`. By default, the column called "truth".
    item_column, voter_column, vote_column
        The columns' names, where they are not usual ones such as "item", "worker" and "label".
    ignore
        Columns to leave out.
    rng
        The seed or generator of the bootstrap.

    Returns
    -------
    Panel
        The voters' error rate and correlation, with `majority_error` and its interval for any size.

    Raises
    ------
    ValueError
        If a vote has no truth, there is a third label, a voter votes twice on an item, or no item
        has two votes. The message names the row.

    Examples
    --------
    >>> panel = from_votes([[1, 1, 1], [0, 0, 0], [1, 1, 0], [1, 1, 1]], [1, 0, 1, 0])
    >>> print(f"{panel.majority_error(3):.3f} {panel.independent_error(3):.3f}")
    0.327 0.259
    """
    sheet = Sheet.of(votes, "votes").without(ignore)
    ballots = read_ballots(sheet, truth, (item_column, voter_column, vote_column))
    cast = np.bincount(ballots.item)
    wrong = np.bincount(ballots.item[ballots.vote != ballots.truth], minlength=len(cast))
    wrong, cast = wrong[cast > 0], cast[cast > 0]
    if cast.max() < 2:
        raise ValueError("votes must hold two votes on some item to show a correlation, got one")
    base = cast.max() + 1
    kinds, counts = np.unique(wrong * base + cast, return_counts=True)
    tallies = Tallies((kinds // base).astype(float), (kinds % base).astype(float))
    beta = Beta.fit(tallies, counts[None].astype(float))
    return Panel(
        items=len(cast),
        votes=len(ballots.vote),
        crossover=float(beta.crossover[0]),
        correlation=float(beta.correlation[0]),
        votes_per_item=int(np.quantile(cast, 0.5, method="lower")),
        labels=ballots.labels,
        voters=_voters(ballots),
        ignored=tuple(ballots.ignored),
        _tallies=tallies,
        _counts=counts.astype(float),
        _seed=int(np.random.default_rng(rng).integers(2**63)),
    )
