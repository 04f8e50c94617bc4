import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels import BSC, GaussianChannel, cascade
from networks import NetworkError, read, reduce, write
from networks.model.attributes import KNOWN
from tests.files.samples import SUFFIXES, contents, version_1

pytestmark = pytest.mark.parametrize("suffix", SUFFIXES)
SAVED = Path(__file__).parent / "saved"

text = st.text(max_size=4) | st.text('"\\<>&%$ \n\r01a', max_size=4)
atoms = st.integers() | st.floats(allow_nan=False) | st.booleans() | text
names = atoms | st.tuples(atoms, st.tuples(atoms))
values = st.recursive(
    atoms | st.none() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.tuples(inner) | st.dictionaries(names, inner),
    max_leaves=3,
)
special = ["id", "source", "key", "label", "outputs", "chancalc", "format_version", *sorted(KNOWN)]
attributes = st.dictionaries(st.sampled_from(special) | names, values, max_size=3)


@st.composite
def graphs(draw):
    graph = draw(st.sampled_from([nx.DiGraph, nx.MultiDiGraph]))()
    graph.graph.update(draw(attributes))
    nodes = draw(st.lists(names, min_size=1, max_size=3, unique=True))
    for node in nodes:
        graph.add_node(node)
        graph.nodes[node].update(draw(attributes))
    for _ in range(draw(st.integers(0, 3))):
        ends = [draw(st.sampled_from(nodes)) for _ in range(2)]
        key = [draw(st.none() | st.integers(0, 2) | text)] * graph.is_multigraph()
        graph.add_edges_from([(*ends, *key, draw(attributes))])
    return graph


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trip")


def again(graph, path):
    write(graph, path)
    return read(path)


@settings(max_examples=30)
@given(graph=graphs())
def test_any_graph_comes_back_equal(suffix, folder, graph):
    assert contents(again(graph, folder / f"any{suffix}")) == contents(graph)


def test_every_form_of_value_comes_back(suffix, tmp_path):
    graph = version_1()
    assert contents(again(graph, tmp_path / f"net{suffix}")) == contents(version_1())
    assert contents(graph) == contents(version_1())


def test_a_file_of_version_1_opens_whole(suffix):
    """These files were saved by the first release. Never save them again."""
    assert contents(read(SAVED / f"version1{suffix}")) == contents(version_1())


def test_a_later_version_is_refused(suffix, load):
    saved = (SAVED / f"version1{suffix}").read_text("utf-8")
    mark = {".json": '"format_version": 1', ".graphml": '"d0">1', ".dot": "format_version=1"}
    with pytest.raises(NetworkError, match=r"format_version is '?3'?,.*newer channel-calculus"):
        load(suffix, saved.replace(mark[suffix], mark[suffix][:-1] + "3"))


def test_the_answer_keeps_digits_beyond_a_float(suffix, tmp_path):
    graph = nx.DiGraph([("s", "a")])
    graph.nodes["a"]["channel"] = cascade(BSC(0.25), count=10_000)
    result = reduce(again(graph, tmp_path / f"net{suffix}"))
    assert result.log_capacity == reduce(graph).log_capacity < -10_000


def test_numpy_scalars_become_python_values(suffix, tmp_path):
    graph = nx.DiGraph([(np.int64(0), np.str_("a"))])
    graph.nodes["a"].update(crossover=np.float32(0.1), count=np.uint8(3), seen=np.True_)
    graph.nodes["a"]["spectrum"] = list(np.array([2.0, 1.0]))
    plain = nx.DiGraph([(0, "a")])
    plain.nodes["a"].update(crossover=float(np.float32(0.1)), count=3, seen=True)
    plain.nodes["a"]["spectrum"] = [2.0, 1.0]
    assert contents(again(graph, tmp_path / f"net{suffix}")) == contents(plain)


@pytest.mark.parametrize(
    "value",
    [
        np.array(["a", "long"]),
        np.array([(1, 2), None], dtype=object),
        np.zeros((0, 2), dtype=np.float32),
        np.array(np.inf),
        BSC([0.1, 0.2]),
        GaussianChannel.antipodal([1, 2]),
    ],
)
def test_arrays_come_back(suffix, tmp_path, value):
    graph = nx.DiGraph(note=value)
    assert contents(again(graph, tmp_path / f"net{suffix}")) == contents(graph)


def test_a_netlist_keeps_its_outputs_and_repeated_wires(suffix, load, tmp_path):
    text = "INPUT(1)\nOUTPUT(2)\nOUTPUT(1)\n2 = LUT 0x2 (1, 1)\n3 = NOT(2)"
    circuit = load(".bench", text, crossover=0.1)
    assert contents(again(circuit, tmp_path / f"net{suffix}")) == contents(circuit)


def test_other_programs_open_our_files(suffix, tmp_path):
    path = tmp_path / f"net{suffix}"
    ours = version_1()
    ours.remove_nodes_from([frozenset({3}), ((0, "a"), 2.5)])  # NetworkX cannot read these.
    write(ours, path)
    if suffix == ".json":
        data = json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)
        graph = nx.node_link_graph(data, edges="edges")
    elif suffix == ".graphml":
        graph = nx.read_graphml(path)
    else:
        graph = nx.nx_agraph.from_agraph(pytest.importorskip("pygraphviz").AGraph(path))
    assert (len(graph), graph.size()) == (len(ours), ours.size())
    assert float(graph.nodes["a:b"]["crossover"]) == 5 / 64


def circular():
    loop = []
    loop += [loop, loop]
    return loop


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (print, "type builtin_function_or_method cannot be saved"),
        (1j, "type complex"),
        (np.ma.masked_array([1]), "type MaskedArray"),
        (np.datetime64("2020"), "type datetime64"),
        (circular(), "nesting"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_saved_leaves_the_old_file(suffix, tmp_path, value, message):
    path = tmp_path / f"net{suffix}"
    path.write_text("old")
    graph = nx.DiGraph([("a", "b", {"note": [value]})])
    with pytest.raises(NetworkError, match=f"edge 'a' -> 'b': attribute 'note': .*{message}"):
        write(graph, path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize("name", [object(), float("nan"), (1, float("nan")), (None, 1j)])
def test_a_name_that_cannot_be_saved_is_refused(suffix, tmp_path, name):
    with pytest.raises(NetworkError, match=r"node .*cannot be saved"):
        write(nx.DiGraph([("a", name)]), tmp_path / f"net{suffix}")


def test_only_directed_graphs_are_saved(suffix, tmp_path):
    with pytest.raises(NetworkError, match="undirected"):
        write(nx.path_graph(2), tmp_path / f"net{suffix}")
    with pytest.raises(TypeError, match="DiGraph"):
        write(tmp_path / f"net{suffix}", nx.DiGraph())
