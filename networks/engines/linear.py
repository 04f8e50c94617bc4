"""Linear neurons in closed form: given the sources, the output's value is normal.

One pass backwards finds the gain g from each neuron to the output. The output's mean is then
Σ g × (what each neuron adds by itself), and its variance is Σ g² × (each noise's variance).
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from channels.binary import BinaryChannel
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Floats
from channels.numerics.logarithms import ignore_float_errors, log_sum, normalise
from channels.numerics.normal import log_between
from networks.engines.protocol import Exact, Job, Plan, Progress
from networks.errors import BudgetError
from networks.model.analog import Layer, copies_variance, layers_of, levels
from networks.model.parts import PLAIN_WIRE, layer_of
from networks.model.reference import reference_bits
from networks.model.structure import Model, is_plain
from networks.rules.analog import LINEAR

_MOST_SOURCES = 16


def plan(job: Job) -> Plan[Exact] | None:
    """Plan the closed form, if the model is linear or has no noise at all."""
    model = job.model
    if model.outputs != (len(model) - 1,) or len(model.sources) > _MOST_SOURCES:
        return None
    if model.noisy and not _is_linear(model):
        return None
    cases, edges = 2 ** len(model.sources), sum(map(len, model.inputs))

    def run(progress: Progress) -> Exact:
        return _answer(model)

    purpose = "the closed form of its linear neurons"
    return Plan("closed form", purpose, edges * (5.0 + cases / 10), 30.0 * cases * len(model), run)


def _is_linear(model: Model) -> bool:
    """Say whether all neurons are linear, or are Gaussian neurons on a source.

    The output may have any activation if it has no noise, since only its sign is read.
    """
    for step in layers_of(model):
        if isinstance(step, int):
            if not is_sensor(model, step) or type(model.neurons[step].noise) is not GaussianChannel:
                return False
        elif step.others or (
            step.rule.name != LINEAR and (len(model) - 1 not in step.nodes or step.variances.any())
        ):
            return False
    return model.neurons[-1].rule.analog and not any(n.failure for n in model.neurons)


def is_sensor(model: Model, node: int) -> bool:
    """Say whether a neuron only sends the bit of one source through its own channel."""
    (sender, *others), wires = model.inputs[node], model.wires[node]
    direct = not others and not model.inputs[sender] and wires[0] == PLAIN_WIRE
    return direct and is_plain(model.neurons[node], wires)


@ignore_float_errors
def _answer(model: Model) -> Exact:
    sources = len(model.sources)
    cases = (np.arange(2**sources) >> np.arange(sources)[:, None] & 1).astype(np.uint8)
    priors = np.array([[model.neurons[source].prior] for source in model.sources])
    log_priors = np.log(np.where(cases, priors, 1 - priors)).sum(axis=0)
    if not model.references:
        cases, log_priors = cases[:, log_priors > -np.inf], log_priors[log_priors > -np.inf]
    scores = _scores(model, cases) if model.noisy else np.full(len(log_priors), np.nan)
    if np.isnan(scores).any():  # No noise reaches the output.
        scores = np.where(reference_bits(model, cases)[-1], np.inf, -np.inf)
    logs = log_ndtr(np.column_stack([-scores, scores]))
    if model.references:
        low, high = np.sort(scores)
        bias = log_between(low, high, high - low), np.sign(scores[1] - scores[0])
        known = bias if np.isfinite(scores).all() else None
        return BinaryChannel.from_logs(
            normalise(logs[0, 0], logs[0, 1], logs[1, 0], logs[1, 1], known)
        )
    ones, logs = reference_bits(model, cases)[-1] > 0, logs + log_priors[:, None]
    return np.array([log_sum(logs[~ones], 0), log_sum(logs[ones], 0)])


def _scores(model: Model, cases: Array) -> Floats:
    """Return the output's mean over its deviation, in each case of the sources' bits."""
    counts = np.array([neuron.count for neuron in model.neurons], np.float64)
    gains, means, variances = np.zeros(len(model)), *np.zeros((2, cases.shape[1]))
    gains[-1], bits = 1.0, dict(zip(model.sources, cases, strict=True))
    for step in reversed(layers_of(model)):
        if isinstance(step, Layer):
            gains[step.senders] += (gains[step.nodes] * counts[step.nodes]) @ step.weights
    if not np.isfinite(gains).all():
        raise BudgetError("the gain from a neuron to the output is too large for a float")
    gains /= abs(gains).max()  # So that their squares do not overflow.
    factors: dict[tuple[Hashable, int], Any] = defaultdict(float)
    for step in layers_of(model):
        if isinstance(step, Layer):
            own, copies = gains[step.nodes], counts[step.nodes]
            means -= (own * copies) @ step.thresholds
            variances += own**2 @ step.total_variances
            if step.spreads is not None:
                variances += (own**2 * copies) @ (step.spreads @ counts[step.senders])
        else:
            neuron, bit = model.neurons[step], bits[model.inputs[step][0]]
            assert isinstance(neuron.noise, GaussianChannel)
            spread = np.array([neuron.noise.var0, neuron.noise.var1]) * copies_variance(neuron)
            means += gains[step] * neuron.count * levels(neuron.noise)[bit]
            if neuron.loadings:  # One of a covariance layer, whose factors' gains add.
                weights = gains[step] * np.sqrt(spread)[:, None] * neuron.loadings.rows
                factors[layer_of(model.names[step]), model.inputs[step][0]] += weights
                spread *= 1 - (neuron.loadings.rows**2).sum(axis=1).clip(max=1)
            variances += gains[step] ** 2 * spread[bit]
    for (_, source), weights in factors.items():
        variances += (weights**2).sum(axis=1)[bits[source]]
    return np.asarray((means + gains[model.sources] @ (2.0 * cases - 1)) / np.sqrt(variances))
