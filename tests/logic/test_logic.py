from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from networks import draw, reduce
from networks.logic import (
    AND,
    OR,
    XOR,
    ThresholdNeuron,
    count_separable,
    is_separable,
    parity_channel,
    parity_moments,
    parity_network,
    threshold_network,
    threshold_neuron,
)
from tests.graphs import close
from tests.logic.evaluation import table_of, words


def test_separable_functions_are_those_that_small_weights_reach():
    reached = {
        tuple(int(np.dot(weights, bits) > threshold) for bits in words(3))
        for weights in product(range(-2, 3), repeat=3)
        for threshold in range(-7, 7)
    }
    found = {table for table in product((0, 1), repeat=8) if is_separable(table) is True}
    assert found == reached
    assert len(found) == count_separable(3)


def test_rising_with_every_input_is_not_enough():
    assert is_separable([a & b | c & d for a, b, c, d in words(4)]) is False
    pairs = [a & b | c & d & all(rest) for a, b, c, d, *rest in words(12)]
    assert is_separable(pairs) is False


@given(st.lists(st.integers(-300, 300), max_size=10), st.integers(-300, 300))
def test_the_witness_computes_the_function(weights, threshold):
    table = ThresholdNeuron(tuple(weights), threshold).table
    assert threshold_neuron(table).table == table


def test_a_comparator_needs_weights_that_double():
    table = [int(index >> 7 > index % 128) for index in range(2**14)]
    assert threshold_neuron(table).table == "".join(map(str, table))


@pytest.mark.parametrize("table", [[0, 1, 1, 1], [-1, 1, 1, 1], np.arange(4) > 0, OR])
def test_forms_of_a_table(table):
    assert threshold_neuron(table) == ThresholdNeuron((1, 1), -1)


@given(st.integers(1, 4).flatmap(lambda n: st.text("01", min_size=2**n, max_size=2**n)))
def test_a_network_computes_its_table(table):
    assert table_of(threshold_network(table), len(table).bit_length() - 1) == table


def test_reliability_under_noise():
    p = 0.1
    hidden = (1 - (1 - p) ** 2 + p * (1 - p)) / 2  # Neither template matches, or one does.
    wires = (2 * p * (1 - p) + 1 - (1 - p) ** 2 + p * p) / 4
    xor = threshold_network(XOR, crossover=p)
    assert reduce(xor).crossover == pytest.approx(hidden + p - 2 * hidden * p, rel=1e-12, abs=0)
    result = reduce(threshold_network(AND, wire_crossover=p))
    assert result.crossover == pytest.approx(wires, rel=1e-12, abs=0)
    assert "h1_1" in draw(xor).source


@pytest.mark.parametrize("bits", range(1, 8))
def test_parity_moments_by_enumeration(bits):
    for parity, moments in enumerate(parity_moments(bits)):
        ones = [sum(word) for word in words(bits) if sum(word) % 2 == parity]
        mean = Fraction(sum(ones), len(ones))
        central = [sum((n - mean) ** k for n in ones) / len(ones) for k in range(2, bits + 1)]
        assert moments == (mean, *central)


@pytest.mark.parametrize("templates", [1, 5, 16])
def test_memorised_parity_errs_as_predicted(templates):
    answers = zip(table_of(parity_network(5, templates), 5), words(5), strict=True)
    wrong = [sum(word) % 2 for answer, word in answers if int(answer) != sum(word) % 2]
    channel = parity_channel(5, templates)
    assert (channel.p01, channel.p10) == (close(wrong.count(0) / 16), close(wrong.count(1) / 16))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: is_separable([0, 1, 1]), "power of two, got 3"),
        (lambda: is_separable([]), "power of two, got 0"),
        (lambda: is_separable("01x0"), "made of 0 and 1"),
        (lambda: is_separable([0, 2]), r"table\[1\] must be 0 or 1, got 2"),
        (lambda: is_separable([[0, 1], [1, 0]]), "flat list"),
        (lambda: is_separable("0" * 2**21), "up to 20 inputs"),
        (lambda: threshold_neuron(XOR), "not linearly separable"),
        (lambda: threshold_network("1"), "needs an input"),
        (lambda: threshold_network(OR, crossover=2), "crossover must lie in"),
        (lambda: count_separable(7), "inputs must be a whole number from 0 to 6"),
        (lambda: parity_channel(3, 5), "templates must be a whole number from 0 to 4"),
        (lambda: parity_network(18), "wires, and the limit is"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
