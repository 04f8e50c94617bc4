"""The choice of a method for a vote. Each method returns the `logs` of the result.

====================  ======================================================================
Module                Used for
====================  ======================================================================
`scalar`              One vote of equal voters, or of up to 210 unequal ones, of weight 1
`symmetric`           Arrays of plain majorities of equal symmetric voters
`equal`               Any other equal voters, who may be silent or correlated
`poisson_binomial`    One vote of many unequal voters of weight 1
`silent`              The same for over 20,000 voters who may be silent
`enumeration`         A few voters with any weights, in many votes at once
`recursion`           Small whole-number weights, in many votes at once
`contour`             One vote of large groups with whole-number weights
`meet_in_the_middle`  One vote with any real weights, and whatever the others decline
====================  ======================================================================
"""

import numpy as np

from channels.binary import BSC, BinaryChannel
from channels.majority_vote.batch import VoteBatch
from channels.majority_vote.contour import contour_vote
from channels.majority_vote.enumeration import enumerated_vote, outcomes
from channels.majority_vote.equal import equal_vote
from channels.majority_vote.meet_in_the_middle import meet_cost, meet_vote
from channels.majority_vote.poisson_binomial import poisson_binomial_vote
from channels.majority_vote.recursion import recursive_vote
from channels.majority_vote.scalar import MOST_VOTERS, equal_logs, small_vote
from channels.majority_vote.silent import silent_vote
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LOG_BIAS, from_flips
from channels.numerics.ties import chance_of_one, whole_cuts, whole_multiple


def batch_vote(batch: VoteBatch) -> Floats:
    """Return the `logs` of each row's vote."""
    rows = len(batch.threshold)
    single = bool((batch.copies == 1).all())
    if single and (batch.weights == 1).all():
        return _whole_vote(batch, single=True, unit=True)
    if single and outcomes(batch) <= max(256, 4096 / rows):
        return enumerated_vote(batch)
    layout = np.concatenate([batch.copies, batch.weights], 1)
    if (layout == layout[0]).all():
        return _same_layout(batch)
    which = np.unique(layout, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(which, kind="stable")
    logs = np.empty((rows, 6))
    for members in np.split(order, np.flatnonzero(np.diff(which[order])) + 1):
        logs[members] = _same_layout(batch.rows(members))
    return logs


def _same_layout(batch: VoteBatch) -> Floats:
    """Return the `logs` of votes whose rows have the same copies and weights."""
    heard = batch.copies[0] * batch.weights[0] > 0
    if not heard.any():
        one = chance_of_one(-batch.threshold, 0.0)
        return from_flips(one, 1 - one)
    if not heard.all():
        batch = batch.columns(heard)
    factor = whole_multiple(batch.weights[0])
    if factor is None or factor * (batch.weights[0] @ batch.copies[0]) > 4e15:
        return np.concatenate([meet_vote(row) for row in batch.chunks(1)])
    weights = np.rint(batch.weights * factor)
    batch = batch._replace(weights=weights, threshold=batch.threshold * factor)
    if weights.shape[1] == 1:
        count, cuts = batch.copies[:, 0], whole_cuts(batch.threshold, batch.copies[:, 0])
        return equal_vote(batch.voters[:, 0], count, cuts, batch.failure[:, 0], 0 * count)
    return _whole_vote(batch, bool((batch.copies == 1).all()), bool((weights[0] == 1).all()))


def _whole_vote(batch: VoteBatch, single: bool, unit: bool) -> Floats:
    """Return the `logs` of such votes, when their weights are whole numbers.

    `single` says that every entry is one voter, and `unit` that every weight is 1.
    """
    rows, groups = batch.weights.shape
    silent = bool(batch.failure.any())
    if unit and rows == 1 and (single or batch.copies.sum() < 10_000):
        one = batch if single else _expand_copies(batch)
        failure = one.failure[0] if silent else None
        if quick := quick_vote(one.voters[0], float(batch.threshold[0]), failure):
            return np.array([quick])
    voters, total = batch.copies[0].sum(), batch.copies[0] @ batch.weights[0]
    seconds = voters * (5e-6 + rows * total * (6e-9 if silent else 2e-9))  # Of the recursion.
    if seconds < rows * (1e-4 if unit and not silent else 1e-3):
        return _recursive(batch)
    if rows > 1:
        return np.concatenate([_whole_vote(row, single, unit) for row in batch.chunks(1)])
    if groups < 20 and meet_cost(batch) < 1e5:
        return meet_vote(batch)
    if (logs := contour_vote(batch, min(seconds / 2, 4))) is not None:
        return logs
    if seconds < 8 and total < 1e7 and meet_cost(batch) > seconds * 5e6:
        return _recursive(batch)
    return meet_vote(batch)


def quick_vote(
    voters: BinaryChannel, threshold: float, failure: Floats | None
) -> list[float] | None:
    """Return the `logs` of one vote with unit weights, or None if floats cannot hold them."""
    (n,), (low, high) = voters.shape, _cuts(threshold, voters.shape[0])
    mirror = isinstance(voters, BSC) and not threshold
    if n <= (MOST_VOTERS if failure is None else 50):
        return small_vote(voters, failure, low, high, mirror)
    if failure is not None:
        return silent_vote(voters, failure, low, high, mirror)
    return poisson_binomial_vote(voters, (low + n + 1) // 2, (high + n + 1) // 2, mirror)


def quick_equal_vote(
    voter: BinaryChannel, count: int, threshold: float, failure: float
) -> list[float] | None:
    """Do as `quick_vote` does, for `count` copies of one voter."""
    if failure:
        if count > 24:
            return None
        return quick_vote(voter.broadcast_to((count,)), threshold, np.full(count, failure))
    low, high = _cuts(threshold, count)
    return equal_logs(voter.logs.tolist(), count, (low + count + 1) // 2, (high + count + 1) // 2)


def _cuts(threshold: float, voters: int) -> tuple[int, int]:
    """Return the least sum of ±1 answers that ties or wins, and the least that wins."""
    low, high = whole_cuts(threshold, voters) if threshold else (0, 1)
    return int(low), int(high)


def _expand_copies(batch: VoteBatch) -> VoteBatch:
    """Give each copy a column of its own. The result's `copies` must not be read."""
    return batch.columns(np.arange(batch.copies.shape[1]).repeat(batch.copies[0].astype(np.intp)))


def _recursive(batch: VoteBatch) -> Floats:
    """Use the recursion, and another method for any row whose bias it cannot hold."""
    logs = recursive_vote(_expand_copies(batch) if (batch.copies[0] > 1).any() else batch)
    for row in np.flatnonzero(np.isnan(logs[:, LOG_BIAS])):
        one = batch.rows([int(row)])
        careful = contour_vote(one) if meet_cost(one) > 1e5 else None
        logs[row] = (meet_vote(one) if careful is None else careful)[0]
    return logs
