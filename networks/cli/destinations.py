"""The files that subcommands write: checked before the work, and each written if it can be."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import networks
from networks.cli.options import Option
from networks.files.disk import check_writable, kind_of

Job = tuple[Path | None, Callable[[Path], None]]


def destination(purpose: str, check: Callable[[Path], object] | None, *names: str) -> Any:
    """Return an option for a file to write. `check` refuses a format that cannot be written."""

    def checked(_context: object, _option: object, path: Path | None) -> Path | None:
        if path is not None:
            if check:
                check(path)
            check_writable(path)
        return path

    return Option(purpose, "FILE", names, callback=checked)


def _check_network(path: Path) -> None:
    from networks.files.formats import writer

    writer(path)


def check_diagram(path: Path) -> None:
    """Refuse a diagram that cannot be drawn in this format, or with what is installed."""
    from networks.render.layout import picture_kind

    picture_kind(path)


def _check_plot(path: Path) -> None:
    from networks.plots.canvas import plot_kind

    plot_kind(path)


def _check_table(path: Path) -> None:
    if path.suffix:  # A pipe or a device has none.
        kind_of(path, "table", ["csv"])


def plot_option(subject: str) -> Any:
    """Return an option for a plot of `subject`."""
    return destination(f"Plot {subject}: .svg, .png or .pdf.", _check_plot)


def csv_option(subject: str) -> Any:
    """Return an option for a table of `subject`."""
    return destination(f"Write {subject}: .csv.", _check_table)


Save = Annotated[
    Path | None,
    destination("Write the network: .json, .graphml, .dot, .bench or .blif.", _check_network),
]


def _look(
    panels: Annotated[
        str | None, Option("Of network, spectrum, steps, stages and channel.", "A,B")
    ] = None,
    rename: Annotated[tuple[str, ...], Option("A node's label in the diagram.", "NODE=TEXT")] = (),
    symbols: Annotated[bool, Option("Draw crossovers as symbols, with a key.")] = False,
    digits: Annotated[int, Option("The digits of the diagram's numbers.", least=1)] = 3,
    direction: Annotated[str | None, Option("Which way it runs: right or down.")] = None,
    page_width: Annotated[str | None, Option("Its printed width, such as 86mm.", "LENGTH")] = None,
    font: Annotated[str | None, Option("Its typeface.")] = None,
    font_size: Annotated[float, Option("Its text's size in points.")] = 8,
    theme: Annotated[str, Option("Its colours: colour or grey.")] = "colour",
) -> dict[str, Any]:
    """Return the keywords of `draw` that say how a diagram looks."""
    if bad := [pair for pair in rename if "=" not in pair]:
        raise ValueError(f"--rename takes NODE=TEXT, got {bad[0]!r}")
    return {
        "panels": panels and panels.split(","),
        "labels": dict(pair.split("=", 1) for pair in rename) or None,
        "symbols": symbols,
        "digits": digits,
        "direction": direction,
        "page_width": page_width,
        "font": font,
        "font_size": font_size,
        "theme": theme,
    }


Look = Annotated[dict[str, Any], _look]
Drawing = tuple[Path, dict[str, Any]] | None


def _drawing(
    diagram: Annotated[
        Path | None, destination("Write a diagram: .svg, .png, .pdf, .tex or .dot.", check_diagram)
    ] = None,
    *,
    look: Look,
) -> Drawing:
    """Return where a diagram goes and how it looks, if one is wanted."""
    if diagram is None:
        return None
    from channels.binary import BSC

    trial: dict[str, Any] = look | {"panels": None}
    networks.draw(BSC(0), **trial)  # Bad options are refused before the work.
    return diagram, look


Diagram = Annotated[Drawing, _drawing]


def network_to(path: Path | None, graph: Callable[[], Any]) -> Job:
    """Return the job of saving a network, which is built only if it is wanted."""

    def write(file: Path) -> None:
        with warnings.catch_warnings(record=True, action="always") as notes:
            networks.write(graph(), file)
        for note in notes or ():
            print(f"note: {note.message}", file=sys.stderr)

    return path, write


def diagram_to(drawing: Drawing, thing: Any, **options: Any) -> Job:
    """Return the job of drawing a network or a result."""
    path, look = drawing or (None, {})
    return path, lambda file: networks.draw(thing, **look, **options).save(file)


def plot_to(path: Path | None, plot: Callable[[], Any]) -> Job:
    """Return the job of saving the axes that `plot` returns."""

    def write(file: Path) -> None:
        from networks.plots.canvas import save

        save(plot(), file)

    return path, write


def csv_to(path: Path | None, records: Iterable[Any]) -> Job:
    """Return the job of saving records as a table."""

    def write(file: Path) -> None:
        from networks.files.tables import write_records

        write_records(records, file)

    return path, write


@contextmanager
def writing(*jobs: Job) -> Iterator[None]:
    """Write the files after the block has printed. A closed pipe or one failure loses no other."""
    try:
        yield
    finally:
        failures = []
        for path, write in jobs:
            try:
                if path is not None:
                    write(path)
            except (OSError, ValueError) as error:
                failures.append(error)
        if failures:
            raise failures[0]
