"""The frontier's states: the values of the living variables packed in words, with log weights."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from channels.numerics.logarithms import log_sum
from networks.engines.factors.network import Variable

_WORD = 63
_INDEX_BITS = 26
_SCRAMBLE = 0x2545F4914F6CDD1D


class Slot(NamedTuple):
    """Where a variable's value is kept."""

    word: int
    shift: int
    mask: int


class Layout:
    """A slot for each variable, which is reused once its last reader is done.

    `operations` and `memory` are the costs of a whole sweep for each state that it keeps.
    """

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        last = {parent: i for i, variable in enumerate(variables) for parent in variable.parents}
        self.dying = [[p for p in each.parents if last[p] == i] for i, each in enumerate(variables)]
        self.slots: list[Slot] = []
        free: dict[int, list[Slot]] = defaultdict(list)
        word = used = 0
        for variable, dying in zip(variables, self.dying, strict=True):
            for parent in dying:
                free[self.slots[parent].mask].append(self.slots[parent])
            bits = (variable.table.size - 1).bit_length()
            mask = (1 << bits) - 1
            if not free[mask]:
                word, used = (word, used) if used + bits <= _WORD else (word + 1, 0)
                free[mask].append(Slot(word, used, mask))
                used += bits
            self.slots.append(free[mask].pop())
        self.words = word + 1
        outcomes = [variable.table.logs.shape[-1] for variable in variables]
        self.outcomes = max(outcomes)
        self.operations = sum(outcomes) * (28.0 + 9 * self.words)
        self.memory = self.outcomes * (60.0 + 24 * self.words)
        self.roundings = sum(
            4 + len(variable.parents) + count * math.prod(variables[p].table.size for p in dying)
            for variable, count, dying in zip(variables, outcomes, self.dying, strict=True)
        )


class States:
    """Disjoint events, each of which fixes the value of every living variable."""

    MOST = 2**_INDEX_BITS

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._keys: NDArray[np.int64] = np.zeros((layout.words, 1), np.int64)
        self._logs: Floats = np.zeros(1)

    def ties(self, number: int) -> bool:
        """Say whether the vote behind a variable ties in any state."""
        ties = self._layout.variables[number].table.ties
        return ties is not None and bool(ties.reshape(-1, 2)[self._rows(number)].any())

    def advance(self, number: int, width: int) -> float:
        """Draw one more variable, keep at most `width` states, and return the log mass dropped."""
        layout, rows = self._layout, self._rows(number)
        table, (word, shift, _) = layout.variables[number].table, layout.slots[number]
        outcomes = table.logs.shape[-1]
        logs = table.logs.reshape(-1, outcomes).take(rows, 0)
        logs += self._logs[:, None]
        logs = logs.ravel()
        # Merging will thin the states, so more may be kept until then.
        kept, dropped = _heaviest(logs, width * 5 // 4 if layout.dying[number] else width)
        origins = kept // outcomes
        values = kept - origins * outcomes
        if table.targets is not None:
            values = table.targets.ravel().take(rows.take(origins) * outcomes + values)
        for slot in map(layout.slots.__getitem__, layout.dying[number]):
            self._keys[slot.word] &= ~(slot.mask << slot.shift)
        self._keys, self._logs = self._keys.take(origins, 1), logs.take(kept)
        self._keys[word] |= values << shift
        if layout.dying[number]:
            self._merge()
        return dropped

    def distribution(self) -> Floats:
        """Return the log weight of each value of the last variable."""
        values = self._values(-1)
        size = self._layout.variables[-1].table.size
        return np.array([log_sum(self._logs[values == value]) for value in range(size)])

    def _values(self, number: int) -> NDArray[np.int64]:
        word, shift, mask = self._layout.slots[number]
        values: NDArray[np.int64] = self._keys[word] >> shift
        values &= mask
        return values

    def _rows(self, number: int) -> NDArray[np.int64]:
        """The row of a variable's table in each state."""
        variables = self._layout.variables
        rows = np.zeros(len(self._logs), np.int64)
        for parent in variables[number].parents:
            rows *= variables[parent].table.size
            rows += self._values(parent)
        return rows

    def _merge(self) -> None:
        """Add up equal states.

        Sorting a hash with the position in its low bits is several times quicker than `argsort`.
        A collision can only leave equal states apart, which costs room and not truth.
        """
        order = self._keys[0] * _SCRAMBLE
        for word in self._keys[1:]:
            order ^= order >> 29
            order += word
            order *= _SCRAMBLE
        order &= -self.MOST
        order |= np.arange(len(order))
        order.sort()
        order &= self.MOST - 1
        keys, logs = self._keys.take(order, 1), self._logs.take(order)
        fresh = np.ones(len(logs), bool)
        fresh[1:] = (keys[:, 1:] != keys[:, :-1]).any(0)
        starts, repeats = np.flatnonzero(fresh), np.flatnonzero(~fresh)
        self._keys, self._logs = keys.take(starts, 1), logs.take(starts)
        np.logaddexp.at(self._logs, repeats - np.arange(1, len(repeats) + 1), logs.take(repeats))


def _heaviest(logs: Floats, count: int) -> tuple[NDArray[np.intp], float]:
    """The places of at most `count` of the largest log weights, and the log sum of the others."""
    keep = logs > -np.inf
    if np.count_nonzero(keep) <= count:
        return np.flatnonzero(keep), -math.inf
    floor = np.partition(logs, -count)[-count]
    keep = logs > floor
    keep[np.flatnonzero(logs == floor)[: count - np.count_nonzero(keep)]] = True
    light = logs.take(np.flatnonzero(~keep))
    return np.flatnonzero(keep), float(log_sum(light))
