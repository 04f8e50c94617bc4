"""`chancalc prune`."""

from typing import TYPE_CHECKING, Annotated

import networks
from networks.cli import destinations as files
from networks.cli import network
from networks.cli.grow import Csv, Plot, report
from networks.cli.options import Option
from networks.cli.output import Json, progress_bar

if TYPE_CHECKING:
    from networks.model.building import Graph


def command(
    graph: "Graph",
    target: Annotated[float, Option("The crossover that must still be met.")],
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
    """Remove the neurons that a target does not need."""
    with progress_bar("Pruning") as progress:
        pruned = networks.prune(
            graph,
            target=target,
            output=None if output is None else network.node_named(graph, output),
            nodes=[network.node_named(graph, name) for name in node] if node else None,
            work=networks.Budget(operations, memory),
            progress=progress,
        )
    report(pruned, save, diagram, plot, csv, as_json=as_json)
