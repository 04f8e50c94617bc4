"""The floor: the risk that more neurons only approach, its cause, and how growth learns of it."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from scipy.special import betainc

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats
from networks.engines.budget import Budget
from networks.errors import NetworkError
from networks.growth.greedy import GreedySearch
from networks.growth.history import Floor
from networks.growth.moves import Moves, cap, is_free
from networks.growth.scores import Scorecard
from networks.growth.series import Series
from networks.model.attributes import CHANNEL_ATTRIBUTES, MAX_COUNT
from networks.model.building import Graph, model_for
from networks.model.parts import crossover_of, hard
from networks.results import Reduction

_LIMIT_WORK = Budget(1e8)


def floor_in_sight(search: GreedySearch) -> bool:
    """Say whether a floor above the target is proved, and growing towards it would be slow.

    It looks at the start, and whenever the cost has doubled. A few exact layers come near their
    floor in no time, so those are left to grow.
    """
    series = search.series
    if search.log_target is None or search.spent < search.next_look:
        return False
    search.next_look = 2 * search.spent + 1e-9
    quick = all(each.small and each.result.certainty == "exact" for each in series.segments)
    if series.options.fan_in or not quick:
        search.floor = _foreseen(search, search.log_target)
    return search.floor is not None


def _foreseen(search: GreedySearch, log_target: float) -> Floor | None:
    series, output = search.series, search.model.neurons[-1]
    floors = [_under_fan_in(series, log_target)]
    own = hard(output.noise)
    if own.bias >= 0 and series.segments[0].result.source_prior is None:
        # Even if the output always decided rightly, its own channel would follow.
        flips = np.array([own.p01, own.p10]) * (1 - output.failure) + output.failure / 2
        if (floor := float(series.log_error(BinaryChannel(*flips)))) > log_target:
            floors.append(Floor(math.exp(floor), series.output))
    return max(filter(None, floors), key=lambda found: found.floor or 0, default=None)


def _under_fan_in(series: Series, log_target: float) -> Floor | None:
    """Reduce the network in which each neuron is as good as the deepest tree of its copies.

    That bounds a symmetric network whose votes are all full, or read a single layer.
    """
    options, fan_in = series.options, series.options.fan_in
    if not (fan_in and options.symmetric):
        return None
    graph = series.graph.copy()
    moves = Moves(model := model_for(graph, series.output), options)
    deepened = []
    for node in moves.changing:
        neuron, data, readers = (
            model.neurons[node],
            graph.nodes[model.names[node]],
            moves.readers[node],
        )
        if crossover_of(neuron.noise) > 0.5:
            return None
        if moves.fits((node, 1)):
            if any(len(model.inputs[reader]) > 1 for reader in readers):
                return None
            data["count"] = min(fan_in, cap(neuron))
        if is_free(neuron) and fan_in >= 3:
            deepened.append((model.names[node], crossover_of(neuron.noise)))
    if not deepened:
        return None
    errors = at_any_depth(np.array([error for _, error in deepened]), fan_in, options.voter_noise)
    for (name, _), error in zip(deepened, errors.tolist(), strict=True):
        _set_noise(graph, name, error)
    limit = _reduced(series, graph)
    if limit is None or limit.log_risk <= log_target:
        return None
    shares = series.work.sensitivity(graph, series.output).shares
    if sum(shares.get(name, 0.0) for name, _ in deepened) > sum(shares.values()) / 2:
        return Floor(limit.risk, voter_crossover=options.voter_noise)
    return Floor(limit.risk, next(iter(shares), None))


def at_any_depth(errors: Floats, fan_in: int, voter: float) -> Floats:
    """Return the least error of a tree of noisy majority votes, over neurons with these errors.

    A level helps only above the fixed point of p → voter + (1 - 2 × voter) × majority(p), and
    deeper trees approach that point. It is found by bisection.
    """
    half, low, high = (fan_in + 1) // 2, np.zeros_like(errors), errors
    for _ in range(200 if voter else 0):
        middle = (low + high) / 2
        helps = voter + (1 - 2 * voter) * betainc(half, half, middle) < middle
        low, high = np.where(helps, low, middle), np.where(helps, middle, high)
    return high if voter else low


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
        # A segment that tries only its best moves may have as good a one at every node.
        scale = 1.0 if segment.small else len(segment.model) / len(candidate.move.nodes)
        for name, change in candidate.move.changes:
            neuron = segment.model.neurons[segment.moves.number[name]]
            scale = max(scale, neuron.count / change if cap(neuron) == MAX_COUNT else math.inf)
        largest = max(largest, scores.change[index] * scale)
    return largest


def endless_limit(series: Series, scores: Scorecard) -> Reduction | None:
    """Reduce the network with every layer that still gains made enormous, if that is cheap."""
    if series.options.fan_in or not all(segment.small for segment in series.segments):
        return None
    graph, endless = series.graph.copy(), set(uncapped(series))
    for (_, candidate), change in zip(scores.candidates, scores.change, strict=True):
        name, *others = candidate.move.nodes
        if change > 0 and candidate.move.tripled:
            _set_noise(graph, name, series.options.voter_noise)
        elif change > 0 and not others and name in endless:
            graph.nodes[name]["count"] = 10**11 + series.graph.nodes[name].get("count", 1) % 2
    return _reduced(series, graph)


def uncapped(series: Series) -> list[Hashable]:
    """Return the nodes that could grow without end."""
    return [
        segment.model.names[node]
        for segment in series.segments
        for node in sorted(segment.moves.changing)
        if cap(segment.model.neurons[node]) == MAX_COUNT
    ]


def _set_noise(graph: Graph, node: Hashable, crossover: float) -> None:
    """Make a crossover the only noise in a neuron and in the wires into it."""
    for data in [graph.nodes[node], *(data for *_, data in graph.in_edges(node, data=True))]:
        for name in (*CHANNEL_ATTRIBUTES, "failure"):
            data.pop(name, None)
    graph.nodes[node]["crossover"] = crossover


def _reduced(series: Series, graph: Graph) -> Reduction | None:
    try:
        model = model_for(graph, series.output)
        neurons = [*model.neurons]
        for node in (node for node in model.factor_nodes if neurons[node].count >= 10**11):
            # Among so many the share that is silent is as good as fixed, which spares a sum.
            heard = round(neurons[node].count * (1 - neurons[node].failure))
            neurons[node] = neurons[node]._replace(count=max(2, heard), failure=0.0)
        result = series.work.reduce(replace(model, neurons=neurons), _LIMIT_WORK)
    except NetworkError:
        return None
    return result if result.certainty == "exact" else None
