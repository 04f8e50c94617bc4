"""The description of a batch of votes that the methods for unequal voters share."""

from typing import NamedTuple

import numpy as np

from channels.binary import BSC, BinaryChannel
from channels.majority_vote.tails import blocks
from channels.numerics.checks import Floats, Index
from channels.numerics.logarithms import BIAS_SIGN, LOG_BIAS, LOG_MATRIX, LOG_ROWS, unpack


class VoteBatch(NamedTuple):
    """A batch of votes, with a row for each vote and a column for each voter.

    Weights are never negative, and `threshold` has one entry for each row.
    """

    voters: BinaryChannel
    copies: Floats
    weights: Floats
    failure: Floats
    threshold: Floats

    def rows(self, index: Index) -> "VoteBatch":
        """Return the votes at `index`, a slice, mask or list."""
        return VoteBatch(self.voters[index], *(field[index] for field in self[1:]))

    def chunks(self, size: int) -> list["VoteBatch"]:
        """Split the votes into batches of at most `size` rows."""
        rows = len(self.threshold)
        return [self] if rows <= size else [self.rows(part) for part in blocks(rows, size)]

    def columns(self, index: Index) -> "VoteBatch":
        """Return the same votes with only the voters at `index`, which may repeat."""
        copies, weights, failure = (field[:, index] for field in self[1:4])
        return VoteBatch(self.voters[:, index], copies, weights, failure, self.threshold)

    @property
    def symmetric(self) -> bool:
        """Whether every vote treats the two bits alike, so that one of them tells all."""
        return isinstance(self.voters, BSC) and not self.threshold.any()

    def log_chances(self) -> Floats:
        """Return ln of each voter's chances, as ``[sent, says 0, 1 or nothing, row, voter]``."""
        spoken = np.moveaxis(self.voters.logs[..., LOG_MATRIX], -1, 0) + np.log1p(-self.failure)
        if not self.failure.any():
            return spoken.reshape(2, 2, *self.failure.shape)
        silent = np.log(self.failure)
        return np.array([[*spoken[:2], silent], [*spoken[2:], silent]])

    def log_biases(self) -> tuple[Floats, Floats]:
        """Return ln|bias| for each voter, allowing for its silence, and the sign of the bias."""
        logs = self.voters.logs
        return logs[..., LOG_BIAS] + np.log1p(-self.failure), logs[..., BIAS_SIGN]


def chances(voters: BinaryChannel, sent: int) -> tuple[Floats, Floats]:
    """Return each voter's chances of saying 0 and of saying 1, given that it speaks."""
    if given := voters.given:
        return (given[1], 1 - given[1]) if sent else (1 - given[0], given[0])
    zero, one = unpack(voters.logs[..., LOG_ROWS[sent]])
    return np.exp(zero), np.exp(one)
