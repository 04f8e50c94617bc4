"""Sweeps, as records: lists of dicts that load into pandas or go to a CSV file.

The other two trade-offs come with their results, as `Design.front` and `Growth.records`.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from channels.cascades import cascade
from channels.majority_vote import majority
from channels.numerics.checks import whole
from channels.numerics.logarithms import has_equal_flips
from channels.protocol import Channel, as_binary
from networks.builders import layered
from networks.model.attributes import MAX_COUNT, channel_attributes
from networks.reduction.reducer import reduce
from networks.results import QUALITY
from networks.spectra import descending, saturation

Records: TypeAlias = list[dict[str, Any]]

_MOST_CELLS = 10**6
_MOST_LAYERS = 10**6  # In all, where each cell needs a reduction.


def capacity_map(
    crossover: float | Channel | None = None,
    *,
    widths: ArrayLike,
    depths: ArrayLike,
    wire_crossover: float = 0.0,
    executor: Executor | None = None,
    progress: Callable[[float], None] | None = None,
    **attributes: Any,
) -> Records:
    """Reduce `layered([width] * depth, ...)` for every width and depth.

    With perfect wires that is a cascade of votes, and the whole map is one array operation. If the
    majority of one layer of symmetric neurons errs with probability q, the network's crossover is::

        (1 - (1 - 2q) ** depth) / 2

    Parameters
    ----------
    crossover
        Each neuron's crossover, or its channel.
    widths, depths
        The numbers of neurons in a layer, and the numbers of layers, to try.
    wire_crossover
        The crossover of each wire into a layer.
    executor
        Runs the widths side by side where each cell needs a reduction, as with noisy wires.
    progress
        A function that is called now and then with the fraction done.
    **attributes
        Other keywords of `layered`, such as `variance`, `rule` and `wire_variance`.

    Returns
    -------
    list of dict
        A record for each cell, with `width`, `depth`, `crossover`, `log_crossover`, `capacity`,
        `log_capacity` and `certainty`. The depth varies fastest.

    Raises
    ------
    ValueError
        If a number is out of its range, or the map has more than a million cells, or needs
        reductions of more than a million layers in all.

    Examples
    --------
    >>> cells = capacity_map(0.2, widths=[3, 9], depths=[1, 10])
    >>> [round(cell["capacity"], 3) for cell in cells]
    [0.518, 0.007, 0.861, 0.355]
    """
    across, down = _axis(widths, "widths"), _axis(depths, "depths")
    if len(across) * len(down) > _MOST_CELLS:
        raise ValueError(
            f"the map has {len(across):,} × {len(down):,} cells, and the limit is {_MOST_CELLS:,}"
        )
    noise = {"channel": crossover} if hasattr(crossover, "hard") else {"crossover": crossover}
    if crossover is None and not (attributes or wire_crossover):
        raise ValueError("give the neurons a crossover, a channel or a variance")
    layered([1], wire_crossover=wire_crossover or None, **noise, **attributes)  # Checks them all.
    neuron = as_binary(0.0 if crossover is None else crossover)
    plain = not (wire_crossover or attributes)
    # A tie leaves each reader to its own coin, which only symmetric neurons keep fair.
    if plain and (has_equal_flips(neuron.logs) or all(width % 2 for width in across)):
        chains = cascade(majority(neuron, count=np.array(across)[:, None]), count=down)
        columns = (getattr(chains, name).ravel().tolist() for name in QUALITY)
        cells = [(*cell, "exact") for cell in zip(*columns, strict=True)]
    else:
        if (layers := len(across) * sum(down)) > _MOST_LAYERS:
            raise ValueError(
                f"the map needs a reduction of each cell, {layers:,} layers in all, and the "
                f"limit is {_MOST_LAYERS:,}"
            )
        attributes |= {} if crossover is None else channel_attributes(crossover)
        job = partial(_column, attributes, wire_crossover or None, down)
        cells = []
        for column in (executor.map if executor else map)(job, across):
            cells += column
            if progress:
                progress(len(cells) / (len(across) * len(down)))
    keys = ("width", "depth", *QUALITY, "certainty")
    return [
        dict(zip(keys, place + cell, strict=True))
        for place, cell in zip(product(across, down), cells, strict=True)
    ]


def spectrum_records(eigenvalues: ArrayLike, samples: int | None = None, **rule: Any) -> Records:
    """List a spectrum, largest first, and say which eigenvalues come before its `saturation`.

    Parameters
    ----------
    eigenvalues
        The whole spectrum of a covariance matrix, in any order.
    samples
        The number of samples behind the spectrum, if it is known.
    **rule
        The options `rule`, `tolerance` and `decay` of `saturation`.

    Returns
    -------
    list of dict
        A record for each eigenvalue, with `neuron` (from 1), `eigenvalue` and `signal`.

    Raises
    ------
    ValueError
        If an eigenvalue is negative or not finite, or an option is not valid.

    Examples
    --------
    >>> spectrum_records([1, 1, 4])[0]
    {'neuron': 1, 'eigenvalue': 4.0, 'signal': True}
    """
    width = saturation(eigenvalues, samples, **rule)
    values = descending(eigenvalues).tolist()
    return [
        {"neuron": place, "eigenvalue": value, "signal": place <= width}
        for place, value in enumerate(values, 1)
    ]


def _axis(values: ArrayLike, name: str) -> list[int]:
    array = np.atleast_1d(whole(values, name, high=MAX_COUNT))
    if array.ndim > 1 or not len(array):
        raise ValueError(f"{name} must be a list of whole numbers, got shape {array.shape}")
    return list(map(int, array))


def _column(
    noise: dict[str, Any], wire_crossover: float | None, depths: list[int], width: int
) -> list[tuple[Any, ...]]:
    """Return the cells of one width."""
    graphs = (layered([width] * d, wire_crossover=wire_crossover, **noise) for d in depths)
    return [
        tuple(getattr(r, name) for name in (*QUALITY, "certainty")) for r in map(reduce, graphs)
    ]
