"""Votes of hard decisions: majority, k-of-n, and weighted.

A majority of n voters, each wrong with probability p, errs when more than half of them do. For an
odd n, in plain code:

>>> from math import comb
>>> n, p = 9, 0.1
>>> error = sum(comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n // 2 + 1, n + 1))
>>> round(error, 12), round(majority(p, count=n).crossover, 12)
(0.00089092, 0.00089092)

The modules of this package find such tails for any number of voters, equal or not, without
underflow. `choice` lists the methods, and says when each is used.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BSC, BinaryChannel
from channels.majority_vote.batch import VoteBatch
from channels.majority_vote.choice import batch_vote, quick_equal_vote, quick_vote
from channels.majority_vote.equal import equal_vote
from channels.majority_vote.scalar import MOST_VOTERS, plain_vote
from channels.majority_vote.symmetric import symmetric_vote
from channels.numerics import checks, logarithms
from channels.numerics.checks import Floats, Indices, Mask, Real
from channels.numerics.logarithms import BIAS_SIGN, LINEAR, LOG_FLIPS, LOG_ROWS, MIRRORED_ROW
from channels.numerics.ties import whole_cuts
from channels.protocol import Channels, as_binary

_ZERO, _ONE = np.broadcast_to(0.0, ()), np.broadcast_to(1.0, ())  # Defaults, which are read-only.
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
    """Return the one channel that behaves like a vote among voters who all see the same bit.

    The vote is 1 when the sum of weight × (±1) exceeds `threshold`, and a fair coin breaks a tie.
    For n independent voters with crossover p, its crossover is::

        Σ over k > n/2 of C(n, k) p^k (1 - p)^(n - k), plus half the term for k = n/2

    Parameters
    ----------
    channels
        The voters: a sequence of channels or crossovers, or an array of either, whose last axis is
        combined. A channel with a real output votes with its hard decision.
    count
        Repeat one channel this many times instead, up to 1e15. All arguments then broadcast.
    copies
        How many independent voters each entry of `channels` stands for.
    threshold
        The sum that the vote must exceed. For "at least k of n", give 2k - n - 1.
    weights
        One finite number for each voter, or one for all.
    failure
        The probability that a voter stays silent and adds 0, for each voter or for all.
    correlation
        The pairwise correlation of the voters' flips, which then share one beta-distributed
        probability. It needs `count`. An asymmetric channel has one beta for each bit.

    Returns
    -------
    BinaryChannel
        The channel from the common bit to the result of the vote.

    Raises
    ------
    ValueError
        If there is no voter, an argument is out of range, or the shapes do not broadcast.
    TooCostlyError
        If the weights allow too many distinct sums, as more than about 40 unrelated ones do.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 1 and Sec. 6.2.

    Examples
    --------
    >>> round(majority(BSC(0.49), count=15001).crossover, 10)
    0.0071456434
    >>> majority([0.417, 0.451, 0.456])
    BSC(crossover=0.412357896)
    >>> majority(0.1, count=3, threshold=2)  # All three must say 1.
    BinaryChannel(p01=0.001, p10=0.271)
    """
    plain = weights is None and _is_zero(threshold) and _is_zero(failure) and _is_zero(correlation)
    if plain and count is None and copies is None and (few := _few_voters(channels)):
        return BinaryChannel.from_logs(few)
    voters = as_binary(channels)
    if copies is None and weights is None and _is_zero(correlation):
        one_row = count is None and voters.shape[:-1] == (1,)
        logs = _shortcut(voters[0] if one_row else voters, count, threshold, failure)
        if logs is not None:
            return BinaryChannel.from_logs([logs] if one_row else logs)
    checks.count_or_copies(count, copies)
    options = {
        "threshold": _ZERO if _is_zero(threshold) else checks.finite(threshold, "threshold"),
        "weights": _ONE if weights is None else checks.finite(weights, "weights"),
        "failure": _ZERO if _is_zero(failure) else checks.probabilities(failure, "failure"),
    }
    shared = _ZERO if _is_zero(correlation) else checks.probabilities(correlation, "correlation")
    if count is None:
        if shared is not _ZERO and shared.any():
            raise ValueError(f"correlation needs one channel and a count, got {correlation!r:.80}")
        number = _ONE if copies is None else checks.whole(copies, "copies", low=0)
        return _listed(voters, options.pop("threshold"), {"copies": number, **options})
    counts = checks.whole(count, "count")
    if plain and isinstance(voters, BSC):
        return _swept(voters, counts)
    return _counted(voters, {"count": counts, **options, "correlation": shared})


def _few_voters(channels: Any) -> list[float] | None:
    """Return the `logs` of a majority of a few plain crossovers, without making them channels."""
    if type(channels) is list and len(channels) <= MOST_VOTERS:
        channels = np.array(channels) if {*map(type, channels)} == {float} else None
    row = type(channels) is np.ndarray and channels.ndim == 1 and channels.dtype == np.float64
    return plain_vote(channels) if row and 0 < len(channels) <= MOST_VOTERS else None


def _shortcut(
    voters: BinaryChannel, count: object, threshold: object, failure: object
) -> list[float] | None:
    """Return the `logs` of one everyday vote without broadcasting, or None for any other."""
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


@logarithms.ignore_float_errors
def _swept(voter: BSC, count: Floats) -> BinaryChannel:
    """Return plain majorities of equal symmetric voters, for arrays of voters and counts."""
    shape = checks.common_shape(channels=voter.shape, count=count.shape)
    logs = symmetric_vote(voter.broadcast_to(shape).reshape((-1,)), _spread(count, shape).ravel())
    return BinaryChannel.from_logs(logs.reshape(*shape, 6))


@logarithms.ignore_float_errors
def _counted(voter: BinaryChannel, arguments: dict[str, Floats]) -> BinaryChannel:
    """Return votes of copies of one voter. The checked arguments of `majority` broadcast."""
    shape = checks.common_shape(channels=voter.shape, **{k: v.shape for k, v in arguments.items()})
    count, cut, weight, silent, shared = (_spread(x, shape).ravel() for x in arguments.values())
    voter = voter.broadcast_to(shape).reshape((len(count),))
    if shared.any() or silent.any():
        allowed = f"be at most {_MOST_SUMMED:,} for silent or correlated voters"
        valid = (count <= _MOST_SUMMED) | (shared + silent == 0)
        checks.require(count.reshape(shape), valid.reshape(shape), "count", allowed)
    if arguments["weights"] is not _ONE:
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


@logarithms.ignore_float_errors
def _listed(voters: BinaryChannel, cut: Floats, each: dict[str, Floats]) -> BinaryChannel:
    """Return votes of listed voters, given the threshold and the arguments for `each` voter."""
    shapes = {name: value.shape for name, value in each.items()}
    full = checks.common_shape(channels=voters.shape, **shapes) or (1,)
    if not full[-1]:
        raise ValueError("channels must hold at least one voter, got none")
    shape = checks.common_shape(votes=full[:-1], threshold=cut.shape)
    full, flat = (*shape, full[-1]), (math.prod(shape), full[-1])
    if not flat[0]:
        return BSC(np.empty(shape))
    number, weight, silent = (_spread(x, full).reshape(flat) for x in each.values())
    voters, cut = voters.broadcast_to(full).reshape(flat), _spread(cut, shape).ravel()
    if each["copies"] is not _ONE:
        total, most = number.sum(1).reshape(shape), _MOST_SUMMED if silent.any() else 2 * 10**15
        checks.require(total, total <= most, "the sum of copies", f"be at most {most:,}")
    if each["weights"] is not _ONE and not (each["weights"] == 1).all():
        voters, weight = _negate(voters, weight < 0), np.abs(weight)
        largest = weight.max(1)
        largest[largest == 0] = 1
        weight, cut = weight / largest[:, None], cut / largest
    return _finish(batch_vote(VoteBatch(voters, number, weight, silent, cut)), voters, cut, shape)


def _is_zero(value: object) -> bool:
    return type(value) in (int, float) and value == 0


def _spread(values: Floats, shape: tuple[int, ...]) -> Floats:
    """Broadcast `values` to `shape`. A small copy is quicker to make than a view."""
    if values.shape == shape:
        return values
    return np.full(shape, values) if math.prod(shape) < 4096 else np.broadcast_to(values, shape)


def _negate(voters: BinaryChannel, where: Mask) -> BinaryChannel:
    """Invert the answers of some voters, which is what a negative weight does."""
    if not where.any():
        return voters
    l00, l01, l10, l11, size, sign = logarithms.unpack(voters.logs)
    inverted = logarithms.pack(l01, l00, l11, l10, size, -sign)
    return BinaryChannel.from_logs(np.where(where[..., None], inverted, voters.logs))


def _finish(
    logs: Floats, voters: BinaryChannel, threshold: Floats, shape: tuple[int, ...]
) -> BinaryChannel:
    """Return the channel with these `logs`, made exactly symmetric wherever the vote is."""
    if isinstance(voters, BSC) and not threshold.any():
        logs[:, LOG_ROWS[1]] = logs[:, MIRRORED_ROW]
    elif len(logs) > 1:
        first, second = voters.given or logarithms.unpack(voters.logs[..., LOG_FLIPS])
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


@logarithms.ignore_float_errors
def best_threshold(
    channel: Channels, count: ArrayLike, prior: ArrayLike = 0.5, *, costs: ArrayLike = (1, 1)
) -> BestThreshold:
    """Return the k-of-n vote of equal voters that errs least, or that costs least.

    It is the likelihood-ratio test, so no other rule does better. It says 1 when the number k of
    ones among n voters satisfies::

        k ln(p11 / p01) - (n - k) ln(p00 / p10) > ln(costs[0] (1 - prior) / (costs[1] prior))

    Parameters
    ----------
    channel
        One voter's channel or crossover. Arrays broadcast.
    count
        The number n of voters.
    prior
        The probability that the bit is 1.
    costs
        The cost of a false alarm and the cost of a miss.

    Returns
    -------
    BestThreshold
        The least such `k`, the `threshold` and `weight` that give this vote in `majority`, its
        `channel`, and its `error` under the prior.

    Raises
    ------
    ValueError
        If `count`, `prior` or `costs` is out of range, or the shapes do not broadcast.

    Examples
    --------
    >>> best = best_threshold(BinaryChannel(0.01, 0.6), 11)
    >>> best.k, best.threshold, round(best.error, 4)
    (2, -8, 0.0177)
    """
    voter = as_binary(channel)
    n, one = checks.whole(count, "count"), checks.probabilities(prior, "prior")
    checks.common_shape(channel=voter.shape, count=n.shape, prior=one.shape)
    inverted = voter.logs[..., BIAS_SIGN] < 0
    _, l01, l10, _, size, _ = logarithms.unpack(_negate(voter, inverted).logs)
    # The evidence in one 1 and in one 0, over the bias if that is too small to hold.
    boost = np.maximum(LINEAR - (size - np.minimum(l01, l10)), 0)
    for_one, for_zero = np.logaddexp(0, size + boost - l01), np.logaddexp(0, size + boost - l10)
    if (stakes := checks.positive(costs, "costs")).shape != (2,):
        raise ValueError(f"costs must be [false alarm, miss], got {costs!r:.60}")
    odds = np.log1p(-one) - np.log(one) + np.log(stakes[0] / stakes[1])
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
    return BestThreshold(k, threshold, weight, vote, logarithms.scalar_or_array(error))
