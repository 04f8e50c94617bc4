"""The textbook formulas in mpmath, at any precision: a second derivation, too plain to be wrong."""

from channels.precise.binary import (
    Matrix,
    binary_entropy,
    capacity,
    cascade,
    cascade_bias,
    matrix,
    mutual_information,
)
from channels.precise.discrete import discrete_capacity, discrete_information
from channels.precise.gaussian import gaussian_capacity, gaussian_hard, likelihood_vote, soft_vote
from channels.precise.majority_vote import majority
from channels.precise.order import order_density, order_moment, order_tail, winner_take_all

__all__ = [
    "Matrix",
    "binary_entropy",
    "capacity",
    "cascade",
    "cascade_bias",
    "discrete_capacity",
    "discrete_information",
    "gaussian_capacity",
    "gaussian_hard",
    "likelihood_vote",
    "majority",
    "matrix",
    "mutual_information",
    "order_density",
    "order_moment",
    "order_tail",
    "soft_vote",
    "winner_take_all",
]
