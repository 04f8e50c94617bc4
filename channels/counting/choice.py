"""The choice of a method for votes of unequal voters."""

import math

import numpy as np

from channels.checks import Floats
from channels.counting.contour import contour_vote
from channels.counting.enumeration import enumerated_vote, outcomes
from channels.counting.equal import equal_vote
from channels.counting.panel import Panel, whole_multiple
from channels.counting.recursion import recursive_vote
from channels.counting.shortcuts import logs_from_tails, small_tail
from channels.counting.tally import tally_cost, tally_vote
from channels.counting.unequal import unequal_vote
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
        return np.log([1 - one, one, 1 - one, one, 0 * one, 1 + 0 * one]).T  # type: ignore[no-any-return]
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
    if single and plain and rows == 1 and (logs := _quick_vote(panel)) is not None:
        return logs
    silent = bool(panel.failure.any())
    voters, total = panel.copies[0].sum(), panel.copies[0] @ panel.weights[0]
    seconds = voters * (5e-6 + rows * total * (6e-9 if silent else 2e-9))  # Of the recursion.
    if seconds < rows * (5e-2 if single and not plain else 1e-3 if silent or not single else 2e-4):
        return _recursive(panel)
    if rows > 1:
        return np.concatenate([_whole_vote(row, single, plain) for row in _each_row(panel)])
    if groups < 20 and tally_cost(panel) < 1e5:
        return tally_vote(panel)
    if (logs := contour_vote(panel)) is not None:
        return logs
    if seconds < 2 and total < 1e7 and tally_cost(panel) > seconds * 5e6:
        return _recursive(panel)
    return tally_vote(panel)


def _quick_vote(panel: Panel) -> Floats | None:
    """One vote with unit weights, if its answer is within easy reach of floats."""
    voters = panel.weights.shape[1]
    threshold = float(panel.threshold[0])
    low, high = map(float, whole_cuts(threshold, voters)) if threshold else (0.0, 1.0)
    if voters > 28:
        if panel.failure.any():
            return None
        return unequal_vote(panel, math.ceil((low + voters) / 2), math.ceil((high + voters) / 2))
    tails, failure = [], panel.failure[0].tolist()
    for sent in range(1 if panel.symmetric else 2):
        zeros, ones = panel.chances(sent)
        if (tail := small_tail(zeros[0].tolist(), ones[0].tolist(), failure, low, high)) is None:
            return None
        tails.append(tail)
    bit, log = tails[0]
    logs = logs_from_tails(bit, log, *(tails[1] if len(tails) == 2 else (1 - bit, log)))
    return None if math.isnan(logs[4]) else np.array([logs])


def _recursive(panel: Panel) -> Floats:
    spelled = panel
    if (panel.copies[0] > 1).any():
        spelled = panel.columns(
            np.arange(panel.copies.shape[1]).repeat(panel.copies[0].astype(int))
        )
    logs = recursive_vote(spelled)
    for row in np.flatnonzero(np.isnan(logs[:, 4])):
        one = panel.rows([row])
        careful = contour_vote(one) if tally_cost(one) > 1e5 else None
        logs[row] = (tally_vote(one) if careful is None else careful)[0]
    return logs


def _each_row(panel: Panel) -> list[Panel]:
    return [panel.rows(slice(row, row + 1)) for row in range(len(panel.threshold))]
