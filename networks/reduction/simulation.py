"""`simulate`: the answer by sampling alone, for comparison or for any precision."""

from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from channels.numerics.checks import positive, whole
from networks.engines import sampling
from networks.engines.budget import Budget
from networks.engines.protocol import Progress, Seed, portion
from networks.errors import BudgetError
from networks.model.building import Graph, build_model, model_for, restrict_to_outputs
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.reduction.approximation import calibrated, sampled
from networks.reduction.measurement import on_rows, outputs_for_new_rows
from networks.results import Outputs, Reduction

DEFAULT_TRIALS = 10**6
_PRECISION_OPERATIONS = 6e10  # The default cap on the work for a precision: about a minute.
_MOST_OPERATIONS = 1e14  # Without an executor: about a day.
_FIRST_ROUND = 4096
_GROWTH = 8


def simulate(
    graph: Graph,
    trials: int | None = None,
    *,
    precision: float | None = None,
    rng: Seed = 0,
    output: Hashable | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> Reduction:
    """Estimate a network's equivalent channel by running it many times.

    Each trial draws the sources and every flip, failure and value, and compares the output with
    the reference bit. The estimate is k / n for k errors in n trials, and half an error if k is 0.

    Parameters
    ----------
    graph
        An acyclic `networkx.DiGraph` or `MultiDiGraph`. It is not changed.
    trials
        How many trials to run: a million by default. With `precision` it is a cap, by default
        about a minute's work for one core.
    precision
        Stop once half the width of the interval is at most this share of the estimate.
    rng
        A seed or `numpy.random.Generator`. A seed gives one answer, with any executor or none.
    output
        The node to read. The default is the one node without successors.
    executor
        Any `concurrent.futures.Executor`, such as a process pool or Dask's
        `Client.get_executor()`.
    progress
        Called with the fraction done.

    Returns
    -------
    Reduction
        An "estimate", whose `interval` is a 99% confidence interval.

    Raises
    ------
    NetworkError
        If the network is not valid.
    BudgetError
        If it is too large to sample, or the trials would keep one core busy for over a day.

    References
    ----------
    C. J. Clopper and E. S. Pearson, "The use of confidence or fiducial limits illustrated in the
    case of the binomial", Biometrika 26, 1934.

    Examples
    --------
    >>> from networks import layered
    >>> low, high = simulate(layered([5, 3], crossover=0.2), precision=0.01).interval
    >>> low < 0.14987264 < high < 1.021 * low
    True
    """
    return _simulate(model_for(graph, output), trials, precision, rng, executor, progress).any_wrong


def simulate_outputs(
    graph: Graph,
    trials: int | None = None,
    *,
    precision: float | None = None,
    rng: Seed = 0,
    outputs: Iterable[Hashable] | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> Outputs:
    """Estimate each output, and the chance that any is wrong, from one set of trials.

    Parameters
    ----------
    graph, trials, rng, executor, progress
        As for `simulate`.
    precision
        As for `simulate`. It applies to every output.
    outputs
        The nodes to read. The default is the graph's `outputs` attribute, or else its nodes
        without successors.

    Returns
    -------
    Outputs
        An estimate for each output, and `any_wrong`.

    Raises
    ------
    NetworkError, BudgetError
        As for `simulate`.

    Examples
    --------
    >>> import networkx as nx
    >>> fork = nx.DiGraph([("in", "a"), ("in", "b")])
    >>> nx.set_node_attributes(fork, {"a": 0.1, "b": 0.2}, "crossover")
    >>> round(simulate_outputs(fork).any_wrong.crossover, 2)
    0.28
    """
    model = restrict_to_outputs(build_model(graph, outputs))
    return _simulate(model, trials, precision, rng, executor, progress)


def _simulate(
    model: Model,
    trials: int | None,
    precision: float | None,
    rng: Seed,
    executor: Executor | None,
    progress: Progress,
) -> Outputs:
    trials = None if trials is None else int(_one(whole, trials, "trials"))
    precision = None if precision is None else _one(positive, precision, "precision")
    if precision and precision >= 1:
        raise ValueError(f"precision must be a share below 1, such as 0.01, got {precision:g}")
    if executor is not None and not isinstance(executor, Executor):
        hint = "; pass client.get_executor()" if hasattr(executor, "get_executor") else ""
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, got {executor!r:.60}{hint}"
        )
    generator = np.random.default_rng(rng)
    given = with_references(model)
    model = on_rows(given)
    ready = calibrated(model, Budget(), generator)
    affordable = partial(sampling.affordable_trials, ready)
    trials = trials or (affordable(_PRECISION_OPERATIONS) if precision else DEFAULT_TRIALS)

    def run(done: int, wanted: int, expected: int) -> sampling.Counts:
        if executor is None and wanted > (most := affordable(_MOST_OPERATIONS)):
            raise BudgetError(
                f"{wanted:,} trials would keep one core busy for over a day; ask for at most "
                f"{most:.2g}, or share them among workers"
            )
        more = wanted - done
        report = portion(progress, done, more, expected)
        return sampling.count(ready, more, rng=generator, executor=executor, progress=report)

    counts = run(0, min(_FIRST_ROUND, trials) if precision else trials, trials)
    while precision and (goal := min(trials, _trials_for(precision, counts))) > counts.trials:
        counts += run(counts.trials, min(goal, _GROWTH * counts.trials), goal)
    if progress:
        progress(1.0)

    cones = [model.cone([node]) for node in model.outputs] if len(model.outputs) > 1 else [model]
    found = [sampled(part, counts, index) for index, part in enumerate([*cones, model])]
    *each, any_wrong = outputs_for_new_rows(found, given)
    return Outputs({result.output: result for result in each}, any_wrong)


def _one(check: Callable[[Any, str], Any], value: Any, name: str) -> float:
    if np.ndim(value) or isinstance(value, bool):
        raise TypeError(f"{name} must be one number, got {value!r:.60}")
    return float(check(value, name))


def _trials_for(precision: float, counts: sampling.Counts) -> int:
    """Forecast the trials that give the rarest error `precision`: no more, if it has it."""
    errors = int((counts.joint[:, 0, 1] + counts.joint[:, 1, 0]).min())
    low, high = sampling.confidence_interval(errors, counts.trials)
    reached = (high - low) / 2 / ((errors or 0.5) / counts.trials)
    if reached <= precision:
        return counts.trials
    return 1 + int(counts.trials * 1.05 * min(reached / precision, 1e9) ** 2)
