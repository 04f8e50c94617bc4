"""One run of trials in progress, and the measured rows that are drawn into it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from networks.engines.trials import words
from networks.engines.trials.words import Words
from networks.measurement.table import Table
from networks.rules.base import Tally

DRAWN = np.empty((0, 0), np.uint64)  # The faults of a run that draws its own.


class Probe(NamedTuple):
    """In the trials of word w, force one copy of the neuron `nodes[w]` to flip, or not to."""

    nodes: NDArray[np.intp]
    flip: bool


@dataclass
class State:
    """The values that are still to be read.

    A single neuron has a row of `ones`, and of `heard` if it can fail: where it is silent, its
    row of `ones` means nothing.
    """

    rng: np.random.Generator
    ones: Words
    heard: Words
    probe: Probe | None
    labels: dict[int, str]  # How an error names each node of the noiseless network.
    faults: Words = field(default_factory=lambda: DRAWN)  # A row for each site, if they are given.
    tallies: dict[int, Tally] = field(default_factory=dict)
    flip_rates: dict[object, Floats] = field(default_factory=dict)


class RowDraw(NamedTuple):
    """All the measured nodes of a network.

    Attributes
    ----------
    rows, source
        The rows of words that they fill, and the one that holds the truth, or -1.
    cells
        For each node and each row of the table, 2 × the chance of a 1 - 1, and NaN for a gap.
    ladder
        The running total of the rows' probabilities: from 0 to 1 within the class 0, and from 1 to
        2 within the class 1.
    """

    rows: NDArray[np.intp]
    source: int
    cells: Floats
    ladder: Floats

    @classmethod
    def of(cls, table: Table, positions: list[int], rows: list[int], source: int) -> "RowDraw":
        """Prepare to draw the columns at these `positions`."""
        order = np.argsort(table.truth, kind="stable") if table.labels else slice(None)
        ladder = np.cumsum(table.probabilities(0.5)[order]) * (2 if table.labels else 1)
        return cls(np.array(rows), source, table.values[order].T[positions], ladder)

    def run(self, state: State) -> None:
        """Draw a row for each trial, given its truth, and send that row's cells."""
        rng, trials = state.rng, 64 * state.ones.shape[1]
        truth = 0 if self.source < 0 else words.unpack(state.ones[self.source])
        drawn = self.ladder[:-1].searchsorted(truth + rng.random(trials), "right")
        for row, cells in zip(self.rows, self.cells, strict=True):
            sure = (abs(cells) == 1).all()
            bar = 0 if sure else rng.uniform(-1, 1, trials)
            state.ones[row] = words.pack(np.nan_to_num(cells)[drawn] > bar)
            if len(state.heard):
                state.heard[row] = words.pack(~np.isnan(cells)[drawn])
