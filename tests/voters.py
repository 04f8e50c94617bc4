"""Simulated tables whose true answers are known."""

import numpy as np


def correlated_voters(rng, rows, voters=12):
    """Voters of unequal skill who all err on hard rows, and who err together in three cliques."""
    skill, loyalty = rng.uniform(0.7, 1.3, voters), rng.uniform(0.2, 0.75, voters)
    cliques = rng.integers(3, size=voters)

    def draw(size):
        truth = rng.integers(2, size=size)
        shared = 0.4 * rng.normal(size=(size, 1)) + loyalty * rng.normal(size=(size, 3))[:, cliques]
        noise = shared + np.sqrt(1 - 0.16 - loyalty**2) * rng.normal(size=(size, voters))
        return truth[:, None] ^ (noise > skill), truth

    return [draw(size) for size in rows]


def planted_axes(rng, rows, width=40):
    """Two normal classes that differ on four axes and share six large ones, with Bayes' guesses."""
    variances = np.ones((2, width))
    variances[:, :6] = 50
    variances[1, 6:8], variances[0, 8:10] = (9, 5), (7, 4)
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]

    def draw(size):
        truth = rng.integers(2, size=size)
        points = rng.normal(size=(size, width)) * np.sqrt(variances[truth])
        surprise = np.square(points) @ (1 / variances.T) + np.log(variances).sum(axis=1)
        return points @ turn, truth, surprise.argmin(axis=1)

    return [draw(size) for size in rows]
