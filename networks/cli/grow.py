"""`chancalc grow`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import networks
from networks.cli import network
from networks.cli.output import Json, print_json, progress_bar

if TYPE_CHECKING:
    from networks.sizing.history import History

Csv = Annotated[Path | None, typer.Option(help="Write the steps as CSV.")]
Plot = Annotated[Path | None, typer.Option(help="Plot the error against the cost.")]


def command(
    file: network.File = None,
    layers: network.Layers = None,
    crossover: network.Crossover = None,
    wire_crossover: network.WireCrossover = None,
    budget: Annotated[float | None, typer.Option(help="The cost that may be added.")] = None,
    target: Annotated[float | None, typer.Option(help="Stop at this crossover.")] = None,
    fan_in: Annotated[int | None, typer.Option(help="The most inputs a vote may have.")] = None,
    voter_crossover: Annotated[float, typer.Option(help="The noise of a new voter.")] = 0.0,
    voter_cost: Annotated[float, typer.Option(help="The price of a new voter.")] = 1.0,
    node: network.Nodes = None,
    output: network.Output = None,
    save: network.Save = None,
    diagram: network.Diagram = None,
    plot: Plot = None,
    csv: Csv = None,
    as_json: Json = False,
) -> None:
    """Add neurons where the capacity gains most."""
    graph = network.load(file, layers, crossover, wire_crossover)
    with progress_bar("Growing") as progress:
        growth = networks.grow(
            graph,
            budget,
            target,
            output=network.node_named(graph, output),
            nodes=[network.node_named(graph, name) for name in node] if node else None,
            fan_in=fan_in,
            voter_crossover=voter_crossover,
            voter_cost=voter_cost,
            progress=progress,
        )
    report(growth, as_json, csv)
    network.hand_back(growth, save, diagram)
    if plot:
        from networks.plots.canvas import save as save_plot

        save_plot(networks.plots.plot_growth(growth), plot)


def report(history: History, as_json: bool, csv: Path | None) -> None:
    """Print what growth or pruning did, and write its steps if asked."""
    if as_json:
        print_json(history.as_dict())
    else:
        print(history)
    if csv:
        from networks.files.tables import write_records

        write_records(history.records, csv)
