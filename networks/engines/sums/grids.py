"""One step of the chain on layers' sums: from the field of a layer to the field of the next."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, logit

from channels.numerics.checks import Floats
from channels.numerics.normal import LOG_ROOT_TAU, log_density
from networks.rules.analog import ACTIVATIONS

_PANEL = 5.0  # The width of a panel, in units of the finest scale there.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_INVERSES = {"tanh": np.arctanh, "logistic": logit}
_PER_DEVIATION = 1.7  # With so many points to a deviation, a lattice convolves to 12 digits.
_SIDES = np.array([-1.0, 1.0])


class Transition(NamedTuple):
    """Given a layer's field z, the next field is N(scale × f(z) - threshold, deviation²).

    With noisy wires, f(z) is the mean over `width` neurons, each of whose fields has its own
    normal noise with the deviation `blur`.
    """

    activation: str
    scale: float
    threshold: float
    deviation: float
    blur: float = 0.0
    width: int = 1

    def means(self, fields: Floats) -> Floats:
        """Return the mean of the next field, without the blur."""
        return self.scale * ACTIVATIONS[self.activation].value(fields) - self.threshold

    def after(self, ends: Floats, reach: float) -> Floats:
        """Return the range that the next field can reach from the fields between `ends`."""
        means = np.sort(self.means(ends + reach * self.blur * _SIDES))
        return np.asarray(means + reach * self.deviation * _SIDES)

    def before(self, ends: Floats, reach: float) -> Floats:
        """Return the range of fields that can reach between `ends`, and in which f changes."""
        activation = ACTIVATIONS[self.activation]
        span, means = np.array(activation.span), ends + reach * self.deviation * _SIDES
        values = np.sort((means + self.threshold) / self.scale).clip(*activation.value(span))
        fields = _INVERSES.get(self.activation, np.positive)(values).clip(*span)
        return np.asarray(fields + reach * self.blur * _SIDES)

    def one_neuron(self, ends: Floats, reach: float) -> "tuple[Grid, float, Floats]":
        """Return the grid of one blurred field, and the spacing and ends of a lattice.

        The lattice holds what one neuron adds to the next field, with half of its noise.
        """
        deviation = self.deviation / math.sqrt(2 * self.width)
        one = Transition(self.activation, self.scale / self.width, 0.0, deviation)
        fields = (ends + reach * self.blur * _SIDES).clip(*ACTIVATIONS[self.activation].span)
        grid = Grid(fields[0], fields[1], self.blur, one)
        return grid, deviation / _PER_DEVIATION, one.after(fields, reach)

    def matrices(self, fields: Floats, target: "Grid", reach: float) -> Iterator[Floats]:
        """Yield the log matrices that lead from these fields to the points of the next grid."""
        if not self.blur:
            yield target.log_matrix(self.means(fields), self.deviation)
            return
        grid, spacing, (low, high) = self.one_neuron(np.array([min(fields), max(fields)]), reach)
        assert grid.onward
        lattice = np.arange(low, high + spacing, spacing)
        scores = (lattice - grid.onward.means(grid.points()[0])[:, None]) / grid.onward.deviation
        single = _floored(grid.log_matrix(fields, self.blur)) @ _floored(log_density(scores))
        # The tails that each convolution adds lie beyond the reach, and are cut off again.
        tails = [int(reach * _PER_DEVIATION * k) for k in np.sqrt(np.arange(self.width + 1))]
        sums = np.array([_power(row / row.sum(), self.width, tails) for row in single])
        yield np.log(sums)
        first = self.width * low + (self.width * tails[1] - tails[-1]) * spacing - self.threshold
        means = first + spacing * np.arange(sums.shape[1])
        yield target.log_matrix(means, self.deviation / math.sqrt(2))


def _floored(logs: Floats) -> Floats:
    """Return the exponentials, kept so far above 0 that their products are not denormal."""
    return np.exp(np.maximum(logs, -340))


def _power(single: Floats, times: int, tails: list[int]) -> Floats:
    """Convolve a distribution with itself. A sum of k keeps `tails[k]` points of tail each side."""
    total, count = single, 1
    for digit in f"{times:b}"[1:]:
        for other, more in [(total, count), (single, 1)][: 1 + int(digit)]:
            cut = tails[count] + tails[more] - tails[count + more]
            total, count = np.convolve(total, other), count + more
            total = np.maximum(total[cut : len(total) - cut], 1e-150)
    return total


class Grid(NamedTuple):
    """The range of a field, the least deviation with which it arrives, and where it goes next."""

    low: float
    high: float
    deviation: float
    onward: Transition | None

    def ruler(self) -> tuple[Floats, Floats]:
        """Return some fields, and the number of panels up to each."""
        bent = np.sinh(np.linspace(math.asinh(self.low), math.asinh(self.high), 200))
        fields, onward = bent.clip(self.low, self.high), self.onward
        lengths = (fields - self.low) / self.deviation
        if onward and onward.blur:
            lengths += (fields - self.low) * math.sqrt(onward.width) / onward.blur
        elif onward:
            lengths += abs(onward.means(fields) - onward.means(fields[:1])) / onward.deviation
            if onward.activation in _INVERSES:
                lengths += 6 * (np.arcsinh(fields) - math.asinh(self.low))
        return fields, np.maximum(lengths / _PANEL, 0)

    def size(self) -> float:
        """Forecast the number of points."""
        return len(_NODES) * (float(self.ruler()[1][-1]) + 2)

    def points(self) -> tuple[Floats, Floats]:
        """Return the fields, with the two ends last, and the log weights of the others."""
        fields, lengths = self.ruler()
        edges = np.interp(np.linspace(0, lengths[-1], math.ceil(lengths[-1]) + 1), lengths, fields)
        if len(edges) > 1 and not self.low:  # A far tail is steep at the corner of a relu.
            edges = np.r_[0, edges[1] / 4.0 ** np.arange(3, 0, -1), edges[1:]]
        half = np.diff(edges)[:, None] / 2
        inner = (edges[:-1, None] + half * (1 + _NODES)).ravel()
        return np.concatenate([inner, [self.low, self.high]]), np.log(half * _WEIGHTS).ravel()

    def log_matrix(self, means: Floats, deviation: float) -> Floats:
        """Return ln P(point) for a normal field about each mean. An end takes all beyond it."""
        fields, log_weights = self.points()
        logs: Floats = (fields - means[:, None]) * (1 / deviation)
        ends = log_ndtr(logs[:, -2:] * -_SIDES)
        logs *= logs
        logs *= -0.5
        logs[:, :-2] += log_weights - math.log(deviation) - LOG_ROOT_TAU
        logs[:, -2:] = ends
        return logs
