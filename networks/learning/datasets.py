"""Samples and labels from a table or an .npz file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from networks.errors import suggestion
from networks.learning.storage import read_archive


@contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name in front of a complaint about its contents."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def read_samples(
    path: str | os.PathLike[str],
    label: str | None = None,
    *,
    ignore: Sequence[str] = (),
    columns: Sequence[str] | None = None,
) -> tuple[Any, Any]:
    """Return a file's samples, and its labels if `label` names their column or array.

    In an archive, the samples are the one array of two dimensions that is not ignored. A table's
    names that differ from `columns` in letter case alone take that spelling.
    """
    if Path(path).suffix.lower() == ".npz":
        arrays = read_archive(path)
        with blaming(path):
            return _from_arrays(arrays, label, ignore)
    from networks.files.cells import fold
    from networks.files.tables import find_column, read_table

    table = read_table(path)
    with blaming(path):
        labels = None if label is None else table.pop(str(find_column(table, label)))
        table = table.drop(columns=[find_column(table, name) for name in ignore])
    absent = {fold(name): name for name in columns or () if name not in table.columns}
    spellings = {
        name: absent.get(fold(name), name) for name in table if name not in (columns or ())
    }
    return table.rename(columns=spellings), labels


def _from_arrays(
    arrays: dict[str, Any], label: str | None, ignore: Sequence[str]
) -> tuple[Any, Any]:
    for name in (label, *ignore):
        if name is not None and name not in arrays:
            raise ValueError(
                f"no array is called {name!r} among {list(arrays)!s:.200}"
                + suggestion(name, arrays)
            )
    others = (name for name in arrays if name != label and name not in ignore)
    tables = [name for name in others if getattr(arrays[name], "ndim", 0) == 2]
    if len(tables) != 1:
        raise ValueError(
            f"exactly one array must hold the samples, as rows × columns, got {tables or 'none'}"
        )
    return arrays[tables[0]], None if label is None else arrays[label]
