"""Dawid and Skene's method, against planted channels and against a truth that it is not shown."""

import numpy as np
import pandas as pd
import pytest

from channels import DiscreteChannel
from networks import from_votes

CHANNELS = np.array(
    [
        [[0.9, 0.05, 0.05], [0.1, 0.8, 0.1], [0.05, 0.05, 0.9]],
        [[0.7, 0.3, 0.0], [0.3, 0.7, 0.0], [0.1, 0.1, 0.8]],
        [[0.8, 0.1, 0.1], [0.5, 0.4, 0.1], [0.5, 0.1, 0.4]],
        [[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6]],
        [[0.1, 0.1, 0.8], [0.1, 0.1, 0.8], [0.1, 0.1, 0.8]],
    ]
)
PRIOR = [0.5, 0.3, 0.2]
_rng = np.random.default_rng(0)
TRUTH = _rng.choice(3, 20_000, p=PRIOR)
VOTES = (_rng.random((5, len(TRUTH), 1)) > CHANNELS[:, TRUTH].cumsum(axis=2)).sum(axis=2).T


def test_planted_channels_are_found_and_the_labels_are_as_good_as_bayes():
    panel, known = from_votes(VOTES), from_votes(VOTES, TRUTH)
    bayes = (PRIOR * CHANNELS[range(5), :, VOTES].prod(axis=1)).argmax(axis=1)
    assert np.mean(panel.inferred != TRUTH) < np.mean(bayes != TRUTH) + 0.003
    for each in (panel, known):
        assert isinstance(each.voters[0].channel, DiscreteChannel)
        assert abs([voter.channel.matrix for voter in each.voters] - CHANNELS).max() < 0.03
    assert panel.majority_error(5) == pytest.approx(known.majority_error(5), abs=0.01)
    assert "assume independent voters" in panel.assumptions[-1]


def test_known_labels_are_kept_and_the_rest_are_inferred_by_item():
    names = pd.Index([f"q{item}" for item in range(2000)], name="question")
    table = pd.DataFrame(np.array([*"abc"])[VOTES[:2000]], names)
    truth = pd.Series(np.array([*"abc"])[TRUTH[:2000]], names)
    inferred = from_votes(table, truth[:300]).inferred
    assert inferred.index.equals(names)
    assert inferred[:300].tolist() == truth[:300].tolist()
    assert (inferred != truth)[300:].mean() < 0.12


@pytest.mark.parametrize(
    ("name", "size", "error"), [("bluebird", 21, 0.111), ("sp_amt", 19, 0.056), ("dog", 9, 0.157)]
)
def test_public_votes(shared, name, size, error):
    folder = shared / "data" / "votes" / name
    panel, truth = from_votes(folder / "label.csv"), pd.read_csv(folder / "truth.csv")
    assert np.mean(panel.inferred[truth["item"]].to_numpy() != truth["truth"]) < error + 0.003
    real = from_votes(folder / "label.csv", truth[1::2]).observed_error(size)
    for forecast in (panel, from_votes(folder / "label.csv", truth[::2])):
        low, high = forecast.interval(size)
        assert low < real < high
