"""Class moments that accumulate over chunks and merge across workers."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from channels.numerics.checks import Array, Floats, Indices, Real, positive
from networks.learning.samples import as_labels, as_table, blocks, column_names, has_no_rows
from networks.parallel import in_order

IN_FLIGHT = 32  # Chunks handed to an executor and not yet merged.
MAX_NUMBERS = 2**27


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """Each class's count, mean and scatter (the summed outer products about that mean).

    `a + b` is the moments of both sets of rows. The merge is Chan, Golub and LeVeque's, so a large
    offset in a column costs no digits.

    Parameters
    ----------
    classes
        The labels, sorted.
    counts, means, scatters
        For each class, its number of rows, their mean m, and Σ (x - m)(x - m)ᵀ.
    columns
        The names of the columns, if the samples had any.

    References
    ----------
    Chan, Golub and LeVeque, "Algorithms for computing the sample variance", *The American
    Statistician* 37 (1983).

    Examples
    --------
    >>> both = Moments.of([[1.0], [3.0]], ["a", "a"]) + Moments.of([[5.0], [0.0]], ["a", "b"])
    >>> both.counts.tolist(), both.means.tolist()
    ([3.0, 1.0], [[3.0], [0.0]])
    """

    classes: Array
    counts: Floats
    means: Floats
    scatters: Floats
    columns: tuple[str, ...] | None = None

    @staticmethod
    def of(samples: Any, labels: Any) -> "Moments":
        """Return the moments of some labelled rows, which may all be of one class.

        Parameters
        ----------
        samples, labels
            Rows of numbers, and each row's class.

        Returns
        -------
        Moments
            Each class's count, mean and scatter.
        """
        table = as_table(samples)
        classes, codes = as_labels(labels, len(table))
        return replace(measure(table, codes, classes), columns=column_names(samples))

    @property
    def covariances(self) -> Floats:
        """Each class's covariance matrix: its scatter over its count."""
        return self.scatters / np.where(self.counts, self.counts, 1)[:, None, None]

    @property
    def correlations(self) -> Floats:
        """Each class's correlation matrix E[x xᵀ], which keeps the mean in (thesis Eq. 13)."""
        return self.covariances + self.means[:, :, None] * self.means[:, None, :]

    @property
    def pooled(self) -> Floats:
        """The covariance within the classes."""
        pooled: Floats = self.scatters.sum(axis=0) / (self.counts.sum() or 1)
        return pooled

    def weighted(self, weight: Real) -> "Moments":
        """Return the moments with each row counted `weight` times: one number, or one a class.

        Parameters
        ----------
        weight
            A positive number, or one for each class.

        Returns
        -------
        Moments
            The same means, with the counts and scatters multiplied.
        """
        weights = positive(weight, "weight")
        if weights.shape not in ((), self.counts.shape):
            raise ValueError(f"weight must be 1 or {len(self.counts)} numbers, got {weight!r:.80}")
        return replace(
            self, counts=self.counts * weights, scatters=self.scatters * weights[..., None, None]
        )

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if self.means.shape[1] != other.means.shape[1] or self.columns != other.columns:
            ours, theirs = (part.columns or part.means.shape[1] for part in (self, other))
            raise ValueError(f"columns must match, got {ours!s:.200} and {theirs!s:.200}")
        if (self.classes.dtype.kind == "U") != (other.classes.dtype.kind == "U"):
            raise ValueError(
                f"labels must be all text or all numbers, got {self.classes} and {other.classes}"
            )
        if not np.array_equal(self.classes, other.classes):
            classes = np.union1d(self.classes, other.classes)
            return self._among(classes) + other._among(classes)
        counts, gaps = self.counts + other.counts, other.means - self.means
        moves = gaps * (other.counts / np.where(counts, counts, 1))[:, None]
        scatters = (self.counts[:, None] * moves)[:, :, None] * gaps[:, None, :]
        scatters += self.scatters
        scatters += other.scatters
        return Moments(self.classes, counts, self.means + moves, scatters, self.columns)

    def _among(self, classes: Array) -> "Moments":
        wider, at = _empty(classes, self.means.shape[1]), np.searchsorted(classes, self.classes)
        wider.counts[at], wider.means[at] = self.counts, self.means
        wider.scatters[at] = self.scatters
        return replace(wider, columns=self.columns)

    def __repr__(self) -> str:
        rows, (classes, width) = self.counts.sum(), self.means.shape
        return f"<Moments: {rows:,.0f} rows, {width} columns, {classes} classes>"


def _empty(classes: Array, width: int) -> Moments:
    count = len(classes)
    if count * width**2 > MAX_NUMBERS:
        raise ValueError(
            f"moments may hold {MAX_NUMBERS:,} numbers, got {count} classes of {width:,} columns"
        )
    means, scatters = np.zeros((count, width)), np.zeros((count, width, width))
    return Moments(classes, np.zeros(count), means, scatters)


def measure(table: Array, codes: Indices, classes: Array, weights: Floats | None = None) -> Moments:
    """Return the moments of checked rows. A class may have none."""
    total = None
    for block in blocks(max(1, len(table)), table.shape[1]):
        part = _empty(classes, table.shape[1])
        for code in np.unique(codes[block]):
            mine = codes[block] == code
            rows = table[block][mine].astype(float, copy=False)
            own = np.ones(len(rows)) if weights is None else weights[block][mine]
            first = rows[0].copy()  # Taking it off leaves a constant column exactly 0.
            rows -= first
            rows -= (mean := own @ rows / own.sum())
            if weights is not None:
                rows *= np.sqrt(own)[:, None]
            part.counts[code], part.means[code] = own.sum(), first + mean
            np.matmul(rows.T, rows, out=part.scatters[code])
        total = part if total is None else total + part
    assert total is not None
    return total


def accumulate(
    chunks: Iterable[Any],
    *,
    load: Callable[[Any], tuple[Any, Any]] | None = None,
    executor: Executor | None = None,
) -> Moments:
    """Return the moments of a stream of chunks, of which only a few are in memory at a time.

    Parameters
    ----------
    chunks
        Pairs of samples and labels, or whatever `load` takes, such as paths.
    load
        Turns a chunk into samples and labels. It runs on the worker.
    executor
        Any `concurrent.futures.Executor`, such as Dask's `Client.get_executor()`. Chunks merge in
        their own order, so the result does not depend on it.

    Returns
    -------
    Moments
        Each class's count, mean and scatter over all the chunks.

    Raises
    ------
    TypeError
        If a chunk is not a pair of samples and labels.
    ValueError
        If there are no rows, or the chunks' columns differ.

    Examples
    --------
    >>> accumulate(([[i, 1.0], [0.0, i]], [0, 1]) for i in range(50))
    <Moments: 100 rows, 2 columns, 2 classes>
    """
    # A result comes after the next chunks are read, so a reader must not reuse its buffer.
    parts = filter(None, in_order(partial(_chunk_moments, load=load), chunks, executor, IN_FLIGHT))
    first = next(parts, None)
    if first is None:
        raise ValueError("chunks must hold some rows, got none")
    return sum(parts, first)


def _chunk_moments(chunk: Any, load: Callable[[Any], tuple[Any, Any]] | None) -> Moments | None:
    pair = load(chunk) if load else chunk
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise TypeError(f"a chunk must be a pair of samples and labels, got {pair!r:.80}")
    return None if has_no_rows(pair[0]) else Moments.of(*pair)
