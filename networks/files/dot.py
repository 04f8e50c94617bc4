"""DOT, read by Graphviz's rules for subgraphs and defaults, with no need for Graphviz."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

from networks.errors import NetworkError
from networks.files import flat
from networks.files.builder import (
    MAX_DEPTH,
    MAX_EDGES,
    Attributes,
    GraphBuilder,
    ParseError,
    check_limit,
)
from networks.files.dot_tokens import quoted, tokens
from networks.files.values import EXTRAS, VERSION, check_version
from networks.model.attributes import KNOWN, NUMERIC
from networks.model.building import Graph

_BARE = frozenset({*KNOWN, VERSION, EXTRAS})
# Values that hide a node or an edge, or that move an arrow's head.
_HIDDEN = {"style": re.compile(r"\binvis"), "color": re.compile("^(invis|transparent|none)$", re.I)}
_DRAWN_AS = _HIDDEN | {"dir": re.compile("^(back|both)$")}
_INNER_LETTER = re.compile(r"(?<=[a-z])[a-z](?=[a-z])|(?<=[a-z]{4})[a-z](?![a-z])")


@dataclass(slots=True)
class _Scope:
    """The graph or a subgraph. A named subgraph may be opened again."""

    defaults: dict[str, Attributes] = field(default_factory=lambda: {"node": {}, "edge": {}})
    members: dict[str, None] = field(default_factory=dict)
    children: dict[str, "_Scope"] = field(default_factory=dict)
    unused: dict[tuple[str, str], int] = field(default_factory=dict)  # Our defaults, and lines.


def parse(text: str) -> Graph:
    """Return the network in DOT `text`."""
    parser = _Parser(text)
    try:
        parser.read()
        return parser.finish(from_igraph=text.startswith("/* Created by igraph"))
    except NetworkError as error:
        raise ParseError(parser.line, error) from None


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = tokens(text)
        self.next = next(self.tokens)
        self.line = self.graph_line = 1
        self.strict = False
        self.builder = GraphBuilder()
        self.open = [_Scope()]
        self.scopes = list(self.open)
        self.lines: dict[str, int] = {}
        self.mentions: Counter[str] = Counter()  # A statement of its own counts as two.
        self.links: list[tuple[list[str], list[str], Attributes, Attributes, int]] = []
        self.edge_count = 0

    def accept(self, kind: str) -> bool:
        if self.next.kind != kind:
            return False
        self.line, self.next = self.next.line, next(self.tokens)
        return True

    def expect(self, kind: str, wanted: str = "") -> str:
        text = self.next.text
        if not self.accept(kind):
            found = "the end of the file" if self.next.kind == "end" else f"{text!r:.60}"
            raise ParseError(self.next.line, f"expected {wanted or repr(kind)}, got {found}")
        return text

    def name(self, wanted: str = "a name") -> str:
        parts = [self.expect("name", wanted)]
        while self.accept("+"):
            parts.append(self.expect("name", "text to join"))
        return "".join(parts)

    def read(self) -> None:
        self.strict = self.accept("strict")
        if self.accept("graph"):
            raise NetworkError("the graph is undirected; write 'digraph', and '->' for its edges")
        self.expect("digraph")
        title, line = self.name() if self.next.kind == "name" else "", self.line
        self.block()
        if title == "diagram" and "packmode" in self.builder.attributes:  # As `draw` writes it.
            raise ParseError(
                line, "this is a diagram, with no channels; save a network with write or --save"
            )
        self.accept(";")
        self.expect("end", "the end of the file after one graph")

    def block(self) -> None:
        self.expect("{")
        while not self.accept("}"):
            kind = self.next.kind
            if kind in ("graph", "node", "edge"):
                self.accept(kind)
                if self.next.kind != "[":
                    raise NetworkError(f"expected '[' after {kind}; as a name it needs quotes")
                self.set_defaults(kind, self.attributes())
            elif not self.accept(";"):
                self.statement()

    def attributes(self) -> dict[str, str]:
        given: dict[str, str] = {}
        while self.accept("["):
            while not self.accept("]"):
                name = self.name("an attribute or ']'")
                self.expect("=", f"'=' after {name!r:.60}" + name.isdigit() * " (a decimal comma?)")
                value = self.name(f"a value for {name:.60}")
                if given.setdefault(name, value) != value and name in KNOWN:
                    raise NetworkError(f"attribute {name!r} is given twice")
                given[name] = value
                _ = self.accept(",") or self.accept(";")
        return given

    def set_defaults(self, kind: str, given: dict[str, str]) -> None:
        scope = self.open[-1]
        ours = [name for name, text in given.items() if text and name in KNOWN]
        if kind != "graph":
            scope.defaults[kind].update(_values(given))
            scope.unused.update({(kind, name): self.line for name in ours})
        elif ours:
            raise NetworkError(
                f"{ours[0]} is set on a graph; write node [{ours[0]}=...] before its nodes"
            )
        elif len(self.open) == 1:
            check_version(given.get(VERSION, 1))
            self.builder.attributes.update((name, text) for name, text in given.items() if text)
            self.graph_line = self.line if EXTRAS in given else self.graph_line

    def inherited(self, kind: str) -> Attributes:
        data: Attributes = {}
        for scope in self.open:
            if defaults := scope.defaults[kind]:
                self.builder.reserve(len(defaults))
                data.update(defaults)
                for name in defaults if scope.unused else ():
                    scope.unused.pop((kind, name), None)
        return data

    def statement(self) -> None:
        line, first = self.next.line, None
        if self.next.kind not in ("subgraph", "{"):
            first = self.name("a statement or '}'")
            if self.accept("="):
                self.set_defaults("graph", {first: self.name(f"a value for {first:.60}")})
                return
        ends = [self.end(first)]
        while self.accept("->"):
            ends.append(self.end(None))
        if self.accept("--"):
            raise NetworkError("'--' is an undirected edge; write '->'")
        data = _values(self.attributes())
        if len(ends) > 1:
            self.link(ends, data, line)
        elif first is not None:
            self.builder.reserve(len(data) * len(ends[0]))
            for node in ends[0]:
                self.builder.nodes[node].update(data)
                self.mentions[node] += 1
        elif ours := sorted(KNOWN.intersection(data)):  # Graphviz would drop them.
            raise NetworkError(f"{ours[0]} follows a subgraph; write node [...] inside it")

    def end(self, first: str | None) -> Collection[str]:
        """Read one end of an edge: a subgraph, or nodes with commas between."""
        if first is None and self.next.kind in ("subgraph", "{"):
            return self.subgraph()
        nodes = [self.node(self.name() if first is None else first)]
        while self.accept(","):
            nodes.append(self.node(self.name()))
        return nodes

    def node(self, name: str) -> str:
        if name not in self.lines:
            self.lines[name] = self.line
            self.builder.add_node(name, self.inherited("node"))
        self.mentions[name] += 1
        for scope in self.open[1:]:
            scope.members[name] = None
        while self.accept(":"):  # A port is only a place to draw the arrow.
            self.name("a port")
        return name

    def subgraph(self) -> Collection[str]:
        check_limit(len(self.open), MAX_DEPTH, "levels of nesting")
        scope = _Scope()
        if self.accept("subgraph") and self.next.kind == "name":
            scope = self.open[-1].children.setdefault(self.name(), scope)
        self.open.append(scope)
        self.block()
        self.open.pop()
        if scope.unused:
            self.scopes.append(scope)
        return scope.members

    def link(self, ends: list[Collection[str]], data: Attributes, line: int) -> None:
        """Count the edges between groups now, and make them once all are within the limit."""
        defaults = self.inherited("edge")
        for senders, readers in pairwise(ends):
            if count := len(senders) * len(readers):
                self.edge_count += count
                check_limit(self.edge_count, MAX_EDGES, "edges")
                self.builder.reserve(count * (len(defaults) + len(data)))
                self.links.append((list(senders), list(readers), defaults, data, line))

    def finish(self, from_igraph: bool) -> Graph:
        for scope in self.scopes:
            for (kind, name), line in scope.unused.items():
                raise ParseError(
                    line,
                    f"this default for {name} reaches no {kind}, since it applies only to those "
                    "first named after it; move it before their first mention",
                )
        builder = self.builder
        unset = (None, "NaN") if from_igraph else (None,)
        builder.nodes = {node: _without(data, unset) for node, data in builder.nodes.items()}
        drawn = not flat.is_first_version(builder)
        for sender, reader, given, line in self.edges():
            self.line, data = line, _without(given, unset)
            if drawn and _is_hidden(data):
                continue
            if drawn and "dir" in data and _points_back(data):
                sender, reader = reader, sender
            builder.add_edge(flat.restored_edge(sender, reader, data, line))
        if drawn and (hidden := {n for n, data in builder.nodes.items() if _is_hidden(data)}):
            for spacer in hidden.difference(*(edge[:2] for edge in builder.edges)):
                del builder.nodes[spacer], self.mentions[str(spacer)], self.lines[str(spacer)]
        self.refuse_misspelling()
        if from_igraph:
            flat.name_numbered_nodes(builder, ("name", "id"))
        packed = {node: line for node, line in self.lines.items() if EXTRAS in builder.nodes[node]}
        flat.restore(builder, packed, self.graph_line)
        return builder.graph()

    def edges(self) -> list[tuple[str, str, Attributes, int]]:
        """Return the edges. Two with the same ends are one if they share a key, or are strict."""
        edges = []
        merged: dict[tuple[str, str, str | None], Attributes] = {}
        for senders, readers, defaults, given, line in self.links:
            key = "" if self.strict else given.get("key")
            for sender, reader in product(senders, readers):
                if (sender, reader, key) in merged:
                    merged[sender, reader, key].update(given)
                    continue
                edges.append((sender, reader, data := defaults | given, line))
                if key is not None:
                    merged[sender, reader, key] = data
        return edges

    def refuse_misspelling(self) -> None:
        """Refuse a node that is named once, and whose name is nearly that of another.

        An edge creates any node that it names, so a typing slip would add a source or an output.
        """
        lone = [node for node, count in self.mentions.items() if count == 1]
        if not lone:
            return
        usual = [node for node, count in self.mentions.items() if count > 1]
        near = {form: node for node in usual for form in _spellings(node)}
        for node in lone:
            for meant in filter(None, map(near.get, _spellings(node))):
                raise ParseError(
                    self.lines[node],
                    f"node {node!r} is named only here; did you mean {meant!r}? "
                    "If not, declare it in a statement of its own",
                )


def _is_hidden(data: Attributes) -> bool:
    """Say whether Graphviz leaves an edge or a node undrawn, so that it only steers the layout."""
    return any(_HIDDEN[name].search(data[name]) for name in data.keys() & _HIDDEN.keys())


def _points_back(data: Attributes) -> bool:
    """Say whether an edge's one arrow is drawn at its tail. If so, take away what put it there."""
    if data["dir"] not in ("back", "both") or data.get("arrowtail") == "none":
        return False
    if data["dir"] == "both" and data.get("arrowhead") != "none":
        raise NetworkError("dir=both draws an arrow each way, and a wire runs one way; remove it")
    del data["dir"]
    data.pop("arrowhead", None)
    return True


def _spellings(name: str) -> Iterator[str]:
    """Yield forms of a name. Names that share one differ by case, or by a slip inside a word."""
    if 2 < len(name) < 40:
        yield name.lower()
        for letter in _INNER_LETTER.finditer(name):
            yield (name[: letter.start()] + name[letter.end() :]).lower()


def _values(given: dict[str, str]) -> Attributes:
    """Convert attributes from text. An empty value cancels a default, and becomes None."""
    return {name: flat.from_text(name, text) for name, text in given.items()}


def _without(data: Attributes, unset: tuple[str | None, ...]) -> Attributes:
    return {name: value for name, value in data.items() if value not in unset}


def render(graph: Graph) -> str:
    """Return the network as DOT, with a line for each node and edge."""
    attributes, nodes, edges = flat.flatten(graph, _holds)
    lines = [
        f"graph{_attribute_list(attributes)}",
        *(quoted(node) + _attribute_list(data) for node, data in nodes),
        *(f"{quoted(u)} -> {quoted(v)}{_attribute_list(data)}" for u, v, data in edges),
    ]
    return "digraph {\n  " + ";\n  ".join(lines) + ";\n}\n"


def _holds(name: str, value: Any) -> bool:
    """Say whether DOT keeps an attribute. It has only text, so only our own numbers return."""
    if isinstance(value, str):
        if name in _DRAWN_AS and _DRAWN_AS[name].search(value):
            return False
        return "\\" not in name and '\\"' not in value and not value.endswith("\\")
    return name in NUMERIC


def _attribute_list(data: Attributes) -> str:
    if EXTRAS in data:  # JSON's escapes for a backslash and a quote would end DOT's string.
        data[EXTRAS] = data[EXTRAS].replace("\\\\", r"\u005c").replace('\\"', r"\u0022")
    pairs = [
        f"{name if name in _BARE else quoted(name)}={_value(value)}" for name, value in data.items()
    ]
    return f" [{', '.join(pairs)}]" if pairs else ""


def _value(value: str | float) -> str:
    text = str(value)
    return quoted(text) if isinstance(value, str) or "e" in text else text  # DOT has no exponents.
