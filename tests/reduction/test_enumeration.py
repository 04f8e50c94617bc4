"""`reduce` against brute force, on networks drawn at random."""

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from networks import NetworkError, layered, reduce, reduce_outputs
from tests import oracle
from tests.graphs import close


def check(graph, output):
    try:
        table = oracle.joint(graph, [output])
    except oracle.NoReferenceError:
        with pytest.raises(NetworkError, match=r"ties even without noise|no single node"):
            reduce(graph, output)
        return None
    result = reduce(graph, output)
    assert result.certainty == "exact"
    assert result.crossover == close(table[0][1] + table[1][0])
    if all(map(sum, table)):
        assert result.channel.p01 == close(table[0][1] / sum(table[0]))
        assert result.channel.p10 == close(table[1][0] / sum(table[1]))
    elif len(result.model.sources) > 1:
        assert result.capacity == 0
    return result


@settings(max_examples=300)
@given(oracle.networks())
def test_any_small_network_agrees_with_enumeration(graph):
    check(graph, max(graph))


@given(oracle.networks(soft=False))
def test_every_output_and_any_wrong_agree_with_enumeration(graph):
    outputs = [n for n, count in graph.nodes(data="count", default=1) if count == 1][-3:]
    try:
        any_wrong = oracle.crossover(graph, outputs)
    except oracle.NoReferenceError:
        return
    results = reduce_outputs(graph, outputs)
    assert results.any_wrong.crossover == close(any_wrong)
    for output in outputs:
        assert results.each[output].crossover == close(oracle.crossover(graph, [output]))


@st.composite
def full_layers(draw):
    widths = draw(st.lists(st.integers(1, 4), min_size=1, max_size=3).filter(lambda w: sum(w) < 8))
    each = lambda *values: [draw(st.sampled_from(values)) for _ in widths]  # noqa: E731
    graph = layered(
        widths,
        each(0.1, 0.3, 1e-9),
        wire_crossover=each(None, None, 0.2),
        failure=each(None, None, None, 0.3),
        threshold=each(None, None, 0.5, -1.5),
        correlation=each(None, None, None, 0.4),
    )
    if draw(st.booleans()):
        graph.edges[draw(st.sampled_from(list(graph.edges)))]["failure"] = 0.1
    return graph


@given(full_layers())
def test_full_layers_agree_with_enumeration_and_need_no_elimination(graph):
    result = check(graph, "output")
    assert not result or "elimination" not in {step.rule for step in result.steps}


@given(full_layers(), st.randoms(use_true_random=False))
def test_spelled_out_layers_of_unequal_neurons_agree_with_enumeration(graph, random):
    for _, data in graph.nodes(data=True):
        data.pop("correlation", None)
    spelled = oracle.spell_out(graph)
    for _, data in spelled.nodes(data=True):
        if "crossover" in data:
            data["crossover"] = random.choice([0.1, 0.25])
    check(spelled, "output")


@given(oracle.networks(), st.randoms(use_true_random=False))
def test_names_order_and_counts_do_not_matter(graph, random):
    for _, data in graph.nodes(data=True):
        data.pop("correlation", None)
    try:
        expected = reduce(graph, max(graph))
    except NetworkError:
        return
    spelled = oracle.spell_out(graph)
    nodes, edges = list(spelled.nodes(data=True)), list(spelled.edges(data=True))
    random.shuffle(nodes)
    random.shuffle(edges)
    other = nx.MultiDiGraph()
    other.add_nodes_from((frozenset([node]), data) for node, data in nodes)
    other.add_edges_from((frozenset([u]), frozenset([v]), data) for u, v, data in edges)
    assert reduce(other, frozenset([max(graph)])).crossover == close(expected.crossover)
