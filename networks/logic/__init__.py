"""Boolean functions as threshold neurons, and parity."""

from networks.logic.parity import ParityMoments, parity_channel, parity_moments, parity_network
from networks.logic.tables import (
    AND,
    OR,
    XOR,
    ThresholdNeuron,
    count_separable,
    is_separable,
    threshold_network,
    threshold_neuron,
)

__all__ = [
    "AND",
    "OR",
    "XOR",
    "ParityMoments",
    "ThresholdNeuron",
    "count_separable",
    "is_separable",
    "parity_channel",
    "parity_moments",
    "parity_network",
    "threshold_network",
    "threshold_neuron",
]
