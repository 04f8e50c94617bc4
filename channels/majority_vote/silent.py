"""One plain vote of very many unequal voters who may be silent, in a few passes over them.

With a large variance only tiny angles matter. Over those, ln φ is a short polynomial, so it is
computed at a few and interpolated to the rest.
"""

import math

import numpy as np

from channels.binary import BinaryChannel
from channels.majority_vote import tails
from channels.majority_vote.batch import chances
from channels.majority_vote.tails import NEGLIGIBLE, Tail, tail_weights, vote_from_tails
from channels.numerics.checks import Floats
from channels.numerics.logarithms import ignore_float_errors

_LEAST_VARIANCE = 2e4
_LARGEST_TILT = 100.0
_SQUARES = np.cos(np.pi * (np.arange(4) + 0.5) / 8) ** 2  # Of Chebyshev's positive nodes.


@ignore_float_errors
def silent_vote(
    voters: BinaryChannel, failure: Floats, low: int, high: int, mirror: bool
) -> list[float] | None:
    """Return the `logs` of a vote whose sum of ±1 ties from `low` up and wins from `high` up.

    The result is None if the variance is too small, or the bias is too small to subtract.
    """
    if len(failure) <= _LEAST_VARIANCE:
        return None
    return vote_from_tails(lambda sent: _tail(*chances(voters, sent), failure, low, high), mirror)


def _tail(q: Floats, p: Floats, failure: Floats, low: int, high: int) -> Tail | None:
    """Return the tail of the rarer output, from each voter's chances `q` of 0 and `p` of 1."""
    n = len(p)
    sure = [(p[part] - q[part]) @ (1 - failure[part]) for part in tails.blocks(n)]
    bit = int((low + high - 1) / 2 >= math.fsum(sure))
    if not bit:
        p, q, low, high = q, p, 1 - high, 1 - low
    if low >= n:
        return None

    def tilted(part: slice, tilt: float) -> tuple[Floats, Floats, Floats]:
        """Return each voter's mean, its chance of speaking, and E exp(tilt × vote) - 1."""
        speaks = 1 - failure[part]
        up, down = p[part] * speaks, q[part] * speaks
        growth = up * math.expm1(tilt) + down * math.expm1(-tilt)
        up, down = up * math.exp(tilt), down * math.exp(-tilt)
        total = up + down + failure[part]
        return (up - down) / total, (up + down) / total, growth

    totals = np.zeros(3)

    def moments(tilt: float) -> tuple[float, float]:
        totals[:] = 0
        for part in tails.blocks(n):
            mean, speaks, _ = tilted(part, tilt)
            totals[:] += mean.sum(), speaks.sum() - mean @ mean, speaks @ (1 - speaks)
        return n + totals[0], max(totals[1], 0)

    tilt = tails.find_tilt(moments, n + low - 0.5, 2 * n, _LARGEST_TILT)
    _, variance, unevenness = totals  # With too little silence, angles near π would matter too.
    if variance < _LEAST_VARIANCE or 2 * unevenness < NEGLIGIBLE or tilt > 5:
        return None
    terms, period = tails.window(variance, 2, n + low, 2 * n)
    widest = math.sqrt(2 * NEGLIGIBLE / variance)
    probes = widest * np.sqrt(_SQUARES)
    sine, versine = np.sin(probes)[:, None], 2 * np.sin(probes / 2)[:, None] ** 2
    shape, means, scales = np.zeros((2, len(probes))), [], []
    for part in tails.blocks(n):
        mean, speaks, growth = tilted(part, tilt)
        x, y = -versine * speaks, sine * mean
        shape[0] += np.log1p(x * (2 + x) + y * y).sum(1) / 2
        shape[1] += (np.arctan(y / (1 + x)) - probes[:, None] * mean).sum(1)
        means.append(mean.sum())
        scales.append(np.log1p(growth).sum())
    angles = np.arange(math.pi / period, widest, 2 * math.pi / period)
    fit = np.linalg.solve(np.vander(_SQUARES), (shape / [probes**2, probes**3]).T)
    even, odd = (np.vander((angles / widest) ** 2, len(probes)) @ fit).T
    values = np.exp(angles**2 * (even + 1j * angles * odd) + 1j * angles * (math.fsum(means) - low))
    total = 2 * (values @ tail_weights(1j * angles, tilt, terms, high - low)).real / period
    return Tail(bit, math.fsum(scales) - tilt * low + math.log(total))
