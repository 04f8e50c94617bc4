"""Votes that add what each input knows, and not only what it decided.

With L = ln p(y | 1) - ln p(y | 0) for each input's output y, the likelihood vote says 1 when
Σ L > 0, and the soft vote when Σ tanh(L / 2) > 0. So the error of either is the tail of a sum of
independent scores, which are signed here so that a positive sum is wrong.

`inputs` reads the arguments. `distributions`, `gaussian` and `rare_errors` describe the scores.
`inversion` integrates their transform along one line, and `singularities` finishes that integral
where it converges slowly. `cases` splits the sum where one line would lose digits. `changes`
differentiates the vote by every input.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr

from channels.binary import BinaryChannel
from channels.evidence import SATURATED, rule_score, vote_scores
from channels.gaussian import GaussianChannel
from channels.limits import TooCostlyError
from channels.majority_vote import majority
from channels.numerics import logarithms
from channels.numerics.checks import Floats, Real, finite, single
from channels.numerics.logarithms import BIAS_SIGN, LOG_ROWS, PERFECT
from channels.soft.cases import BoundedTail, log_tail
from channels.soft.distributions import Atoms, Copies
from channels.soft.gaussian import GaussianScore, Quadratic
from channels.soft.inputs import BINARY, GAUSSIAN, Inputs, SoftInputs, read_inputs
from channels.soft.inversion import Sum


@logarithms.ignore_float_errors
def soft_vote(
    channels: Inputs, *, count: ArrayLike | None = None, copies: ArrayLike | None = None
) -> "SoftVote":
    """Return the decision by the sum of the inputs' posterior differences P(1 | y) - P(0 | y).

    With L the log-likelihood ratio of each independent input, it says 1 when Σ tanh(L / 2) > 0, and
    a fair coin breaks a tie. Its error is found by numerical inversion, with no normal
    approximation.

    Parameters
    ----------
    channels
        One channel, with `count`, or else a sequence or an array whose last axis is combined.
        Entries are crossovers, channels or `Evidence`.
    count
        The number of copies of one channel. Arrays broadcast.
    copies
        The number of copies of each entry of a sequence.

    Returns
    -------
    SoftVote
        The decision as a binary channel, with a bound on its `relative_error`.

    Raises
    ------
    ValueError
        If there is no input, a number of copies is out of range, or the shapes do not broadcast.
    TooCostlyError
        If the sum is too lumpy to invert, or an input is a `SoftChannel` of your own.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 7 and Eq. 19.

    Examples
    --------
    >>> vote = soft_vote(GaussianChannel.antipodal(1), count=11)
    >>> print(f"{vote.crossover:.9e}", vote.relative_error < 1e-10)
    6.819866035e-04 True
    """
    return _vote("soft", read_inputs(channels, count, copies))


@logarithms.ignore_float_errors
def likelihood_vote(
    channels: Inputs,
    *,
    count: ArrayLike | None = None,
    copies: ArrayLike | None = None,
    threshold: float = 0.0,
) -> "GaussianChannel | SoftVote":
    """Return the decision by the sum of the inputs' log-likelihood ratios.

    It says 1 when Σ [ln p(y | 1) - ln p(y | 0)] > threshold, and a fair coin breaks a tie. With a
    threshold of ln((1 - prior) / prior), no decision from independent inputs errs less.

    Parameters
    ----------
    channels
        One channel, with `count`, or else a sequence or an array whose last axis is combined.
        Entries are crossovers, channels or `Evidence`.
    count
        The number of copies of one channel. Arrays broadcast.
    copies
        The number of copies of each entry of a sequence.
    threshold
        The natural log-odds that the sum must pass.

    Returns
    -------
    GaussianChannel or SoftVote
        If the threshold is 0 and every input is Gaussian with equal variances, the result is the
        antipodal channel with their total signal-to-noise ratio. Otherwise it is the decision, as
        in `soft_vote`. Either way, `.hard()` is the decision.

    Raises
    ------
    ValueError
        If there is no input, a number of copies is out of range, or the shapes do not broadcast.
    TooCostlyError
        If the sum is too lumpy to invert, or an input is a `SoftChannel` of your own.

    Examples
    --------
    >>> likelihood_vote(GaussianChannel.antipodal([1, 2, 2]))
    GaussianChannel(mean0=-1.0, mean1=1.0, var0=0.5, var1=0.5)
    >>> round(likelihood_vote([0.01, 0.3, 0.3]).crossover, 12)  # The expert outweighs the rest.
    0.01
    """
    inputs = read_inputs(channels, count, copies)
    level = single(finite(threshold, "threshold"), "threshold") if threshold else 0.0
    if not inputs.linear_gaussians.all():
        return _vote("likelihood", inputs, level)
    return SoftVote(_pooled_decision(inputs, level)) if level else _pooled(inputs)


class SoftVote(BinaryChannel):
    """The decision of a soft or likelihood vote, with the accuracy reached.

    Attributes
    ----------
    relative_error
        A bound on the relative error of `p01`, `p10` and `crossover`. It is 0 for a closed form.
    """

    __slots__ = ("relative_error",)
    relative_error: Real

    def __init__(self, logs: Floats, relative_error: ArrayLike = 0.0) -> None:
        self._fill(None, BinaryChannel.from_logs(logs).logs)
        errors = np.broadcast_to(np.array(relative_error, dtype=np.float64), self.shape)
        object.__setattr__(self, "relative_error", logarithms.scalar_or_array(errors))

    def hard(self) -> BinaryChannel:
        """Return the decision as a plain binary channel: a `BSC`, if it is symmetric."""
        return BinaryChannel.from_logs(self.logs)

    def __getitem__(self, index: Any) -> "SoftVote":
        """Return the votes at this index of an array of them."""
        return SoftVote(super().__getitem__(index).logs, np.asarray(self.relative_error)[index])

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy the channel so that its arrays stay read-only."""
        return SoftVote, (self.logs, self.relative_error)

    def __repr__(self) -> str:
        """Return a short description."""
        fields = repr(self.hard()).partition("(")[2][:-1]
        return f"SoftVote({fields}, relative_error={np.max(self.relative_error, initial=0):.2g})"


def _pooled(inputs: SoftInputs) -> GaussianChannel:
    """Return the one antipodal channel that is worth all these equal-variance Gaussians."""
    mean0, mean1, variance, _ = inputs.moments
    half = mean1 / 2 - mean0 / 2
    snr = (inputs.copies * half * (half / variance)).sum(-1)
    usable = snr > 1e-300  # Otherwise the variance would overflow.
    mean = logarithms.scalar_or_array(np.where(usable, 1, np.sqrt(snr)))
    variance = logarithms.scalar_or_array(np.where(usable, 1 / snr, 1))
    return GaussianChannel(0 - mean, mean, variance, variance)


def _pooled_decision(inputs: SoftInputs, threshold: float) -> Floats:
    """Return the `logs` of a threshold on a sum that is N(∓2 SNR, 4 SNR) given 0 and given 1."""
    root = np.sqrt(_pooled(inputs).snr)
    low, high = root + threshold / (2 * root), root - threshold / (2 * root)
    return logarithms.normalise(log_ndtr(low), log_ndtr(-low), log_ndtr(-high), log_ndtr(high))


def each_vote(inputs: SoftInputs, solve: Callable[[SoftInputs], tuple[Floats, float]]) -> SoftVote:
    """Find each vote of an array with `solve`, which gives its `logs` and their relative error."""
    shape = inputs.copies.shape[:-1]
    logs, errors = np.empty((*shape, 6)), np.empty(shape)
    for index in np.ndindex(shape):
        logs[index], errors[index] = solve(inputs.select(index).merged())
    return SoftVote(logs, errors)


def _vote(rule: str, inputs: SoftInputs, level: float = 0.0) -> SoftVote:
    at_once = _weighted_majority(rule, inputs, level) if inputs.copies.ndim > 1 else None
    return at_once or each_vote(inputs, lambda one: _one_vote(rule, one, level))


def _weighted_majority(rule: str, inputs: SoftInputs, level: float) -> SoftVote | None:
    """Return a vote of binary inputs as a weighted majority, if it is one and is affordable."""
    if not (inputs.kinds == BINARY).all():
        return None
    voters = BinaryChannel.from_logs(inputs.channels)
    ratios = voters.symbol_ratios
    if inputs.copies.ndim == 1:
        zero, one = vote_scores(rule, ratios.T, inputs.copies).T
    elif rule == "soft" and (np.abs(ratios) > SATURATED).any():
        return None
    else:
        zero, one = rule_score(rule, ratios)
    weights, centres = (one - zero) / 2, (one + zero) / 2
    if np.isfinite(weights).all() and not (centres * inputs.failures).any():
        with contextlib.suppress(TooCostlyError):
            threshold = level - (inputs.copies * centres).sum(-1)
            options = {"copies": inputs.copies, "failure": inputs.failures}
            return SoftVote(majority(voters, weights=weights, threshold=threshold, **options).logs)
    return None


def _one_vote(rule: str, inputs: SoftInputs, level: float) -> tuple[Floats, float]:
    """Return the `logs` of one vote, and their relative error."""
    mean0, mean1, var0, var1 = inputs.moments
    alike = (mean0 == mean1) & (var0 == var1)
    useless = np.where(inputs.kinds == GAUSSIAN, alike, inputs.channels[:, BIAS_SIGN] == 0)
    inputs = inputs.select(~useless & (inputs.befores[:, BIAS_SIGN] != 0))
    if not len(inputs.copies):
        return BinaryChannel((1 - np.sign(level)) / 2, (1 + np.sign(level)) / 2).logs, 0.0
    if exact := _weighted_majority(rule, inputs, level):
        return exact.logs, 0.0
    total, linear = inputs.copies.sum(), inputs.linear_gaussians
    if total <= 2:  # tanh is odd and increasing, so it cannot change the sign of such a sum.
        rule = "likelihood"
    if linear.all() and level:
        return _pooled_decision(inputs, level), 0.0
    if linear.all():
        pooled = _pooled(inputs)
        if rule == "likelihood" or pooled.snr < 1e-7:  # Then tanh is straight, to rounding.
            return pooled.hard().logs, 0.0
    if total == 1 and not level and inputs.direct_gaussians.all():
        return GaussianChannel(*inputs.moments[:, 0].tolist()).hard().logs, 0.0
    bits = (0,) if inputs.symmetric and not level else (0, 1)
    balanced = bits == (0,) and rule == "likelihood"
    sums = (
        score_sum(rule, inputs, sent)._replace(threshold=-level if sent else level) for sent in bits
    )
    tails = [log_tail(each, balanced) for each in sums]
    worst = max(map(_relative_error, tails))
    if not worst < 0.5:
        raise TooCostlyError(
            f"the error of this {rule} vote of {total:,.0f} inputs cannot be found in reasonable "
            f"time: its {len(inputs.copies):,} kinds of input make the sum too lumpy"
        )
    l01, l10 = min(tails[0].log_value, 0), min(tails[-1].log_value, 0)
    logs = logarithms.normalise(np.log(-np.expm1(l01)), l01, l10, np.log(-np.expm1(l10)))
    return logs, worst / (1 - worst)


def _relative_error(tail: BoundedTail) -> float:
    """Return the relative error of integrating a tail and of holding it as a logarithm."""
    if tail.log_error == tail.log_value == -np.inf:
        return 0.0
    return float(np.exp(tail.log_error - tail.log_value) + 1e-15 * (1 + abs(tail.log_value)))


def score_sum(rule: str, inputs: SoftInputs, sent: int) -> Sum:
    """Return the sum of the scores when `sent` is the bit, signed so that positive is wrong."""
    groups = []
    gaussians = inputs.select(inputs.kinds == GAUSSIAN)
    if rule == "likelihood" and (linear := gaussians.linear_gaussians).any():
        groups.append(Copies(Quadratic(_pooled(gaussians.select(linear)), sent), 1))
        gaussians = gaussians.select(~linear)
    columns = gaussians.moments.T, gaussians.befores, gaussians.copies, gaussians.failures
    for moments, ahead, copies, failure in zip(*(x.tolist() for x in columns), strict=True):
        channel = GaussianChannel(*moments)
        before = None if tuple(ahead) == PERFECT else BinaryChannel.from_logs(ahead)
        direct = rule == "likelihood" and before is None
        score = Quadratic(channel, sent) if direct else GaussianScore(channel, before, rule, sent)
        groups.append(Copies(score, copies, failure))
    atoms = _atoms(rule, inputs.select(inputs.kinds != GAUSSIAN), sent, alone=not groups)
    return Sum(atoms, tuple(groups))


def _atoms(rule: str, inputs: SoftInputs, sent: int, alone: bool) -> Atoms:
    """Return the scores of the binary and discrete inputs. Silence is their last symbol."""
    shape = len(inputs.copies), 1 + max([2, *(each.matrix.shape[1] for each in inputs.discretes)])
    ratios, log_masses = np.zeros(shape), np.full(shape, -np.inf)
    if (binary := inputs.kinds == BINARY).any():
        ratios[binary, :2] = BinaryChannel.from_logs(inputs.channels[binary]).symbol_ratios.T
        log_masses[binary, :2] = inputs.channels[binary, LOG_ROWS[sent]]
    for kind, channel in enumerate(inputs.discretes):
        cells = inputs.kinds == kind, slice(channel.matrix.shape[1])
        ratios[cells], log_masses[cells] = channel.symbol_ratios, np.log(channel.matrix[sent])
    log_masses += np.log1p(-inputs.failures)[:, None]
    log_masses[:, -1] = np.log(inputs.failures)
    ratios = -ratios if sent else ratios
    scores = vote_scores(rule, ratios, inputs.copies) if alone else rule_score(rule, ratios)
    log_masses[np.isinf(scores)] = -np.inf  # A conclusive symbol is never wrong.
    used = (log_masses > -np.inf).any(0) | (np.arange(shape[1]) == 0)
    scores = np.where(log_masses > -np.inf, scores, 0)
    return Atoms(scores[:, used], log_masses[:, used], inputs.copies)
