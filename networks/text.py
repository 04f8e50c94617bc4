"""Numbers as text, with their digits kept beyond the range of a float."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.logarithms import decimal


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
    return decimal(logarithm, digits).removesuffix(".0")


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


def rough_text(value: float, error: float) -> str:
    """Return a number in [0, 1] that may be off by `error`, up to its first doubtful digit.

    Examples
    --------
    >>> rough_text(0.390479, 0.004), rough_text(0.000123, 0.0004)
    ('about 0.39', 'below 0.00052')
    """
    if error > value:
        return f"below {min(1, value + error):.2g}"
    digits = 1 + int(math.log10(value / error)) if error else 6
    return f"about {value:.{min(digits, 6)}g}"


def capacity_text(result: _HasCapacity, digits: int = 6) -> str:
    """Return the capacity of a channel or a reduction, with its unit."""
    if getattr(result, "certainty", "exact") != "exact":
        return f"{rough_text(math.exp(result.log_capacity), _capacity_uncertainty(result))} bit"
    return f"{probability_text(result.log_capacity, digits)} bit"


def risk_text(result: Any) -> str:
    """Return a reduction's risk, with only two digits unless it is exact."""
    return probability_text(result.log_risk, 6 if result.certainty == "exact" else 2)


def flips_text(result: Any, both: bool = False) -> str:
    """Return a reduction's p01 and p10 if they are known to differ, or if `both` are wanted."""
    p01, p10 = flips = float(result.channel.p01), float(result.channel.p10)
    if result.certainty == "exact":
        text = channel_text(result.channel)
        return text if p01 != p10 else f"p01 {text}, p10 {text}" * both
    if abs(p01 - p10) > min(uncertainties := flip_uncertainties(result)) or both:
        return "p01 {}, p10 {}".format(*map(rough_text, flips, uncertainties))
    return ""


def flip_uncertainties(result: Any) -> list[float]:
    """Return how far a reduction's p01 and p10 could each be off, with its crossover in bounds."""
    low, high = result.interval
    error = max(high - result.crossover, result.crossover - low)
    power = 0.5 if result.rows else 1  # A class has its share of the rows, and of their evidence.
    return [error / share**power if share else 1.0 for share in (1 - result.prior, result.prior)]


def _capacity_uncertainty(result: Any) -> float:
    """Return how far the capacity moves if both flips are as far off as they could be."""
    flips = np.array([result.channel.p01, result.channel.p10])
    steps = np.array(flip_uncertainties(result))
    ends = BinaryChannel(*np.clip([flips - steps, flips + steps], 0, 1).T)
    return float(np.abs(ends.capacity - result.capacity).max())


def several(count: int, noun: str) -> str:
    """Return a count with its noun."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def excerpt(items: Sequence[object], most: int) -> list[str]:
    """Return a line for each item, with the middle of a long sequence left out."""
    if len(items) <= most:
        return [str(item) for item in items]
    half = most // 2
    gap = f"... {len(items) - 2 * half:,} more ..."
    return [*map(str, items[:half]), gap, *map(str, items[-half:])]
