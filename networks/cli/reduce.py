"""`chancalc reduce`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import networks
from networks.cli import destinations as files
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import Json, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from networks.model.building import Graph
    from networks.results import Outputs

Csv = Annotated[Path | None, files.csv_option("a row for each output")]


def command(
    graph: "Graph",
    output: network.Output = None,
    exact: Annotated[bool, Option("Refuse an inexact answer.")] = False,
    independent: Annotated[bool, Option("Show what assuming independence would give.")] = False,
    verify: Annotated[bool, Option("Recompute the steps in mpmath.")] = False,
    operations: network.Operations = 1e10,
    memory: network.Memory = 2e9,
    seed: network.Seed = 0,
    diagram: files.Diagram = None,
    csv: Csv = None,
    as_json: Json = False,
) -> None:
    """Find how often a network is wrong, and how much information gets through."""
    graph = network.read_at(graph, output)
    with progress_bar("Reducing") as progress:
        outputs = networks.reduce_outputs(
            graph,
            budget=networks.Budget(operations, memory),
            exact=exact,
            independent=independent,
            rng=seed,
            progress=progress,
        )
    check = networks.verify(*outputs.each.values()) if verify else None
    with files.writing(files.diagram_to(diagram, outputs), files.csv_to(csv, records(outputs))):
        report(outputs, as_json, {"verification": check} if check else {})
    if check and not check.agrees:
        raise SystemExit(1)


def records(outputs: "Outputs") -> Iterator[dict[str, object]]:
    """Yield a row for each output."""
    for result in outputs.each.values():
        names = ("output", "crossover", "log_crossover", "capacity", "log_capacity", "certainty")
        low, high = result.interval
        row = {name: getattr(result, name) for name in names} | {"low": low, "high": high}
        yield row | ({"independent": result.independent.crossover} if result.independent else {})


def report(outputs: "Outputs", as_json: bool, notes: dict[str, object] | None = None) -> None:
    """Print the one output in full, or a row for each of several."""
    from networks.text import capacity_text, probability_text

    first, *others = results = list(outputs.each.values())
    notes = notes or {}
    if as_json:
        several = {
            "outputs": [r.as_dict() for r in results],
            "any_wrong": outputs.any_wrong.as_dict(),
        }
        print_json((several if others else first.as_dict()) | notes)
        return
    if others:
        rows = [[r.output, r.answer, capacity_text(r)] for r in results]
        for row, result in zip(rows, results, strict=True):
            row += (
                [probability_text(result.independent.log_crossover)] if result.independent else []
            )
        print_table(["output", "crossover", "capacity", "if independent"][: len(rows[0])], rows)
        print(f"any output wrong: {outputs.any_wrong.answer}")
    else:
        print(first)
    for note in notes.values():
        print(note)
