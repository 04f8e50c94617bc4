"""How many Boolean functions one threshold neuron can compute."""

from collections import Counter
from math import factorial, prod

import numpy as np

from channels.numerics.checks import whole
from networks.logic.separation import corners
from networks.logic.tables import is_separable

MAX_COUNTED_INPUTS = 6


def count_separable(inputs: int) -> int:
    """Return how many of the 2^(2^n) functions of n inputs are linearly separable.

    Negating and reordering inputs keeps a function separable, so one function of each family is
    tested, and counted for its whole family. There may be up to six inputs.

    Examples
    --------
    >>> [count_separable(inputs) for inputs in (1, 2, 3, 4)]
    [4, 14, 104, 1882]
    """
    inputs = int(whole(inputs, "inputs", 0, MAX_COUNTED_INPUTS))
    rows = corners(inputs)
    total = 0
    for table in _ordered_tables(inputs):
        outputs = np.array([table >> index & 1 for index in range(len(rows))])
        if is_separable(outputs):
            # Inputs of equal influence are interchangeable, and one of none cannot be negated.
            alike = Counter((outputs @ rows).tolist())
            orders = factorial(inputs) // prod(map(factorial, alike.values()))
            total += orders << (inputs - alike[0])
    return total


def _ordered_tables(inputs: int) -> list[int]:
    """The functions that rise with each input, and with a later one at least as much, as bits."""
    tables = [0, 1]
    for last in range(inputs):
        size = 2**last
        # `low` and `high` are the function when the new input is 0 and 1.
        tables = [
            low | high << size
            for low in tables
            for high in tables
            if not low & ~high and not low >> size // 2 & ~high
        ]
    return tables
