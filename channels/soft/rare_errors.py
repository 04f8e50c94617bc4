"""Unequal, very reliable inputs, of which a given number depart from their usual score.

Each input's distribution is a unit atom at that score, plus a tiny signed rare-error term. This is
the part of their sum in which exactly `chosen` of them take that term. It is one coefficient of a
polynomial, however many subsets there are.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from channels.numerics.checks import Complexes, Floats, Real
from channels.soft.distributions import Part, ScoreDistribution, Tilted


class RareErrors(NamedTuple):
    """The distribution of that part, less the usual scores of the other inputs.

    All the rare-error terms in `rests` must have the same range.
    """

    rests: Sequence[ScoreDistribution]
    copies: Sequence[int]
    chosen: int

    @property
    def low(self) -> float:
        """The lowest sum of the chosen inputs."""
        return self.chosen * self.rests[0].low

    @property
    def high(self) -> float:
        """The highest sum of the chosen inputs."""
        return self.chosen * self.rests[0].high

    def tilt(self, c: float, reach: float) -> Tilted | None:
        """Tilt by `c`, for frequencies up to `reach`. Return None if that costs too much."""
        kinds = [one for rest in self.rests if (one := rest.tilt(c, reach))]
        if len(kinds) < len(self.rests):
            return None
        which, chosen = np.repeat(np.arange(len(kinds)), self.copies), self.chosen
        # The masses are scaled into chances, such that about `chosen` inputs err.
        log_masses = np.array([one.log_mass for one in kinds])[which]
        scale = np.sort(log_masses)[-chosen]
        rare, usual = expit(log_masses - scale), expit(scale - log_masses)

        def coefficient(values: Sequence[Real]) -> Floats:
            sums = np.zeros((chosen + 1, *np.shape(values[0])), np.result_type(*values))
            sums[0] = 1
            for kind, p, q in zip(which.tolist(), rare, usual, strict=True):
                sums[1:] = q * sums[1:] + p * values[kind] * sums[:-1]
                sums[0] *= q
            return np.asarray(sums[-1])

        total = coefficient([1.0] * len(kinds))

        def growth(u: Floats, centre: float) -> Floats:
            logs = [one.growth(u) + u * (one.mean - centre) for one in kinds]
            top = np.max(logs, axis=0)
            result = np.log(coefficient(list(np.exp(logs - top))) / total) + chosen * top
            return np.where(result > -np.inf, result, np.inf)

        down, up = growth(np.array([-1e-3, 1e-3]), 0)
        mean, variance = (up - down) / 2e-3, max((up + down) / 1e-6, 0)

        def log_transform(starts: Floats, offsets: Floats) -> Complexes:
            s = 1j * (starts[:, None] + offsets)
            logs = [one.log_transform(starts, offsets) + s * one.mean for one in kinds]
            return np.asarray(np.log(coefficient(list(np.exp(logs))) / total) - s * mean)

        def parts(t: float) -> list[Part] | None:
            ends = [found for one in kinds if (found := one.parts(t)) and len(found) == 2]
            if len(ends) < len(kinds):
                return None

            @lru_cache(1)
            def by_tops(exponents: bytes) -> Complexes:
                s = np.frombuffer(exponents, np.complex128)
                factors = [[part.factor(s) for part in pair] for pair in ends]
                sums = np.zeros((chosen + 1, chosen + 1, len(s)), np.complex128)
                sums[0, 0] = 1
                for kind, p, q in zip(which.tolist(), rare, usual, strict=True):
                    earlier, sums = p * sums[:-1], q * sums
                    sums[1:] += earlier * factors[kind][0]
                    sums[1:, 1:] += earlier[:, :-1] * factors[kind][1]
                return np.asarray(sums[-1] / total)

            def part(tops: int) -> Part:
                anchor = self.low + (self.high - self.low) * tops / chosen
                return Part(anchor, lambda s: by_tops(s.tobytes())[tops])

            return [part(tops) for tops in range(chosen + 1)]

        constant, slope = chosen * np.max([one.noise for one in kinds], axis=0)
        return Tilted(
            np.log(total) + chosen * scale - log_expit(scale - log_masses).sum(),
            mean,
            variance,
            (constant, slope),
            sum(one.cost for one in kinds) + 5 * chosen * len(which),
            lambda u: growth(u, mean / chosen),
            log_transform,
            lambda t: float(coefficient([one.envelope(t) for one in kinds]) / total),
            parts,
        )
