"""The final vote: a gain for each layer and a bias for each class, fitted out of sample."""

from dataclasses import dataclass

import numpy as np

from channels.numerics.checks import Floats, Indices

GAIN_PENALTY = 0.2  # Keeps the gain finite when no row is misjudged.
BIAS_PENALTY = 3.0  # Draws the biases to the logarithms of the priors.
LINEAR_NATS = 4.0
TOLERANCE = 0.1  # Twice the nats of summed log-loss that a last step may leave.


@dataclass(frozen=True, eq=False, repr=False)
class FinalVote:
    """The softmax of Σ gain × score + bias, which turns the layers' scores into probabilities."""

    gains: Floats
    biases: Floats

    def log_probabilities(self, scores: Floats) -> Floats:
        """Return the natural logarithm of each class's probability, classes × rows."""
        return log_normalised(np.tensordot(self.gains, scores, 1) + self.biases[:, None])


def log_normalised(scores: Floats) -> Floats:
    """Shift the scores, ... × classes × rows, so that each row's exponentials sum to 1."""
    shifted: Floats = scores - scores.max(axis=-2, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-2, keepdims=True))
    return shifted


def tempered(scores: Floats) -> Floats:
    """Compress large log-likelihood ratios, since real tails are heavier than normal ones."""
    behind = scores - scores.max(axis=-2, keepdims=True)
    compressed: Floats = LINEAR_NATS * np.arcsinh(behind / LINEAR_NATS)
    return compressed


def fit_votes(
    scores: Floats,
    codes: Indices,
    weights: Floats,
    *,
    biased: bool = True,
    gains: Floats | None = None,
) -> tuple[list[FinalVote], Floats]:
    """Return the best vote for each of several networks, and its log-loss, as a weighted sum.

    `scores` is networks × layers × classes × rows. Newton's method runs on all networks at once,
    from the `gains` if any are known. Unless `biased`, the biases stay at the log priors.

    No gain is negative: leaving a row out tilts a useless layer against that row's class, and a
    negative gain would read the label from the tilt.
    """
    count, layers, classes, rows = scores.shape
    counts = np.bincount(codes, weights, classes)
    truth = codes * rows + np.arange(rows)
    features = np.subtract(scores, scores.mean(axis=2, keepdims=True), order="C")
    flat = features.reshape(count, layers, -1)
    scales = np.sqrt(np.square(flat).mean(axis=2)) + 1e-9
    flat /= scales[..., None]
    seen = np.hstack([flat[..., truth] @ weights, np.tile(counts, (count, 1))])
    start = np.concatenate([np.zeros(layers), np.log(np.maximum(counts, 0.5) / rows)])
    penalty = np.repeat([GAIN_PENALTY, BIAS_PENALTY if biased else 1e18], [layers, classes])

    def evaluate(point: Floats) -> tuple[Floats, Floats, Floats]:
        sums = (point[:, None, :layers] @ flat).reshape(count, classes, rows)
        sums += point[:, layers:, None]
        top = sums.max(axis=1, keepdims=True)
        chances = np.exp(np.subtract(sums, top, out=sums), out=sums)
        totals = chances.sum(axis=1, keepdims=True)
        chances /= totals
        loss = (np.log(totals) + top)[:, 0] @ weights - (point * seen).sum(axis=1)
        return loss + np.square(point - start) @ penalty / 2, loss, chances

    point = np.tile(start, (count, 1))
    if gains is None:  # Any start would do. This one saves about half the steps.
        point[:, :layers] = np.clip(seen[:, :layers] / rows, 0, 1) ** 2 * 2 / layers
    else:
        point[:, :layers] = gains * scales
    objective, loss, chances = evaluate(point)
    for _ in range(50):
        masses = chances * weights
        weighted = features * masses[:, None]
        totals = np.concatenate([weighted.sum(axis=2), masses], axis=1)
        expected = totals.sum(axis=2)
        slope = expected - seen + penalty * (point - start)
        curve = np.diag(penalty) - totals @ (totals / weights).mT
        curve[:, :layers, :layers] += weighted.reshape(flat.shape) @ flat.mT
        curve[:, layers:, layers:] += expected[:, layers:, None] * np.eye(classes)
        curve[:, :layers, layers:] += weighted.sum(axis=3)
        curve[:, layers:, :layers] = curve[:, :layers, layers:].mT
        step = np.linalg.solve(curve, slope[..., None])[..., 0]
        if (slope * step).sum(axis=1).max() < TOLERANCE:
            break
        while (worse := (trial := evaluate(point - step))[0] > objective + TOLERANCE / 100).any():
            step[worse] /= 2
        point, (objective, loss, chances) = point - step, trial
    if (harmful := point[:, :layers] < -1e-9).any():
        gains = point[:, :layers] / scales * ~harmful
        kept = scores * ~harmful[..., None, None]
        return fit_votes(kept, codes, weights, biased=biased, gains=gains)
    return list(map(FinalVote, point[:, :layers] / scales, point[:, layers:])), loss
