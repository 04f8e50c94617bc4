import math

import numpy as np
from mpmath import mp

from channels.numerics.summation import log_sum_range


def test_long_sums_of_narrow_peaks_steps_and_slow_tails():
    n, centre = 10**12, 123_456_789_012

    def term(_, j):
        step = np.where(j > centre, 0, -np.inf)
        return np.stack([-(((j - centre) / 50) ** 2) / 2, step, -np.log(j)], -1)

    sums = np.exp(log_sum_range(term, np.ones(1), np.full(1, float(n)), 3))[0]
    expected = [50 * math.sqrt(2 * math.pi), n - centre, float(mp.harmonic(n))]
    np.testing.assert_allclose(sums, expected, rtol=1e-12)
