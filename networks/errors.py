"""The errors that `networks` raises for bad input."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class NetworkError(ValueError):
    """A network, or the file that holds it, is not valid."""


class BudgetError(NetworkError):
    """The answer asked for would cost more than the budget allows."""


class TieError(NetworkError):
    """A vote ties even without noise, so the network has no reference bit."""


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
