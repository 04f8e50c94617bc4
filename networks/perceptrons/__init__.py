"""Perceptrons: their learning rules, and trained layers as networks of noisy neurons."""

from networks.perceptrons.conversion import Thresholded, thresholded
from networks.perceptrons.hardware import from_mlp
from networks.perceptrons.layers import Perceptron, weight_count
from networks.perceptrons.training import Training, backpropagation, delta_rule, hebb_rule

__all__ = [
    "Perceptron",
    "Thresholded",
    "Training",
    "backpropagation",
    "delta_rule",
    "from_mlp",
    "hebb_rule",
    "thresholded",
    "weight_count",
]
