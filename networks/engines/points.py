"""Many values of a model's channels at once, as an array axis.

The model is planned once, with a stand-in for each channel that varies. A stand-in is an ordinary
crossover that equals no other, so the plan shares no work, and assumes no symmetry, that holds
only at some values.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import count

import numpy as np

from channels.binary import BSC, BinaryChannel
from channels.numerics.checks import Floats
from networks.model.parts import PERFECT, Noise, hard

SMALLEST = 1e-270  # Below this, underflow may have cost a plain probability its digits.


def stand_ins() -> Iterator[float]:
    """Yield probabilities that nobody would write."""
    return (0.1 + 2**0.5 * 1e-9 * number for number in count(1))


class Points:
    """The channel that each stand-in has at each of `size` points.

    An engine marks in `lost` the points whose digits it could not keep, and answers for them with
    any valid channel. They are then reduced one by one.
    """

    def __init__(self, values: Mapping[float, Floats], size: int, fresh: Iterator[float]) -> None:
        self.size, self.lost = size, np.zeros(size, bool)
        self._values, self._fresh = values, fresh
        self._made: dict[int, Noise] = {}
        self._channels: dict[Noise, BinaryChannel] = {}
        self.channel = cache(self._channel)

    def _channel(self, noise: Noise) -> BinaryChannel:
        """Return the hard decision after `noise`, which is an array of channels if it varies."""
        if noise in self._channels:
            return self._channels[noise]
        if isinstance(noise, float):
            return BSC(self._values.get(noise, noise))
        if isinstance(noise, BinaryChannel) and noise.given:
            return BinaryChannel(*(self._values.get(float(p), p) for p in noise.given))
        return hard(noise)

    def stand_in(self, channel: BinaryChannel) -> Noise:
        """Return the noise that stands for a computed channel, or an array of them."""
        if channel.shape and id(channel) not in self._made:
            p01, p10 = next(self._fresh), next(self._fresh)
            self._made[id(channel)] = noise = p01 if channel.symmetric else BinaryChannel(p01, p10)
            self._channels[noise] = channel
        return None if channel is PERFECT else self._made.get(id(channel), channel)
