"""Checks on the single numbers that state what is wanted: costs, crossovers and targets."""

from numpy.typing import ArrayLike

from channels.numerics.checks import finite, probabilities, require, single


def amount(value: ArrayLike, name: str) -> float:
    """Return a cost or a budget: a finite number that is not negative."""
    array = finite(value, name)
    return single(require(array, array >= 0, name, "not be negative"), name)


def probability(value: ArrayLike, name: str) -> float:
    """Return a crossover: a number from 0 to 1."""
    return single(probabilities(value, name), name)


def fraction(value: ArrayLike, name: str) -> float:
    """Return a target: a number strictly between 0 and 1."""
    array = finite(value, name)
    return single(require(array, (array > 0) & (array < 1), name, "lie in (0, 1)"), name)
