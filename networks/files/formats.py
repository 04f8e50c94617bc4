"""Reading and writing networks, in the format that a file's suffix names."""

import os
import re
import warnings
from importlib import import_module
from pathlib import Path
from types import ModuleType

import networkx as nx

from networks.errors import NetworkError
from networks.files.builder import MAX_EDGES, ParseError, check_limit
from networks.files.disk import MAX_BYTES, read_text, save_bytes
from networks.model.attributes import CHANNEL_ATTRIBUTES, read_wire
from networks.model.building import MAX_NODES, Graph, table_of, with_defaults
from networks.model.parts import in_bulk

NETLISTS = {".bench": "bench", ".blif": "blif"}
_MODULES = {".json": "node_link", ".graphml": "graphml", ".dot": "dot", ".gv": "dot"} | NETLISTS
_OPENING = re.compile(  # How each format starts, after any comments.
    r"""(?:\s++|(?://|\#)[^\n]*+|/\*.*?\*/)*+
    (?:(?P<json>\{\s*+")
      |(?P<graphml><(?:\?xml|graphml|!))
      |(?P<dot>(?:strict\s++)?(?:di)?graph\s*+(?:"[^"]*+"|\w*+)\s*+\{)
      |(?P<blif>\.(?:model|inputs|outputs|names)\s)
      |(?P<bench>(?:input|output)\s*+\([^()]*+\)[\t ]*+[\n\#]))""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


@in_bulk()
def read(path: str | os.PathLike[str], *, crossover: float | None = None) -> Graph:
    r"""Return the network in a `.json`, `.graphml`, `.dot`, `.gv`, `.bench` or `.blif` file.

    It is a `MultiDiGraph` if a wire is repeated or the file says so, and else a `DiGraph`.
    Only the file's form is checked here: `reduce` and the others check what the network means.

    Parameters
    ----------
    path
        A UTF-8 file, which may be packed as `.gz`, or "-" for standard input. Its suffix gives the
        format. If it has none, its first words do.
    crossover
        A crossover for every gate of a netlist, or every neuron of another network that has no
        channels. It is refused for a network that has some.

    Returns
    -------
    networkx.DiGraph
        The network, with every name and attribute that the file holds.

    Raises
    ------
    NetworkError
        If the file is not valid, or is past a limit. The message names the file and the place.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "inverter.bench")
    ...     _ = path.write_text("INPUT(a)\nOUTPUT(y)\ny = NOT(a)")
    ...     read(path, crossover=0.05).nodes["y"]
    {'rule': 'not', 'crossover': 0.05}
    """
    suffix = suffix_of(path)
    module = _format(path, suffix, "read from") if suffix else None
    noise = None if crossover is None else read_wire({"crossover": crossover}).noise
    text = read_text(path)
    try:
        if not text or text.isspace():
            raise NetworkError("the file is empty")
        if not (suffix := suffix or suffix_in(text)):
            raise NetworkError(
                "it does not start like JSON, GraphML, DOT, BLIF or a .bench netlist"
            )
        graph: Graph = (module or _format(path, suffix, "read from")).parse(text)
        if noise is not None:
            _give_crossover(graph, noise)
    except NetworkError as error:
        raise _in_file(path, error) from None
    return graph


@in_bulk()
def write(graph: Graph, path: str | os.PathLike[str]) -> None:
    """Save a network as `.json`, `.graphml`, `.dot` or `.gv`, or as a `.bench` or `.blif` netlist.

    From the first four, `read` returns its equal. Names and attributes may be text, numbers, None,
    lists, tuples, sets, dictionaries, NumPy arrays and channels. A measured network is saved with
    its table, and a `UserWarning` says so. A netlist holds the gates of the noiseless network, and
    no channels. The file is replaced in one step, or not at all.

    Parameters
    ----------
    graph
        The network to save.
    path
        The file. Its suffix gives the format.

    Raises
    ------
    NetworkError
        If something in the graph cannot be saved whole, or if a neuron of a netlist has no
        Boolean function. The message names it.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(nx.DiGraph([(1, "1"), ("1", (0, 1))]), Path(folder, "net.graphml"))
    ...     list(read(Path(folder, "net.graphml")))
    [1, '1', (0, 1)]
    """
    if not isinstance(graph, nx.Graph):
        raise TypeError(f"a network must be a networkx.DiGraph, got {graph!r:.60}")
    module = writer(path)
    try:
        if not graph.is_directed():
            raise NetworkError("the graph is undirected; a network must be a networkx.DiGraph")
        check_limit(len(graph), MAX_NODES, "nodes")
        check_limit(_edge_count(graph), MAX_EDGES, "edges")
        content = module.render(graph).encode(errors="backslashreplace")  # JSON's own escape.
        check_limit(len(content), MAX_BYTES, "bytes")
    except NetworkError as error:
        raise _in_file(path, error) from None
    save_bytes(path, content)
    if (table := table_of(graph)) and table.holds_rows and suffix_of(path) not in NETLISTS:
        warnings.warn(
            f"{os.fspath(path)} holds the network's whole table, of {len(table.values):,} rows; "
            "share it only as you would share the data",
            stacklevel=3,  # Past the decorator.
        )


def writer(path: str | os.PathLike[str]) -> ModuleType:
    """Return the module that writes the format that the suffix of `path` names."""
    return _format(path, Path(path).suffix.lower(), "saved as")


def suffix_of(path: str | os.PathLike[str]) -> str:
    """Return the suffix that names the format of a file to read, or "" if there is none."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def suffix_in(text: str) -> str:
    """Return the suffix of the format in which `text` starts, or "" if it is no network."""
    return f".{opening.lastgroup}" if (opening := _OPENING.match(text)) else ""


def _format(path: str | os.PathLike[str], suffix: str, action: str) -> ModuleType:
    if suffix not in _MODULES:
        raise NetworkError(
            f"{os.fspath(path)}: a network is {action} {', '.join(_MODULES)}, "
            f"got {repr(suffix) if suffix else 'no suffix'}"
        )
    return import_module(f"networks.files.{_MODULES[suffix]}")


def _edge_count(graph: Graph) -> int:
    """Count the edges. NetworkX adds up degrees, which takes a fifth of the time of saving."""
    return graph.size() if graph.is_multigraph() else sum(len(row) for _, row in graph.adjacency())


def _in_file(path: str | os.PathLike[str], error: NetworkError) -> NetworkError:
    return NetworkError(f"{os.fspath(path)}{',' if isinstance(error, ParseError) else ':'} {error}")


def _give_crossover(graph: Graph, crossover: object) -> None:
    measured = (table := table_of(graph)) and table.labels
    full = with_defaults(graph)
    for *ends, data in (*full.nodes(data=True), *full.edges(data=True)):
        for name in data:
            if name in CHANNEL_ATTRIBUTES or name == "spectrum" or (name == "column" and measured):
                place = ("node " if len(ends) == 1 else "edge ") + " -> ".join(map(repr, ends))
                raise NetworkError(
                    f"crossover = {crossover} is for a network without channels, "
                    f"but {place} has {name!r}; leave it out, or edit the file"
                )
    for node, inputs in graph.in_degree():
        if inputs:
            graph.nodes[node]["crossover"] = crossover
