"""The information in a `Readout`: summed over all that the layer can show, or else sampled."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from channels.capacity import binary_entropy, log_information_of_rows
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LN2, log_difference, log_sum
from networks.engines.protocol import CONFIDENCE, Readout
from networks.model.parts import Neuron, as_channel, hard_logs, is_binary
from networks.results import Certainty

_MOST_ENTRIES = 4e6  # In one array.
_TRIALS = 500, 200_000  # The fewest that are worth running, and the most.


class Reading(NamedTuple):
    """The information in one layer."""

    log_bits: float
    certainty: Certainty
    low: float
    high: float

    @classmethod
    def exact(cls, log_bits: float) -> "Reading":
        """Return the reading whose interval is one point."""
        return cls(log_bits, "exact", math.exp(log_bits), math.exp(log_bits))


def summed(tables: Sequence[Floats], prior: float) -> list[Reading]:
    """Return I(bit; case) for each of some `Readout.cases` of one shape."""
    rows = np.array(tables)
    gap, sign = log_difference(rows[:, -1], rows[:, -2])
    return list(map(Reading.exact, log_information_of_rows(rows[:, :2], gap, sign, prior).tolist()))


def as_table(readout: Readout) -> Floats | None:
    """Return the distribution of all that is seen, or None if it is too large or continuous."""
    if not readout.groups:
        return readout.cases
    entries = float(readout.cases.size)
    for _, neuron in readout.groups:
        entries *= (neuron.count + 1.0) * (neuron.count + 1 if neuron.failure else 1)
        if entries > _MOST_ENTRIES or not is_binary(neuron.noise):
            return None
    seen = np.zeros((readout.cases.shape[1], 1))
    for group in readout.groups:
        seen = (seen[:, :, None] + _tallies(*group)[:, None]).reshape(len(seen), -1)
    return log_sum(readout.cases[..., None] + seen, 1)


def _tallies(decided: Floats, neuron: Neuron) -> Floats:
    """Return, for each case, the multinomial distribution of the zeros, ones and silences."""
    each = np.arange(neuron.count + 1)
    silent, ones = np.nonzero(np.add.outer(each if neuron.failure else [0], each) <= neuron.count)
    tallies = np.array([neuron.count - silent - ones, ones, silent])
    sent = log_sum(decided[..., None] + hard_logs(neuron.noise), 1) + np.log1p(-neuron.failure)
    logs = np.c_[sent, np.full(len(sent), np.log(neuron.failure))]
    terms: Floats = np.where(tallies, tallies * logs[..., None], 0).sum(1)
    terms -= gammaln(tallies + 1).sum(0)
    return terms - log_sum(terms)[:, None]


def sampled(
    readout: Readout, prior: float, operations: float, rng: np.random.Generator
) -> Reading | None:
    """Draw what the layer shows, and average the entropy that the exact posterior leaves."""
    cases = readout.cases[:2] + np.log([[1 - prior], [prior]])
    size = cases.shape[1] * sum(neuron.count for _, neuron in readout.groups)
    trials = int(min(_TRIALS[1], operations / (60 * size + 100)))
    if trials < _TRIALS[0] or size > _MOST_ENTRIES:
        return None
    pieces = np.array_split(np.arange(trials), math.ceil(trials * size / _MOST_ENTRIES))
    left = np.concatenate([_entropies(cases, readout.groups, len(each), rng) for each in pieces])
    whole, z = float(binary_entropy(prior)), NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    # The second term allows for outcomes that are too rare to have been drawn.
    doubt = z * float(left.std()) / trials**0.5 + z * z / trials
    bits = min(whole, max(0.0, whole - float(left.mean())))
    return Reading(float(np.log(bits)), "estimate", max(0, bits - doubt), min(whole, bits + doubt))


def _entropies(
    cases: Floats, groups: Sequence[tuple[Floats, Neuron]], trials: int, rng: np.random.Generator
) -> Floats:
    chances = np.exp(log_sum(cases, 0))
    drawn = rng.choice(len(chances), (trials, 1), p=chances / chances.sum())
    fits = np.zeros((trials, len(chances)))  # ln P(what is seen | case), less a constant.
    for decided, neuron in groups:
        shape, channel = (trials, neuron.count), as_channel(neuron.noise)
        bits = (rng.random(shape) < np.exp(decided[drawn, 1])).astype(np.uint8)
        ratios = np.asarray(channel.log_likelihood_ratio(channel.sample(bits, rng)))
        ratios = np.where(rng.random(shape) < neuron.failure, 0, ratios)[..., None]
        zero, one = decided[:, 0] - np.maximum(ratios, 0), decided[:, 1] + np.minimum(ratios, 0)
        fits += np.logaddexp(zero, one).sum(1)
    joint = log_sum(fits[:, None] + cases)
    posterior = joint - log_sum(joint)[:, None]
    return np.asarray(-(np.exp(posterior) * np.maximum(posterior, -1e300)).sum(1) / LN2)
