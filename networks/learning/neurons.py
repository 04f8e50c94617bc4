"""The Gaussian layer: linear neurons whose outputs are taken as normal under each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats
from networks.learning.moments import Moments

Rule: TypeAlias = Literal["majority", "soft", "likelihood"]
RULES: tuple[Rule, ...] = ("majority", "soft", "likelihood")
BORROWED = 3  # Rows' worth of pooled covariance lent to every class, which saves a rare one.


@dataclass(frozen=True, eq=False, repr=False)
class Neurons:
    """Groups of neurons, each group voting on one class.

    Two classes have one group, which tells the second from the first. More have a group each,
    which tells its class (bit 1) from a common background (bit 0).

    Attributes
    ----------
    weights
        Groups × inputs × neurons.
    moments
        The `mean0`, `mean1`, `var0` and `var1` of the outputs, each groups × neurons.
    rule
        How a group votes.
    """

    weights: Floats
    moments: Floats
    rule: Rule = "likelihood"

    def ranked(self) -> "Neurons":
        """Order each group by the capacity of its neurons' decisions, greatest first."""
        order = np.argsort(-GaussianChannel(*self.moments).hard().capacity, axis=-1, kind="stable")
        weights = np.take_along_axis(self.weights, order[:, None], -1)
        return Neurons(weights, np.take_along_axis(self.moments, order[None], -1), self.rule)

    def leading(self, width: int) -> "Neurons":
        """Return the first `width` neurons of each group."""
        return Neurons(self.weights[..., :width], self.moments[..., :width], self.rule)

    def scores(self, inputs: Floats) -> Floats:
        """Return the vote for each class, classes × rows."""
        outputs = inputs @ self.weights
        if self.rule == "likelihood":
            sums: Floats = summed_ratios(outputs, self.moments[..., None], np.ones(1))[0]
            return sums
        ratios = GaussianChannel(*self.moments[:, :, None]).log_likelihood_ratio(outputs)
        votes = np.tanh(ratios / 2) if self.rule == "soft" else np.sign(ratios)
        return by_class(votes.sum(axis=-1))


def by_class(votes: Floats) -> Floats:
    """Turn a vote for each group into one for each class. A lone group's rival scores 0."""
    return votes if votes.shape[-2] > 1 else np.concatenate([np.zeros_like(votes), votes], -2)


def summed_ratios(outputs: Floats, moments: Floats, used: Floats) -> Floats:
    """Return the summed log-likelihood ratios of several variants of a layer.

    Two matrix products do the work. `outputs` is groups × rows × neurons. `moments` and `used`,
    which is 1 for a neuron that votes, have a last axis of variants. The result is variants ×
    classes × rows.
    """
    mean0, mean1, var0, var1 = moments
    centre = mean0[:, None, :, 0]
    gap, shifted = mean1 - mean0, outputs - centre
    sums = shifted @ (used * gap / var1) + np.square(shifted) @ (used * (1 / var0 - 1 / var1) / 2)
    sums += (used * (np.log(var0 / var1) - gap**2 / var1) / 2).sum(axis=1, keepdims=True)
    return by_class(np.moveaxis(sums, -1, 0))


def _contrasts(moments: Moments) -> tuple[Floats, Floats]:
    """Return the mean under bit 0, and each group's mean under bit 1."""
    if len(moments.classes) == 2:
        return moments.means[0], moments.means[1:]
    return moments.counts @ moments.means / (moments.counts.sum() or 1), moments.means


def _shrunk(covariance: Floats, ridge: float, pooled: Floats) -> Floats:
    """Add `ridge` to the diagonal, then scale back to about the mean variance of `pooled`."""
    variance, diagonal = pooled.diagonal().mean(), np.arange(len(pooled))
    scale = (variance + ridge / 100) / (variance + ridge)
    shrunk: Floats = covariance * scale
    shrunk[..., diagonal, diagonal] += ridge * scale
    return shrunk


def linear_neurons(moments: Moments, ridge: float) -> Neurons:
    """Return one neuron for each group, along Fisher's direction.

    Classes that share one covariance need no more.
    """
    background, means = _contrasts(moments)
    pooled = moments.pooled
    factor = cho_factor(_shrunk(pooled, ridge, pooled).T, overwrite_a=True, check_finite=False)
    weights = cho_solve(factor, (means - background).T, check_finite=False).T
    variances = (weights * (means - background)).sum(axis=1)
    weights /= np.sqrt(np.where(variances > 0, variances, 1))[:, None]
    ones = np.ones(len(means))
    outputs = np.stack([weights @ background, (weights * means).sum(axis=1), ones, ones])
    return Neurons(weights[..., None], outputs[..., None])


def uncorrelated_neurons(moments: Moments, ridge: float, blends: Sequence[float]) -> list[Neurons]:
    """Return neurons that are uncorrelated under both bits (what thesis Sec. 6.1.1 intends).

    Their weights diagonalise both covariances at once, after `ridge` has shrunk them.
    Blending a share of the pooled covariance into each changes the variances but not the weights,
    so one decomposition gives a layer for each of `blends`.
    """
    background, means = _contrasts(moments)
    pooled, counts = moments.pooled, moments.counts[:, None, None]
    own = _shrunk((moments.scatters + BORROWED * pooled) / (counts + BORROWED), ridge, pooled)
    pooled = _shrunk(pooled, ridge, pooled)
    base, own = (own[0], own[1:]) if len(means) == 1 else (pooled, own)
    solved = [eigh(covariance, base, check_finite=False) for covariance in own]
    var1, weights = map(np.array, zip(*solved, strict=True))
    shared = (weights * (pooled @ weights)).sum(axis=1)
    centres = background @ weights, (means[:, None] @ weights)[:, 0]
    return [
        Neurons(weights, np.stack([*centres, 1 - t + t * shared, (1 - t) * var1 + t * shared]))
        for t in blends
    ]
