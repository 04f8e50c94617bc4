"""One input as a soft reader sees it, and what it adds under each soft rule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit

from channels.binary import BinaryChannel
from channels.discrete import DiscreteChannel
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats, numbers, probability, symbols
from channels.numerics.logarithms import LN2, log_ratio_of, unpack
from channels.numerics.ties import tolerance
from channels.protocol import Channel, SoftChannel, as_binary

SATURATED = 21.0  # Past this log-likelihood ratio, a soft score is within 2e-9 of ±1.
_MOST_SUMS = 2**16


def rule_score(rule: str, log_ratio: Floats) -> Floats:
    """Return what a log-likelihood ratio adds to a `"soft"` or a `"likelihood"` vote."""
    if rule not in ("soft", "likelihood"):
        raise ValueError(f"rule must be 'soft' or 'likelihood', got {rule!r}")
    return np.tanh(log_ratio / 2) if rule == "soft" else log_ratio


def vote_scores(rule: str, log_ratios: Floats, copies: Floats) -> Floats:
    """Return scores that decide one vote as its rule does, given a row of ratios for each input.

    A very reliable input's soft score is ±(1 - d), where the shortfall d = 2 / (1 + e^|L|) is lost
    in rounding. Yet it decides the vote when the rest cancels. So the small shortfalls are
    stretched by a common factor, as far as they can be without overturning any other margin.
    """
    scores, sizes = rule_score(rule, log_ratios), np.abs(log_ratios)
    if rule != "soft" or not (faint := (sizes > SATURATED) & (sizes < np.inf)).any():
        return scores
    signs, logs = np.sign(log_ratios), LN2 + log_expit(-sizes)
    while faint.any():
        gap = _least_margin(np.where(faint, signs, scores), copies)
        if gap is None:
            break
        most = logs[faint].max()
        total = copies @ np.exp(np.where(faint, logs - most, -np.inf)).max(axis=1)
        logs[faint] += max(np.log(gap / 2 / total) - most, 0)
        scores[faint] = -signs[faint] * np.expm1(logs[faint])
        faint &= logs < min(logs[faint].max(), -SATURATED)
    return scores


def _least_margin(scores: Floats, copies: Floats) -> float | None:
    """Return the size of the least sum that is no tie, or None if there are too many sums.

    Any input may be silent.
    """
    slack, sums = tolerance(float(copies @ np.abs(scores).max(axis=1))), np.zeros(1)
    if not (scores % 1).any():
        return 1.0
    if copies.sum() ** 2 > 16 * _MOST_SUMS:
        return None
    for row in scores.repeat(copies.astype(np.intp), axis=0):
        sums = np.sort(np.add.outer(sums, [0, *row]), axis=None)
        sums = sums[np.diff(sums, prepend=-np.inf) > slack / 100]
        if len(sums) > _MOST_SUMS:
            return None
    return float(np.abs(sums[np.abs(sums) > slack]).min(initial=1))


@dataclass(frozen=True, slots=True)
class Evidence:
    """An input that carries a bit through `before`, then through `channel`.

    A soft rule judges the output y by the whole path. With b the matrix of `before`::

        p(y | x) = b[x, 0] p(y | 0 reaches the channel) + b[x, 1] p(y | 1 reaches the channel)

    Parameters
    ----------
    channel
        Any `Channel`, whose output the reader observes.
    before
        A binary channel that the bit passes first, if any.
    failure
        The probability that the input is silent, when it adds 0.

    Raises
    ------
    TypeError
        If `channel` is no channel, or `before` is no binary channel.
    ValueError
        If a discrete channel has other than two inputs, or `failure` lies outside [0, 1].

    Examples
    --------
    However sure a Gaussian neuron is, it says no more than the bit that reached it:

    >>> from channels import BSC, GaussianChannel
    >>> evidence = Evidence(GaussianChannel.antipodal(1), before=BSC(0.1))
    >>> evidence.score("soft", [-50, 0, 1]).round(3).tolist()
    [-0.8, 0.0, 0.609]
    """

    channel: Channel
    before: BinaryChannel | None = None
    failure: float = 0.0

    def __post_init__(self) -> None:
        """Check the arguments."""
        if not callable(getattr(self.channel, "hard", None)) or isinstance(self.channel, type):
            raise TypeError(f"channel must be a channel, got {self.channel!r:.80}")
        if isinstance(self.channel, DiscreteChannel) and len(self.channel.matrix) != 2:
            raise ValueError(f"channel must have two inputs, got {len(self.channel.matrix)}")
        if not isinstance(self.before, BinaryChannel | None):
            raise TypeError(f"before must be a binary channel or None, got {self.before!r:.80}")
        if not (type(self.failure) is float and 0 <= self.failure <= 1):
            object.__setattr__(self, "failure", probability(self.failure, "failure"))

    def log_likelihood_ratio(self, observed: ArrayLike) -> Floats:
        """Return ln p(observed | 1) - ln p(observed | 0) for the bit that enters `before`.

        Parameters
        ----------
        observed
            Outputs of `channel`: bits, the numbers of symbols, or real values.

        Returns
        -------
        ndarray
            The ratios. One is infinite for a conclusive output, and 0 for an impossible one.

        Examples
        --------
        >>> from channels import BSC
        >>> Evidence(BSC(0), before=BSC(0.1)).log_likelihood_ratio([0, 1]).round(4)
        array([-2.1972,  2.1972])
        """
        channel = self.channel
        if isinstance(channel, BinaryChannel | DiscreteChannel):  # Each symbol is judged once.
            table = seen_through(self.before, channel.symbol_ratios)
            seen = symbols(observed, "observed", len(table))
            return table[seen] if table.ndim == 1 else np.choose(seen, table)
        if not isinstance(channel, GaussianChannel | SoftChannel):
            channel = as_binary(channel)
        return seen_through(
            self.before, channel.log_likelihood_ratio(numbers(observed, "observed"))
        )

    def score(self, rule: str, observed: ArrayLike) -> Floats:
        """Return what the input adds to a vote, given its log-likelihood ratio L.

        Parameters
        ----------
        rule
            `"soft"` for the posterior difference tanh(L / 2), or `"likelihood"` for L itself.
        observed
            Outputs of `channel`: bits, the numbers of symbols, or real values.

        Returns
        -------
        ndarray
            The score of each output.

        Raises
        ------
        ValueError
            If `rule` is neither of the two.

        Examples
        --------
        >>> from channels import BSC
        >>> Evidence(BSC(0.1)).score("soft", [0, 1]).round(4)
        array([-0.8,  0.8])
        """
        return rule_score(rule, self.log_likelihood_ratio(observed))


def seen_through(before: BinaryChannel | None, log_ratio: Floats) -> Floats:
    """Turn a log-likelihood ratio about the output of `before` into one about its input."""
    if before is None:
        return log_ratio
    p00, p01, p10, p11, bias, sign = unpack(before.logs)
    zero, one = log_expit(-log_ratio), log_expit(log_ratio)
    with np.errstate(divide="ignore"):
        difference = bias + np.log(np.tanh(abs(log_ratio) / 2))
    given0, given1 = np.logaddexp(p00 + zero, p01 + one), np.logaddexp(p10 + zero, p11 + one)
    return log_ratio_of(given0, given1, difference, sign * np.sign(log_ratio))
