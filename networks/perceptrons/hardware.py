"""A trained multilayer perceptron as a network of noisy analog neurons."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from networks.errors import listing
from networks.logic.neurons import ThresholdLayer, wire
from networks.measurement.table import Table
from networks.model.attributes import read_neuron, read_wire
from networks.model.building import Graph
from networks.perceptrons.layers import as_rows

_TRUST = (
    "An error is an answer that differs from the noiseless model's.",
    "The model was not trained on these rows.",
)


def from_mlp(
    model: Any,
    rows: ArrayLike,
    *,
    variance: float | Sequence[float | None] | None = None,
    wire_variance: float | None = None,
) -> Graph:
    """Return a trained network as a graph of analog neurons, whose inputs are rows of data.

    A hidden neuron with the model's activation f puts out::

        f(w · x + b) + N(0, variance)

    With no noise the graph predicts as the model does. Its crossover is how often noise changes
    that prediction on a new row. A hidden neuron's copies are averaged, so `grow` can add them.

    Parameters
    ----------
    model
        A scikit-learn `MLPClassifier` that was fitted to two classes, with any activation.
    rows
        Inputs that the model was not trained on, scaled as it expects. The graph keeps them.
    variance
        The noise of every hidden neuron, or a list with one for each hidden layer.
    wire_variance
        The noise that every wire adds to its value, before the weight.

    Returns
    -------
    networkx.DiGraph
        Sources x0, x1, ..., hidden neurons h1_0, h1_1, ..., and the output y, whose 1 is the
        model's second class. Each neuron has the number of its `layer`.

    Raises
    ------
    TypeError
        If `model` is not a fitted `MLPClassifier`.
    ValueError
        If it has other than two classes or over two million weights, the rows do not fit it, or a
        variance is not valid.

    Examples
    --------
    >>> from sklearn.neural_network import MLPClassifier
    >>> from networks import predict
    >>> model = MLPClassifier((3,), solver="lbfgs", random_state=0).fit([[-1], [1]], ["no", "yes"])
    >>> predict(from_mlp(model, [[-0.8], [0.9]], variance=0.1), [[2], [-2]]).tolist()
    ['yes', 'no']
    """
    if not (hasattr(model, "coefs_") and hasattr(model, "classes_")):
        hint = "; pass its last step, and rows that the others have transformed"
        raise TypeError(
            f"model must be a fitted scikit-learn MLPClassifier, got {type(model).__name__}"
            + hint * hasattr(model, "steps")
        )
    if len(model.classes_) != 2 or model.n_outputs_ != 1:
        raise ValueError(f"the model must choose one of two classes, got {listing(model.classes_)}")
    layers = [ThresholdLayer(w.T, -b) for w, b in zip(model.coefs_, model.intercepts_, strict=True)]
    variances: Any = variance if np.ndim(variance) else [variance] * (len(layers) - 1)  # type: ignore[arg-type]
    if len(variances) != len(layers) - 1:
        raise ValueError(
            f"variance has {len(variances)} values for {len(layers) - 1} hidden layers"
        )
    rule = "linear" if model.activation == "identity" else model.activation
    kinds = [{"rule": rule, "pooling": "mean", **_noise(each)} for each in variances]
    for kind in kinds:
        read_neuron(kind, source=False)
    read_wire(link := _noise(wire_variance))
    table = _table(model, rows)

    graph = wire(layers, None, None)
    nodes = iter(graph.nodes.values())
    for column, data in zip(table.columns, nodes, strict=False):
        data.update(column=column, layer=0)
    for depth, (layer, kind) in enumerate(zip(layers, [*kinds, {"rule": "logistic"}], strict=True)):
        for _, data in zip(layer.thresholds, nodes, strict=False):
            data.update(kind, layer=depth + 1)
    if link:
        nx.set_edge_attributes(graph, link["variance"], "variance")
    graph.graph.update(table=table, classes=model.classes_.tolist(), assumptions=list(_TRUST))
    return graph


def _noise(variance: Any) -> dict[str, Any]:
    return {} if variance is None or variance == 0 else {"variance": np.asarray(variance).item()}


def _table(model: Any, rows: Any) -> Table:
    """Return the rows as real inputs. A frame's columns are matched to the model's by name."""
    width = len(model.coefs_[0])
    columns = tuple(np.asarray(getattr(model, "feature_names_in_", range(width))).tolist())
    if hasattr(rows, "columns") and hasattr(model, "feature_names_in_"):
        if missing := [name for name in columns if name not in rows.columns]:
            raise ValueError(f"rows lack the model's columns {listing(missing)}")
        rows = rows[list(columns)]
    values = np.array(as_rows(rows, width), np.float64)
    table = Table.of_bits(columns, values, np.ones(len(values)))
    order = np.random.default_rng(0).permutation(len(values))  # Rows often come sorted by class.
    return replace(table, scored=np.ones(width, np.bool_), folds=table.folds[order])
