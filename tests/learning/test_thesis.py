from itertools import product

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.datasets import load_digits

from networks import reduce
from networks.learning import learn, learn_thesis, neuron_report


@pytest.fixture(scope="module")
def digits():
    samples, labels = load_digits(return_X_y=True)
    kept = np.isin(labels, [3, 5])
    return samples[kept], labels[kept]


@pytest.fixture(scope="module")
def five(digits):
    return learn_thesis(*digits, width=5)


def test_weights_are_differences_of_singular_vectors_turned_towards_the_means(digits, five):
    samples, labels = digits
    turned = []
    for rows in (samples[labels == 3], samples[labels == 5]):
        vectors = np.linalg.svd(rows, full_matrices=False)[2][:5].T
        turned.append(vectors * np.sign(rows.mean(axis=0) @ vectors))
    assert five.neurons.weights[0] == pytest.approx(turned[1] - turned[0], abs=1e-9)


def test_the_width_is_the_larger_rank_and_the_surplus_is_that_class_alone():
    rng = np.random.default_rng(0)
    labels, samples = np.arange(2000) % 2, rng.normal(size=(2000, 20))
    samples[labels == 0, :3] *= [9, 6, 3]
    samples[labels == 1, 5] += 5
    weights = learn_thesis(samples, labels).neurons.weights[0]
    assert weights.shape == (20, 3)
    assert np.linalg.norm(weights, axis=0) == pytest.approx([2**0.5, 1, 1], rel=0.01)


def test_the_errata_counterexample_defeats_it_but_not_the_default_learner():
    labels = np.arange(2000) % 2
    samples = np.random.default_rng(0).normal(size=(2000, 2)) * [1, 3]
    samples[:, 0] += 2 * labels - 1
    assert learn_thesis(samples, labels, width=1).forecast.error > 0.4
    assert learn(samples, labels).forecast.error == pytest.approx(norm.sf(1), rel=0.1)


def test_the_report_agrees_with_counting(digits, five):
    samples, labels = digits
    report, ones = neuron_report(five, samples, labels), labels == 5
    outputs = samples @ five.neurons.weights[0]
    models = [norm(part.mean(axis=0), part.std(axis=0)) for part in (outputs[~ones], outputs[ones])]
    ratios = models[1].logpdf(outputs) - models[0].logpdf(outputs)

    def error(says_one):
        return (says_one[~ones].mean(axis=0) + 1 - says_one[ones].mean(axis=0)) / 2

    assert [row.error for row in report.neurons] == pytest.approx(error(ratios > 0))
    assert [row.var1 for row in report.neurons] == pytest.approx(models[1].var())
    assert report.correlations[1] == pytest.approx(np.corrcoef(outputs[ones].T))
    for row, column in zip(report.neurons, outputs.T, strict=True):
        tried = error(column[:, None] > column)
        assert row.least_error == pytest.approx(min(tried.min(), 1 - tried.max()))
        assert abs(error(column > row.threshold) - 0.5) == pytest.approx(0.5 - row.least_error)
    votes = [np.sign(ratios), np.tanh(ratios / 2), ratios]
    assert [v.error for v in report.votes] == pytest.approx([error(v.sum(1) > 0) for v in votes])

    flips = np.array([(ratios[~ones] > 0).mean(axis=0), (ratios[ones] < 0).mean(axis=0)])
    losing = (wrong for wrong in product([0, 1], repeat=5) if sum(wrong) > 2)
    independent = sum(np.where(wrong, flips, 1 - flips).prod(axis=1).mean() for wrong in losing)
    assert report.votes[0].independent == pytest.approx(independent, rel=1e-12)
    assert report.votes[2].independent < report.votes[2].error / 2
    assert five.error(samples, labels) == pytest.approx(report.votes[0].error, rel=0.01)


@pytest.mark.parametrize("rule", ["soft", "likelihood"])
def test_the_graph_errs_as_the_rule_does_and_not_as_independence_would(digits, rule):
    network = learn_thesis(*digits, width=3, rule=rule, priors=[0.5, 0.5])
    (row,) = (row for row in neuron_report(network, *digits).votes if row.rule == rule)
    result = reduce(network.graph)
    assert result.interval[0] < row.error < result.interval[1]
    assert 2 * row.independent < result.crossover


def test_injected_noise_adds_the_weights_overlap_to_each_covariance(digits, five):
    samples, labels = digits
    noisy, weights = learn_thesis(samples, labels, width=5, noise=50), five.neurons.weights[0]
    covariance = np.cov((samples[labels == 3] @ weights).T, bias=True) + 50 * weights.T @ weights
    assert noisy.neurons.moments[2, 0] == pytest.approx(covariance.diagonal(), rel=1e-9)
    report = neuron_report(noisy, np.tile(samples, (40, 1)), np.tile(labels, 40), noise=50)
    spreads = np.sqrt(covariance.diagonal())
    assert report.correlations[0] == pytest.approx(
        covariance / np.outer(spreads, spreads), abs=0.04
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [({"width": 65}, "width"), ({"rule": "hard"}, "rule must be one of"), ({"noise": -1}, "noise")],
)
def test_bad_options_are_named(digits, options, message):
    with pytest.raises(ValueError, match=message):
        learn_thesis(*digits, **options)


def test_it_takes_two_classes():
    with pytest.raises(ValueError, match="two classes"):
        learn_thesis(np.eye(3), [0, 1, 2])
