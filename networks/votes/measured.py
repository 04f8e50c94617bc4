"""`measured`: a network whose first layer is a table of what real deciders said."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from channels.numerics.checks import Array, Floats, Mask, positive
from networks.builders import measured_graph
from networks.copies import copy_groups
from networks.errors import listing, suggestion
from networks.measurement.table import Table, stratified_folds
from networks.model.building import Graph
from networks.votes.ballots import (
    Encoder,
    Sheet,
    as_list,
    has_role,
    label_key,
    read_ballots,
    truth_by_row,
    truth_table,
)


def measured(
    table: Any,
    truth: Any = None,
    *,
    use: Iterable[Hashable] | None = None,
    rule: str = "majority",
    cost: Mapping[Hashable, float] | None = None,
    prior: float | None = None,
    wire_crossover: float | None = None,
    ignore: Iterable[Hashable] = (),
) -> Graph:
    """Return a network whose first layer takes the values of real rows.

    Each column in use becomes a node between "source" and "output". Together these nodes take the
    values of one row, drawn given the source's bit, so all their dependence is kept. The other
    columns are the pool from which `grow` adds.

    Parameters
    ----------
    table
        Rows × deciders, as an array, a data frame or a CSV file. A cell is a label, a real score
        or a gap. A table with a row for each vote is read as by `from_votes`.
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
    wire_crossover
        The crossover of the wire from each column to the output.
    ignore
        Columns that are not deciders.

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
    is_long = all(map(sheet.columns_for, ("item", "voter", "vote")))
    read = _from_long if is_long else _from_wide
    names, values, scored, bits, labels, notes = read(sheet, truth)
    if len(labels) != 2 or bits.min() == bits.max():
        raise ValueError(f"the truth must have two labels, got {listing(labels[: bits.max() + 1])}")

    prices = dict(cost or {})
    if unknown := [name for name in prices if name not in names]:
        raise ValueError(
            f"cost names {unknown[0]!r}, which is no column{suggestion(unknown[0], names)}"
        )
    costs = positive([prices.get(name, 1) for name in names], "cost")
    groups, bits = _copies(values, scored, bits), bits.astype(np.uint8)
    # Every row keeps its say, so that rows wrongly taken for copies only widen the interval.
    weights, folds = (
        np.full(len(bits), (groups.max() + 1) / len(bits)),
        stratified_folds(bits, groups),
    )
    rows = Table(tuple(names), values, scored, costs, bits, labels, weights, folds)
    graph = measured_graph(
        rows, names if use is None else as_list(use), rule, prior, wire_crossover
    )
    graph.graph.update({"assumptions": notes} if notes else {})
    return graph


def _copies(values: Floats, scored: Mask, bits: Array) -> Array:
    """Number the groups of copied rows. Labels and confident probabilities repeat by chance."""
    telling = scored & ((values < 0) | (values > 1)).any(axis=0)
    if not telling.any():
        return np.arange(len(bits))
    return copy_groups(np.nan_to_num(values if telling.all() else values[:, telling]), bits)


# The deciders' names, their cells, which hold scores, each row's bit, the labels, and assumptions.
_Read = tuple[list[Hashable], Floats, Mask, Array, tuple[Hashable, ...], list[str]]


def _from_long(sheet: Sheet, truth: Any) -> _Read:
    ballots = read_ballots(sheet, truth)
    items, first, rows = np.unique(ballots.item, return_index=True, return_inverse=True)
    values = np.full((len(items), len(ballots.voters)), np.nan)
    values[rows, ballots.voter] = 2.0 * ballots.vote - 1
    scored = np.zeros(len(ballots.voters), np.bool_)
    return ballots.voters, values, scored, ballots.truth[first], ballots.labels, []


def _from_wide(sheet: Sheet, truth: Any) -> _Read:
    encoder = Encoder(label_key)
    key, truth_column = truth_table(sheet, truth)
    codes, inline = encoder(key.table[truth_column]), key is sheet
    sheet = sheet.without([truth_column] * inline)
    item = sheet.find("item")
    if item is not None and sheet.table[item].nunique() <= 2 < len(sheet.table):
        item = None  # It is a decider that happens to be called "id" or "image".
    codes = codes if inline else truth_by_row(sheet, key, codes, item, is_long=False)
    if len(found := encoder.values) != 2:
        raise ValueError(f"the truth must have two labels, got {listing(found) or 'none'}")
    order = np.argsort(list(encoder.numbers) if any(isinstance(v, str) for v in found) else found)
    labels, known = tuple(found[code] for code in order), codes >= 0

    named = sheet.has_header
    left_out = [c for c in sheet.table if c == item or (named and _names_rows(sheet.table[c]))]
    left_out += sheet.columns_for("truth")
    names: list[Hashable] = [c for c in sheet.table if c not in left_out]
    if not names:
        raise ValueError(f"{sheet.name} has no column of decisions")
    values, scored = np.empty((known.sum(), len(names)), order="F"), np.empty(len(names), np.bool_)
    for place, name in enumerate(names):
        cells, scored[place] = read_column(sheet, name, labels)
        values[:, place] = cells[known]
    notes = [f"No decider is in {listing(left_out)}."] * bool(left_out)
    notes += [f"The {(~known).sum():,} rows with no truth are like the others."] * (not known.all())
    return names, values, scored, np.argsort(order)[codes[known]], labels, notes


def _names_rows(cells: "pd.Series[Any]") -> bool:
    """Say whether a column holds notes, serial numbers, or a different name for every row."""
    if cells.dtype.kind in "iu":
        return len(cells) > 2 and cells.is_monotonic_increasing and cells.is_unique
    text = cells.dtype.kind not in "bf" and pd.to_numeric(cells, errors="coerce").isna().all()
    return has_role(cells.name, "note") or bool(text and cells.nunique() > max(4, 0.9 * len(cells)))


def read_column(
    sheet: Sheet, name: Hashable, labels: tuple[Hashable, ...], scored: bool | None = None
) -> tuple[Floats, bool]:
    """Return a column's cells, and whether they are scores. Labels become ±1, and gaps NaN.

    Unless `scored` says which it is, a column holds scores if any number in it is not a label.
    """
    cells = sheet.table[name]
    keys = [label_key(label) for label in labels]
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
