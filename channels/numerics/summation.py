"""Sums of up to 1e12 smoothly varying terms, from a few thousand of them."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from channels.numerics.logarithms import ignore_float_errors

Term: TypeAlias = Callable[[NDArray[np.intp], Floats], Floats]

_DEGREE = 23
_PLACES = (1 - np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE)) / 2
_SHORT = 256  # Longer blocks have room for a different whole number at each of `_PLACES`.
_ROWS = 128


@ignore_float_errors
def log_sum_range(term: Term, low: Floats, high: Floats, columns: int) -> Floats:
    """Return ln Σ exp(term(row, j)) for each row, over the whole numbers j in [low, high].

    `term` returns `columns` logarithms for each (row, j). Each column must have one peak in j, or
    its peaks at the ends. A block of terms is summed as the polynomial through a few of them, and
    is split until that polynomial's last coefficients are negligible.
    """
    total = np.full((len(low), columns), -np.inf)
    length = np.maximum(high - low + 1, 0)
    cost = np.cumsum(np.minimum(length, 2 * _SHORT)) // (_ROWS * _SHORT)
    for rows in np.split(np.arange(len(low)), np.flatnonzero(np.diff(cost)) + 1):
        _add_blocks(total, term, rows, low[rows], length[rows])
    return total


def _add_blocks(
    total: Floats, term: Term, row: NDArray[np.intp], start: Floats, length: Floats
) -> None:
    """Add blocks of terms to `total`, and cut in four any that a polynomial does not fit."""
    while len(row):
        short = (length <= _SHORT) | (length.sum() <= 8 * _SHORT)
        _add_short(total, term, row[short], start[short], length[short].astype(np.intp))
        row, start, length = row[~short], start[~short], length[~short]
        if not len(row):
            return
        value, error, top, flat = _estimate(term, row, start, length)
        known = total.copy()  # Never much more than the whole sum.
        np.maximum.at(known, row, np.where(error < value - 7, value, top))
        allowed = np.minimum(1e-14 * (10 + np.abs(known[row])), 1e-3)
        done = (flat | (error <= known[row] + np.log(allowed))).all(-1)
        np.logaddexp.at(total, row[done], value[done])
        edges = np.floor(length[~done, None] * np.linspace(0, 1, 5))
        row, length = row[~done].repeat(4), np.diff(edges).ravel()
        start = (start[~done, None] + edges[:, :-1]).ravel()


def _add_short(
    total: Floats, term: Term, row: NDArray[np.intp], start: Floats, length: NDArray[np.intp]
) -> None:
    """Add every term of these blocks."""
    row, start, length = row[length > 0], start[length > 0], length[length > 0]
    if not len(row):
        return
    first = np.cumsum(length) - length
    terms = term(row.repeat(length), np.arange(length.sum()) + (start - first).repeat(length))
    top = np.maximum(np.maximum.reduceat(terms, first), -1e308)
    sums = np.add.reduceat(np.exp(terms - top.repeat(length, 0)), first)
    np.logaddexp.at(total, row, top + np.log(sums))


def _estimate(
    term: Term, row: NDArray[np.intp], start: Floats, length: Floats
) -> tuple[Floats, ...]:
    """Return ln of each block's sum, error and largest term, and whether it is flat."""
    lengths, which = np.unique(length, return_inverse=True)
    places = np.rint((lengths[:, None] - 1) * _PLACES)
    terms = term(row.repeat(len(_PLACES)), (start[:, None] + places[which]).ravel())
    terms = terms.reshape(len(row), len(_PLACES), -1)
    top = terms.max(1)
    parts = _rules(lengths, places)[which] @ np.exp(terms - np.maximum(top, -1e308)[:, None])
    scale = top + np.log(length)[:, None]
    value = scale + np.log(np.maximum(parts[:, 0], 1e-300))
    error = scale + np.log(np.abs(parts[:, 1:]).max(1))
    return value, error, top, terms.min(1) >= top * (1 + 4e-14)


def _rules(lengths: Floats, places: Floats) -> Floats:
    """Return weights for a block's mean, and for its last two coefficients.

    The coefficients are those of Gram's polynomials, which are orthonormal on the block's whole
    numbers, so that all but the first sum to 0.
    """
    size = lengths[:, None]
    x = (2 * places + 1) / size - 1
    degree = np.arange(_DEGREE + 1)
    link = np.sqrt(np.abs(degree**2 * (1 - (degree / size) ** 2) / (4 * degree**2 - 1)))
    basis = [np.zeros_like(x), np.ones_like(x)]
    for j in range(_DEGREE):
        basis.append((x * basis[-1] - link[:, j, None] * basis[-2]) / link[:, j + 1, None])
    return np.linalg.inv(np.stack(basis[1:], -1))[:, [0, -2, -1]]
