"""What each candidate would do to the capacity of the whole network."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.binary import BSC, BinaryChannel
from channels.capacity import log_capacity_and_gap
from channels.cascades import cascade
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LN2, ignore_float_errors, log_difference, pack
from networks.growth.segments import Candidate, Segment
from networks.growth.series import Series
from networks.model.parts import PERFECT

_ROUNDING = 1e-12
_NEAR_HALF = 1e-6


class Scores(NamedTuple):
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
def rank(series: Series, for_target: bool = False) -> Scores:
    """Put each candidate in place of its segment.

    A network that inverts its bit or favours one can gain capacity by erring more, so `for_target`
    ranks its candidates by the crossover, unless that is too near 1/2 to tell them apart.
    """
    groups = [segment.candidates() for segment in series.segments]
    places = [place for place, group in enumerate(groups) for _ in group]
    candidates = [
        (series.segments[place], each) for place, group in enumerate(groups) for each in group
    ]
    stages = series.channels().logs
    changed = np.array([stages[0], *(candidate.logs for _, candidate in candidates)])
    totals = _replaced(stages, np.array([0, *places]), changed)
    capacity, gap = log_capacity_and_gap(totals)
    measure, direction = (capacity, 1) if capacity[0] < -LN2 else (gap, -1)
    if for_target:
        channels = BinaryChannel.from_logs(totals)
        errors = series.log_error(channels)
        lopsided = not isinstance(channels, BSC) and abs(errors[0] + LN2) > _NEAR_HALF
        if lopsided or totals[0, 5] < 0:
            measure, direction = errors, -1
    size, _ = log_difference(measure[1:], measure[0])
    change = direction * np.where(measure[1:] == measure[0], 0, measure[1:] - measure[0])
    change[abs(change) < _ROUNDING * np.minimum(abs(measure[0]), abs(measure[1:]))] = 0
    costs = np.array([candidate.cost for _, candidate in candidates])
    now, after = BinaryChannel.from_logs(totals[0]), BinaryChannel.from_logs(totals[1:])
    return Scores(now, candidates, after, costs, change, size - np.log(abs(costs)))


def _replaced(stages: Floats, places: NDArray[np.intp], changed: Floats) -> Floats:
    """The logs of the whole cascade, with each of `changed` at its place."""
    if len(stages) == 1:
        return changed
    if isinstance(BinaryChannel.from_logs(np.vstack([stages, changed])), BSC):
        return _replaced_symmetric(stages, places, changed)
    before, after = _running(stages), _running(stages[::-1], backwards=True)[::-1]
    return _join(before[places], changed, after[places])


def _replaced_symmetric(stages: Floats, places: NDArray[np.intp], changed: Floats) -> Floats:
    """Symmetric stages commute, and their attenuations -ln|bias| add."""

    def log_attenuation(logs: Floats) -> Floats:
        rare = np.minimum(logs[:, 0], logs[:, 1])
        return np.where(rare < -40, rare + LN2, np.log(-logs[:, 4]))

    losses = np.concatenate([[-np.inf], log_attenuation(stages), [-np.inf]])
    before, after = np.logaddexp.accumulate(losses), np.logaddexp.accumulate(losses[::-1])[::-1]
    loss = np.logaddexp(np.logaddexp(before[places], after[places + 2]), log_attenuation(changed))
    size = -np.exp(loss)
    rare = np.where(loss < -40, loss, np.log(-np.expm1(size))) - LN2
    common = np.log1p(-np.exp(rare))
    inverters = np.count_nonzero(stages[:, 5] < 0) - (stages[places, 5] < 0) + (changed[:, 5] < 0)
    kept, flipped = np.where(inverters % 2, [rare, common], [common, rare])
    return pack(kept, flipped, flipped, kept, size, (1 - 2 * (inverters % 2)) * (size > -np.inf))


def _running(stages: Floats, backwards: bool = False) -> Floats:
    """For each stage, the cascade of all those listed before it."""
    running, span = np.vstack([PERFECT.logs, stages[:-1]]), 1
    while span < len(running):
        pair = running[:-span], running[span:]
        running[span:] = _join(*pair[::-1]) if backwards else _join(*pair)
        span *= 2
    return running


def _join(*logs: Floats) -> Floats:
    return cascade(BinaryChannel.from_logs(np.stack(logs, -2))).logs
