"""`chancalc votes`: how many voters a panel needs."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import networks
from networks.cli import destinations as files
from networks.cli.network import Ignore, Truth
from networks.cli.options import Option
from networks.cli.output import Json, print_json, print_table

if TYPE_CHECKING:
    from channels.numerics.checks import Real
    from networks.votes.panel import Panel, PanelError

SHOWN_VOTERS = 10


class _VoteColumns(NamedTuple):
    item_column: Annotated[str | None, Option("The column that names the item.")] = None
    voter_column: Annotated[str | None, Option("The column that names the voter.")] = None
    vote_column: Annotated[str | None, Option("The column that holds the vote.")] = None
    ignore: Ignore = ()


def command(
    *,
    file: Annotated[
        Path,
        Option("A CSV file: a row for each vote, or a column for each voter.", positional=True),
    ],
    truth: Truth = None,
    target: Annotated[
        float | None, Option("Find the smallest panel with this error, such as 0.05.")
    ] = None,
    size: Annotated[tuple[int, ...], Option("A size of panel to report. May be repeated.")] = (),
    columns: _VoteColumns,
    all_voters: Annotated[bool, Option("List every voter, not only the busiest.")] = False,
    save: files.Save = None,
    diagram: files.Diagram = None,
    plot: Annotated[Path | None, files.plot_option("error against size")] = None,
    csv: Annotated[Path | None, files.csv_option("error against size")] = None,
    seed: Annotated[int, Option("The seed of the bootstrap.", least=0)] = 0,
    as_json: Json = False,
) -> None:
    """Forecast a panel's error against its size, from real votes and the truth."""
    panel = networks.from_votes(file, truth, **columns._asdict(), rng=seed)
    curve = panel.curve(size or None)
    smallest = None if target is None else panel.smallest_panel(target)
    graph = panel.graph(smallest or (size[-1] if size else None))
    largest = max(smallest or 1, *(row.size for row in curve), 101)
    with files.writing(
        files.network_to(save, lambda: graph),
        files.diagram_to(diagram, graph),
        files.plot_to(
            plot, lambda: networks.plots.plot_panel(panel, largest=largest, target=target)
        ),
        files.csv_to(csv, curve),
    ):
        if as_json:
            asked = {"target": target, "smallest_panel": smallest}
            print_json(panel.as_dict() | asked | {"curve": [row._asdict() for row in curve]})
            return
        _print_voters(panel, len(panel.voters) if all_voters else SHOWN_VOTERS)
        _print_curve(panel, curve)
        if target is not None:
            print(_verdict(panel, target, smallest))


def _percent(rate: "Real") -> str:
    return "" if math.isnan(rate) else f"{100 * rate:.3g}%"


def _span(low: "Real", high: "Real") -> str:
    return f"{_percent(low)} to {_percent(high)}"


def _print_voters(panel: "Panel", most: int) -> None:
    print(f"{panel.votes:,} votes by {len(panel.voters):,} voters on {panel.items:,} items")
    if panel.ignored:
        print(f"Not taken for voters: {', '.join(map(repr, panel.ignored))}")
    zero, one = (f"When {label!r}" for label in (*panel.labels, "other")[:2])
    busiest = sorted(panel.voters, key=lambda voter: (-voter.votes, str(voter.name)))[:most]
    print()
    print_table(
        ("Voter", "Votes", "Wrong", zero, one),
        ((v.name, v.votes, *map(_percent, (v.error, v.p01, v.p10))) for v in busiest),
    )
    if len(panel.voters) > most:
        print(f"and {len(panel.voters) - most:,} more (--all-voters)")


def _print_curve(panel: "Panel", curve: "list[PanelError]") -> None:
    print(
        f"\nOne vote is wrong {_percent(panel.crossover)} of the time. "
        f"Errors have correlation {panel.correlation:.3f}.\n"
    )
    print_table(
        ("Panel", "Error", "99% interval", "On the votes cast", "If independent"),
        (
            (size, _percent(error), _span(low, high), _percent(observed), _percent(independent))
            for size, error, low, high, observed, independent in curve
        ),
    )
    print(f"\nAn endless panel errs {_percent(panel.floor)} ({_span(*panel.floor_interval)}).")


def _verdict(panel: "Panel", target: float, smallest: int | None) -> str:
    if smallest is None:
        return f"No panel reaches {_percent(target)}."
    return (
        f"The smallest panel for {_percent(target)} is {smallest:,}: it errs "
        f"{_percent(panel.majority_error(smallest))} ({_span(*panel.interval(smallest))})."
    )
