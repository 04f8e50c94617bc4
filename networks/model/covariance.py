"""A node with covariance matrices, spelled out as the single neurons that the engines know."""

from collections.abc import Hashable, Sequence

from networks.errors import NetworkError
from networks.model.parts import PLAIN_WIRE, Neuron, SharedVote
from networks.model.structure import Model, is_plain


def with_layers_spelled_out(model: Model, jointly: bool = True) -> Model:
    """Replace each covariance layer with neurons that all repeat the node's one decision.

    A `likelihood` vote gets the independent eigenvector neurons, unless `jointly` is false.
    """
    names = {name for name, n in zip(model.names, model.neurons, strict=True) if n.layer}
    deciders = {
        node: (SharedVote(name), neuron.as_decider(), inputs, wires)
        for node, (name, neuron, inputs, wires) in enumerate(model.nodes)
        if name in names and not _repeats_one_bit(model, node)
    }
    model = model.with_deciders(deciders, {node: node for node in deciders})
    layers = (node for node, name in enumerate(model.names) if name in names)
    return model.expand_copies({node: _neurons(model, node, jointly) for node in layers})


def _repeats_one_bit(model: Model, node: int) -> bool:
    neuron, sender = model.neurons[node], model.neurons[model.inputs[node][0]]
    single = model.fan_in(node) == 1 and not (sender.failure or sender.layer or neuron.threshold)
    return single and model.wires[node][0] == PLAIN_WIRE and is_plain(neuron, model.wires[node])


def _neurons(model: Model, node: int, jointly: bool) -> Sequence[Neuron]:
    from channels.covariance import USELESS

    layer, count = model.neurons[node].layer, model.neurons[node].count
    assert layer
    one = model.neurons[node].as_relay()._replace(count=1, layer=None)
    links = [
        (reader.rule.weighs_odds and wire.noise is None, wire.failure)
        for _, reader, inputs, wires in model.nodes
        for sender, wire in zip(inputs, wires, strict=True)
        if sender == node
        for _ in range(min(2, reader.count))
    ]
    joint = any(odds for odds, _ in links)
    if count == layer.size and not (joint and jointly):
        return [
            one._replace(noise=noise, correlation=share, loadings=loadings if share else None)
            for noise, loadings in layer.neurons
            for share in [min(1.0, float((loadings.rows**2).sum(axis=1).max()))]
        ]
    if count == layer.size and (one.failure or set(links) != {(True, 0)}):
        if not any(loadings.rows.any() for _, loadings in layer.neurons):
            return [one._replace(noise=noise) for noise, _ in layer.neurons]
        raise _not_joint(model.names[node])
    found = layer.eigen_neurons[:count]
    # Several readers would take a lone neuron for their dominator, and read it as a bit.
    width = max(min(2, len(links)), len(found)) if joint and set(links) == {(True, 0)} else count
    return [one._replace(noise=noise) for noise in [*found, *[USELESS] * (width - len(found))]]


def _not_joint(name: Hashable) -> NetworkError:
    return NetworkError(
        f"node {name!r}: a likelihood vote reads a layer with cov0 and cov1 jointly, so neither "
        "the layer nor its wires can have a failure, and every reader must be such a vote"
    )
