"""The rules' error or capacity against width."""

import itertools
import math

from channels.comparison import Comparison
from networks.plots.canvas import PALETTE, Axes, axes

_LABELS = {"crossover": "error", "capacity": "capacity of the decision (bits)"}
_STYLES = {"hard": "s-", "soft": "o-", "likelihood": "x--", "winner": "^-"}
_COLOURS = dict(zip(_STYLES, PALETTE, strict=False))


def plot_rules(comparison: Comparison, quantity: str = "crossover", ax: Axes | None = None) -> Axes:
    """Plot each rule's error or capacity against the width of the vote.

    Errors below the range of a float are drawn as their logarithms.

    Parameters
    ----------
    comparison
        What `channels.compare_rules` returned.
    quantity
        What to plot: "crossover" or "capacity".
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `quantity` is neither of those.

    Examples
    --------
    >>> from channels import GaussianChannel, compare_rules
    >>> plot_rules(compare_rules(GaussianChannel.antipodal(4), [1, 3, 5])).get_xlabel()
    'width (neurons)'
    """
    if quantity not in _LABELS:
        raise ValueError(f"quantity must be 'crossover' or 'capacity', got {quantity!r}")
    ax = axes(ax)
    logs = [outcome.log_crossover for outcome in comparison.outcomes]
    tiny = quantity == "crossover" and any(-math.inf < log < -650 for log in logs)
    for rule, outcomes in itertools.groupby(comparison.outcomes, lambda outcome: outcome.rule):
        points = sorted(
            (one.width, one.log_crossover / math.log(10) if tiny else getattr(one, quantity))
            for one in outcomes
        )
        (widths, values), every = zip(*points, strict=True), max(1, len(points) // 20)
        ax.plot(widths, values, _STYLES[rule], label=rule, c=_COLOURS[rule], ms=4, markevery=every)
    if quantity == "capacity":
        ax.set_ylim(bottom=0)
    elif not tiny and max(logs) - min(logs) > math.log(20):
        ax.set_yscale("log")
    if max(comparison.widths) > 300 * min(comparison.widths) and len(comparison.widths) < 100:
        ax.set_xscale("log")
    else:
        ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="width (neurons)", ylabel="log₁₀ error" if tiny else _LABELS[quantity])
    ax.grid(alpha=0.25)
    ax.legend(title="rule", frameon=False)
    return ax
