"""The rows that a vote of measured deciders may learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from channels.numerics.checks import Floats
from networks.measurement.logistic import fit_logistic, fit_read_out
from networks.measurement.table import Table

_MOST_ROWS = 20_000  # These are plenty to fit one decider's two coefficients.


def pick(signals: Floats, positions: Sequence[int]) -> Floats:
    """Return these columns of `signals`, with silence for a position of -1."""
    picked: Floats = signals[:, list(positions)]
    picked[:, np.less(positions, 0)] = 0
    return picked


class TrainingRows(NamedTuple):
    """Some columns of a table, in all rows but those of one fold.

    `shift` turns log-odds at the table's share of ones into log-odds at the source's prior.
    """

    signals: Floats
    scored: Floats
    truth: Floats
    weights: Floats
    shift: float

    @classmethod
    def of(
        cls, table: Table, fold: int | None, positions: Sequence[int], prior: float
    ) -> "TrainingRows":
        """Take the columns at `positions`, without the rows of `fold`."""
        rows = table.folds != fold
        shift = logit(np.clip(prior, 1e-12, 1 - 1e-12)) - logit(table.sizes[1] / table.sizes.sum())
        return cls(
            pick(table.signals(fold), positions).T.compress(rows, axis=1).T,
            table.scored[list(positions)].astype(np.float64),
            table.truth[rows].astype(np.float64),
            table.weights[rows],
            float(shift),
        )

    def joint_log_odds(self, signals: Floats) -> Floats:
        """Return the log-odds of a 1 in each row of `signals`, given all its columns together."""
        return fit_read_out(self.signals, self.truth, self.weights).log_odds(signals) + self.shift

    def own_log_odds(self, signals: Floats, column: int) -> Floats:
        """Return the log-odds of a 1 given one column alone, and 0 where it is silent."""
        rows = np.flatnonzero(self.signals[:, column])
        rows = rows[:: 1 + len(rows) // _MOST_ROWS]
        fit = fit_logistic(self.signals[rows, column, None], self.truth[rows], self.weights[rows])
        cells = signals[:, column, None]
        return np.where(cells[:, 0], fit.log_odds(cells) + self.shift, 0.0)

    def decisions(self, signals: Floats) -> Floats:
        """Return each cell as -1, 0 or +1. A score becomes the bit that it makes likelier."""
        bits = np.array(signals)
        for column in np.flatnonzero(self.scored).tolist():
            bits[:, column] = np.sign(self.own_log_odds(signals, column))
        return bits

    def posterior_differences(self, signals: Floats) -> Floats:
        """Return P(1) - P(0) given each cell alone, which is what it adds to a soft vote."""
        odds = [self.own_log_odds(signals, column) for column in range(signals.shape[1])]
        return np.tanh(np.array(odds).T / 2)
