"""Growth from a pool, against held-out rows and against trying every subset."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.datasets import load_digits

from networks import (
    NetworkError,
    eigen_layer,
    grow,
    layered,
    measured,
    predict,
    prune,
    read,
    reduce,
)
from tests.voters import correlated_voters, planted_axes

(VOTES, TRUTH), (NEW_VOTES, NEW_TRUTH) = correlated_voters(np.random.default_rng(1), [3000, 40_000])


def holds(growth, error):
    return growth.reduction.interval[0] <= error <= growth.reduction.interval[1]


def majority_error(votes, truth, columns):
    return np.mean((2 * votes[:, list(columns)].sum(axis=1) > len(columns)) != truth)


@pytest.mark.parametrize("size", [3, 5])
def test_the_best_few_voters_match_trying_every_subset(size):
    best = min(combinations(range(12), size), key=lambda c: majority_error(VOTES, TRUTH, c))
    growth = grow(measured(VOTES, TRUTH, use=[]), budget=size)
    real = majority_error(NEW_VOTES, NEW_TRUTH, growth.added)
    assert (len(growth.added), growth.stopped, growth.cost) == (size, "budget", size)
    assert real <= majority_error(NEW_VOTES, NEW_TRUTH, best) + 0.003
    assert holds(growth, real)
    assert np.mean(predict(growth.graph, NEW_VOTES) != NEW_TRUTH) == pytest.approx(real)
    assert reduce(growth.graph).interval == growth.reduction.interval


@pytest.mark.parametrize("rule", ["majority", "soft", "likelihood"])
@pytest.mark.parametrize("seed", range(3))
def test_useless_columns_add_nothing(rule, seed):
    rng = np.random.default_rng(seed)
    graph = measured(
        rng.integers(2, size=(300, 200)), rng.integers(2, size=300), use=[0], rule=rule
    )
    growth = grow(graph, budget=20)
    assert (growth.added, growth.stopped) == ({}, "no gain")
    assert holds(growth, 0.5)


def test_the_choice_of_columns_is_judged_out_of_sample():
    rng = np.random.default_rng(0)
    votes, truth = rng.integers(2, size=(200, 60)), rng.integers(2, size=200)
    graph = measured(votes, truth)
    chosen = prune(graph, target=1.0, nodes=range(20, 60)).graph
    assert len(chosen) == 22
    chosen = prune(graph, target=1.0).graph
    (column,) = set(chosen) - {"source", "output"}
    assert majority_error(votes, truth, [column]) < reduce(chosen).crossover
    assert reduce(chosen).interval[1] > 0.5


def test_a_copy_of_a_column_is_passed_over_for_a_weaker_one_that_tells_more():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=3000)
    scores = (2 * truth - 1)[:, None] + rng.normal(size=(3000, 2)) * [1, 1.5]
    frame = pd.DataFrame({"a": scores[:, 0], "copy": scores[:, 0], "b": scores[:, 1], "y": truth})
    growth = grow(measured(frame, "y", use=["a"], rule="likelihood"))
    assert (growth.added, growth.stopped) == ({"b": 1}, "no gain")
    assert not any("copy" in sentence for sentence in growth.assumptions)
    pruned = prune(measured(frame, "y", rule="likelihood"), target=0.16).graph
    assert set(pruned.predecessors("output")) in ({"a", "b"}, {"copy", "b"})


def test_cost_budget_nodes_fan_in_and_target_limit_the_choice():
    empty = measured(VOTES, TRUTH, use=[], rule="likelihood")
    (best,) = grow(empty, budget=1).added
    dear = measured(VOTES, TRUTH, use=[], rule="likelihood", cost={best: 50})
    assert best not in grow(dear, budget=51).steps[0].added
    assert set(grow(empty, nodes=[1, 2]).added) == {1, 2}
    assert len(grow(empty, fan_in=4).added) == 4
    met = grow(empty, target=0.11)
    assert (met.stopped, met.reduction.interval[1] <= 0.11) == ("target", True)
    assert grow(empty, target=1e-4).stopped == "unreachable"
    assert len(empty) == 2


def test_a_budget_is_shared_between_columns_and_later_layers():
    graph = measured(VOTES, TRUTH, use=[0])
    graph.nodes["output"]["crossover"] = 0.2
    graph.add_edge("output", "last")
    growth = grow(graph, budget=12)
    columns = [name for name in growth.added if name != "output"]
    assert len(columns) >= 2
    assert growth.added["output"] >= 4
    assert growth.cost <= 12
    assert growth.reduction.crossover < grow(graph, budget=12, nodes=["output"]).reduction.crossover
    assert any("added copy" in sentence for sentence in growth.assumptions)


def test_twins_never_beat_their_column():
    growth = grow(measured(VOTES[:, :1], TRUTH, wire_crossover=0.2), budget=200)
    alone = majority_error(VOTES, TRUTH, [0])
    assert growth.added[0] > 10
    assert alone <= growth.reduction.crossover < alone + 1e-3


def test_planted_axes_saturate_near_bayes_error():
    (samples, labels, _), (new, truth, bayes) = planted_axes(
        np.random.default_rng(0), [3000, 20_000]
    )
    growth = grow(eigen_layer(samples, labels))
    real = np.mean(predict(growth.graph, new) != truth)
    assert (len(growth.added) + 1, growth.stopped) == (4, "saturated")
    assert real < np.mean(bayes != truth) + 0.02
    assert holds(growth, real)


def test_digits_come_true_and_random_labels_do_not():
    frame, digits = load_digits(return_X_y=True, as_frame=True)
    order = np.random.default_rng(0).permutation(len(frame))
    train, test, odd = order[:600], order[600:], np.where(digits % 2, "odd", "even")
    growth = grow(eigen_layer(frame.iloc[train], odd[train]))
    assert growth.stopped == "saturated"
    assert growth.reduction.crossover < growth.start.crossover
    assert holds(growth, np.mean(predict(growth.graph, frame.iloc[test, ::-1]) != odd[test]))
    assert holds(grow(eigen_layer(frame, odd[order])), 0.5)


@pytest.mark.parametrize("shape", [(60, 500), (40, 1), (200, 3)])
def test_wide_narrow_and_constant_samples_claim_nothing(shape):
    samples = np.random.default_rng(0).normal(size=shape) * (shape != (200, 3))
    assert holds(grow(eigen_layer(samples, np.arange(len(samples)) % 2)), 0.5)


def test_the_long_and_wide_layouts_agree():
    wide = pd.DataFrame(np.where(VOTES[:200, :4], "dog", "cat"), columns=list("abcd"))
    wide = wide.assign(truth=np.where(TRUTH[:200], "dog", "cat"), number=np.arange(200) + 7)
    long = wide.melt(["truth", "number"], var_name="worker", value_name="label")
    results = reduce(measured(wide)), reduce(measured(long.rename(columns={"number": "item"})))
    assert results[0].interval == pytest.approx(results[1].interval)
    assert "'number'" in results[0].assumptions[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: measured(VOTES, TRUTH[:9]), "3,000 rows, but truth has 9"),
        (lambda: measured(VOTES, np.arange(3000) % 3), "two labels, got 0, 1, 2"),
        (lambda: measured(VOTES, np.ones(3000)), "two labels, got 1"),
        (lambda: measured(VOTES, TRUTH, use=[12]), "use names 12"),
        (lambda: measured(VOTES, TRUTH, use=[1, 1]), "twice"),
        (lambda: measured(VOTES, TRUTH, cost={0: -1}), "cost"),
        (lambda: measured([["a"], ["c"]], ["a", "b"]), "row 1, column 0: 'c' is not 'a' or 'b'"),
        (lambda: measured([[0.5], [np.inf]], [0, 1]), "inf is not a finite score"),
        (lambda: eigen_layer(VOTES, np.arange(3000) % 3), "two classes"),
        (lambda: eigen_layer(VOTES[:6], [0, 1] * 3), "needs 5 different rows"),
        (lambda: grow(measured(VOTES, TRUTH, use=[0], rule="or")), "columns are chosen only"),
        (lambda: predict(measured(VOTES, TRUTH), VOTES[:, :3]), "12 columns, got 3"),
        (lambda: predict(layered([3], 0.1), VOTES), "measured or eigen_layer"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, NetworkError), match=message):
        call()


def test_the_commands_take_a_table_and_its_truth(chancalc):
    frame = pd.DataFrame(VOTES, columns=list("abcdefghijkl")).assign(gold=TRUTH)
    frame.to_csv("votes.csv", index=False)
    reduced = json.loads(chancalc("reduce", "votes.csv", "--use", "a", "--json").out)
    assert reduced["crossover"] == pytest.approx(majority_error(VOTES, TRUTH, [0]))
    run = chancalc("grow", "votes.csv", "--truth", "gold", "--budget", 3, "--save", "best.json")
    assert "assumes" in run.out
    assert "whole table" in run.err
    chosen = [frame.columns.get_loc(name) for name in read("best.json").predecessors("output")]
    labelled = json.loads(
        chancalc("predict", "best.json", "votes.csv", "--label", "gold", "--json").out
    )
    assert labelled["error"] == pytest.approx(majority_error(VOTES, TRUTH, chosen))
    assert "saturated" in chancalc("grow", "votes.csv", "--truth", "gold", "--eigen").out
    for command in ("simulate", "sensitivity", "draw", "prune --target 0.2"):
        assert not chancalc(*command.split(), "votes.csv").failed
    assert "CSV table" in chancalc("reduce", "--layers", 3, "--crossover", 0.1, "--use", "a").err


def test_common_axes_hide_nothing_however_many_and_large():
    rng = np.random.default_rng(0)
    labels, turn = rng.integers(2, size=8000), np.linalg.qr(rng.normal(size=(20, 20)))[0]
    points = rng.normal(size=(8000, 20)) * np.r_[np.ones(8), np.full(12, 30)]
    points[labels == 1, :4] *= 3
    bayes = np.mean((np.square(points[:, :4]).sum(axis=1) * 8 / 9 > 4 * np.log(9)) != labels)
    growth = grow(eigen_layer(points @ turn, labels))
    assert len(growth.added) == 3
    assert holds(growth, bayes)


@pytest.mark.parametrize("rule", ["majority", "likelihood"])
@pytest.mark.parametrize(
    "recode",
    [
        lambda scores: np.exp(3 * scores),
        lambda scores: 1e-6 / (1 + np.exp(-scores)),
        lambda scores: np.where(np.arange(len(scores))[:, None] % 400 == [0, 1, 2], -9999, scores),
    ],
    ids=["heavy tail", "tiny probabilities", "a code for gaps"],
)
def test_wild_scores_vote_as_well_as_tame_ones(recode, rule):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=12_000)
    scores = 2 * truth[:, None] - 1 + rng.normal(size=(12_000, 3))
    graph = measured(recode(scores)[:2000], truth[:2000], rule=rule)
    real = np.mean(predict(graph, recode(scores)[2000:]) != truth[2000:])
    assert reduce(graph).interval[0] < real < reduce(graph).interval[1]
    assert real < reduce(measured(scores, truth, rule=rule)).crossover + 0.01


def test_numbered_columns_are_matched_by_number():
    ((samples, labels, _),) = planted_axes(np.random.default_rng(0), [400])
    graph, frame = eigen_layer(samples, labels), pd.DataFrame(samples)
    assert (predict(graph, frame.iloc[:, ::-1]) == predict(graph, samples)).all()


def test_confident_probabilities_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=1000)
    odds = 12 * (2 * truth[:, None] - 1 + 0.6 * rng.normal(size=(1000, 1))) + rng.normal(
        size=(1000, 5)
    )
    assert reduce(measured(1 / (1 + np.exp(-odds)), truth)).rows == 1000


def test_a_constant_column_is_never_chosen():
    images, digits = load_digits(return_X_y=True)
    chosen = grow(measured(images + 2, digits == 3, use=[])).added
    assert chosen
    assert images[:, list(chosen)].std(axis=0).min() > 1


def test_a_guess_at_the_commoner_class_is_only_as_certain_as_the_rows():
    truth = np.arange(300) < 135
    graph = measured(np.zeros((300, 1), int), truth, use=[], rule="likelihood")
    expected = binomtest(135, 300).proportion_ci(0.99)
    assert reduce(graph).interval == pytest.approx(expected, rel=1e-6)
    graph.nodes["source"]["prior"] = 0.3
    assert reduce(graph).answer == "0.3 (exact)"
