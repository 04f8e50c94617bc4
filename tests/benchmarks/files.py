"""Reading and saving a tree of 29,524 unequal neurons.

The peers are NetworkX's own readers and writers, which check less and keep less: for DOT they go
through Graphviz's C library. Each side reads the file that we saved.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np

from networks import read, write
from tests.benchmarks.harness import Row, race, seconds

PEERS = {
    ".json": (
        "json and NetworkX",
        lambda path: nx.node_link_graph(json.loads(path.read_text()), edges="edges"),
        lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="edges"))),
    ),
    ".graphml": ("NetworkX", nx.read_graphml, nx.write_graphml),
    ".dot": ("pygraphviz and NetworkX", nx.nx_agraph.read_dot, nx.nx_agraph.write_dot),
}


def tree(size):
    graph = nx.DiGraph((f"n{child}", f"n{(child - 1) // 3}") for child in range(1, size))
    for node, crossover in zip(graph, np.random.default_rng(0).random(size) / 4, strict=True):
        graph.nodes[node]["crossover"] = float(crossover)
    return graph


def netlist(size):
    gates = (f"n{gate} = NAND(n{gate - 1}, n{gate // 3})" for gate in range(1, size))
    return "\n".join(["INPUT(n0)", f"OUTPUT(n{size - 1})", *gates])


def format_rows(graph, path, peer, their_read, their_write):
    yield race(
        f"save {path.suffix}", lambda: write(graph, path), peer, lambda: their_write(graph, path)
    )
    write(graph, path)
    for copy in (read(path), their_read(path)):
        assert set(copy.edges()) == set(graph.edges())
        assert float(copy.nodes["n7"]["crossover"]) == graph.nodes["n7"]["crossover"]
    yield race(f"read {path.suffix}", lambda: read(path), peer, lambda: their_read(path))


def rows():
    graph = tree(29_524)
    with tempfile.TemporaryDirectory() as folder:
        for suffix, peer in PEERS.items():
            yield from format_rows(graph, Path(folder, f"net{suffix}"), *peer)
        path = Path(folder, "net.bench")
        path.write_text(netlist(30_000))
        circuit = read(path)
        copying = seconds(circuit.copy)
        for path in (Path(folder, "net.bench"), Path(folder, "net.blif")):
            for job, call in (("save", partial(write, circuit)), ("read", read)):
                ours = seconds(partial(call, path))
                yield Row(f"{job} {path.suffix}, 30,000 gates", ours, "`graph.copy()`", copying)
