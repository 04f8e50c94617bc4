"""The eigenvector neurons of two classes of samples (thesis Sec. 6.1).

The eigenvectors solve Σ₁ v = λ Σ₀ v, where Σ₀ and Σ₁ are the classes' covariances. Their outputs
are uncorrelated under both classes. An axis that the classes share has λ = 1 however large it is,
so 1 is the floor. One more neuron, along Fisher's direction, carries the gap between the means.
For normal classes, the neurons' outputs add up to the log-likelihood ratio, apart from a constant.
"""

from typing import NamedTuple

import numpy as np
import scipy  # It loads `linalg` on first use, which spares every other reduction the wait.
from numpy.typing import NDArray

from channels.numerics.checks import Floats

MAX_COLUMNS = 2048
MAX_NEURONS = 128
_MOST_AXES = 256
_ROWS_PER_AXIS = 4  # With fewer, a covariance along the axes would be mostly noise.
_RIDGE = 3.0
_STEADY = 0.7  # A column of less variance owes it to a few rows (`sample_scale`), and gets a ridge.
_LINEAR_NATS = 4.0  # Larger outputs are compressed, since real tails are heavier than normal ones.


class EigenNeurons(NamedTuple):
    """Neurons in order of what they tell. Each puts out a y² + b y + c, with y = row @ weights."""

    weights: Floats
    polynomials: Floats

    def outputs(self, samples: Floats) -> Floats:
        """Return each neuron's share of the log-likelihood ratio, as rows × neurons."""
        along, (a, b, c) = samples @ self.weights, self.polynomials
        shares: Floats = _LINEAR_NATS * np.arcsinh(((a * along + b) * along + c) / _LINEAR_NATS)
        return shares


def matched(outputs: Floats, like: Floats) -> Floats:
    """Reorder one fit's neurons to follow another's, by the correlation of their outputs.

    Neurons that tell about as much change places from one fit to the next.
    """
    from scipy.optimize import linear_sum_assignment

    ours, theirs = (cells - cells.mean(axis=0) for cells in (outputs, like))
    sizes = np.outer(np.linalg.norm(theirs, axis=0), np.linalg.norm(ours, axis=0))
    likeness = np.maximum(theirs.T @ ours / (sizes + 1e-300), 0) ** 2
    return outputs[:, linear_sum_assignment(likeness, maximize=True)[1]]


def power_sums(samples: Floats, truth: NDArray[np.uint8], weights: Floats) -> Floats:
    """Return Σ weight × z zᵀ for each class, where z is a row with a 1 in front.

    The sums of several sets of rows add, and hold each class's count, mean and covariance.
    """
    rows = np.c_[np.ones(len(samples)), samples] * np.sqrt(weights)[:, None]
    return np.array([part.T @ part for part in (rows[truth == 0], rows[truth == 1])])


def fit_eigen_neurons(sums: Floats, width: int) -> EigenNeurons:
    """Return the `width` neurons with the greatest Bhattacharyya distance, given `power_sums`."""
    counts = sums[:, 0, 0] + 1e-12
    means = sums[:, 0, 1:] / counts[:, None]
    scatters = sums[:, 1:, 1:] - counts[:, None, None] * means[:, :, None] * means[:, None]
    gap = means[1] - means[0]
    total = (scatters.sum(0) + np.outer(gap, gap) * counts.prod() / counts.sum()) / counts.sum()
    power, axes = np.linalg.eigh(total)
    live = int((power > 1e-10 * power[-1]).sum())
    kept = max(1, min(live, _MOST_AXES, int(counts.sum() / _ROWS_PER_AXIS)))
    axes = axes[:, -kept:]
    ridge = (axes.T * (_RIDGE * np.maximum(_STEADY - total.diagonal(), 0) + 1e-12)) @ axes

    # A small class borrows some rows' worth of the pooled covariance.
    scatters, borrowed = axes.T @ scatters @ axes, kept / 4 + 1
    pooled = scatters.sum(0) / counts.sum()
    covariances = (scatters + borrowed * pooled) / (counts + borrowed)[:, None, None]
    eigenvalues, vectors = scipy.linalg.eigh(*(covariances + ridge)[::-1], check_finite=False)

    # Along each vector the variances are 1 and λ.
    weights = axes @ vectors
    mean0, mean1 = means @ weights
    fisher = weights @ ((mean1 - mean0) * 2 / (1 + eigenvalues))
    bend, centre = (1 - 1 / eigenvalues) / 2, (mean0 * eigenvalues + mean1) / (1 + eigenvalues)
    curved = [bend, -2 * bend * centre, bend * centre**2 - np.log(eigenvalues) / 2]
    polynomials = np.c_[[0, 1, -fisher @ means.mean(0)], np.array(curved)]
    distances = np.r_[fisher @ gap / 4, np.log((1 + eigenvalues) / (2 * np.sqrt(eigenvalues)))]
    order = np.argsort(-distances, kind="stable")[:width]
    spare = ((0, 0), (0, width - len(order)))  # Neurons that these rows cannot give are silent.
    return EigenNeurons(
        np.pad(np.c_[fisher, weights][:, order], spare), np.pad(polynomials[:, order], spare)
    )
