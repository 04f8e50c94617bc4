"""From a NetworkX graph to a validated model."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from math import isfinite
from typing import TYPE_CHECKING, Any, TypeAlias

import networkx as nx

from networks.errors import NetworkError, listing, suggestion
from networks.model.attributes import CHANNEL_ATTRIBUTES, read_neuron, read_wire, stray_numbers
from networks.model.covariance import with_layers_spelled_out
from networks.model.decisions import read_costs, with_simple_thresholds
from networks.model.parameters import filled, parameters_of
from networks.model.parts import PLAIN_NEURON, PLAIN_WIRE, Neuron, Wire, in_bulk
from networks.model.structure import Model
from networks.rules.function import FunctionRule
from networks.rules.majority import MAJORITY

if TYPE_CHECKING:
    from networks.measurement.table import Table

    Graph: TypeAlias = nx.DiGraph[Any]
else:
    Graph = nx.DiGraph

MAX_NODES = 10**7
_DEFAULTS = ("node_default", "edge_default")
# How a saved file holds those attributes of a graph that decide the answer, and have no plain form.
_PACKED = re.compile(r'\["(table|costs|parameters|(?:node|edge)_default)", (?!{})')


@in_bulk()
def build_model(graph: Graph, outputs: Iterable[Hashable] | None = None) -> Model:
    """Check the whole graph and return it as a model, leaving the graph as it was.

    The outputs default to the graph's `outputs` attribute, or else to its nodes without successors.
    """
    _check_container(graph)
    graph = with_defaults(graph)
    names, inputs, wires, ends = _read_edges(graph)
    neurons = _read_nodes(graph, names, inputs)
    model = Model(names, neurons, inputs, wires, ends, assumptions=_assumptions(graph))
    if "costs" in graph.graph:
        model = replace(model, costs=costs_of(graph))
    if table := table_of(graph):
        from networks.model.measured import with_columns

        model = with_columns(model, table, graph.nodes)
        if table.labels and model.neurons[0].prior == table.share_of_ones:
            model = replace(model, prior_rows=round(table.sizes.sum()))
    ranks = cache(lambda: {name: rank for rank, name in enumerate(graph)})
    for node, neuron in enumerate(neurons):
        if isinstance(neuron.rule, FunctionRule):
            neuron.rule.node = names[node]
        if neuron.rule is not MAJORITY and not neuron.rule.analog:
            _check_reader(model, node)
        if neuron.rule.ordered:  # By position, or else as the graph lists the senders.
            pairs = zip(inputs[node], wires[node], strict=True)
            ordered = sorted(pairs, key=lambda pair: (pair[1].position, ranks()[names[pair[0]]]))
            inputs[node], wires[node] = [u for u, _ in ordered], [wire for _, wire in ordered]
    _check_some_noise(graph, model)
    named = graph.graph.get("outputs") if outputs is None else outputs
    if isinstance(named, str):
        named = split_names(named, graph)
    if named is not None:
        model = replace(model, outputs=_find_outputs(model, named))
    return model


def with_defaults(graph: Graph) -> Graph:
    """Return the graph, or a copy that spells out the defaults which NetworkX read from GraphML."""
    defaults = [graph.graph.get(name) for name in _DEFAULTS]
    if not any(isinstance(default, dict) and default for default in defaults):
        return graph
    graph = graph.copy()
    views: Iterable[Any] = graph.nodes(data=True), graph.edges(data=True)
    for name, default, view in zip(_DEFAULTS, defaults, views, strict=True):
        if isinstance(default, dict):
            del graph.graph[name]
            for *_, data in view:
                data.update(default | data)
    return graph


def split_names(text: str, names: Container[Hashable]) -> list[str]:
    """Read text as one of `names`, as a JSON list, or as words with commas or spaces between."""
    if (text := text.strip()) in names:
        return [text]
    with suppress(ValueError, RecursionError):
        if isinstance(words := json.loads(text), list):
            return list(map(str, words))
    text = text.strip("[]") if text.startswith("[") else text
    return [word.strip().strip("'\"") for word in text.split("," if "," in text else None)]


def table_of(graph: Graph) -> Table | None:
    """Return the rows of a measured network. Another kind of `table` attribute is the user's."""
    if (table := getattr(graph, "graph", {}).get("table")) is None:
        return None
    from networks.measurement.table import Table

    return table if isinstance(table, Table) else None


def costs_of(graph: Graph) -> tuple[float, float]:
    """Return a graph's costs of a false alarm and of a miss."""
    return read_costs(getattr(graph, "graph", {}).get("costs", (1, 1)))


def _assumptions(graph: Graph) -> tuple[str, ...]:
    stated = graph.graph.get("assumptions", ())
    stated = stated if isinstance(stated, list | tuple) else [stated]
    return tuple(sentence for sentence in stated if isinstance(sentence, str))


def restrict_to_outputs(model: Model, jointly: bool = True) -> Model:
    """Return the part of `model` that its outputs depend on, with spectra as Gaussian neurons."""
    for node in model.outputs:
        if (count := model.neurons[node].count) > 1:
            raise NetworkError(
                f"node {model.names[node]!r}: the output cannot have count = {count}; "
                "add a final node that reads it"
            )
    read = set(model.outputs).union(*model.inputs)
    if len(read) < len(model):
        model = model.cone(model.outputs)
    if any(neuron.layer for neuron in model.neurons):
        model = with_layers_spelled_out(model, jointly)
    if model.soft_nodes:
        model = with_simple_thresholds(model)
    layers = {
        node: _spectral_neurons(model.names[node], neuron)
        for node, neuron in enumerate(model.neurons)
        if neuron.spectrum and neuron.noise is None
    }
    if not layers:
        return model
    trust = "A spectrum tells only whether its normal signal is present in white noise."
    return replace(model.expand_copies(layers), assumptions=(*model.assumptions, trust))


def model_for(graph: Graph, output: Hashable | None, jointly: bool = True) -> Model:
    """Return the restricted model for one output: the one named, or the only one."""
    model = build_model(graph, None if output is None else [output])
    if len(model.outputs) > 1:
        found = listing([model.names[node] for node in model.outputs])
        raise NetworkError(f"the network has several outputs ({found}); name one with output=")
    return restrict_to_outputs(model, jointly)


def _check_container(graph: Graph) -> None:
    if not isinstance(graph, nx.Graph):
        raise TypeError(f"a network must be a networkx.DiGraph, got {graph!r:.60}")
    if not graph.is_directed():
        raise NetworkError("the graph is undirected; a network must be a networkx.DiGraph")
    if not graph:
        raise NetworkError("the graph is empty; a network needs at least a source")
    if len(graph) > MAX_NODES:
        raise NetworkError(f"the graph has {len(graph):,} nodes, and the limit is {MAX_NODES:,}")
    if misplaced := sorted(CHANNEL_ATTRIBUTES.intersection(graph.graph)):
        raise NetworkError(f"{misplaced[0]} is set on the graph; it belongs on nodes or edges")
    table = graph.graph.get("table")
    text = '["table", ' if isinstance(table, dict) and "$table" in table else ""
    if packed := _PACKED.search(text or str(graph.graph.get("chancalc"))):
        raise NetworkError(
            f"the graph's {packed[1]} is still packed as it was saved; open the file with "
            "networks.read"
        )


def _read_edges(
    graph: Graph,
) -> tuple[list[Hashable], list[list[int]], list[list[Wire]], tuple[int, ...]]:
    """Sort the nodes, level by level, and gather their inputs in the same pass."""
    successors: dict[Any, Any] = dict(graph.adjacency())
    slots: dict[Any, tuple[int, list[int], list[Wire]]] = {
        name: (degree, [], []) for name, degree in graph.in_degree()
    }
    names = [name for name, slot in slots.items() if not slot[0]]
    multiple = graph.is_multigraph()
    ends = []
    known: dict[Any, Wire] = {}
    parameters = parameters_of(graph)
    for index, name in enumerate(names):
        edges = successors[name].items()
        if not edges:
            ends.append(index)
        elif multiple:
            edges = [(reader, data) for reader, keyed in edges for data in keyed.values()]
        for reader, data in edges:
            wire, data = PLAIN_WIRE, filled(data, parameters) if parameters else data
            weight = data.get("weight")
            if type(weight) is float and isfinite(weight):  # Trained weights are all different.
                if len(data) > 1:
                    wire = _shared_wire(known, name, reader, {**data, "weight": 1.0})
                wire = tuple.__new__(Wire, (*wire[:2], weight, *wire[3:]))
            elif data:
                wire = _shared_wire(known, name, reader, data)
            degree, inputs, wires = slots[reader]
            inputs.append(index)
            wires.append(wire)
            if len(inputs) == degree:
                names.append(reader)
    if len(names) < len(slots):
        raise NetworkError(f"the network has a cycle: {_cycle(graph, set(names))}")
    ordered = [slots[name] for name in names]
    return names, [slot[1] for slot in ordered], [slot[2] for slot in ordered], tuple(ends)


def _cycle(graph: Graph, placed: set[Hashable]) -> str:
    """Walk back through unplaced nodes, each of which has an unplaced input, until one repeats."""
    node = next(name for name in graph if name not in placed)
    walked: dict[Hashable, int] = {}
    while node not in walked:
        walked[node] = len(walked)
        node = next(name for name in graph.predecessors(node) if name not in placed)
    loop = [node, *reversed(list(walked)[walked[node] :])]
    return listing(loop, " -> ", 12)


def _shared_wire(
    known: dict[Any, Wire], sender: Hashable, reader: Hashable, data: dict[Any, Any]
) -> Wire:
    """Return the wire of an edge, and read equal attributes only once."""
    key = (*data.items(), *map(type, data.values()))  # True equals 1.
    try:
        return known[key]
    except KeyError:
        return known.setdefault(key, _wire(sender, reader, data))
    except TypeError:  # A foreign attribute cannot be hashed.
        return _wire(sender, reader, data)


def _wire(sender: Hashable, reader: Hashable, data: dict[Any, Any]) -> Wire:
    try:
        return read_wire(data)
    except (ValueError, TypeError) as error:
        raise type(error)(f"edge {sender!r} -> {reader!r}: {error}") from None


def _read_nodes(graph: Graph, names: list[Hashable], inputs: list[list[int]]) -> list[Neuron]:
    attributes = dict(graph.nodes(data=True))
    if parameters := parameters_of(graph):
        attributes = {name: filled(data, parameters) for name, data in attributes.items()}
    neurons = []
    rest = PLAIN_NEURON[1:]
    for name, senders in zip(names, inputs, strict=True):
        data = attributes[name]
        crossover = data.get("crossover")
        if not data:
            neurons.append(PLAIN_NEURON)
        elif len(data) == 1 and senders and isinstance(crossover, float) and 0 <= crossover <= 1:
            neurons.append(tuple.__new__(Neuron, (float(crossover), *rest)))  # The usual neuron.
        else:
            try:
                neurons.append(read_neuron(data, source=not senders))
            except (ValueError, TypeError) as error:
                raise type(error)(f"node {name!r}: {error}") from None
    return neurons


def _check_reader(model: Model, node: int) -> None:
    """Check that a node's rule suits its inputs."""
    rule, inputs, wires = model.neurons[node].rule, model.inputs[node], model.wires[node]
    for sender, wire in zip(inputs, wires, strict=True):
        if wire.weight != 1 and not rule.takes_weights:
            raise NetworkError(
                f"edge {model.names[sender]!r} -> {model.names[node]!r}: weight = {wire.weight} "
                f"is for rule 'majority' alone, got rule {rule.name!r}"
            )
    try:
        rule.check([model.neurons[u].count for u in inputs], [wire.position for wire in wires])
    except ValueError as error:
        raise NetworkError(f"node {model.names[node]!r}: {error}") from None


def _check_some_noise(graph: Graph, model: Model) -> None:
    """Refuse a perfect network whose unknown numbers were probably meant as its noise."""
    if any(neuron.spectrum or neuron.column for neuron in model.neurons) or model.noisy:
        return
    for *ends, data in (*graph.nodes(data=True), *graph.edges(data=True)):
        for name in stray_numbers(data):
            place = ("node " if len(ends) == 1 else "edge ") + " -> ".join(map(repr, ends))
            raise NetworkError(
                f"{place}: unknown attribute {name!r} = {data[name]!r:.60}, and the network has no "
                "channel anywhere; did you mean 'crossover'?"
            )


def _find_outputs(model: Model, wanted: Iterable[Hashable]) -> tuple[int, ...]:
    if isinstance(wanted, str) or not isinstance(wanted, Iterable) or not (names := list(wanted)):
        raise NetworkError(f"outputs must be a list of nodes, got {wanted!r:.60}")
    number = {name: node for node, name in enumerate(model.names)}
    for name in names:
        if not isinstance(name, Hashable) or name not in number:
            hint = suggestion(name, model.names[-1000:])
            raise NetworkError(f"the output {name!r} is not a node of the network{hint}")
    return tuple(dict.fromkeys(number[name] for name in names))


def _spectral_neurons(name: Hashable, layer: Neuron) -> Sequence[Neuron]:
    """Return the Gaussian neurons of a layer that has a spectrum and no channel."""
    from networks.spectra import spectral_channels

    try:
        found = spectral_channels(layer.spectrum, layer.samples, layer.count)
    except ValueError as error:
        raise NetworkError(f"node {name!r}: {error}") from None
    return [layer._replace(count=1, spectrum=(), noise=channel) for channel in found]
