"""Channels in series.

The matrices of the stages multiply, and so do their biases 1 - p01 - p10. Two symmetric stages
with crossovers p and q err when exactly one of them flips the bit. In plain code:

>>> p, q = 0.25, 0.125
>>> p * (1 - q) + q * (1 - p), cascade([p, q])
(0.3125, BSC(crossover=0.3125))
"""

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.discrete import DiscreteChannel, compose, repeated
from channels.numerics.checks import Floats, common_shape, whole
from channels.numerics.logarithms import PERFECT, ignore_float_errors, normalise, unpack
from channels.protocol import Channels, as_binary


def _join(first: Floats, second: Floats) -> Floats:
    """Return the `logs` of two stages in series. Their matrices and their biases multiply."""
    a00, a01, a10, a11, a_size, a_sign = unpack(first)
    b00, b01, b10, b11, b_size, b_sign = unpack(second)
    l00, l01 = np.logaddexp(a00 + b00, a01 + b10), np.logaddexp(a00 + b01, a01 + b11)
    l10, l11 = np.logaddexp(a10 + b00, a11 + b10), np.logaddexp(a10 + b01, a11 + b11)
    return normalise(l00, l01, l10, l11, (a_size + b_size, a_sign * b_sign))


@overload
def cascade(channels: DiscreteChannel, *, count: int | None = None) -> DiscreteChannel: ...  # type: ignore[overload-overlap]
@overload
def cascade(channels: Channels, *, count: ArrayLike | None = None) -> BinaryChannel: ...
@ignore_float_errors
def cascade(channels: Channels, *, count: ArrayLike | None = None) -> Any:
    """Return the one channel that behaves like independent stages, each feeding the next.

    Its matrix is the product of theirs. For symmetric stages with crossovers p1, ..., pn, that
    gives the crossover p with::

        1 - 2p = (1 - 2 p1) × ... × (1 - 2 pn)

    Parameters
    ----------
    channels
        The stages in order: a sequence of channels or crossovers, or an array of either, whose last
        axis is combined. A channel with a real output is taken by its hard decision.
    count
        Repeat one channel this many times instead, from 0 to 1e15. Arrays broadcast.

    Returns
    -------
    BinaryChannel or DiscreteChannel
        The whole series. It is a `DiscreteChannel` if any stage is one.

    Raises
    ------
    ValueError
        If there is no stage, `count` is out of range, or neighbouring stages do not fit.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 19.1.

    Examples
    --------
    >>> cascade([0.25, 0.125])
    BSC(crossover=0.3125)
    >>> round(cascade(0.1, count=10**6).log_capacity, 3)
    -446287.429
    """
    if isinstance(channels, DiscreteChannel):
        return channels if count is None else repeated(channels, int(whole(count, "count", low=0)))
    if isinstance(channels, list | tuple) and DiscreteChannel in set(map(type, channels)):
        if count is not None:
            raise ValueError(
                f"count repeats one DiscreteChannel, got a sequence of {len(channels)}"
            )
        return compose(x if isinstance(x, DiscreteChannel) else as_binary(x) for x in channels)
    stages = as_binary(channels)
    if count is not None:
        counts = whole(count, "count", low=0)
        common_shape(channels=stages.shape, count=counts.shape)
        return BinaryChannel.from_logs(_repeat(stages.logs, counts))
    if not stages.shape:
        return stages
    if not stages.shape[-1]:
        raise ValueError("channels must hold at least one stage, got none")
    logs = stages.logs
    while (length := logs.shape[-2]) > 1:  # In pairs, so that rounding grows as log(length).
        joined = _join(logs[..., : length - 1 : 2, :], logs[..., 1::2, :])
        logs = np.concatenate([joined, logs[..., -1:, :]], -2) if length % 2 else joined
    return BinaryChannel.from_logs(logs[..., 0, :])


def _repeat(logs: Floats, count: Floats) -> Floats:
    """Return the `logs` of `count` equal stages.

    They are taken in pairs, because a pair's bias b is never negative. Over m pairs, each flip
    probability grows by the factor 1 + b + ... + b^(m-1).
    """
    _, l01, l10, _, size, sign = unpack(_join(logs, logs))
    pairs, odd = np.divmod(count, 2)
    left = pairs * size
    growth = np.log(np.where(size > -1e-200, pairs, np.expm1(left) / np.expm1(size)))
    m01, m10 = l01 + growth, l10 + growth
    even = normalise(np.logaddexp(m10, left), m01, m10, np.logaddexp(m01, left), (left, sign))
    even = np.where(pairs[..., None] > 0, even, PERFECT)
    return np.where(odd[..., None] > 0, _join(even, logs), even)
