import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from networks import Budget, grow, predict, read, reduce, sensitivity, simulate, write
from networks.perceptrons import from_mlp

ROWS, TRUTH = make_classification(40_000, 6, n_informative=4, random_state=0)
LABELS, GIVEN, NEW = np.array(["no", "yes"])[TRUTH], ROWS[500:3000], ROWS[3000:]


@cache
def fitted(activation="relu"):
    model = MLPClassifier((6, 4), activation, solver="lbfgs", alpha=1, max_iter=30, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(ROWS[:500], LABELS[:500])


def error_on_new_rows(variances, copies=(1, 1), wire=0.0):
    """A plain forward pass, in which averaging n copies divides a neuron's variance by n."""
    rng, model, values = np.random.default_rng(0), fitted(), NEW
    for layer, (weights, biases) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        values = values @ weights + biases
        values += rng.normal(size=values.shape) * np.sqrt(wire * (weights**2).sum(0))
        if layer < 2:
            deviations = np.sqrt(variances[layer] / np.asarray(copies[layer]))
            values = values.clip(0) + deviations * rng.normal(size=values.shape)
    return np.mean((values[:, 0] > 0) != (model.predict(NEW) == "yes"))


@pytest.mark.parametrize("activation", ["identity", "tanh", "logistic", "relu"])
def test_without_noise_it_predicts_as_the_model_does(activation):
    graph = from_mlp(fitted(activation), GIVEN)
    assert (predict(graph, NEW) == fitted(activation).predict(NEW)).all()
    assert simulate(graph, 10_000).interval[0] == 0


@pytest.mark.parametrize(("variance", "wire"), [([0.2, 0.05], None), (None, 0.05)])
def test_the_error_holds_on_new_rows(variance, wire):
    result = reduce(
        from_mlp(fitted(), GIVEN, variance=variance, wire_variance=wire), budget=Budget(1e8)
    )
    low, high = result.interval
    assert (result.certainty, result.rows) == ("estimate", len(GIVEN))
    assert 0.01 < low < error_on_new_rows(variance or [0, 0], wire=wire or 0) < high < 2 * low


def test_layers_are_ranked_by_what_less_noise_would_gain():
    variances = np.array([0.02, 0.3])
    slopes = sensitivity(from_mlp(fitted(), GIVEN, variance=variances), budget=Budget(3e8))
    gains = {}
    for layer, step in enumerate(0.3 * np.eye(2), 1):
        rise = error_on_new_rows(variances * (1 + step)) - error_on_new_rows(variances * (1 - step))
        gains[layer] = rise / 0.6
    assert list(slopes.layers) == sorted(gains, key=gains.get, reverse=True)
    assert slopes.layers == pytest.approx(gains, abs=0.2 * sum(gains.values()))


def test_grown_copies_keep_the_function_and_beat_copying_every_neuron():
    graph = from_mlp(fitted(), GIVEN, variance=0.3)
    growth = grow(graph, budget=20, work=Budget(1.2e9))
    counts = growth.graph.nodes(data="count", default=1)
    copies = [[counts[f"h{layer}_{i}"] for i in range(width)] for layer, width in ((1, 6), (2, 4))]
    error = error_on_new_rows([0.3, 0.3], copies)
    assert (growth.cost, growth.stopped) == (20, "budget")
    assert growth.interval[0] < error < min(growth.interval[1], error_on_new_rows([0.1, 0.1]))
    assert (predict(growth.graph, NEW) == fitted().predict(NEW)).all()


@pytest.mark.parametrize(("target", "stopped"), [(0.05, "target"), (1e-6, "unresolved")])
def test_growth_claims_only_a_target_that_the_rows_can_show(target, stopped):
    growth = grow(from_mlp(fitted(), GIVEN, variance=0.3), target=target, work=Budget(1.2e9))
    assert (growth.stopped, growth.interval[1] <= target) == (stopped, stopped == "target")


@pytest.mark.filterwarnings("ignore:.*whole table")
@pytest.mark.parametrize("suffix", ["json", "graphml", "dot"])
def test_a_saved_graph_answers_alike(suffix, tmp_path):
    graph = from_mlp(fitted(), GIVEN[:200], variance=0.3)
    write(graph, path := tmp_path / f"mlp.{suffix}")
    assert (predict(read(path), GIVEN) == fitted().predict(GIVEN)).all()
    assert simulate(read(path), 10_000).interval == simulate(graph, 10_000).interval


def test_a_frame_is_matched_by_its_column_names():
    frame = pd.DataFrame(ROWS[:200], columns=list("abcdef"))
    with warnings.catch_warnings(action="ignore"):
        model = MLPClassifier((3,), max_iter=5, random_state=0).fit(frame, TRUTH[:200])
    graph = from_mlp(model, frame.iloc[:, ::-1])
    assert (graph.graph["table"].values == ROWS[:200]).all()
    assert (predict(graph, frame.iloc[:, ::-1]) == model.predict(frame)).all()
    with pytest.raises(ValueError, match="lack the model's columns 'a'"):
        from_mlp(model, frame.iloc[:, 1:])


def test_refusals():
    with warnings.catch_warnings(action="ignore"):
        three = MLPClassifier((2,), max_iter=1).fit(ROWS[:9], [0, 1, 2] * 3)
    for model, rows, options, kind, message in [
        (MLPClassifier(), GIVEN, {}, TypeError, "must be a fitted"),
        (make_pipeline(MLPClassifier()), GIVEN, {}, TypeError, "its last step"),
        (three, GIVEN, {}, ValueError, "one of two classes"),
        (fitted(), GIVEN[:, :5], {}, ValueError, "rows"),
        (fitted(), GIVEN[:0], {}, ValueError, "rows"),
        (fitted(), GIVEN * np.nan, {}, ValueError, "finite"),
        (fitted(), GIVEN, {"variance": [1]}, ValueError, "1 values for 2 hidden layers"),
        (fitted(), GIVEN, {"wire_variance": -1}, ValueError, "positive"),
    ]:
        with pytest.raises(kind, match=message):
            from_mlp(model, rows, **options)
