"""The inputs of a soft vote, of whatever kinds, as arrays with one input along the last axis."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.cascades import cascade
from channels.discrete import DiscreteChannel, compose
from channels.evidence import Evidence
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats, Index, Mask, common_shape, count_or_copies, whole
from channels.numerics.logarithms import PERFECT, has_equal_flips, pack, unpack
from channels.protocol import Channels, SoftChannel, as_binary, listed, stack_inputs, unreadable

# What a soft rule reads: channels or crossovers, any of which may be `Evidence`.
Inputs: TypeAlias = Channels | Evidence | Iterable["Inputs"]

BINARY, GAUSSIAN = -2, -1  # Kinds. A discrete channel's kind is its place in `discretes`.


class SoftInputs(NamedTuple):
    """The inputs of an array of votes. Each array has the axes of `copies` first."""

    kinds: Floats
    channels: Floats  # The `logs` of a binary channel, or the `moments` of a Gaussian one.
    befores: Floats  # The `logs` of the channel before a Gaussian one. Others have absorbed it.
    failures: Floats  # The probability of silence.
    copies: Floats  # The inputs of one vote lie along the last axis.
    discretes: list[DiscreteChannel]

    @property
    def moments(self) -> Floats:
        """The `mean0`, `mean1`, `var0` and `var1` of Gaussian inputs, along a first axis."""
        return self.channels.transpose(-1, *range(self.copies.ndim))[:4]

    @property
    def direct_gaussians(self) -> Mask:
        """Which inputs are Gaussian, see the bit itself, and are never silent."""
        direct = (self.befores == PERFECT).all(-1) & (self.failures == 0)
        return np.asarray((self.kinds == GAUSSIAN) & direct)

    @property
    def linear_gaussians(self) -> Mask:
        """Which of those have equal variances, and so a normal log-likelihood ratio."""
        *_, var0, var1 = self.moments
        return np.asarray(self.direct_gaussians & (var0 == var1))

    @property
    def symmetric(self) -> bool:
        """Whether every input is symmetric, so that the vote errs alike on both bits."""
        *_, var0, var1 = self.moments[:, self.kinds == GAUSSIAN]
        binaries = np.concatenate([self.channels[self.kinds == BINARY], self.befores])
        others = np.array_equal(var0, var1) and all(each.symmetric for each in self.discretes)
        return others and has_equal_flips(binaries)

    def select(self, index: Index | tuple[int, ...]) -> "SoftInputs":
        """Return one vote of an array of votes, or some of the inputs of one vote."""
        return SoftInputs._make([*(field[index] for field in self[:-1]), self.discretes])

    def merged(self) -> "SoftInputs":
        """Return the inputs of one vote that can speak, with equal ones counted together."""
        heard = self.select((self.copies > 0) & (self.failures < 1))
        if len(heard.copies) < 2:
            return heard
        rows = np.column_stack([heard.kinds, heard.channels, heard.befores, heard.failures])
        _, firsts, places = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        copies = np.bincount(places.ravel(), heard.copies).astype(np.float64)
        return heard.select(firsts)._replace(copies=copies)


def read_inputs(channels: Inputs, count: ArrayLike | None, copies: ArrayLike | None) -> SoftInputs:
    """Check the arguments of a vote, and lay its inputs out."""
    count_or_copies(count, copies)
    discretes: dict[DiscreteChannel, int] = {}
    if isinstance(channels := listed(channels), list | tuple) and any(map(_is_soft, channels)):
        rows = stack_inputs([_row(item, discretes) for item in channels])
    else:
        rows = _row(channels, discretes)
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
    rows = np.broadcast_to(rows, (*shape, rows.shape[-1]))
    kinds, own, befores, failures = rows[..., 0], rows[..., 1:7], rows[..., 7:13], rows[..., 13]
    return SoftInputs(kinds, own, befores, failures, numbers, list(discretes))


def _is_soft(item: object) -> bool:
    """Say whether `item` is more than a binary channel or a crossover."""
    other_channel = hasattr(item, "hard") and not isinstance(item, BinaryChannel)
    return other_channel or isinstance(item, Evidence)


def _row(item: Any, discretes: dict[DiscreteChannel, int]) -> Floats:
    """Return an input's kind, channel, channel before, and failure, side by side on a last axis."""
    if not isinstance(item, Evidence):
        item = Evidence(item if _is_soft(item) else as_binary(item))
    channel, before, failure = item.channel, item.before, item.failure
    if isinstance(channel, GaussianChannel):
        moments = channel.mean0, channel.mean1, channel.var0, channel.var1, 0, 0
        row = GAUSSIAN, *moments, *(PERFECT if before is None else unpack(before.logs)), failure
        return pack(*row) if channel.shape or (before and before.shape) else np.array(row)
    if isinstance(channel, DiscreteChannel):
        if before is not None and before.shape:
            raise ValueError(f"before must be one channel ahead of a discrete one, got {before!r}")
        erased = channel.matrix[0] == channel.matrix[1]
        telling = channel.matrix[:, ~erased]
        if telling.shape[1] != 2 or not telling.any(1).all():
            channel = channel if before is None else compose([before, channel])
            kind = discretes.setdefault(channel, len(discretes))
            return np.array([kind, *PERFECT, *PERFECT, failure])
        # An erasure adds 0, as silence does, and what is left is a binary channel.
        failure += (1 - failure) * channel.matrix[0, erased].sum()
        channel = BinaryChannel.from_log_matrix(np.log(telling))
    elif not isinstance(channel, BinaryChannel) and isinstance(channel, SoftChannel):
        raise unreadable(channel)
    logs = (as_binary(channel) if before is None else cascade([before, channel])).logs
    if logs.ndim == 1:
        return np.array([BINARY, *logs.tolist(), *PERFECT, failure])
    return pack(BINARY, *unpack(logs), *PERFECT, failure)
