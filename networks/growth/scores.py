"""What each candidate would do to the capacity of the whole network."""

from typing import NamedTuple

import numpy as np

from channels.binary import BSC, BinaryChannel
from channels.capacity import log_capacity_and_gap
from channels.cascades import cascade
from channels.numerics import logarithms
from channels.numerics.checks import Floats, Indices
from channels.numerics.logarithms import BIAS_SIGN, LN2, ignore_float_errors, log_difference, pack
from networks.growth.segments import Candidate, Segment
from networks.growth.series import Series
from networks.model.parts import PERFECT

_ROUNDING = 1e-12
_NEAR_HALF = 1e-6


class Scorecard(NamedTuple):
    """The candidates, with one entry each in the arrays.

    `change` is the relative gain in the capacity or in its gap to 1, whichever is smaller, and is
    0 within rounding. `log_rate` is ln|gain in bits / cost|, so neither underflows.
    """

    now: BinaryChannel
    candidates: list[tuple[Segment, Candidate]]
    after: BinaryChannel
    costs: Floats
    change: Floats
    log_rate: Floats


@ignore_float_errors
def score(series: Series, for_target: bool = False) -> Scorecard:
    """Put each candidate in place of its segment, and measure what the whole network gains.

    A network that inverts its bit or favours one can gain capacity by erring more. With
    `for_target`, the candidates of such a network are therefore scored by the crossover, unless
    that is too near 1/2 to tell them apart. Under an uneven prior or costs, they are
    scored by the risk.
    """
    candidates = [(segment, each) for segment in series.segments for each in segment.candidates()]
    places = [place for place, segment in enumerate(series.segments) for _ in segment.candidates()]
    stages = series.channels().logs
    changed = np.array([stages[0], *(each.result.channel.logs for _, each in candidates)])
    totals = _replaced(stages, np.array([0, *places]), changed)
    capacity, gap = log_capacity_and_gap(totals)
    measure, direction = (capacity, 1) if capacity[0] < -LN2 else (gap, -1)
    uneven = series.segments[0].model.uneven
    channels = BinaryChannel.from_logs(totals)
    errors = series.log_error(channels)
    if for_target or uneven:
        lopsided = not isinstance(channels, BSC) and abs(errors[0] + LN2) > _NEAR_HALF
        if uneven or lopsided or totals[0, BIAS_SIGN] < 0:
            measure, direction = errors, -1
    size, _ = log_difference(measure[1:], measure[0])
    change = direction * np.where(measure[1:] == measure[0], 0, measure[1:] - measure[0])
    change[abs(change) < _ROUNDING * np.minimum(abs(measure[0]), abs(measure[1:]))] = 0
    if series.options.direction > 0:  # No step may raise the risk, whatever capacity it gains.
        change[(change > 0) & (errors[1:] > errors[0] + _ROUNDING)] = 0
    costs = np.array([candidate.cost for _, candidate in candidates])
    now, after = BinaryChannel.from_logs(totals[0]), BinaryChannel.from_logs(totals[1:])
    return Scorecard(now, candidates, after, costs, change, size - np.log(abs(costs)))


def _replaced(stages: Floats, places: Indices, changed: Floats) -> Floats:
    """Return the logs of the whole cascade, with each of `changed` at its place."""
    if len(stages) == 1:
        return changed
    if isinstance(BinaryChannel.from_logs(np.vstack([stages, changed])), BSC):
        return _replaced_symmetric(stages, places, changed)
    before, after = _running(stages), _running(stages[::-1], backwards=True)[::-1]
    return _join(before[places], changed, after[places])


def _replaced_symmetric(stages: Floats, places: Indices, changed: Floats) -> Floats:
    """Do the same for symmetric stages, which commute, and whose attenuations -ln|bias| add."""
    losses = np.concatenate([[-np.inf], log_attenuation(stages), [-np.inf]])
    before, after = np.logaddexp.accumulate(losses), np.logaddexp.accumulate(losses[::-1])[::-1]
    loss = np.logaddexp(np.logaddexp(before[places], after[places + 2]), log_attenuation(changed))
    size = -np.exp(loss)
    rare = np.where(loss < -40, loss, np.log(-np.expm1(size))) - LN2
    common = np.log1p(-np.exp(rare))
    inverts = stages[:, BIAS_SIGN] < 0
    inverters = np.count_nonzero(inverts) - inverts[places] + (changed[:, BIAS_SIGN] < 0)
    kept, flipped = np.where(inverters % 2, [rare, common], [common, rare])
    return pack(kept, flipped, flipped, kept, size, (-1.0) ** inverters * (size > -np.inf))


def log_attenuation(logs: Floats) -> Floats:
    """Return ln(-ln|bias|) of symmetric channels, with its digits at both ends of the range."""
    log_p00, log_p01, _, _, log_bias, _ = logarithms.unpack(logs)
    rare = np.minimum(log_p00, log_p01)
    return np.where(rare < -40, rare + LN2, np.log(-log_bias))


def _running(stages: Floats, backwards: bool = False) -> Floats:
    """Return for each stage the cascade of all the stages that are listed before it."""
    running, span = np.vstack([PERFECT.logs, stages[:-1]]), 1
    while span < len(running):
        pair = running[:-span], running[span:]
        running[span:] = _join(*pair[::-1]) if backwards else _join(*pair)
        span *= 2
    return running


def _join(*logs: Floats) -> Floats:
    return cascade(BinaryChannel.from_logs(np.stack(logs, -2))).logs
