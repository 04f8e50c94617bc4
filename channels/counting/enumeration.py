"""Votes of a few voters with any weights, by listing every outcome of all rows at once."""

import numpy as np

from channels.checks import Floats, Real
from channels.counting.panel import Panel
from channels.logarithms import cancels, log_sum, settle, signed_log_sum
from channels.ties import chance_of_one

_ANSWERS = np.array([-1.0, 1.0, 0.0])[:, None, None]
_CELLS = 2**16


def outcomes(panel: Panel) -> float:
    """How many ways the voters of one row can answer."""
    return float((3.0 if panel.failure.any() else 2.0) ** min(panel.weights.shape[1], 99))


def enumerated_vote(panel: Panel) -> Floats:
    """The `logs` of votes of single voters."""
    rows, step = len(panel.threshold), max(int(_CELLS // outcomes(panel)), 1)
    if rows <= step:
        return _chunk(panel)
    return np.concatenate([_chunk(panel.rows(slice(i, i + step))) for i in range(0, rows, step)])


def _chunk(panel: Panel) -> Floats:
    chances = panel.log_chances()
    sums = _outer_sum(_ANSWERS[: chances.shape[1]] * panel.weights)
    one = chance_of_one(sums - panel.threshold, panel.weights.sum(1))
    masses = np.array([_outer_sum(given) for given in chances])
    zeros, ones = log_sum(masses + np.log(1 - one), 1), log_sum(masses + np.log(one), 1)
    entries = zeros[0], ones[0], zeros[1], ones[1]
    logs = settle(*entries)
    close = cancels(*entries)
    if close.any():
        sizes, signs = panel.log_biases()
        influence = _log_influences(chances[:, :, close], one[:, close])
        logs[close, 4], logs[close, 5] = signed_log_sum(sizes[close] + influence, signs[close])
    return logs


def _outer_sum(values: Floats) -> Real:
    """From ``[answer, row, voter]``, the total for each ``[outcome, row]``."""
    total = np.zeros((1, values.shape[1]))
    for voter in range(values.shape[2]):
        total = (total[:, None] + values[:, :, voter]).reshape(-1, values.shape[1])
    return total


def _log_influences(chances: Floats, one: Floats) -> Floats:
    """ln of each voter's chance of deciding the vote, if those before it saw 1 and the rest 0.

    Switching the voters from 0 to 1 in turn, the bias is the sum of bias × influence.
    """
    _, answers, rows, voters = chances.shape
    influence = np.empty((rows, voters))
    for voter in range(voters):
        split = one.reshape(answers**voter, answers, -1, rows)
        swing = (split[:, 1] - split[:, 0]).reshape(-1, rows)
        others = np.concatenate([chances[1, ..., :voter], chances[0, ..., voter + 1 :]], -1)
        influence[:, voter] = log_sum(_outer_sum(others) + np.log(swing), 0)
    return influence
