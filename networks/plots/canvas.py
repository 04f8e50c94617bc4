"""What every plot shares: its axes, its colours and how it is saved."""

import io
import os
from pathlib import Path

from networks.extras import needs
from networks.files.atomic import save_bytes

with needs("plot", "plotting"):
    from matplotlib import pyplot
    from matplotlib.axes import Axes

__all__ = ["PALETTE", "Axes", "axes", "pyplot", "save"]

# Okabe and Ito's colours, which stay distinct with colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure."""
    if ax is None:
        _, ax = pyplot.subplots(figsize=(6.4, 4.2), layout="constrained")
        ax.set_prop_cycle(color=PALETTE)
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def save(ax: Axes, path: str | os.PathLike[str]) -> None:
    """Save the figure that holds `ax` in the format that the suffix names, and close it."""
    picture = io.BytesIO()
    figure = pyplot.figure(ax.figure)
    try:
        figure.savefig(picture, format=Path(path).suffix[1:].lower() or None, dpi=150)
    finally:
        pyplot.close(figure)
    save_bytes(path, picture.getvalue())
