"""`chancalc votes`: how many voters a panel needs."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import networks
from networks.cli import destinations as files
from networks.cli.network import Gap, Ignore, Right, Truth
from networks.cli.options import Option
from networks.cli.output import Json, print_json, print_table

if TYPE_CHECKING:
    from channels.numerics.checks import Real
    from networks.growth.history import Growth
    from networks.votes.panel import Panel, PanelError

SHOWN_VOTERS = 10
SHOWN_CLASSES = 6


class _Reading(NamedTuple):
    item_column: Annotated[str | None, Option("The column that names the item.")] = None
    voter_column: Annotated[str | None, Option("The column that names the voter.")] = None
    vote_column: Annotated[str | None, Option("The column that holds the vote.")] = None
    ignore: Ignore = ()
    gap: Gap = ()
    right: Right = None
    labels: Annotated[
        tuple[str, ...], Option("A class, to name them all; repeatable.", "VALUE", ("--class",))
    ] = ()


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
    reading: _Reading,
    all_voters: Annotated[bool, Option("List every voter, not only the busiest.")] = False,
    chosen: Annotated[int, Option("The most voters on a chosen panel; 0 skips it.", least=0)] = 11,
    save: files.Save = None,
    diagram: files.Diagram = None,
    plot: Annotated[Path | None, files.plot_option("error against size")] = None,
    csv: Annotated[Path | None, files.csv_option("error against size")] = None,
    inferred: Annotated[Path | None, files.csv_option("each item's likeliest label")] = None,
    seed: Annotated[int, Option("The seed of the bootstrap.", least=0)] = 0,
    as_json: Json = False,
) -> None:
    """Forecast a panel's error against its size, from real votes."""
    panel = networks.from_votes(file, truth, **reading._asdict(), rng=seed)
    curve = panel.curve(size or None)
    smallest = None if target is None else panel.smallest_panel(target)
    best = panel.chosen(chosen) if chosen else None
    graph = panel.graph(smallest or (size[-1] if size else None)) if save or diagram else None
    labels = panel.inferred.items() if inferred else ()
    largest = max(smallest or 1, *(row.size for row in curve), 101)
    with files.writing(
        files.network_to(save, lambda: graph),
        files.diagram_to(diagram, graph),
        files.plot_to(
            plot, lambda: networks.plots.plot_panel(panel, largest=largest, target=target)
        ),
        files.csv_to(csv, curve),
        files.csv_to(inferred, ({"item": item, "label": label} for item, label in labels)),
    ):
        if as_json:
            asked: dict[str, object] = {"target": target, "smallest_panel": smallest}
            asked |= {"chosen": best and {"voters": list(best.added)} | best.as_dict()}
            print_json(panel.as_dict() | asked | {"curve": [row._asdict() for row in curve]})
            return
        _print_voters(panel, len(panel.voters) if all_voters else SHOWN_VOTERS)
        _print_curve(panel, curve)
        if best:
            print(_chosen(panel, best))
        if target is not None:
            print(_verdict(panel, target, smallest, best))
        print(*(f"assumes    {each}" for each in panel.assumptions), sep="\n")


def _percent(rate: "Real") -> str:
    return "" if math.isnan(rate) else f"{100 * rate:.3g}%"


def _span(low: "Real", high: "Real") -> str:
    return f"{_percent(low)} or more" if high == 1 else f"{_percent(low)} to {_percent(high)}"


def _print_voters(panel: "Panel", most: int) -> None:
    print(f"{panel.votes:,} votes by {len(panel.voters):,} voters on {panel.items:,} items")
    if not panel.with_truth:
        print("No item has a truth, so the votes are judged by inferred labels (--inferred).")
        if len(panel.labels) == 2:
            print(
                f"If the cells say who was right, give that mark, as in --right {panel.labels[1]}."
            )
    elif panel.without_truth:
        print(f"These items have a truth, and {panel.without_truth:,} more are left out.")
    if panel.ignored:
        print(f"Not taken for voters: {', '.join(map(repr, panel.ignored))}")
    shown = range(len(panel.labels) if 1 < len(panel.labels) <= SHOWN_CLASSES else 0)
    classes = [c for c in shown if not all(math.isnan(v.matrix[c, c]) for v in panel.voters)]
    busiest = sorted(panel.voters, key=lambda voter: (-voter.votes, str(voter.name)))[:most]
    print()
    print_table(
        ("Voter", "Votes", "Wrong", *(f"When {panel.labels[c]!r}" for c in classes)),
        (
            (v.name, v.votes, _percent(v.error), *(_percent(1 - v.matrix[c, c]) for c in classes))
            for v in busiest
        ),
    )
    if len(panel.voters) > most:
        print(f"and {len(panel.voters) - most:,} more (--all-voters)")


def _print_curve(panel: "Panel", curve: "list[PanelError]") -> None:
    print(
        f"\nOne vote is wrong {_percent(panel.crossover)} of the time. "
        f"Given the truth, errors have correlation {panel.correlation:.3f}.\n"
    )
    heading = "Error" if panel.with_truth else "Error by inferred labels"
    print_table(
        ("Panel", heading, "99% interval", "On the votes cast", "If independent"),
        (
            (size, _percent(error), _span(low, high), _percent(observed), _percent(independent))
            for size, error, low, high, observed, independent in curve
        ),
    )
    print(f"\nAn endless panel errs {_percent(panel.floor)} ({_span(*panel.floor_interval)}).")


def _chosen(panel: "Panel", best: "Growth") -> str:
    names = ", ".join(map(repr, best.added))
    error = "at most " * (len(panel.labels) > 2) + _percent(best.crossover)
    return f"The best chosen panel errs {error} ({_span(*best.interval)}) on new items: {names}."


def _verdict(panel: "Panel", target: float, smallest: int | None, best: "Growth | None") -> str:
    reached = best is not None and best.crossover <= target
    if smallest is None:
        better = best and best.crossover < min(panel.floor, *(row.error for row in panel.curve()))
        but = ", but chosen voters do" + " better" * (not reached) if better or reached else ""
        return f"No panel drawn at random reaches {_percent(target)}{but}."
    fewer = len(best.added) if best and reached else smallest
    return (
        f"{'The' if panel.with_truth else 'If the inferred labels are true, the'} smallest panel "
        f"for {_percent(target)} is {smallest:,}: it errs "
        f"{_percent(panel.majority_error(smallest))} ({_span(*panel.interval(smallest))})."
        + f" The chosen panel does it with {fewer}."
        * (fewer < smallest)
    )
