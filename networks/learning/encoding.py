"""The one encoder: from a table with text, gaps and ids to the numbers that neurons read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from channels.numerics.checks import Array, Floats, Indices
from networks.copies import copy_groups
from networks.files.cells import GAPS, fold
from networks.learning.privacy import FEWEST
from networks.learning.samples import (
    Cells,
    Words,
    as_array,
    as_labels,
    blocks,
    column_names,
    listed,
    require_classes,
)

MAX_CATEGORIES = 100
MAX_NUMBERS = 2**28  # In a table that had to be encoded, and so copied.
FEW = 20  # A column with no more values than this may list grades, such as 1, 2 and 3+.
SURVEYED = 2**21  # Cells among which gap codes and medians are sought.
FAR = 8  # Median absolute deviations, or 5.4 standard deviations of a normal column.
ID = "an id"

_NO_NUMBER = GAPS | {"?", "-", "–", "—", "none", "missing", "unknown"}
_NUMBER_LIKE = re.compile(r"\W{0,2}\d+([\s,.'’]\d{3})*([.,]\d+)?\s?\D{0,3}")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|unnamed: 0)|.*[a-z]I[Dd]")
_SERIAL_NAME = re.compile(r"(.*[\W_])?(no|nr|number|key|serial|row)\.?", re.IGNORECASE)
_CODE = re.compile(r"-.*|(99+\d?|77+|88+)\.\d+|\d{5,}\..*|.*e\+.*")


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """How each column, given by its position, becomes numbers. It holds no value of a single row.

    Attributes
    ----------
    width
        The number of columns.
    fills
        For each column of numbers, the value that stands in for a gap: about its median.
    gaps
        The columns that had gaps, with their codes for one. Each gets an input that marks its gaps.
    categories
        For each column of text, the values that get an input. Any other value lights none.
    left_out
        The columns that are not read, with the reason.
    """

    width: int
    fills: dict[int, float]
    gaps: dict[int, list[float]]
    categories: dict[int, list[str]]
    left_out: dict[int, str]

    @classmethod
    def of(cls, saved: Mapping[str, Any]) -> "Encoder":
        """Return the encoder whose `vars` were saved as JSON."""
        fills, gaps, categories, left_out = (
            {int(place): value for place, value in dict(saved[part]).items()}
            for part in ("fills", "gaps", "categories", "left_out")
        )
        places = sorted([*fills, *categories, *left_out])
        if places != list(range(len(places))) or gaps.keys() - fills.keys():
            raise ValueError("its encoder does not fit its columns")
        return cls(
            len(places),
            {place: float(fill) for place, fill in fills.items()},
            {place: list(map(float, codes)) for place, codes in gaps.items()},
            {place: list(map(str, words)) for place, words in categories.items()},
            left_out,
        )

    @property
    def plain(self) -> bool:
        """Whether the inputs are just the columns."""
        return len(self.fills) == self.width and not self.gaps

    def names(self, columns: tuple[Any, ...] | None = None) -> list[Any]:
        """Return the name of each input."""
        names = columns or range(self.width)
        return [
            *(names[place] for place in self.fills),
            *(f"{names[place]} is missing" for place in self.gaps),
            *(f"{names[j]} = {word}" for j, words in self.categories.items() for word in words),
        ]

    def notes(self, columns: tuple[Any, ...] | None = None) -> dict[str, str]:
        """Say which columns were ignored, read as text, or had gaps."""
        names = columns or range(self.width)
        parts = {
            "ignored": [f"{names[j]!r} ({why})" for j, why in self.left_out.items()],
            "text": [f"{names[j]!r} ({len(words)})" for j, words in self.categories.items()],
            "gaps": [
                repr(names[j]) + "".join(f" ({code:g})" for code in codes)
                for j, codes in self.gaps.items()
            ],
        }
        return {title: listed(items) for title, items in parts.items() if items}

    def __call__(self, samples: Any, columns: tuple[str, ...] | None = None) -> Array:
        """Return the inputs for new rows. A data frame's `columns` are taken by name."""
        cells = Cells.of(samples, columns, self.width, unread=self.left_out)
        cells.check(self.fills, _NO_NUMBER)
        return self.encode(cells)

    def encode(self, cells: Cells) -> Array:
        """Return the inputs for checked cells: the table itself, if nothing has to change."""
        if self.plain and not cells.has_gap.any():
            return cells.numbers
        rows, width = len(cells.numbers), len(self.names())
        if rows * width > MAX_NUMBERS:
            raise ValueError(
                f"a table with text or gaps may give {MAX_NUMBERS:,} numbers, "
                f"got {rows:,} rows of {width:,}"
            )
        inputs, start = np.zeros((rows, width)), len(self.fills) + len(self.gaps)
        places, fills = list(self.fills), np.array(list(self.fills.values()))
        marked = np.searchsorted(places, list(self.gaps))
        for block in blocks(rows, width):
            values = cells.numbers[block][:, places].astype(float)
            absent = np.isnan(values)
            for place, codes in zip(marked, self.gaps.values(), strict=True):
                absent[:, place] |= np.isin(values[:, place], codes)
            inputs[block, :start] = np.c_[np.where(absent, fills, values), absent[:, marked]]
        for place, known in self.categories.items():
            kinds, words = cells.text(place)
            lit = {fold(word): at for at, word in enumerate(known)}
            lit |= {word: at for at, word in enumerate(known)}  # Aa may be another than AA.
            at = np.array([lit.get(word, lit.get(fold(word), -1)) for word in words])[kinds]
            inputs[at >= 0, start + at[at >= 0]] = 1
            start += len(known)
        return inputs


class Labelled(NamedTuple):
    """Encoded samples, with each row's class as a position in `classes`, and its copies' group."""

    table: Array  # Numbers of any type, perhaps on disk, so it is never copied whole.
    codes: Indices
    classes: Array
    columns: tuple[str, ...] | None
    encoder: Encoder
    groups: Indices
    weights: Floats | None


def labelled(samples: Any, labels: Any, weights: Any = None) -> Labelled:
    """Check and encode a training set. Rows that weigh nothing are dropped."""
    cells = Cells.of(samples)
    classes, codes = as_labels(labels, len(cells.numbers))
    if weights is not None:
        weights = checked_weights(weights, len(codes))
        if not (kept := weights > 0).all():
            rest = samples[kept] if hasattr(samples, "iloc") else as_array(samples)[kept]
            return labelled(rest, classes[codes[kept]], weights[kept])
    require_classes(classes)
    if len(classes) > max(20, len(codes) / 2):
        raise ValueError(
            f"labels must name classes, got {len(classes)} different values in {len(codes)} rows"
        )
    texts = [place for place in cells.words if _is_text(cells, place)]
    left_out = dict.fromkeys(_ids(cells, codes, texts), ID)
    cells.check(set(range(len(cells.names))).difference(texts, left_out), _NO_NUMBER)
    # What a copied row shows is no commoner for it, so the encoder is fitted again without copies.
    encoder = _fit(cells, np.arange(len(codes)), texts, left_out)
    groups = copy_groups(_compact(cells, encoder), codes)
    if groups.max() + 1 < len(codes):
        encoder = _fit(cells, np.unique(groups, return_index=True)[1], texts, left_out)
    table = encoder.encode(cells)
    return Labelled(table, codes, classes, column_names(samples), encoder, groups, weights)


def checked_weights(weights: Any, rows: int) -> Floats:
    """Return the weights of so many rows."""
    values = np.asarray(weights, float)
    if values.shape != (rows,):
        raise ValueError(f"weights must be one for each of {rows} rows, got shape {values.shape}")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise ValueError("weights must be finite and not negative, and not all zero")
    return values


def _compact(cells: Cells, encoder: Encoder) -> Array:
    """Return one number for each cell that is read, since copies are sought column by column."""
    texts = [cells.words[place].codes for place in encoder.categories]
    numbers = replace(encoder, gaps={}, categories={}).encode(cells)
    return np.column_stack([numbers, *texts]) if texts else numbers


def _is_text(cells: Cells, place: int) -> bool:
    """Tell a column of categories or names from one of numbers, some of which may be misspelt."""
    codes, words = cells.words[place]
    unread = np.unique(codes[np.isnan(cells.numbers[:, place])]).tolist()
    odd = [code for code in unread[:1000] if fold(words[code]) not in _NO_NUMBER]
    if not odd:
        return False
    if len(words) <= FEW and (len(unread) == len(words) or np.bincount(codes)[odd].min() >= FEWEST):
        return True
    others = sum(not _NUMBER_LIKE.fullmatch(words[code]) for code in odd)
    return others * max(1, len(unread) / 1000) > len(words) / 5


def _ids(cells: Cells, codes: Indices, texts: list[int]) -> list[int]:
    """Return the columns that name or count the rows, unless there are no others.

    In an export that is sorted by class, they would give the class away.
    """
    head, rows, found = cells.numbers[:FEW], len(codes), []
    ordered = np.sort(head, axis=0)
    serial = (head == np.rint(head)).all(axis=0) & (ordered[1:] != ordered[:-1]).all(axis=0)
    by_class = np.count_nonzero(np.diff(codes)) == codes.max()
    for place, name in enumerate(cells.names):
        named = isinstance(name, str) and _ID_NAME.fullmatch(name)
        if named or place in texts:
            count = len(cells.text(place).words)
            if (named and count > min(10, rows - 1)) or count > max(FEW, 0.9 * rows):
                found.append(place)
        elif serial[place] and rows >= FEW:
            values = cells.numbers[:, place].astype(float)
            sure = np.ptp(values) < 1.25 * rows or _SERIAL_NAME.fullmatch(str(name))
            rising = by_class and len(np.unique(np.sign(np.diff(values)))) == 1
            if (sure or rising) and len(np.unique(np.rint(values))) == rows:
                found.append(place)
    return found if len(found) < len(cells.names) else []


def _fit(cells: Cells, rows: Indices, texts: list[int], ids: dict[int, str]) -> Encoder:
    """Fit an encoder to these rows. It sees no class, so it cannot flatter a forecast."""
    width = len(cells.names)
    encoder = Encoder(width, {}, {}, {}, dict(ids))
    size = min(len(rows), 20_000, max(500, SURVEYED // width))
    survey = cells.numbers[np.sort(np.random.default_rng(0).permutation(rows)[:size])]
    survey = np.sort(np.array(survey.T, float, order="C"))  # Gaps come last.
    counts = size - np.isnan(survey).sum(axis=1)
    for place in sorted(set(range(width)) - ids.keys()):
        values = survey[place, : counts[place]]
        if place in texts:
            if common := _common(cells.words[place], rows):
                encoder.categories[place] = common
            else:
                encoder.left_out[place] = "its values seldom repeat"
        elif len(values) < min(FEWEST, size):
            encoder.left_out[place] = "nearly empty"
        else:
            if codes := _gap_codes(values):
                values = values[~np.isin(values, codes)]
            if codes or size - counts[place] >= FEWEST:
                encoder.gaps[place] = codes
            middle = values[max(0, len(values) // 2 - FEWEST) : len(values) // 2 + FEWEST]
            encoder.fills[place] = float(middle.sum()) / len(middle) * (len(middle) >= FEWEST)
    if len(encoder.left_out) == width:
        reasons = encoder.notes(tuple(cells.names))["ignored"]
        raise ValueError(f"no column is left to learn from: {reasons}")
    return encoder


def _common(column: Words, rows: Indices) -> list[str]:
    """Return a column's commonest values, or none if most of its cells are rare ones."""
    counts = np.bincount(column.codes[rows], minlength=len(column.words))
    common = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    common = common[counts[common] >= FEWEST]
    enough = 2 * counts[common].sum() >= len(rows)
    return sorted(column.words[code] for code in common) if enough else []


def _gap_codes(values: Floats) -> list[float]:
    """Return the values in a sorted column that stand for a gap, such as -9999.

    Such a value recurs, is written as codes are, and lies far from the others. The input that marks
    it keeps what it tells, so little is lost if it was a real value.
    """
    last = min(FEWEST, len(values)) - 1
    if not any(_CODE.fullmatch(str(values[end])) for end in (last, -1 - last)):
        return []
    distinct, counts = np.unique(values, return_counts=True)
    offsets = distinct - distinct[len(distinct) // 2]
    far = np.abs(offsets) > FAR * np.sort(np.abs(offsets))[len(distinct) // 2]
    far[0] |= len(distinct) > FEW and distinct[0] <= -1 and distinct[1] >= 0
    suspects = far & (counts >= FEWEST)
    codes = [
        float(distinct[at])
        for at in np.flatnonzero(suspects)
        if _CODE.fullmatch(str(distinct[at]))
        and (at == 0 or counts[~suspects & (offsets / offsets[at] > 0.5)].sum() < counts[at])
    ]
    return codes if len(codes) <= 4 else []  # More are the tail of a coarse column.
