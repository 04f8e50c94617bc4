"""What every plot shares: its axes, its colours and type, and how it is saved."""

import io
import os

from networks.extras import needs
from networks.files.disk import kind_of, save_bytes
from networks.style import FONTS, PALETTE

with needs("plot", "plotting"):
    from matplotlib import font_manager, pyplot
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import RendererBase
    from matplotlib.figure import Figure
    from matplotlib.text import Text

__all__ = ["PALETTE", "Axes", "axes", "plot_kind", "pyplot", "save"]


class _Figure(Figure):
    """A figure in the diagrams' typeface, whenever its texts were added."""

    def draw(self, renderer: RendererBase) -> None:
        installed = [*filter(set(font_manager.get_font_names()).__contains__, FONTS), "DejaVu Sans"]
        for text in self.findobj(Text):
            if text.get_fontfamily() == ["sans-serif"]:
                text.set_fontfamily(installed)
        super().draw(renderer)


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure."""
    if ax is None:
        _, ax = pyplot.subplots(figsize=(6.4, 4.2), layout="constrained", FigureClass=_Figure)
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
