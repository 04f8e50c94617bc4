"""Panels as measured networks: the forecast for one drawn at random, and the best one chosen."""

from bisect import bisect_left

import numpy as np

from networks.builders import measured_graph
from networks.growth.growing import grow
from networks.growth.history import Growth
from networks.measurement.table import FOLDS, Table
from networks.model.building import Graph
from networks.reduction.measurement import row_interval
from networks.votes.ballots import Ballots
from networks.votes.crowd import Crowd
from networks.votes.layout import WRONG_ALIKE
from networks.votes.measured import rows_of


def forecast_graph(crowd: Crowd, size: int, interval: tuple[float, float]) -> Graph:
    """Return a network whose one measured node errs as `size` voters are forecast to.

    Its tally counts as many items as still give an interval around the panel's own.
    """
    cases, labels = crowd.cases, crowd.ballots.labels
    shares, errors = cases.sizes / cases.sizes.sum(), np.zeros(len(labels))
    for group, fit in zip(cases.groups, cases.fits, strict=True):
        errors[group.classes] = fit.errors(np.array([float(size)]))[0]
    error = float(shares @ errors)

    def too_sure(rows: int) -> bool:
        low, high = row_interval(error, rows)
        return low > interval[0] or high < interval[1]

    rows = max(1, bisect_left(range(1, round(cases.sizes.sum()) + 1), True, key=too_sure))
    notes = [f"The panel of {size:,} is measured as one node, by its forecast."]
    if len(labels) != 2 or not shares.all():
        shares, errors, labels = np.full(2, 0.5), np.full(2, error), (0, 1)
        notes.append("The truth stands as a fair bit, which is flipped when the vote is wrong.")
    tally = rows * shares * np.where(np.eye(2), 1 - errors, errors)
    graph = measured_graph(
        Table.of_tally("voters", tally, labels), ["voters"], "majority", source="truth"
    )
    graph.graph["assumptions"] = notes
    return graph


def chosen_panel(ballots: Ballots, most: int) -> Growth | None:
    """Grow a majority of up to `most` of the voters who saw half of the items with a truth."""
    known = ballots.truth >= 0
    seen = np.bincount(ballots.voter[known[ballots.item]], minlength=len(ballots.voters))
    if known.sum() < 2 * FOLDS or (busy := 2 * seen >= known.sum()).sum() < 2:
        return None
    kept = busy[ballots.voter]
    pool = ballots._replace(
        item=ballots.item[kept],
        voter=(np.cumsum(busy) - 1)[ballots.voter[kept]],
        vote=ballots.vote[kept],
        voters=[ballots.voters[place] for place in np.flatnonzero(busy)],
    )
    graded = len(ballots.labels) != 2 or np.ptp(ballots.truth[known]) == 0
    graph = measured_graph(rows_of(pool, bool(graded)).table(), [], "majority")
    if graded:
        graph.graph["assumptions"] = [WRONG_ALIKE]
    growth = grow(graph, budget=most)
    return growth if growth.added else None
