import copy
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

from channels import BSC, BinaryChannel, cascade, majority, precise
from channels.protocol import as_binary
from tests.channels.digits import assert_matches, assert_same, binary_channels
from tests.graphs import close


def test_given_numbers_read_back_exactly_as_python_floats():
    channel = BinaryChannel(0.1, 0.3)
    assert (channel.p01, channel.p10, BSC(0.1).crossover) == (0.1, 0.3, 0.1)
    assert channel.crossover == close(0.2, 1e-15)
    names = "p01 p10 crossover log_crossover bias capacity log_capacity log_capacity_gap best_prior"
    for source in channel, BinaryChannel.from_logs(channel.logs), BSC(0):
        assert {type(getattr(source, name)) for name in names.split()} == {float}
    assert channel.matrix.ravel().tolist() == [close(p, 1e-15) for p in (0.9, 0.1, 0.3, 0.7)]


@given(binary_channels)
def test_logs_hold_every_entry_and_the_bias(channel):
    assert_matches(channel, precise.matrix(channel))
    bias = float(1 - Fraction(channel.p01) - Fraction(channel.p10))
    assert channel.bias == pytest.approx(bias, rel=3e-16, abs=0)
    assert_same(BinaryChannel([channel.p01], channel.p10)[0], channel, 1e-14)
    assert_same(BinaryChannel([channel.p01], channel.p10).reshape(()), channel, 1e-14)


@given(binary_channels)
def test_channels_are_values(channel):
    for twin in (
        pickle.loads(pickle.dumps(channel)),
        copy.deepcopy(channel),
        BinaryChannel.from_logs(channel.logs),
        BinaryChannel(channel.p01, channel.p10),
    ):
        assert twin == channel
        assert hash(twin) == hash(channel)
    assert channel != BSC(0.123456)


def test_a_channel_is_frozen_and_owns_its_array():
    crossovers = np.array([0.1, 0.2])
    channel = BSC(crossovers)
    crossovers[0] = 0.4
    assert channel.crossover.tolist() == [0.1, 0.2]
    with pytest.raises(AttributeError, match="frozen"):
        channel.crossover = 0.3
    for array in channel.p01, channel.logs, pickle.loads(pickle.dumps(channel)).p01:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_arrays_broadcast_and_index():
    grid = BinaryChannel([[0.1], [0.2]], [0.1, 0.3, 0.5])
    for channels in grid, BinaryChannel.from_logs(grid.logs):
        assert channels.shape == channels.capacity.shape == (2, 3)
        assert channels.matrix.shape == (2, 3, 2, 2)
        assert channels[..., 1].shape == (2,)
        assert channels[1, 2].capacity == pytest.approx(BinaryChannel(0.2, 0.5).capacity, 1e-14)
        assert [row.shape for row in channels] == [(3,), (3,)]
    assert isinstance(BinaryChannel.from_logs(grid.logs)[0, 0], BSC)


def test_sequences_lie_along_the_last_axis():
    assert as_binary([BSC([0.1, 0.2, 0.3]), 0.4]).shape == (3, 2)
    assert as_binary([BSC([0.1, 0.2, 0.3])] * 2).shape == (3, 2)
    assert as_binary([[0.1, 0.2, 0.3], [BSC(0.1), 0.2, 0.3]]).shape == (2, 3)
    assert as_binary(BSC(p) for p in (0.1, 0.2)).crossover == pytest.approx([0.1, 0.2])


def test_a_log_matrix_is_normalised_and_keeps_small_entries():
    channel = BinaryChannel.from_log_matrix([[7, 7 - 1e4], [-3 - 50, -3]])
    assert channel.logs[1] == close(-1e4, 1e-15)
    assert channel.p10 == pytest.approx(math.exp(-50), rel=1e-14, abs=0)
    assert channel.logs[4] == pytest.approx(-math.exp(-50), rel=1e-14, abs=0)
    stuck = BinaryChannel.from_log_matrix([[0, -2000], [0, -1000]])
    assert stuck.logs[4:].tolist() == [-1000, 1]


def test_repr_shows_what_floats_lose():
    assert repr(BSC(0.1)) == "BSC(crossover=0.1)"
    assert repr(majority(1e-200, count=3)) == "BSC(crossover=3e-400)"
    assert repr(cascade(0.45, count=400)) == "BSC(crossover=0.5 - 5e-401)"
    assert repr(cascade([1, 1e-30])) == "BSC(crossover=1 - 1e-30)"
    assert "bias=1e-400" in repr(cascade(BinaryChannel(0.3, 0.6), count=400))
    assert "\n" not in repr(BSC(np.linspace(0, 1, 10_000)))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: BSC(1.5), ValueError, r"crossover must lie in \[0, 1\], got 1.5"),
        (lambda: BSC([0.1, math.nan]), ValueError, r"crossover\[1\].*got nan"),
        (lambda: BSC("0.1"), TypeError, "crossover must be a number"),
        (lambda: BinaryChannel(0.1, -1), ValueError, "p10.*got -1"),
        (lambda: BinaryChannel([0.1] * 2, [0.1] * 3), ValueError, r"p01 \(2,\), p10 \(3,\)"),
        (lambda: BSC(0.1)[0], TypeError, "array of channels"),
        (lambda: BSC(0.1).mutual_information(2), ValueError, "prior"),
        (lambda: BinaryChannel.from_log_matrix([0, 0]), ValueError, "shape"),
        (lambda: BinaryChannel.from_log_matrix([[0, 0], [0, math.nan]]), ValueError, r"\[1\]"),
    ],
)
def test_bad_input_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_a_mantissa_that_rounds_to_ten_carries_into_the_exponent():
    log = -1000 * math.log(10) - 1e-12
    assert repr(BinaryChannel.from_log_matrix([[0, log], [log, 0]])) == "BSC(crossover=1e-1000)"
