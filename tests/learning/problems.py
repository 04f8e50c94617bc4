"""Problems whose best possible error is known."""

import numpy as np


def shifted(rows, columns=5, gap=2.0, share=0.5, seed=0):
    """Unit normals whose means differ by `gap`: at equal shares, the least error is Q(gap / 2)."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(rows) < share).astype(int)
    return rng.normal(size=(rows, columns)) + gap * labels[:, None] / columns**0.5, labels


def parity(rows, bits=3, seed=0):
    """Both classes have the same mean and covariance, and can be told apart almost surely."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(2, size=(rows, bits))
    return corners + rng.normal(0, 0.1, corners.shape), corners.sum(axis=1) % 2
