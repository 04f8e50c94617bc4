"""The distribution of the winner among independent inputs.

Input i wins with value y when it takes that value and every other input lies below it. So the
winner's density is the input's own, times the others' distribution functions.
"""

from typing import NamedTuple

import numpy as np

from channels.binary import BinaryChannel
from channels.evidence import seen_through
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats, Real
from channels.numerics.logarithms import LOG_MATRIX, PERFECT, complement, log_sum, unpack
from channels.numerics.normal import log_density, panels
from channels.order import log_sides
from channels.soft.inputs import GAUSSIAN, SoftInputs


class Outcomes(NamedTuple):
    """The log densities or probabilities given each bit, and their difference in full digits."""

    zero: Floats
    one: Floats
    ratio: Floats


def _power(log: Floats, times: Real) -> Floats:
    return np.where(times > 0, times * log, 0.0)


def _others(logs: Floats, copies: Floats) -> Floats:
    """Sum `logs` over all the other inputs, for each input along the first axis.

    Subtracting from the total would cancel, and would fail on an infinity.
    """
    others = _power(logs, copies - 1)
    if len(logs) > 1:
        groups = _power(logs, copies)
        others[1:] += np.cumsum(groups[:-1], axis=0)
        others[:-1] += np.cumsum(groups[:0:-1], axis=0)[::-1]
    return others


class _Inputs:
    """Inputs of one kind, with a row for each. Values to be judged lie along the columns."""

    def __init__(self, inputs: SoftInputs, signed: bool) -> None:
        self.copies, failure, self.signed = inputs.copies[:, None], inputs.failures[:, None], signed
        self.log_silent, self.log_heard = np.log(failure), np.log1p(-failure)


class Reals(_Inputs):
    """The Gaussian inputs."""

    def __init__(self, inputs: SoftInputs, signed: bool) -> None:
        super().__init__(inputs, signed)
        table = inputs.moments[..., None]
        self.channel = GaussianChannel(*table)
        self.means, self.deviations = table[:2], np.sqrt(table[2:])
        direct = (inputs.befores == PERFECT).all()
        self.before = None if direct else BinaryChannel.from_logs(inputs.befores[:, None])

    def _mix(self, logs: Floats) -> Floats:
        """Turn a pair of log probabilities given the neuron's bit into a pair given the first."""
        if self.before is None:
            return logs
        p00, p01, p10, p11 = unpack(self.before.logs[..., LOG_MATRIX])
        zero, one = np.stack([p00, p10]) + logs[0], np.stack([p01, p11]) + logs[1]
        return np.asarray(np.logaddexp(zero, one))

    def losing(self, values: Floats) -> Outcomes:
        """Return the chance that one copy of each input is silent or falls short of each value."""
        level = values if self.signed else abs(values)
        below, above = log_sides(level, self.means, self.deviations, self.signed)
        below, above = complement(
            np.logaddexp(self.log_silent, self.log_heard + below), self.log_heard + above
        )
        ratio = np.where(below[0] == below[1], 0.0, below[1] - below[0])
        if self.before is not None:
            below = complement(self._mix(below), self._mix(above))[0]
        return Outcomes(below[0], below[1], seen_through(self.before, ratio))

    def own_ratio(self, values: Floats) -> Floats:
        """Return the log-likelihood ratio of each value, from each input alone."""
        return np.asarray(seen_through(self.before, self.channel.log_likelihood_ratio(values)))

    def ratio(self, values: Floats) -> Floats:
        """Return only the `ratio` of `winning`, which is quick if magnitudes say nothing."""
        means, deviations = abs(self.means), self.deviations
        if not self.signed and np.array_equal(*means) and np.array_equal(*deviations):
            return self.own_ratio(values)
        return self.own_ratio(values) + _others(self.losing(values).ratio, self.copies)

    def winning(self, values: Floats) -> Outcomes:
        """Return the density with which some copy of each input wins among these inputs."""
        own = log_density((values - self.means) / self.deviations) - np.log(self.deviations)
        own = self._mix(own) + self.log_heard + np.log(self.copies)
        zero, one, ratio = (_others(part, self.copies) for part in self.losing(values))
        return Outcomes(own[0] + zero, own[1] + one, self.own_ratio(values) + ratio)


class Bits(_Inputs):
    """The binary inputs, whose values are -1 and +1."""

    def __init__(self, inputs: SoftInputs, signed: bool) -> None:
        super().__init__(inputs, signed)
        logs = inputs.channels[:, LOG_MATRIX].T.reshape(2, 2, -1, 1)
        self.says = logs + self.log_heard  # Indexed by the bit, then by the output.
        self.ratios = BinaryChannel.from_logs(inputs.channels).symbol_ratios[..., None]

    def _short_of_one(self) -> Floats:
        low = np.logaddexp(self.log_silent, self.says[:, 0])
        return np.asarray(complement(low, self.says[:, 1])[0])

    def all_losing(self, values: Floats) -> Outcomes:
        """Return the chance that all these inputs fall short of each value, which is not ±1."""
        lower = values < -1 if self.signed else abs(values) < 1
        logs = np.where(lower, (self.copies * self.log_silent).sum(), 0)
        if not self.signed:
            return Outcomes(logs, logs, np.zeros_like(logs))
        between = (self.copies * self._short_of_one()).sum(axis=1)
        zero, one = np.where(abs(values) < 1, between, logs)
        return Outcomes(zero, one, np.where(zero == one, 0.0, one - zero))

    def winning(self, output: int) -> Outcomes:
        """Return the chance that a copy of each input wins among these with `output`."""
        if not self.signed:  # Whatever the bit, all that are heard tie.
            share = self._tie_share(self.log_heard, np.zeros_like(self.log_heard))
            shares = np.stack([share, share])
        else:
            reach = np.zeros_like(self.says[:, 1]) if output else self._short_of_one()
            shares = np.stack([self._tie_share(self.says[h, output], reach[h]) for h in (0, 1)])
        zero, one = self.says[:, output] + shares + np.log(self.copies)
        shift = np.where(shares[0] == shares[1], 0.0, shares[1] - shares[0])
        return Outcomes(zero, one, self.ratios[output] + shift)

    def _tie_share(self, equal: Floats, at_most: Floats) -> Floats:
        """Return ln of the chance that an input at some level beats all others, with ties by lot.

        If a share v of the lots is better than its own, another input beats it by being higher, or
        by being equal, with chance v. The integral over v is that of a falling polynomial.
        """
        part = np.where(equal > -np.inf, np.exp(np.minimum(equal - at_most, 0)), 0.0)
        end = 48 / max(float((self.copies * part).sum()), 48)
        lots, weights = panels(np.linspace(0, end, 7))
        beaten = _others(at_most + np.log1p(-part * lots), self.copies)
        return np.asarray(log_sum(beaten + np.log(weights)))[:, None]


class WinnerDistribution:
    """The distribution of the winner among inputs that compete by magnitude or by value."""

    def __init__(self, inputs: SoftInputs, signed: bool) -> None:
        self.is_real = inputs.kinds == GAUSSIAN
        self.reals = Reals(inputs.select(self.is_real), signed)
        self.bits = Bits(inputs.select(~self.is_real), signed)

    def densities(self, values: Floats) -> Outcomes:
        """Return the density with which each Gaussian input (row) wins with each value."""
        own, rest = self.reals.winning(values), self.bits.all_losing(values)
        return Outcomes(*(first + second for first, second in zip(own, rest, strict=True)))

    def atoms(self) -> Outcomes:
        """Return the chance that each binary input (row) wins with -1 and with +1."""
        own = np.concatenate([self.bits.winning(0), self.bits.winning(1)], axis=-1)
        losers = self.reals.copies * np.array(self.reals.losing(np.array([-1.0, 1.0])))
        return Outcomes(*(own + losers.sum(axis=1, keepdims=True)))

    @property
    def log_silence(self) -> float:
        """The log probability that no input is heard."""
        return float(sum((part.copies * part.log_silent).sum() for part in (self.reals, self.bits)))
