import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from scipy.stats import binomtest, chi2, multivariate_normal, norm

from channels import GaussianChannel
from networks import grow, reduce
from networks.learning import Moments, folds, learn, vote, winners
from networks.learning.encoding import labelled
from networks.learning.neurons import BORROWED, uncorrelated_neurons
from tests.learning.problems import parity, shifted


@pytest.fixture(scope="module")
def linear():
    return learn(*shifted(4000))


@pytest.fixture(scope="module")
def deep():
    return learn(*parity(400))


def test_a_linear_problem_gets_one_neuron_and_the_true_error_and_capacity(linear):
    assert linear.widths == (1,)
    low, high = linear.forecast.interval
    assert low < norm.sf(1) < high
    assert linear.error(*shifted(40_000, seed=1)) == pytest.approx(norm.sf(1), rel=0.04)
    assert linear.forecast.capacity == pytest.approx(GaussianChannel.antipodal(1).capacity, 0.06)


def test_probabilities_are_the_true_posteriors(linear):
    samples, _ = shifted(2000, seed=1)
    truth = expit(2 * samples.sum(axis=1) / 5**0.5 - 2)
    assert np.abs(linear.probabilities(samples)[:, 1] - truth).mean() < 0.02


def test_the_interval_is_clopper_and_pearsons(linear):
    errors = 4000 - int(linear.forecast.confusion.trace())
    assert linear.forecast.interval == pytest.approx(binomtest(errors, 4000).proportion_ci(0.99))


def test_the_width_is_the_number_of_directions_that_differ():
    samples, labels = shifted(2000, columns=12, gap=0)
    samples[labels == 1, :2] *= 4
    network = learn(samples, labels)
    assert network.widths == (2,)
    radius = 4 * np.log(4) / (1 - 1 / 16)
    low, high = network.forecast.interval
    assert low < (chi2.sf(radius, 2) + chi2.cdf(radius / 16, 2)) / 2 < high


def test_depth_is_added_where_gaussian_neurons_fail(deep):
    assert deep.depth == 2
    assert deep.error(*parity(2000, seed=1)) < 0.005
    assert max(step.capacity for step in deep.steps if step.layer == "Gaussian") < 0.1


@pytest.mark.parametrize("shape", [(80, 4), (60, 300)])
def test_pure_noise_is_forecast_as_chance(shape):
    rng = np.random.default_rng(0)
    found = [learn(rng.normal(size=shape), np.arange(shape[0]) % 2).forecast for _ in range(16)]
    assert np.mean([forecast.error for forecast in found]) > 0.44
    assert np.median([forecast.capacity for forecast in found]) < 0.01


def test_units_offsets_and_constant_columns_change_nothing(deep):
    def raw(samples, constant):
        moved = samples * [1e-9, 1e12, 3] + [0, 0, 1e4]
        return np.column_stack([moved, np.full(len(samples), constant)])

    samples, labels = parity(400)
    new = np.random.default_rng(1).random((50, 3))
    found = learn(raw(samples, 7), labels).probabilities(raw(new, -1e6))
    assert found == pytest.approx(deep.probabilities(new), rel=1e-4, abs=0)


def test_duplicate_columns_and_a_wild_value_do_little_harm():
    samples, labels = shifted(600, gap=4)
    samples[0, 0] = 1e30
    new, truth = shifted(2000, gap=4, seed=1)
    assert learn(np.tile(samples, 3), labels).error(np.tile(new, 3), truth) < 1.6 * norm.sf(2)


def test_more_columns_than_rows():
    assert learn(*shifted(40, 500, gap=10)).error(*shifted(500, 500, gap=10, seed=1)) < 0.02


@pytest.mark.parametrize(("rows", "columns", "spread"), [(400, 200, 1.25), (60, 300, 1.6)])
def test_axes_fitted_to_the_rows_do_not_mislead_about_variances(rows, columns, spread):
    samples, labels = shifted(rows + 1000, columns, gap=0)
    samples[labels == 1] *= spread
    network = learn(samples[:rows], labels[:rows])
    error = network.error(samples[rows:], labels[rows:])
    assert error < network.forecast.interval[1]
    assert error < 0.35


def test_a_signal_in_the_weakest_of_many_axes_is_found():
    samples, labels = shifted(600, columns=100, gap=0)
    samples[:, 1] = samples[:, 0] + 0.1 * labels
    assert learn(samples, labels).forecast.error < 0.03


@pytest.mark.parametrize("rare", [3, 6])
def test_a_rare_class_is_learned(rare):
    samples, labels = shifted(300, gap=6)
    samples[:rare], labels[:rare] = samples[:rare] * 0.5 - 8, 2
    network = learn(samples, labels)
    assert network.forecast.error < 0.02
    assert network.predict(np.full((1, 5), -8)) == [2]


@pytest.mark.parametrize(
    ("samples", "labels"),
    [([[0], [1]], [0, 1]), (np.ones((9, 2)), [0, 1, 1] * 3), (np.eye(3), ["a", "b", "c"])],
)
def test_degenerate_sets_give_probabilities_and_claim_no_capacity(samples, labels):
    network = learn(samples, labels)
    assert network.probabilities(samples).sum(axis=1) == pytest.approx(1)
    assert network.forecast.capacity < 0.05
    assert reduce(network.graph).interval[0] <= 0.5


def test_priors_and_costs_move_the_threshold_as_bayes_says():
    threshold = np.log(9) / 2
    miss, alarm = norm.cdf(threshold - 1), norm.sf(threshold + 1)
    samples, labels = shifted(4000)
    assumed = learn(samples, labels, priors={0: 0.9, 1: 0.1})
    assert assumed.forecast.error == pytest.approx(0.9 * alarm + 0.1 * miss, rel=0.1)
    costly = learn(samples, labels, costs={0: 9})
    assert costly.forecast.cost == pytest.approx((9 * alarm + miss) / 2, rel=0.1)
    matrix = learn(samples, labels, costs=[[0, 1], [9, 0]])
    assert np.array_equal(matrix.predict(samples), costly.predict(samples))
    assert np.mean(assumed.predict(samples) == costly.predict(samples)) > 0.99


def test_a_frame_of_costs_is_read_by_label_and_labels_may_be_one_column():
    samples, labels = shifted(40)
    costs = pd.DataFrame({1: {1: 0, 0: 5}, 0: {1: 2, 0: 0}})  # Columns are the truth.
    network = learn(samples, pd.DataFrame({"class": labels}), costs=costs)
    assert network.forecast.stakes.costs.tolist() == [[0, 5], [2, 0]]


def test_a_large_set_is_judged_on_a_sample_that_keeps_a_rare_class(monkeypatch, tmp_path):
    monkeypatch.setattr(folds, "JUDGED_ROWS", 1000)
    samples, labels = shifted(8000, gap=3, share=0.02)
    np.save(tmp_path / "rows.npy", samples.astype(np.float32))
    network = learn(np.load(tmp_path / "rows.npy", mmap_mode="r"), labels)
    assert network.forecast.samples < 1300
    assert network.forecast.confusion[:, 1].sum() == labels.sum()
    new, truth = shifted(50_000, gap=3, share=0.02, seed=1)
    low, high = network.forecast.interval
    assert low < network.error(new, truth) < min(high, 0.014)
    assert network.probabilities(new)[:, 1].mean() == pytest.approx(0.02, rel=0.2)


def test_rows_that_are_not_judged_still_teach_the_k_winners_layer(monkeypatch):
    data, rng = labelled(*parity(3000)), np.random.default_rng
    monkeypatch.setattr(winners, "PENALTIES", np.array([0.1]))
    monkeypatch.setattr(winners, "_prototypes", lambda _, width, rng: data.table[:width])
    found = []
    for limit in (3000, 100):
        monkeypatch.setattr(folds, "JUDGED_ROWS", limit)
        split = folds.Folds(data, rng(0))
        found.append(winners.fit_winners(split, split.judged, np.asarray, 16)[0].weights)
    assert found[1] == pytest.approx(found[0], rel=1e-3)


def test_a_fit_is_repeatable_reports_progress_and_leaves_its_input_alone(deep):
    samples, labels = parity(400)
    samples.flags.writeable, done = False, []
    again = learn(samples, labels, progress=done.append)
    assert again.as_dict() == deep.as_dict()
    assert done == sorted(done)
    assert done[-1] == 1


def test_neurons_are_uncorrelated_under_both_classes_and_sum_to_the_exact_ratio():
    rng = np.random.default_rng(0)
    parts = [rng.normal(size=(50, 4)) @ rng.normal(size=(4, 4)) + shift for shift in (0, 1)]
    (layer,) = uncorrelated_neurons(Moments.of(np.vstack(parts), [0] * 50 + [1] * 50), 0, [0])
    own = [np.cov(part.T, bias=True) for part in parts]
    logs, new = [], rng.normal(size=(9, 4))
    for part, covariance in zip(parts, own, strict=True):
        assert np.corrcoef((part @ layer.weights[0]).T) == pytest.approx(np.eye(4), abs=1e-10)
        shrunk = (50 * covariance + BORROWED * np.mean(own, axis=0)) / (50 + BORROWED)
        logs.append(multivariate_normal(part.mean(axis=0), shrunk).logpdf(new))
    assert layer.scores(new)[1] == pytest.approx(logs[1] - logs[0], rel=1e-9, abs=0)


def test_leaving_a_row_out_in_closed_form_agrees_with_refitting(monkeypatch):
    monkeypatch.setattr(winners, "PENALTIES", np.array([0.1]))
    split = folds.Folds(labelled(*parity(30)), np.random.default_rng(0))
    layer, scores = winners.fit_winners(split, split.judged, np.asarray, 8)
    distances = np.linalg.norm(split.judged[:, None] - layer.prototypes, axis=2)
    fired = np.maximum(0, 1 - distances / distances.mean(axis=1, keepdims=True)) ** 2
    penalty = 0.1 * (30 * fired.var(axis=0).mean() + 1e-6) * np.diag([1] * 8 + [0])
    design, target = np.column_stack([fired, np.ones(30)]), split.codes - split.codes.mean()
    for row in range(30):
        a, b = np.delete(design, row, 0), np.delete(target, row)
        refitted = design[row] @ np.linalg.solve(a.T @ a + penalty, a.T @ b)
        assert scores[1, row] == pytest.approx(refitted, rel=1e-4)


def test_the_vote_reaches_the_minimum_that_scipy_finds_and_no_gain_is_negative(monkeypatch):
    for name in ("GAIN_PENALTY", "BIAS_PENALTY", "TOLERANCE"):
        monkeypatch.setattr(vote, name, 1e-7)
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=200)
    scores = rng.normal(size=(3, 3, 200)) + np.multiply.outer([1, 0.5, -1], np.eye(3)[codes].T)

    def loss(point):
        sums = np.tensordot(point[:3], scores, 1) + point[3:, None]
        return (logsumexp(sums, axis=0) - sums[codes, np.arange(200)]).sum()

    best = minimize(loss, np.zeros(6), bounds=[(0, None)] * 3 + [(None, None)] * 3)
    (found,), (least,) = vote.fit_votes(scores[None], codes, np.ones(len(codes)))
    assert least == pytest.approx(best.fun, rel=1e-7)
    assert found.gains == pytest.approx(best.x[:3], rel=1e-3)


def test_the_graph_reduces_to_the_forecast_and_cannot_be_grown(linear, deep):
    assert reduce(linear.graph).crossover == pytest.approx(norm.sf(1), rel=0.07)
    for network in (linear, deep):
        result = reduce(network.graph)
        assert result.certainty == "estimate"
        assert result.crossover == pytest.approx(network.forecast.error, rel=1e-9)
        assert result.interval == pytest.approx(network.forecast.interval, rel=1e-9)
        assert reduce(network.graph_of(0)).crossover == pytest.approx(result.crossover, 1e-6, 0)
        assert not any("%" in name for name in network.graph)
        assert grow(network.graph, budget=10).added == {}


def test_of_many_classes_the_graph_shows_the_worst():
    labels = np.arange(600) % 4
    samples = np.random.default_rng(0).normal(size=(600, 1)) + np.array([0, 2, 4, 30])[labels, None]
    network = learn(samples, np.array(list("abcd"))[labels])
    assert "class b?" in network.graph
    assert network.graph.graph["predicted_error"] == pytest.approx(norm.sf(1), rel=0.2)
    assert network.graph_of("d").graph["predicted_error"] == 0


FRAME = pd.DataFrame({"age": [1.0, 2, 3, 4], "size": [4, 1, 3, 2]})


@pytest.mark.parametrize(
    ("samples", "labels", "options", "message"),
    [
        ([[1, 2], [3, np.inf]], [0, 1], {}, "column 1 has 'inf' in row 1"),
        (np.ma.masked_equal([[1], [9]], 9), [0, 1], {}, r"no column is left .* 0 \(nearly empty\)"),
        (FRAME, [0, 1] * 2, {"weights": [1, 1, 1, -1]}, "weights must be finite and not negative"),
        (FRAME.set_axis(["a", "a"], axis=1), [0, 1] * 2, {}, "two columns are called 'a'"),
        (FRAME, ["cat"] * 4, {}, "only one class: 'cat'"),
        (FRAME, ["a", "b", np.nan, "a"], {}, "label is missing in row 2"),
        (FRAME, [0, 1], {}, "one for each of 4 rows"),
        ([1, 2], [0, 1], {}, r"rows and columns, got shape \(2,\)"),
        (np.eye(50), np.arange(50) / 7, {}, "50 different values in 50 rows"),
        (FRAME, [0, 1] * 2, {"priors": [0.5, 0.6]}, "sum to 1"),
        (FRAME, [0, 1] * 2, {"priors": {0: 1}}, "lacks 1"),
        (FRAME, [0, 1] * 2, {"costs": {2: 1}}, "costs names 2"),
        (FRAME, [0, 1] * 2, {"costs": [1, -1]}, "not be negative"),
    ],
)
def test_bad_input_is_named(samples, labels, options, message):
    with pytest.raises(ValueError, match=message):
        learn(samples, labels, **options)


def test_a_frames_columns_are_taken_by_name():
    samples, labels = shifted(100, columns=2)
    frame = pd.DataFrame(samples * [1, -1], columns=["a", "b"])
    network = learn(frame, labels)
    shuffled = frame[["b", "a"]].assign(note="text")
    assert network.probabilities(shuffled) == pytest.approx(network.probabilities(frame), rel=1e-12)
    with pytest.raises(ValueError, match="columns that are missing: 'b'"):
        network.predict(frame[["a"]])
    with pytest.raises(ValueError, match="must have 2 columns, got 3"):
        network.predict(np.eye(3))


def test_the_graph_of_a_rare_class_agrees_with_held_out_rows():
    rng = np.random.default_rng(0)
    labels = rng.random(22_000) < 0.08
    samples = rng.normal(size=(22_000, 5)) + 0.7 * labels[:, None]
    network = learn(samples[:2000], labels[:2000])
    low, high = reduce(network.graph).interval
    assert low < network.error(samples[2000:], labels[2000:]) < high < 0.1
