"""The errors that `networks` raises for bad input."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class NetworkError(ValueError):
    """A network, or the file that holds it, is not valid. The message names the place.

    Examples
    --------
    >>> from networks import layered
    >>> layered([3, 3], crossover=[0.1])
    Traceback (most recent call last):
    networks.errors.NetworkError: crossover has 1 values for 2 layers
    """


class BudgetError(NetworkError):
    """The answer asked for would cost more than the budget allows.

    Without `exact=True`, `reduce` gives bounds or an estimate in such a case.

    Examples
    --------
    >>> from networks import Budget, layered, reduce
    >>> network = layered([99] * 9, crossover=0.1, wire_crossover=0.3)
    >>> try:
    ...     reduce(network, budget=Budget(operations=10), exact=True)
    ... except BudgetError:
    ...     print("too costly")
    too costly
    """


class TieError(NetworkError):
    """A vote ties even without noise, so the network has no reference bit."""


class RuleError(NetworkError):
    """A function that was given as a rule failed, or returned no probability."""


def suggestion(word: object, known: Iterable[object]) -> str:
    """Return "; did you mean 'x'?" for the known name nearest to `word`, or "" if none is near."""
    names = {str(name).lower(): name for name in known}
    text = str(word).lower()
    holding = [name for name in names if text in name and len(text) > 1]  # As 22 is in G22gat.
    near = get_close_matches(text, names, n=1) or sorted(holding, key=len)
    return f"; did you mean {names[near[0]]!r}?" if near else ""


def listing(names: Sequence[object], separator: str = ", ", most: int = 6) -> str:
    """Return the names for a message, with the middle of a long list left out."""
    if len(names) <= most:
        return separator.join(map(repr, names))
    shown = [*map(repr, names[: most - 1]), f"({len(names) - most:,} more)", repr(names[-1])]
    return separator.join(shown)
