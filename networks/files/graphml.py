"""GraphML, as we, NetworkX, igraph, yEd, Gephi and Cytoscape write it."""

import re
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple
from xml.parsers import expat

from networks.errors import NetworkError
from networks.files import flat
from networks.files.builder import MAX_DEPTH, Attributes, GraphBuilder, ParseError, at, check_limit
from networks.files.values import EXTRAS, VERSION, check_version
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
        self.keys: dict[str, dict[str, _Key]] = {}  # Cytoscape uses an id once in each domain.
        self.packed: dict[str, int] = {}  # The lines of the nodes that have extras.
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
        domain, keys = given.get("for", "all"), self.keys.setdefault(identifier, {})
        if domain in keys:
            raise NetworkError(f"key {identifier!r:.60} is declared twice")
        if self.top:
            raise NetworkError(f"key {identifier!r:.60} must be declared before the graph")
        name = given.get("attr.name", None if "yfiles.type" in given else identifier)
        keys[domain] = _Key(name, given.get("attr.type", ""))
        self.from_editor |= identifier in ("label", "SUID") or "yfiles.type" in given

    def _close(self, element: _Element, parent: _Element, text: str) -> None:
        if element.tag == "data":
            self._add_value(element.need("key"), parent.tag, text, parent.data)
        elif element.tag == "default":
            domain = parent.given.get("for", "all")
            for kind in ("node", "edge") if domain == "all" else {domain} & self.defaults.keys():
                self._add_value(parent.given["id"], domain, text, self.defaults[kind])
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

    def _add_value(self, identifier: str, domain: str, text: str, data: Attributes) -> None:
        if identifier not in self.keys:
            raise NetworkError(f"key {identifier!r:.60} is not declared")
        keys = self.keys[identifier]
        name, kind = keys.get(domain) or next(iter(keys.values()))
        if name is None or not text.strip():
            return
        if name in data:
            raise NetworkError(f"attribute {name!r:.60} is given twice")
        if name == VERSION and self.open[-1] is self.top:
            check_version(text.strip())
        if name in KNOWN or kind not in _TYPES:
            if (value := flat.from_text(name, text)) is not None:
                data[name] = value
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
        if EXTRAS in data:
            self.packed[node] = element.line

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
        numbered = re.compile(r"n\d+(::n\d+)*" + r"|\d+" * self.from_editor)
        if all(numbered.fullmatch(str(node)) for node in self.builder.nodes):
            titles = ("label", "name") if self.from_editor else ("name", "label", "id")
            flat.name_numbered_nodes(self.builder, titles)
        flat.restore(self.builder, self.packed, self.top.line)
        with at(self.top.line):
            return self.builder.graph()


def _refuse_ours(data: Attributes, where: str) -> None:
    if misplaced := sorted(KNOWN.intersection(data)):
        raise NetworkError(f"{misplaced[0]} is set on {where}; it belongs on nodes or edges")


def render(graph: Graph) -> str:
    """Return the network as GraphML, with a line for each node and edge."""
    types: dict[str, type] = {VERSION: int, EXTRAS: str}

    def holds(name: str, value: Any) -> bool:
        """Say whether the value suits its key. igraph allows a name only one key, of one type."""
        kind = types.setdefault(name, type(value))
        if name in KNOWN and kind is not type(value):  # These are read by name, not by type.
            types[name] = str if str in (kind, type(value)) else float
        return name in KNOWN or kind is type(value)

    attributes, nodes, edges = flat.flatten(graph, holds)
    keys: dict[tuple[str, str], str] = {}

    def values(domain: str, data: Attributes) -> str:
        parts = []
        for name, value in data.items():
            key = keys.get((domain, name)) or keys.setdefault((domain, name), f"d{len(keys)}")
            text = escape(value, False) if isinstance(value, str) else str(value).lower()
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
            f'attr.type="{_TYPE_NAMES[types[name]]}"/>'
            for (domain, name), key in keys.items()
        ),
        '  <graph edgedefault="directed">',
    ]
    return "\n".join([*head, *body, "  </graph>", "</graphml>", ""])
