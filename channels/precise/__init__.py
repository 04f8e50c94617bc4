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
from channels.precise.voting import majority

__all__ = [
    "Matrix",
    "binary_entropy",
    "capacity",
    "cascade",
    "cascade_bias",
    "majority",
    "matrix",
    "mutual_information",
]
