"""`sweep`: one network at many values of its parameters."""

import math
import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.numerics import checks
from channels.numerics.checks import Array, Floats, Indices
from channels.numerics.logarithms import ignore_float_errors
from networks.engines.budget import DEFAULT_BUDGET, Budget, checked_budget
from networks.engines.points import Points, stand_ins
from networks.engines.protocol import Progress, Seed
from networks.errors import NetworkError, suggestion
from networks.model.building import Graph, model_for, with_defaults
from networks.model.parameters import parameters_of, uses, with_values
from networks.model.reference import with_references
from networks.parallel import in_order
from networks.reduction.arrays import reduce_points
from networks.reduction.reducer import reduce
from networks.results import QUALITY, Reduction, Result
from networks.text import excerpt, probability_text, several

MAX_POINTS = 10**6
FLIPS = frozenset({"crossover", "p01", "p10"})  # The attributes that can ride on an array axis.
_FEWEST = 4  # Points that are worth working together.
_MOST_CHANNELS = 2 * 10**6  # Nodes × points that are held at once.
_NUMBERS = (*QUALITY, "risk", "information")
_COLUMNS = (*_NUMBERS, "p01", "p10", "certainty", "low", "high")


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Result):
    """A network's answer at each point of a sweep. Every array has the shape of the values.

    Parameters
    ----------
    values
        The values of each parameter, broadcast together. The common crossover is named
        "neuron_crossover".
    channel
        The equivalent channels, as one array of them.
    crossover, log_crossover, capacity, log_capacity, risk, information, certainty
        At each point, as in a `Reduction`.
    interval
        The least and the greatest value that each crossover could have.
    assumptions
        What any of the answers takes on trust beyond the graph itself, as sentences.

    Examples
    --------
    >>> from networks import layered
    >>> sweep(layered([3], crossover=0.1), crossover=[0.1, 0.2])
    <Sweep: 2 points of neuron_crossover (exact)>
    """

    values: Mapping[str, Floats]
    channel: BinaryChannel
    crossover: Floats
    log_crossover: Floats
    capacity: Floats
    log_capacity: Floats
    risk: Floats
    information: Floats
    certainty: Array
    interval: tuple[Floats, Floats]
    assumptions: tuple[str, ...] = ()
    _reported = ("assumptions", "records")

    @property
    def records(self) -> list[dict[str, Any]]:
        """A row for each point: its values, the fields above, `p01`, `p10`, `low` and `high`."""
        numbers = (getattr(self, name) for name in _NUMBERS)
        flips = self.channel.p01, self.channel.p10
        arrays = *self.values.values(), *numbers, *flips, self.certainty, *self.interval
        rows = zip(*(np.ravel(array).tolist() for array in arrays), strict=True)
        return [dict(zip((*self.values, *_COLUMNS), row, strict=True)) for row in rows]

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Save the `records` as a table.

        Parameters
        ----------
        path
            The file, which is replaced in one step.
        """
        from networks.files.tables import write_records

        write_records(self.records, path)

    def _headline(self) -> str:
        kinds = ", ".join(np.unique(self.certainty))
        return f"{several(self.crossover.size, 'point')} of {', '.join(self.values)} ({kinds})"

    def _lines(self) -> list[str]:
        def line(row: dict[str, Any]) -> str:
            exact = row["certainty"] == "exact"
            span = "" if exact else f": {row['low']:.3g} to {row['high']:.3g}"
            error = probability_text(row["log_crossover"], 6 if exact else 3)
            answer = f"crossover {error} ({row['certainty']}{span})"
            risk = f", risk {row['risk']:.{6 if exact else 3}g}" * priced
            return f"  {_place(row, self.values)}: {answer}{risk}"

        priced = not np.allclose(self.risk, self.crossover, rtol=1e-9, atol=0)
        return [self._headline(), *excerpt(list(map(line, self.records)), 40)]


def sweep(
    graph: Graph,
    output: Hashable | None = None,
    *,
    budget: Budget = DEFAULT_BUDGET,
    rng: Seed = 0,
    executor: Executor | None = None,
    progress: Progress = None,
    **values: ArrayLike,
) -> Sweep:
    """Reduce a network at many values of its parameters.

    Each point is what `reduce` gives there. For flip probabilities under hard rules, the network is
    planned once and the values are carried as an array. Other points are reduced one by one.

    Parameters
    ----------
    graph, output, progress
        As for `reduce`.
    budget, rng
        The work allowed for each point, and the seed that each sampled point starts from.
    executor
        Runs side by side the points that are reduced one by one.
    **values
        Arrays that broadcast, named after the graph's `parameters`. Unless it declares those names,
        `crossover` is that of every neuron that has one, and `threshold` is the output's. A neuron
        whose crossover is 0 stays perfect, unless all are 0.

    Returns
    -------
    Sweep
        Arrays shaped like the values, and `records`.

    Raises
    ------
    NetworkError
        If a name is unknown or unused, or the network is not valid at some point.
    ValueError
        If the values do not broadcast, or make no point, or more than a million.

    Examples
    --------
    >>> from networks import layered
    >>> sweep(layered([3], crossover=0.1), crossover=[0.1, 0.2]).crossover
    array([0.028, 0.104])
    """
    if not values:
        raise ValueError("give the values to sweep, as in crossover=[0.1, 0.2]")
    arrays = {name: checks.finite(value, name) for name, value in values.items()}
    shape = checks.common_shape(**{name: array.shape for name, array in arrays.items()})
    if not 0 < (size := math.prod(shape)) <= MAX_POINTS:
        raise ValueError(f"a sweep has 1 to {MAX_POINTS:,} points, got {size:,}")
    labels = ["neuron_crossover" if name == "crossover" else name for name in arrays]
    if clash := sorted({*labels} & {*_COLUMNS}):
        raise NetworkError(f"the parameter {clash[0]!r} has the name of a result; rename it")
    graph, roles = with_roles(graph, output, list(arrays))
    flips = [name for name in arrays if roles[name] <= FLIPS]
    for name in flips:
        checks.probabilities(arrays[name], name)
    flat = {name: np.broadcast_to(array, shape).flatten() for name, array in arrays.items()}
    table, budget = _Table(size, progress), checked_budget(budget)
    for rows in _batches(flat, flips, max(_FEWEST, _MOST_CHANNELS // len(graph))):
        fresh = stand_ins()
        point = {name: next(fresh) if name in flips else flat[name][rows[0]] for name in flat}
        points = Points({point[name]: flat[name][rows] for name in flips}, len(rows), fresh)
        try:
            model = with_references(model_for(with_values(graph, point), output))
            found = reduce_points(model, points, budget)
        except NetworkError:  # A single point will say which values are at fault.
            break
        if found:
            table.fill(rows[~points.lost], found[0][~points.lost], found[1])
    left = np.flatnonzero(table.certainty == "").tolist()
    seed = rng if isinstance(rng, int) else int(np.random.default_rng(rng).integers(2**63))
    tasks = ({name: float(array[row]) for name, array in flat.items()} for row in left)
    answers = in_order(partial(_at, graph, output, budget, seed), tasks, executor, 256)
    for row, answer in zip(left, answers, strict=True):
        table.put([row], *answer)
    *numbers, low, high = table.numbers.reshape(-1, *shape)
    return Sweep(
        values={label: flat[name].reshape(shape) for label, name in zip(labels, flat, strict=True)},
        channel=BinaryChannel.from_logs(table.logs.reshape(*shape, 6)),
        certainty=table.certainty.reshape(shape),
        interval=(low, high),
        assumptions=tuple(table.assumptions),
        **dict(zip(_NUMBERS, numbers, strict=True)),
    )


def with_roles(
    graph: Graph, output: Hashable | None, names: Sequence[str]
) -> tuple[Graph, dict[str, set[str]]]:
    """Return a graph in which all the names are parameters, and the attributes that each sets."""
    model, declared = model_for(graph, output), parameters_of(graph)
    graph = with_defaults(graph)
    if own := [
        name for name in ("crossover", "threshold") if name in names and name not in declared
    ]:
        graph = with_values(graph.copy(), dict.fromkeys(own, 0.0))
        noisy = any(data.get("crossover") for data in graph.nodes.values())
        for node, data in graph.nodes(data=True):
            if "crossover" in own and "crossover" in data and (data["crossover"] or not noisy):
                data["crossover"] = "crossover"
            if "threshold" in own and node == model.names[model.outputs[0]]:
                data["threshold"] = "threshold"
    roles = defaultdict(set)
    for name, attribute in uses(graph):
        roles[name].add(attribute)
    for name in names:
        if name not in own and name not in declared:
            hint = suggestion(name, [*declared, "crossover", "threshold"])
            raise NetworkError(f"{name!r} is not one of the graph's parameters{hint}")
        if name not in roles:
            owner = "neuron has a crossover" if name in own else f"attribute is set to {name!r}"
            raise NetworkError(f"no {owner}, so there is nothing to vary")
    return graph, dict(roles)


def _batches(flat: Mapping[str, Floats], flips: list[str], most: int) -> Iterator[Indices]:
    """Yield the points that differ in flip probabilities alone, at most so many at a time."""
    if not flips:
        return
    groups = [np.arange(len(flat[flips[0]]))]
    if others := [array for name, array in flat.items() if name not in flips]:
        order = np.lexsort(others)
        groups = np.split(order, 1 + np.flatnonzero(np.diff(np.array(others)[:, order]).any(0)))
    for rows in groups:
        if len(rows) >= _FEWEST:
            yield from np.array_split(rows, math.ceil(len(rows) / min(most, 20_000)))


class _Table:
    """The answers so far."""

    def __init__(self, size: int, progress: Progress) -> None:
        self.numbers, self.logs = np.empty((len(_NUMBERS) + 2, size)), np.empty((size, 6))
        self.certainty = np.zeros(size, "U8")
        self.assumptions: dict[str, None] = {}
        self._done, self._progress = 0, progress

    def put(
        self, rows: Any, numbers: Any, logs: Floats, certainty: str, assumptions: Sequence[str]
    ) -> None:
        self.numbers[:, rows] = np.reshape(numbers, (len(self.numbers), len(rows)))
        self.logs[rows], self.certainty[rows] = logs, certainty
        self.assumptions |= dict.fromkeys(assumptions)
        self._done += len(rows)
        if self._progress:
            self._progress(self._done / len(self.logs))

    @ignore_float_errors
    def fill(self, rows: Indices, channel: BinaryChannel, like: Reduction) -> None:
        """Put in exact channels, which have the prior and the costs of another reduction."""
        log_error, log_capacity = np.minimum(like.log_expected(channel), 0), channel.log_capacity
        error, risk = np.exp([log_error, like.log_expected(channel, like.model.costs)])
        prior = like.prior if like.source_prior is None else like.source_prior
        capacity = np.exp(log_capacity)
        bits = capacity if prior == 0.5 and channel.symmetric else channel.mutual_information(prior)
        numbers = error, log_error, capacity, log_capacity, risk, bits, error, error
        self.put(rows, numbers, channel.logs, "exact", like.assumptions)


def _at(
    graph: Graph, output: Hashable | None, budget: Budget, seed: int, point: dict[str, float]
) -> tuple[list[float], Floats, str, tuple[str, ...]]:
    """Reduce one point, and return only what a sweep keeps, which is little to send back."""
    try:
        result = reduce(with_values(graph, point), output, budget=budget, rng=seed)
    except NetworkError as error:
        raise type(error)(f"at {_place(point, point)}: {error}") from error.__cause__
    numbers = [*(getattr(result, name) for name in _NUMBERS), *result.interval]
    return numbers, result.channel.logs, result.certainty, result.assumptions


def _place(row: Mapping[str, Any], names: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {row[name]:.6g}" for name in names)
