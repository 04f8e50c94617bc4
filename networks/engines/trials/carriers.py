"""The channel of a tallied neuron or wire, in a run whose faults are given.

The binary digits of an exponential number E are independent, and the digit worth d has odds e^-d.
A normal number is a fair sign and a size with P(larger) = e^-E. So Gaussian noise is a row of
sites like any others, and raising their odds to one power makes the noise louder.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri_exp

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LN2
from networks.engines.trials import words
from networks.engines.trials.packed import Given, Link
from networks.engines.trials.state import State
from networks.model.parts import Noise
from networks.rules.base import UNSEEN, Tally

DIGITS: Floats = np.exp2(np.arange(-1.0, 10))  # Tails to 1e-444. Smaller digits are drawn afresh.
VALUE_COST = 100.0


class Carrier(NamedTuple):
    """A `link` of one row, and the sites of the sign and the digits if a real value is read."""

    link: Link
    digits: Given | None

    def carry(self, state: State, tally: Tally, noise: Noise) -> Tally:
        """Return the tally of one copy after its silence and its noise."""
        shape = 1, state.ones.shape[1]
        if (heard := self.link.speak(state, shape)) is not None:
            kept = words.unpack(heard[0]) > 0
            if tally.values is not UNSEEN:
                return tally._replace(repeats=tally.repeats * kept)
            tally = Tally(tally.zeros * kept, tally.ones * kept)
        if noise is None:
            return tally
        spoke = tally.zeros + tally.ones
        if self.digits is None:
            ones = spoke * words.unpack(self.link.send(state, words.pack(tally.ones > 0)[None])[0])
            return Tally(spoke - ones, ones)
        assert isinstance(noise, GaussianChannel)
        bits = words.unpack(self.digits.read(state))
        rest = -np.log1p(np.expm1(-DIGITS[0]) * state.rng.random(len(spoke)))
        scores = ndtri_exp(-(DIGITS @ bits[1:] + rest + LN2)) * (1 - 2.0 * bits[0])
        deviations = np.sqrt(np.where(tally.ones, noise.var1, noise.var0))
        values = np.where(tally.ones, noise.mean1, noise.mean0) + deviations * scores
        ratios = noise.log_likelihood_ratio(values)
        ones = spoke * np.where(ratios, ratios > 0, bits[0])
        return Tally(spoke - ones, ones, values[None], spoke[None] > 0)
