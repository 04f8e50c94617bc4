"""Deep soft votes beside sampling, and a covariance layer beside one Cholesky factorisation.

The sampling is this library's own, and stops with barely three digits. The
layer's time is the whole of `reduce`, checks of the matrices included, with nothing cached.
"""

import numpy as np
from scipy.special import ndtr

from networks import layered, reduce, simulate
from tests.benchmarks.harness import Row, race, seconds


def rows():
    deep = layered([5, 5, 5], variance=2, rule="likelihood")
    result, sampled = reduce(deep, exact=True), simulate(deep, 10**5)
    assert abs(sampled.crossover / result.crossover - 1) < 0.03
    job, peer = "three likelihood layers of five, exact", "`simulate` to 0.5%"
    yield race(job, lambda: reduce(deep), peer, lambda: simulate(deep, precision=0.005), 100)

    size, rng = 2000, np.random.default_rng(0)
    mix, shift = rng.normal(size=(size, 2 * size)), rng.normal(size=size) / 20
    cov = mix @ mix.T / (2 * size)
    moments = {"mean0": 0 * shift, "mean1": shift, "cov0": cov, "cov1": cov.copy()}
    wide = layered([size], rule="likelihood", **moments)
    truth = ndtr(-np.sqrt(shift @ np.linalg.solve(cov, shift)) / 2)
    assert abs(reduce(wide, exact=True).crossover / truth - 1) < 1e-10
    cholesky = seconds(lambda: np.linalg.cholesky(cov))
    job = f"a layer of {size:,} with one covariance"
    yield Row(job, seconds(lambda: reduce(wide)), "NumPy's Cholesky", cholesky, 1 / 3)
