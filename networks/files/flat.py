"""What GraphML and DOT share: identifiers are text, and attributes are flat.

Whatever does not fit, such as a name that is a tuple or a value that is a list, is saved as JSON
in one more attribute, `EXTRAS`. Other programs do not look there, so an attribute that decides the
answer also has a plain stand-in, such as a `crossover` for a `BSC`.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from fractions import Fraction
from typing import Any, TypeGuard

import numpy as np

from networks.errors import NetworkError
from networks.files import values
from networks.files.builder import Attributes, Edge, GraphBuilder, Place, at, edges_of
from networks.files.values import EXTRAS, VERSION
from networks.model.attributes import (
    CHANNEL_ATTRIBUTES,
    KNOWN,
    LAYER_ATTRIBUTES,
    NUMERIC,
    channel_attributes,
)
from networks.model.building import Graph, split_names

_WHOLE = re.compile(r"[-+]?[0-9]{1,300}")
_DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+(?:[eE][-+]?\d+)?")
_UNSAFE = re.compile(r"\\|^%")  # In a name, Graphviz reads these as syntax.


def from_text(name: str, text: str) -> Any:
    """Return the value of a node's or an edge's attribute. One that is not ours stays text.

    The result is None for no text, and for the NaN that igraph writes where a number is not set.
    """
    word = text.strip()
    if name not in KNOWN:
        return text or None
    if not word or word.lower() == "nan":
        return None
    try:
        if name in LAYER_ATTRIBUTES and (word[0] == "[" or name not in NUMERIC):
            return values.parse_json(word)
        if name in NUMERIC:
            return _number(word.replace(",", ".") if _DECIMAL_COMMA.fullmatch(word) else word)
        if name == "spectrum":
            word = word.strip("[]() ")
            parts = re.split(r"[,;]?\s+|;", word)
            return [_number(part) for part in (parts if len(parts) > 1 else word.split(","))]
    except ValueError:
        if name == "position":  # On a node it is a place in a drawing.
            return text
        if word.isidentifier() and name in NUMERIC - {"count"}:  # It may be a parameter.
            return word
        if name in LAYER_ATTRIBUTES and (word[0] == "[" or name not in NUMERIC):
            example = "[1, 0.5]" if name in NUMERIC else "[[1, 0.5], [0.5, 1]]"
            raise NetworkError(f"{name} must be written like {example}, got {text!r:.60}") from None
        wanted = "a number" if name in NUMERIC else "a list of numbers"
        raise NetworkError(f"{name} must be {wanted} such as 0.25, got {text!r:.60}") from None
    return word


def _number(word: str) -> float:
    return int(word) if _WHOLE.fullmatch(word) else float(word)


def _take_extras(data: Attributes, allowed: str) -> Any:
    """Put the attributes inside `EXTRAS` among the others, and return its `allowed` field.

    A stand-in is dropped, unless it has been edited since: then it replaces what it stood for.
    """
    if EXTRAS not in data:
        return None
    text = str(data.pop(EXTRAS))
    try:
        extras = values.parse_json(text)
    except json.JSONDecodeError:
        extras = None
    if (
        not isinstance(extras, dict)
        or extras.keys() - {allowed, "attributes", "stand_ins"}
        or not isinstance(stand_ins := extras.get("stand_ins", {}), dict)
    ):
        raise NetworkError(f"the attribute {EXTRAS} is damaged: {text!r:.60}")
    shown = {name: data.pop(name) for name in stand_ins if name in data}
    values.unpack(extras.get("attributes", []), data)
    if not all(_alike(from_text(name, str(stand_ins[name])), shown[name]) for name in shown):
        if not CHANNEL_ATTRIBUTES.isdisjoint(shown):
            data.pop("channel", None)
        data.update(shown)
    return extras.get(allowed)


def _alike(saved: object, found: object) -> bool:
    """Compare two values, of which another program may have kept only 15 digits."""
    if isinstance(saved, float) and isinstance(found, float):
        return math.isclose(saved, found, rel_tol=1e-14)
    return saved == found


def restored_edge(sender: str, reader: str, data: Attributes, place: Place) -> Edge:
    """Return an edge with the key and attributes that were saved as extras."""
    key = _take_extras(data, "key")
    return Edge(sender, reader, None if key is None else values.decode_name(key), data, place)


def name_numbered_nodes(builder: GraphBuilder, attributes: Iterable[str]) -> None:
    """Name the nodes that a program has numbered, by the first attribute that tells all apart.

    Our own files name their nodes, unless igraph has saved them again with the names under "id".
    """
    if VERSION in builder.attributes:
        attributes = [] if is_first_version(builder) else ["id"]
    nodes = builder.nodes
    for attribute in attributes:
        texts = {node: str(data.get(attribute, "")).strip() for node, data in nodes.items()}
        names = {node: text for node, text in texts.items() if text}
        if names and len({names.get(node, node) for node in nodes}) == len(nodes):
            builder.names.update(names)
            for node in names:
                del nodes[node][attribute]
            return


def is_first_version(builder: GraphBuilder) -> bool:
    """Say whether the file is one of ours from before any attribute had a meaning to avoid."""
    return str(builder.attributes.get(VERSION)) == "1"


def restore(builder: GraphBuilder, places: dict[str, int], place: Place) -> None:
    """Give the nodes, at these `places`, and then the graph what was saved as extras."""
    for node, line in places.items():
        with at(line):
            if (name := _take_extras(builder.nodes[node], "name")) is not None:
                builder.names[node] = values.decode_name(name)
    data = builder.attributes
    data.pop(VERSION, None)
    with at(place):
        typed = data.get("outputs")
        builder.multigraph = bool(_take_extras(data, "multigraph"))
        if data.get("outputs") is typed and isinstance(typed, str):
            names = {*builder.names.values()}
            words = split_names(typed, names | builder.nodes.keys())
            data["outputs"] = [w if w in names else builder.names.get(w, w) for w in words]


def flatten(
    graph: Graph, holds: Callable[[str, Any], bool]
) -> tuple[Attributes, list[tuple[str, Attributes]], list[tuple[str, str, Attributes]]]:
    """Return the graph's attributes, nodes and edges, in a form that a flat format can hold.

    Every identifier is text. `holds(name, value)` says whether the format reads such an attribute
    back as it was; any other goes into `EXTRAS`.
    """

    def split(data: Attributes, extras: Attributes, reserved: tuple[str, ...]) -> Attributes:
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
            shown = _stand_ins(displaced) if data is not graph.graph else _outputs(graph, ids)
            if shown := {k: v for k, v in shown.items() if k not in plain and holds(k, v)}:
                extras["stand_ins"] = shown
                plain |= shown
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
            nodes.append((ids[name], split(data, extras, ("id",))))  # The name that igraph uses.
    for sender, reader, key, data in edges_of(graph):
        with at((sender, reader)):
            usual = key is None or (key == 0 and graph.number_of_edges(sender, reader) == 1)
            extras = {} if usual else {"key": values.encode_name(key)}
            plain = split(data, extras, ("id", "key"))  # Graphviz merges edges that share a key.
            edges.append((ids[sender], ids[reader], plain))
    return {VERSION: values.FORMAT_VERSION} | attributes, nodes, edges


def _stand_ins(data: Attributes) -> Attributes:
    """Return plain forms of the model's attributes. A channel that has none is at least named."""
    plain: Attributes = {}
    for name, value in data.items():
        if name == "channel":
            single = getattr(value, "shape", None) == ()
            plain |= channel_attributes(value) if single else {name: value}
        elif name in KNOWN:
            value = value.tolist() if isinstance(value, np.ndarray) else value
            if isinstance(value, list | tuple):
                items = list(map(values.native, value))
                value = "".join(f"{bit!s:.1}" for bit in items) if name == "rule" else items
            plain[name] = float(value) if type(value) is Fraction and abs(value) < 1e300 else value
    if "channel" in plain:
        plain["channel"] = f"see {EXTRAS}"
    simple = {name: _simple(name, value) for name, value in plain.items()}
    return {name: value for name, value in simple.items() if value is not None}


def _outputs(graph: Graph, ids: dict[Hashable, str]) -> Attributes:
    """Return the graph's outputs as text, if they are a list of its nodes."""
    outputs = graph.graph.get("outputs")
    if isinstance(outputs, list | tuple) and outputs and all(name in graph for name in outputs):
        words = [ids[name] for name in outputs]
        text = ", ".join(words)
        plain = split_names(text, {*words}) == words
        return {"outputs": text if plain else json.dumps(words, ensure_ascii=False)}
    return {}


def _is_text(value: object) -> TypeGuard[str]:
    return type(value) is str and value.isprintable() and value.strip() == value != ""


def _is_number(value: object) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    return type(value) is int and abs(value) < 2**63


def _simple(name: str, value: Any) -> Any:
    """Return `value` as a number, a truth value or text that reads back as it, or else None."""
    value = values.native(value)
    if name in LAYER_ATTRIBUTES and type(value) is list:
        rows = value if all(type(row) is list for row in value) else [value]
        return json.dumps(value) if all(all(map(_is_number, row)) for row in rows) else None
    if name == "spectrum":
        listed = type(value) is list and value and all(map(_is_number, value))
        return " ".join(map(str, value)) if listed else None
    if name in NUMERIC:
        return value if _is_number(value) else None
    if _is_text(value):
        return None if name in KNOWN and value.lower() == "nan" else value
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
