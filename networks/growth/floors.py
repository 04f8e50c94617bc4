"""The floor: the crossover that more neurons only approach, and how growth learns of it."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from networks.engines.budget import Budget
from networks.errors import NetworkError
from networks.growth.greedy import GreedySearch
from networks.growth.moves import adjustable, cap
from networks.growth.scores import Scorecard
from networks.growth.series import Series
from networks.model.attributes import MAX_COUNT
from networks.model.building import model_for
from networks.model.reference import with_references
from networks.reduction.reducer import reduce_model
from networks.results import Reduction


def near_floor(search: GreedySearch, scores: Scorecard) -> bool:
    """Say whether the gains have all but vanished, and endless layers would do no better.

    The second question costs a reduction. If the answer is no, it is not asked again until the
    cost has grown by half.
    """
    error, target = search.log_error, search.log_target
    tolerance = 1e-6 if target is None else min(1e-3, (error - target) / 10)
    if target is not None and search.spent >= search.next_probe and _costly(search.series):
        search.next_probe = 1.5 * search.spent
        if (limit := endless_limit(search.series, scores)) and limit.log_risk > target:
            return True
    if search.spent < search.next_probe or not _elasticity(scores) < tolerance:
        return False
    limit = endless_limit(search.series, scores)
    if limit is None or (
        error - limit.log_risk < 10 * tolerance
        and limit.log_capacity - scores.now.log_capacity < 10 * tolerance
    ):
        return True
    search.next_probe = 1.5 * search.spent
    return False


def _costly(series: Series) -> bool:
    """Say whether a layer shares a factor and can fail: it is too slow to grow up to its floor."""
    models = (segment.model for segment in series.segments)
    wide = (model.neurons[node] for model in models for node in model.factor_nodes)
    return any(neuron.failure and neuron.count > 30 for neuron in wide)


def _elasticity(scores: Scorecard) -> float:
    """Return the most that doubling a layer could gain at its present rate; infinity if capped."""
    largest = 0.0
    for index in np.argsort(-scores.change):
        if scores.change[index] <= 0 or largest > 1e-3:
            break
        segment, candidate = scores.candidates[index]
        for name, change in candidate.move.changes:
            neuron = segment.model.neurons[segment.model.names.index(name)]
            scale = neuron.count / change if cap(neuron) == MAX_COUNT else math.inf
            largest = max(largest, scores.change[index] * scale)
    return largest


def endless_limit(series: Series, scores: Scorecard) -> Reduction | None:
    """Reduce the network with every layer that still gains made enormous, if that is cheap."""
    if series.options.fan_in:
        return None
    graph, endless = series.graph.copy(), set(uncapped(series))
    for (_, candidate), change in zip(scores.candidates, scores.change, strict=True):
        name = candidate.move.changes[0][0]
        if change > 0 and len(candidate.move.changes) == 1 and name in endless:
            graph.nodes[name]["count"] = 10**11 + series.graph.nodes[name].get("count", 1) % 2
    try:
        model = with_references(model_for(graph, series.output))
        neurons = [*model.neurons]
        for node in (node for node in model.factor_nodes if neurons[node].count >= 10**11):
            # Among so many the share that is silent is as good as fixed, which spares a sum.
            heard = round(neurons[node].count * (1 - neurons[node].failure))
            neurons[node] = neurons[node]._replace(count=max(2, heard), failure=0.0)
        model = replace(model, neurons=neurons)
        return reduce_model(model, Budget(1e8), exact=True)
    except NetworkError:
        return None


def uncapped(series: Series) -> list[Hashable]:
    """Return the nodes that could grow without end."""
    return [
        segment.model.names[node]
        for segment in series.segments
        for node in adjustable(segment.model, series.options.frozen)
        if cap(segment.model.neurons[node]) == MAX_COUNT
    ]
