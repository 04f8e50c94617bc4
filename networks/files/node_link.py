"""JSON: NetworkX's node-link data, to which our own files add a format version."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from networks.errors import NetworkError, suggestion
from networks.files import values
from networks.files.builder import Attributes, Edge, GraphBuilder, ParseError, at, edges_of
from networks.files.values import EXTRAS, VERSION, decode_name, encode_name
from networks.model.building import Graph

_dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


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
    numbered = _is_numbered(top.get("nodes"))

    for place, entry in _entries(top, "nodes"):
        try:  # Entering `at` for each entry would slow the reading by a sixth.
            name = len(builder.nodes) if numbered else decode_name(_take(entry, "id"), ours)
            builder.add_node(name, _attributes(entry, ours))
        except NetworkError as error:
            raise ParseError(place, error) from None
    for place, entry in _entries(top, "links" if "links" in top else "edges"):
        try:
            sender = decode_name(_take(entry, "source"), ours)
            reader = decode_name(_take(entry, "target"), ours)
            keyed = builder.multigraph and "key" in entry
            key = decode_name(entry.pop("key"), ours) if keyed else None
            builder.add_edge(Edge(sender, reader, key, _attributes(entry, ours), place))
        except NetworkError as error:
            raise ParseError(place, error) from None
    with at("graph"):
        builder.attributes = _graph_attributes(top, ours)
    return builder.graph()


def _flag(top: Attributes, name: str, default: bool) -> bool:
    flag = top.pop(name, default)
    if flag not in (True, False):
        raise NetworkError(f"{name!r} must be true or false, got {flag!r:.60}")
    return bool(flag)


def _is_numbered(nodes: Any) -> bool:
    """Say whether no node has an id. They are then numbered from 0, as in NetworkX and D3."""
    return isinstance(nodes, list) and all(type(n) is dict and "id" not in n for n in nodes)


def _take(entry: Attributes, key: str) -> Any:
    if key not in entry:
        found = [name for name in list(entry)[:20] if len(name) < 100]
        near = next((name for name in found if suggestion(name, [key])), None)
        raise NetworkError(f"{key!r} is missing" + (f"; is {near!r} meant?" if near else ""))
    return entry.pop(key)


def _entries(top: Attributes, key: str) -> Iterator[tuple[str, Attributes]]:
    """Yield the place and the object of each entry in the list called `key`."""
    entries = _take(top, key)
    if not isinstance(entries, list):
        raise NetworkError(f"{key!r} must be a list, got a {type(entries).__name__}")
    for index, entry in enumerate(entries):
        place = f"{key}[{index}]"
        if not isinstance(entry, dict):
            raise ParseError(place, f"expected an object, got {values.decode(entry, False)!r:.60}")
        yield place, entry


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
    multiple = graph.is_multigraph()
    ids, nodes, edges = {}, [], []
    for name, data in graph.nodes(data=True):
        with at((name,)):
            ids[name] = _dumps(encode_name(name))
            nodes.append(_entry(f'"id": {ids[name]}', data, ("id",)))
    for sender, reader, key, data in edges_of(graph):
        with at((sender, reader)):
            ends = f'"source": {ids[sender]}, "target": {ids[reader]}'
            if multiple:
                ends += f', "key": {_dumps(encode_name(key))}'
            edges.append(_entry(ends, data, ("source", "target", "key")))
    with at(()):
        attributes = _dumps(_encoded(graph.graph, ()))
    return (
        f'{{\n  "{VERSION}": {values.FORMAT_VERSION},\n  "directed": true,\n'
        f'  "multigraph": {_dumps(multiple)},\n  "graph": {attributes},\n'
        f'  "nodes": {_list(nodes)},\n  "edges": {_list(edges)}\n}}\n'
    )


def _entry(names: str, data: Attributes, reserved: Collection[str]) -> str:
    """Return a JSON object that starts with `names`, which is JSON already."""
    return f"{{{names}, {_dumps(_encoded(data, reserved))[1:]}" if data else f"{{{names}}}"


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


def _list(entries: Iterable[str]) -> str:
    return "[" + ",".join(f"\n    {entry}" for entry in entries) + "\n  ]"
