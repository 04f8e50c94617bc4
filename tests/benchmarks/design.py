"""`design` is timed beside a search that builds each tree with one odd fan-in per level, in order
of cost, and puts it through `reduce` until one meets the target. That search has the neurons under
a voter as one counted node, and skips even fan-ins, which never help. It is charged only for the
trees that are cheaper than ours, and none of those timed may meet the target. Where there are too
many candidates to try, the time is scaled from an evenly spaced sample, and the note says so. The
map is timed beside a loop of `reduce` on every tenth width and depth, scaled to the whole.
`saturation` is run on white noise with a planted rank of 0 to 5, each signal at least 1 + 4
sqrt(dimensions / samples) above the noise, and must find it in 95% of trials.
"""

import math
import time

import networkx as nx
import numpy as np

from networks import design, layered, reduce, saturation
from networks.analysis.tradeoffs import capacity_map
from tests.benchmarks.harness import Row, seconds

SAMPLE = 30


def candidates(fan_in, limit):
    """The size and fan-ins of each tree of at most `limit` units, smallest first."""
    found = [(1, ())]
    for size, levels in found:
        widest = min(fan_in, int(limit - 1) // size)
        found += [(n * size + 1, (*levels, n)) for n in range(3, widest + 1, 2)]
    return sorted(found)[1:]


def tree(levels, crossover, voter):
    graph, row = nx.DiGraph(), [()]
    for n in reversed(levels[1:]):
        graph.add_nodes_from(row, crossover=voter)
        row = [(*reader, i) for reader in row for i in range(n)]
        graph.add_edges_from((node, node[:-1]) for node in row)
    graph.add_nodes_from(row, crossover=voter)
    for reader in row:
        graph.add_node((*reader, "neurons"), count=levels[0], crossover=crossover)
        nx.add_path(graph, ["source", (*reader, "neurons"), reader])
    return graph


def design_row(crossover, target, fan_in, voter=0.0):
    def ours():
        return design(crossover, target=target, fan_in=fan_in, voter_crossover=voter)

    found = ours()
    assert found.verify().agrees
    # A search in order of cost must try at least the trees that are cheaper than ours.
    cheaper = candidates(fan_in, found.cost - 1)
    sample = cheaper[:: math.ceil(len(cheaper) / SAMPLE)]
    start = time.process_time()
    errors = [reduce(tree(levels, crossover, voter)).crossover for _, levels in sample]
    theirs = (time.process_time() - start) * len(cheaper) / len(sample)
    assert min(errors) > target >= found.crossover
    note = f"{found.neurons:,} units; {len(cheaper):,} cheaper candidates"
    note += f", {len(sample)} timed" * (len(sample) < len(cheaper))
    job = f"design for {target:g} from {crossover}, fan-in {fan_in}"
    return Row(
        job, seconds(ours), "reduce on each tree", theirs, 100 if fan_in > 99 else None, note=note
    )


def map_row():
    axis, sample = range(1, 101), range(5, 101, 10)
    cells = {
        (c["width"], c["depth"]): c["log_capacity"]
        for c in capacity_map(0.2, widths=axis, depths=axis)
    }
    start = time.process_time()
    loop = {(w, d): reduce(layered([w] * d, 0.2)).log_capacity for w in sample for d in sample}
    theirs = (time.process_time() - start) * len(cells) / len(loop)
    assert all(math.isclose(cells[place], value, rel_tol=1e-9) for place, value in loop.items())
    ours = seconds(lambda: capacity_map(0.2, widths=axis, depths=axis))
    return Row("100 × 100 map of capacity", ours, "a loop of reduce", theirs, 20)


def saturation_row(samples, dimensions, trials=300):
    rng, hits = np.random.default_rng(0), 0
    for trial in range(trials):
        rank, variances = trial % 6, np.ones(dimensions)
        variances[:rank] += (1 + 4 * math.sqrt(dimensions / samples)) * rng.uniform(1, 4, rank)
        covariance = np.cov((rng.normal(size=(samples, dimensions)) * np.sqrt(variances)).T)
        values = np.linalg.eigvalsh(covariance)
        hits += saturation(values, samples) == rank
    assert hits >= 0.95 * trials
    return Row(
        f"saturation, {samples:,} samples of {dimensions} dimensions",
        seconds(lambda: saturation(values, samples)),
        "finding the eigenvalues",
        seconds(lambda: np.linalg.eigvalsh(covariance)),
        note=f"planted rank found in {hits} of {trials} trials",
    )


def rows():
    yield design_row(0.2, 1e-5, 7, voter=1e-6)
    yield design_row(0.2, 1e-30, 9)
    for crossover in (0.2, 0.3, 0.4):
        yield design_row(crossover, 1e-30, 101)
    yield map_row()
    for shape in ((1000, 100), (100, 100), (50, 200)):
        yield saturation_row(*shape)
