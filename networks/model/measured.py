"""Measured nodes, whose `column` names a column of the graph's `table`, and their first votes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from channels.binary import BinaryChannel
from channels.limits import TooCostlyError
from channels.majority_vote import majority
from channels.numerics.checks import Floats
from channels.numerics.ties import chance_of_one, vote_size
from networks.errors import NetworkError, suggestion
from networks.measurement.table import FOLDS, MeasuredColumn, Table
from networks.measurement.training import TrainingRows, pick
from networks.model.decisions import weighted_prior
from networks.model.parts import PLAIN_WIRE, Wire, hard
from networks.model.structure import Model
from networks.rules.majority import MAJORITY
from networks.rules.soft import SoftRule

_NOISY_ROWS = 50_000  # Rows are repeated up to this number when noisy wires must be drawn.


def with_columns(model: Model, table: Table, nodes: Mapping[Hashable, Mapping[str, Any]]) -> Model:
    """Give each measured node its column, and record what the answers then take on trust."""
    if table.labels and len(model.sources) > 1:
        raise NetworkError(
            f"a measured network has one source, the truth, but {model.names[1]!r} has no inputs "
            "either"
        )
    if not table.labels and (
        free := [v for v in model.sources if "column" not in nodes[model.names[v]]]
    ):
        raise NetworkError(
            f"node {model.names[free[0]]!r}: the network's inputs are rows, so each source needs a "
            "column"
        )
    neurons = list(model.neurons)
    for node, name in enumerate(model.names):
        if "column" in (data := nodes[name]):
            try:
                _check_place(model, node, table)
                column = _column(table, data["column"], data.get("stand_ins", ()))
            except NetworkError as error:
                raise NetworkError(f"node {name!r}: {error}") from None
            cells = table.values[:, 0 if table.features else column.position]
            gaps = table.weights @ np.isnan(cells) / table.weights.sum()
            neurons[node] = neurons[node]._replace(column=column, failure=min(1.0, float(gaps)))
    rows = f"the {table.weights.sum():,.0f}" if table.holds_rows else "those"
    trust = [f"New rows are drawn like {rows} that were measured, each independently."]
    direct = [v for v, n in enumerate(neurons) if 0 in model.inputs[v] and not n.column]
    if table.labels and any(wire.failure < 1 for node in direct for wire in model.wires[node]):
        trust.append("Neurons that read the source err independently of the measured ones.")
    return replace(model, neurons=neurons, assumptions=(*model.assumptions, *trust))


def _check_place(model: Model, node: int, table: Table) -> None:
    neuron = model.neurons[node]
    if not table.labels:
        if model.inputs[node]:
            raise NetworkError("its column is an input of the network, so it must be a source")
    elif list(model.inputs[node]) != [0] or model.wires[node][0] != PLAIN_WIRE:
        raise NetworkError("a measured node reads only the source, over a plain wire")
    if (
        neuron.noise is not None
        or neuron.failure
        or neuron.spectrum
        or neuron.layer
        or neuron.threshold
    ):
        raise NetworkError(
            "a measured node has no channel, failure or threshold of its own; put noise on the "
            "wires that leave it"
        )
    if neuron.rule is not MAJORITY:
        raise NetworkError("a measured node repeats its column, so it has no rule")


def _column(table: Table, name: Hashable, stand_ins: Sequence[Hashable]) -> MeasuredColumn:
    def position(column: Hashable) -> int:
        if not isinstance(column, Hashable) or column not in table.positions:
            hint = suggestion(column, table.columns)
            raise NetworkError(f"the table has no column {column!r:.60}{hint}")
        return table.positions[column]

    if not isinstance(stand_ins, list | tuple) or len(stand_ins) not in (0, FOLDS):
        raise NetworkError(f"stand_ins must list {FOLDS} columns, got {stand_ins!r:.60}")
    others = tuple(-1 if column is None else position(column) for column in stand_ins)
    return MeasuredColumn(table, position(name), others)


def first_votes(model: Model) -> list[int]:
    """Return the nodes whose decisions in the rows are all that the rest of the network needs.

    They are the votes that read only measured nodes, and the measured nodes that others read.
    """
    measured = {node for node, neuron in enumerate(model.neurons) if neuron.column}
    voters = (v for v, n in enumerate(model.neurons) if n.rule is MAJORITY or n.rule.soft)
    votes = {node for node in voters if model.inputs[node] and measured >= {*model.inputs[node]}}
    others = (inputs for node, inputs in enumerate(model.inputs) if node not in votes)
    return sorted(votes | measured & set(model.outputs).union(*others))


def out_of_sample_chances(model: Model, node: int) -> Floats:
    """Return the chance that `node` decides 1 in each row, as fitted on the other folds."""
    assert model.table
    chances = np.empty(len(model.table.values))
    for fold in np.unique(model.table.folds).tolist():
        rows = model.table.folds == fold
        chances[rows] = chances_in(model, node, model.table.signals(fold), fold)
    return chances


def chances_in(model: Model, node: int, signals: Floats, fold: int | None = None) -> Floats:
    """Return the chance that `node` decides 1 in each row of `signals`, and NaN for silence.

    With a `fold`, the signals are the table's own. That fold's rows are then the only ones
    answered, and nothing is learned from them.
    """
    neuron, table = model.neurons[node], model.table
    assert table
    senders = [neuron] if neuron.column else [model.neurons[u] for u in model.inputs[node]]
    positions = [sender.column.without(fold) for sender in senders if sender.column]
    prior, _ = weighted_prior(model.neurons[0].prior, model.costs)
    training = TrainingRows.of(table, fold, positions, prior)
    signals = pick(signals, positions)[slice(None) if fold is None else table.folds == fold]
    if neuron.column:
        bits = training.decisions(signals)[:, 0]
        return np.where(bits, (1 + bits) / 2, np.nan)
    counts = np.array([sender.count for sender in senders])
    if isinstance(neuron.rule, SoftRule):
        return _fitted_vote(
            neuron.rule, neuron.threshold, training, signals, counts, model.wires[node]
        )
    return _majority(training.decisions(signals), counts, model.wires[node], neuron.threshold)


def _majority(bits: Floats, counts: Floats, wires: Sequence[Wire], threshold: float) -> Floats:
    weights = np.array([wire.weight for wire in wires])

    def vote_on(sums: Floats) -> Floats:
        return chance_of_one(sums @ weights - threshold, vote_size(weights, counts))

    if not any(wire.noisy for wire in wires):
        return vote_on(bits * counts)
    patterns, kinds = np.unique(bits, axis=0, return_inverse=True)
    p01, p10 = np.array([(hard(wire.noise).p01, hard(wire.noise).p10) for wire in wires]).T
    ones = np.where(patterns > 0, 1 - p10, p01)
    failure = np.where(patterns, [wire.failure for wire in wires], 1.0)
    voters = BinaryChannel(ones, 1 - ones)
    try:
        vote = majority(
            voters, copies=counts, weights=weights, failure=failure, threshold=threshold
        )
    except TooCostlyError:  # Any unbiased chance will do, since the interval rests on the rows.
        return vote_on(_heard(bits, counts, wires, np.random.default_rng(0)))
    return np.asarray(vote.p01)[kinds.ravel()]


def _heard(bits: Floats, counts: Floats, wires: Sequence[Wire], rng: np.random.Generator) -> Floats:
    """Draw the sum of the ±1 votes that arrive from the copies of each column."""
    sums = np.empty_like(bits)
    for column, (count, wire) in enumerate(zip(counts.tolist(), wires, strict=True)):
        link, sent = hard(wire.noise), bits[:, column]
        arrived = rng.binomial(count, 1 - wire.failure, len(sent)) if wire.failure else count
        flipped = rng.binomial(arrived, np.where(sent > 0, link.p10, link.p01))
        sums[:, column] = sent * (arrived - 2 * flipped)
    return sums


def _fitted_vote(
    rule: SoftRule,
    threshold: float,
    training: TrainingRows,
    signals: Floats,
    counts: Floats,
    wires: Sequence[Wire],
) -> Floats:
    """Apply a soft rule. A noisy wire carries its column's decision, and is fitted with it."""
    repeats, noisy = 1, [place for place, wire in enumerate(wires) if wire.noisy]
    if noisy:
        rng, clean = np.random.default_rng(0), training
        repeats = 1 + _NOISY_ROWS // len(clean.truth)

        def arriving(cells: Floats) -> Floats:
            bits = np.tile(clean.decisions(cells)[:, noisy], (repeats, 1))
            cells = np.tile(cells, (repeats, 1))
            heard = _heard(bits, counts[noisy], [wires[place] for place in noisy], rng)
            cells[:, noisy] = heard / counts[noisy]
            return cells

        signals = arriving(signals)
        training = clean._replace(
            signals=arriving(clean.signals),
            truth=np.tile(clean.truth, repeats),
            weights=np.tile(clean.weights, repeats) / repeats,
        )
    margins = rule.fitted_margins(training, signals, counts) - threshold
    return np.asarray(chance_of_one(margins, 1.0).reshape(repeats, -1).mean(axis=0))
