"""Cross-validation: comparing networks by their scores on rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from channels.numerics.checks import Floats, Indices
from networks.learning.fitted import LearnedNetwork, Trial
from networks.learning.folds import Folds
from networks.learning.forecast import Forecast, decision_costs, forecast_of, prior_shift
from networks.learning.neurons import Neurons
from networks.learning.vote import FinalVote, fit_votes

RISE_NATS = 1.5  # In the summed log-loss: chance alone seldom gives more.
RISE_SHARE = 1e-3  # Of the labels' entropy: less is not worth more neurons, however sure.
BATCH = 2**15  # Scores fitted at once: enough to spread Python's overhead, and still in cache.
RIVALS = 6
RIVAL_NATS = 10  # A network this near the chosen one might have been chosen on other rows.
LUCKY_NATS = 15  # The best of the networks tried hardly ever gains this much on random labels.
DEPENDENCE = 0.35  # On real sets of a few hundred rows, the count varies about this much more.
MANY_ROWS = 4000  # Among this many, one row hardly sways the result on another.


class Validation(NamedTuple):
    """A network's out-of-sample scores, the vote fitted to them, and its summed log-loss."""

    scores: Floats
    vote: FinalVote
    loss: float


class CrossValidator:
    """Fit the final vote to out-of-sample scores, and keep a record of the widths tried.

    A fall in the loss of more than `rise` counts as a rise in capacity. Unless `biased`, the vote's
    biases stay at the logarithms of the priors.
    """

    def __init__(self, folds: Folds, priors: Any, costs: Any, *, biased: bool = True) -> None:
        self.folds, self._biased = folds, biased
        self.stakes = decision_costs(folds.data, priors, costs)
        self._leaders: list[Validation] = []
        counts = np.bincount(folds.codes)
        # Unequal weights leave fewer independent rows, by Kish's design effect.
        self._effect = float(np.square(folds.weights).mean() / folds.weights.mean() ** 2)
        self._weights = folds.weights / self._effect
        self._entropy = float(counts @ np.log(counts.sum() / counts)) / self._effect
        self.rise = max(RISE_NATS, RISE_SHARE * self._entropy)
        self.steps: list[Trial] = []

    def evaluate(self, scores: Floats) -> list[Validation]:
        """Evaluate several networks. `scores` is networks × layers × classes × judged rows."""
        fits = self._fit(scores, self.folds.codes, self._weights)
        results = [Validation(own, *fit) for own, fit in zip(scores, fits, strict=True)]
        self._leaders = sorted(self._leaders + results, key=lambda one: one.loss)[:RIVALS]
        return results

    def record(self, layer: str, widths: Sequence[int], scores: Floats) -> list[Validation]:
        """Evaluate and note a network for each of a layer's `widths`."""
        results = self.evaluate(scores)
        for width, (own, vote, _) in zip(widths, results, strict=True):
            forecast = self._forecast(vote.log_probabilities(own))
            self.steps.append(Trial(layer, width, forecast.capacity, forecast.error))
        return results

    def conclude(self, chosen: Validation, neurons: Neurons, stopped: str) -> LearnedNetwork:
        """Return the network of these neurons, with the chosen vote and its forecast.

        The best of many looks better than it is. So each fold is forecast by whichever close rival
        the other folds prefer, with a vote fitted to them alone.

        Where a network has learned mostly noise, two rows that help each other are both judged
        right, which doubles the variance of the count of errors. That goes into the instability,
        in full up to a gain that luck can reach, and from twice that gain only in the part
        that any small set shows.
        """
        close = (one for one in self._leaders if abs(one.loss - chosen.loss) < RIVAL_NATS)
        rivals = [chosen, *(one for one in close if one is not chosen)]
        codes, layers = self.folds.codes, max(len(one.scores) for one in rivals)
        scores = np.zeros((len(rivals), layers, *chosen.scores.shape[1:]))
        gains = np.zeros(scores.shape[:2])
        for place, (own, vote, _) in enumerate(rivals):
            scores[place, : len(own)], gains[place, : len(own)] = own, vote.gains

        def predict(_: int, rows: Indices) -> Floats:
            others = np.delete(np.arange(len(codes)), rows)
            fits = self._fit(scores[..., others], codes[others], self._weights[others], gains)
            best = int(np.argmin([loss for _, loss in fits]))
            return fits[best][0].log_probabilities(scores[best][..., rows])

        vote = FinalVote(chosen.vote.gains, chosen.vote.biases + prior_shift(codes, self.stakes))
        forecast = self._forecast(self.folds.cross(predict))
        least = DEPENDENCE * max(0, 1 - len(codes) / MANY_ROWS)
        share = np.clip(2 - (self._entropy - chosen.loss) / LUCKY_NATS, least, 1)
        share = (1 + share) * self._effect - 1
        variance = share * forecast.error * (1 - forecast.error) / forecast.effective_rows
        return LearnedNetwork(
            classes=self.folds.data.classes,
            columns=self.folds.data.columns,
            encoder=self.folds.data.encoder,
            inputs=None,
            neurons=neurons,
            winners=None,
            vote=vote,
            forecast=replace(forecast, instability=float(np.sqrt(max(variance, 0)))),
            steps=tuple(self.steps),
            stopped=stopped,
            copies=self.folds.copies,
        )

    def _forecast(self, logs: Floats) -> Forecast:
        return forecast_of(logs, self.folds.codes, self.folds.weights, self.stakes)

    def _fit(
        self, scores: Floats, codes: Indices, weights: Floats, gains: Floats | None = None
    ) -> list[tuple[FinalVote, float]]:
        fits: list[tuple[FinalVote, float]] = []
        step = max(1, BATCH // scores[0].size)
        for batch in (slice(start, start + step) for start in range(0, len(scores), step)):
            known = None if gains is None else gains[batch]
            votes, losses = fit_votes(
                scores[batch], codes, weights, biased=self._biased, gains=known
            )
            fits += zip(votes, losses.tolist(), strict=True)
        return fits
