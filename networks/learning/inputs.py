"""From columns in raw units to the coordinates that neurons read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from channels.numerics.checks import Floats
from networks.learning.folds import FOLDS
from networks.learning.samples import Table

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


def _measure_columns(table: Table) -> tuple[Floats, Floats]:
    """Each column's median, and the 95th percentile of its deviations that are not zero.

    That spread makes units irrelevant without magnifying a pixel that is rarely lit, as a standard
    deviation would. It is 0 for a constant column.
    """
    rows, width = table.shape
    columns = np.array(table.T, dtype=float, order="C")
    columns.sort()
    centre = columns[:, rows // 2].copy()
    columns -= centre[:, None]
    np.abs(columns, out=columns).sort()
    return centre, columns[np.arange(width), rows - 1 - np.count_nonzero(columns, axis=1) // 20]


class Frame:
    """Fits `Inputs` to some rows, in random order, and gives those rows' own coordinates.

    `reach` is the most axes on which `as_new` can place them.
    """

    def __init__(self, table: Table) -> None:
        centre, spread = _measure_columns(table)
        live = spread > 0
        spread[~live] = 1  # Any will do: such a column gets no weight.
        values = _scaled(table[:, live], centre[live], spread[live])
        self._fitted = min(len(values), WIDE_ROWS) if live.sum() > WIDE_ROWS else len(values)
        found = _principal_axes(values[: self._fitted]) if live.any() else np.zeros((0, 1))
        axes = np.zeros((len(live), found.shape[1]))
        axes[live] = found
        self.inputs = Inputs(centre, spread, axes)
        self.coordinates: Floats = values @ found
        self._placed: dict[int, Floats] = {}
        # The axes span new rows too, unless it was the number of rows that limited them.
        self._complete = (
            found.shape[1] < self._fitted * (1 - 1 / FOLDS) or found.shape[1] == live.sum()
        )
        self.reach = (
            found.shape[1] if self._complete else max(1, self._fitted * (FOLDS - 1) // FOLDS - 1)
        )

    def as_new(self, count: int) -> Floats:
        """The rows on the first `count` axes, distributed as new rows would be.

        Axes that leave something out favour the rows that they were fitted to, which then lie
        farther out than new rows, and would teach false variances and distances. So each fold is
        projected on the other folds' axes, turned to match ours as nearly as possible.
        """
        if count in self._placed:
            return self._placed[count]
        placed = self._placed[count] = self.coordinates[:, :count].copy()
        if count < self.coordinates.shape[1] or not self._complete:
            for rows, centre, axes in self._folds:
                left, _, right = np.linalg.svd(axes[:count, :count], full_matrices=False)
                offsets = (self.coordinates[rows] - centre) @ axes[:, :count]
                placed[rows] = centre[:count] + offsets @ (left @ right).T
        return placed

    @cached_property
    def _folds(self) -> list[tuple[slice, Floats, Floats]]:
        """Each fold's rows, with the mean and the unit axes of the others."""
        folds = []
        for rows in (slice(fold, self._fitted, FOLDS) for fold in range(FOLDS)):
            others = np.delete(self.coordinates[: self._fitted], rows, axis=0)
            axes = _principal_axes(others)
            folds.append((rows, others.mean(axis=0), axes / np.linalg.norm(axes, axis=0)))
        return folds


def _principal_axes(rows: Floats) -> Floats:
    """The axes along which the rows vary, strongest first, scaled to a total variance of 1."""
    values = rows - rows.mean(axis=0)
    wide = values.shape[1] > len(values)
    power, vectors = np.linalg.eigh(values @ values.T if wide else values.T @ values)
    kept = np.flatnonzero(power > 1e-12 * power[-1])[::-1]
    axes = values.T @ (vectors[:, kept] / np.sqrt(power[kept])) if wide else vectors[:, kept]
    scaled: Floats = axes / np.sqrt(power[kept].sum() / len(values))
    return scaled
