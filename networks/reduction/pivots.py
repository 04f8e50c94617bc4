"""How often each voter is pivotal, which is the derivative of a vote by that voter's channel."""

import numpy as np
from scipy.special import expit

from channels.binary import BinaryChannel
from channels.checks import Floats
from channels.logarithms import log_difference, quiet
from channels.voting import majority
from networks.reduction.terms import Vote

_WIDE = 24  # From this many plain voters on, one inversion serves them all.
_STUCK = BinaryChannel([1, 0], [0, 1]).logs  # A voter that always says 1, and one that says 0.


@quiet
def pivots(logs: Floats, votes: list[Vote | None]) -> Floats:
    """Return d(p01) / d(voter's p01) and the same for p10, by row, voter and bit sent.

    A vote is linear in each voter's channel, so that is the difference between the voter stuck at
    1 and stuck at 0.
    """
    rows, size, _ = logs.shape
    if votes[0] is None and size >= _WIDE:
        return np.array(
            [[_wide(row[:, 1] - row[:, 0]), _wide(row[:, 2] - row[:, 3])] for row in logs]
        ).swapaxes(1, 2)
    slopes = np.empty((rows, size, 2))
    options = {}
    for voter in range(size):
        if votes[0] is None:
            voters = np.stack([logs, logs])
            voters[:, :, voter] = _STUCK[:, None]
        else:  # One copy leaves its group, and comes back stuck.
            copies, weights, failure, threshold, _ = (
                np.array(x, float) for x in zip(*votes, strict=True)
            )
            stuck = np.broadcast_to(_STUCK[:, None, None], (2, rows, 1, 6))
            voters = np.concatenate([np.stack([logs, logs]), stuck], 2)
            order = [*range(size), voter]
            fewer = np.c_[copies - (np.arange(size) == voter), np.ones(rows)]
            options = {
                "copies": np.maximum(fewer, 1),
                "weights": weights[:, order] * (fewer > 0),
                "failure": failure[:, order],
                "threshold": threshold,
            }
        high, low = majority(BinaryChannel.from_logs(voters), **options).logs
        for bit in (0, 1):  # Subtract whichever pair of probabilities is smaller.
            zero, one = 2 * bit, 2 * bit + 1
            rare = high[:, one] < low[:, zero]
            gap, sign = log_difference(
                np.where(rare, high[:, one], low[:, zero]),
                np.where(rare, low[:, one], high[:, zero]),
            )
            slopes[:, voter, bit] = sign * np.exp(gap) * (copies[:, voter] if options else 1)
    return slopes


def _wide(log_odds: Floats) -> Floats:
    """For each of many voters with these odds of error, the chance that the others leave it the
    casting vote. Tilting makes that the likeliest case, so a Fourier sum keeps its digits."""
    from scipy.optimize import brentq

    n, odds = len(log_odds), np.clip(log_odds, -800, 800)
    splits = {(n - 1) // 2, n // 2}  # With an even number, either split makes or breaks a tie.
    total = np.zeros(n)
    for wrong in splits:
        tilt = brentq(lambda t, mean: expit(odds + t).sum() - mean, -900, 900, (wrong + 0.5,))
        p, q = expit(odds + tilt), expit(-odds - tilt)
        spread = float(p @ q) ** 0.5
        points = min(n, int(20 * spread) + 40) | 1  # Odd, so that no factor vanishes.
        tilted = np.zeros(n)
        for step in range(min(points // 2, 70) + 1):  # Further terms are far below rounding.
            angle = 2 * np.pi * step / points
            factors = q + p * np.exp(1j * angle)
            whole = np.exp(np.log(factors).sum() - 1j * wrong * angle)
            tilted += (whole / factors).real * (2 if step else 1) / points
        scales = np.logaddexp(0, odds + tilt) - np.logaddexp(0, odds)
        total += tilted * np.exp(scales.sum() - scales - tilt * wrong)
    return total / len(splits)
