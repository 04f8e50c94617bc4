"""A discrete channel's information and capacity in mpmath, by the Blahut-Arimoto iteration."""

from collections.abc import Sequence
from typing import Any

from mpmath import mp, mpf

from channels.limits import TooCostlyError
from channels.numerics.checks import whole
from channels.precise.binary import Number, as_probability

_MOST_TERMS = 1_000_000


def _distribution(values: Sequence[Number], name: str) -> list[mpf]:
    numbers = [as_probability(value, name) for value in values]
    if abs((total := mp.fsum(numbers)) - 1) > 1e-9:
        raise ValueError(f"{name} must sum to 1, got {mp.nstr(total, 12)}")
    return [number / total for number in numbers]


def _rows(channel: Any) -> list[list[mpf]]:
    rows = getattr(channel, "matrix", channel)
    return [_distribution(row, f"row {i} of matrix") for i, row in enumerate(rows)]


def _divergences(rows: list[list[mpf]], prior: list[mpf]) -> list[mpf]:
    output = [mp.fdot(prior, column) for column in zip(*rows, strict=True)]
    return [
        mp.fsum(w * mp.log(w / q) for w, q in zip(row, output, strict=True) if w and q)
        for row in rows
    ]


def discrete_information(channel: Any, prior: Sequence[Number], *, digits: int = 50) -> mpf:
    """Return a discrete channel's mutual information, Σ p(x) p(y | x) log2(p(y | x) / p(y)).

    Parameters
    ----------
    channel
        A discrete channel, or its matrix with a row for each input.
    prior
        The probability of each input.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The information in bits.

    Raises
    ------
    ValueError
        If a row or the prior is no distribution, or their sizes differ.

    Examples
    --------
    >>> mp.nstr(discrete_information([[1, 0], [0.5, 0.5]], [0.5, 0.5]), 25)
    '0.3112781244591328639096958'
    """
    with mp.workdps(2 * int(whole(digits, "digits", high=10_000)) + 25):
        rows, weights = _rows(channel), _distribution(prior, "prior")
        if len(weights) != len(rows):
            raise ValueError(f"prior must hold {len(rows)} probabilities, got {len(weights)}")
        return mp.fdot(weights, _divergences(rows, weights)) / mp.ln2


def discrete_capacity(channel: Any, *, digits: int = 30) -> mpf:
    """Return a discrete channel's capacity, by the Blahut-Arimoto iteration.

    The iteration stops when its upper and lower bounds share `digits` digits.

    Parameters
    ----------
    channel
        A discrete channel, or its matrix with a row for each input.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The capacity in bits.

    Raises
    ------
    ValueError
        If a row is no distribution.
    TooCostlyError
        If the bounds have not met after a million terms.

    Examples
    --------
    >>> mp.nstr(discrete_capacity([[1, 0], ["0.5", "0.5"]]), 25)
    '0.3219280948873623478703194'
    """
    with mp.workdps(2 * int(whole(digits, "digits", high=10_000)) + 25):
        rows = _rows(channel)
        prior = [mp.one / len(rows)] * len(rows)
        for _ in range(_MOST_TERMS // (len(rows) * len(rows[0]))):
            divergences = _divergences(rows, prior)
            low, high = mp.fdot(prior, divergences), max(divergences)
            if high - low <= low / 10**digits + 100 * mp.eps:
                return low / mp.ln2
            weights = [p * mp.exp(d) for p, d in zip(prior, divergences, strict=True)]
            total = mp.fsum(weights)
            prior = [weight / total for weight in weights]
    raise TooCostlyError(f"the iteration converges too slowly here to give {digits} digits")
