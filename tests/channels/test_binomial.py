import numpy as np
import pytest
from mpmath import mp

from channels import precise
from channels.binomial import log_binomial_pmf, log_binomial_tails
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
