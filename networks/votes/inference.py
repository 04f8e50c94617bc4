"""The truth of items from their votes alone, by the method of Dawid and Skene."""

import numpy as np

from channels.numerics.checks import Floats
from networks.votes.ballots import MAX_CELLS, Ballots

MOST_STEPS = 100
SETTLED = 1e-4  # The mean change of an item's probabilities in the last step.
# Made-up votes in each row of a voter's channel: spread over all labels, and on the true one.
SPREAD, DIAGONAL = 0.5, 0.5


def check_inference(ballots: Ballots) -> None:
    """Refuse a table whose probabilities would not fit in memory."""
    if (cells := len(ballots.labels) * len(ballots.items)) > MAX_CELLS:
        raise ValueError(f"to infer labels, items × labels may be {MAX_CELLS:,}, got {cells:,}")


def posteriors(ballots: Ballots) -> Floats:
    """Return the probability of each label, as labels × items. A known truth stays as it is.

    Voter v is a channel C_v, and voters are independent given the truth. Expectation-maximisation
    starts from each label's share of an item's votes, and alternates two sparse products:

        C_v[t, k] ∝ Σ P(item is t), over the items on which v voted k
        P(item is t) ∝ prior[t] Π C_v[t, vote of v]
    """
    size, known = len(ballots.labels), np.flatnonzero(ballots.truth >= 0)
    check_inference(ballots)
    marks, beliefs = ballots.marks(), ballots.counts().T.toarray(order="C")
    by_voter, made_up = marks.T, SPREAD / size + DIAGONAL * np.eye(size)
    possible = np.zeros_like(beliefs)
    possible[:, known] = np.where(np.arange(size)[:, None] == ballots.truth[known], 0, -np.inf)
    beliefs[:, known] = np.exp(possible[:, known])
    beliefs /= beliefs.sum(axis=0)
    for _ in range(MOST_STEPS):
        counts = (by_voter @ beliefs.T).reshape(-1, size, size) + made_up  # Voter, vote, truth.
        channels = np.log(counts / np.einsum("vkt->vt", counts)[:, None]).reshape(-1, size)
        logs = possible + np.log(beliefs.sum(axis=1, keepdims=True) + 1 / size)
        logs += (marks @ channels).T
        before, beliefs = beliefs, np.exp(logs - logs.max(axis=0))
        beliefs /= beliefs.sum(axis=0)
        if np.abs(beliefs - before).sum() < SETTLED * len(ballots.items):
            break
    return np.asarray(beliefs)
