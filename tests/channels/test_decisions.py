import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from channels import GaussianChannel, decisions
from tests.channels.digits import close, moderate


@given(moderate, st.floats(0.01, 0.99), st.floats(0.1, 10))
def test_tests_reach_the_least_risk(channel, prior, miss):
    options = {"prior": prior, "costs": [[0, miss], [1, 0]]}
    y = np.linspace(-25, 25, 50001)
    zero = (1 - prior) * norm(channel.mean0, channel.var0**0.5).pdf(y)
    one = prior * miss * norm(channel.mean1, channel.var1**0.5).pdf(y)
    best = decisions.risk(decisions.likelihood_test(channel, **options), **options)
    assert best == close(np.trapezoid(np.minimum(zero, one), y), 1e-4)
    single = decisions.threshold_test(channel, decisions.best_threshold(channel, **options))
    tried = decisions.risk(decisions.threshold_test(channel, y[::100]), **options)
    assert best * (1 - 1e-12) <= decisions.risk(single, **options) <= tried.min() * (1 + 1e-12)


@pytest.mark.parametrize("values", [(-1, 1, 1, 1), (1, 0, 1, 2), (0, 1, 2, 1), (0, 0, 1, 1)])
def test_a_certain_prior_ignores_the_neuron(values):
    decision = decisions.likelihood_test(GaussianChannel(*values), prior=[0, 1])
    assert (decision.p01.tolist(), decision.p10.tolist()) == ([0, 1], [1, 0])


def test_the_tanh_form_is_the_sigmoid_for_equal_variances():
    channel, y = GaussianChannel(3, 0.5, 2, 2), np.linspace(-4, 4, 9)
    gain, offset = decisions.tanh_form(channel)
    sigmoid = decisions.sigmoid(channel, y)
    assert np.tanh(gain * (y - offset)) == close(sigmoid)
    assert decisions.posterior(channel, y) == close((1 + sigmoid) / 2)
    assert decisions.confidence(channel, y) == close((1 + abs(sigmoid)) / 2)
