"""`predict`: the labels that a measured network gives to new rows."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from channels.numerics.checks import Array, Floats
from networks.errors import NetworkError
from networks.learning.encoding import Encoder
from networks.measurement.table import Table
from networks.model.building import Graph, model_for
from networks.model.measured import chances_in, first_votes
from networks.model.parts import Wire
from networks.model.reference import reference_bits
from networks.model.structure import Model
from networks.perceptrons.layers import as_rows
from networks.votes.measured import read_column
from networks.votes.sheets import Sheet


def predict(graph: Graph, rows: Any, *, gap: Any = ()) -> Array:
    """Return the label that a measured network gives to each new row.

    Whatever the network fits is fitted on all the rows of its table. The noise of its wires and
    neurons is left out. A tie is broken by a fair coin, which falls the same way in every call.

    Parameters
    ----------
    graph
        A network from `measured`, `eigen_layer` or `from_mlp`, or one that was grown from it.
    rows
        An array with all the table's columns, or a data frame or CSV file with those in use.
    gap
        The codes for a gap, as they were given to `measured`.

    Returns
    -------
    numpy.ndarray
        One of the truth's two labels for each row.

    Raises
    ------
    ValueError
        If the network has no table, or the rows lack a column that it reads.

    Examples
    --------
    >>> from networks import measured
    >>> panel = measured([["cat"] * 3, ["dog"] * 3], ["cat", "dog"])
    >>> predict(panel, [["cat", "dog", "dog"], ["cat", None, "cat"]]).tolist()
    ['dog', 'cat']
    """
    model = model_for(graph, None)
    table = model.table
    if table and model.analog and not table.labels:  # Its inputs are the rows themselves.
        values = _inputs(table, Sheet.of(rows, "rows"))
        columns = (model.neurons[source].column for source in model.sources)
        cases = values.T[[column.position for column in columns if column]]
        answers = reference_bits(model, cases)[model.outputs[0]]
        return np.asarray(np.take(classes_of(graph), answers))
    if not (table and table.labels and table.holds_rows):
        raise NetworkError(
            "the network reads no column from measured or eigen_layer, so it cannot label rows; a "
            "learned network labels rows with its own model, which `fit --model` saves"
        )
    sheet = Sheet.of(rows, "rows")
    sheet = sheet.blanked(gap, sheet.table)
    values = _samples(graph, sheet) if table.features else _decisions(model, table, sheet)
    signals = table.signals_of(values)
    clean = [[Wire(weight=w.weight, position=w.position) for w in row] for row in model.wires]
    model, votes = replace(model, wires=clean), first_votes(model)
    chances = np.array([chances_in(model, node, signals) for node in votes])
    bits = np.nan_to_num(chances, nan=0.5) > np.random.default_rng(0).random(chances.shape)

    # The rest of the network takes those decisions as its sources.
    inputs = [[] if node in votes else senders for node, senders in enumerate(model.inputs)]
    rest = replace(model, inputs=inputs).cone(model.outputs)
    if rest.names[0] == model.names[0]:
        raise NetworkError("a neuron reads the source itself, which new rows do not give")
    if later := [node for node in model.soft_nodes if node not in votes]:
        raise NetworkError(
            f"node {model.names[later[0]]!r}: predict leaves out the noise by which a soft rule "
            "judges a later layer; make it a majority, or let it read the columns"
        )
    answers = reference_bits(rest, bits.astype(np.uint8))[rest.outputs[0]]
    return np.asarray(np.array(table.labels)[answers])


def classes_of(graph: Graph) -> Any:
    """Return the labels for which the output's 0 and 1 stand."""
    return graph.graph["table"].labels or graph.graph.get("classes", (0, 1))


def _inputs(table: Table, sheet: Sheet) -> Floats:
    """Return the real inputs of an analog network, by name if both sides have names."""
    cells = sheet.table
    if sheet.has_header and isinstance(table.columns[0], str):
        cells = cells[[sheet.named(name) for name in table.columns]]
    return as_rows(cells.to_numpy(np.float64), len(table.columns))


def _samples(graph: Graph, sheet: Sheet) -> Floats:
    """Encode new samples as `eigen_layer` did its own."""
    names = graph.graph["table"].features
    encoder = Encoder(len(names), dict.fromkeys(range(len(names)), np.nan), {}, {}, {})
    if saved := json.loads(graph.graph.get("encoder", "{}")):
        encoder = Encoder.of(saved)
        names = saved["columns"] or tuple(range(encoder.width))
    numbered = names[0] == 0 and sheet.table.shape[1] == len(names)
    if not sheet.has_header or (numbered and set(sheet.table) != set(names)):
        return np.asarray(encoder(sheet.table), np.float64)
    read = {sheet.named(names[j]): names[j] for j in (*encoder.fills, *encoder.categories)}
    return encoder(sheet.table[list(read)].rename(columns=read), names)


def _decisions(model: Model, table: Table, sheet: Sheet) -> Floats:
    """Lay the new rows out like the table's own."""
    names = table.columns
    if not sheet.has_header:
        if sheet.table.shape[1] != len(names):
            raise ValueError(f"rows must have {len(names)} columns, got {sheet.table.shape[1]}")
        sheet = replace(sheet, table=sheet.table.set_axis(list(names), axis=1))
    values = np.full((len(sheet.table), len(names)), np.nan)
    for place in {neuron.column.position for neuron in model.neurons if neuron.column}:
        column = sheet.named(names[place])
        values[:, place], _ = read_column(sheet, column, table.labels, bool(table.scored[place]))
    return values
