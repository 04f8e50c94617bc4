"""A network as a file states it, gathered and checked on its way to becoming a graph."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import networkx as nx

from networks.errors import NetworkError, suggestion
from networks.model.building import MAX_NODES, Graph

MAX_EDGES = 10**7
MAX_VALUES = 5 * 10**7  # A short file can ask for many, through defaults or truth tables.
MAX_DEPTH = 100

Attributes: TypeAlias = dict[Any, Any]
Place: TypeAlias = int | str  # A line, or words such as "nodes[3]".


class Fault(NetworkError):
    """Something wrong at one place in a file, whose name the caller adds."""

    def __init__(self, place: Place, problem: object) -> None:
        super().__init__(f"{'line ' * isinstance(place, int)}{place}: {problem}")


@contextmanager
def at(place: Place) -> Iterator[None]:
    """Add `place` to an error that has none yet."""
    try:
        yield
    except Fault:
        raise
    except NetworkError as error:
        raise Fault(place, error) from None


def check_limit(count: int, limit: int, things: str) -> None:
    """Refuse a file with more than `limit` of something."""
    if count > limit:
        raise NetworkError(f"more {things} than the limit of {limit:,}")


class Edge(NamedTuple):
    """An edge between two identifiers. Its key is None unless the file gives one."""

    sender: Hashable
    reader: Hashable
    key: Hashable
    data: Attributes
    place: Place


class Draft:
    """Nodes and edges in any order, under the identifiers that the file uses for them."""

    def __init__(self) -> None:
        self.attributes: Attributes = {}
        self.nodes: dict[Hashable, Attributes] = {}
        self.names: dict[Hashable, Hashable] = {}  # Where the name is not the identifier.
        self.edges: list[Edge] = []
        self.multigraph = False
        self._values = 0

    def add_node(self, node: Hashable, data: Attributes) -> None:
        """Declare a node, once."""
        if node in self.nodes:
            raise NetworkError(f"node {node!r:.60} is declared twice")
        self.nodes[node] = data
        check_limit(len(self.nodes), MAX_NODES, "nodes")

    def add_edge(self, edge: Edge) -> None:
        """Add an edge, whose ends may be declared later."""
        self.edges.append(edge)
        check_limit(len(self.edges), MAX_EDGES, "edges")

    def reserve(self, values: int) -> None:
        """Count values that the file implies without spelling them out."""
        self._values += values
        check_limit(self._values, MAX_VALUES, "values from defaults and tables")

    def require(self, node: Hashable, place: Place, role: str) -> None:
        """Refuse a node that is used and not declared."""
        if node not in self.nodes:
            known = (name for name in islice(self.nodes, 10_000) if len(str(name)) < 100)
            hint = suggestion(f"{node!s:.100}", known)
            raise Fault(place, f"{role} {node!r:.60}, which is not declared{hint}")

    def graph(self) -> Graph:
        """Return the graph: a multigraph if the file says so or repeats an edge."""
        nodes, edges, names = self.nodes, self.edges, self.names
        for sender, reader, _, _, place in edges:
            if sender not in nodes or reader not in nodes:
                self.require(sender, place, f"node {reader!r:.60} reads")
                self.require(reader, place, f"node {sender!r:.60} feeds")
        if names:
            nodes = _renamed(nodes, names)
            edges = [Edge(names.get(u, u), names.get(v, v), *rest) for u, v, *rest in edges]  # type: ignore[arg-type]
        multiple = self.multigraph or len({edge[:2] for edge in edges}) < len(edges)
        graph: Any = nx.MultiDiGraph() if multiple else nx.DiGraph()
        graph.graph.update(self.attributes)
        graph.add_nodes_from(nodes)
        for name, data in graph.nodes(data=True):
            data.update(nodes[name])
        if not multiple:
            graph.add_edges_from((edge.sender, edge.reader, edge.data) for edge in edges)
            return graph  # type: ignore[no-any-return]
        for sender, reader, key, data, place in sorted(edges, key=lambda edge: edge.key is None):
            if key is not None and graph.has_edge(sender, reader, key):
                edge = f"edge {sender!r:.60} -> {reader!r:.60}"
                raise Fault(place, f"{edge} with key {key!r:.60} is declared twice")
            key = graph.add_edge(sender, reader, key)
            graph.get_edge_data(sender, reader, key).update(data)
        return graph  # type: ignore[no-any-return]


def _renamed(
    nodes: Mapping[Hashable, Attributes], names: Mapping[Hashable, Hashable]
) -> dict[Hashable, Attributes]:
    renamed = Draft()
    for node, data in nodes.items():
        renamed.add_node(names.get(node, node), data)
    return renamed.nodes


def edges_of(graph: Any) -> Iterator[tuple[Hashable, Hashable, Hashable, Attributes]]:
    """Yield each edge's ends, key and attributes. The key is None unless in a multigraph."""
    if graph.is_multigraph():
        yield from graph.edges(keys=True, data=True)
    else:
        yield from ((sender, reader, None, data) for sender, reader, data in graph.edges(data=True))


class saving:
    """Add the node, the edge or the graph that is being saved to an error."""

    def __init__(self, *ends: Hashable) -> None:
        self.ends = ends

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, NetworkError):
            ends = " -> ".join(f"{end!r:.60}" for end in self.ends)
            raise Fault(("graph", "node ", "edge ")[len(self.ends)] + ends, error) from None
