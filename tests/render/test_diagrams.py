"""Diagrams, judged by the text that Graphviz lays out."""

import json
import re
import shutil
import sys
from itertools import pairwise, product
from xml.etree import ElementTree

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels import DiscreteChannel
from networks import (
    best_widths,
    design,
    draw,
    grow,
    layered,
    read,
    reduce,
    reduce_outputs,
    sensitivity,
    simulate,
    write,
)
from networks.extras import MissingExtraError
from networks.model.building import build_model
from networks.render import layout
from networks.render.colours import ADDED, Scale
from networks.render.outline import outline
from tests import oracle

pygraphviz = pytest.importorskip("pygraphviz")


def shown(diagram):
    """Every line of text in the picture."""
    svg = ElementTree.fromstring(pygraphviz.AGraph(string=diagram.source).draw(None, "svg", "dot"))
    return [(line.text or "").replace("\xa0", " ") for line in svg.iterfind(".//{*}text")]


def panel_of(names, **attributes):
    graph = nx.DiGraph()
    for name in names:
        graph.add_edges_from([("in", name), (name, "out")])
        graph.nodes[name].update(attributes or {"crossover": 0.1})
    return graph


def fills(diagram):
    return dict(re.findall('<B>(.*)</B>.*fillcolor="(#.{6})"', diagram.source))


def lightness(colour):
    red, green, blue = bytes.fromhex(colour[1:])
    return 0.3 * red + 0.59 * green + 0.11 * blue


def test_a_reduction_shows_network_stages_and_channel():
    lines = shown(draw(reduce(layered([5, 3], crossover=0.2))))
    assert {"layer1", "5 neurons", "ε 0.2", "all to all", "error ε"} <= {*lines}
    assert {"majority of 5", "ε 0.05792", "majority of 3", "ε 0.104"} <= {*lines}
    assert {"crossover 0.149873", "exact", "capacity 0.3905 bit"} <= {*lines}
    assert lines.count("0.1499") == lines.count("0.8501") == 2


def test_each_probability_is_on_its_own_arrow():
    source = draw(reduce(panel_of("a", p01=0.125, p10=0.25))).source
    graph = pygraphviz.AGraph(string=source)
    for bit, (kept, flipped) in enumerate([(">0.875<", ">0.125<"), (">0.75<", ">0.25<")]):
        assert kept in graph.get_node(f"kept{bit}").attr["label"]
        assert flipped in graph.get_edge(f"sent{bit}", "cross").attr["headlabel"]


def test_tiny_errors_and_estimates_are_labelled():
    assert "crossover 5.84181e-2222" in shown(draw(reduce(layered([10001], crossover=0.1))))
    lines = shown(draw(simulate(layered([3], crossover=0.1), 1000)))
    assert any(line.startswith("estimate, 99% interval") for line in lines)


def test_names_are_text():
    names = ["a:b", "<in>", "x\\", "a&amp;b", (0, 1), '"];\\N', "]", "&#65;", "</B>é"]
    graph = panel_of(names)
    graph.add_edge("out", "\\G<&>", crossover=0.1)
    lines = shown(draw(reduce(graph), shade=dict.fromkeys(names, 1.0), legend="<a&b>"))
    assert {*map(str, names), "<a&b>", "out → \\G<&>"} <= {*lines}
    assert {"a\\nb\\x00", "\\ud800"} <= {*shown(draw(panel_of(["a\nb\0", "", "\ud800"])))}
    assert len(draw(panel_of(["long " * 10**5, "x" * 10**5])).source) < 4000


def test_every_rule_and_channel_is_described():
    graph = nx.MultiDiGraph([("in", "a"), ("in", "b"), ("in", "c"), ("in", "d")])
    graph.add_edges_from([("a", "soft"), ("b", "winner"), ("c", "likelihood")])
    graph.add_edge("d", "unit", weight=-2, failure=0.25)
    graph.add_edges_from([("unit", "lut", {"position": 1}), ("soft", "lut", {"position": 0})])
    graph.add_edges_from([("lut", "nand", {"crossover": 0.03}), *[("winner", "nand")] * 2])
    attributes = {
        "in": {"prior": 0.3},
        "a": {"variance": 2.0},
        "b": {"mean0": 0, "mean1": 0, "var0": 1, "var1": 3},
        "c": {"channel": DiscreteChannel.erasure(0.3)},
        "d": {"count": 21, "crossover": 0.2, "correlation": 0.1},
        "unit": {"threshold": 0.5, "p01": 0.1, "p10": 0.3},
        "lut": {"rule": "0010"},
    } | {rule: {"rule": rule} for rule in ("soft", "winner", "likelihood", "nand")}
    nx.set_node_attributes(graph, attributes)
    expected = (
        "prior 0.3|Gaussian, σ² 2|ε 0.24|1: N(0, 3)|3 symbols|correlation 0.1|21 neurons|weight -2|"
        "fails 0.25|weighted sum > 0.5|p01 0.1, p10 0.3|table 0010|in 1|soft vote|winner-take-all|"
        "likelihood vote|NAND|ε 0.03|wires"
    )
    assert {*expected.split("|")} <= {*shown(draw(graph))}


def test_a_knot_is_one_framed_step():
    graph = panel_of("abcxy")
    graph.remove_edges_from((node, "out") for node in "abc")
    graph.add_edges_from(["ad", "bd", "be", "ce", "af", "cf", "dg", "eg", "fg", ("g", "out")])
    diagram = draw(reduce(graph))
    assert "knot: elimination over 7 neurons" in shown(diagram)
    (frame,) = diagram.source.split("cluster_knot")[1:]
    assert sorted(re.findall("<B>(.)</B>", frame.partition("}")[0])) == [*"abcdefg"]


def test_growth_marks_what_was_added():
    graph = panel_of("abc", crossover=0.4)
    graph.nodes["b"]["crossover"] = 0.1
    diagram = draw(grow(graph, budget=4))
    assert "+4 added" in shown(diagram)
    (marked,) = [line for line in diagram.source.splitlines() if ADDED in line]
    assert "<B>b</B>" in marked


def test_a_design_gives_its_true_size():
    found = design(crossover=0.4, target=1e-20, fan_in=3)
    assert f"Design of {found.neurons:,} neurons" in shown(draw(found))


def test_darker_means_more_error_or_more_of_the_shade():
    graph = panel_of("abc")
    nx.set_node_attributes(graph, {"a": 0.4, "b": 0.2}, "crossover")
    by_error, by_slope = fills(draw(graph)), fills(draw(graph, shade=sensitivity(graph)))
    assert sorted("abc", key=lambda node: lightness(by_error[node])) == ["a", "b", "c"]
    assert sorted("abc", key=lambda node: lightness(by_slope[node])) == ["c", "b", "a"]


def test_a_shaded_bank_names_its_largest():
    shade = dict.fromkeys(range(30), 0.01) | {17: -0.5}
    assert "[-0.5 at 17]" in shown(draw(panel_of(range(30)), shade=shade))


@given(st.lists(st.floats(-1e300, 1e300).filter(bool), min_size=1), st.sampled_from([0.0, 0.5]))
def test_a_scale_holds_its_values_in_order(values, usual):
    scale = Scale.of(values, usual)
    assert len(scale.ticks) <= 10
    assert scale.ticks[-1] >= 0.999 * max(map(abs, values))
    shades = [lightness(scale.paint(size)[0]) for size in sorted(map(abs, values))]
    assert shades == sorted(shades, reverse=True)


@given(oracle.networks(soft=False), st.integers(1, 4), st.integers(3, 7))
def test_an_outline_keeps_every_node_and_stays_acyclic(graph, width, depth):
    model = build_model(graph)
    boxes, bundles = outline(model, width, depth)
    assert sorted(node for box in boxes for node in box.nodes) == list(range(len(model)))
    assert len(boxes) <= width * depth
    assert nx.is_directed_acyclic_graph(nx.DiGraph(list(bundles)))
    assert draw(graph, width=width, depth=depth).source.count("fillcolor") == len(boxes)


def test_large_networks_are_summarised():
    tree = nx.balanced_tree(3, 7, nx.DiGraph).reverse()
    tree.add_edges_from([("in", node) for node in tree if not tree.in_degree(node)])
    layers = [["in"], *([(depth, i) for i in range(30)] for depth in range(3)), ["out"]]
    full = nx.DiGraph(edge for pair in pairwise(layers) for edge in product(*pair))
    chain = nx.path_graph(5001, nx.DiGraph)
    nx.set_edge_attributes(chain, 1e-5, "crossover")
    for thing, line in [(tree, "2,187 neurons"), (full, "all to all"), (reduce(chain), "…")]:
        lines = shown(draw(thing))
        assert line in lines
        assert len(lines) < 100


def test_a_large_netlist_is_summarised(shared):
    (path,) = (shared / "data" / "circuits").glob("c7552*")
    lines = shown(draw(read(path, crossover=0.05)))
    assert "207 sources" in lines
    assert len(lines) < 120


def test_saves_each_format_quietly(tmp_path, capfd):
    diagram = draw(layered([3], crossover=0.1))
    for suffix, start in {
        "svg": b"<?xml",
        "PNG": b"\x89PNG",
        "pdf": b"%PDF",
        "dot": b"dig",
    }.items():
        diagram.save(tmp_path / f"net.{suffix}")
        assert (tmp_path / f"net.{suffix}").read_bytes().startswith(start)
    assert "layer1" in diagram._repr_mimebundle_()["image/svg+xml"]
    assert capfd.readouterr() == ("", "")
    with pytest.raises(ValueError, match=r"must end in \.svg.*net\.jpg"):
        diagram.save(tmp_path / "net.jpg")


def test_without_graphviz_dot_still_saves(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    diagram = draw(layered([3], crossover=0.1))
    diagram.save(tmp_path / "net.dot")
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[render\]"'):
        diagram.save(tmp_path / "net.svg")
    assert [path.name for path in tmp_path.iterdir()] == ["net.dot"]
    assert "pip install" in diagram._repr_mimebundle_()["text/plain"]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot program")
def test_the_dot_program_serves_without_pygraphviz(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert b"crossover 0.028" in layout.render(draw(reduce(layered([3], 0.1))).source, "svg")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"thing": "net.json"}, TypeError, "draw takes a networkx.DiGraph.*'net.json'"),
        ({"thing": nx.DiGraph([(1, 2), (2, 1)])}, ValueError, "cycle"),
        ({"shade": [0.1]}, TypeError, "shade must map nodes"),
        ({"shade": {"layer1": "red"}}, TypeError, r"shade\['layer1'\] must be a number"),
        ({"shade": {"layer1": float("nan")}}, ValueError, "must be finite"),
        ({"shade": {"layr1": 1}}, ValueError, "did you mean 'layer1'"),
        ({"width": 0}, ValueError, "width must be a whole number"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        draw(**{"thing": layered([3], crossover=0.1)} | options)


def test_command(chancalc, tmp_path):
    arguments = ("draw", "--layers", "5,3", "--crossover", "0.2")
    assert chancalc(*arguments).out == draw(layered([5, 3], crossover=0.2)).source
    assert (
        "sensitivity" in json.loads(chancalc(*arguments, "--sensitivity", "--json").out)["source"]
    )
    assert not chancalc(*arguments, "--reduce", "--diagram", "net.svg").failed
    assert "crossover 0.149873" in (tmp_path / "net.svg").read_text(encoding="utf-8")


def test_command_never_replaces_the_network(chancalc, tmp_path):
    write(layered([3], crossover=0.1), tmp_path / "net.dot")
    assert "would replace an input" in chancalc("draw", "net.dot", "--diagram", "./net.dot").err
    assert "layer1" in read(tmp_path / "net.dot")


def test_several_outputs_are_listed_worst_first():
    graph = nx.DiGraph(("in", f"y{k}") for k in range(1, 11))
    nx.set_node_attributes(graph, {f"y{k}": k / 100 for k in range(1, 11)}, "crossover")
    lines = shown(draw(reduce_outputs(graph)))
    assert lines.index("0.1 (exact)") < lines.index("0.03 (exact)") < lines.index("2 more")
    assert "0.02 (exact)" not in lines


def test_a_box_does_not_repeat_its_name():
    assert (
        shown(draw(nx.relabel_nodes(panel_of("abc"), {"out": "majority"}))).count("majority") == 1
    )


def test_best_widths_are_drawn_as_their_network():
    assert "Network of 6 neurons" in draw(best_widths(layered([1], 0.1), budget=4)).source
