"""Files mean here what they mean to Graphviz, NetworkX, igraph and Cytoscape, and the reverse."""

import json
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

from channels import BSC, BinaryChannel, DiscreteChannel
from networks import NetworkError, grow, layered, measured, read, reduce, reduce_outputs, write
from tests.files.samples import contents

THREE = pytest.approx(0.028, rel=1e-12)
VOTE = "s; v; node [crossover=0.1]; s -> {a b c};"


@pytest.mark.parametrize(
    "rest",
    [
        "{a b c} -> v; edge [style=invis]; a -> b -> c",
        '{a b c} -> v; a -> b [style="dashed,invis"]; b -> c [color=transparent]',
        "{a b c} -> v; gap [style=invis]; v -> gap [style=invis]",
        "a -> bend -> v; {b c} -> v; bend [style=invis, crossover=0]",
        "v -> {a b c} [dir=back]",
        "v -> {a b} [dir=both, arrowhead=none]; c -> v [dir=none]",
        "{a b c} -> v [dir=both, arrowtail=none]",
        "{b c} -> v; a -> v [key=k]; a -> v [key=k, color=red]",
    ],
)
def test_dot_is_the_network_that_graphviz_draws(load, tmp_path, rest):
    graph = load(".dot", f"digraph {{ {VOTE} {rest} }}")
    assert reduce(graph).crossover == THREE
    write(graph, tmp_path / "net.dot")
    assert contents(read(tmp_path / "net.dot")) == contents(graph)


def test_an_arrow_each_way_is_refused(load):
    with pytest.raises(NetworkError, match="line 2: dir=both"):
        load(".dot", "digraph {\na -> b [dir=both] }")


def test_every_wire_that_we_save_is_drawn_as_it_runs(load, tmp_path):
    graph = nx.DiGraph([("a", "b", {"style": "invis"}), ("b", "c", {"dir": "back"})])
    write(graph, tmp_path / "net.dot")
    assert contents(read(tmp_path / "net.dot")) == contents(graph)
    theirs = pytest.importorskip("pygraphviz").AGraph(tmp_path / "net.dot")
    assert {key for edge in theirs.edges() for key in edge.attr} == {"chancalc"}
    first = 'digraph { format_version=1; a -> b [style="invis"]; b -> c [dir="back"] }'
    assert contents(load(".dot", first)) == contents(graph)


def test_graphviz_reads_long_text_and_a_table(tmp_path):
    rng = np.random.default_rng(0)
    graph = measured(rng.normal(size=(2000, 3)), rng.integers(0, 2, 2000))
    graph.nodes["output"]["note"] = note = 'é\\\\n"x' * 9000
    with pytest.warns(UserWarning, match="whole table") as caught:
        write(graph, tmp_path / "net.dot")
    assert caught[0].filename == __file__
    theirs = pytest.importorskip("pygraphviz").AGraph(tmp_path / "net.dot")
    assert theirs.get_node("output").attr["note"] == note
    theirs.write(tmp_path / "again.dot")
    assert reduce(read(tmp_path / "again.dot")).crossover == reduce(graph).crossover
    with pytest.raises(NetworkError, match="table is still packed"):
        reduce(nx.DiGraph(nx.nx_agraph.from_agraph(theirs)))


def test_a_table_that_networkx_read_from_json_is_not_ignored(tmp_path):
    with pytest.warns(UserWarning, match="whole table"):
        write(measured(np.eye(40, 3, dtype=int), np.arange(40) % 2), tmp_path / "net.json")
    data = json.loads((tmp_path / "net.json").read_text())
    with pytest.raises(NetworkError, match="table is still packed"):
        reduce(nx.node_link_graph(data, edges="edges"))


def numbered_graphml(keys, node, ids, outputs):
    names = ["bit", "a", "b", "c", "vote"]
    noise = '<data key="p">{}</data>'.format
    nodes = [
        f'<node id="{i}">{node.format(name)}{noise(0.1 if len(name) == 1 else "NaN")}</node>'
        for i, name in zip(ids, names, strict=True)
    ]
    wires = [pair for i in ids[1:4] for pair in ((ids[0], i), (i, ids[4]))]
    edges = ['<edge source="{}" target="{}"/>'.format(*wire) for wire in wires]
    keys += '<key id="p" for="node" attr.name="crossover"/><key id="outputs" for="graph"/>'
    body = f'<data key="outputs">{outputs}</data>' + "".join(nodes + edges)
    return f"<graphml>{keys}<graph>{body}</graph></graphml>"


CYTOSCAPE = "".join(
    f'<key id="{key}" for="{domain}" attr.name="{key}"/>'
    for domain in ("node", "edge", "graph")
    for key in ("SUID", "name")
)
IGRAPH = '<key id="name" for="node" attr.name="name"/>'
NAME = '<data key="name">{}</data>'


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".graphml", numbered_graphml(CYTOSCAPE, NAME, range(60, 65), "vote")),
        (".graphml", numbered_graphml(IGRAPH, NAME, [f"n{i}" for i in range(5)], "vote")),
        (
            ".dot",
            "/* Created by igraph 1.0.0 */ digraph { outputs=vote; node [crossover=0.1];"
            "0 [name=bit crossover=NaN]; 1 [name=a]; 2 [name=b]; 3 [name=c];"
            "4 [name=vote crossover=NaN]; 0 -> {1 2 3} -> 4 }",
        ),
    ],
    ids=["cytoscape", "igraph", "igraph's dot"],
)
def test_numbered_nodes_get_their_names_and_nan_is_unset(load, suffix, text):
    clean = nx.DiGraph(outputs=["vote"])
    clean.add_nodes_from(["bit", *((name, {"crossover": 0.1}) for name in "abc"), "vote"])
    clean.add_edges_from(pair for name in "abc" for pair in (("bit", name), (name, "vote")))
    assert contents(load(suffix, text)) == contents(clean)


def test_the_defaults_that_networkx_keeps_apart_apply():
    graph = nx.DiGraph(pair for name in "abc" for pair in (("bit", name), (name, "vote")))
    nx.set_node_attributes(graph, {"bit": 0.0, "vote": 0.0}, "crossover")
    spelled = graph.copy()
    nx.set_node_attributes(spelled, dict.fromkeys("abc", 0.1), "crossover")
    graph.graph.update(node_default={"crossover": 0.1}, edge_default={})
    assert reduce(graph).crossover == THREE
    assert grow(graph, budget=2).added == grow(spelled, budget=2).added != {}
    graph.graph["edge_default"]["crossover"] = 0.5
    assert reduce(graph).crossover == pytest.approx(0.5)
    assert graph.nodes["a"] == {}


def varied(outputs):
    graph = nx.DiGraph(outputs=outputs)
    graph.add_nodes_from([("s", {"crossover": 0}), ("a", {"crossover": 0.1, "size": 1})])
    graph.add_nodes_from([("b", {"channel": BSC(1 / 3), "size": 1.5, "id": "mine"})])
    graph.add_nodes_from([("c", {"channel": BinaryChannel(0.1, 0.2), "failure": Fraction(1, 7)})])
    graph.add_edges_from(pair for name in "abc" for pair in (("s", name), (name, "x, y")))
    graph.add_nodes_from([("z[0]", {"rule": [1, 0], "crossover": 0.05}), "unused"])
    graph.add_edges_from([("x, y", "z[0]"), ("z[0]", "unused", {"crossover": 0.4})])
    return graph


@pytest.mark.parametrize("outputs", [["z[0]"], ["x, y"], ["a", "z[0]"], ["x, y", "a"]])
def test_networkx_reads_our_graphml_as_the_same_network(tmp_path, outputs):
    write(varied(outputs), tmp_path / "net.graphml")
    theirs = nx.read_graphml(tmp_path / "net.graphml")
    found, expected = reduce_outputs(theirs), reduce_outputs(varied(outputs))
    assert list(found.each) == outputs
    assert found.any_wrong.crossover == pytest.approx(expected.any_wrong.crossover, rel=1e-14)
    text = (tmp_path / "net.graphml").read_text()
    assert text.count('attr.name="size"') == text.count('"node" attr.name="crossover"') == 1


def test_igraph_reads_our_graphml_and_saves_it_again(tmp_path):
    igraph = pytest.importorskip("igraph")
    write(graph := varied(["z[0]"]), tmp_path / "net.graphml")
    theirs = igraph.read(str(tmp_path / "net.graphml"))
    assert (theirs["outputs"], theirs.vs["id"]) == ("z[0]", list(graph))
    for name in ("again.graphml", "again.dot"):
        theirs.write(str(tmp_path / name))
        again = read(tmp_path / name)
        assert list(again) == list(graph)
        assert reduce(again).crossover == pytest.approx(reduce(graph).crossover, rel=1e-12)


def test_a_channel_with_no_plain_form_is_not_taken_for_a_perfect_one(tmp_path):
    graph = layered([3])
    graph.nodes["layer1"]["channel"] = DiscreteChannel.erasure(0.25)
    write(graph, tmp_path / "net.graphml")
    with pytest.raises(TypeError, match="got 'see chancalc'"):
        reduce(nx.read_graphml(tmp_path / "net.graphml"))


def test_a_stand_in_that_was_edited_counts(load, tmp_path):
    graph = nx.DiGraph([("s", "a"), ("a", "b")], outputs=["b"])
    graph.nodes["a"]["channel"] = BSC(0.25)
    write(graph, tmp_path / "net.dot")
    text = (tmp_path / "net.dot").read_text().replace("crossover=0.25", "crossover=0.125")
    edited = load(".dot", text.replace('"outputs"="b"', '"outputs"="a"'))
    assert (edited.graph, edited.nodes["a"]) == ({"outputs": ["a"]}, {"crossover": 0.125})
