"""`chancalc simulate`."""

import signal
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from typing import Annotated, Any

import networks
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import progress_bar
from networks.cli.reduce import Report
from networks.extras import needs

_CONNECT_SECONDS = 10


def command(
    *,
    graph: network.AtOutput,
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
    report: Report,
) -> None:
    """Estimate how often a network is wrong, by running it many times."""
    with _executor(workers, scheduler) as executor, progress_bar("Sampling") as progress:
        count: Any = trials  # A float, so that 1e9 can be typed.
        outputs = networks.simulate_outputs(
            graph, count, precision=precision, rng=seed, executor=executor, progress=progress
        )
    report.give(outputs)
    results = list(outputs.each.values())
    spans = ((r.interval[1] - r.interval[0], r.crossover) for r in results)
    if precision and any(span > 2 * precision * crossover for span, crossover in spans):
        print(
            f"stopped at {results[0].trials:,} trials, short of --precision {precision:g}; "
            "--trials sets another cap, for plain sampling",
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
            try:
                client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            except TimeoutError:
                raise OSError(
                    f"the scheduler at {scheduler} had no workers within {_CONNECT_SECONDS} seconds"
                ) from None
            yield client.get_executor()
    elif workers > 1:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        # Spawned, since the bar has a thread. An interrupt is left to this process.
        deaf = (signal.SIGINT, signal.SIG_IGN)
        with ProcessPoolExecutor(workers, get_context("spawn"), signal.signal, deaf) as pool:
            # By default a request to terminate would skip the cleanup, and leave the workers.
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            try:
                yield pool
            except BrokenExecutor as error:
                raise OSError("a worker was killed; if memory ran out, use fewer") from error
            finally:
                signal.signal(signal.SIGTERM, before)
    else:
        yield None
