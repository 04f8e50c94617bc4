import math
import random
import re

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta, binom

from channels import majority
from networks import Budget, NetworkError, design, grow, layered, prune, reduce, sweep, verify
from networks.growth import segments, work
from networks.growth.forecasts import Forecaster
from networks.growth.moves import MoveOptions, Moves
from networks.model.building import build_model
from tests import oracle
from tests.graphs import close, network, panel, tangle, tree

SPECTRUM = [9, 6, 4, 3, 2, *np.linspace(1.05, 0.95, 20)]


def widths(history):
    return [count for _, count in history.graph.nodes(data="count") if count]


@pytest.mark.parametrize(("crossover", "target"), [(0.2, 1e-3), (0.3, 1e-300), (0.49, 1e-9)])
def test_one_layer_grows_to_the_least_width_that_meets_the_target(crossover, target):
    growth = grow(layered([1], crossover), target=target)
    [width] = widths(growth)
    assert growth.stopped == "target"
    assert binom.sf(width // 2, width, crossover) <= target
    assert binom.sf(width // 2 - 1, width - 2, crossover) > target


def test_the_budget_counts_cost_and_is_never_exceeded():
    growth = grow(layered([1, 1], 0.2, cost=[1, 10]), budget=31)
    assert (growth.stopped, growth.cost, widths(growth)) == ("budget", 30, [11, 3])
    assert growth.records[-1]["crossover"] == close(growth.reduction.crossover)


def test_the_best_of_unequal_neurons_is_twinned():
    assert grow(panel([0.3, 0.1, 0.4]), budget=2).added == {1: 2}


def test_two_neurons_that_can_each_be_twinned_once_are_twinned_together():
    graph = panel([{"crossover": 0.2, "max_count": 2}] * 3)
    assert list(grow(graph, budget=2).added.values()) == [1, 1]


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (layered([3001, 1001], 0.01), {"layer2": 10}),
        (layered([1] * 400 + [3], [0.45] * 400 + [0.1], max_count=[1] * 399 + [99, 99]), None),
    ],
)
def test_gains_rank_when_the_capacity_rounds_to_one_or_to_zero(graph, expected):
    assert reduce(graph).capacity in (0, 1)
    assert grow(graph, budget=10).added == (expected or {"layer400": 10})


def test_a_spectrum_caps_its_layer_and_the_likelihood_rule_uses_all_of_it():
    graph = layered([1], spectrum=SPECTRUM)
    graph.nodes["output"]["rule"] = "likelihood"
    growth = grow(graph)
    assert (growth.stopped, widths(growth)) == ("saturated", [5])
    assert growth.reduction.crossover == close(0.130138912954617, 1e-9)
    del graph.nodes["output"]["rule"]
    assert grow(graph).reduction.crossover > growth.reduction.crossover


def test_an_unreachable_target_names_its_floor_and_the_neuron_that_sets_it():
    graph = network("in layer, layer voter", layer=0.2, voter=0.01)
    growth = grow(graph, target=1e-3)
    assert (growth.stopped, growth.bottleneck, growth.floor) == (
        "unreachable",
        "voter",
        close(0.01),
    )
    assert "'voter' sets a floor of 0.01" in str(growth)
    assert grow(graph, target=0.0100001).stopped == "target"


def test_growth_stops_at_the_floor_of_correlated_voters():
    growth = grow(layered([3], 0.2, correlation=0.5), target=0.01)
    assert growth.stopped == "unreachable"
    assert growth.floor == close(beta.sf(0.5, 0.2, 0.8), 1e-6)


def test_weak_neurons_beside_a_strong_one_are_not_mistaken_for_a_floor():
    graph = panel([{"variance": 0.2, "max_count": 1}, {"variance": 1e4}], rule="likelihood")
    assert grow(graph, target=0.012).stopped == "target"


def test_nothing_gains_on_useless_neurons():
    assert grow(layered([3], 0.5), budget=10).stopped == "no gain"


def test_a_neuron_before_a_gate_is_triplicated_under_a_voter():
    gates = network("in a, a out, in out", a=0.1, out={"rule": "and"})
    growth = grow(gates, budget=5)
    assert (growth.cost, growth.crossover) == (5, close(binom.sf(2, 5, 0.1) / 2))


def test_a_full_vote_gets_a_new_layer_of_voters():
    growth = grow(layered([1], 0.2), target=1e-3, fan_in=5, voter_crossover=1e-5)
    graph = growth.graph
    fan_ins = [sum(graph.nodes[u].get("count", 1) for u in graph.pred[v]) for v in graph]
    assert (growth.stopped, max(fan_ins)) == ("target", 5)
    assert nx.dag_longest_path_length(graph) >= 3
    neurons = sum(count for _, count in graph.nodes(data="count", default=1)) - 3
    assert sum(growth.added.values()) == growth.cost == neurons
    assert growth.steps[-1].crossover == close(growth.reduction.crossover)


def test_a_step_reduces_one_segment(monkeypatch):
    sizes, original = [], work.overhead
    monkeypatch.setattr(work, "overhead", lambda m: sizes.append(len(m)) or original(m))
    growth = grow(layered([1] * 30, np.linspace(0.1, 0.3, 30)), budget=200)
    assert max(sizes[:-1]) == 3  # The last is the whole network's answer.
    assert len(sizes) <= 2 * len(growth.steps) + 3 * 30


def test_growth_does_not_act_on_sampling_noise():
    graph = tangle(25, 6, 0.02)
    graph.add_edges_from([("out", "weak"), ("weak", "end")])
    graph.nodes["weak"]["crossover"] = 0.2
    nx.set_node_attributes(graph, {"out": {"threshold": 0.5}})
    nodes = ["weak", *list(graph.pred["out"])[:3]]
    assert grow(graph, budget=4, nodes=nodes, work=Budget(1e9, 1e5)).added == {"weak": 4}


@settings(max_examples=40)
@given(oracle.networks(neurons=5, soft=False))
def test_growth_never_loses_capacity_nor_changes_the_reference(graph):
    output = max(graph)
    try:
        before = reduce(graph, output)
    except NetworkError:
        return
    growth = grow(graph, budget=3, output=output)
    capacities = [record["capacity"] for record in growth.records]
    assert capacities == sorted(capacities)
    assert capacities[-1] == close(growth.reduction.capacity, 1e-9)
    assert growth.reduction.prior == close(before.prior)


@given(
    st.lists(
        st.tuples(st.integers(1, 4), st.sampled_from([0.05, 0.2, 0.35])), min_size=2, max_size=4
    )
)
def test_steps_agree_with_whole_reductions_on_asymmetric_layers(layers):
    sizes, flips = map(list, zip(*layers, strict=True))
    graph = layered(sizes, p01=flips, p10=0.1)
    for step in grow(graph, budget=5).steps:
        for node, count in step.added.items():
            graph.nodes[node]["count"] += count
        assert step.crossover == close(reduce(graph).crossover)


def test_pruning_keeps_the_target_and_drops_what_it_does_not_need():
    assert widths(prune(layered([20001], 0.2), target=1e-3)) == [21]
    pruned = prune(panel([0.01, 0.4, 0.45]), target=0.25)
    assert set(pruned.graph) == {"in", 0, "out"}
    assert pruned.cost == -2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: grow(g), "budget or a target: nothing caps 'layer1'"),
        (lambda g: grow(g, budget=-1), "budget must not be negative, got -1"),
        (lambda g: grow(g, target=0), "target must be a crossover above 0"),
        (lambda g: grow(g, budget=2, nodes=["x"]), "'x', which is not a node"),
        (lambda g: prune(g, target=1e-9), "already 0.104"),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(layered([3], 0.2))


def test_pruning_keeps_the_function_that_a_network_computes():
    graph = network("in not, not out, in a, a out", a=0.05, **{"not": {"rule": "not"}})
    graph.nodes["not"]["crossover"] = 0.1
    graph.edges["not", "out"]["weight"] = 2
    assert set(prune(graph, target=0.2).graph) == {"in", "not", "out"}


def test_pruning_leaves_the_nodes_that_it_may_not_change():
    graph = network("in h, h b, b out, in a, a out, a c, c out", h=0.1, b=0.3, a=0.01)
    assert "b" not in prune(graph, target=0.4).graph
    assert {"h", "b"} <= set(prune(graph, target=0.4, nodes=iter(["b"])).graph)
    graph.graph["outputs"] = ["out", "b"]
    assert "b" in prune(graph, target=0.4, output="out").graph


def test_a_source_that_pruning_leaves_unread_goes_too():
    graph = network("x a, y b, a out, b out", a=0.1, b=0.1)
    graph.edges["a", "out"]["weight"] = 2
    assert reduce(prune(graph, target=0.2).graph).crossover == close(0.1)


def test_a_crowd_is_grown_until_it_can_outvote_an_expert():
    graph = panel([{"crossover": 0.05, "max_count": 1}, 0.3], rule="likelihood")
    growth = grow(graph, target=1e-3)
    crowd = growth.graph.nodes[1]["count"]
    wrong = np.arange(crowd + 1)
    margin = (crowd - 2 * wrong) * math.log(0.7 / 0.3)
    chances = 0.05 * (margin < math.log(19)) + 0.95 * (margin < -math.log(19))
    assert growth.stopped == "target"
    assert growth.reduction.crossover == close(binom.pmf(wrong, crowd, 0.3) @ chances, 1e-8)
    assert grow(graph, budget=2).stopped == "budget"


def test_gains_that_sampling_hides_are_not_called_a_floor():
    growth = grow(tangle(25, 6, 0.1), target=1e-9, nodes=[(5, 0)], work=Budget(1.2e9, 1e6))
    assert (growth.stopped, growth.floor) == ("unresolved", None)


def test_a_target_is_not_sought_by_making_an_inverter_surer():
    growth = grow(layered([1], 0.8), target=0.1)
    assert (growth.stopped, growth.added, growth.floor) == ("unreachable", {}, close(0.8))
    assert grow(panel([0.9, 0.9, 0.1]), target=0.1).stopped == "target"


def test_strides_shorten_towards_a_cap():
    growth = grow(layered([99_001], 0.499, max_count=100_001))
    assert (growth.stopped, widths(growth)) == ("saturated", [100_001])
    assert len(growth.steps) < 10
    assert len(grow(layered([995_001], 0.499, max_count=10**6)).steps) < 15


def test_a_small_integer_cost_does_not_overflow():
    assert grow(layered([1], 0.4, cost=np.uint8(200)), budget=1000).cost == 800


def unequal_tree(depth):
    chance = random.Random(0).uniform
    return tree(depth, lambda: chance(0.2, 0.4), lambda: chance(0, 0.05))


@pytest.mark.parametrize("direction", [1, -1])
def test_one_pass_gives_the_exact_gain_of_every_move_in_a_tree(direction):
    graph = unequal_tree(2)
    model, meter = build_model(graph), work.Work(Budget())
    options = MoveOptions(direction, voter_noise=0.01, symmetric=True)
    before = meter.reduce(model)
    forecasts = Forecaster(Moves(model, options), before, model.names, meter).forecasts(100)
    assert len(forecasts) >= 24
    for move, cost, gain, exact in forecasts:
        added, _ = move.apply(changed := graph.copy(), options)
        assert (exact, cost) == (True, sum(added.values()))
        assert before.crossover - gain == close(reduce(changed).crossover)


def test_forecasts_choose_as_well_as_trying_every_move(monkeypatch):
    quick = grow(unequal_tree(2), budget=7)
    monkeypatch.setattr(segments, "FEW", 10**6)
    assert quick.crossover == close(grow(unequal_tree(2), budget=7).crossover, 0.01)


def test_a_wide_vote_is_pruned_in_strides_to_its_best_neurons():
    errors = np.random.default_rng(0).uniform(0.1, 0.4, 101)
    pruned = prune(panel(errors.tolist()), target=1e-4)
    kept = np.argsort(errors)[: len(pruned.graph) - 2]
    assert set(pruned.graph) == {"in", "out", *kept}
    assert pruned.crossover <= 1e-4 < majority(errors[kept[:-2]]).crossover
    assert len(pruned.steps) < 20


def test_growth_under_a_fan_in_costs_little_more_than_the_best_tree():
    growth = grow(layered([1], 0.3), target=1e-4, fan_in=3)
    assert growth.stopped == "target"
    assert growth.cost <= 1.25 * design(0.3, target=1e-4, fan_in=3).cost


def test_when_the_work_runs_out_the_network_so_far_is_returned():
    growth = grow(layered([1], 0.4), target=1e-300, work=Budget(5e7))
    [width] = widths(growth)
    assert (growth.stopped, width > 1) == ("work", True)
    assert growth.crossover == close(binom.sf(width // 2, width, 0.4))
    pruned = prune(layered([999], 0.1), target=0.2, work=Budget(5e7))
    assert (pruned.stopped, "more work" in str(pruned)) == ("work", True)
    assert 1 < widths(pruned)[0] < 999


def test_no_step_raises_the_crossover():
    errors = [record["crossover"] for record in grow(panel([0.3, 0.9, 0.3]), budget=10).records]
    assert (errors[0], errors) == (close(0.468), sorted(errors, reverse=True))
    assert errors[-1] < 0.2


def test_a_silent_output_is_named_as_the_floor():
    graph = layered([3], 0.01, max_count=3)
    graph.nodes["output"]["failure"] = 0.2
    growth = grow(graph, target=1e-3)
    assert (growth.bottleneck, growth.floor) == ("output", close(0.1 + 0.8 * 0.000298))


def test_a_target_below_the_outputs_own_noise_is_refused_without_a_search(monkeypatch):
    graph = tangle(25, 6, 0.02)
    graph.nodes["out"]["crossover"] = 0.01
    monkeypatch.delattr(segments.Segment, "candidates")
    growth = grow(graph, target=1e-3, work=Budget(1e9, 1e5))
    assert (growth.stopped, growth.bottleneck, growth.floor) == ("unreachable", "out", close(0.01))
    assert growth.certainty != "exact"


@pytest.mark.parametrize(("neuron", "voter", "target"), [(0.2, 0.01, 1e-6), (0.45, 0.16, 0.3)])
def test_the_floor_that_noisy_voters_set_under_a_fan_in_is_foreseen(neuron, voter, target):
    growth = grow(layered([1], neuron), target=target, fan_in=3, voter_crossover=voter)
    fixed = (1 - math.sqrt((1 - 6 * voter) / (1 - 2 * voter))) / 2
    assert (growth.stopped, growth.steps, growth.voter_crossover) == ("unreachable", [], voter)
    assert growth.floor == close(binom.sf(1, 3, fixed))
    assert f"new voters of {voter} set a floor" in str(growth)


def test_common_random_numbers_find_a_small_gain_and_print_its_few_digits():
    graph = tangle(21, 5, 0.1)
    growth = grow(graph, budget=2, work=Budget(6e9, 1e6))
    [step], truth = growth.steps, reduce(growth.graph, exact=True).crossover
    assert truth < reduce(graph, exact=True).crossover
    assert abs(step.crossover - truth) < step.doubt
    assert re.search(r"crossover about 0\.0*[1-9]\d{0,2}$", str(step))


@pytest.mark.parametrize(
    ("p01", "p10", "prior", "target", "stopped"),
    [(0.05, 0.8, 0.02, 0.03, "target"), (0.3, 0.6, 0.9, 0.4, "unreachable")],
)
def test_growth_towards_a_target_never_errs_more(p01, p10, prior, target, stopped):
    graph = layered([1], p01=p01, p10=p10)
    graph.nodes["source"]["prior"] = prior
    growth = grow(graph, target=target)
    errors = [record["crossover"] for record in growth.records]
    assert (growth.stopped, errors) == (stopped, sorted(errors, reverse=True))


@pytest.mark.parametrize("noise", [{"failure": 0.4}, {"wire_crossover": 0.2}])
def test_silent_or_badly_wired_neurons_get_new_voters_too(noise):
    assert grow(layered([1], **noise), target=0.02, fan_in=3).stopped == "target"


def test_a_full_vote_of_capped_neurons_claims_no_floor():
    growth = grow(layered([1], 0.2, max_count=1000), target=1e-3, fan_in=3)
    assert (growth.stopped, growth.floor) == ("saturated", None)


def test_one_of_a_thing_is_in_the_singular():
    one, two = (layered([n], variance=1, rule="likelihood") for n in (1, 2))
    assert grow(one, budget=1).summary.startswith("added 1 neuron;")
    assert prune(two, target=0.2).summary == "removed 1 neuron"
    assert "1 step to" in str(verify(reduce(layered([3], crossover=0.1))))
    assert "1 point of" in repr(sweep(one, threshold=[0]))


def test_with_costs_the_steps_and_the_floor_name_the_risk():
    graph = layered([1], crossover=0.1, max_count=3, costs=[1, 5])
    growth = grow(graph)
    assert growth.summary.endswith("sets a floor on the risk of 0.084")
    assert "risk       0.3 -> 0.084\n  +2 layer1: cost 2, crossover 0.028, risk 0.084" in str(
        growth
    )
    assert [row["risk"] for row in growth.records] == pytest.approx([0.3, 0.084])
    with pytest.raises(NetworkError, match=r"the risk is already 0\.3,"):
        prune(graph, target=0.2)
