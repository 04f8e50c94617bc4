import codecs
import gzip
import io
import json
import os
import re
from pathlib import Path

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from networks import NetworkError, layered, read, write
from networks.files import disk
from tests.files.samples import SUFFIXES, contents

SAVED = Path(__file__).parent / "saved"
TYPED = {
    ".json": '{"nodes": [{"id": "s"},\n{"id": "é"}], "links": [{"source": "s", "target": "é"}]}\n',
    ".graphml": '<graphml><key id="k" attr.name="note"><default>1</default></key>\n<graph>'
    '<node id="s"/>\n<node id="é"/><edge source="s" target="é"/></graph></graphml>\n',
    ".dot": 'strict digraph { // one\n node [label=<<b>x</b>>]; s:n -> subgraph a {"é"} [k=1] }\n',
    ".bench": "INPUT(s) # one\nOUTPUT(é)\né = LUT 0x1 (s)\n",
    ".blif": ".inputs s # one\n.outputs \\\n é\n.names s é\n0 1\n",
}
every_format = pytest.mark.parametrize("suffix", TYPED)


@every_format
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_byte_order_mark_and_line_ends_change_nothing(load, suffix, end):
    windows = codecs.BOM_UTF8 + TYPED[suffix].replace("\n", end).encode()
    assert contents(load(suffix.upper(), windows)) == contents(load(suffix, TYPED[suffix]))


@every_format
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_named(load, suffix, encoding):
    with pytest.raises(NetworkError, match=rf"net\{suffix}, line \d: not UTF-8"):
        load(suffix, TYPED[suffix].encode(encoding))


@every_format
def test_an_empty_file_is_refused(load, suffix):
    with pytest.raises(NetworkError, match="the file is empty"):
        load(suffix, " \n")


def test_a_large_file_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "MAX_BYTES", 2**20)
    path = tmp_path / "net.json"
    path.touch()
    os.truncate(path, 2**20 + 1)
    with pytest.raises(NetworkError, match="limit of 1 MiB"):
        read(path)


@every_format
def test_standard_input_and_a_packed_file(load, suffix, monkeypatch):
    expected, content = contents(load(suffix, TYPED[suffix])), TYPED[suffix].encode()
    assert contents(load(f"{suffix}.gz", gzip.compress(content))) == expected
    comment = b"# from a pipe\r\n" * (suffix not in (".json", ".graphml"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(comment + content)))
    assert contents(read("-")) == expected


def test_a_command_tells_a_network_on_standard_input_from_a_table(chancalc, monkeypatch):
    def piped(text, *options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return chancalc("reduce", "-", *options)

    assert "0.25 (exact)" in piped(TYPED[".blif"], "--crossover", 0.25).out
    assert "every gate is perfect" in piped(TYPED[".bench"]).err
    assert "estimate" in piped("graph,truth\n" + "0,0\n1,1\n1,0\n1,1\n" * 10).out


def test_text_in_no_format_is_refused(load):
    with pytest.raises(NetworkError, match="does not start like JSON"):
        load("", "a,b\n1,2\n")


def test_suffixes(tmp_path):
    with pytest.raises(NetworkError, match=r"read from \.json, .*\.blif, got '\.gml'"):
        read(tmp_path / "net.gml")
    with pytest.raises(NetworkError, match=r"saved as \.json, .*got '\.v'"):
        write(layered([3], 0.1), tmp_path / "net.v")
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "net.json")


@every_format
def test_crossover_goes_on_every_neuron_of_a_perfect_network(load, suffix):
    graph = load(suffix, TYPED[suffix], crossover=0.25)
    assert dict(graph.nodes(data="crossover")) == {"s": None, "é": 0.25}
    with pytest.raises(NetworkError, match=r"crossover must lie in \[0, 1\], got 2"):
        load(suffix, TYPED[suffix], crossover=2)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("noise", ["crossover", "wire_crossover"])
def test_crossover_never_overrides_a_file_or_is_ignored(tmp_path, suffix, noise):
    write(layered([3], **{noise: 0.1}), tmp_path / f"net{suffix}")
    with pytest.raises(NetworkError, match=r"without channels, but .*'layer1' has 'crossover'"):
        read(tmp_path / f"net{suffix}", crossover=0.2)


@pytest.mark.parametrize("key", ["links", "edges"])
@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
def test_node_link_data_is_read_as_it_comes(load, key, kind):
    graph = kind([((0, 1), 1, {"weight": 2}), (1, "1")], outputs=[(0, 1)], note={"$tuple": [1]})
    data = nx.node_link_data(graph, edges=key)
    assert contents(load(".json", json.dumps(data))) == contents(graph)


@pytest.mark.parametrize("flags", [{}, {"multigraph": False}])
def test_repeated_edges_are_kept(load, flags):
    data = {"nodes": [{}, {}], "edges": [{"source": 0, "target": 1}] * 2, "outputs": [1]}
    expected = nx.MultiDiGraph([(0, 1), (0, 1)], outputs=[1])
    assert contents(load(".json", json.dumps(data | flags))) == contents(expected)


def nodes(entries, rest=""):
    return f'{{{rest}"edges": [], "nodes": [{entries}]}}'


def ours(value):
    return nodes(f'{{"id": 1, "x": {value}}}', '"format_version": 1,')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"nodes": [\n{"id": 1}\n{"id": 2}]}', "line 3: not valid JSON"),
        ("[]", "one object"),
        ('{"nodes": []}', "'edges' is missing"),
        ('{"Nodes": []}', "'nodes' is missing; is 'Nodes' meant?"),
        (nodes("", '"links": [],'), "both 'edges' and 'links'"),
        (nodes("", '"directed": false,'), "undirected"),
        (nodes("", '"directed": "false",'), "true or false"),
        (nodes('"a"'), "nodes[0]: expected an object, got 'a'"),
        (nodes('{"id": "a"}, {"id": "a"}'), "nodes[1]: node 'a' is declared twice"),
        (nodes('{"id": "a"}, {"name": "b"}'), "nodes[1]: 'id' is missing"),
        (nodes('{"id": null}'), "None cannot be a name"),
        (nodes('{"id": "a", "p01": 0, "p01": 1}'), "key 'p01' is given twice in one object: {'id"),
        (TYPED[".json"].replace('"source": "s"', '"source": "S"'), "'S', which is not declared"),
        (ours("[" * 101 + "]" * 101), "nesting"),
        (ours("[" * 100_000), "nesting"),
        (ours("9" * 5000), "too many digits"),
        (ours('{"$eval": "1"}'), "unknown kind of value '$eval'"),
        (ours('{"$fraction": ["1e999999999", null]}'), "bad $fraction value"),
        (ours('{"$bsc": [2]}'), "bad $bsc value"),
        (ours('{"$binary_logs": [[0, 0, 0, 0, 0, 1]]}'), "not the logarithms of a channel"),
        (ours('{"$array": ["U999999999", [1], [0]]}'), "unknown type"),
    ],
    ids=lambda text: text[-30:],
)
def test_bad_json(load, text, message):
    with pytest.raises(NetworkError, match=r"net\.json.*" + re.escape(message)):
        load(".json", text)


PIECES = [*'{}[]()<>"\\=,;:#&-+.0a \n', "->", "null", "1e999", "/*", "node", "LUT", "[]", "{}"]
edits = st.lists(
    st.tuples(st.integers(0, 10**4), st.integers(0, 6), st.sampled_from(["", *PIECES])),
    min_size=1,
    max_size=3,
)


@every_format
@settings(max_examples=100)
@given(edits=edits, saved=st.booleans())
def test_damaged_files_raise_only_our_errors(load, suffix, edits, saved):
    saved &= suffix in SUFFIXES
    text = (SAVED / f"version1{suffix}").read_text("utf-8") if saved else TYPED[suffix]
    for start, length, piece in edits:
        start = start * 7919 % len(text)
        text = text[:start] + piece + text[start + length :]
    try:
        outcome = str(load(suffix, text))
    except NetworkError as error:
        outcome = str(error)
    place = "[,:]" if suffix == ".json" else r", line \d+:"
    assert re.match(rf"(Multi)?DiGraph|.*net\{suffix}{place} ", outcome)
