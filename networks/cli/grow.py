"""`chancalc grow`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import networks
from networks.cli import destinations as files
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import Json, print_json, progress_bar

if TYPE_CHECKING:
    from networks.growth.history import History
    from networks.model.building import Graph

Csv = Annotated[Path | None, files.csv_option("the steps")]
Plot = Annotated[Path | None, files.plot_option("error against cost")]


def command(
    graph: "Graph",
    budget: Annotated[float | None, Option("The cost that may be added.")] = None,
    target: Annotated[float | None, Option("Stop at this crossover.")] = None,
    fan_in: Annotated[int | None, Option("The most inputs a vote may have.")] = None,
    voter_crossover: Annotated[float, Option("The noise of a new voter.")] = 0.0,
    voter_cost: Annotated[float, Option("The price of a new voter.")] = 1.0,
    node: network.Nodes = (),
    output: network.Output = None,
    operations: network.Operations = 1e9,
    memory: network.Memory = 2e9,
    save: files.Save = None,
    diagram: files.Diagram = None,
    plot: Plot = None,
    csv: Csv = None,
    as_json: Json = False,
) -> None:
    """Add neurons where the capacity gains most."""
    with progress_bar("Growing") as progress:
        growth = networks.grow(
            graph,
            budget=budget,
            target=target,
            output=None if output is None else network.node_named(graph, output),
            nodes=[network.node_named(graph, name) for name in node] if node else None,
            fan_in=fan_in,
            voter_crossover=voter_crossover,
            voter_cost=voter_cost,
            work=networks.Budget(operations, memory),
            progress=progress,
        )
    report(growth, save, diagram, plot, csv, as_json=as_json)


def report(
    history: "History",
    save: Path | None,
    diagram: Path | None,
    plot: Path | None,
    csv: Path | None,
    *,
    as_json: bool,
) -> None:
    """Print what growth or pruning did, and write the files that were asked for."""
    with files.writing(
        files.network_to(save, lambda: history.graph),
        files.diagram_to(diagram, history),
        files.plot_to(plot, lambda: networks.plots.plot_growth(history)),
        files.csv_to(csv, history.records if csv else ()),
    ):
        if as_json:
            print_json(history.as_dict())
        else:
            print(history)
