"""What real votes say about a panel of any size."""

import math
from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from channels.numerics.checks import Floats, Real, probabilities, whole
from channels.numerics.logarithms import scalar_or_array
from networks.model.building import Graph
from networks.results import Result
from networks.votes import plurality
from networks.votes.classes import Fit, mean_errors, mean_floors
from networks.votes.crowd import Crowd, Voter
from networks.votes.difficulty import Beta
from networks.votes.graphs import chosen_panel, forecast_graph

if TYPE_CHECKING:
    import pandas as pd

    from networks.growth.history import Growth

MAX_SIZE = 1_000_001
TAIL = 0.005  # Outside each end of a 99% interval.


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
        How many items the rates rest on, and how many votes these have.
    with_truth, without_truth
        How many of the items with votes have a truth, and how many lack one.
    votes_per_item
        The median number.
    labels
        The classes, in order. Two of them stand for 0 and 1.
    ignored
        Columns of a wide table that were taken for names or notes.
    assumptions
        What the figures take on trust.
    _crowd, _seed
        The votes, and the seed of the bootstrap.

    Examples
    --------
    >>> from networks import from_votes
    >>> from_votes([[1, 1, 1], [0, 0, 0], [1, 1, 0], [1, 1, 1]], [1, 0, 1, 0])
    <Panel: 12 votes on 4 items, crossover 0.333, correlation 0.625>
    """

    items: int
    votes: int
    with_truth: int
    without_truth: int
    votes_per_item: int
    labels: tuple[Hashable, ...]
    ignored: tuple[Hashable, ...]
    _crowd: Crowd
    _seed: int
    assumptions: tuple[str, ...] = ()

    certainty = "estimate"
    _reported = (
        *("items", "votes", "with_truth", "without_truth", "votes_per_item", "labels", "ignored"),
        *("crossover", "correlation", "model", "floor", "floor_interval"),
        *("certainty", "assumptions"),
    )

    def _details(self) -> dict[str, Any]:
        return {"voters": [voter.as_dict() for voter in self.voters]}

    def _headline(self) -> str:
        rates = f"crossover {self.crossover:.3g}, correlation {self.correlation:.3g}"
        return f"{self.votes:,} votes on {self.items:,} items, {rates}"

    @cached_property
    def _refits(self) -> list[Fit]:
        return self._crowd.cases.resampled(self._seed)

    @property
    def _largest(self) -> int:
        return MAX_SIZE if len(self.labels) <= 2 else plurality.MAX_SIZE

    def _sizes(self, size: ArrayLike) -> Floats:
        return whole(size, "size", 1, self._largest)

    @property
    def voters(self) -> tuple[Voter, ...]:
        """Each voter's record and channel."""
        return self._crowd.voters

    @property
    def inferred(self) -> "pd.Series[Any]":
        """Each item's likeliest label, by Dawid and Skene's method. A known truth is kept."""
        return self._crowd.inferred()

    @property
    def crossover(self) -> float:
        """The chance that one vote is wrong, averaged over items."""
        return sum(float(share[0] * beta.crossover[0]) for share, beta in self._crowd.cases.moments)

    @property
    def correlation(self) -> float:
        """The correlation of two voters' errors on one item, given its truth, or 0 if negative."""
        moments = self._crowd.cases.moments
        variances = np.array([share * b.crossover * (1 - b.crossover) for share, b in moments])
        shared = np.vdot(variances, [beta.correlation for _, beta in moments])
        return float(shared and shared / variances.sum())

    @property
    def model(self) -> Literal["beta", "free-form"]:
        """The distribution of the items' difficulty: beta, unless some class rejects that."""
        fits = self._crowd.cases.fits
        return "beta" if all(isinstance(fit.difficulty, Beta) for fit in fits) else "free-form"

    @property
    def floor(self) -> float:
        """The error of an endless panel: the share of items whose commonest vote is wrong."""
        return float(mean_floors(self._crowd.cases.fits)[0])

    @property
    def floor_interval(self) -> tuple[float, float]:
        """The 99% interval of `floor`."""
        low, high = self._interval(np.array(self.floor), mean_floors(self._refits))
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
            The probability that the commonest vote is wrong, with a tie broken at random.
        """
        sizes = self._sizes(size)
        errors = mean_errors(self._crowd.cases.fits, sizes.ravel())
        return scalar_or_array(errors.reshape(sizes.shape))

    def interval(self, size: ArrayLike) -> tuple[Real, Real]:
        """Return the 99% interval of `majority_error`, from a bootstrap over the items.

        With no truth its upper end is 1, since a mistake that most voters share cannot be seen.

        Parameters
        ----------
        size
            The number of voters, or an array of such numbers.

        Returns
        -------
        tuple
            The lower and upper ends, each shaped like `size`.
        """
        sizes = self._sizes(size)
        flat = sizes.ravel()
        low, high = self._interval(
            np.ravel(self.majority_error(flat)), mean_errors(self._refits, flat)
        )
        return scalar_or_array(low.reshape(sizes.shape)), scalar_or_array(high.reshape(sizes.shape))

    def _interval(self, estimate: Floats, resampled: Floats) -> tuple[Floats, Floats]:
        low, high = np.quantile(resampled, [TAIL, 1 - TAIL], axis=0)
        # So many items could defeat every voter, and yet none of them be in the sample.
        unseen = -math.expm1(math.log(TAIL) / self.items)
        low = np.minimum(low, np.minimum(estimate, 1 - unseen))
        return low, np.maximum(high, np.maximum(estimate, unseen if self.with_truth else 1))

    def independent_error(self, size: ArrayLike) -> Real:
        """Return what `majority_error` would be if the voters erred independently.

        Parameters
        ----------
        size
            The number of voters, or an array of such numbers.

        Returns
        -------
        float or numpy.ndarray
            The error of voters who have the pool's mean rates on each class.
        """
        sizes = self._sizes(size)
        errors = mean_errors(self._crowd.cases.independent, sizes.ravel())
        return scalar_or_array(errors.reshape(sizes.shape))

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
        return scalar_or_array(np.vectorize(self._observed, otypes=[float])(self._sizes(size)))

    def _observed(self, size: float) -> float:
        return (
            math.nan if size > self.votes_per_item else self._crowd.cases.observed_error(int(size))
        )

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
        at = self._sizes(sizes).ravel()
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
        # Of two classes, an even panel errs as often as the odd one below.
        return (min(self.votes_per_item, self._largest) - 1) | 1

    def smallest_panel(self, target: float) -> int | None:
        """Return the fewest voters whose `majority_error` is at most `target`, or else None.

        Parameters
        ----------
        target
            The greatest acceptable probability of error.

        Returns
        -------
        int or None
            The size, which is odd for two classes, or None if even the largest does not suffice.
        """
        goal = float(probabilities(target, "target"))
        if goal == 0 < self.crossover:  # An error of 0 would only be one that has underflowed.
            return None

        def suffices(size: int) -> bool:
            return bool(self.majority_error(size) <= goal)

        # The error may dip below its floor on the way there, so the floor does not settle it.
        start, step = 1, 2 if len(self.labels) <= 2 else 1
        for sizes in (
            np.arange(1, 102, step),
            np.geomspace(103, self._largest, 60).astype(int) | 1,
        ):
            for size, error in zip(
                sizes.tolist(), np.ravel(self.majority_error(sizes)), strict=True
            ):
                if error <= goal:
                    return start + step * bisect_left(range(start, size, step), True, key=suffices)
                start = size + step
        return None

    def graph(self, size: int | None = None) -> Graph:
        """Return a network that reduces to the forecast for `size` voters, with an interval.

        The voters are measured together, as the one node "voters". Its table is the tally of the
        forecast, and holds no vote.

        Parameters
        ----------
        size
            The number of voters. The default is the largest odd one within `votes_per_item`.

        Returns
        -------
        networkx.DiGraph
            The network, whose `assumptions` include the panel's.
        """
        count = self._usual_size if size is None else int(self._sizes(size))
        low, high = self.interval(count)
        graph = forecast_graph(self._crowd, count, (float(low), float(high)))
        graph.graph["assumptions"][:0] = self.assumptions
        return graph

    def chosen(self, most: int = 11) -> "Growth | None":
        """Return the best panel of particular voters that `grow` finds, judged out of sample.

        It chooses among those who voted on at least half of the items with a truth. With more than
        two classes, the wrong votes are taken to agree, so a plurality errs at most so often.

        Parameters
        ----------
        most
            The greatest number of voters.

        Returns
        -------
        Growth or None
            Its `added` names the voters. It is None if there is no truth, fewer than two voters
            share the items, or none of them can be told from chance.
        """
        return chosen_panel(self._crowd.ballots, int(whole(most, "most")))
