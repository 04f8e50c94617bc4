"""The delta rule, the Hebb rule and back-propagation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from channels.numerics.checks import Floats, positive, whole
from networks.logic.neurons import separating_plane
from networks.perceptrons.layers import Perceptron, as_rows, as_targets, backward, forward
from networks.results import Result

_PATIENCE = 20  # Epochs without a better answer, once it is known that none is perfect.
_LOOKAHEAD = 64
_MOMENTUM = 0.9


@dataclass(frozen=True, repr=False)
class Training(Result):
    """A trained perceptron, and how its training ended.

    Parameters
    ----------
    perceptron
        The trained `Perceptron`.
    mistakes
        The number of training rows that it gets wrong.
    epochs
        The number of passes made over the rows.
    stopped
        "learned" if there are no mistakes; "not separable" if no single neuron could avoid them,
        which a linear program proves; and otherwise "out of epochs".

    Examples
    --------
    >>> training = delta_rule([[0], [1]], [0, 1])
    >>> training.mistakes, training.stopped
    (0, 'learned')
    """

    perceptron: Perceptron
    mistakes: int
    epochs: int
    stopped: Literal["learned", "not separable", "out of epochs"]
    _reported = ("mistakes", "epochs", "stopped")

    def _headline(self) -> str:
        return f"{self.stopped}, with {self.mistakes:,} wrong after epoch {self.epochs:,}"


def delta_rule(rows: ArrayLike, labels: ArrayLike, *, max_epochs: int = 1000) -> Training:
    """Train one neuron from its mistakes: Δw = (y - H(w·x)) x, with a bias as one more weight.

    The weights start at 0, where a learning rate would only scale them. If mistakes remain, the
    result holds the weights that ended an epoch with the fewest.

    Parameters
    ----------
    rows
        The examples, as rows × inputs.
    labels
        Each row's class, as 0 and 1 or as ±1.
    max_epochs
        The most passes over the rows.

    Returns
    -------
    Training
        The perceptron, its mistakes on these rows, and why training stopped.

    Raises
    ------
    ValueError
        If the rows are not finite numbers, or the labels are not one bit for each row.

    References
    ----------
    Rosenblatt, "The perceptron", *Psychological Review* 65 (1958).

    Examples
    --------
    >>> rows = [[0, 0], [1, 0], [0, 1], [1, 1]]
    >>> delta_rule(rows, [0, 0, 0, 1]).stopped, delta_rule(rows, [0, 1, 1, 0]).stopped
    ('learned', 'not separable')
    """
    inputs = as_rows(rows)
    signs = as_targets(labels, len(inputs), 1)[:, 0]
    limit = int(whole(max_epochs, "max_epochs"))
    extended, wanted = np.column_stack([inputs, np.ones(len(inputs))]), signs > 0
    weights = best = np.zeros(extended.shape[1])
    fewest, best_epoch, separable = len(inputs) + 1, 0, None
    for epoch in range(1, limit + 1):
        row = 0
        while row < len(inputs):  # Skip to the next mistake, since nothing changes before it.
            ahead = slice(row, row + _LOOKAHEAD)
            wrong = (extended[ahead] @ weights > 0) != wanted[ahead]
            first = int(wrong.argmax())
            if wrong[first]:
                weights = weights + signs[row + first] * extended[row + first]
            row += first + 1 if wrong[first] else _LOOKAHEAD
        if (mistakes := _mistakes(_neuron(weights), inputs, signs)) < fewest:
            best, fewest, best_epoch = weights, mistakes, epoch
        if not mistakes:
            return Training(_neuron(best), 0, epoch, "learned")
        if epoch == limit or epoch - best_epoch >= _PATIENCE:
            separable = separable or _is_separable(inputs, signs)
            if not separable:
                return Training(_neuron(best), fewest, epoch, "not separable")
    return Training(_neuron(best), fewest, limit, "out of epochs")


def hebb_rule(rows: ArrayLike, labels: ArrayLike, *, centred: bool = True) -> Training:
    """Train one neuron in one pass: Δw = (y - mean y) x, or Δw = y x if not `centred`.

    Here y is 0 or 1. The threshold lies halfway between the two classes' means. The rule never
    looks at its mistakes, so it may leave some in rows that are separable.

    Parameters
    ----------
    rows
        The examples, as rows × inputs.
    labels
        Each row's class, as 0 and 1 or as ±1.
    centred
        Whether to subtract the mean label from each label.

    Returns
    -------
    Training
        The perceptron, its mistakes on these rows, and why training stopped.

    Raises
    ------
    ValueError
        If the rows are not finite numbers, or the labels are not one bit for each row, or are all
        alike.

    References
    ----------
    Hebb, *The Organization of Behavior* (1949).

    Examples
    --------
    >>> hebb_rule([[0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 0, 1]).perceptron.weights
    (array([[0.5, 0.5]]),)
    """
    inputs = as_rows(rows)
    signs = as_targets(labels, len(inputs), 1)[:, 0]
    ones = signs > 0
    if ones.all() or not ones.any():
        raise ValueError("labels must hold both classes, got only one")
    weights = (ones - centred * ones.mean()) @ inputs
    middle = (inputs[ones].mean(axis=0) + inputs[~ones].mean(axis=0)) / 2
    neuron = _neuron(np.append(weights, -weights @ middle))
    if not (mistakes := _mistakes(neuron, inputs, signs)):
        return Training(neuron, 0, 1, "learned")
    separable = _is_separable(inputs, signs)
    return Training(neuron, mistakes, 1, "out of epochs" if separable else "not separable")


def backpropagation(
    rows: ArrayLike,
    labels: ArrayLike,
    *,
    hidden: Sequence[int] = (8,),
    rate: float = 0.1,
    max_epochs: int = 2000,
    rng: int | np.random.Generator | None = 0,
    progress: Callable[[float], None] | None = None,
) -> Training:
    """Train tanh layers by gradient descent, with momentum, on `Perceptron.error`.

    Each epoch moves the weights by v ← 0.9 v - rate × gradient. Training stops once every output is
    at least 0.9 of its ±1 label. The columns are standardised for training, and the result takes
    them in their own units.

    Parameters
    ----------
    rows
        The examples, as rows × inputs.
    labels
        Each row's class, as 0 and 1 or as ±1. There may be a column for each of several outputs.
    hidden
        The width of each hidden layer.
    rate
        The learning rate.
    max_epochs
        The most passes over the rows.
    rng
        The seed or generator of the first weights.
    progress
        Called with the fraction of `max_epochs` done.

    Returns
    -------
    Training
        The perceptron, its mistakes on these rows, and why training stopped.

    Raises
    ------
    ValueError
        If the rows are not finite numbers, or the labels are not one bit for each row and output.

    References
    ----------
    Rumelhart, Hinton and Williams, "Learning representations by back-propagating errors", *Nature*
    323 (1986).

    Examples
    --------
    >>> rows = [[0, 0], [1, 0], [0, 1], [1, 1]]
    >>> backpropagation(rows, [0, 1, 1, 0]).perceptron.predict(rows)
    array([0, 1, 1, 0])
    """
    inputs = as_rows(rows)
    targets = as_targets(labels, len(inputs))
    step, limit = float(positive(rate, "rate")), int(whole(max_epochs, "max_epochs"))
    standard, centre, scale = _standardised(inputs)
    widths = [inputs.shape[1], *whole(hidden, "hidden").astype(int).ravel(), targets.shape[1]]
    generator = np.random.default_rng(rng)
    weights = [generator.normal(0, n**-0.5, (m, n)) for n, m in pairwise(widths)]  # From n to m.
    biases = [generator.normal(0, 0.5, above) for above in widths[1:]]
    speeds = [np.zeros_like(array) for array in weights + biases]
    signals = forward(weights, biases, "tanh", standard)
    for epoch in range(1, limit + 1):
        slopes = chain(*backward(weights, "tanh", signals, targets))
        for value, speed, slope in zip(weights + biases, speeds, slopes, strict=True):
            speed[:] = _MOMENTUM * speed - step * slope
            value += speed
        signals = forward(weights, biases, "tanh", standard)
        if progress:
            progress(epoch / limit)
        if np.tanh((signals[-1] * targets).min()) >= 0.9:
            break
    weights[0] /= scale
    biases[0] -= weights[0] @ centre
    model = Perceptron(weights, biases)
    mistakes = _mistakes(model, inputs, targets)
    return Training(model, mistakes, epoch, "out of epochs" if mistakes else "learned")


def _neuron(weights: Floats) -> Perceptron:
    return Perceptron([weights[None, :-1]], [weights[-1:]])


def _mistakes(model: Perceptron, inputs: Floats, targets: Floats) -> int:
    wrong = model.predict(inputs).reshape(targets.shape) != (targets > 0)
    return int(wrong.reshape(len(inputs), -1).any(axis=1).sum())


def _standardised(inputs: Floats) -> tuple[Floats, Floats, Floats]:
    centre, scale = inputs.mean(axis=0), np.where(np.ptp(inputs, axis=0), inputs.std(axis=0), 1)
    return (inputs - centre) / scale, centre, scale


def _is_separable(inputs: Floats, signs: Floats) -> bool:
    return separating_plane(_standardised(inputs)[0], signs > 0) is not None
