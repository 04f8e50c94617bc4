from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from networks.learning import Moments, StreamClassifier, accumulate, learn_oja
from networks.learning.moments import IN_FLIGHT
from tests.learning.problems import shifted


@given(st.sets(st.integers(0, 30)), st.sampled_from([0, 1e8]))
def test_moments_do_not_depend_on_the_cuts_or_on_an_offset(cuts, offset):
    samples = np.random.default_rng(0).integers(9, size=(30, 3)).astype(float)
    labels, cuts = np.repeat(["long name", "b", "a"], 10), sorted(cuts)
    found = accumulate(zip(np.split(samples + offset, cuts), np.split(labels, cuts), strict=True))
    assert found.classes.tolist() == ["a", "b", "long name"]
    assert found.means[2] - offset == pytest.approx(samples[:10].mean(axis=0), rel=1e-7)
    assert found.covariances[0] == pytest.approx(np.cov(samples[20:].T, bias=True), rel=1e-6)


def chunk(seed):
    return shifted(100, seed=seed)


def test_an_executor_gives_the_same_bits_and_is_fed_a_little_at_a_time(monkeypatch):
    alone, merges, leads = accumulate(map(chunk, range(80))), [], []
    add = Moments.__add__
    monkeypatch.setattr(Moments, "__add__", lambda a, b: merges.append(1) or add(a, b))
    seeds = (leads.append(seed - len(merges)) or seed for seed in range(80))
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(accumulate(seeds, load=chunk, executor=pool).scatters, alone.scatters)
    assert max(leads) <= IN_FLIGHT


def test_dask_counts_identical_chunks_each_time():
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    local |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster, Client(cluster) as client:
        found = accumulate([chunk(0)] * 3, executor=client.get_executor())
    assert found.scatters == pytest.approx(3 * Moments.of(*chunk(0)).scatters)


def test_chunks_that_do_not_match_are_refused():
    frame = pd.DataFrame({"a": [1], "b": [2]})
    with pytest.raises(ValueError, match="columns must match"):
        accumulate([(frame, [0]), (frame[["b", "a"]], [0])])
    with pytest.raises(ValueError, match="all text or all numbers"):
        accumulate([(frame, [0]), (frame, ["0"])])
    with pytest.raises(ValueError, match="got none"):
        accumulate([(frame[:0], [])])
    with pytest.raises(TypeError, match="pair of samples and labels"):
        accumulate((frame, [0]))
    with pytest.raises(TypeError, match="must come from accumulate"):
        StreamClassifier(frame)
    with pytest.raises(ValueError, match="weight must be 1 or 2 numbers"):
        Moments.of(np.eye(2), [0, 1]).weighted([1, 2, 3])
    with pytest.raises(ValueError, match="only one class: 0"):
        StreamClassifier(Moments.of(frame, [0]))


def test_a_classifier_from_moments_nears_the_least_error_in_any_units():
    def raw(seed, rows=200):
        samples, labels = shifted(rows, seed=seed)
        return np.column_stack([samples * [1e-6, 1, 1e6, 1, 1] + 5, np.full(rows, 0.1)]), labels

    model, (new, truth) = StreamClassifier(accumulate(map(raw, range(20)))), raw(99, 20_000)
    assert np.mean(model.predict(new) != truth) == pytest.approx(norm.sf(1), rel=0.05)


def test_decisions_alone_follow_a_half_turn_of_the_classes():
    rng = np.random.default_rng(0)
    labels, angles = rng.integers(2, size=7000), np.clip(np.arange(-500, 6500) / 6000, 0, 1) * np.pi
    means = 2 * (2 * labels - 1) * np.array([np.cos(angles), np.sin(angles)])
    samples = means.T + rng.normal(size=(7000, 2))
    fixed = StreamClassifier(Moments.of(samples[:500], labels[:500]))
    followed = fixed.adapted(samples[500:6500], memory=300)
    assert np.mean(fixed.predict(samples[6500:]) != labels[6500:]) > 0.95
    assert np.mean(followed.predict(samples[6500:]) != labels[6500:]) < 2 * norm.sf(2)


def test_a_class_survives_a_long_pause():
    samples, labels = shifted(2000, gap=8)
    model = StreamClassifier(Moments.of(samples, labels)).adapted(samples[labels == 0], memory=100)
    assert np.mean(model.predict(samples) != labels) < 0.005


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_oja_finds_the_eigenvectors_in_order_and_the_surplus_dies(unit):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(20, 20)))[0]
    rows = unit * (rng.normal(size=(4000, 20)) * ([4, 3, 2] + [0.02] * 17)) @ basis
    layer = learn_oja([rows] * 12, 6)
    values, vectors = np.linalg.eigh(rows.T @ rows / 4000)
    assert layer.eigenvalues == pytest.approx(values[:-4:-1], rel=0.05, abs=0)
    assert np.abs((layer.weights * vectors[:, :-4:-1]).sum(axis=0)).min() > 0.99
    assert len(layer.deaths) == 3
    assert max(layer.deaths) < 48_000


def test_one_oja_neuron_stays_bounded_where_hebbs_rule_diverges():
    layer = learn_oja([[[2.0]], []] * 1000, 1)
    assert layer.eigenvalues == pytest.approx(
        learn_oja(np.full((1000, 1), 2), 1).eigenvalues, rel=1e-12
    )
    assert (abs(layer.weights.item()), layer.eigenvalues.item()) == pytest.approx((1, 4))


def test_oja_refuses_bad_input():
    with pytest.raises(ValueError, match="width"):
        learn_oja([np.eye(2)], 3)
    with pytest.raises(ValueError, match="must have 2 columns"):
        learn_oja([np.eye(2), np.eye(3)], 1)
    with pytest.raises(ValueError, match="got none"):
        learn_oja([], 1)
