"""From columns in raw units to the coordinates that neurons read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from channels.numerics.checks import Array, Floats, Mask
from networks.learning.folds import FOLDS
from networks.learning.privacy import FEWEST, dominant_rows, most_axes

STEEPNESS = 1.5  # Of a hinge, for each spread.
WIDE_ROWS = 2048  # The axes of a very wide table come from this many of its rows.


@dataclass(frozen=True, eq=False, repr=False)
class InputTransform:
    """Each column's centre and spread, and the principal axes of the scaled columns.

    Within one spread of its centre a column is linear. Beyond, it grows as a logarithm, so that
    neither a heavy tail nor a wild value drowns the other columns. If there are three centres for
    each column x, the later ones are for its hinges, min(x, centre) and max(x, centre), which
    level off. With them a neuron can treat the two sides of a column differently.
    """

    centre: Floats
    spread: Floats
    axes: Floats

    def __call__(self, table: Array) -> Floats:
        """Return the coordinates of these rows."""
        return _scaled(table, self.centre, self.spread) @ self.axes

    def leading(self, count: int) -> "InputTransform":
        """Return the same inputs, on the first `count` axes alone."""
        return InputTransform(self.centre, self.spread, np.ascontiguousarray(self.axes[:, :count]))


def _with_hinges(table: Array, knots: Floats) -> Floats:
    return np.hstack([table, np.minimum(table, knots), np.maximum(table, knots)])


def _scaled(table: Array, centre: Floats, spread: Floats) -> Floats:
    width = table.shape[1]
    table = _with_hinges(table, centre[:width]) if len(centre) > width else table
    with np.errstate(over="ignore"):
        values = (table - centre) / spread
    far = np.flatnonzero(np.abs(values) > 1)
    tails = values.flat[far]
    values.flat[far] = np.copysign(1 + np.minimum(np.log(np.abs(tails)), 20), tails)
    values[:, width:] = np.tanh(STEEPNESS * values[:, width:])
    return values


def _measure_columns(table: Array) -> tuple[Floats, Floats]:
    """Return each column's median, and the 95th percentile of its deviations that are not zero.

    That spread makes units irrelevant without magnifying a pixel that is rarely lit, as a standard
    deviation would. Both are means of neighbouring ranks, so that neither is one row's value. They
    are 0 for a column in which too few rows differ from the rest.
    """
    rows = len(table)
    columns = np.array(table.T, dtype=float, order="C")
    columns.sort()
    median = columns[:, rows // 2].copy()
    columns -= median[:, None]
    centre = median + columns[:, max(0, rows // 2 - FEWEST) : rows // 2 + FEWEST].mean(axis=1)
    np.abs(columns, out=columns).sort()
    varied = np.count_nonzero(columns, axis=1)
    ranks = rows - 1 - np.maximum(1, varied // 20)[:, None] - np.arange(FEWEST)
    spread = np.take_along_axis(columns, np.maximum(ranks, 0), axis=1).mean(axis=1)
    return centre * (varied >= FEWEST), spread * (varied >= FEWEST)


class PrincipalAxes:
    """An `InputTransform` fitted to the `sources` among some rows, and all rows' coordinates.

    The rows must be in random order. `reach` is the most axes on which `as_new` can place them, and
    the most that a network may keep.
    """

    def __init__(self, table: Array, sources: Mask, hinged: bool = False) -> None:
        centre, spread = _measure_columns(table[sources] if sources.any() else table[:1])
        if hinged:
            own = table[sources]
            graded = ((own > own.min(axis=0)) & (own < own.max(axis=0))).sum(axis=0) >= FEWEST
            centre, spread = np.tile(centre, 3), _measure_columns(_with_hinges(own, centre))[1]
            spread[len(graded) :] *= np.tile(graded, 2)  # Two values leave nothing to bend.
        live = spread > 0
        spread[~live] = 1  # Any will do: such a column gets no weight.
        values = np.compress(live, _scaled(table, centre, spread), axis=1)
        self._fitted = min(len(values), WIDE_ROWS) if live.sum() > WIDE_ROWS else len(values)
        used = values[np.flatnonzero((sources & ~dominant_rows(values))[: self._fitted])]
        found = _principal_axes(used) if (used != used[:1]).any() else np.zeros((live.sum(), 1))
        axes = np.zeros((len(live), found.shape[1]))
        axes[live] = found
        self.inputs = InputTransform(centre, spread, axes)
        self.coordinates: Floats = values @ found
        self._placed: dict[int, Floats] = {}
        # The axes span new rows too, unless it was the number of rows that limited them.
        rank = found.shape[1]
        self._complete = rank < len(used) * (1 - 1 / FOLDS) or rank >= live.sum()
        self.reach = rank if self._complete else min(rank, most_axes(len(used)))

    def as_new(self, count: int) -> Floats:
        """Return the rows on the first `count` axes, distributed as new rows would be.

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
    """Return the axes along which the rows vary, strongest first, with a total variance of 1."""
    values = rows - rows.mean(axis=0)
    wide = values.shape[1] > len(values)
    power, vectors = np.linalg.eigh(values @ values.T if wide else values.T @ values)
    kept = np.flatnonzero(power > 1e-12 * power[-1])[::-1]
    axes = values.T @ (vectors[:, kept] / np.sqrt(power[kept])) if wide else vectors[:, kept]
    axes *= np.copysign(1, np.sqrt(np.arange(1, len(axes) + 1)) @ axes)  # Rounding may flip them.
    scaled: Floats = axes / np.sqrt(power[kept].sum() / len(values))
    return scaled
