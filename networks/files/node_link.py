"""JSON: NetworkX's node-link data, to which our own files add a format version."""

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from json.encoder import encode_basestring
from typing import Any

from networks.errors import NetworkError, suggestion
from networks.files import values
from networks.files.builder import (
    MAX_EDGES,
    Attributes,
    Edge,
    GraphBuilder,
    ParseError,
    at,
    check_limit,
    edges_of,
)
from networks.files.values import EXTRAS, VERSION, decode_name, encode_name
from networks.model.building import MAX_NODES, Graph

_dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_PLAIN = {str, float, int, bool, type(None)}  # Values of these types are JSON as they are.


def parse(text: str) -> Graph:
    """Return the network in node-link `text`."""
    try:
        top = values.parse_json(text)
    except json.JSONDecodeError as error:
        raise ParseError(
            error.lineno, f"not valid JSON at column {error.colno}: {error.msg}"
        ) from None
    if not isinstance(top, dict):
        raise NetworkError("the file must hold one object, with 'nodes' and 'edges'")
    if ours := VERSION in top:
        values.check_version(top.pop(VERSION))
    if not _flag(top, "directed", True):
        raise NetworkError("the graph is undirected ('directed' is false); a network is directed")
    if "links" in top and "edges" in top:
        raise NetworkError("the file has both 'edges' and 'links'; keep one")
    builder = GraphBuilder()
    builder.multigraph = _flag(top, "multigraph", False)
    nodes, plain = _entries(top, "nodes")
    check_limit(len(nodes), MAX_NODES, "nodes")
    numbered = all("id" not in entry for entry in nodes)  # From 0, as in NetworkX and D3.
    names = range(len(nodes)) if numbered else _names(nodes, "nodes", "id", ours)
    if not plain:
        _each(nodes, "nodes", lambda entry: _attributes(entry, ours))
    builder.nodes = dict(zip(names, nodes, strict=True))
    if len(builder.nodes) < len(nodes):  # Find the one that is repeated.
        _each(names, "nodes", partial(GraphBuilder().add_node, data={}))

    edges, plain = _entries(top, title := "links" if "links" in top else "edges")
    check_limit(len(edges), MAX_EDGES, "edges")
    senders, readers = (_names(edges, title, end, ours) for end in ("source", "target"))
    keys: list[Hashable] = [None] * len(edges)
    if builder.multigraph:
        keys = _each(
            edges, title, lambda e: decode_name(e.pop("key"), ours) if "key" in e else None
        )
    if not plain:
        _each(edges, title, lambda entry: _attributes(entry, ours))
    places = [f"{title}[{index}]" for index in range(len(edges))]
    fields = zip(senders, readers, keys, edges, places, strict=True)
    builder.edges = [tuple.__new__(Edge, each) for each in fields]
    with at("graph"):
        builder.attributes = _graph_attributes(top, ours)
    return builder.graph()


def _flag(top: Attributes, name: str, default: bool) -> bool:
    flag = top.pop(name, default)
    if flag not in (True, False):
        raise NetworkError(f"{name!r} must be true or false, got {flag!r:.60}")
    return bool(flag)


def _take(entry: Attributes, key: str) -> Any:
    if key not in entry:
        found = [name for name in list(entry)[:20] if len(name) < 100]
        near = next((name for name in found if suggestion(name, [key])), None)
        raise NetworkError(f"{key!r} is missing" + (f"; is {near!r} meant?" if near else ""))
    return entry.pop(key)


def _each(items: Iterable[Any], title: str, action: Callable[[Any], Any]) -> list[Any]:
    """Return what `action` makes of each item of the list `title`, and place any error."""
    results = []
    for index, item in enumerate(items):
        try:
            results.append(action(item))
        except NetworkError as error:
            raise ParseError(f"{title}[{index}]", error) from None
    return results


def _names(entries: list[Attributes], title: str, key: str, ours: bool) -> list[Hashable]:
    """Take the name under `key` out of each entry."""
    if {type(entry.get(key)) for entry in entries} <= {str, int}:
        return [entry.pop(key) for entry in entries]
    return _each(entries, title, lambda entry: decode_name(_take(entry, key), ours))


def _entries(top: Attributes, key: str) -> tuple[list[Attributes], bool]:
    """Return the objects in the list called `key`, and whether they need no decoding."""
    entries = _take(top, key)
    if not isinstance(entries, list):
        raise NetworkError(f"{key!r} must be a list, got a {type(entries).__name__}")
    for index, entry in enumerate(entries):
        if not isinstance(entry, dict):
            found = values.decode(entry, False)
            raise ParseError(f"{key}[{index}]", f"expected an object, got {found!r:.60}")
    return entries, _are_plain(entries, ())


def _are_plain(entries: list[Attributes], reserved: Collection[str]) -> bool:
    """Say whether all attributes have plain values, and names that are free in a JSON object."""
    names = set().union(*entries)
    kinds = set(map(type, chain.from_iterable(map(dict.values, entries))))
    free = names.isdisjoint([EXTRAS, *reserved]) and set(map(type, names)) <= {str}
    return free and kinds <= _PLAIN


def _attributes(entry: Attributes, ours: bool) -> Attributes:
    pairs = entry.pop(EXTRAS, None) if ours else None
    for name, value in entry.items():
        entry[name] = values.decode(value, ours)
    if pairs is not None:
        values.unpack(pairs, entry)
    return entry


def _graph_attributes(top: Attributes, ours: bool) -> Attributes:
    """Return the graph's attributes, with any left at the top of the file, such as `outputs`."""
    stated = top.pop("graph", None) or {}
    if not isinstance(stated, dict):
        raise NetworkError(f"expected an object, got a {type(stated).__name__}")
    if repeated := sorted(stated.keys() & top.keys()):
        raise NetworkError(f"key {repeated[0]!r:.60} is given twice, here and at the top")
    data = _attributes(stated | top, ours)
    if isinstance(outputs := data.get("outputs"), list):
        data["outputs"] = [decode_name(name, False) for name in outputs]
    return data


def render(graph: Graph) -> str:
    """Return the network as node-link text, with a line for each node and edge."""
    multiple, links = graph.is_multigraph(), list(edges_of(graph))
    ids = {name: encode_basestring(name) if type(name) is str else _id(name) for name in graph}
    heads = [f'"id": {text}' for text in ids.values()]
    nodes = _objects(heads, [*graph.nodes(data=True)], ("id",))
    heads = [f'"source": {ids[sender]}, "target": {ids[reader]}' for sender, reader, _, _ in links]
    for index, (sender, reader, key, _) in enumerate(links if multiple else ()):
        with at((sender, reader)):
            heads[index] += f', "key": {_dumps(encode_name(key))}'
    edges = _objects(heads, links, ("source", "target", "key"))
    with at(()):
        attributes = _dumps(_encoded(graph.graph, ()))
    return (
        f'{{\n  "{VERSION}": {values.FORMAT_VERSION},\n  "directed": true,\n'
        f'  "multigraph": {_dumps(multiple)},\n  "graph": {attributes},\n'
        f'  "nodes": {nodes},\n  "edges": {edges}\n}}\n'
    )


def _id(name: Hashable) -> str:
    if type(name) is int and abs(name) < 2**63:
        return str(name)
    with at((name,)):
        return _dumps(encode_name(name))


def _objects(heads: list[str], items: Sequence[tuple[Any, ...]], reserved: Collection[str]) -> str:
    """Return a list of objects. Each starts with its head, and goes on with its item's attributes.

    Plain attributes are encoded in one call, and cut apart at line breaks, which no string holds.
    """
    entries, bodies = [item[-1] for item in items], None
    if _are_plain(entries, reserved):
        with suppress(ValueError):  # A number that is infinite, or has too many digits.
            text = json.dumps(entries, ensure_ascii=False, allow_nan=False, separators=("\n", ": "))
            bodies = text[2:-2].replace('\n"', ', "').split("}\n{")[: len(entries)]
    if bodies is None:
        bodies = []
        for *ends, data in items:
            with at(tuple(ends[:2])):
                bodies.append(_dumps(_encoded(data, reserved))[1:-1] if data else "")
    pairs = zip(heads, bodies, strict=True)
    lines = [f"\n    {{{head}, {body}}}" if body else f"\n    {{{head}}}" for head, body in pairs]
    return f"[{','.join(lines)}\n  ]"


def _encoded(data: Attributes, reserved: Collection[str]) -> Attributes:
    entry, displaced = {}, {}
    for name, value in data.items():
        if isinstance(name, str) and name not in reserved and name != EXTRAS:
            entry[name] = values.encode_attribute(name, value)
        else:
            displaced[name] = value
    if displaced:
        entry[EXTRAS] = values.pack(displaced)
    return entry
