"""Votes and truth in any layout, checked and brought to one row for each vote."""

import os
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from channels.numerics.checks import Indices
from networks.files.cells import GAPS, fold
from networks.files.disk import naming_file
from networks.files.tables import find_column, read_table

# For each role, the usual names, then those that serve only when none of the usual ones is there.
NAMES = {
    "item": ("item task question example image sentence document instance", "id sample row"),
    "voter": ("voter worker annotator rater judge labeler labeller coder", "model user reviewer"),
    "vote": ("vote label answer response prediction rating judgment judgement annotation", ""),
    "truth": ("truth gold groundtruth truelabel goldlabel correctanswer", "expected actual target"),
    "note": ("note notes remark remarks comment comments", ""),
}


def _word(column: Hashable) -> str:
    return re.sub(r"[ _-]|(?<=.)id$", "", fold(column))


def has_role(column: Hashable, role: str) -> bool:
    """Say whether `column` has one of the names that are known for `role`."""
    return _word(column) in " ".join(NAMES[role]).split()


@dataclass(frozen=True)
class Sheet:
    """A user's table, with what a message needs in order to point into it."""

    table: pd.DataFrame
    name: str
    is_file: bool
    has_row_names: bool  # The index of a data frame names its rows; an array only counts them.

    @classmethod
    def of(cls, source: Any, name: str) -> Self:
        """Take a path, a data frame, a series or an array."""
        if isinstance(source, str | os.PathLike):
            return cls(read_table(source, row_names="row"), os.fspath(source), True, False)
        if isinstance(source, pd.Series):
            return cls(source.to_frame(name), name, False, True)
        if not hasattr(source, "__len__"):
            raise TypeError(f"{name} must be an array, a data frame or a path, got {source!r:.80}")
        try:
            table = pd.DataFrame(source)
        except ValueError as error:
            raise ValueError(f"{name} must be a table with a row for each item: {error}") from None
        if table.columns.has_duplicates:
            twice = table.columns[table.columns.duplicated()][0]
            raise ValueError(f"{name} has two columns called {twice!r}")
        return cls(table, name, False, isinstance(source, pd.DataFrame))

    @property
    def has_header(self) -> bool:
        """Whether the columns have names, as in a file or a data frame."""
        return self.is_file or self.has_row_names

    def place(self, row: int | np.integer[Any]) -> str:
        """Name a row, given its position."""
        return f"{self.name}, {'line' if self.is_file else 'row'} {self.table.index[int(row)]}"

    def named(self, name: Hashable) -> Hashable:
        """Return the column called `name`, in any letter case."""
        with naming_file(self.name):
            return find_column(self.table, name)

    def find(self, role: str, given: Hashable | None = None) -> Hashable | None:
        """Return the column that is `given`, or else the one whose name says that it is `role`."""
        if given is not None:
            return self.named(given)
        for names in NAMES[role]:
            found = [column for column in self.table.columns if _word(column) in names.split()]
            if len(found) > 1:
                raise ValueError(
                    f"{self.name}: either {found[0]!r} or {found[1]!r} could be the {role} column; "
                    "say which"
                )
            if found:
                return found[0]
        return None

    def columns_for(self, role: str) -> list[Hashable]:
        """Return every column that has one of the names known for `role`."""
        return [column for column in self.table.columns if has_role(column, role)]

    def without(self, names: Iterable[Hashable]) -> Self:
        """Return the sheet without the columns of these names."""
        return replace(self, table=self.table.drop(columns=[self.named(c) for c in as_list(names)]))


def as_list(names: Iterable[Hashable]) -> list[Hashable]:
    """Return the names of some columns as a list. A lone string is one name."""
    return [names] if isinstance(names, str) else list(names)


class Ballots(NamedTuple):
    """One entry for each vote cast. Bits are positions in `labels`."""

    item: Indices
    voter: Indices
    vote: Indices
    truth: Indices
    voters: list[Hashable]
    labels: tuple[Hashable, ...]
    ignored: list[Hashable]


def _identity(value: Any) -> str | None:
    """Return one spelling for 7, 7.0 and "7", which different files give for the same thing."""
    if isinstance(value, Real | np.bool_) and float(value).is_integer():
        return str(int(value))  # type: ignore[arg-type]
    return str(value).strip() or None


def label_key(value: Any) -> str | None:
    """Return one spelling for each label, and None for a gap."""
    word = fold(_identity(value) or "").removesuffix(".0")
    return None if word in GAPS else {"true": "1", "false": "0"}.get(word, word)


class Encoder:
    """A numbering of distinct values that holds across several tables. A gap is -1."""

    def __init__(self, key: Callable[[Any], str | None]) -> None:
        self.key = key
        self.numbers: dict[str, int] = {}
        self.values: list[Any] = []

    def __call__(self, cells: "pd.Series[Any] | pd.Index[Any]") -> Indices:
        """Return the number of each cell's value."""
        codes, distinct = pd.factorize(cells)
        return np.array([*map(self._number, distinct.tolist()), -1], dtype=np.intp)[codes]

    def _number(self, value: Any) -> int:
        if (key := self.key(value)) is None:
            return -1
        if key not in self.numbers:
            self.numbers[key] = len(self.values)
            self.values.append(int(value) if type(value) is float and value % 1 == 0 else value)
        return self.numbers[key]


def _names(sheet: Sheet, column: Hashable, encoder: Encoder) -> Indices:
    codes = encoder(sheet.table[column])
    if (codes < 0).any():
        raise ValueError(f"{sheet.place(codes.argmin())}: {column!r} is empty")
    return codes


def truth_table(sheet: Sheet, truth: Any) -> tuple[Sheet, Hashable]:
    """Return the table that holds the truth, which may be that of the votes, and its column."""
    if truth is None:
        if (column := sheet.find("truth")) is None:
            raise ValueError(
                f"{sheet.name}: the votes have no truth; give the file or the column that holds it"
            )
        return sheet, column
    if isinstance(truth, str) and not os.path.exists(truth):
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


def truth_by_row(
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
    items = Encoder(_identity)
    known, wanted = items(theirs), items(ours)
    return _one_truth_each(key, known, truths, items)[wanted]


def _one_truth_each(sheet: Sheet, codes: Indices, truths: Indices, items: Encoder) -> Indices:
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


def _two_labels(truths: Indices, votes: Indices, labels: Encoder) -> list[int]:
    """Return the two commonest true labels. If the truth has one, the votes supply the other."""
    size = len(labels.values) + 1
    in_truth, in_votes = (np.bincount(codes + 1, minlength=size)[1:] for codes in (truths, votes))
    pair = np.lexsort((-in_votes, -in_truth))[:2].tolist()
    spelled = list(labels.numbers)
    return sorted(pair, key=lambda code: (spelled[code][:1] != "-", spelled[code]))


def _holds_no_votes(cells: "pd.Series[Any]") -> bool:
    """Say whether a column holds notes or the items' names.

    A voter's scores, such as 0.83, are all different too, but they must not be dropped.
    """
    fractions = cells.dtype.kind == "f" and (cells.dropna() % 1).any()
    distinct = cells.nunique() > max(2, 0.9 * cells.count())
    return has_role(cells.name, "note") or (distinct and not fractions)


def read_ballots(sheet: Sheet, truth: Any, given: Iterable[Hashable] = (None,) * 3) -> Ballots:
    """Return the votes cast. `given` names the item, voter and vote columns, where known."""
    labels, items, voters = Encoder(label_key), Encoder(_identity), Encoder(_identity)
    key, truth_column = truth_table(sheet, truth)
    truths, inline = labels(key.table[truth_column]), key is sheet
    sheet = sheet.without([truth_column] if inline else sheet.columns_for("truth"))
    item, voter, vote = map(sheet.find, ("item", "voter", "vote"), given)
    is_long = vote is not None
    if is_long and (voter is None or item is None):
        raise ValueError(
            f"{sheet.name} has the column {vote!r} but no {'voter' if voter is None else 'item'} "
            f"column; name that among {list(sheet.table.columns)!s:.200}, "
            f"or say that {vote!r} is the truth or is to be ignored"
        )
    by_row = truths if inline else truth_by_row(sheet, key, truths, item, is_long)
    item_codes = np.arange(len(sheet.table))
    if item is not None:
        item_codes = _names(sheet, item, items)
        by_row = _one_truth_each(sheet, item_codes, by_row, items)[item_codes]

    if is_long:
        columns, ignored = [vote], []
    else:
        suspects = sheet.table if sheet.has_header else ()  # An array holds nothing but votes.
        ignored = [c for c in suspects if c != item and _holds_no_votes(sheet.table[c])]
        columns = list(sheet.table.columns.drop([*ignored, item], errors="ignore"))
    grid = np.array([labels(sheet.table[column]) for column in columns], dtype=np.intp).T
    if not (grid >= 0).any():
        raise ValueError(f"{sheet.name} holds no votes")
    rows, places = np.nonzero(grid >= 0)
    cast, true = grid[rows, places], by_row[rows]
    if (true < 0).any():
        lacking = np.unique(item_codes[rows[true < 0]])
        row = rows[true.argmin()]
        which = "this row" if item is None else f"item {items.values[item_codes[row]]!r}"
        raise ValueError(
            f"{sheet.place(row)}: {which} has votes but no truth"
            + (f", and so do {len(lacking) - 1:,} more" if len(lacking) > 1 else "")
        )

    pair = _two_labels(truths, cast, labels)
    names = tuple(labels.values[code] for code in pair)
    bits = np.full(len(labels.values) + 1, -1, dtype=np.intp)
    bits[pair] = range(len(pair))
    for source, codes, where in ((key, truths[:, None], [truth_column]), (sheet, grid, columns)):
        if (third := np.argwhere((codes >= 0) & (bits[codes] < 0))).size:
            row, place = third[0]
            raise ValueError(
                f"{source.place(row)}, column {where[place]!r}: "
                f"{labels.values[codes[row, place]]!r:.60} is a third label, "
                f"beside {names[0]!r} and {names[1]!r}"
            )

    who = _names(sheet, voter, voters)[rows] if is_long else places
    named = voters.values if is_long else columns
    what = item_codes[rows]
    if item is not None and (again := pd.Index(what * len(named) + who).duplicated()).any():
        first = again.argmax()
        raise ValueError(
            f"{sheet.place(rows[first])}: {named[who[first]]!r} votes a second time on item "
            f"{items.values[what[first]]!r}; drop repeats, or give each sample its own voter name"
        )
    return Ballots(what, who, bits[cast], bits[true], named, names, ignored)
