import csv
import json
import math
from fractions import Fraction
from functools import cache
from itertools import combinations_with_replacement

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import channels
from channels import BinaryChannel, DiscreteChannel, GaussianChannel
from networks import design, read, reduce
from networks.designs.cheapest import depth_threshold
from tests.graphs import close


def uniform_trees(flips, voter, fan_in, limit, costs=(1, 1, 0), every_threshold=False):
    """The cost and error of every tree with one fan-in per level, with no pruning."""
    neuron_cost, voter_cost, wire_cost = costs
    found = [(neuron_cost, *flips)]
    for cost, p01, p10 in found:
        for n in range(2, fan_in + 1):
            if (price := n * (cost + wire_cost) + voter_cost) > limit * (1 + 1e-12):
                break
            ones = np.arange(1, n + 1) if every_threshold else np.array([(n + 1) // 2, n // 2 + 1])
            wrong = np.array([binom.sf(ones - 1, n, p01), binom.sf(n - ones, n, p10)])
            if not every_threshold:
                wrong = wrong.mean(1, keepdims=True)  # A coin breaks a tie.
            found += [(price, *pair) for pair in (wrong * (1 - 2 * voter) + voter).T]
    return [(cost, (p01 + p10) / 2) for cost, p01, p10 in found if cost <= limit]


def best_of_all_trees(crossover, voter, fan_in):
    """The lowest error of any tree of majority votes with at most so many units."""

    @cache
    def best(units):
        errors = [crossover]
        for n in range(3, fan_in + 1, 2):
            for sizes in combinations_with_replacement(range(1, units), n):
                if sum(sizes) == units - 1:
                    wrong = np.ones(1)
                    for size in sizes:
                        wrong = np.convolve(wrong, [1 - best(size), best(size)])
                    errors.append(wrong[n // 2 + 1 :].sum() * (1 - 2 * voter) + voter)
        return min(errors)

    return best


def check_graph(found, fan_in):
    """The graph is what the design says, and keeps to the fan-in."""
    graph = found.graph
    count = {node: graph.nodes[node].get("count", 1) for node in graph}
    reads = [sum(count[u] for u in graph.pred[v] if u != "source") for v in graph]
    levels = [sum(count[v] for v in level) for level in nx.topological_generations(graph)]
    assert tuple(levels[1:]) == found.widths
    assert (sum(found.widths), len(found.widths) - 1) == (found.neurons, found.depth)
    assert max(reads) <= fan_in
    assert sum(reads) == found.wires
    for result in (reduce(graph), found.reduction):
        assert result.log_crossover == pytest.approx(found.log_crossover, rel=1e-10, abs=0)


@settings(max_examples=25)
@given(
    crossover=st.floats(0.02, 0.3),
    voter=st.sampled_from([0, 1e-7, 1e-5]),
    fan_in=st.integers(3, 12),
    power=st.floats(1, 4.5),
    costs=st.sampled_from([(1, 1, 0), (1, 0, 0), (0.3, 2, 0.1), (2, 1, 1)]),
)
def test_no_uniform_tree_is_cheaper(crossover, voter, fan_in, power, costs):
    prices = dict(zip(("neuron_cost", "voter_cost", "wire_cost"), costs, strict=True))
    found = design(crossover, target=10**-power, fan_in=fan_in, voter_crossover=voter, **prices)
    assert found.crossover <= 10**-power * (1 + 1e-12)
    trees = uniform_trees((crossover,) * 2, voter, fan_in, found.cost * (1 - 1e-9), costs)
    assert all(error > 10**-power for _, error in trees)
    parts = (found.widths[0], found.neurons - found.widths[0], found.wires)
    assert found.cost == pytest.approx(np.dot(costs, parts), rel=1e-12)
    check_graph(found, fan_in)


@pytest.mark.parametrize(("fan_in", "voter"), [(3, 0), (3, 0.01), (5, 0.001)])
def test_budgets_against_every_tree(fan_in, voter):
    best = best_of_all_trees(0.2, voter, fan_in)
    trees = uniform_trees((0.2, 0.2), voter, fan_in, 22)
    gains = []
    for budget in range(1, 23):
        found = design(0.2, budget=budget, fan_in=fan_in, voter_crossover=voter)
        assert found.cost <= budget
        lowest = min(map(best, range(1, budget + 1)))
        assert lowest * (1 - 1e-12) <= found.crossover <= lowest * 1.05
        gains.append(min(error for cost, error in trees if cost <= budget) / found.crossover)
    assert min(gains) > 1 - 1e-12
    assert max(gains) > 1.5


@pytest.mark.parametrize("flips", [(0.01, 0.6), (0.3, 0.1), (0, 0.5), (0.2, 0.25)])
@pytest.mark.parametrize("fan_in", [2, 3, 6])
def test_asymmetric_neurons_get_thresholds(flips, fan_in):
    found = design(BinaryChannel(*flips), budget=45, fan_in=fan_in, voter_crossover=1e-4)
    trees = uniform_trees(flips, 1e-4, fan_in, 45, every_threshold=True)
    assert found.crossover <= min(error for _, error in trees) * (1 + 1e-6)
    check_graph(found, fan_in)


@pytest.mark.parametrize(
    "neuron",
    [
        GaussianChannel.antipodal(2),
        GaussianChannel(0, 2, 1, 2),
        DiscreteChannel.erasure(0.5, crossover=0.1),
    ],
)
def test_real_values_go_to_likelihood_voters(neuron):
    found = design(neuron, target=1e-4, fan_in=5)
    assert found.cost < design(neuron.hard(), target=1e-4, fan_in=5).cost
    assert "likelihood" in dict(found.graph.nodes(data="rule")).values()
    check_graph(found, 5)


@pytest.mark.parametrize(("crossover", "target"), [(0.2, 1e-9), (0.45, 1e-3), (0.499, 1e-6)])
def test_without_a_limit_one_vote_is_best(crossover, target):
    n, output = design(crossover, target=target).widths
    assert output == 1
    assert binom.sf(n // 2, n, crossover) <= target < binom.sf(n // 2 - 1, n - 2, crossover)


def test_targets_that_are_met_exactly_or_at_once():
    assert design(0.2, target=0.104).widths == (3, 1)
    alone = design(0.2, target=0.2, voter_crossover=0.4)
    assert (alone.widths, alone.depth, alone.recipe) == ((1,), 0, [])
    check_graph(alone, 1)


def test_a_capacity_is_a_crossover_for_symmetric_neurons():
    bits = 1 + 1e-4 * math.log2(1e-4) + (1 - 1e-4) * math.log2(1 - 1e-4)
    found = design(0.2, capacity=bits, fan_in=5)
    assert found.capacity >= bits
    assert found.widths == design(0.2, target=1e-4, fan_in=5).widths


def test_a_huge_design_needs_no_graph():
    found = design(0.49, target=1e-30, fan_in=3)
    assert found.neurons > 10**7
    assert len(found.reduction.model) <= 30
    assert len(found.reduction.steps) > found.depth
    assert found.reduction.stages
    assert found.reduction.log_crossover == pytest.approx(found.log_crossover, rel=1e-10)
    assert found.verify()[::2] == ("mpmath", True)
    with pytest.raises(ValueError, match="the limit is 2,000,000"):
        _ = found.graph


def test_the_front_falls_to_the_design():
    found = design(0.2, target=1e-6, fan_in=5)
    costs, errors = ([row[name] for row in found.front] for name in ("cost", "crossover"))
    assert (costs[0], errors[0]) == (1, close(0.2))
    assert (costs[-1], errors[-1]) == (close(found.cost), close(found.crossover))
    assert np.all(np.diff(costs) > 0)
    assert np.all(np.diff(errors) < 0)


@pytest.mark.parametrize("fan_in", [3, 4, 5, 7, 31, 101])
def test_the_threshold_is_where_a_vote_stops_amplifying(fan_in):
    n = fan_in - 1 + fan_in % 2
    gain = Fraction(n * math.comb(n - 1, n // 2), 2 ** (n - 1))
    assert depth_threshold(fan_in) == pytest.approx(float((1 - 1 / gain) / 2), rel=1e-13)


def test_the_floor_is_the_fixed_point():
    floor = 0.2
    for _ in range(200):
        floor = (3 * floor**2 - 2 * floor**3) * 0.9 + 0.05
    options = {"fan_in": 3, "voter_crossover": 0.05}
    assert design(0.2, target=floor * 1.0001, **options).crossover > floor
    with pytest.raises(ValueError, match=f"noise of 0.05 and fan-in 3.*{floor:.8g}"):
        design(0.2, target=floor * 0.9999, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a target"),
        ({"target": 0}, r"target must lie in \(0, 1\), got 0"),
        ({"capacity": 1}, "capacity must"),
        ({"target": 0.1, "capacity": 0.5}, "not both"),
        ({"budget": 0.5}, "does not buy one neuron"),
        ({"budget": 1e18}, "the limit"),
        ({"target": 1e-9, "budget": 30}, "over the budget of 30"),
        ({"target": 1e-9, "voter_crossover": 1e-6}, "last voter's own noise of 1e-06"),
        ({"target": 0.1, "fan_in": 3, "voter_crossover": 0.2}, "1/6"),
        ({"target": 0.1, "fan_in": 5, "voter_crossover": 0.24}, "7/30"),
        ({"target": 0.1, "fan_in": 7, "voter_crossover": 0.3}, "19/70"),
        ({"target": 0.1, "fan_in": 2}, "takes 3 inputs"),
        ({"target": 0.1, "fan_in": 2.5}, "fan_in must be a whole number"),
        ({"target": 0.1, "wire_cost": -1}, "wire_cost must not be negative"),
        ({"target": 0.1, "crossover": 0.5}, "no information"),
        ({"target": 0.1, "crossover": 0.7}, "invert it"),
        ({"target": 0.1, "crossover": 0.5 - 1e-9, "fan_in": 3}, r"1e\+15 neurons"),
    ],
)
def test_impossible_requests_name_the_limit(options, message):
    with pytest.raises(ValueError, match=message):
        design(**{"crossover": 0.2} | options)


REQUEST = "design --crossover 0.2 --voter-crossover 1e-6 --fan-in 7 --target 1e-5"


def test_the_command_writes_everything(chancalc, tmp_path):
    pytest.importorskip("matplotlib")
    files = "--save n.json --diagram n.dot --plot front.png --csv front.csv"
    run = chancalc(*REQUEST.split(), *files.split())
    assert not run.failed, run.err
    error = reduce(read(tmp_path / "n.json")).crossover
    assert error <= 1e-5
    assert f"verified   {error:.10g} by reduce" in run.out
    assert all(word in run.out for word in ("widths", "depth", "size"))
    assert "digraph" in (tmp_path / "n.dot").read_text()
    assert (tmp_path / "front.png").read_bytes().startswith(b"\x89PNG")
    *_, last = csv.DictReader((tmp_path / "front.csv").read_text().splitlines())
    assert float(last["crossover"]) == pytest.approx(error, rel=1e-12)


def test_the_command_takes_other_neurons_and_prints_json(chancalc):
    run = chancalc("design", "--p01", 0, "--p10", 0.5, "--target", 1e-3, "--json")
    fields = json.loads(run.out)
    assert fields["widths"] == [9, 1]  # An OR of n errs with probability 2^-n / 2.
    assert fields["verification"]["agrees"]
    run = chancalc("design", "--crossover", 0.1, "--variance", 1, "--target", 1e-3)
    assert run.failed
    assert "one way" in run.err


@pytest.mark.parametrize(
    "neuron", [0.1, channels.BinaryChannel(0.05, 0.2), channels.GaussianChannel.antipodal(0.6)]
)
def test_noisy_wires_are_in_the_graph_and_cost_more(neuron, monkeypatch):
    found = design(neuron, target=2e-3, fan_in=5, wire_crossover=0.02)
    wires = {data.get("crossover") for u, _, data in found.graph.edges(data=True) if u != "source"}
    assert wires == {0.02}
    assert reduce(found.graph).crossover == pytest.approx(found.crossover, rel=1e-10)
    assert found.cost > design(neuron, target=2e-3, fan_in=5).cost
    monkeypatch.setattr("networks.designs.cheapest._MOST_REDUCED", 0)
    assert found.verify().agrees


def test_noisy_wires_set_a_floor_and_a_threshold():
    assert design(0.1, budget=4, wire_crossover=0.05).crossover == pytest.approx(
        3 * 0.14**2 - 2 * 0.14**3
    )
    with pytest.raises(ValueError, match=r"wire_crossover = 0\.05 and fan-in 3, the floor"):
        design(0.1, target=1e-3, fan_in=3, wire_crossover=0.05)
    with pytest.raises(ValueError, match=r"raises to 0\.2, is not below the threshold"):
        design(0.1, target=1e-3, fan_in=3, wire_crossover=0.2)
    with pytest.raises(ValueError, match=r"wire_crossover must be below 0\.5"):
        design(0.1, target=1e-3, wire_crossover=0.5)


def test_a_floor_that_is_approached_slowly_is_not_blamed_on_the_limit_of_neurons():
    # The fixed point is (1 - √((1 - 6v) / (1 - 2v))) / 2 for voters of v.
    with pytest.raises(ValueError, match=r"the floor at any depth is a crossover of 0\.3787321"):
        design(0.45, target=0.35, fan_in=3, voter_crossover=0.16)
