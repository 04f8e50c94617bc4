"""`chancalc draw`."""

from pathlib import Path
from typing import Annotated

import typer

import networks
from networks.cli import network
from networks.cli.output import Json, print_json, progress_bar


def command(
    file: network.File = None,
    layers: network.Layers = None,
    crossover: network.Crossover = None,
    wire_crossover: network.WireCrossover = None,
    diagram: Annotated[
        Path | None,
        typer.Option(
            "--diagram", "-o", help="Write .svg, .png, .pdf or .dot. Else DOT is printed."
        ),
    ] = None,
    reduced: Annotated[
        bool, typer.Option("--reduce", help="Add the stages and the equivalent channel.")
    ] = False,
    sensitivity: Annotated[
        bool, typer.Option("--sensitivity", help="Shade each neuron by its sensitivity.")
    ] = False,
    output: network.Output = None,
    width: Annotated[int, typer.Option(help="The most boxes in a column.")] = 9,
    depth: Annotated[int, typer.Option(help="The most columns.")] = 9,
    as_json: Json = False,
) -> None:
    """Draw a network, alone or with its reduction."""
    graph = network.load(file, layers, crossover, wire_crossover)
    if (node := network.node_named(graph, output)) is not None:
        graph.graph["outputs"] = [node]
    with progress_bar("Drawing") as progress:
        drawing = networks.draw(
            networks.reduce(graph, progress=progress) if reduced else graph,
            shade=networks.sensitivity(graph) if sensitivity else None,
            width=width,
            depth=depth,
        )
        if diagram:
            drawing.save(diagram)
    if as_json:
        print_json({"diagram": diagram, "source": drawing.source})
    else:
        print(f"wrote {diagram}" if diagram else drawing.source.rstrip())
