"""Measured networks against enumeration, row by row."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy.stats import beta
from sklearn.neural_network import MLPClassifier

from networks import (
    Budget,
    BudgetError,
    NetworkError,
    best_widths,
    draw,
    layered,
    measured,
    read,
    reduce,
    reduce_outputs,
    sensitivity,
    simulate,
    verify,
    write,
)
from networks.perceptrons import thresholded
from tests.voters import correlated_voters

((VOTES, TRUTH),) = correlated_voters(np.random.default_rng(0), [2000], voters=5)
WRONG = TRUTH[:, None] != VOTES


def through_wires(wrong, flip):
    """The chance that the majority is wrong in each row, by listing every set of flipped wires."""
    chances = np.zeros(len(wrong))
    for flips in map(np.array, product([False, True], repeat=wrong.shape[1])):
        margin = 2 * (wrong ^ flips).sum(axis=1) - len(flips)
        chances += np.prod(np.where(flips, flip, 1 - flip)) * (1 + np.sign(margin)) / 2
    return chances


def inside(result, value, slack=0.0):
    return result.interval[0] - slack <= value <= result.interval[1] + slack


@pytest.mark.parametrize("use", [[0], [0, 1], [0, 2, 4], [0, 1, 2, 3, 4]])
@pytest.mark.parametrize("flip", [None, 0.1])
def test_the_error_is_the_mean_over_the_rows(use, flip):
    graph = measured(VOTES, TRUTH, use=use, wire_crossover=flip)
    expected = through_wires(WRONG[:, use], flip or 0).mean()
    result = reduce(graph)
    assert (result.certainty, result.rows) == ("estimate", 2000)
    assert result.crossover == pytest.approx(expected, rel=1e-10)
    assert simulate(graph).crossover == pytest.approx(expected, rel=0.02)
    assert inside(simulate(graph), result.interval[0])
    assert verify(result).agrees


def test_the_interval_is_clopper_and_pearsons_on_the_rows():
    errors = (WRONG.sum(axis=1) > 2).sum()
    ends = beta.ppf([0.005, 0.995], [errors, errors + 1], [2001 - errors, 2000 - errors])
    assert reduce(measured(VOTES, TRUTH)).interval == pytest.approx(ends, rel=1e-9)


def test_no_error_in_the_rows_is_not_taken_for_none_at_all():
    result = reduce(measured(TRUTH[:, None], TRUTH))
    assert 0 == result.interval[0] < result.crossover < result.interval[1] < 0.003
    assert result.capacity < 1


def test_independence_flatters_voters_who_err_together():
    result = reduce(measured(VOTES, TRUTH), independent=True)
    rates = [WRONG[bit == TRUTH].mean(axis=0) for bit in (0, 1)]
    patterns = np.array([p for p in product([0, 1], repeat=5) if sum(p) > 2])
    by_class = [np.where(patterns, rate, 1 - rate).prod(axis=1).sum() for rate in rates]
    expected = np.average(by_class, weights=np.bincount(TRUTH))
    assert result.independent.crossover == pytest.approx(expected, rel=1e-9)
    assert expected < result.interval[0]


def test_a_prior_reweights_the_classes():
    wrong = WRONG.sum(axis=1) > 2
    expected = 0.9 * wrong[TRUTH == 0].mean() + 0.1 * wrong[TRUTH == 1].mean()
    result = reduce(measured(VOTES, TRUTH, prior=0.1))
    assert result.crossover == pytest.approx(expected, rel=1e-10)
    assert np.ptp(result.interval) > np.ptp(reduce(measured(VOTES, TRUTH)).interval)


def test_a_gap_is_silence():
    votes = np.where(np.random.default_rng(1).random(VOTES.shape) < 0.4, np.nan, VOTES)
    margins = np.nansum(2 * votes - 1, axis=1) * (2 * TRUTH - 1)
    expected = ((1 - np.sign(margins)) / 2).mean()
    assert reduce(measured(votes, TRUTH)).crossover == pytest.approx(expected, rel=1e-10)


def test_later_layers_cascade_with_the_rows():
    graph = measured(VOTES, TRUTH)
    graph.nodes["output"].update(count=3, crossover=0.1)
    graph.add_edge("output", "last")
    first = (WRONG.sum(axis=1) > 2).mean()
    assert reduce(graph).crossover == pytest.approx(first * 0.972 + (1 - first) * 0.028, rel=1e-10)
    slopes = sensitivity(graph)
    assert (slopes.certainty, set(slopes)) == ("estimate", {"output", "last"})
    assert slopes["output"] == pytest.approx(0.54 * (1 - 2 * first), rel=1e-9)


def test_copies_behind_noisy_wires_share_their_row():
    graph = measured(VOTES, TRUTH, wire_crossover=0.2)
    graph.nodes["output"]["count"] = 3
    graph.add_edge("output", "last")
    each = through_wires(WRONG, 0.2)
    assert reduce(graph).crossover == pytest.approx(np.mean(3 * each**2 - 2 * each**3), rel=0.01)


def test_a_twin_averages_out_its_wire_and_nothing_else():
    graph = measured(VOTES, TRUTH, use=[0], wire_crossover=0.2)
    graph.nodes[0]["count"] = 1001
    assert reduce(graph).crossover == pytest.approx(WRONG[:, 0].mean(), rel=1e-9)


def test_gates_and_several_outputs_keep_the_dependence():
    graph = measured(VOTES, TRUTH)
    graph.add_edges_from([(0, "both"), (1, "both")])
    graph.nodes["both"]["rule"] = "and"
    both, vote = (VOTES[:, 0] & VOTES[:, 1]) != TRUTH, WRONG.sum(axis=1) > 2
    outputs = reduce_outputs(graph, budget=Budget(1e9))
    assert outputs.each["both"].crossover == pytest.approx(both.mean(), rel=0.01)
    assert outputs.each["output"].crossover == pytest.approx(vote.mean(), rel=0.01)
    assert outputs.any_wrong.crossover == pytest.approx((both | vote).mean(), rel=0.01)
    assert outputs.any_wrong.rows == 2000


def test_the_reference_is_the_truth_whatever_the_weights():
    graph = measured(1 - VOTES, TRUTH)
    nx.set_edge_attributes(graph, {(column, "output"): -1 for column in range(5)}, "weight")
    assert reduce(graph).crossover == pytest.approx((WRONG.sum(axis=1) > 2).mean(), rel=1e-10)


@pytest.mark.parametrize("rule", ["majority", "soft", "likelihood", "winner"])
@pytest.mark.parametrize("flip", [None, 0.05])
def test_nothing_that_is_fitted_learns_random_labels(rule, flip):
    rng = np.random.default_rng(2)
    scores, truth = rng.normal(size=(300, 60)), rng.integers(2, size=300)
    assert inside(reduce(measured(scores, truth, rule=rule, wire_crossover=flip)), 0.5)


def test_a_later_soft_rule_is_judged_on_other_rows():
    rng = np.random.default_rng(3)
    graph = measured(rng.integers(2, size=(100, 41)), rng.integers(2, size=100), rule="likelihood")
    graph.add_edges_from([("source", "coin", {"crossover": 0.5}), ("coin", "output")])
    result = reduce(graph)
    assert inside(result, 0.5)
    assert any("independently of the measured" in line for line in result.assumptions)


def test_a_joint_read_out_cancels_shared_noise():
    rng = np.random.default_rng(4)
    truth, shared = rng.integers(2, size=4000), 3 * rng.normal(size=4000)
    scores = np.c_[2 * truth - 1 + shared + rng.normal(size=4000), 1000 * shared + 5e4]
    assert inside(reduce(measured(scores, truth, rule="likelihood")), 0.158655)


def test_near_copies_count_once():
    rng = np.random.default_rng(5)
    scores, truth = rng.normal(size=(100, 60)).repeat(4, 0), rng.integers(2, size=100).repeat(4)
    result = reduce(measured(scores + 1e-6 * rng.normal(size=(400, 60)), truth, rule="likelihood"))
    assert result.rows == 100
    assert inside(result, 0.5)


@pytest.mark.parametrize("suffix", [".json", ".graphml", ".dot"])
def test_a_saved_network_holds_its_table_and_says_so(suffix, tmp_path):
    graph = measured(
        np.c_[VOTES[:99], np.where(WRONG[:99, 0], np.nan, 0.25 + TRUTH[:99])], TRUTH[:99]
    )
    with pytest.warns(UserWarning, match="whole table, of 99 rows"):
        write(graph, tmp_path / f"panel{suffix}")
    again = read(tmp_path / f"panel{suffix}")
    assert nx.utils.graphs_equal(again, graph)
    assert reduce(again).interval == reduce(graph).interval


def test_assumptions_print_and_draw_and_are_empty_for_a_plain_network():
    result = reduce(measured(VOTES, TRUTH))
    (sentence,) = result.assumptions
    assert sentence in str(result)
    assert result.as_dict()["assumptions"] == (sentence,)
    assert "2,000 that were measured" in draw(result).source
    assert reduce(layered([3], 0.1)).assumptions == ()


def test_a_users_own_table_and_column_attributes_are_ignored():
    graph = layered([3], 0.1)
    graph.nodes["layer1"]["column"] = "B"
    graph.graph["table"] = "results.csv"
    assert reduce(graph, exact=True).crossover == pytest.approx(0.028)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g: g.nodes[0].update(crossover=0.1), "node 0: a measured node has no channel"),
        (lambda g: g.nodes[0].update(column="zero"), "the table has no column 'zero'"),
        (lambda g: g.nodes[0].update(stand_ins=[1]), "stand_ins must list 5"),
        (lambda g: g.add_edge(1, 0), "reads only the source"),
        (lambda g: g.add_edge("another", "output"), "one source, the truth"),
    ],
)
def test_a_misused_measured_node_is_named(change, message):
    graph = measured(VOTES, TRUTH)
    change(graph)
    with pytest.raises(NetworkError, match=message):
        reduce(graph)


def test_what_cannot_be_known_from_rows_is_refused():
    with pytest.raises(BudgetError, match="known only from its rows"):
        reduce(measured(VOTES, TRUTH), exact=True)
    with pytest.raises(NetworkError, match="use `grow`"):
        best_widths(measured(VOTES, TRUTH, use=[0]), budget=4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_thresholded_model_errs_as_it_does_on_new_rows():
    rng = np.random.default_rng(6)
    labels = rng.integers(2, size=20_600)
    rows = rng.integers(2, size=(2, 20))[labels] ^ (rng.random((20_600, 20)) < 0.15)
    model = MLPClassifier((5,), activation="tanh", solver="lbfgs", random_state=0)
    model.fit(rows[:600], labels[:600])
    graph = thresholded(model, rows[:600], wire_crossover=0.02).graph

    def run(flip):
        signals = {f"x{i}": 2.0 * rows[600:, i] - 1 for i in range(20)}
        for node in list(graph)[20:]:
            heard = (
                data["weight"] * signals[u] * np.where(rng.random(20_000) < flip, -1, 1)
                for u, _, data in graph.in_edges(node, data=True)
            )
            signals[node] = np.sign(sum(heard) - graph.nodes[node]["threshold"])
        return signals["y"]

    real, result = np.mean(run(0.02) != run(0)), simulate(graph)
    assert inside(result, real)
    uniform = thresholded(model, levels=(0, 1), wire_crossover=0.02).graph
    assert simulate(uniform).crossover > 2 * real
