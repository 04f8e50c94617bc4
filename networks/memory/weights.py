"""A memory's weights, and one update under them.

Each neuron's weight vector is a combination of the patterns, so the N × N matrix is never formed.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from channels.numerics.ties import tolerance

Matrix: TypeAlias = NDArray[np.floating[Any]]

MAX_PRINCIPAL_PATTERNS = 500
_BLOCK = 128
_UPPER = np.triu(np.ones((_BLOCK, _BLOCK), np.float32), 1)


class Weights(NamedTuple):
    """The field of neuron k is ``state @ patterns.T @ shares[:, k] - own[k] * state[k] + bias[k]``.

    A neuron flips when its field opposes it by more than `slack`, so a tie leaves it as it is.
    """

    patterns: Matrix
    shares: Matrix
    own: Matrix
    bias: Matrix
    slack: float

    def in_order(self, order: NDArray[np.int64]) -> "Weights":
        """Return the same weights with the neurons renumbered."""
        patterns = self.patterns.take(order, axis=1)
        shares = patterns if self.shares is self.patterns else self.shares.take(order, axis=1)
        return Weights(patterns, shares, self.own[order], self.bias[order], self.slack)

    def _support(self, overlaps: Matrix, states: Matrix, part: slice = slice(None)) -> Matrix:
        """Return how strongly each neuron's field agrees with its state."""
        support: Matrix = overlaps @ self.shares[:, part]
        support += self.bias[part]
        support *= states[:, part]
        support -= self.own[part]
        return support

    def together(self, states: Matrix) -> Matrix:
        """Return the states after all neurons update at once."""
        flips = self._support(states @ self.patterns.T, states) < -self.slack
        return states - 2 * states * flips

    def in_turn(self, states: Matrix) -> Matrix:
        """Return the states after the neurons update one by one, each seeing those before it."""
        states = states.copy()
        overlaps = states @ self.patterns.T
        for start in range(0, states.shape[1], _BLOCK):
            part = slice(start, start + _BLOCK)
            support, before = self._support(overlaps, states, part), states[:, part]
            flips = support < -self.slack
            if not flips.any():
                continue
            # A neuron depends only on earlier ones, so each pass settles at least one more.
            patterns = self.patterns[:, part]
            earlier = patterns.T @ self.shares[:, part]
            earlier *= _UPPER[: len(earlier), : len(earlier)]
            while True:
                change = -2 * before * flips
                guess, flips = flips, support + (change @ earlier) * before < -self.slack
                if (guess == flips).all():
                    break
            overlaps += change @ patterns.T
            before += change
        return states


def outer_product(patterns: NDArray[np.int8], self_connections: bool) -> Weights:
    """Return the weights of Eq. 57. Every sum is a whole number, held exactly."""
    count, size = patterns.shape
    rows: Matrix = patterns.astype("float32" if count * (size + 1) < 2**24 else "float64")
    own = np.full(size, 0 if self_connections else count, rows.dtype)
    return Weights(rows, rows, own, np.zeros_like(own), 0.0)


def principal(patterns: NDArray[np.int8], self_connections: bool) -> Weights:
    """Return, for each neuron, the difference of two principal components.

    They are those of the patterns in which it is +1, and of those in which it is -1. A neuron on
    which all patterns agree is held at that value.
    """
    count, size = patterns.shape
    if count > MAX_PRINCIPAL_PATTERNS:
        raise ValueError(
            f"weights='principal' takes at most {MAX_PRINCIPAL_PATTERNS} patterns, got {count:,}"
        )
    rows = patterns.astype(np.float64)
    products = rows @ rows.T
    splits, split_of = np.unique(patterns.T > 0, axis=0, return_inverse=True)
    mixes = np.zeros(splits.shape)
    for mix, plus in zip(mixes, splits, strict=True):
        if plus.any() and not plus.all():
            mix[plus] = _component(products[np.ix_(plus, plus)])
            mix[~plus] = -_component(products[np.ix_(~plus, ~plus)])
    shares = np.ascontiguousarray(mixes[split_of.ravel()].T)
    own = np.zeros(size) if self_connections else (shares * rows).sum(axis=0)
    return Weights(rows, shares, own, rows[0] * ~shares.any(axis=0), tolerance(size))


def _component(products: Floats) -> Floats:
    """Return the mix of some patterns that is their top unit eigenvector, facing their mean.

    Where several share the top eigenvalue, as orthogonal patterns do, it is nearest the mean.
    """
    values, vectors = np.linalg.eigh(products)
    top = vectors[:, values > values[-1] * (1 - 1e-9)]
    mix = top @ top.sum(axis=0)
    if np.linalg.norm(mix) < 1e-9:  # At right angles to the mean: face the first pattern it can.
        mix = top @ top[np.argmax(np.abs(top).max(axis=1) > 1e-9)]
    unit: Floats = mix / (np.linalg.norm(mix) * np.sqrt(values[-1]))
    return unit
