"""The thesis's learner (Sec. 4.2 and 6.1), and the report on its neurons (Tables 3 to 7).

The learner has its signs corrected, and its forecast is cross-validated.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh

from channels.binary import BinaryChannel
from channels.gaussian import GaussianChannel
from channels.majority_vote import majority
from channels.numerics.checks import Array, Floats, Indices, amount, whole
from channels.soft import likelihood_vote, soft_vote
from networks.learning.encoding import labelled
from networks.learning.fitted import LearnedNetwork
from networks.learning.folds import Folds
from networks.learning.forecast import DecisionCosts
from networks.learning.moments import Moments, measure
from networks.learning.neurons import RULES, Neurons, Rule
from networks.learning.privacy import most_axes
from networks.learning.samples import positions
from networks.learning.validation import CrossValidator
from networks.learning.vote import tempered
from networks.measurement.eigenvectors import MAX_COLUMNS
from networks.results import Result
from networks.spectra import saturation
from networks.text import several

SHOWN = 8


def learn_thesis(
    samples: Any,
    labels: Any,
    *,
    width: int | None = None,
    rule: Rule = "majority",
    noise: float = 0.0,
    priors: Any = None,
    costs: Any = None,
    weights: Any = None,
    keep_copies: bool = False,
    rng: int | np.random.Generator | None = 0,
) -> LearnedNetwork:
    """Learn neurons whose weights are differences of two classes' eigenvectors (thesis Eq. 14).

    The columns are used as they come, so they should share one unit, as pixels do. The neurons are
    correlated, and err far more than those of `learn`; `neuron_report` shows by how much.

    Neuron k has the weights wₖ = vₖ(1) - vₖ(0), where vₖ(c) is the kth eigenvector of E[x xᵀ] in
    class c.

    Parameters
    ----------
    samples, labels, priors, costs, weights, keep_copies, rng
        As for `learn`, with exactly two classes.
    width
        The number of neurons. By default, where the wider class's spectrum saturates. A class
        with no more rows than columns gives fewer than four eigenvectors for every five rows.
    rule
        The vote: "majority" of hard decisions, "soft" (Eq. 31) or "likelihood".
    noise
        The variance of noise injected into every column (Sec. 20.4). It is added to the moments,
        which is what endless noisy copies of the rows would give.

    Returns
    -------
    LearnedNetwork
        The network, with its widths and its forecast.

    Raises
    ------
    ValueError
        If `learn` would refuse the data, there are not two classes, there are over 2,048 columns,
        or `width` exceeds their number.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 4.2 and 6.1.

    Examples
    --------
    >>> labels = np.arange(200) % 2
    >>> samples = 4 * np.eye(8)[labels] + np.random.default_rng(0).normal(size=(200, 8))
    >>> learn_thesis(samples, labels).widths
    (1,)
    """
    data = labelled(samples, labels, weights)
    columns, noise = data.table.shape[1], amount(noise, "noise")
    if len(data.classes) != 2:
        raise ValueError(f"the thesis's learner takes two classes, got {data.classes!s:.200}")
    if columns > MAX_COLUMNS:
        raise ValueError(f"the thesis's learner takes {MAX_COLUMNS:,} columns, got {columns:,}")
    if rule not in RULES:
        raise ValueError(f"rule must be one of {', '.join(RULES)}, got {rule!r}")
    ranks = None if width is None else [int(whole(width, "width", high=columns))] * 2
    folds = Folds(data, np.random.default_rng(rng), keep_copies)
    validator = CrossValidator(folds, priors, costs, biased=False)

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
    stopped = stopped if max(ranks) == asked else "there are too few rows for more neurons"
    layers = [replace(_differences(part, ranks, noise), rule=rule) for part in moments]
    each = [layer.scores(judged) for layer in layers]
    scores = tempered(folds.cross(lambda fold, rows: each[fold][:, rows]))
    (result,) = validator.record("Gaussian", [max(ranks)], scores[None, None])
    network = validator.conclude(result, layers[-1], stopped)
    vote, stakes = network.vote, validator.stakes
    guesses = [stakes.decide(vote.log_probabilities(tempered(own)[None])) for own in each]
    instability = max(network.forecast.instability, _instability(folds, stakes, guesses))
    return replace(network, forecast=replace(network.forecast, instability=instability))


def _instability(folds: Folds, stakes: DecisionCosts, guesses: list[Indices]) -> float:
    """Return the root mean square gap in error between each fold's network and the final one.

    Eigenvectors of close eigenvalues swap, and a few rows can turn one over, so a fold's network
    may be quite another. Each pair is compared on the rows that both have learned from.
    """
    weights = folds.weights * (stakes.priors / np.bincount(folds.codes))[folds.codes]
    *others, last = (weights * (own != folds.codes) for own in guesses)
    gaps = [
        np.delete(wrong - last, rows).sum() / np.delete(weights, rows).sum()
        for wrong, rows in zip(others, folds.members, strict=True)
    ]
    return float(np.sqrt(np.square(gaps).mean()))


def _floats(table: Array) -> Floats:
    return table.astype(float, copy=False)


def _differences(moments: Moments, ranks: list[int], noise: float) -> Neurons:
    """Return the neurons of Eq. 14, with each eigenvector turned towards its class's mean."""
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


class NeuronRow(NamedTuple):
    """One neuron's measured moments and errors.

    `model_error` is what its Gaussian channel predicts, and `error` what its decisions gave.
    `threshold` is the best single threshold on these very rows, and `least_error` its error.
    """

    mean0: float
    var0: float
    mean1: float
    var1: float
    model_error: float
    error: float
    threshold: float
    least_error: float


class VoteRow(NamedTuple):
    """A vote's error if the neurons were independent, and its real error."""

    rule: str
    independent: float
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class NeuronReport(Result):
    """A network's neurons and their votes, measured on labelled rows with equal priors.

    Parameters
    ----------
    classes
        The two labels.
    neurons
        For each neuron, its mean and variance in each class, and its modelled and real errors.
    correlations
        The correlations between the neurons' outputs, as classes × neurons × neurons.
    votes
        For each rule, its error if the neurons were independent, and its real error.

    Examples
    --------
    >>> from networks.learning import learn_thesis
    >>> labels = np.arange(200) % 2
    >>> samples = 4 * np.eye(8)[labels] + np.random.default_rng(0).normal(size=(200, 8))
    >>> report = neuron_report(learn_thesis(samples, labels, width=3), samples, labels)
    >>> [vote.rule for vote in report.votes]
    ['majority', 'soft', 'likelihood']
    """

    classes: tuple[Any, ...]
    neurons: tuple[NeuronRow, ...]
    correlations: Floats
    votes: tuple[VoteRow, ...]

    def _details(self) -> dict[str, Any]:
        return {
            "neurons": [row._asdict() for row in self.neurons],
            "correlations": self.correlations.tolist(),
            "votes": [row._asdict() for row in self.votes],
        }

    def _lines(self) -> list[str]:
        first, second = self.classes
        hidden = len(self.neurons) - SHOWN
        both = (np.tril(self.correlations[0]) + np.triu(self.correlations[1], 1))[:SHOWN, :SHOWN]
        return [
            f"neuron{''.join(f'{name:>12}' for name in NeuronRow._fields)}",
            *(
                f"{number:<6}{''.join(f'{value:12.4g}' for value in row)}"
                for number, row in enumerate(self.neurons[:SHOWN], 1)
            ),
            *([f"... {hidden} more"] if hidden > 0 else []),
            f"\ncorrelation: class {first} below the diagonal, class {second} above",
            *("".join(f"{value:7.2f}" for value in row) for row in both),
            "\nvote        if independent    real",
            *(f"{rule:<12}{model:14.2%}{real:8.2%}" for rule, model, real in self.votes),
        ]

    def _headline(self) -> str:
        return several(len(self.neurons), "neuron")


def neuron_report(
    network: LearnedNetwork,
    samples: Any,
    labels: Any,
    *,
    noise: float = 0.0,
    rng: int | np.random.Generator | None = 0,
) -> NeuronReport:
    """Measure a two-class network's Gaussian neurons on some rows, ideally held-out ones.

    The report sets each vote's real error beside what independent neurons would give. For that, the
    majority uses each neuron's measured flip rates (Eq. 30), and the other votes use its Gaussian
    channel.

    Parameters
    ----------
    network
        A learned network of two classes.
    samples
        Rows of numbers, as an array or a data frame.
    labels
        Each row's class.
    noise
        The variance of noise that is added to every input first. It adds `noise` × wᵢ·wⱼ to each
        covariance (Eq. 68, corrected).
    rng
        The seed or generator of that noise.

    Returns
    -------
    NeuronReport
        The neurons' moments, errors and correlations, and the errors of the three votes.

    Raises
    ------
    ValueError
        If the network does not have two classes, or the labels do not hold both.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Tables 3 to 7.

    Examples
    --------
    >>> from networks.learning import learn_thesis
    >>> labels = np.arange(200) % 2
    >>> samples = 4 * np.eye(8)[labels] + np.random.default_rng(0).normal(size=(200, 8))
    >>> report = neuron_report(learn_thesis(samples, labels, width=3), samples, labels)
    >>> report
    <NeuronReport: 3 neurons>
    """
    if len(network.classes) != 2:
        raise ValueError(f"a report takes two classes, got {network.classes!s:.200}")
    inputs = network.coordinates(samples)
    codes = positions(labels, len(inputs), network.classes)
    if codes.min() == codes.max():
        raise ValueError(f"a report needs both classes, got only {network.classes[codes[0]]}")
    if amount(noise, "noise"):
        inputs += np.random.default_rng(rng).normal(0, noise**0.5, inputs.shape)
    layer = network.neurons
    outputs, channels = inputs @ layer.weights[0], GaussianChannel(*layer.moments[:, 0])
    moments = measure(outputs, codes, network.classes)
    variances = moments.covariances.diagonal(axis1=1, axis2=2)
    spreads = np.sqrt(np.where(variances > 0, variances, 1))
    flips = _flips(channels.log_likelihood_ratio(outputs), codes)
    measured = moments.means[0], variances[0], moments.means[1], variances[1]
    thresholds = [_best_threshold(column, codes) for column in outputs.T]
    table = np.column_stack([*measured, channels.crossover, flips.mean(axis=0), thresholds])
    independent = majority(BinaryChannel(*flips)), soft_vote(channels), likelihood_vote(channels)
    real = (_flips(replace(layer, rule=rule).scores(inputs)[1], codes).mean() for rule in RULES)
    return NeuronReport(
        tuple(network.classes.tolist()),
        tuple(NeuronRow(*row) for row in table.tolist()),
        moments.covariances / (spreads[:, :, None] * spreads[:, None, :]),
        tuple(map(VoteRow, RULES, (float(v.crossover) for v in independent), map(float, real))),
    )


def _flips(votes: Floats, codes: Indices) -> Floats:
    """Return how often a 0 is taken for a 1, and a 1 for a 0. A tie is half of each."""
    ones = (1 + np.sign(votes)) / 2
    return np.array([ones[codes == 0].mean(axis=0), 1 - ones[codes == 1].mean(axis=0)])


def _best_threshold(outputs: Floats, codes: Indices) -> tuple[float, float]:
    values, places = np.unique(outputs, return_inverse=True)
    leads = np.bincount(places, (2 * codes - 1) / np.bincount(codes)[codes]).cumsum()
    best = int(np.abs(leads).argmax())
    return float(values[best : best + 2].mean()), max(0.0, (1 - abs(float(leads[best]))) / 2)
