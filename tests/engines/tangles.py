"""Networks that share noise, and the way from a graph to the model that an engine is given."""

import random

import networkx as nx
import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from channels import BinaryChannel
from networks.engines import elimination
from networks.engines.protocol import Job
from networks.model.building import build_model, restrict_to_outputs
from networks.model.reference import with_references
from networks.reduction.calibration import with_evidence
from tests import oracle


def random_layers(width, depth=10, crossover=0.05):
    """Each neuron votes on three of the layer before it, and a perfect vote reads the last."""
    rng, graph = random.Random(0), nx.DiGraph()
    for layer in range(depth):
        for i in range(width):
            graph.add_node((layer, i), crossover=crossover)
            senders = [(layer - 1, j) for j in rng.sample(range(width), 3)]
            graph.add_edges_from((u, (layer, i)) for u in (senders if layer else ["source"]))
    graph.add_edges_from(((depth - 1, i), "vote") for i in range(width))
    return graph


def with_channel(graph, channel):
    """The same wiring, with this channel in place of every crossover."""
    graph = graph.copy()
    for _, data in graph.nodes(data=True):
        if data.pop("crossover", None) is not None:
            data["channel"] = channel
    return graph


def rare(log_crossover):
    return BinaryChannel.from_log_matrix([[0, log_crossover], [log_crossover, 0]])


def model_of(graph, *outputs):
    model = with_references(restrict_to_outputs(build_model(graph, outputs or ["vote"])))
    return with_evidence(model, lambda part: BinaryChannel.from_log_matrix(eliminate(part)))


def eliminate(model):
    return elimination.plan(Job(model)).run()


def log_error(log_joint):
    return np.logaddexp(log_joint[0, 1], log_joint[1, 0])


@st.composite
def questions(draw, **options):
    """A graph, one output or several, and the true joint distribution in fractions."""
    graph = draw(oracle.networks(**options))
    single = [node for node, count in graph.nodes(data="count", default=1) if count == 1]
    others = draw(st.lists(st.sampled_from(single), max_size=2))
    outputs = list(dict.fromkeys([max(graph), *others]))
    graph = graph.subgraph(set(outputs).union(*(nx.ancestors(graph, end) for end in outputs)))
    try:
        return graph.copy(), outputs, oracle.joint(graph, outputs)
    except oracle.NoReferenceError:
        assume(False)
