"""Bayes' threshold for a `likelihood` output that hears of the truth only through another neuron.

Let the reference bit reach that neuron over a channel with probabilities pᵢⱼ, and let Λ be the
likelihood ratio of what the neuron sent. Deciding 1 costs least when

    cost of a miss × prior × (p10 + p11 Λ) > cost of a false alarm × (1 - prior) × (p00 + p01 Λ).
"""

import math
from dataclasses import replace

from networks.engines.budget import DEFAULT_BUDGET, Meter
from networks.model.decisions import log_odds_against
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.reduction.exact import Remainder, Solver


def with_bayes_thresholds(model: Model) -> Model:
    """Set the threshold of every output that still waits for Bayes'."""
    neurons = list(model.neurons)
    for node in (node for node in model.outputs if neurons[node].awaits_bayes):
        part = with_references(model.cone([model.dominators[node]]))
        earlier = [neuron._replace(awaits_bayes=False) for neuron in part.neurons]
        if node in model.detectors:  # The value is its evidence, and no part of what comes before.
            earlier[-1] = earlier[-1].as_decider()
        part = replace(part, neurons=earlier)
        before = Solver(Meter(DEFAULT_BUDGET)).reduce(part)
        if isinstance(before, Remainder):
            from networks.reduction.approximation import approximate

            before = approximate(part, before, DEFAULT_BUDGET, 0, None)
        odds = math.exp(log_odds_against(before.prior, model.costs))
        (p00, p01), (p10, p11) = before.channel.matrix.tolist()
        against, towards = odds * p00 - p10, p11 - odds * p01
        neuron = neurons[node]._replace(awaits_bayes=False)
        if against > 0 and towards > 0:
            neurons[node] = neuron._replace(threshold=math.log(against / towards))
        elif model.references and (against > 0 or towards > 0):  # No evidence could sway it.
            never = math.copysign(model.fan_in(node) + 1.0, against - towards)
            neurons[node] = neuron.as_relay()._replace(threshold=never)
        else:
            neurons[node] = neuron._replace(threshold=math.copysign(700.0, against - towards))
    return replace(model, neurons=neurons)
