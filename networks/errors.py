"""The errors that `networks` raises for bad input."""

from collections.abc import Iterable
from difflib import get_close_matches


class NetworkError(ValueError):
    """A network, or the file that holds it, is not valid."""


class BudgetError(NetworkError):
    """The answer asked for would cost more than the budget allows."""


def suggestion(word: object, known: Iterable[object]) -> str:
    """Return "; did you mean 'x'?" for the known name nearest to `word`, or "" if none is near."""
    names = {str(name).lower(): name for name in known}
    near = get_close_matches(str(word).lower(), names, n=1)
    return f"; did you mean {names[near[0]]!r}?" if near else ""
