import numpy as np
import pytest
from scipy.stats import norm

from networks.estimator import ChannelClassifier
from networks.learning import learn, learn_thesis, load_model, save_model
from networks.learning.copies import originals
from networks.learning.samples import labelled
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
    assert ChannelClassifier(keep_copies=True).fit(*twice).error_interval_[1] < norm.sf(1) / 2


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
        pytest.param(np.eye(64)[CODES], CODES % 2, id="one-hot"),
        pytest.param(CODES[:, None] ** [1, 2, 3], np.arange(600) % 2, id="labels that differ"),
        pytest.param(np.tile(BITS[:, :2], 20), CODES % 2, id="four cases"),
        pytest.param(shifted(600)[0] * BITS[:, :1], BITS[:, 0], id="blank rows"),
    ],
)
def test_rows_that_repeat_by_chance_stay(samples, labels):
    assert len(np.unique(samples, axis=0)) < 400
    assert len(originals(labelled(samples, labels))) == 600
