"""`chancalc draw`."""

from pathlib import Path
from typing import Annotated

import click

import networks
from networks.cli import destinations as files
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import Json, progress_bar, show

_DIAGRAM = files.destination(
    "Write .svg, .png, .pdf, .tex or .dot. Else DOT is printed.",
    files.check_diagram,
    "--diagram",
    "-o",
)


def command(
    *,
    graph: network.AtOutput,
    diagram: Annotated[Path | None, _DIAGRAM] = None,
    reduced: Annotated[
        bool, Option("Add the stages and the equivalent channel.", names=("--reduce",))
    ] = False,
    independent: Annotated[bool, Option("Add what assuming independence would give.")] = False,
    sensitivity: Annotated[bool, Option("Shade each neuron by its sensitivity.")] = False,
    width: Annotated[int, Option("The most circles in a column.")] = 9,
    depth: Annotated[int, Option("The most columns.")] = 9,
    look: files.Look,
    budget: network.Work,
    seed: network.Seed = 0,
    as_json: Json = False,
) -> None:
    """Draw a network, alone or with its reduction."""
    with progress_bar("Drawing") as progress:
        thing: object = graph
        if reduced or independent or (look["panels"] or ["network"]) != ["network"]:
            thing = networks.reduce_outputs(
                graph, budget=budget, independent=independent, rng=seed, progress=progress
            )
        shade = networks.sensitivity(graph, budget=budget, rng=seed) if sensitivity else None
        drawing = networks.draw(thing, shade=shade, width=width, depth=depth, **look)
        if diagram:
            drawing.save(diagram)
    if as_json or diagram:
        show(as_json, {"diagram": diagram, "source": drawing.source}, f"wrote {diagram}")
    else:
        click.echo(drawing.source.encode(), nl=False)  # DOT is UTF-8, whatever the terminal is.
