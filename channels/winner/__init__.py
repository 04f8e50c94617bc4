"""Winner-take-all, in which the input of largest magnitude decides.

Among n equal inputs with density f, whose magnitudes have the distribution function F, the winner
has the density n f(y) F(|y|)^(n - 1). The decision compares that density under the two bits.

`distribution` gives those densities for any inputs, `integration` finds the error of the test on
them, and `top_k` handles several winners.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.discrete import DiscreteChannel
from channels.evidence import Evidence
from channels.limits import TooCostlyError
from channels.numerics import logarithms
from channels.numerics.checks import Floats, Real, common_shape, finite, require, symbols, whole
from channels.numerics.logarithms import LN2, LOG_ROWS, MIRRORED_ROW
from channels.soft import SoftVote, each_vote
from channels.soft.inputs import GAUSSIAN, Inputs, SoftInputs, read_inputs
from channels.winner.distribution import WinnerDistribution
from channels.winner.integration import CHUNK, decided, integrate_test
from channels.winner.top_k import TopK

MAX_GAUSSIANS = 3_000
MAX_WINNERS = 10_000


@logarithms.ignore_float_errors
def winner_take_all(
    channels: Inputs,
    *,
    count: ArrayLike | None = None,
    copies: ArrayLike | None = None,
    signed: bool = False,
    winners: int = 1,
) -> SoftVote:
    """Return the likelihood-ratio test on the input of largest magnitude.

    The test sees which input won, and its value y. Among n equal inputs with densities f0 and f1,
    whose magnitudes have the distribution functions F0 and F1, it says 1 when::

        f1(y) F1(|y|)^(n - 1) > f0(y) F0(|y|)^(n - 1)

    So its thresholds move with the width. A binary input has the value ±1, and a discrete one
    competes with its hard decision. Equal magnitudes win by lot, a silent input never wins, and a
    fair coin decides if all are silent or the two sides are equal.

    Parameters
    ----------
    channels
        One channel, with `count`, or else a sequence or an array whose last axis is combined.
        Entries are crossovers, channels or `Evidence`.
    count
        The number of copies of one channel. Arrays broadcast.
    copies
        The number of copies of each entry of a sequence.
    signed
        Whether the largest value wins, in place of the largest magnitude.
    winners
        How many of the largest the test sees. More than one needs equal Gaussian channels.

    Returns
    -------
    SoftVote
        The decision as a binary channel, with a bound on its `relative_error`.

    Raises
    ------
    ValueError
        If there is no input, a number is out of range, or the inputs allow only one winner.
    TooCostlyError
        If there are over 3,000 distinct Gaussian inputs, the error of several winners cannot be
        found to 1%, or an input is a `SoftChannel` of your own.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 14.4, 15 and 20.1.

    Examples
    --------
    Two textures that differ only in variance (thesis Table 11):

    >>> from channels import GaussianChannel
    >>> texture = GaussianChannel(0, 0, 1024 / 3, 1024)
    >>> winner_take_all(texture, count=[11, 51, 101]).crossover.round(6)
    array([0.149015, 0.049145, 0.026159])
    """
    inputs = read_inputs(_valued(channels), count, copies)
    kept = int(whole(winners, "winners", 1, MAX_WINNERS))
    if kept == 1:
        return each_vote(inputs, lambda one: _one_winner(one, signed))
    return each_vote(inputs, lambda one: _many_winners(one, signed, kept))


@logarithms.ignore_float_errors
def winner_log_likelihood_ratio(
    evidence: Sequence[Evidence], copies: ArrayLike | None, index: ArrayLike, value: ArrayLike
) -> Real:
    """Return the log-likelihood ratio that `winner_take_all` tests.

    The test says 1 above 0, and tosses a coin at 0.

    Parameters
    ----------
    evidence
        The inputs.
    copies
        How many copies each input has, or None for one each.
    index
        The winner's place in `evidence`.
    value
        The winner's signed value, which is -1 or +1 for a binary input. Arrays broadcast.

    Returns
    -------
    float or ndarray
        The ratio for each winner.

    Raises
    ------
    ValueError
        If `index` names no input, or a binary input has a value other than ±1.

    Examples
    --------
    A magnitude of 2 speaks for the wider class, unless it is the largest of many:

    >>> from channels import GaussianChannel
    >>> neuron = [Evidence(GaussianChannel(0, 0, 1, 3))]
    >>> [round(winner_log_likelihood_ratio(neuron, [n], 0, -2.0), 3) for n in (1, 11)]
    [0.784, -1.603]
    """
    inputs = read_inputs(_valued(evidence), None, copies)
    places = symbols(index, "index", len(inputs.copies))
    values = finite(value, "value")
    common_shape(index=places.shape, value=values.shape)
    places, values = np.broadcast_arrays(places, values)
    present = inputs.copies > 0
    require(places.astype(np.float64), present[places], "index", "be that of an input with copies")
    winner = WinnerDistribution(inputs.select(present), signed=False)
    kinds = winner.is_real
    places = (np.cumsum(present) - 1)[places]
    real, rows = kinds[places], (np.where(kinds, np.cumsum(kinds), np.cumsum(~kinds)) - 1)[places]
    require(values, real | (abs(values) == 1), "value", "be -1 or 1 for a binary input")

    ratios = np.empty(values.shape)
    if not real.all():
        ratios[~real] = winner.atoms().ratio[rows[~real], (values[~real] > 0).astype(np.intp)]
    step, found = max(CHUNK // max(int(kinds.sum()), 1), 1), np.flatnonzero(real)
    for start in range(0, len(found), step):
        part = found[start : start + step]
        every = winner.reals.ratio(values.flat[part])  # It has a row for each Gaussian input.
        ratios.flat[part] = every[rows.flat[part], np.arange(len(part))]
    return logarithms.scalar_or_array(np.where(np.isnan(ratios), 0.0, ratios))


def _valued(channels: Inputs) -> Inputs:
    """Replace each discrete channel by its hard decision, since symbols have no magnitude."""
    if isinstance(channels, DiscreteChannel):
        return channels.hard()
    if isinstance(channels, Evidence) and isinstance(channels.channel, DiscreteChannel):
        return replace(channels, channel=channels.channel.hard())
    numeric = isinstance(channels, np.ndarray) and channels.dtype != object
    if isinstance(channels, Iterable) and not (numeric or isinstance(channels, str)):
        return [_valued(item) for item in channels]
    return channels


def _one_winner(inputs: SoftInputs, signed: bool) -> tuple[Floats, float]:
    """Return the `logs` of the test on one winner, and their relative error."""
    winner = WinnerDistribution(inputs, signed)
    gaussians = int(winner.is_real.sum())
    if gaussians > MAX_GAUSSIANS:
        raise TooCostlyError(
            f"channels may hold {MAX_GAUSSIANS:,} distinct Gaussian channels, got {gaussians:,}"
        )
    totals, error = np.array([*[winner.log_silence - LN2] * 4, -np.inf]), 0.0
    if gaussians < len(inputs.copies):
        totals = np.logaddexp(totals, logarithms.log_sum(decided(*winner.atoms()).reshape(5, -1)))
    if gaussians:
        totals, error = integrate_test(winner.densities, gaussians, _edges(winner), totals)
    l00, l01, l10, l11, bias = totals
    logs = logarithms.normalise(l00, l01, l10, l11, (bias, 1.0))
    if not signed and _is_mirrored(inputs):
        logs[LOG_ROWS[1]] = logs[MIRRORED_ROW]  # So that rounding does not make it asymmetric.
    return logs, error


def _edges(winner: WinnerDistribution) -> Floats:
    """Return points between which the winner's densities are smooth and hide no narrow bump."""
    reals = winner.reals
    means, deviations = reals.means.reshape(-1, 1), reals.deviations.reshape(-1, 1)
    # Steps of a power of two let similar inputs share their points.
    steps = 2 ** np.ceil(np.log2(2 * deviations))
    points = ((np.round(means / steps) + np.array([-5, -2, -1, 0, 1, 2, 5])) * steps).ravel()
    jumps = [-1.0, 1.0] if len(winner.bits.copies) else []
    reach = max([abs(means).max(), *jumps]) + 48 * deviations.max()
    points = np.concatenate([points, jumps, [-reach, reach]])
    return np.unique(points if reals.signed else np.concatenate([points, [0], -points]))


def _many_winners(inputs: SoftInputs, signed: bool, winners: int) -> tuple[Floats, float]:
    """Return the `logs` of the test on several winners, and their relative error."""
    if len(inputs.copies) != 1 or not inputs.direct_gaussians.all():
        raise ValueError(
            f"winners={winners} needs copies of one Gaussian channel, with no failure or channel "
            "before it; other inputs can have one winner"
        )
    count = float(inputs.copies[0])
    if winners > count:
        raise ValueError(f"winners must be at most the {count:,.0f} inputs, got {winners}")
    mean0, mean1, var0, var1 = inputs.moments[:, 0].tolist()
    if (mean0, var0) == (mean1, var1):
        return BinaryChannel(0.5, 0.5).logs, 0.0
    mirrored = not signed and _is_mirrored(inputs)
    if mirrored and winners == 2:  # The test is on their sum, which has the sign of the larger.
        return _one_winner(inputs, signed)
    l01, error = l10, other = TopK(mean0, mean1, var0, var1, count, winners, signed).log_error()
    if not mirrored:
        l10, other = TopK(mean1, mean0, var1, var0, count, winners, signed).log_error()
    if not max(error, other) < 0.01:
        raise TooCostlyError(
            f"the error of {winners} winners among {count:,.0f} such clean inputs cannot be found "
            "to 1%; it lies between that of one winner and that of likelihood_vote"
        )
    l00, l11 = np.log1p(-np.exp([l01, l10]))
    return logarithms.normalise(l00, l01, l10, l11), max(error, other)


def _is_mirrored(inputs: SoftInputs) -> bool:
    """Say whether exchanging the bits only changes the sign of every input."""
    mean0, mean1, *_ = inputs.moments[:, inputs.kinds == GAUSSIAN]
    return np.array_equal(mean0, -mean1) and inputs.symmetric
