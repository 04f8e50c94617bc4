"""The default learner: add neurons, then depth, while the out-of-sample capacity rises."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from channels.numerics.checks import Floats, Indices
from networks.learning.encoding import labelled
from networks.learning.fitted import LearnedNetwork
from networks.learning.folds import Folds
from networks.learning.inputs import InputTransform, PrincipalAxes
from networks.learning.moments import Moments
from networks.learning.neurons import Neurons, linear_neurons, summed_ratios, uncorrelated_neurons
from networks.learning.privacy import FEWEST
from networks.learning.validation import CrossValidator, Validation
from networks.learning.vote import tempered
from networks.learning.winners import Winners, fit_winners

WINNER_WIDTHS = (32, 96, 256, 640, 1600)
NARROW = 256  # A layer below this width may be behind the Gaussian neurons and yet overtake them.
AXES = (64, 256, 1024)
LINEAR_RIDGES = (1e-8, 0.05, 1.5)  # In units of the mean variance within a class.
RIDGES = (1e-4, 0.04, 0.8)
BLENDS = (0.75, 0.4, 0.03)
WIDTHS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512)
HINGED_COLUMNS = 64  # A wider table has inputs enough.
HINGED_ROWS = 6  # For each column, which makes two for each input.
HINGED_GAIN = 0.01  # The share of the loss that hinges must save.
MOMENT_NUMBERS = 2**22  # Classes × axes², of which a dozen copies exist at once.


_Setting = tuple[float, tuple[float, ...]]  # A ridge, and the blends to try with it.


class _Candidate(NamedTuple):
    """A layer at full width, learned without each fold in turn. A `blend` of 1 is linear.

    It keeps the judged rows' coordinates, and the moments of all rows.
    """

    ridge: float
    blend: float
    layers: Sequence[Neurons]
    loss: float
    judged: Floats
    moments: Moments


def learn(
    samples: Any,
    labels: Any,
    *,
    priors: Any = None,
    costs: Any = None,
    weights: Any = None,
    keep_copies: bool = False,
    rng: int | np.random.Generator | None = 0,
    progress: Callable[[float], None] | None = None,
) -> LearnedNetwork:
    """Grow a network from labelled rows, and forecast its error on rows like them.

    Gaussian neurons, uncorrelated under both classes, are added in order of capacity until the
    cross-fitted capacity stops rising. A k-winners layer joins them only if it raises it further.

    The capacity is estimated as H(class) - log-loss, in bits, on rows that each layer has not seen.
    Five folds of the rows take turns at being unseen.

    Parameters
    ----------
    samples
        An array, a memory-mapped array or a data frame. Columns may hold numbers in any units,
        True and False, or text, with gaps and codes for gaps. An id column is left out.
    labels
        Each row's class, as text or a number.
    priors
        The classes' probabilities in use, by label or in sorted order. By default, their shares.
    costs
        The cost of missing each class, by label or in sorted order, or a matrix `[guess, truth]`.
    weights
        How much each row counts, in learning and in the forecast. Only their ratios matter.
    keep_copies
        Exact and near copies of a row count once, since they would flatter the forecast. Keep them
        if the rows to come will repeat these too.
    rng
        Seeds the folds and the prototypes.
    progress
        Called with the fraction done.

    Returns
    -------
    LearnedNetwork
        The network, with its widths and its forecast.

    Raises
    ------
    ValueError
        If a column of numbers has a stray word or an infinity, a label is missing, there is only
        one class, or the priors, costs or weights do not fit. The message names each bad column.

    Examples
    --------
    >>> bits = np.random.default_rng(0).integers(2, size=(400, 2))
    >>> points = bits + np.random.default_rng(1).normal(0, 0.1, bits.shape)
    >>> network = learn(points, np.where(bits[:, 0] == bits[:, 1], "same", "differ"))
    >>> network.predict([[0, 1], [1, 1]]).tolist(), network.forecast.error < 0.01
    (['differ', 'same'], True)
    """
    folds = Folds(labelled(samples, labels, weights), np.random.default_rng(rng), keep_copies)
    validator = CrossValidator(folds, priors, costs)
    report = progress or (lambda _: None)

    basis, candidate = _best_basis(validator)
    report(0.1)
    neurons, shallow, why_no_wider = _widen(validator, candidate)
    report(0.3)
    winners, best, why_no_deeper = _deepen(validator, basis, neurons, shallow, report)
    inputs, neurons = _trimmed(basis, neurons)
    network = validator.conclude(best, neurons, f"{why_no_wider}; {why_no_deeper}")
    report(1.0)
    return replace(network, inputs=inputs, winners=winners)


def _best_basis(validator: CrossValidator) -> tuple[PrincipalAxes, _Candidate]:
    """Return the axes of the columns, with their hinges if those help, and the best layer there."""
    folds = validator.folds
    basis = PrincipalAxes(folds.judged, folds.sources)
    best = _best_candidate(validator, basis)
    if folds.judged.shape[1] > min(HINGED_COLUMNS, folds.sources.sum() / HINGED_ROWS):
        return basis, best
    hinged = PrincipalAxes(folds.judged, folds.sources, hinged=True)
    if hinged.coordinates.shape != basis.coordinates.shape:
        found = _best_candidate(validator, hinged)
        if found.loss < best.loss - max(HINGED_GAIN * best.loss, validator.rise):
            return hinged, found
    return basis, best


def _trimmed(basis: PrincipalAxes, neurons: Neurons) -> tuple[InputTransform, Neurons]:
    """Return the same layer, keeping of the axes past `reach` only what its neurons read."""
    weights, reach = neurons.weights, basis.reach
    inputs = basis.inputs.leading(weights.shape[1])
    if weights.shape[1] <= reach:
        return inputs, neurons
    turn = block_diag(np.eye(reach), np.linalg.qr(np.hstack(list(weights[:, reach:])))[0])
    return replace(inputs, axes=inputs.axes @ turn), replace(neurons, weights=turn.T @ weights)


def _deepen(
    validator: CrossValidator,
    basis: PrincipalAxes,
    neurons: Neurons,
    shallow: Validation,
    report: Callable[[float], None],
) -> tuple[Winners | None, Validation, str]:
    """Widen a k-winners layer while it improves, and keep it if the whole network gains."""
    kept, best, alone = None, shallow, np.inf
    if best.loss < 2 * validator.rise:
        return kept, best, "no capacity was left for a k-winners layer to add"
    if len(np.unique(basis.coordinates[validator.folds.sources, 0].round(10))) <= FEWEST:
        return kept, best, "there are too few distinct rows for a k-winners layer"
    axes = min(neurons.weights.shape[1], basis.reach)
    inputs, judged = basis.inputs.leading(axes), basis.as_new(axes)
    stopped = "the k-winners layer reached its greatest width"
    for width in WINNER_WIDTHS:
        winners, votes = fit_winners(validator.folds, judged, inputs, width)
        report(0.3 + 0.7 * width / WINNER_WIDTHS[-1])
        scores = np.array([[*shallow.scores, votes]])
        (result,) = validator.record("k-winners", [len(winners.prototypes)], scores)
        gained = result.loss < best.loss - validator.rise * (1 if kept else 2)
        if gained:
            kept, best = winners, result
        before = alone
        alone = validator.evaluate(votes[None, None])[0].loss if width < NARROW else np.inf
        if best.loss < 2 * validator.rise or not (gained or alone < before - validator.rise):
            stopped = "a wider k-winners layer did not raise the capacity"
            break
        if 1.6 * width > len(judged):
            stopped = "there are too few rows for a wider k-winners layer"
            break
    return kept, best, stopped if kept else "a k-winners layer did not raise it"


def _widen(validator: CrossValidator, best: _Candidate) -> tuple[Neurons, Validation, str]:
    """Return the fewest neurons whose capacity is not clearly below that of any other number.

    Their validation and the reason for stopping come with them.
    """
    groups, axes, full = best.layers[0].weights.shape
    layers = [layer.ranked() for layer in best.layers] if full > 1 else best.layers
    widths = [width for width in WIDTHS if width < full] + [full]
    used = (np.arange(full)[:, None] < widths).astype(float)

    def score(fold: int, rows: Indices) -> Floats:
        outputs = best.judged[rows] @ layers[fold].weights
        return summed_ratios(outputs, layers[fold].moments[..., None], used)

    scores = tempered(validator.folds.cross(score))
    results = validator.record("Gaussian", [groups * width for width in widths], scores[:, None])
    enough = min(result.loss for result in results) + validator.rise
    chosen = next(place for place, result in enumerate(results) if result.loss <= enough)
    neurons = _layers(best.moments, best.ridge, [best.blend])[0].ranked().leading(widths[chosen])
    stopped = "more Gaussian neurons did not raise the capacity"
    if widths[chosen] == axes:
        stopped = "the Gaussian neurons saturated the spectrum"
    return neurons, results[chosen], stopped


def _layers(moments: Moments, ridge: float, blends: Sequence[float]) -> list[Neurons]:
    if blends[0] == 1:
        return [linear_neurons(moments, ridge)]
    return uncorrelated_neurons(moments, ridge, blends)


def _best_candidate(validator: CrossValidator, basis: PrincipalAxes) -> _Candidate:
    """Choose the axes and the shrinkage.

    A full layer gets more axes only while they help, and while there are rows enough to estimate
    its covariances. Linear neurons are cheap enough to try on all the axes.
    """
    folds = validator.folds
    classes, rank = len(folds.counts), basis.coordinates.shape[1]
    most = min(rank, AXES[-1], int((MOMENT_NUMBERS / classes) ** 0.5))
    first, *others = sorted({min(count, most, basis.reach) for count in AXES})

    def prepared(judged: Floats) -> tuple[Floats, list[Moments]]:
        return judged, folds.moments(judged, basis.inputs.leading(judged.shape[1]))

    judged, moments = prepared(basis.as_new(first))
    unit = (float(np.trace(moments[-1].pooled)) + 1e-5) / first
    linear: list[_Setting] = [(unit * ridge, (1.0,)) for ridge in LINEAR_RIDGES]
    full: list[_Setting] = [(unit * ridge, BLENDS) for ridge in RIDGES]
    tried = _candidates(validator, judged, moments, linear + full)
    best, full = tried[0], [(next(one.ridge for one in tried if one.blend < 1), BLENDS)]
    for axes in others:
        if folds.counts.sum() < 2 * classes * axes:
            break
        found = _candidates(validator, *prepared(basis.as_new(axes)), full)[0]
        if found.loss > best.loss - validator.rise:
            break
        best = found
    if most > first:
        # On all the axes, a fold's linear neurons cannot tell that the axes were fitted to it.
        judged = basis.coordinates if most == rank else basis.as_new(min(most, basis.reach))
        found = _candidates(validator, *prepared(judged), linear)[0]
        best = found if found.loss < best.loss - validator.rise else best
    return best


def _candidates(
    validator: CrossValidator, judged: Floats, moments: list[Moments], settings: list[_Setting]
) -> list[_Candidate]:
    """Evaluate each ridge with each of its blends, best first. Linear neurons win a near tie."""
    tried, scores = [], []
    for ridge, blends in settings:
        by_fold = [_layers(part, ridge, blends) for part in moments[:-1]]

        def score(fold: int, rows: Indices, by_fold: list[list[Neurons]] = by_fold) -> Floats:
            variants = np.stack([layer.moments for layer in by_fold[fold]], axis=-1)
            return summed_ratios(judged[rows] @ by_fold[fold][0].weights, variants, np.ones(1))

        scores.append(tempered(validator.folds.cross(score)))
        tried += [(ridge, t, [layers[i] for layers in by_fold]) for i, t in enumerate(blends)]
    results = validator.evaluate(np.concatenate(scores)[:, None])
    candidates = [
        _Candidate(ridge, t, layers, result.loss + validator.rise * (t < 1), judged, moments[-1])
        for (ridge, t, layers), result in zip(tried, results, strict=True)
    ]
    return sorted(candidates, key=lambda candidate: candidate.loss)
