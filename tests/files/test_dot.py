import re

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from networks import NetworkError, draw, layered
from tests.files.samples import contents


def test_subgraphs_and_defaults_give_the_clean_file(load):
    typed = """
    # typed by hand
    DiGraph "my net" {
        outputs = "v, c"
        s  /* before the default */
        subgraph cluster_layer { label="layer"; Node [crossover=1e-1]; a, b; c [crossover=""] }
        s:e -> {a b c} -> v:w:n [weight = "0" + ",5"]
        c [spectrum="[4, 2.5]"; variance=2] [rule=" and"]
    }
    """
    clean = nx.DiGraph(outputs=["v", "c"])
    clean.add_node("s")
    clean.add_nodes_from("ab", crossover=0.1)
    clean.add_node("c", spectrum=[4, 2.5], variance=2, rule="and")
    clean.add_edges_from([*(("s", n) for n in "abc"), *((n, "v") for n in "abc")], weight=0.5)
    assert contents(load(".gv", typed)) == contents(clean)


def test_a_truth_table_keeps_its_leading_zeros(load):
    assert load(".dot", "digraph { y [rule=0010] }").nodes["y"] == {"rule": "0010"}


node = st.sampled_from(["a", "b", "c", '"a"', "<e>", '"d\\"\\\\"', "c:n", "1.5"])
listed = st.sampled_from(["", "[x=1]", '[x=""]', "[x=2, y=3]", "[y=<<i>4</i>>]"])
defaults = st.builds("{} {}".format, st.sampled_from(["node", "edge"]), listed.filter(bool))


def statements(inner):
    heads = st.sampled_from(["", "subgraph", "subgraph s", "subgraph t"])
    group = st.builds("{} {{ {} }}".format, heads, inner)
    edge = st.builds(
        "{} {}".format, st.lists(node | group, min_size=2, max_size=3).map("->".join), listed
    )
    one = st.builds("{} {}".format, node, listed) | defaults | group | edge
    return st.lists(one, max_size=4).map("; ".join)


@settings(max_examples=60)
@given(body=st.recursive(node | defaults, statements, max_leaves=6))
def test_we_read_what_graphviz_reads(load, body):
    text = f"digraph {{ {body} }}"
    theirs = pytest.importorskip("pygraphviz").AGraph(string=text)
    ours = load(".dot", text)

    def seen(data):
        return tuple(data.get(name) or "" for name in "xy")

    assert [(n, seen(d)) for n, d in ours.nodes(data=True)] == [(n, seen(n.attr)) for n in theirs]
    edges = sorted((u, v, seen(data)) for u, v, data in ours.edges(data=True))
    assert edges == sorted((*edge, seen(edge.attr)) for edge in theirs.edges())


def test_a_diagram_is_not_taken_for_a_perfect_network(load):
    with pytest.raises(NetworkError, match="this is a diagram"):
        load(".dot", draw(layered([3], crossover=0.1)).source)


def test_only_a_strict_graph_merges_repeated_edges(load):
    text = "digraph { a -> b [weight=2]; a -> b [crossover=0.1] }"
    assert load(".dot", text).number_of_edges() == 2
    assert load(".dot", "strict " + text).edges["a", "b"] == {"weight": 2, "crossover": 0.1}


@pytest.mark.parametrize("slip", ["sorce", "soruce", "Source", "sourse", "sourc", "sources"])
def test_a_slip_in_a_name_does_not_become_a_second_source(load, slip):
    body = f"source -> a; source -> b;\n{slip} -> c; {{a b c}} -> vote"
    with pytest.raises(NetworkError, match=f"line 2: node '{slip}' .*did you mean 'source'"):
        load(".dot", f"digraph {{ {body} }}")
    assert len(load(".dot", f"digraph {{ {slip}; {body} }}")) == 6


@pytest.mark.parametrize("pair", ["x1 x2", "input_a input_b", "inA inB", "and1 nand1", "a A"])
def test_names_in_a_series_are_no_slip(load, pair):
    first, second = pair.split()
    assert len(load(".dot", f"digraph {{ {first} -> y; {first} -> z; {second} -> z }}")) == 4


WIDE = "{" + " ".join(f"n{i}" for i in range(4000)) + "}"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a -- b", "undirected"),
        ("a -> b; node [crossover=0.1]; b", "default for crossover reaches no node"),
        ("a -> b; {node [crossover=0.1]; b}", "default for crossover reaches no node"),
        ("a -> b; edge [failure=0.1]", "default for failure reaches no edge"),
        ("subgraph { crossover=0.1; a }", "crossover is set on a graph"),
        ("{a b} [crossover=0.1]", "crossover follows a subgraph"),
        ("a [crossover=0,1]", "decimal comma"),
        ('a [count="1,001"]', "count must be a number"),
        ('a [spectrum="4,5 2,5"]', "spectrum must be a list"),
        ("a [crossover=0.1, crossover=0.2]", "'crossover' is given twice"),
        ("a [crossover=10%]", "cannot read '%]"),
        ("a -> 2b", "cannot read '2b"),
        ("“a” -> b", "typographic"),
        ('a [label="b]', "never closed"),
        ("a [label=<b]", "never closed"),
        ("a /* b", "never closed"),
        ("a -> node", "expected a name"),
        ("a [chancalc=1]", "damaged"),
        ("} digraph {", "after one graph"),
        ("{" * 5000, "nesting than the limit of 100"),
        (f"{WIDE} -> {WIDE}", "more edges than the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_dot(load, body, message):
    with pytest.raises(NetworkError, match=r"net\.dot, line 2: .*" + re.escape(message)):
        load(".dot", f"digraph {{\n{body}\n}}")
