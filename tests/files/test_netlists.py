"""BLIF, and saving netlists. What is saved is run here by a simulator that shares no code."""

import re
import shutil
import subprocess
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from networks import NetworkError, layered, measured, read, reduce, write
from tests.files.samples import contents

both = pytest.mark.parametrize("suffix", [".bench", ".blif"])
ABC = shutil.which("berkeley-abc") or shutil.which("abc")
FOLDS = {"and": all, "or": any, "xor": lambda bits: sum(bits) % 2, "not": lambda bits: not bits[0]}
FOLDS |= {"nand": lambda b: not all(b), "nor": lambda b: not any(b), "xnor": lambda b: ~sum(b) % 2}


def run(graph, given):
    """The outputs of a noiseless network, straight from its attributes."""
    bits = dict(given)
    for node in nx.topological_sort(graph):
        data = graph.nodes[node]
        wires = sorted(graph.in_edges(node, data=True), key=lambda e: e[2].get("position", 0))
        wires = [edge for edge in wires for _ in range(graph.nodes[edge[0]].get("count", 1))]
        seen, rule = [int(bits[sender]) for sender, _, _ in wires], data.get("rule")
        if not wires:
            bits.setdefault(node, data.get("prior"))
        elif rule is None:
            votes = ((2 * bits[u] - 1) * wire.get("weight", 1) for u, _, wire in wires)
            bits[node] = sum(votes) > data.get("threshold", 0)
        elif rule in FOLDS:
            bits[node] = FOLDS[rule](seen)
        else:
            bits[node] = int(rule[sum(bit << place for place, bit in enumerate(seen))])
    return [int(bits[node]) for node in graph.graph["outputs"]]


def again(graph, path, **options):
    write(graph, path)
    return read(path, **options)


@st.composite
def circuits(draw):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(["a", "b", "c", ("zero", {"prior": 0}), ("one", {"prior": 1})])
    for name in map("g{}".format, range(draw(st.integers(1, 4)))):
        rule = draw(st.sampled_from(["vote", "table", *FOLDS]))
        single = [n for n, count in graph.nodes(data="count") if not count]
        choices = st.sampled_from(single if rule in ("table", "not") else list(graph))
        senders = draw(st.lists(choices, min_size=1, max_size=1 if rule == "not" else 4))
        for place, sender in enumerate(senders):
            data = {"weight": draw(st.integers(-3, 3))} if rule == "vote" else {}
            graph.add_edge(sender, name, **data, **{"position": place} if rule == "table" else {})
        if rule == "vote":
            graph.nodes[name]["threshold"] = draw(st.integers(-3, 3)) + 0.5
        else:
            size = 2 ** len(senders)
            table = st.text("01", min_size=size, max_size=size)
            graph.nodes[name]["rule"] = draw(table) if rule == "table" else rule
        if count := draw(st.sampled_from([0, 0, 2, 7])):
            graph.nodes[name]["count"] = count
    graph.graph["outputs"] = [n for n, count in graph.nodes(data="count") if not count][2:]
    return graph


@both
@settings(max_examples=40)
@given(graph=circuits())
def test_a_saved_netlist_has_the_same_ports_and_function(tmp_path_factory, suffix, graph):
    saved = again(graph, tmp_path_factory.getbasetemp() / f"any{suffix}")
    assert saved.graph["outputs"] == graph.graph["outputs"]
    for bits in product((0, 1), repeat=3):
        assert run(saved, zip("abc", bits, strict=True)) == run(
            graph, zip("abc", bits, strict=True)
        )


def one_gate(fan_in, weights=None, **data):
    graph = nx.DiGraph(outputs=["y"])
    for place in range(fan_in):
        graph.add_edge(f"x{place}", "y", position=place, weight=weights[place] if weights else 1)
    graph.nodes["y"].update(data)
    return graph


RANDOM = np.random.default_rng(0)
WIDE = [
    one_gate(21),
    one_gate(14, RANDOM.normal(size=14).tolist(), threshold=0.3),
    one_gate(30, rule="xnor"),
    one_gate(40, rule="nor"),
    one_gate(13, rule="".join(RANDOM.choice(["0", "1"], 2**13))),
    one_gate(9, rule="".join(RANDOM.choice(["0", "1"], 2**9))),
]


@both
@pytest.mark.parametrize("graph", WIDE)
def test_wide_neurons_keep_their_function(tmp_path, suffix, graph):
    saved, inputs = again(graph, tmp_path / f"net{suffix}"), list(graph.pred["y"])
    for share in np.linspace(0, 1, 12):
        bits = dict(zip(inputs, (RANDOM.random(len(inputs)) < share).tolist(), strict=True))
        assert run(saved, bits) == run(graph, bits)


@both
@pytest.mark.parametrize("width", [3, 4])
def test_copies_are_spelled_out_and_err_as_before(tmp_path, suffix, width):
    graph = layered([width], 0.1)
    saved = again(graph, tmp_path / f"net{suffix}", crossover=0.1)
    assert [*saved][1:-1] == [f"layer1[{index}]" for index in range(width)]
    saved.nodes[saved.graph["outputs"][0]]["crossover"] = 0
    assert reduce(saved).crossover == pytest.approx(0.028, rel=1e-12)


@both
def test_awkward_names_stay_apart(tmp_path, suffix):
    names = [1, "1", "a b", "a_b", "#", "", "x\\", (0, 1), "vdd", "é[3].q", "two\nlines"]
    graph = nx.DiGraph([("in", name) for name in names], outputs=names)
    outputs = again(graph, tmp_path / f"net{suffix}").graph["outputs"]
    assert len(set(outputs)) == len(names)
    assert [outputs[place] for place in (0, 1, 2, 3, 8, 9)] == [
        *("1_1", "1", "a_b_1", "a_b", "vdd", "é[3].q")
    ]


@both
@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (layered([3, 3], variance=1, rule=[None, "soft"]), "node 'layer2': rule 'soft'"),
        (one_gate(2, rule=lambda bits: 0.3), "node 'y': rule 'function' decides at random"),
        (one_gate(2), "node 'y' ties even without noise"),
        (one_gate(3, count=3), "node 'y': the output cannot have count"),
        (measured(np.eye(40, 3, dtype=int), np.arange(40) % 2), "node 0: it repeats a measured"),
        (one_gate(50, RANDOM.random(50).tolist()), "node 'y': its weights have too many"),
        (layered([10**5 + 1], 0.1), "more inputs to rule 'majority'"),
        (layered([10**9], 0.1), "more wires between copies"),
        (layered([101, 10**4], 0.1), "node 'layer2': more wires between gates"),
    ],
)
def test_what_is_no_circuit_is_refused_by_name(tmp_path, suffix, graph, message):
    with pytest.raises(NetworkError, match=re.escape(message)):
        write(graph, tmp_path / f"net{suffix}")
    assert not list(tmp_path.iterdir())


@both
def test_a_published_circuit_comes_back_gate_for_gate(shared, tmp_path, suffix):
    graph = read(shared / "data/circuits/c432.bench", crossover=0.01)
    saved = again(graph, tmp_path / f"net{suffix}", crossover=0.01)
    assert dict(saved.nodes(data=True)) == dict(graph.nodes(data=True))
    assert (set(saved.edges), saved.graph["outputs"]) == (set(graph.edges), graph.graph["outputs"])


@pytest.mark.skipif(not ABC, reason="ABC is not installed")
def test_abc_finds_both_formats_equivalent_to_the_original(load, tmp_path):
    text = "INPUT(s)\nINPUT(a)\nINPUT(b)\nOUTPUT(y)\nOUTPUT(a)\nOUTPUT(z)\nm = MUX(s, a, b)\n"
    text += "n = NXOR(m, s)\ny = AND(n, vdd)\nz = LUT 0x1b (m, gnd, b)\n"
    (tmp_path / "typed.bench").write_text(text)
    for name in ("net.bench", "net.blif"):
        write(load(".bench", text), tmp_path / name)
        command = [ABC, "-c", f"cec typed.bench {name}"]
        assert b"are equivalent" in subprocess.check_output(command, cwd=tmp_path)


def test_blif_as_tools_write_it(load):
    text = r"""# a comment
        .model top
        .inputs a b \
          c
        .outputs y a
        .outputs k
        .default_input_arrival 0 0
        .names $false
        .names k
        1
        .names a b c vote  # The rows are in any order.
        -11 1
        11- 1
        1-1 1
        .names a b or
        1- 1
        -1 1
        .cname cell
        .names a b xor
        00 0
        11 0
        .names vote or y
        10 1
        .exdc
        .names y
        .end
    """
    clean = nx.DiGraph(name="top", outputs=["y", "a", "k"])
    clean.add_nodes_from(["a", "b", "c", ("$false", {"prior": 0.0}), ("k", {"prior": 1.0}), "vote"])
    clean.add_nodes_from(
        [("or", {"rule": "or"}), ("xor", {"rule": "xor"}), ("y", {"rule": "0100"})]
    )
    clean.add_edges_from([*product("abc", ["vote"]), *product("ab", ["or", "xor"])])
    clean.add_edges_from([("vote", "y", {"position": 0}), ("or", "y", {"position": 1})])
    assert contents(load(".blif", text)) == contents(clean)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("\n.latch a q re clock 0", ".latch a q re clock 0 is a flip-flop"),
        ("\n.subckt adder x=a", "flatten the design"),
        ("\n.name a y", "got '.name'"),
        ("\n.names", "needs the name of its output"),
        ("\n.names b y", "node 'y' reads 'b', which is not declared"),
        ("\n.names a", "node 'a' is declared twice"),
        ("\n.outputs z", ".outputs names 'z'"),
        ("\n1 1", "expected a command"),
        (".names a y\n11 1", "for each of 1 inputs"),
        (".names a y\n1", "for each of 1 inputs"),
        (".names a y\n2 1", "got '2 1'"),
        (f"\n.names {'a ' * 30}y\n{'10' * 15} 1", "may have 20 inputs"),
    ],
)
def test_a_bad_line_of_blif_is_named(load, lines, message):
    with pytest.raises(NetworkError, match=r"net\.blif, line 3: .*" + re.escape(message)):
        load(".blif", f".inputs a\n{lines}\n")


def test_rows_of_both_kinds_are_refused(load):
    with pytest.raises(NetworkError, match="line 4: the rows of one gate"):
        load(".blif", ".inputs a\n.names a y\n1 1\n0 0")


def test_the_words_that_abc_adds_to_bench(load):
    ports = "INPUT(s)\nINPUT(a)\nINPUT(b)\nOUTPUT(m)\nOUTPUT(n)\nOUTPUT(k)\n"
    graph = load(".bench", ports + "m = MUX(s, a, b)\nn = NXOR(a, b)\nk = AND(a, vdd)")
    for s, a, b in product((0, 1), repeat=3):
        assert run(graph, {"s": s, "a": a, "b": b}) == [a if s else b, a == b, a]
