"""From what the rules or an engine computed to a `Reduction`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.cascades import cascade
from channels.numerics.checks import Floats
from networks.model.structure import Model
from networks.results import Reduction, Step

CONFIDENCE = 0.99
ANY_OUTPUT = "any output"


def _exact(model: Model, channel: BinaryChannel, prior: float, constant: bool) -> Reduction:
    """The result for the channel from a reference bit that is 1 with probability `prior`."""
    if prior == 0.5 or channel.logs[1] == channel.logs[2]:
        crossover, log_crossover = float(channel.crossover), float(channel.log_crossover)
    else:
        crossover = float((1 - prior) * channel.p01 + prior * channel.p10)
        log_crossover = float(np.logaddexp.reduce(_log([1 - prior, prior]) + channel.logs[1:3]))
    log_capacity = -math.inf if constant else float(channel.log_capacity)
    return Reduction(
        channel=channel,
        crossover=crossover,
        log_crossover=log_crossover,
        capacity=math.exp(log_capacity),
        log_capacity=log_capacity,
        prior=prior,
        certainty="exact",
        interval=(crossover, crossover),
        steps=(),
        stages=(),
        model=model,
        output=model.names[model.outputs[0]] if len(model.outputs) == 1 else ANY_OUTPUT,
        assumptions=model.assumptions,
    )


def _log(values: ArrayLike) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(values, np.float64))


def evened(channel: BinaryChannel) -> BinaryChannel:
    """Return a BSC if only rounding tells the two flip probabilities apart."""
    logs = channel.logs
    if np.allclose(logs[:2], logs[3:1:-1], rtol=1e-14, atol=1e-13):
        return BinaryChannel.from_logs(logs[[0, 1, 1, 0, 4, 5]])
    return channel


def from_source(model: Model, channel: BinaryChannel) -> Reduction:
    """The exact result, given the channel from the lone source to the output."""
    assert model.references
    prior = model.neurons[model.sources[0]].prior
    if model.references[0] == (0, 1):
        return _exact(model, channel, prior, constant=False)
    if model.references[0] == (1, 0):
        return _exact(model, cascade([1.0, channel]), 1 - prior, constant=False)
    log_joint = np.full((2, 2), -np.inf)
    weighted = _log([[1 - prior], [prior]]) + channel.logs[:4].reshape(2, 2)
    log_joint[model.references[0][0]] = np.logaddexp(*weighted)
    return from_joint(model, log_joint)


def from_joint(model: Model, log_joint: Floats) -> Reduction:
    """The exact result, given ln P(reference, output) up to a constant."""
    rows = np.logaddexp(*log_joint.T)
    constant = rows.min() == -np.inf
    # A reference that never changes says nothing of the other row: the output ignores it.
    channel = BinaryChannel.from_log_matrix(
        log_joint[[rows.argmax()] * 2] if constant else log_joint
    )
    total = np.logaddexp(*rows)
    log_crossover = min(0.0, float(np.logaddexp(log_joint[0, 1], log_joint[1, 0]) - total))
    crossover = math.exp(log_crossover)
    return replace(
        _exact(model, evened(channel), math.exp(rows[1] - total), constant),
        crossover=crossover,
        log_crossover=log_crossover,
        interval=(crossover, crossover),
    )


def bounded(result: Reduction, log_low: float, log_high: float) -> Reduction:
    """Label a result whose truth lies between two bounds, rounded outwards."""
    low, high = math.exp(log_low) * (1 - 1e-12), math.exp(log_high) * (1 + 1e-12)
    return replace(result, certainty="bounds", interval=(low, min(1.0, max(high, 5e-324))))


def from_bounds(model: Model, log_joint: Floats, log_dropped: float) -> Reduction:
    """The result when a mass was dropped whose outcome is unknown: half of it counts as wrong."""
    low = float(np.logaddexp(log_joint[0, 1], log_joint[1, 0]))
    rows = np.logaddexp(*log_joint.T)
    shares = rows - np.logaddexp(*rows) if rows.max() > -np.inf else _log([0.5, 0.5])
    middle = np.logaddexp(log_joint, shares[:, None] + log_dropped - math.log(2))
    high = float(np.logaddexp(low, log_dropped))
    result = bounded(from_joint(model, middle), low, high)
    log_crossover = min(0.0, float(np.logaddexp(low, high)) - math.log(2))
    return replace(result, crossover=math.exp(log_crossover), log_crossover=log_crossover)


def confidence_interval(errors: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's interval, which covers at least at the stated rate."""
    from networks.engines.sampling import binomial_interval

    low, high = binomial_interval(errors, trials, (1 - CONFIDENCE) / 2)
    return float(low), float(high)


def row_interval(error: float, rows: float) -> tuple[float, float]:
    """Return the interval on an error that is the mean over so many independent rows."""
    rows = max(1, round(rows))
    errors = round(error * rows, 6)
    low = confidence_interval(math.floor(errors), rows)[0]
    return low, confidence_interval(math.ceil(errors), rows)[1]


def estimate(model: Model, counts: ArrayLike) -> Reduction:
    """The result for sampled counts of (reference, output). It is never 0: with no error seen, it
    is that of half an error."""
    joint = np.array(counts, np.float64)
    trials, errors = int(joint.sum()), int(joint[0, 1] + joint[1, 0])
    if not errors:
        joint += (1 - 2 * np.eye(2)) * joint.sum(axis=1, keepdims=True) / (2 * trials)
    result = replace(
        from_joint(model, _log(joint)),
        crossover=(errors or 0.5) / trials,
        certainty="estimate",
        interval=confidence_interval(errors, trials),
        trials=trials,
    )
    return resolved_by("sampling", result, model)


def resolved_by(
    method: str,
    result: Reduction,
    knot: Model,
    append: Callable[[Step], Sequence[Step]] = lambda step: [step],
) -> Reduction:
    """Record that `method` resolved the whole of `knot`. `append` adds it to the earlier steps."""
    step = knot_step(method, knot, result.channel)
    return replace(result, steps=append(step), stages=[step])


def knot_step(method: str, knot: Model, channel: BinaryChannel) -> Step:
    """The step in which one method resolves a whole model."""
    inside = [node for node, inputs in enumerate(knot.inputs) if inputs]
    return Step(
        method,
        knot.names[knot.sources[0]] if len(knot.sources) == 1 else None,
        knot.names[knot.outputs[0]] if len(knot.outputs) == 1 else ANY_OUTPUT,
        sum(knot.neurons[node].count for node in inside),
        channel,
        nodes=[knot.names[node] for node in inside],
    )
