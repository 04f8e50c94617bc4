"""The far end of the inversion integral, where atoms and edges make it converge slowly.

A score at which a distribution has an atom or an edge is a singularity, and is called an anchor
here. Far out, the transform is a sum of terms exp(s × anchor) × a slow factor, one for each way to
add the inputs' anchors. Each term is followed along a ray on which it decays.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from channels.limits import TooCostlyError
from channels.numerics.checks import Complexes, Floats
from channels.numerics.normal import panels
from channels.soft.distributions import Atoms, Part

_SMALLEST = 1e-24  # Lighter terms are dropped.
_MOST_TERMS = 2**19
_MOST_RAYS = 5000
_FARTHEST = 1e30  # So margins below 1e-30 are not told apart.
_RAY = np.exp(3j * np.pi / 8)


class Expansion(NamedTuple):
    """Sums of anchors, and their factors along a second axis."""

    anchors: Floats
    factors: Complexes

    def plus(self, other: "Expansion", slack: float) -> "Expansion":
        """Return the terms of a sum of two independent scores, merging close anchors."""
        if len(self.anchors) * other.factors.size > _MOST_TERMS * 4:
            raise TooCostlyError("too many sums of anchors")
        anchors = np.add.outer(self.anchors, other.anchors).ravel()
        factors = (self.factors[:, None] * other.factors).reshape(len(anchors), -1)
        order = np.argsort(anchors, kind="stable")
        firsts = np.flatnonzero(np.diff(anchors[order], prepend=-np.inf) > slack)
        factors = np.add.reduceat(factors[order], firsts)
        heavy = abs(factors).max(-1) > _SMALLEST
        return Expansion(anchors[order[firsts[heavy]]], factors[heavy])


def _shares(sizes: Floats, copies: float) -> tuple[Floats, Floats]:
    """Return the likely ways to share copies among parts, and ln of how often each occurs."""
    counts = np.array([[copies]])
    for share in sizes[:-1] / sizes.sum():
        spread = 11 * math.sqrt(copies * share * (1 - share)) + 30
        low, high = max(copies * share - spread, 0), min(copies * share + spread, copies)
        if len(counts) * min(high - low, copies) > _MOST_TERMS:
            raise TooCostlyError("too many ways to share the copies")
        taken = np.arange(math.floor(low), high + 0.5)
        rows, columns = np.nonzero(counts[:, -1:] >= taken)
        left = counts[rows, -1] - taken[columns]
        counts = np.column_stack([counts[rows, :-1], taken[columns], left])
    log_ways = gammaln(copies + 1) - gammaln(counts + 1).sum(-1)
    heavy = log_ways + counts @ np.log(sizes / sizes.sum()) > math.log(_SMALLEST)
    return counts[heavy], log_ways[heavy]


def enumerate_atoms(atoms: Atoms, c: float, slack: float) -> Expansion:
    """List every sum of the discrete inputs that matters at tilt `c`, with its tilted mass."""
    terms, work = Expansion(np.zeros(1), np.ones((1, 1))), 0
    tilted = atoms.tilted_masses(c)[0]
    for scores, logs, copies in zip(atoms.scores, tilted, atoms.copies, strict=True):
        present = logs > -300
        counts, log_ways = _shares(np.exp(logs[present]), copies)
        masses = np.exp(log_ways + counts @ logs[present])
        work += len(terms.anchors) * len(masses)
        if work > _MOST_TERMS * 2:
            raise TooCostlyError("too many sums of discrete scores")
        terms = terms.plus(Expansion(counts @ scores[present], masses[:, None]), slack / 64)
    return terms


def _power(parts: list[Part], copies: float, start: float) -> Callable[[Complexes], Expansion]:
    """Return the terms of so many copies of one input, as a function of the exponents."""

    def factors(s: Complexes) -> Complexes:
        return np.array([part.factor(s) for part in parts]) + 1e-300

    counts, log_ways = _shares(np.abs(factors(np.array([1j * start]))[:, 0]), copies)
    if len(counts) > _MOST_RAYS:
        raise TooCostlyError("too many sums of anchors")
    anchors = counts @ [part.anchor for part in parts]
    return lambda s: Expansion(anchors, np.exp(log_ways[:, None] + counts @ np.log(factors(s))))


def far_integral(
    discrete: Expansion,
    continuous: Sequence[tuple[list[Part], float]],
    c: float,
    start: float,
    slack: float,
) -> tuple[float, float, float]:
    """Integrate Re transform(it) / (π (c + it)) over t from `start` on.

    Return the integral, the size of its terms, and an estimate of what is left out. The threshold
    must have been taken from the anchors of `discrete`.
    """
    powers = [_power(parts, copies, start) for parts, copies in continuous]

    def terms_at(s: Complexes) -> Expansion:
        terms = Expansion(np.zeros(1), np.ones((1, len(s))))
        for power in powers:
            terms = terms.plus(power(s), slack / 64)
            if not len(terms.anchors):
                return terms
        if len(terms.anchors) * len(discrete.anchors) > 4 * _MOST_RAYS:
            raise TooCostlyError("too many sums of anchors")
        return discrete.plus(terms, slack / 64)

    sizes = abs(terms_at(np.array([1j * start])).anchors)
    sizes = sizes[sizes > slack]
    step = min(start, 4 / sizes.max(initial=1 / start))
    edges, total, size = np.array([0.0, step, 2 * step]), 0.0, 0.0
    while edges[0] < _FARTHEST:
        lengths, weights = panels(edges)
        rays = np.repeat([_RAY, -_RAY.conjugate()], len(lengths))
        s = 1j * start + rays * np.tile(lengths, 2)
        anchors, factors = terms_at(s)
        anchors = np.where(abs(anchors) > slack, anchors, 0)[:, None]
        # A tie goes half along each ray, which is the fair coin.
        share = (1 - np.sign(anchors * rays.real)) / 2
        terms = share * np.exp(np.where(share, anchors * s, 0)) * factors
        terms = terms.sum(0) * rays * np.tile(weights, 2) / (np.pi * (c + s))
        total, size = total + terms.sum().imag, size + abs(terms).sum()
        if edges[-1] > start and abs(terms).sum() < 1e-15:
            break
        ratio = 1.6 if edges[-1] * sizes.min(initial=np.inf) < 100 else 3.0
        edges = edges[-1] * ratio ** np.arange(5)
    return float(total), float(size) + 1, 300 * float(abs(terms.sum().imag))
