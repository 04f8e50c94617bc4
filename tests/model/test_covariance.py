"""Layers with covariance matrices, against the textbook formulas and plain NumPy simulation."""

import math

import networkx as nx
import numpy as np
import pytest
from mpmath import mp
from scipy.special import ndtr
from scipy.stats import multivariate_normal

from networks import (
    Budget,
    NetworkError,
    best_widths,
    draw,
    grow,
    layered,
    prune,
    read,
    reduce,
    simulate,
    write,
)

TRIALS = 100_000
MEANS = {"mean0": [0, 0.5, 1, -2], "mean1": [1, 1, 0, -1]}
SHIFT = np.subtract(MEANS["mean1"], MEANS["mean0"])
A, B = (x @ x.T / 4 + np.eye(4) / 4 for x in np.random.default_rng(1).normal(size=(2, 4, 4)))
FACTOR = np.outer(*[[0.9, 0.5, -0.7, 0.3]] * 2)


def layer(cov0, cov1, rule="likelihood", count=4, **more):
    graph = layered([count], **MEANS | more, cov0=cov0, cov1=cov1)
    graph.nodes["output"]["rule"] = rule
    return graph


def exact(graph):
    return reduce(graph, exact=True).crossover


def classes(cov0, cov1):
    return [
        multivariate_normal(m, c, seed=3) for m, c in zip(MEANS.values(), (cov0, cov1), strict=True)
    ]


def assert_near(error, seen):
    assert abs(seen - error) < 4 * math.sqrt(error / TRIALS)


def test_one_covariance_gives_the_mahalanobis_distance():
    distance = math.sqrt(SHIFT @ np.linalg.solve(A, SHIFT))
    assert exact(layer(A, A)) == pytest.approx(ndtr(-distance / 2), rel=1e-12)
    level = math.log(9) / distance
    bayes = 0.9 * ndtr(-distance / 2 - level) + 0.1 * ndtr(level - distance / 2)
    assert exact(layer(A, A, prior=0.1)) == pytest.approx(bayes, rel=1e-12)
    assert exact(layer(A, A, prior=0.1, count=1)) == pytest.approx(bayes, rel=1e-12)


def test_unequal_covariances_give_the_bayes_error():
    zero, one = classes(A, B)
    ratios = [one.logpdf(y) - zero.logpdf(y) for y in (zero.rvs(TRIALS), one.rvs(TRIALS))]
    level, graph = math.log(0.7 / 0.3), layer(A, B, prior=0.3)
    assert_near(exact(graph), 0.7 * np.mean(ratios[0] > level) + 0.3 * np.mean(ratios[1] < level))
    assert_near(exact(graph), simulate(graph, TRIALS).crossover)


@pytest.mark.parametrize("suffix", ["json", "graphml", "dot"])
@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist])
def test_a_mixed_spectrum_from_a_file(suffix, kind, tmp_path):
    mix = np.random.default_rng(0).normal(size=(5, 5))
    moments = {"mean0": np.ones(5), "mean1": np.ones(5), "cov0": mix @ mix.T}
    moments["cov1"] = mix * [9, 6, 4, 3, 2] @ mix.T
    graph = layered([5, 1], variance=[None, 1e-4], rule="likelihood")
    graph.nodes["layer1"].update({name: kind(value) for name, value in moments.items()})
    write(graph, path := tmp_path / f"layer.{suffix}")
    assert [exact(graph), exact(read(path))] == pytest.approx([0.130138912954617] * 2, rel=1e-9)


def test_a_hand_written_file(tmp_path):
    text = 'digraph {s -> a -> o; o [rule=likelihood]; a [mean0="[-1, -1]", mean1="[1, 1]", %s]}'
    path, matrix = tmp_path / "layer.dot", '"[[2, 1], [1, 2]]"'
    path.write_text(text % f"cov0={matrix}, cov1={matrix}")
    assert exact(read(path)) == pytest.approx(ndtr(-math.sqrt(2 / 3)), rel=1e-12)
    path.write_text(text % 'cov0="2 1 1 2"')
    with pytest.raises(NetworkError, match="cov0 must be written like"):
        read(path)


def test_a_majority_on_one_factor_is_exact():
    loadings, own = [0.9, 0.5, -0.7], [1, 2, 0.5]
    cov = np.outer(loadings, loadings) + np.diag(own)

    def term(z):
        a, b, c = (mp.ncdf((x * z - 1) / mp.sqrt(v)) for x, v in zip(loadings, own, strict=True))
        return mp.npdf(z) * (a * b + a * c + b * c - 2 * a * b * c)

    graph = layered([3], mean0=[-1] * 3, mean1=[1] * 3, cov0=cov, cov1=cov)
    assert exact(graph) == pytest.approx(float(mp.quad(term, [-10, 0, 10])), rel=1e-10)


@pytest.mark.parametrize(
    ("rule", "cov0", "cov1", "certainty"),
    [
        ("majority", FACTOR + np.eye(4), 2 * FACTOR + np.diag([1, 0.2, 0.5, 3]), "exact"),
        ("majority", A, B, "estimate"),
        ("soft", A, B, "estimate"),
    ],
)
def test_other_rules_read_the_neurons_one_by_one(rule, cov0, cov1, certainty):
    both, wrong = classes(cov0, cov1), 0
    for bit, each in enumerate(both):
        y = each.rvs(TRIALS)
        zero, one = (-((y - c.mean) ** 2) / np.diag(c.cov) - np.log(np.diag(c.cov)) for c in both)
        scores = np.tanh((one - zero) / 4) if rule == "soft" else np.sign(one - zero)
        wrong += np.mean(1 + (1 - 2 * bit) * np.sign(scores.sum(1))) / 4
    graph = layer(cov0, cov1, rule)
    result = reduce(graph, budget=Budget(3e8))
    assert result.certainty == certainty
    assert_near(result.crossover, wrong)
    assert_near(wrong, simulate(graph, TRIALS).crossover)


def test_a_linear_neuron_reads_the_whole_covariance():
    graph = layer(A, B, "linear")
    error = (ndtr(-0.5 / math.sqrt(A.sum())) + ndtr(-1 / math.sqrt(B.sum()))) / 2
    assert exact(graph) == pytest.approx(error, rel=1e-12)
    assert_near(error, simulate(graph, TRIALS).crossover)


def test_the_node_decides_once():
    graph = layer(A, A, wire_crossover=0.1)
    alone = exact(layer(A, A))
    assert exact(graph) == pytest.approx(0.1 + 0.8 * alone, rel=1e-12)


@pytest.mark.parametrize("cov1", [A, B])
def test_a_redundant_or_constant_neuron_changes_nothing(cov1):
    mix = np.r_[np.eye(4), [[1, -2, 0.3, 0], [0, 0, 0, 0]]] * np.c_[[1e-6, 1, 1, 1e5, 1, 1]]
    moments = {name: mix @ mean + 7 * (mix == 0).all(1) for name, mean in MEANS.items()}
    graph = layer(mix @ A @ mix.T, mix @ cov1 @ mix.T, count=6, **moments)
    assert exact(graph) == pytest.approx(exact(layer(A, cov1)), rel=1e-9)


@pytest.mark.parametrize(("cov0", "cov1"), [(FACTOR, FACTOR), (FACTOR, A), (0 * A, 0 * A)])
def test_a_direction_without_noise_is_never_wrong(cov0, cov1):
    assert not exact(layer(cov0, cov1))


def test_growth_follows_the_eigenvectors_until_they_saturate():
    graph = layer(A, A + FACTOR + np.outer(SHIFT, SHIFT), count=1)
    growth = grow(graph)
    assert (growth.added, growth.stopped) == ({"layer1": 1}, "saturated")
    whole = layer(A, A + FACTOR + np.outer(SHIFT, SHIFT))
    assert growth.floor == pytest.approx(exact(whole), rel=1e-9)
    assert best_widths(graph, budget=9).widths == (2,)
    del whole.nodes["layer1"]["count"]
    assert prune(whole, target=growth.floor * 1.0001).graph.nodes["layer1"]["count"] == 2
    assert "covariance 4 × 4" in draw(graph)._repr_mimebundle_()["image/svg+xml"]


def test_a_changed_matrix_is_read_again():
    graph = layer(cov := A.copy(), cov)
    before = reduce(graph)
    cov *= 4
    assert exact(graph) == pytest.approx(ndtr(-math.sqrt(SHIFT @ np.linalg.solve(cov, SHIFT)) / 2))
    assert before.crossover < exact(graph)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cov1": np.triu(A)}, r"cov1 must be symmetric, but \[0\]\[1\]"),
        ({"cov0": A - np.eye(4)}, "cov0 must be positive semi-definite"),
        ({"cov0": np.ones((4, 4)) - np.eye(4)}, "cov0 must be positive semi-definite"),
        ({"cov0": A * np.nan}, "cov0 must be finite"),
        ({"cov1": [[1, 2], [3]]}, "cov1 must be a matrix of 4 × 4 numbers"),
        ({"mean1": [1, 2]}, "mean1 must be a list of 4 numbers"),
        ({"mean0": ["1"] * 4}, "mean0 must be a list of one or more numbers"),
        ({"count": 5}, "count = 5 is more than the 4 neurons"),
        ({"correlation": 0.5}, "got correlation as well"),
        ({"rule": "tanh"}, "decides a bit"),
        ({"failure": 0.1}, "reads a layer with cov0 and cov1 jointly"),
    ],
)
def test_refusals_name_the_node_and_the_cause(change, message):
    graph = layer(A, B)
    graph.nodes["layer1"].update(change)
    with pytest.raises(NetworkError, match=f"node 'layer1': .*{message}"):
        reduce(graph)


def test_lists_of_means_need_covariances():
    graph = nx.path_graph(3, nx.DiGraph)
    graph.nodes[1].update(MEANS)
    with pytest.raises(NetworkError, match="needs cov0, cov1 as well"):
        reduce(graph)
