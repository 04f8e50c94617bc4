"""A trained model as a network of noisy threshold neurons on binary inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from channels.numerics.checks import Floats, finite, require
from networks.logic.neurons import ThresholdLayer, corners, wire
from networks.measurement.table import Table
from networks.model.building import Graph
from networks.perceptrons.layers import Perceptron, as_rows
from networks.results import Result

_EXHAUSTIVE_INPUTS = 14
_TIE = 1e-9  # Of the weights' size: well clear of what the calculus counts as a tie.


@dataclass(frozen=True, eq=False, repr=False)
class Thresholded(Result):
    """A network of threshold neurons, and how far it strays from the model that it came from.

    Parameters
    ----------
    graph
        Sources x0, x1, ... and the output y. With several classes, output yk is 1 for class k.
    changed
        The fraction of the `cases` in which the noiseless network and the model disagree.
    cases
        The number of inputs on which the two were compared.
    exhaustive
        Whether the cases were all possible inputs, and not the rows given or a sample.

    Examples
    --------
    >>> result = thresholded(Perceptron([[[1, 1]]], [[-0.5]]), levels=(0, 1))
    >>> list(result.graph), result.changed
    (['x0', 'x1', 'y'], 0.0)
    """

    graph: Graph
    changed: float
    cases: int
    exhaustive: bool
    _reported = ("changed", "cases", "exhaustive")

    def _headline(self) -> str:
        cases = f"{'all ' * self.exhaustive}{self.cases:,} inputs"
        return f"the answer changes on {round(self.changed * self.cases):,} of {cases}"


def thresholded(
    model: Any,
    rows: ArrayLike | None = None,
    *,
    levels: tuple[float, float] | None = None,
    crossover: float | None = None,
    wire_crossover: float | None = None,
    rng: int | np.random.Generator | None = 0,
) -> Thresholded:
    """Replace each neuron of a trained model by a threshold, and say how often that matters.

    A neuron that gave tanh(w · x + b) now gives sign(w · x + b), so that the network carries bits
    and can be reduced.

    Parameters
    ----------
    model
        Our `Perceptron`, or a fitted scikit-learn `Perceptron` or tanh `MLPClassifier`. A choice
        among several classes becomes a neuron for each pair, and one for each class.
    rows
        Binary inputs on which to compare the two. By default, all 2^n, or 2^14 drawn from `rng`.
        Rows that are given also become the inputs of the graph.
    levels
        The two values that the model's inputs take, such as (0, 1) or (-1, 1). By default, those
        in `rows`. A source's bits 0 and 1 stand for them.
    crossover, wire_crossover
        The noise of every neuron, and of every wire.
    rng
        The seed or generator of the inputs that are drawn.

    Returns
    -------
    Thresholded
        The network, and the share of inputs on which its answer differs from the model's.

    Raises
    ------
    TypeError
        If `model` is none of those kinds.
    ValueError
        If neither `rows` nor `levels` is given, or the rows take more than two values.

    Examples
    --------
    >>> both = Perceptron([[[1, 1]]], [[-1.5]])
    >>> thresholded(both, levels=(0, 1), crossover=0.1)
    <Thresholded: the answer changes on 0 of all 4 inputs>
    """
    perceptron, picks_one = _read_model(model)
    inputs = perceptron.widths[0]
    given = None if rows is None else as_rows(rows, inputs)
    low, high = _levels(levels, given)
    middle, half = (high + low) / 2, (high - low) / 2
    exhaustive = given is None and inputs <= _EXHAUSTIVE_INPUTS
    if given is not None:
        require(given, (given == low) | (given == high), "rows", f"be {low:g} or {high:g}")
        signals = np.where(given == high, 1.0, -1.0)
    elif exhaustive:
        signals = corners(inputs).astype(float)
    else:
        signals = np.random.default_rng(rng).choice([-1.0, 1.0], (2**_EXHAUSTIVE_INPUTS, inputs))
    fields = perceptron.fields(np.where(signals > 0, high, low)).reshape(len(signals), -1)
    answers = fields.argmax(axis=1)[:, None] == range(fields.shape[1]) if picks_one else fields > 0

    layers = [
        ThresholdLayer(w, -b) for w, b in zip(perceptron.weights, perceptron.biases, strict=True)
    ]
    weights, thresholds = layers[0]
    layers[0] = ThresholdLayer(weights * half, thresholds - middle * weights.sum(axis=1))
    if picks_one:
        layers[-1:] = _largest(layers[-1])
    layers = [_untied(layer) for layer in layers]
    graph = wire(layers, crossover, wire_crossover)
    if given is not None:
        _draw_inputs_from(graph, signals)
    for weights, thresholds in layers:
        signals = np.where(signals @ weights.T > thresholds, 1.0, -1.0)
    changed = float(((signals > 0) != answers).any(axis=1).mean())
    return Thresholded(graph, changed, len(signals), exhaustive)


def _draw_inputs_from(graph: Graph, rows: Floats) -> None:
    """Let the sources take the values of one of these rows of ±1."""
    names = tuple(list(graph)[: rows.shape[1]])
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    if len(distinct) == 2 ** len(names) and counts.min() == counts.max():
        return  # The rows list every input alike, as independent fair bits would.
    graph.graph["table"] = Table.of_bits(names, distinct, counts.astype(np.float64))
    for name, share in zip(names, (rows > 0).mean(axis=0).tolist(), strict=True):
        graph.nodes[name].update(column=name, prior=share)


def _read_model(model: Any) -> tuple[Perceptron, bool]:
    """Return the layers, and whether the answer is the largest output."""
    picks_one = False
    if hasattr(model, "coefs_") and hasattr(model, "classes_"):
        weights = [matrix.T for matrix in model.coefs_]
        picks_one = model.out_activation_ == "softmax"
        model = Perceptron(weights, model.intercepts_, activation=model.activation)
    elif hasattr(model, "coef_") and hasattr(model, "classes_"):
        weights = [np.atleast_2d(model.coef_)]
        picks_one = len(model.classes_) > 2
        model = Perceptron(weights, [model.intercept_ + np.zeros(len(weights[0]))])
    elif not isinstance(model, Perceptron):
        raise TypeError(
            "model must be a networks.perceptrons.Perceptron, or a fitted scikit-learn Perceptron "
            f"or MLPClassifier, got {model!r:.60}"
        )
    return model.collapsed() if model.activation == "identity" else model, picks_one


def _levels(levels: ArrayLike | None, rows: Floats | None) -> tuple[float, float]:
    if levels is None and rows is None:
        raise ValueError("give rows, or levels=(0, 1) or (-1, 1): the values that inputs take")
    found = np.unique(np.asarray(rows)) if levels is None else finite(levels, "levels")
    if found.shape != (2,) or found[0] == found[1]:
        name = "the values in rows" if levels is None else "levels"
        raise ValueError(f"{name} must be two different numbers, got {found.tolist()!s:.60}")
    return float(found[0]), float(found[1])


def _largest(scores: ThresholdLayer) -> list[ThresholdLayer]:
    """Return two layers that pick the class with the largest score.

    A neuron for each pair says whether the later class wins, and a class must win all its pairs.
    """
    classes = len(scores.weights)
    earlier, later = np.eye(classes)[np.array(np.triu_indices(classes, 1))]
    pairs = later - earlier
    return [
        ThresholdLayer(pairs @ scores.weights, pairs @ scores.thresholds),
        ThresholdLayer(pairs.T, np.full(classes, classes - 2.0)),
    ]


def _untied(layer: ThresholdLayer) -> ThresholdLayer:
    """Raise any threshold that can tie, since a perceptron answers 0 where a vote tosses a coin."""
    weights, thresholds = layer
    size = np.abs(weights).sum(axis=1)
    lift = np.where(size, _TIE * size, 1.0 * (thresholds == 0))
    if weights.shape[1] <= _EXHAUSTIVE_INPUTS:
        margins = corners(weights.shape[1]) @ weights.T - thresholds
        lift *= (np.abs(margins) < lift / 2).any(axis=0)
    return ThresholdLayer(weights, thresholds + lift)
