"""The costs of the two kinds of error, and the threshold that they set for an output."""

import math
from dataclasses import replace

from channels.numerics.checks import finite
from networks.errors import NetworkError
from networks.model.structure import Model

_SUREST = 700.0  # Log-odds that stand for certainty.


def read_costs(value: object) -> tuple[float, float]:
    """Check the cost of a false alarm and the cost of a miss."""
    words = value.strip("[]() ").replace(",", " ").split() if isinstance(value, str) else value
    try:
        costs = finite([float(each) for each in words], "costs")  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        costs = None
    if costs is None or isinstance(value, dict) or costs.shape != (2,) or costs.min() <= 0:
        raise NetworkError(
            f"costs must be two positive numbers, [false alarm, miss], got {value!r:.60}"
        )
    return float(costs[0]), float(costs[1])


def log_odds_against(prior: float, costs: tuple[float, float]) -> float:
    """Return Bayes' threshold, ln(false alarm's cost × (1 - prior) / (miss's cost × prior))."""
    if prior in (0, 1):
        return _SUREST * (1 - 2 * prior)
    odds = math.log(costs[0] / costs[1]) + math.log((1 - prior) / prior)
    return max(-_SUREST, min(_SUREST, odds))


def weighted_prior(prior: float, costs: tuple[float, float]) -> tuple[float, float]:
    """Return a prior and a scale such that the risk is that scale × the crossover at that prior."""
    scale = costs[0] * (1 - prior) + costs[1] * prior
    return costs[1] * prior / scale, scale


def with_simple_thresholds(model: Model) -> Model:
    """Give Bayes' threshold to each `likelihood` output whose dominator is a source.

    The other outputs go on waiting for a reduction to find theirs. With even priors and costs, and
    at any node but an output, the threshold is 0.
    """
    neurons = list(model.neurons)
    for node in (node for node in model.soft_nodes if neurons[node].awaits_bayes):
        top, threshold = model.dominators[node], 0.0
        if node in model.outputs and model.uneven:
            if model.inputs[top] and not model.table:
                continue
            threshold = log_odds_against(neurons[0 if model.table else top].prior, model.costs)
        neurons[node] = neurons[node]._replace(threshold=threshold, awaits_bayes=False)
    return replace(model, neurons=neurons)
