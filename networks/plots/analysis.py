"""Plots of sweeps, and of the information in each layer."""

import math

import numpy as np

from channels.numerics.checks import Floats
from networks.analysis.flow import Information
from networks.analysis.sweeps import Sweep
from networks.plots.canvas import PALETTE, Axes, axes

_MOST_MARKED = 60  # Points, beyond which markers would merge.
_LABELS = {
    "crossover": "error",
    "risk": "risk",
    "capacity": "capacity (bit)",
    "information": "information (bit)",
}


def plot_sweep(sweep: Sweep, quantity: str = "crossover", *, ax: Axes | None = None) -> Axes:
    """Plot a sweep of one parameter as a curve, or a grid of two as a map.

    Errors that are not exact get a band on a curve. On a map, and below the range of a float,
    errors are drawn as their logarithms.

    Parameters
    ----------
    sweep
        What `networks.sweep` returned.
    quantity
        What to plot: "crossover", "risk", "capacity" or "information".
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    TypeError
        If `sweep` is not such a result.
    ValueError
        If `quantity` is unknown, or the values have more than two axes.

    Examples
    --------
    >>> from networks import layered, sweep
    >>> plot_sweep(sweep(layered([3], crossover=0.1), crossover=[0.1, 0.2])).get_ylabel()
    'error'
    """
    places = _places(sweep, 2)
    if quantity not in _LABELS:
        raise ValueError(f"quantity must be one of {', '.join(_LABELS)}, got {quantity!r}")
    shape, label = places[0][1].shape, _LABELS[quantity]
    heights, logs = getattr(sweep, quantity).reshape(shape), sweep.log_crossover.reshape(shape)
    tiny = ((logs < -650) & (logs > -math.inf)).any()
    if logarithms := quantity == "crossover" and (tiny or len(shape) == 2):
        heights, label = np.ma.masked_invalid(logs / math.log(10)), "log₁₀ error"
    ax, rough = axes(ax), (sweep.certainty != "exact").any()
    if len(shape) == 2:
        mesh = ax.pcolormesh(*(at for _, at in places), heights, shading="gouraud", rasterized=True)
        ax.figure.colorbar(mesh, ax=ax, label=label + " (not exact)" * int(rough))
    else:
        order = places[0][1].argsort()
        across, style = places[0][1][order], "o-" if len(order) < _MOST_MARKED else "-"
        [line] = ax.plot(across, heights[order], style, ms=4)
        if rough and quantity == "crossover" and not logarithms:
            low, high = (end.ravel()[order] for end in sweep.interval)
            ax.fill_between(across, low, high, color=line.get_color(), alpha=0.25, lw=0)
        if quantity in ("crossover", "risk") and not logarithms and _spread(heights[heights > 0]):
            ax.set_yscale("log", nonpositive="mask")
        ax.set_ylabel(label)
        ax.grid(alpha=0.25)
    for axis, (name, at) in zip("xy", places, strict=False):
        steps = np.diff(np.unique(at))
        ratios = _spread(at) and steps.max() > 3 * steps.min()
        ax.set(**{f"{axis}label": name.replace("neuron_c", "each neuron's c").replace("$", r"\$")})
        ax.set(**({f"{axis}scale": "log"} if ratios else {}))
    return ax


def plot_roc(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """Plot detections, 1 - p10, against false alarms, p01, along a sweep of a threshold.

    Parameters
    ----------
    sweep
        What `networks.sweep` returned for one parameter, usually the output's `threshold`.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    TypeError
        If `sweep` is not such a result.
    ValueError
        If the values have more than one axis.

    Examples
    --------
    >>> from networks import layered, sweep
    >>> plot_roc(sweep(layered([3], crossover=0.1), threshold=[-2, 0, 2])).get_xlabel()
    'false alarm rate'
    """
    [(_, values)] = _places(sweep, 1)
    alarms, detections = sweep.channel.matrix.reshape(-1, 2, 2)[values.argsort(), :, 1].T
    ax, style = axes(ax), "o-" if len(values) < _MOST_MARKED else "-"
    ax.plot([0, 1], [0, 1], ":", color="grey", lw=1)
    ax.plot(alarms, detections, style, ms=4, clip_on=False)
    ax.set(xlabel="false alarm rate", ylabel="detection rate", xlim=(0, 1), ylim=(0, 1))
    ax.set_aspect("equal")
    ax.grid(alpha=0.25)
    return ax


def _places(sweep: Sweep, most: int) -> list[tuple[str, Floats]]:
    """Return a parameter that varies along each axis, in the order that they were given."""
    if not isinstance(sweep, Sweep):
        raise TypeError(f"sweep must be what networks.sweep returned, got {sweep!r:.60}")
    values = [(name, np.atleast_1d(at.squeeze())) for name, at in sweep.values.items()]
    places = [(name, at) for name, at in values if np.ptp(at)] or values
    if not (count := places[0][1].ndim) <= min(most, len(places)):
        raise ValueError(
            f"this plot has room for {most} axes of values, got {sweep.crossover.shape}"
        )
    return places[:count]


def _spread(values: Floats) -> bool:
    return bool(values.size and 0 < 20 * values.min() < values.max())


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
    ax.legend(frameon=False, loc="lower left")
    return ax
