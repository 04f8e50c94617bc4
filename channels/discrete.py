"""Channels with any finite number of inputs and outputs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats, probabilities, symbols
from channels.numerics.logarithms import ignore_float_errors, log_ratio_of
from channels.numerics.ties import tolerance

if TYPE_CHECKING:
    from channels.discrete_capacity import Optimum


def _sum_tolerance(given: ArrayLike) -> float:
    """Return how far from 1 probabilities may sum, given the type of float in which they came."""
    dtype = np.asarray(given).dtype
    return max(1e-9, 8 * float(np.finfo(dtype).eps)) if dtype.kind == "f" else 1e-9


@dataclass(frozen=True, eq=False, init=False)
class DiscreteChannel:
    """A memoryless channel whose `matrix[i, j]` is P(output j given input i).

    Its capacity is the largest mutual information I(X; Y) over the distributions of the input X.

    Parameters
    ----------
    matrix
        A row for each input and a column for each output. Each row must sum to 1 within 1e-9, or
        within the rounding of a narrower type such as float32. The channel keeps a read-only copy.

    Raises
    ------
    ValueError
        If the matrix is not a table of probabilities whose rows sum to 1.

    Examples
    --------
    >>> channel = DiscreteChannel([[1, 0], [0.5, 0.5]])
    >>> round(channel.capacity, 12), channel.prior.round(9), channel.gap < 1e-12
    (0.321928094887, array([0.6, 0.4]), True)
    """

    matrix: Floats

    def __init__(self, matrix: ArrayLike) -> None:
        if isinstance(matrix, list | tuple) and len({np.shape(row) for row in matrix}) > 1:
            lengths = [np.size(row) for row in matrix]
            raise ValueError(f"the rows of matrix must be equally long, got {lengths!s:.80}")
        rows = probabilities(matrix, "matrix")
        if rows.ndim != 2 or rows.size == 0:
            raise ValueError(
                "matrix must have a row for each input and a column for each output, "
                f"got shape {rows.shape}"
            )
        sums = rows.sum(axis=1)
        excess, slack = np.abs(sums - 1), _sum_tolerance(matrix)
        if (wrong := np.flatnonzero(excess > slack)).size:
            turned = np.abs(rows.sum(axis=0) - 1).max() <= slack
            raise ValueError(
                f"row {wrong[0]} of matrix must sum to 1, got {sums[wrong[0]]:.12g}"
                + ("; rows are inputs, so pass the transpose" if turned else "")
            )
        # Dividing by a sum that is 1 to rounding would only disturb the entries' last digits.
        rows = np.abs(rows, order="C") / np.where(excess > 1e-15, sums, 1)[:, None]
        rows.flags.writeable = False
        object.__setattr__(self, "matrix", rows)

    @classmethod
    def erasure(cls, probability: float, *, crossover: float = 0.0) -> Self:
        """Return the channel that erases a bit, and may flip one that it does not erase.

        Parameters
        ----------
        probability
            The probability of an erasure.
        crossover
            The probability that a bit that is not erased is flipped.

        Returns
        -------
        DiscreteChannel
            The channel, whose outputs are 0, 1 and erased, in that order.

        Raises
        ------
        ValueError
            If a probability lies outside [0, 1].

        Examples
        --------
        >>> DiscreteChannel.erasure(0.25)
        DiscreteChannel([[0.75, 0.0, 0.25], [0.0, 0.75, 0.25]])
        """
        lost = float(probabilities(probability, "probability"))
        flip = float(probabilities(crossover, "crossover"))
        right, wrong = (1 - lost) * (1 - flip), (1 - lost) * flip
        return cls([[right, wrong, lost], [wrong, right, lost]])

    def __eq__(self, other: object) -> bool:
        """Compare two channels by value."""
        if not isinstance(other, DiscreteChannel):
            return NotImplemented
        return np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        """Hash the channel by value."""
        return hash((self.matrix.shape, self.matrix.tobytes()))

    def __reduce__(self) -> tuple[type[Self], tuple[Floats]]:
        """Pickle and copy the channel so that its arrays stay read-only."""
        return type(self), (self.matrix,)  # A copied array would be writeable again.

    def __repr__(self) -> str:
        """Return a short description."""
        if self.matrix.size <= 16:
            return f"DiscreteChannel({self.matrix.tolist()})"
        return "DiscreteChannel(<{} inputs, {} outputs>)".format(*self.matrix.shape)

    @cached_property
    def _optimum(self) -> "Optimum":
        from channels.discrete_capacity import maximise_information  # It loads SciPy.

        return maximise_information(self.matrix)

    @property
    def capacity(self) -> float:
        """The Shannon capacity in bits. The true value lies from this to this plus `gap`."""
        return self._optimum.information

    @property
    def log_capacity(self) -> float:
        """The natural logarithm of `capacity`."""
        return math.log(self.capacity) if self.capacity else -math.inf

    @property
    def gap(self) -> float:
        """The duality gap in bits, at most 1e-12: no prior beats `capacity` by more."""
        return self._optimum.gap

    @property
    def prior(self) -> Floats:
        """The distribution of the input that achieves `capacity`."""
        return self._optimum.prior.copy()

    def mutual_information(self, prior: ArrayLike) -> float:
        """Return the information I(X; Y) = H(Y) - H(Y | X) that one use carries.

        Parameters
        ----------
        prior
            The probability of each input.

        Returns
        -------
        float
            The mutual information in bits.

        Raises
        ------
        ValueError
            If `prior` is not a distribution over the inputs.

        Examples
        --------
        >>> round(DiscreteChannel.erasure(0.25).mutual_information([0.5, 0.5]), 12)
        0.75
        """
        from channels.discrete_capacity import mutual_information

        weights = probabilities(prior, "prior")
        if weights.shape != self.matrix.shape[:1]:
            raise ValueError(
                f"prior must hold {len(self.matrix)} probabilities, one for each input, "
                f"got shape {weights.shape}"
            )
        if abs(weights.sum() - 1) > _sum_tolerance(prior):
            raise ValueError(f"prior must sum to 1, got {weights.sum():.12g}")
        return mutual_information(self.matrix, weights / weights.sum())

    @ignore_float_errors
    def hard(self) -> BinaryChannel:
        """Return the decision for the likelier of two inputs.

        A fair coin decides where the two are equally likely.

        Returns
        -------
        BinaryChannel
            The channel from the input to that decision.

        Raises
        ------
        ValueError
            If the channel has other than two inputs.

        Examples
        --------
        >>> round(DiscreteChannel.erasure(0.25).hard().p01, 12)
        0.125
        """
        zero, one = self._two_rows()
        tied = np.abs(one - zero) <= tolerance(one)
        says_one = np.where(tied, 0.5, one > zero)
        matrix = np.minimum(self.matrix @ np.column_stack([1 - says_one, says_one]), 1)
        return BinaryChannel.from_log_matrix(np.log(matrix))

    @property
    def crossover(self) -> float:
        """The error of `hard()` at equal priors: the least that any decision achieves."""
        return min(float(self._two_rows().min(axis=0).sum()), 1) / 2

    @property
    def log_crossover(self) -> float:
        """The natural logarithm of `crossover`."""
        return math.log(self.crossover) if self.crossover else -math.inf

    @property
    def symmetric(self) -> bool:
        """Whether exchanging the two inputs only relabels the outputs."""
        rows = self._two_rows()
        return sorted(rows.T.tolist()) == sorted(rows[::-1].T.tolist())

    @property
    @ignore_float_errors
    def symbol_ratios(self) -> Floats:
        """The log-likelihood ratio of each output of a channel with two inputs."""
        zero, one = self._two_rows()
        return log_ratio_of(np.log(zero), np.log(one), np.log(abs(one - zero)), np.sign(one - zero))

    def sample(self, bits: ArrayLike, rng: np.random.Generator) -> Floats:
        """Send bits through a channel with two inputs.

        Parameters
        ----------
        bits
            The bits that are sent, as zeros and ones.
        rng
            The source of randomness.

        Returns
        -------
        ndarray
            The number of an independent output for each bit.

        Raises
        ------
        ValueError
            If the channel has other than two inputs.

        Examples
        --------
        >>> DiscreteChannel.erasure(1).sample([0, 1], np.random.default_rng(0))
        array([2., 2.])
        """
        sent = symbols(bits, "bits")
        zero, one = (rng.choice(len(row), sent.shape, p=row) for row in self._two_rows())
        return np.where(sent, one, zero).astype(np.float64)

    def log_likelihood_ratio(self, observed: ArrayLike) -> Floats:
        """Return ln P(observed | 1) - ln P(observed | 0).

        Parameters
        ----------
        observed
            The numbers of the outputs.

        Returns
        -------
        ndarray
            The ratio for each output.

        Raises
        ------
        ValueError
            If the channel has other than two inputs.

        Examples
        --------
        >>> DiscreteChannel.erasure(0.5, crossover=0.1).log_likelihood_ratio([0, 1, 2]).round(3)
        array([-2.197,  2.197,  0.   ])
        """
        return self.symbol_ratios[symbols(observed, "observed", self.matrix.shape[1])]

    def _two_rows(self) -> Floats:
        if len(self.matrix) != 2:
            raise ValueError(
                f"only a channel with 2 inputs carries a bit, got one with {len(self.matrix)}"
            )
        return self.matrix


def compose(channels: Iterable[DiscreteChannel | BinaryChannel]) -> DiscreteChannel:
    """Return the one channel that behaves like discrete or binary `channels` in series.

    Examples
    --------
    >>> compose([BinaryChannel(0.5, 0), DiscreteChannel.erasure(0.5)])
    DiscreteChannel([[0.25, 0.25, 0.5], [0.0, 0.5, 0.5]])
    """
    product: Floats | None = None
    for place, channel in enumerate(channels):
        matrix = channel.matrix
        if matrix.ndim != 2:
            raise TypeError(
                f"channels[{place}] must be one discrete or binary channel, got {channel!r:.80}"
            )
        if product is not None and product.shape[1] != len(matrix):
            raise ValueError(
                f"channels[{place - 1}] has {product.shape[1]} outputs, "
                f"but channels[{place}] has {len(matrix)} inputs"
            )
        product = matrix if product is None else product @ matrix
    if product is None:
        raise ValueError("channels must hold at least one channel, got none")
    return DiscreteChannel(np.minimum(product, 1))


def repeated(channel: DiscreteChannel, count: int) -> DiscreteChannel:
    """Return `count` copies of a channel in series, by squaring."""
    result = DiscreteChannel(np.eye(len(channel.matrix)))
    for digit in f"{count:b}":
        result = compose([result, result, channel][: 2 + int(digit)])
        result = DiscreteChannel(result.matrix / result.matrix.sum(1, keepdims=True))
    return result
