"""The distribution of the score that a Gaussian input adds to a vote.

The log-likelihood ratio of a neuron that sees the bit itself is `Quadratic` in its output, and has
a closed form. Any other score is a `GaussianScore`, which is held as quadrature nodes.

A node is placed by z, the standard score in the narrow class, or by its level, the logarithm of the
wide class's density over the narrow one's. The score is a monotone function of the level.
"""

import copy
import math
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expm1, log1p

from channels.binary import BinaryChannel
from channels.evidence import rule_score, seen_through
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Complexes, Floats
from channels.numerics.logarithms import BIAS_SIGN, LOG_BIAS, LOG_MATRIX, PERFECT, log_add, log_sum
from channels.numerics.normal import Overlap, log_density, panels
from channels.soft.distributions import Part, Tilted, transform_less_one


class Quadratic:
    """The distribution of a z² + b z + k for a standard normal z."""

    def __init__(self, channel: GaussianChannel, sent: int) -> None:
        own, other = map(float, (channel.var0, channel.var1)[:: -1 if sent else 1])
        distance = float(channel.mean1 - channel.mean0) / math.sqrt(other)
        self.a = (other - own) / other / 2
        self.b = math.sqrt(own / other) * distance
        spread = math.log1p(-2 * self.a) if self.a < 0.25 else math.log(own) - math.log(other)
        self.k = (spread - distance * distance) / 2
        self.vertex = self.k - self.b * self.b / (4 * self.a) if self.a else math.inf
        self.low = self.vertex if self.a > 0 else -math.inf
        self.high = self.vertex if self.a < 0 else math.inf

    def tilt(self, c: float, reach: float) -> Tilted | None:
        """Tilt by `c`, or return None if the transform diverges there."""
        precision = 1 - 2 * self.a * c
        if precision <= 0:
            return None
        shift = c * self.b / precision
        a, b = self.a / precision, self.b / precision**1.5  # Tilted, it has the same form.
        mean, variance = self.k + shift * (self.b + self.a * shift) + a, 2 * a * a + b * b
        log_mass = c * (self.k + shift * self.b / 2) - math.log1p(-2 * self.a * c) / 2

        def centred(s: Complexes | complex) -> Complexes:
            return np.asarray((s * s * b * b / (1 - 2 * a * s) - log1p(-2 * a * s)) / 2 - a * s)

        def growth(u: Floats) -> Floats:
            return np.where(2 * a * u < 1, centred(u), np.inf)

        def envelope(t: float) -> float:
            return math.exp(centred(1j * t).real)

        def factor(s: Complexes) -> Complexes:
            return np.asarray(
                np.exp(b * b / (4 * a) * s / (1 - 2 * a * s)) / np.sqrt(1 - 2 * a * s)
            )

        def parts(t: float) -> list[Part] | None:
            if envelope(t) < 1e-18:
                return []
            return [Part(self.vertex, factor)] if 2 * abs(a) * t >= 1 else None

        size = abs(self.k) + math.sqrt(variance)
        return Tilted(
            log_mass,
            mean,
            variance,
            (c * size, size),
            40,
            growth,
            lambda starts, offsets: centred(1j * (starts[:, None] + offsets)),
            envelope,
            parts,
        )


_MOST_PANELS = 4000
_NEGLIGIBLE = 48  # Masses this far below the largest, in natural logarithms, are dropped.
_FAR = 12 * 1.3 ** np.arange(1, 72)
_SCORES = np.concatenate([-_FAR[:25], np.arange(-12.0, 13, 2), _FAR[:25]])
_LEVELS = np.concatenate([-_FAR, np.arange(-12.0, 13, 2), _FAR])


class Mixture(NamedTuple):
    """For each bit at a channel, ln of its chance, and the standard score's mean and spread."""

    log_weights: Floats
    shifts: Floats
    scales: Floats


class GaussianScore:
    """The score that a Gaussian input behind `before` adds towards an error, given `sent`.

    If the output is not distributed as the rule assumes, `truth` says how it is.
    """

    def __init__(
        self,
        channel: GaussianChannel,
        before: BinaryChannel | None,
        rule: str,
        sent: int,
        truth: Mixture | None = None,
    ) -> None:
        shape = Overlap.of(channel.mean0, channel.mean1, channel.var0, channel.var1)
        self.overlap = shape = Overlap._make(map(float, shape))
        self.rule, self.before, self.subtracted = rule, before, False
        self.inward = 1 if channel.var1 >= channel.var0 else -1  # From level to likelihood ratio.
        self.outward = -1 if sent else 1
        logs = np.array(PERFECT) if before is None else before.logs
        rows = logs[LOG_MATRIX].reshape(2, 2)[:, :: self.inward]
        self.own, self.other = rows[sent], rows[1 - sent]  # ln P(narrow), ln P(wide).
        self.truth = Mixture(self.own, np.zeros(2), np.ones(2))
        if truth:
            towards = np.copysign(1, (channel.mean1 - channel.mean0) * self.inward)
            weights, shifts, scales = (field[:: self.inward] for field in truth)
            self.truth = Mixture(weights, towards * shifts, scales)
        self.either = np.logaddexp(*rows)
        self.log_bias, self.slope = logs[LOG_BIAS], logs[BIAS_SIGN] * self.inward * self.outward
        self.floor = -(shape.distance**2 / shape.gap + shape.spread) / 2 if shape.gap else -np.inf
        self.ends = np.array([self.floor, np.inf])[:: int(self.slope)]  # Levels of `low`, `high`.
        self.low, self.high = self._score(self.ends).tolist()
        turns = [pair[0] - pair[1] for pair in (self.own, self.other, self.either)]
        self.turns = np.unique([2.0 * round(turn / 2) for turn in turns if math.isfinite(turn)])
        vertex = -shape.ratio * shape.distance / np.float64(shape.gap)
        narrow, wide = self.truth.shifts[:, None] + self.truth.scales[:, None] * _SCORES
        wide = (wide + shape.distance) / shape.ratio
        crossings = shape.crossings(np.add.outer(self.turns, _LEVELS).ravel())
        edges = np.unique(np.concatenate([narrow, wide, *crossings, [vertex]]))
        self.edges = edges[(abs(edges) <= _FAR[24]) | (abs(edges) <= wide[-1])]
        self.edge_values = self._at(self.edges)
        self.built: tuple[Floats, Floats, Floats] | None = None  # Counts, values and masses.

    def _score(self, level: Floats) -> Floats:
        return self.outward * rule_score(self.rule, seen_through(self.before, self.inward * level))

    def _log_density(self, z: Array) -> Array:
        ratio, distance = self.overlap[:2]
        narrow, wide = (
            log_weight - math.log(scale) + log_density((score - shift) / scale)
            for score, log_weight, shift, scale in zip(
                (z, ratio * z - distance), *self.truth, strict=True
            )
        )
        return log_add(narrow, wide + math.log(ratio))

    def _at(self, z: Floats) -> tuple[Floats, Floats]:
        """Return the score at `z`, less `low` if the atom is subtracted, and the log density."""
        level = self.overlap.log_ratio(z)
        if not self.subtracted:
            return self._score(level), self._log_density(z)
        above = self._beyond(self.ends[0], level + 0j, level - self.floor + 0j)
        return np.maximum(above.real, 0), self._log_density(z)

    def _beyond(self, end: float, level: Array, height: Array) -> Complexes:
        """Return the score at `level` less that at `end`, with no cancellation.

        `height` is the level above the floor, which the caller knows to more digits.
        """
        if end == np.inf:
            log_step, sign, point = np.zeros_like(level), -self.slope, [-np.inf, 0.0]
        else:
            log_step, sign, point = level, self.slope, [0.0, end]
            if end > -np.inf:
                log_step = level + np.log(-expm1(-height))
        here, there = (self.either,) * 2 if self.rule == "soft" else (self.own, self.other)
        scale = self.log_bias - np.logaddexp(*(there + point))
        step = sign * np.exp(log_step + scale - log_add(here[0], here[1] + level))
        return np.asarray(2 * step if self.rule == "soft" else log1p(step))

    @cached_property
    def unreliability(self) -> float:
        """The mean score above `low`, as a share of the range: tiny for a reliable input."""
        span = self.high - self.low
        nodes = None if self.subtracted or not math.isfinite(span) else self._nodes(0, 0)
        return 1.0 if nodes is None else float(np.exp(nodes[1]) @ (nodes[0] - self.low) / span)

    @cached_property
    def excess(self) -> "GaussianScore":
        """The rare-error term: this distribution less a unit atom at `low`.

        It is signed, and is about as small as `unreliability`.
        """
        rest = copy.copy(self)
        rest.subtracted, rest.built, rest.unreliability = True, None, 1.0
        rest.edge_values = rest._at(rest.edges)
        return rest

    def _gain(self, c: float, values: Floats) -> Floats:
        """Return ln exp(c × value), or ln expm1(c × value) if the atom is subtracted."""
        return c * values + (np.log(-np.expm1(-c * values)) if self.subtracted else 0)

    def _nodes(self, c: float, reach: float) -> tuple[Floats, Floats] | None:
        """Return the values and log masses of nodes on the panels that matter at tilt `c`."""
        values, density = self.edge_values
        gain = self._gain(c, values)
        tilted, widths = density + gain, self.edges[1:] - self.edges[:-1]
        least = tilted.max() - _NEGLIGIBLE - np.log(np.maximum(widths, 1))
        # A panel matters if an end is high, or if it could hide a peak beside a higher end.
        peak = np.ones(len(tilted), bool)
        peak[1:-1] = (tilted[1:-1] >= tilted[:-2]) & (tilted[1:-1] >= tilted[2:])
        hidden = _larger_end(peak) & (_larger_end(density) + _larger_end(gain) > least)
        matters = (_larger_end(tilted) > least) | hidden
        change = max(c + reach, 8) * abs(np.diff(values)) / 4 + abs(np.diff(density)) / 12
        counts = np.where(matters, np.floor(change) + 1, 0)
        if not counts.sum() <= _MOST_PANELS:
            return None
        if self.built is None or (counts > self.built[0]).any():
            used = np.flatnonzero(counts)
            panel = np.repeat(used, counts[used].astype(int))
            size = widths[panel] / counts[panel]
            start = self.edges[panel] + size * (np.arange(len(panel)) - panel.searchsorted(panel))
            unit, weights = panels(np.array([0.0, 1.0]))
            values, density = self._at((start[:, None] + size[:, None] * unit).ravel())
            self.built = counts, values, density + np.log(size[:, None] * weights).ravel()
        return self.built[1:]

    def tilt(self, c: float, reach: float) -> Tilted | None:
        """Tilt by `c`, for frequencies up to `reach`. Return None if that costs too much."""
        nodes = self._nodes(c, reach)
        if nodes is None:
            return None
        values, log_masses = nodes
        logs = log_masses + self._gain(c, values)
        log_mass = float(log_sum(logs))
        if not self.subtracted and c * abs(values).max() < 8 and abs(log_sum(log_masses)) < 1e-14:
            log_mass = math.log1p(np.exp(log_masses) @ np.expm1(c * values))
        keep = logs > log_mass - _NEGLIGIBLE
        values, logs = values[keep], logs[keep] - log_mass
        masses = np.exp(logs)
        mean = float(masses @ values)
        centred = values - mean
        variance = float(masses @ centred**2)
        size = math.sqrt(variance) + abs(mean)
        # With the atom subtracted, `masses` only shows where the signed distribution is large.
        origin = self.low if self.subtracted else 0.0
        shown = values if self.subtracted else centred
        true = masses / -np.expm1(-c * values) if self.subtracted else masses

        def log_transform(starts: Floats, offsets: Floats) -> Complexes:
            result = log1p(transform_less_one(shown, true, starts, offsets))
            return result - 1j * mean * (starts[:, None] + offsets) if self.subtracted else result

        def envelope(t: float) -> float:
            # The two ends beat against each other. Weighed apart by a ramp, each falls steadily.
            bottom = 0 if self.subtracted else values.min()
            ramp = (values - bottom) / (values.max() - bottom or 1)
            turned = true * np.expm1(1j * t * shown)
            upper = np.sum(ramp * (true + turned))
            return float(abs(upper) + abs(1 + turned.sum() - upper))

        def parts(t: float) -> list[Part] | None:
            found = self._parts(c, t, log_mass + c * origin)
            s = np.array([1j * t])
            total = sum(np.exp(s * (anchor - mean - origin)) * part(s) for anchor, part in found)
            whole = np.exp(log_transform(np.array([t]), np.zeros(1)))
            noise = 8 + self.overlap.distance + abs(log_mass) + (c + t) * size
            slack = 2e-15 * noise * max(1, abs(whole.item()))
            return found if abs(total - whole).item() < slack else None

        return Tilted(
            log_mass + c * origin,
            mean + origin,
            variance,
            (abs(log_mass) + c * size + float(self.overlap.distance), size),
            len(values),
            lambda u: log_sum(logs + u[:, None] * centred),
            log_transform,
            envelope,
            parts,
        )

    def _parts(self, c: float, t: float, log_mass: float) -> list[Part]:
        """Return the transform from frequency `t` on, as one term for each end of the scores.

        The path of the level is lifted by iπ/2. The score then leaves each end at right angles to
        the real axis, where the transform's oscillation has become decay. Points at which it has
        not are left out, so the terms add up only when `t` is large enough.
        """
        level, height, log_masses = self._lifted_path
        found = []
        middle = (self.turns[0] + self.turns[-1]) / 2
        lower = (level.real < middle) | (height.real == 0)
        for end, anchor in zip(self.ends, (self.low, self.high), strict=True):
            if not math.isfinite(anchor):
                continue
            side = ~lower if end == np.inf else lower
            steps = self._beyond(end, level[side], height[side])
            logs, less = log_masses[side] + c * anchor - log_mass, None
            if self.subtracted and anchor == self.low:
                less = np.exp(log_masses[~side] + c * anchor - log_mass).sum()
                size = logs.real + np.log(np.abs(steps) * 1e30).clip(max=0)
                keep = size > -_NEGLIGIBLE
            else:
                keep = (logs + (c + 1j * t) * steps).real > -_NEGLIGIBLE
                keep &= abs(steps.real) <= 1.6 * steps.imag
            if keep.any() or less is not None:
                factor = partial(_factor, c, steps[keep], np.exp(logs[keep]), less)
                found.append(Part(anchor, factor))
        return found

    @cached_property
    def _lifted_path(self) -> tuple[Complexes, Complexes, Complexes]:
        """The level, height above the floor and log mass of the nodes on the lifted path.

        The path rises from the floor, and then runs along to infinity.
        """
        ratio, distance, gap, _ = self.overlap
        steps = np.add.outer([*self.turns, max(float(self.floor), -1e9)], np.arange(-90.0, 91))
        middle = (self.turns[0] + self.turns[-1]) / 2
        real = self.overlap.log_ratio(self.edges)
        edges = np.concatenate([steps.ravel(), real[abs(real - middle) > 90], [middle]])
        along, weights = panels(np.unique(np.maximum(edges, self.floor)))
        level, log_weights = along + 0.5j * np.pi, np.log(weights) + 0j
        height = level - self.floor
        if gap:
            log_rise, weights = panels(math.log(np.pi / 2) - np.arange(76.0, -1, -1))
            rise = 1j * np.exp(log_rise)
            level, height = np.append(level, self.floor + rise), np.append(height, rise)
            log_weights = np.append(log_weights, np.log(rise * weights))
            root = np.sqrt(2 * gap * height)
        else:
            root = np.full_like(level, distance)
        total = ratio * distance + root
        upper = (distance**2 + self.overlap.spread + 2 * level) / total
        if gap:  # The level is met on both sides of the vertex.
            near = (2 * height - (ratio * distance) ** 2 / gap) / total
            upper = np.where(abs(height) < abs(level), near, upper)
            density = log_add(self._log_density(upper), self._log_density(-total / gap))
        else:
            density = self._log_density(upper)
        log_masses = log_weights + density - np.log(root)
        if self.slope < 0:
            return level.conj(), height.conj(), log_masses.conj()
        return level, height, log_masses


def _factor(
    c: float, steps: Complexes, masses: Complexes, less: complex | None, s: Complexes
) -> Complexes:
    """Return Σ mass × exp((c + s) step).

    Where an atom is subtracted, expm1 takes the place of exp, and `less` is taken off.
    """
    exponents = c + s
    spent = steps.imag * s.imag.min() > 3 * _NEGLIGIBLE
    slight = np.abs(steps) * np.abs(exponents).max() < 1e-4
    moments = [masses[slight] @ steps[slight] ** k / math.factorial(k) for k in (4, 3, 2, 1)]
    series = np.polyval([*moments, 0], exponents)
    rest = ~(spent | slight)
    angles = exponents[:, None] * steps[rest]
    if less is None:
        return np.asarray(series + masses[slight].sum() + np.exp(angles) @ masses[rest])
    return np.asarray(series + expm1(angles) @ masses[rest] - masses[spent].sum() - less)


def _larger_end(values: Floats) -> Floats:
    return np.maximum(values[1:], values[:-1])
