"""Users' tables: the one reader and the one writer of CSV files."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import islice
from numbers import Number
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from networks.errors import suggestion
from networks.files.cells import GAPS, GAPS_AMONG_NUMBERS, TextColumn, fold, is_number, tidy
from networks.files.disk import read_text, save_bytes

SEPARATORS = "\t;,|"  # A comma may also be a decimal mark, so it yields to the first two.
SAMPLE_ROWS = 200
MAX_CELLS = 10**8

# Older pandas rounds correctly only on request, and newer pandas deprecates the request. Only a
# parser that rounds correctly reads this number, just past halfway to the next float, as above 1.
_PAST_HALFWAY = "x\n1.00000000000000011102230246251565404236316680908203126"
_EXACT_FLOATS: dict[str, Any] = (
    {}
    if pd.read_csv(io.StringIO(_PAST_HALFWAY))["x"].item() > 1
    else {"float_precision": "round_trip"}
)


class _Dialect(NamedTuple):
    """How a file lays out its table."""

    separator: str
    names: list[str]
    width: int  # Of the widest row, which may end in spare separators.
    lines: int  # Up to and including the header.


def read_table(path: str | os.PathLike[str], *, row_names: str | None = None) -> pd.DataFrame:
    """Read a UTF-8 table whose cells are separated by commas, semicolons, tabs or bars.

    Titles above the header, blank rows and stray spaces are dropped. A column of numbers, with
    either decimal mark, becomes numeric; any other stays text. Gaps are NaN. Labels that differ
    only in letter case get one spelling. Look columns up with `find_column`, which ignores case.

    Parameters
    ----------
    path
        The file.
    row_names
        A name for a first column that has none, as pandas and R save their row numbers.
        By default that column is left out.

    Returns
    -------
    pandas.DataFrame
        Its index holds each row's line in the file, for messages.
    """
    text = read_text(path).rstrip().removesuffix("\n```")
    try:
        return _read(text, _find_dialect(text), row_names)
    except (ValueError, csv.Error) as error:
        reason = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        reason = reason.replace("EOF inside string starting at row", "a quote opens after line")
        raise ValueError(f"{os.fspath(path)}: {reason}") from None


def find_column(table: pd.DataFrame, name: Hashable) -> Hashable:
    """Return the column of `table` called `name`, whatever its letter case.

    Examples
    --------
    >>> find_column(pd.DataFrame({"Truth": [1]}), "truth")
    'Truth'
    """
    if name in table.columns:
        return name
    found: list[Hashable] = [column for column in table.columns if fold(column) == fold(name)]
    if len(found) != 1:
        raise ValueError(
            f"no column is called {name!r} among {list(table.columns)!s:.200}"
            + suggestion(name, table.columns)
        )
    return found[0]


def write_records(records: Iterable[Any], path: str | os.PathLike[str]) -> None:
    """Save mappings, named tuples or dataclasses as CSV, one to a row.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.

    Parameters
    ----------
    records
        The rows, such as those of `capacity_map` or a result's `records`.
    path
        The file, which is replaced in one step.
    """
    table = pd.DataFrame(list(records), dtype=object)
    cells = [[_inert(cell) for cell in row] for row in (table.columns, *table.to_numpy())]
    content = io.StringIO()
    csv.writer(content).writerows(cells)
    save_bytes(path, content.getvalue().encode())


def _inert(cell: object) -> object:
    if cell is None or isinstance(cell, Number):
        return cell if cell == cell else None
    # Some locales start a new cell at a semicolon, whatever the quotes say.
    return re.sub(r"(^|[;\t\r\n])(?=[ \"]*[-=+@])", r"\1'", str(cell))


def _sample(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Return the first rows, each with the line on which it ends."""
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, row) for row in islice(reader, SAMPLE_ROWS)]


def _find_separator(text: str) -> str:
    """Return the separator that splits the most rows into the same number of cells."""
    shapes = {}
    for separator in SEPARATORS:
        try:
            widths = Counter(len(row) for _, row in _sample(text, separator) if len(row) > 1)
        except csv.Error:  # Under the wrong separator, a long line is one oversized cell.
            continue
        if widths:
            shapes[separator] = max((rows, width) for width, rows in widths.items())
    most = max((rows for rows, _ in shapes.values()), default=0)
    usual = {mark: width for mark, (rows, width) in shapes.items() if rows >= 0.7 * most}
    return next((mark for mark in usual if usual[mark] + 1 >= max(usual.values())), ",")


def _find_dialect(text: str) -> _Dialect:
    """Find the separator and the header, which is the first row that is as full as most are."""
    separator = _find_separator(text)
    sample = _sample(text, separator)
    rows = [[tidy(cell) for cell in row] for _, row in sample]
    filled = [any(row) + sum(map(bool, row[1:])) for row in rows]
    if not any(filled):
        raise ValueError("the file is empty" if not text else "no table starts near the top")
    least = max(median_low(count for count in filled if count), min(2, max(filled)))
    top = next(place for place, count in enumerate(filled) if count >= least)
    names, line = rows[top], sample[top][0]
    if _looks_like_data(names, rows[top + 1 :]):
        raise ValueError(
            f"line {line} holds data ({separator.join(names):.60}), "
            "but a header that names every column must come first"
        )
    names[0] = names[0].removeprefix("# ")  # As NumPy writes a header.
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ValueError(f"line {line} has {count} columns called {name!r}")
    return _Dialect(separator, names, max(map(len, rows[top:])), line)


def _looks_like_data(names: list[str], rows: list[list[str]]) -> bool:
    """Say whether the supposed header resembles the rows below it."""
    numbers = [name for name in names if is_number(name)]
    if len(numbers) > 1 and any(
        numbers == [str(first + i) for i in range(len(numbers))] for first in (0, 1)
    ):
        return False  # The columns are numbered.
    alike = 0
    for place, name in enumerate(names):
        below = {row[place] for row in rows if place < len(row)} - {""}
        numeric = all(map(is_number, below))
        word = name.lower() not in GAPS | GAPS_AMONG_NUMBERS and not is_number(name)
        if word and below and name not in below and (numeric or 5 * len(below) <= len(rows)):
            return False  # It heads numbers or labels, so the rest may be, say, wavelengths.
        alike += name in below or (numeric and len(below) > 2 and is_number(name))
    return 2 * alike >= sum(map(bool, names))


def _read(text: str, dialect: _Dialect, row_names: str | None) -> pd.DataFrame:
    lines = text.count("\n") + 1 - dialect.lines
    if lines == 0:
        raise ValueError("the table has a header but no rows")
    if lines * dialect.width > MAX_CELLS:
        raise ValueError(
            f"a table may have {MAX_CELLS:,} cells, got {lines:,} rows of {dialect.width:,}"
        )
    # A header of the full width stands in for the file's, since every row may be shorter.
    header = "\n" * (dialect.lines - 1) + dialect.separator.join(map(str, range(dialect.width)))
    content = (header + "\n" + text.split("\n", dialect.lines)[-1]).encode()

    def parse(**options: Any) -> pd.DataFrame:
        table: pd.DataFrame = pd.read_csv(
            io.BytesIO(content),
            sep=dialect.separator,
            names=range(dialect.width),
            skiprows=dialect.lines - 1,
            header=0,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            **_EXACT_FLOATS,
            **options,
        )
        return table

    table = parse()
    # Plain numbers are done, unless decimal commas nearby could make 1.234 a thousand and more.
    plain = table.select_dtypes("number")
    rest = table.columns.difference(plain.columns[~(plain.abs().max() >= 1e15)])
    cells = parse(dtype=str, usecols=rest) if len(rest) else table[rest]
    columns = {place: TextColumn(cells[place]) for place in rest}
    if dialect.separator == ";" or any(c.mark == "," or c.ambiguity for c in columns.values()):
        cells = parse(dtype=str)
        columns = {place: columns.get(place) or TextColumn(cells[place]) for place in cells.columns}

    spans = np.ones(len(table), dtype=int)
    if len(table) < lines:
        spans += sum(cells[place].fillna("").str.count("\n").to_numpy() for place in cells.columns)
    index = pd.Index(dialect.lines + 1 + np.cumsum(spans) - spans, name="line")
    marks = {column.mark for column in columns.values() if column.mark}
    values = {place: table[place].to_numpy() for place in table.columns}
    for place, column in columns.items():
        values[place] = column.values(_decimal_mark(column, marks, dialect.separator, index))
    return _name_columns(pd.DataFrame(values, index=index), dialect.names, row_names)


def _decimal_mark(
    column: TextColumn, marks: set[str], separator: str, lines: "pd.Index[int]"
) -> str:
    """Return the column's own decimal mark, or else the one that the rest of the file shows."""
    ambiguity = column.ambiguity
    if ambiguity is None:
        return column.mark or "."
    customary = ambiguity.mark == ("," if separator == ";" else ".")
    if ambiguity.mark in marks or (customary and not marks):
        return ambiguity.mark
    if marks and not customary:
        return next(iter(marks))
    raise ValueError(
        f"line {lines[ambiguity.row]}: the {ambiguity.mark!r} in {ambiguity.text} may set off "
        "decimals or thousands; save the file with commas between cells, decimal points and no "
        "thousands marks"
    )


def _name_columns(table: pd.DataFrame, names: list[str], row_names: str | None) -> pd.DataFrame:
    table = table.dropna(how="all")
    if table.empty:
        raise ValueError("the table has a header but no rows")
    if row_names and not names[0] and row_names not in names and table[0].notna().any():
        names = [row_names, *names[1:]]
    columns = {}
    for place, (_, cells) in enumerate(table.items()):
        if place < len(names) and names[place]:
            values = cells.to_numpy()
            whole = values.dtype == float and (values == np.rint(values.clip(-1e15, 1e15))).all()
            columns[names[place]] = values.astype(np.int64) if whole else values
        elif place and cells.notna().any():
            line, cell = next(iter(cells.dropna().items()))
            raise ValueError(
                f"line {line} has {str(cell)!r:.40} in column {place + 1}, "
                "which the header does not name; is a separator inside a cell not quoted?"
            )
    return pd.DataFrame(columns, index=table.index)
