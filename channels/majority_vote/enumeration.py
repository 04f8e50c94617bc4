"""Votes of a few voters with any weights, by listing every outcome of all rows at once."""

import numpy as np

from channels.majority_vote.batch import VoteBatch
from channels.numerics import logarithms
from channels.numerics.checks import Floats
from channels.numerics.logarithms import cancels, log_sum, normalise, pack, signed_log_sum
from channels.numerics.ties import chance_of_one

_ANSWERS = np.array([-1.0, 1.0, 0.0])[:, None, None]
_CELLS = 2**16


def outcomes(batch: VoteBatch) -> float:
    """Return the number of ways in which the voters of one row can answer."""
    return float((3.0 if batch.failure.any() else 2.0) ** min(batch.weights.shape[1], 99))


def enumerated_vote(batch: VoteBatch) -> Floats:
    """Return the `logs` of votes of single voters."""
    chunks = batch.chunks(max(int(_CELLS // outcomes(batch)), 1))
    return np.concatenate([_chunk(chunk) for chunk in chunks])


def _chunk(batch: VoteBatch) -> Floats:
    chances = batch.log_chances()
    sums = _outer_sum(_ANSWERS[: chances.shape[1]] * batch.weights)
    one = chance_of_one(sums - batch.threshold, batch.weights.sum(1))
    masses = np.array([_outer_sum(given) for given in chances])
    zeros, ones = log_sum(masses + np.log(1 - one), 1), log_sum(masses + np.log(one), 1)
    entries = zeros[0], ones[0], zeros[1], ones[1]
    logs = normalise(*entries)
    close = cancels(*entries)
    if close.any():
        sizes, signs = batch.log_biases()
        influence = _log_influences(chances[:, :, close], one[:, close])
        bias = signed_log_sum(sizes[close] + influence, signs[close])
        logs[close, logarithms.SIGNED_BIAS] = pack(*bias)
    return logs


def _outer_sum(values: Floats) -> Floats:
    """Sum values indexed by ``[answer, row, voter]`` into totals for ``[outcome, row]``."""
    total = np.zeros((1, values.shape[1]))
    for voter in range(values.shape[2]):
        total = (total[:, None] + values[:, :, voter]).reshape(-1, values.shape[1])
    return total


def _log_influences(chances: Floats, one: Floats) -> Floats:
    """Return ln of each voter's chance of deciding, if those before it saw 1 and the rest 0.

    When the voters are switched from 0 to 1 in turn, each adds its bias times this influence to the
    bias of the vote.
    """
    _, answers, rows, voters = chances.shape
    influence = np.empty((rows, voters))
    for voter in range(voters):
        split = one.reshape(answers**voter, answers, -1, rows)
        swing = (split[:, 1] - split[:, 0]).reshape(-1, rows)
        others = np.concatenate([chances[1, ..., :voter], chances[0, ..., voter + 1 :]], -1)
        influence[:, voter] = log_sum(_outer_sum(others) + np.log(swing), 0)
    return influence
