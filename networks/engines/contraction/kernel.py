"""The product of two tensors, summed over some of the axes that they share."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from channels.numerics.logarithms import log_sum

TILE = 2**16  # Entries that are handled at once, so that they stay in the cache.
_RUN = 16  # Neighbouring entries that a tile takes together, for the sake of cache lines.


class Tensor(NamedTuple):
    """An array, and the variable on each axis."""

    array: Floats
    axes: Sequence[int]


class Sparse(NamedTuple):
    """A tensor that is zero but for `values`, at the `places` on each axis. Repeats add up."""

    values: Floats
    places: Sequence[NDArray[np.intp]]
    axes: Sequence[int]


Operand = Tensor | Sparse


class Arithmetic(NamedTuple):
    """How probabilities are held: how to multiply them, to add them, and to do both at once."""

    multiply: np.ufunc
    add: np.ufunc
    matmul: Callable[..., Floats]
    zero: float


def _log_matmul(first: Floats, second: Floats, out: Floats | None = None) -> Floats:
    (b, n, k), m = first.shape, second.shape[2]
    left, right = first.transpose(2, 0, 1)[:, :, None], second.transpose(1, 0, 2)[..., None]
    step = max(1, TILE // (b * m * n))
    parts = (
        log_sum(np.add(left[i : i + step], right[i : i + step], order="C"), 0)
        for i in range(0, k, step)
    )
    return np.positive(reduce(np.logaddexp, parts).mT, out=out, order="C")


def _possible(first: Floats, second: Floats, out: Floats | None = None) -> Floats:
    return np.minimum(first @ second, 1.0, out=out)


LINEAR = Arithmetic(np.multiply, np.add, np.matmul, 0.0)
LOGARITHMIC = Arithmetic(np.add, np.logaddexp, _log_matmul, -math.inf)
BOOLEAN = Arithmetic(np.multiply, np.maximum, _possible, 0.0)


def contract(
    first: Operand, second: Operand, summed: Sequence[int], sizes: Sequence[int], how: Arithmetic
) -> Tensor:
    """Return the product summed over the shared axes `summed`, with its axes in any order.

    At most one may be sparse. The axes that the smaller tensor brings go last: they are the newest,
    so the next few steps tend to leave them alone, and can copy whole runs of entries.
    """
    if isinstance(first, Sparse):
        first, second = second, first
    assert isinstance(first, Tensor)
    if isinstance(second, Sparse):
        return _scattered(second, first, summed, sizes, how)
    small, large = (first, second) if first.array.size <= second.array.size else (second, first)
    place = dict(zip(small.axes, range(len(small.axes)), strict=True))
    batch, inner, kept, small_batch, small_inner = [], [], [], [], []
    b = k = 1
    for index, axis in enumerate(large.axes):
        if axis not in place:
            kept.append(index)
        elif axis in summed:
            inner.append(index)
            small_inner.append(place.pop(axis))
            k *= sizes[axis]
        else:
            batch.append(index)
            small_batch.append(place.pop(axis))
            b *= sizes[axis]
    m, n = small.array.size // (b * k), large.array.size // (b * k)
    if b * max(m, k) * n > TILE:
        groups = [[large.axes[index] for index in group] for group in (batch, kept, inner)]
        return _tiled(small, large, [*groups, list(place)], sizes, how)
    left = large.array.transpose(batch + inner + kept).reshape(b, k, n)
    right = small.array.transpose([*small_batch, *small_inner, *place.values()]).reshape(b, k, m)
    axes = [*map(large.axes.__getitem__, batch + kept), *place]
    return Tensor(how.matmul(left.mT, right).reshape([*map(sizes.__getitem__, axes)]), axes)


def _scattered(
    sparse: Sparse, other: Tensor, summed: Sequence[int], sizes: Sequence[int], how: Arithmetic
) -> Tensor:
    """Multiply by each entry that is not zero, and add the terms into their places."""
    places = dict(zip(sparse.axes, sparse.places, strict=True))

    def flat(axes: list[int]) -> NDArray[np.intp]:
        start = np.zeros(len(sparse.values), np.intp)
        return reduce(lambda index, axis: index * sizes[axis] + places[axis], axes, start)

    shared = [axis for axis in other.axes if axis in places]
    rest = [axis for axis in other.axes if axis not in places]
    kept = [axis for axis in sparse.axes if axis not in summed]
    width = math.prod([sizes[axis] for axis in rest])
    rows = other.array.transpose([other.axes.index(axis) for axis in shared + rest])
    terms = how.multiply(rows.reshape(-1, width).take(flat(shared), 0), sparse.values[:, None])
    result = np.full([sizes[axis] for axis in kept + rest], how.zero)
    targets = flat(kept)[:, None] * width + np.arange(width)
    how.add.at(result.reshape(-1), targets.ravel(), terms.ravel())
    return Tensor(result, kept + rest)


class _Tiles:
    """A window on a tensor, which gathers a stack of matrices from wherever it is moved to.

    Transposing an array of many short axes is slow and doubles its memory. Here one list of
    offsets serves every tile, and neighbouring entries move together.
    """

    def __init__(self, tensor: Tensor, groups: list[list[int]], sizes: Sequence[int]) -> None:
        batch, rows, columns = groups
        turned = bool(rows) and rows[-1] == tensor.axes[-1]
        groups = [batch, columns, rows] if turned else groups
        axes, run = [axis for group in groups for axis in group], 1
        for axis in reversed(tensor.axes):
            if axes and axes[-1] == axis:
                run *= sizes[axes.pop()]
            else:
                break
        self._sizes, self._run, self._start = sizes, run, -1
        self._strides, stride = {}, 1
        for axis in reversed(tensor.axes):
            self._strides[axis] = stride // run
            stride *= sizes[axis]
        self._runs, self._offsets = tensor.array.reshape(-1, run), self.offsets(axes)
        self._gathered = np.empty((len(self._offsets), run))
        shape = [math.prod([sizes[axis] for axis in group]) for group in groups]
        self.matrices = self._gathered.reshape(shape).swapaxes(1, 1 + turned)

    def offsets(self, axes: Sequence[int]) -> NDArray[np.intp]:
        """Where each combination of values on `axes` lies, counted in runs."""
        offsets = np.zeros(1, np.intp)
        for axis in reversed(axes):
            steps = np.arange(self._sizes[axis]) * self._strides.get(axis, 0)
            offsets = (steps[:, None] + offsets).ravel()
        return offsets

    def at(self, start: int) -> Floats:
        """Return the tile that begins at this offset."""
        if start != self._start:
            self._runs[start:].take(self._offsets, 0, self._gathered, "clip")
            self._start = start
        return self.matrices


def _tiled(
    small: Tensor, large: Tensor, groups: list[list[int]], sizes: Sequence[int], how: Arithmetic
) -> Tensor:
    """Loop over some axes, and multiply matrices of the rest that fit in the cache."""
    loops = _loops(small, large, groups, sizes)
    batch, kept, inner, new = ([axis for axis in group if axis not in loops] for group in groups)
    outer = sorted((a for a in loops if a not in groups[2]), key=lambda a: a not in small.axes)
    summed = [axis for axis in loops if axis in groups[2]]
    left = _Tiles(large, [batch, kept, inner], sizes)
    right = _Tiles(small, [batch, inner, new], sizes)
    starts = [tiles.offsets(outer).tolist() for tiles in (left, right)]
    shifts = list(zip(*(tiles.offsets(summed).tolist() for tiles in (left, right)), strict=True))
    result = np.empty((len(starts[0]), *left.matrices.shape[:2], right.matrices.shape[2]))
    for out, i, j in zip(result, *starts, strict=True):
        how.matmul(left.at(i), right.at(j), out=out)
        for di, dj in shifts[1:]:
            how.add(out, how.matmul(left.at(i + di), right.at(j + dj)), out=out)
    axes = outer + batch + kept + new
    return Tensor(result.reshape([sizes[axis] for axis in axes]), axes)


def _loops(
    small: Tensor, large: Tensor, groups: list[list[int]], sizes: Sequence[int]
) -> list[int]:
    """Choose axes to loop over, until a tile is small enough or only long axes are left."""
    innermost = set()
    for tensor in (small, large):
        run = 1
        for axis in reversed(tensor.axes if tensor.array.size > TILE else ()):
            if run < _RUN:
                innermost.add(axis)
                run *= sizes[axis]
    free = [[axis for axis in group if axis not in innermost] for group in groups]
    lengths = [math.prod([sizes[axis] for axis in group]) for group in groups]
    loops = []
    while True:
        b, m, k, n = lengths
        if b * max(m * k, k * n, m * n) <= TILE:
            break
        choices = [group for group in range(4) if free[group]]
        if not choices:
            break
        group = 0 if free[0] else max(choices, key=lengths.__getitem__)
        if group and b * max(m * k, k * n, m * n) <= 4 * TILE and lengths[group] <= 64:
            break
        loops.append(free[group].pop(0))
        lengths[group] //= sizes[loops[-1]]
    return sorted(loops, key=lambda axis: large.axes.index(axis) if axis in large.axes else -1)
