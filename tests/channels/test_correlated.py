import numpy as np
import pytest
from mpmath import mp, mpf

from channels import majority
from channels.correlated import error_floor, log_flip_pmf


@pytest.mark.parametrize("correlation", [0, 1e-300, 1e-9, 0.2, 1])
def test_flips_have_the_stated_mean_and_correlation(correlation):
    n, p, flips = 30, 0.2, np.arange(31)
    pmf = np.exp(log_flip_pmf(p, n, correlation))
    both = p * p + correlation * p * (1 - p)
    moments = [pmf.sum(), pmf @ flips / n, pmf @ (flips * (flips - 1)) / (n * (n - 1))]
    np.testing.assert_allclose(moments, [1, p, both], rtol=1e-12)


@pytest.mark.parametrize(("p", "correlation"), [(0.2, 0.1), (0.01, 0.6), (0.45, 0.001)])
def test_correlated_votes_sink_to_the_floor_as_one_over_the_count(p, correlation):
    with mp.workdps(30):
        size = 1 / mpf(correlation) - 1
        a, b = p * size, (1 - mpf(p)) * size
        floor = mp.betainc(b, a, 0, 0.5, regularized=True)
        slope = (b - a) * mpf(2) ** (3 - size) / mp.beta(a, b)  # Of the density at 1/2, negated.
    assert error_floor(p, correlation) == pytest.approx(float(floor), rel=1e-12, abs=0)
    for n in 10**10 + 1, 10**12 + 1:
        error = majority(p, count=n, correlation=correlation).crossover
        assert error == pytest.approx(float(floor + slope / (8 * n)), rel=1e-11, abs=0)


def test_floor_at_the_ends():
    assert error_floor([0.2, 0.5, 0.8], 0) == pytest.approx([0, 0.5, 1], rel=1e-12, abs=0)
    assert error_floor([0, 0.2, 1], 1) == pytest.approx([0, 0.2, 1], abs=0)
    assert error_floor([0, 1], 0.3).tolist() == [0, 1]
