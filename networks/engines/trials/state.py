"""One run of trials in progress."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from networks.engines.trials.words import Words


class Tally(NamedTuple):
    """How many copies of a neuron show 0 and 1 in each trial. The rest are silent.

    Where a soft rule reads the channel's own output, `values` has rows of real values or symbols,
    and `repeats` says how many copies each entry stands for.
    """

    zeros: Any  # Each field is an array, or None where no reader needs it.
    ones: Any
    values: Any = None
    repeats: Any = None


class Probe(NamedTuple):
    """In the trials of word w, force one copy of the neuron `nodes[w]` to flip, or not to."""

    nodes: NDArray[np.intp]
    flip: bool


class NoiselessTieError(Exception):
    """A vote of the noiseless network tied. The argument is its node."""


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
    tallies: dict[int, Tally] = field(default_factory=dict)
    flip_rates: dict[object, Floats] = field(default_factory=dict)
