"""The largest of n standard normal values, against `scipy.stats.order_statistic`.

Both sides build the distribution in each call, so neither reuses a cached moment. Winner-take-all
has no peer, so it runs against a NumPy simulation that is given the best threshold.
"""

import numpy as np
from scipy import stats

from channels import GaussianChannel, winner_take_all
from channels.order import OrderStatistic
from tests.benchmarks.harness import race

NORMAL = stats.Normal()


def ours(count, rank=None):
    return OrderStatistic(count, rank, signed=True)


def theirs(count, rank=None):
    return stats.order_statistic(NORMAL, r=rank or count, n=count)


def compare(job, first, second, target=2):
    difference = np.max(abs(second() / first() - 1))
    assert difference < 1e-6, (job, difference)
    return race(job, first, "SciPy", second, target, f"they agree to {difference:.0e}")


def simulated(rng):
    largest = abs(rng.standard_normal((2, 500_000, 11))).max(axis=-1)
    return (np.mean(largest[0] * 32 / 3**0.5 > 45.92) + np.mean(largest[1] * 32 < 45.92)) / 2


def rows():
    points = np.linspace(0, 6, 10_000)
    for n in (101, 10**6):
        largest = f"the largest of {n:,}"
        yield compare(
            f"Tail at 5 of {largest}", lambda n=n: ours(n).tail(5), lambda n=n: theirs(n).ccdf(5)
        )
        yield compare(
            "The same at 10,000 points",
            lambda n=n: ours(n).tail(points),
            lambda n=n: theirs(n).ccdf(points),
        )
        yield compare(f"Mean of {largest}", lambda n=n: ours(n).mean, lambda n=n: theirs(n).mean())
    yield compare(
        "Tail of the 90th of 101 at 10,000 points",
        lambda: ours(101, 90).tail(points / 2),
        lambda: theirs(101, 90).ccdf(points / 2),
        None,
    )
    texture, rng = GaussianChannel(0, 0, 1024 / 3, 1024), np.random.default_rng(0)
    assert abs(winner_take_all(texture, count=11).crossover - simulated(rng)) < 2e-3
    yield race(
        "Winner-take-all of 11",
        lambda: winner_take_all(texture, count=11),
        "a million trials",
        lambda: simulated(rng),
    )
    yield (
        f"The tail at 10 of the largest of 101 is {ours(101).tail(10):.6e}. "
        f"SciPy gives {theirs(101).ccdf(10):g}."
    )
