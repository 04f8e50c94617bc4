"""A user's table of votes: the names of its columns, and the spellings of its cells."""

import os
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real
from typing import Any, Self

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
    "grade": ("correct iscorrect right isright", ""),
    "note": ("note notes remark remarks comment comments", ""),
}


@lru_cache(maxsize=4096)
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
        dropped = [self.named(name) for name in as_list(names)]
        return replace(self, table=self.table.drop(columns=dropped)) if dropped else self

    def blanked(self, codes: Any, columns: Iterable[Hashable]) -> Self:
        """Return the sheet with a gap for each cell of these columns that holds one of `codes`."""
        if not (keys := {label_key(code) for code in as_list(codes)}):
            return self
        table = self.table.copy(deep=False)
        numbers = pd.to_numeric(pd.Series(list(keys)), errors="coerce").dropna()
        for column in columns:
            cells = table[column]
            spelled = (cell for cell in cells.unique() if label_key(cell) in keys)
            table[column] = cells.mask(
                cells.isin(numbers if cells.dtype.kind in "iuf" else spelled)
            )
        return replace(self, table=table)


def as_list(values: Any) -> list[Hashable]:
    """Return some names or labels as a list. A lone string or number is one of them."""
    return list(values) if np.iterable(values) and not isinstance(values, str) else [values]


def identity(value: Any) -> str | None:
    """Return one spelling for 7, 7.0 and "7", which different files give for the same thing."""
    if type(value) is int:  # The commonest case, for which the test below is slow.
        return str(value)
    if isinstance(value, Real | np.bool_) and float(value).is_integer():
        return str(int(value))  # type: ignore[arg-type]
    return str(value).strip() or None


def label_key(value: Any) -> str | None:
    """Return one spelling for each label, and None for a gap."""
    word = fold(identity(value) or "").removesuffix(".0")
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

    def order(self) -> list[int]:
        """Return the numbers, sorted by their values: as numbers if all are, and else as text."""
        keys = list(self.numbers)
        try:
            return sorted(range(len(keys)), key=lambda code: float(keys[code]))
        except ValueError:
            return sorted(range(len(keys)), key=keys.__getitem__)
