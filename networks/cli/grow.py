"""`chancalc grow`, and the options that it shares with `chancalc prune`."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import networks
from networks.cli import destinations as files
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import Json, progress_bar, show


class _Goal(NamedTuple):
    budget: Annotated[float | None, Option("The cost that may be added.")] = None
    target: Annotated[float | None, Option("Stop at this crossover, or risk.")] = None
    fan_in: Annotated[int | None, Option("The most inputs a vote may have.")] = None
    voter_crossover: Annotated[float | None, Option("The noise of a new voter, if any.")] = None
    voter_cost: Annotated[float, Option("The price of a new voter.")] = 1.0


def _scope(
    graph: network.Network,
    node: Annotated[tuple[str, ...], Option("Change only this node; may be repeated.")] = (),
    output: network.Output = None,
    operations: network.Operations = 6e10,
    memory: network.Memory = 2e9,
) -> dict[str, Any]:
    """Return the keywords that say what may change, and with how much work."""
    nodes = [network.node_named(graph, name) for name in node] or None
    read = None if output is None else network.node_named(graph, output)
    work = networks.Budget(operations, memory)
    return {"graph": graph, "output": read, "nodes": nodes, "work": work}


Scope = Annotated[dict[str, Any], _scope]


class HistoryReport(NamedTuple):
    """Where the result of growth or pruning goes."""

    save: files.Save = None
    diagram: files.Diagram = None
    plot: Annotated[Path | None, files.plot_option("error against cost")] = None
    csv: Annotated[Path | None, files.csv_option("the steps")] = None
    as_json: Json = False

    def give(self, history: "networks.Growth | networks.Pruning") -> None:
        """Print what was done, and write the files that were asked for."""
        with files.writing(
            files.network_to(self.save, lambda: history.graph),
            files.diagram_to(self.diagram, history),
            files.plot_to(self.plot, lambda: networks.plots.plot_growth(history)),
            files.csv_to(self.csv, history.records if self.csv else ()),
        ):
            show(self.as_json, history, history)


def command(goal: _Goal, scope: Scope, report: HistoryReport) -> None:
    """Add neurons where the capacity gains most, or harden a circuit."""
    with progress_bar("Growing") as progress:
        growth = networks.grow(**scope, **goal._asdict(), progress=progress)
    report.give(growth)
