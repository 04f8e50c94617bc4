"""Finding rows that were copied, as by a join, a bootstrap or oversampling.

A row that is judged by a network that learned from its copy flatters the forecast. But coarse
columns repeat by chance too, and will in the rows to come, so those repeats must stay.
"""

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from networks.learning.samples import Codes, Labelled, Table, blocks

CHANCE = 0.01  # A row that is expected to recur less often than this was copied.
DISPUTED = 0.1  # If more than this share of such rows recur under another label, none was copied.
FEWEST = 10  # Distinct rows for each class. Fewer are a list of cases rather than a sample.
SURVEYED = 2048  # Distinct rows from which the values' frequencies are taken.


def originals(data: Labelled) -> Codes:
    """The positions of all rows but the second and later copies of one."""
    everything, keys = np.arange(len(data.codes)), _fingerprints(data.table)
    if np.diff(np.sort(keys)).all():
        return everything
    _, first, kinds, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) < FEWEST * len(data.classes):
        return everything
    copied = counts > 1
    copied[copied] = _log_recurrences(data.table, first, first[copied]) < np.log(CHANCE)
    disputed = np.bincount(kinds, data.codes != data.codes[first][kinds]) > 0
    if (copied & disputed).sum() > DISPUTED * copied.sum():
        return everything
    return np.flatnonzero((first[kinds] == everything) | ~(copied & ~disputed)[kinds])


def _fingerprints(table: Table) -> NDArray[np.uint64]:
    """64 bits for each row, which are equal for equal rows and almost surely for no others."""
    factors = np.random.default_rng(0).integers(2**64, size=table.shape[1], dtype=np.uint64) | 1
    keys = np.empty(len(table), np.uint64)
    for block in blocks(*table.shape):
        bits = np.add(table[block], 0.0, dtype=float).view(np.uint64)  # Adding 0 turns -0 into 0.
        bits ^= bits >> 32  # Round numbers end in zeros, which a product would keep.
        keys[block] = bits @ factors
    return keys


def _log_recurrences(table: Table, distinct: Codes, asked: Codes) -> Floats:
    """ln of how many `distinct` rows would equal each one `asked`, were the columns independent.

    A blank row, with one value throughout, recurs far more often than that: it gets 0.
    """
    survey = np.sort(table[distinct[:SURVEYED]].T, axis=1)  # Fingerprints order them at random.
    size, logs = survey.shape[1], np.full(len(asked), np.log(len(distinct)))
    for block in blocks(len(asked), table.shape[1]):
        rows = table[asked[block]]
        for known, values in zip(survey, rows.T, strict=True):
            matches = known.searchsorted(values, "right") - known.searchsorted(values)
            logs[block] += np.log(np.maximum(matches / size, 1 / len(distinct)))
        logs[block][(rows == rows[:, :1]).all(axis=1)] = 0
    return logs
