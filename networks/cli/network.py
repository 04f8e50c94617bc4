"""The options by which every subcommand takes a network, and hands one back."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

import networks

if TYPE_CHECKING:
    from networks.model.building import Graph

Number = TypeVar("Number", int, float)

File = Annotated[
    Path | None,
    typer.Argument(help="A network: .json, .graphml, .dot or .bench.", show_default=False),
]
Layers = Annotated[str | None, typer.Option(help="Layer widths in place of a file, such as 5,3.")]
Crossover = Annotated[
    str | None,
    typer.Option(help="The crossover of a netlist's gates, or of the layers: one, or one each."),
]
WireCrossover = Annotated[str | None, typer.Option(help="The crossover of wires into the layers.")]
Output = Annotated[str | None, typer.Option(help="The node to read, if not the last.")]
Nodes = Annotated[list[str] | None, typer.Option(help="Change only this node; may be repeated.")]
Operations = Annotated[float, typer.Option(help="The work allowed; 1e9 is about a second.")]
Memory = Annotated[float, typer.Option(help="The memory allowed, in bytes.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed for sampling.")]
Save = Annotated[Path | None, typer.Option(help="Write the network: .json, .graphml or .dot.")]
Diagram = Annotated[Path | None, typer.Option(help="Write a diagram: .svg, .png, .pdf or .dot.")]


def _numbers(option: str, text: str | None, kind: Callable[[str], Number]) -> Any:
    if text is None:
        return None
    try:
        values = [kind(word) for word in text.split(",")]
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise ValueError(f"{option} takes {wanted} with commas between, got {text!r}") from None
    return values if kind is int or len(values) > 1 else values[0]


def load(
    file: Path | None, layers: str | None, crossover: str | None, wire_crossover: str | None = None
) -> Graph:
    """Return the network that the options describe."""
    noise = _numbers("--crossover", crossover, float)
    wires = _numbers("--wire-crossover", wire_crossover, float)
    if file is not None and layers is None and wires is None:
        return networks.read(file, crossover=noise)
    if file is not None:
        raise ValueError("--layers and --wire-crossover describe a network in place of a file")
    if layers is None or (noise is None and wires is None):
        raise ValueError("give a network file, or --layers with --crossover")
    return networks.layered(_numbers("--layers", layers, int), noise, wire_crossover=wires)


def node_named(graph: Graph, text: str | None) -> Hashable | None:
    """Return the node that prints as `text`: the command line cannot tell 7 from "7"."""
    if text is None or text in graph:
        return text
    return next((node for node in graph if str(node) == text), text)


def hand_back(result: Any, save: Path | None = None, diagram: Path | None = None) -> None:
    """Write a result's network and diagram where the options ask."""
    if save:
        networks.write(result.graph, save)
    if diagram:
        networks.draw(result).save(diagram)
