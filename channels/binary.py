"""Channels with one bit in and one bit out.

A channel is held as the six `logs` that `channels.numerics.logarithms` describes, so that a tiny
probability or a tiny bias keeps its digits.
"""

import math
from collections.abc import Callable
from dataclasses import FrozenInstanceError
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from channels import capacity
from channels.numerics import checks
from channels.numerics.checks import Floats, Real
from channels.numerics.logarithms import (
    BIAS_SIGN,
    LN2,
    LOG_BIAS,
    LOG_MATRIX,
    LOG_P01,
    LOG_P10,
    LOG_ROWS,
    bias_of,
    decimal,
    from_flips,
    from_two_floats,
    has_equal_flips,
    ignore_float_errors,
    log_ratio_of,
    log_sum,
    normalise,
    scalar_or_array,
    unpack,
)


class BinaryChannel:
    """A channel that turns 0 into 1 with probability `p01`, and 1 into 0 with `p10`.

    Its matrix has a row for each bit sent and a column for each bit received::

        [[1 - p01, p01], [p10, 1 - p10]]

    A channel is frozen, and is equal to another with the same probabilities. Arrays broadcast to an
    array of channels, which has a `shape` and can be indexed. The results of `majority` and
    `cascade` can lie beyond the range of a float, and then `log_crossover`, `log_capacity` and
    `log_capacity_gap` still hold their digits.

    Parameters
    ----------
    p01
        The probability of receiving 1 when 0 is sent.
    p10
        The probability of receiving 0 when 1 is sent.

    Raises
    ------
    ValueError
        If a probability lies outside [0, 1], or the shapes do not broadcast.

    Examples
    --------
    >>> z = BinaryChannel(0, 0.5)
    >>> z.crossover, round(z.capacity, 6), round(z.best_prior, 6)
    (0.25, 0.321928, 0.4)
    """

    __slots__ = ("_flips", "_logs")
    _flips: tuple[Floats, Floats] | None  # As given, so that they read back exactly.
    _logs: Floats | None  # Made when first needed, if the flips were given.

    def __init__(self, p01: ArrayLike, p10: ArrayLike) -> None:
        first, second = _checked(p01, "p01"), _checked(p10, "p10")
        if first.shape != second.shape:
            shape = checks.common_shape(p01=first.shape, p10=second.shape)
            first, second = np.broadcast_to(first, shape), np.broadcast_to(second, shape)
        self._fill((first, second), None)

    def _fill(self, flips: tuple[Floats, Floats] | None, logs: Floats | None) -> None:
        object.__setattr__(self, "_flips", flips)
        object.__setattr__(self, "_logs", logs)

    @staticmethod
    def from_logs(logs: ArrayLike) -> "BinaryChannel":
        """Return the channel with these `logs`, which are not checked.

        Parameters
        ----------
        logs
            The six numbers of `BinaryChannel.logs`, along the last axis.

        Returns
        -------
        BinaryChannel
            The channel, which is a `BSC` if it is symmetric.

        Examples
        --------
        >>> BinaryChannel.from_logs(BSC(0.25).logs)
        BSC(crossover=0.25)
        """
        return _from_logs(np.array(logs, np.float64))

    @staticmethod
    @ignore_float_errors
    def from_log_matrix(log_matrix: ArrayLike) -> "BinaryChannel":
        """Return the channel whose matrix has these natural logarithms.

        Parameters
        ----------
        log_matrix
            The logarithms, indexed by ``[..., sent, received]``. Each row is scaled to sum to 1.

        Returns
        -------
        BinaryChannel
            The channel, which is a `BSC` if it is symmetric.

        Raises
        ------
        ValueError
            If the last two axes are not 2 × 2, or a row has no finite total.

        Examples
        --------
        >>> BinaryChannel.from_log_matrix([[0, -5000], [-5000, 0]])
        BSC(crossover=3.3696941483e-2172)
        """
        matrix = checks.numbers(log_matrix, "log_matrix")
        if matrix.shape[-2:] != (2, 2):
            raise ValueError(f"log_matrix must have shape (..., 2, 2), got {matrix.shape}")
        totals = np.asarray(log_sum(matrix))
        checks.require(totals, np.isfinite(totals), "log_matrix", "have a finite log total")
        l00, l01, l10, l11 = unpack((matrix - totals[..., None]).reshape(*totals.shape[:-1], 4))
        return BinaryChannel.from_logs(normalise(l00, l01, l10, l11))

    @property
    def logs(self) -> Floats:
        """The six numbers that hold the channel, along a last axis.

        They are ``[ln p00, ln p01, ln p10, ln p11, ln|bias|, sign of bias]``.
        """
        if self._logs is not None:
            return self._logs
        p01, p10 = self.p01, self.p10
        if not self.shape and 0 < p01 < 1 and 0 < p10 < 1 and bias_of(p01, p10):
            logs = _own(from_two_floats(float(p01), float(p10)))
        else:
            logs = _lock(ignore_float_errors(from_flips)(p01, p10))
        self._fill(self._flips, logs)
        return logs

    @property
    def given(self) -> tuple[Floats, Floats] | None:
        """The `p01` and `p10` that the channel was made from, or None if it came from logs."""
        return self._flips

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array of channels, which is () for one channel."""
        return self._flips[0].shape if self._flips else self.logs.shape[:-1]

    @property
    def p01(self) -> Real:
        """The probability of 1 out, given 0 in."""
        return scalar_or_array(self._flips[0] if self._flips else np.exp(self.logs[..., LOG_P01]))

    @property
    def p10(self) -> Real:
        """The probability of 0 out, given 1 in."""
        return scalar_or_array(self._flips[1] if self._flips else np.exp(self.logs[..., LOG_P10]))

    @property
    def crossover(self) -> Real:
        """The probability of error, at equal priors."""
        return self.p01 if isinstance(self, BSC) else (self.p01 + self.p10) / 2

    @property
    def log_crossover(self) -> Real:
        """The natural logarithm of `crossover`, which does not underflow."""
        if isinstance(self, BSC):
            return scalar_or_array(self.logs[..., LOG_P01])
        l00, l01, l10, l11, _, sign = unpack(self.logs)
        right = np.minimum(np.exp(l00) + np.exp(l11), 1) / 2
        return scalar_or_array(np.where(sign < 0, np.log1p(-right), np.logaddexp(l01, l10) - LN2))

    @property
    def bias(self) -> Real:
        """The bias 1 - p01 - p10, which is 1 if perfect, 0 if useless and -1 if inverting."""
        if self._flips:
            return scalar_or_array(bias_of(*self._flips))
        return scalar_or_array(self.logs[..., BIAS_SIGN] * np.exp(self.logs[..., LOG_BIAS]))

    @property
    def matrix(self) -> Floats:
        """The transition probabilities, as ``matrix[..., sent, received]``."""
        if self._flips:
            p01, p10 = self._flips
            return np.stack([1 - p01, p01, p10, 1 - p10], -1).reshape(*self.shape, 2, 2)
        return np.exp(self.logs[..., LOG_MATRIX]).reshape(*self.shape, 2, 2)

    @property
    def capacity(self) -> Real:
        """The Shannon capacity in bits: the mutual information at the best prior."""
        return scalar_or_array(np.exp(self.log_capacity))

    @property
    @ignore_float_errors
    def log_capacity(self) -> Real:
        """The natural logarithm of `capacity`, which does not underflow."""
        return scalar_or_array(capacity.log_capacity_and_gap(self.logs)[0])

    @property
    @ignore_float_errors
    def log_capacity_gap(self) -> Real:
        """The logarithm of 1 - capacity, which keeps its digits when capacity rounds to 1."""
        return scalar_or_array(capacity.log_capacity_and_gap(self.logs)[1])

    @property
    @ignore_float_errors
    def best_prior(self) -> Real:
        """The probability of sending 1 at which the mutual information reaches capacity."""
        return scalar_or_array(capacity.best_prior(self.logs))

    @ignore_float_errors
    def mutual_information(self, prior: ArrayLike = 0.5) -> Real:
        """Return the information that the output Y gives about the input X.

        It is I(X; Y) = H(Y) - H(Y | X).

        Parameters
        ----------
        prior
            The probability that the bit is 1.

        Returns
        -------
        float or ndarray
            The mutual information in bits.

        Raises
        ------
        ValueError
            If `prior` lies outside [0, 1].

        Examples
        --------
        >>> round(BSC(0.11).mutual_information(0.25), 6)
        0.387401
        """
        log = capacity.log_information(self.logs, checks.probabilities(prior, "prior"))
        return scalar_or_array(np.exp(log))

    def hard(self) -> "BinaryChannel":
        """Return the hard decision on the output, which is already a bit.

        Returns
        -------
        BinaryChannel
            The channel itself.

        Examples
        --------
        >>> BSC(0.25).hard()
        BSC(crossover=0.25)
        """
        return self

    @property
    def symmetric(self) -> bool:
        """Whether both bits are flipped alike, in every channel of an array."""
        return isinstance(self, BSC) or has_equal_flips(self.logs)

    @property
    def symbol_ratios(self) -> Floats:
        """The log-likelihood ratios of the outputs 0 and 1, along a new first axis."""
        l00, l01, l10, l11, size, sign = unpack(self.logs)
        return np.stack(
            [
                log_ratio_of(l00, l10, size, -sign),
                log_ratio_of(l01, l11, size, sign),
            ]
        )

    def sample(self, bits: ArrayLike, rng: np.random.Generator) -> Floats:
        """Send bits through the channel.

        Parameters
        ----------
        bits
            The bits that are sent, as zeros and ones.
        rng
            The source of randomness.

        Returns
        -------
        ndarray
            An independent output for each bit, as 0.0 or 1.0.

        Examples
        --------
        >>> BSC(1).sample([0, 1, 1], np.random.default_rng(0))
        array([1., 0., 0.])
        """
        sent = checks.symbols(bits, "bits")
        flip = np.where(sent, np.asarray(self.p10), np.asarray(self.p01))
        return np.where(rng.random(flip.shape) < flip, 1.0 - sent, sent)

    def log_likelihood_ratio(self, observed: ArrayLike) -> Floats:
        """Return ln P(observed | 1) - ln P(observed | 0).

        Parameters
        ----------
        observed
            The bits that are received.

        Returns
        -------
        ndarray
            The ratio for each output, which is infinite if the output is conclusive.

        Examples
        --------
        >>> BSC(0.1).log_likelihood_ratio([0, 1]).round(4)
        array([-2.1972,  2.1972])
        """
        return np.choose(checks.symbols(observed, "observed"), self.symbol_ratios)

    def reshape(self, shape: tuple[int, ...]) -> "BinaryChannel":
        """Return the same channels in an array of another shape.

        Parameters
        ----------
        shape
            The new shape, which must hold as many channels.

        Returns
        -------
        BinaryChannel
            The rearranged channels.

        Examples
        --------
        >>> BSC([0.1, 0.2]).reshape((2, 1)).shape
        (2, 1)
        """
        return self._rearrange(lambda array, last: array.reshape(shape + last))

    def broadcast_to(self, shape: tuple[int, ...]) -> "BinaryChannel":
        """Return the channels repeated to fill a shape.

        Parameters
        ----------
        shape
            The shape to broadcast to.

        Returns
        -------
        BinaryChannel
            The repeated channels.

        Examples
        --------
        >>> BSC(0.1).broadcast_to((3,))
        BSC(crossover=[0.1, 0.1, 0.1])
        """
        if shape == self.shape:
            return self
        return self._rearrange(lambda array, last: np.broadcast_to(array, shape + last))

    def __getitem__(self, index: Any) -> "BinaryChannel":
        """Return the channels at this index of an array of them."""
        if not self.shape:
            raise TypeError(f"only an array of channels can be indexed, got {self!r}")
        index = index if isinstance(index, tuple) else (index,)
        return self._rearrange(lambda array, last: array[index + (slice(None),) * len(last)])

    def _rearrange(self, move: Callable[[Floats, tuple[int, ...]], Floats]) -> "BinaryChannel":
        """Apply `move` to the stored arrays, telling it the trailing shape to leave alone."""
        if self._flips:
            return _restore(type(self), (move(self._flips[0], ()), move(self._flips[1], ())), None)
        return _from_logs(move(self.logs, (6,)))

    def __eq__(self, other: object) -> bool:
        """Compare two channels by value."""
        if not isinstance(other, BinaryChannel):
            return NotImplemented
        return np.array_equal(self.logs, other.logs)

    def __hash__(self) -> int:
        """Hash the channel by value."""
        return hash((self.logs + 0.0).tobytes())  # Adding 0 turns -0 into 0.

    def __setattr__(self, name: str, value: object) -> None:
        """Refuse to change a frozen channel."""
        raise FrozenInstanceError(f"cannot assign to {name!r}: a channel is frozen")

    def __delattr__(self, name: str) -> None:
        """Refuse to change a frozen channel."""
        raise FrozenInstanceError(f"cannot delete {name!r}: a channel is frozen")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy the channel so that its arrays stay read-only."""
        return _restore, (type(self), self._flips, None if self._flips else self._logs)

    def __repr__(self) -> str:
        """Return a short description."""
        fields = f"p01={self._show(0)}, p10={self._show(1)}"
        if not self._flips and not self.shape and -math.inf < self.logs[LOG_BIAS] < -14:
            fields += f", bias={'-' * int(self.logs[BIAS_SIGN] < 0)}{decimal(self.logs[LOG_BIAS])}"
        return f"BinaryChannel({fields})"

    def _show(self, sent: int) -> str:
        """Return the text for the flip of `sent`, with digits that a float would lose."""
        value = self.p10 if sent else self.p01
        if isinstance(value, np.ndarray):
            return np.array2string(value, 200, separator=", ", threshold=12)
        if self._flips:
            return repr(value)
        kept, flipped = self.logs[LOG_ROWS[sent]][:: -1 if sent else 1]
        return f"1 - {decimal(kept)}" if -math.inf < kept < -14 else decimal(flipped)


class BSC(BinaryChannel):
    """The binary symmetric channel, which flips either bit with probability `crossover`.

    With crossover p, its capacity in bits is::

        C = 1 - H(p) = 1 + p log2(p) + (1 - p) log2(1 - p)

    Parameters
    ----------
    crossover
        The probability p of a flip. An array makes an array of channels.

    Raises
    ------
    ValueError
        If `crossover` lies outside [0, 1].

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 5.

    Examples
    --------
    >>> round(BSC(0.11).capacity, 6)
    0.500084
    >>> BSC([0.1, 0.2, 0.3])[1]
    BSC(crossover=0.2)
    """

    __slots__ = ()

    def __init__(self, crossover: ArrayLike) -> None:
        flip = _checked(crossover, "crossover")
        self._fill((flip, flip), None)

    def __repr__(self) -> str:
        """Return a short description."""
        if not self._flips and not self.shape and -math.inf < self.logs[LOG_BIAS] < -14:
            sign = "-" if self.logs[BIAS_SIGN] > 0 else "+"
            return f"BSC(crossover=0.5 {sign} {decimal(self.logs[LOG_BIAS] - LN2)})"
        return f"BSC(crossover={self._show(0)})"


def _checked(value: ArrayLike, name: str) -> Floats:
    if isinstance(value, float) and 0 <= value <= 1:
        return _own(value)
    return _own(checks.probabilities(value, name))


def _own(values: ArrayLike) -> Floats:
    """Return a read-only copy, so that the caller's array and the channel stay apart."""
    return _lock(np.array(values, dtype=np.float64))


def _lock(values: Floats) -> Floats:
    array = np.asarray(values)
    array.setflags(write=False)
    return array


def _from_logs(logs: Floats) -> BinaryChannel:
    return _restore(BSC if has_equal_flips(logs) else BinaryChannel, None, logs)


def _restore(
    kind: type[BinaryChannel], flips: tuple[Floats, Floats] | None, logs: Floats | None
) -> BinaryChannel:
    """Make a channel from its stored arrays, without checking them."""
    channel = object.__new__(kind)
    channel._fill(
        flips and (_lock(flips[0]), _lock(flips[1])), None if logs is None else _lock(logs)
    )
    return channel
