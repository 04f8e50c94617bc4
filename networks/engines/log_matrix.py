"""Products of matrices and vectors that are held as logarithms, so that nothing underflows."""

import numpy as np

from channels.numerics.checks import Floats

_MOST_DRIFT = 200.0
_NEGLIGIBLE = -400.0  # Even after the most drift, such a share is far below rounding.


class LogMatrix:
    """A matrix that multiplies one slowly changing vector in each slot, many times.

    A product in logarithms costs an exponential for every entry. It also gives the share that each
    row has in each column's total. While the vector stays near the one those shares were made for,
    they give its product by an ordinary multiplication.
    """

    def __init__(self, logs: Floats) -> None:
        self._logs = logs
        self._anchors: dict[int, tuple[Floats, Floats, Floats]] = {}

    def __call__(self, vector: Floats, slot: int) -> Floats:
        """Return ln(exp(vector) @ exp(matrix))."""
        if slot in self._anchors:
            anchor, product, shares = self._anchors[slot]
            drift = np.where(vector == anchor, 0.0, vector - anchor)
            if np.abs(drift).max() < _MOST_DRIFT / 2:
                return product + np.log(np.exp(drift) @ shares)
        terms = vector[:, None] + self._logs
        top = np.maximum(terms.max(0), -1e308)
        terms -= top
        shares = np.exp(terms, out=np.zeros_like(terms), where=terms > _NEGLIGIBLE)
        self._anchors[slot] = vector, top, shares
        return top + np.log(shares.sum(0))  # type: ignore[no-any-return]


def convolve(first: Floats, second: Floats) -> Floats:
    """Return, row by row, the log distribution of a sum of two independent counts."""
    short, long = sorted((first, second), key=lambda rows: rows.shape[1])
    if short.shape[1] == 1:
        return long + short
    total = np.full((len(long), short.shape[1] + long.shape[1] - 1), -np.inf)
    for shift, column in enumerate(short.T):
        window = total[:, shift : shift + long.shape[1]]
        np.logaddexp(window, long + column[:, None], out=window)
    return total
