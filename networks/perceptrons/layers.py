"""Layers of weights and biases."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from channels.numerics.checks import Floats, finite, whole
from networks.logic.neurons import as_bits

Activation: TypeAlias = Literal["tanh", "identity"]


def weight_count(widths: Sequence[int], *, biases: bool = False) -> int:
    """Return the number of weights in full layers of these widths, inputs first (slides Eq. 6.11).

    It is Σ nₖ₋₁ nₖ over the layers, or Σ (nₖ₋₁ + 1) nₖ with biases.

    Parameters
    ----------
    widths
        The number of inputs, and then of neurons in each layer.
    biases
        Whether to count each neuron's bias as a weight.

    Returns
    -------
    int
        The number of weights.

    Raises
    ------
    ValueError
        If `widths` is not a list of two or more positive whole numbers.

    Examples
    --------
    >>> weight_count([2, 2, 1]), weight_count([2, 2, 1], biases=True)
    (6, 9)
    """
    sizes = whole(widths, "widths")
    if sizes.ndim != 1 or len(sizes) < 2:
        raise ValueError(f"widths must list the inputs and at least one layer, got {widths!r:.60}")
    return sum((int(inputs) + biases) * int(outputs) for inputs, outputs in pairwise(sizes))


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Perceptron:
    """A feed-forward network of one layer or more. An output is 1 when its field is above 0.

    A layer's fields are W x + b, where x is the input or the activation of the layer below.

    Parameters
    ----------
    weights
        A matrix for each layer, of shape (outputs, inputs).
    biases
        A vector for each layer, by default of zeros.
    activation
        What a hidden neuron does to its field.

    Raises
    ------
    ValueError
        If the shapes do not fit together, a number is not finite, or `activation` is unknown.

    Examples
    --------
    >>> Perceptron([[[1, -1]]]).fields([[1, 2], [2, 1], [3, -2]])
    array([-1.,  1.,  5.])
    """

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    activation: Activation

    def __init__(
        self,
        weights: Sequence[ArrayLike],
        biases: Sequence[ArrayLike] | None = None,
        *,
        activation: Activation = "tanh",
    ) -> None:
        if activation not in ("tanh", "identity"):
            raise ValueError(f"activation must be 'tanh' or 'identity', got {activation!r}")
        matrices = tuple(finite(each, f"weights[{i}]").copy() for i, each in enumerate(weights))
        shapes = [matrix.shape for matrix in matrices]
        if (
            not shapes
            or any(len(shape) != 2 or 0 in shape for shape in shapes)
            or any(below[0] != above[1] for below, above in pairwise(shapes))
        ):
            raise ValueError(
                "weights must be a list of matrices of shape (outputs, inputs), each reading the "
                f"one before, got shapes {shapes!s:.100}"
            )
        if biases is None:
            biases = [np.zeros(len(matrix)) for matrix in matrices]
        vectors = tuple(finite(each, f"biases[{i}]").copy() for i, each in enumerate(biases))
        wanted, got = [shape[:1] for shape in shapes], [vector.shape for vector in vectors]
        if wanted != got:
            raise ValueError(f"biases must have shapes {wanted}, got {got!s:.100}")
        for array in (*matrices, *vectors):
            array.flags.writeable = False
        vars(self).update(weights=matrices, biases=vectors, activation=activation)

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of inputs, and then of neurons in each layer."""
        return (self.weights[0].shape[1], *map(len, self.weights))

    def __repr__(self) -> str:
        return f"<Perceptron {'-'.join(map(str, self.widths))}>"

    def fields(self, rows: ArrayLike) -> Floats:
        """Return the outputs' weighted sums: a row of them, or one number, for each row.

        Parameters
        ----------
        rows
            The examples, as rows × inputs.

        Returns
        -------
        numpy.ndarray
            The last layer's W x + b.
        """
        last = self._signals(rows)[-1]
        return last[:, 0] if last.shape[1] == 1 else last

    def predict(self, rows: ArrayLike) -> NDArray[np.int64]:
        """Return the outputs as 0 and 1.

        Parameters
        ----------
        rows
            The examples, as rows × inputs.

        Returns
        -------
        numpy.ndarray
            1 where the field is above 0, and 0 elsewhere.
        """
        return (self.fields(rows) > 0).astype(np.int64)

    def error(self, rows: ArrayLike, labels: ArrayLike) -> float:
        """Return the mean over rows of ½ Σ (±1 label - tanh(field))².

        Parameters
        ----------
        rows
            The examples, as rows × inputs.
        labels
            Each row's wanted outputs, as 0 and 1 or as ±1.

        Returns
        -------
        float
            The error that `backpropagation` descends.
        """
        outputs = np.tanh(self._signals(rows)[-1])
        return float(((as_targets(labels, *outputs.shape) - outputs) ** 2).sum() / len(outputs) / 2)

    def gradient(self, rows: ArrayLike, labels: ArrayLike) -> "Perceptron":
        """Return the derivative of `error` in each weight and bias, by back-propagation.

        Parameters
        ----------
        rows
            The examples, as rows × inputs.
        labels
            Each row's wanted outputs, as 0 and 1 or as ±1.

        Returns
        -------
        Perceptron
            One of the same shape, whose weights and biases are the derivatives.
        """
        signals = self._signals(rows)
        targets = as_targets(labels, *signals[-1].shape)
        slopes = backward(self.weights, self.activation, signals, targets)
        return Perceptron(*slopes, activation=self.activation)

    def collapsed(self) -> "Perceptron":
        """Return the one layer that does the work of these linear ones (slides Eq. 6.18).

        Returns
        -------
        Perceptron
            One layer whose weights are the product of all the layers' matrices.

        Examples
        --------
        >>> Perceptron([[[1, 2], [3, 4]], [[1, -1]]], activation="identity").collapsed().weights
        (array([[-2., -2.]]),)
        """
        if self.activation != "identity" and len(self.weights) > 1:
            raise ValueError(f"only linear layers collapse, got activation {self.activation!r}")
        weights, biases = self.weights[0], self.biases[0]
        for matrix, vector in zip(self.weights[1:], self.biases[1:], strict=True):
            weights, biases = matrix @ weights, matrix @ biases + vector
        return Perceptron([weights], [biases], activation=self.activation)

    def _signals(self, rows: ArrayLike) -> list[Floats]:
        return forward(self.weights, self.biases, self.activation, as_rows(rows, self.widths[0]))


def forward(
    weights: Sequence[Floats], biases: Sequence[Floats], activation: Activation, rows: Floats
) -> list[Floats]:
    """Return the input of each layer, and then the last layer's fields. Nothing is checked."""
    signals = [rows]
    for depth, (matrix, vector) in enumerate(zip(weights, biases, strict=True), 1):
        fields = signals[-1] @ matrix.T + vector
        signals.append(np.tanh(fields) if activation == "tanh" and depth < len(weights) else fields)
    return signals


def backward(
    weights: Sequence[Floats], activation: Activation, signals: list[Floats], targets: Floats
) -> tuple[list[Floats], list[Floats]]:
    """Return the error's slopes in the weights and in the biases, from `forward`'s signals."""
    *inputs, last = signals
    outputs = np.tanh(last)
    local = (outputs - targets) * (1 - outputs**2) / len(outputs)
    by_weight, by_bias = [], []
    for matrix, below in zip(weights[::-1], inputs[::-1], strict=True):
        by_weight.append(local.T @ below)
        by_bias.append(np.ones(len(local)) @ local)  # Far quicker than summing narrow columns.
        if below is not inputs[0]:
            local = local.dot(matrix) * (1 - below**2 if activation == "tanh" else 1)
    return by_weight[::-1], by_bias[::-1]


def as_rows(rows: ArrayLike, inputs: int | None = None) -> Floats:
    """Return a matrix with a row for each example, of `inputs` columns if that is given."""
    array = finite(rows, "rows")
    if array.ndim != 2 or not array.size or inputs not in (None, array.shape[1]):
        raise ValueError(
            f"rows must have shape (examples, {inputs or 'inputs'}), got {array.shape}"
        )
    return array


def as_targets(labels: ArrayLike, examples: int, outputs: int | None = None) -> Floats:
    """Return labels as a matrix of ±1, with a row for each example."""
    bits = as_bits(labels, "labels")
    table = bits[:, None] if bits.ndim == 1 else bits
    if table.ndim != 2 or len(table) != examples or outputs not in (None, table.shape[1]):
        wanted = (examples,) if outputs in (None, 1) else (examples, outputs)
        raise ValueError(f"labels must have shape {wanted}, got {bits.shape}")
    return np.where(table, 1.0, -1.0)
