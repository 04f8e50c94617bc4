"""`measured`: a network whose first layer is a table of what real deciders said."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from channels.numerics.checks import Array, Floats, Mask, positive
from networks.builders import measured_graph
from networks.copies import copy_groups
from networks.errors import listing, suggestion
from networks.measurement.table import Table, stratified_folds
from networks.model.building import Graph
from networks.model.decisions import read_costs
from networks.votes.ballots import Ballots, read_ballots
from networks.votes.layout import Layout, Reading, lay_out
from networks.votes.sheets import Encoder, Sheet, as_list, identity, label_key


def measured(
    table: Any,
    truth: Any = None,
    *,
    use: Iterable[Hashable] | None = None,
    rule: str = "majority",
    cost: Mapping[Hashable, float] | None = None,
    prior: float | None = None,
    costs: Sequence[float] | None = None,
    wire_crossover: float | None = None,
    ignore: Iterable[Hashable] = (),
    gap: Any = (),
    right: Hashable | None = None,
) -> Graph:
    """Return a network whose first layer takes the values of real rows.

    Each column in use becomes a node between "source" and "output". Together these nodes take the
    values of one row, drawn given the source's bit, so all their dependence is kept. The other
    columns are the pool from which `grow` adds.

    Parameters
    ----------
    table
        Rows × deciders, as an array, a data frame or a CSV file. A cell is a label, a real score
        or a gap. Abstentions, repeats and a table with a row for each vote are read as by
        `from_votes`.
    truth
        Each row's true label, one of two: a sequence, a file, or the name of a column. By default
        it is the column "truth".
    use
        The columns to start with. The default is all of them, and `[]` leaves every choice to
        `grow`.
    rule
        How the output votes. "likelihood" is fitted to all its columns jointly.
    cost
        The price of each column that does not cost 1.
    prior
        The probability of the second label in use. The default is its share of the rows.
    costs
        The cost of a false alarm and of a miss, where the second label is the alarm.
    wire_crossover
        The crossover of the wire from each column to the output.
    ignore
        Columns that are not deciders.
    gap, right
        The codes for a gap, and the mark of a right answer, as in `from_votes`.

    Returns
    -------
    networkx.DiGraph
        An ordinary network, whose `table` attribute holds the rows.

    Raises
    ------
    ValueError
        If the truth does not have two labels, a cell is neither a label nor a number, or a column
        is not in the table.

    Examples
    --------
    >>> from networks import reduce
    >>> truth = np.arange(1000) % 2
    >>> wrong = np.arange(1000) < 100
    >>> reduce(measured(np.c_[truth ^ wrong, truth ^ wrong, truth], truth)).answer
    '0.1 (estimate, 99% interval: 0.077 to 0.127)'
    """
    sheet = Sheet.of(table, "table").without(ignore)
    layout = lay_out(sheet, truth, Reading(gap=gap, right=right, scores=True))
    if not (found := layout.labels.values):
        raise ValueError(
            f"{sheet.name}: the votes have no truth; give the file or the column that holds it, or "
            "the value that marks a right answer"
        )
    if layout.graded and rule != "majority":
        raise ValueError(f"a table of right and wrong answers votes by majority, got {rule!r:.60}")
    if not layout.graded and len(found) != 2:
        raise ValueError(f"the truth must have two labels, got {listing(found)}")
    if layout.voter is None and not layout.graded:
        rows = _from_wide(layout)
    else:
        rows = rows_of(read_ballots(layout), layout.graded)
    notes = [f"No decider is in {listing(layout.ignored)}."] * bool(layout.ignored) + rows.notes
    if unknown := (rows.truth < 0).sum():
        notes.append(f"The {unknown:,} rows with no truth are like the others.")
    use = rows.names if use is None else as_list(use)
    graph = measured_graph(rows.table(cost), use, rule, prior, wire_crossover)
    if notes:
        graph.graph["assumptions"] = notes
    if costs is not None:
        graph.graph["costs"] = list(read_costs(costs))
    return graph


class Rows(NamedTuple):
    """Deciders' cells, which of them are scores, each row's bit or -1, and what was assumed."""

    names: list[Hashable]
    values: Floats
    scored: Mask
    truth: Array
    labels: tuple[Hashable, ...]
    notes: list[str]

    def table(self, cost: Mapping[Hashable, float] | None = None) -> Table:
        """Return the table of the rows that have a truth."""
        known, names, prices = self.truth >= 0, self.names, dict(cost or {})
        values = self.values if known.all() else np.asfortranarray(self.values[known])
        bits = self.truth[known].astype(np.uint8)
        if len(found := np.unique(bits)) < 2:
            got = listing([self.labels[bit] for bit in found]) or "none"
            raise ValueError(f"the truth must have two labels, got {got}")
        if unknown := [name for name in prices if name not in names]:
            raise ValueError(
                f"cost names {unknown[0]!r}, which is no column{suggestion(unknown[0], names)}"
            )
        costs = positive([prices.get(name, 1) for name in names], "cost")
        groups = _copies(values, self.scored, bits)
        # Every row keeps its say, so that rows wrongly taken for copies only widen the interval.
        weights = np.full(len(bits), (groups.max() + 1) / len(bits))
        folds = stratified_folds(bits, groups)
        return Table(tuple(names), values, self.scored, costs, bits, self.labels, weights, folds)


def _copies(values: Floats, scored: Mask, bits: Array) -> Array:
    """Number the groups of copied rows. Labels and confident probabilities repeat by chance."""
    telling = scored & ((values < 0) | (values > 1)).any(axis=0)
    if not telling.any():
        return np.arange(len(bits))
    return copy_groups(np.nan_to_num(values if telling.all() else values[:, telling]), bits)


def rows_of(ballots: Ballots, graded: bool) -> Rows:
    """Return a row for each item. If `graded`, all that is kept of a vote is whether it is right.

    The rows' bits then take turns, and a right vote repeats the bit.
    """
    truth, votes, labels = ballots.truth, ballots.vote, ballots.labels
    if graded:
        turns = np.where(truth < 0, -1, np.cumsum(truth >= 0) % 2)
        votes, truth = turns[ballots.item] ^ (votes != truth[ballots.item]), turns
        if len(labels) == 2:  # So that `predict` says whether most of a row is right.
            labels = labels[:: 1 if ballots.truth.max() else -1]
        else:
            labels = ("wrong", "right")
    values = np.full((len(truth), len(ballots.voters)), np.nan, order="F")
    values[ballots.item, ballots.voter] = 2.0 * votes - 1
    scored = np.zeros(len(ballots.voters), np.bool_)
    return Rows(ballots.voters, values, scored, truth, labels, ballots.notes)


def _from_wide(layout: Layout) -> Rows:
    sheet, names, order, notes = layout.sheet, layout.columns, layout.labels.order(), layout.notes
    if not names:
        raise ValueError(f"{sheet.name} has no column of decisions")
    labels = tuple(layout.labels.values[code] for code in order)
    truth = np.append(np.argsort(order), -1)[layout.truth]
    values, scored = np.empty((len(truth), len(names)), order="F"), np.empty(len(names), np.bool_)
    for place, name in enumerate(names):
        values[:, place], scored[place] = read_column(sheet, name, labels)
    if layout.item is not None:
        notes = [f"No decider is in {layout.item!r}.", *notes]
        items = Encoder(identity)(sheet.table[layout.item])
        if items.max() + 1 < len(items):
            again = pd.DataFrame(np.c_[items, truth, values]).duplicated().to_numpy() & (items >= 0)
            values, truth = values[~again], truth[~again]
            if repeats := again.sum():
                notes.append(f"Identical repeats count once, which leaves out {repeats:,} rows.")
    return Rows(names, values, scored, truth, labels, notes)


def read_column(
    sheet: Sheet, name: Hashable, labels: tuple[Hashable, ...], scored: bool | None = None
) -> tuple[Floats, bool]:
    """Return a column's cells, and whether they are scores. Labels become ±1, and gaps NaN.

    Unless `scored` says which it is, a column holds scores if any number in it is not a label.
    """
    keys = [label_key(label) for label in labels]
    abstentions = [-1] * (scored is False and "-1" not in keys)
    cells = sheet.blanked(abstentions, [name]).table[name]
    if cells.dtype.kind in "biuf":
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
        zero, one = pd.to_numeric(pd.Series(keys), errors="coerce")
        bits, gaps = 1.0 * (numbers == one) - (numbers == zero), np.isnan(numbers)
    else:
        encoder = Encoder(label_key)
        encoder(pd.Series(labels, dtype=object))
        codes = encoder(cells)
        bits, gaps = 1.0 * (codes == 1) - (codes == 0), codes < 0
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    foreign = (bits == 0) & ~gaps
    if scored is None:
        scored = bool((foreign & ~np.isnan(numbers)).any())
    if not scored:
        bad, values = foreign, np.where(gaps, np.nan, bits)
    else:
        bad, values = ~gaps & ~(abs(numbers) < 1e150), np.where(gaps, np.nan, numbers)
    if bad.any():
        cell = cells.tolist()[bad.argmax()]
        wanted = "a finite score" if scored else f"{labels[0]!r} or {labels[1]!r}"
        raise ValueError(
            f"{sheet.place(bad.argmax())}, column {name!r}: {cell!r:.60} is "
            f"not {wanted}; if the column is no decider, leave the column out"
        )
    return values, scored
