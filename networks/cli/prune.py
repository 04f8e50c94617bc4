"""`chancalc prune`."""

from typing import Annotated

import networks
from networks.cli.grow import HistoryReport, Scope
from networks.cli.options import Option
from networks.cli.output import progress_bar

Target = Annotated[float, Option("The crossover, or risk, that must still be met.")]


def command(target: Target, scope: Scope, report: HistoryReport) -> None:
    """Remove the neurons that a target does not need."""
    with progress_bar("Pruning") as progress:
        pruned = networks.prune(**scope, target=target, progress=progress)
    report.give(pruned)
