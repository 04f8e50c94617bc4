import numpy as np
import pytest
from scipy.stats import norm

from networks.copies import copy_groups
from networks.estimator import ChannelClassifier
from networks.learning import learn, learn_thesis, load_model, save_model
from networks.learning.encoding import labelled
from networks.learning.folds import originals
from tests.learning.problems import shifted


def test_copies_do_not_flatter_the_forecast(tmp_path):
    samples, labels = shifted(200, columns=2)
    twice = np.tile(samples, (2, 1)), np.tile(labels, 2)
    network = learn(*twice)
    low, high = network.forecast.interval
    assert low < norm.sf(1) < high
    assert (network.forecast.samples, learn_thesis(*twice).copies) == (200, 200)
    save_model(network, tmp_path / "model")
    assert "left out  200 of the rows" in str(load_model(tmp_path / "model"))
    assert ChannelClassifier(keep_copies=True).fit(*twice).error_interval_[1] < norm.sf(1)


def test_an_oversampled_class_counts_once_and_keeps_its_share():
    samples, labels = shifted(300, share=0.1)
    rows = np.arange(300).repeat(1 + 8 * labels)
    forecast = learn(samples[rows], labels[rows]).forecast
    assert forecast.confusion.sum(axis=0).tolist() == np.bincount(labels).tolist()
    assert forecast.stakes.priors[1] == pytest.approx(labels[rows].mean())


def test_the_first_of_each_copied_row_stays():
    rng = np.random.default_rng(0)
    samples = rng.choice([-1.0, 0.0, 1.0], (100, 30))
    rows = rng.integers(100, size=300)
    signed_zeros = samples[rows] + 0.0
    signed_zeros[::2] = -(0.0 - signed_zeros[::2])
    kept = originals(labelled(np.asfortranarray(signed_zeros), rows % 2))
    assert kept.tolist() == sorted(np.unique(rows, return_index=True)[1])


CODES = np.random.default_rng(0).integers(64, size=600)
BITS = CODES[:, None] >> np.arange(6) & 1


@pytest.mark.parametrize(
    ("samples", "labels"),
    [
        pytest.param(BITS, BITS.sum(axis=1) % 2, id="coarse columns"),
        pytest.param(
            np.tile(np.indices((6, 10)).reshape(2, -1).T, (10, 1)), np.arange(600) % 2, id="a grid"
        ),
        pytest.param(np.eye(64)[CODES], CODES % 2, id="one-hot"),
        pytest.param(CODES[:, None] ** [1, 2, 3], np.arange(600) % 2, id="labels that differ"),
        pytest.param(np.tile(BITS[:, :2], 20), CODES % 2, id="four cases"),
        pytest.param(shifted(600)[0] * BITS[:, :1], BITS[:, 0], id="blank rows"),
    ],
)
def test_rows_that_repeat_by_chance_stay(samples, labels):
    assert len(np.unique(samples, axis=0)) < 400
    assert len(originals(labelled(samples, labels))) == 600


def jittered(samples, labels, jitter, copies=4):
    samples, labels = np.tile(samples, (copies, 1)), np.tile(labels, copies)
    return samples + jitter * np.random.default_rng(1).normal(size=samples.shape), labels


@pytest.mark.parametrize("learner", [learn, learn_thesis])
@pytest.mark.parametrize("jitter", [1e-12, 1e-6, 1e-3, 1e-2])
def test_near_copies_count_once(learner, jitter):
    network = learner(*jittered(*shifted(150, gap=0.6), jitter))
    low, high = network.forecast.interval
    assert low < network.error(*shifted(5000, gap=0.6, seed=1)) < high
    assert network.forecast.effective_rows <= network.forecast.samples == 150


@pytest.mark.parametrize("columns", [3, 40, 500])
@pytest.mark.parametrize(
    "copy",
    [
        pytest.param(lambda rows: rows.astype(np.float32), id="single precision"),
        pytest.param(lambda rows: rows.round(2), id="rounded"),
        pytest.param(lambda rows: jittered(rows, [], 1e-3, 1)[0], id="noise on blank columns too"),
    ],
)
def test_a_near_copy_joins_its_original(copy, columns):
    samples, labels = shifted(200, columns)
    samples = np.pad(samples, [(0, 0), (0, columns // 3)])
    groups = copy_groups(np.vstack([samples, copy(samples)]), np.tile(labels, 2))
    assert groups.tolist() == [*range(200)] * 2


def test_copies_of_a_rare_class_are_found_in_a_large_table():
    samples, labels = shifted(20_000, share=0.002)
    more = jittered(samples[labels == 1], labels[labels == 1], 1e-3, copies=20)
    assert copy_groups(np.vstack([samples, more[0]]), np.r_[labels, more[1]]).max() == 19_999


@pytest.mark.parametrize("jitter", [0, 1e-3])
@pytest.mark.parametrize("columns", [1, 3])
def test_a_coarse_table_copied_whole_keeps_its_own_repeats(columns, jitter):
    samples, labels = shifted(300, columns)
    samples, labels = jittered((samples * (10 if columns == 1 else 2)).round(), labels, jitter)
    groups = copy_groups(samples, labels)
    assert np.bincount(groups).tolist() == [4] * 300
    assert set(np.bincount(groups, labels)) == {0, 4}


def test_copies_are_found_among_many_small_classes():
    samples, labels = jittered(shifted(120)[0], np.arange(120) % 30, 1e-3)
    assert copy_groups(samples, labels).tolist() == [*range(120)] * 4


def votes(voters, error, rows=3000):
    rng = np.random.default_rng(0)
    truth, hard = rng.integers(2, size=rows), rng.random((rows, 1)) < 0.1
    return truth[:, None] ^ (rng.random((rows, voters)) < np.where(hard, 0.9, error)), truth


@pytest.mark.parametrize(
    ("samples", "labels"),
    [
        pytest.param(*shifted(5000, columns=1), id="one dense column"),
        pytest.param(*shifted(5000, columns=2), id="two dense columns"),
        pytest.param(*jittered(BITS, BITS.sum(axis=1) % 2, 1e-3, 1), id="noisy bits"),
        pytest.param(*jittered(*shifted(40), 0.03, copies=50), id="tight clusters"),
        pytest.param(*jittered(*shifted(150), 0.3), id="loose clusters"),
        *(pytest.param(*votes(n, 0.03), id=f"{n} correlated voters") for n in (12, 30, 100)),
    ],
)
def test_close_rows_that_are_no_copies_stay_apart(samples, labels):
    assert copy_groups(samples, labels).tolist() == list(range(len(labels)))


def test_near_copies_are_found_among_rows_too_crowded_to_leave_a_gap():
    rng = np.random.default_rng(0)
    rows, codes = rng.lognormal(0, 2.5, (500, 6)), rng.integers(2, size=500)
    table = np.tile(rows, (4, 1)) + rng.normal(0, rows.std(axis=0) / 100, (2000, 6))
    assert copy_groups(rows, codes).max() + 1 == 500
    assert copy_groups(table, np.tile(codes, 4)).max() + 1 == pytest.approx(500, rel=0.15)


def test_a_jittered_lattice_has_no_copies():
    grid = np.indices((60, 60)).reshape(2, -1).T
    table = grid + np.random.default_rng(0).normal(0, 0.01, grid.shape)
    assert copy_groups(table, (grid[:, 0] > 30).astype(int)).max() + 1 == len(table)
