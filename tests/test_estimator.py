import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_digits, load_wine
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from networks import draw, reduce
from networks.estimator import ChannelClassifier
from tests.learning.problems import shifted

OLD = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9)


@parametrize_with_checks([ChannelClassifier(), ChannelClassifier(method="thesis")])
def test_conformance(estimator, check):
    if estimator.method == "thesis" and "equivalence" in str(check) and OLD:
        pytest.skip("the check gave a two-class estimator other labels in each of its two fits")
    check(estimator)


def test_a_pipeline_of_raw_columns_and_text_labels():
    frame, codes = load_wine(return_X_y=True, as_frame=True)
    labels = codes.map({0: "Barolo", 1: "Grignolino", 2: "Barbera"}).astype("category")
    frame.loc[3, "ash"] = np.nan
    pipeline = make_pipeline(SimpleImputer(), ChannelClassifier())
    assert cross_val_score(pipeline, frame, labels, cv=3).mean() > 0.95
    frame = frame.assign(town=["Asti", "Alba"] * 89, id=range(178))
    assert cross_val_score(ChannelClassifier(), frame, labels, cv=3).mean() > 0.93
    model = ChannelClassifier().fit(frame, labels)
    assert model.network_.ignored == {"id": "an id"}
    assert list(model.feature_names_in_) == list(frame)
    assert ChannelClassifier().fit(frame.to_numpy().tolist(), labels).network_.ignored == {
        14: "an id"
    }


def test_ten_digits_are_forecast_calibrated_and_drawn():
    samples, labels = load_digits(return_X_y=True)
    model = ChannelClassifier().fit(samples[::5], labels[::5])
    new, truth = np.delete(samples, np.s_[::5], 0), np.delete(labels, np.s_[::5])
    error, (low, high) = 1 - model.score(new, truth), model.error_interval_
    assert low < error < min(high, 0.05)
    assert 1 - model.predict_proba(new).max(axis=1).mean() == pytest.approx(error, abs=0.015)
    assert 3 < model.capacity_ < np.log2(10)
    assert "99% interval" in draw(reduce(model.graph_)).source


def test_the_options_reach_the_learner():
    samples, labels = shifted(300)
    plain, costly = (ChannelClassifier(costs=c).fit(samples, labels) for c in (None, {1: 20}))
    assert np.array_equal(plain.predict_proba(samples), costly.predict_proba(samples))
    assert costly.predict(samples).sum() > 1.3 * plain.predict(samples).sum()
    assert ChannelClassifier(method="thesis").fit(samples, labels).network_.inputs is None
    with pytest.raises(ValueError, match="method must be one of grown, thesis, got 'mlp'"):
        ChannelClassifier(method="mlp").fit(samples, labels)
