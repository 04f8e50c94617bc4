"""Putting a column's cells on a standard scale, without looking at the truth."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtr

from channels.numerics.checks import Floats

_SUREST = 1e-15  # A probability is read no nearer than this to 0 or 1.
_WILD = 7.0  # In robust standard deviations. No normal column reaches this far.
_NORMAL_SCORES = np.linspace(-3, 3, 121)
_MOST_ROWS = 20_000


class Scaling(NamedTuple):
    """A broken line through the points (`cells`, `signals`), which is level beyond its ends."""

    cells: Floats
    signals: Floats
    of_log_odds: bool = False

    def __call__(self, cells: Floats) -> Floats:
        """Return the signal for each cell. It is never exactly 0, which stands for silence."""
        cells = _log_odds(cells) if self.of_log_odds else cells
        signals = np.interp(cells, self.cells, self.signals)
        return np.where((signals == 0) & (len(self.cells) > 1), 1e-9, signals)


def score_scale(cells: Floats) -> Scaling:
    """Return the scale of a decider's scores. Probabilities are read as their log-odds.

    The scale is linear unless some cells are wild, as with a heavy tail or a code for a gap. Then
    each cell is replaced by the normal score of its rank.
    """
    cells = cells[~np.isnan(cells)]
    chances = bool(cells.min() >= 0 and cells.max() <= 1)
    cells = cells[:: 1 + len(cells) // _MOST_ROWS]
    cells = _log_odds(cells) if chances else cells
    quantiles = np.quantile(cells, ndtr(_NORMAL_SCORES), method="nearest")
    low, middle, high = np.interp([-1, 0, 1], _NORMAL_SCORES, quantiles)
    if 2 * abs(cells - middle).max() < _WILD * (high - low):
        return _linear(cells, float(cells.std()), _WILD)._replace(of_log_odds=chances)
    distinct, places = np.unique(quantiles, return_inverse=True)
    return Scaling(distinct, np.bincount(places, _NORMAL_SCORES) / np.bincount(places), chances)


def sample_scale(cells: Floats) -> Scaling:
    """Return the linear scale of a column of samples, on which its variance is at most 1.

    The variance is less if it comes from a few rows, as for a pixel that is rarely lit.
    """
    spread = max(float(cells.std()), float(np.ptp(cells)) / (2 * _WILD - 2))
    return _linear(cells, spread, 3 * _WILD) if np.ptp(cells) else Scaling(cells[:1], np.zeros(1))


def _linear(cells: Floats, spread: float, reach: float) -> Scaling:
    ends = np.array([-reach, reach])
    return Scaling(cells.mean() + spread * ends, ends)


def _log_odds(chances: Floats) -> Floats:
    odds: Floats = logit(np.clip(chances, _SUREST, 1 - _SUREST))
    return odds
