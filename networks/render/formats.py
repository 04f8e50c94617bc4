"""A scene as SVG, and as drawing operations for Graphviz to turn into PNG or PDF."""

import cmath
import math
from collections.abc import Iterator
from html import escape
from itertools import pairwise
from typing import NamedTuple

from networks.render.scene import EM, Box, Line, Point, Scene, Text
from networks.style import FONTS, INK, PAPER

BASELINE = 0.35 * EM  # How far text stands below its middle.
_FINE = 10  # Graphviz spaces letters by whole pixels, so it draws this much larger and zooms out.


class Page(NamedTuple):
    """A scene that starts at (0, 0), its size, the factor that enlarges it, and its typeface."""

    scene: Scene
    width: float
    height: float
    scale: float
    font: str | None

    @property
    def family(self) -> str:
        """The typefaces to try, in order."""
        return ",".join([*[self.font or ""] * bool(self.font), *FONTS, "sans-serif"])


def _plain(page: Page) -> Iterator[Line | Box | Text]:
    """Yield the marks, with arrowheads and the paper under text as marks of their own."""
    yield Box(page.width / 2, page.height / 2, page.width, page.height, 0, PAPER, None)
    for mark in page.scene:
        if isinstance(mark, Text) and mark.backed:
            yield mark.box
        if isinstance(mark, Line) and mark.arrow:
            before, tip = (complex(*point) for point in mark.points[-2:])
            back = cmath.rect(1, cmath.phase(before - tip))
            head = [tip + back * corner for corner in (3, 4.2 + 1.6j, 0, 4.2 - 1.6j)]
            points = [(corner.real, corner.imag) for corner in head]
            yield mark._replace(points=[*mark.points[:-1], points[0]])
            yield Line(points, None, fill=mark.stroke)
        else:
            yield mark


def svg(page: Page) -> str:
    """Return the page as SVG, at its printed size."""
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{page.width * page.scale:.2f}pt" '
        f'height="{page.height * page.scale:.2f}pt" viewBox="0 0 {page.width:.2f} '
        f'{page.height:.2f}" font-family="{page.family}" font-size="{EM:g}">',
    ]
    for mark in _plain(page):
        if isinstance(mark, Text):
            anchor, bold = ("middle", "end", "start")[mark.side], ' font-weight="bold"' * mark.bold
            lines.append(
                f'<text x="{mark.x:.1f}" y="{mark.y + BASELINE:.1f}" text-anchor="{anchor}" '
                f'fill="{INK}"{bold}>{escape(mark.text, quote=False)}</text>'
            )
            continue
        paint = f'fill="{mark.fill or "none"}"' + ' stroke-dasharray="3 2"' * mark.dashed
        paint += f' stroke="{mark.stroke}" stroke-width="{mark.weight}"' * bool(mark.stroke)
        if isinstance(mark, Line):
            first, *rest = (f"{x:.1f},{y:.1f}" for x, y in mark.points)
            lines.append(f'<path d="M{first} {"LC"[mark.curved]}{" ".join(rest)}" {paint}/>')
        else:
            x, y, width, height, corner = mark[:5]
            lines.append(
                f'<rect x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" '
                f'height="{height:.1f}" rx="{corner:.1f}" {paint}/>'
            )
    return "\n".join([*lines, "</svg>\n"])


def _rim(box: Box) -> Iterator[Point]:
    for quarter, (right, down) in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)]):
        x = box.x + right * (box.width / 2 - box.corner)
        y = box.y + down * (box.height / 2 - box.corner)
        for step in range(13 if box.corner else 1):
            angle = math.pi / 2 * (quarter + step / 12)
            yield x + box.corner * math.cos(angle), y + box.corner * math.sin(angle)


def _dashes(points: list[Point]) -> Iterator[list[Point]]:
    """Cut a path into dashes, since Graphviz's own do not grow with the drawing."""
    path = [complex(*point) for point in points]
    steps: list[complex] = []
    for start, end in pairwise(path):
        count = max(1, round(2 * abs(end - start)))
        steps += (start + (end - start) * step / count for step in range(count))
    for first in range(0, len(steps) - 1, 10):
        yield [(step.real, step.imag) for step in steps[first : first + 7]]


def xdot(page: Page) -> str:
    """Return DOT for an empty graph whose background is the page, in Graphviz's xdot language."""

    def word(text: str) -> str:
        text = text.replace("\\", "\\\u200b")  # Then a backslash never escapes what follows it.
        return f"{len(text.encode())} -{text}".replace('"', '\\"')

    def place(*points: Point) -> str:
        return " ".join(f"{x * _FINE:.1f} {(page.height - y) * _FINE:.1f}" for x, y in points)

    steps = []
    for mark in _plain(page):
        if isinstance(mark, Text):
            font = word(page.family + " Bold" * mark.bold)
            where = f"{place((mark.x, mark.y + BASELINE))} {mark.side} 0"
            steps.append(f"c {word(INK)} F {EM * _FINE} {font} T {where} {word(mark.text)}")
            continue
        points = [*_rim(mark), next(_rim(mark))] if isinstance(mark, Box) else [*mark.points]
        if mark.fill:
            steps.append(f"c 9 -#FFFFFF00 C {word(mark.fill)} P {len(points)} {place(*points)}")
        if mark.stroke:
            steps.append(f"c {word(mark.stroke)} S {word(f'setlinewidth({mark.weight * _FINE})')}")
            if isinstance(mark, Line) and mark.curved and not mark.dashed:
                steps.append(f"B {len(points)} {place(*points)}")
            else:
                pieces = _dashes(points) if mark.dashed else [points]
                steps += (f"L {len(piece)} {place(*piece)}" for piece in pieces)
    width, height = page.width * page.scale, page.height * page.scale
    view = [width, height, page.scale / _FINE, page.width * _FINE / 2, page.height * _FINE / 2]
    background = ' "\n+ "'.join(steps)  # Older versions of Graphviz limit a string's length.
    return (
        f'digraph {{ layout=nop2; notranslate=true; pad=0; margin=0; _background="{background} ";\n'
        f'viewport="{",".join(map(str, view))}"; corner [pos="0,0", style=invis]; }}\n'
    )
