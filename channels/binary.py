"""Channels with one bit in and one bit out."""

import math
from collections.abc import Callable
from dataclasses import FrozenInstanceError
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from channels import capacity
from channels.numerics.checks import (
    Floats,
    Real,
    common_shape,
    numbers,
    probabilities,
    require,
    symbols,
)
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
    """A channel that turns 0 into 1 with probability `p01`, and 1 into 0 with probability `p10`.

    It is frozen, and equal by value. Arrays broadcast to an array of channels, which has a
    `shape` and can be indexed. Results of `majority` and `cascade` keep their digits where a
    float cannot: read `log_crossover`, `log_capacity` and `log_capacity_gap`.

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
            shape = common_shape(p01=first.shape, p10=second.shape)
            first, second = np.broadcast_to(first, shape), np.broadcast_to(second, shape)
        self._fill((first, second), None)

    def _fill(self, flips: tuple[Floats, Floats] | None, logs: Floats | None) -> None:
        object.__setattr__(self, "_flips", flips)
        object.__setattr__(self, "_logs", logs)

    @staticmethod
    def from_logs(logs: ArrayLike) -> "BinaryChannel":
        """The channel with these `logs`, unchecked. It is a `BSC` if they are symmetric."""
        return _from_logs(_own(logs))

    @staticmethod
    @ignore_float_errors
    def from_log_matrix(log_matrix: ArrayLike) -> "BinaryChannel":
        """The channel with ``log_matrix[..., sent, received]``, each row scaled to sum to 1.

        Examples
        --------
        >>> BinaryChannel.from_log_matrix([[0, -5000], [-5000, 0]])
        BSC(crossover=3.3696941483e-2172)
        """
        matrix = numbers(log_matrix, "log_matrix")
        if matrix.shape[-2:] != (2, 2):
            raise ValueError(f"log_matrix must have shape (..., 2, 2), got {matrix.shape}")
        totals = np.asarray(log_sum(matrix))
        require(totals, np.isfinite(totals), "log_matrix", "have a finite log total")
        l00, l01, l10, l11 = unpack((matrix - totals[..., None]).reshape(*totals.shape[:-1], 4))
        return BinaryChannel.from_logs(normalise(l00, l01, l10, l11))

    @property
    def logs(self) -> Floats:
        """``[ln p00, ln p01, ln p10, ln p11, ln|bias|, sign of bias]`` on a last axis."""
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
        """`p01` and `p10` if the channel was made from floats, which then describe it exactly."""
        return self._flips

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array of channels; () for one channel."""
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
        """1 - p01 - p10: 1 for a perfect channel, 0 for a useless one, -1 for an inverter."""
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
        """The Shannon capacity, in bits."""
        return scalar_or_array(np.exp(self.log_capacity))

    @property
    @ignore_float_errors
    def log_capacity(self) -> Real:
        """The natural logarithm of `capacity`, which does not underflow."""
        return scalar_or_array(capacity.log_capacity_and_gap(self.logs)[0])

    @property
    @ignore_float_errors
    def log_capacity_gap(self) -> Real:
        """ln(1 - capacity), which tells channels apart when their capacities round to 1."""
        return scalar_or_array(capacity.log_capacity_and_gap(self.logs)[1])

    @property
    @ignore_float_errors
    def best_prior(self) -> Real:
        """The probability of sending 1 at which the mutual information reaches capacity."""
        return scalar_or_array(capacity.best_prior(self.logs))

    @ignore_float_errors
    def mutual_information(self, prior: ArrayLike = 0.5) -> Real:
        """The bits that the output tells about an input that is 1 with probability `prior`."""
        return scalar_or_array(
            np.exp(capacity.log_information(self.logs, probabilities(prior, "prior")))
        )

    def hard(self) -> "BinaryChannel":
        """The channel itself: its output is already a bit."""
        return self

    @property
    def symmetric(self) -> bool:
        """Whether both bits are flipped alike, in every channel of an array."""
        return isinstance(self, BSC) or has_equal_flips(self.logs)

    @property
    def symbol_ratios(self) -> Floats:
        """The log-likelihood ratios of the outputs 0 and 1, along a new first axis."""
        l00, l01, l10, l11, size, sign = unpack(self.logs)
        return np.stack([log_ratio_of(l00, l10, size, -sign), log_ratio_of(l01, l11, size, sign)])

    def sample(self, bits: ArrayLike, rng: np.random.Generator) -> Floats:
        """Draw an output, 0 or 1, for each of `bits`."""
        sent = symbols(bits, "bits")
        flip = np.where(sent, np.asarray(self.p10), np.asarray(self.p01))
        return np.where(rng.random(flip.shape) < flip, 1.0 - sent, sent)

    def log_likelihood_ratio(self, observed: ArrayLike) -> Floats:
        """Return ln P(observed | 1) - ln P(observed | 0) for output bits."""
        return np.choose(symbols(observed, "observed"), self.symbol_ratios)

    def reshape(self, shape: tuple[int, ...]) -> "BinaryChannel":
        """The same channels in an array of another shape."""
        return self._rearrange(lambda array, last: array.reshape(shape + last))

    def broadcast_to(self, shape: tuple[int, ...]) -> "BinaryChannel":
        """The channels repeated to fill this shape."""
        if shape == self.shape:
            return self
        return self._rearrange(lambda array, last: np.broadcast_to(array, shape + last))

    def __getitem__(self, index: Any) -> "BinaryChannel":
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
        if not isinstance(other, BinaryChannel):
            return NotImplemented
        return np.array_equal(self.logs, other.logs)

    def __hash__(self) -> int:
        return hash((self.logs + 0.0).tobytes())  # Adding 0 turns -0 into 0.

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to {name!r}: a channel is frozen")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError(f"cannot delete {name!r}: a channel is frozen")

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self._flips, None if self._flips else self._logs)

    def __repr__(self) -> str:
        fields = f"p01={self._show(0)}, p10={self._show(1)}"
        if not self._flips and not self.shape and -math.inf < self.logs[LOG_BIAS] < -14:
            fields += f", bias={'-' * int(self.logs[BIAS_SIGN] < 0)}{decimal(self.logs[LOG_BIAS])}"
        return f"BinaryChannel({fields})"

    def _show(self, sent: int) -> str:
        """The probability that `sent` is flipped, with the digits that a float would lose."""
        value = self.p10 if sent else self.p01
        if isinstance(value, np.ndarray):
            return np.array2string(value, 200, separator=", ", threshold=12)
        if self._flips:
            return repr(value)
        kept, flipped = self.logs[LOG_ROWS[sent]][:: -1 if sent else 1]
        return f"1 - {decimal(kept)}" if -math.inf < kept < -14 else decimal(flipped)


class BSC(BinaryChannel):
    """The binary symmetric channel, which flips either bit with probability `crossover`.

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
        if not self._flips and not self.shape and -math.inf < self.logs[LOG_BIAS] < -14:
            sign = "-" if self.logs[BIAS_SIGN] > 0 else "+"
            return f"BSC(crossover=0.5 {sign} {decimal(self.logs[LOG_BIAS] - LN2)})"
        return f"BSC(crossover={self._show(0)})"


def _checked(value: ArrayLike, name: str) -> Floats:
    if isinstance(value, float) and 0 <= value <= 1:
        return _own(value)
    return _own(probabilities(value, name))


def _own(values: ArrayLike) -> Floats:
    """A read-only copy, so that the caller's array and the channel cannot change each other."""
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
    channel = object.__new__(kind)
    channel._fill(
        flips and (_lock(flips[0]), _lock(flips[1])), None if logs is None else _lock(logs)
    )
    return channel
