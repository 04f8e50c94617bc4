"""From what the rules or an engine computed to a `Reduction`."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.cascades import cascade
from channels.numerics.checks import Floats
from channels.numerics.logarithms import (
    BIAS_SIGN,
    LOG_BIAS,
    LOG_FLIPS,
    LOG_MATRIX,
    LOG_P00,
    LOG_P01,
    LOG_ROWS,
)
from networks.engines.protocol import Estimate, Exact
from networks.model.structure import Model
from networks.results import Reduction, Step

ANY_OUTPUT = "any output"


def _exact(model: Model, channel: BinaryChannel, prior: float, constant: bool) -> Reduction:
    """Return the result for the channel from a reference bit that is 1 with probability `prior`."""
    if prior == 0.5 or channel.symmetric:
        crossover, log_crossover = float(channel.crossover), float(channel.log_crossover)
    else:
        crossover = float((1 - prior) * channel.p01 + prior * channel.p10)
        log_crossover = float(
            np.logaddexp.reduce(_log([1 - prior, prior]) + channel.logs[LOG_FLIPS])
        )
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
        output=_output_name(model),
        assumptions=model.assumptions,
    )


def _log(values: ArrayLike) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(values, np.float64))


def symmetrise(channel: BinaryChannel) -> BinaryChannel:
    """Return a BSC if only rounding tells the two flip probabilities apart."""
    logs = channel.logs
    if np.allclose(logs[LOG_ROWS[0]], logs[LOG_ROWS[1]][::-1], rtol=1e-14, atol=1e-13):
        return BinaryChannel.from_logs(
            logs[[LOG_P00, LOG_P01, LOG_P01, LOG_P00, LOG_BIAS, BIAS_SIGN]]
        )
    return channel


def from_source(model: Model, channel: BinaryChannel) -> Reduction:
    """Return the exact result, given the channel from the lone source to the output."""
    assert model.references
    prior = model.neurons[model.sources[0]].prior
    if model.references[0] == (0, 1):
        return _exact(model, channel, prior, constant=False)
    if model.references[0] == (1, 0):
        return _exact(model, cascade([1.0, channel]), 1 - prior, constant=False)
    log_joint = np.full((2, 2), -np.inf)
    weighted = _log([[1 - prior], [prior]]) + channel.logs[LOG_MATRIX].reshape(2, 2)
    log_joint[model.references[0][0]] = np.logaddexp(*weighted)
    return from_joint(model, log_joint)


def from_joint(model: Model, log_joint: Floats) -> Reduction:
    """Return the exact result, given ln P(reference, output) up to a constant."""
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
        _exact(model, symmetrise(channel), math.exp(rows[1] - total), constant),
        crossover=crossover,
        log_crossover=log_crossover,
        interval=(crossover, crossover),
    )


def from_engine(model: Model, found: Exact | Estimate) -> Reduction:
    """Return the result for whatever an engine found."""
    if isinstance(found, Estimate):
        fields = found._asdict()
        return replace(from_joint(model, fields.pop("log_joint")), **fields)
    return (
        from_source(model, found) if isinstance(found, BinaryChannel) else from_joint(model, found)
    )


def resolved_by(
    method: str,
    result: Reduction,
    knot: Model,
    then: Callable[[Step], Sequence[Step]] | None = None,
) -> Reduction:
    """Record that `method` resolved the whole of `knot`. `then` adds it to the earlier steps."""
    step = knot_step(method, knot, result.channel)
    return replace(result, steps=then(step) if then else [step], stages=[step])


def knot_step(method: str, knot: Model, channel: BinaryChannel) -> Step:
    """Return the step in which one method resolves a whole model."""
    inside = [node for node, inputs in enumerate(knot.inputs) if inputs]
    start = knot.names[0] if len(knot.sources) == 1 else None
    size, names = sum(knot.neurons[v].count for v in inside), [knot.names[v] for v in inside]
    return Step(method, start, _output_name(knot), size, channel, nodes=names)


def _output_name(model: Model) -> Hashable:
    return model.names[model.outputs[0]] if len(model.outputs) == 1 else ANY_OUTPUT
