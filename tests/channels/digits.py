"""Comparing a channel with its mpmath matrix, to the accuracy that the manual promises."""

import math

import numpy as np
import pytest
from hypothesis import strategies as st
from mpmath import mp

from channels import BSC, BinaryChannel, GaussianChannel

probabilities = st.one_of(
    st.floats(0.01, 0.99),
    st.floats(1, 300).map(lambda exponent: 10**-exponent),
    st.floats(1, 15).map(lambda exponent: 0.5 - 10**-exponent),
    st.floats(1, 15).map(lambda exponent: 1 - 10**-exponent),
    st.sampled_from([0.0, 0.5, 1.0]),
)
binary_channels = st.one_of(
    st.builds(BSC, probabilities), st.builds(BinaryChannel, probabilities, probabilities)
)
helpful = probabilities.map(lambda p: min(p, 1 - p))
helpful_channels = st.one_of(st.builds(BSC, helpful), st.builds(BinaryChannel, helpful, helpful))
antipodal = GaussianChannel.antipodal
scales = st.floats(-8, 8).map(lambda exponent: 10.0**exponent)
means = st.floats(-3, 3).map(lambda mean: round(mean, 6))
neurons = st.builds(GaussianChannel, means, means, scales, scales)
moderate = st.builds(GaussianChannel, means, means, st.floats(0.2, 5), st.floats(0.2, 5))


def close(value, rel=1e-12):
    return pytest.approx(value, rel=rel, abs=0)


def assert_log_close(log, true, relative=1e-11):
    """exp(`log`) is `true`: to `relative`, or to a hundredth of that on a huge logarithm."""
    if not true:
        assert log == -math.inf
        return
    with mp.workdps(40):
        expected = mp.log(+true)
        assert abs(log - expected) <= relative * (1 if expected > -708 else -expected / 100)


def assert_matches(channel, matrix, relative=1e-11):
    """All four entries and the bias agree with a `precise.Matrix`."""
    *entries, size, sign = channel.logs
    for log, true in zip(entries, matrix, strict=True):
        assert_log_close(log, true, relative)
    assert_log_close(size, abs(matrix.bias), relative)
    assert sign == mp.sign(matrix.bias)


def assert_same(first, second, relative=1e-11):
    """Two float channels agree in the same sense."""
    np.testing.assert_allclose(first.logs, second.logs, rtol=relative / 100, atol=relative)
