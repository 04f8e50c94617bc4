"""Votes that add what each input knows, not only what it decided."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.evidence import rule_score
from channels.gaussian import GaussianChannel
from channels.limits import TooCostlyError
from channels.majority_vote import majority
from channels.numerics.checks import Floats, Real
from channels.numerics.logarithms import (
    PERFECT,
    has_equal_flips,
    ignore_float_errors,
    normalise,
    row_ratios,
    scalar_or_array,
)
from channels.soft.cases import Tail, log_tail
from channels.soft.distributions import Atoms, Copies
from channels.soft.gaussian import GaussianScore, Quadratic
from channels.soft.inputs import BINARY, GAUSSIAN, Inputs, SoftInputs, read_inputs
from channels.soft.inversion import Sum


class Vote(BinaryChannel):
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
        object.__setattr__(self, "relative_error", scalar_or_array(errors))

    def hard(self) -> BinaryChannel:
        """The decision as a plain binary channel: a `BSC`, if it is symmetric."""
        return BinaryChannel.from_logs(self.logs)

    def __getitem__(self, index: Any) -> "Vote":
        return Vote(super().__getitem__(index).logs, np.asarray(self.relative_error)[index])

    def __reduce__(self) -> tuple[Any, ...]:
        return Vote, (self.logs, self.relative_error)

    def __repr__(self) -> str:
        fields = repr(self.hard()).partition("(")[2][:-1]
        return f"Vote({fields}, relative_error={np.max(self.relative_error, initial=0):.2g})"


@ignore_float_errors
def soft_vote(
    channels: Inputs, *, count: ArrayLike | None = None, copies: ArrayLike | None = None
) -> Vote:
    """The sign of the summed posterior differences P(1 | y) - P(0 | y) of independent inputs.

    This is the thesis's Eq. 19: a sum of tanh outputs. Its error is found by numerical inversion,
    with no normal approximation. A fair coin breaks a tie.

    Parameters
    ----------
    channels
        One channel, with `count`; or a sequence or array whose last axis is combined. Entries are
        crossovers, binary, Gaussian or two-input discrete channels, or `Evidence`.
    count
        The number of copies of one channel. Arrays broadcast.
    copies
        The number of copies of each entry of a sequence.

    Examples
    --------
    >>> vote = soft_vote(GaussianChannel.antipodal(1), count=11)
    >>> print(f"{vote.crossover:.9e}", vote.relative_error < 1e-10)
    6.819866035e-04 True
    """
    return _vote("soft", read_inputs(channels, count, copies))


@ignore_float_errors
def likelihood_vote(
    channels: Inputs, *, count: ArrayLike | None = None, copies: ArrayLike | None = None
) -> GaussianChannel | Vote:
    """The sign of the summed log-likelihood ratios: the best decision from independent inputs.

    The arguments are those of `soft_vote`. If every input is a Gaussian channel with equal
    variances, the sum is Gaussian too, and the result is the antipodal channel whose
    signal-to-noise ratio is their total. Either way, `.hard()` is the decision.

    Examples
    --------
    >>> likelihood_vote(GaussianChannel.antipodal([1, 2, 2]))
    GaussianChannel(mean0=-1.0, mean1=1.0, var0=0.5, var1=0.5)
    >>> round(likelihood_vote([0.01, 0.3, 0.3]).crossover, 12)  # The expert outweighs the rest.
    0.01
    """
    panel = read_inputs(channels, count, copies)
    return _pooled(panel) if panel.plain_gaussians.all() else _vote("likelihood", panel)


def _pooled(panel: SoftInputs) -> GaussianChannel:
    """The one antipodal channel that is worth all these equal-variance Gaussians."""
    mean0, mean1, variance = (panel.channels[..., i] for i in range(3))
    half = mean1 / 2 - mean0 / 2
    snr = (panel.copies * half * (half / variance)).sum(-1)
    usable = snr > 1e-300  # Otherwise the variance would overflow.
    mean, variance = np.where(usable, 1, np.sqrt(snr)), np.where(usable, 1 / snr, 1)
    return GaussianChannel(
        scalar_or_array(0 - mean),
        scalar_or_array(mean),
        scalar_or_array(variance),
        scalar_or_array(variance),
    )


def _vote(rule: str, panel: SoftInputs) -> Vote:
    shape = panel.copies.shape[:-1]
    if shape and (exact := _weighted_majority(rule, panel)):
        return exact
    logs, errors = np.empty((*shape, 6)), np.empty(shape)
    for index in np.ndindex(shape):
        logs[index], errors[index] = _one_vote(rule, panel.select(index).merged())
    return Vote(logs, errors)


def _weighted_majority(rule: str, panel: SoftInputs) -> Vote | None:
    """A vote of binary inputs as a weighted majority, if it is one and can be afforded."""
    if not (panel.kinds == BINARY).all():
        return None
    voters = BinaryChannel.from_logs(panel.channels)
    zero, one = rule_score(rule, voters.symbol_ratios)
    weights, centres = (one - zero) / 2, (one + zero) / 2
    if np.isfinite(weights).all() and not (centres * panel.failures).any():
        with contextlib.suppress(TooCostlyError):
            threshold = -(panel.copies * centres).sum(-1)
            options = {"copies": panel.copies, "failure": panel.failures}
            return Vote(majority(voters, weights=weights, threshold=threshold, **options).logs)
    return None


def _one_vote(rule: str, panel: SoftInputs) -> tuple[Floats, float]:
    """The `logs` of one vote, and their relative error."""
    values = panel.channels
    alike = (values[:, 0] == values[:, 1]) & (values[:, 2] == values[:, 3])
    useless = np.where(panel.kinds == GAUSSIAN, alike, values[:, 5] == 0)
    panel = panel.select(~useless & (panel.befores[:, 5] != 0))
    if not len(panel.copies):
        return BinaryChannel(0.5, 0.5).logs, 0.0
    if exact := _weighted_majority(rule, panel):
        return exact.logs, 0.0
    total, plain_ones = panel.copies.sum(), panel.plain_gaussians
    if total <= 2:  # tanh is odd and increasing, so it cannot change the sign of such a sum.
        rule = "likelihood"
    if plain_ones.all():
        pooled = _pooled(panel)
        if rule == "likelihood" or pooled.snr < 1e-7:  # Then tanh is straight, to rounding.
            return pooled.hard().logs, 0.0
    if total == 1 and (panel.kinds == GAUSSIAN) & (panel.befores == PERFECT).all() & (
        panel.failures == 0
    ):
        return GaussianChannel(*panel.channels[0, :4].tolist()).hard().logs, 0.0
    given = [_sum(rule, panel, 0)]
    symmetric = _is_symmetric(panel)
    if not symmetric:
        given.append(_sum(rule, panel, 1))
    tails = [log_tail(each, symmetric and rule == "likelihood") for each in given]
    worst = max(map(_relative_error, tails))
    if not worst < 0.5:
        raise TooCostlyError(
            f"the error of this {rule} vote of {total:,.0f} inputs cannot be found in reasonable "
            f"time: its {len(panel.copies):,} kinds of input make the sum too lumpy"
        )
    l01, l10 = min(tails[0].log_value, 0), min(tails[-1].log_value, 0)
    logs = normalise(np.log(-np.expm1(l01)), l01, l10, np.log(-np.expm1(l10)))
    return logs, worst / (1 - worst)


def _relative_error(tail: Tail) -> float:
    """That of the integration, and of holding the result as a logarithm."""
    if tail.log_error == tail.log_value == -np.inf:
        return 0.0
    return float(np.exp(tail.log_error - tail.log_value) + 1e-15 * (1 + abs(tail.log_value)))


def _is_symmetric(panel: SoftInputs) -> bool:
    """Whether the two bits are told apart alike, so that one tail serves for both."""
    gaussians = panel.channels[panel.kinds == GAUSSIAN]
    return (
        has_equal_flips(panel.channels[panel.kinds == BINARY])
        and has_equal_flips(panel.befores)
        and bool((gaussians[:, 2] == gaussians[:, 3]).all())
        and all(sorted(m.T.tolist()) == sorted(m[::-1].T.tolist()) for m in panel.matrices)
    )


def _sum(rule: str, panel: SoftInputs, sent: int) -> Sum:
    """The scores of the inputs when `sent` is the bit, signed so that a positive sum is wrong."""
    groups = []
    gaussians = panel.select(panel.kinds == GAUSSIAN)
    if rule == "likelihood" and (plain_ones := gaussians.plain_gaussians).any():
        groups.append(Copies(Quadratic(_pooled(gaussians.select(plain_ones)), sent), 1))
        gaussians = gaussians.select(~plain_ones)
    columns = gaussians.channels, gaussians.befores, gaussians.copies, gaussians.failures
    for values, ahead, copies, failure in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        channel = GaussianChannel(*values[:4])
        before = None if tuple(ahead) == PERFECT else BinaryChannel.from_logs(ahead)
        direct = rule == "likelihood" and before is None
        law = Quadratic(channel, sent) if direct else GaussianScore(channel, before, rule, sent)
        groups.append(Copies(law, copies, failure))
    return Sum(_atoms(rule, panel.select(panel.kinds != GAUSSIAN), sent), tuple(groups))


def _atoms(rule: str, panel: SoftInputs, sent: int) -> Atoms:
    """The discrete inputs. Silence is the last symbol."""
    shape = len(panel.copies), 1 + max([2, *(matrix.shape[1] for matrix in panel.matrices)])
    ratios, log_masses = np.zeros(shape), np.full(shape, -np.inf)
    if (binary := panel.kinds == BINARY).any():
        ratios[binary, :2] = BinaryChannel.from_logs(panel.channels[binary]).symbol_ratios.T
        log_masses[binary, :2] = panel.channels[binary, 2 * sent : 2 * sent + 2]
    for kind, matrix in enumerate(panel.matrices):
        cells = panel.kinds == kind, slice(matrix.shape[1])
        ratios[cells], log_masses[cells] = row_ratios(*matrix), np.log(matrix[sent])
    log_masses += np.log1p(-panel.failures)[:, None]
    log_masses[:, -1] = np.log(panel.failures)
    scores = rule_score(rule, -ratios if sent else ratios)
    log_masses[np.isinf(scores)] = -np.inf  # A conclusive symbol is never wrong.
    used = (log_masses > -np.inf).any(0) | (np.arange(shape[1]) == 0)
    return Atoms(
        np.where(log_masses > -np.inf, scores, 0)[:, used], log_masses[:, used], panel.copies
    )
