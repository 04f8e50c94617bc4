"""Networks that share noise, and the way from a graph to the model that an engine is given."""

import math
import random
from pathlib import Path
from statistics import NormalDist

import networkx as nx
import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from channels import BinaryChannel
from networks import reduce
from networks.engines import elimination
from networks.engines.protocol import Job
from networks.model.building import build_model, restrict_to_outputs
from networks.model.reference import with_references
from networks.reduction.calibration import with_evidence
from tests import oracle

SHARED = Path(__file__).parents[3] / "shared"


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


def tangle(width, depth, crossover, seed=0, fan_in=3):
    """Each neuron votes on the one before it and on others of that layer, so all of them matter."""
    rng, graph, before = random.Random(seed), nx.DiGraph(), ["source"]
    for layer in range(depth):
        for i in range(width):
            others = rng.sample(before[:i] + before[i + 1 :], fan_in - 1) if layer else []
            graph.add_node((layer, i), crossover=crossover)
            graph.add_edges_from((u, (layer, i)) for u in [before[i % len(before)], *others])
        before = [(layer, i) for i in range(width)]
    graph.add_edges_from((u, "vote") for u in before)
    return graph


def triplicated(circuit):
    """Three copies of a netlist on the same inputs, and a perfect vote for each output."""
    graph = nx.MultiDiGraph(outputs=[("vote", end) for end in circuit.graph["outputs"]])
    for copy in range(3):
        name = {node: (copy, node) if inputs else node for node, inputs in circuit.in_degree}
        graph.add_nodes_from((name[node], data) for node, data in circuit.nodes(data=True))
        graph.add_edges_from((name[u], name[v], data) for u, v, data in circuit.edges(data=True))
        graph.add_edges_from((name[end], ("vote", end)) for end in circuit.graph["outputs"])
    return graph


def varied(seed):
    """A small redundant network of random shape and noise, as a function of the noise's scale."""
    rng = random.Random(seed)
    width, depth = rng.choice([5, 7, 9, 11, 13]), rng.randint(2, 9)
    shape = rng.choice(["tangle", "tangle", "five", "weighted", "gates"])
    noise = rng.choice(["equal", "unequal", "asymmetric", "wires", "silence", "gaussian", "needle"])
    width = min(width, 7) if noise == "silence" else min(width, 9) if shape == "gates" else width

    def build(scale):
        draw = random.Random(seed)
        graph = tangle(width, depth, scale, seed, 5 if shape == "five" else 3)
        if shape == "weighted":
            for *_, data in graph.in_edges([(depth // 2, 0), "vote"], data=True):
                data["weight"] = draw.uniform(0.5, 1.5)
        if shape == "gates":  # The first layer computes a function of three sources.
            rule = draw.choice(["nand", "xor", "or"])
            for i in range(width):
                graph.add_edges_from((source, (0, i)) for source in "xy")
                graph.nodes[0, i]["rule"] = rule
        for node, data in graph.nodes(data=True):
            rate, other = (min(0.3, scale * 10 ** draw.uniform(-1.5, 1)) for _ in range(2))
            if data.pop("crossover", None):
                data |= {
                    "unequal": {"crossover": rate},
                    "asymmetric": {"p01": rate, "p10": other},
                    "silence": {"crossover": scale, "failure": rate},
                    "gaussian": {"variance": NormalDist().inv_cdf(rate) ** -2},
                }.get(noise, {"crossover": scale})
            if noise == "wires" and node != "vote":
                for *_, wire in graph.in_edges(node, data=True):
                    wire["crossover"] = other
        if noise == "needle":  # One very rare fault competes with the sets of common ones.
            graph.nodes["vote"]["crossover"] = scale ** (width / 2 * draw.uniform(0.6, 1.1))
        return graph

    return f"{shape} {width} × {depth}, {noise}", build


def with_rare_error(seed):
    """A name, a network whose error is from 1e-8 to 1e-30, and that error from an exact engine."""
    name, build = varied(seed)
    goal, scale = 10 ** random.Random(-seed).uniform(-28, -10), 1e-4
    while True:
        error = reduce(graph := build(scale), exact=True).crossover
        if scale != 1e-4 and 1e-30 < error < 1e-8:
            return name, graph, error
        scale = min(0.01, scale ** (math.log(goal) / math.log(error)))
