"""Tallies of copies sent through a channel, at a cost that does not grow with their number."""

import numpy as np
from scipy.special import ndtri

from channels.discrete import DiscreteChannel
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Floats, Real
from channels.numerics.ties import chance_of_one
from networks.engines.trials.packed import flips
from networks.model.parts import Noise, OwnChannel
from networks.rules.base import UNSEEN, Tally
from networks.rules.soft import Detail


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
    if tally.values is not UNSEEN:
        most = 1 if tally.repeats.dtype == np.bool_ else count
        return Tally(UNSEEN, UNSEEN, tally.values, some(rng, tally.repeats, 1 - failure, most))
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
    zeros, ones, values, repeats = tally
    if isinstance(noise, DiscreteChannel):
        given0, given1 = map(rng.multinomial, (zeros, ones), noise.matrix)
        values, repeats = np.arange(given0.shape[1])[:, None], (given0 + given1).T
        ratios = 2 * chance_of_one(noise.symbol_ratios, 1.0)[:, None] - 1
    elif detail == "each":  # Copies are interchangeable, so the ones may come first.
        assert isinstance(noise, GaussianChannel | OwnChannel)
        place = np.arange(count)[:, None]
        values, repeats = noise.sample((place < ones).astype(np.intp), rng), place < ones + zeros
        ratios = noise.log_likelihood_ratio(values)
    else:
        assert isinstance(noise, GaussianChannel)
        scores, repeats = _normal_scores(rng, np.stack([zeros, ones]), detail)
        moments = np.array([[noise.mean0, noise.var0], [noise.mean1, noise.var1]])
        means, variances = np.resize(moments, (len(scores), 2)).T[..., None]
        return Tally(UNSEEN, UNSEEN, means + np.sqrt(variances) * scores, repeats)
    says_one = (repeats * (ratios > 0)).sum(axis=0)
    if (tied := ratios == 0).any():
        says_one += rng.binomial((repeats * tied).sum(axis=0), 0.5)
    return Tally(zeros + ones - says_one, says_one, values, repeats)


def _normal_scores(rng: np.random.Generator, numbers: Array, detail: Detail) -> tuple[Array, Array]:
    """Draw the mean, or the extremes, of so many standard normal numbers for each bit sent.

    The rows alternate between the bits. The second array holds the copies that each stands for.
    """
    divisor = np.maximum(numbers, 1)
    if detail == "mean":
        return rng.standard_normal(numbers.shape) / np.sqrt(divisor), numbers
    # The largest of n uniform numbers, then the smallest of the n - 1 below it.
    first, second = rng.standard_exponential((2, *numbers.shape)) + 1e-300
    above = -np.expm1(-first / divisor)
    below = (1 - above) * -np.expm1(-second / np.maximum(divisor - 1, 1))
    scores = ndtri(np.concatenate([above, below]).clip(1e-300, 1 - 1e-16))
    scores[:2] *= -1
    return scores, np.concatenate([numbers > 0, numbers > 1])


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
    strength = min(1 / correlation - 1, 1e300)
    if mean * strength > 0 and mean < 1:
        rate = rng.beta(mean * strength, (1 - mean) * strength, trials)
    else:
        rate = (rng.random(trials) < mean).astype(np.float64)
    if probed is None:
        return rate
    share = rng.beta(1, strength, trials) if strength else 1.0
    return rate + probed * share * (rng.random(trials) - rate)
