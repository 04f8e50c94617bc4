"""One vote of large groups with whole-number weights and silent voters, by Fourier inversion.

The cost follows the number of groups, not their sizes.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from channels.majority_vote import tails
from channels.majority_vote.batch import VoteBatch
from channels.majority_vote.tails import NEGLIGIBLE, Tail, opposed, tail_weights, vote_from_tails
from channels.numerics.checks import Complexes, Floats, Indices
from channels.numerics.logarithms import LINEAR
from channels.numerics.ties import whole_cuts

_SPEED = 1.5e7  # Angles times groups in a second.
_CELLS = 2**15


class _Sum(NamedTuple):
    """A sum from 0 to `span`. Each of a group's copies adds one of its `values`, in rows."""

    values: Floats
    copies: Floats
    span: float
    low: float
    high: float

    def mirrored(self) -> "_Sum":
        """Return `span` less the sum, whose upper tail is the other output of the vote."""
        low, high = self.span + 1 - self.high, self.span + 1 - self.low
        return _Sum(self.values.max(0) - self.values, self.copies, self.span, low, high)


def contour_vote(batch: VoteBatch, seconds: float = 4) -> Floats | None:
    """Return the `logs` of one vote, or None if that takes over `seconds` or loses digits."""
    if 25 * batch.weights.size > seconds * _SPEED:  # Seldom do fewer angles matter.
        return None
    chances, weights, copies = batch.log_chances()[:, :, 0], batch.weights[0], batch.copies[0]
    total, unit = weights @ copies, 1 if chances.shape[1] == 3 else 2
    low, high = (math.ceil((cut[0] + total) / unit) for cut in whole_cuts(batch.threshold, total))
    values = np.array([0.0, 2, 1])[: chances.shape[1], None] * weights / unit
    ones = _Sum(values, copies, 2 * total / unit, low, high)

    def bias(tail: Tail, rough: list[float]) -> Sequence[float]:
        pulls = np.ravel(batch.voters.bias) * (1 - batch.failure[0]) * weights * copies
        side = ones if tail.bit else ones.mirrored()
        return rough if opposed(pulls, tail.variance) else _bias(batch, side, chances[0], tail)

    near = 0.2 if total > 1e7 else 0.01  # The tails of huge groups have fewer digits to spare.
    mirror = batch.symmetric
    logs = vote_from_tails(lambda sent: _tail(ones, chances[sent], seconds), mirror, bias, near)
    return None if logs is None else np.array([logs])


def _tail(ones: _Sum, chances: Floats, seconds: float) -> Tail | None:
    """Return the tail of the rarer output, or None if it cannot be found in time and in full."""
    expected = (np.exp(chances) * ones.values).sum(0) @ ones.copies
    bit = int((ones.low + ones.high - 1) / 2 >= expected)
    side = ones if bit else ones.mirrored()
    values, copies, span, low, high = side
    if low > np.where(chances > -np.inf, values, 0).max(0) @ copies:
        return Tail(bit, -math.inf)

    def moments(tilt: float) -> tuple[float, float]:
        tilted = _tilted(values, chances, tilt)[0]
        mean = (tilted * values).sum(0)
        return float(mean @ copies), float((tilted * (values - mean) ** 2).sum(0) @ copies)

    tilt = tails.find_tilt(moments, low - 0.5, span, 100 - chances[chances > -np.inf].min())
    tilted, mode, log_scale = _tilted(values, chances, tilt)
    variance = moments(tilt)[1]
    terms, period = tails.window(variance, values.max(), low, span)
    nodes = _nodes(side, tilted, period, seconds * _SPEED / (len(copies) + 5))
    if nodes is None:
        return None
    ahead = float(mode @ copies - low)  # A whole number, so its phase is exact.
    phase = _angles(nodes, np.array([ahead % (2 * period)]), period)[:, 0]
    log_values = 1j * phase
    for part in tails.blocks(len(copies), 1 + _CELLS // (1 + len(nodes))):
        moved = _mean_turn(nodes, values[:, part] - mode[part], tilted[:, part], period)
        log_values = log_values + _log_product(moved, copies[part])
    weights = tail_weights(nodes * (1j * math.pi / period), tilt, terms, high - low) * 2 / period
    shares = np.exp(log_values) * weights
    total = float(shares.sum().real)
    if not total > 1e-3 * np.abs(shares).sum():  # The tilted sum seldom lands near the threshold.
        return None
    log = float((log_scale * copies).sum()) + tilt * ahead + math.log(total)
    return Tail(bit, log, tilt, variance, period, nodes, shares / total)


def _tilted(values: Floats, chances: Floats, tilt: float) -> tuple[Floats, Floats, Floats]:
    """Return the tilted chances, each group's likeliest value m, and ln E exp(tilt (x - m)).

    Measuring from m keeps small the logarithms that are multiplied by huge counts.
    """
    likeliest = (chances + tilt * values).argmax(0), np.arange(values.shape[1])
    mode, rise = values[likeliest], tilt * (values - values[likeliest])
    others = np.exp(chances - chances[likeliest] + rise)
    tilted = others / others.sum(0)
    if tilt * values.max() < 1:
        return tilted, mode, np.log1p((np.exp(chances) * np.expm1(rise)).sum(0))
    others[likeliest] = 0
    return tilted, mode, chances[likeliest] + np.log1p(others.sum(0))


def _nodes(side: _Sum, tilted: Floats, period: int, most: float) -> Indices | None:
    """Return the odd multiples of π / period at which the characteristic function may matter.

    Pairs of values a step d apart, with chances a and b, hold it below exp(-Σ ab (1 - cos dθ)). The
    result is None if more than `most` angles remain.
    """
    first, second = np.triu_indices(len(tilted), 1)
    gaps = np.abs(side.values[first] - side.values[second]).ravel()
    steps, which = np.unique(gaps, return_inverse=True)
    damping = np.bincount(which, (tilted[first] * tilted[second] * side.copies).ravel())
    step, strongest = steps[damping.argmax()], damping.max()
    share = 2 / math.pi * math.asin(math.sqrt(min(NEGLIGIBLE / 2 / max(strongest, 1e-300), 1)))
    if period > 2**31 or share * period / 2 + step > min(20 * most, 4e6):
        return None
    reach = math.ceil(share * period / step / 2) + 1
    centres = 2 * np.floor(np.arange(step // 2 + 1) * period / step) + 1
    nodes = np.unique(centres[:, None] + 2 * np.arange(-reach, reach + 1)).astype(np.int64)
    nodes = nodes[(nodes > 0) & (nodes < period)]
    for index in np.argsort(-damping)[:16]:
        bound = 2 * damping[index] * np.sin(_angles(nodes, steps[[index]], period)[:, 0] / 2) ** 2
        nodes = nodes[bound < NEGLIGIBLE]
    return nodes if len(nodes) <= most else None


def _angles(nodes: Indices, steps: Floats, period: int) -> Floats:
    """Return each angle times each step, brought into [-π, π) without rounding."""
    turns = (nodes[:, None] * steps.astype(np.int64) + period) % (2 * period) - period
    return np.asarray(turns * (math.pi / period), np.float64)


def _mean_turn(nodes: Indices, values: Floats, chances: Floats, period: int) -> Complexes:
    """Return Σ chance × (e^(iθ value) - 1), for each angle and group."""
    steps, which = np.unique(values, return_inverse=True)
    turns = np.expm1(1j * _angles(nodes, steps, period))
    parts = zip(which.reshape(values.shape), chances, strict=True)
    return np.asarray(sum(turns[:, at] * row for at, row in parts))


def _log_product(moves: Complexes, copies: Floats) -> Complexes:
    """Return Σ copies × ln(1 + move) over the groups.

    NumPy's complex `log1p` would lose the digits of small moves.
    """
    x, y = np.ascontiguousarray(moves.real), np.ascontiguousarray(moves.imag)
    change = x * (2 + x) + y * y
    size = np.log1p(change)
    small = change < -0.9
    size[small] = 2 * np.log(np.abs(1 + moves[small]))
    return np.asarray(size @ copies / 2 + 1j * (np.arctan2(y, 1 + x) @ copies))


def _bias(batch: VoteBatch, side: _Sum, chances: Floats, tail: Tail) -> tuple[float, float]:
    """Return ln|bias| and its sign, from the change in each factor when 1 replaces 0."""
    tilted, mode, log_scale = _tilted(side.values, chances, tail.tilt)
    sizes, signs = (column[0] for column in batch.log_biases())
    moves = sizes + tail.tilt * (side.values[:2] - mode) - log_scale  # From saying 0 to saying 1.
    if moves.max() == -math.inf:
        return -math.inf, 0.0
    boost = max(LINEAR - moves.max(), 0)
    changes = np.exp(moves + boost) * signs * [[-1], [1]]
    direction = 1 if tail.bit else -1
    width = np.abs(side.values[1] - side.values[0])
    net = direction * signs * np.exp(moves.max(0) + boost) * -np.expm1(-tail.tilt * width)
    log_ratio: Complexes = np.zeros(len(tail.nodes))
    for part in tails.blocks(len(signs), 1 + _CELLS // len(tail.nodes)):
        values = side.values[:, part]
        before = 1 + _mean_turn(tail.nodes, values, tilted[:, part], tail.period)
        change = net[part] + _mean_turn(tail.nodes, values[:2], changes[:, part], tail.period)
        log_ratio = log_ratio + _log_product(change / before, side.copies[part])
    total = (tail.shares @ np.expm1(log_ratio)).real
    return tail.log + float(np.log(abs(total))) - boost, direction * float(np.sign(total))
