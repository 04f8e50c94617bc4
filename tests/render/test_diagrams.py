"""Diagrams, judged by the text and the shapes in their SVG."""

import json
import math
import pickle
import re
import shutil
import subprocess
import sys
from collections import Counter
from itertools import combinations, pairwise, product
from xml.etree import ElementTree

import mpmath
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels import BSC, BinaryChannel, DiscreteChannel, GaussianChannel
from networks import (
    Diagram,
    best_widths,
    design,
    draw,
    grow,
    layered,
    measured,
    read,
    reduce,
    reduce_outputs,
    sensitivity,
    simulate,
    write,
)
from networks.extras import MissingExtraError
from networks.model.building import build_model
from networks.render.captions import Captions
from networks.render.formats import svg
from networks.render.outline import outline
from networks.render.scene import Box, Line, Text
from networks.render.subjects import fills, of_design
from networks.render.tikz import tex
from networks.style import ORANGE, grey
from tests import oracle

pytest.importorskip("pygraphviz")
NAMES = ["a:b", "<in>", "x\\", "a&amp;b", (0, 1), '\\"];\\N', "}%$#^~_", "\\input{x}", "é中"]


def marks(diagram, kind):
    return [mark for mark in diagram._figure.page.scene if isinstance(mark, kind)]


def shown(diagram):
    """Every line of text in the picture."""
    picture = ElementTree.fromstring(svg(diagram._figure.page))
    return [line.text for line in picture.iterfind(".//{*}text")]


def circles(diagram):
    """The neurons in each column, from left to right."""
    found = Counter(box.x for box in marks(diagram, Box) if box.width == box.height == 12)
    return [found[x] for x in sorted(found)]


def panel_of(names, **attributes):
    graph = nx.DiGraph()
    for name in names:
        graph.add_edges_from([("in", name), (name, "out")])
        graph.nodes[name].update(attributes or {"crossover": 0.1})
    return graph


def test_a_reduction_shows_its_neurons_stages_and_channel():
    diagram = draw(reduce(layered([5, 3], crossover=0.2)), digits=4)
    lines = shown(diagram)
    assert circles(diagram) == [1, 5, 3, 1]
    assert {"layer1", "5 neurons", "ε = 0.2", "majority of 5", "ε = 0.05792"} <= {*lines}
    assert {"ε = 0.104", "crossover 0.1499 (exact)", "capacity 0.3905 bit"} <= {*lines}
    assert lines.count("0.1499") == lines.count("0.8501") == 2
    assert len(marks(draw(layered([5, 3], crossover=0.2)), Line)) == 5 + 15 + 3


def test_steps_go_from_parallel_channels_to_a_series_to_one():
    lines = shown(draw(reduce(layered([5, 3], crossover=[0.2, 0.1])), panels=["steps"]))
    parallel = [*["ε = 0.2"] * 5, "majority of 5", *["ε = 0.1"] * 3, "majority of 3"]
    assert lines[:14] == [*parallel, "majority of 5", "ε = 0.0579", "majority of 3", "ε = 0.028"]
    assert lines[-2:] == ["cascade of 2", f"ε = {0.05792 * 0.972 + 0.028 * 0.94208:.3g}"]


@pytest.mark.parametrize(
    "channel",
    [
        BinaryChannel(0.125, 0.25),
        BinaryChannel(0, 0.75),
        DiscreteChannel([[0.7, 0.2, 0.1], [0.15, 0.8, 0.05], [0.01, 0.25, 0.74]]),
    ],
)
def test_each_probability_is_on_its_own_arrow_and_no_other(channel):
    diagram = draw(channel)
    arrows = [line for line in marks(diagram, Line) if line.arrow]
    labels = [text for text in marks(diagram, Text) if text.backed]
    chances = channel.matrix[channel.matrix > 0]
    assert [float(label.text) for label in labels] == pytest.approx(chances)
    for own, label in enumerate(labels):
        paths = [np.linspace(*arrow.points, 500) for arrow in arrows]
        distances = [np.hypot(*(path - label[:2]).T).min() for path in paths]
        assert distances.pop(own) < 0.5
        assert min(distances) > 6


def test_other_kinds_of_channel():
    assert {"erased", "0.25", "capacity 0.75 bit"} <= {*shown(draw(DiscreteChannel.erasure(0.25)))}
    assert shown(draw(DiscreteChannel(np.full((4, 5), 0.2)))).count("0.2") == 20
    assert {"threshold", "0.25"} <= {*shown(draw(GaussianChannel(-1, 1.5, 1, 1)))}
    cut = math.sqrt(math.log(6) / (1 - 1 / 6))
    assert {f"{cut:.3g}", f"−{cut:.3g}"} <= {*shown(draw(GaussianChannel(0, 0, 1, 6)))}
    assert "threshold" not in shown(draw(GaussianChannel(0, 0, 1, 1)))
    sticky = type("Sticky", (), {"hard": lambda _: BinaryChannel(0, 0.25)})
    assert {"hard decision", "0.25"} <= {*shown(draw(sticky()))}


@pytest.mark.parametrize("flips", [(1e-9, 1e-9), (1e-5, 1e-5), (0, 1e-30), (1e-200, 3e-200)])
def test_a_capacity_near_one_bit_shows_what_it_lacks(flips):
    with mpmath.workdps(300):
        p, q = map(mpmath.mpf, flips)

        def entropy(x):
            return -(x * mpmath.log(x, 2) + (1 - x) * mpmath.log(1 - x, 2)) if x else 0

        lack = float(1 - entropy((1 - p + q) / 2) + (entropy(p) + entropy(q)) / 2)
    assert Captions().capacity(BinaryChannel(*flips)) == f"1 − {Captions().number(lack)} bit"


def test_tiny_errors_estimates_and_the_independent_answer_are_labelled():
    assert "crossover 5.84×10⁻²²²² (exact)" in draw(reduce(layered([10001], 0.1))).source
    assert "99% interval" in draw(simulate(layered([3], crossover=0.1), 1000)).source
    result = reduce(layered([3, 3], 0.1, wire_crossover=0.01), independent=True)
    assert f"crossover {result.independent.crossover:.3g} if independent" in draw(result).source


def test_nothing_idle_is_shown():
    source = draw(reduce(panel_of("abc", crossover=0.1))).source
    assert "Darker" not in source
    assert "majority of 3" not in source  # One stage is no series.
    chain = layered([1, 1, 1], crossover=[0.1, 0.0, 0.2])
    lines = shown(draw(reduce(chain), panels=["stages"]))
    assert lines == ["layer1", "ε = 0.1", "layer3", "ε = 0.2"]
    assert draw(nx.relabel_nodes(panel_of("abc"), {"out": "majority"})).source.count("major") == 1


def test_wide_layers_show_a_few_and_equal_layers_show_once():
    diagram = draw(reduce(layered([101] + [3] * 10, [0.4] + [0.02] * 10)))
    assert circles(diagram) == [1, 4, 3, 1]
    assert {"101 neurons", "layer2 to layer11"} <= {*shown(diagram)}
    assert shown(diagram).count("× 10") == 2
    graph = layered([3] * 10, 0.1)
    graph.add_edge("layer5", "output")  # Now the layers are not all read alike.
    assert "× 10" not in draw(graph).source


def test_the_output_is_never_left_out():
    graph = nx.path_graph(40, nx.DiGraph)
    graph.add_edges_from((19, f"side{k}") for k in range(30))
    graph.graph["outputs"] = ["side17", 39]
    assert "side17" in shown(draw(graph))


def test_names_are_text(tmp_path):
    diagram = draw(panel_of(NAMES), shade={}, legend="<a&b>")
    assert {*map(str, NAMES), "In brackets, and as shades: <a&b>."} <= {*shown(diagram)}
    diagram.save(tmp_path / "names.png")
    plain = ElementTree.fromstring(Diagram(diagram.source)._repr_mimebundle_()["image/svg+xml"])
    assert {*map(str, NAMES)} <= {line.text for line in plain.iterfind(".//{*}text")}
    assert {"a\\nb\\x00", "\\ud800"} <= {*shown(draw(panel_of(["a\nb\0", "", "\ud800"])))}
    assert len(draw(panel_of(["long " * 10**5, "x" * 10**5])).source) < 1000


def test_tex_has_mathematics_and_keeps_names_as_text():
    assert tex("p₀₁ ≈ 0.25") == r"$p_{01} \approx 0.25$"
    assert tex("1 − 3×10⁻⁸ bit") == r"$1 - 3\times 10^{-8}$ bit"
    assert tex(r"\input{a_1}%") == r"\textbackslash{}input\{a\_1\}\%"
    assert tex("σ² 0.5") == r"$\sigma^{2}~0.5$"
    assert tex("layer1, 1,000 neurons") == "layer1, 1,000 neurons"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX, with TikZ")
def test_tikz_compiles_alone_and_as_an_input(tmp_path):
    result, labels = reduce(panel_of(NAMES)), {"in": "Σ₁²′ x₂³₄ ′′ ⁻", "out": "ε₁₂ ∞ -- ½"}
    diagram = draw(result, panels=["network", "steps"], labels=labels, page_width="120mm")
    diagram.save(tmp_path / "one.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{tikz}\begin{document}"
        r"\input{one}\newpage\input{one}\newpage The end.\end{document}"
    )
    for name, pages in (("one", "1 page"), ("paper", "3 pages")):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
        run = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
        )
        assert f"{name}.pdf ({pages}" in run.stdout, run.stdout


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
        "prior 0.3|σ² = 2|ε = 0.240|1: N(0, 3)|3 symbols|correlation 0.1|× 21|fails 0.25, w = −2|"
        "weighted sum > 0.5|p₀₁ = 0.1|p₁₀ = 0.3|table 0010|in 1|soft vote|winner-take-all|"
        "likelihood vote|NAND|ε = 0.03|2 wires"
    )
    assert {*expected.split("|")} <= {*shown(draw(graph))}


def test_a_knot_is_framed():
    graph = panel_of("abcxy")
    graph.remove_edges_from((node, "out") for node in "abc")
    graph.add_edges_from(["ad", "bd", "be", "ce", "af", "cf", "dg", "eg", "fg", ("g", "out")])
    diagram = draw(reduce(graph), panels=["network"])
    (frame,) = [box for box in marks(diagram, Box) if box.dashed]
    inside = [
        text.text
        for text in marks(diagram, Text)
        if abs(text.x - frame.x) < frame.width / 2 and abs(text.y - frame.y) < frame.height / 2
    ]
    assert sorted(inside) == [*"abcdef"]


def test_growth_marks_what_was_added_and_where_it_saturated():
    diagram = draw(grow(layered([1], spectrum=[[9, 5, 3, *[1] * 9]], rule="likelihood")))
    assert {"2 added", "saturated at 3", "noise floor"} <= {*shown(diagram)}
    assert [box.stroke for box in marks(diagram, Box)].count(ORANGE) == 2
    assert "Assumes: A spectrum" in diagram.source


def test_a_measured_panel_shows_each_voters_own_error():
    truth = np.arange(200) % 2
    table = np.c_[truth, truth, truth]
    for column, wrong in enumerate([20, 40, 50]):
        table[column * 50 :][:wrong, column] ^= 1
    assert {"0, ε ≈ 0.1", "1, ε ≈ 0.2", "2, ε ≈ 0.25"} <= {*shown(draw(measured(table, truth)))}


@pytest.mark.parametrize(("crossover", "target", "fan_in"), [(0.2, 1e-9, 9), (0.4, 1e-20, 3)])
def test_a_design_shows_its_real_levels(crossover, target, fan_in):
    found = design(crossover=crossover, target=target, fan_in=fan_in)
    source = draw(found).source
    assert f"level 0\\n{found.widths[0]:,} neurons\\nε = {crossover}" in source
    assert 1 + sum(map(int, re.findall(r"(\d+) voters", source.replace(",", "")))) == sum(
        found.widths[1:]
    )
    assert "vote1" not in source
    subject = of_design(found._tree, 9)
    assert subject.model.fan_in(len(subject.model) - 1) == found.widths[-2]


def test_darker_means_more_error_or_more_of_the_shade():
    graph = panel_of("abc")
    nx.set_node_attributes(graph, {"a": 0.4, "b": 0.2}, "crossover")
    for shade, order in ((None, "abc"), (sensitivity(graph), "cba")):
        boxes = sorted(marks(draw(graph, shade=shade), Box), key=lambda box: box.y)
        greys = dict(
            zip(
                "abc",
                (grey(b.fill) for b in boxes if b.width > 20 and b.x == boxes[0].x),
                strict=True,
            )
        )
        assert "".join(sorted(greys, key=greys.get)) == order


def test_a_wide_layer_shows_its_largest_shade():
    shade = dict.fromkeys(range(30), 0.01) | {17: -0.5}
    assert "17 [−0.5]" in shown(draw(panel_of(range(30)), shade=shade))


@given(st.lists(st.floats(0, 1e300), min_size=1))
def test_shades_keep_their_order(values):
    greys = [grey(fill) for fill in fills(sorted(values))]
    assert greys == sorted(greys, reverse=True)


@given(oracle.networks(soft=False), st.integers(1, 4), st.integers(3, 7))
def test_an_outline_counts_every_node_and_draws_only_real_wires(graph, width, depth):
    model = build_model(graph)
    columns, links = outline(model, width, depth)
    nodes = [node for column in columns for layer in column.layers for node in layer]
    assert sorted(nodes) == list(range(len(model)))
    for (a, i), (b, k) in links:
        sender, reader = columns[a].units[i].node, columns[b].units[k].node
        assert a < b
        assert None in (sender, reader) or columns[a].repeats or sender in model.inputs[reader]
    assert draw(graph, width=width, depth=depth).source.count("->") == len(links)


def test_large_networks_are_summarised():
    tree = nx.balanced_tree(3, 7, nx.DiGraph).reverse()
    tree.add_edges_from([("in", node) for node in tree if not tree.in_degree(node)])
    layers = [["in"], *([(depth, i) for i in range(30)] for depth in range(3)), ["out"]]
    full = nx.DiGraph(edge for pair in pairwise(layers) for edge in product(*pair))
    chain = nx.path_graph(5001, nx.DiGraph)
    nx.set_edge_attributes(chain, 1e-5, "crossover")
    for thing, line in [(tree, "2,187 neurons"), (full, "30 neurons"), (reduce(chain), "× 4,999")]:
        lines = shown(draw(thing))
        assert line in lines
        assert len(lines) < 100


def test_a_large_netlist_is_summarised(shared):
    (path,) = (shared / "data" / "circuits").glob("c7552*")
    lines = shown(draw(read(path, crossover=0.05)))
    assert "207 sources" in lines
    assert len(lines) < 120


@pytest.mark.parametrize(("millimetres", "points"), [(86, 8), (178, 10)])
def test_a_figure_has_its_printed_width_and_no_text_covers_another(millimetres, points):
    result = reduce(layered([5, 3, 7, 3, 5], crossover=0.1))
    options = {"page_width": f"{millimetres}mm", "font_size": points}
    diagram = draw(result, panels=["network", "steps", "channel"], **options)
    page = diagram._figure.page
    assert page.width * page.scale == pytest.approx(millimetres * 72 / 25.4)
    assert 8 * page.scale == pytest.approx(points)
    for a, b in combinations((text.box for text in marks(diagram, Text)), 2):
        assert abs(a.x - b.x) >= (a.width + b.width) / 2 or abs(a.y - b.y) >= a.height


def test_text_that_has_to_shrink_is_reported():
    with pytest.warns(UserWarning, match="text has shrunk"):
        shown(draw(GaussianChannel.antipodal(1), page_width="1in"))


def test_labels_symbols_direction_theme_and_font():
    result = reduce(layered([1, 1], crossover=[0.1, 0.2]))
    options = {"symbols": True, "direction": "down", "theme": "grey", "font": "Times"}
    diagram = draw(result, labels={"layer1": "retina"}, **options)
    assert {"retina", "1 − ε₃", "ε₁ = 0.1, ε₂ = 0.2, ε₃ = 0.26"} <= {*shown(diagram)}
    assert circles(diagram) == [4]
    picture = svg(pickle.loads(pickle.dumps(diagram))._figure.page)
    assert all(colour == colour[:2] * 3 for colour in re.findall('"#(.{6})"', picture))
    assert 'font-family="Times,' in picture


def test_saves_each_format_quietly(tmp_path, capfd):
    diagram = draw(layered([3], crossover=0.1), page_width="3in")
    starts = {"svg": b"<?xml", "PNG": b"\x89PNG", "pdf": b"%PDF", "dot": b"dig", "tex": b"% "}
    for suffix, start in starts.items():
        diagram.save(tmp_path / f"net.{suffix}")
        assert (tmp_path / f"net.{suffix}").read_bytes().startswith(start)
    assert int.from_bytes((tmp_path / "net.PNG").read_bytes()[16:20]) == 3 * 300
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
    assert circles(draw(reduce(layered([3], 0.1)))) == [1, 3, 1]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"thing": "net.json"}, TypeError, "draw takes a networkx.DiGraph.*'net.json'"),
        ({"thing": nx.DiGraph([(1, 2), (2, 1)])}, ValueError, "cycle"),
        ({"thing": BSC([0.1, 0.2])}, ValueError, "one channel"),
        ({"thing": DiscreteChannel(np.eye(33))}, ValueError, "at most 32 inputs"),
        ({"thing": layered([100] * 3, 0.1), "width": 100}, ValueError, "too many to lay out"),
        ({"shade": [0.1]}, TypeError, "shade must map nodes"),
        ({"shade": {"layer1": "red"}}, TypeError, r"shade\['layer1'\] must be a number"),
        ({"shade": {"layer1": float("nan")}}, ValueError, "must be finite"),
        ({"shade": {"layr1": 1}}, ValueError, "did you mean 'layer1'"),
        ({"labels": {"layr1": "a"}}, ValueError, "did you mean 'layer1'"),
        ({"width": 0}, ValueError, "width must be a whole number"),
        ({"panels": ["step"]}, ValueError, "a panel must be one of 'network'"),
        ({"panels": ["steps"]}, ValueError, r"draw reduce\(graph\)"),
        ({"page_width": 86}, ValueError, "written like '86mm'"),
        ({"font": 'a"b'}, ValueError, "name of a typeface"),
        ({"font_size": float("nan")}, ValueError, "from 4 to 40"),
        ({"direction": "up"}, ValueError, "'right', 'down'"),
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
    look = ("--panels", "network,steps", "--rename", "layer1=retina", "--page-width", "4in")
    for command in ("draw", "reduce"):
        assert not chancalc(command, *arguments[1:], *look, "--diagram", f"{command}.svg").failed
    picture = (tmp_path / "draw.svg").read_text("utf-8")
    assert picture == (tmp_path / "reduce.svg").read_text("utf-8")
    assert all(text in picture for text in ("retina", "cascade of 2", 'width="288.00pt"'))
    run = chancalc("reduce", *arguments[1:], "--diagram", "a.svg", "--page-width", "wide")
    assert "--page-width must be" in run.err
    assert not run.out


def test_command_never_replaces_the_network(chancalc, tmp_path):
    write(layered([3], crossover=0.1), tmp_path / "net.dot")
    assert "would replace an input" in chancalc("draw", "net.dot", "--diagram", "./net.dot").err
    assert "layer1" in read(tmp_path / "net.dot")


def test_several_outputs_are_listed_worst_first():
    graph = nx.DiGraph(("in", f"y{k}") for k in range(1, 11))
    nx.set_node_attributes(graph, {f"y{k}": k / 100 for k in range(1, 11)}, "crossover")
    lines = shown(draw(reduce_outputs(graph), panels=["channel"]))
    assert lines[:10] == ["output", *(f"y{k}" for k in range(10, 2, -1)), "2 more"]


def test_best_widths_are_drawn_as_their_network():
    assert "5 neurons" in draw(best_widths(layered([1], 0.1), budget=4)).source


def test_the_information_stands_under_each_layer():
    def entropy(chances):
        return -sum(p * math.log2(p) for p in chances)

    given = [math.comb(3, k) * 0.1**k * 0.9 ** (3 - k) for k in range(4)]
    layer = entropy((a + b) / 2 for a, b in zip(given, given[::-1], strict=True)) - entropy(given)
    expected = ["1", f"{layer:.3g}", f"{1 - entropy([0.028, 0.972]):.3g}"]
    lines = shown(draw(reduce(layered([3], crossover=0.1))))
    assert [line for line in lines if line.startswith("I =")] == [f"I = {x} bit" for x in expected]
    assert "I = 0 bit" not in draw(reduce(layered([3, 3], variance=0.5, rule="tanh"))).source


def test_plots_have_the_diagrams_typeface(monkeypatch):
    canvas = pytest.importorskip("networks.plots.canvas")
    monkeypatch.setattr(canvas, "FONTS", ("Not Installed", "DejaVu Serif"))
    ax = canvas.axes(None)
    title = ax.set_title("added later")
    ax.figure.draw_without_rendering()
    canvas.pyplot.close(ax.figure)
    assert title.get_fontfamily() == ["DejaVu Serif", "DejaVu Sans"]


def test_a_design_shows_its_prior():
    assert "prior 0.01" in draw(design(0.1, target=1e-3, prior=0.01)).source
    assert "prior" not in draw(design(0.1, target=1e-3)).source
