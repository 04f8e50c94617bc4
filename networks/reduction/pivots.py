"""How often each voter is pivotal, which is the derivative of a vote by that voter's channel."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from channels.binary import BinaryChannel
from channels.majority_vote import majority
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LOG_SAYS, ignore_float_errors, log_difference, unpack
from networks.reduction.collapse import HardVote

_WIDE = 24  # From this many plain voters on, one inversion serves them all.
_MOST_COPIES = 1000  # Of a voter, on average.
_AT_ONCE = 200_000  # Voters in one call.
_STUCK = BinaryChannel([1, 0], [0, 1]).logs  # A voter that always says 1, and one that says 0.


@ignore_float_errors
def pivots(logs: Floats, votes: list[HardVote | None]) -> Floats:
    """Return d(p01) / d(voter's p01) and the same for p10, by row, voter and bit sent.

    A vote is linear in each voter's channel, so that is the difference between the voter stuck at
    1 and stuck at 0.
    """
    rows, size, _ = logs.shape
    if size >= _WIDE and all(map(_counts_heads, votes)):
        p00, p01, p10, p11, *_ = unpack(logs)
        odds = np.stack([p01 - p00, p10 - p11], 1)
        copies = [np.array(vote.copies, float) if vote else np.ones(size) for vote in votes]
        found = [[_wide(bit, n) for bit in row] for row, n in zip(odds, copies, strict=True)]
        return np.array(found).swapaxes(1, 2)
    groups = np.array_split(np.arange(size), min(size, 1 + rows * size**2 // _AT_ONCE))
    return np.concatenate([_by_sticking(logs, votes, group) for group in groups]).swapaxes(0, 1)


def _counts_heads(vote: HardVote | None) -> bool:
    """Say whether the vote is a simple majority, of so few voters that `_wide` keeps its digits."""
    return vote is None or (
        set(vote.weights) == {1}
        and not (vote.threshold or any(vote.failure))
        and sum(vote.copies) < _MOST_COPIES * len(vote.copies)
    )


def _by_sticking(logs: Floats, votes: list[HardVote | None], voters: NDArray[np.intp]) -> Floats:
    """Vote again with each of `voters` stuck. The result is by voter, row and bit."""
    rows, size, _ = logs.shape
    panels = np.tile(logs, (2, len(voters), 1, 1, 1))
    if votes[0] is None:
        panels[:, np.arange(len(voters)), :, voters] = _STUCK[:, None]
        options, copies = {}, np.ones((rows, size))
    else:  # One copy leaves its group, and comes back stuck.
        copies, weights, failure, threshold, _ = map(np.array, zip(*votes, strict=True))
        stuck = np.broadcast_to(_STUCK[:, None, None, None], (2, len(voters), rows, 1, 6))
        panels = np.concatenate([panels, stuck], -2)
        order = np.c_[np.tile(np.arange(size), (len(voters), 1)), voters]
        fewer = copies[:, order].swapaxes(0, 1) - (order == voters[:, None])[:, None]
        fewer[..., -1] = 1
        options = {
            "copies": np.maximum(fewer, 1),
            "weights": weights[:, order].swapaxes(0, 1) * (fewer > 0),
            "failure": failure[:, order].swapaxes(0, 1),
            "threshold": threshold,
        }
    high, low = majority(BinaryChannel.from_logs(panels), **options).logs
    zero, one = LOG_SAYS
    rare = high[..., one] < low[..., zero]  # Subtract whichever pair of probabilities is smaller.
    gap, sign = log_difference(
        np.where(rare, high[..., one], low[..., zero]),
        np.where(rare, low[..., one], high[..., zero]),
    )
    slopes: Floats = sign * np.exp(gap) * copies.T[voters, :, None]
    return slopes


def _wide(log_odds: Floats, copies: Floats) -> Floats:
    """Return the chance that the others leave each voter the casting vote, times its copies.

    `log_odds` are the voters' odds of error. They are tilted until a split vote is the likeliest
    case, so that a Fourier sum for its probability keeps its digits.
    """
    from scipy.optimize import brentq

    n, odds = int(copies.sum()), np.clip(log_odds, -800, 800)
    splits = {(n - 1) // 2, n // 2}  # With an even number, either split makes or breaks a tie.
    total = np.zeros(len(odds))
    for wrong in splits:
        tilt = brentq(lambda t, mean: copies @ expit(odds + t) - mean, -900, 900, (wrong + 0.5,))
        p, q = expit(odds + tilt), expit(-odds - tilt)
        spread = float(copies @ (p * q)) ** 0.5
        points = min(n, int(20 * spread) + 40) | 1  # Odd, so that no factor vanishes.
        tilted = np.zeros(len(odds))
        for step in range(min(points // 2, 70) + 1):
            angle = 2 * np.pi * step / points
            factors = q + p * np.exp(1j * angle)
            whole = np.exp(copies @ np.log(factors) - 1j * wrong * angle)
            tilted += (whole / factors).real * (2 if step else 1) / points
            if abs(whole) < 1e-20:  # The terms fall steadily, and the rest are below rounding.
                break
        scales = np.logaddexp(0, odds + tilt) - np.logaddexp(0, odds)
        total += tilted * np.exp(copies @ scales - scales - tilt * wrong)
    return copies * total / len(splits)
