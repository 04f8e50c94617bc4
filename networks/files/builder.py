"""A network as a file states it, gathered and checked on its way to becoming a graph."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import networkx as nx

from networks.errors import NetworkError, suggestion
from networks.model.building import MAX_NODES, Graph

MAX_EDGES = 10**7
MAX_VALUES = 5 * 10**7  # A short file can ask for many, through defaults or truth tables.
MAX_DEPTH = 100

Attributes: TypeAlias = dict[Any, Any]
# A place is a line, words such as "nodes[3]", or the ends of the graph, node or edge being saved.
Place: TypeAlias = int | str | tuple[Hashable, ...]


class ParseError(NetworkError):
    """An error at one place in a file. The caller adds the file's name.

    A problem that is itself a `ParseError` keeps its own place, which is the more precise.
    """

    def __init__(self, place: Place, problem: object) -> None:
        if isinstance(place, tuple):
            ends = " -> ".join(f"{end!r:.60}" for end in place)
            place = ("graph", "node ", "edge ")[len(place)] + ends
        placed = f"{'line ' * isinstance(place, int)}{place}: {problem}"
        super().__init__(str(problem) if isinstance(problem, ParseError) else placed)


@dataclass(slots=True)
class at:
    """A context that adds `place` to an error that has none yet.

    It is entered once for every node and edge, and a class is quicker there than a generator.
    """

    place: Place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, NetworkError):
            raise ParseError(self.place, error) from None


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


class GraphBuilder:
    """A collector of nodes and edges in any order, under the identifiers that the file uses."""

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
            raise ParseError(place, f"{role} {node!r:.60}, which is not declared{hint}")

    def graph(self) -> Graph:
        """Return the graph: a multigraph if the file says so or repeats an edge."""
        nodes, edges, names = self.nodes, self.edges, self.names
        for sender, reader, _, _, place in edges:
            if sender not in nodes or reader not in nodes:
                self.require(sender, place, f"node {reader!r:.60} reads")
                self.require(reader, place, f"node {sender!r:.60} feeds")
        if names:
            renamed = GraphBuilder()  # It refuses two nodes that have one name.
            for node, data in nodes.items():
                renamed.add_node(names.get(node, node), data)
            nodes = renamed.nodes
            edges = [Edge(names.get(u, u), names.get(v, v), *rest) for u, v, *rest in edges]  # type: ignore[arg-type]
        multiple = self.multigraph or len(set(map(itemgetter(0, 1), edges))) < len(edges)
        graph: Any = nx.MultiDiGraph() if multiple else nx.DiGraph()
        graph.graph.update(self.attributes)
        graph.add_nodes_from(nodes)
        for (_, data), given in zip(graph.nodes(data=True), nodes.values(), strict=True):
            data.update(given)
        if not multiple:
            graph.add_edges_from(map(itemgetter(0, 1, 3), edges))
            return graph  # type: ignore[no-any-return]
        for sender, reader, key, data, place in sorted(edges, key=lambda edge: edge.key is None):
            if key is not None and graph.has_edge(sender, reader, key):
                edge = f"edge {sender!r:.60} -> {reader!r:.60}"
                raise ParseError(place, f"{edge} with key {key!r:.60} is declared twice")
            key = graph.add_edge(sender, reader, key)
            graph.get_edge_data(sender, reader, key).update(data)
        return graph  # type: ignore[no-any-return]


def edges_of(graph: Any) -> Iterator[tuple[Hashable, Hashable, Hashable, Attributes]]:
    """Yield each edge's ends, key and attributes. The key is None unless in a multigraph."""
    if graph.is_multigraph():
        yield from graph.edges(keys=True, data=True)
    else:
        for sender, readers in graph.adjacency():
            for reader, data in readers.items():
                yield sender, reader, None, data
