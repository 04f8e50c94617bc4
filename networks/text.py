"""Numbers as text, with their digits kept beyond the range of a float."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

from channels.binary import BinaryChannel


class _HasCapacity(Protocol):
    @property
    def log_capacity(self) -> Any: ...


def probability_text(logarithm: float, digits: int = 6) -> str:
    """Return the number whose natural logarithm is given.

    Examples
    --------
    >>> probability_text(math.log(0.25)), probability_text(-5000 * math.log(10))
    ('0.25', '1e-5000')
    """
    if logarithm > -700 or logarithm == -math.inf:
        return f"{math.exp(logarithm):.{digits}g}"
    power = logarithm / math.log(10)
    digits = min(digits, 13 - int(math.log10(-power)))  # The exponent uses up the rest.
    if digits < 1:
        return f"10^({power:.12g})"
    mantissa, _, carry = f"{10 ** (power % 1):.{digits - 1}e}".partition("e")
    return f"{float(mantissa):.{digits}g}e{math.floor(power) + int(carry)}"


def channel_text(channel: BinaryChannel, digits: int = 6) -> str:
    """Return a channel's crossover, or both its flip probabilities if they differ."""
    _, log_p01, log_p10, _, log_bias, sign = channel.logs.tolist()
    p01, p10 = probability_text(log_p01, digits), probability_text(log_p10, digits)
    if p01 != p10:
        return f"p01 {p01}, p10 {p10}"
    if p01 == "0.5" and log_bias > -math.inf:
        half = probability_text(log_bias - math.log(2), digits)
        return f"0.5 {'-' if sign > 0 else '+'} {half}"
    return p01


def capacity_text(result: _HasCapacity, digits: int = 6) -> str:
    """Return the capacity of a channel or a reduction, with its unit."""
    return f"{probability_text(result.log_capacity, digits)} bit"


def excerpt(items: Sequence[object], most: int) -> list[str]:
    """Return a line for each item, with the middle of a long sequence left out."""
    if len(items) <= most:
        return [str(item) for item in items]
    half = most // 2
    gap = f"... {len(items) - 2 * half:,} more ..."
    return [*map(str, items[:half]), gap, *map(str, items[-half:])]
