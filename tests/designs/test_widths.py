import math
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta, binom

from networks import best_widths, grow, layered, reduce


def every_choice(crossovers, costs, least, caps, budget):
    """The added cost and the error of every choice of widths, from the product of biases."""
    ranges = [
        np.arange(low, min(cap, low + int(budget / cost + 1e-9)) + 1)
        for low, cap, cost in zip(least, caps, costs, strict=True)
    ]
    spent, log_bias = np.zeros(1), np.zeros(1)
    for n, crossover, cost in zip(ranges, crossovers, costs, strict=True):
        wrong = (binom.sf(n // 2, n, crossover) + binom.sf((n - 1) // 2, n, crossover)) / 2
        spent = np.add.outer(spent, (n - n[0]) * cost).ravel()
        log_bias = np.add.outer(log_bias, np.log1p(-2 * wrong)).ravel()
    within = spent <= budget + 1e-9
    return spent[within], -np.expm1(log_bias[within]) / 2


layers = st.tuples(
    st.floats(0.01, 0.45),
    st.sampled_from([1, 1, 2, 3, 0.7, 5.5]),
    st.integers(1, 4),
    st.sampled_from([5, 8, 1000]),
)
chains = st.lists(layers, min_size=1, max_size=3).map(lambda rows: list(zip(*rows, strict=True)))


def chain(crossovers, costs, least, caps):
    return layered(least, crossovers, cost=costs, max_count=caps)


@settings(max_examples=40)
@given(chains, st.integers(0, 40))
def test_a_budget_against_exhaustive_search(columns, budget):
    found = best_widths(chain(*columns), budget=budget)
    assert found.cost <= budget + 1e-9
    assert found.reduction.crossover == pytest.approx(
        every_choice(*columns, budget)[1].min(), rel=1e-10, abs=0
    )


@settings(max_examples=40)
@given(chains, st.floats(0.01, 1))
def test_a_target_against_exhaustive_search(columns, share):
    spent, errors = every_choice(*columns, 90 if len(columns[0]) < 3 else 40)
    target = errors.min() ** (1 - share) * errors.max() ** share * (1 + 1e-9)
    found = best_widths(chain(*columns), target=target)
    assert found.cost == pytest.approx(spent[errors <= target].min(), rel=1e-12)


@settings(max_examples=15)
@given(chains, st.integers(0, 40))
def test_growth_never_wins_and_is_best_at_equal_costs(columns, budget):
    graph = chain(*columns)
    grown = grow(graph, budget=budget).reduction.crossover
    assert grown >= best_widths(graph, budget=budget).reduction.crossover * (1 - 1e-10)
    crossovers, costs, least, _ = columns
    graph = layered([2 * n - 1 for n in least], crossovers, cost=costs[0])
    best = best_widths(graph, budget=budget).reduction.crossover
    assert grow(graph, budget=budget).reduction.crossover == pytest.approx(best, rel=1e-9, abs=0)


SPECTRUM = [3, 2.5, 2, 1.7, 1.4, 1, 1, 1, 1]


@pytest.mark.parametrize(
    "attributes",
    [
        {"spectrum": [SPECTRUM, None], "crossover": [None, 0.2], "rule": [None, "likelihood"]},
        {"spectrum": [SPECTRUM, None], "crossover": [None, 0.2]},
        {"spectrum": SPECTRUM},
        {"variance": [2, None], "crossover": [None, 0.1], "rule": "likelihood"},
        {"crossover": 0.2, "failure": [0.3, 0], "correlation": [0, 0.1]},
        {"crossover": 0.05, "wire_crossover": 0.2},
        {"crossover": 0.05, "wire_crossover": [0.2, None]},
        {"p01": [0.1, 0.3], "p10": [0.3, 0.05]},
    ],
)
def test_other_layers_against_reducing_every_choice(attributes):
    spectra = attributes.get("spectrum", [None, None])
    caps = [5, 5] if spectra is SPECTRUM else [5 if each else 9 for each in spectra]
    if "rule" in attributes:
        caps[1], attributes = 1, attributes | {"max_count": [None, 1]}
    results = {
        (a - 1 + 2 * (b - 1), a): reduce(layered([a, b], **attributes))
        for a, b in product(range(1, caps[0] + 1), range(1, caps[1] + 1))
        if a - 1 + 2 * (b - 1) <= 8
    }
    graph = layered([1, 1], cost=[1, 2], **attributes)
    best = max(result.capacity for result in results.values())
    assert best_widths(graph, budget=8).reduction.capacity == pytest.approx(best, rel=1e-9)
    target = 1.2 * min(result.crossover for result in results.values())
    cheapest = min(cost for (cost, _), result in results.items() if result.crossover <= target)
    assert best_widths(graph, target=target).cost == cheapest
    assert best_widths(graph, budget=8, target=target).cost == cheapest


def test_errors_beyond_a_float_still_rank():
    found = best_widths(layered([1, 1], [0.01, 0.2]), budget=10_000)
    first, second = found.widths
    assert found.reduction.log_crossover < -1000
    for shift in (-2, 2):
        moved = reduce(layered([first + shift, second - shift], [0.01, 0.2]))
        assert moved.log_crossover > found.reduction.log_crossover


def test_a_long_chain_of_equal_layers_shares_alike():
    graph = layered([1] * 50, 0.3)
    assert sorted(best_widths(graph, budget=2010).widths) == [41] * 45 + [43] * 5
    assert graph.nodes["layer1"]["count"] == 1


def test_a_target_over_many_unequal_layers_is_the_inverse_of_a_budget():
    rng = np.random.default_rng(0)
    graph = layered([1] * 30, rng.uniform(0.05, 0.35, 30), cost=rng.integers(1, 5, 30))
    found = best_widths(graph, target=1e-3)
    assert (
        found.reduction.crossover
        <= 1e-3
        < best_widths(graph, budget=found.cost - 1).reduction.crossover
    )


def test_correlation_sets_a_floor():
    floor = beta(0.2 * 9, 0.8 * 9).sf(0.5)  # The chance that the shared flip rate passes 1/2.
    with pytest.raises(ValueError, match=f"the floor is {floor:.6g}"):
        best_widths(layered([1], 0.2, correlation=0.1), target=1e-3)


def test_the_output_noise_counts():
    graph = layered([1], 0.2)
    graph.nodes["output"]["crossover"] = 0.01
    assert best_widths(graph, target=0.066).widths == (7,)  # Five give 0.058 without that noise.
    with pytest.raises(ValueError, match=r"0\.001: the floor is 0\.01, .*'output'"):
        best_widths(graph, target=0.001)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (layered([1], 0.2), {}, "give a budget"),
        (layered([1], 0.2), {"budget": -1}, "budget must not be negative"),
        (layered([1], 0.2), {"target": math.nan}, "target must be finite"),
        (layered([1], 0.2), {"budget": 1e9}, "the limit is 4,000,000"),
        (layered([1], 0.2), {"budget": 3, "target": 1e-3}, "within a budget of 3"),
        (layered([1, 1], [0.2, 0.5]), {"target": 0.1}, "floor is 0.5"),
        (layered([1, 1], 0.2, max_count=[3, None]), {"target": 0.01}, "0.104, and node 'layer1'"),
        (layered([9], variance=0.1, failure=0.1, rule="tanh"), {"budget": 9}, "err too seldom"),
        (nx.DiGraph([(0, 1), (0, 2), (1, 3), (2, 3)]), {"budget": 2}, "takes a chain"),
        (nx.DiGraph([(0, 1)]), {"budget": 2}, "needs a layer"),
    ],
)
def test_bad_requests(graph, options, message):
    with pytest.raises(ValueError, match=message):
        best_widths(graph, **options)


@pytest.mark.parametrize("reader", ["layer2", "output"])
@pytest.mark.parametrize("failure", [0, 0.3])
def test_a_winner_among_bits_is_not_taken_for_a_majority(reader, failure):
    graph = layered([1, 1], crossover=0.2, failure=failure)
    graph.nodes[reader]["rule"] = "winner"
    found, errors = best_widths(graph, budget=4), []
    for first in range(1, 6):
        for second in range(1, 7 - first):
            nx.set_node_attributes(graph, {"layer1": first, "layer2": second}, "count")
            errors.append(reduce(graph).crossover)
    assert found.reduction.crossover == pytest.approx(min(errors), rel=1e-12)


def test_a_spectral_first_layer_leaves_the_rest_to_the_knapsack():
    def chain(widths):
        return layered(widths, spectrum=[SPECTRUM, None, None], crossover=[None, 0.2, 0.3])

    choices = [w for w in product(range(1, 6), range(1, 10), range(1, 10)) if sum(w) <= 11]
    results = {widths: reduce(chain(widths)) for widths in choices}
    best = max(result.capacity for result in results.values())
    assert best_widths(chain([1, 1, 1]), budget=8).reduction.capacity == pytest.approx(
        best, rel=1e-9
    )
    target = 1.001 * min(result.crossover for result in results.values())
    cheapest = min(sum(w) - 3 for w, result in results.items() if result.crossover <= target)
    assert best_widths(chain([1, 1, 1]), target=target).cost == cheapest
    alone = max(reduce(layered([w], spectrum=SPECTRUM)).capacity for w in range(1, 6))
    assert best_widths(chain([1, 1, 1]), budget=2000).reduction.capacity == pytest.approx(
        alone, rel=1e-9
    )


@pytest.mark.parametrize(
    "attributes",
    [
        {"variance": [3, 1, 2], "rule": "tanh"},
        {"variance": [1, 2, 1], "rule": "tanh", "cost": [2, 1, 3]},
        {"crossover": [0.2, 0.05, 0.1], "wire_crossover": 0.1},
        {"p01": [0.1, 0.02, 0.2], "p10": [0.3, 0.2, 0.05], "cost": [1, 2, 1]},
    ],
)
def test_the_search_finds_what_trying_every_choice_does(attributes, monkeypatch):
    graph = layered([1, 1, 1], **attributes)
    tried = best_widths(graph, budget=8)
    monkeypatch.setattr("networks.designs.widths.MOST_REDUCTIONS", 0)
    monkeypatch.setattr("networks.designs.widths._MOST_ANALOG", 0)
    searched = best_widths(graph, budget=8)
    assert (tried.proven, searched.proven, searched.widths) == (True, False, tried.widths)
    assert "local search" in searched.assumptions[-1]
    assert best_widths(graph, target=1.0001 * tried.crossover).cost <= tried.cost


def test_no_exchange_improves_five_tanh_layers_of_200_neurons():
    found = best_widths(layered([1] * 5, variance=2, rule="tanh"), budget=195)
    assert sum(found.widths) == 200
    for giver, taker in product(range(5), repeat=2):
        widths = np.array(found.widths) + 3 * (np.eye(5)[taker] - np.eye(5)[giver])
        moved = reduce(layered(widths.astype(int), variance=2, rule="tanh"))
        assert moved.crossover > found.crossover * (1 - 1e-12)


@pytest.mark.parametrize(
    "stakes", [{"prior": 0.05}, {"costs": [1, 20]}, {"prior": 0.2, "costs": [1, 4]}]
)
@pytest.mark.parametrize(
    ("depth", "neurons"),
    [
        (2, {"crossover": [0.2, 0.1]}),
        (2, {"crossover": [0.2, 0.1], "rule": "likelihood"}),
        (1, {"spectrum": [9, 6, 4, 3, 2, 1, 1, 1, 1]}),
        (1, {"spectrum": [9, 6, 4, 3, 2, 1, 1, 1, 1], "rule": "likelihood"}),
    ],
)
def test_uneven_stakes_are_sized_by_the_risk(depth, neurons, stakes):
    choices = [w for w in product(range(1, 6), repeat=depth) if sum(w) - depth <= 4]
    risks = {w: reduce(layered(w, **neurons, **stakes)).risk for w in choices}
    least, chain = min(risks.values()), layered([1] * depth, **neurons, **stakes)
    assert best_widths(chain, budget=4).risk == pytest.approx(least, rel=1e-9)
    cheapest = min(sum(w) - depth for w in choices if risks[w] <= 1.001 * least)
    assert best_widths(chain, target=1.001 * least).cost == pytest.approx(cheapest)


def test_with_costs_the_report_and_the_refusals_name_the_risk():
    chain = layered([1], crossover=0.1, costs=[1, 5], max_count=3)
    assert "crossover 0.028 (exact), risk 0.084" in str(best_widths(chain, budget=2))
    with pytest.raises(ValueError, match=r"a risk of 0\.05: the floor is 0\.084,"):
        best_widths(chain, target=0.05)
