"""One vote with any real weights, by meeting in the middle.

The voters are split in two, and each side lists the distinct sums that it can reach. A huge
group is never listed: it forms a side of its own, whose tails are binomial.
"""

import math
from typing import NamedTuple

import numpy as np

from channels.binomial import log_binomial_pmf
from channels.limits import TooCostlyError
from channels.majority_vote.batch import VoteBatch
from channels.majority_vote.equal import equal_vote
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LN2, LOG_SAYS, cancels, log_difference, log_sum, normalise
from channels.numerics.ties import tolerance, vote_size

_LONGEST = 2.2e6  # Sums on one side.
_WORK = 1.5e7  # Sums sorted on the way there.
_STEP = 400  # The overhead of adding one group, in sums.


class _Tally(NamedTuple):
    """The sums that some voters can reach, in rising order, and their chances.

    The first two rows of `masses` hold ln of the chances given 0 and given 1. Two more rows, if
    present, hold the difference of those chances as a gain less a loss.
    """

    sums: Floats
    masses: Floats


def meet_cost(batch: VoteBatch) -> float:
    """Return roughly how many sums the vote would sort, or infinity if they are too many."""
    return _plan(batch)[0]


def meet_vote(batch: VoteBatch) -> Floats:
    """Return the `logs` of one vote."""
    cost, near, far, binomial = _plan(batch)
    if cost == math.inf:
        raise TooCostlyError(
            f"an exact vote is too costly (voters: {batch.copies.sum():,.0f}, distinct weights: "
            f"{len(np.unique(batch.weights)):,}); round the weights to small multiples of one "
            "unit, group equal voters with copies, or simulate the vote"
        )
    slack = tolerance(vote_size(batch.weights[0], batch.copies[0]))

    def meet(with_difference: bool) -> Floats:
        """Return ln of each row of masses summed over the outcomes, as ``[output, row]``."""
        left = _list(batch, near, slack, with_difference)
        cuts = batch.threshold - left.sums[::-1]
        if binomial:
            sides = _binomial_sides(batch.columns(far), cuts - slack, cuts + slack)
        else:
            right = _list(batch, far, slack, with_difference)
            sides = _listed_sides(right, cuts - slack, cuts + slack)
        return np.array([log_sum(_multiply(left.masses[:, ::-1], side)) for side in sides])

    (l00, l10), (l01, l11) = meet(False)
    if not cancels(l00, l01, l10, l11):
        return normalise(l00, l01, l10, l11)[None]
    zero, one = meet(True)[:, 2:]
    bias = log_difference(*one) if l01 < l00 else log_difference(*zero[::-1])
    return normalise(l00, l01, l10, l11, bias)[None]


def _plan(batch: VoteBatch) -> tuple[float, list[int], list[int], bool]:
    """Return the cost, the two sides, and whether the second is a group with binomial tails."""
    weights, copies, failure = batch.weights[0], batch.copies[0], batch.failure[0]
    if len(weights) * _STEP > _WORK:
        return math.inf, [], [], False
    order = np.argsort(weights, kind="stable")
    alike = np.split(order, np.flatnonzero(np.diff(weights[order])) + 1)
    sides: tuple[list[int], list[int]] = ([], [])
    sizes = [0.0, 0.0]
    for members in sorted(alike, key=lambda members: -copies[members].sum()):
        smaller = int(sizes[1] < sizes[0])
        sides[smaller].extend(members.tolist())
        sizes[smaller] += math.log1p(copies[members].sum() * (1 + failure[members].any()))
    listed = sum(_cost(batch, side)[0] for side in sides)
    largest = int(copies.argmax())
    rest = [group for group in order.tolist() if group != largest]
    work, size = _cost(batch, rest)
    work += size * (3e4 if failure[largest] else 15)
    if min(work, listed) > _WORK:
        return math.inf, [], [], False
    return (work, rest, [largest], True) if work < listed else (listed, *sides, False)


def _cost(batch: VoteBatch, groups: list[int]) -> tuple[float, float]:
    """Return the work of listing these groups in turn, and a bound on the number of sums."""
    work, size, before, reach, last = 0.0, 1.0, 1.0, 0.0, None
    whole, span = bool((batch.weights % 1 == 0).all()), 1.0
    for group in groups:
        weight, copies = batch.weights[0, group], float(batch.copies[0, group])
        silent = batch.failure[0, group] > 0
        if weight != last:
            before, reach, last = size, 0.0, weight
        reach, span = reach + copies * (1 + silent), span + 2 * copies * weight
        after = min(before * (reach + 1), span if whole else math.inf)
        sorted_at_once = 1.5 * after if silent else size * (copies + 1)
        work, size = work + (sorted_at_once + _STEP) * (copies if silent else 1), after
        if sorted_at_once > _LONGEST * (1.5 if silent else 1):
            return math.inf, math.inf
    return work, size


def _list(batch: VoteBatch, groups: list[int], slack: float, with_difference: bool) -> _Tally:
    """Return the distinct sums that these groups reach together, with their chances."""
    rows = 4 if with_difference else 2
    tally = _Tally(np.zeros(1), np.array([[0], [0], [-np.inf], [-np.inf]])[:rows])
    for index in groups:
        group = batch.columns([index])
        single = group.failure.any() or group.copies.item() == 1
        part = _one_voter(group) if single else _whole_group(group, with_difference)
        for _ in range(int(group.copies.item()) if single else 1):
            sums = np.add.outer(part.sums, tally.sums).ravel()
            masses = _multiply(part.masses[:rows, :, None], tally.masses[:, None])
            tally = _merge(sums, masses.reshape(rows, -1), slack * 1e-4)
    return tally


def _one_voter(group: VoteBatch) -> _Tally:
    chances = group.log_chances()[..., 0, 0]
    size, sign = (column.item() for column in group.log_biases())
    difference = np.full(chances.shape, -np.inf)
    difference[0, int(sign > 0)] = difference[1, int(sign <= 0)] = size
    sums = np.array([-1, 1, 0])[: chances.shape[1]] * group.weights.item()
    return _Tally(sums, np.concatenate([chances, difference]))


def _whole_group(group: VoteBatch, with_difference: bool) -> _Tally:
    count, weight, logs = group.copies.item(), group.weights.item(), group.voters.logs[0, 0]
    ones = np.arange(count + 1)
    sums = (2 * ones - count) * weight
    masses = log_binomial_pmf(ones, count, logs[LOG_SAYS[1], None], logs[LOG_SAYS[0], None])
    if with_difference:  # Each is the difference of the biases of two neighbouring cuts.
        cuts = np.append(sums, sums[-1] + 2 * weight) - weight
        gain, loss = _binomial_sides(group, cuts, cuts)[1, 2:]
        moved = np.logaddexp([gain[:-1], loss[:-1]], [loss[1:], gain[1:]])
        masses = np.concatenate([masses, moved])
    return _Tally(sums, np.asarray(masses))


def _multiply(first: Floats, second: Floats) -> Floats:
    """Return the masses of two independent parts A and B together.

    Their difference follows from A1 B1 - A0 B0 = (A1 - A0) B1 + A0 (B1 - B0).
    """
    chances = first[:2] + second[:2]
    if len(first) == 2:
        return chances
    return np.concatenate([chances, np.logaddexp(first[2:] + second[1], first[0] + second[2:])])


def _merge(sums: Floats, masses: Floats, rounding: float) -> _Tally:
    """Sort the sums, and join those that differ by no more than `rounding`."""
    order = np.argsort(sums, kind="stable")
    sums, masses = sums[order], masses.take(order, 1)
    starts = np.flatnonzero(np.diff(sums, prepend=-np.inf) > rounding)
    if len(starts) == len(sums):
        return _Tally(sums, masses)
    return _Tally(sums[starts], np.logaddexp.reduceat(masses, starts, 1))


def _listed_sides(tally: _Tally, low: Floats, high: Floats) -> Floats:
    """Return the masses below and above each pair of cuts. Those between count half."""
    first, second = tally.sums.searchsorted(low), tally.sums.searchsorted(high, "right")
    tied = np.flatnonzero(first != second)
    sides = []
    for sums in _running_sums(tally.masses), _running_sums(tally.masses[:, ::-1])[:, ::-1]:
        side = sums.take(first, 1)
        side[:, tied] = np.logaddexp(side[:, tied], sums.take(second[tied], 1)) - LN2
        sides.append(side)
    return np.array(sides)


def _running_sums(masses: Floats) -> Floats:
    """Return ln of the sums of the first 0, 1, ... masses, added in blocks to round less."""
    rows, size = masses.shape
    width = math.isqrt(size) + 1
    padded = np.full((rows, width * width), -np.inf)
    padded[:, 1 : size + 1] = masses
    blocks = np.logaddexp.accumulate(padded.reshape(rows, width, width), 2)
    before = np.logaddexp.accumulate(blocks[:, :-1, -1:], 1)
    np.logaddexp(blocks[:, 1:], before, out=blocks[:, 1:])
    return blocks.reshape(rows, -1)[:, : size + 1]


def _binomial_sides(group: VoteBatch, low: Floats, high: Floats) -> Floats:
    """Do as `_listed_sides` does for one group of equal voters, from its binomial tails."""
    count, weight, each = group.copies.item(), group.weights.item(), np.ones(len(low))
    low, high = np.clip([low / weight, high / weight], -count - 1, count + 1)
    cuts = np.ceil(low), np.floor(high) + 1
    voter = group.voters[0].broadcast_to(each.shape)
    logs = equal_vote(voter, count * each, cuts, group.failure.item() * each, 0 * each)
    l00, l01, l10, l11, size, sign = logs.T
    gain, loss = np.where(sign > 0, size, -np.inf), np.where(sign < 0, size, -np.inf)
    return np.array([[l00, l10, loss, gain], [l01, l11, gain, loss]])
