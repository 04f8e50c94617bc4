"""GraphML, as we, NetworkX, yEd and Gephi write it."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple
from xml.parsers import expat

from networks.errors import NetworkError
from networks.files import flat
from networks.files.builder import MAX_DEPTH, Attributes, GraphBuilder, ParseError, at, check_limit
from networks.files.values import VERSION, check_version
from networks.model.attributes import KNOWN
from networks.model.building import Graph

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("int", "integer", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    "boolean": lambda text: _TRUTH[text.strip().lower()],
}
_TYPE_NAMES = {bool: "boolean", int: "long", float: "double", str: "string"}
_CHILDREN = {
    "": {"graphml"},
    "graphml": {"key", "graph", "data", "desc"},
    "key": {"default", "desc"},
    "graph": {"node", "edge", "data", "desc"},
    "node": {"data", "graph", "desc", "port"},
    "edge": {"data", "desc"},
}


class _Key(NamedTuple):
    name: str | None  # yEd's keys for shapes and colours have none.
    type: str
    domain: str


@dataclass(slots=True)
class _Element:
    tag: str
    given: dict[str, str]
    line: int
    data: Attributes = field(default_factory=dict)
    text: list[str] | None = None
    label: str = ""
    is_group: bool = False

    def need(self, name: str) -> str:
        if name not in self.given:
            raise NetworkError(f"<{self.tag}> needs {name}=")
        return self.given[name]


def parse(text: str) -> Graph:
    """Return the network in GraphML `text`."""
    parser = expat.ParserCreate()
    reader = _Reader(parser)
    parser.buffer_text = True
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.characters
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_definition
    parser.AttlistDeclHandler = _refuse_definition
    try:
        parser.Parse(text.lstrip(" \t"), True)
    except expat.ExpatError as error:
        raise ParseError(error.lineno, f"not valid XML: {expat.ErrorString(error.code)}") from None
    except NetworkError as error:
        raise ParseError(parser.CurrentLineNumber, error) from None
    return reader.finish()


def _refuse_definition(name: str, *_: object) -> None:
    raise NetworkError(f"XML entities and other definitions are not read, got {name!r:.60}")


class _Reader:
    """A handler of the XML parser's events, which keeps only the elements that are still open."""

    def __init__(self, parser: expat.XMLParserType) -> None:
        self.parser = parser
        self.builder = GraphBuilder()
        self.open = [_Element("", {}, 1)]
        self.keys: dict[str, _Key] = {}
        self.defaults: dict[str, Attributes] = {"node": {}, "edge": {}, "graph": {}}
        self.top: _Element | None = None
        self.from_editor = False

    def start(self, tag: str, given: dict[str, str]) -> None:
        parent = self.open[-1]
        element = _Element(tag.rpartition(":")[2], given, self.parser.CurrentLineNumber)
        check_limit(len(self.open), MAX_DEPTH, "levels of nesting")
        self.open.append(element)
        if parent.tag not in _CHILDREN:  # Inside a value, where yEd keeps its drawing.
            element.text = [] if element.tag == "NodeLabel" else None
            element.tag = "drawing"
        elif element.tag not in _CHILDREN[parent.tag]:
            expected = ", ".join(f"<{name}>" for name in sorted(_CHILDREN[parent.tag]))
            raise NetworkError(f"expected {expected}, got <{tag:.60}>")
        elif not KNOWN.isdisjoint(given):
            raise NetworkError(f'{min(KNOWN & given.keys())} must be in a <data key="..."> element')
        elif element.tag in ("data", "default"):
            element.text = []
        elif element.tag == "key":
            self._declare(element)
        elif element.tag == "graph" and parent.tag == "node":
            parent.is_group = True
        elif element.tag == "graph":
            if self.top:
                raise NetworkError("the file holds a second graph; save one network to a file")
            self.top = element

    def characters(self, text: str) -> None:
        if (parts := self.open[-1].text) is not None:
            parts.append(text)

    def end(self, _: str) -> None:
        element = self.open.pop()
        try:
            self._close(element, self.open[-1], "".join(element.text or ()))
        except NetworkError as error:
            raise ParseError(element.line, error) from None

    def _declare(self, element: _Element) -> None:
        identifier, given = element.need("id"), element.given
        if identifier in self.keys:
            raise NetworkError(f"key {identifier!r:.60} is declared twice")
        if self.top:
            raise NetworkError(f"key {identifier!r:.60} must be declared before the graph")
        name = given.get("attr.name", None if "yfiles.type" in given else identifier)
        self.keys[identifier] = _Key(name, given.get("attr.type", ""), given.get("for", "all"))
        self.from_editor |= identifier == "label" or "yfiles.type" in given

    def _close(self, element: _Element, parent: _Element, text: str) -> None:
        if element.tag == "data":
            self._add_value(element.need("key"), text, parent.data)
        elif element.tag == "default":
            domain = self.keys[parent.given["id"]].domain
            for kind in ("node", "edge") if domain == "all" else {domain} & self.defaults.keys():
                self._add_value(parent.given["id"], text, self.defaults[kind])
        elif element.tag == "node":
            self._add_node(element)
        elif element.tag == "edge":
            self._add_edge(element, parent)
        elif element.tag == "drawing":
            parent.label = parent.label or element.label or text.strip()
        elif element is self.top:
            self.builder.attributes = self._with_defaults(element)
        elif element.tag in ("graph", "graphml"):
            _refuse_ours(element.data, "a group or the file")
        if element.tag == "data":
            parent.label = parent.label or element.label

    def _add_value(self, identifier: str, text: str, data: Attributes) -> None:
        if identifier not in self.keys:
            raise NetworkError(f"key {identifier!r:.60} is not declared")
        name, kind, _ = self.keys[identifier]
        if name is None or not text.strip():
            return
        if name in data:
            raise NetworkError(f"attribute {name!r:.60} is given twice")
        if name == VERSION and self.open[-1] is self.top:
            check_version(text.strip())
        if name in KNOWN or kind not in _TYPES:
            data[name] = flat.from_text(name, text)
            return
        try:
            data[name] = _TYPES[kind](text)
        except (ValueError, KeyError):
            raise NetworkError(f"{name:.60} is declared as {kind}, got {text!r:.60}") from None

    def _with_defaults(self, element: _Element) -> Attributes:
        defaults = self.defaults[element.tag]
        if not defaults:
            return element.data
        self.builder.reserve(len(defaults))
        return defaults | element.data

    def _add_node(self, element: _Element) -> None:
        node = element.need("id")
        if element.is_group:  # A box drawn around nodes, which yEd fills with the defaults.
            defaults = self.defaults["node"]
            _refuse_ours({k: v for k, v in element.data.items() if v != defaults.get(k)}, "a group")
            return
        data = self._with_defaults(element)
        if element.label:
            data.setdefault("label", element.label)
        self.builder.add_node(node, data)
        flat.restore_name(self.builder, node)

    def _add_edge(self, element: _Element, graph: _Element) -> None:
        sender, reader = element.need("source"), element.need("target")
        usual = str(graph.given.get("edgedefault", "").lower() != "undirected")
        if not _TRUTH.get(element.given.get("directed", usual).lower()):
            raise NetworkError(
                f"edge {sender!r:.60} -- {reader!r:.60} is undirected; a network is directed"
            )
        data = self._with_defaults(element)
        self.builder.add_edge(flat.restored_edge(sender, reader, data, element.line))

    def finish(self) -> Graph:
        if not self.top:
            raise ParseError(self.parser.CurrentLineNumber, "the file holds no <graph>")
        if VERSION not in self.builder.attributes and not self.builder.names:
            self._name_by_labels()
        flat.restore_graph(self.builder, self.top.line)
        with at(self.top.line):
            return self.builder.graph()

    def _name_by_labels(self) -> None:
        """Name the nodes by their labels if an editor numbered them, since its user knows those."""
        nodes = self.builder.nodes
        numbered = re.compile(r"n\d+(::n\d+)*" + r"|\d+" * self.from_editor)
        labels = {node: str(data.get("label", "")).strip() for node, data in nodes.items()}
        names: dict[Hashable, Hashable] = {node: label for node, label in labels.items() if label}
        distinct = len({names.get(node, node) for node in nodes}) == len(nodes)
        if distinct and all(numbered.fullmatch(str(node)) for node in nodes):
            self.builder.names = names
            for node in names:
                del nodes[node]["label"]


def _refuse_ours(data: Attributes, where: str) -> None:
    if misplaced := sorted(KNOWN.intersection(data)):
        raise NetworkError(f"{misplaced[0]} is set on {where}; it belongs on nodes or edges")


def render(graph: Graph) -> str:
    """Return the network as GraphML, with a line for each node and edge."""
    attributes, nodes, edges = flat.flatten(graph, lambda name, value: True)
    keys: dict[tuple[str, str, type], str] = {}

    def values(domain: str, data: Attributes) -> str:
        parts = []
        for name, value in data.items():
            key = keys.setdefault((domain, name, type(value)), f"d{len(keys)}")
            text = str(value).lower() if isinstance(value, bool) else escape(str(value), False)
            parts.append(f'<data key="{key}">{text}</data>')
        return "".join(parts)

    body = [f"    {values('graph', attributes)}"]
    body += (f'    <node id="{escape(node)}">{values("node", data)}</node>' for node, data in nodes)
    body += (
        f'    <edge source="{escape(u)}" target="{escape(v)}">{values("edge", data)}</edge>'
        for u, v, data in edges
    )
    head = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *(
            f'  <key id="{key}" for="{domain}" attr.name="{escape(name)}" '
            f'attr.type="{_TYPE_NAMES[kind]}"/>'
            for (domain, name, kind), key in keys.items()
        ),
        '  <graph edgedefault="directed">',
    ]
    return "\n".join([*head, *body, "  </graph>", "</graphml>", ""])
