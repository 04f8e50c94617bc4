"""Tallies of copies sent through a channel, at a cost that does not grow with their number."""

import numpy as np
from scipy.special import ndtr, ndtri

from channels.correlated import design_effect, own_share, rates_given
from channels.discrete import DiscreteChannel
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Floats, Real
from channels.numerics.ties import chance_of_one
from networks.engines.trials.packed import flips
from networks.model.parts import Neuron, Noise, OwnChannel, hard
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


def sent(
    rng: np.random.Generator,
    tally: Tally,
    noise: Noise,
    detail: Detail,
    count: int,
    shared: tuple[Floats, Floats] | None = None,
) -> Tally:
    """Return the tally after a channel of each copy's own.

    Where Gaussian copies share noise, `shared` holds for each bit the standard score that they
    share in each trial, and the standard deviation that is left to each.
    """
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
        if shared and isinstance(noise, GaussianChannel):
            means = np.where(place < ones, noise.mean1, noise.mean0)
            shifts, scales = shared[0] * np.sqrt(np.c_[[noise.var0, noise.var1]]), shared[1]
            values = (values - means) * np.where(place < ones, scales[1], scales[0])
            values += means + np.where(place < ones, shifts[1], shifts[0])
        ratios = noise.log_likelihood_ratio(values)
    else:
        assert isinstance(noise, GaussianChannel)
        scores, repeats = _normal_scores(rng, np.stack([zeros, ones]), detail)
        if shared:  # Such copies have one variance and one loading.
            scores = shared[0][0] + shared[1][0] * scores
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
    return rate if probed is None else probed_rate(rng, rate, correlation, probed)


def probed_rate(
    rng: np.random.Generator, rate: Floats, correlation: float, probed: Array
) -> Floats:
    """In the `probed` trials, move shared flip probabilities to their derivative's density."""
    share = rng.beta(1, 1 / correlation - 1, len(probed)) if correlation < 1 else 1.0
    return rate + probed * share * (rng.random(len(probed)) - rate)


def sent_together(
    rng: np.random.Generator,
    tally: Tally,
    neuron: Neuron,
    detail: Detail,
    factors: Floats,
    probed: Array | None,
) -> Tally:
    """Return the tally after the channels of copies that share normal `factors`, a row for each."""
    noise, count, loadings = neuron.noise, neuron.count, neuron.factor_loadings
    if not isinstance(noise, GaussianChannel):
        given = rates_given(hard(noise), neuron.correlation, factors[0])
        rates = np.array([given.p01, given.p10])
        rates = rates if probed is None else probed_rate(rng, rates, neuron.correlation, probed)
        return flipped(rng, tally, rates[0], rates[1], count)
    shifts, own = loadings @ factors, own_share(np.linalg.norm(loadings, axis=1))
    if detail != "hard" or neuron.loadings:
        tally = sent(
            rng, tally, noise, "each" if detail == "hard" else detail, count, (shifts, own)
        )
        return Tally(*tally[:2]) if detail == "hard" else tally
    lean, margin = np.copysign(1, noise.mean1 - noise.mean0) * shifts[0], np.sqrt(noise.snr)
    return flipped(
        rng, tally, ndtr((lean - margin) / own[0]), ndtr((-lean - margin) / own[0]), count
    )


def pooled(tallies: list[Tally], neuron: Neuron) -> Tally:
    """Return one value whose log-likelihood ratio is that of all these correlated copies."""
    noise = neuron.noise
    assert isinstance(noise, GaussianChannel)
    middle, heard = (noise.mean0 + noise.mean1) / 2, sum(t.repeats.sum(axis=0) for t in tallies)
    total = sum(((t.values - middle) * t.repeats).sum(axis=0) for t in tallies)
    value = np.asarray(middle + total / design_effect(heard, neuron.correlation))
    return Tally(UNSEEN, UNSEEN, value[None], np.greater([heard], 0))
