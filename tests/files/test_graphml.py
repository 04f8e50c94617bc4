import re

import networkx as nx
import pytest

from networks import NetworkError, read
from tests.files.samples import contents

YED = """<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
  <key attr.name="Description" attr.type="string" for="graph" id="d0"/>
  <key attr.name="outputs" attr.type="string" for="graph" id="d1"/>
  <key attr.name="crossover" attr.type="string" for="node" id="d4">
    <default xml:space="preserve"><![CDATA[0.1]]></default>
  </key>
  <key for="node" id="d6" yfiles.type="nodegraphics"/>
  <key for="graphml" id="d7" yfiles.type="resources"/>
  <graph edgedefault="directed" id="G">
    <data key="d0" xml:space="preserve"/><data key="d1">the vote</data>
    <node id="n0"><data key="d4">0</data>{}</node>
    <node id="n1" yfiles.foldertype="group">{}
      <graph edgedefault="directed" id="n1:">
        <node id="n1::n0"><data key="d4"/>{}</node>
      </graph>
    </node>
    <node id="n2"><data key="d4"> 2.5E-1 </data>{}</node>
    <edge id="e0" source="n0" target="n1::n0"/>
    <edge id="e1" source="n1::n0" target="n2"/>
  </graph>
  <data key="d7"><y:Resources/></data>
</graphml>"""
SHAPE = """<data key="d6"><y:ShapeNode><y:Geometry x="1.0" y="2.0"/>
  <y:NodeLabel>{}<y:LabelModel><y:SmartNodeLabelModel distance="4.0"/></y:LabelModel>
  </y:NodeLabel></y:ShapeNode></data>"""


def test_yed(load):
    graph = load(".graphml", YED.format(*map(SHAPE.format, ["in", "box", "a", "the vote"])))
    clean = nx.DiGraph([("in", "a"), ("a", "the vote")], outputs=["the vote"])
    nx.set_node_attributes(clean, {"in": 0, "a": 0.1, "the vote": 0.25}, "crossover")
    assert contents(graph) == contents(clean)


def test_labels_that_repeat_are_not_names(load):
    graph = load(".graphml", YED.format(*map(SHAPE.format, "abcc")))
    assert dict(graph.nodes(data="label")) == {"n0": "a", "n1::n0": "c", "n2": "c"}


def test_gephi(load):
    text = """<?xml version="1.0" encoding="UTF-8"?><graphml>
    <key attr.name="label" attr.type="string" for="node" id="label"/>
    <key attr.name="weight" attr.type="double" for="edge" id="weight"/>
    <key attr.name="r" attr.type="int" for="node" id="r"/>
    <key attr.name="crossover" attr.type="float" for="node" id="crossover"/>
    <graph edgedefault="undirected">
    <node id="0"><data key="label">in</data><data key="r">153</data></node>
    <node id="1"><data key="label">out</data><data key="crossover">0.1</data></node>
    <edge id="0" source="0" target="1" directed="true"><data key="weight">1.0</data></edge>
    </graph></graphml>"""
    clean = nx.DiGraph([("in", "out", {"weight": 1.0})])
    clean.add_nodes_from([("in", {"r": 153}), ("out", {"crossover": 0.1})])
    assert contents(load(".graphml", text)) == contents(clean)


def test_networkx(tmp_path):
    graph = nx.MultiDiGraph([("0", "1"), ("0", "1", {"weight": 2})], name="net")
    graph.add_node("0", label="in")
    graph.add_node("1", label="out", rule="0110", seen=True, size=1.5)
    nx.write_graphml(graph, tmp_path / "net.graphml")
    assert contents(read(tmp_path / "net.graphml")) == contents(graph)


@pytest.mark.parametrize("definition", ['"text"', 'SYSTEM "other.txt"'])
def test_entities_are_refused(load, definition):
    text = f"<!DOCTYPE graphml [\n<!ENTITY e {definition}>]><graphml><graph/>&e;</graphml>"
    with pytest.raises(NetworkError, match="line 2: XML entities"):
        load(".graphml", text)


VALUE = '<data key="k">0.1</data>'


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<node id="a"/>', "node 'a' is declared twice"),
        ("<node/>", "<node> needs id="),
        ('<edge source="a" target="b"/>', "node 'a' feeds 'b', which is not declared"),
        ('<edge source="a" target="a" directed="false"/>', "undirected"),
        ('<node id="b"><data key="x">1</data></node>', "key 'x' is not declared"),
        ('<node id="b"><data key="k">very low</data></node>', "crossover must be a number"),
        (f'<node id="b">{VALUE * 2}</node>', "'crossover' is given twice"),
        (f'<node id="b">{VALUE}<graph/></node>', "crossover is set on a group"),
        ('<node id="b" crossover="0.1"/>', 'crossover must be in a <data key="...">'),
        ("<hyperedge/>", "got <hyperedge>"),
        ("</graph><graph>", "second graph"),
        ('<node id="b">', "not valid XML"),
        ("<desc>" * 5000, "nesting"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_graphml(load, body, message):
    head = '<graphml><key id="k" attr.name="crossover"/><graph><node id="a"/>'
    with pytest.raises(NetworkError, match=r"net\.graphml, line 2: .*" + re.escape(message)):
        load(".graphml", f"{head}\n{body}</graph></graphml>")
