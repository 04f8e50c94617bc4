"""A recurrent network whose fixed points are stored patterns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from channels.numerics.checks import numbers, require, whole
from networks.memory.weights import Matrix, outer_product, principal
from networks.results import Result

Update: TypeAlias = Literal["synchronous", "asynchronous"]
Integers: TypeAlias = NDArray[np.int64]

_WEIGHTS = {"outer": outer_product, "principal": principal}


@dataclass(frozen=True, eq=False, repr=False)
class Recall(Result):
    """Where each probe ended.

    Parameters
    ----------
    states
        The last states, shaped like the probes.
    steps
        The number of updates that changed each probe.
    period
        1 at a fixed point, the length of a cycle, or 0 if `max_steps` came first.
    pattern
        The index of the stored pattern that the last state equals, or -1.

    Examples
    --------
    >>> recall = AssociativeMemory([[1, 1, 1, 1]]).settle([1, 1, 1, -1])
    >>> int(recall.steps), int(recall.period), int(recall.pattern)
    (1, 1, 0)
    """

    states: Integers
    steps: Integers
    period: Integers
    pattern: Integers

    def _details(self) -> dict[str, Any]:
        return {name: value.tolist() for name, value in vars(self).items()}

    def _headline(self) -> str:
        fixed, stored = self.period == 1, self.pattern >= 0
        return (
            f"{np.sum(fixed & stored)} at stored patterns, "
            f"{np.sum(fixed & ~stored)} at other fixed points, "
            f"{np.sum(self.period > 1)} in cycles, {np.sum(self.period == 0)} unsettled"
        )


class AssociativeMemory:
    """Neurons of value ±1, each of which votes on its next value from all the others.

    An update sets sᵢ = sign(Σⱼ wᵢⱼ sⱼ), and a tied neuron keeps its value. By default wᵢⱼ = Σ xᵢ
    xⱼ, summed over the patterns x. Only the patterns are stored, and never the N × N matrix.

    Parameters
    ----------
    patterns
        One row of ±1 for each pattern to store.
    weights
        "outer": the sum of the patterns' outer products (thesis Eq. 57). "principal": for each
        neuron, the principal component of the patterns in which it is +1, less that of the rest.
    self_connections
        Whether a neuron also reads itself, as in Eq. 57. Eq. 58 assumes that it does not.

    Raises
    ------
    ValueError
        If the patterns are not rows of ±1 of one length, or `weights` is unknown.

    References
    ----------
    Hopfield, "Neural networks and physical systems with emergent collective computational
    abilities", *PNAS* 79 (1982).

    Examples
    --------
    >>> memory = AssociativeMemory([[1, 1, 1, 1, 1, 1], [1, 1, 1, -1, -1, -1]])
    >>> memory.recall([1, 1, 1, -1, -1, 1])
    array([ 1,  1,  1, -1, -1, -1])
    """

    def __init__(
        self,
        patterns: ArrayLike,
        *,
        weights: Literal["outer", "principal"] = "outer",
        self_connections: bool = False,
    ) -> None:
        if weights not in _WEIGHTS:
            raise ValueError(f"weights must be 'outer' or 'principal', got {weights!r}")
        self._patterns = np.atleast_2d(_spins(patterns, "patterns"))
        if not self._patterns.size:
            raise ValueError(f"patterns must not be empty, got shape {np.shape(patterns)}")
        self._weights = _WEIGHTS[weights](self._patterns, self_connections)

    @property
    def patterns(self) -> Integers:
        """A copy of the stored patterns."""
        return self._patterns.astype(np.int64)

    def __repr__(self) -> str:
        return "<AssociativeMemory: {:,} patterns of {:,} neurons>".format(*self._patterns.shape)

    def recall(
        self,
        probes: ArrayLike,
        *,
        update: Update = "synchronous",
        max_steps: int = 1000,
        rng: int | np.random.Generator | None = 0,
    ) -> Integers:
        """Return the states in which the probes end. `settle` also says how they ended.

        Parameters
        ----------
        probes, update, max_steps, rng
            As for `settle`.

        Returns
        -------
        numpy.ndarray
            States of ±1, shaped like the probes.
        """
        given = self._probes(probes)
        self._update(np.atleast_2d(given), update, max_steps, rng)
        return given.astype(np.int64)

    def settle(
        self,
        probes: ArrayLike,
        *,
        update: Update = "synchronous",
        max_steps: int = 1000,
        rng: int | np.random.Generator | None = 0,
    ) -> Recall:
        """Update each probe until it repeats a state.

        Parameters
        ----------
        probes
            One row of ±1, or several.
        update
            "synchronous": all neurons at once. "asynchronous": one by one, in one random order
            drawn from `rng`; under outer-product weights that never cycles.
        max_steps
            The most updates of the whole network.
        rng
            The seed or generator of the asynchronous order.

        Returns
        -------
        Recall
            The last states, and how each was reached.

        Examples
        --------
        >>> AssociativeMemory([[1, 1]]).settle([[1, 1], [-1, -1], [1, -1]])
        <Recall: 1 at stored patterns, 1 at other fixed points, 1 in cycles, 0 unsettled>
        """
        given = self._probes(probes)
        states = np.atleast_2d(given)
        steps, period = self._update(states, update, max_steps, rng)
        overlaps = states @ self._weights.patterns.T
        pattern = np.where(overlaps.max(axis=1) == states.shape[1], overlaps.argmax(axis=1), -1)
        each = (column.reshape(given.shape[:-1]) for column in (steps, period, pattern))
        return Recall(states.astype(np.int64).reshape(given.shape), *each)

    def nearest(self, probes: ArrayLike) -> Integers:
        """Return the index of the pattern nearest to each probe, the first if several are.

        Parameters
        ----------
        probes
            One row of ±1, or several.

        Returns
        -------
        numpy.ndarray
            For each probe, the index of the pattern at the least Hamming distance.
        """
        index: Integers = (self._probes(probes) @ self._weights.patterns.T).argmax(axis=-1)
        return index

    def _update(
        self, states: Matrix, update: Update, max_steps: int, rng: int | np.random.Generator | None
    ) -> tuple[Integers, Integers]:
        """Settle `states` in place, and return each row's steps and period."""
        limit = int(whole(max_steps, "max_steps", 0))
        if update == "synchronous":
            return _run(self._weights.together, states, limit)
        if update != "asynchronous":
            raise ValueError(f"update must be 'synchronous' or 'asynchronous', got {update!r}")
        order = np.random.default_rng(rng).permutation(states.shape[1])
        shuffled = states.take(order, axis=1)
        steps, period = _run(self._weights.in_order(order).in_turn, shuffled, limit)
        states[:, order] = shuffled
        return steps, period

    def _probes(self, probes: ArrayLike) -> Matrix:
        given, size = _spins(probes, "probes"), self._patterns.shape[1]
        if given.shape[-1] != size:
            raise ValueError(
                f"probes must have the patterns' length, {size:,}, got {given.shape[-1]:,}"
            )
        return given.astype(self._weights.patterns.dtype)


def _spins(rows: ArrayLike, name: str) -> NDArray[np.int8]:
    try:
        array = np.asarray(rows)
    except ValueError:
        raise ValueError(f"the rows of {name} must all have the same length") from None
    if array.dtype.kind not in "if":
        array = numbers(array, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be a row or a list of rows, got shape {array.shape}")
    require(array, np.abs(array) == 1, name, "be +1 or -1 (for bits, pass 2 * bits - 1)")
    return array.astype(np.int8)


def _run(
    update: Callable[[Matrix], Matrix], states: Matrix, max_steps: int
) -> tuple[Integers, Integers]:
    """Update `states` in place, and return each row's steps and period."""
    steps, period = np.zeros((2, len(states)), np.int64)
    seen: dict[tuple[int, bytes], int] = {}
    moving = np.arange(len(states))
    for step in range(max_steps + 1):
        current = states[moving]
        following = update(current)
        period[moving] = (following == current).all(axis=1)
        changed = period[moving] == 0
        packed = np.packbits(current[changed] > 0, axis=1)
        for row, bits in zip(moving[changed].tolist(), packed, strict=True):
            period[row] = step - seen.setdefault((row, bits.tobytes()), step)
        going = period[moving] == 0
        moving = moving[going]
        if step == max_steps or not moving.size:
            break
        states[moving] = following[going]
        steps[moving] += 1
    return steps, period
