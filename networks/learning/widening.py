"""Growing the Gaussian layer: its shrinkage, and then its width."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from channels.numerics.checks import Floats
from networks.learning.folds import Folds
from networks.learning.inputs import Frame
from networks.learning.judge import Judge, Verdict
from networks.learning.moments import Moments
from networks.learning.neurons import Neurons, linear_neurons, summed_ratios, uncorrelated_neurons
from networks.learning.samples import Codes
from networks.learning.vote import tempered

AXES = (64, 256, 1024)
LINEAR_RIDGES = (1e-8, 0.05, 1.5)  # In units of the mean variance within a class.
RIDGES = (1e-4, 0.04, 0.8)
BLENDS = (0.75, 0.4, 0.03)
WIDTHS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512)
MOMENT_NUMBERS = 2**22  # Classes × axes², of which a dozen copies exist at once.


class Grown(NamedTuple):
    """A Gaussian layer on the first `axes` inputs, and how it did."""

    axes: int
    neurons: Neurons
    verdict: Verdict
    stopped: str


class _Shape(NamedTuple):
    """A layer at full width, learned without each fold in turn. A `blend` of 1 is linear.

    It keeps the judged rows' coordinates, and the moments of all rows.
    """

    ridge: float
    blend: float
    layers: Sequence[Neurons]
    loss: float
    judged: Floats
    moments: Moments


def widen(folds: Folds, judge: Judge, frame: Frame) -> Grown:
    """Return the fewest neurons whose capacity is not clearly below that of any other number."""
    shape = _best_shape(folds, judge, frame)
    groups, axes, full = shape.layers[0].weights.shape
    layers = [layer.ranked() for layer in shape.layers] if full > 1 else shape.layers
    widths = [width for width in WIDTHS if width < full] + [full]
    used = (np.arange(full)[:, None] < widths).astype(float)

    def score(fold: int, rows: Codes) -> Floats:
        outputs = shape.judged[rows] @ layers[fold].weights
        return summed_ratios(outputs, layers[fold].moments[..., None], used)

    scores = tempered(folds.cross(score))
    verdicts = judge.record("Gaussian", [groups * width for width in widths], scores[:, None])
    enough = min(verdict.loss for verdict in verdicts) + judge.rise
    chosen = next(place for place, verdict in enumerate(verdicts) if verdict.loss <= enough)
    neurons = _layers(shape.moments, shape.ridge, [shape.blend])[0].ranked().leading(widths[chosen])
    stopped = (
        "the Gaussian neurons saturated the spectrum"
        if widths[chosen] == axes
        else "more Gaussian neurons did not raise the capacity"
    )
    return Grown(axes, neurons, verdicts[chosen], stopped)


def _layers(moments: Moments, ridge: float, blends: Sequence[float]) -> list[Neurons]:
    if blends[0] == 1:
        return [linear_neurons(moments, ridge)]
    return uncorrelated_neurons(moments, ridge, blends)


def _best_shape(folds: Folds, judge: Judge, frame: Frame) -> _Shape:
    """Choose the axes and the shrinkage.

    A full layer gets more axes only while they help, and while there are rows enough to estimate
    its covariances. Linear neurons are cheap enough to try on all the axes.
    """
    classes, rank = len(folds.counts), frame.coordinates.shape[1]
    most = min(rank, AXES[-1], int((MOMENT_NUMBERS / classes) ** 0.5))
    first, *others = sorted({min(count, most, frame.reach) for count in AXES})

    def prepared(judged: Floats) -> tuple[Floats, list[Moments]]:
        return judged, folds.moments(judged, frame.inputs.leading(judged.shape[1]))

    judged, moments = prepared(frame.as_new(first))
    unit = (float(np.trace(moments[-1].pooled)) + 1e-5) / first
    linear = [(unit * ridge, (1.0,)) for ridge in LINEAR_RIDGES]
    full = [(unit * ridge, BLENDS) for ridge in RIDGES]
    shapes = _shapes(folds, judge, judged, moments, linear + full)
    best, full = shapes[0], [(next(shape.ridge for shape in shapes if shape.blend < 1), BLENDS)]
    for axes in others:
        if folds.counts.sum() < 2 * classes * axes:
            break
        found = _shapes(folds, judge, *prepared(frame.as_new(axes)), full)[0]
        if found.loss > best.loss - judge.rise:
            break
        best = found
    if most > first:
        # On all the axes, a fold's linear neurons cannot tell that the axes were fitted to it.
        judged = frame.coordinates if most == rank else frame.as_new(min(most, frame.reach))
        found = _shapes(folds, judge, *prepared(judged), linear)[0]
        best = found if found.loss < best.loss - judge.rise else best
    return best


def _shapes(
    folds: Folds,
    judge: Judge,
    judged: Floats,
    moments: list[Moments],
    settings: Sequence[tuple[float, Sequence[float]]],
) -> list[_Shape]:
    """Judge each ridge with each of its blends, best first. Linear neurons win a near tie."""
    tried, scores = [], []
    for ridge, blends in settings:
        by_fold = [_layers(part, ridge, blends) for part in moments[:-1]]

        def score(fold: int, rows: Codes, by_fold: list[list[Neurons]] = by_fold) -> Floats:
            variants = np.stack([layer.moments for layer in by_fold[fold]], axis=-1)
            return summed_ratios(judged[rows] @ by_fold[fold][0].weights, variants, np.ones(1))

        scores.append(tempered(folds.cross(score)))
        tried += [(ridge, t, [layers[i] for layers in by_fold]) for i, t in enumerate(blends)]
    verdicts = judge.weigh(np.concatenate(scores)[:, None])
    shapes = [
        _Shape(ridge, blend, layers, verdict.loss + judge.rise * (blend < 1), judged, moments[-1])
        for (ridge, blend, layers), verdict in zip(tried, verdicts, strict=True)
    ]
    return sorted(shapes, key=lambda shape: shape.loss)
