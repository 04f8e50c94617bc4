"""`draw`: a channel, a network, or a result about one, as a figure."""

import math
import os
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

import networkx as nx

from channels.numerics.checks import whole
from channels.protocol import Channel
from networks.designs.cheapest import Design
from networks.errors import suggestion
from networks.extras import MissingExtraError
from networks.files.disk import save_bytes
from networks.growth.history import Growth, History
from networks.model.building import build_model
from networks.model.parts import in_bulk
from networks.model.structure import Model
from networks.render import formats, layout, steps
from networks.render import panels as parts
from networks.render.captions import Captions, shown
from networks.render.page import MARGIN, TWO_COLUMNS, Figure
from networks.render.panels import Panel
from networks.render.scene import EM, Text, stacked
from networks.render.sketch import Sketch
from networks.render.subjects import Subject, information_lines, of_design, owner
from networks.render.tikz import tikz
from networks.results import Outputs, Reduction
from networks.style import PAPER

PANELS = ("network", "spectrum", "steps", "stages", "channel")
_POINTS = {"pt": 1, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}
_STEPS_SEARCHED = 200  # For knots. A longer derivation's knots are not among the neurons shown.


@dataclass(frozen=True, repr=False)
class Diagram:
    """A drawing, as `draw` returns it. It shows inline in a notebook.

    Parameters
    ----------
    source
        The neurons and wires that are shown, and the words of the other panels, in Graphviz's DOT
        language. A diagram that is made from this alone is drawn as Graphviz draws it.
    _figure
        The panels, which `draw` supplies.

    Examples
    --------
    >>> from networks import layered
    >>> draw(layered([3], crossover=0.1)).source.splitlines()[0]
    'digraph diagram {'
    """

    source: str
    _figure: Figure | None = field(default=None, compare=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the diagram in the format that the suffix names: .svg, .png, .pdf, .tex or .dot.

        A .tex file is TikZ, which LaTeX can input or compile alone.

        Parameters
        ----------
        path
            The file to write. An existing one is replaced in one step.

        Raises
        ------
        ValueError
            If the suffix names no such format.
        OSError
            If the file cannot be written, or Graphviz fails.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from networks import layered
        >>> with TemporaryDirectory() as folder:
        ...     draw(layered([3], crossover=0.1)).save(f"{folder}/vote.dot")
        """
        kind = layout.picture_kind(path)
        if kind == "dot":
            content = self.source.encode()
        elif not self._figure:
            if kind == "tex":
                raise ValueError("only a diagram that draw made can be saved as TikZ")
            content = layout.render(self.source, kind)
        elif kind in ("svg", "tex"):
            content = (formats.svg if kind == "svg" else tikz)(self._figure.page).encode()
        else:
            content = layout.render(formats.xdot(self._figure.page), kind)
        save_bytes(path, content)

    def __repr__(self) -> str:
        """Return the size of the drawing."""
        return f"<Diagram: {len(self.source.splitlines())} lines of DOT>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        try:
            if not self._figure:
                return {"image/svg+xml": layout.render(self.source, "svg").decode()}
            page = self._figure.page  # Print is too small for a screen.
            return {"image/svg+xml": formats.svg(page._replace(scale=max(page.scale, 1.3)))}
        except MissingExtraError as error:
            return {"text/plain": f"{self!r}: {error}"}


def draw(
    thing: Any,
    *,
    panels: Iterable[str] | None = None,
    shade: Mapping[Any, float] | None = None,
    legend: str | None = None,
    labels: Mapping[Any, str] | None = None,
    symbols: bool = False,
    digits: int = 3,
    direction: Literal["right", "down"] | None = None,
    page_width: str | None = None,
    font: str | None = None,
    font_size: float = 8,
    theme: Literal["colour", "grey"] = "colour",
    width: int = 9,
    depth: int = 9,
) -> Diagram:
    """Draw a channel, a network, or a result with its network and its equivalent channel.

    Parameters
    ----------
    thing
        A channel, a graph, or what `reduce`, `reduce_outputs`, `simulate`, `grow`, `prune` or
        `design` gave.
    panels
        Any of "network", "spectrum", "steps", "stages" and "channel", in the order to show them.
        The default is all but "steps". A panel with nothing to say is left out.
    shade, legend
        A number for each node, such as `sensitivity(graph)`, to shade by in place of its error,
        and what those numbers mean.
    labels
        What to call some of the nodes. Symbols such as "ε₁" become mathematics in TikZ.
    symbols
        Whether to write the crossovers as ε₁, ε₂ and so on, with their values under the figure.
    digits
        The significant digits of each number.
    direction
        Which way the network runs. The default is to the right, unless only down fits the page.
    page_width
        The printed width with its unit, such as "86mm" or "3.4in". Panels are arranged to fill it.
    font, font_size
        The typeface, and its size in points. TikZ uses the typeface of its document.
    theme
        "colour", or "grey" for print.
    width, depth
        The most circles in a column, and the most columns. A wider layer shows a few of its
        neurons, and a deeper network shows equal layers once and then leaves out its middle.

    Returns
    -------
    Diagram
        The drawing, which shows in a notebook and has a method `save`.

    Raises
    ------
    TypeError
        If `thing` is not a channel, a graph or a result about one.
    ValueError
        If the network or an option is not valid, or there are too many neurons to lay out.

    Examples
    --------
    >>> from networks import layered, reduce
    >>> "crossover 0.1499" in draw(reduce(layered([5, 3], crossover=0.2)), digits=4).source
    True
    """
    width, depth = int(whole(width, "width", 1, 100)), int(whole(depth, "depth", 3, 1000))
    _check_choice("direction", direction, (None, "right", "down"))
    _check_choice("theme", theme, ("colour", "grey"))
    if font is not None and not re.fullmatch(r"[\w -]{1,60}", str(font)):
        raise ValueError(f"font must be the name of a typeface, got {font!r:.60}")
    if not (isinstance(font_size, Real) and 4 <= float(font_size) <= 40):
        raise ValueError(f"font_size must be from 4 to 40 points, got {font_size!r:.60}")
    scale = float(font_size) / EM
    room = None if page_width is None else _points(page_width) / scale - 2 * MARGIN
    words = Captions(int(whole(digits, "digits", 1, 15)), labels or {}, symbols)
    wanted = [*dict.fromkeys([panels] if isinstance(panels, str) else panels or ())]
    for name in wanted:
        _check_choice("a panel", name, PANELS)

    found: list[Panel | Sketch] = []
    notes = []
    if isinstance(thing, Channel):
        _check_panels(wanted, ["channel"], "a channel has only that panel")
        found.append(parts.channel(thing, words, room or TWO_COLUMNS))
    else:
        if isinstance(thing, Outputs) and len(thing.each) == 1:
            (thing,) = thing.each.values()
        with in_bulk():
            subject, result = _subject(thing, shade, labels, width)
            if not result:
                _check_panels(wanted, ["network"], "draw reduce(graph) for the others")
            for name in wanted or [name for name in PANELS if name != "steps"]:
                if name == "network":
                    if result and not subject.levels:
                        subject.bits = information_lines(subject.model, words)
                    found.append(sketch := Sketch(subject, words, width, depth))
                    notes += _key(sketch, legend)
                elif result and (panel := _panel(name, thing, result, words, room or TWO_COLUMNS)):
                    found.append(panel)
        if not found:
            raise ValueError(f"this result has nothing to show in the panels {wanted}")
        if isinstance(thing, History):
            summary = "; ".join(thing.summary.split("; ")[:2])
            notes.insert(0, f"{summary.capitalize()}.")
        assumed = (shown(line, 400) for line in (result or subject.model).assumptions)
        notes = [" ".join(notes), *(f"Assumes: {line}" for line in assumed)]
    lines = [line for part in found if isinstance(part, Sketch) for line in part.source()]
    scenes = [part.shapes[0] for part in found if isinstance(part, Panel)]
    texts = [mark.text for scene in scenes for mark in scene if isinstance(mark, Text)]
    used = set(re.findall("ε[₀-₉]+", " ".join(lines + texts)))
    key = ", ".join(f"{symbol} = {value}" for value, symbol in words.key.items() if symbol in used)
    notes = [*filter(None, [key, *notes])]
    # The reader of DOT files knows a diagram by its name and its packmode.
    lines = [
        "digraph diagram {",
        "packmode=array;",
        f"label={layout.quoted(*texts, *notes)};",
        *lines,
    ]
    figure = Figure(found, notes, direction, room, font, scale, theme == "grey")
    return Diagram("\n  ".join(lines) + "\n}\n", figure)


def _subject(
    thing: Any, shade: Mapping[Any, float] | None, labels: Mapping[Any, str] | None, width: int
) -> tuple[Subject, Reduction | None]:
    result = thing.any_wrong if isinstance(thing, Outputs) else getattr(thing, "reduction", thing)
    result = result if isinstance(result, Reduction) else None
    if result is None and not isinstance(thing, nx.Graph):
        raise TypeError(
            f"draw takes a networkx.DiGraph, a result about one, or a channel, got {thing!r:.60}"
        )
    if isinstance(thing, Design):
        if shade is None:
            return of_design(thing._tree, width, thing.reduction.prior), result
        model = build_model(thing.graph)
    else:
        model = result.model if result else build_model(thing)
    for name, given in (("shade", shade), ("labels", labels)):
        if given is not None:
            _check_nodes(name, given, model)
    for node, value in (shade or {}).items():
        if type(value) is not float and not isinstance(value, Real):
            raise TypeError(f"shade[{node!r}] must be a number, got {value!r:.60}")
        if not math.isfinite(value):
            raise ValueError(f"shade[{node!r}] must be finite, got {value}")
    searched = result.steps if result and len(result.steps) <= _STEPS_SEARCHED else ()
    knots = [set(step.nodes) for step in searched if step.nodes and step.rule != "rows"]
    return Subject(model, shade, getattr(thing, "added", {}), knots), result


def _panel(name: str, thing: Any, result: Reduction, words: Captions, room: float) -> Panel | None:
    """Return a panel of a result, or None if it has nothing to say."""
    if isinstance(thing, Outputs):
        return parts.outputs(thing, words) if name == "channel" else None
    if name == "spectrum":
        return parts.spectra(thing, words, room) if isinstance(thing, Growth) else None
    if name == "steps":
        return Panel("Reduction", [steps.steps(result, words, room)])
    if name == "channel":
        return parts.equivalent(result, words, room)
    if sum(stage.times for stage in steps.series(result)) < 2:
        return None
    return Panel("Stages in series", [stacked(steps.chain(result, words, room), 10)])


def _key(sketch: Sketch, legend: str | None) -> list[str]:
    """Return what the reader must be told of the network's marks."""
    notes = ["Added neurons have a thick rim."] * bool(sketch.subject.added)
    notes += ["The information I is what each layer still tells of the source."] * bool(
        sketch.subject.bits
    )
    if (shade := sketch.subject.shade) is not None:
        meaning = legend or ("sensitivity" if hasattr(shade, "shares") else "value")
        notes.append(f"In brackets, and as shades: {shown(meaning, 200)}.")
    elif len({*sketch.fills.values()} - {PAPER}) > 1:
        notes.append("Darker neurons err more.")
    return notes


def _points(length: object) -> float:
    found = re.fullmatch(r"(\d+\.?\d*) ?(pt|in|cm|mm)", str(length))
    if not found or not 72 <= (points := float(found[1]) * _POINTS[found[2]]) <= 72 * 50:
        raise ValueError(
            f"page_width must be from 1 to 50 inches, written like '86mm', '8.6cm', '3.4in' or "
            f"'244pt', got {length!r:.60}"
        )
    return points


def _check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        allowed = ", ".join(repr(choice) for choice in choices if choice)
        raise ValueError(f"{name} must be one of {allowed}, got {value!r:.60}")


def _check_panels(wanted: list[str], possible: list[str], remedy: str) -> None:
    if wanted and wanted != possible:
        raise ValueError(f"panels must be {possible}, got {wanted}; {remedy}")


def _check_nodes(name: str, given: Mapping[Hashable, object], model: Model) -> None:
    if not isinstance(given, Mapping):
        raise TypeError(f"{name} must map nodes to values, got {given!r:.60}")
    owners = map(owner, model.names)
    if given and not any(n in given or (name == "labels" and str(n) in given) for n in owners):
        node = next(iter(given))
        hint = suggestion(node, model.names[:1000])
        raise ValueError(f"{name} names no node of the network, got {node!r}{hint}")
