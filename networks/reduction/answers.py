"""From what the rules or an engine computed to a `Reduction`."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from channels.binary import BinaryChannel
from channels.cascades import cascade
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LOG_FLIPS, LOG_MATRIX, ignore_float_errors, pack, unpack
from networks.engines.protocol import Estimate, Exact
from networks.model.structure import Model
from networks.results import Reduction, Step

ANY_OUTPUT = "any output"

# A soft vote is integrated numerically. Past this relative error its answer is given as bounds.
EXACT_ENOUGH = 1e-8


@ignore_float_errors
def from_source(model: Model, channel: BinaryChannel) -> Reduction:
    """Return the exact result, given the channel from the lone source to the output."""
    assert model.references
    prior, (low, high) = model.neurons[0].prior, model.references[0]
    if low == high:
        weighted = np.log([[1 - prior], [prior]]) + channel.logs[LOG_MATRIX].reshape(2, 2)
        wrong = min(0.0, float(np.logaddexp(*weighted)[1 - low]))
        return replace(
            _exact(model, channel, float(low), math.exp(wrong), wrong), source_prior=prior
        )
    if low:
        channel, prior = cascade([1.0, channel]), 1 - prior
    if prior == 0.5 or channel.symmetric:
        return _exact(model, channel, prior, float(channel.crossover), float(channel.log_crossover))
    crossover = float((1 - prior) * channel.p01 + prior * channel.p10)
    log_crossover = np.logaddexp(*np.log([1 - prior, prior]) + channel.logs[LOG_FLIPS])
    return _exact(model, channel, prior, crossover, float(log_crossover))


def from_joint(model: Model, log_joint: Floats) -> Reduction:
    """Return the exact result, given ln P(reference, output) up to a constant."""
    rows = np.logaddexp(*log_joint.T)
    total, constant = np.logaddexp(*rows), rows.min() == -np.inf
    # A reference that never changes says nothing of the other row: the output ignores it.
    matrix = log_joint[[rows.argmax()] * 2] if constant else log_joint
    channel, prior = symmetrise(BinaryChannel.from_log_matrix(matrix)), math.exp(rows[1] - total)
    log_crossover = min(0.0, float(np.logaddexp(log_joint[0, 1], log_joint[1, 0]) - total))
    result = _exact(model, channel, prior, math.exp(log_crossover), log_crossover)
    return replace(result, capacity=0.0, log_capacity=-math.inf) if constant else result


def from_engine(method: str, found: Exact | Estimate, model: Model, knot: Model) -> Reduction:
    """Return the result for `model`, given what an engine found for the `knot` that was left."""
    if isinstance(found, Estimate):
        result = replace(
            from_joint(model, found.log_joint),
            crossover=math.exp(found.log_crossover),
            log_crossover=found.log_crossover,
            certainty=found.certainty,
            interval=found.interval,
            trials=found.trials,
            assumptions=(*model.assumptions, *found.assumptions),
        )
    elif isinstance(found, BinaryChannel):
        result = from_source(model, found)
    else:
        result = from_joint(model, found)
    step = knot_step(method, knot, result.channel)
    return replace(result, steps=[step], stages=[step])


def _exact(model: Model, channel: BinaryChannel, prior: float, p: float, log_p: float) -> Reduction:
    """Return the result whose crossover is `p`, when the reference bit is 1 with chance `prior`."""
    log_capacity = float(channel.log_capacity)
    return Reduction(
        channel=channel,
        crossover=p,
        log_crossover=log_p,
        capacity=math.exp(log_capacity),
        log_capacity=log_capacity,
        prior=prior,
        certainty="exact",
        interval=(p, p),
        steps=(),
        stages=(),
        model=model,
        output=_output_name(model),
        assumptions=model.assumptions,
    )


def symmetrise(channel: BinaryChannel) -> BinaryChannel:
    """Return a BSC if only rounding tells the two flip probabilities apart."""
    p00, p01, p10, p11, bias, sign = unpack(channel.logs)
    if np.allclose([p00, p01], [p11, p10], rtol=1e-14, atol=1e-13):
        return BinaryChannel.from_logs(pack(p00, p01, p01, p00, bias, sign))
    return channel


def knot_step(method: str, knot: Model, channel: BinaryChannel) -> Step:
    """Return the step in which one method resolves a whole model."""
    inside = [node for node, inputs in enumerate(knot.inputs) if inputs]
    start = knot.names[0] if len(knot.sources) == 1 else None
    size, names = sum(knot.neurons[v].count for v in inside), [knot.names[v] for v in inside]
    return Step(method, start, _output_name(knot), size, channel, nodes=names)


def _output_name(model: Model) -> Hashable:
    return model.names[model.outputs[0]] if len(model.outputs) == 1 else ANY_OUTPUT
