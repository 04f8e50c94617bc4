"""The distribution of one variable given its parents, for each kind of variable."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats, Indices
from channels.numerics.logarithms import LN2, ignore_float_errors
from networks.model.parts import Noise, hard_logs

_KEPT = 1024  # Tables of each kind that are remembered, since a network repeats a few.


@dataclass(frozen=True, eq=False)
class Factor:
    """`logs[*parents, outcome]` is the log probability of an outcome, which is the value itself.

    If there are `targets`, the value is `targets[*parents, outcome]`. That keeps a counter's table
    linear in its states. `exposed[*parents, bit]` is how fast probability leaves `bit` as the
    owner's flip of that bit rises, and `ties` is true where a noiseless vote ties. A table that
    rests on a channel has an `origin`, from which `points` makes it for other values.
    """

    logs: Floats
    size: int
    targets: Indices | None = None
    exposed: Floats | None = None
    ties: NDArray[np.bool_] | None = None
    origin: tuple[Any, ...] = ()

    @cached_property
    def least(self) -> float:
        """The log of the smallest probability that is not zero."""
        logs = _compact(self.logs)
        return float(logs.min(where=logs > -np.inf, initial=0.0))

    @cached_property
    def probabilities(self) -> Floats:
        """The exponentials of `logs`. A counter's rows are all alike, and are held once."""
        if self.targets is None:
            return np.exp(self.logs)
        return np.broadcast_to(np.exp(_compact(self.logs)), self.logs.shape)

    def viewed(self, view: Callable[..., np.ndarray]) -> "Factor":
        """Return the table with `view` applied to each of its arrays."""
        arrays = (self.targets, self.exposed, self.ties)
        targets, exposed, ties = (a if a is None else view(a) for a in arrays)
        return Factor(view(self.logs), self.size, targets, exposed, ties, ("viewed", self, view))


def _compact(array: Floats) -> Floats:
    return array[tuple(slice(None if step else 1) for step in array.strides)]


def _log(probability: float) -> float:
    return math.log(probability) if probability else -math.inf


def _log_rest(probability: float) -> float:
    return math.log1p(-probability) if probability < 1 else -math.inf


def _channel(noise: Noise) -> Floats:
    """Return `hard_logs`, without making a channel object for a plain crossover."""
    if noise is None or isinstance(noise, float):
        kept, flipped = _log_rest(noise or 0.0), _log(noise or 0.0)
        return np.array([[kept, flipped], [flipped, kept]])
    return hard_logs(noise)


def _product(first: Floats, second: Floats) -> Floats:
    """Return `first @ second` in logarithms, for a matrix `second`."""
    return np.logaddexp.reduce(first[..., None] + second, -2)  # type: ignore[no-any-return]


def _failing(logs: Floats, failure: float) -> Floats:
    """Add silence as a third outcome."""
    silent = np.full((*logs.shape[:-1], 1), _log(failure))
    return np.concatenate([logs + _log_rest(failure), silent], -1)


@lru_cache(_KEPT)
def arrival(values: tuple[int, ...], noise: Noise, failure: float, coin: bool) -> Factor:
    """Return what arrives over a wire from a sender with these `values`, of which 2 is silence.

    With `coin`, silence is read as a fair coin.
    """
    logs = _channel(noise)
    if failure or 2 in values:
        logs = np.vstack([_failing(logs, failure), [-np.inf, -np.inf, 0.0]])
        if coin:
            logs = np.logaddexp(logs[:, :2], logs[:, 2:] - LN2)
    return Factor(
        logs[list(values)], logs.shape[1], origin=("arrival", values, noise, failure, coin)
    )


def counted(move: Indices, arriving: Factor) -> Factor:
    """Return a counter's next state, given its state and the sender."""
    shape = (len(move), *arriving.logs.shape)
    targets = np.broadcast_to(move[:, None], shape)
    logs = np.broadcast_to(arriving.logs, shape)
    return Factor(logs, int(move.max()) + 1, targets, origin=("counted", arriving))


@ignore_float_errors
def decision(chance: Floats, arrivals: tuple[Factor, ...] = ()) -> Factor:
    """Return the bit that is 1 with probability `chance[*arrivals]`, given the senders.

    Its `ties` have a meaning only if the wires are perfect.
    """
    logs = np.log(np.stack([1 - chance, chance], -1))
    tied = np.stack([chance == 0.5] * 2, -1)
    for axis, arriving in enumerate(arrivals):
        logs = _product(logs.swapaxes(axis, -1), arriving.logs.T).swapaxes(axis, -1)
    ties = tied if tied.any() and tied.shape == logs.shape else None
    return Factor(logs, 2, ties=ties, origin=("decision", chance, arrivals))


def sent(decided: Factor, noise: Noise, failure: float) -> Factor:
    """Return what a neuron sends, given what its decision depends on."""
    logs, origin = _product(decided.logs, _channel(noise)), ("sent", decided, noise, failure)
    if not failure:
        return Factor(logs, 2, exposed=decided.probabilities, origin=origin)
    exposed = (1 - failure) * decided.probabilities
    return Factor(_failing(logs, failure), 3, exposed=exposed, origin=origin)


def flipped(decided: Factor, failure: float) -> Factor:
    """Return what a neuron sends, when whether it flips is one more parent."""
    logs = np.stack([decided.logs, decided.logs[..., ::-1]], -2)
    return Factor(_failing(logs, failure), 3) if failure else Factor(logs, 2)


@ignore_float_errors
def urn(noise: Noise, correlation: float, draws: int) -> Factor:
    """Return whether a correlated copy flips, given how many of the `draws` before it did.

    Pólya's urn gives the same flips as a shared beta-distributed probability.
    """
    logs, share = _channel(noise)[:1], 1.0
    if draws:
        flips = np.arange(draws + 1)
        total = 1 - correlation + correlation * draws
        share = (1 - correlation) / total
        earlier = np.stack([draws - flips, flips], -1) * correlation / total
        logs = np.logaddexp(logs + _log(share), np.log(earlier))
    # The copies have one flip probability, whose derivative is shared between p01 and p10.
    return Factor(logs, 2, exposed=np.broadcast_to([share / 2, -share / 2], logs.shape))


def function(values: Indices, size: int) -> Factor:
    """Return a variable that is `values[*parents]` for certain."""
    return Factor(np.zeros((*values.shape, 1)), size, values[..., None])


@lru_cache(_KEPT)
def source(prior: float) -> Factor:
    """Return a bit that is 1 with probability `prior`."""
    return Factor(np.array([_log_rest(prior), _log(prior)]), 2)


@lru_cache(_KEPT)
def verdict(references: tuple[int, ...], values: tuple[int, ...], earlier: int | None) -> Factor:
    """Return 2 × reference + output, given the variable that decides the reference, and the output.

    With several outputs, `earlier` is the size of a first parent, and both it and the result say
    whether any output so far is wrong.
    """
    read = arrival(values, None, 0.0, True).logs
    logs = np.full((len(references), len(values), 4), -np.inf)
    for row, reference in enumerate(references):
        logs[row, :, 2 * reference : 2 * reference + 2] = read
    if earlier is None:
        return Factor(logs, 4)
    now = np.logaddexp(logs[..., :2], logs[..., :1:-1])
    return Factor(np.stack([now, np.broadcast_to([-np.inf, 0.0], now.shape)])[:earlier], 2)
