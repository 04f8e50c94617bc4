"""The inputs of a soft vote, of whatever kinds, as arrays with one input along the last axis."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.cascades import cascade
from channels.discrete import DiscreteChannel
from channels.evidence import Evidence
from channels.gaussian import GaussianChannel
from channels.limits import TooCostlyError
from channels.numerics.checks import Floats, Mask, common_shape, count_or_copies, whole
from channels.numerics.logarithms import PERFECT, pack, unpack
from channels.protocol import Channels, SoftChannel, as_binary

# What a soft rule reads: channels or crossovers, any of which may be `Evidence`.
Inputs: TypeAlias = Channels | Evidence | Iterable["Inputs"]

BINARY, GAUSSIAN = -2, -1  # Kinds. A discrete channel's kind is its place in `SoftInputs.matrices`.
_KIND, _CHANNEL, _BEFORE, _FAILURE, _WIDTH = 0, slice(1, 7), slice(7, 13), 13, 14  # Of a row.
_MOMENTS = slice(1, 5)  # A Gaussian channel's two means and two variances.


class SoftInputs(NamedTuple):
    """A row of 14 numbers for each input, and its number of copies.

    A row holds the kind, six numbers for the channel (its `logs`, or its means and variances), the
    `logs` of the channel before a Gaussian one, and the probability of silence.
    """

    rows: Floats
    copies: Floats
    matrices: list[Floats]

    @property
    def kinds(self) -> Floats:
        return self.rows[..., _KIND]

    @property
    def channels(self) -> Floats:
        return self.rows[..., _CHANNEL]

    @property
    def befores(self) -> Floats:
        return self.rows[..., _BEFORE]

    @property
    def failures(self) -> Floats:
        return self.rows[..., _FAILURE]

    @property
    def moments(self) -> tuple[Floats, ...]:
        """The `mean0`, `mean1`, `var0` and `var1` of the inputs that are Gaussian."""
        return unpack(self.rows[..., _MOMENTS])

    @property
    def direct_gaussians(self) -> Mask:
        """Which inputs are Gaussian, see the bit itself, and are never silent."""
        return cast(
            Mask,
            (self.kinds == GAUSSIAN) & (self.befores == PERFECT).all(-1) & (self.failures == 0),
        )

    @property
    def plain_gaussians(self) -> Mask:
        """Which inputs have a normal log-likelihood ratio."""
        *_, var0, var1 = self.moments
        return cast(Mask, self.direct_gaussians & (var0 == var1))

    def select(self, index: Any) -> "SoftInputs":
        """One vote of an array of votes, or some of the inputs of one vote."""
        return SoftInputs(self.rows[index], self.copies[index], self.matrices)

    def merged(self) -> "SoftInputs":
        """The inputs of one vote that can speak, with equal ones counted together."""
        rows, copies, _ = self.select((self.copies > 0) & (self.failures < 1))
        if len(rows) > 1:
            rows, places = np.unique(rows, axis=0, return_inverse=True)
            copies = np.bincount(places.ravel(), copies).astype(np.float64)
        return SoftInputs(rows, copies, self.matrices)


def read_inputs(channels: Any, count: ArrayLike | None, copies: ArrayLike | None) -> SoftInputs:
    """Check the arguments of a vote, and lay its inputs out."""
    count_or_copies(count, copies)
    matrices: list[Floats] = []
    if isinstance(channels, np.ndarray) and channels.dtype == object:
        channels = channels.tolist()
    elif hasattr(channels, "__iter__") and not hasattr(channels, "__len__"):
        channels = list(channels)
    if isinstance(channels, list | tuple) and any(map(_is_soft, channels)):
        each = [_row(item, matrices) for item in channels]
        if all(type(row) is tuple for row in each):
            rows = np.array(each)
        else:
            common_shape(**{f"channels[{i}]": np.shape(row)[:-1] for i, row in enumerate(each)})
            rows = np.stack(np.broadcast_arrays(*each), -2)
    else:
        rows = np.asarray(_row(channels, matrices))
    if count is not None:
        name, rows, numbers = "count", rows[..., None, :], whole(count, "count")[..., None]
    elif rows.ndim == 1:
        raise ValueError(f"one channel needs count=, got {channels!r:.80}")
    else:
        name, numbers = "copies", whole(1 if copies is None else copies, "copies", low=0)
    shape = common_shape(channels=rows.shape[:-1], **{name: numbers.shape})
    numbers = np.broadcast_to(numbers, shape)
    if not numbers.any(-1).all():
        raise ValueError("channels must hold at least one input, got none")
    return SoftInputs(np.broadcast_to(rows, (*shape, _WIDTH)), numbers, matrices)


def _is_soft(item: object) -> bool:
    """Whether `item` is more than a binary channel."""
    return isinstance(item, Evidence) or (
        hasattr(item, "hard") and not isinstance(item, BinaryChannel)
    )


def _row(item: Any, matrices: list[Floats]) -> Any:
    if not isinstance(item, Evidence):
        item = Evidence(item if _is_soft(item) else as_binary(item))
    channel, before, failure = item.channel, item.before, item.failure
    if isinstance(channel, GaussianChannel):
        ahead = PERFECT if before is None else np.moveaxis(before.logs, -1, 0)
        row = (
            GAUSSIAN,
            channel.mean0,
            channel.mean1,
            channel.var0,
            channel.var1,
            0,
            0,
            *ahead,
            failure,
        )
        return pack(*row) if channel.shape or (before is not None and before.shape) else row
    if isinstance(channel, DiscreteChannel):
        matrix = channel.matrix
        telling = matrix[:, matrix[0] != matrix[1]]
        if before is not None and before.shape:
            raise ValueError(f"before must be one channel ahead of a discrete one, got {before!r}")
        if telling.shape[1] != 2 or not telling.any(1).all():
            matrix = matrix if before is None else before.matrix @ matrix
            place = next((i for i, m in enumerate(matrices) if np.array_equal(m, matrix)), None)
            if place is None:
                place = len(matrices)
                matrices.append(matrix)
            return place, *PERFECT, *PERFECT, failure
        # An erasure adds 0, as silence does, and what is left is a binary channel.
        failure += (1 - failure) * matrix[0, matrix[0] == matrix[1]].sum()
        channel = BinaryChannel.from_log_matrix(np.log(telling))
    elif not isinstance(channel, BinaryChannel):
        if isinstance(channel, SoftChannel):
            raise TooCostlyError(
                f"no exact method reads the output of a {type(channel).__name__}; "
                "simulate the vote, or let the channel's hard() vote"
            )
        channel = channel.hard()
    logs = (channel if before is None else cascade([before, channel])).logs
    if logs.ndim == 1:
        return BINARY, *logs.tolist(), *PERFECT, failure
    return pack(BINARY, *np.moveaxis(logs, -1, 0), *PERFECT, failure)
