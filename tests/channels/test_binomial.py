import math

import numpy as np
import pytest
from mpmath import mp, mpf

from channels import majority, precise
from channels.binomial import log_binomial_pmf, log_binomial_tails
from channels.correlated import error_floor, log_flip_pmf
from channels.numerics.summation import log_sum_range
from tests.channels.digits import assert_log_close


@pytest.mark.parametrize("n", [0, 1, 7, 40, 1000, 1001, 10**5])
@pytest.mark.parametrize("log_p", [-5000.0, -20.0, -3.0, -0.7, -1e-9])
def test_pmf_and_tails_agree_with_mpmath(n, log_p):
    with mp.workdps(50):
        p = mp.exp(log_p)
        logs, spread = (log_p, float(mp.log1p(-p))), float(mp.sqrt(n * p * (1 - p)))
        near = [int(n * p + z * spread) for z in (-30, -3, 0, 1, 8, 40)]
        ks = sorted({-1, 0, 1, n // 2, n, n + 1, *near})
        results = zip(
            ks, log_binomial_pmf(ks, n, *logs), *log_binomial_tails(ks, n, *logs), strict=True
        )
        for k, pmf, below, above in results:
            inside = 0 <= k <= n
            assert_log_close(pmf, inside and mp.binomial(n, k) * p**k * (1 - p) ** (n - k))
            true = precise.majority(p, count=n, threshold=2 * k - n - 1, digits=20)
            assert_log_close(below, true.p00)
            assert_log_close(above, true.p01)


def test_certain_coins():
    assert log_binomial_pmf([0, 1, 5], 5, -np.inf, 0).tolist() == [0, -np.inf, -np.inf]
    assert log_binomial_tails([0, 5, 6], 5, 0, -np.inf)[1].tolist() == [0, 0, -np.inf]


def test_long_sums_of_narrow_peaks_steps_and_slow_tails():
    n, centre = 10**12, 123_456_789_012

    def term(_, j):
        step = np.where(j > centre, 0, -np.inf)
        return np.stack([-(((j - centre) / 50) ** 2) / 2, step, -np.log(j)], -1)

    sums = np.exp(log_sum_range(term, np.ones(1), np.full(1, float(n)), 3))[0]
    expected = [50 * math.sqrt(2 * math.pi), n - centre, float(mp.harmonic(n))]
    np.testing.assert_allclose(sums, expected, rtol=1e-12)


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
