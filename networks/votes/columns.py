"""Which column of a table of votes plays which part."""

import os
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from networks.files.cells import fold
from networks.files.tables import find_column, read_table

# For each part, the usual names, then those that serve only when none of the usual ones is there.
NAMES = {
    "item": ("item task question example image sentence document instance", "id sample row"),
    "voter": ("voter worker annotator rater judge labeler labeller coder", "model user reviewer"),
    "vote": ("vote label answer response prediction rating judgment judgement annotation", ""),
    "truth": ("truth gold groundtruth truelabel goldlabel correctanswer", "expected actual target"),
    "note": ("note notes remark remarks comment comments", ""),
}


def _word(column: Hashable) -> str:
    return re.sub(r"[ _-]|(?<=.)id$", "", fold(column))


def plays(column: Hashable, part: str) -> bool:
    """Whether `column` has one of the names that are known for `part`."""
    return _word(column) in " ".join(NAMES[part]).split()


@dataclass(frozen=True)
class Sheet:
    """A table, and how a message points into it."""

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

    def place(self, row: int | np.integer[Any]) -> str:
        """Name a row, given its position."""
        return f"{self.name}, {'line' if self.is_file else 'row'} {self.table.index[int(row)]}"

    def named(self, name: Hashable) -> Hashable:
        """Return the column called `name`, in any letter case."""
        try:
            return find_column(self.table, name)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None

    def find(self, part: str, given: Hashable | None = None) -> Hashable | None:
        """Return the column that is `given`, or else the one whose name says that it is `part`."""
        if given is not None:
            return self.named(given)
        for names in NAMES[part]:
            found = [column for column in self.table.columns if _word(column) in names.split()]
            if len(found) > 1:
                raise ValueError(
                    f"{self.name}: either {found[0]!r} or {found[1]!r} could be the {part} column; "
                    "say which"
                )
            if found:
                return found[0]
        return None

    def without(self, columns: list[Hashable]) -> Self:
        """Return the sheet less these columns."""
        return type(self)(
            self.table.drop(columns=columns), self.name, self.is_file, self.has_row_names
        )
