"""The product of two tensors, summed over some of the axes that they share."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from channels.checks import Floats
from channels.logarithms import log_sum

TILE = 2**15  # Entries that are handled at once: three such arrays fit in the cache.
_RUN = 32  # Neighbouring entries that a tile takes together, for the sake of cache lines.


class Tensor(NamedTuple):
    """An array, and the variable on each axis."""

    array: Floats
    axes: Sequence[int]


class Arithmetic(NamedTuple):
    """How stacks of matrices are multiplied and added. A tile has at most `products` products."""

    matmul: Callable[..., Floats]
    add: np.ufunc
    products: float = math.inf


def _log_matmul(first: Floats, second: Floats, out: Floats | None = None) -> Floats:
    terms = first.transpose(2, 0, 1)[..., None] + second.transpose(1, 0, 2)[:, :, None]
    terms = terms.copy() if not terms.flags.c_contiguous else terms
    return np.positive(log_sum(terms, 0), out=out)  # type: ignore[no-any-return]


def _possible(first: Floats, second: Floats, out: Floats | None = None) -> Floats:
    return np.minimum(first @ second, 1.0, out=out)


LINEAR = Arithmetic(np.matmul, np.add)
LOGARITHMIC = Arithmetic(_log_matmul, np.logaddexp, 2 * TILE)
BOOLEAN = Arithmetic(_possible, np.maximum)


def contract(
    first: Tensor, second: Tensor, summed: Sequence[int], sizes: Sequence[int], how: Arithmetic
) -> Tensor:
    """Return the product summed over the shared axes `summed`, with its axes in any order."""
    small, large = (first, second) if first.array.size <= second.array.size else (second, first)
    batch = [axis for axis in large.axes if axis in small.axes and axis not in summed]
    inner = [axis for axis in large.axes if axis in summed]
    rows = [axis for axis in small.axes if axis not in large.axes]
    columns = [axis for axis in large.axes if axis not in small.axes]
    b, m, k = (math.prod([sizes[axis] for axis in axes]) for axes in (batch, rows, inner))
    n = large.array.size // (b * k)
    if b * max(m, k) * n > TILE or b * m * k * n > how.products:
        return _tiled(small, large, [batch, rows, inner, columns], sizes, how)
    left = small.array.transpose([small.axes.index(axis) for axis in batch + rows + inner])
    right = large.array.transpose([large.axes.index(axis) for axis in batch + inner + columns])
    axes = batch + rows + columns
    result = how.matmul(left.reshape(b, m, k), right.reshape(b, k, n))
    return Tensor(result.reshape([sizes[axis] for axis in axes]), axes)


def _tiled(
    small: Tensor, large: Tensor, groups: list[list[int]], sizes: Sequence[int], how: Arithmetic
) -> Tensor:
    """Loop over some axes, and gather the rest into matrices.

    Transposing an array of many short axes is slow and doubles its memory. One list of offsets
    gathers every tile instead.
    """
    loops = _loops(small, large, groups, sizes, how.products)
    batch, rows, inner, columns = ([a for a in group if a not in loops] for group in groups)
    b, m, k, n = (math.prod([sizes[a] for a in axes]) for axes in (batch, rows, inner, columns))
    outer = sorted((a for a in loops if a not in groups[2]), key=lambda a: a not in small.axes)
    summed = [axis for axis in loops if axis in groups[2]]
    left_offsets = _offsets(small, batch + rows + inner, sizes).reshape(b, m, k)
    right_offsets = _offsets(large, batch + inner + columns, sizes).reshape(b, k, n)
    starts = [_offsets(tensor, outer, sizes).tolist() for tensor in (small, large)]
    shifts = [_offsets(tensor, summed, sizes).tolist() for tensor in (small, large)]
    result = np.empty((len(starts[0]), b, m, n))
    left, right = np.empty((b, m, k)), np.empty((b, k, n))
    flat_small, flat_large = small.array.ravel(), large.array.ravel()
    held = (-1, -1)
    for (out, i, j), (di, dj) in product(
        zip(result, *starts, strict=True), zip(*shifts, strict=True)
    ):
        if i + di != held[0]:
            flat_small[i + di :].take(left_offsets, out=left, mode="wrap")
        if j + dj != held[1]:
            flat_large[j + dj :].take(right_offsets, out=right, mode="wrap")
        held = (i + di, j + dj)
        if di:
            how.add(out, how.matmul(left, right), out=out)
        else:
            how.matmul(left, right, out=out)
    axes = outer + batch + rows + columns
    return Tensor(result.reshape([sizes[axis] for axis in axes]), axes)


def _loops(
    small: Tensor, large: Tensor, groups: list[list[int]], sizes: Sequence[int], products: float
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
        if b * max(m * k, k * n, m * n) <= TILE and b * m * k * n <= products:
            break
        choices = [group for group in range(4) if free[group]]
        if not choices:
            break
        group = 0 if free[0] else max(choices, key=lengths.__getitem__)
        if group and b * max(m * k, k * n, m * n) <= 8 * TILE and lengths[group] <= 64:
            break
        loops.append(free[group].pop(0))
        lengths[group] //= sizes[loops[-1]]
    return sorted(loops, key=lambda axis: large.axes.index(axis) if axis in large.axes else -1)


def _offsets(tensor: Tensor, axes: Sequence[int], sizes: Sequence[int]) -> np.ndarray:
    """Where each combination of values on `axes` lies in the flattened tensor."""
    strides, stride = {}, 1
    for axis in reversed(tensor.axes):
        strides[axis] = stride
        stride *= sizes[axis]
    offsets = np.zeros(1, np.intp)
    for axis in reversed(axes):
        offsets = np.add.outer(strides.get(axis, 0) * np.arange(sizes[axis]), offsets).ravel()
    return offsets
