"""Choosing columns for a vote, one at a time, by what each adds to those already there."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, comb, expit

from channels.numerics.checks import Floats
from networks.measurement.table import Table
from networks.measurement.training import Logistic, TrainingRows, fit_logistic

_FALSE_GAIN = 0.01  # The chance that the best of many useless sets is taken for a gain.
_MOST_RIVALS = 8  # Sets kept of each size, since the best five may not hold the best three.
_RIVAL_CELLS = 2e6  # Cells that all the rivals together may read in one step.
_TIE = 1e-5  # Margins are summed in single precision.
_SOME_NATS = 2.0  # What a column must tell by itself to be tried in a hard vote.
_EXCHANGED = 4  # Columns that cancel shared noise gain only together.
_PATIENCE = 4  # Sizes in a row that a hard vote may fail to gain at, as it does at even ones.


class Ballot(NamedTuple):
    """How the vote counts. `weights` are those of the columns in use, and a new one weighs 1."""

    soft: bool
    fitted: bool  # Whether all the columns are fitted jointly, by logistic regression.
    threshold: float
    weights: dict[int, float]
    prior: float


class Choice(NamedTuple):
    """Some columns in the order of their choosing, with their cost and the vote's loss."""

    columns: tuple[int, ...]
    cost: float
    loss: float
    fit: Logistic | None


class Selection:
    """The search for good columns, on all rows but those of one fold.

    The loss of a `likelihood` vote is its log-loss, so a fall in it is a gain in information. The
    loss of a hard vote is its error.
    """

    def __init__(self, table: Table, fold: int | None, ballot: Ballot) -> None:
        self._table, self._ballot = table, ballot
        self._rows = rows = TrainingRows.of(table, fold, range(len(table.columns)), ballot.prior)
        self._single = rows.signals.astype(np.float32)
        self._squares = np.square(self._single)
        blank = self._fit(())
        self._told = blank.loss - self._score_test(blank, ())
        if not ballot.fitted:
            votes = rows.posterior_differences if ballot.soft else rows.decisions
            self._signs = 2 * rows.truth - 1
            self._agreement = np.array(
                votes(rows.signals) * self._signs[:, None], np.float32, order="C"
            )
            self._chances = table.probabilities(ballot.prior)[table.folds != fold]

    def additions(
        self, start: Sequence[int], pool: Sequence[int], budget: float, rivals: int | None = None
    ) -> Iterator[Choice]:
        """Yield `start`, then the best set that was found with one more column, two more, ...

        This is a beam search. A step's best gain for its cost sets the price of cost in that step,
        so a beam of one set adds the column that gains most for its cost.
        """
        if rivals is None:
            rivals = int(np.clip(_RIVAL_CELLS / self._rows.signals.size, 1, _MOST_RIVALS))
        costs, beam = self._table.costs, [self._judged(tuple(start), 0.0)]
        while beam:
            yield beam[0]
            losses = np.full((len(beam), len(costs)), np.inf)
            for row, choice in zip(losses, beam, strict=True):
                free = np.setdiff1d(pool, choice.columns).astype(np.intp)
                free = free[choice.cost + costs[free] <= budget * (1 + 1e-12)]
                if len(free):
                    row[free] = self._losses_with(choice)[free]
            price = max(0.0, float(((beam[0].loss - losses[0]) / costs).max()))
            losses += price * np.add.outer([choice.cost for choice in beam], costs)
            found: dict[frozenset[int], Choice] = {}
            # Of columns that gain alike, the one that tells most by itself comes first.
            order = np.lexsort((np.tile(-self._told, len(beam)), losses.ravel().round(12)))
            for place in order[: np.isfinite(losses).sum()]:
                parent, column = beam[place // len(costs)], int(place % len(costs))
                if (key := frozenset((*parent.columns, column))) not in found:
                    guess = parent.fit and np.r_[parent.fit.coefficients, 0]
                    cost = parent.cost + float(costs[column])
                    found[key] = self._judged((*parent.columns, column), cost, guess)
                if len(found) == rivals:
                    break
            beam = sorted(found.values(), key=lambda c: round(c.loss + price * c.cost, 12))

    def exchanged(self, start: Sequence[int], pool: Sequence[int], choice: Choice) -> Choice:
        """Add a few columns and drop as many, for as long as that gains at no greater cost."""
        for _ in choice.columns[len(start) :]:
            *_, wider = islice(
                self.additions(choice.columns, pool, np.inf, rivals=1), 1 + _EXCHANGED
            )
            added = range(len(start), len(wider.columns))
            gone = list(
                islice(
                    self.removals(wider.columns, added), len(wider.columns) - len(choice.columns)
                )
            )
            columns = tuple(np.delete(wider.columns, gone).tolist())
            cost = float(self._table.costs[list(columns[len(start) :])].sum())
            if set(columns) == set(choice.columns) or cost > choice.cost * (1 + 1e-12):
                break
            if (other := self._judged(columns, cost)).loss >= choice.loss:
                break
            choice = other
        return choice

    def in_order(self, start: Sequence[int], choice: Choice) -> list[Choice]:
        """Return the steps from `start` to `choice`, with the best of its columns first."""
        return list(self.additions(start, choice.columns[len(start) :], np.inf, rivals=1))

    def until_noise(
        self, start: Sequence[int], pool: Sequence[int], budget: float, most: int
    ) -> Choice:
        """Add up to `most` columns, and return the last set whose gain can be told from noise."""
        choices = islice(self.additions(start, pool, budget), most + 1)
        kept = next(choices)
        patience = 1 if self._ballot.fitted else _PATIENCE
        for choice in choices:
            extra = len(choice.columns) - len(kept.columns)
            if self._gains(kept, choice, len(pool) + len(start) - len(kept.columns)):
                kept = choice
            elif extra == patience:
                break
        return kept

    def removals(self, start: Sequence[int], free: Sequence[int]) -> Iterator[int]:
        """Yield places in `start`, each time that of the column that is missed least for its cost.

        Only the places in `free` may go, and one column always stays.
        """
        places, choice = list(range(len(start))), self._judged(tuple(start), 0.0)
        while len(places) > 1 and (allowed := np.isin(places, free)).any():
            rates = (self._losses_without(choice) - choice.loss) / self._table.costs[
                choice.columns,
            ]
            gone = int(np.argmin(np.where(allowed, rates, np.inf)))
            yield places.pop(gone)
            guess = choice.fit and np.delete(choice.fit.coefficients, gone + 1)
            choice = self._judged(tuple(start[place] for place in places), 0.0, guess)

    def _gains(self, old: Choice, new: Choice, candidates: int) -> bool:
        """Say whether the new columns tell more than the best of so many would by chance.

        That is a likelihood-ratio test, with Bonferroni's correction. A hard vote must also err
        less, by more than the standard error of the difference.
        """
        extra = len(new.columns) - len(old.columns)
        before, after = (choice.fit or self._fit(choice.columns) for choice in (old, new))
        if 2 * (before.loss - after.loss) < chdtri(
            extra, _FALSE_GAIN / 2**extra / comb(candidates, extra)
        ):
            return False
        if new.fit:
            return True
        fewer = _errors(self._margins(old.columns)) - _errors(self._margins(new.columns))
        return bool(old.loss - new.loss > np.sqrt(self._chances**2 / self._rows.weights @ fewer**2))

    def _judged(self, columns: tuple[int, ...], cost: float, guess: Floats | None = None) -> Choice:
        if self._ballot.fitted:
            fit = self._fit(columns, guess)
            return Choice(columns, cost, fit.loss, fit)
        return Choice(columns, cost, float(self._chances @ _errors(self._margins(columns))), None)

    def _fit(self, columns: tuple[int, ...], guess: Floats | None = None) -> Logistic:
        rows = self._rows
        return fit_logistic(rows.signals[:, list(columns)], rows.truth, rows.weights, start=guess)

    def _weights(self, columns: Sequence[int]) -> NDArray[np.float32]:
        return np.array([self._ballot.weights.get(c, 1) for c in columns], np.float32)

    def _margins(self, columns: Sequence[int]) -> Floats:
        """Return by how much the vote is right in each row."""
        sums = self._agreement[:, list(columns)] @ self._weights(columns)
        margins: Floats = sums - self._ballot.threshold * self._signs
        return margins

    def _losses_with(self, choice: Choice) -> Floats:
        """Return the loss after adding each column."""
        if choice.fit is None:
            margins = self._margins(choice.columns)
            close = abs(margins) <= 1 + _TIE  # No other row can change.
            after = margins[close, None] + self._agreement[close]
            change = self._chances[close] @ (_errors(after) - _errors(margins[close, None]))
            return np.where(self._told > _SOME_NATS, choice.loss + change, np.inf)
        return self._score_test(choice.fit, choice.columns)

    def _score_test(self, fit: Logistic, columns: Sequence[int]) -> Floats:
        """Forecast the log-loss after adding each column to `columns`, by Rao's score test."""
        rows, present = self._rows, self._rows.signals[:, list(columns)]
        chances = expit(fit.log_odds(present))
        spread = rows.weights * chances * (1 - chances)
        left = np.vstack([rows.weights * (rows.truth - chances), spread, present.T * spread])
        sums = (left.astype(np.float32) @ self._single).astype(np.float64)
        slopes, shared = sums[0], sums[1:]
        explained = (shared * np.linalg.solve(fit.curvature, shared)).sum(axis=0)
        own = np.maximum(spread.astype(np.float32) @ self._squares - explained, 0) + 1
        if self._table.features:  # An eigenvector neuron that seems to mislead is only noise.
            slopes = np.maximum(slopes, 0)
        return np.asarray(fit.loss - slopes**2 / own / 2)

    def _losses_without(self, choice: Choice) -> Floats:
        """Return the loss after dropping each column. For a fitted vote it is Wald's test."""
        if choice.fit is None:
            own = self._agreement[:, list(choice.columns)] * self._weights(choice.columns)
            return np.asarray(self._chances @ _errors(self._margins(choice.columns)[:, None] - own))
        variances = np.linalg.inv(choice.fit.curvature).diagonal()
        return np.asarray(choice.loss + (choice.fit.coefficients**2 / variances)[1:] / 2)


def _errors(margins: Floats) -> Floats:
    """Return 1 where a vote is wrong, 1/2 where it ties, and 0 where it is right."""
    return np.add(margins < -_TIE, margins <= _TIE, dtype=np.float32) / np.float64(2)
