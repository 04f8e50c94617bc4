"""Measured nodes: those whose `column` names a column of the graph's `table`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from networks.errors import NetworkError, suggestion
from networks.measurement.table import FOLDS, MeasuredColumn, Table
from networks.model.parts import PLAIN_WIRE
from networks.model.structure import Model
from networks.rules.majority import MAJORITY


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
    rows = f"{table.weights.sum():,.0f}"
    trust = [f"New rows are drawn like the {rows} that were measured, each independently."]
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
    if neuron.noise is not None or neuron.failure or neuron.spectrum or neuron.threshold:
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
