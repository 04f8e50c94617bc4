"""The trade-offs of width, depth and cost. Each plot takes a result or its records."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from channels.numerics.checks import Floats
from networks.analysis.tradeoffs import spectrum_records
from networks.plots.canvas import PALETTE, Axes, axes

_MOST_MARKED = 80  # Points, beyond which markers would merge.
_MOST_NAMED = len(PALETTE)


def plot_front(design: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the lowest error at each cost, coloured by depth, from a `Design` or its `front`.

    If the two errors have costs, the risk takes the error's place.

    Parameters
    ----------
    design
        What `design` returned, or its Pareto front as records.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    TypeError
        If `design` is neither such a result nor a list of its records.

    Examples
    --------
    >>> from networks import design
    >>> plot_front(design(0.2, target=1e-3, fan_in=5)).get_title()
    'The best design at each cost'
    """
    records = _records(getattr(design, "front", design), "design")
    ax = axes(ax)
    cost, error = _error_curve(ax, records)
    depths = _column(records, "depth")
    if len(kinds := np.unique(depths)) <= _MOST_NAMED:
        for depth, colour in zip(kinds, PALETTE, strict=False):
            at = depths == depth
            ax.plot(cost[at], error[at], "o", ms=4, color=colour, label=f"{depth:.0f}")
        ax.legend(title="depth", frameon=False, loc="lower left")
    else:
        dots = ax.scatter(cost, error, s=14, c=depths, cmap="viridis", zorder=3)
        ax.figure.colorbar(dots, ax=ax, label="depth", ticks=kinds[:: len(kinds) // 7])
    if cost[-1] > 300 * cost[0]:
        ax.set_xscale("log")
    ax.set(xlabel="cost", title="The best design at each cost")
    return ax


def plot_capacity_map(records: Sequence[Mapping[str, Any]], *, ax: Axes | None = None) -> Axes:
    """Plot capacity over width and depth, from the records of `capacity_map`.

    Parameters
    ----------
    records
        What `capacity_map` returned.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    TypeError
        If `records` is not a list of records.

    Examples
    --------
    >>> from networks import capacity_map
    >>> plot_capacity_map(capacity_map(0.2, widths=[3, 9], depths=[1, 10])).get_ylabel()
    'depth'
    """
    records = _records(records, "records")
    widths, across = np.unique(_column(records, "width"), return_inverse=True)
    depths, down = np.unique(_column(records, "depth"), return_inverse=True)
    grid = np.full((len(depths), len(widths)), np.nan)
    grid[down, across] = _column(records, "capacity")
    ax = axes(ax)
    image = ax.imshow(grid, origin="lower", aspect="auto", cmap="viridis", vmin=0, vmax=1)
    image.set_interpolation("nearest")
    ax.figure.colorbar(image, ax=ax, label="capacity (bit)")
    for axis, values in ((ax.xaxis, widths), (ax.yaxis, depths)):
        places = range(0, len(values), math.ceil(len(values) / 10))
        axis.set_ticks(places, [f"{values[place]:,.0f}" for place in places])
    ax.set(xlabel="width", ylabel="depth", title="Capacity of full layers")
    return ax


def plot_growth(growth: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the error against the cost added, from a `Growth` or its `records`.

    The markers say which node each step widened, or for a pruning narrowed.

    Parameters
    ----------
    growth
        What `grow` or `prune` returned, or its records.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    TypeError
        If `growth` is neither such a result nor a list of its records.

    Examples
    --------
    >>> from networks import grow, layered
    >>> plot_growth(grow(layered([1, 1], crossover=0.2), budget=12)).get_xlabel()
    'cost added'
    """
    records = _records(getattr(growth, "records", growth), "growth")
    ax = axes(ax)
    cost, error = _error_curve(ax, records)
    pruned = cost[-1] < 0
    ax.plot(cost[0], error[0], "o", ms=5, mfc="white", color="0.4")  # The network as it was.
    nodes = list(dict.fromkeys(record["node"] for record in records[1:]))
    if 0 < len(nodes) <= _MOST_NAMED:
        size, dots = 5 if len(records) <= _MOST_MARKED else 2, []
        for node, colour in zip(nodes, PALETTE, strict=False):
            at = [place for place, record in enumerate(records) if place and record["node"] == node]
            dots += ax.plot(cost[at], error[at], "o", ms=size, color=colour)
        legend = ax.legend(
            dots, [""] * len(nodes), title="removed from" if pruned else "added to", frameon=False
        )
        for text, node in zip(legend.get_texts(), nodes, strict=True):
            text.set(text=str(node), parse_math=False)
    ax.set(xlabel="cost added", title="Pruning" if pruned else "Growth")
    return ax


def plot_spectrum(
    eigenvalues: ArrayLike, samples: int | None = None, *, ax: Axes | None = None, **rule: Any
) -> Axes:
    """Plot a spectrum with its `saturation`, where the signal ends and the noise begins.

    Parameters
    ----------
    eigenvalues
        The whole spectrum of a covariance matrix, in any order.
    samples
        The number of samples behind the spectrum, if it is known.
    ax
        The axes to draw on. By default a new figure is made.
    **rule
        The options `rule`, `tolerance` and `decay` of `saturation`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If an eigenvalue is negative or not finite, or an option is not valid.

    Examples
    --------
    >>> plot_spectrum([9, 4, 1, 1, 1]).get_legend_handles_labels()[1]
    ['signal', 'noise', 'saturation: 2']
    """
    records = spectrum_records(eigenvalues, samples, **rule)
    places, values = _column(records, "neuron"), _column(records, "eigenvalue")
    width = sum(record["signal"] for record in records)
    shown = values > 1e-12 * values[0]  # A logarithmic axis has no place for 0.
    ax = axes(ax)
    for part, label, colour in ((places <= width, "signal", 0), (places > width, "noise", 1)):
        at = part & shown
        ax.plot(places[at], values[at], "o", ms=4, color=PALETTE[colour], label=label)
    ax.axvline(width + 0.5, color="0.3", linestyle="--", lw=1, label=f"saturation: {width:,}")
    if shown.any():
        ax.set_yscale("log")
    ax.locator_params("x", integer=True)
    ax.set(xlabel="neuron", ylabel="eigenvalue", title="Spectrum", xlim=(0, len(values) + 1))
    ax.legend(frameon=False)
    return ax


def _records(records: Any, name: str) -> Sequence[Mapping[str, Any]]:
    if not isinstance(records, Sequence) or not records or not isinstance(records[0], Mapping):
        raise TypeError(f"{name} must be a result or its list of records, got {records!r:.60}")
    return records


def _column(records: Sequence[Mapping[str, Any]], name: str) -> Floats:
    return np.array([record[name] for record in records], np.float64)


def _error_curve(ax: Axes, records: Sequence[Mapping[str, Any]]) -> tuple[Floats, Floats]:
    """Draw error against cost as a staircase, as a logarithm if it is too small for a float."""
    cost, logs = _column(records, "cost"), _column(records, "log_crossover")
    if "risk" in records[0] and (error := _column(records, "risk")).min() > 0:
        ax.set(yscale="log", ylabel="risk")
    elif logs.min() > -460:
        error = np.exp(logs)
        ax.set(yscale="log", ylabel="crossover")
    else:
        error = logs / math.log(10)
        ax.set(ylabel="log₁₀ of the crossover")
    ax.step(cost, error, where="post" if cost[-1] >= cost[0] else "pre", color="0.65", lw=1)
    return cost, error
