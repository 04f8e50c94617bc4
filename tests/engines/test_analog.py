"""Analog neurons, against quadrature in mpmath and a plain simulation of every copy and wire."""

import gc
import math
import weakref

import mpmath as mp
import networkx as nx
import numpy as np
import pytest
from scipy.special import expit, log_ndtr, ndtr
from scipy.stats import binom

from networks import Budget, NetworkError, draw, layered, measured, read, reduce, simulate, write
from networks.engines.sums import grids

F = {"linear": lambda z: z, "tanh": np.tanh, "logistic": expit, "relu": lambda z: z.clip(0)}


def plain_run(graph, sources, rng=None):
    """The output's bit in each trial. Without `rng` there is no noise."""
    size = len(next(iter(sources.values())))

    def normal(variance):
        return rng.normal(0, variance**0.5, size) if rng else 0

    def happens(chance):
        return rng.random(size) < chance if rng else np.zeros(size, bool)

    def sent(data, bit):
        return np.where(happens(data["crossover"]), -bit, bit)

    copies = {name: [(bits, bits)] for name, bits in sources.items()}  # Values, and signs.
    for node in nx.topological_sort(graph):
        if node in copies:
            continue
        data, copies[node] = graph.nodes[node], []
        rule, variance, rho = data.get("rule"), data.get("variance", 0), data.get("correlation", 0)
        shared = normal(variance * rho)
        for _ in range(data.get("count", 1)):
            field, signs = np.full(size, -data.get("threshold", 0), float), []
            for sender, _, wire in graph.in_edges(node, data=True):
                mean = rule in F and graph.nodes[sender].get("pooling") == "mean"
                for value, sign in copies[sender]:
                    heard = (sign != 0) & ~happens(wire.get("failure", 0))
                    x = sent(wire, sign) if "crossover" in wire else value if rule in F else sign
                    x = (x + normal(wire.get("variance", 0))) * heard
                    x = x if rule in F else np.sign(x)
                    field += wire.get("weight", 1) * x / (len(copies[sender]) if mean else 1)
                    signs.append(x)
            if rule in F:
                value = F[rule](field)
            elif callable(rule):
                value = -signs[0] * signs[1]
            else:
                value = np.sign(field + normal(1e-20))
            value = sent(data, value) if "crossover" in data else value
            value = value + shared + normal(variance * (1 - rho))
            heard = ~happens(data.get("failure", 0))
            sign = np.where(value > 0.5 * (rule == "logistic"), 1.0, -1.0)
            copies[node].append((value * heard, sign * heard))
    return copies[node][0][1]


def plain_error(graph, trials=100_000):
    rng = np.random.default_rng(1)
    sources = {v: rng.choice([-1.0, 1.0], trials) for v in graph if not graph.in_degree(v)}
    return np.mean(abs(plain_run(graph, sources) - plain_run(graph, sources, rng))) / 2


def network(edges, **nodes):
    graph = nx.DiGraph([(*edge[:2], edge[2] if len(edge) > 2 else {}) for edge in edges])
    nx.set_node_attributes(graph, nodes)
    return graph


@pytest.mark.parametrize("suffix", [None, "json", "graphml", "dot"])
@pytest.mark.parametrize(
    ("widths", "variance", "error"),
    [([5, 5, 5], 1, 0.073780666760724), ([9] * 10, 0.1, 3.50889955426e-13)],
)
def test_reference_values(widths, variance, error, suffix, tmp_path):
    graph = layered(widths, variance=variance, rule="tanh", pooling="sum")
    if suffix:
        write(graph, path := tmp_path / f"tanh.{suffix}")
        graph = read(path)
    assert reduce(graph, exact=True).crossover == pytest.approx(error, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("rule", "variance", "threshold"),
    [("tanh", 0.5, 0.3), ("tanh", 0.003, 0.3), ("logistic", 0.002, 1.5), ("relu", 0.002, 1.0)],
)
def test_two_layers_equal_one_integral_far_into_the_tail(rule, variance, threshold):
    f = {"tanh": mp.tanh, "logistic": lambda z: 1 / (1 + mp.exp(-z)), "relu": lambda z: max(z, 0)}
    graph = layered([3, 4], variance=variance, rule=rule, threshold=[0, threshold])
    graph.nodes["output"]["threshold"] = cut = 2 * (rule != "tanh")
    first, second = mp.sqrt(3 * variance), mp.sqrt(4 * variance)

    def flip(sign):
        def term(z):
            density = mp.npdf(z, 3 * f[rule](mp.mpf(sign)) - threshold, first)
            return density * mp.ncdf(sign * (cut - 4 * f[rule](z)) / second)

        fields = mp.linspace(-12 * first - 3, 12 * first + 3, 41)
        peak = max(map(term, fields))  # mpmath's tolerance is absolute.
        edges = sorted([0, *fields])
        return float(
            mp.log(peak * mp.quad(lambda z: term(z) / peak, edges, method="gauss-legendre"))
        )

    logs = reduce(graph, exact=True).channel.logs
    assert logs[1:3] == pytest.approx([flip(-1), flip(1)], rel=0, abs=1e-8)


@pytest.mark.parametrize("seed", range(9))
def test_finer_grids_change_no_digit(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    widths, rule = rng.integers(1, 12, 3), ["tanh", "relu", "logistic"][seed % 3]
    graph = layered(widths, variance=10 ** rng.uniform(-1.2, 0.5, 3), rule=rule)
    graph.edges["layer1", "layer2"]["variance" if seed in (3, 5) else "weight"] = 0.7
    for width, node in zip(widths, ["layer2", "layer3", "output"], strict=True):
        graph.nodes[node]["threshold"] = width * (0.1 if rule == "tanh" else 0.4)
    before = reduce(graph, exact=True).channel.logs
    monkeypatch.setattr(grids, "_PANEL", 2.3)
    monkeypatch.setattr(grids, "_PER_DEVIATION", 2.2)
    assert reduce(graph, exact=True).channel.logs == pytest.approx(before, rel=0, abs=1e-9)


def test_noisy_wires_equal_a_double_integral_in_the_tail():
    graph = layered([2], variance=0.01, wire_variance=0.02, rule="tanh")
    fields = np.linspace(-3, 3, 601)
    weights = np.exp(-((fields - 1) ** 2) / 0.04) * 0.01 / math.sqrt(0.04 * math.pi)
    wrong = ndtr(-np.add.outer(np.tanh(fields), np.tanh(fields)) / math.sqrt(0.02))
    expected = weights @ wrong @ weights
    assert expected < 1e-13
    assert reduce(graph, exact=True).crossover == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_useless_chain_keeps_the_digits_of_its_capacity():
    logs = [reduce(layered([2] * n, variance=4, rule="tanh")).log_capacity for n in (60, 70, 80)]
    assert logs[2] < -100
    assert logs[2] - logs[1] == pytest.approx(logs[1] - logs[0], rel=1e-9)  # One eigenvalue.


@pytest.mark.parametrize("scale", [1, 1e-4])
def test_a_linear_graph_is_the_solution_of_its_equations(scale):
    rng = np.random.default_rng(0)
    weights = np.triu(rng.normal(size=(30, 30)) * (rng.random((30, 30)) < 0.3), 1)
    weights += np.eye(30, k=1)
    graph, variances = nx.DiGraph(weights), scale * rng.uniform(0.5, 1, 30)
    for node in range(1, 30):
        graph.nodes[node].update(rule="linear", variance=variances[node])
    gains = np.linalg.inv(np.eye(30) - weights)[:, -1]
    expected = log_ndtr(-abs(gains[0]) / math.sqrt(gains[1:] ** 2 @ variances[1:]))
    assert reduce(graph, exact=True).log_crossover == pytest.approx(expected, rel=1e-11)


def test_a_correlated_pool_saturates():
    graph = layered([11], variance=4, correlation=0.2, rule="linear")
    assert reduce(graph, exact=True).crossover == pytest.approx(0.16917586078111, rel=1e-12)


def test_a_deep_linear_chain_does_not_overflow():
    snr = 9 / sum(81.0**-k for k in range(20))
    found = reduce(layered([9] * 300, variance=1, rule="linear"), exact=True)
    assert found.crossover == pytest.approx(ndtr(-(snr**0.5)), rel=1e-12)


def test_bits_into_an_analog_layer_and_an_analog_stage_into_bits():
    graph = layered([5, 2, 1, 3], crossover=[0.2, None, None, 0.1], variance=[None, 1, None, None])
    graph.nodes["layer2"]["rule"], graph.nodes["layer3"]["rule"] = "tanh", "linear"
    right = np.arange(6)
    first = binom.pmf(right, 5, 0.8) @ ndtr(-2 * np.tanh(2 * right - 5) / 2**0.5)
    expected = first * 0.972 + (1 - first) * 0.028
    assert reduce(graph, exact=True).crossover == pytest.approx(expected, rel=1e-11)


def test_no_noise_is_exactly_no_error():
    assert reduce(layered([3, 3], rule="tanh"), exact=True).log_crossover == -math.inf


TANH = {"rule": "tanh", "variance": 0.5}
NETWORKS = {
    "wires": layered([3, 4], wire_variance=1.0, correlation=0.3, **TANH),
    "perfect neurons": layered([3, 4], wire_variance=1.0, rule="tanh"),
    "silence": layered([3, 4], failure=0.3, wire_variance=0.5, correlation=0.3, **TANH),
    "flipping wires": layered([3, 3], wire_crossover=0.1, correlation=0.5, pooling="mean", **TANH),
    "vote of signs": layered([3, 4], variance=1, rule=["relu", "logistic"], threshold=[0, 1.5]),
    "hard layer": layered(
        [3, 3, 2], variance=1, rule=["tanh", None, "tanh"], pooling=["mean", None, None]
    ),
    "linear sources": network(
        [
            ("a", "g"),
            ("g", "h", {"weight": 0.7, "variance": 0.4}),
            ("b", "h"),
            ("h", "y"),
            ("a", "y"),
        ],
        g={"variance": 1.0, "count": 2},
        h={"rule": "linear", "variance": 0.3, "count": 2, "threshold": 0.2},
        y={"rule": "logistic"},
    ),
    "a value with two readers": network(
        [("a", "g"), ("g", "h"), ("g", "k"), ("h", "y"), ("k", "y", {"weight": 0.5})],
        g={"variance": 1.0},
        h=TANH,
        k={"crossover": 0.1},
        y={"rule": "linear", "variance": 0.1},
    ),
    "a function": network(
        [
            ("a", "g"),
            ("b", "g", {"weight": 2.0, "failure": 0.2}),
            ("g", "x"),
            ("x", "y"),
            ("a", "y"),
        ],
        g=TANH | {"count": 2, "correlation": 0.5},
        x={"rule": lambda bits: bits[0] ^ bits[1], "crossover": 0.1},
        y={"rule": "tanh", "threshold": 0.5},
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_method_agrees_with_a_plain_simulation(name):
    graph = NETWORKS[name]
    expected = plain_error(graph)
    slack = 4 * math.sqrt(2 * expected / 100_000)
    assert expected > 0.01
    assert simulate(graph, 100_000).crossover == pytest.approx(expected, abs=slack)
    assert reduce(graph, budget=Budget(1e8)).crossover == pytest.approx(expected, abs=slack)


def test_a_soft_rule_weighs_the_signs_of_analog_neurons():
    graph = network(
        [("s", "good"), ("s", "poor"), ("good", "y"), ("poor", "y")],
        good={"rule": "linear", "variance": 0.5},
        poor={"rule": "tanh", "variance": 4.0, "count": 2},
        y={"rule": "likelihood"},
    )
    low, high = simulate(graph, 200_000).interval
    assert low < ndtr(-(2**0.5)) < high  # The two poor neurons cannot outvote the good one.


def test_a_diagram_names_the_activation_and_its_noise():
    assert "tanh + noise σ² 0.5" in draw(reduce(layered([3], **TANH))).source


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: layered([3], 0.1, rule="tanh"), "only noise is a variance, got crossover"),
        (lambda: layered([3], rule="relu", correlation=0.1), "needs count and variance"),
        (lambda: layered([3], 0.1, pooling="mean"), "pooling is for analog neurons"),
        (lambda: layered([3], rule="tanh", pooling="max"), "'sum' or 'mean'"),
        (lambda: reduce(layered([3], threshold=1, **TANH)), "'output' ties even without noise"),
        (lambda: reduce(layered([9] * 400, variance=1, rule="relu")), "overflows"),
        (lambda: reduce(layered([3], **TANH), independent=True), "not analog neurons"),
        (lambda: simulate(layered([10**9], failure=0.1, **TANH)), "too large to sample"),
        (lambda: simulate(layered([9999] * 2, wire_crossover=0.1, **TANH)), "too large to sample"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(NetworkError, match=message):
        make()


def test_measured_deciders_feed_an_analog_neuron():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    cells = (truth[:, None] ^ (rng.random((2000, 3)) < 0.2)).astype(float)
    cells[rng.random(cells.shape) < 0.1] = np.nan
    graph = measured(cells, truth)
    graph.nodes["output"].update(rule="linear", variance=1.0)
    expected = ndtr(-np.nansum(2 * cells - 1, axis=1) * (2 * truth - 1)).mean()
    assert simulate(graph, 200_000).crossover == pytest.approx(expected, rel=0.03)


def test_a_sampled_model_is_not_kept_alive():
    graph = NETWORKS["linear sources"]
    model = weakref.ref(simulate(graph, 100).model)
    gc.collect()
    assert model() is None
