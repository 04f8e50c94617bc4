"""P(sum > threshold) from the sum's transform, along the vertical line through its saddle point.

With φ the characteristic function of the sum less the threshold, tilted by c, the tail is the
Chernoff bound times ``Re ∫ φ(t) / (c + it) dt / π`` over t > 0. The error that is reported adds
aliasing, truncation and rounding.
"""

import contextlib
import math
from typing import NamedTuple, TypeVar

import numpy as np

from channels.limits import TooCostlyError
from channels.numerics.checks import Floats
from channels.numerics.normal import panels
from channels.numerics.ties import chance_of_one, tolerance
from channels.soft.distributions import Atoms, Copies, Tilted
from channels.soft.singularities import Expansion, enumerate_atoms, far_integral

_Real = TypeVar("_Real", float, Floats)
_ROUNDING = 1e-15
_ALIASING = 1e-16
_TRUNCATION = 1e-13  # Relative to the integral that a normal sum would give.
_MOST_NODES = 2**18
_MOST_PRODUCTS = 5e8
_RATES = 8.6 * 2.0 ** np.arange(-9, 4)  # Tried in Chernoff bounds, per standard deviation.
_MIDPOINT = np.array([0.5]), np.array([1.0])


class Sum(NamedTuple):
    """Independent inputs, and the threshold that their sum must pass."""

    atoms: Atoms
    groups: tuple[Copies, ...]
    threshold: float = 0.0
    signed_span: float = 0.0  # The range of the inputs that have had an atom subtracted.

    @property
    def weight(self) -> float:
        """The size of the sum, against which a tie between atoms and edges is judged."""
        weight = self.atoms.weight + abs(self.threshold)
        for score, copies, _ in self.groups:
            weight += copies * min(abs(score.low), abs(score.high), 50)
        return weight

    def tilt(self, c: float, reach: float = 0.0) -> "Line | None":
        """Tilt the sum by `c`, or return None if its transform diverges or costs too much."""
        inputs = [(self.atoms.tilt(c), 1.0)] if len(self.atoms.copies) else []
        for group in self.groups:
            tilted = group.tilt_one(c, reach)
            if tilted is None:
                return None
            inputs.append((tilted, group.copies))
        log_mass = sum(n * one.log_mass for one, n in inputs)
        mean = sum(n * one.mean for one, n in inputs)
        variance = sum(n * one.variance for one, n in inputs)
        return Line(c, log_mass - c * self.threshold, mean - self.threshold, variance, inputs)


class Line(NamedTuple):
    """A sum less its threshold, tilted by `c`. The discrete inputs, if any, come first."""

    c: float
    log_bound: float  # Chernoff's.
    mean: float
    variance: float
    inputs: list[tuple[Tilted, float]]


class Integral(NamedTuple):
    """A tail as a share of its Chernoff bound, with absolute errors."""

    value: float
    rounding: float
    truncation: float = 0.0


def saddle(total: Sum) -> Line | None:
    """Find the tilt c near which the integrand is flattest, where the tilted mean is 1 / c."""
    c, low, high, best = 0.5, 0.0, math.inf, None
    for _ in range(80):
        line = total.tilt(c)
        if line is None:
            high, guess = c, 0.0
        else:
            if best is None or line.log_bound - math.log(c) < best.log_bound - math.log(best.c):
                best = line
            slope = line.mean - 1 / c
            if abs(slope) < 0.25 * math.sqrt(line.variance + 1 / c**2):
                return line
            low, high = (c, high) if slope < 0 else (low, c)
            base = line.mean - c * line.variance  # Solve as if the mean were linear in c.
            root = math.hypot(base, 2 * math.sqrt(line.variance))
            twice = max(2 * line.variance, 1e-300)
            guess = min(2 / (base + root) if base > 0 else (root - base) / twice, 30 * c)
        if high < low * (1 + 1e-9):
            break
        c = guess if low < guess < high else math.sqrt(low * high) if low else high / 8
    return best


def invert(total: Sum, line: Line, balanced: bool = False) -> Integral:
    """Integrate along `line`. `balanced` says that the tilted distribution is even."""
    c, slack = line.c, tolerance(total.weight)
    deviation = max(math.sqrt(line.variance), min(1 / c, total.signed_span)) or 1 / c
    discrete: Expansion | None = None
    with contextlib.suppress(TooCostlyError):
        if len(total.atoms.copies) < 2000:
            sums, masses = enumerate_atoms(total.atoms, c, slack)
            discrete = Expansion(sums - total.threshold, masses)
    if discrete and not total.groups:
        chances = chance_of_one(discrete.anchors, total.weight)
        value = chances * np.exp(-c * discrete.anchors.clip(min=-slack)) @ discrete.factors[:, 0]
        noise = _noise(line, 0.0) + _counting_noise(total)
        return Integral(value, value * noise + 1e-18)

    rates = c + _RATES / deviation
    if not total.signed_span and _growth(line, -rates).min() < math.log(_ALIASING):
        value = math.exp(_growth(line, np.array([-c]))[0])  # The sum passes for certain.
        return Integral(value, value * (_noise(line, 0.0) + _counting_noise(total)) + _ALIASING)

    period = aliasing_period(line, deviation) + total.signed_span
    goal = _TRUNCATION / (1 + 2.5 * c * deviation)
    most = _MOST_NODES * math.tau / period
    reach, envelope = min(most, 1e5 * c) if balanced else most, 1.0
    candidate = min(9 / deviation, most)
    while total.groups and (finer := total.tilt(c, candidate)):
        line, reach = finer, candidate
        envelope = math.exp(sum(n * np.log(one.envelope(reach)) for one, n in line.inputs))
        nodes = reach * period / math.tau
        if 10 * envelope < goal:
            break
        if discrete and nodes > 100 and reach > 2.5 * c and envelope > 1e3 * goal:
            try:
                if whole := _with_far_end(total, line, discrete, reach, period):
                    return whole
            except TooCostlyError:
                discrete = None
        if 2 * reach > most or 4 * nodes * sum(one.cost for one, _ in line.inputs) > _MOST_PRODUCTS:
            break
        candidate *= 4 if nodes < 50 and envelope > 1e-8 else 2

    value, rounding, typical, of_atoms = _near_end(line, reach, math.tau / period, _MIDPOINT)
    # What lies past `reach` is bounded by the envelope, or else by the tilted mass within 1 / reach
    # of the threshold, which the mean of |φ| bounds in turn (Esseen's inequality).
    bound = min(10 * envelope, 30 * envelope * of_atoms, 2 * typical)
    beyond = bound if reach * deviation > 8 else 1
    if total.signed_span:
        beyond = 10 * envelope  # Those bounds need a positive distribution.
    if balanced:
        beyond *= min(1, 2 * c / reach)
    return Integral(value, rounding, beyond)


def _growth(line: Line, rates: Floats) -> Floats:
    """Return ln E exp(rate × (sum - threshold)) under the tilted distribution."""
    return sum(n * one.growth(rates) for one, n in line.inputs) + rates * line.mean


def aliasing_period(line: Line, deviation: float) -> float:
    """Return a distance from the threshold beyond which the sum adds negligible aliasing."""
    rates = np.concatenate([_RATES / deviation, -np.minimum(_RATES / deviation, line.c)])
    distances = (_growth(line, rates) - math.log(_ALIASING / (1 + line.c * deviation))) / abs(rates)
    return float(distances.reshape(2, -1).min(1).max())


def _noise(line: Line, t: _Real) -> _Real:
    """Return the relative rounding error of the transform at frequency `t`."""
    constant, slope = (sum(n * one.noise[i] for one, n in line.inputs) for i in range(2))
    return _ROUNDING * (20 + abs(line.log_bound) + constant + slope * t)


def _counting_noise(total: Sum) -> float:
    """Return the rounding in the log factorials of the numbers of copies."""
    copies = np.append(total.atoms.copies, [group.copies for group in total.groups])
    return float(_ROUNDING * copies @ np.log(copies))


def _near_end(
    line: Line, reach: float, width: float, rule: tuple[Floats, Floats]
) -> tuple[float, float, float, float]:
    """Integrate up to `reach` on equal panels.

    Return the integral, its rounding error, the mean of |φ|, and that mean for the discrete inputs
    alone.
    """
    count = math.ceil(reach / width)
    across = math.ceil(math.sqrt(count / len(rule[0])))
    width = width if len(rule[0]) == 1 else reach / count
    starts = width * np.arange(0, count, across, dtype=np.float64)
    offsets = width * np.add.outer(np.arange(across), rule[0]).ravel()
    t = (starts[:, None] + offsets).ravel()[: count * len(rule[0])]
    log_size, angle, of_atoms = np.zeros(len(t)), t * line.mean, 1.0
    for one, copies in line.inputs:
        logs = one.log_transform(starts, offsets).ravel()[: len(t)]
        log_size += copies * logs.real
        angle += copies * logs.imag
        if not one.cost:
            of_atoms = np.exp(logs.real).mean()
    sizes = np.exp(log_size)
    weights = sizes * np.tile(rule[1], count) * width / (np.pi * np.hypot(line.c, t))
    value = weights @ np.cos(angle - np.arctan2(t, line.c))
    rounding = (weights * _noise(line, t)).sum() + 2 * _ALIASING / (1 + line.c * line.variance**0.5)
    return float(value), float(rounding), float(sizes.mean()), of_atoms


def _with_far_end(
    total: Sum, line: Line, discrete: Expansion, reach: float, period: float
) -> Integral | None:
    """Return the whole integral, leaving the line at `reach`, or None if that is too early."""
    continuous = []
    for one, copies in line.inputs[-len(total.groups) :]:
        if not (parts := one.parts(reach)):
            return None
        continuous.append((parts, copies))
    far, size, left = far_integral(discrete, continuous, line.c, reach, tolerance(total.weight))
    rule = panels(np.array([0.0, 1.0]))
    near, rounding, _, _ = _near_end(line, reach, min(8 / period, line.c), rule)
    rounding += size * (2 * _noise(line, reach) + _counting_noise(total))
    return Integral(near + far, rounding + left)
