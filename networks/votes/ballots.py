"""Votes and truth in any layout, checked and brought to one entry for each vote."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from channels.numerics.checks import Indices, Mask
from networks.errors import listing
from networks.votes.layout import MAX_CLASSES, Layout, one_truth_each
from networks.votes.sheets import Encoder, Sheet, as_list, identity

MAX_CELLS = 5 * 10**7
_FEW_ROWS = 10
_HINT = "give it as a gap if it is one, or give all the labels if it is a class"


class Ballots(NamedTuple):
    """The `item`, `voter` and `vote` of each vote cast, and each item's `truth`, or -1.

    All are positions in `items`, `voters` and `labels`. Every item has a vote.
    """

    item: Indices
    voter: Indices
    vote: Indices
    truth: Indices
    items: "pd.Index[Any]"
    voters: list[Hashable]
    labels: tuple[Hashable, ...]
    notes: list[str]

    def counts(self) -> csr_array:
        """Return how many votes each label has, as items × labels."""
        return self._matrix(self.vote, len(self.labels))

    def marks(self) -> csr_array:
        """Return a 1 for each vote, as items × (voters × labels)."""
        size = len(self.labels)
        return self._matrix(self.voter * size + self.vote, len(self.voters) * size)

    def _matrix(self, columns: Indices, width: int) -> csr_array:
        return csr_array((np.ones(len(columns)), (self.item, columns)), (len(self.items), width))


def read_ballots(layout: Layout, classes: Any = ()) -> Ballots:
    """Return the votes cast, with identical repeats counted once. `classes` may name the labels."""
    sheet, labels, items, voters = layout.sheet, layout.labels, Encoder(identity), Encoder(identity)
    true = len(labels.values)
    grid = np.array([labels(sheet.table[column]) for column in layout.columns], dtype=np.intp).T
    if not (grid >= 0).any():
        raise ValueError(f"{sheet.name} holds no votes")
    named = labels(pd.Series(classes, dtype=object)) if (classes := as_list(classes)) else None
    _check_labels(layout, grid, true, named)
    if named is None and layout.voter is None and len(labels.values) > 2:
        _check_voters(layout, grid, true)
    rows, who = np.nonzero(grid >= 0)
    votes, what, truth, names = grid[rows, who], rows, layout.truth, layout.columns
    index = sheet.table.index if sheet.has_row_names else pd.RangeIndex(len(truth), name="item")
    notes = list(layout.notes)
    if layout.voter is not None:
        who, names = _names(sheet, layout.voter, voters)[rows], voters.values
    if layout.item is not None:
        codes = _names(sheet, layout.item, items)
        what, truth = codes[rows], one_truth_each(sheet, codes, truth, items)[:-1]
        index = pd.Index(items.values, name=layout.item)
        pairs = what * len(names) + who
        if (again := _repeats(pairs)).any():
            if (differs := again & ~_repeats(pairs * len(labels.values) + votes)).any():
                first = differs.argmax()
                raise ValueError(
                    f"{sheet.place(rows[first])}: {names[who[first]]!r} votes a second time on "
                    f"item {items.values[what[first]]!r}, and differently; keep one vote, or give "
                    "each sample its own voter name"
                )
            what, who, votes = what[~again], who[~again], votes[~again]
            notes.append(f"Identical repeats count once, which leaves out {again.sum():,} votes.")
    if true > 2 and named is None and (never := labels.values[true:]):
        notes.append(f"Votes for {listing(never)}, which no truth has, are wrong and not gaps.")
    if (cells := len(names) * len(labels.values) ** 2) > MAX_CELLS:
        raise ValueError(f"voters × labels² may be at most {MAX_CELLS:,}, got {cells:,}")

    order, heard = labels.order(), np.bincount(what, minlength=len(truth)) > 0
    ranks = np.append(np.argsort(order), -1)
    values = tuple(labels.values[code] for code in order)
    what = (np.cumsum(heard) - 1)[what]
    return Ballots(what, who, ranks[votes], ranks[truth[heard]], index[heard], names, values, notes)


def _repeats(codes: Indices) -> Mask:
    return np.asarray(pd.Index(codes).duplicated())


def _names(sheet: Sheet, column: Hashable, encoder: Encoder) -> Indices:
    codes = encoder(sheet.table[column])
    if (codes < 0).any():
        raise ValueError(f"{sheet.place(codes.argmin())}: {column!r} is empty")
    return codes


def _check_voters(layout: Layout, grid: Indices, true: int) -> None:
    """Refuse a column of a wide table that mostly holds labels of its own, as one of names does."""
    size = len(layout.labels.values)
    counts = np.array([np.bincount(column + 1, minlength=size + 1)[1:] for column in grid.T])
    own = (np.count_nonzero(counts, axis=0) == 1) & (np.arange(size) >= true)
    if (strange := 2 * counts @ own > counts.sum(axis=1)).any():
        raise ValueError(
            f"{layout.sheet.name}: column {layout.columns[strange.argmax()]!r} mostly holds values "
            "that no other does, so it is no voter; ignore it, or name the item, voter and vote "
            "columns of a table with a row for each vote, or give all the labels"
        )


def _check_labels(layout: Layout, grid: Indices, true: int, named: Indices | None) -> None:
    """Refuse what is more likely a gap, a slip or a score than a class.

    The labels below the number `true` are those of the truth, and `named` are the user's.
    """
    values = layout.labels.values
    allowed = np.ones(len(values), np.bool_)
    votes = np.bincount(grid.ravel() + 1, minlength=len(values) + 1)[1:]
    if named is not None:
        allowed = np.isin(np.arange(len(values)), named)
        if not allowed[:true].all():
            raise ValueError(f"the truth has {values[allowed.argmin()]!r}, but labels does not")
    elif true in (1, 2):  # If the truth has one label, the votes supply the other.
        allowed[true + np.argsort(-votes[true:], kind="stable")[2 - true :]] = False
    elif not true:
        allowed[:] = [not isinstance(value, float) for value in values]
    else:
        # Beside two classes, a row of totals or a slip would pass for a third.
        truths = np.bincount(layout.truth + 1, minlength=true + 1)[1:]
        lone = true == 3 and truths.min() == 1 and truths.sum() > _FEW_ROWS
        if lone or (np.count_nonzero(votes) == 2 and true == len(values)):
            odd = values[truths.argmin() if lone else votes.argmin()]
            where = "one row alone" if lone else "no vote"
            raise ValueError(f"the truth's {odd!r:.60} is a third label, in {where}; {_HINT}")
    if not allowed.all():
        row, place = np.argwhere(~np.append(allowed, True)[grid])[0]
        kept = [values[code] for code in layout.labels.order() if allowed[code]]
        fault = (
            "a third label, beside {!r} and {!r}".format(*kept) if len(kept) == 2 else "no label"
        )
        raise ValueError(
            f"{layout.sheet.place(row)}, column {layout.columns[place]!r}: "
            f"{values[grid[row, place]]!r:.60} is {fault}; {_HINT}"
        )
    if len(values) > MAX_CLASSES:
        raise ValueError(
            f"votes may have {MAX_CLASSES:,} labels, got {len(values):,}; for free answers, give a "
            "table of right and wrong"
        )
