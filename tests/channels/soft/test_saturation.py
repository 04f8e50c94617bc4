"""Inputs so reliable that their soft scores round to ±1 still decide a vote as they should."""

import math
from fractions import Fraction
from itertools import product

import networkx as nx
import pytest

from channels import BinaryChannel, DiscreteChannel, precise, soft_vote
from networks import reduce


def enumerated(matrices):
    """P(wrong | 0 is sent), in fractions. The likeliest entry of each row makes up its sum."""
    rows = [[list(map(Fraction, row)) for row in matrix] for matrix in matrices]
    for row in (row for matrix in rows for row in matrix):
        row[row.index(max(row))] += 1 - sum(row)
    error = 0
    for seen in product(*(zip(*matrix, strict=True) for matrix in rows)):
        margin = sum((one - zero) / (one + zero) for zero, one in seen)
        error += math.prod(zero for zero, _ in seen) * Fraction((margin > 0) + (margin >= 0), 2)
    return pytest.approx(float(error), rel=1e-9, abs=0)


def symmetric(errors):
    return [[[1 - p, p], [p, 1 - p]] for p in errors]


CASES = [
    [1e-15, 1e-13],
    [1e-15, 1e-13, 1e-14, 3e-17],
    [1e-13, 1e-13, 1e-40, 1e-42],
    [0.1, 0.1, 1e-15, 1e-13],
    [0.1, 0.2, 0.1, 0.2, 1e-30, 1e-20],
    [1e-20, 1e-20, 1e-20, 1e-20],
]


@pytest.mark.parametrize("errors", CASES)
def test_the_surer_side_wins(errors):
    expected = enumerated(symmetric(errors))
    assert soft_vote(errors).crossover == expected
    assert soft_vote([errors, errors]).crossover[1] == expected
    assert float(precise.soft_vote(errors).crossover) == expected


def test_lopsided_and_discrete_inputs():
    pairs = [(1e-15, 1e-20), (1e-13, 1e-14), (1e-18, 1e-16), (1e-14, 1e-17)]
    matrices = [[[1 - p, p], [q, 1 - q]] for p, q in pairs]
    assert soft_vote([BinaryChannel(*pair) for pair in pairs]).p01 == enumerated(matrices)
    matrices = [[[0.5, 0.5, 3 * p, p], [p, 3 * p, 0.5, 0.5]] for p in (1e-15, 1e-14, 2e-17, 1e-16)]
    assert soft_vote(list(map(DiscreteChannel, matrices))).p01 == enumerated(matrices)


@pytest.mark.parametrize("errors", CASES[:2])
@pytest.mark.parametrize("shared", [False, True])
def test_in_a_network(errors, shared):
    graph = nx.DiGraph()
    graph.add_node("vote", rule="soft")
    for name, error in enumerate(errors):
        graph.add_node(name, crossover=error)
        graph.add_edges_from([("bit", name), (name, "vote")])
    if shared:  # A second reader, which has no say, leaves the vote to an engine.
        graph.add_edges_from([("vote", "end"), (0, "end", {"weight": 0.5})])
    assert reduce(graph).crossover == enumerated(symmetric(errors))
