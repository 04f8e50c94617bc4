"""What keeps single training rows out of a fitted network, and so out of its file."""

import numpy as np

from channels.numerics.checks import Array, Floats, Mask

FEWEST = 3  # Rows behind a class or a column. The mean and scatter of two would give both away.
FAR = 3  # Times the median distance from the centre.
SUSPECTS = 32  # The farthest rows, which alone are examined.


def most_axes(rows: int) -> int:
    """Return how many axes of a wide table may be kept. One for each row would reveal the rows."""
    return max(1, rows * 4 // 5 - 1)


def dominant_rows(values: Floats) -> Mask:
    """Mark each far row that outweighs all others along its own direction.

    A principal axis, or a neuron, would point straight at it.
    """
    marked = np.zeros(len(values), bool)
    offsets = values - np.median(values[:65], axis=0)
    squares = np.einsum("ij,ij->i", offsets, offsets)
    if squares.any():
        far = np.flatnonzero(squares > FAR**2 * np.median(squares[squares > 0]))
        far = far[np.argsort(-squares[far])[:SUSPECTS]]
        directions = offsets[far] / np.sqrt(squares[far, None])
        for row, shadows in zip(far, np.square(directions @ offsets.T), strict=True):
            marked[row] = 2 * shadows[row] > shadows[~marked].sum()
    return marked


def secret_generator(table: Array) -> np.random.Generator:
    """Return a generator that only a holder of the rows can repeat, whatever their units."""
    rows = table[:257]
    return np.random.default_rng((rows[1:] > rows[:-1]).sum(axis=1))
