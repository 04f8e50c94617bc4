"""A picture as lines, boxes and text, which every format is written from.

Lengths are in points when the text is `EM` points high, and y runs downwards.
"""

import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias
from unicodedata import east_asian_width

import numpy as np

from networks.style import INK, PAPER

EM, LEADING = 8.0, 10.0
Point: TypeAlias = tuple[float, float]

# The widths of letters, in ems: the wider of Helvetica's and TeX's.
_WIDTHS = {
    **dict.fromkeys(" .,:;'|ijl[]", 0.3),
    **dict.fromkeys("frtI()-⁻⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", 0.4),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZw=≈+−×<>", 0.76),
    **dict.fromkeys("mMW%→@", 0.92),
    "…": 1.3,
}


def width_of(text: str, bold: bool = False) -> float:
    """Estimate the width of a line of text."""
    ems = sum(_WIDTHS.get(c, 1 if east_asian_width(c) in "WF" else 0.55) for c in text)
    return ems * EM * (1.1 if bold else 1)


def wrapped(text: str, width: float) -> list[str]:
    """Break text into lines that fit a width."""
    letters = max(8, int(len(text) * width / (width_of(text) or 1)))
    return textwrap.wrap(text, letters, break_on_hyphens=False)


class Line(NamedTuple):
    """A path. If it is `curved`, two control points precede each point after the first."""

    points: Sequence[Point]
    stroke: str | None = INK
    weight: float = 0.6
    dashed: bool = False
    arrow: bool = False
    curved: bool = False
    fill: str | None = None


class Box(NamedTuple):
    """A rectangle around (x, y). Corners of half its size make it a circle."""

    x: float
    y: float
    width: float
    height: float
    corner: float = 0.0
    fill: str | None = PAPER
    stroke: str | None = INK
    weight: float = 0.6
    dashed: bool = False


class Text(NamedTuple):
    """A line of text, which starts at x, is centred there or ends there if `side` is -1, 0 or 1."""

    x: float
    y: float
    text: str
    side: int = 0
    bold: bool = False
    backed: bool = False  # White paper hides what lies under it.

    @property
    def box(self) -> Box:
        """The paper that it covers."""
        width = width_of(self.text, self.bold)
        return Box(self.x - self.side * width / 2, self.y, width + 2, EM + 1, stroke=None)


Mark: TypeAlias = Line | Box | Text
Scene: TypeAlias = list[Mark]


def circle(x: float, y: float, radius: float, fill: str = PAPER, stroke: str | None = INK) -> Box:
    """Return a circle."""
    return Box(x, y, 2 * radius, 2 * radius, radius, fill, stroke)


def dots(x: float, y: float, upright: bool) -> Scene:
    """Return an ellipsis."""
    return [circle(x + d * (not upright), y + d * upright, 0.8, INK, None) for d in (-3.5, 0, 3.5)]


def paragraph(x: float, y: float, lines: Iterable[str], side: int = 0, bold: int = 0) -> Scene:
    """Return lines of text from (x, y) downwards, of which the first `bold` are bold."""
    return [Text(x, y + LEADING * i, line, side, i < bold) for i, line in enumerate(lines)]


def bounds(scene: Scene) -> tuple[float, float, float, float]:
    """Return the left, top, right and bottom edges."""
    points: list[Point] = []
    for mark in scene:
        if isinstance(mark, Line):
            points += mark.points
        else:
            x, y, width, height = (mark.box if isinstance(mark, Text) else mark)[:4]
            points += [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]
    xs, ys = zip(*points or [(0, 0)], strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def size(scene: Scene) -> Point:
    """Return the width and the height."""
    left, top, right, bottom = bounds(scene)
    return right - left, bottom - top


def moved(scene: Scene, right: float, down: float) -> Scene:
    """Return the scene, shifted."""
    return [
        mark._replace(points=[(x + right, y + down) for x, y in mark.points])
        if isinstance(mark, Line)
        else mark._replace(x=mark.x + right, y=mark.y + down)
        for mark in scene
    ]


def at(scene: Scene, x: float, y: float) -> Scene:
    """Return the scene with its top left corner at (x, y)."""
    left, top, _, _ = bounds(scene)
    return moved(scene, x - left, y - top)


def beside(scenes: Iterable[Scene], gap: float) -> Scene:
    """Put scenes in a row, each at the height that it has."""
    row: Scene = []
    edge = 0.0
    for scene in scenes:
        left, _, right, _ = bounds(scene)
        row += moved(scene, edge - left, 0)
        edge += right - left + gap
    return row


def stacked(scenes: Iterable[Scene], gap: float) -> Scene:
    """Put scenes one under another."""
    column: Scene = []
    edge = 0.0
    for scene in filter(None, scenes):
        width, height = size(scene)
        column += at(scene, -width / 2, edge)
        edge += height + gap
    return column


def flowed(scenes: Iterable[Scene], gap: float, width: float) -> Scene:
    """Put scenes in a row, and start another row wherever it would be wider than `width`."""
    rows: list[Scene] = []
    for scene in scenes:
        if rows and size(longer := beside([rows[-1], scene], gap))[0] <= width:
            rows[-1] = longer
        else:
            rows.append(scene)
    return stacked(rows, LEADING)


def smoothed(line: Line) -> Line:
    """Return a line with its bends rounded."""
    if len(line.points) == 2:
        return line
    path = [complex(*point) for point in line.points]
    points = path[:1]
    for before, bend, after in zip(path, path[1:], path[2:], strict=False):
        start, end = (bend + (z - bend) * min(0.5, 9 / abs(z - bend)) for z in (before, after))
        points += [points[-1], start, start, bend, bend, end]
    points += [points[-1], path[-1], path[-1]]
    return line._replace(points=[(z.real, z.imag) for z in points], curved=True)


def labels_on(lines: Sequence[tuple[Point, Point, str]]) -> Scene:
    """Put each text on its straight line: clear of all else, and in its first half if it can."""
    shares = np.linspace(0, 1, 101)[:, None]
    traces = np.array([a + shares * np.subtract(b, a) for a, b, _ in lines])
    placed: dict[int, Text] = {}
    tried = sorted(range(14, 87, 2), key=lambda percent: (percent > 50, abs(percent - 50)))
    rises = [abs(a[1] - b[1]) for a, b, _ in lines]  # Level lines get their labels first.
    for index in sorted((i for i, line in enumerate(lines) if line[2]), key=rises.__getitem__):
        text = lines[index][2]
        spots, others = traces[index, tried], np.delete(traces, index, 0).reshape(-1, 2)
        others = np.vstack([others, traces[index, [0, -1]]])
        room = np.array([width_of(text) / 2 + 2, EM / 2 + 2])
        clear = (abs(spots[:, None] - others) / room).max(2).min(1, initial=2.5)
        for other in placed.values():
            apart = abs(spots - other[:2]) / (room + np.array(other.box[2:4]) / 2)
            clear = np.minimum(clear, 4 * apart.max(1) - 3.5)
        x, y = spots[(clear * np.where(np.array(tried) > 50, 0.6, 1)).argmax()].tolist()
        placed[index] = Text(x, y, text, backed=True)
    return [placed[index] for index in sorted(placed)]
