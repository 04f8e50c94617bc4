"""The stages of a chain of layers, and their best widths where each stage stands alone.

Where every neuron of a layer reads the same vote, the chain is a cascade. The biases of symmetric
stages multiply, so their losses -ln(bias) add, and the choice is a knapsack problem.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import channels
from channels.binary import BSC, BinaryChannel
from channels.majority_vote import majority
from channels.numerics.checks import Floats, Indices
from channels.numerics.logarithms import BIAS_SIGN, LN2, LOG_BIAS, ignore_float_errors, log_sum
from networks.designs.knapsack import ItemClass, choose
from networks.designs.pareto import ROUNDING, pareto_front
from networks.engines.budget import Budget
from networks.model.building import restrict_to_outputs
from networks.model.decisions import weighted_prior
from networks.model.parts import PLAIN_NEURON, PLAIN_WIRE, Neuron, as_channel, hard, is_binary
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.reduction.reducer import reduce_model
from networks.results import Reduction
from networks.rules.majority import MAJORITY
from networks.rules.soft import LIKELIHOOD
from networks.rules.winner import WINNER
from networks.text import probability_text

_MOST_WIDTHS = 4_000_000  # Tried in all by formula.
MOST_REDUCTIONS = 5000
_WORK, _EXACT_WORK = Budget(operations=1e8), Budget(operations=3e9)  # For one candidate.


class WidthRange(NamedTuple):
    """A node, the range of its width, and the price of a neuron."""

    node: int
    least: int
    most: int
    cost: float

    def widest(self, budget: float) -> int:
        """Return the greatest width that `budget` pays for."""
        return int(min(self.most, self.least + budget * (1 + ROUNDING) / self.cost))


def added_cost(layers: list[WidthRange], widths: tuple[int, ...]) -> float:
    """Return the price of the neurons that these widths add."""
    return math.fsum((w - x.least) * x.cost for x, w in zip(layers, widths, strict=True))


def separates(model: Model) -> bool:
    """Say whether the chain is a cascade of stages that do not depend on each other.

    They are symmetric, but for a first layer with a bare spectrum. Its bias still multiplies the
    others', which gives the crossover at equal priors and costs. With uneven ones, a `likelihood`
    output is asymmetric too, since it takes Bayes' threshold.
    """
    last = len(model) - 1
    if is_spectral(model.neurons[1]) and (
        model.uneven or any(n.rule is not MAJORITY for n in model.neurons[3:])
    ):
        return False
    if model.uneven and model.neurons[last].awaits_bayes:
        return False
    for node in range(1, last + 1):
        neuron, (wire,) = model.neurons[node], model.wires[node]
        if node > 1 and is_spectral(neuron):
            return False
        if node not in (1, last) and wire != PLAIN_WIRE:
            return False
        if node > 2 and neuron.rule.soft and not is_binary(model.neurons[node - 1].noise):
            return False
        if 1 < node < last and neuron.rule is WINNER and is_binary(model.neurons[node - 1].noise):
            return False  # Each copy follows a voter of its own.
        for noise in (neuron.noise, wire.noise):
            decision = hard(noise)
            even = is_binary(noise) or (
                isinstance(noise, channels.GaussianChannel) and noise.var0 == noise.var1
            )
            if not even or not decision.symmetric or decision.logs[BIAS_SIGN] < 0:
                return False
    return model.plain


def is_spectral(neuron: Neuron) -> bool:
    """Say whether the layer's neurons lie along eigenvectors, and so are unequal and asymmetric."""
    return bool(neuron.spectrum or neuron.layer) and neuron.noise is None


@ignore_float_errors
def by_stage(model: Model, layers: list[WidthRange], limit: float, goal: float) -> tuple[int, ...]:
    """Solve the knapsack. For a target, try wider layers until the cheapest answer is seen."""
    end = model.neurons[-1]
    fixed = float(_log_loss(majority(hard(end.noise), count=1, failure=end.failure)))
    if goal == -math.inf:
        options = [_options(model, layer, limit, len(layers)) for layer in layers]
        return _chosen(options, fixed, limit, -math.inf)
    # A symmetric chain's risk is its crossover times the mean cost of an error.
    log_cost = math.log(weighted_prior(model.neurons[0].prior, model.costs)[1])
    allowed = float(_log_loss(BSC(min(math.exp(goal - log_cost), 0.5))))
    _check_floor(model, layers, fixed, allowed, goal, log_cost)
    spend = min(limit, 32 * min(layer.cost for layer in layers))
    found: dict[WidthRange, tuple[Indices, ItemClass]] = {}
    growing = layers
    while True:
        found |= {layer: _options(model, layer, spend, len(layers)) for layer in growing}
        options = list(found.values())
        # A loss below the rounding error of the allowance is as good as none.
        growing = [
            layer
            for layer in growing
            if layer.widest(spend) < layer.most and found[layer][1].log_loss[-1] > allowed - 37
        ]
        cost = math.inf
        if log_sum(np.array([fixed, *(items.log_loss[-1] for _, items in options)])) <= allowed:
            widths = _chosen(options, fixed, math.inf, allowed)
            cost = added_cost(layers, widths)
            if cost <= (spend if growing else limit) * (1 + ROUNDING):
                return widths
        if spend == limit or not growing:
            return _chosen(options, fixed, min(limit, 1e300), -math.inf)
        spend = min(limit, cost, 2 * spend)


def _chosen(
    options: list[tuple[Indices, ItemClass]], fixed: float, budget: float, allowed: float
) -> tuple[int, ...]:
    classes = [ItemClass(np.zeros(1), np.array([fixed])), *(items for _, items in options)]
    if allowed == math.inf or any(items.log_loss[-1] == math.inf for items in classes):
        return tuple(int(counts[0]) for counts, _ in options)  # Any widths are as good.
    _, *picks = choose(classes, budget, allowed)
    return tuple(int(counts[i]) for (counts, _), i in zip(options, picks, strict=True))


def _check_floor(
    model: Model,
    layers: list[WidthRange],
    fixed: float,
    allowed: float,
    goal: float,
    log_cost: float,
) -> None:
    """Refuse a target that the widest layers would miss."""
    floors = []
    for layer in layers:
        if _has_formula(model, layer.node) or model.neurons[layer.node].has_factor:
            floors.append(float(_losses(model, layer.node, np.array([layer.most]))[0]))
        elif layer.most - layer.least < MOST_REDUCTIONS:
            floors.append(_options(model, layer, math.inf, 1)[1].log_loss[-1])
        else:
            floors.append(-math.inf)
    losses = np.array([*floors, fixed])
    if (total := np.logaddexp.reduce(losses)) > allowed:
        worst = model.names[int(losses.argmax()) + 1]
        floor = total - LN2 if total < -40 else math.log(-np.expm1(-np.exp(total)) / 2)
        raise ValueError(
            f"no widths reach a {model.measure} of {probability_text(goal)}: the floor is "
            f"{probability_text(floor + log_cost)}, and node {worst!r} adds most to it"
        )


def _has_formula(model: Model, node: int) -> bool:
    """Say whether one array operation gives a layer's stage at every width."""
    neuron, rule = model.neurons[node], model.neurons[node + 1].rule
    if neuron.has_factor:
        return False
    if is_spectral(neuron) or not model.wires[node][0] == model.wires[node + 1][0] == PLAIN_WIRE:
        return False
    pooled = rule is LIKELIHOOD and not neuron.failure
    return is_binary(neuron.noise) or rule is MAJORITY or pooled


def _options(
    model: Model, layer: WidthRange, spend: float, layers: int
) -> tuple[Indices, ItemClass]:
    """Return the widths of one layer that gain over all narrower ones, with their cost and loss."""
    neuron, widest = model.neurons[layer.node], layer.widest(spend)
    by_formula = _has_formula(model, layer.node)
    if widest - layer.least >= (most := _MOST_WIDTHS // layers if by_formula else MOST_REDUCTIONS):
        raise ValueError(
            f"node {model.names[layer.node]!r}: widths up to {widest:,} would have to be tried, "
            f"and the limit is {most:,} of them; give a smaller budget or a max_count"
        )
    counts = np.arange(layer.least, widest + 1)
    if by_formula and is_binary(neuron.noise) and not neuron.failure:
        counts = counts[(counts % 2 == 1) | (counts == layer.least)]  # 2n vote as 2n - 1 do.
    cost = (counts - layer.least).astype(np.float64) * layer.cost
    loss = _losses(model, layer.node, counts)
    kept = pareto_front(cost, loss)
    return counts[kept], ItemClass(cost[kept], loss[kept])


def _losses(model: Model, node: int, counts: Indices) -> Floats:
    """Return the logarithm of a layer's loss at each of these widths."""
    neuron, rule = model.neurons[node], model.neurons[node + 1].rule
    if not _has_formula(model, node):
        # The layer alone, between a source and a perfect reader with the next node's rule.
        neurons = [PLAIN_NEURON, neuron._replace(rule=MAJORITY), Neuron(rule=rule)]
        wires = [[], model.wires[node], model.wires[node + 1]]
        alone = Model(model.names[node - 1 : node + 2], neurons, [[], [0], [1]], wires, (2,))
        stages = [reduce_at(alone, {1: count}).channel.logs for count in counts.tolist()]
        return _log_loss(BinaryChannel.from_logs(stages))
    if rule is LIKELIHOOD and not is_binary(neuron.noise):
        return _log_loss(channels.likelihood_vote(as_channel(neuron.noise), count=counts).hard())
    if rule is WINNER:  # It follows any one bit that arrives.
        return _log_loss(majority(hard(neuron.noise), count=1, failure=neuron.failure**counts))
    shared = {"failure": neuron.failure, "correlation": neuron.correlation}
    return _log_loss(majority(hard(neuron.noise), count=counts, **shared))


@ignore_float_errors
def _log_loss(stage: BinaryChannel) -> Floats:
    """Return ln(-ln bias), with its digits for a stage that is nearly perfect or useless."""
    log_flip, log_bias = stage.log_crossover, stage.logs[..., LOG_BIAS]
    return np.where(log_flip < -40, log_flip + LN2, np.log(-log_bias))


def reduce_at(model: Model, counts: dict[int, int], exact: bool = False) -> Reduction:
    """Reduce the model with these counts on its nodes. An `exact` answer may take more work."""
    neurons = [n._replace(count=counts.get(node, n.count)) for node, n in enumerate(model.neurons)]
    ready = with_references(restrict_to_outputs(replace(model, neurons=neurons)))
    return reduce_model(ready, _EXACT_WORK if exact else _WORK, exact=exact)
