"""`chancalc draw`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click

import networks
from networks.cli import destinations as files
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import Json, print_json, progress_bar

if TYPE_CHECKING:
    from networks.model.building import Graph


def command(
    graph: "Graph",
    diagram: Annotated[
        Path | None,
        files.destination(
            "Write .svg, .png, .pdf or .dot. Else DOT is printed.",
            files.check_diagram,
            "--diagram",
            "-o",
        ),
    ] = None,
    reduced: Annotated[
        bool, Option("Add the stages and the equivalent channel.", names=("--reduce",))
    ] = False,
    sensitivity: Annotated[bool, Option("Shade each neuron by its sensitivity.")] = False,
    output: network.Output = None,
    width: Annotated[int, Option("The most boxes in a column.")] = 9,
    depth: Annotated[int, Option("The most columns.")] = 9,
    operations: network.Operations = 1e10,
    memory: network.Memory = 2e9,
    seed: network.Seed = 0,
    as_json: Json = False,
) -> None:
    """Draw a network, alone or with its reduction."""
    graph = network.read_at(graph, output)
    budget = networks.Budget(operations, memory)
    with progress_bar("Drawing") as progress:
        drawing = networks.draw(
            networks.reduce_outputs(graph, budget=budget, rng=seed, progress=progress)
            if reduced
            else graph,
            shade=networks.sensitivity(graph, budget=budget, rng=seed) if sensitivity else None,
            width=width,
            depth=depth,
        )
        if diagram:
            drawing.save(diagram)
    if as_json:
        print_json({"diagram": diagram, "source": drawing.source})
    elif diagram:
        print(f"wrote {diagram}")
    else:
        click.echo(drawing.source.encode(), nl=False)  # DOT is UTF-8, whatever the terminal is.
