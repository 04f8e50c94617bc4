import math
from fractions import Fraction

import pytest
import sympy
from hypothesis import assume, given, settings

from networks import BudgetError, NetworkError, formula, layered, reduce
from tests import oracle
from tests.engines.tangles import questions
from tests.graphs import close, tangle, tree

EPSILON = sympy.Symbol("epsilon")


@given(questions(soft=False, neurons=5))
@settings(max_examples=50)
def test_a_formula_equals_the_fraction_oracle(question):
    graph, (output, *_), _ = question
    truth, values = oracle.crossover(graph, [output]), {"unused": 0.5}
    for *_, data in (*graph.nodes(data=True), *graph.edges(data=True)):
        for name in ("crossover", "p01", "failure", "prior"):
            if name in data and len(values) < 4:
                values[f"{name}{data[name]}"], data[name] = data[name], f"{name}{data[name]}"
    graph.graph["parameters"] = values
    try:
        found = formula(graph, output)
    except NetworkError as error:
        assume("correlated copies" not in str(error))
        raise
    exact = {sympy.Symbol(name): sympy.Rational(str(value)) for name, value in values.items()}
    assert Fraction(str(found.xreplace(exact))) == truth
    faults = [symbol for symbol in exact if not symbol.name.startswith("prior")]
    low = [t for t in sympy.Add.make_args(found) if sympy.total_degree(t, *faults) <= 2]
    assert formula(graph, output, order=2) == sympy.Add(*low)


def test_the_reference_polynomial():
    found = sympy.Poly(formula(layered([5, 3], crossover=0.2)), EPSILON)
    assert found.all_coeffs()[::-1] == [0, 0, 3, 8, -15, -54, 130, -96, 24]


@pytest.mark.parametrize(
    "graph",
    [
        tree(4, voter=lambda: 0.2),
        tangle(5, 3, 0.2),
        layered([4, 3, 3], 0.2, wire_crossover=0.1, failure=0.25),
        layered([3, 4], 0.2, correlation=0.3, failure=0.1, wire_failure=0.2),
    ],
)
def test_a_larger_formula_gives_the_reduction(graph):
    assert formula(graph).subs(EPSILON, sympy.Rational(1, 5)) == close(reduce(graph).crossover)


def test_the_leading_term_counts_the_ways_to_fail():
    assert formula(layered([101] * 50, 0.1), order=51) == 50 * math.comb(101, 51) * EPSILON**51
    assert formula(layered([10**9 + 1, 3], 0.1), order=2) == 3 * EPSILON**2
    ways = reduce(tangle(9, 10, 1e-12)).crossover * 1e36
    assert formula(tangle(9, 10), order=3) / EPSILON**3 == close(ways, 1e-7)


@pytest.mark.parametrize("graph", [layered([10**9 + 1], 0.1), tangle(41, 100)])
def test_too_large_a_formula_is_refused_with_a_forecast(graph):
    with pytest.raises(BudgetError, match=r"order=.*forecast to take"):
        formula(graph)


@pytest.mark.parametrize("options", [{"variance": 1}, {"crossover": 0.1, "rule": "likelihood"}])
def test_what_is_no_polynomial_is_refused(options):
    with pytest.raises(NetworkError, match="'layer1': a formula needs binary"):
        formula(layered([3], **options))


def test_the_command_prints_a_formula_and_a_tolerance(chancalc):
    network = "reduce", "--layers", "5,3", "--crossover", "0.2"
    assert "8*epsilon**3 + 3*epsilon**2" in chancalc(*network, "--order", 3).out
    assert "24*epsilon**8" in chancalc(*network, "--formula", "--json").out
    assert "up to 0.000576907" in chancalc(*network, "--tolerance", 1e-6).out
