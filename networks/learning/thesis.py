"""The thesis's learner (Sec. 4.2 and 6.1), with its signs fixed and its forecast cross-fitted."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import eigh

from channels.numerics.checks import Floats, finite, require, whole
from networks.learning.fitted import LearnedNetwork
from networks.learning.folds import Folds
from networks.learning.forecast import Stakes, stakes_of
from networks.learning.judge import Judge
from networks.learning.moments import Moments
from networks.learning.neurons import RULES, Neurons, Rule
from networks.learning.privacy import most_axes
from networks.learning.samples import Codes, Table, labelled
from networks.learning.vote import tempered
from networks.spectra import saturation

MAX_COLUMNS = 2048


def noise_variance(noise: float) -> float:
    """Check the variance of noise that is to be injected."""
    value = finite(noise, "noise")
    return float(require(value, value >= 0, "noise", "be a variance of 0 or more"))


def learn_thesis(
    samples: Any,
    labels: Any,
    *,
    width: int | None = None,
    rule: Rule = "majority",
    noise: float = 0.0,
    priors: Any = None,
    costs: Any = None,
    keep_copies: bool = False,
    rng: int | np.random.Generator | None = 0,
) -> LearnedNetwork:
    """Learn neurons whose weights are differences of two classes' eigenvectors (thesis Eq. 14).

    The columns are used as they come, so they should share one unit, as pixels do. The neurons are
    correlated, and err far more than those of `learn`; `neuron_report` shows by how much.

    Parameters
    ----------
    samples, labels, priors, costs, keep_copies, rng
        As for `learn`, with exactly two classes.
    width
        The number of neurons. By default, where the wider class's spectrum saturates. A class
        with no more rows than columns gives fewer than four eigenvectors for every five rows.
    rule
        The vote: "majority" of hard decisions, "soft" (Eq. 31) or "likelihood".
    noise
        The variance of noise injected into every column (Sec. 20.4). It is added to the moments,
        which is what endless noisy copies of the rows would give.

    Examples
    --------
    >>> labels = np.arange(200) % 2
    >>> samples = 4 * np.eye(8)[labels] + np.random.default_rng(0).normal(size=(200, 8))
    >>> learn_thesis(samples, labels).widths
    (1,)
    """
    data = labelled(samples, labels)
    columns, noise = data.table.shape[1], noise_variance(noise)
    if len(data.classes) != 2:
        raise ValueError(f"the thesis's learner takes two classes, got {data.classes!s:.200}")
    if columns > MAX_COLUMNS:
        raise ValueError(f"the thesis's learner takes {MAX_COLUMNS:,} columns, got {columns:,}")
    if rule not in RULES:
        raise ValueError(f"rule must be one of {', '.join(RULES)}, got {rule!r}")
    ranks = None if width is None else [int(whole(width, "width", high=columns))] * 2
    folds = Folds(data, np.random.default_rng(rng), keep_copies)
    stakes = stakes_of(data, priors, costs)
    judge = Judge(folds, stakes, biased=False)

    judged = _floats(folds.judged)
    moments = folds.moments(judged, _floats)
    if ranks is None:
        spectra = np.maximum(np.linalg.eigvalsh(moments[-1].correlations), 0)
        found = zip(spectra, folds.counts.tolist(), strict=True)
        ranks = [max(1, saturation(spectrum, samples=count)) for spectrum, count in found]
    asked = max(ranks)
    ranks = [
        rank if rows > columns else min(rank, most_axes(rows))
        for rank, rows in zip(ranks, folds.distinct.tolist(), strict=True)
    ]
    stopped = "the spectrum saturated" if width is None else "the width was given"
    layers = [replace(_differences(part, ranks, noise), rule=rule) for part in moments]
    each = [layer.scores(judged) for layer in layers]
    scores = tempered(folds.cross(lambda fold, rows: each[fold][:, rows]))
    (verdict,) = judge.record("Gaussian", [max(ranks)], scores[None, None])
    vote, forecast = judge.conclude(verdict)
    guesses = [stakes.decide(vote.log_probabilities(tempered(own)[None])) for own in each]
    instability = max(forecast.instability, _instability(folds, stakes, guesses))
    return LearnedNetwork(
        classes=data.classes,
        columns=data.columns,
        inputs=None,
        neurons=layers[-1],
        winners=None,
        vote=vote,
        forecast=replace(forecast, instability=instability),
        steps=tuple(judge.steps),
        stopped=stopped if max(ranks) == asked else "there are too few rows for more neurons",
        copies=folds.copies,
    )


def _instability(folds: Folds, stakes: Stakes, guesses: list[Codes]) -> float:
    """The root mean square gap in error between each fold's network and the last, of all rows.

    Eigenvectors of close eigenvalues swap, and a few rows can turn one over, so a fold's network
    may be quite another. Each pair is compared on the rows that both have learned from.
    """
    weights = (stakes.priors / np.bincount(folds.codes))[folds.codes]
    *others, last = (weights * (own != folds.codes) for own in guesses)
    gaps = [
        np.delete(wrong - last, rows).sum() / np.delete(weights, rows).sum()
        for wrong, rows in zip(others, folds.members, strict=True)
    ]
    return float(np.sqrt(np.square(gaps).mean()))


def _floats(table: Table) -> Floats:
    return table.astype(float, copy=False)


def _differences(moments: Moments, ranks: list[int], noise: float) -> Neurons:
    """Eq. 14. Each eigenvector is turned towards its class's mean, as the thesis assumes it is."""
    columns = moments.means.shape[1]
    weights = np.zeros((columns, max(ranks)))
    classes = zip((-1, 1), moments.correlations, moments.means, ranks, strict=True)
    for sign, correlation, mean, rank in classes:
        vectors = eigh(correlation, subset_by_index=(columns - rank, columns - 1))[1][:, ::-1]
        weights[:, :rank] += sign * vectors * np.where(mean @ vectors < 0, -1, 1)
    means = moments.means @ weights
    variances = (weights * (moments.covariances @ weights + noise * weights)).sum(axis=1)
    floor = 1e-12 * (variances.max() + np.square(means[1] - means[0]).max()) or 1.0
    return Neurons(weights[None], np.concatenate([means, np.maximum(variances, floor)])[:, None])
