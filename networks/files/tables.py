"""Users' tables: the one reader and the one writer of CSV files."""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import islice
from numbers import Number
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd

from networks.errors import suggestion
from networks.extras import needs
from networks.files.cells import GAPS, fold
from networks.files.disk import MAX_BYTES, naming_file, read_text, save_bytes

SEPARATORS = "\t;,| "  # In order of preference: a comma may also be a decimal mark.
SAMPLE_ROWS = 200
MAX_CELLS = 10**8

_GAPS = ["NaN", "<NA>", *GAPS, *map(str.upper, GAPS), *map(str.title, GAPS)]
_NUMBER = re.compile(r"[-+]?(?=[.,]?\d)\d*([.,]?)\d*(?:[eE][-+]?\d+)?")
_THOUSANDS = r"-?[1-9]\d{0,2}[.,]\d{3}"  # Or three decimals.

# Older pandas rounds correctly only on request, and newer pandas deprecates the request. Only a
# parser that rounds correctly reads this number, just past halfway to the next float, as above 1.
_PAST_HALFWAY = "x\n1.00000000000000011102230246251565404236316680908203126"
_EXACT_FLOATS: dict[str, Any] = (
    {}
    if pd.read_csv(io.StringIO(_PAST_HALFWAY))["x"].item() > 1
    else {"float_precision": "round_trip"}
)


def read_table(
    path: str | os.PathLike[str], *, row_names: str | None = None, as_text: Iterable[str] = ()
) -> pd.DataFrame:
    """Read a table from UTF-8 text, which may be gzipped, or the first sheet of an .xlsx file.

    Titles above the header, blank rows and the spaces around cells are dropped. The cells are as
    pandas reads them, and gaps are NaN. With no header, the columns are 0, 1, 2 and so on. Look
    columns up with `find_column`, which ignores case.

    Parameters
    ----------
    path
        The file, or "-" for standard input.
    row_names
        A name for a first column that has none, as pandas and R save their row numbers.
        By default that column is left out.
    as_text
        Columns that stay text even if they hold only numbers, such as 007.

    Returns
    -------
    pandas.DataFrame
        Its index holds each row's line in the file, for messages.
    """
    is_sheet = os.fspath(path).lower().endswith(".xlsx")
    text = (_first_sheet(path) if is_sheet else read_text(path)).rstrip()
    with naming_file(path):
        try:
            return _read(text, "," if is_sheet else _separator(text), row_names, as_text)
        except (pd.errors.ParserError, csv.Error) as error:
            reason = str(error).removeprefix("Error tokenizing data. C error: ").strip()
            raise ValueError(
                reason.replace("EOF inside string starting at row", "a quote opens after line")
            ) from None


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


def _first_sheet(path: str | os.PathLike[str]) -> str:
    """Return a workbook's first sheet as CSV text."""
    with needs("excel", "an .xlsx file"):
        import openpyxl  # noqa: F401
    with open(path, "rb") as file, naming_file(path):
        try:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise ValueError(f"unpacked, it is larger than the limit of {MAX_BYTES >> 20} MiB")
            sheet = pd.read_excel(file, header=None, dtype=object, na_filter=False)
        except Exception as error:  # A damaged workbook may raise nearly anything.
            raise ValueError(f"not a readable .xlsx workbook ({error})") from None
    return sheet.to_csv(header=False, index=False, lineterminator="\n")


def _lines(text: str) -> Iterable[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _separator(text: str) -> str:
    """Return the separator that `csv.Sniffer` finds or, if the rows are ragged, the commonest."""
    # It is shown the layout alone, since quotes and apostrophes within cells mislead it.
    sample = "".join(islice(_lines(text), SAMPLE_ROWS))
    layout = re.sub(r'(?:"[^"]*"|[^\t;,| \n])+', "x", sample)
    layout = re.sub(r"(?<!x) +| +(?![ x])|(?<= ) +", "", layout)
    marks = SEPARATORS[:-1] if re.search(r"[\t;,|].*\s*\Z", layout) else SEPARATORS
    sniffer = csv.Sniffer()
    sniffer.preferred = list(marks)
    try:
        return sniffer.sniff(layout, marks).delimiter
    except csv.Error:
        return max(",\t;|", key=lambda mark: sum(mark in line for line in layout.split("\n")))


def _top(rows: list[list[str]]) -> int:
    """Return the place of the header or, if there is none, of the first row. Titles come before."""
    filled = [any(row) + sum(map(bool, row[1:])) for row in rows]
    if not any(filled):
        raise ValueError("no table starts near the top" if rows else "the file is empty")
    usual = max(median_low(count for count in filled if count), min(2, max(filled)))
    top = next(place for place, count in enumerate(filled) if count >= usual)
    # The row above may have gaps, or be a header with no cell for the rows' names.
    while top and filled[top - 1] > 1 and len(rows[top - 1]) >= usual - 1 and _is_data(rows[top:]):
        top -= 1
    return top


def _is_data(rows: list[list[str]]) -> bool:
    """Say whether the first row resembles those below it, and so is no header."""
    first, *others = rows
    names = [name for name in first if name]
    if len(first) > 2 and names in (
        [str(i + start) for i in range(len(names))] for start in (0, 1)
    ):
        return False  # The columns are numbered.
    alike = 0
    for place, name in enumerate(first):
        below = {row[place] for row in others if place < len(row)}.difference(_GAPS, "?")
        numeric, number = all(map(_NUMBER.fullmatch, below)), bool(_NUMBER.fullmatch(name))
        new_word = not number and name not in below and name not in (*_GAPS, "?")
        if new_word and below and (numeric or 20 * len(below) <= len(others)):
            return False  # It heads numbers or labels, so the rest may be, say, wavelengths.
        alike += name in below or (numeric and number)
    return 2 * alike >= len(names)


def _decimal_mark(text: str, separator: str, rows: list[list[str]]) -> str:
    """Return the decimal mark that the first rows show, or else the separator's customary one."""
    clear = (cell for row in rows for cell in row if not re.fullmatch(_THOUSANDS, cell))
    marks = Counter(number[1] for number in map(_NUMBER.fullmatch, clear) if number)
    if marks[","] + (separator == ";") / 2 <= marks["."]:
        return "."
    edge = f'[^{separator}\n" ]'
    if found := re.search(rf"(?<!{edge})(?=-?\d+\.){_THOUSANDS}(?!{edge})", text):
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(
            f"line {line}: the '.' in {found[0]} may set off decimals or thousands; save the file "
            "with no thousands marks, or with commas between cells and decimal points"
        )
    return ","


def _read(text: str, separator: str, row_names: str | None, as_text: Iterable[str]) -> pd.DataFrame:
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    sample = [(reader.line_num, [c.strip() for c in row]) for row in islice(reader, SAMPLE_ROWS)]
    ends, rows = [0, *(end for end, _ in sample)], [row for _, row in sample]
    top = _top(rows)
    width, headed = max(map(len, rows[top:])), not _is_data(rows[top:])
    body, skipped = [row for row in rows[top + headed :] if any(row)], ends[top + headed]
    names = _names(rows[top], body, row_names) if headed else list(range(width))
    lines = text.count("\n") + 1 - skipped
    if lines * width > MAX_CELLS:
        raise ValueError(f"a table may have {MAX_CELLS:,} cells, got {lines:,} rows of {width:,}")

    wanted = set(map(fold, as_text))
    texts = {place for place, name in enumerate(names) if fold(name) in wanted}
    # A float would round a long serial number.
    texts |= {i for row in body for i, cell in enumerate(row) if len(cell) > 15 and cell.isdigit()}
    # A header of the full width stands in for the file's, since every row may be shorter.
    header = separator.join(map(str, range(width))) + "\n"
    content = text.split("\n", skipped)[-1] if lines else ""
    table = pd.read_csv(
        io.BytesIO(("\n" * (skipped - 1) + header + content).encode()),
        sep=separator,
        decimal=_decimal_mark(text, separator, body),
        skiprows=max(0, skipped - 1),
        dtype={str(place): str for place in texts},
        skip_blank_lines=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=_GAPS,
        low_memory=False,
        **_EXACT_FLOATS,
    )
    spans, columns = np.ones(len(table), dtype=int), {}
    for place, (_, cells) in enumerate(table.items()):
        columns[place] = cells.to_numpy()
        if cells.dtype.kind == "O":
            codes, distinct = pd.factorize(cells, use_na_sentinel=False)
            words = [cell.strip() if isinstance(cell, str) else cell for cell in distinct.tolist()]
            columns[place] = np.array([np.nan if w in _GAPS else w for w in words], object)[codes]
            spans += np.array([str(cell).count("\n") for cell in distinct.tolist()], int)[codes]
    index = pd.Index(skipped + 1 + np.cumsum(spans) - spans, name="line")
    return _named(pd.DataFrame(columns, index=index).dropna(how="all"), names)


def _names(header: list[str], body: list[list[str]], row_names: str | None) -> list[Any]:
    names = [header[0].removeprefix("# "), *header[1:]]  # As NumPy writes a header.
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ValueError(f"the header has {count} columns called {name!r}")
    firsts = {row[0] for row in body}
    longer = {len(row) for row in body} == {len(names) + 1} and any(row[-1] for row in body)
    if longer and len(firsts) == len(body):
        names.insert(0, "")  # As R writes one.
    if row_names and not names[0] and row_names not in names and any(firsts):
        names[0] = row_names
    return names


def _named(table: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    if table.empty:
        raise ValueError("the table has a header but no rows")
    columns = {}
    for place, (_, cells) in enumerate(table.items()):
        if place < len(names) and names[place] != "":
            values = cells.infer_objects().to_numpy()  # Blank rows made floats of whole numbers.
            whole = values.dtype == float and (values == np.rint(values.clip(-1e15, 1e15))).all()
            columns[names[place]] = values.astype(np.int64) if whole else values
        elif place and cells.notna().any():
            line, cell = next(iter(cells.dropna().items()))
            raise ValueError(
                f"line {line} has {str(cell)!r:.40} in column {place + 1}, "
                "which the header does not name; is a separator inside a cell not quoted?"
            )
    return pd.DataFrame(columns, index=table.index)
