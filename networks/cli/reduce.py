"""`chancalc reduce`."""

from pathlib import Path
from typing import Annotated, NamedTuple

import networks
from networks.cli import destinations as files
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import Json, print_json, print_table, progress_bar


class Report(NamedTuple):
    """Where the answers of `reduce` and `simulate` go."""

    diagram: files.Diagram = None
    csv: Annotated[Path | None, files.csv_option("a row for each output")] = None
    as_json: Json = False

    def give(self, outputs: "networks.Outputs", **notes: object) -> None:
        """Print the one output in full, or a row for each of several, and write the files."""
        results = list(outputs.each.values())
        whole = outputs if len(results) > 1 else results[0]
        table = files.csv_to(self.csv, map(_record, results))
        with files.writing(files.diagram_to(self.diagram, outputs), table):
            if self.as_json:
                print_json(whole.as_dict() | notes)
            elif len(results) > 1:
                rows = list(map(_row, results))
                priced = ["risk"] * bool(_risk(results[0]))
                names = ["output", "crossover", "capacity", *priced, "if independent"]
                print_table(names[: len(rows[0])], rows)
                print(f"any output wrong: {outputs.any_wrong.answer}", *notes.values(), sep="\n")
            else:
                print(whole, *notes.values(), sep="\n")


def command(
    *,
    graph: network.AtOutput,
    exact: Annotated[bool, Option("Refuse an inexact answer.")] = False,
    independent: Annotated[bool, Option("Show what assuming independence would give.")] = False,
    information: Annotated[bool, Option("Show the information in each layer.")] = False,
    plot: Annotated[Path | None, files.plot_option("the information in each layer")] = None,
    formula: Annotated[bool, Option("Show the error as a polynomial.")] = False,
    order: Annotated[
        int | None, Option("Show its terms of so many faults at most.", least=0)
    ] = None,
    tolerance: Annotated[float | None, Option("Show the most noise that meets this error.")] = None,
    parameter: Annotated[str, Option("The noise that --tolerance varies.")] = "crossover",
    verify: Annotated[bool, Option("Recompute the steps in mpmath.")] = False,
    budget: network.Work,
    seed: network.Seed = 0,
    report: Report,
) -> None:
    """Find how often a network is wrong, and how much information gets through."""
    with progress_bar("Reducing") as progress:
        outputs = networks.reduce_outputs(
            graph, budget=budget, exact=exact, independent=independent, rng=seed, progress=progress
        )
    check = networks.verify(*outputs.each.values()) if verify else None
    notes: dict[str, object] = {"verification": check} if check else {}
    if formula or order is not None:
        notes["formula"] = networks.formula(graph, order=order, budget=budget)
    if tolerance is not None:
        notes["tolerance"] = networks.tolerance(
            graph, target=tolerance, parameter=parameter, rng=seed
        )
    if information or plot:
        notes["layers"] = flow = networks.information(graph, budget=budget, rng=seed)
    with files.writing(files.plot_to(plot, lambda: networks.plots.plot_information(flow))):
        report.give(outputs, **notes)
    if check and not check.agrees:
        raise SystemExit(1)


def _record(result: "networks.Reduction") -> dict[str, object]:
    """Return an output's row of the CSV file."""
    names = ("output", "crossover", "log_crossover", "capacity", "log_capacity", "certainty")
    low, high = result.interval
    row = {name: getattr(result, name) for name in names} | {"low": low, "high": high}
    row |= _risk(result)
    return row | ({"independent": result.independent.crossover} if result.independent else {})


def _row(result: "networks.Reduction") -> list[object]:
    """Return an output's row of the printed table."""
    from networks.text import capacity_text, probability_text

    assumed = [probability_text(result.independent.log_crossover)] if result.independent else []
    digits = 6 if result.certainty == "exact" else 2
    risk = [probability_text(result.log_risk, digits)] if _risk(result) else []
    return [result.output, result.answer, capacity_text(result), *risk, *assumed]


def _risk(result: "networks.Reduction") -> dict[str, float]:
    """Return the column of the risk, if errors have costs."""
    return {} if result.model.costs == (1, 1) else {"risk": result.risk}
