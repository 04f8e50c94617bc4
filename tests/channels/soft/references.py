"""Second derivations of a soft vote's error, with no transforms."""

import numpy as np
from scipy.signal import convolve
from scipy.special import log_ndtr, logsumexp, ndtr

from channels import Evidence, GaussianChannel


def outcomes(evidence, rule, sent):
    """For cells of an input's outputs: the least and greatest score towards an error, and mass."""
    channel, before = evidence.channel, evidence.before
    mix = np.eye(2)[sent] if before is None else before.matrix[sent]
    sign = -1 if sent else 1
    if isinstance(channel, GaussianChannel):
        means, deviations = [channel.mean0, channel.mean1], np.sqrt([channel.var0, channel.var1])
        y = np.sort((means + deviations * np.linspace(-7, 7, 20001)[:, None]).ravel())
        masses = np.diff(ndtr((y[:, None] - means) / deviations) @ mix)
        scores = sign * evidence.score(rule, y)
        low, high = np.minimum(scores[1:], scores[:-1]), np.maximum(scores[1:], scores[:-1])
    else:
        masses = mix @ channel.matrix
        low = high = sign * evidence.score(rule, np.arange(len(masses)))
    masses = np.append(masses * (1 - evidence.failure), evidence.failure)
    keep = (masses > 0) & np.isfinite(np.append(low, 0))
    return np.append(low, 0)[keep], np.append(high, 0)[keep], masses[keep]


def lattice_bounds(inputs, rule, sent, step=2e-3):
    """Bounds on the error given `sent`, by rounding every score down, and then up."""
    bounds = []
    for side, to_grid in enumerate([np.floor, np.ceil]):
        total, origin = np.ones(1), 0
        for one in inputs:
            cells = outcomes(one if isinstance(one, Evidence) else Evidence(one), rule, sent)
            places = to_grid(np.clip(cells[side], -200, 200) / step).astype(int)
            total = convolve(total, np.bincount(places - places.min(), cells[2]))
            origin += places.min()
        bounds.append(total[max(1 - side - origin, 0) :].sum())
    return bounds[0] - 1e-10, bounds[1] + 1e-10


def log_error_of_three(variance):
    """ln P(tanh(a) + tanh(b) + tanh(c) < 0) for antipodal neurons' half log-likelihood ratios.

    Sorted by size, a ≤ b ≤ c, the smallest pair is integrated and the largest is a normal area.
    """
    snr = 1 / variance
    deviation = np.sqrt(snr)
    nodes, weights = np.polynomial.legendre.leggauss(16)

    def rule(edges):
        half = np.diff(edges)[:, None] / 2
        return (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()

    def log_pdf(x):
        return -((x - snr) ** 2) / (2 * snr) - np.log(deviation * np.sqrt(2 * np.pi))

    def log_cdf(x):
        return log_ndtr((x - snr) / deviation)

    # At a sum of 0, tanh(a) ≤ -2 tanh(b) and tanh(a) ≤ tanh(b): b < atanh(1/2).
    edge, terms = np.arctanh(0.5), []
    graded = 3.0 ** -np.arange(1, 29)
    middle = np.concatenate(
        [
            -np.arange(1, 45.0),
            graded,
            -graded,
            edge * (1 - graded),
            edge * (graded - 1),
            [-edge, 0, edge],
        ]
    )
    for b, weight in zip(*rule(np.unique(middle)), strict=True):
        t = np.tanh(b)
        top = min(b, np.arctanh(-2 * t)) if t > 0 else b
        # Below `sure`, no third score can turn the sum.
        sure = min(np.arctanh(-1 - t), top) if t < 0 else -np.inf
        if sure > -np.inf:
            terms.append(
                np.log(weight) + log_pdf(b) + log_cdf(sure) + log_ndtr((snr - b) / deviation)
            )
        if sure < top:
            edges = (
                sure + (top - sure) * np.append(1, graded)[::-1]
                if t < 0
                else top - np.arange(45.0, -1, -1)
            )
            if t < 0:
                edges = np.unique(np.concatenate([edges, np.linspace(edges[0], top, 20)]))
            a, inner = rule(edges)
            c = np.arctanh(np.minimum(-t - np.tanh(a), 1 - 2e-16))
            area = log_cdf(c) + np.log(-np.expm1(np.minimum(log_cdf(b) - log_cdf(c), -1e-300)))
            terms.append(
                np.log(weight) + log_pdf(b) + np.logaddexp.reduce(log_pdf(a) + area + np.log(inner))
            )
    return np.log(6) + logsumexp(terms)
