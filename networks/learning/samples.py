"""Checks on samples and labels. Each error names the column, row or class."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from channels.numerics.checks import Array, Indices

MAX_CLASSES = 256
MAX_VALUE = 1e150  # Its square must be a float.
BLOCK = 2**18  # Numbers worked on at a time: they stay in the processor's cache.


class Labelled(NamedTuple):
    """Checked samples, with each row's class as a position in `classes`."""

    table: Array  # Numbers of any type, perhaps on disk, so it is never copied whole.
    codes: Indices
    classes: Array
    columns: tuple[str, ...] | None


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Cut `rows` rows of `width` numbers into blocks."""
    step = max(2048, BLOCK // width)
    return (slice(start, start + step) for start in range(0, rows, step))


def as_table(samples: Any, columns: Sequence[str] | None = None, width: int | None = None) -> Array:
    """Return `samples` as rows of finite numbers.

    A data frame's `columns` are taken by name. Any table must have `width` columns, if given.
    """
    names, rows = None, None
    if hasattr(samples, "iloc") and samples.ndim == 2:
        samples = samples if columns is None else _select(samples, columns)
        names, rows = list(samples.columns), samples.index
        samples = _frame_numbers(samples)
    elif hasattr(samples, "toarray"):
        raise TypeError("samples must be dense, got a sparse matrix; pass samples.toarray()")
    elif np.ma.is_masked(samples):
        samples = samples.astype(float).filled(np.nan)
    table = np.asarray(samples)
    if table.ndim != 2 or not table.size:
        raise ValueError(f"samples must be a table of rows and columns, got shape {table.shape}")
    if width is not None and table.shape[1] != width:
        raise ValueError(f"samples must have {width} columns, got {table.shape[1]}")
    if table.dtype.kind not in "biuf":
        table = np.column_stack([_numbers(cells, j, None) for j, cells in enumerate(table.T)])
    if table.dtype.kind == "f":
        for block in blocks(*table.shape):
            valid = np.abs(table[block]) < np.float64(MAX_VALUE)
            if not valid.all():
                row, column = np.argwhere(~valid)[0] + (block.start, 0)
                value = table[row, column]
                raise ValueError(
                    f"column {names[column] if names else int(column)!r} has "
                    f"{'a missing value (NaN)' if np.isnan(value) else value} in "
                    f"{_row(rows, row)}; samples must be finite numbers below {MAX_VALUE:g}"
                )
    return table


def _row(index: Any, position: Any) -> str:
    return f"row {position}" if index is None else f"{index.name or 'row'} {index[position]}"


def _select(frame: Any, columns: Sequence[str]) -> Any:
    for name in columns:
        if name not in frame.columns:
            raise ValueError(f"column {name!r}, which the network was grown on, is missing")
    return frame[list(columns)]


def _frame_numbers(frame: Any) -> Array:
    for name, cells in frame.items():
        if cells.dtype.kind not in "biuf":
            _numbers(cells.astype(object).where(cells.notna(), np.nan), name, frame.index)
    table: Array = frame.to_numpy(dtype=float, na_value=np.nan)
    return table


def _numbers(cells: Any, name: object, index: Any) -> Array:
    values = np.empty(len(cells))
    for row, cell in enumerate(cells.tolist()):
        try:
            values[row] = np.nan if cell is None else float(cell)
        except (TypeError, ValueError):
            raise ValueError(
                f"column {name!r} must hold numbers, got {cell!r:.40} in {_row(index, row)}; "
                "leave the column out, or encode it as numbers"
            ) from None
    return values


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
    for label in found.tolist():
        if label not in known:
            raise ValueError(f"class {label!r} is not among those learned, {known!s:.200}")
    return np.array([known.index(label) for label in found.tolist()])[codes]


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


def labelled(samples: Any, labels: Any) -> Labelled:
    """Check a training set."""
    table = as_table(samples)
    classes, codes = as_labels(labels, len(table))
    require_classes(classes)
    if len(classes) > max(20, len(table) / 2):
        raise ValueError(
            f"labels must name classes, got {len(classes)} different values in {len(table)} rows"
        )
    return Labelled(table, codes, classes, column_names(samples))
