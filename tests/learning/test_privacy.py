"""Attempts to read training rows back from a model file."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from networks.learning import learn, learn_thesis, load_model, save_model
from tests.learning.problems import shifted


@pytest.fixture
def saved(tmp_path):
    def arrays(network):
        save_model(network, tmp_path / "model")
        return dict(np.load(tmp_path / "model"))

    return arrays


def in_units(file, points):
    """Undo the rotation, the compression of the tails and the scaling."""
    scaled = points @ np.linalg.pinv(file["inputs.axes"][:, : points.shape[1]])
    scaled = np.where(np.abs(scaled) > 1, np.sign(scaled) * np.exp(np.abs(scaled) - 1), scaled)
    return file["inputs.centre"] + file["inputs.spread"] * scaled


def cosines(vectors, row):
    return np.abs(1 - cdist(vectors, [row], "cosine"))


def checkerboard(rows, seed=0):
    samples = np.random.default_rng(seed).random((rows, 2))
    return samples, (samples * 4).astype(int).sum(axis=1) % 2


@pytest.mark.parametrize("copies", [1, 8])
def test_prototypes_are_no_nearer_to_the_rows_than_new_rows_are(saved, copies):
    samples, labels = checkerboard(300)
    network = learn(np.tile(samples, (copies, 1)), np.tile(labels, copies), keep_copies=True)
    file = saved(network)
    grid = np.indices((200, 200)).reshape(2, -1).T / 199  # The best reading of each prototype.
    readings = grid[KDTree(network.coordinates(grid)).query(file["winners.prototypes"])[1]]
    gaps = cdist(readings, samples).min(axis=1)
    new, truth = checkerboard(3000, seed=1)
    fresh = cdist(new, samples).min(axis=1)
    assert (np.quantile(gaps, [0.1, 0.5]) > 0.7 * np.quantile(fresh, [0.1, 0.5])).all()
    assert network.error(new, truth) < 0.15


def test_rounding_the_prototypes_restores_no_row_of_bits(saved):
    rng = np.random.default_rng(0)
    kinds = rng.integers(16, size=400)
    samples = (rng.random((400, 40)) < 0.5) * 1.0
    samples[:, :16] = np.tile(kinds[:, None] >> np.arange(4) & 1, 4)
    file = saved(learn(samples, samples[:, :3].sum(axis=1) % 2))
    assert cdist(in_units(file, file["winners.prototypes"]) > 0.5, samples).min() > 0


def test_the_saved_model_predicts_exactly_as_the_fitted_one(tmp_path):
    for samples, labels in (checkerboard(300), shifted(40, 500, gap=10)):
        network = learn(samples, labels)
        save_model(network, tmp_path / "model")
        again = load_model(tmp_path / "model")
        assert np.array_equal(again.probabilities(samples), network.probabilities(samples))


def share_outside(vectors, rows):
    """How much of each row's length lies outside the span of the vectors."""
    rest = rows - rows @ np.linalg.pinv(vectors.T) @ vectors.T
    return np.linalg.norm(rest, axis=1) / np.linalg.norm(rows, axis=1)


@pytest.mark.parametrize("gap", [0, 10])
def test_the_axes_of_a_wide_table_do_not_span_its_rows(saved, gap):
    samples, labels = shifted(60, 400, gap=gap)
    file = saved(learn(samples, labels))
    scaled = (samples - file["inputs.centre"]) / file["inputs.spread"]
    assert share_outside(file["inputs.axes"], scaled - scaled.mean(axis=0)).min() > 0.1


def test_the_thesiss_neurons_do_not_span_a_small_class(saved):
    samples = np.random.default_rng(0).normal(size=(16, 100))
    network = learn_thesis(samples, np.arange(16) // 8, width=16)
    assert share_outside(saved(network)["neurons.weights"][0], samples).min() > 0.4
    assert (network.widths, network.stopped) == ((5,), "there are too few rows for more neurons")


@pytest.mark.parametrize("learner", [learn, learn_thesis])
@pytest.mark.parametrize("size", [10, 1e6])
def test_no_axis_or_neuron_points_at_a_wild_row(saved, learner, size):
    samples, labels = shifted(100, 40)
    samples[0] *= size
    file = saved(learner(samples, labels))
    vectors = file.get("inputs.axes", file["neurons.weights"][0])
    assert cosines(vectors[:40].T, samples[0]).max() < 0.6


@pytest.mark.parametrize("rows", [5, 9, 101])
def test_the_centre_and_the_spread_are_not_rows(saved, rows):
    samples = np.random.default_rng(0).lognormal(size=(rows, 1)) * [1, 2, 3]
    file = saved(learn(samples, np.arange(rows) // 2 % 2 * (np.arange(rows) < rows - 1)))
    guesses = file["inputs.centre"] + np.outer([-1, 0, 1], file["inputs.spread"])
    assert cdist(guesses.reshape(-1, 3), samples).min() > 1e-4


def test_a_column_that_singles_out_a_row_is_not_kept(saved):
    samples, labels = shifted(200)
    file = saved(learn(np.column_stack([samples, 7.25 * (np.arange(200) == 3)]), labels))
    assert not file["inputs.axes"][-1].any()
    assert (file["inputs.centre"][-1], file["inputs.spread"][-1]) == (0, 1)


@pytest.mark.parametrize("rare", [1, 2])
@pytest.mark.parametrize("learner", [learn, learn_thesis])
def test_the_rows_of_a_scarce_class_leave_no_trace_in_the_neurons(saved, learner, rare):
    samples, labels = shifted(200)
    labels = labels * (learner is learn) + (2 - labels * (learner is learn)) * (
        np.arange(200) < rare
    )
    files = []
    for place in (-2, 3):
        samples[:rare] = place + np.eye(5)[:rare]
        files.append(saved(learner(samples, labels)))
    for name in files[0]:
        if name.startswith(("inputs", "neurons")):
            assert files[0][name] == pytest.approx(files[1][name], rel=1e-9, abs=1e-12)
