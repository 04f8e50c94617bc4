"""Tallies of copies sent through a channel, at a cost that does not grow with their number."""

from typing import Literal, TypeAlias

import numpy as np
from scipy.special import ndtri

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Floats, Real
from channels.numerics.ties import chance_of_one
from networks.engines.trials.packed import flips
from networks.engines.trials.state import Tally
from networks.model.parts import Noise

# What is kept of a channel's output: hard decisions alone, every value with them, or only what
# a sum of Gaussian values or a search for the largest needs.
Detail: TypeAlias = Literal["hard", "each", "mean", "extremes"]


def some(rng: np.random.Generator, number: Array | int, chance: Real, most: int) -> Array:
    """Return how many of `number` things, at most `most`, pass a test with `chance`."""
    if isinstance(chance, float) and chance in (0, 1):
        return np.asarray(number * int(chance))
    if most == 1:
        return number * (rng.random(np.broadcast(number, chance).shape) < chance)
    return rng.binomial(number, chance)


def thinned(rng: np.random.Generator, tally: Tally, failure: float, count: int) -> Tally:
    """Return the tally after each copy has had its chance to fall silent."""
    if not failure:
        return tally
    if tally.values is not None:
        most = 1 if tally.repeats.dtype == np.bool_ else count
        return Tally(None, None, tally.values, some(rng, tally.repeats, 1 - failure, most))
    return Tally(*(number - some(rng, number, failure, count) for number in tally[:2]))


def flipped(rng: np.random.Generator, tally: Tally, p01: Real, p10: Real, count: int) -> Tally:
    """Return the tally after each copy has had its chance to flip."""
    gain = some(rng, tally.zeros, p01, count) - some(rng, tally.ones, p10, count)
    return Tally(tally.zeros - gain, tally.ones + gain)


def sent(rng: np.random.Generator, tally: Tally, noise: Noise, detail: Detail, count: int) -> Tally:
    """Return the tally after a channel of each copy's own."""
    if noise is None:
        return tally
    if detail == "hard":
        return flipped(rng, tally, *flips(noise), count)
    assert not isinstance(noise, float)
    zeros, ones = tally[:2]
    if isinstance(noise, GaussianChannel):
        scores, bits, repeats = _normal_scores(rng, zeros, ones, detail, count)
        means, spreads = (
            np.array([noise.mean0, noise.mean1]),
            np.sqrt(np.array([noise.var0, noise.var1])),
        )
        values = means.take(bits) + spreads.take(bits) * scores
        if detail != "each":
            return Tally(None, None, values, repeats)
        ratios = noise.log_likelihood_ratio(values)
        says_one = (repeats * (ratios > 0)).sum(axis=0)
        if (tied := ratios == 0).any():
            says_one += rng.binomial((repeats * tied).sum(axis=0), 0.5)
    else:
        repeats = (
            rng.multinomial(zeros, noise.matrix[0]) + rng.multinomial(ones, noise.matrix[1])
        ).T
        values = np.arange(len(repeats))[:, None]
        chance = chance_of_one(noise.symbol_ratios, 1.0)
        says_one = repeats[chance == 1].sum(axis=0)
        says_one += rng.binomial(repeats[chance == 0.5].sum(axis=0), 0.5)
    return Tally(zeros + ones - says_one, says_one, values, repeats)


def _normal_scores(
    rng: np.random.Generator, zeros: Array, ones: Array, detail: Detail, count: int
) -> tuple[Floats, Array | list[list[int]], Array]:
    """Rows of standard normal noise, with the bit sent and the copies that each stands for."""
    if detail == "each":  # Copies are interchangeable, so the ones may come first.
        place = np.arange(count)[:, None]
        return rng.standard_normal((count, len(ones))), place < ones, place < ones + zeros
    numbers = np.stack([zeros, ones])
    divisor = np.maximum(numbers, 1)
    if detail == "mean":
        return rng.standard_normal(numbers.shape) / np.sqrt(divisor), [[0], [1]], numbers
    # The largest of n uniform numbers, then the smallest of the n - 1 below it.
    first, second = rng.standard_exponential((2, *numbers.shape)) + 1e-300
    above = -np.expm1(-first / divisor)
    below = (1 - above) * -np.expm1(-second / np.maximum(divisor - 1, 1))
    scores = ndtri(np.concatenate([above, below]).clip(1e-300, 1 - 1e-16))
    scores[:2] *= -1
    return scores, [[0], [1], [0], [1]], np.concatenate([numbers > 0, numbers > 1])


def shared_rate(
    rng: np.random.Generator,
    mean: float,
    correlation: float,
    trials: int,
    probed: Array | None = None,
) -> Floats:
    """Draw the beta-distributed flip probability that correlated copies share.

    In `probed` trials its density is instead -d(distribution function) / d(mean), under which
    the effect of one flip averages to the derivative with respect to the mean.
    """
    strength = 1 / correlation - 1
    if mean * strength > 0 and mean < 1:
        rate = rng.beta(mean * strength, (1 - mean) * strength, trials)
    else:
        rate = (rng.random(trials) < mean).astype(np.float64)
    if probed is None:
        return rate
    share = rng.beta(1, strength, trials) if strength else 1.0
    return rate + probed * share * (rng.random(trials) - rate)
