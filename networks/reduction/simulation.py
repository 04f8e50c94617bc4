"""`simulate`: the answer by sampling alone, for comparison or for any precision."""

from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from channels.numerics.checks import positive, whole
from networks.engines import sampling
from networks.engines.budget import Budget
from networks.engines.protocol import SAMPLED, Job, Progress, Seed
from networks.model.building import Graph, build_model, model_for, restrict_to_outputs
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.reduction.approximation import Found, calibrated_walk, consistent, walk
from networks.reduction.measurement import on_rows, outputs_for_new_rows
from networks.results import Outputs, Reduction

DEFAULT_TRIALS = 10**6
_PRECISION_BUDGET = Budget(6e10)  # The default cap on the work for a precision: about a minute.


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
        Stop once half the width of the interval is at most this share of the estimate. Without
        `trials`, rare errors are then found by strata or by annealing, as in `reduce`.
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
    >>> result = simulate(layered([5, 3], crossover=0.2), precision=0.01)
    >>> low, high = result.interval
    >>> f"{result.crossover:.2f}, within {(high - low) / (high + low):.0%}"
    '0.15, within 1%'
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
    given = with_references(model)
    model = on_rows(given)

    def run(job: Job) -> list[Found]:
        if precision and not trials:
            return walk(job._replace(budget=_PRECISION_BUDGET), progress, SAMPLED)
        whole = sampling.estimate(job, trials or DEFAULT_TRIALS, progress)
        return [Found("sampling", each) for each in (*whole.each, whole)]

    job = Job(model, rng=rng, precision=precision, executor=executor)
    found = consistent(calibrated_walk(job, run), {})
    if progress:
        progress(1.0)

    cones = [model.cone([node]) for node in model.outputs] if len(model.outputs) > 1 else []
    results = [each.reduction(part) for each, part in zip(found, [*cones, model], strict=True)]
    *each, any_wrong = outputs_for_new_rows(results if cones else results * 2, given)
    return Outputs({result.output: result for result in each}, any_wrong)


def _one(check: Callable[[Any, str], Any], value: Any, name: str) -> float:
    if np.ndim(value) or isinstance(value, bool):
        raise TypeError(f"{name} must be one number, got {value!r:.60}")
    return float(check(value, name))
