"""The rows that a vote of measured deciders may learn from, and the logistic fit to them.

Logistic regression is the likelihood-ratio vote of deciders that err together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from channels.numerics.checks import Floats
from networks.measurement.table import Table

_MOST_ROWS = 20_000  # These are plenty to fit one decider's two coefficients.
_TOLERANCE = 1e-2  # Twice the nats of summed log-loss that the last step may leave.
_MOST_STEPS = 60
_INTERCEPT_PENALTY = 1e-3  # Keeps the intercept finite if a fold lacks a class.


def pick(signals: Floats, positions: Sequence[int]) -> Floats:
    """Return these columns of `signals`, with silence for a position of -1."""
    picked: Floats = signals[:, list(positions)]
    picked[:, np.less(positions, 0)] = 0
    return picked


class TrainingRows(NamedTuple):
    """Some columns of a table, in all rows but those of one fold.

    `shift` turns log-odds at the table's share of ones into log-odds at the source's prior, and
    `prior_odds` are the log-odds of that prior.
    """

    signals: Floats
    scored: Floats
    truth: Floats
    weights: Floats
    shift: float
    prior_odds: float

    @classmethod
    def of(
        cls, table: Table, fold: int | None, positions: Sequence[int], prior: float
    ) -> "TrainingRows":
        """Take the columns at `positions`, without the rows of `fold`."""
        rows = table.folds != fold
        odds = float(logit(np.clip(prior, 1e-12, 1 - 1e-12)))
        return cls(
            pick(table.signals(fold), positions).T.compress(rows, axis=1).T,
            table.scored[list(positions)].astype(np.float64),
            table.truth[rows].astype(np.float64),
            table.weights[rows],
            odds - float(logit(table.share_of_ones)),
            odds,
        )

    def joint_log_ratios(self, signals: Floats) -> Floats:
        """Return the log-likelihood ratio of each row of `signals`, all its columns together."""
        fit = fit_read_out(self.signals, self.truth, self.weights)
        return fit.log_odds(signals) + self.shift - self.prior_odds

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


class Logistic(NamedTuple):
    """The fitted model ln(P(1) / P(0)) = intercept + Σ weight × signal.

    Attributes
    ----------
    coefficients
        The intercept, and then the weights.
    curvature
        The second derivatives of the loss by the coefficients.
    loss
        The summed log-loss in nats, with its penalty.
    """

    coefficients: Floats
    curvature: Floats
    loss: float

    def log_odds(self, signals: Floats) -> Floats:
        """Return the log-odds of a 1 for each row of `signals`."""
        odds: Floats = signals @ self.coefficients[1:] + self.coefficients[0]
        return odds


def fit_logistic(
    signals: Floats,
    truth: Floats,
    weights: Floats,
    penalty: float = 1.0,
    start: Floats | None = None,
) -> Logistic:
    """Minimise Σ weight × log-loss + penalty × |coefficients|² / 2 by Newton's method."""
    design = np.vstack([np.ones(len(truth)), signals.T])
    ridge = np.r_[_INTERCEPT_PENALTY, np.full(len(design) - 1, penalty)]
    signs = 1 - 2.0 * truth

    def loss_at(point: Floats) -> tuple[float, Floats]:
        against = signs * (point @ design)
        surprise = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
        return float(weights @ surprise + ridge @ point**2 / 2), against

    point = np.zeros(len(design)) if start is None else start
    loss, against = loss_at(point)
    for _ in range(_MOST_STEPS):
        wrong = expit(against)
        slope = design @ (weights * signs * wrong) + ridge * point
        scaled = design * np.sqrt(weights * wrong * (1 - wrong))
        curvature = scaled @ scaled.T + np.diag(ridge)
        step = np.linalg.solve(curvature, slope)
        if slope @ step < _TOLERANCE:
            break
        while (trial := loss_at(point - step))[0] > loss + _TOLERANCE / 100:
            step /= 2
        point, (loss, against) = point - step, trial
    return Logistic(point, curvature, loss)


def fit_read_out(signals: Floats, truth: Floats, weights: Floats) -> Logistic:
    """Fit a logistic regression whose penalty suits the rows, by MacKay's evidence rule.

    The rule is penalty = (weights that the rows determine) / |weights|². Many weak deciders on few
    rows get a large penalty, and so do not memorise the rows.
    """
    penalty, fit = 1.0, fit_logistic(signals, truth, weights)
    for _ in range(8 if signals.shape[1] > 1 and weights.sum() < 1000 * signals.shape[1] else 0):
        determined = (1 - penalty * np.linalg.inv(fit.curvature).diagonal()[1:]).sum()
        size = float(np.square(fit.coefficients[1:]).sum())
        before, penalty = penalty, float(np.clip(determined / (size + 1e-12), 0.05, 1e4))
        if 0.8 < penalty / before < 1.25:
            break
        fit = fit_logistic(signals, truth, weights, penalty, fit.coefficients)
    return fit
