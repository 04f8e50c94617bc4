"""The page: how panels are arranged on it, and how they are made to fit."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise, product

from networks.render.formats import Page
from networks.render.network import Picture
from networks.render.panels import GUTTER, Panel
from networks.render.scene import EM, Mark, Scene, Text, at, bounds, moved, paragraph, size, wrapped
from networks.render.sketch import Sketch
from networks.style import INK, ORANGE, grey

MARGIN = 2.0
TWO_COLUMNS = 510.0  # Points. With no width given, panels wrap here.


@dataclass(frozen=True)
class Figure:
    """All of a figure but the layout of its network, which needs Graphviz.

    `room` is the width to fill, if there is one, before `scale` enlarges everything.
    """

    panels: Sequence[Panel | Sketch]
    notes: Sequence[str]
    direction: str | None
    room: float | None
    font: str | None
    scale: float
    is_grey: bool

    @cached_property
    def page(self) -> Page:
        """The finished figure."""
        panels = [self._network(p) if isinstance(p, Sketch) else p for p in self.panels]
        scene = _arranged(panels, self.notes, self.room or TWO_COLUMNS, bool(self.room))
        left, top, right, bottom = bounds(scene)
        if self.room:
            left, right = min(left, 0), max(right, self.room)
        scene = moved(scene, MARGIN - left, MARGIN - top)
        width, height, scale = right - left + 2 * MARGIN, bottom - top + 2 * MARGIN, self.scale
        if self.room and (share := (self.room + 2 * MARGIN) / width) < 1:
            scale *= share
            if share < 0.98:
                message = f"to fit the page's width, the text has shrunk to {EM * scale:.1f} points"
                warnings.warn(message, stacklevel=4)
        scene = [*map(_in_grey, scene)] if self.is_grey else scene
        return Page(scene, width, height, scale, self.font)

    def _network(self, sketch: Sketch) -> Panel:
        """Return the first picture that fits the page, or else the narrowest."""
        tried = {}
        for picture in self._pictures(sketch):
            tried[width := size(picture.scene())[0]] = picture
            if width <= (self.room or math.inf):
                break
        best = tried[min(tried)]
        return Panel("Network", [best.scene()], None if best.down else best.scene)

    def _pictures(self, sketch: Sketch) -> Iterator[Picture]:
        """Yield the picture that was asked for, and then ones that show less and less."""
        ways = [False, True] if self.direction is None else [self.direction == "down"]
        yield from (Picture(sketch, down) for down in ways)
        width, depth = max(len(units) for _, units in sketch.columns), len(sketch.columns)
        for most, down in product((7, 5, 3), ways):
            if most < (width if down else depth):
                limits = (most, max(3, depth)) if down else (width, most)
                yield Picture(Sketch(sketch.subject, sketch.words, *limits), down)


def _in_grey(mark: Mark) -> Mark:
    if isinstance(mark, Text):
        return mark
    stroke = INK if mark.stroke == ORANGE else mark.stroke and grey(mark.stroke)
    return mark._replace(fill=mark.fill and grey(mark.fill), stroke=stroke)


def _arrangements(count: int) -> Iterator[list[range]]:
    """Yield each way to break a sequence of panels into rows."""
    for rows in range(count):
        for cuts in combinations(range(1, count), rows):
            yield [range(*ends) for ends in pairwise([0, *cuts, count])]


def _arranged(panels: Sequence[Panel], notes: Sequence[str], most: float, fixed: bool) -> Scene:
    """Arrange the panels in rows no wider than `most`, on as little paper as can be.

    If the width is `fixed`, the rows are spread over all of it.
    """
    titles: list[Scene] = [
        [Text(0, 0, f"({letter}) {panel.title}", -1, True)] * (len(panels) > 1)
        for letter, panel in zip("abcdef", panels, strict=False)
    ]
    options = [
        [(max(size(shape)[0], size(title)[0]), size(shape)[1], shape) for shape in panel.shapes]
        for panel, title in zip(panels, titles, strict=True)
    ]
    layouts = []
    for chosen, rows in product(product(*options), _arrangements(len(panels))):
        width = max(sum(chosen[i][0] + GUTTER for i in row) - GUTTER for row in rows)
        height = sum(max(chosen[i][1] for i in row) + 2 * GUTTER for row in rows)
        layouts.append(
            (max(width, most), height * (most if fixed else width + 100), width, chosen, rows)
        )
    _, _, width, chosen, rows = min(layouts, key=lambda layout: layout[:2])
    width = max(width, most * fixed, min(most, 170) * bool(notes))
    scene: Scene = []
    y = 0.0
    for row in rows:
        shapes, widths = {i: chosen[i][2] for i in row}, {i: chosen[i][0] for i in row}
        for i in row:
            slack = width - sum(widths.values()) - GUTTER * (len(row) - 1)
            if widened := panels[i].widened:
                shapes[i] = widened(min(slack * (1 if len(row) == 1 else 0.7), widths[i]))
                widths[i] = max(widths[i], size(shapes[i])[0])
        share = (width - sum(widths.values()) - GUTTER * (len(row) - 1)) / len(row)
        x, height, drop = 0.0, max(chosen[i][1] for i in row), 16 * (len(panels) > 1)
        for i in row:
            (wide, high), room = size(shapes[i]), widths[i] + share
            scene += at(titles[i], x, y)
            scene += at(shapes[i], x + (room - wide) / 2, y + drop + (height - high) / 2)
            x += room + GUTTER
        y += drop + height + 12
    lines = [line for note in notes for line in wrapped(note, width - 2)]
    return scene + paragraph(1, y, lines, -1)
