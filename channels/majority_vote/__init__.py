"""Votes of hard decisions: majority, k-of-n, and weighted."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BSC, BinaryChannel
from channels.correlated import symmetric_logs
from channels.majority_vote.batch import VoteBatch
from channels.majority_vote.choice import batch_vote, quick_equal_vote, quick_vote
from channels.majority_vote.equal import equal_vote
from channels.majority_vote.symmetric import symmetric_vote
from channels.numerics.checks import (
    Floats,
    Indices,
    Mask,
    Real,
    common_shape,
    count_or_copies,
    finite,
    probabilities,
    require,
    whole,
)
from channels.numerics.logarithms import (
    BIAS_SIGN,
    LINEAR,
    LOG_FLIPS,
    LOG_ROWS,
    MIRRORED_ROW,
    ignore_float_errors,
    pack,
    scalar_or_array,
    unpack,
)
from channels.numerics.ties import whole_cuts
from channels.protocol import Channels, as_binary

_SCALARS = (int, float, np.integer)
_MOST_SUMMED = 10**13  # Silent or correlated voters, whose number is summed over.


def majority(
    channels: Channels,
    *,
    count: ArrayLike | None = None,
    copies: ArrayLike | None = None,
    threshold: ArrayLike = 0,
    weights: ArrayLike | None = None,
    failure: ArrayLike = 0,
    correlation: ArrayLike = 0,
) -> BinaryChannel:
    """The one channel that behaves like a vote among voters who all see the same bit.

    The vote is 1 when the sum of weight × (±1) exceeds `threshold`. A fair coin breaks a tie.

    Parameters
    ----------
    channels
        The voters: a sequence of channels or crossovers, or an array of either, whose last axis
        is combined. A channel with a real output votes with its hard decision.
    count
        Repeat one channel this many times instead, up to 1e15. All arguments then broadcast.
    copies
        How many independent voters each entry of `channels` stands for.
    threshold
        One for each vote. For "at least k of n", give 2k - n - 1.
    weights
        One finite number for each voter, or one for all.
    failure
        The probability that a voter stays silent and adds 0; for each, or for all.
    correlation
        With `count` and a symmetric channel, the pairwise correlation of the voters' flips,
        which share one beta-distributed probability.

    Raises
    ------
    TooCostlyError
        If the weights allow too many distinct sums, as more than about 40 unrelated ones do.

    Examples
    --------
    >>> round(majority(BSC(0.49), count=15001).crossover, 10)
    0.0071456434
    >>> majority([0.417, 0.451, 0.456])
    BSC(crossover=0.412357896)
    >>> majority(0.1, count=3, threshold=2)  # All three must say 1.
    BinaryChannel(p01=0.001, p10=0.271)
    """
    voters = as_binary(channels)
    if copies is None and weights is None and _is_zero(correlation):
        one_row = count is None and voters.shape[:-1] == (1,)
        logs = _shortcut(voters[0] if one_row else voters, count, threshold, failure)
        if logs is not None:
            return BinaryChannel.from_logs([logs] if one_row else logs)
    if count is None:
        if not _is_zero(correlation) and probabilities(correlation, "correlation").any():
            raise ValueError(f"correlation needs one channel and a count, got {correlation!r:.80}")
        return _listed(voters, copies, threshold, weights, failure)
    count_or_copies(count, copies)
    counts = whole(count, "count")
    plain = weights is None and all(map(_is_zero, (threshold, failure, correlation)))
    if plain and isinstance(voters, BSC):
        return _swept(voters, counts)
    return _counted(voters, counts, threshold, weights, failure, correlation)


def _shortcut(
    voters: BinaryChannel, count: object, threshold: object, failure: object
) -> list[float] | None:
    """The `logs` of one everyday vote with valid options, without the cost of broadcasting."""
    if not (isinstance(threshold, _SCALARS) and isinstance(failure, _SCALARS)):
        return None
    shape, cut, silent = voters.shape, float(threshold), float(failure)
    if not (math.isfinite(cut) and 0 <= silent <= 1):
        return None
    if count is None and len(shape) == 1 and shape[0]:
        return quick_vote(voters, cut, np.full(shape, silent) if silent else None)
    if not shape and isinstance(count, _SCALARS) and 1 <= count <= 10**15 and not count % 1:
        return quick_equal_vote(voters, int(count), cut, silent)
    return None


@ignore_float_errors
def _swept(voter: BSC, count: Floats) -> BinaryChannel:
    shape = common_shape(channels=voter.shape, count=count.shape)
    logs = symmetric_vote(voter.broadcast_to(shape).reshape((-1,)), _spread(count, shape).ravel())
    return BinaryChannel.from_logs(logs.reshape(*shape, 6))


@ignore_float_errors
def _counted(
    voter: BinaryChannel,
    count: Floats,
    threshold: ArrayLike,
    weights: ArrayLike | None,
    failure: ArrayLike,
    correlation: ArrayLike,
) -> BinaryChannel:
    arguments = {
        "count": count,
        "threshold": finite(threshold, "threshold"),
        "weights": np.ones(()) if weights is None else finite(weights, "weights"),
        "failure": probabilities(failure, "failure"),
        "correlation": probabilities(correlation, "correlation"),
    }
    shape = common_shape(channels=voter.shape, **{k: v.shape for k, v in arguments.items()})
    count, cut, weight, silent, shared = (_spread(x, shape).ravel() for x in arguments.values())
    voter = voter.broadcast_to(shape).reshape((len(count),))
    if shared.any():
        symmetric_logs(voter[shared > 0] if shape else voter[0])
    if shared.any() or silent.any():
        allowed = f"be at most {_MOST_SUMMED:,} for silent or correlated voters"
        valid = (count <= _MOST_SUMMED) | (shared + silent == 0)
        require(count.reshape(shape), valid.reshape(shape), "count", allowed)
    if weights is not None:
        voter, count = _negate(voter, weight < 0), count * (weight != 0)
        cut = np.where(weight != 0, cut / np.abs(weight), np.sign(cut))
    quick = None
    if len(count) == 1 and count[0] and not shared[0]:
        quick = quick_equal_vote(voter[0], int(count[0]), float(cut[0]), float(silent[0]))
    if quick is None:
        logs = equal_vote(voter, count, whole_cuts(cut, count), silent, shared)
    else:
        logs = np.array([quick])
    return _finish(logs, voter.reshape((len(count), 1)), cut, shape)


@ignore_float_errors
def _listed(
    voters: BinaryChannel,
    copies: ArrayLike | None,
    threshold: ArrayLike,
    weights: ArrayLike | None,
    failure: ArrayLike,
) -> BinaryChannel:
    cut = np.zeros(()) if _is_zero(threshold) else finite(threshold, "threshold")
    each = {
        "copies": np.ones(()) if copies is None else whole(copies, "copies", low=0),
        "weights": np.ones(()) if weights is None else finite(weights, "weights"),
        "failure": np.zeros(()) if _is_zero(failure) else probabilities(failure, "failure"),
    }
    full = common_shape(channels=voters.shape, **{k: v.shape for k, v in each.items()}) or (1,)
    if not full[-1]:
        raise ValueError("channels must hold at least one voter, got none")
    shape = common_shape(votes=full[:-1], threshold=cut.shape)
    full, flat = (*shape, full[-1]), (math.prod(shape), full[-1])
    if not flat[0]:
        return BSC(np.empty(shape))
    number, weight, silent = (_spread(x, full).reshape(flat) for x in each.values())
    voters, cut = voters.broadcast_to(full).reshape(flat), _spread(cut, shape).ravel()
    if copies is not None:
        total, most = number.sum(1).reshape(shape), _MOST_SUMMED if silent.any() else 2 * 10**15
        require(total, total <= most, "the sum of copies", f"be at most {most:,}")
    if weights is not None and not (each["weights"] == 1).all():
        voters, weight = _negate(voters, weight < 0), np.abs(weight)
        largest = weight.max(1)
        largest[largest == 0] = 1
        weight, cut = weight / largest[:, None], cut / largest
    return _finish(batch_vote(VoteBatch(voters, number, weight, silent, cut)), voters, cut, shape)


def _is_zero(value: object) -> bool:
    return type(value) in (int, float) and value == 0


def _spread(values: Floats, shape: tuple[int, ...]) -> Floats:
    """Broadcast. A small copy is quicker to make than a view."""
    if values.shape == shape:
        return values
    return np.full(shape, values) if math.prod(shape) < 4096 else np.broadcast_to(values, shape)


def _negate(voters: BinaryChannel, where: Mask) -> BinaryChannel:
    """These voters with their answers inverted, which is what a negative weight does."""
    if not where.any():
        return voters
    l00, l01, l10, l11, size, sign = unpack(voters.logs)
    inverted = pack(l01, l00, l11, l10, size, -sign)
    return BinaryChannel.from_logs(np.where(where[..., None], inverted, voters.logs))


def _finish(
    logs: Floats, voters: BinaryChannel, threshold: Floats, shape: tuple[int, ...]
) -> BinaryChannel:
    """The result, exactly symmetric wherever the vote is."""
    if isinstance(voters, BSC) and not threshold.any():
        logs[:, LOG_ROWS[1]] = logs[:, MIRRORED_ROW]
    elif len(logs) > 1:
        first, second = voters.given or unpack(voters.logs[..., LOG_FLIPS])
        even = (first == second).all(1) & (threshold == 0)
        logs[even, LOG_ROWS[1]] = logs[even, MIRRORED_ROW]
    return BinaryChannel.from_logs(logs.reshape(*shape, 6))


@dataclass(frozen=True, slots=True)
class BestThreshold:
    """The vote that says 1 when at least `k` voters do, as a `threshold` and as a `channel`.

    `error` is its probability of error under the prior. Voters of negative bias are best
    inverted; `weight` is then -1, and `k` counts those who say 0.
    """

    k: int | Indices
    threshold: int | Indices
    weight: int | Indices
    channel: BinaryChannel
    error: Real


@ignore_float_errors
def best_threshold(channel: Channels, count: ArrayLike, prior: ArrayLike = 0.5) -> BestThreshold:
    """The k-of-n vote of equal voters that errs least, when 1 is sent with probability `prior`.

    It is the likelihood-ratio test, so no other rule does better. Arrays broadcast.

    Examples
    --------
    >>> best = best_threshold(BinaryChannel(0.01, 0.6), 11)
    >>> best.k, best.threshold, round(best.error, 4)
    (2, -8, 0.0177)
    """
    voter, n, one = as_binary(channel), whole(count, "count"), probabilities(prior, "prior")
    common_shape(channel=voter.shape, count=n.shape, prior=one.shape)
    inverted = voter.logs[..., BIAS_SIGN] < 0
    _, l01, l10, _, size, _ = unpack(_negate(voter, inverted).logs)
    # The evidence in one 1 and in one 0, over the bias if that is too small to hold.
    boost = np.maximum(LINEAR - (size - np.minimum(l01, l10)), 0)
    for_one, for_zero = np.logaddexp(0, size + boost - l01), np.logaddexp(0, size + boost - l10)
    odds = np.log1p(-one) - np.log(one)
    needed = (n * for_zero + np.where(odds, odds * np.exp(boost), 0)) / (for_one + for_zero)
    # Where one answer is proof, the only question is whether the other ever outweighs the prior.
    needed = np.where(l10 == -np.inf, n - (n * for_one > odds), needed)
    needed = np.where(l01 == -np.inf, -1.0 * (n * for_zero < -odds), needed)
    needed = np.where((size == -np.inf) & (odds == 0), n // 2, needed)
    needed = np.where(np.isinf(odds) | ((size == -np.inf) & (odds != 0)), odds * np.inf, needed)
    k = np.clip(np.floor(needed) + 1, 0, n + 1).astype(np.int64)
    threshold, weight = 2 * k - n.astype(np.int64) - 1, np.where(inverted, -1, np.ones_like(k))
    vote = majority(voter, count=n, threshold=threshold, weights=weight if inverted.any() else None)
    error = (1 - one) * vote.p01 + one * vote.p10
    k, threshold, weight = (x if x.ndim else x.item() for x in (k, threshold, weight))
    return BestThreshold(k, threshold, weight, vote, scalar_or_array(error))
