"""`from_votes`: from a table of votes to a `Panel`."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from networks.votes.ballots import read_ballots
from networks.votes.crowd import Crowd
from networks.votes.inference import check_inference
from networks.votes.layout import Reading, lay_out
from networks.votes.panel import Panel
from networks.votes.sheets import Sheet, as_list

_AT_RANDOM = "Voters are drawn at random for each item, and new items are like these."
_INFERRED = (
    "With no truth, the labels are inferred, and the rates assume independent voters. A mistake "
    "that most voters share cannot be seen, so the errors have no upper limit."
)


def from_votes(
    votes: Any,
    truth: Any = None,
    *,
    item_column: Hashable | None = None,
    voter_column: Hashable | None = None,
    vote_column: Hashable | None = None,
    ignore: Iterable[Hashable] = (),
    gap: Any = (),
    right: Hashable | None = None,
    labels: Iterable[Hashable] = (),
    rng: int | np.random.Generator | None = 0,
) -> Panel:
    """Measure a pool of voters, to forecast a panel of any size.

    Each item has its own chance q that a voter gets it wrong, which is why errors are correlated.
    The distribution of q is fitted to the votes on each true class: a beta distribution, unless the
    votes reject it. Of two classes, a majority of n voters then errs with probability

        Σ over the classes of P(class) E[P(Binomial(n, q) > n / 2)],

    with a tie counted as half. As n grows, this tends to the share of items with q > 1/2. Of more
    classes the vote is a plurality, and an item's wrong votes split by a Dirichlet distribution.

    The items that have a truth are the ones measured. If none has, the truth and each voter's
    channel are inferred by Dawid and Skene's method, which takes the voters to be independent.

    Parameters
    ----------
    votes
        An array of items × voters with NaN where no vote was cast, a data frame, or the path of a
        CSV file. A table is wide, with a column for each voter, or long, with a row for each vote.
        The labels may be any values. A voter's identical votes on one item count once.
    truth
        A value for each item, a table or file of items and their truth, or the name of a column
        of `votes`. By default, the column called "truth", if there is one.
    item_column, voter_column, vote_column
        The columns' names, where they are not usual ones such as "item", "worker" and "label".
    ignore
        Columns to leave out.
    gap
        A value, or several, that stand for no vote or no truth. Beside two other true labels, -1
        does so anyway.
    right
        The value that marks a right answer, in a table that says only who was right. The words
        "right" and "correct" are recognised, and so is a long table's column "correct".
    labels
        All the classes. They are needed if two are true and the votes name others as well.
    rng
        The seed or generator of the bootstrap.

    Returns
    -------
    Panel
        The voters' error rate and correlation, with `majority_error` and its interval for any size.

    Raises
    ------
    ValueError
        If a vote is no label, a voter votes both ways on an item, an item has two truths, or no
        item has two votes. The message names the row. The limits are 1,000 labels, and 5e7 for
        voters × labels².

    References
    ----------
    A. P. Dawid and A. M. Skene, "Maximum likelihood estimation of observer error-rates using the EM
    algorithm", Applied Statistics 28 (1979).

    Examples
    --------
    >>> panel = from_votes([[1, 1, 1], [0, 0, 0], [1, 1, 0], [1, 1, 1]], [1, 0, 1, 0])
    >>> print(f"{panel.majority_error(3):.3f} {panel.independent_error(3):.3f}")
    0.327 0.259
    >>> from_votes([["a", "a", "b"], ["b", "b", "b"], ["c", "a", "c"]]).inferred.tolist()
    ['a', 'b', 'c']
    """
    reading = Reading(item_column, voter_column, vote_column, gap, right, as_list(labels))
    layout = lay_out(Sheet.of(votes, "votes").without(ignore), truth, reading)
    ballots = read_ballots(layout, reading.labels)
    known = int((ballots.truth >= 0).sum())
    unknown, notes = len(ballots.truth) - known, [_AT_RANDOM, *ballots.notes]
    cast = np.bincount(ballots.item)[ballots.truth >= 0 if known else slice(None)]
    if cast.max() < 2:
        which = "some item with a truth" if known and unknown else "some item"
        raise ValueError(f"votes must hold two votes on {which} to show a correlation, got one")
    if not known:
        check_inference(ballots)
        notes.append(_INFERRED)
    elif unknown:
        notes.append(f"The {known:,} items with a truth are like the {unknown:,} without one.")
    return Panel(
        items=len(cast),
        votes=int(cast.sum()),
        with_truth=known,
        without_truth=unknown,
        votes_per_item=int(np.sort(cast)[(len(cast) - 1) // 2]),
        labels=ballots.labels,
        ignored=tuple(layout.ignored),
        assumptions=tuple(notes),
        _crowd=Crowd(ballots),
        _seed=int(np.random.default_rng(rng).integers(2**63)),
    )
