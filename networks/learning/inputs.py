"""From columns in raw units to the coordinates that neurons read."""

from dataclasses import dataclass

import numpy as np

from channels.checks import Floats
from networks.learning.samples import Table

MAX_AXES = 1024
WIDE_ROWS = 2048  # The axes of a very wide table come from this many of its rows.


@dataclass(frozen=True, eq=False, repr=False)
class Inputs:
    """Each column's centre and spread, and the principal axes of the scaled columns.

    Within one spread of its centre a column is linear. Beyond, it grows as a logarithm, so that
    neither a heavy tail nor a wild value drowns the other columns.
    """

    centre: Floats
    spread: Floats
    axes: Floats

    def __call__(self, table: Table) -> Floats:
        return _scaled(table, self.centre, self.spread) @ self.axes

    def leading(self, count: int) -> "Inputs":
        """The same inputs, on the first `count` axes alone."""
        return Inputs(self.centre, self.spread, np.ascontiguousarray(self.axes[:, :count]))


def _scaled(table: Table, centre: Floats, spread: Floats) -> Floats:
    with np.errstate(over="ignore"):
        values = (table - centre) / spread
    far = np.flatnonzero(np.abs(values) > 1)
    tails = values.flat[far]
    values.flat[far] = np.copysign(1 + np.minimum(np.log(np.abs(tails)), 20), tails)
    return values


def fit_inputs(table: Table) -> Inputs:
    """Measure the columns. The labels play no part, so nothing leaks into a forecast.

    The spread is the 95th percentile of the deviations that are not zero. That makes units
    irrelevant without magnifying a pixel that is rarely lit, as a standard deviation would.
    """
    rows, width = table.shape
    columns = np.array(table.T, dtype=float, order="C")
    columns.sort()
    centre = columns[:, rows // 2].copy()
    columns -= centre[:, None]
    np.abs(columns, out=columns).sort()
    varying = np.count_nonzero(columns, axis=1)
    spread = columns[np.arange(width), rows - 1 - varying // 20]
    live = varying > 0
    spread[~live] = 1  # Any will do: such a column gets no weight.
    if not live.any():
        return Inputs(centre, spread, np.zeros((width, 1)))
    if live.sum() > WIDE_ROWS:
        table = table[:WIDE_ROWS]
    found = _principal_axes(_scaled(table[:, live], centre[live], spread[live]))
    axes = np.zeros((width, found.shape[1]))
    axes[live] = found
    return Inputs(centre, spread, axes)


def _principal_axes(values: Floats) -> Floats:
    """The axes along which the rows vary, strongest first, scaled to a total variance of 1."""
    values -= values.mean(axis=0)
    wide = values.shape[1] > len(values)
    power, vectors = np.linalg.eigh(values @ values.T if wide else values.T @ values)
    kept = np.flatnonzero(power > 1e-12 * power[-1])[::-1][:MAX_AXES]
    axes = values.T @ (vectors[:, kept] / np.sqrt(power[kept])) if wide else vectors[:, kept]
    scaled: Floats = axes / np.sqrt(power[kept].sum() / len(values))
    return scaled
