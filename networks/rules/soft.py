"""Soft votes, which weigh each input by its log-likelihood ratio L.

The likelihood vote decides by the sign of Σ L, and the soft vote by the sign of Σ tanh(L / 2).
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

import channels
from channels.evidence import vote_scores
from channels.numerics.checks import Array, Floats
from channels.numerics.ties import chance_of_one, vote_size
from networks.rules.base import UNSEEN, InputScores, Rule, Tally, Wiring

if TYPE_CHECKING:
    from networks.measurement.training import TrainingRows

# What the sampler keeps of a channel's output: hard decisions alone, every value with them, or
# only what a sum of Gaussian values or a search for the largest needs.
Detail: TypeAlias = Literal["hard", "each", "mean", "extremes"]

FEW_VALUES = 4  # So few copies are drawn one by one, whatever the rule needs.


class SoftRule(Rule):
    """A rule that estimates the bit of its dominator, from the `Evidence` of each input.

    `formula` names the function that combines independent inputs, both in `channels` and in
    `channels.precise`. As it stands, this class is the soft vote.
    """

    name, formula, title = "soft", "soft_vote", "soft vote"
    ordered = False
    soft = additive = True

    def chance(self, seen: Iterable[Tally], wiring: Wiring) -> Array:
        """Add up the scores. A conclusive input scores infinity, and outweighs all the others.

        In judging a tie, a bit counts with its larger score, and a real value with what it adds.
        """
        margin, total, proof, weights = -wiring.threshold, 0.0, 0, []
        for evidence, (zeros, ones, values, repeats) in zip(wiring.evidence, seen, strict=True):
            if hard := values is UNSEEN:
                values, repeats = np.arange(2)[:, None], np.stack([zeros, ones])
            scores = evidence.score(self.name, values)
            if (conclusive := np.isinf(scores)).any():
                proof = proof + (repeats * np.sign(scores) * conclusive).sum(axis=0)
                scores = np.where(conclusive, 0.0, scores)
            terms = repeats * scores
            margin = margin + terms.sum(axis=0)
            weights.append(abs(scores).max() if hard else 0.0)
            total = total + (0.0 if hard else abs(terms).sum(axis=0))
        total = total + vote_size(weights, wiring.counts)
        return np.where(proof, np.greater(proof, 0), chance_of_one(margin, total))

    def scores(self, wiring: Wiring) -> InputScores:
        """Return what each input adds when it is a bit."""
        ratios = np.array([each.log_likelihood_ratio(np.arange(2)) for each in wiring.evidence])
        scores: InputScores = vote_scores(self.name, ratios, np.array(wiring.counts)).tolist()
        return scores

    def fitted_margins(self, training: TrainingRows, signals: Floats, counts: Array) -> Floats:
        """Return the margin of the vote in each row of measured `signals`."""
        return np.asarray(training.posterior_differences(signals) @ counts)

    def detail(self, evidence: channels.Evidence, count: int) -> Detail:
        """Say what the sampler must keep of `count` copies of an input that is not a bit."""
        return "each"

    def reading_cost(self, values: int, direct: bool) -> float:
        """Forecast the operations to read so many values, `direct` if no channel precedes them."""
        return values * (15 if direct else 170)

    def caption(self, wiring: Wiring) -> str:
        """Return the title, with the threshold if there is one."""
        return self.title + f" > {wiring.threshold:.3g}" * bool(wiring.threshold)


class Likelihood(SoftRule):
    """The likelihood-ratio test, which is the best rule for independent inputs."""

    name, formula, title = "likelihood", "likelihood_vote", "likelihood vote"
    weighs_odds = True

    def fitted_margins(self, training: TrainingRows, signals: Floats, counts: Array) -> Floats:
        """Fit all the columns jointly, by logistic regression."""
        return training.joint_log_ratios(signals)

    def detail(self, evidence: channels.Evidence, count: int) -> Detail:
        """Keep only the mean of Gaussian values whose ratio is linear in them."""
        channel, before = evidence.channel, evidence.before
        linear = isinstance(channel, channels.GaussianChannel) and channel.var0 == channel.var1
        direct = before is None or not before.crossover
        return "mean" if linear and direct and count > FEW_VALUES else "each"


SOFT, LIKELIHOOD = SoftRule(), Likelihood()
