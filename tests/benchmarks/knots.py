"""Networks that share noise, solved exactly by `reduce` and by general inference libraries.

Times include building and planning, from the graph to the number. The peers are given the savings
that a careful user would find: the source fixed by symmetry, the last vote as a running count, and
wide gates as chains. Each attempt runs in a new process with 3 GB, and the row shows the fastest of
pyAgrum, opt_einsum and cotengra in several settings. Their planners draw random numbers, so both
sides show the median of nine runs, or of three if slow. Memory is the growth of the peak resident
size. The random layers are ten deep, with a fan-in of 3 and neurons of 0.05. The full layers are
spelled out, with neurons of 0.02 and wires of 0.2.
"""

import math
import multiprocessing
import resource
import warnings
from pathlib import Path
from statistics import median
from time import process_time
from typing import NamedTuple

import networkx as nx

import networks
from tests.benchmarks._knot_peers import PEERS
from tests.benchmarks.harness import Row
from tests.engines.tangles import random_layers
from tests.graphs import full_layers

CIRCUITS = Path(__file__).resolve().parents[3] / "shared" / "data" / "circuits"
MEMORY = 3 * 10**9
PATIENCE = 30  # Seconds of CPU.


class Attempt(NamedTuple):
    seconds: float
    memory: int
    error: float


def ours(graph, output):
    result = networks.reduce(graph, output=output)
    assert result.certainty == "exact"
    return result.crossover


def peak():
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def child(pipe, solve, question, patience):
    warnings.simplefilter("ignore")
    solve(random_layers(5, depth=3), "vote")  # Lazy imports are not timed.
    limit = math.ceil(process_time() + patience)
    for kind, most in (("CORE", 0), ("AS", MEMORY), ("CPU", limit)):
        resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))
    before, start = peak(), process_time()
    try:
        error = float(solve(*question))
    except Exception as failure:  # pyAgrum raises a bare Exception when memory runs out.
        if not isinstance(failure, MemoryError) and "bad_alloc" not in str(failure):
            raise
    else:
        pipe.send(Attempt(process_time() - start, peak() - before, error))


def attempt(solve, question, patience=PATIENCE):
    """One run, or None if it passed the limit on time or memory."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    answer, pipe = context.Pipe(duplex=False)
    process = context.Process(target=child, args=(pipe, solve, question, patience))
    process.start()
    process.join()
    assert process.exitcode <= 0, "the attempt failed with an error"
    return answer.recv() if answer.poll() else None


def fastest_peer(question):
    """A peer is stopped once it is slower than the best so far."""
    best = None
    for name, solve in PEERS.items():
        found = attempt(solve, question, best[0].seconds if best else PATIENCE)
        if found and (not best or found < best[0]):
            best = found, name
    return best


def compare(job, question, target, memory=False):
    mine = [attempt(ours, question)]
    if not (best := fastest_peer(question)):
        note = f"no peer finishes; we take {mine[0].memory / 1e6:.0f} MB"
        yield Row(job, mine[0].seconds, "time limit", PATIENCE, target, note=note)
        return
    theirs, name = [best[0]], best[1]
    for _ in range(8 if best[0].seconds < 1 else 2):
        mine.append(attempt(ours, question))
        theirs.append(attempt(PEERS[name], question))
    theirs = sorted(filter(None, theirs))
    luckiest = min(mine).seconds, theirs[0].seconds
    mine, theirs = (Attempt(*map(median, zip(*runs, strict=True))) for runs in (mine, theirs))
    assert math.isclose(mine.error, theirs.error, rel_tol=1e-10)
    note = f"error {mine.error:.6g}; best against best {luckiest[1] / luckiest[0]:.1f}×"
    yield Row(job, mine.seconds, name, theirs.seconds, target, note=note)
    if memory:
        yield Row(f"{job}: memory", mine.memory, name, theirs.memory, 1, unit="B")


def circuit(name):
    graph = networks.read(CIRCUITS / f"{name}.bench", crossover=0.05)
    return graph, graph.graph["outputs"]


def rows():
    for width, target in ((13, 5), (17, 5), (21, 2)):
        question = random_layers(width), "vote"
        yield from compare(f"Random layers, width {width}", question, target, width == 21)
    full = nx.relabel_nodes(full_layers(15, 10), {"in": "source", "out": "vote"})
    yield from compare("Full layers, 15 × 10", (full, "vote"), 100)
    if CIRCUITS.is_dir():
        graph, outputs = circuit("c432")
        yield from compare("c432, third output", (graph, outputs[2]), 2, memory=True)
        graph, outputs = circuit("c880")
        largest = max(outputs, key=lambda output: len(nx.ancestors(graph, output)))
        yield from compare("c880, largest output", (graph, largest), 2, memory=True)
    rare = attempt(ours, (random_layers(21, crossover=5e-4), "vote"))
    yield (
        f"With neurons of 5e-4, the width-21 network has an error of {rare.error:.6g}, "
        f"found exactly in {rare.seconds:.2g} s."
    )
