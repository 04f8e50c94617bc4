"""`chancalc simulate`."""

import signal
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from networks.cli import destinations as files
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import Json, progress_bar
from networks.cli.reduce import Csv, records, report
from networks.extras import needs

if TYPE_CHECKING:
    from networks.model.building import Graph

_CONNECT_SECONDS = 10


def command(
    graph: "Graph",
    output: network.Output = None,
    trials: Annotated[
        float | None,
        Option("How many trials: 1e6 by default. With --precision, at most this many."),
    ] = None,
    precision: Annotated[
        float | None, Option("Stop when the interval is within this share, such as 0.01.")
    ] = None,
    seed: network.Seed = 0,
    workers: Annotated[int, Option("Processes on this machine.", least=1)] = 1,
    scheduler: Annotated[
        str | None, Option("Run on this Dask scheduler's cluster.", "ADDRESS")
    ] = None,
    diagram: files.Diagram = None,
    csv: Csv = None,
    as_json: Json = False,
) -> None:
    """Estimate how often a network is wrong, by running it many times."""
    from networks.reduction.simulation import simulate_outputs

    graph = network.read_at(graph, output)
    with _executor(workers, scheduler) as executor, progress_bar("Sampling") as progress:
        outputs = simulate_outputs(
            graph,
            trials,  # type: ignore[arg-type]  # A float, so that 1e9 can be typed.
            precision=precision,
            rng=seed,
            executor=executor,
            progress=progress,
        )
    with files.writing(files.diagram_to(diagram, outputs), files.csv_to(csv, records(outputs))):
        report(outputs, as_json)
    results = list(outputs.each.values())
    if precision and any(
        r.interval[1] - r.interval[0] > 2 * precision * r.crossover for r in results
    ):
        print(
            f"stopped at {results[0].trials:,} trials, short of --precision {precision:g}; "
            "a larger --trials lifts the cap",
            file=sys.stderr,
        )


@contextmanager
def _executor(workers: int, scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler is not None:
        if workers > 1:
            raise ValueError(
                "give --workers for this machine or --scheduler for a cluster, not both"
            )
        with needs("cluster", "--scheduler"):
            from distributed import Client
        with Client(scheduler, timeout=_CONNECT_SECONDS) as client:
            yield client.get_executor(pure=False)
    elif workers > 1:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        # Spawned, since the bar has a thread. An interrupt is left to this process.
        deaf = (signal.SIGINT, signal.SIG_IGN)
        with ProcessPoolExecutor(workers, get_context("spawn"), signal.signal, deaf) as pool:
            try:
                yield pool
            except BrokenExecutor as error:
                raise OSError("a worker was killed; if memory ran out, use fewer") from error
    else:
        yield None
