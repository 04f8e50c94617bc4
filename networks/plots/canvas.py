"""What every plot shares: its axes, its colours and how it is saved."""

import io
import os

from networks.extras import needs
from networks.files.disk import kind_of, save_bytes

with needs("plot", "plotting"):
    from matplotlib import pyplot
    from matplotlib.axes import Axes

__all__ = ["PALETTE", "Axes", "axes", "plot_kind", "pyplot", "save"]

# Okabe and Ito's colours, which stay distinct with colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure."""
    if ax is None:
        _, ax = pyplot.subplots(figsize=(6.4, 4.2), layout="constrained")
        ax.set_prop_cycle(color=PALETTE)
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_kind(path: str | os.PathLike[str]) -> str:
    """Return the format that the suffix of `path` names."""
    return kind_of(path, "plot", ["svg", "png", "pdf"])


def save(ax: Axes, path: str | os.PathLike[str]) -> None:
    """Save the figure that holds `ax` in the format that the suffix names, and close it."""
    picture = io.BytesIO()
    figure = pyplot.figure(ax.figure)
    try:
        with pyplot.rc_context({"pdf.fonttype": 42}):  # Publishers refuse the default, Type 3.
            figure.savefig(picture, format=plot_kind(path), dpi=200)
    finally:
        pyplot.close(figure)
    save_bytes(path, picture.getvalue())
