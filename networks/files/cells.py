"""Columns of text, as people and spreadsheets write them, turned into numbers and labels."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

GAPS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})
GAPS_AMONG_NUMBERS = frozenset({"-", "–", "—", "?", ".", "none"})  # Elsewhere they may be labels.
MAX_LABELS = 100

_NUMBER = r"[-+]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:{mark}\d*)?|{mark}\d+)(?:e[-+]?\d+)?|inf(?:inity)?)"  # noqa: E501
_FORMS = {
    ".": re.compile(_NUMBER.format(mark=r"\.", group=","), re.IGNORECASE | re.ASCII),
    ",": re.compile(_NUMBER.format(mark=",", group="."), re.IGNORECASE | re.ASCII),
}
_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_NEGATIVE = re.compile(r"\((\d[\d., ]*)\)|(\d[\d., ]*)-")  # As accountants write it.


def tidy(text: str) -> str:
    """Return `text` with one spelling for each character, and without stray spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return " ".join(text.split())


def fold(text: object) -> str:
    """Return what is left of a name or label when case, spacing and a full stop are ignored."""
    return tidy(str(text)).casefold().removesuffix(".")


def is_number(text: str) -> bool:
    """Say whether `text` is a number with either decimal mark."""
    return any(form.fullmatch(text) for form in _FORMS.values())


def _signed(text: str) -> str:
    match = _NEGATIVE.fullmatch(text) if text.endswith((")", "-")) else None
    return f"-{match[1] or match[2]}" if match else text


class AmbiguousNumber(NamedTuple):
    """A number such as 1,234, whose mark may set off either decimals or thousands."""

    row: int
    text: str
    mark: str


class TextColumn:
    """The distinct cells of a column, and which of them are numbers under each decimal mark."""

    def __init__(self, cells: "pd.Series[str]") -> None:
        self.codes, distinct = pd.factorize(cells.fillna(""))
        self.texts = [tidy(text) for text in distinct.tolist()]
        self.signed = [_signed(text) for text in self.texts]
        self.fits = {
            mark: np.array([form.fullmatch(text) is not None for text in self.signed], dtype=bool)
            for mark, form in _FORMS.items()
        }
        self.gaps = self._among(GAPS)
        numbers = self.fits["."] | self.fits[","]
        blank = self.gaps | self._among(GAPS_AMONG_NUMBERS)
        self.numeric = 2 * numbers[self.codes].sum() > (~blank)[self.codes].sum()
        if self.numeric:
            self.gaps = blank

    def _among(self, words: Iterable[str]) -> np.ndarray:
        return np.array([text.lower() in words for text in self.texts], dtype=bool)

    @property
    def mark(self) -> str | None:
        """The decimal mark, if the column alone shows it."""
        lead = int(self.fits["."].sum() - self.fits[","].sum())
        return None if not self.numeric or lead == 0 else "." if lead > 0 else ","

    @property
    def ambiguity(self) -> AmbiguousNumber | None:
        """The first number whose value hangs on a decimal mark that the column does not show."""
        if self.numeric and not self.mark:
            for code in np.flatnonzero(self.fits["."] & self.fits[","]):
                if found := re.search("[.,]", self.texts[code]):
                    return AmbiguousNumber(
                        int(np.argmax(self.codes == code)), self.texts[code], found[0]
                    )
        return None

    def values(self, mark: str) -> np.ndarray:
        """Return floats if every cell is a number or a gap, and text otherwise. Gaps are NaN."""
        if not self.numeric:
            return np.where(self.gaps, np.nan, np.array(self._labels(), dtype=object))[self.codes]
        fits = self.fits[mark]
        plain = [
            signed.translate(_PLAIN[mark]) if fit else text
            for text, signed, fit in zip(self.texts, self.signed, fits, strict=True)
        ]
        cells = np.where(self.gaps, np.nan, np.array(plain, dtype=object))
        serials = any(len(text) > 15 and text.isdigit() for text in plain)  # Too long for a float.
        if (fits | self.gaps).all() and not serials:
            cells = cells.astype(float)
        return cells[self.codes]

    def _labels(self) -> list[str]:
        """Give each label its commonest spelling. In codes, such as Aa and AA, case matters."""
        keys = [fold(text) for text in self.texts]
        if len(set(keys)) > MAX_LABELS or all(len(key) < 3 or key in GAPS for key in keys):
            return self.texts
        rising = np.argsort(-np.bincount(self.codes), kind="stable")[::-1]
        spelling = {keys[code]: self.texts[code] for code in rising}
        return [spelling[key] for key in keys]
