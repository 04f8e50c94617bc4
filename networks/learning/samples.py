"""Checks on samples and labels. Each error names the column, row or class."""

from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from channels.numerics.checks import Array, Floats, Indices, Mask
from networks.files.cells import fold

MAX_CLASSES = 256
MAX_VALUE = 1e150  # Its square must be a float.
SHOWN = 20  # Columns or classes in one message.
BLOCK = 2**18  # Numbers worked on at a time: they stay in the processor's cache.


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Cut `rows` rows of `width` numbers into blocks."""
    step = max(2048, BLOCK // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))


class Words(NamedTuple):
    """A column as text: its distinct cells, with "" for a gap, and which of them each row has."""

    codes: Indices
    words: list[str]

    @classmethod
    def of(cls, cells: Any) -> "Words":
        """Spell each cell, so that 7, 7.0 and "7" are one."""
        import pandas as pd

        codes, distinct = pd.factorize(cells)
        words = [
            str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
            for cell in distinct.tolist()
        ]
        merged, spelt = pd.factorize(np.array(words + [""] * int(codes.min() < 0), object))
        return cls(merged[codes], spelt.tolist())

    def numbers(self) -> Floats:
        """Return each cell as a number, or NaN."""
        return np.array(list(map(_number, self.words)), float)[self.codes]


def _number(word: str) -> float:
    try:
        return np.nan if "_" in word else float(word)
    except ValueError:
        return {"true": 1, "false": 0}.get(word.lower(), np.nan)


class Cells(NamedTuple):
    """A table's cells as `numbers`, with NaN for gaps and text, and the `words` of text columns."""

    numbers: Array  # Of any type, perhaps on disk, so it is never copied whole.
    words: dict[int, Words]
    names: Sequence[Any]
    rows: Any  # A data frame's index.
    has_gap: Mask
    is_wild: Mask

    @classmethod
    def of(
        cls,
        samples: Any,
        columns: Sequence[str] | None = None,
        width: int | None = None,
        unread: Container[int] = (),
    ) -> "Cells":
        """Take an array of `width` columns, or a frame's `columns`. It may lack `unread` ones."""
        framed = hasattr(samples, "iloc") and samples.ndim == 2
        if framed and columns is not None:
            wanted = (name for place, name in enumerate(columns) if place not in unread)
            if missing := [repr(name) for name in wanted if name not in samples.columns]:
                raise ValueError(f"the network reads columns that are missing: {listed(missing)}")
            samples = samples.loc[:, samples.columns.isin(columns)].reindex(columns=columns)
        elif hasattr(samples, "toarray") and not framed:
            raise TypeError("samples must be dense, got a sparse matrix; pass samples.toarray()")
        elif np.ma.is_masked(samples):
            samples = samples.astype(float).filled(np.nan)
        table: Any = samples if framed else as_array(samples)
        if table.ndim != 2 or not table.size:
            raise ValueError(
                f"samples must be a table of rows and columns, got shape {table.shape}"
            )
        if width is not None and table.shape[1] != width:
            raise ValueError(f"samples must have {width} columns, got {table.shape[1]}")
        kinds = [kind.kind for kind in (table.dtypes if framed else [table.dtype] * table.shape[1])]
        if "c" in kinds:
            raise ValueError("samples must not be complex")
        cells = table.iloc if framed else table
        words = {j: Words.of(cells[:, j]) for j, kind in enumerate(kinds) if kind not in "biuf"}
        numbers = np.empty(table.shape) if words or framed else table
        if framed:
            plain = [place for place in range(len(kinds)) if place not in words]
            numbers[:, plain] = cells[:, plain].to_numpy(dtype=float, na_value=np.nan)
        for place, column in words.items():
            numbers[:, place] = column.numbers()
        has_gap, is_wild = np.zeros((2, len(kinds)), bool)
        for block in blocks(*table.shape) if numbers.dtype.kind == "f" else ():
            has_gap |= np.isnan(numbers[block]).any(axis=0)
            is_wild |= (np.abs(numbers[block]) >= np.float64(MAX_VALUE)).any(axis=0)
        names = table.columns.tolist() if framed else range(len(kinds))
        return cls(numbers, words, names, table.index if framed else None, has_gap, is_wild)

    def text(self, place: int) -> Words:
        """Return a column as text, whatever it holds."""
        return self.words.get(place) or Words.of(self.numbers[:, place].astype(float))

    def check(self, places: Container[int], gaps: Container[str] = ()) -> None:
        """Refuse, all at once, those of these columns that hold more than numbers and `gaps`."""
        faults = []
        for place in np.flatnonzero(self.has_gap | self.is_wild).tolist():
            if place not in places or not (place in self.words or self.is_wild[place] or not gaps):
                continue
            codes, words = self.text(place)
            bad = np.flatnonzero(~(np.abs(self.numbers[:, place]) < np.float64(MAX_VALUE)))
            firsts = np.sort(bad[np.unique(codes[bad], return_index=True)[1]])
            row = next((row for row in firsts if fold(words[codes[row]]) not in gaps), None)
            if row is not None:
                cell = (
                    f"{words[codes[row]]!r:.40}" if words[codes[row]] else "a missing value (NaN)"
                )
                faults.append(f"column {self.names[place]!r} has {cell} in {_row(self.rows, row)}")
        if faults:
            raise ValueError(
                f"{listed(faults)}, where a plain, finite number below {MAX_VALUE:g} is needed: "
                "mend the cell, or leave the column out"
            )


def listed(items: list[str]) -> str:
    """Join the first items, and count the rest."""
    return ", ".join(items[:SHOWN] + [f"and {len(items) - SHOWN:,} more"] * (len(items) > SHOWN))


def as_array(samples: Any) -> Array:
    """Return an array in which numbers and gaps stay such, even beside text."""
    table = np.asarray(samples)
    return np.array(samples, object) if table.dtype.kind in "US" else table


def as_table(samples: Any, columns: Sequence[str] | None = None, width: int | None = None) -> Array:
    """Return `samples` as rows of finite numbers, for whatever has no encoder."""
    cells = Cells.of(samples, columns, width)
    cells.check(range(len(cells.names)))
    return cells.numbers


def _row(index: Any, position: Any) -> str:
    return f"row {position}" if index is None else f"{index.name or 'row'} {index[position]}"


def as_labels(labels: Any, rows: int) -> tuple[Array, Indices]:
    """Return the sorted classes, and each row's position among them."""
    if getattr(labels, "shape", None) == (rows, 1):
        labels = labels.iloc[:, 0] if hasattr(labels, "iloc") else labels[:, 0]
    values, index = np.asarray(labels), labels.index if hasattr(labels, "iloc") else None
    if values.shape != (rows,):
        raise ValueError(f"labels must be one for each of {rows} rows, got shape {values.shape}")
    if index is not None:
        missing = np.asarray(labels.isna())
    else:  # NumPy would turn a NaN in a list of strings into the class "nan".
        cells = labels if isinstance(labels, np.ndarray) else np.array(labels, dtype=object)
        missing = (cells != cells) | (cells == None)  # noqa: E711
    if missing.any():
        raise ValueError(f"the label is missing in {_row(index, missing.argmax())}")
    if values.dtype.kind == "O":
        values = np.array(values.tolist())
    classes, codes = np.unique(values, return_inverse=True)
    if classes.dtype.kind not in "biufU":
        raise TypeError(f"labels must be text or numbers, got {classes[0]!r:.40}")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"labels may name at most {MAX_CLASSES} classes, got {len(classes):,}")
    return classes, codes


def positions(labels: Any, rows: int, classes: Array) -> Indices:
    """Return each label's position among `classes`, which are known already."""
    found, codes = as_labels(labels, rows)
    known = classes.tolist()
    # A file's 1 is a number unless its column holds text too, so labels also match as text.
    places = {str(label): at for at, label in enumerate(known)}
    places |= {label: at for at, label in enumerate(known)}
    for label in found.tolist():
        if places.setdefault(label, places.get(str(label), -1)) < 0:
            raise ValueError(f"class {label!r} is not among those learned, {known!s:.200}")
    return np.array([places[label] for label in found.tolist()])[codes]


def has_no_rows(samples: Any) -> bool:
    """Say whether a stream's chunk is empty, as a filter may leave it."""
    return getattr(samples, "shape", ())[:1] == (0,) or (isinstance(samples, list) and not samples)


def column_names(samples: Any) -> tuple[str, ...] | None:
    """Return a data frame's column names, if they are text."""
    names = tuple(samples.columns) if hasattr(samples, "iloc") and samples.ndim == 2 else ()
    if not (names and all(isinstance(name, str) for name in names)):
        return None
    if len(set(names)) < len(names):
        raise ValueError(f"two columns are called {max(names, key=names.count)!r}")
    return names


def require_classes(classes: Array) -> None:
    """Refuse data that hold a single class."""
    if len(classes) < 2:
        raise ValueError(f"learning needs two classes, got only one class: {classes.item()!r}")
