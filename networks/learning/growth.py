"""The default learner: add neurons, then depth, while the out-of-sample capacity rises."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from networks.learning.fitted import LearnedNetwork
from networks.learning.folds import Folds
from networks.learning.forecast import stakes_of
from networks.learning.inputs import Frame, Inputs
from networks.learning.judge import Judge, Verdict
from networks.learning.neurons import Neurons
from networks.learning.privacy import FEWEST
from networks.learning.samples import labelled
from networks.learning.widening import Grown, widen
from networks.learning.winners import Winners, fit_winners

WINNER_WIDTHS = (32, 96, 256, 640, 1600)
NARROW = 256  # A layer below this width may be behind the Gaussian neurons and yet overtake them.


def learn(
    samples: Any,
    labels: Any,
    *,
    priors: Any = None,
    costs: Any = None,
    keep_copies: bool = False,
    rng: int | np.random.Generator | None = 0,
    progress: Callable[[float], None] | None = None,
) -> LearnedNetwork:
    """Grow a network from labelled rows, and forecast its error on rows like them.

    Gaussian neurons, uncorrelated under both classes, are added in order of capacity until the
    cross-fitted capacity stops rising. A k-winners layer joins them only if it raises it further.

    Parameters
    ----------
    samples
        Rows of numbers in any units: an array, a memory-mapped array or a data frame.
    labels
        Each row's class, as text or a number.
    priors
        The classes' probabilities in use, by label or in sorted order. By default, their shares.
    costs
        The cost of missing each class, by label or in sorted order, or a matrix `[guess, truth]`.
    keep_copies
        Exact and near copies of a row count once, since they would flatter the forecast. Keep them
        if the rows to come will repeat these too.
    rng
        Seeds the folds and the prototypes.
    progress
        Called with the fraction done.

    Examples
    --------
    >>> bits = np.random.default_rng(0).integers(2, size=(400, 2))
    >>> points = bits + np.random.default_rng(1).normal(0, 0.1, bits.shape)
    >>> network = learn(points, np.where(bits[:, 0] == bits[:, 1], "same", "differ"))
    >>> network.predict([[0, 1], [1, 1]]).tolist(), network.forecast.error < 0.01
    (['differ', 'same'], True)
    """
    data = labelled(samples, labels)
    folds = Folds(data, np.random.default_rng(rng), keep_copies)
    judge = Judge(folds, stakes_of(data, priors, costs))
    report = progress or (lambda _: None)

    frame = Frame(folds.judged, folds.sources)
    report(0.1)
    grown = widen(folds, judge, frame)
    report(0.3)
    winners, verdict, stopped = _deepen(folds, judge, frame, grown, report)
    vote, forecast = judge.conclude(verdict)
    inputs, neurons = _trimmed(frame, grown)
    report(1.0)
    return LearnedNetwork(
        classes=data.classes,
        columns=data.columns,
        inputs=inputs,
        neurons=neurons,
        winners=winners,
        vote=vote,
        forecast=forecast,
        steps=tuple(judge.steps),
        stopped=f"{grown.stopped}; {stopped}",
        copies=folds.copies,
    )


def _trimmed(frame: Frame, grown: Grown) -> tuple[Inputs, Neurons]:
    """The same layer, keeping of the axes past the frame's reach only what its neurons read."""
    inputs, weights, reach = frame.inputs.leading(grown.axes), grown.neurons.weights, frame.reach
    if grown.axes <= reach:
        return inputs, grown.neurons
    turn = block_diag(np.eye(reach), np.linalg.qr(np.hstack(list(weights[:, reach:])))[0])
    return replace(inputs, axes=inputs.axes @ turn), replace(
        grown.neurons, weights=turn.T @ weights
    )


def _deepen(
    folds: Folds,
    judge: Judge,
    frame: Frame,
    grown: Grown,
    report: Callable[[float], None],
) -> tuple[Winners | None, Verdict, str]:
    """Widen a k-winners layer while it improves, and keep it if the whole network gains."""
    kept, best, alone = None, grown.verdict, np.inf
    if best.loss < 2 * judge.rise:
        return kept, best, "no capacity was left for a k-winners layer to add"
    if len(np.unique(frame.coordinates[folds.sources, 0].round(10))) <= FEWEST:
        return kept, best, "there are too few distinct rows for a k-winners layer"
    axes = min(grown.axes, frame.reach)
    inputs, judged = frame.inputs.leading(axes), frame.as_new(axes)
    stopped = "the k-winners layer reached its greatest width"
    for width in WINNER_WIDTHS:
        winners, votes = fit_winners(folds, judged, inputs, width)
        report(0.3 + 0.7 * width / WINNER_WIDTHS[-1])
        scores = np.array([[*grown.verdict.scores, votes]])
        (verdict,) = judge.record("k-winners", [len(winners.prototypes)], scores)
        gained = verdict.loss < best.loss - judge.rise * (1 if kept else 2)
        if gained:
            kept, best = winners, verdict
        before, alone = alone, judge.weigh(votes[None, None])[0].loss if width < NARROW else np.inf
        if best.loss < 2 * judge.rise or not (gained or alone < before - judge.rise):
            stopped = "a wider k-winners layer did not raise the capacity"
            break
        if 1.6 * width > len(judged):
            stopped = "there are too few rows for a wider k-winners layer"
            break
    return kept, best, stopped if kept else "a k-winners layer did not raise it"
