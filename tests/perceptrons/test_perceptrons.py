import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model, neural_network

from networks import reduce, reduce_outputs
from networks.perceptrons import (
    Perceptron,
    backpropagation,
    delta_rule,
    hebb_rule,
    thresholded,
    weight_count,
)
from tests.graphs import close
from tests.logic.evaluation import outputs, words

ROWS, XOR = words(2), [0, 1, 1, 0]


def random_model(widths, activation="tanh"):
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=shape) for shape in zip(widths[1:], widths, strict=False)]
    return Perceptron(weights, [rng.normal(size=n) for n in widths[1:]], activation=activation)


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_the_delta_rule_takes_the_textbook_steps(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(-3, 4, (150, 3))
    labels = rows @ rng.integers(-2, 3, 3) > 0.5
    result = delta_rule(rows, labels)
    weights = np.zeros(4)
    for _ in range(result.epochs):
        for row, label in zip(np.column_stack([rows, np.ones(150)]), labels, strict=True):
            weights += (int(label) - (weights @ row > 0)) * row
    assert [*result.perceptron.weights[0][0], *result.perceptron.biases[0]] == list(weights)
    assert result.stopped == "learned"
    assert (result.perceptron.predict(rows) == labels).all()


@pytest.mark.parametrize("rule", [delta_rule, hebb_rule])
def test_a_rule_says_when_no_neuron_could_succeed(rule):
    result = rule(np.array(ROWS) * [1e-9, 1e9], XOR)
    assert result.stopped == "not separable"
    assert result.mistakes > 0


def test_a_rule_that_falls_short_does_not_blame_the_data():
    rows, labels = [[0], [9], [10], [11]], [0, 0, 1, 1]
    assert hebb_rule(rows, labels).stopped == "out of epochs"
    assert delta_rule(rows, labels, max_epochs=2).stopped == "out of epochs"
    assert delta_rule(rows, labels).stopped == "learned"


def test_the_plain_hebb_rule_sums_the_positive_rows():
    result = hebb_rule([[1, 2], [3, 4], [-5, 0]], [1, 1, -1], centred=False)
    assert result.perceptron.weights[0].tolist() == [[4, 6]]


@pytest.mark.parametrize("activation", ["tanh", "identity"])
def test_the_gradient_matches_finite_differences(activation):
    model = random_model([3, 4, 3, 2], activation)
    rng = np.random.default_rng(1)
    data = rng.normal(size=(7, 3)), rng.integers(0, 2, (7, 2))
    slope = model.gradient(*data)
    for part, derivatives in enumerate((*slope.weights, *slope.biases)):
        for index, derivative in np.ndenumerate(derivatives):
            errors = []
            for step in (1e-6, -1e-6):
                values = [array.copy() for array in (*model.weights, *model.biases)]
                values[part][index] += step
                errors.append(
                    Perceptron(values[:3], values[3:], activation=activation).error(*data)
                )
            assert derivative == pytest.approx((errors[0] - errors[1]) / 2e-6, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_backpropagation_learns_xor_in_any_units(seed):
    rows = np.array(ROWS) * [1000, 0.01] + 50
    assert backpropagation(rows, XOR, rng=seed).perceptron.predict(rows).tolist() == XOR


def test_without_a_hidden_layer_it_cannot():
    assert backpropagation(ROWS, XOR, hidden=(), max_epochs=50).stopped == "out of epochs"


def test_linear_layers_collapse():
    model, rows = random_model([3, 4, 5, 2], "identity"), np.array(words(3))
    assert model.collapsed().widths == (3, 2)
    assert model.collapsed().fields(rows) == pytest.approx(model.fields(rows), rel=1e-12)
    assert weight_count(model.widths) == sum(matrix.size for matrix in model.weights)


def answers(model, rows):
    predicted = model.predict(rows)
    if len(getattr(model, "classes_", ())) > 2 and predicted.ndim == 1:
        return predicted[:, None] == model.classes_
    return predicted.reshape(len(rows), -1) > 0


def mlp(activation="tanh"):
    return neural_network.MLPClassifier((5,), activation=activation, solver="lbfgs", random_state=0)


BITS = np.array(words(5))
LABELS = {
    "two": BITS[:, 0] ^ BITS[:, 1] & BITS[:, 2],
    "three": BITS[:, :3].sum(axis=1) % 3,
    "several": BITS[:, :3] ^ BITS[:, 2:],
}


@pytest.mark.filterwarnings("ignore:.*converge")
@pytest.mark.parametrize("levels", [(0, 1), (-1, 1)])
@pytest.mark.parametrize(
    ("make", "labels", "linear"),
    [
        (linear_model.Perceptron, "two", True),
        (linear_model.Perceptron, "three", True),
        (lambda: mlp("identity"), "three", True),
        *((mlp, labels, False) for labels in LABELS),
    ],
)
def test_the_report_is_the_graph_against_scikit_learn(make, labels, linear, levels):
    rows = np.take(levels, BITS)
    model = make().fit(rows, LABELS[labels])
    result = thresholded(model, levels=levels)
    differs = (answers(model, rows) != [outputs(result.graph, bits) for bits in BITS]).any(axis=1)
    assert (result.changed, result.cases, result.exhaustive) == (close(differs.mean()), 32, True)
    assert thresholded(model, rows[:20]).changed == close(differs[:20].mean())
    assert not (linear and differs.any())


def test_thresholding_can_change_the_answer():
    model = Perceptron([[[0.1], [5]], [[-2, 1]]])  # The faint neuron outweighs the other once hard.
    assert thresholded(model, levels=(-1, 1)).changed == 1


def test_a_tie_answers_0_so_that_reduce_accepts_it():
    for weights in ([1, -1], [0, 0], [1] * 16):
        result = thresholded(Perceptron([[weights]]), levels=(-1, 1), crossover=0.1)
        assert (result.changed, result.exhaustive) == (0, len(weights) < 16)
        assert reduce(result.graph).crossover == pytest.approx(0.1, rel=1e-12)


def test_each_output_can_be_reduced():
    graph = thresholded(random_model([3, 3, 2]), levels=(0, 1), crossover=0.01).graph
    assert list(reduce_outputs(graph).each) == ["y0", "y1"]


ONE = Perceptron([[[1, 1]]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Perceptron([[1, 1]]), "list of matrices"),
        (lambda: Perceptron([np.ones((3, 2)), np.ones((1, 2))]), "each reading the one before"),
        (lambda: Perceptron([[[1, 1]]], [[1, 1]]), "biases must have shapes"),
        (lambda: random_model([2, 2, 1]).collapsed(), "only linear layers"),
        (lambda: ONE.predict([[1, 2, 3]]), r"shape \(examples, 2\), got \(1, 3\)"),
        (lambda: delta_rule(ROWS, [0, 1, 2, 1]), r"labels\[2\] must be 0 or 1, got 2"),
        (lambda: delta_rule(ROWS, [0, 1]), r"labels must have shape \(4,\)"),
        (lambda: delta_rule([[np.nan]], [0]), "must be finite"),
        (lambda: hebb_rule(ROWS, [1] * 4), "both classes"),
        (lambda: thresholded(ONE), "give rows, or levels"),
        (lambda: thresholded(ONE, [[0, 1], [2, 1]]), "two different numbers"),
        (lambda: thresholded(ONE, ROWS, levels=(-1, 1)), "must be -1 or 1, got 0"),
        (lambda: thresholded(mlp("relu").fit(ROWS, XOR), ROWS), "got 'relu'"),
        (lambda: thresholded(mlp(), ROWS), "fitted scikit-learn"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
