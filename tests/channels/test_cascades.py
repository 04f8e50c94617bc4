import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels import BSC, BinaryChannel, GaussianChannel, cascade, precise
from tests.channels.digits import assert_log_close, assert_same, binary_channels


def check(channels, **options):
    *entries, size, _ = cascade(channels, **options).logs
    for log, true in zip(entries, precise.cascade(channels, **options), strict=True):
        assert_log_close(log, true)
    assert_log_close(size, abs(precise.cascade_bias(channels, **options)))


@given(st.lists(binary_channels, min_size=1, max_size=7))
def test_stages_agree_with_the_matrix_product(stages):
    check(stages)


@given(binary_channels, st.one_of(st.integers(0, 9), st.integers(10, 10**15)))
def test_repeats_agree_with_the_matrix_power(stage, count):
    check(stage, count=count)


@given(binary_channels, binary_channels)
def test_processing_never_adds_capacity(first, second):
    least = min(first.log_capacity, second.log_capacity)
    assert cascade([first, second]).log_capacity <= least + 1e-11


def test_many_spelled_out_stages_keep_their_digits():
    stage, count = BinaryChannel(1e-6, 3e-7), 200_001
    assert_same(cascade(stage.broadcast_to((count,))), cascade(stage, count=count), 1e-12)


def test_order_matters_for_asymmetric_stages():
    z, flip = BinaryChannel(0, 0.5), BSC(1)
    np.testing.assert_allclose(cascade([z, flip]).matrix, [[0, 1], [0.5, 0.5]])
    np.testing.assert_allclose(cascade([flip, z]).matrix, [[0.5, 0.5], [1, 0]])


def test_arrays_broadcast():
    crossovers = np.random.default_rng(0).uniform(size=(2, 3, 5))
    np.testing.assert_allclose(cascade(crossovers).bias, (1 - 2 * crossovers).prod(-1), 1e-13)
    grid = cascade([[0.1], [0.8]], count=[1, 2, 3])
    assert isinstance(grid, BSC)
    np.testing.assert_allclose(grid.bias, np.array([[0.8], [-0.6]]) ** [1, 2, 3], 1e-14)


def test_a_gaussian_stage_is_thresholded():
    neuron = GaussianChannel(-1, 1, 1, 1)
    assert cascade([neuron, 0.1]) == cascade([neuron.hard(), 0.1])


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="at least one stage"):
        cascade([])
    with pytest.raises(ValueError, match=r"count must be a whole number.*got 2\.5"):
        cascade(0.1, count=2.5)
