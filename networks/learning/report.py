"""Two-class neurons measured on labelled rows, as in the thesis's Tables 3 to 7."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from channels.binary import BinaryChannel
from channels.gaussian import GaussianChannel
from channels.majority_vote import majority
from channels.numerics.checks import Floats
from channels.soft import likelihood_vote, soft_vote
from networks.learning.fitted import LearnedNetwork
from networks.learning.moments import measure
from networks.learning.neurons import RULES
from networks.learning.samples import Codes, positions
from networks.learning.thesis import noise_variance

SHOWN = 8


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
class NeuronReport:
    """The neurons, their `correlations` under each class, and the votes. Priors are equal."""

    classes: tuple[Any, ...]
    neurons: tuple[NeuronRow, ...]
    correlations: Floats
    votes: tuple[VoteRow, ...]

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as plain numbers, text and lists."""
        return {
            "neurons": [row._asdict() for row in self.neurons],
            "correlations": self.correlations.tolist(),
            "votes": [row._asdict() for row in self.votes],
        }

    def __str__(self) -> str:
        first, second = self.classes
        hidden = len(self.neurons) - SHOWN
        both = (np.tril(self.correlations[0]) + np.triu(self.correlations[1], 1))[:SHOWN, :SHOWN]
        return "\n".join(
            [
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
        )

    def __repr__(self) -> str:
        return f"<NeuronReport: {len(self.neurons)} neurons>"


def neuron_report(
    network: LearnedNetwork,
    samples: Any,
    labels: Any,
    *,
    noise: float = 0.0,
    rng: int | np.random.Generator | None = 0,
) -> NeuronReport:
    """Measure a two-class network's Gaussian neurons on some rows, best of all held-out ones.

    The independent majority uses each neuron's measured flip rates (thesis Eq. 30), and the other
    votes its Gaussian channel. `noise` is the variance of noise added to every input first: it adds
    `noise` × wᵢ·wⱼ to each covariance (Eq. 68, corrected).
    """
    if len(network.classes) != 2:
        raise ValueError(f"a report takes two classes, got {network.classes!s:.200}")
    inputs = network.coordinates(samples)
    codes = positions(labels, len(inputs), network.classes)
    if codes.min() == codes.max():
        raise ValueError(f"a report needs both classes, got only {network.classes[codes[0]]}")
    if noise_variance(noise):
        inputs += np.random.default_rng(rng).normal(0, noise**0.5, inputs.shape)
    layer = network.neurons
    outputs, channels = inputs @ layer.weights[0], GaussianChannel(*layer.moments[:, 0])
    moments = measure(outputs, codes, network.classes)
    variances = moments.covariances.diagonal(axis1=1, axis2=2)
    spreads = np.sqrt(np.where(variances > 0, variances, 1))
    flips = _flips(channels.log_likelihood_ratio(outputs), codes)
    table = np.column_stack(
        [
            *(moments.means[0], variances[0], moments.means[1], variances[1]),
            *(channels.crossover, flips.mean(axis=0)),
            [_best_threshold(column, codes) for column in outputs.T],
        ]
    )
    independent = majority(BinaryChannel(*flips)), soft_vote(channels), likelihood_vote(channels)
    real = (_flips(replace(layer, rule=rule).scores(inputs)[1], codes).mean() for rule in RULES)
    return NeuronReport(
        tuple(network.classes.tolist()),
        tuple(NeuronRow(*row) for row in table.tolist()),
        moments.covariances / (spreads[:, :, None] * spreads[:, None, :]),
        tuple(map(VoteRow, RULES, (float(v.crossover) for v in independent), map(float, real))),
    )


def _flips(votes: Floats, codes: Codes) -> Floats:
    """How often a 0 is taken for a 1, and a 1 for a 0. A tie is half of each."""
    ones = (1 + np.sign(votes)) / 2
    return np.array([ones[codes == 0].mean(axis=0), 1 - ones[codes == 1].mean(axis=0)])


def _best_threshold(outputs: Floats, codes: Codes) -> tuple[float, float]:
    values, places = np.unique(outputs, return_inverse=True)
    leads = np.bincount(places, (2 * codes - 1) / np.bincount(codes)[codes]).cumsum()
    best = int(np.abs(leads).argmax())
    return float(values[best : best + 2].mean()), max(0.0, (1 - abs(float(leads[best]))) / 2)
