"""Whose noise moves the output of an analog network: back-propagation through sampled trials.

In each trial the output has a *margin* m, whose sign is its bit, and a gain g from each neuron.
If the neuron's noise was e, then dm / d(variance) = g e / (2 × variance). The error changes only
through trials whose margin is near 0, so its derivative is the mean of ±δ(m) dm / d(variance).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from channels.numerics.checks import Floats, Indices
from channels.numerics.logarithms import ignore_float_errors
from networks.engines.protocol import CONFIDENCE, Seed
from networks.engines.sampling import Slopes
from networks.engines.trials.analog import AnalogProgram
from networks.engines.trials.values import AnalogStep
from networks.model.analog import Layer, layers_of
from networks.model.structure import Model

_WINDOW = 0.3  # The half-width of the kernel that stands for δ, in deviations of the margin.
_FEWEST_NEAR = 200  # With fewer trials in the window, their spread gives no sound interval.
_FEWEST_ROWS = 20  # Likewise, of the table's rows.
_FEWEST_TRIALS, _MOST_TRIALS = 4096, 2 * 10**6
_PASSES = 3  # The cost of a trial and its gradients, in trials.


class Gradients(NamedTuple):
    """Some trials, with a column for each, and a row for each neuron.

    Attributes
    ----------
    margins, deviations
        The margin, positive if the output is right, and its deviation under the Gaussian noise.
    slopes
        The derivative of that margin by each neuron's variance.
    parts
        The variance of the margin that more copies of each neuron would average out.
    """

    rows: Indices
    margins: Floats
    deviations: Floats
    slopes: Floats
    parts: Floats


def is_smooth(model: Model) -> bool:
    """Say whether real values run all the way from the sources to one output."""
    analog = all(isinstance(step, Layer) and not step.others for step in layers_of(model))
    return analog and model.outputs == (len(model) - 1,) and not model.neurons[-1].failure


def _gradients(model: Model, operations: float, rng: Seed) -> Iterator[Gradients]:
    program, seed = AnalogProgram(model), int(np.random.default_rng(rng).integers(2**63))
    trials = np.clip(operations / _PASSES / program.per_trial, _FEWEST_TRIALS, _MOST_TRIALS)
    first = len(model.sources)  # They come first, and have no noise.
    for number in range(1 + int(trials / 64 / program.words)):
        run = program.trials((seed, number), program.words, trace=True)
        gains, slopes, parts = np.zeros((3, len(model) - first, len(run.rows)))
        gains[-1] = side = 2.0 * run.references[0] - 1
        variances = np.zeros(len(side))
        for step in reversed(program.steps):
            assert isinstance(step, AnalogStep) and run.traces  # noqa: PT018
            layer, (values, noises, heard) = step.layer, run.traces[step.layer]
            own, inner = layer.nodes - first, layer.senders >= first
            gain, senders = gains[own], layer.senders[inner] - first
            slopes[own] = gain * noises / np.where(layer.variances, 2 * layer.variances, 1)
            added = gain**2 * layer.total_variances
            if step.failures.any():
                parts[own] += gain**2 * step.summed(values**2) * step.failures * (1 - step.failures)
            into = step.each(gain) * heard * (1 if step.apart else layer.counts)
            if not step.read or layer.variances.any():  # Otherwise the margin is the field.
                into *= layer.rule.activation.slope(values)
            if layer.spreads is not None:
                squares = step.summed(into**2)
                added += squares * (layer.spreads @ step.sizes)
                parts[senders] += (layer.spreads[:, inner].T @ squares) * step.sizes[inner]
            if inner.any():
                gains[senders] += layer.weights[:, inner].T @ step.summed(into)
            parts[own] += added
            variances += added.sum(axis=0)
        yield Gradients(run.rows, side * run.margins[0], np.sqrt(variances), slopes, parts)


@ignore_float_errors
def derivatives(model: Model, operations: float, rng: Seed) -> Slopes | None:
    """Estimate d(crossover) / d(variance) for each node, unless too few trials were close.

    The kernel is of fourth order. Trials on one row of a table count as one observation, so the
    intervals hold for new rows.
    """
    terms, groups, trials = [], [], 0
    for rows, margins, deviations, slopes, _ in _gradients(model, operations, rng):
        # A steep gain overstates how far the margin can move, so the usual deviation caps it.
        widths = _WINDOW * np.minimum(deviations, np.median(deviations))
        near = np.flatnonzero(abs(margins) < widths)
        squares = (margins[near] / widths[near]) ** 2
        kernel = 15 / 32 * (3 - 10 * squares + 7 * squares**2) / widths[near]
        terms.append(-kernel * slopes[:, near])
        groups.append(rows[near] + (0 if model.table else trials))
        trials += len(rows)
        if sum(map(np.size, terms)) > 2e7:
            break
    distinct, members = np.unique(np.concatenate(groups), return_inverse=True)
    if len(members) < _FEWEST_NEAR or len(distinct) < _FEWEST_ROWS:
        return None
    sums = np.array([np.bincount(members, row) for row in np.hstack(terms)]) / trials
    sums = np.pad(sums, ((len(model.sources), 0), (0, 0)))
    values, doubt = sums.sum(axis=1), ndtri((1 + CONFIDENCE) / 2) * np.linalg.norm(sums, axis=1)
    return Slopes(values, values - doubt, values + doubt)


@ignore_float_errors
def importances(model: Model, operations: float, rng: Seed) -> Floats:
    """Return each node's part of the margin's variance, summed over the trials that are close."""
    total = np.zeros(len(model))
    for _, margins, _, _, parts in _gradients(model, operations, rng):
        variances = parts.sum(axis=0)
        closeness = np.where(variances, (1 + margins**2 / (8 * variances)) ** -8 / variances, 0)
        total[len(model.sources) :] += parts @ closeness
    return total
