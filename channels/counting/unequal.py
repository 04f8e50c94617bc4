"""One plain vote of many unequal voters: a Poisson-binomial tail, in time linear in their number.

The tilted characteristic function is needed at about 30 angles. Its logarithm is a series
whose coefficients are a dozen sums over the voters; a small variance takes the product itself.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from channels.checks import Floats, Real
from channels.counting.fourier import NEGLIGIBLE, find_tilt, tail_weights, window
from channels.counting.panel import Panel
from channels.counting.shortcuts import logs_from_tails

_SERIES_VARIANCE = 75.0
_LARGEST_TILT = 300.0
_BLOCK = 2**14  # Voters are taken in blocks that stay in the cache.


class _Tail(NamedTuple):
    """The rarer output of a vote, and what is needed to perturb it."""

    bit: int
    log: float
    tilt: float = 0.0
    variance: float = 0.0
    angles: Real = None
    shares: Real = None  # Of the tail, at each angle. Their real parts sum to 1.


def unequal_vote(panel: Panel, low: float, high: float) -> Floats | None:
    """The `logs` of one vote in which `low` ones tie or win and `high` ones win.

    None if some digit that matters lies beyond the range of a float.
    """
    first = _tail(panel, 0, low, high)
    if first is None:
        return None
    second = first._replace(bit=1 - first.bit) if panel.symmetric else _tail(panel, 1, low, high)
    if second is None:
        return None
    logs = logs_from_tails(first.bit, first.log, second.bit, second.log)
    if math.isnan(logs[4]):
        if first.variance < _SERIES_VARIANCE:
            return None
        logs[4:] = _bias(panel, first)
    return np.array([logs])


def _tail(panel: Panel, sent: int, low: float, high: float) -> _Tail | None:
    q, p = (chance[0] for chance in panel.chances(sent))
    n, bit = len(p), 1
    if (low + high - 1) / 2 < p.sum():
        p, q, low, high, bit = q, p, n + 1 - high, n + 1 - low, 0
    if low > n:
        return _Tail(bit, -math.inf)
    mean = variance = 0.0

    def moments(tilt: float) -> tuple[float, float]:
        nonlocal mean, variance
        mean = variance = 0.0
        for ones, zeros in _tilted(p, q, tilt):
            mean, variance = mean + float(ones.sum()), variance + float(ones @ zeros)
        return mean, variance

    tilt = find_tilt(moments, low - 0.5, n, _LARGEST_TILT)
    if tilt > _LARGEST_TILT - 1:
        return None
    terms, period = window(variance, 1, low, n)
    widest = math.acos(max(1 - NEGLIGIBLE / max(variance, 1), -1))
    angles = np.arange(1, min(widest / math.pi * period + 2, period), 2) * (math.pi / period)
    if variance < _SERIES_VARIANCE:
        values = _product(p, q, tilt, angles) * np.exp(-1j * low * angles)
    else:
        values = np.exp(_series(p, q, tilt, angles, variance, n / 2 - low))
    shares = values * tail_weights(angles, tilt, terms, high - low, period)
    total = float(shares.sum().real)
    # Each voter gives up tilt/2 before the sum, which keeps that small among near-even voters.
    growth, half = math.expm1(tilt), 0.5 if 4 * low > n else 0.0
    parts = (float((np.log1p(p[part] * growth) - half * tilt).sum()) for part in _blocks(n))
    log = math.fsum(parts) + tilt * (half * n - low) + math.log(total)
    return _Tail(bit, log, tilt, variance, angles, shares / total)


def _blocks(n: int, size: int = _BLOCK) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n, size)]


def _tilted(p: Floats, q: Floats, tilt: float, size: int = _BLOCK) -> Iterator[tuple[Real, Real]]:
    """Blocks of the voters' two chances, after the odds are multiplied by e^tilt."""
    for part in _blocks(len(p), size):
        if tilt:
            raised = p[part] * math.exp(tilt)
            total = raised + q[part]
            yield raised / total, q[part] / total
        else:
            yield p[part], q[part]


def _product(p: Floats, q: Floats, tilt: float, angles: Floats) -> Real:
    turn, values = np.expm1(1j * angles), 1.0
    for ones, _ in _tilted(p, q, tilt, 1024):
        factors = ones[:, None] * turn
        factors += 1
        values = values * factors.prod(0)
    return values


def _order(variance: float) -> int:
    """Term m of the series adds at most V (m / eV)^(m/2), where V is four times the variance."""
    spread = 4 * variance
    return next(m for m in range(4, 60, 2) if spread * (m / math.e / spread) ** (m / 2) < 1e-14)


def _series(p: Floats, q: Floats, tilt: float, angles: Floats, variance: float, at: float) -> Real:
    """ln φ = Σ ln(cos(θ/2) + iy sin(θ/2)) for voters of mean y, in powers of -i tan(θ/2).

    Each coefficient is written through Σ (1 - y²) y^m, so that sure voters add no rounding.
    """
    order = _order(variance)
    sums, lean = np.zeros(order), 0.0
    for ones, zeros in _tilted(p, q, tilt):
        mean, power = ones - zeros, ones * zeros
        lean += mean.sum()
        sums[0] += power.sum()
        for m in range(1, order):
            sums[m] += power @ mean
            power *= mean
    degree = np.arange(2, order + 2)
    coefficients = 4 * sums.reshape(-1, 2).cumsum(0).ravel() / degree
    powers = np.vander(-1j * np.tan(angles / 2), order + 2, increasing=True)[:, 2:]
    return 1j * angles * (lean / 2 + at) + powers @ coefficients


def _bias(panel: Panel, tail: _Tail) -> tuple[float, float]:
    """ln|bias| and its sign, from the change in the series when 1 is sent in place of 0."""
    (q0, p0), (q1, p1) = (
        [chance[0] for chance in panel.chances(sent)][:: 1 if tail.bit else -1] for sent in (0, 1)
    )
    sizes, signs = (column[0] for column in panel.log_biases())
    if sizes.max() == -math.inf:
        return -math.inf, 0.0
    boost = max(-200 - sizes.max(), 0)  # The answer is linear in biases this small.
    direction, odds = 1 if tail.bit else -1, math.exp(tail.tilt)
    order = _order(tail.variance) + 2
    sums, growth = np.zeros(order), 0.0
    for part in _blocks(len(p0)):
        change = direction * signs[part] * np.exp(sizes[part] + boost)
        total0, total1 = q0[part] + p0[part] * odds, q1[part] + p1[part] * odds
        growth += np.log1p(change * math.expm1(tail.tilt) / total0).sum()
        mean0, mean1 = 1 - 2 * q0[part] / total0, 1 - 2 * q1[part] / total1
        power = difference = 2 * change * odds / (total0 * total1)
        for m in range(order):  # `difference` is mean1^(m+1) - mean0^(m+1).
            sums[m] += difference.sum()
            power = power * mean0
            difference = difference * mean1 + power
    powers = np.vander(-1j * np.tan(tail.angles / 2), order + 1, increasing=True)[:, 1:]
    change = (tail.shares @ np.expm1(growth - powers @ (sums / np.arange(1, order + 1)))).real
    return tail.log + float(np.log(abs(change))) - boost, direction * float(np.sign(change))
