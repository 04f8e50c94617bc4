import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp
from scipy.optimize import brentq

from channels.order import OrderStatistic
from channels.precise.order import order_density, order_moment, order_tail


def close(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


@pytest.mark.parametrize(
    ("rank", "density", "mean"),
    [
        (11, 0.017921244683541412876, 61.487734060718581934),
        (10, 0.034046821159863895087, 47.13458361786265948),
        (7, 0.0049025390819538669567, 26.82063635150209393),
    ],
)
def test_thesis_equation_67(rank, density, mean):
    statistic = OrderStatistic(11, rank, scale=32)
    assert (statistic.density(45), statistic.mean) == close((density, mean))


def best_threshold(zero, one, low, high):
    level = brentq(lambda x: one.log_density(x) - zero.log_density(x), low, high, xtol=1e-14)
    return level, (zero.tail(level) + one.cdf(level)) / 2


@pytest.mark.parametrize(
    ("count", "threshold", "error", "miss", "alarm"),
    [
        (11, 45.921190348720721, 0.14901451543382080, 0.16419722077754314, 0.13383255540435135),
        (51, 60.334340140215084, 0.04914523457105438, 0.04374845828685047, 0.05454398128155527),
        (101, 66.598435585258971, 0.02615932440803178, 0.02125832358623078, 0.03106032851064408),
    ],
)
def test_thesis_table_11(count, threshold, error, miss, alarm):
    narrow, wide = OrderStatistic(count, scale=32 / 3**0.5), OrderStatistic(count, scale=32)
    assert best_threshold(narrow, wide, 10, 100) == close((threshold, error))
    printed = round(threshold, 1)
    assert (wide.cdf(printed), narrow.tail(printed)) == close((miss, alarm))


@pytest.mark.parametrize(
    ("signed", "expected"),
    [
        (True, (1.8985808791090115, 0.26578674200604354)),
        (False, (2.2660234336143333, 0.25668213703065256)),
    ],
)
def test_thesis_section_15(signed, expected):
    zero = OrderStatistic(11, location=-0.1, signed=signed)
    one = OrderStatistic(11, location=0.1, scale=2**0.5, signed=signed)
    assert best_threshold(zero, one, 1, 4) == close(expected)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(
    ("count", "rank"), [(1, 1), (5, 1), (11, 7), (101, 101), (10**6, 3), (10**6, 10**6)]
)
def test_tails_and_densities_agree_with_mpmath(count, rank, signed):
    statistic = OrderStatistic(count, rank, location=-0.7, scale=2, signed=signed)
    points = [1e-9, 0.3, statistic.mean, 12, 200] + [-8] * signed
    with mp.workdps(60):
        tails = [order_tail(statistic, x) for x in points]
        densities = [float(mp.log(order_density(statistic, x))) for x in points]
        logs = [float(mp.log(tail)) for tail in tails]
    assert statistic.log_density(points) == close(densities, 1e-12)
    assert statistic.tail(points) == close([float(tail) for tail in tails])
    assert statistic.log_tail(points[2:5]) == close(logs[2:5], 1e-12)


@pytest.mark.parametrize(
    "statistic",
    [
        OrderStatistic(10**6, signed=True),
        OrderStatistic(10**6, 1),
        OrderStatistic(1000, 400, location=1),
        OrderStatistic(3, 2, location=-130, scale=3),
    ],
)
def test_moments_agree_with_mpmath(statistic):
    first, second = (order_moment(statistic, power, digits=10) for power in (1, 2))
    with mp.workdps(30):
        expected = [float(value) for value in (first, second, second - first**2)]
    assert [statistic.mean, statistic.moment(2), statistic.variance] == close(expected)


@given(st.integers(1, 12), st.floats(-5, 5), st.booleans(), st.floats(0, 4))
def test_the_ranks_add_up_to_the_sample(count, location, signed, x):
    one = OrderStatistic(1, location=location, signed=signed)
    ranks = [OrderStatistic(count, r + 1, location=location, signed=signed) for r in range(count)]
    assert sum(each.moment(2) for each in ranks) == close(count * (1 + location**2))
    assert sum(each.density(x) for each in ranks) == close(count * one.density(x))
    assert sum(each.tail(x) for each in ranks) == close(count * one.tail(x))


def test_covariances_add_up():
    signed = OrderStatistic(4, 3, scale=2, signed=True)
    assert sum(signed.covariance(rank) for rank in (1, 2, 3, 4)) == close(4, 1e-10)
    low, high = (OrderStatistic(2, rank, location=1) for rank in (1, 2))
    total = low.variance + high.variance + 2 * high.covariance(1)
    assert total == close(2 * OrderStatistic(1, location=1).variance, 1e-10)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_the_ends_of_the_range(rank):
    statistic, ends = OrderStatistic(3, rank), [-math.inf, -1, 0, math.inf]
    assert statistic.cdf(ends).tolist() == [0, 0, 0, 1]
    assert statistic.tail(ends).tolist() == [1, 1, 1, 0]
    assert statistic.density(ends) == close([0, 0, (rank == 1) * 3 * (2 / np.pi) ** 0.5, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: OrderStatistic(0), "count.*got 0"),
        (lambda: OrderStatistic(5, 6), "rank.*1 to 5, got 6"),
        (lambda: OrderStatistic(5, scale=0), "scale.*got 0"),
        (lambda: OrderStatistic([5, 6]), "count must be one number"),
        (lambda: OrderStatistic(5).tail(math.nan), "x must be a number, got nan"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(("location", "scale"), [(3e17, 1e7), (-1e20, 1e9), (1e12, 1e3), (50, 1)])
def test_a_narrow_interval_far_from_the_mean_has_a_finite_logarithm(location, scale):
    with mp.workdps(80):
        edges = [mp.ncdf((mp.mpf(x) - abs(location)) / scale) for x in (2, -2)]
        expected = float(mp.log(edges[0] - edges[1]))
    assert OrderStatistic(1, location=location, scale=scale).log_cdf(2.0) == close(expected)
