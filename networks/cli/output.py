"""What every subcommand shows: JSON, tables and progress bars."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated

from networks.cli.options import Option

Json = Annotated[bool, Option("Print one JSON object instead of text.", names=("--json",))]


def show(as_json: bool, record: object, *lines: object) -> None:
    """Print a result or a dict as JSON, or else the lines."""
    if as_json:
        print_json(record)
    else:
        print(*lines, sep="\n")


def print_json(record: object) -> None:
    """Print strict JSON, which has no infinity or NaN: those become null."""
    print(json.dumps(_strict(record), allow_nan=False, default=str))


def _strict(value: object) -> object:
    if hasattr(value, "tolist"):  # A NumPy array or number.
        value = value.tolist()
    if hasattr(value, "as_dict"):  # A result.
        value = value.as_dict()
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Cells are plain text, never markup or a terminal's control codes."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def plain(cell: object) -> Text:
        return Text(word if (word := str(cell)).isprintable() else repr(word))

    headers = (Column(plain(name), overflow="fold") for name in columns)
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(plain, row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # A pipe gets whole lines.
    console.print(table)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. The bar shows on a terminal only."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done: bar.update(task, total=1, completed=done)
