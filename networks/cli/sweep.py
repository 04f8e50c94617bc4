"""`chancalc sweep`."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import networks
from networks.cli import destinations as files
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import Json, progress_bar, show

_FORMS = "NAME=1,2,3 or NAME=FIRST:LAST:COUNT, with :log for even ratios"


def command(
    *,
    graph: network.AtOutput,
    vary: Annotated[
        tuple[str, ...],
        Option(f"A parameter, crossover or threshold, as {_FORMS}; repeatable.", "NAME=VALUES"),
    ],
    budget: network.Work,
    seed: network.Seed = 0,
    workers: Annotated[int, Option("Processes for points that go one by one.", least=1)] = 1,
    csv: Annotated[Path | None, files.csv_option("a row for each point")] = None,
    plot: Annotated[Path | None, files.plot_option("the error as a curve or a map")] = None,
    roc: Annotated[Path | None, files.plot_option("detections against false alarms")] = None,
    as_json: Json = False,
) -> None:
    """Reduce a network at every combination of some parameters' values."""
    import numpy as np

    axes = dict(map(_axis, vary))
    if len(axes) < len(vary):
        raise ValueError("--vary names one parameter twice")
    values: Any = dict(zip(axes, np.ix_(*axes.values()), strict=True))
    pool = ProcessPoolExecutor(workers) if workers > 1 else nullcontext()
    with progress_bar("Sweeping") as progress, pool as executor:
        result = networks.sweep(
            graph, budget=budget, rng=seed, executor=executor, progress=progress, **values
        )
    with files.writing(
        (csv, result.write_csv),
        files.plot_to(plot, lambda: networks.plots.plot_sweep(result)),
        files.plot_to(roc, lambda: networks.plots.plot_roc(result)),
    ):
        show(as_json, result, result)


def _axis(text: str) -> tuple[str, Any]:
    import numpy as np

    from networks.analysis.sweeps import MAX_POINTS

    name, _, values = text.partition("=")
    try:
        match values.split(":"):
            case [listed]:
                return name, [float(word) for word in listed.split(",")]
            case [first, last, count, *scale] if scale in ([], ["log"]):
                if int(count) <= MAX_POINTS and (not scale or float(first) * float(last) > 0):
                    space = np.geomspace if scale else np.linspace
                    return name, space(float(first), float(last), int(count))
    except ValueError:
        pass
    raise ValueError(f"--vary takes {_FORMS}, and at most {MAX_POINTS:,} values, got {text!r}")
