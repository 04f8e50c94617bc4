"""Networks whose first layer takes the values of real rows.

Given its row, each vote of measured nodes decides 1 with some chance, independently of the others.
If one such decision carries all that the rows say, it is an ordinary binary channel, and the rest
of the network is reduced as usual. Otherwise the sampler draws a row for each trial. Either way,
the interval is then widened by what the number of rows leaves unknown.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from channels.binary import BSC, BinaryChannel
from channels.numerics.checks import Floats
from networks.engines.budget import Budget
from networks.errors import BudgetError
from networks.measurement.table import FOLDS, MeasuredColumn, Table
from networks.model.measured import first_votes, out_of_sample_chances
from networks.model.parts import PLAIN_WIRE, Neuron, Wire, crossover_of
from networks.model.structure import Model, Node
from networks.results import Reduction, Step

_MOST_CELLS = 10**8
_CALIBRATION_FOLDS = 2
# A figure that was fitted or chosen varies more than a count of errors, since its folds share what
# they learn from. It is given the interval of this share of the rows.
_FITTED_SHARE = 0.7


@dataclass(frozen=True, slots=True)
class OnRows:
    """The name of what `node` decides in the rows of the table, before any noise of its own."""

    node: Hashable

    def __str__(self) -> str:
        return f"{self.node} (measured)"


def on_rows(model: Model) -> Model:
    """Return a model that the engines can run, and that errs as `model` does on its rows."""
    if any(model.neurons[node].awaits_bayes for node in model.outputs):
        from networks.reduction.bayes import with_bayes_thresholds

        model = with_bayes_thresholds(model)
    if not (model.table and model.table.labels):
        return model
    chances = {node: out_of_sample_chances(model, node) for node in first_votes(model)}
    model = _with_decisions(model, chances)
    if not model.table:
        return model
    cells = model.table.values
    if cells.shape[1] == 1 and not np.isnan(cells).any():
        return _as_channels(model, lambda node: (1 + cells[:, 0]) / 2)
    if 0 not in model.dominators.values():
        return model
    # A later soft rule judges its inputs on some rows, and is taught on the others.
    from networks.reduction.approximation import calibrated

    teaching = model.table.folds < _CALIBRATION_FOLDS
    taught = calibrated(only_rows(model, teaching), Budget()).neurons
    tested = only_rows(model, ~teaching)
    pairs = zip(tested.neurons, taught, strict=True)
    return replace(tested, neurons=[own._replace(evidence=other.evidence) for own, other in pairs])


def only_rows(model: Model, kept: NDArray[np.bool_]) -> Model:
    """Return the model in which only the `kept` rows are drawn, unless a class has none."""
    assert model.table
    table = replace(model.table, weights=model.table.weights * (kept + 1e-12))
    neurons = [
        neuron._replace(column=neuron.column and neuron.column._replace(table=table))
        for neuron in model.neurons
    ]
    return replace(model, neurons=neurons)


def as_channels(model: Model) -> Model:
    """Replace each measured node by an independent channel with its own measured rates."""
    return _as_channels(model, partial(out_of_sample_chances, model))


def _as_channels(model: Model, chances_of: Callable[[int], Floats]) -> Model:
    if not (table := model.table):
        return model
    neurons = list(model.neurons)
    for node, neuron in enumerate(neurons):
        if neuron.column and table.labels:
            chances = chances_of(node)
            heard = table.weights * ~np.isnan(chances)
            wrong = np.bincount(table.truth, heard * np.nan_to_num(abs(chances - table.truth)), 2)
            spoke = np.bincount(table.truth, heard, 2)
            flips = np.divide(wrong, spoke, out=np.full(2, 0.5), where=spoke > 0).clip(0, 1)
            neurons[node] = neuron._replace(noise=BinaryChannel(*flips))
    return replace(model, neurons=[neuron._replace(column=None) for neuron in neurons])


def _with_decisions(model: Model, chances: dict[int, Floats]) -> Model:
    """Return the model in which these nodes repeat decisions that are drawn from the rows.

    The decisions are the columns of a new table, whose cells are 2 × chance - 1. The copies of a
    vote share one decision if the row settles it, and otherwise each draws its own.
    """
    table = model.table
    assert table
    apart = {
        node: _copies(model, node, len(chance))
        for node, chance in chances.items()
        if model.neurons[node].column or (chance * (1 - chance) > 0).any()
    }
    owners = [node for node in range(len(model)) for _ in apart.get(node, [node])]
    model = model.expand_copies(apart)
    drawn = [node for node, owner in enumerate(owners) if owner in chances]
    if not drawn:
        return model
    cells = 2 * np.array([chances[owners[node]] for node in drawn]).T - 1
    decisions = Table.of_bits(tuple(drawn), cells, table.weights, table.truth, table.labels)
    decisions = replace(decisions, folds=table.folds)

    neurons, deciders = list(model.neurons), dict[int, Node]()
    for position, node in enumerate(drawn):
        column = MeasuredColumn(decisions, position)
        if neurons[node].column:
            neurons[node] = neurons[node]._replace(column=column)
        else:
            deciders[node] = OnRows(model.names[node]), Neuron(column=column), [0], [PLAIN_WIRE]
    whole = replace(model, neurons=neurons).with_deciders(deciders, {v: v for v in deciders})
    return whole.cone(whole.outputs)


def _copies(model: Model, node: int, rows: int) -> list[Neuron]:
    neuron = model.neurons[node]
    if neuron.count * rows > _MOST_CELLS:
        raise BudgetError(
            f"node {model.names[node]!r}: each of its copies decides by itself in every row, and "
            f"copies × rows may be at most {_MOST_CELLS:,}, got {neuron.count:,} × {rows:,}"
        )
    return [neuron._replace(count=1)] * neuron.count


def for_new_rows(result: Reduction, model: Model) -> Reduction:
    """Widen a result that holds for the table's rows into one that holds for new rows."""
    if not model.table:
        if not model.prior_rows or result.channel.p01 == result.channel.p10:
            return result
        # With no column in use the output guesses a class, and errs on the other's share of rows.
        interval = row_interval(result.crossover, model.prior_rows)
        return replace(result, certainty="estimate", interval=interval, rows=model.prior_rows)
    # Without a truth only noise makes errors, so no row errs more often than some part does.
    scale = 1.0 if model.table.labels else min(1.0, _fault_chance(model))
    rows, (low, high) = effective_rows(model), result.interval
    if scale:
        low = scale * row_interval(min(1.0, low / scale), rows)[0]
        high = max(high, scale * row_interval(min(1.0, high / scale), rows)[1])
    # As in sampling, no error seen counts as half of one. A tally stays the forecast that it is.
    if scale and not result.crossover and model.table.holds_rows:
        half = BSC(scale / (2 * rows))
        quality = ("crossover", "log_crossover", "capacity", "log_capacity")
        result = replace(result, channel=half, **{name: getattr(half, name) for name in quality})
    if model.table.labels and result.stages and result.stages[0].rule == "neuron":
        first, *later = result.stages
        end = first.end.node if isinstance(first.end, OnRows) else first.end
        names = [name for name, n in zip(model.names, model.neurons, strict=True) if n.column]
        step = Step("rows", model.names[0], end, len(names), first.channel, nodes=names)
        result = replace(result, steps=[step, *result.steps], stages=[step, *later])
    size = round(float(model.table.weights.sum()))
    return replace(result, certainty="estimate", interval=(low, high), rows=size, model=model)


def outputs_for_new_rows(results: Sequence[Reduction], model: Model) -> Sequence[Reduction]:
    """Apply `for_new_rows` to the result for each output, and then for any of them."""
    if not model.table:
        return results
    cones = [*(model.cone([node]) for node in model.outputs), model]
    return list(map(for_new_rows, results, cones))


def row_interval(error: float, rows: float) -> tuple[float, float]:
    """Return the interval on an error that is the mean over so many independent rows."""
    from networks.engines.sampling import confidence_interval

    rows = max(1, round(rows))
    errors = round(error * rows, 6)
    low = confidence_interval(math.floor(errors), rows)[0]
    return low, confidence_interval(math.ceil(errors), rows)[1]


def effective_rows(model: Model) -> float:
    """Return how many independent rows the error rests on: 1 / Σ (prior² / rows of that class)."""
    table, prior = model.table, model.neurons[0].prior
    assert table
    if not table.labels:
        return float(table.weights.sum())
    rows = 1 / float((np.square([1 - prior, prior]) / table.sizes).sum())
    votes = first_votes(model)
    if len(votes) > 1 and any(node not in votes for node in model.soft_nodes):
        rows *= 1 - _CALIBRATION_FOLDS / FOLDS
    columns = [neuron.column for neuron in model.neurons if neuron.column]
    chosen = any(column.stand_ins or table.scored[column.position] for column in columns)
    return rows * (_FITTED_SHARE if chosen or model.soft_nodes else 1)


def _fault_chance(model: Model) -> float:
    """Bound the chance that any neuron or wire flips or fails."""

    def chance(part: Neuron | Wire) -> float:
        return 2 * crossover_of(part.noise) + part.failure if part.noise else part.failure

    if model.analog:  # Any noise at all changes a real value in every trial.
        return float(model.noisy)
    total = 0.0
    for neuron, inputs, wires in zip(model.neurons, model.inputs, model.wires, strict=True):
        arriving = (model.neurons[u].count * chance(w) for u, w in zip(inputs, wires, strict=True))
        total += neuron.count * (chance(neuron) + sum(arriving))
    return total
