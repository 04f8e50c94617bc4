"""Analog neurons, which put out the real value f(Σ weight × input - threshold) plus noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from channels.numerics.checks import Floats
from networks.rules.base import Rule, Wiring


class Activation(NamedTuple):
    """A function that never falls, with its slope as a function of its own value.

    It is constant to rounding outside the fields in `span`. A value above `middle` is read as a 1.
    """

    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    span: tuple[float, float] = (-np.inf, np.inf)
    middle: float = 0.0


ACTIVATIONS = {
    "linear": Activation(np.positive, np.ones_like),
    "tanh": Activation(np.tanh, lambda y: 1 - y * y, (-19.0, 19.0)),
    "logistic": Activation(expit, lambda y: y * (1 - y), (-45.0, 38.0), 0.5),
    "relu": Activation(lambda field: np.maximum(field, 0), np.sign, (0.0, np.inf)),
}


@dataclass(frozen=True)
class Analog(Rule):
    """An activation, and the variance of the noise that is added to it.

    The noise belongs to the rule, since it is no channel on a bit. To the rest of the network,
    the neuron therefore decides at random and has no channel. If it is `averaged`, analog readers
    take the mean of its copies instead of their sum.
    """

    name: str
    variance: float = 0.0
    averaged: bool = False
    ordered = False
    analog = takes_weights = True

    @property
    def activation(self) -> Activation:
        """The function f."""
        return ACTIVATIONS[self.name]

    def noiseless(self) -> Rule:
        """Return the activation alone."""
        return replace(self, variance=0.0)

    def caption(self, wiring: Wiring) -> str:
        """Name the activation and the noise."""
        return self.name + f" + noise σ² {self.variance:.3g}" * bool(self.variance)


ANALOG = tuple(map(Analog, ACTIVATIONS))
LINEAR, _, _, RELU = (rule.name for rule in ANALOG)
