"""A graph's `parameters`: names that stand for numbers in the attributes of its nodes and edges."""

from collections.abc import Iterator, Mapping
from copy import copy
from itertools import chain
from typing import Any, TypeVar

from networks.model.attributes import NUMERIC

_Graph = TypeVar("_Graph")


def parameters_of(graph: Any) -> Mapping[str, Any]:
    """Return the default of each parameter, from a dict or from text like "eps=0.2, delta=0.01".

    Another kind of `parameters` attribute is the user's own, and declares nothing.
    """
    given = graph.graph.get("parameters")
    if isinstance(given, str):
        pairs = (pair.partition("=") for pair in given.split(","))
        given = {name.strip(): _number(value) for name, equals, value in pairs if equals}
    return given if isinstance(given, Mapping) else {}


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text  # It is refused where it is used.


def filled(data: dict[Any, Any], parameters: Mapping[str, Any]) -> dict[Any, Any]:
    """Return the attributes of a node or an edge, with each parameter's value for its name."""
    for name, value in data.items():
        if isinstance(value, str) and value in parameters and name in NUMERIC and name != "count":
            data = data | {name: parameters[value]}
    return data


def uses(graph: Any) -> Iterator[tuple[str, str]]:
    """Yield the parameter and the attribute, for each place where a name stands for a number."""
    for *_, data in chain(graph.nodes(data=True), graph.edges(data=True)):
        yield from ((v, name) for name, v in data.items() if isinstance(v, str) and name in NUMERIC)


def with_values(graph: _Graph, values: Mapping[str, Any]) -> _Graph:
    """Return the graph with other values for some parameters. It shares its nodes and edges."""
    changed: Any = copy(graph)
    changed.graph = changed.graph | {"parameters": {**parameters_of(graph), **values}}
    return changed  # type: ignore[no-any-return]
