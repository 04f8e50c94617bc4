"""Finding rows that were copied, as by a join, a bootstrap, rounding or noisy augmentation.

A row that is judged by a network that learned from its copy flatters the forecast. But coarse
columns repeat by chance too, and will in the rows to come, so those repeats are not copies.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from channels.numerics.checks import Array, Floats, Indices, Mask

CHANCE = 0.01  # A row that is expected to recur less often than this was copied.
NEAR_CHANCE = 0.3  # Near copies have stood apart from their surroundings already, so need less.
DISPUTED = 0.1  # If more than this share of such rows recur under another label, none was copied.
FEWEST = 20  # Fewer distinct rows, or than three a class, are a list of cases and not a sample.
SURVEYED = 2048  # Distinct rows from which the values' spreads and frequencies are taken.
RADII = 0.1 / 2 ** np.arange(24, -0.25, -0.25)  # Root mean square distances, in spreads.
SKETCH = 8  # Random directions along which distances are measured.
PROBES = 256  # Rows whose neighbours tell whether there are near copies, and how near.
CROWD = 256  # Neighbours seen from each of them.
EVIDENCE = 8  # Probes with near copies, beyond twice those with ordinary neighbours.
MOST_ALIKE = 16  # The largest number of times over that a crowded table is tested for.
JUMP = 4  # How many times the usual step a step to the next neighbour must be, to end the copies.


def copy_groups(table: Array, codes: Indices) -> Indices:
    """Return the number of each row's group of exact or near copies.

    `table` holds finite numbers, and `codes` each row's class as a number from 0. Groups are
    numbered from 0 in the order of their first rows, and each lies within one class. A row that
    repeats only by chance has a group of its own.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(30, 4))
    >>> groups = copy_groups(np.vstack([rows, rows.astype("float32")]), np.arange(60) % 2)
    >>> groups[[0, 1, 30, 31]].tolist()
    [0, 1, 0, 1]
    """
    everything, codes = np.arange(len(table)), np.asarray(codes, np.intp)
    keys = np.concatenate([_terms(table[rows]).sum(axis=1) for rows in _blocks(everything, table)])
    # Fingerprints put the distinct rows in an order that is random, and the same for any shuffle.
    _, distinct, kinds = np.unique(keys, return_index=True, return_inverse=True)
    fewest = max(FEWEST, 3 * int(np.count_nonzero(np.bincount(codes))))
    if len(distinct) < fewest:
        return everything
    leaders, tolerances = _near_leaders(table, distinct, codes[distinct])
    stays = leaders == np.arange(len(distinct))
    first, near = distinct[stays], (np.cumsum(stays) - 1)[leaders]
    if not fewest <= len(first) < len(table):
        return everything

    kinds = near[kinds]
    repeated = np.bincount(kinds) > 1
    logs = np.zeros(len(first))
    logs[repeated] = _log_recurrences(table, first, first[repeated], tolerances)
    copied = logs < np.log(np.where(np.bincount(near) > 1, NEAR_CHANCE, CHANCE))
    copied[copied] = ~_one_column_from_another(table, keys, first, first[copied])
    disputed = np.bincount(kinds, codes != codes[first][kinds]) > 0
    if 2 * copied.sum() < repeated.sum() or (copied & disputed).sum() > DISPUTED * copied.sum():
        copied[:] = False

    # A cell is the rows of one kind and one class. It is cut into groups of `sizes` rows.
    cells = kinds * (codes.max() + 1) + codes
    order = np.argsort(cells, kind="stable")
    starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    counts = np.diff(starts, append=len(table))
    grid = table.shape[1] > 1 and np.median(logs) > np.log(0.5) and counts.min() == counts.max()
    sizes = np.where(copied[kinds], len(table), 1 if grid else _multiple(counts))[order]
    heads = np.empty_like(everything)
    heads[order] = order[everything - (everything - starts.repeat(counts)) % sizes]
    groups: Indices = (np.cumsum(heads == everything) - 1)[heads]
    return groups


def _multiple(counts: Indices) -> int:
    """Return how many times over the whole table was copied, judging by how often each row occurs.

    However coarse the columns, chance does not make nearly all counts multiples of one number.
    """
    counts, rows = counts[counts > 1], counts.sum()
    if len(counts) < FEWEST:
        return 1
    usual = int(np.bincount(counts).argmax())
    divisors = (size for size in range(usual, 1, -1) if usual % size == 0)
    for size in divisors:
        whole = counts % size == 0
        if whole.mean() >= 0.9 and 3 * counts[whole].sum() >= 2 * rows:
            return size
    return 1


def _blocks(rows: Indices, table: Array) -> Iterator[Indices]:
    """Cut `rows` so that a table on disk is never read whole."""
    step = max(256, 2**16 // table.shape[1])
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _terms(cells: Array, columns: slice = slice(None)) -> NDArray[np.uint64]:
    """Hash each cell to 64 bits, so that almost surely only equal rows have equal sums."""
    bits: NDArray[np.uint64] = np.add(cells, 0.0, dtype=float).view(np.uint64)  # -0 becomes 0.
    bits ^= bits >> 32  # Round numbers end in zeros, which a product would keep.
    count = columns.stop or cells.shape[1]
    bits *= np.random.PCG64(0).random_raw(count)[columns] | 1
    return bits


def _near_leaders(table: Array, distinct: Indices, codes: Indices) -> tuple[Indices, Floats]:
    """Return the place of each distinct row's first near copy, and each column's tolerance.

    No column's spread counts as less than the median one: a constant column that was jittered would
    otherwise tell all the copies apart.
    """
    survey = table[distinct[:SURVEYED]].astype(float)
    centre, spreads, width = survey[0], survey.std(axis=0), table.shape[1]
    spreads = np.maximum(spreads, np.quantile(spreads, 0.5, method="lower"))
    spreads[spreads == 0] = np.inf
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(width, min(width, SKETCH))))[0]
    turn /= spreads[:, None] * np.sqrt(turn.shape[1])
    points = np.concatenate([(table[rows] - centre) @ turn for rows in _blocks(distinct, table)])
    points = np.clip(np.nan_to_num(points), -1e100, 1e100)
    leaders, alive, widest = np.arange(len(points)), np.arange(len(points)), 0.0
    for _ in range(3):  # Copies may have been made more than once, with different noise.
        tree = KDTree(points[alive], 32, compact_nodes=False, balanced_tree=False)
        radius = _copy_radius(tree, codes[alive])
        if not radius:
            if not widest and (size := _times_over(tree)) > 1:
                leaders, widest = _in_groups_of(size, tree, codes)
            break
        found = np.asarray(tree.query(tree.data, 6, distance_upper_bound=radius)[1])
        rows, places = np.nonzero(found < tree.n)
        links = coo_array((np.ones(len(rows)), (rows, found[rows, places])), (tree.n, tree.n))
        parts = connected_components(links, directed=False)[1]
        _, starts, sizes = np.unique(parts, return_index=True, return_counts=True)
        moved = np.arange(len(points))
        moved[alive] = np.where(_few(sizes, radius)[parts], alive[starts[parts]], alive)
        leaders, widest = moved[leaders], max(widest, radius)
        alive = np.unique(leaders)
    return leaders, widest * np.nan_to_num(spreads, posinf=0)


def _few(sizes: Array, radius: Floats | float) -> Mask:
    """Say whether so many rows can be copies. Many rows, loosely gathered, are a real cluster."""
    return (sizes * radius <= 1) & (sizes < CROWD)


def _copy_radius(tree: KDTree, codes: Indices) -> float:
    """Return the distance within which rows are near copies, or 0 if none are.

    Independent rows have at least as many neighbours between r and 2r as within r, in any number
    of dimensions. Copies have theirs within r, and then a gap.
    """
    classes = np.unique(codes)
    share = max(EVIDENCE, PROBES // len(classes))
    probes = np.concatenate([np.flatnonzero(codes == code)[:share] for code in classes])
    found = tree.query(tree.data[probes], CROWD, distance_upper_bound=2 * RADII[-1])
    distances = np.asarray(found[0])
    inner, outer = np.stack([row.searchsorted([RADII, 2 * RADII]) for row in distances], axis=1)
    apart = (2 * (outer - inner) < inner - 1) & _few(outer, RADII)
    evidence = apart.sum(axis=0) - 2 * ((outer > 1) & ~apart).sum(axis=0)
    return float(np.median(RADII[evidence == evidence.max()])) if evidence.max() >= EVIDENCE else 0


def _times_over(tree: KDTree) -> int:
    """Return how many near copies every row has, where rows are too crowded to leave a gap.

    With d_k the distance to the k-th neighbour, k ln(d_(k+1) / d_k) has the same mean for every k
    among independent rows. Among m copies it jumps at k = m - 1. It jumps on a lattice too, but
    there a row's neighbours do not have each other for their own.
    """
    if tree.n < PROBES:
        return 1
    distances, found = map(np.asarray, tree.query(tree.data[:PROBES], MOST_ALIKE + 1))
    steps = np.diff(np.log(distances[:, 1:] + 1e-300)).mean(axis=0) * np.arange(1, MOST_ALIKE)
    size = 2 + int(np.argmax(jumps := steps > JUMP * np.median(steps)))
    if not jumps.any() or np.median(distances[:, size - 1]) > RADII[-1] / 2:
        return 1
    theirs = np.asarray(tree.query(tree.data[found[:, size - 1]], size)[1])
    closed = (np.sort(theirs) == np.sort(found[:, :size])).all(axis=1)
    return size if closed.mean() > 0.25 else 1


def _in_groups_of(size: int, tree: KDTree, codes: Indices) -> tuple[Indices, float]:
    """Give each row, the loneliest first, its nearest free rows. Return the leaders and reach."""
    distances, found = map(np.asarray, tree.query(tree.data, 4 * size))
    leaders, reach = np.full(tree.n, -1), 2 * float(np.median(distances[:, size - 1]))
    for row in np.argsort(-distances[:, size]).tolist():
        if leaders[row] < 0:
            near = found[row, distances[row] <= reach]
            group = [row, *near[(leaders[near] < 0) & (codes[near] == codes[row]) & (near != row)]]
            leaders[group[:size]] = min(group[:size])
    return leaders, reach


def _log_recurrences(table: Array, distinct: Indices, asked: Indices, tolerances: Floats) -> Floats:
    """Return ln(number of `distinct` rows that would match each one `asked` by chance).

    The columns are taken as independent. A blank row, with one value throughout, recurs far more
    often than that, so it gets 0.
    """
    survey = np.sort(table[distinct[:SURVEYED]].T.astype(float), axis=1)
    logs = []
    for block in np.array_split(asked, 1 + len(asked) // SURVEYED):
        rows, log = table[block], np.full(len(block), np.log(len(distinct)))
        for known, values, slack in zip(survey, rows.T, tolerances, strict=True):
            hits = known.searchsorted(values + slack, "right") - known.searchsorted(values - slack)
            log += np.log(np.maximum(hits / len(known), 1 / len(distinct)))
        logs.append(np.where((rows == rows[:, :1]).all(axis=1), 0, log))
    return np.concatenate(logs)


def _one_column_from_another(
    table: Array, keys: NDArray[np.uint64], distinct: Indices, asked: Indices
) -> Mask:
    """Say whether each row `asked` differs from another of the `distinct` rows in one column alone.

    Where rows come that close they also coincide, however the columns depend on each other.
    """
    close = np.zeros(len(asked), bool)
    for column in range(table.shape[1]):
        if close.all():
            break
        one = slice(column, column + 1)
        known, own = (keys[r] - _terms(table[r, one], one)[:, 0] for r in (distinct, asked))
        known.sort()
        close |= known.searchsorted(own, "right") - known.searchsorted(own) > 1
    return close
