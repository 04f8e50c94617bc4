"""Rules as counters: machines that read one input at a time and remember as little as they can."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from channels.numerics.checks import Floats, Indices
from channels.numerics.logarithms import ignore_float_errors
from channels.numerics.ties import chance_of_one, tolerance

_MOST_STATES = 2**16  # After any one input.
_MOST_FUTURES = 2**16
_MOST_MOVES = 2 * 10**7  # Over all inputs.


class TooManyStatesError(Exception):
    """A vote has too many different partial sums to count them."""


class Automaton(NamedTuple):
    """From state 0, input `i` leads to `moves[i][state, arrival]`. Arrival 2 is silence.

    The last state decides 1 with probability `chance[state]`.
    """

    moves: list[Indices]
    chance: Floats

    def tabulated(self) -> Floats:
        """Return the chance of deciding 1, with an axis for each input."""
        states = np.zeros((), np.intp)
        for move in self.moves:
            states = move[states]
        return self.chance[states]


def random_speaker(chances: Sequence[Sequence[float]]) -> Automaton:
    """Return the counter that follows a random speaker `i`, and gives 1 by `chances[i][bit]`.

    A third entry says that the input may be silent. The state is how many spoke, and their total.
    """
    base = 2 * len(chances)
    moves, heard = [], np.zeros(1)
    for zero, one, *silent in chances:
        steps = [base + zero, base + one, *silent]
        heard, move = np.unique(heard[:, None] + steps, return_inverse=True)
        moves.append(move.reshape(-1, len(steps)))
        _check(len(heard), len(chances))
    speakers, total = np.divmod(heard, base)
    return Automaton(moves, np.where(speakers, total / np.maximum(speakers, 1), 0.5))


@ignore_float_errors
def vote(scores: Sequence[Sequence[float]], threshold: float) -> Automaton:
    """Return the counter of a vote in which input `i` adds `scores[i][arrival]`.

    Partial sums are one state if no way of going on could tell them apart.
    """
    finite = [[score for score in row if math.isfinite(score)] or [0.0] for row in scores]
    total = sum(max(map(abs, row)) for row in finite)
    slack = tolerance(total)
    futures = _futures(finite, slack / 100)
    moves, margins = [], np.array([-threshold])
    for row, (future, complete) in zip(scores, futures, strict=True):
        reached = (margins[:, None] + row).ravel()  # NaN if conclusive inputs disagree.
        classes = future.searchsorted(reached - slack)
        classes += future.searchsorted(reached + slack, "right")
        keys = classes.astype(float)
        if not complete:  # Only sums that are already decided are known to be alike.
            undecided = (classes > 0) & (classes < 2 * len(future))
            keys[undecided] = -1 - _distinct(reached[undecided], slack / 100)[1]
        keys = np.where(np.isfinite(reached), keys, reached)
        _, first, move = np.unique(keys, return_index=True, return_inverse=True)
        moves.append(move.reshape(-1, len(row)))
        margins = reached[first]
        _check(len(margins), len(scores))
    return Automaton(moves, chance_of_one(np.where(np.isnan(margins), 0.0, margins), total))


def _futures(scores: list[list[float]], gap: float) -> list[tuple[Floats, bool]]:
    """After each input, the sorted margins that the later ones could cancel, and if that is all.

    Once there are too many, only the least and the greatest are kept.
    """
    future, complete = np.zeros(1), True
    futures = [(future, complete)]
    for row in scores[:0:-1]:
        future = _distinct((future[:, None] - row).ravel(), gap)[0]
        complete = complete and len(future) <= min(_MOST_FUTURES, _MOST_MOVES / len(scores))
        future = future if complete else future[[0, -1]]
        futures.append((future, complete))
    return futures[::-1]


def _distinct(sums: Floats, gap: float) -> tuple[Floats, Indices]:
    """Return the sums that differ by more than rounding, in order, and which each sum equals."""
    ordered = np.sort(sums)
    fresh = np.ones(len(sums), bool)
    fresh[1:] = ordered[1:] - ordered[:-1] > gap
    kept = ordered[fresh]
    return kept, kept.searchsorted(sums, "right") - 1


def _check(states: int, fan_in: int) -> None:
    if states > _MOST_STATES or states * fan_in > _MOST_MOVES:
        raise TooManyStatesError
