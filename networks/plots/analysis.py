"""Plots of sweeps, and of the information in each layer."""

import numpy as np

from networks.analysis.flow import Information
from networks.plots.canvas import PALETTE, Axes, axes

_MOST_MARKED = 60  # Points, beyond which markers would merge.


def plot_information(flow: Information, *, ax: Axes | None = None) -> Axes:
    """Plot the information in each layer, beside what the output gets.

    A layer that is not known exactly has a bar for its interval.

    Parameters
    ----------
    flow
        What `information` returned.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    TypeError
        If `flow` is not such a result.

    Examples
    --------
    >>> from networks import information, layered
    >>> plot_information(information(layered([5, 3], crossover=0.2))).get_xlabel()
    'layer'
    """
    if not isinstance(flow, Information):
        raise TypeError(f"flow must be what information returned, got {flow!r:.60}")
    ax, bits = axes(ax), np.r_[flow.entropy, flow.bits]
    depths, style = np.arange(len(bits)), "o-" if len(bits) < _MOST_MARKED else "-"
    ax.plot(depths[:-1], bits[:-1], style, ms=4, color=PALETTE[0], label="a perfect reader")
    ax.axhline(bits[-1], ls="--", lw=1, color=PALETTE[1])
    ax.plot(depths[-1], bits[-1], "s", color=PALETTE[1], label="the network's output")
    if flow.certainty != "exact":
        lows, highs = np.transpose(flow.intervals)
        ax.vlines(depths[1:], lows, highs, lw=4, alpha=0.3, color=PALETTE[0], label=flow.certainty)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="layer", ylabel="information about the source (bit)")
    ax.set_ylim(0, 1.05 * flow.entropy or 1)
    ax.grid(alpha=0.25)
    ax.legend(frameon=False)
    return ax
