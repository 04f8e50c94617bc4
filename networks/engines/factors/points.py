"""The tables at many points: the same distributions as probabilities, on one more axis."""

from collections.abc import Callable
from functools import cache

import numpy as np

from channels.numerics.checks import Floats
from networks.engines.factors.tables import Factor
from networks.engines.points import Points
from networks.model.parts import Noise


def tables_at(points: Points, part: slice) -> Callable[[Factor], Floats]:
    """Return what gives a table's probabilities at some points, along a last axis.

    That axis has one entry if the table does not vary.
    """

    def matrix(noise: Noise) -> Floats:
        channel = points.channel(noise)
        return (
            np.moveaxis(channel[part].matrix, 0, -1) if channel.shape else channel.matrix[..., None]
        )

    def failing(values: Floats, failure: float) -> Floats:
        return np.concatenate([values * (1 - failure), 0 * values[..., :1, :] + failure], -2)

    @cache
    def at(table: Factor) -> Floats:
        match table.origin:
            case "arrival", shown, noise, failure, coin:
                values = matrix(noise)
                if failure or 2 in shown:
                    values = np.concatenate([failing(values, failure), failing(values[:1], 1)])
                    values = values[:, :2] + values[:, 2:] / 2 if coin else values
                return values[list(shown)]
            case "counted", arriving:
                return np.broadcast_to(at(arriving), (len(table.logs), *at(arriving).shape))
            case "decision", chance, arrivals:
                values = np.stack([1 - chance, chance], -1)[..., None]
                for axis, arriving in enumerate(arrivals):
                    values = np.einsum("...bp,abp->...ap", values.swapaxes(axis, -2), at(arriving))
                    values = values.swapaxes(axis, -2)
                return values
            case "sent", decided, noise, failure:
                values = np.einsum("...ap,abp->...bp", at(decided), matrix(noise))
                return failing(values, failure) if failure else values
            case "viewed", whole, view:
                return np.asarray(view(at(whole)))
        return table.probabilities[..., None]

    return at
