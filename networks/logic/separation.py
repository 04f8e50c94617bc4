"""Bits as rows of numbers, and the plane that separates two classes of rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from channels.numerics.checks import Floats, numbers, require


def as_bits(values: ArrayLike, name: str) -> NDArray[np.bool_]:
    """Return values that are all 0 or 1, or else all -1 or +1, as truth values."""
    array = numbers(values, name)
    low = -1 if (array == -1).any() else 0
    return require(array, (array == low) | (array == 1), name, f"be {low} or 1") > 0


def corners(inputs: int) -> NDArray[np.int8]:
    """Return every row of ±1, in a truth table's order: input i is bit i of the row's index."""
    index = np.arange(2**inputs, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return 2 * np.unpackbits(index, axis=1, count=inputs, bitorder="little").view(np.int8) - 1


def separating_plane(rows: NDArray[Any], above: NDArray[np.bool_]) -> Floats | None:
    """Return weights and then a threshold that separate the rows, or None if none can.

    They have the least total size that keeps every row 1 away. The linear program starts from a
    few rows, and takes in the others only as they are found on the wrong side.
    """
    from scipy.optimize import linprog

    signs = np.where(above, 1.0, -1.0)
    batch = max(64, 4 * rows.shape[1])
    active = np.zeros(len(rows), dtype=bool)
    active[:: -(-len(rows) // batch)] = True
    while True:
        sides = np.column_stack([rows[active], -np.ones(active.sum())]) * signs[active, None]
        result = linprog(
            np.ones(2 * sides.shape[1]), A_ub=np.hstack([-sides, sides]), b_ub=-np.ones(len(sides))
        )
        if result.status == 2:  # If some of the rows cannot be separated, neither can all.
            return None
        if result.x is None:
            raise ValueError(f"the rows are too close to tell if they separate: {result.message}")
        plane: Floats = np.subtract(*np.split(result.x, 2))
        margins = signs * (np.einsum("ij,j", rows, plane[:-1]) - plane[-1])
        missed = np.flatnonzero((margins < 1 - 1e-6) & ~active)
        if not missed.size:
            return plane
        active[missed[np.argsort(margins[missed])[:batch]]] = True
        batch += batch // 2
