"""Which moves to try first, where there are too many to try them all."""

from collections.abc import Hashable
from itertools import chain

from networks.engines.budget import Budget
from networks.model.building import Graph
from networks.model.parts import crossover_of
from networks.model.structure import Model
from networks.sizing.moves import Move
from networks.sizing.weakness import sensitivity


def by_promise(moves: list[Move], graph: Graph, model: Model, budget: Budget) -> list[Move]:
    """Return the moves in order of what the network's derivatives suggest that they are worth.

    A twin helps in two ways: it brings fresh evidence if it reads a source, and anywhere it
    averages out the neuron's own noise. Nodes are taken from the two rankings in turn. Removals
    start with the nodes whose evidence is worth least.
    """
    slopes = sensitivity(graph, model.names[model.outputs[0]], budget=budget)
    sources = set(model.sources)
    evidence: dict[Hashable, tuple[float, float]] = {}
    averaging: dict[Hashable, float] = {}
    for name, neuron, inputs in zip(model.names, model.neurons, model.inputs, strict=True):
        noise = crossover_of(neuron.noise)
        slope, bias = slopes.get(name, 0.0) / neuron.count, (1 - 2 * noise) / neuron.cost
        evidence[name] = slope * bias, bias  # The bias alone ranks if the slopes underflow.
        if not sources.issuperset(inputs):
            averaging[name] = slope * bias * noise
    order = sorted(evidence, key=evidence.__getitem__)
    if moves[0].changes[0][1] > 0:
        first = [name for name in reversed(order) if name not in averaging]
        second = sorted(averaging, key=averaging.__getitem__, reverse=True)
        order = [*chain.from_iterable(zip(first, second, strict=False)), *first, *second]
    place = {name: index for index, name in enumerate(dict.fromkeys(order))}
    return sorted(moves, key=lambda move: max(place[node] for node, _ in move.changes))
