"""One input as a soft reader sees it, and what it adds under each soft rule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit

from channels.binary import BinaryChannel
from channels.discrete import DiscreteChannel
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats, numbers, probabilities, single, symbols
from channels.numerics.logarithms import log_ratio_of, unpack
from channels.protocol import Channel, SoftChannel


def rule_score(rule: str, log_ratio: Floats) -> Floats:
    """What a log-likelihood ratio adds to the sum of a `"soft"` or `"likelihood"` vote."""
    if rule not in ("soft", "likelihood"):
        raise ValueError(f"rule must be 'soft' or 'likelihood', got {rule!r}")
    return np.tanh(log_ratio / 2) if rule == "soft" else log_ratio


@dataclass(frozen=True, slots=True)
class Evidence:
    """An input that carries a bit through `before`, then through `channel`.

    Parameters
    ----------
    channel
        Any `Channel`, whose output the reader observes.
    before
        A binary channel that the bit passes first, if any.
    failure
        The probability that the input is silent, when it adds 0.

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
        if not callable(getattr(self.channel, "hard", None)) or isinstance(self.channel, type):
            raise TypeError(f"channel must be a channel, got {self.channel!r:.80}")
        if isinstance(self.channel, DiscreteChannel) and len(self.channel.matrix) != 2:
            raise ValueError(f"channel must have two inputs, got {len(self.channel.matrix)}")
        if not isinstance(self.before, BinaryChannel | None):
            raise TypeError(f"before must be a binary channel or None, got {self.before!r:.80}")
        if not (type(self.failure) is float and 0 <= self.failure <= 1):
            failure = single(probabilities(self.failure, "failure"), "failure")
            object.__setattr__(self, "failure", failure)

    def log_likelihood_ratio(self, observed: ArrayLike) -> Floats:
        """ln P(observed | 1) - ln P(observed | 0) for bits, symbol numbers or real values.

        It is infinite for a conclusive observation, and 0 for one that cannot occur.
        """
        channel = self.channel
        if isinstance(channel, BinaryChannel | DiscreteChannel):  # Each symbol is judged once.
            table = seen_through(self.before, channel.symbol_ratios)
            seen = symbols(observed, "observed", len(table))
            return table[seen] if table.ndim == 1 else np.choose(seen, table)
        reader = channel if isinstance(channel, GaussianChannel | SoftChannel) else channel.hard()
        return seen_through(self.before, reader.log_likelihood_ratio(numbers(observed, "observed")))

    def score(self, rule: str, observed: ArrayLike) -> Floats:
        """What the input adds to a vote: the posterior difference, or the log-likelihood ratio."""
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
