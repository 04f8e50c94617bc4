"""Small versions of the `forecasts` benchmark."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.model_selection import train_test_split

from networks.learning import learn, learn_thesis, load_model, save_model
from tests.learning.problems import shifted


@pytest.mark.parametrize("learner", [learn, learn_thesis])
def test_the_interval_holds_the_held_out_error_on_real_splits(learner):
    inside = []
    for load in (load_breast_cancer, load_digits, load_iris, load_wine):
        samples, labels = load(return_X_y=True)
        for seed in range(5):
            size = min(200, len(labels) // 3)
            parts = train_test_split(samples, labels % 2, train_size=size, random_state=seed)
            network = learner(*parts[::2])
            low, high = network.forecast.interval
            inside.append(low <= network.error(*parts[1::2]) <= high)
    assert sum(inside) >= 19


@pytest.mark.parametrize("learner", [learn, learn_thesis])
@pytest.mark.parametrize("shape", [(100, 4), (30, 100)])
def test_the_interval_of_random_labels_holds_one_half(learner, shape):
    rngs = map(np.random.default_rng, range(10))
    fits = [learner(rng.normal(size=shape), rng.integers(2, size=shape[0])) for rng in rngs]
    assert all(fit.forecast.interval[0] <= 0.5 <= fit.forecast.interval[1] for fit in fits)


def test_an_unstable_learner_gets_a_wider_interval_which_is_saved(tmp_path):
    samples, labels = shifted(1000, columns=10, gap=6)
    samples -= 3 / 10**0.5  # All eigenvalues but the first are equal, so their vectors are noise.
    assert learn_thesis(samples, labels, width=1).forecast.effective_rows > 700
    network = learn_thesis(samples, labels, width=5)
    assert network.forecast.effective_rows < 300
    save_model(network, tmp_path / "model")
    assert load_model(tmp_path / "model").forecast.interval == pytest.approx(
        network.forecast.interval
    )
