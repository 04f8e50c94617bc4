"""Shades for numbers. They differ in lightness, so they survive colour blindness and grey print."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

INK, FAINT, PAPER, NEUTRAL, ADDED = "#1a1a1a", "#6b6b6b", "#ffffff", "#ededed", "#d55e00"
_BLUES = ((234, 243, 251), (176, 212, 236), (100, 165, 212), (22, 90, 160))
_ORANGES = ((254, 243, 228), (252, 208, 150), (235, 150, 60), (160, 72, 6))  # Below zero.
_STEPS = 5
_LINEAR_RANGE = 50  # Values that span a larger factor get a logarithmic scale.
_MOST_DECADES = 15


class Scale(NamedTuple):
    """Shades for sizes from `low` to `high`. It is logarithmic unless `low` is 0."""

    low: float
    high: float
    signed: bool

    @classmethod
    def of(cls, values: Iterable[float], usual: float) -> "Scale | None":
        """Return a scale with round ends that holds values other than 0, or None without any.

        It ends at `usual` if that suits them, so that shades can be compared between pictures.
        """
        numbers = list(values)
        if not numbers:
            return None
        low, high = (min(max(pick(map(abs, numbers)), 1e-280), 1e300) for pick in (min, max))
        top = math.ceil(math.log10(high) - 1e-9)
        if high > _LINEAR_RANGE * low:
            decades = min(_MOST_DECADES, top - math.floor(math.log10(low) + 1e-9))
            stride = math.ceil(decades / _STEPS)
            span = stride * math.ceil(decades / stride)
            return cls(10.0 ** (top - span), 10.0**top, min(numbers) < 0)
        if usual / 12 <= high <= usual:
            return cls(0.0, usual, min(numbers) < 0)
        ends = (share * 10.0**top for share in (0.25, 0.5, 1, 2.5))
        return cls(0.0, next(end for end in ends if end >= high * (1 - 1e-9)), min(numbers) < 0)

    @property
    def ticks(self) -> list[float]:
        """The values that a legend shows."""
        if self.low:
            decades = round(math.log10(self.high / self.low))
            sizes = [self.low * 10.0**k for k in range(0, decades + 1, math.ceil(decades / _STEPS))]
        else:
            sizes = [self.high * step / _STEPS for step in range(1, _STEPS + 1)]
        return [*(-size for size in sizes[::-2] if self.signed), 0.0, *sizes]

    def paint(self, value: float) -> tuple[str, str]:
        """Return the fill for a value, and the colour of text on it."""
        if not value:
            return PAPER, INK
        share = abs(value) / self.high
        if self.low:
            share = 1 + (math.log(abs(value)) - math.log(self.high)) / math.log(
                self.high / self.low
            )
        stops = np.array(_BLUES if value > 0 else _ORANGES).T
        red, green, blue = (round(np.interp(3 * share, range(4), part)) for part in stops)
        return f"#{red:02x}{green:02x}{blue:02x}", PAPER if share > 0.78 else INK
