"""How the names and labels in a table are compared."""

import unicodedata

GAPS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})


def fold(text: object) -> str:
    """Return what is left of a name or label when case, spacing and a full stop are ignored."""
    words = unicodedata.normalize("NFC", str(text)).split()
    return " ".join(words).casefold().removesuffix(".")
