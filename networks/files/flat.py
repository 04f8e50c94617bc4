"""What GraphML and DOT share: identifiers are text, and attributes are flat.

Whatever does not fit, such as a name that is a tuple or a value that is a list, is saved as JSON
in one more attribute, `EXTRAS`.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from typing import Any, TypeGuard

from networks.errors import NetworkError
from networks.files import values
from networks.files.builder import Attributes, Edge, GraphBuilder, Place, at, edges_of
from networks.files.values import EXTRAS, VERSION
from networks.model.attributes import KNOWN, NUMERIC
from networks.model.building import Graph

_WHOLE = re.compile(r"[-+]?[0-9]{1,300}")
_DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+(?:[eE][-+]?\d+)?")
_UNSAFE = re.compile(r"\\|^%")  # In a name, Graphviz reads these as syntax.


def from_text(name: str, text: str) -> Any:
    """Return the value of a node's or an edge's attribute. One that is not ours stays text."""
    if name not in KNOWN:
        return text
    word = text.strip()
    try:
        if name in NUMERIC:
            return _number(word.replace(",", ".") if _DECIMAL_COMMA.fullmatch(word) else word)
        if name == "spectrum":
            word = word.strip("[]() ")
            parts = re.split(r"[,;]?\s+|;", word)
            return [_number(part) for part in (parts if len(parts) > 1 else word.split(","))]
    except ValueError:
        if name == "position":  # On a node it is a place in a drawing.
            return text
        wanted = "a number" if name in NUMERIC else "a list of numbers"
        raise NetworkError(f"{name} must be {wanted} such as 0.25, got {text!r:.60}") from None
    return word


def _number(word: str) -> float:
    return int(word) if _WHOLE.fullmatch(word) else float(word)


def _take_extras(data: Attributes, allowed: str) -> Any:
    """Put the attributes inside `EXTRAS` among the others, and return its `allowed` field."""
    if EXTRAS not in data:
        return None
    text = str(data.pop(EXTRAS))
    try:
        extras = values.parse_json(text)
    except json.JSONDecodeError:
        extras = None
    if not isinstance(extras, dict) or extras.keys() - {allowed, "attributes"}:
        raise NetworkError(f"the attribute {EXTRAS} is damaged: {text!r:.60}")
    values.unpack(extras.get("attributes", []), data)
    return extras.get(allowed)


def restore_name(builder: GraphBuilder, node: str) -> None:
    """Give a node the name and attributes that were saved as extras."""
    if (name := _take_extras(builder.nodes[node], "name")) is not None:
        builder.names[node] = values.decode_name(name)


def restored_edge(sender: str, reader: str, data: Attributes, place: Place) -> Edge:
    """Return an edge with the key and attributes that were saved as extras."""
    key = _take_extras(data, "key")
    return Edge(sender, reader, None if key is None else values.decode_name(key), data, place)


def restore_graph(builder: GraphBuilder, place: Place) -> None:
    """Finish the graph's own attributes, once every node has its name."""
    data = builder.attributes
    data.pop(VERSION, None)
    with at(place):
        if isinstance(data.get("outputs"), str):
            data["outputs"] = _outputs(builder, data["outputs"])
        builder.multigraph = bool(_take_extras(data, "multigraph"))


def _outputs(builder: GraphBuilder, text: str) -> list[Hashable]:
    """Read outputs that a person typed: one node, or several with commas or spaces between."""
    names = {*builder.names.values()}
    words = [text.strip()]
    if words[0] not in builder.nodes and words[0] not in names:
        text = words[0].strip("[]")
        words = [word.strip().strip("'\"") for word in text.split("," if "," in text else None)]
    return [word if word in names else builder.names.get(word, word) for word in words]


def flatten(
    graph: Graph, holds: Callable[[str, Any], bool]
) -> tuple[Attributes, list[tuple[str, Attributes]], list[tuple[str, str, Attributes]]]:
    """Return the graph's attributes, nodes and edges, in a form that a flat format can hold.

    Every identifier is text. `holds(name, value)` says whether the format reads such an attribute
    back as it was; any other goes into `EXTRAS`.
    """

    def split(data: Attributes, extras: Attributes, reserved: tuple[str, ...] = ()) -> Attributes:
        plain, displaced = {}, {}
        for name, value in data.items():
            usable = _is_text(name) and name != EXTRAS and name not in reserved
            simple = _simple(name, value) if usable else None
            if simple is not None and holds(name, simple):
                plain[name] = simple
            else:
                displaced[name] = value
        if displaced:
            extras["attributes"] = values.pack(displaced)
        if extras:
            plain[EXTRAS] = json.dumps(extras)
        return plain

    ids = identifiers(graph, _UNSAFE)
    with at(()):
        extras = {"multigraph": True} if graph.is_multigraph() else {}
        attributes = split(graph.graph, extras, (VERSION, "outputs", *KNOWN))
    nodes, edges = [], []
    for name, data in graph.nodes(data=True):
        with at((name,)):
            extras = {} if ids[name] == name else {"name": values.encode_name(name)}
            nodes.append((ids[name], split(data, extras)))
    for sender, reader, key, data in edges_of(graph):
        with at((sender, reader)):
            usual = key is None or (key == 0 and graph.number_of_edges(sender, reader) == 1)
            extras = {} if usual else {"key": values.encode_name(key)}
            plain = split(data, extras, ("key",))  # Graphviz merges edges that share a key.
            edges.append((ids[sender], ids[reader], plain))
    return {VERSION: values.FORMAT_VERSION} | attributes, nodes, edges


def _is_text(value: object) -> TypeGuard[str]:
    return type(value) is str and value.isprintable() and value.strip() == value != ""


def _is_number(value: object) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    return type(value) is int and abs(value) < 2**63


def _simple(name: str, value: Any) -> Any:
    """Return `value` as a number, a truth value or text that reads back as it, or else None."""
    value = values.native(value)
    if name == "spectrum":
        listed = type(value) is list and value and all(map(_is_number, value))
        return " ".join(map(str, value)) if listed else None
    if name in NUMERIC:
        return value if _is_number(value) else None
    if _is_text(value):
        return value
    return value if name not in KNOWN and (_is_number(value) or type(value) is bool) else None


def identifiers(names: Collection[Hashable], unsafe: re.Pattern[str]) -> dict[Hashable, str]:
    """Return an identifier for each name: itself if that is plain text, or else a likeness."""
    found: dict[Hashable, str] = {
        name: name for name in names if _is_text(name) and not unsafe.search(name)
    }
    taken = set(found.values())
    uses: Counter[str] = Counter()
    for name in names:
        if name not in found:
            shown = f"{name!s:.60}"
            if not shown.isprintable():
                shown = "".join(c if c.isprintable() else "_" for c in shown)
            stem = identifier = unsafe.sub("_", shown.strip()) or "_"
            while identifier in taken:
                uses[stem] += 1
                identifier = f"{stem}_{uses[stem]}"
            taken.add(identifier)
            found[name] = identifier
    return found
