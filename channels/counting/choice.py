"""The choice of a method for votes of unequal voters."""

import math

import numpy as np

from channels.binary import BSC, BinaryChannel
from channels.checks import Floats
from channels.counting.contour import contour_vote
from channels.counting.enumeration import enumerated_vote, outcomes
from channels.counting.equal import equal_vote
from channels.counting.panel import Panel, chances, whole_multiple
from channels.counting.recursion import recursive_vote
from channels.counting.shortcuts import equal_logs, logs_from_tails, small_tail
from channels.counting.silent import LEAST_VARIANCE, silent_vote
from channels.counting.tally import tally_cost, tally_vote
from channels.counting.unequal import unequal_vote
from channels.logarithms import from_flips
from channels.ties import chance_of_one, whole_cuts


def panel_vote(panel: Panel) -> Floats:
    """The `logs` of each row's vote."""
    rows = len(panel.threshold)
    single = bool((panel.copies == 1).all())
    if single and (panel.weights == 1).all():
        return _whole_vote(panel, single=True, plain=True)
    if single and outcomes(panel) <= max(256, 4096 / rows):
        return enumerated_vote(panel)
    layout = np.concatenate([panel.copies, panel.weights], 1)
    if (layout == layout[0]).all():
        return _same_layout(panel)
    which = np.unique(layout, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(which, kind="stable")
    logs = np.empty((rows, 6))
    for members in np.split(order, np.flatnonzero(np.diff(which[order])) + 1):
        logs[members] = _same_layout(panel.rows(members))
    return logs


def _same_layout(panel: Panel) -> Floats:
    """Votes whose rows have the same copies and weights."""
    heard = panel.copies[0] * panel.weights[0] > 0
    if not heard.any():
        one = chance_of_one(-panel.threshold, 0.0)
        return from_flips(one, 1 - one)
    if not heard.all():
        panel = panel.columns(heard)
    factor = whole_multiple(panel.weights[0])
    if factor is None or factor * (panel.weights[0] @ panel.copies[0]) > 4e15:
        return np.concatenate([tally_vote(row) for row in _each_row(panel)])
    weights = np.rint(panel.weights * factor)
    panel = panel._replace(weights=weights, threshold=panel.threshold * factor)
    if weights.shape[1] == 1:
        count, cuts = panel.copies[:, 0], whole_cuts(panel.threshold, panel.copies[:, 0])
        return equal_vote(panel.voters[:, 0], count, cuts, panel.failure[:, 0], 0 * count)
    return _whole_vote(panel, bool((panel.copies == 1).all()), bool((weights[0] == 1).all()))


def _whole_vote(panel: Panel, single: bool, plain: bool) -> Floats:
    """The same, with whole-number weights. They are all 1 if `plain`, as are `single` copies."""
    rows, groups = panel.weights.shape
    silent = bool(panel.failure.any())
    if plain and rows == 1 and (single or panel.copies.sum() < 10_000):
        one = panel if single else _spelled_out(panel)
        failure = one.failure[0] if silent else None
        if quick := quick_vote(one.voters[0], float(panel.threshold[0]), failure):
            return np.array([quick])
    voters, total = panel.copies[0].sum(), panel.copies[0] @ panel.weights[0]
    seconds = voters * (5e-6 + rows * total * (6e-9 if silent else 2e-9))  # Of the recursion.
    if seconds < rows * (1e-4 if plain and not silent else 1e-3):
        return _recursive(panel)
    if rows > 1:
        return np.concatenate([_whole_vote(row, single, plain) for row in _each_row(panel)])
    if groups < 20 and tally_cost(panel) < 1e5:
        return tally_vote(panel)
    if (logs := contour_vote(panel, min(seconds / 2, 4))) is not None:
        return logs
    if seconds < 8 and total < 1e7 and tally_cost(panel) > seconds * 5e6:
        return _recursive(panel)
    return tally_vote(panel)


def quick_vote(
    voters: BinaryChannel, threshold: float, failure: Floats | None
) -> list[float] | None:
    """The `logs` of one vote with unit weights, if they are within easy reach of floats."""
    (n,), (low, high) = voters.shape, _cuts(threshold, voters.shape[0])
    mirror = isinstance(voters, BSC) and not threshold
    if n > 50:
        if failure is not None:
            return silent_vote(voters, failure, low, high, mirror) if n > LEAST_VARIANCE else None
        return unequal_vote(voters, (low + n + 1) // 2, (high + n + 1) // 2, mirror)
    tails, silent = [], [] if failure is None else failure.tolist()
    for sent in range(2 - mirror):
        zeros, ones = chances(voters, sent)
        if (tail := small_tail(zeros.tolist(), ones.tolist(), silent, low, high)) is None:
            return None
        tails.append(tail)
    logs = logs_from_tails(*tails[0], tails[-1][0] ^ mirror, tails[-1][1])
    return None if math.isnan(logs[4]) else logs


def quick_equal_vote(
    voter: BinaryChannel, count: int, threshold: float, failure: float
) -> list[float] | None:
    """The same for `count` copies of one voter."""
    if failure:
        if count > 24:
            return None
        return quick_vote(voter.broadcast_to((count,)), threshold, np.full(count, failure))
    low, high = _cuts(threshold, count)
    return equal_logs(voter.logs.tolist(), count, (low + count + 1) // 2, (high + count + 1) // 2)


def _cuts(threshold: float, voters: int) -> tuple[int, int]:
    low, high = whole_cuts(threshold, voters) if threshold else (0, 1)
    return int(low), int(high)


def _spelled_out(panel: Panel) -> Panel:
    """The same votes with a column for each copy. Only its `copies` are then out of date."""
    return panel.columns(np.arange(panel.copies.shape[1]).repeat(panel.copies[0].astype(np.intp)))


def _recursive(panel: Panel) -> Floats:
    logs = recursive_vote(_spelled_out(panel) if (panel.copies[0] > 1).any() else panel)
    for row in np.flatnonzero(np.isnan(logs[:, 4])):
        one = panel.rows([row])
        careful = contour_vote(one) if tally_cost(one) > 1e5 else None
        logs[row] = (tally_vote(one) if careful is None else careful)[0]
    return logs


def _each_row(panel: Panel) -> list[Panel]:
    return [panel.rows(slice(row, row + 1)) for row in range(len(panel.threshold))]
