"""Votes beside their truth, known or inferred, and each voter's record against it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from channels.binary import BinaryChannel
from channels.discrete import DiscreteChannel
from channels.numerics.checks import Floats
from networks.votes.ballots import Ballots
from networks.votes.classes import Cases
from networks.votes.inference import posteriors

_UNLIKELY = 1e-4  # An inferred label with less probability is dropped.


class Voter(NamedTuple):
    """One voter's record, in which `matrix[i][j]` is the chance of vote j when the truth is i.

    A rate is NaN if they met no item of that kind. `p01` and `p10` are for two classes alone.
    """

    name: Hashable
    votes: int
    error: float
    p01: float
    p10: float
    matrix: Floats

    @property
    def channel(self) -> BinaryChannel | DiscreteChannel | None:
        """The channel from the truth to their vote, if they met every label."""
        if np.isnan(self.matrix).any():
            return None
        binary = len(self.matrix) == 2
        return BinaryChannel(self.p01, self.p10) if binary else DiscreteChannel(self.matrix)

    def as_dict(self) -> dict[str, Any]:
        """Return the record as plain data."""
        return self._asdict() | {"matrix": self.matrix.tolist()}


@dataclass(frozen=True, eq=False)
class Crowd:
    """The votes, and what follows from them. Each part is computed when it is first needed."""

    ballots: Ballots

    @cached_property
    def _posteriors(self) -> Floats:
        return posteriors(self.ballots)

    def inferred(self) -> "pd.Series[Any]":
        """Return each item's truth if it is known, and else its likeliest label."""
        truth = self.ballots.truth
        codes = truth if truth.min() >= 0 else self._posteriors.argmax(axis=0)
        labels = pd.Series(self.ballots.labels).array.take(codes)
        return pd.Series(labels, self.ballots.items, name="label")

    @cached_property
    def _beliefs(self) -> csr_array:
        """The probability of each item's labels: by the truth, or inferred if no item has one."""
        truth = self.ballots.truth
        if (known := np.flatnonzero(truth >= 0)).size:
            shape = len(truth), len(self.ballots.labels)
            return csr_array((np.ones(len(known)), (known, truth[known])), shape)
        likely = np.where(self._posteriors < _UNLIKELY, 0, self._posteriors)
        return csr_array((likely / likely.sum(axis=0)).T)

    @cached_property
    def cases(self) -> Cases:
        """The items that are measured."""
        return Cases.of(self.ballots.counts(), self._beliefs)

    @cached_property
    def voters(self) -> tuple[Voter, ...]:
        """Each voter's record on the items that are measured."""
        size = len(self.ballots.labels)
        counts = (self.ballots.marks().T @ self._beliefs).toarray().reshape(-1, size, size).mT
        votes, wrong = counts.sum(axis=(1, 2)), np.einsum("vtk,tk->v", counts, 1 - np.eye(size))
        with np.errstate(invalid="ignore"):
            errors, matrices = wrong / votes, counts / counts.sum(axis=2, keepdims=True)
        matrices.flags.writeable = False
        flips = matrices[:, [0, 1], [1, 0]].T if size == 2 else np.full((2, len(votes)), math.nan)
        columns = (column.tolist() for column in (votes.round().astype(int), errors, *flips))
        return tuple(map(Voter, self.ballots.voters, *columns, matrices))
