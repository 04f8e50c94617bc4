"""Where a table keeps its votes and their truth, and which of its cells are no votes at all."""

import os
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from channels.numerics.checks import Indices
from networks.errors import listing
from networks.files.cells import fold
from networks.votes.sheets import Encoder, Sheet, as_list, has_role, identity, label_key

MAX_CLASSES = 1000
WRONG_ALIKE = "The wrong answers to an item agree. If they differ, a vote errs less."
# The words for a right answer, each with its opposite.
_GRADES = {"right": "wrong", "correct": "incorrect"}


class Reading(NamedTuple):
    """The options of `from_votes` that say how to read a table, and whether scores may be in it."""

    item: Hashable | None = None
    voter: Hashable | None = None
    vote: Hashable | None = None
    gap: Any = ()
    right: Hashable | None = None
    labels: Any = ()
    scores: bool = False


class Layout(NamedTuple):
    """A table in which every abstention is a gap, with the part that each column plays.

    `voter` is None in a wide table. `truth` has each row's number in `labels`, or -1. A table is
    `graded` if its cells say only who was right, and the word for that is then the truth.
    """

    sheet: Sheet
    item: Hashable | None
    voter: Hashable | None
    columns: list[Hashable]
    ignored: list[Hashable]
    truth: Indices
    labels: Encoder
    graded: bool
    notes: list[str]


def lay_out(sheet: Sheet, truth: Any, reading: Reading) -> Layout:
    """Find the columns of votes, match the truth to the rows, and blank the abstentions."""
    if reading.right is not None and truth is not None:
        raise ValueError("a table of right and wrong answers takes no truth; give one or the other")
    key, column = (sheet, None) if reading.right is not None else _truth_table(sheet, truth)
    inline, given = key is sheet, [] if column is None else [column]
    key = key.blanked(reading.gap, given)
    true = set() if column is None else _keys(key.table[column])
    sheet = sheet.without(given if inline and given else sheet.columns_for("truth"))
    item, voter, vote = _roles(sheet, reading, bool(true))
    columns = [c for c in sheet.table if c != item] if vote is None else [vote]
    sheet = sheet.blanked(reading.gap, columns)
    ignored = _no_voters(sheet, columns, true, reading.scores) if vote is None else []
    columns = [c for c in columns if c not in ignored]

    if reading.scores and vote is None and true:  # Among scores, -1 is a number like any other.
        said = {c: _labels_among(sheet.table[c], true | {"-1"}) for c in columns}
        said = {c: keys for c, keys in said.items() if keys}
    else:
        said = {c: _keys(sheet.table[c], 2 * MAX_CLASSES) for c in columns}
    voted, notes = set[str]().union(*said.values()), []
    right = None if true else _right_answer(sheet, vote, voted, reading.right)
    true = true if right is None else {right}
    named = {label_key(label) for label in as_list(reading.labels)}
    if "-1" not in named and _minus_one_abstains(sheet, true, voted, bool(named)):
        sheet, key = sheet.blanked(-1, said), key.blanked(-1, given)
        notes.append("A label of -1 is an abstention.")

    labels = Encoder(label_key)
    if right is not None:
        truths = labels(pd.Series([right if reading.right is None else reading.right]))
        truths = truths.repeat(len(sheet.table))
        notes.append(WRONG_ALIKE)
    elif column is None:
        truths = np.full(len(sheet.table), -1)
    else:
        truths = labels(key.table[column])
        truths = truths if inline else _truth_by_row(sheet, key, truths, item, vote is not None)
        if truth is not None and truths.max(initial=-1) < 0 < len(truths):
            raise ValueError(f"{key.name} has the truth of no item of {sheet.name}")
    return Layout(sheet, item, voter, columns, ignored, truths, labels, right is not None, notes)


def _keys(cells: "pd.Series[Any]", most: int | None = None) -> set[str]:
    """Return the spellings of a column's labels, or of the first so many."""
    return {key for cell in cells.unique()[:most].tolist() if (key := label_key(cell)) is not None}


def _labels_among(cells: "pd.Series[Any]", labels: set[str]) -> set[str]:
    """Return the labels that a column holds, or none if it holds anything else."""
    if label_key(next(iter(cells), None)) not in {*labels, None}:  # That settles most scores.
        return set()
    return keys if (keys := _keys(cells, 20)) <= labels else set()


def _roles(sheet: Sheet, reading: Reading, has_truth: bool) -> tuple[Hashable | None, ...]:
    """Return the item, voter and vote columns. A wide table has at most the first."""
    item = sheet.find("item", reading.item)
    graded = not has_truth and sheet.columns_for("grade") and sheet.columns_for("voter")
    if reading.scores and not all(
        map(sheet.columns_for, ("item", "voter", "grade" if graded else "vote"))
    ):  # A decider may happen to be called "label", "id" or "image".
        decides = item is not None and sheet.table[item].nunique() <= 2 < len(sheet.table)
        return None if decides else item, None, None
    voter, vote = sheet.find("voter", reading.voter), sheet.find("vote", reading.vote)
    if vote is None and graded:
        vote = sheet.find("grade")
    if vote is not None and (voter is None or item is None):
        raise ValueError(
            f"{sheet.name} has the column {vote!r} but no {'voter' if voter is None else 'item'} "
            f"column; name that among {list(sheet.table.columns)!s:.200}, "
            f"or say that {vote!r} is the truth or is to be ignored"
        )
    return item, None if vote is None else voter, vote


def _no_voters(sheet: Sheet, columns: list[Hashable], true: set[str], scores: bool) -> list[Any]:
    """Return the columns of a wide table that hold notes, serial numbers or the items' names.

    Their cells are all different, and mostly unlike the labels elsewhere in the table.
    """
    if not sheet.has_header:  # An array holds nothing but votes.
        return []
    notes = sheet.columns_for("note") + sheet.columns_for("truth")
    names = [c for c in columns if c not in notes and _all_different(sheet.table[c], scores)]
    if names and not true:
        true = true.union(*(_keys(sheet.table[c]) for c in columns if c not in notes + names))
    for column in names if true else ():
        if 2 * len((keys := _keys(sheet.table[column], 2 * MAX_CLASSES)) & true) <= len(keys):
            notes.append(column)
    return [column for column in columns if column in notes]


def _all_different(cells: "pd.Series[Any]", scores: bool) -> bool:
    """Say whether a column could name the rows. Scores differ too, but must not be dropped."""
    if cells.dtype.kind == "f" and (scores or (cells.dropna() % 1).any()):
        return False
    if cells.nunique() <= max(2, 0.9 * cells.count()):
        return False
    if scores and cells.dtype.kind in "iu":
        return cells.is_monotonic_increasing and cells.is_unique
    return not scores or bool(pd.to_numeric(cells, errors="coerce").isna().all())


def _right_answer(
    sheet: Sheet, vote: Hashable | None, voted: set[str], given: Hashable | None
) -> str | None:
    """Return the label that marks a right answer, if the table is one of right and wrong."""
    if given is not None:
        if (right := label_key(given)) not in voted:
            found = listing(sorted(voted))
            raise ValueError(f"right is {given!r}, but the votes of {sheet.name} are {found}")
        return right
    grades = _GRADES | ({"1": "0", "yes": "no"} if has_role(vote, "grade") else {})
    wrong = {*grades.values(), "-1"}
    return next((right for right in grades if right in voted and voted - wrong == {right}), None)


def _minus_one_abstains(sheet: Sheet, true: set[str], voted: set[str], named: bool) -> bool:
    """Say whether -1 stands beside two other labels, and is not both a truth and a vote."""
    others = voted - {"-1"}
    if ("-1" in true) == ("-1" in voted) or len(others) < 2 or min(others).startswith("-"):
        return False
    if not (true or named) and others == {"0", "1"}:
        raise ValueError(
            f"{sheet.name}: with no truth, -1 beside 0 and 1 may be an abstention or a class; "
            "give -1 as the gap, or give all three as the labels"
        )
    return True


def _truth_table(sheet: Sheet, truth: Any) -> tuple[Sheet, Hashable | None]:
    """Return the table that holds the truth, which may be that of the votes, and any column."""
    if truth is None:
        return sheet, sheet.find("truth")
    if isinstance(truth, str) and truth != "-" and not os.path.exists(truth):
        try:
            return sheet, sheet.named(truth)
        except ValueError as error:
            raise ValueError(f"the truth {truth!r} is not a file, and in {error}") from None
    if isinstance(truth, dict):
        truth = pd.Series(truth).rename_axis("item")
    key = Sheet.of(truth, "truth")
    others = [c for c in key.table.columns if not (has_role(c, "item") or has_role(c, "note"))]
    if key.table.shape[1] == 1 or len(others) == 1:
        return key, (others or key.table.columns)[0]
    if (column := key.find("truth") or key.find("vote")) is None:
        raise ValueError(
            f"{key.name} needs a column called 'truth', got {list(key.table.columns)!s:.200}"
        )
    return key, column


def _truth_by_row(
    sheet: Sheet, key: Sheet, truths: Indices, item: Hashable | None, is_long: bool
) -> Indices:
    """Match the rows of a separate table of `truths` to those of the votes."""
    ours = None if item is None else sheet.table[item]
    same = [column for column in key.table.columns if fold(column) == fold(item)]
    column = same[0] if same else key.find("item")
    theirs = None if column is None or key.table.shape[1] == 1 else key.table[column]
    if theirs is None and key.has_row_names and sheet.has_header:
        index = key.table.index
        aligned = sheet.has_row_names and index.equals(sheet.table.index)
        if not aligned or (ours is not None and index.name is not None):
            theirs = index.to_series()
    if ours is None and sheet.has_row_names:
        ours = sheet.table.index.to_series()
    if ours is None and theirs is not None and not theirs.is_monotonic_increasing:
        raise ValueError(f"{sheet.name} needs an 'item' column to match the items of {key.name}")
    if ours is None or theirs is None:
        if len(truths) == len(sheet.table):
            return truths
        if not is_long or ours is None:
            raise ValueError(
                f"{sheet.name} has {len(sheet.table):,} rows, but {key.name} has {len(truths):,}"
            )
        if set(ours) != set(range(len(truths))):
            raise ValueError(f"{key.name} needs an 'item' column to match those of {sheet.name}")
        theirs = pd.Series(range(len(truths)))
    items = Encoder(identity)
    known, wanted = items(theirs), items(ours)
    return one_truth_each(key, known, truths, items)[wanted]


def one_truth_each(sheet: Sheet, codes: Indices, truths: Indices, items: Encoder) -> Indices:
    """Return the truth of each item, from rows that may repeat it or leave it out."""
    table = np.full(len(items.values) + 1, -1, dtype=np.intp)  # The last is for a gap's code.
    rows = np.flatnonzero((truths >= 0) & (codes >= 0))
    table[codes[rows[::-1]]] = truths[rows[::-1]]
    if (clash := rows[table[codes[rows]] != truths[rows]]).size:
        raise ValueError(
            f"{sheet.place(clash[0])}: item {items.values[codes[clash[0]]]!r} "
            "has a different truth on an earlier row"
        )
    return table
