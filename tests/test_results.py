"""All results have one shape."""

import json

import networkx as nx
import numpy as np
import pytest

import networks
from networks import (
    best_widths,
    design,
    grow,
    layered,
    learning,
    memory,
    perceptrons,
    prune,
    reduce,
)
from networks.results import INDEPENDENT_COPIES
from tests.graphs import close

ONE, THREE, NINE = (layered([width], 0.1) for width in (1, 3, 9))
# Each of these comes to a majority of three, which errs 3 × 0.1² × 0.9 + 0.1³ of the time.
NETWORKS = {
    "Reduction": lambda: reduce(THREE),
    "Growth": lambda: grow(ONE, budget=2),
    "Pruning": lambda: prune(NINE, target=0.03),
    "Widths": lambda: best_widths(ONE, budget=2),
    "Design": lambda: design(0.1, target=0.03),
}
RESULTS = NETWORKS | {
    "Outputs": lambda: networks.reduce_outputs(THREE),
    "Sensitivity": lambda: networks.sensitivity(THREE),
    "Verification": lambda: networks.verify(reduce(THREE)),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_prints_shows_and_turns_into_plain_data(name):
    result = RESULTS[name]()
    assert type(result) is getattr(networks, name)
    assert isinstance(result, networks.Result)
    assert repr(result).startswith(f"<{name}: ")
    assert "\n" not in repr(result)
    assert result._repr_html_().count("\n") == str(result).count("\n")
    assert json.loads(json.dumps(result.as_dict())).keys() == result.as_dict().keys()


@pytest.mark.parametrize("name", NETWORKS)
def test_results_about_one_network_have_the_same_fields(name):
    result, same = NETWORKS[name](), reduce(THREE)
    assert (result.crossover, result.channel.p01) == (close(0.028), close(0.028))
    assert result.certainty == result.as_dict()["certainty"] == "exact"
    assert result.interval == (close(0.028), close(0.028))
    for field in ("crossover", "log_crossover", "capacity", "log_capacity"):
        assert getattr(result, field) == result.as_dict()[field] == close(getattr(same, field))


@pytest.mark.parametrize("name", NETWORKS)
def test_only_added_copies_are_assumed_independent(name):
    result, adds = NETWORKS[name](), name in ("Growth", "Widths", "Design")
    assert result.assumptions == (INDEPENDENT_COPIES,) * adds
    assert getattr(result, "reduction", result).assumptions == result.assumptions
    assert (INDEPENDENT_COPIES in str(result)) == adds


def test_nothing_is_assumed_where_nothing_is_added():
    for result in (grow(ONE, budget=0), best_widths(ONE, budget=0), design(0.1, target=0.2)):
        assert result.assumptions == ()


def test_several_outputs_answer_for_any_of_them():
    graph = nx.DiGraph([("in", "a"), ("in", "b")])
    nx.set_node_attributes(graph, {"a": 0.1, "b": 0.2}, "crossover")
    outputs = networks.reduce_outputs(graph)
    assert outputs.crossover == outputs.as_dict()["crossover"] == close(1 - 0.9 * 0.8)
    assert "b: crossover 0.2 (exact)" in str(outputs)


def test_stages_show_what_they_are():
    assert "majority of 3 gives 0.028" in repr(reduce(THREE).stages)


@pytest.mark.parametrize("function", [grow, prune, best_widths])
def test_a_bare_number_is_taken_for_neither_budget_nor_target(function):
    with pytest.raises(TypeError, match="positional"):
        function(THREE, 0.5)


def learned():
    labels = np.arange(200) % 2
    samples = 4 * np.eye(8)[labels] + np.random.default_rng(0).normal(size=(200, 8))
    return learning.learn_thesis(samples, labels, width=2), samples, labels


def panel():
    return networks.from_votes([[1, 1, 1], [0, 0, 0], [1, 1, 0], [1, 1, 1]], [1, 0, 1, 0])


OTHERS = {
    "Panel": panel,
    "LearnedNetwork": lambda: learned()[0],
    "Forecast": lambda: learned()[0].forecast,
    "NeuronReport": lambda: learning.neuron_report(*learned()),
    "OjaLayer": lambda: learning.learn_oja(learned()[1], 2),
    "Recall": lambda: memory.AssociativeMemory([[1, 1, 1]]).settle([[1, 1, -1]]),
    "Basin": lambda: memory.basin(100, 5),
    "Training": lambda: perceptrons.delta_rule([[0], [1]], [0, 1]),
    "Thresholded": lambda: perceptrons.thresholded(perceptrons.Perceptron([[[1]]]), levels=(0, 1)),
}


@pytest.mark.parametrize("name", OTHERS)
def test_results_from_data_have_the_same_shape(name):
    result = OTHERS[name]()
    assert isinstance(result, networks.Result)
    assert repr(result).startswith(f"<{name}: ")
    assert result._repr_html_().count("\n") == str(result).count("\n")
    assert json.loads(json.dumps(result.as_dict())).keys() == result.as_dict().keys() != set()


def test_a_learned_network_answers_as_its_forecast_does():
    network = learned()[0]
    assert network.crossover == close(network.forecast.error)
    assert network.interval[0] <= network.crossover < network.interval[1]


def test_a_panel_hands_its_assumptions_to_its_graph():
    assert set() < set(panel().assumptions) < set(reduce(panel().graph()).assumptions)


def test_verify_takes_any_result_that_holds_a_reduction():
    graph = networks.layered([5, 3], crossover=0.2)
    for result in networks.reduce_outputs(graph), networks.grow(graph, budget=2):
        check = networks.verify(result)
        assert (check.agrees, check.checked) == (True, 3)
    with pytest.raises(TypeError, match="verify takes a result"):
        networks.verify(graph)
