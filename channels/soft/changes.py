"""How a soft vote's error changes with each of its inputs, from one inversion.

The transform of the sum is the product of its inputs' transforms. So a small change in one input
multiplies the integrand by the relative change in that input's transform, and the rest is shared.
"""

import math

import numpy as np

from channels.numerics.checks import Complexes, Floats
from channels.numerics.logarithms import ignore_float_errors
from channels.soft import score_sum
from channels.soft.inputs import Inputs, SoftInputs, read_inputs
from channels.soft.inversion import Line, aliasing_period, saddle

_REACHES = 9 * 1.5 ** np.arange(8)  # Frequencies, per standard deviation of the sum.
_FAINT = math.log(1e-14)
_CANCELS = 0.03  # An integral this far below that of a normal sum has lost digits.


@ignore_float_errors
def changes(
    rule: str, inputs: Inputs, copies: list[int], level: float, lows: Inputs, highs: Inputs
) -> Floats | None:
    """Return the rise in p01 and p10 as one input goes from each of `lows` to that of `highs`.

    Each such pair must lie close on either side of one of the `inputs`. The result is None if the
    sum is not smooth enough for one line of integration.
    """
    whole, *ends = (
        read_inputs(*given)
        for given in [(inputs, None, copies), (lows, None, None), (highs, None, None)]
    )
    symmetric = not level and all(each.symmetric for each in (whole, *ends))
    found = []
    for sent in (0,) if symmetric else (0, 1):
        if (rises := _rises(rule, whole, ends, sent, -level if sent else level)) is None:
            return None
        found.append(rises)
    return np.column_stack([found[0], found[-1]])


def _rises(
    rule: str, whole: SoftInputs, ends: list[SoftInputs], sent: int, level: float
) -> Floats | None:
    total = score_sum(rule, whole, sent)._replace(threshold=level)
    if not total.groups or not (line := saddle(total)) or not line.variance:
        return None
    c, deviation = line.c, math.sqrt(line.variance)
    for reach in _REACHES / deviation:
        if not (line := total.tilt(c, reach)):
            return None
        if sum(n * np.log(one.envelope(reach)) for one, n in line.inputs) < _FAINT:
            break
    else:
        return None
    width = math.tau / aliasing_period(line, deviation)
    across = math.ceil(math.sqrt(reach / width))
    steps = width * np.arange(across, dtype=np.float64)
    starts, offsets = steps * across, steps + width / 2
    t = np.add.outer(starts, offsets).ravel()

    def log_transform(of: Line) -> Complexes:
        logs = [n * one.log_transform(starts, offsets).ravel() for one, n in of.inputs]
        return np.asarray(np.sum(logs, axis=0) + of.log_bound + 1j * t * of.mean)

    kernel = np.exp(log_transform(line) - line.log_bound) * width / (np.pi * (c + 1j * t))
    if not kernel.sum().real * (1 + c * deviation) > _CANCELS:
        return None
    rises = []
    for place in range(len(ends[0].copies)):
        alone = (score_sum(rule, end.select(slice(place, place + 1)), sent) for end in ends)
        low, high = (each.tilt(c, reach) for each in alone)
        if not (low and high):
            return None
        rises.append((kernel @ np.tanh((log_transform(high) - log_transform(low)) / 2)).real)
    return np.multiply(rises, 2 * math.exp(line.log_bound))
