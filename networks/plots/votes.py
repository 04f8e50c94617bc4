"""A panel's error against its size."""

import numpy as np

from networks.plots.canvas import PALETTE, Axes, axes
from networks.votes.panel import Panel


def plot_panel(
    panel: Panel, *, largest: int | None = None, target: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the forecast error up to `largest` voters, beside what independence would promise.

    Dots show the error on the votes that were cast.

    Parameters
    ----------
    panel
        What `from_votes` returned.
    largest
        The largest panel to show: by default 101, or the usual number of votes on an item, up
        to 1,001.
    target
        An error at which to draw a line.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `largest` is not a valid size of panel.

    Examples
    --------
    >>> from networks import from_votes
    >>> votes = np.random.default_rng(0).random((100, 5)) < 0.8
    >>> plot_panel(from_votes(votes, truth=[True] * 100)).get_xlabel()
    'voters on the panel'
    """
    largest = max(101, min(panel.votes_per_item, 1001)) if largest is None else largest
    panel.independent_error(largest)  # Refuses a bad size before a figure is opened.
    sizes = np.unique((np.geomspace(1, largest, 40).round().astype(int) - 1) | 1)
    _, error, low, high, observed, independent = 100 * np.array(panel.curve(sizes)).T
    ax = axes(ax)
    ax.fill_between(sizes, low, high, color=PALETTE[0], alpha=0.15, lw=0, label="99% interval")
    ax.plot(sizes, error, color=PALETTE[0], label="forecast")
    ax.plot(sizes, observed, "o", color="black", markersize=3.5, label="on the votes cast")
    ax.plot(sizes, independent, "--", color=PALETTE[1], label="if independent")
    ax.axhline(100 * panel.floor, color=PALETTE[0], linestyle=":", lw=1, label="endless panel")
    if target is not None:
        ax.axhline(100 * target, color=PALETTE[2], lw=1, label="target")
    vote = "majority" if len(panel.labels) <= 2 else "plurality"
    what = f"error of the {vote}" if panel.with_truth else "disagreement with the inferred labels"
    ax.set(xscale="log", xlabel="voters on the panel", ylabel=f"{what} (%)")
    ticks = [size for size in (1, 3, 5, 11, 21, 51, 101) if size <= largest]
    if largest <= 300:
        ax.set_xticks(ticks, [str(size) for size in ticks])
        ax.minorticks_off()
    top = (high if panel.with_truth else error).max()
    ax.set_ylim(0, 1.25 * max(top, independent.max(), 100 * (target or 0), 1e-3))
    ax.legend(frameon=False, ncols=3, loc="upper right", fontsize="small")
    return ax
