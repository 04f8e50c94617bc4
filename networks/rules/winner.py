"""Winner-take-all: follow the input of largest magnitude, by the likelihood ratio of its win."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

import channels
from channels.numerics.checks import Array, Floats
from channels.numerics.ties import chance_of_one
from networks.rules import counters
from networks.rules.base import UNSEEN, InputScores, Tally, Wiring
from networks.rules.soft import FEW_VALUES, Detail, SoftRule

if TYPE_CHECKING:
    from networks.measurement.training import TrainingRows


class Winner(SoftRule):
    """Bits and symbols all have the magnitude 1, and draw lots unless a real value is larger."""

    name, formula, title = "winner", "winner_take_all", "winner-take-all"
    additive = False

    def chance(self, seen: Iterable[Tally], wiring: Wiring) -> Array:
        """Find the largest real value, and the mean verdict of the bits in case none exceeds 1."""
        ones = speakers = largest = np.zeros(())
        index, verdicts = np.array(-1), _bit_verdicts(tuple(wiring.evidence), tuple(wiring.counts))
        for place, tally in enumerate(seen):
            if tally.values is UNSEEN:
                ones = ones + tally.zeros * verdicts[place][0] + tally.ones * verdicts[place][1]
                speakers = speakers + tally.zeros + tally.ones
                continue
            values = tally.values * (tally.repeats > 0)
            high, low = values.max(axis=0), values.min(axis=0)
            ahead = np.maximum(high, -low) > abs(largest)
            largest = np.where(ahead, np.where(high > -low, high, low), largest)
            index = np.where(ahead, place, index)
        one = np.where(speakers, ones / np.maximum(speakers, 1), 0.5)
        if np.any(real := abs(largest) > np.minimum(speakers, 1)):
            one = np.broadcast_to(one, real.shape).copy()
            one[real] = _verdict(wiring.evidence, wiring.counts, index[real], largest[real])
        return np.broadcast_to(one, np.shape(real))

    def scores(self, wiring: Wiring) -> InputScores:
        """Return the chance of deciding 1 when each input wins with a 0, and with a 1."""
        return list(_bit_verdicts(tuple(wiring.evidence), tuple(wiring.counts)).values())

    def counter(self, rows: InputScores, threshold: float) -> counters.Automaton:
        """Follow one of the inputs that speak, at random."""
        return counters.random_speaker(rows)

    def is_self_dual(self, scores: InputScores, threshold: float) -> bool:
        """Say whether every input's two verdicts are opposite."""
        return all(zero + one == 1 for zero, one in scores)

    def fitted_margins(self, training: TrainingRows, signals: Floats, counts: Array) -> Floats:
        """Follow the column that is surest."""
        beliefs = training.posterior_differences(signals)
        return np.asarray(beliefs.max(axis=1) + beliefs.min(axis=1))

    def detail(self, evidence: channels.Evidence, count: int) -> Detail:
        """Keep only the extremes of many Gaussian values."""
        if isinstance(evidence.channel, channels.DiscreteChannel):
            return "hard"
        if not isinstance(evidence.channel, channels.GaussianChannel):
            raise ValueError(
                f"rule {self.name!r} needs the distribution of each input, which a channel of your "
                "own does not give; use another rule"
            )
        return "extremes" if count > FEW_VALUES else "each"

    def reading_cost(self, values: int, direct: bool) -> float:
        """Forecast the search for the largest value, and one verdict on it."""
        return 8 * values + 150 * bool(values) - 10


def _verdict(
    evidence: Sequence[channels.Evidence], counts: Sequence[int], index: Array, value: Array
) -> Array:
    from channels.winner import winner_log_likelihood_ratio

    return chance_of_one(winner_log_likelihood_ratio(evidence, counts, index, value), 1.0)


@lru_cache(maxsize=256)
def _bit_verdicts(
    evidence: tuple[channels.Evidence, ...], counts: tuple[int, ...]
) -> dict[int, list[float]]:
    real = channels.GaussianChannel
    places = [place for place, each in enumerate(evidence) if not isinstance(each.channel, real)]
    rows = _verdict(evidence, counts, np.c_[places], np.array([-1, 1])) if places else UNSEEN
    return {place: rows[row].tolist() for row, place in enumerate(places)}


WINNER = Winner()
