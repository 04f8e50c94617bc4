"""Growing a sampled analog network: copies go where their mean removes the most noise.

One copy changes the error far less than sampling can see. So copies are ranked by gradients, and
added in rounds. If a neuron with n copies causes the variance c, one more removes c / (n + 1).
"""

import heapq
import math
from collections import Counter
from dataclasses import replace

import numpy as np

from channels.numerics.checks import Floats
from networks.engines.trials.gradients import importances, is_smooth
from networks.errors import NetworkError, listing
from networks.growth.history import Change, Growth, Stop
from networks.growth.moves import cap
from networks.growth.request import Request
from networks.growth.work import Work
from networks.model.analog import rule_of
from networks.model.attributes import MAX_COUNT, read_neuron
from networks.model.building import Graph, model_for, with_defaults
from networks.model.parameters import filled, parameters_of
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.reduction.measurement import only_rows
from networks.results import Reduction, with_independent_copies

_ROUNDS = 6  # In which a budget is spent.
_STRIDE = 0.01  # A neuron with many copies gains them in steps of this share.
_CHOOSING_FOLDS = 2  # Copies are chosen on these folds of the rows, and judged on the others.


def add_averaged_copies(graph: Graph, request: Request) -> Growth | None:
    """Grow the neurons whose copies are averaged, or return None if this method does not suit."""
    model = with_references(model_for(graph, request.output))
    if not (model.analog and is_smooth(model)) or request.options.fan_in:
        return None
    wanted = set(graph if request.nodes is None else request.nodes)
    hidden = [v for v in range(len(model.sources), len(model) - 1) if model.names[v] in wanted]
    free = [node for node in hidden if rule_of(model.neurons[node]).averaged]
    if not free or (result := _judged(model, request.work)).certainty == "exact":
        return None
    endless = [model.names[node] for node in free if cap(model.neurons[node]) == MAX_COUNT]
    if endless and request.budget == math.inf and request.target is None:
        raise NetworkError(f"give a budget or a target: nothing caps {listing(endless)}")
    grown, changes = with_defaults(graph).copy(), [Change.of(result, {})]
    while not (stopped := _why_stop(result, changes, request)):
        spent = changes[-1].cost
        request.work.charge(operations := request.work.trial.operations / 2)
        worth = importances(_on_folds(model, choosing=True), operations, 0)
        left = request.allowance - spent
        share = min(request.budget / _ROUNDS, max(spent / 2, len(free) / 8))
        share = request.budget / _ROUNDS if request.target is None else share
        added, cost = _allotted(model, free, worth, min(share, left), left)
        if not added:
            room = [node for node in free if model.neurons[node].count < cap(model.neurons[node])]
            stopped = "budget" if worth[room].any() else "no gain" if room else "saturated"
            break
        neurons = list(model.neurons)
        for node, more in added.items():
            data = grown.nodes[model.names[node]]
            data["count"] = neurons[node].count + more
            neurons[node] = read_neuron(filled(data, parameters_of(graph)), source=False)
        model = replace(model, neurons=neurons)
        result = _judged(model, request.work)
        changes.append(
            Change.of(result, {model.names[v]: n for v, n in added.items()}, spent + cost)
        )
        request.report((spent + cost) / request.budget)
    if stopped != "target":
        result = _judged(model, request.work, share=1)
    start, *steps = changes
    return Growth(
        grown, with_independent_copies(result) if steps else result, start, steps, stopped
    )


def _on_folds(model: Model, choosing: bool) -> Model:
    if not model.table:
        return model
    return only_rows(model, (model.table.folds < _CHOOSING_FOLDS) == choosing)


def _judged(model: Model, work: Work, share: float = 0.0) -> Reduction:
    return work.answer_model(_on_folds(model, choosing=False), share)


def _why_stop(result: Reduction, changes: list[Change], request: Request) -> Stop | None:
    """Stop at the target, with the work, or once the errors are too few or have stopped falling."""
    if request.is_met_by(result):
        return "target"
    if request.work.exhausted:
        return "work"
    if request.target is None:
        return None
    stalled = len(changes) > 8 and changes[-1].log_crossover > changes[-5].log_crossover - 0.02
    return "unresolved" if stalled or not result.interval[0] else None


def _allotted(
    model: Model, free: list[int], worth: Floats, share: float, left: float
) -> tuple[Counter[int], float]:
    """Add the copies that gain most for their cost, until they cost `share`, but at most `left`."""
    heap = [(-worth[v] / (model.neurons[v].count + 1) / model.neurons[v].cost, v) for v in free]
    heapq.heapify(heap)
    added, cost = Counter[int](), 0.0
    while heap and heap[0][0] < 0 and (cost < share or not added):
        gain, node = heapq.heappop(heap)
        neuron = model.neurons[node]
        count = neuron.count + added[node]
        room = min(cap(neuron) - count, (left - cost) / neuron.cost)
        if more := int(np.clip(_STRIDE * count, min(1, room), room)):
            added[node] += more
            cost += more * neuron.cost
            later = count + more
            heapq.heappush(heap, (gain * count * (count + 1) / (later * (later + 1)), node))
    return added, cost
